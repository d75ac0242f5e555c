OWN_INPUT = {"EventDetector"}

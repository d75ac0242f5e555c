OWN_INPUT = {"BalancedRidgeClassifier"}
EXPECTED_FAILURES = {
    "AutoClassifier": {
        "check_sample_weight_equivalence_on_dense_data": (
            "Shapelets and biases are drawn at random from the rows, and repeating "
            "rows changes the draw. test_auto.py shows that weight zero is removal."
        )
    }
}

ARGUMENTS = {"WindowExtractor": {"size": 10}}
OWN_INPUT = {"WindowExtractor"}

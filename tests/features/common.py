ARGUMENTS = {"RocketTransform": {"n_features": 100}}

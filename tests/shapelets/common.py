ARGUMENTS = {"DilatedShapeletTransform": {"max_shapelets": 50}}

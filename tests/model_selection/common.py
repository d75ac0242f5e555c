from skts.augmentation import WindowWarping
from skts.neighbors import DBACentroidClassifier

ARGUMENTS = {
    "AugmentedClassifier": {
        "sampler": WindowWarping(random_state=0),
        "estimator": DBACentroidClassifier(),
    },
    "AutoAugmenter": {"n_copies": 1},
}
EXPECTED_FAILURES = {
    "AugmentedClassifier": {
        "check_sample_weight_equivalence_on_dense_data": (
            "A repeated row gives several random new series; a weighted row gives one."
        )
    }
}

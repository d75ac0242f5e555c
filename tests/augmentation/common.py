from skts.augmentation import SMOTE, Jittering, WindowWarping

ARGUMENTS = {
    "Chain": {"steps": [WindowWarping(), Jittering()]},
    "Constrained": {"sampler": Jittering(), "bounds": "auto"},
    "OneOf": {"steps": [SMOTE(), Jittering()]},
}

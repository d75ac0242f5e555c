"""Both image pipelines, beside their published error rates."""

import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from tqdm import tqdm

from benchmarks.harness import report, study_parser
from benchmarks.studies._networks import append_mean, evaluate
from skts.deep import ImageCNNClassifier, TiledCNNClassifier
from skts.image import CompoundImage, RecurrencePlot

# Test errors of Wang and Oates, and of Hatami et al., as others quote them.
PUBLISHED = {
    "Coffee": (0, 0),
    "ECG200": (0.09, 0),
    "GunPoint": (0.08, 0),
    "Trace": (0, 0),
    "CBF": (0.009, 0.005),
    "FaceFour": (0.068, 0),
}
SETTINGS = {"device": "cpu", "random_state": 0}

DEFAULT = make_pipeline(CompoundImage(), TiledCNNClassifier(**SETTINGS))
SMALL = clone(DEFAULT).set_params(compoundimage__image_size=48)
SEARCHED = GridSearchCV(
    DEFAULT,
    # The first of equal scores wins, so ties go to the defaults.
    {
        "compoundimage__image_size": [None, 48, 32],
        "compoundimage__markovtransitionfield__n_bins": [8, 32],
    },
    cv=StratifiedKFold(3, shuffle=True, random_state=0),
)
RECURRENCE = make_pipeline(
    RecurrencePlot(dimension=3, time_delay=4, image_size=56),
    ImageCNNClassifier(**SETTINGS),
)
MODELS = {
    "Tiled CNN": {
        "Tiled CNN": DEFAULT,
        "Tiled CNN, size 48": SMALL,
        "Tiled CNN, searched": SEARCHED,
    },
    "Image CNN": {"Image CNN": RECURRENCE},
}

if __name__ == "__main__":
    options = study_parser(__doc__).parse_args()
    table = pd.DataFrame()
    for name, errors in tqdm(PUBLISHED.items()):
        for (network, models), published in zip(MODELS.items(), errors, strict=True):
            for title, model in models.items():
                outcome = evaluate(clone(model), name)
                table.loc[name, title] = 1 - outcome.accuracy
                if title == network:
                    table.loc[name, f"{title}, s"] = outcome.seconds
            table.loc[name, f"{network}, published"] = published
    report("image_networks", append_mean(table), options.save)

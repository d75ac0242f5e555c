"""PAITS on PhysioNet 2012, beside boosting: trained on set a, tested on set b."""

import time
from functools import cache

import numpy as np
import pandas as pd
import torch
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from benchmarks.harness import cached, report, study_parser
from benchmarks.studies import physionet_summary
from benchmarks.studies._networks import time_fit
from benchmarks.studies.physionet_summary import MEASURES, SEEDS, boosting, summarize
from skts.deep import PAITSClassifier, PAITSEncoder, paits_search
from skts.irregular import SummaryFeatures

load = cache(physionet_summary.load)


@cached
def pretrain_encoder(seed: int) -> tuple[PAITSEncoder, float]:
    """Pretrain on all of set a, which serves every share of the labels."""
    start = time.process_time()
    encoder = PAITSClassifier(random_state=seed).pretrain(load("a")[0])
    return encoder, time.process_time() - start


# Without pretraining, the best of four recipes on a part of set a.
LONGER = {"max_updates": 400, "learning_rate": 2e-3}
ROWS = [
    (1.0, "Boosting"),
    (1.0, "PAITS"),
    (1.0, "No pretraining"),
    (0.1, "Boosting"),
    (0.1, "PAITS"),
    (0.1, "No pretraining"),
    (0.1, "No pretraining, tuned"),
]


@cached
def predict_set_b(fraction: float, name: str, seed: int) -> tuple[np.ndarray, float]:
    """Return one model's predictions, and the CPU seconds of all its training."""
    X, y = load("a")
    if fraction < 1:
        X, _, y, _ = train_test_split(
            X, y, train_size=fraction, stratify=y, random_state=seed
        )
    model, seconds = PAITSClassifier(random_state=seed), 0.0
    if name == "Boosting":
        model = make_pipeline(SummaryFeatures(), boosting(seed))
    elif name == "PAITS":
        model.encoder, seconds = pretrain_encoder(seed)
    else:
        # The scales still come from all of set a, so only pretraining differs.
        model.encoder = model.set_params(forecast_weight=0).pretrain(load("a")[0])
        model.set_params(**LONGER if name.endswith("tuned") else {})
    seconds += time_fit(model, X, y)
    return model.predict_proba(load("b")[0])[:, 1], seconds


def compare_label_fractions() -> pd.DataFrame:
    rows = []
    for fraction, name in ROWS:
        risks, times = zip(
            *(predict_set_b(fraction, name, seed) for seed in SEEDS), strict=True
        )
        row = {"Labels": f"{fraction:.0%}", "Model": name} | summarize(
            load("b")[1], risks
        )
        rows.append(row | {"Training, s": f"{np.mean(times):.0f}"})
    return pd.DataFrame(rows)


@cached
def run_small_search() -> pd.DataFrame:
    """Choose on set a alone, and test only the winner."""
    model = PAITSClassifier(pretraining_updates=500, max_updates=250, random_state=0)
    search = paits_search(model, n_iter=8, random_state=0, n_jobs=-1).fit(*load("a"))
    table = pd.DataFrame(search.cv_results_["params"])
    masks = table[["mask_rate", "mask_sampling", "mask_elements", "mask_fill"]].astype(
        str
    )
    weights = table[["forecast_weight", "reconstruction_weight"]].astype(str)
    table = pd.DataFrame(
        {
            "Forecast : reconstruction": weights.agg(" : ".join, axis=1),
            "Noise": table["noise"],
            "Mask": masks.agg(", ".join, axis=1).where(table["mask_rate"] > 0, "none"),
            "Also in fine-tuning": table["augment_fine_tuning"].map(
                ["no", "yes"].__getitem__
            ),
            "Validation": [
                f"{score:.3f}" for score in search.cv_results_["mean_test_score"]
            ],
        }
    )
    X_test, y_test = load("b")
    risk = search.predict_proba(X_test)[:, 1]
    for title, score in MEASURES.items():
        table.loc[search.best_index_, title] = f"{score(y_test, risk):.3f}"
    return table.sort_values("Validation", ascending=False)


if __name__ == "__main__":
    parser = study_parser(__doc__)
    parser.add_argument("--search", action="store_true", help="search the strategies")
    options = parser.parse_args()
    torch.set_num_threads(1)
    if options.search:
        report("paits_search", run_small_search(), options.save)
    else:
        report("physionet_paits", compare_label_fractions(), options.save)

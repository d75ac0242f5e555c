"""Accuracy of RDST with a ridge classifier, beside the published figures."""

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

from benchmarks.harness import cached, data_home, report, study_parser
from skts.datasets import load_ucr
from skts.shapelets import DilatedShapeletTransform

SEEDS = range(3)


@cached
def accuracy(name: str, seed: int) -> float:
    X_train, y_train, X_test, y_test = load_ucr(name, data_home=data_home() / "ucr")
    pipeline = make_pipeline(
        DilatedShapeletTransform(random_state=seed),
        StandardScaler(),
        RidgeClassifierCV(alphas=np.logspace(-4, 4, 20)),
    )
    return pipeline.fit(X_train, y_train).score(X_test, y_test)


def main() -> None:
    save = study_parser(__doc__).parse_args().save
    figures = pd.read_csv(data_home() / "published/ucr_accuracy.csv", index_col=0)
    published = figures["RDST"].dropna()
    names = [name for name in published.index if (data_home() / "ucr" / name).is_dir()]
    ours = [np.mean([accuracy(name, seed) for seed in SEEDS]) for name in tqdm(names)]
    table = pd.DataFrame({"skts": ours, "Published": published[names]})
    table.loc[f"Mean of {len(names)}"] = table.mean()
    report("rdst", table.map("{:.3f}".format).reset_index(names="Data set"), save)


if __name__ == "__main__":
    main()

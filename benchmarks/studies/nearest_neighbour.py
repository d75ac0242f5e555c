"""1-NN with full DTW beside the archive's published errors."""

import numpy as np
import pandas as pd
from scipy.stats import zscore

from benchmarks.harness import data_home, study_parser
from skts.datasets import load_ucr
from skts.neighbors import KNeighborsDTWClassifier

if __name__ == "__main__":
    study_parser(__doc__).parse_args()
    summary = pd.read_csv(data_home() / "published/ucr_summary.csv", index_col="Name")
    errors = {}
    for directory in sorted((data_home() / "ucr").iterdir()):
        X_train, y_train, X_test, y_test = load_ucr(
            directory.name, data_home=directory.parent
        )
        if not (np.isnan(X_train).any() or np.isnan(X_test).any()):
            model = KNeighborsDTWClassifier().fit(zscore(X_train, axis=1), y_train)
            error = 1 - model.score(zscore(X_test, axis=1), y_test)
            errors[directory.name] = (
                error,
                float(summary.loc[directory.name, "DTW (w=100)"]),
            )
    table = pd.DataFrame(errors, index=["skts", "published"]).T
    is_equal = (table["skts"] - table["published"]).abs() < 5.1e-5
    print(table.round(4).to_string())
    print(f"Equal to four decimals on {is_equal.sum()} of {len(table)} sets.")

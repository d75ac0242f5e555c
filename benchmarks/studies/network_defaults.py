"""What the survey's networks give with their defaults."""

from typing import Any

import pandas as pd
from tqdm import tqdm

from benchmarks.harness import report, study_parser
from benchmarks.studies._networks import evaluate
from skts import deep

DATA_SET = "SyntheticControl"
CLASSIFIERS = ["MLP", "VGG", "ResNet", "LSTM", "BLSTM", "LSTMFCN"]


def make_network(name: str) -> Any:
    return getattr(deep, name)(device="cpu", random_state=0)


if __name__ == "__main__":
    options = study_parser(__doc__).parse_args()
    rows = []
    for name in tqdm([f"{prefix}Classifier" for prefix in CLASSIFIERS]):
        outcome = evaluate(make_network(name), DATA_SET)
        rows.append((name, outcome.accuracy, outcome.seconds))
    table = pd.DataFrame(
        [(name, f"{score:.3f}", f"{seconds:.0f}") for name, score, seconds in rows],
        columns=["Model", "Accuracy", "Fit, s"],
    )
    report("network_defaults", table, options.save)

"""ResNetClassifier with its defaults, beside the published accuracies."""

import pandas as pd
from tqdm import tqdm

from benchmarks.harness import data_home, report, study_parser
from benchmarks.studies._networks import append_mean, evaluate
from skts.deep import ResNetClassifier

DATA_SETS = [
    "ECG200",
    "CBF",
    "TwoLeadECG",
    "SonyAIBORobotSurface1",
    "GunPoint",
    "ItalyPowerDemand",
]

if __name__ == "__main__":
    options = study_parser(__doc__).parse_args()
    published = pd.read_csv(data_home() / "published/ucr_accuracy.csv", index_col=0)
    table = pd.DataFrame()
    for name in tqdm(DATA_SETS):
        outcome = evaluate(ResNetClassifier(device="cpu", random_state=0), name)
        table.loc[name, "skts"] = outcome.accuracy
        table.loc[name, "Published"] = published.loc[name, "ResNet"]
        table.loc[name, "Fit, s"] = outcome.seconds
    report("resnet", append_mean(table), options.save)

"""Iwana and Uchida's study: 12 augmentations and none, under 6 networks.

Each finished fit is added to a file in .study_cache, so a second run goes on from it.
"""

import itertools
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
import torch
from sklearn.base import clone
from tqdm import tqdm

from benchmarks.harness import report, study_parser
from benchmarks.studies._networks import load
from benchmarks.studies._survey_tables import build_tables
from skts import augmentation, deep

METHODS = {
    "None": None,
    "Jittering": augmentation.Jittering(sigma=0.03, relative=False),
    "Rotation": augmentation.Rotation(),
    "Scaling": augmentation.Scaling(),
    "Magnitude warping": augmentation.MagnitudeWarping(),
    "Permutation": augmentation.Permutation(),
    "Slicing": augmentation.WindowSlicing(),
    "Time warping": augmentation.TimeWarping(),
    "Window warping": augmentation.WindowWarping(),
    "SPAWNER": augmentation.SPAWNER(),
    "wDBA": augmentation.WeightedDBA(),
    "RGW": augmentation.RandomGuidedWarping(),
    "DGW": augmentation.DiscriminativeGuidedWarping(),
}
RATIO = 4
KEY = ["name", "network", "method"]


def make_full_networks() -> dict[str, Any]:
    """Return the networks with the survey's sizes and recipes."""
    recipe = {"max_updates": 10_000, "schedule": "plateau", "max_grad_norm": None}
    recurrent = recipe | {"optimizer": "nadam", "learning_rate": 1e-3, "batch_size": 32}
    large = recipe | {"batch_size": 256}
    return {
        "MLP": deep.MLPClassifier(optimizer="adadelta", learning_rate=0.1, **large),
        "VGG": deep.VGGClassifier(
            hidden_layer_sizes=(4096, 4096),
            optimizer="sgd",
            learning_rate=0.01,
            **large,
        ),
        "ResNet": deep.ResNetClassifier(**large),
        "LSTM": deep.LSTMClassifier(**recurrent),
        "BLSTM": deep.BLSTMClassifier(**recurrent),
        "LSTM-FCN": deep.LSTMFCNClassifier(batch_size=128, **recipe),
    }


def make_reduced_networks() -> dict[str, Any]:
    """Return networks of about a quarter of the width, with a short, fast recipe."""
    recipe = {"max_updates": 800, "batch_size": 16, "learning_rate": 3e-3}
    recurrent = recipe | {"learning_rate": 0.02}
    return {
        "MLP": deep.MLPClassifier((128, 128, 128), **recipe),
        "VGG": deep.VGGClassifier(16, hidden_layer_sizes=(128, 128), **recipe),
        "ResNet": deep.ResNetClassifier((16, 32, 32), **recipe),
        "LSTM": deep.LSTMClassifier(32, **recurrent),
        "BLSTM": deep.BLSTMClassifier(16, **recurrent),
        "LSTM-FCN": deep.LSTMFCNClassifier((32, 64, 32), 32, **recipe),
    }


def prepare_splits(name: str) -> tuple[np.ndarray, ...]:
    """Scale by the training split's range to [-1, 1], and make missing values zero."""
    X_train, y_train, X_test, y_test = load(name)
    low, high = np.nanmin(X_train), np.nanmax(X_train)
    X_train, X_test = (
        np.nan_to_num(2 * (X - low) / (high - low) - 1) for X in (X_train, X_test)
    )
    return X_train, y_train, X_test, y_test


def run_fit(
    key: tuple[str, ...], network: Any, method: Any, splits: Any
) -> dict[str, Any]:
    """Augment once, train, and score the final weights. A worker needs only skts."""
    torch.set_num_threads(1)
    X, y, X_test, y_test = splits
    start = time.thread_time()
    network = clone(network).set_params(standardize=False, random_state=0)
    if method is not None:
        method = clone(method).set_params(n_copies=RATIO, random_state=0)
        X, y = method.fit_resample(X, y)
    network.fit(X, y)
    return dict(zip(KEY, key, strict=True)) | {
        "accuracy": network.score(X_test, y_test),
        "training_accuracy": network.history_["accuracy"].iloc[-1],
        "seconds": time.thread_time() - start,
    }


def collect_results(
    names: list[str], networks: dict[str, Any], n_jobs: int
) -> pd.DataFrame:
    """Return a row for each fit, and make those that are not yet on file."""
    path = Path(".study_cache", f"survey_{joblib.hash(repr(networks | METHODS))}.csv")
    path.parent.mkdir(exist_ok=True)

    def read_results() -> pd.DataFrame:
        return pd.read_csv(path, keep_default_na=False)

    done = set(read_results().set_index(KEY).index) if path.exists() else set()
    keys = [k for k in itertools.product(names, networks, METHODS) if k not in done]

    def iter_tasks() -> Iterator[Any]:
        for name, group in itertools.groupby(keys, lambda key: key[0]):
            splits = prepare_splits(name)
            for key in group:
                yield joblib.delayed(run_fit)(
                    key, networks[key[1]], METHODS[key[2]], splits
                )

    parallel = joblib.Parallel(n_jobs, batch_size=1, return_as="generator_unordered")
    for row in tqdm(parallel(iter_tasks()), "Fits", len(keys)):
        pd.DataFrame([row]).to_csv(
            path, mode="a", header=not path.exists(), index=False
        )
    return read_results().query("name in @names").drop_duplicates(KEY)


if __name__ == "__main__":
    parser = study_parser(__doc__)
    parser.add_argument("names", nargs="+", help="data sets of the UCR or UEA archive")
    parser.add_argument("--reduced", action="store_true", help="train small networks")
    parser.add_argument("--updates", type=int, help="another budget for each fit")
    parser.add_argument("--jobs", type=int, default=1, help="local worker processes")
    parser.add_argument("--dask", metavar="ADDRESS", help="run on this Dask scheduler")
    options = parser.parse_args()
    networks = make_reduced_networks() if options.reduced else make_full_networks()
    for network in networks.values():
        network.set_params(max_updates=options.updates or network.max_updates)
    with ExitStack() as stack:
        if options.dask:
            from distributed import Client

            stack.enter_context(Client(options.dask))
            stack.enter_context(joblib.parallel_config("dask"))
        fits = collect_results(
            options.names, networks, -1 if options.dask else options.jobs
        )
    print(f"{len(fits)} fits took {fits['seconds'].sum() / 60:.1f} CPU minutes.")
    print("Training accuracy:", fits.groupby("network")["training_accuracy"].mean())
    for title, table in build_tables(fits, METHODS, networks, prepare_splits).items():
        report(f"survey_{title}", table, options.save)

"""Check that what users made with a released skts still works with today's code.

For each release, its own code pickles every estimator and writes ``.ts`` files. Today's
code must load them and give the same results, and must run the release's README and
examples. It compiles the release's kernels, so it is ``make upgrade`` and no part of
the suite. To check a few classes repeatedly, save the pickles once::

    python tests/check_upgrade.py --cache build/upgrade --only pickles -k "Ridge|Auto"
"""

import argparse
import ast
import contextlib
import operator
import os
import pickle
import re
import subprocess
import sys
import tempfile
import traceback
import warnings
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from imblearn.pipeline import make_pipeline
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

RELEASES = {
    "0.1.0": "5a13051",
    "0.2.0": "2f12396",
}
# Patterns of the cases whose resampler makes other series than a release did, each
# with the reason. It must still load, and give the same labels.
NEW_SERIES_DIFFER = {
    "0.1.0 AutoAugmenter": "It picks among today's resamplers, within inferred limits.",
    "0.1.0 ConditionalGAN": "A refit uses today's moments of Adam.",
    "0.1.0 Rotation, fitted on sensors": "A switch is not rotated into other channels.",
    "0.2.0 GaussianTreeSampler": "It starts from scikit-learn's k-means.",
}

ROOT = Path(__file__).resolve().parents[1]
CODE_BLOCK = r"```python\n(.*?)```"
METHODS = "predict predict_proba decision_function transform get_feature_names_out"


def make_datasets(version):
    """Return training series, labels and new series, for each kind of input."""
    from skts.datasets import make_cylinder_bell_funnel, make_icu_stays
    from skts.image import GramianAngularField

    def draw_datasets(seed):
        X, y = make_cylinder_bell_funnel(
            [7, 5, 4], length=32, n_channels=2, noise=0.5, random_state=seed
        )
        sensors = np.dstack([X * [1, 1000] + [0, 1e5], X[..., 0] > 3])
        ragged = [series[row % 9 :, :2] for row, series in enumerate(sensors)]
        records, outcomes = make_icu_stays([8, 6], n_triplets=30, random_state=seed)
        names = np.array(["cylinder", "bell", "funnel"])[y]
        datasets = {
            "table": (pd.DataFrame(X[..., 0]).add_prefix("t"), y),
            "sensors": (sensors, names),  # two units, and a switch
            "ragged": (ragged, y),
            "images": (GramianAngularField(16).fit_transform(X), y),
            "records": (records, outcomes),
        }
        if version != "0.1.0":
            datasets |= make_labeled_datasets(sensors, names)
        return datasets

    new = draw_datasets(1)
    return {kind: (*data, new[kind][0]) for kind, data in draw_datasets(0).items()}


def make_labeled_datasets(sensors, labels):
    """Return the kinds of input that name their channels, or have static features."""
    from skts.preprocessing import make_windows

    n_series, length, _ = sensors.shape
    columns = ["flow", "load", "valve"]
    log = pd.DataFrame(sensors.reshape(-1, 3), columns=columns)
    log["time"] = pd.date_range("2024-03-01", periods=len(log), freq="s", tz="CET")
    log["pump"] = np.repeat(np.arange(n_series), length)
    log["fault"] = np.repeat(labels, length)
    options = {"step": 8, "id": "pump", "time": "time", "label": "fault"}
    windows = make_windows(log, 24, **options)
    log["age"] = log["pump"] * 7 % 11 + 0.5
    log["site"] = np.array(["north", "south", "east"])[log["pump"] % 3]
    nested = log.groupby("pump")[["age", "site"]].first()
    nested["flow"] = list(sensors[..., 0])
    return {
        "windows": windows,
        "statics": make_windows(log, 24, static=["age", "site"], **options),
        "nested": (nested, labels),
        "float32": (np.float32(sensors[..., 0]), labels == "bell"),
    }


def iter_estimators(version):
    """Yield a name, an estimator and its kinds of input, for all that users pickle."""
    from skts import augmentation, deep, image, irregular, neighbors
    from skts.cluster import BarycenterKMeans
    from skts.model_selection import AugmentedClassifier, AutoAugmenter

    # The release's own tests find its estimators, and know settings that are quick.
    from tests.discovery import CLASSES, SERIES_CLASSES, make

    series = ["table", "sensors", "ragged"]
    for cls in CLASSES:
        kinds = series + ([] if version == "0.1.0" else ["windows"])
        if cls not in SERIES_CLASSES:
            kinds = ["images" if "CNN" in cls.__name__ else "records"]
        if cls.__name__ == "BalancedRidgeClassifier":
            kinds = ["table", "float32"]
        yield cls.__name__, make(cls), kinds

    seed = {"random_state": 0}
    centroids = neighbors.DBACentroidClassifier(2, radius=0.2, **seed)
    warping = augmentation.WindowWarping(**seed)
    steps = [augmentation.Scaling(), augmentation.MagnitudeWarping()]
    pipeline = make_pipeline(augmentation.Chain(steps, **seed), centroids)
    composites = {
        "pipeline": pipeline,
        "search": GridSearchCV(pipeline, {"chain__n_copies": [0, 1]}, cv=2),
        "soft k-means": BarycenterKMeans(2, metric="softdtw", **seed),
        "AutoAugmenter with estimator": AutoAugmenter(estimator=centroids, **seed),
        "network with augmenter": make(deep.MLPClassifier, augmenter=warping),
        "image network": make_pipeline(
            image.CompoundImage(image_size=16), make(deep.ImageCNNClassifier)
        ),
    }
    for name, estimator in composites.items():
        yield name, estimator, ["sensors"]
    for sampler in warping, *steps, augmentation.Jittering(), augmentation.Drift():
        sampler = clone(sampler).set_params(**seed)
        model = AugmentedClassifier(sampler, centroids, n_test_copies=3)
        yield f"test-time {type(sampler).__name__}", model, series
    masking = irregular.TripletMasking(**seed)
    summary = make_pipeline(masking, irregular.SummaryFeatures(), LogisticRegression())
    yield "summary pipeline", summary, ["records"]
    yield "grid pipeline", make_pipeline(irregular.ToGrid(8), centroids), ["records"]
    if version != "0.1.0":
        yield from iter_estimators_since_0_2(warping)


def iter_estimators_since_0_2(sampler):
    from skts import deep, image
    from skts.classification import AutoClassifier, BalancedRidgeClassifier
    from skts.features import RocketTransform
    from skts.model_selection import AugmentedClassifier
    from skts.preprocessing import ChannelScaler
    from tests.discovery import make

    # The unfitted estimator gets the first kind. A new fit must declare its statics.
    auto = make(AutoClassifier)
    yield "AutoClassifier with statics", auto, ["windows", "statics", "nested"]
    yield "AutoClassifier with two classes", auto, ["float32"]
    augmented = make(AutoClassifier, augmenter=sampler, class_prior="empirical")
    yield "AutoClassifier with augmenter", augmented, ["windows", "statics"]
    yield "AutoClassifier in a pipeline", make_pipeline(sampler, auto), ["windows"]
    steps = ChannelScaler(), make(RocketTransform), BalancedRidgeClassifier()
    yield "Ridge pipeline", make_pipeline(sampler, *steps), ["sensors", "windows"]
    wrapped = AugmentedClassifier(sampler, make_pipeline(*steps))
    yield "Ridge in AugmentedClassifier", wrapped, ["windows"]
    for name in "recurrent", "convolutional", "spectrogram":
        gan = make(deep.ConditionalGAN, architecture=name)
        yield f"ConditionalGAN, {name}", gan, ["sensors"]
    encoder = image.GramianAngularField(16)
    for cls in deep.ImageCNNClassifier, deep.TiledCNNClassifier:
        yield f"{cls.__name__} with encoder", make(cls, encoder=encoder), ["sensors"]


class PrivateState(dict):
    """The attributes of a private estimator, of which a migration may delete some."""


def to_plain(value):
    """Return what users can see of a value, as dicts, lists and arrays."""
    if isinstance(value, BaseEstimator):
        fitted = {k: v for k, v in vars(value).items() if re.fullmatch("[^_].*_", k)}
        state = to_plain(value.get_params(deep=False) | fitted)
        return PrivateState(state) if type(value).__name__[0] == "_" else state
    if isinstance(value, Mapping):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(to_plain, value))
    if isinstance(value, pd.DataFrame):
        return to_plain(value.to_dict("list"))
    if isinstance(value, xr.DataArray | pd.Series | pd.Index):
        return to_plain(value.to_numpy())
    if isinstance(value, np.ndarray) and value.dtype == object:
        return to_plain(value.tolist())
    if value is None or isinstance(value, np.ndarray | np.generic | str | int | float):
        return np.asarray(value)
    return to_plain(get_public_state(value))


def get_public_state(value):
    """Return the contents of an object that is no container. Raise if it has none."""
    if hasattr(value, "state_dict"):
        return {name: tensor.numpy() for name, tensor in value.state_dict().items()}
    if type(value).__name__ == "IrregularSeries":
        fields = "times", "variables", "values", "id", "statics"
        return {name: getattr(value, name) for name in fields}
    if isinstance(value, pd.Timestamp | pd.Timedelta | slice | range):
        return repr(value)
    if hasattr(value, "__qualname__"):  # a function or a class
        return value.__name__
    state = value.__getstate__()
    public = {name: item for name, item in state.items() if not name.startswith("_")}
    return public or state


def assert_same(actual, expected, path):
    """Compare two results of `to_plain`. Today's dicts may have more keys."""
    if isinstance(expected, dict):
        for key in expected:
            if isinstance(actual, PrivateState) and key not in actual:
                continue
            assert key in actual, f"{path} has no {key}"
            assert_same(actual[key], expected[key], f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), f"{path} has another length"
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_same(*pair, f"{path}[{index}]")
    elif expected.dtype.kind == "f":
        tolerances = {"rtol": 1e-5, "atol": 1e-6, "strict": True}
        np.testing.assert_allclose(actual, expected, err_msg=path, **tolerances)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=path, strict=True)


def use_fitted(model, X, y, X_new):
    """Return a loaded estimator's parameters, fitted attributes and outputs."""
    repr(model), clone(model)
    results = {"estimator": to_plain(model)}
    for method in filter(partial(hasattr, model), METHODS.split()):
        if method != "get_feature_names_out":
            results[method] = to_plain(getattr(model, method)(X_new))
        elif not hasattr(model, "steps") and np.ndim(results.get("transform")) == 2:
            results[method] = to_plain(model.get_feature_names_out())
    if hasattr(model, "augment"):
        with contextlib.suppress(NotFittedError):  # 0.1.0 had no `augment`
            results["X_augmented"] = to_plain(model.augment(X, y))
    if hasattr(model, "fit_resample"):
        results |= run_resampler(model, X, y)
    return results


def use_unfitted(model, X, y, X_new):
    """Fit a loaded estimator. What it learns may improve from release to release."""
    repr(model), clone(model)
    results = {"estimator": to_plain(model)}
    if hasattr(model, "fit_resample"):
        return results | run_resampler(model, X, y)
    method = getattr(model.fit(X, y), "predict", None) or model.transform
    return results | {"n_rows": to_plain(len(method(X_new)))}


def run_resampler(sampler, X, y):
    X_all, y_all = sampler.fit_resample(X, y)
    if isinstance(X_all, np.ndarray):
        X_all = X_all[..., :2]  # 0.1.0 did not keep a switch to its levels
    return {"X_resampled": to_plain(X_all), "y_resampled": to_plain(y_all)}


def use_windows(X, y):
    """Return the saved output of `make_windows`, and use it as a user would."""
    from skts.neighbors import KNeighborsDTWClassifier
    from skts.preprocessing import to_events

    predicted = KNeighborsDTWClassifier().fit(X, y).predict(X)
    events = to_events(X, predicted)
    return to_plain([X, dict(X.coords), y, predicted, events])


def use_encoder(encoder, X, y, X_new):
    from skts.deep import PAITSClassifier

    width = {"width": 8, "n_blocks": 1, "n_heads": 2}
    model = PAITSClassifier(encoder=encoder, max_updates=2, random_state=0, **width)
    return to_plain([encoder.history, model.fit(X, y).predict_proba(X_new)])


def use_records(records):
    return to_plain(
        [records, [record.to_frame() for record in records], repr(records) != ""]
    )


def use_file(text):
    from skts.datasets import read_series

    Path("series.ts").write_bytes(text)
    return to_plain(read_series("series.ts"))


def iter_cases(version):
    """Yield a name, the function that uses an object, and that function's arguments."""
    from skts.datasets import write_ts
    from skts.deep import PAITSClassifier
    from tests.discovery import make

    data = make_datasets(version)
    for name, estimator, kinds in iter_estimators(version):
        yield f"{name}, unfitted", use_unfitted, clone(estimator), *data[kinds[0]]
        for kind in kinds:
            model, (X, y, X_new) = clone(estimator), data[kind]
            getattr(model, "fit_resample", model.fit)(X, y)
            yield f"{name}, fitted on {kind}", use_fitted, model, X, y, X_new
    records = data["records"][0]
    yield "records", use_records, records
    if version != "0.1.0":
        yield "make_windows output", use_windows, *data["statics"][:2]
    encoder = make(PAITSClassifier).pretrain(records)
    yield "PAITSEncoder", use_encoder, encoder, *data["records"]

    gaps = np.float32([[[0.1, np.nan], [1e-30, 4]], [[-5, 1e30], [np.nan, np.nan]]])
    labels = [["a b:c", "été%"], ["1", "01"], ["1", "2"], [True, False], [0.1, np.nan]]
    files = [data[kind][:2] for kind in ("table", "sensors", "ragged")]
    files += [(gaps, y) for y in (None, np.uint8([3, 1]), ["", "?"], *labels)]
    for number, (X, y) in enumerate(files):
        write_ts("series.ts", X, y)
        yield f".ts file {number}", use_file, Path("series.ts").read_bytes()


def save_cases(directory):
    """With a release's code, pickle each object, and record its results."""
    cases, directory = {}, Path(directory)
    for name, use, *arguments in iter_cases(directory.name):
        pickled = pickle.dumps(arguments)
        cases[name] = use, pickled, use(*pickle.loads(pickled))
    (directory / "cases.pickle").write_bytes(pickle.dumps(cases))


def check_pickles(pattern, directory):
    """With today's code, load each object, and compare the results."""

    def check_case(name, use, pickled, expected):
        if any(re.match(exception, name) for exception in NEW_SERIES_DIFFER):
            expected.pop("X_resampled", None)
            expected.pop("X_augmented", None)
        assert_same(use(*pickle.loads(pickled)), expected, "result")

    version, checks = Path(directory).name, {}
    for name, case in pickle.loads(
        Path(directory, "cases.pickle").read_bytes()
    ).items():
        checks[f"{version} {name}"] = partial(check_case, f"{version} {name}", *case)
    run_checks(f"pickles and files of {version}", checks, pattern)


def check_programs(pattern, *directories):
    """With today's code, run the releases' READMEs and examples."""
    import matplotlib.pyplot as plt

    def run_program(source, name):
        # A few updates show as well as hundreds that a network's program works.
        source = re.sub(r"(updates|epochs)=\d+", r"\1=4", source)
        namespace = {"__name__": "__main__", "print": lambda *values, **_: repr(values)}
        exec(compile(source, name, "exec"), namespace)
        plt.close("all")

    programs = {}  # keyed by syntax tree, so that an unchanged example runs once
    for directory in map(Path, directories):
        readme = (directory / "README.md").read_text(encoding="utf-8")
        sources = {"README.md": "\n".join(re.findall(CODE_BLOCK, readme, re.S))}
        for path in sorted(directory.glob("examples/*.py")):
            sources[path.name] = path.read_text(encoding="utf-8")
        for name, source in sources.items():
            tree = ast.parse(source)
            code = ast.unparse(tree.body[bool(ast.get_docstring(tree)) :])
            programs[code] = f"{directory.name} {name}", source
    checks = {k: partial(run_program, source, k) for k, source in programs.values()}
    run_checks("programs", checks, pattern)


def run_checks(label, checks, pattern):
    """Run every check whose name matches, so that one failure hides no other."""
    checks = {name: check for name, check in checks.items() if re.search(pattern, name)}
    n_failed = 0
    for name, check in checks.items():
        try:
            check()
        except Exception as error:
            n_failed += 1
            is_mismatch = isinstance(error, AssertionError)
            details = " ".join(str(error).split())[:200]
            details = details if is_mismatch else traceback.format_exc(limit=-1)
            print(f"FAILED {name}: {details}", flush=True)
    print(f"{len(checks) - n_failed} of {len(checks)} {label} work as before.")
    sys.exit(n_failed > 0)


def run_step(step, source_directory, *arguments, **variables):
    """Run a step in a process that imports skts from `source_directory`."""
    variables |= {"PYTHONPATH": str(source_directory), "MPLBACKEND": "agg"}
    environment = os.environ | variables | {"OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-P", Path(__file__).resolve(), "--step", step.__name__]
    with tempfile.TemporaryDirectory() as working_directory:
        return subprocess.call(
            [*command, *arguments], cwd=working_directory, env=environment
        )


def unpack_release(directory):
    """Write the files of the release that `directory` is named after."""
    commit = RELEASES[directory.name]
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    if archive.returncode:
        sys.exit(
            f"The commit of skts {directory.name}, {commit}, is not in this clone. Get "
            "the whole history with `git fetch --unshallow`, or a new `git clone`."
        )
    directory.mkdir(parents=True)
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=directory, check=True)


def check_release_pickles(pattern, directory):
    """Save a release's cases unless they are cached, and load them."""
    # The release's kernels see only tiny inputs, so optimising them would waste time.
    variables = {"NUMBA_OPT": "0", "NUMBA_CACHE_DIR": str(directory / "kernels")}
    is_cached = (directory / "cases.pickle").exists()
    if not is_cached and run_step(save_cases, directory, directory, **variables):
        return 1
    return run_step(check_pickles, ROOT, pattern, directory)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("versions", nargs="*", choices=RELEASES, help="default: all")
    parser.add_argument("--cache", type=Path, help="directory that keeps the pickles")
    parser.add_argument("--only", choices=["pickles", "programs"])
    parser.add_argument("--jobs", type=int, default=2, help="number of processes")
    parser.add_argument("-k", default="", help="regular expression of names to check")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        cache = (options.cache or Path(temporary_directory)).resolve()
        directories = [cache / name for name in options.versions or reversed(RELEASES)]
        for directory in directories:
            if not directory.exists():
                unpack_release(directory)
        tasks = []
        if options.only != "programs":
            tasks += [partial(check_release_pickles, options.k, d) for d in directories]
        if options.only != "pickles":
            tasks += [partial(run_step, check_programs, ROOT, options.k, *directories)]
        with ThreadPoolExecutor(options.jobs) as pool:
            exit_codes = list(pool.map(operator.call, tasks))
    sys.exit(any(exit_codes))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--step"]:
        import skts

        assert Path(skts.__file__).parents[1].samefile(os.environ["PYTHONPATH"])
        warnings.simplefilter("ignore")
        globals()[sys.argv[2]](*sys.argv[3:])
    else:
        main()

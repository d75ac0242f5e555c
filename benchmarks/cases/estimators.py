"""Cases for each kind of estimator, and the adapters that make a peer a step."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from imblearn import FunctionSampler
from imblearn.pipeline import Pipeline
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV

from benchmarks.timing import Case, same_values

# Fits to `X` and `y`, and returns the function that predicts or transforms.
Learner = Callable[[Any, np.ndarray], Callable[[Any], np.ndarray]]


def is_ragged(X: Any) -> bool:
    return isinstance(X, list)


def rows_of(X: Any, is_chosen: np.ndarray) -> Any:
    return [X[at] for at in np.flatnonzero(is_chosen)] if is_ragged(X) else X[is_chosen]


def channels_first(X: Any) -> Any:
    """Return aeon's layout."""
    return [x.T.copy() for x in X] if is_ragged(X) else np.ascontiguousarray(X.mT)


class Learned(BaseEstimator):
    def __init__(self, learn: Learner) -> None:
        self.learn = learn

    def fit(self, X: Any, y: np.ndarray) -> Learned:
        self.classes_, self.apply_ = np.unique(y), self.learn(X, y)
        return self


class Classifier(ClassifierMixin, Learned):
    def predict(self, X: Any) -> np.ndarray:
        return self.apply_(X)


class Transformer(TransformerMixin, Learned):
    def transform(self, X: Any) -> np.ndarray:
        return self.apply_(X)


def joined(X: Any, new: Any) -> Any:
    return [*X, *new] if is_ragged(X) else np.concatenate([X, new])


def resampler_case(sampler: Any, X: Any, y: np.ndarray | None) -> Case:
    """Return a case with no peer yet. Its floor is one copy of the output."""
    ours = partial(sampler.fit_resample, X, y)
    floor = None if is_ragged(X) else ours()[0].copy
    return Case(ours, floor=floor, steps={"skts": sampler}, X=X)


def as_many_new_series(ours: tuple, theirs: Any) -> None:
    """Random outputs cannot be equal. The peer may return only the new series."""
    new = ours[0][-len(theirs) :]
    assert len(ours[0]) in (len(theirs), 2 * len(theirs))
    assert [x.shape for x in new] == [x.shape for x in theirs]
    assert np.isfinite(np.concatenate(new)).all()


def same_new_series(ours: tuple, theirs: Any) -> None:
    same_values(np.concatenate(ours[0][len(theirs) :]), np.concatenate(theirs))


def one_by_one(augment: Callable, X: Any) -> Any:
    """Call a function that takes one length at a time."""
    return [augment(x[None])[0] for x in X] if is_ragged(X) else augment(X)


def augmenter_case(
    sampler: Any, peer: str, augment: Callable, X: Any, y: Any, agree: Callable
) -> Case:
    """Set a resampler beside a function that returns only the new series."""
    case = resampler_case(sampler, X, y)
    case.peers[peer], case.agree = partial(one_by_one, augment, X), agree
    case.steps[peer] = FunctionSampler(
        func=lambda X, y: (joined(X, augment(X)), np.tile(y, 2)), validate=False
    )
    return case


def classifier_case(
    model: Any, peers: dict[str, Learner], X: Any, y: Any, agree: Callable = same_values
) -> Case:
    """Fit to the first half of the series, and predict the second."""
    half = len(X) // 2
    train, labels, test = X[:half], y[:half], X[half:]
    return Case(
        lambda: model.fit(train, labels).predict(test),
        {
            peer: lambda learn=learn: learn(train, labels)(test)
            for peer, learn in peers.items()
        },
        agree,
        steps={"skts": model} | {peer: Classifier(one) for peer, one in peers.items()},
    )


def transformer_case(model: Any, X: Any, y: Any) -> Case:
    """Return a case with no peer yet."""
    ours = partial(model.fit_transform, X, y)
    return Case(ours, steps={"skts": model}, X=X)


def search(step: Any, X: Any, y: np.ndarray) -> float:
    """Run one setting over three folds, and refit. Other steps cost next to nothing."""
    is_last = step is not None and is_classifier(step)
    rest = [] if is_last else [("dummy", DummyClassifier())]
    pipeline = Pipeline([("step", step), *rest])
    grid = GridSearchCV(pipeline, {"step": [step]}, cv=3, error_score="raise")
    return grid.fit(X, y).best_score_


def in_grid_search(case: Case, X: Any, y: np.ndarray) -> Case:
    """Return the case of the same estimators under `GridSearchCV`."""

    def both_score(ours: float, theirs: float) -> None:
        assert np.isfinite([ours, theirs]).all()

    X = X if case.X is None else case.X
    searches = {name: partial(search, step, X, y) for name, step in case.steps.items()}
    ours, floor = searches.pop("skts"), partial(search, None, X, y)
    return Case(ours, searches, both_score, floor=floor, peak=case.peak)

"""The image encoders beside pyts."""

from functools import partial
from typing import Any

import numpy as np
import pyts.image
from pyts.approximation import PiecewiseAggregateApproximation
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks.cases.estimators import is_ragged
from benchmarks.timing import Case
from skts import image

COMPOUND = [
    ("GramianAngularField", {}),
    ("GramianAngularField", {"method": "difference"}),
    ("MarkovTransitionField", {}),
]


def assert_same_images(ours: np.ndarray, theirs: np.ndarray) -> None:
    assert ours.shape == theirs.shape
    for actual, expected in zip(ours, theirs, strict=True):
        assert np.abs(actual - expected).max() <= (
            1e-7 if actual.dtype == float else 1e-5
        )


def encode_with_pyts(encoders: list, X) -> np.ndarray:
    """Encode every channel. Pyts takes one length a call."""
    if is_ragged(X):
        return np.concatenate([encode_with_pyts(encoders, x[None]) for x in X])
    table = X.mT.reshape(-1, X.shape[1])
    parts = [encoder.fit_transform(table) for encoder in encoders]
    parts = [part.reshape(len(X), -1, *part.shape[1:]) for part in parts]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def make_pyts_encoder(name: str, side: int | None, parameters: dict[str, Any]) -> Any:
    encoder = getattr(pyts.image, name)(**parameters)
    if side is None:
        return encoder
    if name == "RecurrencePlot":  # it has no image_size
        shrink = PiecewiseAggregateApproximation(None, side, False)
        return make_pipeline(shrink, encoder)
    return encoder.set_params(image_size=side)


def make_image_case(name: str, X, y, side: int | None = None) -> Case:
    """Encode ragged series at a side of 32. The floor merely fills the output."""
    side = 32 if is_ragged(X) else side
    kinds = COMPOUND if name == "CompoundImage" else [(name, {})]
    ours = getattr(image, name)(image_size=side or 1.0)
    peer = partial(
        encode_with_pyts,
        [make_pyts_encoder(kind, side, parameters) for kind, parameters in kinds],
    )
    template = ours.fit_transform(X)
    return Case(
        partial(ours.fit_transform, X),
        {"pyts": partial(peer, X)},
        assert_same_images,
        floor=partial(np.full, template.shape, 1, template.dtype),
        steps={"skts": ours, "pyts": FunctionTransformer(peer)},
    )

"""What all feature transforms promise."""

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import StandardScaler

from skts.augmentation import SMOTE
from skts.features import IntervalFeatures, RocketTransform, SpectralFeatures
from tests.containers import NAMES, frames
from tests.discovery import make, waves

pytestmark = pytest.mark.parametrize(
    "cls", [RocketTransform, IntervalFeatures, SpectralFeatures]
)


def test_output_can_be_a_frame_named_by_channel(cls):
    X = frames(waves(ragged=True)[0])
    table = make(cls).set_output(transform="pandas").fit_transform(X)
    named = {name.split("_")[0] for name in table.columns}
    assert set(NAMES) <= named <= {*NAMES, "+".join(NAMES)}


def test_features_are_independent_of_the_batch(cls):
    X = waves(ragged=True)[0]
    model = make(cls).fit(X)
    assert_array_equal(model.transform(X), [model.transform([x])[0] for x in X])


def test_scales_are_robust_to_a_spike(cls):
    X = waves()[0]
    scales = make(cls).fit(X).scales_
    X[0, 3, 0] = 1e9
    assert_allclose(make(cls).fit(X).scales_, scales, rtol=0.05)


def test_sparse_binary_channel_is_kept(cls):
    X = np.zeros((9, 20))
    X[0, 5:9] = 1
    features = make(cls).fit_transform(X)
    assert (features[0] != features[1]).any()


@pytest.mark.parametrize("unit", [1e-12, 1e12])
@pytest.mark.parametrize(
    "model", [RidgeClassifier(), ExtraTreesClassifier(10, random_state=0)]
)
def test_pipelines_are_invariant_to_units(cls, model, unit):
    (X, y), (new, labels) = waves(), waves(seed=1)
    # Truncation keeps each class's frequency, which a stretch would not.
    X, new = ([x[: 24 - row % 8] for row, x in enumerate(part)] for part in (X, new))
    steps = SMOTE(random_state=0), make(cls), StandardScaler(), model
    method = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"

    def compute_scores(factors, offsets):
        train, test = ([x * factors + offsets for x in part] for part in (X, new))
        pipeline = make_pipeline(*steps).fit(train, y)
        assert pipeline.score(test, labels) > 0.65  # chance is 1 in 3
        return getattr(pipeline, method)(test)

    assert_allclose(
        compute_scores([1, unit], [0, 300 * unit]), compute_scores(1, 0), atol=1e-5
    )

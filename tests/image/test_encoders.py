import tracemalloc

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import norm
from sklearn import config_context
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV

from skts.augmentation import Jittering
from skts.image import (
    CompoundImage,
    GramianAngularField,
    MarkovTransitionField,
    RecurrencePlot,
)
from skts.image._state_distances import compute_distance_percentile
from tests.containers import frames
from tests.discovery import waves

SINGLES = [GramianAngularField, MarkovTransitionField, RecurrencePlot]
every_single = pytest.mark.parametrize("cls", SINGLES)
every_encoder = pytest.mark.parametrize("cls", [*SINGLES, CompoundImage])


def draw_markov_naively(x, edges):
    bins = np.searchsorted(edges, x)
    field = np.zeros((len(x), len(x)))
    for i, j in np.ndindex(field.shape):
        targets = bins[1:][bins[:-1] == bins[i]]
        field[i, j] = np.mean(targets == bins[j]) if len(targets) else 0
    return field


def compute_distances_naively(x, dimension, delay):
    n_states = len(x) - (dimension - 1) * delay
    states = [x[at::delay][:dimension].ravel() for at in range(n_states)]
    return cdist(states, states)


def test_gramian_matches_naive_within_bounds(rng):
    x = rng.uniform(-1, 1, 12)
    angles = np.arccos(x.reshape(6, 2).mean(axis=1))
    for method, expected in [
        ("s", np.cos(angles[:, None] + angles)),
        ("d", np.sin(angles[:, None] - angles)),
    ]:
        actual = GramianAngularField(6, None, method).fit_transform([x])
        assert_allclose(actual[0], expected, atol=1e-12)


@pytest.mark.parametrize("side", [1, 6, 24])
def test_markov_matches_naive_within_bounds(rng, side):
    x = rng.normal(size=24).cumsum()
    field = draw_markov_naively(x, np.quantile(x, [0.25, 0.5, 0.75]))
    blocks = field.reshape(side, 24 // side, side, -1).mean(axis=(1, 3))
    assert_allclose(MarkovTransitionField(side, 4).fit_transform([x])[0], blocks)


@pytest.mark.parametrize("dimension", [1, 3])
@pytest.mark.parametrize("threshold", [None, 1.5, "point", "distance"])
def test_recurrence_matches_naive_within_bounds(rng, dimension, threshold):
    x = rng.normal(size=(20, 2))

    def naive(x, percent):
        distances = compute_distances_naively(x, dimension, 2)
        radius = {
            "point": np.percentile(distances, percent),
            "distance": distances.max() * percent / 100,
        }.get(threshold, threshold)
        return distances if radius is None else distances < radius

    separate = np.array([naive(x[:, 0], 30), naive(x[:, 1], 60)])
    joint = separate.max(axis=0) if threshold is None else separate.all(axis=0)
    for channels, percentage, expected in [
        ("separate", [30, 60], separate),
        ("joint", [30, 60], [joint]),
        ("state", 30, [naive(x, 30)]),
    ]:
        plot = RecurrencePlot(dimension, 2, threshold, percentage, channels=channels)
        plot.set_params(channel_weights=None)
        assert_allclose(plot.fit_transform([x])[0], expected)


@pytest.mark.parametrize("n_coordinates", [1, 2])
@pytest.mark.parametrize("side", [1, 2, 5, 40])
def test_percentiles_match_naive_within_bounds(rng, n_coordinates, side):
    smooth = rng.normal(size=(4, n_coordinates, side))
    states = np.vstack([smooth, smooth.round(), smooth * 0, np.exp(smooth * 20)])
    distances = [cdist(plot.T, plot.T) for plot in states]
    for percent in 0, 2.5, 10, 21, 50, 99.9, 100:
        expected = np.percentile(distances, percent, axis=(1, 2))
        assert_allclose(
            compute_distance_percentile(states, percent), expected, rtol=1e-14
        )


@every_single
def test_channels_and_series_are_encoded_independently_within_bounds(cls):
    X, _ = waves(ragged=True)
    images = cls(image_size=16).fit_transform(X)
    assert images.shape == (len(X), 2, 16, 16)
    for row, channel in np.ndindex(len(X), 2):
        single = cls(image_size=16).fit_transform([X[row][:, channel]])
        assert_array_equal(images[row, channel], single[0])


@every_single
def test_shapes_follow_the_layout_and_the_size_is_fixed_at_fit(cls):
    X, _ = waves(n_channels=1)
    encoder = cls(image_size=0.5).fit(X)
    assert encoder.transform(X[..., 0]).shape == (13, 12, 12)
    assert encoder.transform(X[:, :9]).shape == (13, 1, 12, 12)


@every_single
def test_a_short_series_repeats_its_pixels(cls, rng):
    X = rng.normal(size=(2, 9))
    expected = cls().fit_transform(X).repeat(3, axis=1).repeat(3, axis=2)
    assert_allclose(cls(image_size=27).fit_transform(X), expected)


@every_encoder
def test_precision(cls):
    X = waves()[0].astype(np.float32)
    exact = cls(dtype="float64").fit_transform(X)
    assert exact.dtype == np.float64
    for images in (
        cls().fit_transform(X),
        cls(dtype=np.float32).fit_transform(X.astype(float)),
    ):
        assert_array_equal(images, exact.astype(np.float32), strict=True)


@pytest.mark.parametrize("unit", [1e-20, 1e20])
@pytest.mark.parametrize("scope", ["series", "training"])
def test_images_do_not_depend_on_units(unit, scope):
    X, _ = waves()
    encoder = CompoundImage(
        [
            GramianAngularField(scope=scope),
            MarkovTransitionField(scope=scope),
            RecurrencePlot(threshold="point"),
        ]
    )
    assert_allclose(encoder.fit_transform(X * unit), encoder.fit_transform(X), 0, 1e-7)


@pytest.mark.parametrize("level", [0, 0.1, 1e9 / 7])
def test_constant_series_give_uniform_images(level):
    plots = [RecurrencePlot(threshold=rule) for rule in ("point", "distance")]
    encoders = [GramianAngularField(), MarkovTransitionField(), *plots]
    for side in 100, 7:
        images = CompoundImage(encoders, side).fit_transform(np.full((1, 100), level))
        assert_allclose(images, 1)


def test_equal_states_always_recur():
    x = np.array([0, 0, 1, 1, 0, 2])
    plot = RecurrencePlot(threshold="point").fit_transform([x])[0]
    assert_array_equal(plot, x[:, None] == x)


def test_training_scope_scales_by_channel_and_clips():
    X, _ = waves()
    X[..., 1] *= 50
    scaled = 2 * (X * 1.2 - X.min(axis=(0, 1))) / np.ptp(X, axis=(0, 1)) - 1
    expected = GramianAngularField(sample_range=None).fit_transform(scaled.clip(-1, 1))
    actual = GramianAngularField(scope="training").fit(X).transform(X * 1.2)
    assert_allclose(actual, expected, atol=1e-7)


@pytest.mark.parametrize("strategy", ["quantile", "uniform", "normal"])
def test_training_scope_shares_its_bins(strategy):
    X, _ = waves(ragged=True)
    pooled, shares = np.concatenate(X)[:, 1], np.array([1, 2]) / 3
    edges = {
        "quantile": np.quantile(pooled, shares),
        "uniform": pooled.min() + shares * np.ptp(pooled),
        "normal": norm.ppf(shares, pooled.mean(), pooled.std()),
    }[strategy]
    encoder = MarkovTransitionField(24, 3, strategy, scope="training").fit(X)
    new = waves(seed=1)[0] + 0.5
    assert_allclose(encoder.bin_edges_[1], edges)
    assert_allclose(
        encoder.transform(new)[0, 1], draw_markov_naively(new[0, :, 1], edges)
    )


@pytest.mark.parametrize("flatten", [False, True])
@pytest.mark.parametrize("shape", [(4, 9), (4, 9, 1), (4, 9, 2)])
@pytest.mark.parametrize("sample_range", [(0, 1), (-0.9, -0.2), None])
def test_summation_field_inverts(rng, flatten, shape, sample_range):
    X = rng.uniform(0.2, 0.7, shape)
    field = GramianAngularField(1.0, sample_range, flatten=flatten, scope="training")
    assert_allclose(field.inverse_transform(field.fit_transform(X)), X, atol=1e-7)


def test_inverse_of_self_scaled_series_is_scaled():
    field = GramianAngularField(3, (0, 1))
    images = field.fit_transform([[1, 3, 10, 10, 4, 4]])
    assert_allclose(field.inverse_transform(images), [[0, 1, 0.25]], atol=1e-7)
    with pytest.raises(ValueError, match="3 x 3 pixels"):
        field.inverse_transform(images[:, :2])
    for changes in {"method": "d"}, {"method": "s", "sample_range": (-1, 1)}:
        with pytest.raises(ValueError, match=r"sample_range=\(0, 1\)"):
            field.set_params(**changes).inverse_transform(images)


def test_compound_stacks_its_encoders():
    X, _ = waves(ragged=True)
    parts = [
        GramianAngularField(8),
        GramianAngularField(8, method="d"),
        MarkovTransitionField(8),
        RecurrencePlot(3, image_size=8, channels="state"),
        MarkovTransitionField(8, n_bins=3),
    ]
    expected = np.concatenate([part.fit_transform(X) for part in parts], axis=1)
    nested = CompoundImage([CompoundImage(), *parts[3:]], image_size=8)
    assert_array_equal(nested.fit_transform(X), expected)
    assert len(set(nested.image_names_)) == 9


@every_encoder
def test_set_output_applies_only_to_flattened_images(cls):
    X, y = waves()
    encoder = cls(image_size=6, flatten=True)
    with config_context(transform_output="pandas"):
        table, images = encoder.fit_transform(X), cls(image_size=6).fit_transform(X)
    assert_array_equal(table, images.reshape(len(X), -1))
    assert_array_equal(table[f"{encoder.image_names_[1]}_2_5"], images[:, 1, 2, 5])
    pipeline = make_pipeline(Jittering(random_state=0), encoder, RidgeClassifier())
    assert pipeline.fit(X, y).score(*waves(seed=1)) > 0.9


@every_encoder
def test_long_series_need_a_small_image_and_little_memory(cls, rng):
    X = rng.normal(size=(1, 2_000_000))
    with pytest.raises(MemoryError, match=r"GiB.*image_size"):
        cls().fit_transform(X)
    cls(image_size=32).fit_transform(X[:, :50, None])
    encoder = cls(image_size=32).fit(X[..., None])
    tracemalloc.start()
    encoder.transform(X[..., None])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * X.nbytes


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (GramianAngularField(sample_range=None), "between -1 and 1"),
        (GramianAngularField(sample_range=(1, 0)), "low < high"),
        (GramianAngularField(dtype="int8"), "float32 or float64"),
        (RecurrencePlot(5, 6), "spans 25 time steps"),
        (RecurrencePlot(threshold=[1, 2, 3]), "3 values"),
        (CompoundImage([RecurrencePlot(2), RecurrencePlot()]), r"sides \[23, 24\]"),
    ],
)
def test_invalid_parameters_are_refused(encoder, message):
    with pytest.raises(ValueError, match=message):
        encoder.fit_transform(waves()[0])


@pytest.mark.parametrize("unit", [1e-9, 1, 1000])
def test_segment_means_that_differ_by_rounding_are_flat(unit):
    four_periods = unit * np.sin(np.arange(40) * np.pi / 5)
    assert_allclose(GramianAngularField(4).fit_transform([four_periods]), 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_errors_beyond_the_range_are_accepted(dtype):
    exact = np.array([[0, 0.5, 1]], dtype=dtype)
    rounded = exact + np.finfo(dtype).eps * np.array([-1, 0, 1], dtype=dtype)
    field = GramianAngularField(sample_range=None)
    assert_allclose(
        field.inverse_transform(field.fit_transform(rounded)), exact, 0, 1e-6
    )


def test_compound_warns_once_of_swapped_axes(rng):
    with pytest.warns(UserWarning, match="swapaxes") as caught:
        CompoundImage().fit(rng.normal(size=(3, 4, 9)))
    assert len(caught) == 1


def test_channels_are_combined_as_fitted_within_bounds():
    X, _ = waves()
    plot = RecurrencePlot(channels="joint")
    expected = plot.fit_transform(X)
    assert_array_equal(plot.set_params(channels="separate").transform(X), expected)


@pytest.mark.parametrize(
    "encoder",
    [
        GramianAngularField(scope="training"),
        MarkovTransitionField(strategy="uniform"),
        MarkovTransitionField(strategy="normal", scope="training"),
        RecurrencePlot(threshold="point"),
        RecurrencePlot(threshold="distance", channels="joint"),
        RecurrencePlot(threshold="point", channels="state"),
        RecurrencePlot(channels="state"),
        RecurrencePlot(channels="joint"),
    ],
    ids=repr,
)
def test_images_do_not_depend_on_a_channels_unit(encoder):
    X = waves()[0]
    converted = encoder.fit_transform(X * [1, 100] + [273.15, 1e5])
    assert_allclose(converted, encoder.fit_transform(X), atol=1e-5)


def test_states_weigh_their_channels_by_name():
    X = waves()[0]
    weights = {"pressure": 3, "flow": 1}
    weighted = RecurrencePlot(channels="state", channel_weights=weights)
    plain = RecurrencePlot(channels="state", channel_weights=None)
    expected = plain.fit_transform(X * [1, 3])
    assert_allclose(weighted.fit_transform(frames(X)), expected)
    assert_allclose(CompoundImage([weighted]).fit_transform(frames(X)), expected)


def test_images_are_named_after_their_channels():
    encoder = CompoundImage(image_size=1, flatten=True).fit(frames(waves()[0]))
    assert encoder.get_feature_names_out().tolist() == [
        f"{kind}_{channel}_0_0"
        for kind in ("gasf", "gadf", "mtf")
        for channel in ("flow", "pressure")
    ]


@pytest.mark.parametrize(
    ("encoders", "name"),
    [
        (None, "markovtransitionfield"),
        ([MarkovTransitionField(), MarkovTransitionField()], "markovtransitionfield-2"),
        ([RecurrencePlot(), ("mtf", MarkovTransitionField())], "mtf"),
    ],
)
def test_grid_search_sets_nested_encoder_parameters(encoders, name):
    pipeline = make_pipeline(CompoundImage(encoders, 4, True), RidgeClassifier())
    key = f"compoundimage__{name}__n_bins"
    search = GridSearchCV(pipeline, {key: [3]}, cv=2).fit(*waves())
    assert search.best_estimator_[0].encoders_[-1].n_bins == 3
    assert pipeline.get_params()[key] == 8

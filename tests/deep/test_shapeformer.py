import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from torch.nn import functional

from skts._core import Batch
from skts.deep import ShapeFormerClassifier
from skts.deep._shapeformer import classifier, search
from skts.shapelets import PIPShapeletTransform
from tests.discovery import make, waves


def make_shapeformer(**parameters):
    return make(ShapeFormerClassifier, **parameters)


def make_planted_data(n_series, rng):
    """A peak or a trough near step 20 of the second of three noisy channels."""
    X, y = rng.normal(0, 0.3, (n_series, 40, 3)), np.arange(n_series) % 2
    starts = rng.integers(16, 23, n_series)
    for x, label, start in zip(X, y, starts, strict=True):
        x[start : start + 5, 1] += (2 * label - 1) * np.array([1, 2, 3, 2, 1])
    return X, y, starts


def match_naively(shapelet, values, curve, window):
    def compute_complexity(piece):
        return np.sqrt(1e-3 + np.sum(np.diff(piece) ** 2))

    def distance(start):
        piece = curve[start : start + len(values)]
        ratio = compute_complexity(piece) / compute_complexity(values)
        return np.linalg.norm(piece - values) * max(ratio, 1 / ratio)

    starts = range(len(curve) - len(values) + 1)
    return min((distance(s), s) for s in starts if abs(s - shapelet.start) <= window)


def test_shapelet_branch_matches_loop_with_full_attention():
    X, y = waves()
    model = make_shapeformer(branches="shapelet", window=3).fit(X, y)
    branch = model.network_.branches["shapelet"].requires_grad_(False)
    maps, encoder = branch.filter, branch.encoder
    mean, scale = X.mean(axis=(0, 1)), X.std(axis=(0, 1))
    x = (X[0] - mean) / scale

    tokens, norms, starts, first = [], [], [], 0
    for rank, shapelet in enumerate(model.shapelets_):
        values = (shapelet.values - mean[shapelet.channel]) / scale[shapelet.channel]
        distance, start = match_naively(shapelet, values, x[:, shapelet.channel], 3)
        match = x[start : start + len(values), shapelet.channel]
        rows = slice(first, first := first + len(values))
        difference = (
            torch.tensor(match).float() @ maps.match_maps[rows]
            - torch.tensor(values).float() @ maps.shapelet_maps[rows]
            - maps.biases[rank]
        )
        summary = [np.log(distance / len(values) ** 0.5 + 0.1) / 30, start / 300]
        columns, norm = slice(2 * rank, 2 * rank + 2), maps.norm
        summary = torch.tensor(summary).float() - norm.running_mean[columns]
        summary /= (norm.running_var[columns] + 1e-5).sqrt()
        token = functional.gelu(difference / 2 + summary @ maps.summary_maps[rank])
        tokens.append(token + branch.positions[branch.places[rank]].sum(dim=0))
        starts.append(start)
        norms.append((token @ token + 1e-6).sqrt())
    tokens, norms = torch.stack(tokens), torch.stack(norms)
    queries, keys, values = (
        linear(tokens).view(len(tokens), 2, 4).transpose(0, 1)
        for linear in (encoder.query, encoder.key, encoder.value)
    )
    weights = (queries @ keys.mT / 8**0.5).exp() * norms**2
    weights /= weights.sum(dim=2, keepdim=True)
    values /= norms[:, None]
    outputs = encoder.apply_residuals(
        tokens, (weights @ values).transpose(0, 1).flatten(1)
    )

    assert_array_equal(model.locate(X)[0], starts)
    assert_allclose(model.attention(X)[0], weights[:, 0].mean(dim=0), atol=1e-5)
    assert_allclose(model.attention_matrix(X)[0], weights.mean(dim=0), atol=1e-5)
    assert_allclose(model.transform(X)[0], outputs[0], atol=1e-4)


@pytest.mark.parametrize("window", [0, 3, None])
@pytest.mark.parametrize("length", [1, 9, 24, 40])
def test_tensor_search_equals_cpu_kernel(window, length, rng, monkeypatch):
    monkeypatch.setattr(search, "_VALUES_PER_CHUNK", 2000)
    matcher = PIPShapeletTransform(5, window=window).fit(*waves()).matcher_
    X = rng.normal(size=(6, length, 2))
    X[0] = 1
    distances, starts = search.TensorSearch(matcher)(
        torch.tensor(X), torch.tensor(matcher.values)
    )
    expected_distances, expected_starts = matcher.match(Batch.from_dense(X))
    assert_allclose(distances, expected_distances, rtol=1e-5)
    assert_array_equal(starts, expected_starts)


def test_attention_matrices_that_cannot_fit_in_memory_are_refused():
    X, y = waves()
    model = make_shapeformer(max_updates=1).fit(X, y)
    model.shapelets_ *= 10**6
    with pytest.raises(MemoryError, match="fewer series"):
        model.attention_matrix(X)


def test_each_branch_learns_to_classify_alone():
    """Both branches see the class, so under one loss either could lean on the other."""
    model = make_shapeformer(max_updates=80).fit(*waves(counts=(8, 8, 8)))
    X, y = waves(counts=(20, 20, 20), seed=1)
    embedding = model.transform(X)
    weight, bias = (
        values.detach().numpy() for values in model.network_.head.parameters()
    )
    scores = [
        embedding[:, columns] @ weight[:, columns].T / share + bias
        for columns, share in [(slice(0, 8), 0.4), (slice(8, None), 0.6)]
    ]
    assert min(np.mean(values.argmax(axis=1) == y) for values in scores) > 0.9
    expected = softmax(0.4 * scores[0] + 0.6 * scores[1], axis=1)
    assert_allclose(model.predict_proba(X), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("branches", "batch_size", "expected"),
    [("generic", 13, 3), ("both", 13, 6), ("both", 4, 16)],
)
def test_default_budget_grows_with_data_and_branches(
    branches, batch_size, expected, monkeypatch
):
    monkeypatch.setattr(classifier, "_N_EPOCHS", 2)
    monkeypatch.setattr(classifier, "_MIN_UPDATES", 3)
    model = make_shapeformer(branches=branches, batch_size=batch_size, max_updates=None)
    assert model.fit(*waves()).history_["updates"].max() == expected


def test_weight_decay_does_not_erase_shapelets():
    model = make_shapeformer(weight_decay=20).fit(*waves())
    for before, after in zip(model.initial_shapelets_, model.shapelets_, strict=True):
        assert_allclose(after.values, before.values, atol=0.01)


def test_shapelets_at_one_position_share_their_position_embeddings():
    model = make_shapeformer(max_updates=1, n_shapelets_per_class=5).fit(*waves())
    indices = model.network_.branches["shapelet"].places.numpy()
    expected = np.array([(s.channel, s.start, s.end) for s in model.shapelets_])
    assert_array_equal(indices[:, None] == indices, expected[:, None] == expected)


def test_shapelets_alone_find_planted_pattern(rng):
    X, y, _ = make_planted_data(20, rng)
    model = make_shapeformer(branches="shapelet", max_candidates=None).fit(X, y)
    new, labels, starts = make_planted_data(60, rng)
    assert model.score(new, labels) > 0.95
    best = model.shapelets_[0]
    assert best.channel == 1
    columns = labels == best.label
    assert (
        np.std(model.locate(new)[columns, 0] - starts[columns])
        < 1
        < np.std(starts[columns])
    )


def test_default_attention_is_selective_and_avoids_noise(rng):
    X, y, _ = make_planted_data(30, rng)
    model = ShapeFormerClassifier(branches="shapelet", max_updates=150, random_state=0)
    new, _, _ = make_planted_data(40, rng)
    attention = model.fit(X, y).attention(new)
    assert np.sort(attention)[:, -6:].sum(axis=1).mean() > 0.25  # 0.1 if even
    is_noise = np.array([shapelet.channel != 1 for shapelet in model.shapelets_])
    assert attention[:, is_noise].sum(axis=1).mean() < 0.7 * is_noise.mean()


def test_only_generic_branch_relates_channels(rng):
    """The classes differ only in whether two channels of noise agree."""
    X, y = rng.normal(size=(160, 30, 1)).repeat(2, axis=2), np.arange(160) % 2
    X[y == 1, :, 1] *= -1
    scores = {
        branches: make_shapeformer(branches=branches, max_updates=50, generic_width=8)
        .fit(X[:30], y[:30])
        .score(X[30:], y[30:])
        for branches in ("generic", "shapelet")
    }
    assert scores["shapelet"] < 0.75 < 0.95 < scores["generic"]


def test_shapelets_come_from_training_split_and_then_train():
    X, y = waves(counts=(8, 8))
    X = X * [1, 50] + 7
    model = make_shapeformer(early_stopping=True, validation_fraction=0.5).fit(X, y)
    for before, after in zip(model.initial_shapelets_, model.shapelets_, strict=True):
        assert before.series in model.training_indices_
        source = X[before.series, before.start : before.end, before.channel]
        assert_allclose(before.values, source, atol=1e-4)
        assert 1e-3 < np.abs(after.values - source).max() / [1, 50][before.channel] < 1
    gains = [shapelet.gain for shapelet in model.shapelets_]
    assert gains == sorted(gains, reverse=True)


def test_embedding_is_named_by_branch():
    X, y = waves()
    table = (
        make_shapeformer(max_updates=1)
        .set_output(transform="pandas")
        .fit_transform(X, y)
    )
    assert list(table.columns[7:9]) == ["shapelet7", "generic0"]
    assert table.shape == (len(X), 12)


def test_generic_branch_has_no_shapelets():
    model = make_shapeformer(branches="generic", max_updates=1).fit(*waves())
    assert model.shapelets_ == []
    assert not hasattr(model, "attention")
    assert not hasattr(model, "attention_matrix")
    assert not hasattr(model, "locate")


def test_heads_must_divide_width():
    with pytest.raises(ValueError, match="multiple of generic_heads=3"):
        make_shapeformer(generic_heads=3).fit(*waves())

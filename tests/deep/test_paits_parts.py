"""PAITS's tokens, network and pretext tasks, each against a naive version."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from skts.datasets import make_icu_stays
from skts.deep._paits.network import TripletTransformer
from skts.deep._paits.pretraining import Cutoffs, Pretext
from skts.deep._paits.tokens import Corruption, Tokenizer
from skts.deep._training.loop import make_length_batches
from skts.irregular import IrregularSeries
from skts.irregular._records import read_records

EMPTY = IrregularSeries([], [], [], {"age": 50})
STAYS = make_icu_stays(4, n_triplets=20, random_state=0)[0]


def tokenize(X, scaling="standard", max_triplets=None):
    records = read_records(X)
    tokenizer = Tokenizer.fit(records, scaling, max_triplets)
    return tokenizer, tokenizer.tokenize(records)


def make_corruption(
    noise=0, rate=0, sampling="random", elements="value", fill="sentinel"
):
    return Corruption(noise, rate, sampling, elements, fill)


def make_random_transformer(rng):
    transformer = TripletTransformer(tokenize(STAYS)[0], 10, 2, 3, 0.5).eval()
    for weights in transformer.parameters():
        weights.data = torch.tensor(rng.normal(0, 0.5, weights.shape)).float()
    return transformer


def run_naive_transformer(transformer, times, codes, values, is_visible, statics):
    """Follow the paper's equations for one record, a head and a token at a time."""
    w = {name: item.double().numpy() for name, item in transformer.state_dict().items()}

    def dense(name, x):
        return x @ w[f"{name}.weight"].T + w.get(f"{name}.bias", 0)

    def apply_two_layers(name, x, between=np.tanh):
        return dense(f"{name}.2", between(dense(f"{name}.0", x)))

    def normalise(name, x):
        x = (x - x.mean(1)[:, None]) / np.sqrt(x.var(1)[:, None] + 1e-5)
        return x * w[f"{name}.gain"] + w[f"{name}.bias"]

    def average(scores, rows):
        shares = np.exp(scores[is_visible])
        return shares / shares.sum() @ rows[is_visible]

    c = w["embedding.variables.weight"][codes]
    c = c + apply_two_layers("embedding.times", times[:, None])
    c = c + apply_two_layers("embedding.values", values[:, None])
    for block in ("blocks.0", "blocks.1") if len(c) else ():
        q, k, v = (
            dense(f"{block}.attention.project", c).reshape(-1, 3, 3, 3).T.swapaxes(0, 2)
        )
        heads = [[average(item @ k[h], v[h].T) for item in q[h].T] for h in range(3)]
        mixed = dense(f"{block}.attention.merge", np.hstack(heads))
        c = normalise(f"{block}.first_norm", c + mixed)
        more = apply_two_layers(f"{block}.feed_forward", c, lambda x: x.clip(0))
        c = normalise(f"{block}.second_norm", c + more)
    summary = average(apply_two_layers("pooling.score", c)[:, 0], c)
    return np.r_[summary, np.tanh(apply_two_layers("statics", statics))], c


def test_network_matches_naive_and_masks_hidden_tokens(rng):
    lone = IrregularSeries([1], ["lactate"], [2])
    tokens = make_corruption(rate=0.4)(tokenize([*STAYS, EMPTY, lone])[1], rng)
    tokens.is_visible[-1] = False  # so one record has nothing to attend to
    transformer = make_random_transformer(rng)
    summaries, states = transformer(tokens)
    for row, statics in enumerate(tokens.statics):
        selected = slice(*tokens.offsets[row : row + 2])
        parts = tokens.times, tokens.codes, tokens.values, tokens.is_visible
        expected = run_naive_transformer(
            transformer, *(p[selected] for p in parts), statics
        )
        assert_allclose(summaries[row].detach(), expected[0], atol=1e-4)
        assert_allclose(states[selected].detach(), expected[1], atol=1e-4)
    assert_allclose(
        transformer(tokens.drop_hidden())[0].detach(), summaries.detach(), atol=1e-5
    )
    (summaries.sum() + states.sum()).backward()
    assert transformer.embedding.variables.weight.grad.isfinite().all()


def test_pretext_losses_match_naive(rng):
    tokenizer, _ = tokenize(STAYS)
    transformer = make_random_transformer(rng)
    weights = {"forecast": 10, "reconstruction": 2}
    tasks = Pretext(
        transformer, tokenizer, make_corruption(rate=0.5), weights, 6
    ).eval()
    cuts = np.array([item.times[len(item) // 2] for item in STAYS])
    actual = tasks.compute_losses(read_records(STAYS), cuts, np.random.default_rng(1))

    everything = [
        (v, x)
        for item in STAYS
        for v, x in zip(item.variables, item.values, strict=True)
    ]

    def score(variable, value):
        selected = [x for v, x in everything if v == variable]
        return (value - np.mean(selected)) / np.std(selected)

    pasts, clean, firsts = [], [], {}
    for row, (item, cut) in enumerate(zip(STAYS, cuts, strict=True)):
        triplets = list(zip(item.times, item.variables, item.values, strict=True))
        past = [triplet for triplet in triplets if triplet[0] < cut]
        pasts.append(IrregularSeries(*zip(*past, strict=True), item.statics))
        clean += [score(variable, value) for _, variable, value in past]
        for time, variable, value in triplets:
            if cut <= time < cut + 6:
                code = tokenizer.variables.index(variable)
                firsts.setdefault((row, code), score(variable, value))
    tokens = tokenizer.tokenize(read_records(pasts), cuts)
    with torch.no_grad():
        z, states = transformer(
            make_corruption(rate=0.5)(tokens, np.random.default_rng(1))
        )
        forecasts, decoded = transformer.forecast(z), tasks.decoder(states)[:, 0]
    forecast = np.mean([(forecasts[index] - firsts[index]) ** 2 for index in firsts])
    reconstruction = np.mean((decoded.numpy() - clean) ** 2)
    assert len(firsts) > len(STAYS)
    assert {name: item.item() for name, item in actual.items()} == pytest.approx(
        {
            "forecast": forecast,
            "reconstruction": reconstruction,
            "loss": 10 * forecast + 2 * reconstruction,
        },
        rel=1e-4,
    )


def test_cuts_are_fresh_and_leave_past_and_future(rng):
    at_once = IrregularSeries([3, 3], ["a", "b"], [1, 2])
    steady = IrregularSeries(range(100, 109), ["a"] * 9, range(9))
    cuts = Cutoffs(read_records([EMPTY, at_once, steady]))
    drawn = [cuts.draw_epoch(4, rng) for _ in range(100)]
    assert {(*rows, *times) for ((rows, times),) in drawn} == {
        (2, time) for time in range(103, 109)
    }


def test_batches_hold_each_row_once_and_little_padding(rng):
    lengths = rng.integers(0, 900, 1000)
    batches, others = (make_length_batches(lengths, 16, rng) for _ in range(2))
    assert sorted(np.concatenate(batches)) == list(range(1000))
    assert max(map(len, batches)) == 16
    assert sum(len(b) * lengths[b].max() for b in batches) < 1.12 * lengths.sum()
    assert len(set(map(frozenset, batches)) & set(map(frozenset, others))) < 5
    assert np.any(np.diff([lengths[b].mean() for b in batches]) < -100)


def test_quantile_scaling_is_normal_despite_outlier(rng):
    values = np.r_[rng.lognormal(size=5000), 1e9]
    X = [IrregularSeries(range(5001), ["a"] * 5001, values)]
    expected = norm.ppf((values.argsort().argsort() + 0.5) / 5001)
    is_inner = np.abs(expected) < 2
    actual = tokenize(X, "quantile")[1].values
    assert_allclose(actual[is_inner], expected[is_inner], atol=0.03)
    assert actual[-1] == actual.max() < 3.2


@pytest.mark.parametrize("scaling", ["quantile", "standard"])
def test_rare_level_stays_apart_and_constant_is_zero(scaling):
    values = np.r_[np.zeros(9999), 1, np.full(10, 0.1)]
    X = [IrregularSeries(range(10010), ["flag"] * 10000 + ["same"] * 10, values)]
    actual = tokenize(X, scaling)[1].values
    assert actual[9999] > actual[0] + 1
    assert_allclose(actual[10000:], 0, atol=1e-9)


def test_subsampling_keeps_every_variable_and_all_of_rare_one():
    long = IrregularSeries(range(402), ["a", "b"] * 200 + ["c"] * 2, range(402))
    tokens = tokenize([long, STAYS[0], long], max_triplets=100)[1]
    assert np.diff(tokens.offsets).tolist() == [100, len(STAYS[0]), 100]
    assert_array_equal(tokens.values[:100], tokens.values[-100:])
    assert np.unique_counts(tokens.codes[:100]).counts.tolist() == [49, 49, 2]
    assert 0.8 < tokens.values[:98].std() < 1.2


@pytest.mark.parametrize(
    ("elements", "fill", "time", "code", "value", "is_visible"),
    [
        ("all", "sentinel", -100, 1, -100, False),
        ("all", "zero", 0, 0, 0, False),
        ("value", "sentinel", None, None, -100, False),
        ("value", "zero", None, None, 0, True),
    ],
)
def test_mask_fill_values(rng, elements, fill, time, code, value, is_visible):
    clean = tokenize(STAYS)[1]
    masked = make_corruption(0, 0.5, "random", elements, fill)(clean, rng)
    is_masked = masked.values != clean.values
    assert 0.35 < is_masked.mean() < 0.65
    names = "times", "codes", "values", "is_visible"
    for name, new in zip(names, (time, code, value, is_visible), strict=True):
        old = getattr(clean, name)
        expected = old if new is None else np.where(is_masked, new, old)
        assert_array_equal(getattr(masked, name), expected)
    assert_array_equal(masked.statics, clean.statics)


def test_noise_and_geometric_runs(rng):
    hourly = IrregularSeries(np.arange(48) + 0.5, ["a"] * 48, range(48))
    tokenizer, _ = tokenize([IrregularSeries([0, 48], ["a", "a"], [0, 1])])
    clean = tokenizer.tokenize(read_records([hourly] * 300), np.full(300, 48.0))
    assert clean.times.std() == pytest.approx(1, abs=0.01)
    noisy = make_corruption(noise=0.1)(clean, rng)
    for name in "times", "values":
        assert np.std(getattr(noisy, name) - getattr(clean, name)) == pytest.approx(
            0.1, rel=0.05
        )
    is_masked = ~make_corruption(0, 0.3, "geometric")(clean, rng).is_visible.reshape(
        -1, 48
    )
    assert is_masked.mean() == pytest.approx(0.3, abs=0.02)
    assert is_masked[:, 1:][is_masked[:, :-1]].mean() == pytest.approx(2 / 3, abs=0.02)

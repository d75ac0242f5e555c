from functools import partial

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from tslearn.metrics import SoftDTWLossPyTorch

from skts.deep import SoftDTWLoss
from skts.metrics import soft_dtw


def make_pairs(rng, lengths=(7, 5), n_channels=2, n_pairs=3):
    return [
        torch.tensor(rng.normal(size=(n_pairs, length, n_channels)), requires_grad=True)
        for length in lengths
    ]


def compute_naive_loss(a, b, gamma):
    table = {(-1, -1): a.new_zeros(len(a))}
    for i, j in np.ndindex(a.shape[1], b.shape[1]):
        cells = (i - 1, j), (i, j - 1), (i - 1, j - 1)
        previous = torch.stack([table[cell] for cell in cells if cell in table])
        minimum = -gamma * (-previous / gamma).logsumexp(dim=0)
        table[i, j] = (a[:, i] - b[:, j]).square().sum(dim=1) + minimum
    return table[i, j]


def evaluate_loss(loss, pairs):
    values = loss(*pairs)
    weights = torch.arange(1, len(values) + 1)
    return values, torch.autograd.grad((values * weights).sum(), pairs)


@pytest.mark.parametrize("gamma", [0.001, 1.0, 100.0])
@pytest.mark.parametrize("lengths", [(1, 1), (1, 4), (9, 6)])
def test_values_and_gradients_equal_naive_recurrence(lengths, gamma, rng):
    pairs = make_pairs(rng, lengths, n_pairs=19)
    torch.testing.assert_close(
        evaluate_loss(SoftDTWLoss(gamma), pairs),
        evaluate_loss(partial(compute_naive_loss, gamma=gamma), pairs),
    )


@pytest.mark.parametrize("divergence", [False, True])
def test_values_and_gradients_equal_tslearn(divergence, rng):
    pairs = make_pairs(rng, (8, 8))
    torch.testing.assert_close(
        evaluate_loss(SoftDTWLoss(0.5, divergence=divergence), pairs),
        evaluate_loss(SoftDTWLossPyTorch(0.5, normalize=divergence), pairs),
    )


@pytest.mark.parametrize("radius", [None, 1])
@pytest.mark.parametrize("divergence", [False, True])
def test_gradcheck(divergence, radius, rng):
    loss = SoftDTWLoss(0.7, divergence=divergence, radius=radius)
    assert torch.autograd.gradcheck(loss, make_pairs(rng))


def test_divergence_and_its_gradient_vanish_for_equal_series(rng):
    a, _ = make_pairs(rng)
    losses = SoftDTWLoss(divergence=True)(a, a.detach())
    losses.sum().backward()
    assert_allclose(losses.detach(), 0, atol=1e-9)
    assert_allclose(a.grad, 0, atol=1e-9)


@pytest.mark.parametrize("device", ["cpu", "cuda"][: 1 + torch.cuda.is_available()])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_strided_univariate_input_keeps_its_device(dtype, device, rng):
    a = torch.tensor(rng.normal(size=(6, 3))).to(device, dtype).requires_grad_()
    b = torch.arange(12, device=device).view(3, 4)
    losses = SoftDTWLoss(radius=1)(a.T, b)
    losses.sum().backward()
    assert (losses.dtype, losses.device, a.grad.dtype) == (
        torch.float32,
        a.device,
        dtype,
    )
    expected = [
        soft_dtw(x, y, radius=1) for x, y in zip(a.T.tolist(), b.tolist(), strict=True)
    ]
    assert_allclose(losses.tolist(), expected, rtol=1e-6)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_nonfinite_value_affects_only_its_pair(value, rng):
    a, b = make_pairs(rng)
    a.data[1, -1] = value
    losses, (gradient, _) = evaluate_loss(SoftDTWLoss(), [a, b])
    assert losses.isnan().tolist() == [False, True, False]
    assert gradient.isnan().any(dim=(1, 2)).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("shape", "message"),
    [((3, 2, 7), r"a\.mT"), ((1, 7, 2), "equal n_series"), ((7,), r"b\[None\]")],
)
def test_mismatched_shapes_are_refused(shape, message):
    with pytest.raises(ValueError, match=message):
        SoftDTWLoss()(torch.zeros(3, 7, 2), torch.zeros(shape))


def test_invalid_gamma_is_refused():
    with pytest.raises(ValueError, match="gamma"):
        SoftDTWLoss(0)

"""Transformations of a series' values."""

from dataclasses import KW_ONLY
from typing import Annotated, Literal

import numpy as np
from scipy.spatial.transform import Rotation as SpatialRotation

from skts._core import (
    DISTRIBUTIONS,
    Batch,
    FloatArray,
    IntArray,
    compute_block_moments,
    draw_unit_noise,
    estimator,
    helper,
    jit,
    rules,
)
from skts.augmentation._transformations.curves import interpolate_spline
from skts.augmentation.base import BaseTransformation, Context


@estimator
class Jittering(BaseTransformation):
    """Add independent random noise to every value.

    Parameters
    ----------
    sigma : float, default=0.1
        Standard deviation of the noise.
    relative : bool, default=True
        If True, `sigma` is a share of the standard deviation of each channel of the
        source series. If False, it is in the data's units.
    distribution : {"gaussian", "laplace", "uniform"}, default="gaussian"
        The distribution of the noise.
    multiplicative : bool, default=False
        Whether to multiply each value by ``1 + noise`` instead, which assumes that the
        data has a true zero. `relative` then has no effect.
    $others

    See Also
    --------
    Scaling : Changes the amplitude of the whole series.
    Drift : Adds a slow, smooth change.

    References
    ----------
    Um et al., "Data augmentation of wearable sensor data for Parkinson's disease
    monitoring using convolutional neural networks", ICMI 2017.

    Examples
    --------
    >>> from skts.augmentation import Jittering
    >>> X, y = Jittering(n_copies=2).fit_resample([[0, 1], [1, 0]], ["up", "down"])
    >>> y
    ['up', 'down', 'up', 'down', 'up', 'down']
    """

    sigma: rules.NonNegative = 0.1
    relative: bool = True
    distribution: Annotated[str, rules.one_of(*DISTRIBUTIONS)] = "gaussian"
    multiplicative: bool = False

    def _augment(self, batch: Batch, context: Context) -> None:
        def add_noise(rows: IntArray, block: FloatArray) -> FloatArray:
            scale: FloatArray = np.array(self.sigma)
            if self.multiplicative:
                scale = scale * block
            elif self.relative:
                scale = scale * compute_block_moments(block)[1][:, None]
            noise = draw_unit_noise(context.rng, block.shape, self.distribution)
            return np.add(block, noise * scale, out=block)

        batch.update(add_noise)


@estimator
class Rotation(BaseTransformation):
    """Flip and shuffle the channels, or rotate three-axis sensors in space.

    Each time step keeps its Euclidean norm. The result therefore depends on the data's
    zero, and the channels must have the same unit. Select such channels with
    :class:`Constrained`. Discrete channels are not changed.

    Parameters
    ----------
    kind : {"flip", "spatial"}, default="flip"
        ``"flip"`` gives each channel a random sign and shuffles the channels. With one
        channel, half of the new series are therefore exact copies. ``"spatial"`` reads
        each three channels as x, y and z, and rotates them about a random axis.
    max_angle : float, default=180.0
        Largest angle of a ``"spatial"`` rotation, in degrees.
    $others

    See Also
    --------
    Constrained : Applies a resampler to some channels only.
    Reversal : Flips the time axis.

    References
    ----------
    Um et al., "Data augmentation of wearable sensor data for Parkinson's disease
    monitoring using convolutional neural networks", ICMI 2017.

    Examples
    --------
    >>> from skts.augmentation import Rotation
    >>> X, _ = Rotation(n_copies=10, random_state=0).fit_resample([[1, 2]])
    >>> sorted(set(map(tuple, X)))
    [(-1.0, -2.0), (1.0, 2.0)]
    """

    kind: Literal["flip", "spatial"] = "flip"
    max_angle: Annotated[float, rules.real(0, 180)] = 180.0

    def _augment(self, batch: Batch, context: Context) -> None:
        axes, columns = batch, sorted({*range(batch.n_channels)} - {*context.levels})
        if not columns:
            return
        if context.levels:
            axes = Batch(batch.values.take(columns, axis=1), batch.offsets)
        if self.kind == "flip":
            _flip_channels(axes, context.rng)
        else:
            _rotate_axes(axes, np.radians(self.max_angle), context.rng)
        if context.levels:
            batch.values[:, columns] = axes.values


def _flip_channels(batch: Batch, rng: np.random.Generator) -> None:
    shape = len(batch), batch.n_channels
    signs, keys = 2.0 * rng.integers(2, size=shape) - 1, rng.random(shape)
    if batch.n_channels > 1:
        buffer = np.empty(batch.n_channels)
        _reorder_channels(batch.values, batch.offsets, keys.argsort(), buffer)
    _multiply_channels(batch.values, batch.offsets, signs, False)


@jit
def _reorder_channels(
    values: FloatArray, offsets: IntArray, orders: IntArray, old: FloatArray
) -> None:
    for row in range(len(orders)):
        series = values[offsets[row] : offsets[row + 1]]
        for step in range(len(series)):
            for channel in range(len(old)):
                old[channel] = series[step, channel]
            for channel in range(len(old)):
                series[step, channel] = old[np.uint64(orders[row, channel])]


@jit
def _multiply_channels(
    values: FloatArray, offsets: IntArray, factors: FloatArray, about_mean: bool
) -> None:
    flat, n_channels = values.reshape(-1), values.shape[1]
    for row in range(len(factors)):
        start, stop = offsets[row] * n_channels, offsets[row + 1] * n_channels
        for channel in range(n_channels):
            gain = factors[row, channel] - 1
            if n_channels == 1:  # a contiguous slice is vectorised
                _amplify_series(flat[start:stop], gain, about_mean)
            else:
                _amplify_series(
                    flat[start + channel : stop : n_channels], gain, about_mean
                )


@helper
def _amplify_series(series: FloatArray, gain: float, about_mean: bool) -> None:
    if gain:
        level = _compute_mean(series) if about_mean else 0.0
        for step in range(len(series)):
            series[step] += (series[step] - level) * gain


@jit
def _multiply_by_curves(block: FloatArray, gains: FloatArray, about_mean: bool) -> None:
    """Multiply by ``1 + gains``, which is ``(n_series, n_channels, length)``."""
    for row in range(len(block)):
        series = block[row]
        for channel in range(block.shape[2]):
            level = _compute_mean(series[:, channel]) if about_mean else 0.0
            gain = gains[row, channel]
            for step in range(len(series)):
                series[step, channel] += (series[step, channel] - level) * gain[step]


@helper
def _compute_mean(series: FloatArray) -> float:
    # Eight sums run side by side. Measured from its first value, a constant is exact.
    first, n_steps = np.float64(series[0]), len(series)
    a = b = c = d = e = f = g = h = 0.0
    for run in range(n_steps // 8):
        step = 8 * run
        a, b = a + (series[step] - first), b + (series[step + 1] - first)
        c, d = c + (series[step + 2] - first), d + (series[step + 3] - first)
        e, f = e + (series[step + 4] - first), f + (series[step + 5] - first)
        g, h = g + (series[step + 6] - first), h + (series[step + 7] - first)
    for value in series[n_steps - n_steps % 8 :]:
        a += value - first
    return first + (a + b + c + d + e + f + g + h) / n_steps


def _rotate_axes(batch: Batch, max_angle: float, rng: np.random.Generator) -> None:
    if batch.n_channels % 3:
        raise ValueError(
            "kind='spatial' needs an x, a y and a z channel for each sensor, but X has "
            f"{batch.n_channels} continuous channel(s). Select the axes with "
            "Constrained(sampler, channels=...), or use kind='flip'. If an axis has so "
            "few values that it counts as discrete, add levels={channel: None}."
        )
    axes = rng.normal(size=(len(batch), 3))
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    angles = rng.uniform(-max_angle, max_angle, (len(batch), 1))
    matrices = SpatialRotation.from_rotvec(axes * angles).as_matrix()

    def rotate_block(rows: IntArray, block: FloatArray) -> FloatArray:
        return (block.reshape(len(rows), -1, 3) @ matrices[rows]).reshape(block.shape)

    batch.update(rotate_block)


@estimator
class Scaling(BaseTransformation):
    """Multiply the amplitude of each channel by its own random factor.

    Parameters
    ----------
    sigma : float, default=0.1
        Standard deviation of the factors, whose mean is 1.
    about : {"mean", "zero"}, default="mean"
        The value that stays in place. ``"mean"`` is the mean of each channel of the
        series, so that an offset does not matter. ``"zero"`` suits data that has a true
        zero.
    $others

    See Also
    --------
    MagnitudeWarping : Uses a factor that changes over time.
    Jittering : Adds noise.

    References
    ----------
    Um et al., "Data augmentation of wearable sensor data for Parkinson's disease
    monitoring using convolutional neural networks", ICMI 2017.

    Examples
    --------
    >>> from skts.augmentation import Scaling
    >>> X, _ = Scaling(random_state=0).fit_resample([[290, 300, 310]])
    >>> X[1][1], round(X[1][0] + X[1][2], 6)
    (300.0, 600.0)
    """

    sigma: rules.NonNegative = 0.1
    _: KW_ONLY
    about: Literal["mean", "zero"] = "mean"

    def _augment(self, batch: Batch, context: Context) -> None:
        factors = context.rng.normal(1, self.sigma, (len(batch), batch.n_channels))
        _multiply_channels(batch.values, batch.offsets, factors, self.about == "mean")


@estimator
class MagnitudeWarping(BaseTransformation):
    """Multiply the amplitude of each channel by its own smooth random curve.

    The curve is a cubic spline through evenly spaced knots of random height.

    Parameters
    ----------
    sigma : float, default=0.2
        Standard deviation of the heights of the knots, whose mean is 1.
    n_knots : int, default=4
        Number of knots of the curve between its two ends. More knots give faster
        changes.
    about : {"mean", "zero"}, default="mean"
        The value that stays in place. ``"mean"`` is the mean of each channel of the
        series, so that an offset does not matter. ``"zero"`` suits data that has a true
        zero.
    $others

    See Also
    --------
    Scaling : Uses one factor for the whole series.
    TimeWarping : Applies such a curve to the time axis.

    References
    ----------
    Um et al., "Data augmentation of wearable sensor data for Parkinson's disease
    monitoring using convolutional neural networks", ICMI 2017.

    Examples
    --------
    >>> from skts.augmentation import MagnitudeWarping
    >>> X, _ = MagnitudeWarping(random_state=0).fit_resample([[0, 1, -2, 1, 0]])
    >>> [round(value, 1) for value in X[1]]
    [0.0, 0.8, -2.3, 0.9, 0.0]
    """

    sigma: rules.NonNegative = 0.2
    n_knots: rules.NonNegativeInt = 4
    _: KW_ONLY
    about: Literal["mean", "zero"] = "mean"

    def _augment(self, batch: Batch, context: Context) -> None:
        shape = len(batch), batch.n_channels, self.n_knots + 2
        heights = context.rng.normal(0, self.sigma, shape)

        def warp_block(rows: IntArray, block: FloatArray) -> FloatArray:
            curves = interpolate_spline(heights[rows], block.shape[1])
            _multiply_by_curves(block, curves, self.about == "mean")
            return block

        batch.update(warp_block)

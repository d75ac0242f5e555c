"""MiniRocket: features from many fixed convolution kernels."""

from collections.abc import Iterator
from dataclasses import KW_ONLY

import numpy as np
from numpy.typing import NDArray

from skts._core import (
    Batch,
    FloatArray,
    IntArray,
    Seed,
    compute_offsets,
    estimator,
    iter_chunks,
    make_rng,
    map_threads,
    rules,
)
from skts.features._base import BaseFeatureTransform
from skts.features._convolutions import KERNEL_LENGTH, POSITIONS, Convolutions

# The paper has 32. With 30, the default width gives each four biases: one full pass.
_MAX_DILATIONS = 30
_MAX_CHANNELS = 9
_GOLDEN_RATIO = (1 + 5**0.5) / 2
# Flat or quantised series tie with a bias at many steps. This margin, in standardised
# units, keeps rounding errors from deciding those ties.
_TIE_MARGIN = 2.0**-14
_TASK_OUTPUTS = 2**18


@estimator
class RocketTransform(BaseFeatureTransform):
    """Describe a series by its response to many convolution kernels (MiniRocket).

    The 84 kernels have nine weights, of which three are 2 and six are -1. Each is
    applied at several dilations, to the sum of a few random channels. A feature is
    the share of time steps at which the output exceeds a threshold, called the bias.
    Each bias is a quantile of the output on one random training series. Follow the
    transform with :class:`~skts.classification.BalancedRidgeClassifier`, or with a
    scaler and another linear classifier.

    Each channel is first standardised, so its unit and offset do not matter. A
    channel that is constant in training is ignored. See :doc:`/features`.

    Parameters
    ----------
    n_features : int, default=10000
        The number of features. Time and memory grow with it.
    $others

    Attributes
    ----------
    n_features_out_ : int
        The number of features.
    centers_, scales_ : ndarray of shape (n_channels,)
        What is subtracted from each channel, and what it is then divided by.
    biases_ : ndarray of shape (n_features,)
        The threshold of each feature, in standardised units.

    See Also
    --------
    IntervalFeatures : Statistics that keep the level of each channel.
    skts.shapelets.DilatedShapeletTransform : Distances to patterns of the data.

    Notes
    -----
    The widest kernel spans a training series of median length. Half of the
    convolutions pad the series with the channel's centre. The others use no padding,
    unless the series is shorter than the kernel.

    A name such as ``flow+pressure_dilation4_kernel17_bias2`` tells the channels
    summed, the dilation, the kernel, and which of that convolution's biases is used.

    References
    ----------
    Dempster, Schmidt and Webb, "MiniRocket: a very fast (almost) deterministic
    transform for time series classification", KDD 2021.

    Examples
    --------
    >>> from skts.datasets import load_trace
    >>> from skts.features import RocketTransform
    >>> X_train, _, X_test, _ = load_trace()
    >>> RocketTransform(random_state=0).fit(X_train).transform(X_test).shape
    (100, 10000)
    """

    n_features: rules.PositiveInt = 10_000
    _: KW_ONLY
    random_state: Seed = None
    n_jobs: int | None = None
    verbose: bool = False

    def _fit(self, batch: Batch) -> None:
        rng = make_rng(self.random_state)
        length = np.median(batch.lengths)
        kernels, dilations, sizes = _allocate_features(self.n_features, length)
        ranks = np.unique(dilations, return_inverse=True)[1]
        is_padded = (kernels + ranks) % 2 == 0
        # Neighbours of one dilation and padding share part of their work.
        order = np.lexsort([is_padded, dilations])
        subsets = _draw_subsets(self.scales_ > 0, len(kernels), rng)
        self._convolutions = Convolutions(
            kernels[order], dilations[order], subsets, is_padded[order]
        )
        self._bounds = compute_offsets(sizes[order])
        rows = rng.integers(len(batch), size=len(sizes))
        self.biases_ = self._fit_biases(batch, rows)
        self.n_features_out_ = len(self.biases_)

    def _fit_biases(self, batch: Batch, rows: IntArray) -> FloatArray:
        """Return quantiles of each convolution's output on the series in its row."""
        distinct, rows = np.unique(rows, return_inverse=True)
        examples = batch.take(distinct)
        standardized = (
            self._standardize_batch(part) for _, part in examples.iter_parts()
        )
        channels = np.hstack(list(map(_transpose_channels, standardized)))
        starts, lengths = examples.offsets[rows], examples.lengths[rows]

        def compute_quantiles(part: slice) -> FloatArray:
            outputs = self._convolutions[part].compute_outputs(
                channels, starts[part], lengths[part]
            )
            outputs.sort()
            bounds = self._bounds[part.start : part.stop + 1]
            output_rows = np.repeat(np.arange(len(outputs)), np.diff(bounds))
            # Multiples of the golden ratio cover (0, 1) evenly, in runs of any length.
            levels = np.arange(bounds[0] + 1, bounds[-1] + 1) * _GOLDEN_RATIO % 1
            positions = levels * (lengths[part][output_rows] - 1)
            low = outputs[output_rows, np.floor(positions).astype(int)]
            high = outputs[output_rows, np.ceil(positions).astype(int)]
            return low + positions % 1 * (high - low)

        tasks = list(iter_chunks(len(rows), _TASK_OUTPUTS // examples.max_length))
        parts = map_threads(
            compute_quantiles, tasks, self.n_jobs, self.verbose, "Biases"
        )
        return (np.concatenate(parts) + _TIE_MARGIN).astype(np.float32)

    def _compute_features(self, batch: Batch) -> FloatArray:
        return self._convolutions.compute_positive_shares(
            _transpose_channels(batch), batch.offsets, self.biases_, self._bounds
        )

    def _iter_names(self, channels: list[str]) -> Iterator[str]:
        convolutions = self._convolutions
        for index, size in enumerate(np.diff(self._bounds)):
            subset = np.sort(convolutions.subsets[index])
            summed = "+".join(channels[channel] for channel in subset[subset >= 0])
            dilation, kernel = (
                convolutions.dilations[index],
                convolutions.kernels[index],
            )
            for bias in range(size):
                yield f"{summed}_dilation{dilation}_kernel{kernel}_bias{bias}"


def _transpose_channels(batch: Batch) -> FloatArray:
    return np.array(batch.values.T, dtype=np.float32, order="C")


def _allocate_features(
    n_features: int, length: float
) -> tuple[IntArray, IntArray, IntArray]:
    """Return each convolution's kernel, dilation and number of features."""
    rounds, kernels = np.divmod(np.arange(n_features), len(POSITIONS))
    n_rounds = rounds[-1] + 1
    max_dilation = max((length - 1) / (KERNEL_LENGTH - 1), 1)
    choices = max_dilation ** np.linspace(0, 1, min(n_rounds, _MAX_DILATIONS))
    dilations = choices.astype(np.int64)[rounds * len(choices) // n_rounds]
    pairs, sizes = np.unique(dilations * len(POSITIONS) + kernels, return_counts=True)
    return pairs % len(POSITIONS), pairs // len(POSITIONS), sizes


def _draw_subsets(
    varies: NDArray[np.bool_], size: int, rng: np.random.Generator
) -> IntArray:
    """Draw subsets of the channels that vary, small ones more often. -1 fills a row."""
    usable = np.flatnonzero(varies) if varies.any() else np.arange(1)
    max_count = min(len(usable), _MAX_CHANNELS)
    counts = ((max_count + 1) ** rng.random((size, 1))).astype(int)
    shuffled = rng.permuted(np.tile(usable, (size, 1)), axis=1)
    return np.where(np.arange(max_count) < counts, shuffled[:, :max_count], -1)

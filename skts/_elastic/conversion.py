"""Between the data's own form and the weighted float64 in which it is compared."""

import numpy as np

from skts._core import Batch, FloatArray


def apply_factors(series: Batch, factors: FloatArray | None) -> Batch:
    """Return float64 series, with each channel times its factor."""
    # Scaling in float32 would round away the detail of a channel with a large offset.
    return series.astype(np.float64).scale_channels(factors)


def remove_factors(series: Batch, factors: FloatArray | None) -> Batch:
    """Return weighted series in the data's units."""
    return series if factors is None else series.scale_channels(1 / factors)


def check_same_channels(x: Batch, y: Batch, names: str) -> None:
    """Refuse to compare series that have different channels."""
    if x.n_channels != y.n_channels:
        raise ValueError(
            f"{names} have {x.n_channels} and {y.n_channels} channels, but need the "
            "same number. Time comes before channels: (n_timestamps, n_channels)."
        )


def cast_like_input(result: FloatArray, x: Batch, y: Batch | None = None) -> FloatArray:
    """Return `result` in float32 if all the input was."""
    dtype = np.result_type(x.values, (x if y is None else y).values)
    return result.astype(dtype, copy=False)

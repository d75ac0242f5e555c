"""Time series classification from few or imbalanced examples."""

from skts._core import SwappedAxesWarning
from skts._core.version import __version__

__all__ = ["SwappedAxesWarning", "__version__"]

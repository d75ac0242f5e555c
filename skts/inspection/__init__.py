"""Find out which channels and time spans a fitted model uses."""

from skts.inspection._attributions import compute_attributions
from skts.inspection._importance import channel_importance

__all__ = ["channel_importance", "compute_attributions"]

"""What the pickles of earlier releases need."""

from skts._core import register_defaults
from skts.image._recurrence import RecurrencePlot

register_defaults(RecurrencePlot, "0.2.0", channel_weights=None, _factors=None)

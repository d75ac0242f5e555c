"""Turn sensor logs into series, predictions into events, and scale channels."""

from skts.preprocessing._event_windows import make_event_windows
from skts.preprocessing._events import to_events
from skts.preprocessing._frame import from_frame
from skts.preprocessing._scaler import ChannelScaler
from skts.preprocessing._windows import WindowExtractor, make_windows

__all__ = [
    "ChannelScaler",
    "WindowExtractor",
    "from_frame",
    "make_event_windows",
    "make_windows",
    "to_events",
]

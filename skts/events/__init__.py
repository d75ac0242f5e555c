"""Detect events in sensor logs and live streams, and score them."""

from skts.events._detector import EventDetector
from skts.events._scoring import make_event_scorer, score_events
from skts.events._stream import EventStream

__all__ = ["EventDetector", "EventStream", "make_event_scorer", "score_events"]

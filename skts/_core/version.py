"""The version of skts."""

__version__ = "0.3.0"

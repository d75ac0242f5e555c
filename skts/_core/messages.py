"""Warnings that point at the user's own line."""

import inspect
import warnings

# A call reaches skts through these libraries' pipelines, searches and decorators.
_LIBRARIES = {"skts", "sklearn", "imblearn", "joblib", "contextlib", "torch"}


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the first caller outside skts, however deep the call has gone."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").split(".")[0] in _LIBRARIES:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)

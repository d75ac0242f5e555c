"""Regression from series to a number, such as a remaining life."""

from skts.regression._auto import AutoRegressor

__all__ = ["AutoRegressor"]

"""The decorators that complete a public class or function."""

import copyreg
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, dataclass_transform

from sklearn.base import BaseEstimator

from skts._core import rules
from skts._core.estimators.callbacks import needs_root_task, run_root_task
from skts._core.estimators.docstrings import inherit_attributes_section, shared_docs
from skts._core.inputs.labels import check_label_order
from skts._core.migrations import reduce_public_instance

_FITTING_METHODS = "fit", "fit_predict", "fit_resample", "fit_transform"
_FIT_TRANSFORM_DOC = """Fit to the training data, and then transform it.

Parameters
----------
X : array-like of shape (n_series, n_timestamps, n_channels), or list of records
    The training data, in any form that `fit` accepts.
y : array-like of shape (n_series,), default=None
    The labels, if `fit` needs them.
**fit_params : dict
    Other arguments of `fit`.

Returns
-------
X_new : array-like of shape (n_series, ...)
    The result of `transform` for `X`.
"""


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def estimator[Class: type](cls: Class) -> Class:
    """Complete an estimator, or a base class that declares parameters.

    - Its annotated attributes become the constructor's parameters, as in a dataclass.
    - The shared entries of its docstring are filled in. Without an Attributes section,
      the docstring gets that of the nearest ancestor.
    - scikit-learn's `fit_transform` gets a docstring with the shapes of series.
    - A fit that fails, or is interrupted, leaves it as it was.
    - A fit refuses labels whose index contradicts the ids of the series.
    - A fit reports its start and end to scikit-learn's callbacks.
    - It is `public`, if its package exports it.
    """
    shared_docs(dataclass(eq=False, repr=False, match_args=False)(cls))
    inherit_attributes_section(cls)
    for name in _FITTING_METHODS:
        method = inspect.getattr_static(cls, name, None)
        if inspect.isfunction(method) and not hasattr(method, "is_atomic"):
            setattr(cls, name, atomic_fit := _wrap_atomic_fit(method))
            if method.__qualname__ == "TransformerMixin.fit_transform":
                atomic_fit.__doc__ = _FIT_TRANSFORM_DOC
    return public(cls)


def public[Class: type](cls: Class) -> Class:
    """Pickle a class's instances by its package, so that they outlive a file move."""
    copyreg.pickle(cls, reduce_public_instance)
    return cls


def public_function[**P, Result](function: Callable[P, Result]) -> Callable[P, Result]:
    """Check a function's arguments by their annotations, and fill in its docstring."""
    code = function.__code__
    positional_names = code.co_varnames[: code.co_argcount]

    @functools.wraps(shared_docs(function))
    def call_checked(*args: P.args, **kwargs: P.kwargs) -> Result:
        values = dict(zip(positional_names, args, strict=False)) | kwargs
        rules.check(function.__name__, rules.get_rules(function), **values)
        return function(*args, **kwargs)

    return call_checked


def _wrap_atomic_fit(fit: Callable[..., Any]) -> Callable[..., Any]:
    """Make a `fit` that fails put back the attributes that it had set."""

    @functools.wraps(fit)
    def atomic_fit(self: BaseEstimator, *args: Any, **kwargs: Any) -> Any:
        if len(args) > 1 or "y" in kwargs:
            X = args[0] if args else kwargs.get("X")
            check_label_order(X, args[1] if len(args) > 1 else kwargs["y"])
        before = self.__dict__.copy()
        try:
            if needs_root_task(self):
                return run_root_task(self, fit, *args, **kwargs)
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    vars(atomic_fit)["is_atomic"] = True
    return atomic_fit

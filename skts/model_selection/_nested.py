"""The estimators inside an estimator, and how each validates on its training data."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import (
    AdaBoostClassifier,
    StackingClassifier,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier, OutputCodeClassifier
from sklearn.multioutput import ClassifierChain
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.validation import has_fit_parameter

from skts._core import SeriesEstimator
from skts.model_selection._samplers import adds_series

# These fit their inner estimators on every row, in order. Any other may not.
_KEEP_ROWS = (
    AdaBoostClassifier,
    ColumnTransformer,
    FeatureUnion,
    FixedThresholdClassifier,
    OneVsRestClassifier,
    OutputCodeClassifier,
    Pipeline,
    RFE,
    SelectFromModel,
    TransformedTargetRegressor,
    VotingClassifier,
    VotingRegressor,
)
_LEARN_FROM_HELD_OUT = (
    CalibratedClassifierCV,
    ClassifierChain,
    StackingClassifier,
    TargetEncoder,
    TunedThresholdClassifierCV,
)
# Above this many rows, early_stopping="auto" is on in histogram gradient boosting.
_AUTO_STOPPING_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class NestedEstimator:
    """An estimator at any depth of another.

    Attributes
    ----------
    estimator : estimator
    searched : dict
        The values that searches around it give to its parameters.
    prefix : str or None
        What addresses an argument to its `fit`, if only pipelines lie around it.
    can_route : bool
        Whether every `fit` around it can pass groups on.
    subsetter : str
        The name of the outermost estimator that gives it only some rows, if any does.
    resampler : resampler or None
        One before it, in a pipeline or an ensemble, that changes the rows on their way.
    """

    estimator: Any
    searched: Mapping[str, list[Any]] = field(default_factory=dict)
    prefix: str | None = ""
    can_route: bool = True
    subsetter: str = ""
    resampler: Any = None

    def get_values(self, name: str) -> list[Any]:
        """Return every value that a parameter takes; none if there is no such one."""
        parameters = vars(self.estimator)
        return self.searched.get(name, [parameters[name]]) if name in parameters else []

    @property
    def name(self) -> str:
        """The name of its class."""
        return type(self.estimator).__name__

    @property
    def takes_groups(self) -> bool:
        """Whether `fit` has the argument `groups`."""
        return bool(has_fit_parameter(self.estimator, "groups"))

    @property
    def reads_metadata(self) -> bool:
        """Whether it is an estimator of skts that gets `y` with its sample metadata."""
        is_reached = self.prefix is not None and self.resampler is None
        return is_reached and isinstance(self.estimator, SeriesEstimator)

    @property
    def always_validates(self) -> bool:
        """Whether it is an estimator of skts that validates under any parameters."""
        has_switch = {"early_stopping", "sampler"} & vars(self.estimator).keys()
        is_ours = isinstance(self.estimator, SeriesEstimator)
        return is_ours and self.takes_groups and not has_switch

    @property
    def cross_validates(self) -> bool:
        """Whether it splits its data as its parameter `cv` says."""
        is_chain = "order" in vars(self.estimator)  # where None means no folds
        return any(
            not isinstance(cv, str) and not (cv is None and is_chain)
            for cv in self.get_values("cv")
        )

    @property
    def tests_every_class(self) -> bool:
        """Whether it learns from held-out predictions, rather than only scores them."""
        return isinstance(self.estimator, _LEARN_FROM_HELD_OUT)

    def find_hold_out_parameter(self, n_rows: int) -> str | None:
        """Return the parameter that makes it validate on rows of its own choice."""
        enabled_values = [True, "auto"] if n_rows > _AUTO_STOPPING_ROWS else [True]
        stopping = self.get_values("early_stopping")
        if self.get_values("validation_fraction") != [None]:
            if any(value in enabled_values for value in stopping):
                return "early_stopping"
            if not stopping and any(self.get_values("n_iter_no_change")):
                return "n_iter_no_change"
        if any(self.get_values("oob_score")):
            return "oob_score"
        return "probability" if True in self.get_values("probability") else None


def iter_nested_estimators(nested: NestedEstimator) -> Iterator[NestedEstimator]:
    """Yield `nested` and all that it fits, apart from resamplers."""
    outer = nested.estimator
    if isinstance(outer, FrozenEstimator):
        return
    yield nested
    is_pipeline = isinstance(outer, Pipeline)
    searched = _collect_searched_values(outer) | dict(nested.searched)
    keeps_rows = isinstance(outer, _KEEP_ROWS) and not nested.cross_validates
    is_addressed = is_pipeline and nested.prefix is not None
    # One that takes groups decides what its inner estimators get, and stacking would
    # force them on its final estimator.
    is_barrier = nested.takes_groups or hasattr(outer, "final_estimator")
    can_route = nested.can_route and accepts_any_keyword(outer) and not is_barrier
    resampler = nested.resampler
    # Beside the parameters, these are the named steps, in order.
    named = list(outer.get_params().items())
    if not is_pipeline:  # an ensemble resamples before it fits any member
        named.sort(key=lambda pair: not hasattr(pair[1], "fit_resample"))
    for name, given in named:
        for inner in [] if "__" in name else searched.get(name, [given]):
            if hasattr(inner, "fit_resample") and not isinstance(inner, Pipeline):
                # One that takes groups validates safely behind its own resampler.
                is_on = getattr(inner, "n_copies", None) != 0
                if is_on and not nested.takes_groups and not adds_series(resampler):
                    resampler = inner
            elif hasattr(inner, "fit") and hasattr(inner, "get_params"):
                is_whole = keeps_rows or name == "final_estimator"
                yield from iter_nested_estimators(
                    NestedEstimator(
                        inner,
                        _get_nested_values(name, searched),
                        f"{nested.prefix}{name}__" if is_addressed else None,
                        can_route,
                        nested.subsetter or ("" if is_whole else nested.name),
                        resampler,
                    )
                )


def accepts_any_keyword(estimator: Any) -> bool:
    """Tell whether `fit` takes any keyword argument, as that of a search does."""
    parameters = inspect.signature(estimator.fit).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def _get_nested_values(name: str, searched: Mapping[str, Any]) -> dict[str, Any]:
    pairs = ((key.partition("__"), values) for key, values in searched.items())
    return {rest: values for (head, _, rest), values in pairs if head == name and rest}


def _collect_searched_values(search: Any) -> dict[str, list[Any]]:
    """Return the values that a search lists for each parameter of its estimator."""
    grids = getattr(search, "param_grid", getattr(search, "param_distributions", []))
    grids = [grids] if isinstance(grids, Mapping) else grids
    found: dict[str, list[Any]] = {}
    for name in {name for grid in grids for name in grid}:
        parameters = search.estimator.get_params()
        for grid in grids:
            values = grid.get(name, [parameters[name]] if name in parameters else [])
            drawn = [values.rvs(random_state=0)] if hasattr(values, "rvs") else values
            found.setdefault(f"estimator__{name}", []).extend(drawn)
    return found

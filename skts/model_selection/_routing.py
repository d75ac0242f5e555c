"""Getting weights and groups to an estimator inside others."""

from typing import Any

from sklearn import config_context, get_config
from sklearn.linear_model import RidgeClassifierCV
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from skts.model_selection._nested import NestedEstimator, accepts_any_keyword


def is_routing() -> bool:
    """Tell whether scikit-learn's metadata routing is on."""
    return bool(get_config()["enable_metadata_routing"])


def find_fit_keyword(estimator: Any, name: str) -> str | None:
    """Return the keyword that takes `name` to the final model, or None if none does."""
    if is_routing():
        with config_context(enable_metadata_routing=False):
            is_taken = find_fit_keyword(estimator, name) is not None
        return name if is_taken or _find_consumed(estimator, [name]) else None
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        return (rest := find_fit_keyword(last, name)) and f"{step}__{rest}"
    if has_fit_parameter(estimator, name):
        return name
    if not accepts_any_keyword(estimator):
        return None
    if hasattr(estimator, "estimator"):
        return find_fit_keyword(estimator.estimator, name)
    members = [
        item for _, item in getattr(estimator, "estimators", []) if item != "drop"
    ]
    is_taken = all(find_fit_keyword(member, name) == name for member in members)
    return name if is_taken else None


def route_groups(
    estimator: Any,
    recipients: list[NestedEstimator],
    nested_estimators: list[NestedEstimator],
) -> list[NestedEstimator]:
    """Make `recipients` request groups, and return those that routing reaches."""
    with config_context(enable_metadata_routing=True):
        # A distinct alias for each estimator shows which ones routing reaches.
        named: dict[str, NestedEstimator] = {}
        for nested in nested_estimators:
            inner = nested.estimator
            if not nested.can_route:
                continue
            can_ask = nested.takes_groups and hasattr(inner, "set_fit_request")
            if can_ask and _is_default(inner):
                inner.set_fit_request(groups=nested in recipients)
            is_open = not nested.takes_groups or _get_groups_request(inner) is True
            if nested in recipients and is_open:
                named[f"groups_{len(named)}"] = nested
        for name, nested in named.items():
            _request_groups(nested, name)
        reached = _find_consumed(estimator, list(named))
        for nested in named.values():
            _request_groups(nested, True)
    return [nested for name, nested in named.items() if name in reached]


def request_ridge_weights(estimator: Any) -> None:
    """Ask for the weights that RidgeClassifierCV routes to its scorer, given folds."""
    is_ridge = isinstance(estimator, RidgeClassifierCV)
    if is_ridge and isinstance(estimator.scoring, str | None):
        scorer = get_scorer(estimator.scoring or "accuracy")
        estimator.scoring = scorer.set_score_request(sample_weight=True)


def _request_groups(nested: NestedEstimator, name: str | bool) -> None:
    if nested.takes_groups:
        nested.estimator.set_fit_request(groups=name)
    else:
        nested.estimator.cv.set_split_request(groups=name)


def _is_default(estimator: Any) -> bool:
    """Tell whether the user has left the request for groups as the class has it."""
    reference = type(estimator)(**estimator.get_params(deep=False))
    return _get_groups_request(estimator) == _get_groups_request(reference)


def _get_groups_request(estimator: Any) -> str | bool | None:
    routing = get_routing_for_object(estimator)
    if hasattr(routing, "fit"):
        return routing.fit.requests.get("groups")
    return bool(routing.consumes("fit", ["groups"]))


def _find_consumed(estimator: Any, names: list[str]) -> set[str]:
    try:
        return get_routing_for_object(estimator).consumes("fit", names)
    except NotImplementedError:  # boosting routes nothing
        return set()

"""The weight of each shapelet in the classifier of a fitted pipeline."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skts._core import Batch, FloatArray, SeriesLike
from skts.classification import AutoClassifier
from skts.shapelets import FEATURES, DilatedShapeletTransform, PIPShapeletTransform

SHAPELET_TRANSFORMS = PIPShapeletTransform, DilatedShapeletTransform
# Whether a feature rises or falls as the match gets better.
_FEATURE_SIGNS = {"min": -1, "argmin": 0, "count": 1}


def split_pipeline(model: Any, X: SeriesLike) -> tuple[Any, SeriesLike, list[Any]]:
    """Return the step with shapelets, `X` as it arrives there, and the later steps."""
    steps = _flatten_steps(model)
    for index, step in enumerate(steps):
        if isinstance(step, (*SHAPELET_TRANSFORMS, AutoClassifier)):
            for earlier_step in steps[:index]:
                X = earlier_step.transform(X)
            return step, X, steps[index + 1 :]
    raise ValueError("The pipeline has no step from skts.shapelets.")


def get_shapelet_member(
    model: AutoClassifier, batch: Batch, label: Any
) -> tuple[Pipeline, SeriesLike, Any]:
    """Return the member that has shapelets, its input series, and the label code."""
    divisors = np.where(model.scales_ > 0, model.scales_, np.inf)
    series = [(values - model.centers_) / divisors for values in batch]
    label = None if label is None else _get_class_index(model, label)
    return model.members_["shapelets"], series, label


def _flatten_steps(model: Any) -> list[Any]:
    """Return the steps that act at predict time."""
    if isinstance(model, Pipeline):
        return [leaf for _, step in model.steps for leaf in _flatten_steps(step)]
    is_active = hasattr(model, "fit") and not hasattr(model, "fit_resample")
    return [model] if is_active else []


def compute_shapelet_weights(
    transform: Any, features: Any, later_steps: list[Any], label: Any
) -> FloatArray:
    """Return each shapelet's weight in the last step, for the class `label` if any."""
    *intermediate_steps, classifier = later_steps
    check_is_fitted(classifier)
    names = selected_names = transform.get_feature_names_out()
    for step in intermediate_steps:
        features = step.transform(features)
        selected_names = step.get_feature_names_out(selected_names)
    if not set(selected_names) <= set(names):
        raise ValueError(
            "A step of the pipeline makes new features, whose weights belong to no "
            "single shapelet. Pass the shapelet transform alone."
        )

    def group_by_shapelet(weights: FloatArray) -> FloatArray:
        all_weights = pd.Series(weights, selected_names).reindex(names, fill_value=0)
        return all_weights.to_numpy().reshape(len(transform.shapelets_), -1)

    if label is None and hasattr(classifier, "feature_importances_"):
        return group_by_shapelet(classifier.feature_importances_).sum(axis=1)
    if not hasattr(classifier, "coef_"):
        raise ValueError(
            f"{type(classifier).__name__} has no weights (coef_) for each class. End "
            "the pipeline with a linear classifier, or pass the shapelet transform "
            "alone, without a label."
        )
    # Multiplied by its feature's standard deviation, a weight is scale-invariant.
    deviations = np.std(np.asarray(features), axis=0)
    weights = np.atleast_2d(classifier.coef_) * (deviations if deviations.any() else 1)
    if label is None:
        return group_by_shapelet(np.abs(weights).sum(axis=0)).sum(axis=1)
    class_weights = group_by_shapelet(_get_class_weights(weights, classifier, label))
    signs = [_FEATURE_SIGNS[feature] for feature in FEATURES]
    return class_weights @ signs[: class_weights.shape[1]]


def _get_class_index(classifier: Any, label: Any) -> int:
    classes = np.asarray(getattr(classifier, "classes_", [])).tolist()
    if label not in classes:
        raise ValueError(f"There is no class {label!r}. The classes are {classes}.")
    return classes.index(label)


def _get_class_weights(weights: FloatArray, classifier: Any, label: Any) -> FloatArray:
    index = _get_class_index(classifier, label)
    # libsvm's classifiers have a row for each pair of classes.
    if len(weights) > 1 and hasattr(classifier, "decision_function_shape"):
        raise ValueError(
            f"The weights of {type(classifier).__name__} are for pairs of classes. "
            "Use LinearSVC, or leave out the label."
        )
    if len(weights) == 1:
        weights = np.vstack([-weights, weights])
    return weights[index]

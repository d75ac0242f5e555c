"""How pickles of earlier releases become today's estimators."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from skts._core import (
    Batch,
    FloatArray,
    State,
    StaticEncoder,
    register_defaults,
    register_migration,
    register_old_module,
)
from skts.classification._auto import AutoClassifier
from skts.classification._bank import FeatureBank
from skts.classification._forest import NODE, OUTPUT, Forest, Tree
from skts.classification._steps import _Clip, _Difference
from skts.classification._trees import _CalibratedTrees

register_old_module("skts.classification._ensemble", _Clip, _Ensemble=SimpleNamespace)
register_old_module("skts.classification._statics", StaticEncoder=SimpleNamespace)
register_defaults(AutoClassifier, "0.3.0", static_features=None)


@dataclass(frozen=True)
class _StandardizedStatics:
    """The static features as the trees of 0.2.0 saw them."""

    means: FloatArray
    deviations: FloatArray

    def transform(self, table: FloatArray) -> FloatArray:
        return (table - self.means) / self.deviations


class _Moments:
    """The mean and standard deviation of each channel, which those trees saw too."""

    def transform(self, batch: Batch) -> FloatArray:
        return np.hstack(batch.compute_moments())


def _flatten_tree(model: Any) -> Tree:
    """Convert a fitted tree classifier of scikit-learn."""
    tree = model.tree_
    nodes = np.empty(tree.node_count, NODE)
    # For float32 input, rounding a threshold down changes no comparison.
    thresholds = tree.threshold.astype(np.float32)
    np.nextafter(thresholds, -np.inf, out=thresholds, where=thresholds > tree.threshold)
    nodes["feature"], nodes["threshold"] = tree.feature, thresholds
    nodes["right"], nodes["is_nan_left"] = tree.children_right, tree.missing_go_to_left
    values = tree.value[tree.feature < 0, 0]
    leaves, columns = np.nonzero(values)
    outputs = np.empty(len(leaves), OUTPUT)
    outputs["column"], outputs["value"] = model.classes_[columns], values[values != 0]
    outputs["is_last"] = np.append(leaves[1:] != leaves[:-1], True)
    nodes["right"][tree.feature < 0] = leaves.searchsorted(np.arange(len(values)))
    return nodes, outputs


@register_migration(_CalibratedTrees, "0.3.0")
def _flatten_trees(state: State) -> None:
    del state["cv"]
    trees = [tree for forest in state.pop("forests_") for tree in forest]
    state["forest_"] = Forest.join(
        [*map(_flatten_tree, trees)], state.pop("n_classes_")
    )
    state["n_voters_"] = np.bincount(np.concatenate([t.classes_ for t in trees]))


@register_migration(AutoClassifier, "0.3.0")
def _build_feature_bank(state: State) -> None:
    if "_ensemble" not in state:
        return
    state["_inverse_temperature"] = state.pop("_ensemble").inverse_temperature_
    state["_self_training"] = None
    state["_weights"] = state["summary_"]["weight"].to_dict()
    categories, moments = {}, []
    for name, kind in state["_encoder"].kinds.items():
        categories[name] = tuple(kind) if isinstance(kind, list) else ()
        moments += [(0, 1)] * len(categories[name]) or [kind]
    state["_encoder"] = StaticEncoder(categories)

    bank = state["_bank"] = FeatureBank(state["centers_"], state["scales_"], {}, {})
    for name, member in state["members_"].items():
        bank.steps[name], bank.columns[name] = [member[0]], {name: slice(None)}
    bank.steps["shapelets"][0].set_output(transform="default")
    bank.steps["convolutions of changes"].insert(0, _Difference())
    if categories:
        bank.steps["statics"] = [_StandardizedStatics(*np.transpose(moments))]
        bank.steps["moments"] = [_Moments()]
        bank.columns["statics"]["moments"] = slice(None)

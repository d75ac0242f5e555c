"""What the pickles of earlier releases need."""

from skts._core import State, register_migration, register_old_module
from skts.augmentation import VariationTransfer
from skts.model_selection._auto import AutoAugmenter
from skts.model_selection._classifier import AugmentedClassifier

register_old_module("skts.model_selection._transfer", VariationTransfer)


@register_migration(AugmentedClassifier, "0.3.0")
@register_migration(AutoAugmenter, "0.3.0")
def _add_held_out_unit(state: State) -> None:
    if "estimator_" in state or "policy_" in state:
        state["held_out_unit_"] = None

"""What the pickles of earlier releases need."""

from importlib import import_module

from skts._core import register_defaults, register_old_module
from skts.augmentation._mixers.base import BaseMixer
from skts.augmentation._mixers.interpolation import Mixup
from skts.augmentation._mixers.transfer import VariationTransfer
from skts.augmentation._transformations.magnitude import MagnitudeWarping, Scaling

# 0.1.0 pickled classes under the names of their files, whose successors these are.
_SUCCESSORS = {
    "autoregression": ["_mixers.autoregression"],
    "averaging": ["_mixers.averaging"],
    "compose": ["_composition.sequences"],
    "decomposition": ["_transformations.decomposition", "_mixers.ica"],
    "degrade": ["_transformations.degrade"],
    "frequency": ["_transformations.frequency"],
    "guided": ["_mixers.guided"],
    "interpolation": ["_mixers.interpolation"],
    "magnitude": ["_transformations.magnitude"],
    "shifts": ["_transformations.shifts"],
    "spectral_mixing": ["_mixers.spectral"],
    "statistical": ["_mixers.statistical"],
    "time": ["_transformations.time"],
}
for _old_name, _new_names in _SUCCESSORS.items():
    for _new_name in _new_names:
        _members = vars(import_module(f"skts.augmentation.{_new_name}")).values()
        _classes = [member for member in _members if isinstance(member, type)]
        register_old_module(f"skts.augmentation._{_old_name}", *_classes)

register_defaults(BaseMixer, "0.2.0", channel_weights=None)
register_defaults(MagnitudeWarping, "0.2.0", about="zero")
register_defaults(Scaling, "0.2.0", about="zero")
register_defaults(VariationTransfer, "0.2.0", keep_statistics=False, decay_size=None)
register_defaults(Mixup, "0.3.0", regression=False)

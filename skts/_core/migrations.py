"""Version tags in pickles, and the chain of migrations that upgrades an old pickle.

Each package registers its own migrations, in a `_migrations.py` that its `__init__`
imports. They are keyed on the class object, so a renamed class keeps them, and a
deleted one fails at import.
"""

import copy
import functools
import importlib.util
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from skts._core.messages import warn
from skts._core.version import __version__

type State = dict[str, Any]
type Migration = Callable[[State], None]
type Version = tuple[int, ...]

_VERSION_KEY = "_skts_version"
_MIGRATIONS: dict[type, list[tuple[Version, Migration]]] = {}


class VersionedMixin:
    """Tag the pickled state with the version of skts, and migrate it on loading.

    A state with no tag was pickled before the class had this mixin, so every migration
    applies to it. List the mixin before a base class that defines `__setstate__`.
    """

    def __getstate__(self) -> State:
        state: Any = super().__getstate__()
        return (state or {}) | {_VERSION_KEY: __version__}

    def __setstate__(self, state: State) -> None:
        set_state = getattr(super(), "__setstate__", vars(self).update)
        set_state(_migrate_state(type(self), state))


def register_migration(cls: type, version: str) -> Callable[[Migration], Migration]:
    """Decorate a function that upgrades a state in place, from the previous release.

    It runs for `cls` and its subclasses, on a pickle that is older than `version`.
    Migrations run in the order of their versions, and those of a base class first.
    """
    if not issubclass(cls, VersionedMixin):
        raise TypeError(f"{cls.__name__} must extend VersionedMixin to be migrated.")
    if _parse_version(version) > _parse_version(__version__):
        raise ValueError(f"version={version!r} is later than skts {__version__}.")

    def register(migration: Migration) -> Migration:
        _MIGRATIONS.setdefault(cls, []).append((_parse_version(version), migration))
        return migration

    return register


def register_defaults(cls: type, version: str, /, **defaults: Any) -> None:
    """Give older pickles of `cls` the attributes that `version` added."""

    @register_migration(cls, version)
    def add_defaults(state: State) -> None:
        state |= copy.deepcopy(defaults) | state


def register_old_module(name: str, /, *classes: type, **renamed: type) -> None:
    """Let `pickle` find classes in the module `name`, which no longer defines them.

    The package that contains `name` must make this call. `renamed` maps old names to
    classes. For a deleted class, `types.SimpleNamespace` receives the attributes.
    """
    vars(_ensure_module(name)).update({cls.__name__: cls for cls in classes} | renamed)


@functools.cache
def _import_class(package: str, name: str) -> type:
    return getattr(importlib.import_module(package), name)


def create_instance(package: str, name: str) -> Any:
    """Create an empty instance of a public class. Pickles name this function."""
    return object.__new__(_import_class(package, name))


def reduce_public_instance(instance: Any) -> Any:
    """Pickle an instance under its class's public name, which outlives a file move."""
    cls: type = type(instance)
    if (public_name := _find_public_name(cls)) is None:
        return instance.__reduce_ex__(2)
    return create_instance, public_name, instance.__getstate__()


@functools.cache
def _find_public_name(cls: type) -> tuple[str, str] | None:
    package = cls.__module__.partition("._")[0]
    is_exported = getattr(sys.modules[package], cls.__name__, None) is cls
    return (package, cls.__name__) if is_exported else None


def _migrate_state(cls: type, state: State) -> State:
    state = dict(state)
    tag = state.pop(_VERSION_KEY, "0.1.0")
    if tag == __version__:
        return state
    pickled_version = _parse_version(tag)
    if pickled_version[:2] > _parse_version(__version__)[:2]:
        warn(
            f"This {cls.__name__} was pickled by skts {tag}, and may give wrong "
            f"results in skts {__version__}. Upgrade skts."
        )
    chain = [step for base in cls.__mro__[::-1] for step in _MIGRATIONS.get(base, [])]
    for version, migration in sorted(chain, key=lambda step: step[0]):
        if version > pickled_version:
            migration(state)
    return state


def _parse_version(version: str) -> Version:
    return tuple(map(int, version.split(".")[:3]))


def _ensure_module(name: str) -> ModuleType:
    """Import a module, or create an empty one to replace a deleted one."""
    if name not in sys.modules:
        parent = _ensure_module(name.rpartition(".")[0])
        if hasattr(parent, "__path__") and importlib.util.find_spec(name):
            return importlib.import_module(name)
        sys.modules[name] = ModuleType(name)
    return sys.modules[name]

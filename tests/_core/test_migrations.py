import copy
import inspect
import pickle
import sys
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

import skts
from skts._core import (
    VersionedMixin,
    register_defaults,
    register_migration,
    register_old_module,
)
from skts.augmentation import Scaling
from tests.discovery import CLASSES, PUBLIC


def restore(cls, state):
    instance = object.__new__(cls)
    instance.__setstate__(state)
    return instance


def test_pickle_records_version_and_newer_version_warns():
    state = Scaling().__getstate__()
    assert skts.__version__.encode() in pickle.dumps(Scaling())
    with pytest.warns(UserWarning, match=r"pickled by skts 9\.1"):
        restore(Scaling, state | {"_skts_version": "9.1.0"})


def test_first_release_pickle_loads_with_its_defaults():
    pickled = b"cskts.augmentation._magnitude\nScaling\n)\x81(dVsigma\nF0.5\nsb."
    sampler = pickle.loads(pickled)
    assert (type(sampler), sampler.sigma, sampler.about) == (Scaling, 0.5, "zero")


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ({}, ["child 0.2", "base 0.3", "child 0.3"]),
        ({"_skts_version": "0.2.0"}, ["base 0.3", "child 0.3"]),
        ({"_skts_version": "0.3.0"}, []),
    ],
)
def test_migrations_run_in_version_order_after_a_rename(tag, expected):
    class Base(VersionedMixin):
        pass

    class Child(Base):
        pass

    register_migration(Child, "0.3.0")(lambda state: state["log"].append("child 0.3"))
    register_migration(Base, "0.3.0")(lambda state: state["log"].append("base 0.3"))
    register_migration(Child, "0.2.0")(lambda state: state["log"].append("child 0.2"))
    Base.__name__ = Child.__name__ = "Renamed"
    assert vars(restore(Child, {"log": []} | tag)) == {"log": expected}


def test_defaults_fill_a_frozen_dataclass_and_are_not_shared():
    @dataclass(frozen=True)
    class Record(VersionedMixin):
        size: int
        items: list

    register_defaults(Record, "0.3.0", size=0, items=[])
    first, second = restore(Record, {"size": 2}), restore(Record, {})
    assert (first, second) == (Record(2, []), Record(0, []))
    assert first.items is not second.items
    assert copy.deepcopy(first) == first


def test_migration_that_could_never_run_is_refused():
    with pytest.raises(TypeError, match="VersionedMixin"):
        register_defaults(SimpleNamespace, "0.3.0", size=0)
    with pytest.raises(ValueError, match="later than"):
        register_defaults(Scaling, "99.0.0", size=0)


def test_class_in_a_deleted_subpackage_loads():
    register_old_module("skts.cluster._deleted.module", Old=SimpleNamespace)
    pickled = b"cskts.cluster._deleted.module\nOld\n)\x81(dVsize\nI3\nsb."
    assert pickle.loads(pickled) == SimpleNamespace(size=3)
    del (
        sys.modules["skts.cluster._deleted"],
        sys.modules["skts.cluster._deleted.module"],
    )


def test_public_classes_have_source():
    for cls in filter(inspect.isclass, PUBLIC):
        assert f"class {cls.__name__}" in inspect.getsource(cls)


def test_public_classes_pickle_without_their_file_names():
    for cls in CLASSES:
        pickled = pickle.dumps(cls.__new__(cls))
        assert cls.__module__.encode() not in pickled
        assert type(pickle.loads(pickled)) is cls


class Subclass(Scaling):
    pass


def test_user_subclass_keeps_its_type():
    assert type(copy.deepcopy(Subclass())) is Subclass

"""The speed benchmarks leave nothing out, and saving loses no other row."""

from pathlib import Path

import pytest

from benchmarks import cases, table
from benchmarks.catalog import BENCHMARKS, EXEMPT
from benchmarks.timing import Case, measure
from tests.discovery import CLASSES, PUBLIC

KEYS = [(item.name, item.kind, item.title) for item in BENCHMARKS]


def get_names(kind):
    return {item.name for item in BENCHMARKS if item.kind == kind}


def test_every_public_name_is_timed():
    missing = {item.__name__ for item in PUBLIC} - get_names("usual") - set(EXEMPT)
    assert not missing, "Add these to benchmarks/catalog.py."


def test_every_estimator_is_timed_in_a_grid_search():
    assert {cls.__name__ for cls in CLASSES} <= get_names("grid-search")


def test_benchmark_keys_are_unique():
    assert len(set(KEYS)) == len(KEYS)


def test_each_benchmark_names_a_function():
    for module, function in {tuple(item.build.split(":")) for item in BENCHMARKS}:
        source = Path(cases.__file__).with_name(f"{module}.py").read_text()
        assert f"def {function}(" in source


def test_peer_that_disagrees_is_not_timed():
    with pytest.raises(AssertionError):
        measure(Case(lambda: 1.0, {"right": lambda: 1.0, "wrong": lambda: 2.0}), 0.001)


def test_saving_replaces_only_the_same_rows(tmp_path):
    def save(*rows):
        cells = [
            dict(zip([*table.KEY, "Ratio"], (name, "usual", "", *rest), strict=True))
            for name, *rest in rows
        ]
        order = [("a", "usual", ""), ("b", "usual", "")]
        table.save(table.as_table(cells), tmp_path, order)

    def read_saved(file):
        rows = table.read(tmp_path / file)
        return rows[["Name", "Processor", "Ratio"]].agg(" ".join, axis=1).tolist()

    save(("b", "wide", 1), ("a", "wide", 2), ("a", "narrow", 3), ("gone", "wide", 4))
    save(("a", "wide", 5.4321))
    assert read_saved("speed.csv") == ["a narrow 3", "a wide 5.43", "b wide 1"]
    assert read_saved("speed_usual.csv") == ["a wide 5.43", "b wide 1"]

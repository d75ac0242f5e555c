"""The package as a whole: its exports, layers and imports."""

import ast
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

from sklearn.base import BaseEstimator

import skts
from tests.check_package import assert_as_the_readme_says, readme_example
from tests.discovery import CLASSES, NEEDS, PACKAGES

LAYERS = [
    "_core",
    "_validation",
    "preprocessing",
    "_elastic",
    "metrics",
    "barycenters",
    "cluster",
    "neighbors",
    "image",
    "shapelets",
    "features",
    "augmentation",
    "irregular",
    "model_selection",
    "classification",
    "regression",
    "events",
    "inspection",
    "deep",
    "datasets",
    "plotting",
]
ROOT = Path(skts.__file__).parent


def iter_imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_run_one_way():
    assert all("skts._core." in name for name in iter_imports(ROOT / "__init__.py"))
    for path in ROOT.glob("*/**/*.py"):
        package = path.relative_to(ROOT).parts[0]
        assert package in LAYERS
        for top, *rest in (name.split(".") for name in iter_imports(path)):
            if top == "skts":
                assert LAYERS.index(rest[0]) <= LAYERS.index(package), path
            else:
                assert top not in NEEDS.values() or NEEDS.get(package) == top, path
                assert not any(re.match("_[a-z]", part) for part in rest), path


def test_no_package_imports_anothers_private_modules():
    for path in ROOT.glob("*/**/*.py"):
        package = path.relative_to(ROOT).parts[0]
        for name in iter_imports(path):
            top, *rest = name.split(".")
            if top == "skts" and rest[0] != package:
                assert re.fullmatch(
                    r"\w+(\.base|\.tiles)?(\.[^\W_]\w*)?", ".".join(rest)
                ), path


def test_every_concrete_estimator_is_exported():
    discovered = set()
    for package in PACKAGES:
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            for name, member in vars(importlib.import_module(module.name)).items():
                if inspect.isclass(member) and member.__module__.startswith("skts."):
                    is_public = not member.__name__.startswith(
                        ("_", "Base", "SeriesEstimator")
                    )
                    is_mixin = name.endswith("Mixin")
                    if issubclass(member, BaseEstimator) and is_public and not is_mixin:
                        discovered.add(member)
    assert discovered == set(CLASSES)


def test_importing_loads_no_extra_and_compiles_nothing():
    light = [p.__name__ for p in PACKAGES if p.__name__.split(".")[1] not in NEEDS]
    program = f"""
import sys
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    import {", ".join(light)}
assert not compiled.buffer
assert not {{"torch", "matplotlib", "tslearn"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=ROOT.parent)


def test_the_readmes_example_prints_what_it_says(capsys):
    exec(readme_example(), {})
    assert_as_the_readme_says(capsys.readouterr().out)

"""Every public name is documented, and its docstring agrees with the code."""

import inspect
import pkgutil
import re

import pytest

from tests.discovery import CLASSES, NEEDS, PACKAGES, PUBLIC

_NAMES = "fit", "predict", "predict_proba", "transform", "fit_resample", "augment"
# A method that several classes inherit is checked once.
METHODS = {
    method.__qualname__: method
    for cls in CLASSES
    for name in _NAMES
    if (method := getattr(cls, name, None)) and method.__module__.startswith("skts.")
}
EXPORTS = {f"{item.__name__}.{name}" for item in PACKAGES for name in item.__all__}

each_public = pytest.mark.parametrize("public", PUBLIC, ids=lambda item: item.__name__)


def get_section(documented, title):
    """Return the text under a heading, which is empty if there is no such heading."""
    pattern = rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)"
    found = re.search(pattern, inspect.getdoc(documented), re.S | re.M)
    return found[1] if found else ""


def get_entries(documented, title):
    """Return the names that a section describes, in order."""
    headings = re.findall(r"^(\S.*?)(?: :|$)", get_section(documented, title), re.M)
    return [name.lstrip("*") for head in headings for name in head.split(", ")]


def assert_lists_its_parameters(documented):
    parameters = dict(inspect.signature(documented).parameters)
    parameters.pop("self", None)
    positional = [
        name for name, item in parameters.items() if item.kind < item.KEYWORD_ONLY
    ]
    listed = get_entries(documented, "Parameters")
    assert listed[: len(positional)] == positional
    assert sorted(listed) == sorted(parameters)
    assert not re.search(r"^ *\$\w+$", inspect.getdoc(documented), re.M)


@each_public
def test_docstring_lists_the_parameters_and_has_an_example(public):
    assert_lists_its_parameters(public)
    assert ">>>" in get_section(public, "Examples")


@each_public
@pytest.mark.filterwarnings("ignore:h5py not installed")  # on importing tslearn
def test_see_also_references_resolve(public):
    package_name = public.__module__.partition("._")[0]
    names = get_entries(public, "See Also")
    assert names
    for name in names:
        # Sphinx looks for a bare name in the same package only.
        name = name if "." in name else f"{package_name}.{name}"
        library, package = name.split(".")[:2]
        if library == "skts" and package in NEEDS:
            pytest.importorskip(NEEDS[package])
        assert pkgutil.resolve_name(name) is not public
        if library == "skts":
            assert ".".join(name.split(".")[:3]) in EXPORTS


@pytest.mark.parametrize("name", METHODS)
def test_method_documents_its_parameters_and_result(name):
    assert_lists_its_parameters(METHODS[name])
    assert get_entries(METHODS[name], "Returns")

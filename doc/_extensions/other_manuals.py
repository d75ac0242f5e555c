"""Link to other libraries' manuals. Unlike intersphinx, this needs no network."""

from docutils import nodes

PAGES = {
    "imblearn": "https://imbalanced-learn.org/stable/references/generated/{name}.html",
    "numpy": "https://numpy.org/doc/stable/reference/generated/{name}.html",
    "pandas": "https://pandas.pydata.org/docs/reference/api/{name}.html",
    "scipy": "https://docs.scipy.org/doc/scipy/reference/generated/{name}.html",
    "sklearn": "https://scikit-learn.org/stable/modules/generated/{name}.html",
    "tslearn": "https://tslearn.readthedocs.io/en/stable/gen_modules/{package}/{name}.html",
    "xarray": "https://docs.xarray.dev/en/stable/generated/{name}.html",
}


def resolve_reference(app, environment, reference, text):
    """Resolve the full dotted name of another library's class or function."""
    name = reference["reftarget"]
    # Docstrings that we inherit from scikit-learn cite this label of its guide.
    if name == "accuracy_score":
        name = "sklearn.metrics.accuracy_score"
    library, _, rest = name.partition(".")
    if library not in PAGES or not rest:
        return None
    address = PAGES[library].format(name=name, package=rest.partition(".")[0])
    return nodes.reference("", "", text, internal=False, refuri=address)


def setup(app):
    """Handle the references that the manual itself cannot resolve."""
    app.connect("missing-reference", resolve_reference)
    return {"parallel_read_safe": True}

"""Sphinx configuration for the manual."""

import sys
from pathlib import Path

from sphinx_gallery.sorting import ExplicitOrder

import skts

sys.path.append(str(Path(__file__).parent / "_extensions"))

project = "skts"
author = "the skts developers"
copyright = f"2027, {author}"
release = skts.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "matplotlib.sphinxext.plot_directive",
    "mathml",
    "myst_parser",
    "numpydoc",
    "other_manuals",
    "resampler_entries",
    "sphinx_copybutton",
    "sphinx_gallery.gen_gallery",
]
default_role = "literal"
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
html_theme = "pydata_sphinx_theme"
html_title = "skts"
html_show_sourcelink = False
html_static_path = ["_static"]
html_css_files = ["skts.css"]
html_math_renderer = "mathml"
html_sidebars = {page: [] for page in ("which", "performance", "changelog")}
html_theme_options = {"show_toc_level": 2}
# A copied example leaves out the prompts and the output.
copybutton_exclude = ".gp, .go"
# Curly quotes would garble the strings in parameters' types.
smartquotes = False
toc_object_entries_show_parents = "hide"

autodoc_typehints = "none"
autosummary_ignore_module_all = False
numpydoc_show_class_members = False

plot_include_source = True
plot_formats = [("png", 100)]
plot_html_show_formats = False
plot_html_show_source_link = False
plot_apply_rcparams = True
plot_rcparams = {"figure.figsize": (8, 3), "figure.constrained_layout.use": True}

reading_order = """
    grid_search oversampling choosing pipeline classification alarms features
    inspection barycenters images shapelets irregular paits network_augmenter
    shapeformer neural_generators
"""
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "within_subsection_order": ExplicitOrder(
        [f"plot_{name}.py" for name in reading_order.split()] + ["*"]
    ),
    "capture_repr": (),
    "download_all_examples": False,
    "abort_on_example_error": True,
    "write_computation_times": False,
}

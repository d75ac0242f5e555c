"""Typeset formulas as MathML, which a browser shows without a script or a network."""

import re

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml

# A browser would stretch these to the height of the whole formula.
BARS_AND_FLOORS = re.compile(r"<mo[^>]*>([|‖⌊⌋⌈⌉⟨⟩])")


def to_mathml(formula, as_block):
    """Return the MathML of a LaTeX formula."""
    return BARS_AND_FLOORS.sub(
        r'<mo stretchy="false">\1', tex2mathml(formula, as_block)
    )


def visit_formula(writer, node):
    """Write one formula."""
    if isinstance(node, nodes.math_block):
        for formula in node.astext().split("\n\n"):
            mathml = to_mathml(formula, as_block=True)
            writer.body.append(f'<div class="formula">{mathml}</div>')
    else:
        writer.body.append(to_mathml(node.astext(), as_block=False))
    raise nodes.SkipNode


def setup(app):
    """Offer the renderer "mathml"."""
    app.add_html_math_renderer("mathml", (visit_formula, None), (visit_formula, None))
    return {"parallel_read_safe": True}

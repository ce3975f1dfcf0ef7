"""Pages that need no other file: templates that extend base.html, and figures inside them."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, ParamSpec

import jinja2

from chla.files import Output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

P = ParamSpec("P")

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    optimized=False,  # Folding constants costs more than it saves.
)
_STYLE: dict = {
    "svg.fonttype": "none",
    "svg.hashsalt": "chla",
    "text.parse_math": False,  # Users' names are text, whatever they contain.
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
}


def write_page(path: Path, kind: Output, template: str, /, **values: object) -> None:
    """Fill a template of this package, escaping all text."""
    with kind.writing(path) as scratch:
        scratch.write_text(rendered(template, **values), encoding="utf-8")


def rendered(template: str, /, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def drawn(draw: Callable[P, "Figure"]) -> Callable[P, str]:
    """Make a function that gives a figure give the `src` of an image instead: SVG in a data address."""

    @wraps(draw)
    def address(*args: P.args, **kwargs: P.kwargs) -> str:
        import matplotlib  # Slow to import, and not every page has figures.

        svg = io.BytesIO()
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")  # The browser draws text, in its own fonts.
            draw(*args, **kwargs).savefig(svg, format="svg", metadata={"Date": None})
        return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()

    return address

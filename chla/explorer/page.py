"""What the two views share: their look, and how their parts get into the page.

Templates escape every value, so text from a file stays text.
"""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from bokeh.document import Document
from bokeh.events import ConnectionLost
from bokeh.model import Model
from bokeh.models import Button, CustomJS, Div, Label
from bokeh.plotting import figure
from bokeh.themes import Theme
from jinja2 import Environment, PackageLoader, StrictUndefined

INK = "#1d2329"
MUTED = "#59636e"
BLUE = "#1f6699"
ORANGE = "#c8570a"


def notice(plot: figure, text: str) -> Label:
    """Words to make visible where a figure has nothing to draw."""
    label = Label(text=text, x=20, y=70, x_units="screen", y_units="screen", visible=False)
    plot.add_layout(label)
    return label


def panel(**options: Any) -> Div:
    """A place for a fragment of HTML. Dollar signs in it stay dollar signs."""
    return Div(disable_math=True, sizing_mode="stretch_width", margin=0, stylesheets=[asset("panels.css")], **options)


def widget(kind: Any, **options: Any) -> Any:
    """An input in the page's style, as wide as its cell."""
    return kind(**{"margin": 0, "stylesheets": [asset("inputs.css")], "sizing_mode": "stretch_width", **options})


def button(label: str, action: Callable[[], None], **options: Any) -> Button:
    made = widget(Button, label=label, **options)
    made.on_click(action)
    return made


def fill(
    document: Document, template: str, parts: Mapping[str, Model], settings: Sequence[Model] = (), **variables: Any
) -> None:
    """Lay a document out by a template, which embeds each part by its name.

    After a lost connection the page opens anew, with the values of the inputs `settings` in its address.
    """
    document.title = "chla explorer"
    document.theme = Theme(Path(__file__).parent / "templates/theme.yaml")
    # Bokeh's own reconnection replaces the document's models, and parts that a template embeds then go dead.
    document.config.update(reconnect_session=False, notify_connection_status=False)
    document.js_on_event(ConnectionLost, CustomJS(args={"settings": list(settings)}, code=asset("reconnect.js")))
    document.template = TEMPLATES.get_template(template)
    document.template_variables.update(variables)
    for name, part in parts.items():
        part.name = name
        document.add_root(part)


def figures(value: float) -> str:
    """To three significant digits, without an exponent."""
    return f"{Decimal(f'{value:.2e}'):,f}"


def chance(probability: float) -> str:
    """In per cent. No estimate is certain, so none reads 0% or 100%."""
    return "under 1%" if probability < 0.01 else "over 99%" if probability > 0.99 else f"{probability:.0%}"


TEMPLATES = Environment(loader=PackageLoader("chla.explorer"), autoescape=True, undefined=StrictUndefined)
TEMPLATES.filters.update(figures=figures, chance=chance)


def fragment(name: str, *arguments: Any) -> str:
    """What a macro of templates/fragments.html gives."""
    return str(getattr(TEMPLATES.get_template("fragments.html").module, name)(*arguments))


def asset(name: str) -> str:
    """The text of a style sheet or script."""
    return TEMPLATES.get_template(name).render()

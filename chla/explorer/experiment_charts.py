"""The pictures of an experiment: densities over x and y and at the slider's x, and the loss as it trains."""

from collections.abc import Sequence

import numpy as np
from bokeh.core.properties import value
from bokeh.events import DoubleTap, Pan, Tap
from bokeh.models import (
    ColumnDataSource,
    CustomJS,
    DataRange1d,
    Legend,
    LegendItem,
    LinearColorMapper,
    Range1d,
    Slider,
    Span,
)
from bokeh.palettes import interp_palette
from bokeh.plotting import figure

from chla.density import Check
from chla.explorer.experiment import X_STEP, Assessment, SimulatedDraw
from chla.explorer.page import BLUE, INK, MUTED, ORANGE, asset, chart, fragment, notice, panel, widget

#: Of the two estimators.
COLOURS = (BLUE, ORANGE)
#: More would hide the density under them.
MOST_DOTS = 300
_CURVES = ("truth", "first", "second")
_SHADES = (("#ffffff", "#c3c9cf", "#69737e"), ("#ffffff", "#93bfde", BLUE), ("#ffffff", "#f2b683", ORANGE))


class DensityCharts:
    """The browser holds p(y | x) for every x of the slider, so moving it asks nothing of a busy server."""

    def __init__(self) -> None:
        self._x = Range1d()
        self._y = Range1d()
        self._height = Range1d()
        self._grids = ColumnDataSource({name: [] for name in ("x", "y", "dw", "dh", *_CURVES)})
        self._points = ColumnDataSource({"x": [], "y": []}, name="points")
        self._rug = ColumnDataSource({"x": [], "y": []})
        self._slice = ColumnDataSource({name: [] for name in ("y", *_CURVES)}, name="slice", syncable=False)
        # As an overlay, the line moves without the pictures under it being painted again.
        self._line = Span(dimension="height", level="overlay", line_color=INK, line_width=1.5, syncable=False)
        self._shades = [
            LinearColorMapper(interp_palette(shades, 256), low=0, high=1, nan_color="white") for shades in _SHADES
        ]
        self._slider = widget(Slider, start=-3, end=3, value=1, step=X_STEP, title="x", format="0.00")
        self._slider.update(sizing_mode="stretch_width", bar_color="#d5dae0")
        self._joints = [self._joint(name, shades) for name, shades in zip(_CURVES, self._shades, strict=True)]
        self._conditionals = [
            self._conditional(name, colour) for name, colour in zip(_CURVES[1:], COLOURS, strict=True)
        ]
        self._joints[0].title.text = "Truth: p(x, y)"
        self._joints[0].scatter(source=self._rug, marker="dash", angle=np.pi / 2, size=14, color=INK, alpha=0.15)
        at_x = panel(syncable=False)

        parts = {"slider": self._slider, "grids": self._grids, "slice": self._slice, "line": self._line, "table": at_x}
        redraw = CustomJS(args=parts, code=asset("redraw.js"))
        self._slider.js_on_change("value", redraw)
        self._grids.js_on_change("data", redraw)
        self.parts = {
            "slider": self._slider,
            "at_x": at_x,
            **{f"joint_{name}": plot for name, plot in zip(_CURVES, self._joints, strict=True)},
            **{f"conditional_{name}": plot for name, plot in zip(_CURVES[1:], self._conditionals, strict=True)},
        }

    def begin(self, draw: SimulatedDraw, truth: Assessment, names: Sequence[str]) -> None:
        """Set the axes for new data."""
        left = float(draw.x[0])
        right = float(draw.x[-1])
        self._x.update(start=left, end=right)
        self._y.update(start=draw.y[0], end=draw.y[-1])
        self._height.update(start=0, end=1.3 * truth.conditional.max())
        self._slider.update(start=left, end=right, value=min(max(self._slider.value, left), right))
        X, y = draw.labelled
        self._points.data = {"x": X[:MOST_DOTS, 0], "y": y[:MOST_DOTS]}
        shown = draw.unlabelled[:MOST_DOTS, 0]
        self._rug.data = {"x": shown, "y": np.full(len(shown), draw.y[0])}
        for shades in self._shades:
            shades.high = (truth.conditional * draw.marginal).max()
        for name, joint, conditional in zip(names, self._joints[1:], self._conditionals, strict=True):
            joint.title.text = f"{name}: p(x, y)"
            conditional.title.text = f"{name}: p(y | x)"

    def show(self, draw: SimulatedDraw, answers: dict[str, Assessment]) -> None:
        """Draw the truth, and the estimators that have finished."""
        conditionals = [answer.conditional for answer in answers.values()]
        conditionals += [np.full_like(conditionals[0], np.nan)] * (len(_CURVES) - len(answers))
        dy = draw.y[1] - draw.y[0]
        self._grids.data = {
            "x": [draw.x[0] - X_STEP / 2],
            "y": [draw.y[0] - dy / 2],
            "dw": [X_STEP * len(draw.x)],
            "dh": [dy * len(draw.y)],
            "marginal": [draw.marginal],
            "tables": [[fragment("at_x", answers, x, at) for at, x in enumerate(draw.x)]],
            **{
                name: [(conditional * draw.marginal).astype(np.float32)]
                for name, conditional in zip(_CURVES, conditionals, strict=True)
            },
        }

    def _joint(self, name: str, shades: LinearColorMapper) -> figure:
        plot = chart(title="p(x, y)", x_range=self._x, y_range=self._y, x_axis_label="x", y_axis_label="y")
        plot.image(name, x="x", y="y", dw="dw", dh="dh", source=self._grids, color_mapper=shades)
        plot.scatter(source=self._points, size=3.5, color=INK, line_color=None, alpha=0.8 if name == "truth" else 0.4)
        plot.add_layout(self._line)
        plot.grid.visible = False
        follow = CustomJS(args={"slider": self._slider}, code=asset("follow.js"))
        for event in Tap, DoubleTap, Pan:
            plot.js_on_event(event, follow)
        return plot

    def _conditional(self, name: str, colour: str) -> figure:
        plot = chart(title="p(y | x)", x_range=self._y, y_range=self._height, x_axis_label="y", y_axis_label="density")
        plot.varea("y", 0, "truth", source=self._slice, color="#c3c9cf", alpha=0.7, legend_label="truth")
        plot.line("y", name, source=self._slice, color=colour, line_width=2.5, legend_label="fitted")
        return plot


class LossChart:
    """Each network's loss on held-back labels, above the loss that the truth itself has on them."""

    def __init__(self) -> None:
        self.plot = chart(
            title="Held-back loss",
            x_axis_label="training step",
            y_axis_label="loss",
            x_range=DataRange1d(start=0),
        )
        self._curves = [ColumnDataSource({"x": [], "y": []}, name=f"loss_{number}") for number in range(2)]
        self._truth = ColumnDataSource({"y": []})
        self._items = [
            LegendItem(label="network", renderers=[self.plot.line(source=curve, color=colour, line_width=2)])
            for curve, colour in zip(self._curves, COLOURS, strict=True)
        ]
        truth = self.plot.ray(0, "y", length=0, angle=0, source=self._truth, color=MUTED, line_dash="dashed")
        self.plot.add_layout(Legend(items=[*self._items, LegendItem(label="truth", renderers=[truth])]))
        self._notice = notice(self.plot, "These two are not trained in steps.")

    def begin(self, names: Sequence[str], true_loss: float, has_steps: bool) -> None:
        self._truth.data = {"y": [true_loss] if has_steps else []}
        self._notice.visible = not has_steps
        self.plot.legend.visible = has_steps
        for name, item, curve in zip(names, self._items, self._curves, strict=True):
            item.label = value(name)
            curve.data = {"x": [], "y": []}

    def add(self, number: int, check: Check) -> None:
        self._curves[number].stream({"x": [check.steps], "y": [check.validation_nll]})

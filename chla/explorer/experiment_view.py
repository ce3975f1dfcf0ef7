"""The page of simulated data: its settings, its densities over x and y and at one x, and the loss as it trains."""

import time
from collections.abc import Sequence
from functools import partial

import numpy as np
from bokeh import models
from bokeh.core.properties import value
from bokeh.document import Document
from bokeh.events import DocumentReady, DoubleTap, Pan, Tap
from bokeh.models import ColumnDataSource
from bokeh.palettes import interp_palette
from bokeh.plotting import figure

from chla import ChlaError
from chla.density import Check
from chla.explorer.experiment import (
    CHOICES,
    FRESH_POINTS,
    GROUPS,
    NETWORKS,
    X_STEP,
    Assessment,
    Experiment,
    SimulatedDraw,
    limits,
    unused_settings,
)
from chla.explorer.page import BLUE, INK, MUTED, ORANGE, asset, button, fill, fragment, notice, panel, widget
from chla.explorer.server import BackgroundJob, Post

#: Of the two estimators.
_COLOURS = (BLUE, ORANGE)
#: More would hide the density under them.
_MOST_DOTS = 300
_CURVES = ("truth", "first", "second")
_SHADES = (("#c3c9cf", "#69737e"), ("#93bfde", BLUE), ("#f2b683", ORANGE))
_PALETTES = [interp_palette(["#ffffff", *shades], 256) for shades in _SHADES]


class ExperimentView:
    """Trains once when it opens, and again at each press of Train."""

    def __init__(self, device: str, document: Document, background: BackgroundJob) -> None:
        self._device = device
        self._background = background
        self._densities = DensityCharts()
        self._losses = LossChart()
        self._advice = panel()
        self._status = panel()
        self._scores = panel()
        self._stop = button("Stop", self._halt)
        in_address = document.session_context.request.arguments
        fields = Experiment.model_fields
        self._inputs = {name: _input(name, in_address.get(name, [b""])[0].decode(errors="replace")) for name in fields}
        for each in self._inputs.values():
            each.on_change("value", lambda attr, old, new: self._check())
        document.on_event(DocumentReady, lambda _: self._train())

        train = button("Train", self._train, button_type="primary")
        parts = {"train": train, "stop": self._stop, "advice": self._advice, "status": self._status}
        parts |= {"scores": self._scores, "losses": self._losses.plot, **self._inputs, **self._densities.parts}
        hints = {name: f"{fields[name].description} Give {limits(name)}." for name in fields if name not in CHOICES}
        settings = list(self._inputs.values())
        fill(document, "simulated.html", parts, settings, groups=GROUPS, hints=hints, most_dots=_MOST_DOTS)

    def _check(self) -> Experiment | None:
        unused = unused_settings(self._inputs["estimators"].value)
        for name, each in self._inputs.items():
            each.disabled = name in unused
        try:
            experiment = Experiment.typed({name: each.value for name, each in self._inputs.items()})
        except ChlaError as error:
            self._advice.text = fragment("problem", str(error))
            return None
        self._advice.text = fragment("note", "Press Train to use the new settings.")
        return experiment

    def _train(self) -> None:
        if experiment := self._check():
            self._advice.text = ""
            self._say("note", "Starting…", is_running=True)
            self._background.start(partial(self._fit, experiment), partial(self._say, "problem"))

    def _halt(self) -> None:
        self._background.stop()
        self._say("note", "Stopped.")

    def _fit(self, experiment: Experiment, post: Post) -> None:
        """Runs off the event loop, so it touches the page only through `post`."""
        start = time.perf_counter()
        draw = SimulatedDraw(experiment)
        X, y = draw.labelled
        pair = experiment.pair(self._device)
        answers = {"Truth": draw.assess(draw.truth)}
        post(self._densities.begin, draw, answers["Truth"], list(pair))
        post(self._losses.begin, list(pair), draw.true_loss, experiment.estimators in NETWORKS)
        for number, (name, estimator) in enumerate(pair.items()):
            post(self._show, experiment, draw, answers)
            post(partial(self._say, is_running=True), "note", f"Training {name}…")
            estimator.fit(X, y, draw.unlabelled, on_check=partial(post, self._losses.add, number))
            answers = answers | {name: draw.assess(estimator)}
        post(self._show, experiment, draw, answers)
        if any(answer.has_diverged for answer in answers.values()):
            post(self._say, "problem", "Diverged. Lower the learning rate or gamma, and train again.")
        else:
            post(self._say, "note", f"Trained both in {time.perf_counter() - start:.1f} s.")

    def _show(self, experiment: Experiment, draw: SimulatedDraw, answers: dict[str, Assessment]) -> None:
        self._densities.show(draw, answers)
        self._scores.text = fragment("scores", answers, experiment, FRESH_POINTS)

    def _say(self, tone: str, sentence: str, is_running: bool = False) -> None:
        self._status.text = fragment(tone, sentence)
        self._stop.disabled = not is_running


def _input(name: str, text: str) -> models.Select | models.TextInput:
    """Numbers are typed as text, so that a bad one gets a message where a spinner would change it silently."""
    field = Experiment.model_fields[name]
    if name in CHOICES:
        choice = text if text in CHOICES[name] else field.default
        return widget(models.Select, title=field.title, value=choice, options=CHOICES[name])
    return widget(models.TextInput, title=field.title, value=text or f"{field.default:g}", max_length=20)


class DensityCharts:
    """The browser holds p(y | x) for every x of the slider, so moving it asks nothing of a busy server."""

    def __init__(self) -> None:
        self._x = models.Range1d()
        self._y = models.Range1d()
        self._height = models.Range1d()
        self._grids = ColumnDataSource({name: [] for name in ("x", "y", "dw", "dh", *_CURVES)})
        self._points = ColumnDataSource({"x": [], "y": []}, name="points")
        self._rug = ColumnDataSource({"x": [], "y": []})
        self._slice = ColumnDataSource({name: [] for name in ("y", *_CURVES)}, name="slice", syncable=False)
        # As an overlay, the line moves without the pictures under it being painted again.
        self._line = models.Span(dimension="height", level="overlay", line_color=INK, line_width=1.5, syncable=False)
        self._shades = [models.LinearColorMapper(palette, low=0, nan_color="white") for palette in _PALETTES]
        self._slider = widget(models.Slider, start=-3, end=3, value=1, step=X_STEP, title="x", format="0.00")
        self._slider.bar_color = "#d5dae0"
        self._joints = list(map(self._joint, _CURVES, self._shades))
        self._conditionals = list(map(self._conditional, _CURVES[1:], _COLOURS))
        self._joints[0].title.text = "Truth: p(x, y)"
        self._joints[0].scatter(source=self._rug, marker="dash", angle=np.pi / 2, size=14, color=INK, alpha=0.15)
        at_x = panel(syncable=False)

        parts = {"slider": self._slider, "grids": self._grids, "slice": self._slice, "line": self._line, "table": at_x}
        redraw = models.CustomJS(args=parts, code=asset("redraw.js"))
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
        left, right = draw.x[[0, -1]].tolist()
        self._x.update(start=left, end=right)
        self._y.update(start=draw.y[0], end=draw.y[-1])
        self._height.update(start=0, end=1.3 * truth.conditional.max())
        self._slider.update(start=left, end=right, value=min(max(self._slider.value, left), right))
        X, y = draw.labelled
        self._points.data = {"x": X[:_MOST_DOTS, 0], "y": y[:_MOST_DOTS]}
        shown = draw.unlabelled[:_MOST_DOTS, 0]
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

    def _joint(self, name: str, shades: models.LinearColorMapper) -> figure:
        plot = figure(title="p(x, y)", x_range=self._x, y_range=self._y, x_axis_label="x", y_axis_label="y", tools=[])
        plot.image(name, x="x", y="y", dw="dw", dh="dh", source=self._grids, color_mapper=shades)
        plot.scatter(source=self._points, size=3.5, color=INK, line_color=None, alpha=0.8 if name == "truth" else 0.4)
        plot.add_layout(self._line)
        plot.grid.visible = False
        follow = models.CustomJS(args={"slider": self._slider}, code=asset("follow.js"))
        for event in Tap, DoubleTap, Pan:
            plot.js_on_event(event, follow)
        return plot

    def _conditional(self, name: str, colour: str) -> figure:
        plot = figure(x_range=self._y, y_range=self._height, x_axis_label="y", y_axis_label="density", tools=[])
        plot.title.text = "p(y | x)"
        plot.varea("y", 0, "truth", source=self._slice, color="#c3c9cf", alpha=0.7, legend_label="truth")
        plot.line("y", name, source=self._slice, color=colour, line_width=2.5, legend_label="fitted")
        return plot


class LossChart:
    """Each network's loss on held-back labels, above the loss that the truth itself has on them."""

    def __init__(self) -> None:
        self.plot = figure(title="Held-back loss", x_axis_label="training step", y_axis_label="loss", tools=[])
        self.plot.x_range.start = 0
        self._curves = [ColumnDataSource({"x": [], "y": []}, name=f"loss_{number}") for number in range(2)]
        self._truth = ColumnDataSource({"y": []})
        self._items = [
            models.LegendItem(label="network", renderers=[self.plot.line(source=curve, color=colour, line_width=2)])
            for curve, colour in zip(self._curves, _COLOURS, strict=True)
        ]
        truth = self.plot.ray(0, "y", length=0, angle=0, source=self._truth, color=MUTED, line_dash="dashed")
        self.plot.add_layout(models.Legend(items=[*self._items, models.LegendItem(label="truth", renderers=[truth])]))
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

"""The page of simulated data: two estimators are trained on one draw of points, and measured against the truth."""

import time
import tomllib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from bokeh import models
from bokeh.core.properties import value
from bokeh.events import DocumentReady, DoubleTap, Pan, Tap
from bokeh.models import ColumnDataSource, Div
from bokeh.palettes import interp_palette
from bokeh.plotting import figure

from chla import ChlaError, density
from chla.density import Check, DensityEstimator, Prediction, Simulator
from chla.explorer.page import BLUE, INK, MUTED, ORANGE, Post, Tab, button, fragment, script

SIMULATORS: dict[str, Callable[[], Simulator]] = {
    "A fork with two modes": density.BimodalSimulator,
    "A wave with growing noise": density.HeteroscedasticSimulator,
    "A rise with skewed noise": density.SkewedSimulator,
    "A mixture of five Gaussians": density.MixtureSimulator,
}
MIXTURES = "MDN and WMDN"
CLASSICAL = "Linear Gaussian and kernel estimate"
#: Each choice's family of networks, and its names without and with WLR.
NETWORKS: dict[str, tuple[type[density.NeuralEstimator], tuple[str, str]]] = {
    MIXTURES: (density.MDN, ("MDN", "WMDN")),
    "UMAL, without and with WLR": (density.UMAL, ("UMAL", "UMAL with WLR")),
    "Histogram, without and with WLR": (density.Histogram, ("Histogram", "Histogram with WLR")),
    "Flow, without and with WLR": (density.Flow, ("Flow", "Flow with WLR")),
}
CHOICES = {"simulator": list(SIMULATORS), "estimators": [*NETWORKS, CLASSICAL]}
SETTINGS = tomllib.loads(Path(__file__).with_name("settings.toml").read_text(encoding="utf-8"))
_X_STEP = 0.02  # Between the values of x at which p(y | x) is drawn.
_Y_VALUES = 240
_MOST_DOTS = 300  # More would hide the density under them.
_DIVERGED = 3.0  # A mean distance in standard deviations of y. A fit that ignores x stays under 1.2.
#: The pale and the full colour of the truth, and of the two estimators.
_SHADES = {"truth": ("#c3c9cf", "#69737e"), "first": ("#93bfde", BLUE), "second": ("#f2b683", ORANGE)}


def used_settings(estimators: str) -> set[str]:
    if estimators == CLASSICAL:
        return {*CHOICES, "labels", "seed"}
    return set(SETTINGS) if estimators == MIXTURES else set(SETTINGS) - {"components"}


def typed_settings(texts: Mapping[str, str]) -> dict[str, Any]:
    """Those that the chosen pair uses. Raises a sentence for each number that is not within its limits."""
    settings: dict[str, Any] = {name: texts[name] for name in CHOICES}
    faults = []
    for name in sorted(used_settings(texts["estimators"]) - set(CHOICES)):
        kind = type(SETTINGS[name]["default"])
        least, most = SETTINGS[name]["limits"]
        try:
            settings[name] = kind(texts[name])
        except ValueError:
            settings[name] = np.nan
        if not least <= settings[name] <= most:
            allowed = f"a {'whole ' if kind is int else ''}number from {least} to {most}"
            faults.append(f"{SETTINGS[name]['title']} must be {allowed}, not “{texts[name]}”.")
    if faults:
        raise ChlaError(" ".join(faults))
    return settings


def estimator_pair(settings: Mapping[str, Any], device: str) -> dict[str, DensityEstimator]:
    """By name. Two networks differ in gamma alone."""
    if settings["estimators"] == CLASSICAL:
        kernel = density.ConditionalKDE(seed=settings["seed"])
        return {"Linear Gaussian": density.LinearGaussian(), "Kernel estimate": kernel}
    family, (plain, with_wlr) = NETWORKS[settings["estimators"]]
    shared = {name: settings[name] for name in settings.keys() - {*CHOICES, "labels", "unlabelled", "layers", "width"}}
    # One feature leaves no direction to choose, so WLR needs no first fit, and both get the same budget.
    shared |= {"hidden": (settings["width"],) * settings["layers"], "patience": 150, "relevance_graph": False}
    network = partial(family.preset, "single", device=device, **shared)
    return {plain: network(gamma=0.0), with_wlr: network()}


class SimulatedDraw:
    """One draw of labelled, unlabelled and fresh points, and the grid `x`, `y` on which densities are drawn."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.truth = SIMULATORS[settings["simulator"]]()
        # Three seeds for each of the page's, so that no fresh point is ever one that was learned from.
        self.labelled = self.truth.sample(settings["labels"], 3 * settings["seed"])
        self.unlabelled, _ = self.truth.sample(settings.get("unlabelled", 0), 3 * settings["seed"] + 1)
        self.fresh = self.truth.sample(1000, 3 * settings["seed"] + 2)
        many_x, many_y = self.truth.sample(5000)
        first_step, last_step = np.rint(np.quantile(many_x, [0.003, 0.997]).round(1) / _X_STEP)
        self.x = _X_STEP * np.arange(first_step, last_step + 1)
        bottom, top = np.quantile(many_y, [0.003, 0.997])
        self.y = np.linspace(bottom - 0.1 * (top - bottom), top + 0.1 * (top - bottom), _Y_VALUES)
        self.marginal = self.truth.marginal_density(self.x[:, None])


class Assessment:
    """What a fitted estimator, or the truth itself, says on a draw's grid, and how it scores on the fresh points."""

    def __init__(self, draw: SimulatedDraw, model: DensityEstimator | Simulator) -> None:
        X, y = draw.fresh
        on_fresh = model.predict_distribution(X)
        self.nll = -float(on_fresh.log_prob(y).mean())
        if not np.isfinite(self.nll):
            raise ChlaError("Training diverged. Lower the learning rate or gamma, and train again.")
        self.distance = float(wasserstein(on_fresh, draw.truth.predict_distribution(X)).mean())
        self.has_diverged = not self.distance < _DIVERGED * y.std()
        on_grid = model.predict_distribution(draw.x[:, None])
        self.conditional = np.exp(on_grid.log_prob(draw.y[:, None]))  # p(y | x), shape (y, x).
        self.mean = on_grid.mean()
        self.interval = on_grid.quantile([0.05, 0.95]).T
        self.distances = wasserstein(on_grid, draw.truth.predict_distribution(draw.x[:, None]))


def wasserstein(first: Prediction, second: Prediction) -> np.ndarray:
    """The W1 distance at each row: the area between two CDFs, in the units of y."""
    ends = np.concatenate([each.quantile([1e-4, 1 - 1e-4]) for each in (first, second)])
    y = np.linspace(ends.min(0), ends.max(0), _Y_VALUES)
    return np.trapezoid(np.abs(first.cdf(y) - second.cdf(y)), y, axis=0)


class ExperimentView:
    """Trains once when it opens, and again at each press of Train."""

    def __init__(self, device: str, tab: Tab) -> None:
        self._device = device
        self._tab = tab
        self._charts = ExperimentCharts()
        self._advice = Div()
        self._status = Div()
        self._stop = button("Stop", self._halt)
        self._inputs = {}
        for name, setting in SETTINGS.items():
            # After a lost connection the page opens anew, with the settings in its address.
            text = tab.document.session_context.request.arguments.get(name, [b""])[0].decode(errors="replace")
            if name in CHOICES:
                made = models.Select(value=text if text in CHOICES[name] else CHOICES[name][0], options=CHOICES[name])
            else:  # As text, a bad number gets a message where a spinner would change it silently.
                made = models.TextInput(value=text or f"{setting['default']:g}", max_length=20)
            made.update(title=setting["title"], tags=["setting"])
            made.on_change("value", lambda attr, old, new: self._check())
            self._inputs[name] = made
        tab.document.on_event(DocumentReady, lambda _: self._train())
        parts = {"train": button("Train", self._train, button_type="primary"), "stop": self._stop}
        parts |= {"advice": self._advice, "status": self._status, **self._inputs, **self._charts.parts}
        tab.lay_out("simulated.html", parts, settings=SETTINGS, most_dots=_MOST_DOTS)

    def _check(self) -> dict[str, Any] | None:
        for name, each in self._inputs.items():
            each.disabled = name not in used_settings(self._inputs["estimators"].value)
        try:
            settings = typed_settings({name: each.value for name, each in self._inputs.items()})
        except ChlaError as error:
            self._advice.text = fragment("problem", str(error))
            return None
        self._advice.text = fragment("note", "Press Train to use the new settings.")
        return settings

    def _train(self) -> None:
        if settings := self._check():
            self._advice.text = ""
            self._say("progress", "Starting…")
            self._tab.start(partial(self._fit, settings), partial(self._say, "problem"))

    def _halt(self) -> None:
        self._tab.stop()
        self._say("note", "Stopped.")

    def _fit(self, settings: dict[str, Any], post: Post) -> None:
        """Runs off the event loop, so it touches the page only through `post`."""
        start = time.perf_counter()
        draw = SimulatedDraw(settings)
        X, y = draw.labelled
        pair = estimator_pair(settings, self._device)
        answers = {"Truth": Assessment(draw, draw.truth)}
        post(self._charts.begin, draw, answers["Truth"], list(pair), settings["estimators"] in NETWORKS)
        post(self._charts.show, draw, answers, settings)
        for number, (name, estimator) in enumerate(pair.items()):
            post(self._say, "progress", f"Training {name}…")
            estimator.fit(X, y, draw.unlabelled, on_check=partial(post, self._charts.add_loss, number))
            answers = answers | {name: Assessment(draw, estimator)}
            post(self._charts.show, draw, answers, settings)
        if any(answer.has_diverged for answer in answers.values()):
            raise ChlaError("Diverged. Lower the learning rate or gamma, and train again.")
        post(self._say, "note", f"Trained both in {time.perf_counter() - start:.1f} s.")

    def _say(self, tone: str, sentence: str) -> None:
        self._status.text = fragment(tone, sentence)
        self._stop.disabled = tone != "progress"


class ExperimentCharts:
    """The densities over x and y and at one x, the loss on held-back labels as it falls, and the scores.

    The browser holds p(y | x) for every x of the slider, so moving it asks nothing of a busy server.
    """

    def __init__(self) -> None:
        self._grids = ColumnDataSource({name: [] for name in ("x", "y", "dw", "dh", *_SHADES)})
        self._points = ColumnDataSource({"x": [], "y": []})
        self._rug = ColumnDataSource({"x": [], "y": []})
        at_x = ColumnDataSource({name: [] for name in ("y", *_SHADES)}, name="slice", syncable=False)
        # As an overlay, the line moves without the pictures under it being painted again.
        line = models.Span(dimension="height", level="overlay", line_color=INK, line_width=1.5, syncable=False)
        slider = models.Slider(start=-3, end=3, value=1, step=_X_STEP, title="x", format="0.00", bar_color="#d5dae0")
        table = Div(syncable=False)
        redraw = script("redraw.js", slider=slider, grids=self._grids, slice=at_x, line=line, table=table)
        slider.js_on_change("value", redraw)
        self._grids.js_on_change("data", redraw)
        losses = figure(title="Held-back loss", x_axis_label="training step", y_axis_label="loss", tools=[])
        losses.x_range.start = 0
        self.parts = {"slider": slider, "at_x": table, "losses": losses, "scores": Div()}
        self._x, self._y, self._height = (models.Range1d() for _ in range(3))
        self._mappers = []
        self._losses: list[ColumnDataSource] = []
        for name, (pale, colour) in _SHADES.items():
            shades = models.LinearColorMapper(interp_palette(["#ffffff", pale, colour], 256), low=0, nan_color="white")
            self._mappers.append(shades)
            joint = figure(x_range=self._x, y_range=self._y, x_axis_label="x", y_axis_label="y", tools=[])
            joint.title.text = "p(x, y)"  # A title that begins empty gets no room later.
            joint.image(name, x="x", y="y", dw="dw", dh="dh", source=self._grids, color_mapper=shades)
            joint.scatter(source=self._points, size=3.5, color=INK, line_color=None, alpha=0.5)
            joint.add_layout(line)
            joint.grid.visible = False
            for event in Tap, DoubleTap, Pan:
                joint.js_on_event(event, script("follow.js", slider=slider))
            self.parts[f"joint_{name}"] = joint
            if name == "truth":
                joint.title.text = "Truth: p(x, y)"
                joint.scatter(source=self._rug, marker="dash", angle=np.pi / 2, size=14, color=INK, alpha=0.15)
                continue
            plot = figure(x_range=self._y, y_range=self._height, x_axis_label="y", y_axis_label="density", tools=[])
            plot.title.text = "p(y | x)"
            plot.varea("y", 0, "truth", source=at_x, color="#c3c9cf", alpha=0.7, legend_label="truth")
            plot.line("y", name, source=at_x, color=colour, line_width=2.5, legend_label="fitted")
            self.parts[f"conditional_{name}"] = plot
            self._losses.append(ColumnDataSource({"x": [], "y": []}, name=f"loss_{len(self._losses)}"))
            losses.line(source=self._losses[-1], color=colour, line_width=2, legend_label=name)
        self._true_loss = ColumnDataSource({"y": []})
        losses.ray(0, "y", 0, 0, source=self._true_loss, color=MUTED, line_dash="dashed", legend_label="truth")

    def begin(self, draw: SimulatedDraw, truth: Assessment, names: Sequence[str], has_steps: bool) -> None:
        """Set the axes and titles for new data."""
        left, right = draw.x[[0, -1]].tolist()
        self._x.update(start=left, end=right)
        self._y.update(start=draw.y[0], end=draw.y[-1])
        self._height.update(start=0, end=1.3 * truth.conditional.max())
        slider = self.parts["slider"]
        slider.update(start=left, end=right, value=min(max(slider.value, left), right))
        X, y = draw.labelled
        self._points.data = {"x": X[:_MOST_DOTS, 0], "y": y[:_MOST_DOTS]}
        shown = draw.unlabelled[:_MOST_DOTS, 0]
        self._rug.data = {"x": shown, "y": np.full(len(shown), draw.y[0])}
        for shades in self._mappers:
            shades.high = (truth.conditional * draw.marginal).max()
        losses = self.parts["losses"]
        losses.title.text = "Held-back loss" if has_steps else "These two are not trained in steps"
        self._true_loss.data = {"y": [-draw.truth.predict_distribution(X).log_prob(y).mean()]}
        for number, part in enumerate(["first", "second"]):
            self.parts[f"joint_{part}"].title.text = f"{names[number]}: p(x, y)"
            self.parts[f"conditional_{part}"].title.text = f"{names[number]}: p(y | x)"
            losses.legend.items[number].label = value(names[number])
            self._losses[number].data = {"x": [], "y": []}

    def add_loss(self, number: int, check: Check) -> None:
        self._losses[number].stream({"x": [check.steps], "y": [check.validation_nll]})

    def show(self, draw: SimulatedDraw, answers: dict[str, Assessment], settings: Mapping[str, Any]) -> None:
        """Draw the truth, and the estimators that have finished."""
        joints = np.full((len(_SHADES), len(draw.y), len(draw.x)), np.nan, np.float32)
        joints[: len(answers)] = [answer.conditional * draw.marginal for answer in answers.values()]
        dy = draw.y[1] - draw.y[0]
        row = {
            "x": draw.x[0] - _X_STEP / 2,
            "y": draw.y[0] - dy / 2,
            "dw": _X_STEP * len(draw.x),
            "dh": dy * len(draw.y),
        }
        row |= {"marginal": draw.marginal, **dict(zip(_SHADES, joints, strict=True))}
        row["tables"] = [fragment("at_x", answers, x, at) for at, x in enumerate(draw.x)]
        self._grids.data = {name: [cell] for name, cell in row.items()}
        self.parts["scores"].text = fragment("scores", answers, settings, len(draw.fresh[1]))

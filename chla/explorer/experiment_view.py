"""What happens in the page of simulated data."""

import time
from collections.abc import Callable, Mapping
from functools import partial

from bokeh.document import Document
from bokeh.events import DocumentReady
from bokeh.models import Select, TextInput

from chla import ChlaError
from chla.explorer.experiment import (
    CHOICES,
    FRESH_POINTS,
    GROUPS,
    NETWORKS,
    Assessment,
    Experiment,
    SimulatedDraw,
    limits,
    unused_settings,
)
from chla.explorer.experiment_charts import MOST_DOTS, DensityCharts, LossChart
from chla.explorer.page import button, fill, fragment, panel, widget
from chla.explorer.server import BackgroundJob, Post


class ExperimentView:
    """Trains once when it opens, and again at each press of Train."""

    def __init__(self, device: str, document: Document, background: BackgroundJob) -> None:
        self._device = device
        self._background = background
        in_address = document.session_context.request.arguments
        self._controls = SettingsForm(
            {name: values[0].decode(errors="replace") for name, values in in_address.items()}, self._check
        )
        self._densities = DensityCharts()
        self._losses = LossChart()
        self._advice = panel()
        self._status = panel()
        self._scores = panel()
        train = button("Train", self._train, button_type="primary", sizing_mode="stretch_width")
        self._stop = button("Stop", self._halt, sizing_mode="stretch_width")
        document.on_event(DocumentReady, lambda _: self._train())
        parts = {"train": train, "stop": self._stop, "advice": self._advice, "status": self._status}
        parts |= {"scores": self._scores, "losses": self._losses.plot, **self._controls.inputs, **self._densities.parts}
        settings = list(self._controls.inputs.values())
        fill(document, "simulated.html", parts, settings, groups=GROUPS, hints=_hints(), most_dots=MOST_DOTS)

    def _check(self) -> Experiment | None:
        try:
            experiment = self._controls.experiment()
        except ChlaError as error:
            self._advice.text = fragment("problem", str(error))
            return None
        self._advice.text = fragment("note", "Press Train to use the new settings.")
        return experiment

    def _train(self) -> None:
        if experiment := self._check():
            self._advice.text = ""
            self._stop.disabled = False
            self._say("Starting…")
            self._background.start(partial(self._fit, experiment), partial(self._end, "problem"))

    def _halt(self) -> None:
        self._background.stop()
        self._end("note", "Stopped.")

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
            post(self._say, f"Training {name}…")
            estimator.fit(X, y, draw.unlabelled, on_check=partial(post, self._losses.add, number))
            answers = answers | {name: draw.assess(estimator)}
        post(self._show, experiment, draw, answers)
        if any(answer.has_diverged for answer in answers.values()):
            post(self._end, "problem", "Diverged. Lower the learning rate or gamma, and train again.")
        else:
            post(self._end, "note", f"Trained both in {time.perf_counter() - start:.1f} s.")

    def _show(self, experiment: Experiment, draw: SimulatedDraw, answers: dict[str, Assessment]) -> None:
        self._densities.show(draw, answers)
        self._scores.text = fragment("scores", answers, experiment, FRESH_POINTS)

    def _say(self, sentence: str) -> None:
        self._status.text = fragment("note", sentence)

    def _end(self, tone: str, sentence: str) -> None:
        self._status.text = fragment(tone, sentence)
        self._stop.disabled = True


class SettingsForm:
    """Numbers are typed as text, so that a bad one gets a message where a spinner would change it silently."""

    def __init__(self, first_values: Mapping[str, str], on_change: Callable[[], object]) -> None:
        self.inputs = {name: _input(name, first_values.get(name)) for name in Experiment.model_fields}
        for each in self.inputs.values():
            each.on_change("value", lambda attr, old, new: on_change())
        self.inputs["estimators"].on_change("value", lambda attr, old, new: self._disable_unused())
        self._disable_unused()

    def experiment(self) -> Experiment:
        return Experiment.typed({name: each.value for name, each in self.inputs.items()})

    def _disable_unused(self) -> None:
        unused = unused_settings(self.inputs["estimators"].value)
        for name, each in self.inputs.items():
            each.disabled = name in unused


def _hints() -> dict[str, str]:
    """What each number means, and its limits."""
    fields = Experiment.model_fields.items()
    return {name: f"{field.description} Give {limits(name)}." for name, field in fields if name not in CHOICES}


def _input(name: str, text: str | None) -> Select | TextInput:
    field = Experiment.model_fields[name]
    options = {"title": field.title, "sizing_mode": "stretch_width"}
    if name in CHOICES:
        return widget(Select, value=text if text in CHOICES[name] else field.default, options=CHOICES[name], **options)
    return widget(TextInput, value=text or f"{field.default:g}", max_length=20, **options)

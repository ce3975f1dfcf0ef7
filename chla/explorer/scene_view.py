"""What happens in the page of a scene."""

from functools import partial
from typing import Any

from bokeh.document import Document
from bokeh.events import DocumentReady, DoubleTap, Tap, ValueSubmit
from bokeh.models import TextInput

from chla import MapColours
from chla.explorer.page import fill, fragment, panel, widget
from chla.explorer.scene_charts import ASPECT, DistributionChart, SceneMap, SpectrumChart
from chla.explorer.scene_pixels import PixelDetails, SceneEstimates, pixel_at, typed_position
from chla.explorer.server import BackgroundJob, Post


class SceneView:
    """Shows the pixel that is clicked or typed. Methods that take `post` run off the event loop."""

    def __init__(self, estimates: SceneEstimates, document: Document, background: BackgroundJob) -> None:
        colours = MapColours()
        self._estimates = estimates
        self._background = background
        self._map = SceneMap(estimates, colours)
        self._spectrum = SpectrumChart(estimates.quantity)
        self._distribution = DistributionChart(estimates.thresholds.values())
        self._summary = panel()
        self._samples = panel()
        self._message = panel()
        place = widget(TextInput, placeholder="Go to latitude, longitude", max_length=60, sizing_mode="stretch_width")
        place.on_event(ValueSubmit, self._typed)
        for event in Tap, DoubleTap:  # Bokeh takes a quick second click for a double one, wherever it falls.
            self._map.plot.on_event(event, self._clicked)
        document.on_event(DocumentReady, lambda _: background.start(self._begin, self._complain))
        parts = {"summary": self._summary, "samples": self._samples, "message": self._message, "place": place}
        parts |= {"distribution": self._distribution.plot, "spectrum_chart": self._spectrum.plot, **self._map.parts}
        time = estimates.scene["time"].dt.strftime("%Y-%m-%d %H:%M").item()
        fill(document, "scene.html", parts, estimates=estimates, time=time, colours=colours, aspect=ASPECT)

    def _clicked(self, event: Any) -> None:
        if at := self._estimates.swath.pixel(event.x, event.y):
            self._background.start(partial(self._read, at), self._complain)

    def _typed(self, event: Any) -> None:
        self._background.start(partial(self._find, event.value), self._complain)

    def _begin(self, post: Post) -> None:
        self._read(self._estimates.example(), post)

    def _find(self, text: str, post: Post) -> None:
        at = pixel_at(self._estimates.scene, self._estimates.swath, *typed_position(text))
        post(self._map.close_up, *at)
        self._read(at, post)

    def _read(self, at: tuple[int, int], post: Post) -> None:
        post(self._map.mark, *at)
        post(self._fade, 0.35)
        post(self._show, self._estimates.pixel(*at))

    def _fade(self, opacity: float) -> None:
        """A full frame takes most of a second to read, and the last pixel's values must not pass for this one's."""
        for part in self._summary, self._samples, self._distribution.plot, self._spectrum.plot:
            part.styles = {"opacity": str(opacity), "transition": "opacity 0.1s 0.15s" if opacity < 1 else "none"}

    def _show(self, pixel: PixelDetails) -> None:
        self._fade(1)
        self._distribution.show(pixel)
        self._spectrum.show(pixel)
        self._message.text = ""
        self._samples.text = fragment("samples", pixel, self._estimates)
        self._summary.text = fragment("summary", pixel, self._estimates)

    def _complain(self, sentence: str) -> None:
        self._message.text = fragment("problem", sentence)

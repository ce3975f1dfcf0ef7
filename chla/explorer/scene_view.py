"""The page of a scene: its map, and the distribution and spectrum of the pixel that is clicked or typed."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
from bokeh import models
from bokeh.document import Document
from bokeh.events import DocumentReady, DoubleTap, RangesUpdate, Tap, ValueSubmit
from bokeh.models import ColumnDataSource
from bokeh.plotting import figure

from chla import MapColours
from chla.explorer.page import BLUE, INK, MUTED, ORANGE, button, chance, figures, fill, fragment, notice, panel, widget
from chla.explorer.scene_pixels import PixelDetails, SceneEstimates, pixel_at, typed_position
from chla.explorer.server import BackgroundJob, Post

#: The ranges of x and of y.
Box = tuple[tuple[float, float], tuple[float, float]]
#: Of the map's width to its height.
_ASPECT = 1.15
_LAYERS = {"chla_median": "Median", "chla_lower": "Lower bound", "chla_upper": "Upper bound"}
_MOST_PIXELS = 1000  # Along each side of a picture.
_CLOSE_UP_PIXELS = 120
_NO_BARS = dict.fromkeys(["left", "right", "height", "colour", "tip"], ())
_PALE_BLUE = "#b4d0e5"
_AXIS_LABELS = {"Rrs": "Rrs (sr⁻¹)", "rhot": "top-of-atmosphere reflectance"}


class SceneView:
    """Methods that take `post` run off the event loop."""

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
        place = widget(models.TextInput, placeholder="Go to latitude, longitude", max_length=60)
        place.on_event(ValueSubmit, lambda event: self._start(self._find, event.value))
        for event in Tap, DoubleTap:  # Bokeh takes a quick second click for a double one, wherever it falls.
            self._map.plot.on_event(event, self._clicked)
        document.on_event(DocumentReady, lambda _: self._start(self._read, estimates.example()))
        parts = {"summary": self._summary, "samples": self._samples, "message": self._message, "place": place}
        parts |= {"distribution": self._distribution.plot, "spectrum_chart": self._spectrum.plot, **self._map.parts}
        time = estimates.scene["time"].dt.strftime("%Y-%m-%d %H:%M").item()
        fill(document, "scene.html", parts, estimates=estimates, time=time, colours=colours, aspect=_ASPECT)

    def _clicked(self, event: Any) -> None:
        if at := self._estimates.swath.pixel(event.x, event.y):
            self._start(self._read, at)

    def _start(self, job: Callable[[Any, Post], None], place: object) -> None:
        self._background.start(partial(job, place), self._complain)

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


class SceneMap:
    """A picture of the whole scene, under one of the part in view. The browser gets only the pixels it can show."""

    def __init__(self, estimates: SceneEstimates, colours: MapColours) -> None:
        self._estimates = estimates
        self._swath = estimates.swath
        self._colours = colours
        width = self._swath.shape[1] * self._swath.dx
        height = self._swath.shape[0] * self._swath.dy
        self._whole = _box(width / 2, height / 2, max(abs(height), abs(width) / _ASPECT))
        self._view = self._whole

        x, y = (models.Range1d(start, end) for start, end in self._whole)
        wheel = models.WheelZoomTool(maintain_focus=False)
        tools = [models.PanTool(), wheel]
        self.plot = figure(x_range=x, y_range=y, x_axis_type=None, y_axis_type=None, min_border=0, tools=tools)
        self.plot.toolbar.active_scroll = wheel
        self._layer = widget(models.RadioButtonGroup, labels=list(_LAYERS.values()), active=0, sizing_mode=None)
        self._overview = ColumnDataSource()
        self._detail = ColumnDataSource(name="detail")
        self._thinning = panel()
        self._draw()

        mapper = models.LinearColorMapper(colours.palette, low=-0.5, high=len(colours.palette) - 0.5)
        for source in self._overview, self._detail:
            self.plot.image("image", x="x", y="y", dw="dw", dh="dh", source=source, color_mapper=mapper)
        self._chosen = ColumnDataSource({"x": [], "y": []})
        outline = {"source": self._chosen, "fill_color": None}
        self.plot.scatter(size=22, line_color="white", line_width=5, **outline)
        self.plot.scatter(size=22, line_color=INK, line_width=2, **outline)
        self.plot.rect("x", "y", abs(self._swath.dx), abs(self._swath.dy), line_color=INK, **outline)
        self.plot.add_layout(models.ScaleBar(range=x, unit="m"))
        self.plot.on_event(RangesUpdate, self._moved)
        self._layer.on_change("active", lambda attr, old, new: self._draw())
        self.parts = {
            "map": self.plot,
            "layer": self._layer,
            "thinning": self._thinning,
            "zoom_in": button("+", lambda: self._zoom(1 / 2), sizing_mode=None),
            "zoom_out": button("\N{MINUS SIGN}", lambda: self._zoom(2), sizing_mode=None),
            "zoom_all": button("Whole scene", lambda: self._look(self._whole), sizing_mode=None),
        }

    def mark(self, row: int, column: int) -> None:
        x, y = self._swath.place(row, column)
        self._chosen.data = {"x": [x], "y": [y]}

    def close_up(self, row: int, column: int) -> None:
        """Centre on a pixel. This never zooms out."""
        bottom, top = self._view[1]
        height = min(_CLOSE_UP_PIXELS * abs(self._swath.dy), top - bottom)
        self._look(_box(*self._swath.place(row, column), height))

    def _zoom(self, factor: float) -> None:
        (left, right), (bottom, top) = self._view
        self._look(_box((left + right) / 2, (bottom + top) / 2, factor * (top - bottom)))

    def _look(self, view: Box) -> None:
        self._view = view
        for axis, (start, end) in zip((self.plot.x_range, self.plot.y_range), view, strict=True):
            axis.update(start=start, end=end)
        self._draw_detail()

    def _moved(self, event: Any) -> None:
        self._view = (event.x0, event.x1), (event.y0, event.y1)
        self._draw_detail()

    def _draw(self) -> None:
        self._overview.data = self._picture(*self._swath.visible(*self._whole, _MOST_PIXELS))
        self._draw_detail()

    def _draw_detail(self) -> None:
        rows, columns = self._swath.visible(*self._view, _MOST_PIXELS)
        self._detail.data = self._picture(rows, columns)
        self._thinning.text = fragment("thinning", rows.step)

    def _picture(self, rows: range, columns: range) -> dict[str, Any]:
        """An image glyph's data."""
        if not (rows and columns):
            return {name: [] for name in ("image", "x", "y", "dw", "dh")}
        shown_rows, bottom, height = _along_axis(rows, self._swath.shape[0], self._swath.dy)
        shown_columns, left, width = _along_axis(columns, self._swath.shape[1], self._swath.dx)
        shown = np.ix_(shown_rows, shown_columns)
        layer = self._estimates.layers[list(_LAYERS)[self._layer.active]]
        image = self._colours.indices(layer[shown], self._estimates.flag[shown])
        return {"image": [image], "x": [left], "y": [bottom], "dw": [width], "dh": [height]}


def _along_axis(cells: range, pixels: int, metres: float) -> tuple[np.ndarray, float, float]:
    """The middle pixel of each of a picture's cells, in the page's order; then the picture's start and length."""
    middles = np.minimum(np.add(cells, cells.step // 2), pixels - 1)
    start, end = sorted([cells[0] * metres, (cells[-1] + cells.step) * metres])
    return middles if metres > 0 else middles[::-1], start, end - start


def _box(x: float, y: float, height: float) -> Box:
    """The view with this centre."""
    return (x - _ASPECT * height / 2, x + _ASPECT * height / 2), (y - height / 2, y + height / 2)


class DistributionChart:
    """Chlorophyll-a on a log axis, with its interval, the thresholds, and the measurements of similar samples."""

    def __init__(self, thresholds: Collection[float]) -> None:
        plot = figure(
            x_axis_type="log",
            x_range=models.Range1d(1, 100),
            y_range=models.Range1d(0, 1.2),
            y_axis_type=None,
            tools=[],
        )
        self.plot = plot
        self._ticker = models.FixedTicker(ticks=[])
        plain = models.CustomJSTickFormatter(code="return String(tick)")
        plot.xaxis.update(axis_label="chlorophyll-a (mg m⁻³)", ticker=self._ticker, formatter=plain)
        plot.grid.visible = False
        self._bars = ColumnDataSource(dict(_NO_BARS), name="bars")
        self._measured = ColumnDataSource({"x": []})
        self._notice = notice(plot, "This pixel has no estimate.")
        bars = plot.quad("left", "right", "height", 0, source=self._bars, color="colour", line_width=0.5)
        plot.add_tools(models.HoverTool(renderers=[bars], mode="vline", tooltips="@tip", attachment="above"))
        limits = ColumnDataSource({"x": list(thresholds), "text": [f"{value:g}" for value in thresholds]})
        self._axis_and_thresholds = [
            plot.xaxis[0],
            plot.segment("x", 0, "x", 1.08, source=limits, color=INK, line_dash="dashed"),
            plot.text("x", 1.08, "text", source=limits, text_align="center", text_color=INK),
        ]
        plot.scatter("x", 0.05, source=self._measured, size=10, fill_color=ORANGE, line_color="white")

    def show(self, pixel: PixelDetails) -> None:
        measured = pixel.similar["chla"].tolist()
        self._measured.data = {"x": measured}
        self._notice.visible = pixel.is_blank
        for part in self._axis_and_thresholds:
            part.visible = not pixel.is_blank
        if pixel.is_blank:
            self._bars.data = dict(_NO_BARS)
            return
        bins = pixel.histogram()
        inside = np.sqrt(bins["left"] * bins["right"]).between(pixel.layers["chla_lower"], pixel.layers["chla_upper"])
        self._bars.data = {
            "left": bins["left"].tolist(),
            "right": bins["right"].tolist(),
            "height": (bins["mass"] / bins["mass"].max()).tolist(),
            "colour": np.where(inside, BLUE, _PALE_BLUE).tolist(),
            "tip": [f"Chance of more than {figures(each.left)}: {chance(each.above)}" for each in bins.itertuples()],
        }
        shown = [*bins["left"], *bins["right"], *measured]
        low = min(shown) / 1.5
        high = max(shown) * 1.5
        self.plot.x_range.update(start=low, end=high)
        steps = (1, 2, 5) if high / low < 3000 else (1,)
        self._ticker.ticks = [float(f"{step}e{power}") for power in range(-6, 7) for step in steps]


class SpectrumChart:
    """Rrs or rhot by wavelength, over the spectra of the nearest samples."""

    def __init__(self, quantity: str) -> None:
        plot = figure(x_axis_label="wavelength (nm)", y_axis_label=_AXIS_LABELS[quantity], tools=[])
        self.plot = plot
        plot.yaxis.formatter = models.BasicTickFormatter(use_scientific=False)
        self._own = ColumnDataSource({"x": [], "y": []}, name="spectrum")
        self._nearest = ColumnDataSource({"xs": [], "ys": []}, name="similar_spectra")
        self._notice = notice(plot, "The scene has no reflectance here.")
        self._zero = plot.hspan(0, line_color=MUTED, line_alpha=0.5)
        others = plot.multi_line(source=self._nearest, color=ORANGE, alpha=0.55, line_width=1.3)
        line = plot.line(source=self._own, color=BLUE, line_width=2.5)
        dots = plot.scatter(source=self._own, color=BLUE, size=6)
        plot.add_tools(models.HoverTool(renderers=[dots], tooltips="@x nm: @y{0.00000}"))
        self._key = models.LegendItem(label="nearest samples", renderers=[others], visible=False)
        plot.add_layout(models.Legend(items=[models.LegendItem(label="this pixel", renderers=[line, dots]), self._key]))

    def show(self, pixel: PixelDetails) -> None:
        spectrum = pixel.spectrum.dropna()
        self._notice.visible = spectrum.empty
        self._zero.visible = not spectrum.empty
        self.plot.legend.visible = not spectrum.empty
        self._own.data = {"x": spectrum.index.tolist(), "y": spectrum.tolist()}
        self._key.visible = not pixel.nearest.empty
        prefix = f"{pixel.quantity}_"
        spectra = pixel.nearest.filter(like=prefix)
        bands = [int(name.removeprefix(prefix)) for name in spectra]
        self._nearest.data = {"xs": [bands] * len(spectra), "ys": list(spectra.to_numpy())}

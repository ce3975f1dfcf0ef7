"""The page of a scene: its map, and the distribution and spectrum of the pixel that is clicked or typed."""

import math
import re
from functools import partial
from typing import Any

import dask.array
import numpy as np
import pandas as pd
import xarray as xr
from bokeh import models
from bokeh.events import DocumentReady, DoubleTap, RangesUpdate, Tap, ValueSubmit
from bokeh.models import ColumnDataSource, Div
from bokeh.plotting import figure
from pyproj import Geod

from chla import ChlaError, Flag, LayerSettings, MapColours, Model
from chla.explorer.page import INK, Post, Tab, button, fragment
from chla.explorer.pixel_charts import DistributionChart, SpectrumChart

_ASPECT = 1.15  # Of the map's width to its height.
_LAYERS = {"chla_median": "Median", "chla_lower": "Lower bound", "chla_upper": "Upper bound"}
_MOST_PIXELS = 1000  # Along each side of a picture.
_CLOSE_UP_PIXELS = 120
_TERRAIN_PIXELS = 32  # Tie points ignore terrain, so a lake may lie this far from where they say.
#: The largest `difference` of a similar sample. At the top of the atmosphere all waters look much alike.
_SIMILAR = {"Rrs": 0.3, "rhot": 0.15}
_EARTH = Geod(ellps="WGS84")
_DEGREES = r"([-+]?\d+(?:\.\d*)?)\s*°?\s*"


class FlatSwath:
    """The swath as it was recorded, laid flat in metres: never mirrored, and with north as near the top as may be."""

    def __init__(self, scene: xr.Dataset) -> None:
        self._scene = scene
        self.shape = scene.sizes["row"], scene.sizes["column"]
        row_east, row_north = self._metres_per_pixel("tie_row")
        column_east, column_north = self._metres_per_pixel("tie_column")
        signed_area = column_east * row_north - column_north * row_east
        if not abs(signed_area) > 0:
            raise ChlaError(f"{scene.attrs['product']}: has no usable positions. Download or export it again.")
        #: How far up each row moves, and how far right each column. Either may be negative.
        self.dy = math.copysign(math.hypot(row_east, row_north), row_north)
        self.dx = math.copysign(math.hypot(column_east, column_north), signed_area * self.dy)
        #: In degrees clockwise from the top of the page.
        self.north = math.degrees(math.atan2(-row_east / signed_area * self.dx, column_east / signed_area * self.dy))

    def _metres_per_pixel(self, dimension: str) -> np.ndarray:
        """East and north from one pixel to the next along a dimension of the tie points, typically."""
        longitude = self._scene["tie_longitude"].transpose(dimension, ...).values
        latitude = self._scene["tie_latitude"].transpose(dimension, ...).values
        bearing, _, distance = _EARTH.inv(longitude[:-1], latitude[:-1], longitude[1:], latitude[1:])
        length = distance / np.diff(self._scene[dimension].values)[:, None]
        return np.nanmedian([length * np.sin(np.radians(bearing)), length * np.cos(np.radians(bearing))], axis=(1, 2))

    def place(self, row: float, column: float) -> tuple[float, float]:
        """x and y of a pixel's centre."""
        return (column + 0.5) * self.dx, (row + 0.5) * self.dy

    def pixel(self, x: float, y: float) -> tuple[int, int] | None:
        """The row and column under a point, if any."""
        row = math.floor(y / self.dy)
        column = math.floor(x / self.dx)
        return (row, column) if 0 <= row < self.shape[0] and 0 <= column < self.shape[1] else None

    def visible(self, x: tuple[float, float], y: tuple[float, float], most: int) -> tuple[range, range]:
        """The rows and columns in a box, thinned to at most `most` of each."""
        ends = np.array([np.divide(y, self.dy), np.divide(x, self.dx)])
        starts = np.floor(ends.min(1)).clip(0, self.shape).astype(int)
        stops = np.ceil(ends.max(1)).clip(0, self.shape).astype(int)
        step = max(1, math.ceil((stops - starts).max() / most))
        starts -= starts % step  # This keeps the picture still as it is dragged.
        return range(starts[0], stops[0], step), range(starts[1], stops[1], step)

    def pixel_at(self, latitude: float, longitude: float) -> tuple[int, int]:
        """The row and column nearest to a place. Tie points find it roughly, so that few positions are read."""

        def distances(longitudes: xr.DataArray, latitudes: xr.DataArray) -> xr.DataArray:
            here = np.full(latitudes.shape, longitude), np.full(latitudes.shape, latitude)
            return latitudes.copy(data=_EARTH.inv(longitudes.values, latitudes.values, *here)[2])

        scene = self._scene
        window = {}
        for name, index in dict(distances(scene["tie_longitude"], scene["tie_latitude"]).argmin(...)).items():
            axis = str(name).removeprefix("tie_")
            reach = scene[name].diff(name).max().item() + _TERRAIN_PIXELS
            window[axis] = np.flatnonzero(abs(scene[axis] - scene[name][index].item()) <= reach)
        near = distances(scene["longitude"][window], scene["latitude"][window])
        if not (near <= math.hypot(self.dx, self.dy)).any():
            raise ChlaError(f"Latitude {latitude:g}, longitude {longitude:g} is outside this scene.")
        row, column = np.unravel_index(np.nanargmin(near), near.shape)
        return int(window["row"][row]), int(window["column"][column])


def typed_position(text: str) -> tuple[float, float]:
    """Latitude and longitude, from decimal degrees with signs or with N, S, E and W."""
    tidied = text.replace("\N{MINUS SIGN}", "-").strip().upper()
    found = re.fullmatch(rf"{_DEGREES}([NS]?)[\s,;]+{_DEGREES}([EW]?)", tidied)
    has_sign_and_letter = "-" in tidied and re.search("[NSEW]", tidied)
    if not found or has_sign_and_letter:
        raise ChlaError(f"“{text}” is not a position. Type decimal degrees, such as -38.8, 175.9 or 38.8S, 175.9E.")
    return float(found[1]) * (-1 if "S" in tidied else 1), float(found[3]) * (-1 if "W" in tidied else 1)


class SceneEstimates:
    """Every layer of `Model.predict`, in memory and shared by all tabs. Spectra stay in the file until asked for."""

    def __init__(self, scene: xr.Dataset, model: Model, settings: LayerSettings) -> None:
        self.scene = scene
        self.model = model
        self.settings = settings
        self.swath = FlatSwath(scene)
        #: The kind of reflectance that is drawn and compared: Rrs, unless the scene or the samples have only rhot.
        self.quantity = "Rrs" if "Rrs" in scene else "rhot"
        self.simulated_share = 0.0  # Of the samples. Where they do not say, they are those of the model's calibration.
        if samples := model.training_spectra:
            self.simulated_share = np.mean(model.card.is_simulated if samples.simulated is None else samples.simulated)
            if "rhot" in scene and not samples.bands:
                self.quantity = "rhot"
        lazy = model.predict(scene, settings)
        self.layers = {str(name): np.empty(layer.shape, layer.dtype) for name, layer in lazy.items()}
        # `compute` would hold every block and then join them. Each takes some 400 MB, and a third would mostly wait.
        sources = [layer.data for layer in lazy.values()]
        dask.array.store(sources, list(self.layers.values()), scheduler="threads", num_workers=2)
        self.flag = self.layers.pop("flag")
        self.clear_count = int((self.flag < int(Flag.MASKED_BY_USER)).sum())
        chances = [name for name in self.layers if name.startswith("p_above_")]
        self.thresholds = dict(zip(chances, dict.fromkeys(settings.threshold), strict=True))
        # A pixel to begin with: the middle one of those with the mildest flag.
        mildest = np.flatnonzero(self.flag == self.flag.min())
        self.example = divmod(int(mildest[len(mildest) // 2]), self.swath.shape[1])


class PixelDetails:
    """One pixel's layers, its spectrum by band in nm, which is read from the file, and the samples nearest to that."""

    def __init__(self, estimates: SceneEstimates, row: int, column: int) -> None:
        here = estimates.scene.isel(row=row, column=column)
        self.row = row
        self.column = column
        self.latitude = float(here["latitude"])
        self.longitude = float(here["longitude"])
        self.flag = Flag(int(estimates.flag[row, column]))
        self.is_blank = self.flag >= Flag.MASKED_BY_USER
        self.layers = {name: float(layer[row, column]) for name, layer in estimates.layers.items()}
        self.spectrum = here[estimates.quantity].to_series().dropna()
        self.nearest = pd.DataFrame({"chla": [], "difference": []})
        if estimates.model.training_spectra and not self.is_blank:
            self.nearest = estimates.model.similar_spectra(self.spectrum.add_prefix(f"{estimates.quantity}_"))
        #: Those that are near enough to be evidence.
        self.similar = self.nearest[self.nearest["difference"] <= _SIMILAR[estimates.quantity]]


class SceneView:
    """The map is a picture of the whole scene under one of the part in view, so the browser gets few pixels."""

    def __init__(self, estimates: SceneEstimates, tab: Tab) -> None:
        self._estimates = estimates
        self._swath = estimates.swath
        self._tab = tab
        self._colours = MapColours()
        self._distribution = DistributionChart(estimates.settings.threshold)
        self._spectrum = SpectrumChart(estimates.quantity, bool(estimates.model.training_spectra))
        charts = {"distribution": self._distribution.part, "spectrum_chart": self._spectrum.part}
        self._about_pixel = {"summary": Div(), "samples": Div(), **charts}
        self._message = Div()
        self._thinning = Div()
        self._layer = models.RadioButtonGroup(labels=list(_LAYERS.values()), active=0)
        self._layer.on_change("active", lambda attr, old, new: self._draw_layer())
        self._overview = ColumnDataSource()
        self._detail = ColumnDataSource()
        self._chosen = ColumnDataSource({"x": [], "y": []})
        self._x = models.Range1d()
        self._y = models.Range1d()
        width = self._swath.shape[1] * self._swath.dx
        height = self._swath.shape[0] * self._swath.dy
        show_all = partial(self._look, max(abs(height), abs(width) / _ASPECT), (width / 2, height / 2))
        show_all()
        self._draw_layer()
        place = models.TextInput(placeholder="Go to latitude, longitude", max_length=60)
        place.on_event(ValueSubmit, lambda event: tab.start(partial(self._find, event.value), self._complain))
        tab.document.on_event(DocumentReady, lambda _: self._choose(estimates.example))
        parts = {"map": self._map(), "layer": self._layer, "place": place, "message": self._message}
        parts |= {"thinning": self._thinning, "zoom_all": button("Whole scene", show_all), **self._about_pixel}
        parts["zoom_in"] = button("+", lambda: self._look((self._y.end - self._y.start) / 2))
        parts["zoom_out"] = button("\N{MINUS SIGN}", lambda: self._look((self._y.end - self._y.start) * 2))
        time = estimates.scene["time"].dt.strftime("%Y-%m-%d %H:%M").item()
        tab.lay_out("scene.html", parts, estimates=estimates, time=time, colours=self._colours, aspect=_ASPECT)

    def _map(self) -> figure:
        wheel = models.WheelZoomTool(maintain_focus=False)
        plot = figure(x_range=self._x, y_range=self._y, x_axis_type=None, y_axis_type=None, tools=["pan", wheel])
        plot.min_border = 0
        plot.toolbar.active_scroll = wheel
        mapper = models.LinearColorMapper(self._colours.palette, low=-0.5, high=len(self._colours.palette) - 0.5)
        for source in self._overview, self._detail:
            plot.image("image", x="x", y="y", dw="dw", dh="dh", source=source, color_mapper=mapper)
        outline = {"source": self._chosen, "fill_color": None}
        plot.scatter(size=22, line_color="white", line_width=5, **outline)
        plot.scatter(size=22, line_color=INK, line_width=2, **outline)
        plot.rect("x", "y", abs(self._swath.dx), abs(self._swath.dy), line_color=INK, **outline)
        plot.add_layout(models.ScaleBar(range=self._x, unit="m"))
        plot.on_event(RangesUpdate, lambda event: self._draw_detail((event.x0, event.x1), (event.y0, event.y1)))
        for event in Tap, DoubleTap:  # Bokeh takes a quick second click for a double one, wherever it falls.
            plot.on_event(event, lambda event: self._choose(self._swath.pixel(event.x, event.y)))
        return plot

    def _look(self, height: float, centre: tuple[float, float] | None = None) -> None:
        """Set the view, in metres."""
        x, y = centre or ((self._x.start + self._x.end) / 2, (self._y.start + self._y.end) / 2)
        self._x.update(start=x - _ASPECT * height / 2, end=x + _ASPECT * height / 2)
        self._y.update(start=y - height / 2, end=y + height / 2)
        self._draw_detail((self._x.start, self._x.end), (self._y.start, self._y.end))

    def _draw_layer(self) -> None:
        self._overview.data = self._picture(*self._swath.visible((-np.inf, np.inf), (-np.inf, np.inf), _MOST_PIXELS))
        self._look(self._y.end - self._y.start)

    def _draw_detail(self, x: tuple[float, float], y: tuple[float, float]) -> None:
        rows, columns = self._swath.visible(x, y, _MOST_PIXELS)
        self._thinning.text = fragment("thinning", rows.step)
        if rows and columns:
            self._detail.data = self._picture(rows, columns)

    def _picture(self, rows: range, columns: range) -> dict[str, Any]:
        """An image glyph's data. Each of its cells shows the middle one of the pixels that it covers."""
        middles = []
        edges = []
        swath = self._swath
        for cells, size, metres in (rows, swath.shape[0], swath.dy), (columns, swath.shape[1], swath.dx):
            middle = np.minimum(np.add(cells, cells.step // 2), size - 1)
            middles.append(middle if metres > 0 else middle[::-1])
            edges.append(sorted([cells[0] * metres, (cells[-1] + cells.step) * metres]))
        (bottom, top), (left, right) = edges
        layer = self._estimates.layers[list(_LAYERS)[self._layer.active]]
        image = self._colours.indices(layer[np.ix_(*middles)], self._estimates.flag[np.ix_(*middles)])
        return {"image": [image], "x": [left], "y": [bottom], "dw": [right - left], "dh": [top - bottom]}

    def _find(self, text: str, post: Post) -> None:
        at = self._swath.pixel_at(*typed_position(text))
        height = min(_CLOSE_UP_PIXELS * abs(self._swath.dy), self._y.end - self._y.start)  # It never zooms out.
        post(self._look, height, self._swath.place(*at))
        post(self._choose, at)

    def _choose(self, at: tuple[int, int] | None) -> None:
        if at is None:
            return
        x, y = self._swath.place(*at)
        self._chosen.data = {"x": [x], "y": [y]}
        # A full frame takes most of a second to read, and the last pixel's values must not pass for this one's.
        for part in self._about_pixel.values():
            part.styles = {"opacity": "0.35", "transition": "opacity 0.1s 0.15s"}
        self._tab.start(lambda post: post(self._show, PixelDetails(self._estimates, *at)), self._complain)

    def _show(self, pixel: PixelDetails) -> None:
        self._message.text = ""
        parts = self._about_pixel
        self._distribution.show(None if pixel.is_blank else pixel.layers, pixel.similar["chla"].tolist())
        self._spectrum.show(pixel.spectrum, pixel.nearest)
        for name in "samples", "summary":
            parts[name].text = fragment(name, pixel, self._estimates)
        for part in parts.values():
            part.styles = {"opacity": "1", "transition": "none"}

    def _complain(self, sentence: str) -> None:
        self._message.text = fragment("problem", sentence)

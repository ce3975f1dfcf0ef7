"""A model's estimates for a whole scene, where its pixels lie, and all that is known of one of them."""

import math
import re
from dataclasses import dataclass

import dask.array
import numpy as np
import pandas as pd
import xarray as xr
from pyproj import Geod

from chla import ChlaError, Flag, LayerSettings, Model, distribution_of

_BLOCKS_AT_ONCE = 2  # Each takes some 400 MB, and more would mostly wait to read the file.
_BINS = 90
_TAIL = 0.001  # Of the distribution, left undrawn at each end.
#: The largest `difference` of a similar sample. At the top of the atmosphere all waters look much alike.
_SIMILAR = {"Rrs": 0.3, "rhot": 0.15}
_EARTH = Geod(ellps="WGS84")
_TERRAIN_PIXELS = 32  # Tie points ignore terrain, so a lake may lie this far from where they say.
_POSITION = re.compile(
    r"""(?P<latitude>[-+]?\d+(?:\.\d*)?) \s*°?\s* (?P<north>[NS]?) [\s,;]+
        (?P<longitude>[-+]?\d+(?:\.\d*)?) \s*°?\s* (?P<east>[EW]?)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class PixelDetails:
    """One pixel of the swath.

    Attributes:
        layers: The values that `Model.predict` gives, by name. NaN if it is blank.
        quantity: 'Rrs' or 'rhot', which `spectrum` gives by band in nm.
        nearest: What `Model.similar_spectra` gives. Empty if the pixel is blank, or the model has no samples.
    """

    row: int
    column: int
    latitude: float
    longitude: float
    flag: Flag
    layers: dict[str, float]
    quantity: str
    spectrum: pd.Series
    nearest: pd.DataFrame

    @property
    def is_blank(self) -> bool:
        return self.flag >= Flag.MASKED_BY_USER

    @property
    def similar(self) -> pd.DataFrame:
        """Those of the nearest samples that are near enough to be evidence."""
        return self.nearest[self.nearest["difference"] <= _SIMILAR[self.quantity]]

    def histogram(self) -> pd.DataFrame:
        """Bins of equal width in ln(chl): `left` and `right` in mg m^-3, their `mass`, and the mass `above` left."""
        distribution = distribution_of(self.layers)
        edges = np.geomspace(distribution.quantile(_TAIL).item(), distribution.quantile(1 - _TAIL).item(), _BINS + 1)
        above = distribution.exceedance(edges)[:, 0]
        return pd.DataFrame({"left": edges[:-1], "right": edges[1:], "mass": -np.diff(above), "above": above[:-1]})


@dataclass(frozen=True)
class FlatSwath:
    """The swath as it was recorded, laid flat in metres: never mirrored, and with north as near the top as may be.

    Attributes:
        shape: Rows and columns.
        dx: How far right each column moves. Negative if the file's columns run leftwards.
        dy: How far up each row moves.
        north: Its direction, in degrees clockwise from the top of the page.
    """

    shape: tuple[int, int]
    dx: float
    dy: float
    north: float

    @classmethod
    def of(cls, scene: xr.Dataset) -> "FlatSwath":
        row_east, row_north = _metres_per_pixel(scene, "tie_row")
        column_east, column_north = _metres_per_pixel(scene, "tie_column")
        signed_area = column_east * row_north - column_north * row_east
        if not abs(signed_area) > 0:
            raise ChlaError(f"{scene.attrs['product']}: has no usable positions. Download or export it again.")
        dy = math.copysign(math.hypot(row_east, row_north), row_north)
        dx = math.copysign(math.hypot(column_east, column_north), signed_area * dy)
        north = math.degrees(math.atan2(-row_east / signed_area * dx, column_east / signed_area * dy))
        return cls((scene.sizes["row"], scene.sizes["column"]), dx, dy, north)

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
        spans = [
            np.clip([math.floor(min(ends)), math.ceil(max(ends))], 0, size).tolist()
            for ends, size in ((np.divide(y, self.dy), self.shape[0]), (np.divide(x, self.dx), self.shape[1]))
        ]
        step = max(1, *(math.ceil((stop - start) / most) for start, stop in spans))
        # Starting on a multiple of the step keeps the picture still as it is dragged.
        rows, columns = (range(start - start % step, stop, step) for start, stop in spans)
        return rows, columns


class SceneEstimates:
    """Every layer of `Model.predict`, in memory and shared by all tabs. Spectra stay in the file until asked for."""

    def __init__(self, scene: xr.Dataset, model: Model, settings: LayerSettings) -> None:
        self.scene = scene
        self.model = model
        self.settings = settings
        self.swath = FlatSwath.of(scene)
        #: The kind of reflectance that is drawn and compared: Rrs, unless the scene or the samples have only rhot.
        self.quantity = "Rrs" if "Rrs" in scene else "rhot"
        if "rhot" in scene and model.training_spectra and not model.training_spectra.bands:
            self.quantity = "rhot"
        self.simulated_share = 0.0  # Of the samples. Where they do not say, they are those of the model's calibration.
        if samples := model.training_spectra:
            marks = model.card.is_simulated if samples.simulated is None else samples.simulated
            self.simulated_share = np.asarray(marks).mean()
        lazy = model.predict(scene, settings)
        self.layers = {str(name): np.empty(layer.shape, layer.dtype) for name, layer in lazy.items()}
        # `compute` would hold every block and then join them, which doubles a frame's memory.
        sources = [layer.data for layer in lazy.values()]
        dask.array.store(sources, list(self.layers.values()), scheduler="threads", num_workers=_BLOCKS_AT_ONCE)
        self.flag = self.layers.pop("flag")
        self.clear_count = int((self.flag < int(Flag.MASKED_BY_USER)).sum())

    @property
    def thresholds(self) -> dict[str, float]:
        """In mg m^-3, by the name of the layer that holds the probability of more."""
        names = [name for name in self.layers if name.startswith("p_above_")]
        return dict(zip(names, dict.fromkeys(self.settings.threshold), strict=True))

    def pixel(self, row: int, column: int) -> PixelDetails:
        """This reads the file."""
        here = self.scene.isel(row=row, column=column)
        flag = Flag(int(self.flag[row, column]))
        spectrum = here[self.quantity].to_series()
        nearest = pd.DataFrame({"chla": [], "difference": []})
        if self.model.training_spectra and flag < Flag.MASKED_BY_USER:
            nearest = self.model.similar_spectra(spectrum.add_prefix(f"{self.quantity}_"))
        layers = {name: float(layer[row, column]) for name, layer in self.layers.items()}
        position = float(here["latitude"]), float(here["longitude"])
        return PixelDetails(row, column, *position, flag, layers, self.quantity, spectrum, nearest)

    def example(self) -> tuple[int, int]:
        """A pixel to begin with: the middle one of those with the mildest flag."""
        mildest = self.flag == self.flag.min()
        counts = mildest.sum(1).cumsum()
        row = int(np.searchsorted(counts, counts[-1] / 2))
        columns = np.flatnonzero(mildest[row])
        return row, int(columns[len(columns) // 2])


def typed_position(text: str) -> tuple[float, float]:
    """Latitude and longitude, from decimal degrees with signs or with N, S, E and W."""
    found = _POSITION.fullmatch(text.replace("\N{MINUS SIGN}", "-").strip().upper())
    has_sign_and_letter = found and "-" in found[0] and (found["north"] or found["east"])
    if not found or has_sign_and_letter:
        raise ChlaError(f"“{text}” is not a position. Type decimal degrees, such as -38.8, 175.9 or 38.8S, 175.9E.")
    latitude = float(found["latitude"]) * (-1 if found["north"] == "S" else 1)
    longitude = float(found["longitude"]) * (-1 if found["east"] == "W" else 1)
    return latitude, longitude


def pixel_at(scene: xr.Dataset, swath: FlatSwath, latitude: float, longitude: float) -> tuple[int, int]:
    """The row and column nearest to a place."""

    def nearest(latitudes: xr.DataArray, longitudes: xr.DataArray) -> tuple[dict[str, int], float]:
        here = np.full(latitudes.shape, longitude), np.full(latitudes.shape, latitude)
        *_, distance = _EARTH.inv(longitudes.values, latitudes.values, *here)
        distance = np.nan_to_num(distance, nan=np.inf)
        at = np.unravel_index(distance.argmin(), distance.shape)
        return {str(dim): int(latitudes[dim][each]) for dim, each in zip(latitudes.dims, at, strict=True)}, distance[at]

    tie_point, _ = nearest(scene["tie_latitude"], scene["tie_longitude"])
    window = {}
    for name, centre in tie_point.items():
        reach = int(scene[name].diff(name).max()) + _TERRAIN_PIXELS
        window[name.removeprefix("tie_")] = slice(centre - reach, centre + reach)
    near = scene.sel(window)
    if near["latitude"].size:
        found, distance = nearest(near["latitude"], near["longitude"])
        if distance <= math.hypot(swath.dx, swath.dy):
            return scene.indexes["row"].get_loc(found["row"]), scene.indexes["column"].get_loc(found["column"])
    raise ChlaError(f"Latitude {latitude:g}, longitude {longitude:g} is outside this scene.")


def _metres_per_pixel(scene: xr.Dataset, dimension: str) -> tuple[float, float]:
    """East and north from one pixel to the next along a dimension of the tie points, typically."""
    longitude = scene["tie_longitude"].transpose(dimension, ...).values
    latitude = scene["tie_latitude"].transpose(dimension, ...).values
    bearing, _, distance = _EARTH.inv(longitude[:-1], latitude[:-1], longitude[1:], latitude[1:])
    length = distance / np.diff(scene[dimension].values)[:, None]
    east = np.nanmedian(length * np.sin(np.radians(bearing)))
    north = np.nanmedian(length * np.cos(np.radians(bearing)))
    return float(east), float(north)

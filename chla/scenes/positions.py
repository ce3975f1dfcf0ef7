"""Where pixels lie (on a grid, at their own positions, or between tie points), and which pixel lies at a position."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyproj
import scipy
import xarray as xr
from affine import Affine
from numpy.typing import ArrayLike

from chla.errors import ChlaError
from chla.geography import WGS84, on_sphere, transformer, wrapped
from chla.scenes.datasets import RawDataset
from chla.scenes.rasters import Raster, RawArray, Window, unpacked
from chla.scenes.scene import every, source_of, values_of

_TIE_STEP = 16
_STRIP_PIXELS = 4_000_000
_EXACT_EVERY_M = 4000  # Between exact positions this far apart, degrees are linear to a few metres up to 85 north.
_MAX_TIE_ERROR_DEGREES = 0.1  # Tie points ignore terrain, which shifts them by up to 6 km.
_Pair = tuple[RawArray, RawArray]  # East, then north.


@dataclass(frozen=True)
class Geolocation:
    """Exact positions, and rough ones at the given rows and columns, in degrees."""

    latitude: Raster
    longitude: Raster
    tie_rows: np.ndarray
    tie_columns: np.ndarray
    tie_latitude: np.ndarray
    tie_longitude: np.ndarray


@dataclass
class TiePoints:
    """Values at a lattice of rows and columns, which need not be whole numbers. As a `Raster` it interpolates them."""

    rows: np.ndarray
    columns: np.ndarray
    read: Callable[[], np.ndarray]  # Gives shape (..., rows, columns), and is called when that is first needed.

    @cached_property
    def _values(self) -> np.ndarray:
        return self.read()

    def __call__(self, window: Window) -> np.ndarray:
        return self.at(*(np.arange(axis.start, axis.stop) for axis in window))

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Bilinear values in float32. Only the second of the two axes is worked out for every pixel."""
        above, down = _between(self.rows, rows)
        left, across = _between(self.columns, columns)
        nodes = self._values[..., above.min() : above.max() + 2, :]
        above -= above.min()
        if self.rows[1] - self.rows[0] < 2:  # OLCI has tie points in every row.
            lines = _interpolated(nodes, above, down[:, None], -2, np.float64)
            return _interpolated(lines, left, across, -1, np.float32)
        lines = _interpolated(nodes, left, across, -1, np.float64)
        return _interpolated(lines, above, down[:, None], -2, np.float32)


def _between(nodes: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The node before each place, and the share of the way to the next. Beyond the ends, the line runs on."""
    before = (np.searchsorted(nodes, places, "right") - 1).clip(0, len(nodes) - 2)
    return before, (places - nodes[before]) / (nodes[before + 1] - nodes[before])


def _interpolated(nodes: np.ndarray, before: np.ndarray, share: np.ndarray, axis: int, dtype: type) -> np.ndarray:
    counts = np.bincount(before, minlength=nodes.shape[axis])  # `before` is in order, and `repeat` outruns `take`.
    values: np.ndarray = np.diff(nodes, axis=axis).astype(dtype).repeat(counts[:-1], axis)
    values *= share.astype(dtype)
    values += nodes.astype(dtype).repeat(counts, axis)
    return values


def tie_lattice(grid: RawArray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray] | None:
    """The rows and columns of a grid of tie points, whose offsets count from the corner of the first pixel.

    None if it is no such grid, or does not cover the scene.
    """
    if len(grid.shape) != 2:
        return None
    lattice = []
    for axis, count, size in zip("yx", grid.shape, shape, strict=True):
        step = grid.number(f"subsampling_{axis}") or 0
        first = (grid.number(f"offset_{axis}") or 0) - 0.5
        if count < 2 or step <= 0 or first + step * count < size - 1:
            return None
        lattice.append(first + step * np.arange(count))
    return lattice[0], lattice[1]


def has_stale_tie_points(dataset: RawDataset, positions: Geolocation, shape: tuple[int, ...]) -> bool:
    """Whether SNAP's tie points lie elsewhere than the pixels, as when these were cut in xarray and those were not."""
    grids = _pair(dataset, "TP_longitude", "TP_latitude")
    stated = None if dataset.manifest else _from_tie_points(grids, shape)
    if not stated or stated.tie_latitude.shape != positions.tie_latitude.shape:
        return False
    north = stated.tie_latitude - positions.tie_latitude
    east = wrapped(stated.tie_longitude - positions.tie_longitude) * np.cos(np.radians(stated.tie_latitude))
    return bool((np.hypot(north, east) > _MAX_TIE_ERROR_DEGREES).mean() > 0.5)


def geolocation_of(dataset: RawDataset, band: RawArray) -> Geolocation:
    """The positions of a band's pixels."""
    source = dataset.source
    shape = band.shape
    if dataset.grid:
        return _on_transform(source, *dataset.grid, shape)
    names = (str(band.attrs.get("grid_mapping")), dataset.text("projection_key"), "crs", "spatial_ref")
    mapping = next((dataset.arrays[name].attrs for name in names if name in dataset), {})
    axes = {shape[:1], shape[1:]}
    in_degrees = [_pair(dataset, "longitude", "latitude"), _pair(dataset, "lon", "lat")]
    if "i2m" in mapping:  # `latitude` is corrected for terrain, unlike SNAP's `lat`, but on a grid it has gaps.
        in_degrees.reverse()
    pairs = [pair for pair in in_degrees if pair]
    tie_points = _pair(dataset, "TP_longitude", "TP_latitude")

    for pair in pairs:
        if {axis.shape for axis in pair} == axes:
            return _on_axes(source, WGS84, *pair, band)
    for longitude, latitude in pairs:
        if longitude.shape == latitude.shape == shape:
            return _exact_positions(longitude, latitude, tie_points if dataset.manifest else None)
    projected = _pair(dataset, "x", "y")
    crs = _crs(dataset, mapping)
    if crs and projected and {axis.shape for axis in projected} == axes:
        return _on_axes(source, crs, *projected, band)
    if crs and "i2m" in mapping:
        with suppress(ValueError):
            return _on_transform(source, crs, snap_transform(str(mapping["i2m"])), shape)
    for grids in (tie_points, *pairs):
        if positions := _from_tie_points(grids, shape):
            return positions
    raise ChlaError(
        f"{source}: has neither a latitude and longitude for each pixel nor a grid with a CRS. "
        "Export it again with its positions."
    )


def _pair(dataset: RawDataset, first: str, second: str) -> _Pair | None:
    return (dataset.arrays[first], dataset.arrays[second]) if first in dataset and second in dataset else None


def _crs(dataset: RawDataset, mapping: dict) -> str | None:
    for name in ("crs_wkt", "spatial_ref", "wkt"):
        if mapping.get(name):
            return str(mapping[name])
    with suppress(pyproj.exceptions.CRSError, KeyError):
        return pyproj.CRS.from_cf(mapping).to_wkt()
    return dataset.text("proj4_string", "crs") or None


def _exact_positions(longitude: RawArray, latitude: RawArray, tie_points: _Pair | None = None) -> Geolocation:
    """From a position for each pixel. Without tie points of its own, those are a sample of the positions."""
    lattice = tie_lattice(tie_points[0], latitude.shape) if tie_points else None
    if tie_points and lattice and tie_points[0].shape == tie_points[1].shape:
        kept = every(len(lattice[0]), 32)
        rows = lattice[0][kept].astype(int)
        columns = lattice[1].astype(int)
        east, north = (grid.decoded()[kept] for grid in tie_points)
    else:
        rows, columns = (every(size, _TIE_STEP) for size in latitude.shape)
        east, north = (_sample(raster, rows, columns) for raster in (longitude, latitude))
    return Geolocation(latitude.decoded, longitude.decoded, rows, columns, north, east)


def _sample(raster: RawArray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A raster at some rows and columns, read in strips of whole chunks."""
    chunk_rows = raster.chunk_shape()[0]
    strip = rows // (chunk_rows * max(1, _STRIP_PIXELS // (chunk_rows * raster.shape[1])))
    parts = []
    for wanted in (rows[strip == number] for number in np.unique(strip)):
        packed = raster.read(Window(slice(wanted[0], wanted[-1] + 1), slice(0, raster.shape[1])))
        parts.append(packed[np.ix_(wanted - wanted[0], columns)])
    return unpacked(np.concatenate(parts), raster.attrs)


def _on_axes(source: Path, crs: str, x_axis: RawArray, y_axis: RawArray, band: RawArray) -> Geolocation:
    """From the coordinates of cell centres. Rows may run along either one."""
    shape = band.shape
    x = x_axis.decoded().astype(float)[None, :]
    y = y_axis.decoded().astype(float)[:, None]
    if x_axis.dims == band.dims[:1]:
        x = x.T
        y = y.T
    if np.broadcast_shapes(x.shape, y.shape) != shape:
        raise ChlaError(f"{source}: its coordinates do not fit its bands. Export it again.")
    if crs == WGS84:
        east = np.broadcast_to(wrapped(x), shape).__getitem__
        north = np.broadcast_to(y, shape).__getitem__
        return _exact_positions(RawArray(east, shape, x.dtype), RawArray(north, shape, y.dtype))
    steps = [np.diff(axis.ravel()) for axis in (x, y)]
    if any(np.ptp(step) > 0.1 * np.abs(step).max() for step in steps):  # Positions are interpolated between some.
        raise ChlaError(f"{source}: its x and y are not evenly spaced. Give each unbroken part of the grid by itself.")
    rows, columns = _exact_lattice(source, crs, abs(steps[0][0]), shape)
    tie_x, tie_y = (np.broadcast_to(axis, shape)[np.ix_(rows, columns)] for axis in (x, y))
    return _between_positions(rows, columns, *transformer(crs, WGS84).transform(tie_x, tie_y), shape)


def snap_transform(matrix: str) -> Affine:
    """SNAP's image-to-model transform, whose six numbers run down the matrix's columns."""
    a, d, b, e, c, f = map(float, matrix.split(","))
    return Affine(a, b, c, d, e, f)


def _on_transform(source: Path, crs: str, transform: Affine, shape: tuple[int, ...]) -> Geolocation:
    """From a transform, which holds the corners of cells."""
    rows, columns = _exact_lattice(source, crs, abs(transform.determinant) ** 0.5, shape)
    across, down = np.meshgrid(columns + 0.5, rows + 0.5)
    x = transform.a * across + transform.b * down + transform.c
    y = transform.d * across + transform.e * down + transform.f
    return _between_positions(rows, columns, *transformer(crs, WGS84).transform(x, y), shape)


def _from_tie_points(grids: _Pair | None, shape: tuple[int, ...]) -> Geolocation | None:
    if grids and grids[0].shape == grids[1].shape and (lattice := tie_lattice(grids[1], shape)):
        return _between_positions(*lattice, grids[0].decoded(), grids[1].decoded(), shape)
    return None


def _exact_lattice(source: Path, crs: str, cell: float, shape: tuple[int, ...]) -> list[np.ndarray]:
    """The rows and columns whose positions are worth working out exactly."""
    try:
        system = transformer(crs, WGS84).source_crs
    except pyproj.exceptions.ProjError as error:
        raise ChlaError(f"{source}: its CRS is not understood. Assign one in QGIS and export again.") from error
    step = _TIE_STEP
    if system is not None and not system.is_geographic:
        metres = cell * system.axis_info[0].unit_conversion_factor
        step = int(np.clip(_EXACT_EVERY_M / metres, 2, 64)) if metres > 0 else 64
    return [every(size, step) for size in shape]


def _between_positions(
    rows: np.ndarray, columns: np.ndarray, longitude: np.ndarray, latitude: np.ndarray, shape: tuple[int, ...]
) -> Geolocation:
    known = np.isfinite(longitude + latitude) & (np.abs(latitude) <= 90)
    longitude = np.where(known, longitude, np.nan)
    latitude = np.where(known, latitude, np.nan)
    if known.any():  # Keeping to one side of 180 degrees lets longitudes be interpolated.
        middle = longitude[known][known.sum() // 2]
        longitude = middle + wrapped(longitude - middle)
    north = TiePoints(rows, columns, partial(np.asarray, latitude))
    east = TiePoints(rows, columns, partial(np.asarray, longitude))
    rows, columns = (every(size, _TIE_STEP) for size in shape)
    exact_east = partial(_wrapped, east) if (np.abs(longitude) > 179).any() else east
    return Geolocation(north, exact_east, rows, columns, north.at(rows, columns), wrapped(east.at(rows, columns)))


def _wrapped(longitude: Raster, window: Window) -> np.ndarray:
    return wrapped(longitude(window))


class SwathLocator:
    """Inverts a swath's geolocation from a lattice of its pixels, taking it as flat around each.

    Args:
        rows: Row of each lattice row, shape (m,), increasing, with m at least 2.
        columns: Likewise, shape (n,).
        longitude: Degrees at the lattice, shape (m, n), NaN where unknown.
        latitude: Likewise.
    """

    def __init__(self, rows: np.ndarray, columns: np.ndarray, longitude: np.ndarray, latitude: np.ndarray) -> None:
        points = on_sphere(longitude, latitude)
        steps = np.stack(np.gradient(points, rows, columns, axis=(0, 1)), -2)
        area = np.linalg.norm(np.cross(steps[..., 0, :], steps[..., 1, :]), axis=-1)
        known = area > 0
        self._points = points[known]
        self._steps = steps[known]
        self._pixels = np.stack(np.meshgrid(rows, columns, indexing="ij"), -1)[known]
        #: The side, in m, of a square as large as a typical pixel. It is 0 if no position is known.
        self.pixel_size = float(np.sqrt(np.median(area[known]))) if known.any() else 0.0

    @cached_property
    def _tree(self) -> "scipy.spatial.KDTree":
        return scipy.spatial.KDTree(self._points, balanced_tree=False)

    @classmethod
    def of(cls, scene: xr.Dataset) -> "SwathLocator":
        """A locator from a scene's tie points. They ignore terrain, so it may be several km off."""
        rows = values_of(scene, "tie_row") - values_of(scene, "row")[0]
        columns = values_of(scene, "tie_column") - values_of(scene, "column")[0]
        locator = cls(rows, columns, values_of(scene, "tie_longitude"), values_of(scene, "tie_latitude"))
        if not locator.pixel_size:
            raise ChlaError(f"{source_of(scene)}: has no usable latitudes and longitudes. Download or export it again.")
        return locator

    def locate(self, longitude: ArrayLike, latitude: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Find positions of any shape (...).

        Returns:
            Fractional (row, column), shape (..., 2), which is beyond the swath's edge for a position
            beyond it; and pixels per metre of Earth-centred displacement there, shape (..., 2, 3).
        """
        points = on_sphere(longitude, latitude)
        distance, node = self._tree.query(points)
        steps = self._steps[node]
        inverse = np.linalg.solve(steps @ steps.mT, steps)
        offset = (inverse @ (points - self._points[node])[..., None])[..., 0]
        # Flattening shortens long distances, and would put the far side of the Earth inside the swath.
        flattened = np.linalg.norm((offset[..., None] * steps).sum(-2), axis=-1)
        stretch = distance / np.maximum(flattened, 1e-9)
        return self._pixels[node] + offset * stretch[..., None], inverse


def tie_points(scene: xr.Dataset) -> np.ndarray:
    """Longitudes and latitudes, shape (2, points), of the tie points that lie inside a scene, row by row."""
    inside = np.ix_(*(values_of(scene, f"tie_{axis}") <= values_of(scene, axis)[-1] for axis in ("row", "column")))
    points = np.stack([values_of(scene, name)[inside].ravel() for name in ("tie_longitude", "tie_latitude")])
    return points[:, np.isfinite(points).all(0)]

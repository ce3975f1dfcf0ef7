"""Finding the maps and composites on disk, and what each says about itself.

rasterio and netCDF4 are called directly, as an archive has thousands of small maps: see benchmarks/map_libraries.py.
"""

import json
import math
import os
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from chla.cache import Cache, file_state
from chla.errors import ChlaError
from chla.flags import Flag
from chla.geography import WGS84, transformer
from chla.layers import SPREADS
from chla.maps.grid import FORMAT_VERSION, Grid
from chla.progress import track
from chla.scenes.rasters import Window

#: The layers that hold a cell's whole distribution, and its flag.
DISTRIBUTION_LAYERS = ("chla_median", *SPREADS, "flag")
#: The attributes whose change can look like a trend.
VERSIONS = ("platform", "processor", "collection", "timeliness", "model")
_MAP_NAME = re.compile(r"\d{8}T\d{6}Z_S3")
_RASTER_SUFFIXES = (".tif", ".tiff", ".nc")


class DamagedMapError(ChlaError):
    """A map's file cannot be read."""


@dataclass(frozen=True, eq=False, slots=True)
class StoredMap:
    """A map or composite on disk. `time` is in UTC, `written` in seconds since 1970, and `state` a `file_state`."""

    path: Path
    grid: Grid
    time: datetime
    layers: tuple[str, ...]
    attributes: dict[str, str]
    written: float
    state: str

    def __getitem__(self, name: str) -> str:
        """An attribute, or '' if the file has none of that name."""
        return self.attributes.get(name, "")

    def beside(self, suffix: str) -> str:
        """The path with another suffix. It is text, as making a `Path` for every map would slow a daily run."""
        return str(self.path).removesuffix(self.path.suffix) + suffix

    @property
    def is_composite(self) -> bool:
        return bool(self["period"])

    @property
    def is_simulated(self) -> bool:
        """Whether the scene or the model's samples were simulated."""
        return self["simulated"] == "true"

    @property
    def sampled_dates(self) -> int:
        """On how many dates the model's samples cover this lake. A map of a whole scene counts none."""
        return int(self["sampled_dates"] or 0)


def find_maps(
    paths: Sequence[Path], with_composites: bool = False, cache: Cache | None = None
) -> tuple[list[StoredMap], list[str]]:
    """The maps among files and at any depth of folders, in time order, and notes on what was passed over."""
    visited: set[Path] = set()
    files: set[Path] = set()
    try:
        for path in paths:
            files.update([path] if path.is_file() else _rasters_in(path, visited))
    except OSError as error:
        raise ChlaError(f"{error.filename}: cannot be read ({error.strerror}). Check the path of the maps.") from error
    rasters = sorted((path for path in files if path.suffix.lower() in _RASTER_SUFFIXES), key=str)
    with gdal_settings():
        headers = {path: header_of(path, cache) for path in track(rasters, "Finding maps")}
    found = [stored for stored in headers.values() if stored and (with_composites or not stored.is_composite)]
    if not found:
        subject = paths[0] if paths else "MAPS"
        raise ChlaError(f"{subject}: holds no map made by chla. Give the --out folder of `chla map`.")
    foreign = [path for path, stored in headers.items() if not stored]
    others = f", and {len(foreign) - 1:,} more" if len(foreign) > 1 else ""
    notes = [f"Passed over, as not a map by chla: {foreign[0]}{others}."] if foreign else []
    return sorted(found, key=lambda stored: stored.time), notes


def _rasters_in(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """At any depth. Folders are `visited` once, however many arguments or links lead to them."""
    if folder.resolve() in visited or folder.suffix.upper() == ".SEN3":
        return
    visited.add(folder.resolve())
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith("."):  # Unfinished files wait in hidden folders.
            continue
        if entry.is_dir():
            yield from _rasters_in(folder / entry.name, visited)
        elif entry.name.lower().endswith(_RASTER_SUFFIXES):
            yield folder / entry.name


def header_of(path: Path, cache: Cache | None = None) -> StoredMap | None:
    """What a file says about itself. None if it is absent or not chla's, or has been changed into something else."""
    state = file_state(path)
    header = cache.value(state, lambda: _read_header(path)) if cache and state else _read_header(path)
    if not header:
        return None
    (crs, west, north, cell, shape), layers, attributes, written = header
    # Thousands of maps repeat the same few texts.
    attributes = {sys.intern(name): sys.intern(value) for name, value in attributes.items()}
    grid = _interned(Grid(crs, west, north, cell, tuple(shape)))
    time = datetime.fromisoformat(attributes["time_coverage_start"])
    return StoredMap(path, grid, time, _interned(tuple(layers)), attributes, written, state)


@lru_cache(maxsize=4096)
def _interned(value: Any) -> Any:
    """One object for all equal values."""
    return value


def _read_header(path: Path) -> tuple | None:
    """The grid's fields, the layers, the attributes and the time of writing, as JSON can hold them."""
    if not path.is_file() and not path.is_symlink():
        return None
    quietly = warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning)
    try:
        with quietly, reading(path), closing(open_map(path)) as file:
            version = file.attributes.get("chla_format_version")
            if version and version != str(FORMAT_VERSION):
                raise ChlaError(f"{path}: is in format {version}, from a newer chla. Upgrade chla.")
            grid = file.grid() if version else None
            if not grid and file.layers and _MAP_NAME.search(path.name):
                # A file that was cut off within its header may still open, and pass for a user's own.
                file.cells(file.layers[:1], Window(slice(0, 1), slice(0, 1)))
            if not (grid and set(DISTRIBUTION_LAYERS) <= set(file.layers)):
                return None
            datetime.fromisoformat(file.attributes.get("time_coverage_start", ""))
            attributes = file.attributes
            if "simulated" not in attributes:
                attributes = _facts_of_an_older_map(path, file, grid) | attributes
            attributes.pop("sampled_sites", None)  # Headers are cached among pages, which may be published.
            attributes.pop("model_summary", None)  # It would be half of that cache, and `model` stands for it.
            fields = (grid.crs, grid.west, grid.north, grid.cell, grid.shape)
            return fields, file.layers, attributes, path.stat().st_mtime
    except DamagedMapError:
        if _MAP_NAME.search(path.name):  # Leaving a map out could hide a bloom.
            raise
        return None
    except ValueError:  # Its time is gone.
        return None


def _facts_of_an_older_map(path: Path, file: "OpenMap", grid: Grid) -> dict[str, str]:
    """The attributes that chla 0.1 and 0.2 did not write, from the wording and names that they used instead."""
    old = defaultdict(str, file.attributes)
    dates = 0
    for longitude, latitude, count in json.loads((old["lake"] and old["sampled_sites"]) or "[]"):
        position = transformer(WGS84, grid.crs).transform(longitude, latitude)
        row, column = rasterio.transform.rowcol(grid.transform, *position)
        is_on_map = 0 <= row < grid.shape[0] and 0 <= column < grid.shape[1]
        # The map's rectangle may also hold a neighbour's samples.
        if is_on_map and count > dates and file.cells(["flag"], grid.whole)[0, row, column] != Flag.OUTSIDE_LAKE:
            dates = int(count)
    facts = {
        "simulated": old["title"].startswith(("Simulated data.", "Model of simulated data.")),
        "reduced_resolution": "_RR" in path.stem[len(old["lake"]) :] or "_WRR_" in old["source"],
        "time_is_guessed": "a date without a time" in old["comment"],
        "sampled_dates": dates,
    }
    return {name: json.dumps(value) for name, value in facts.items()}


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Explain what the libraries raise for a file that they cannot read."""
    try:
        yield
    except (OSError, RuntimeError, RasterioError) as error:
        cause = error.__cause__ or error
        raise DamagedMapError(f"{path}: cannot be read ({cause}). Delete it, and run `chla map` again.") from error


@lru_cache(maxsize=4096)
def circle_around(grid: Grid) -> tuple[float, float, float]:
    """The longitude and latitude of a grid's centre, and the distance in m to its corners."""
    rows, columns = grid.shape
    x = grid.west + columns * grid.cell / 2
    y = grid.north - rows * grid.cell / 2
    return *transformer(grid.crs, WGS84).transform(x, y), grid.cell_metres * math.hypot(rows, columns) / 2


def simulated_label(maps: Iterable[StoredMap]) -> str:
    """What the title of anything made from these maps starts with."""
    return "Simulated data. " if any(stored.is_simulated for stored in maps) else ""


def grouped(items: Iterable[Any], key: Callable[[Any], object]) -> dict[Any, list]:
    """Maps or rows by a key, in their order. A key that none has gives an empty list."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def distinct_words(texts: Iterable[str]) -> str:
    return " ".join(sorted(set(" ".join(texts).split())))


def listed_attribute(maps: Iterable[StoredMap], name: str) -> str:
    return distinct_words(stored[name] for stored in maps)


def gdal_settings() -> rasterio.Env:
    """Files are to be opened and read inside this."""
    return rasterio.Env(
        GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR",  # Listing the folder at each opening would make time quadratic.
        GTIFF_SRS_SOURCE="GEOKEYS",  # Checking the file's CRS against the EPSG registry is a third of an opening.
        GDAL_CACHEMAX=128 << 20,
    )


class _GeoTiffMap(rasterio.DatasetReader):
    def __init__(self, path: Path) -> None:
        # `rasterio.open` would enter a GDAL environment of its own, which is a quarter of an opening.
        super().__init__(str(path), driver="GTiff")
        self.attributes: dict[str, str] = self.tags()
        self.layers: tuple[str, ...] = self.descriptions

    def read_crs(self) -> None:
        """rasterio calls this on opening a file. It is half of that work, and only `grid` needs it."""

    def grid(self) -> Grid | None:
        """None unless the file is on a north-up, projected grid of square cells."""
        cell, turn, west, _, step, north = self.transform[:6]
        crs = super().read_crs()
        is_square = crs and not turn and math.isclose(cell, -step, rel_tol=1e-5)
        return _grid(crs.to_wkt(), west, north, cell, self.shape) if is_square else None

    def cells(self, names: Sequence[str], window: Window) -> np.ndarray:
        """As float32 of shape (layers, rows, columns)."""
        bands = [self.layers.index(name) + 1 for name in names]
        return self.read(bands, window=rasterio.windows.Window.from_slices(*window), out_dtype="float32")

    def describe(self, name: str) -> dict[str, str]:
        return self.tags(self.layers.index(name) + 1)


class _NetcdfMap:
    def __init__(self, path: Path) -> None:
        import netCDF4

        from chla.scenes.netcdf import NETCDF_LOCK  # It loads xarray, which GeoTIFFs have no use for.

        self._lock = NETCDF_LOCK
        with self._lock:
            file = self._file = netCDF4.Dataset(path)
            file.set_auto_maskandscale(False)
            self.attributes = {name: str(value) for name, value in vars(file).items()}
            self.layers = tuple(name for name, layer in file.variables.items() if layer.ndim == 3 and len(layer) == 1)

    def grid(self) -> Grid | None:
        if not {"x", "y", "crs"} <= set(self._file.variables):
            return None
        with self._lock:
            x, y = (self._file[axis][:] for axis in "xy")
        wkt = self.describe("crs").get("crs_wkt")
        steps = np.concatenate([np.diff(x), -np.diff(y)])
        if not wkt or min(x.size, y.size) < 2 or not np.allclose(steps, steps[0]):
            return None
        cell = float(steps[0])
        return _grid(wkt, float(x[0]) - cell / 2, float(y[0]) + cell / 2, cell, (len(y), len(x)))

    def cells(self, names: Sequence[str], window: Window) -> np.ndarray:
        with self._lock:
            return np.array([self._file[name][0, *window] for name in names], np.float32)

    def describe(self, name: str) -> dict[str, str]:
        with self._lock:
            return {key: value for key, value in vars(self._file[name]).items() if isinstance(value, str)}

    def close(self) -> None:
        with self._lock:
            self._file.close()


OpenMap = _GeoTiffMap | _NetcdfMap


def open_map(path: Path) -> OpenMap:
    return _NetcdfMap(path) if path.suffix.lower() == ".nc" else _GeoTiffMap(path)


def _grid(wkt: str, west: float, north: float, cell: float, shape: tuple[int, int]) -> Grid | None:
    crs = _crs_name(wkt)
    # Rounding makes the two formats of one map agree.
    return Grid(crs, round(west, 4), round(north, 4), round(cell, 7), shape) if crs and cell > 0 else None


@lru_cache(maxsize=256)
def _crs_name(wkt: str) -> str | None:
    """Its code if it has one. None unless it is projected."""
    crs = pyproj.CRS.from_wkt(wkt)
    if not crs.is_projected:
        return None
    code = crs.to_authority(min_confidence=90)
    return ":".join(code) if code else wkt

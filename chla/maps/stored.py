"""What a map or composite on disk says about itself."""

import json
import re
import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.errors import NotGeoreferencedWarning

from chla.errors import ChlaError
from chla.geography import WGS84, transformer
from chla.layers import SPREADS
from chla.maps.description import FORMAT_VERSION
from chla.maps.grid import Grid
from chla.maps.rasters import READ_ERRORS, open_raster
from chla.scenes.windows import Window

#: The layers that hold a cell's whole distribution, and its flag.
DISTRIBUTION_LAYERS = ("chla_median", *SPREADS, "flag")
#: The attributes whose change can look like a trend.
VERSIONS = ("platform", "processor", "collection", "timeliness", "model")
_MAP_NAME = re.compile(r"\d{8}T\d{6}Z_S3")


@dataclass(frozen=True, eq=False, slots=True)
class StoredMap:
    """A map or composite on disk. `time` is in UTC, and `written` in seconds since 1970."""

    path: Path
    grid: Grid
    time: datetime
    layers: tuple[str, ...]
    attributes: dict[str, str]
    written: float

    def __getitem__(self, name: str) -> str:
        """An attribute, or '' if the file has none of that name."""
        return self.attributes.get(name, "")

    @property
    def is_composite(self) -> bool:
        return bool(self["period"])

    @property
    def is_simulated(self) -> bool:
        """Whether the scene or the model's samples were simulated."""
        return self["title"].startswith(("Simulated data.", "Model of simulated data."))


def header_of(path: Path) -> StoredMap | None:
    """What a file says about itself. None if chla did not make it, or if it has been changed into something else."""
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning), open_raster(path) as raster:
            version = raster.attributes.get("chla_format_version")
            grid = raster.grid() if version else None
            if not grid and raster.layers and _MAP_NAME.search(path.name):
                # A file that was cut off within its header may still open, and pass for a user's own.
                raster.read(raster.layers[:1], Window(slice(0, 1), slice(0, 1)))
        written = path.stat().st_mtime
    except READ_ERRORS as error:
        if _MAP_NAME.search(path.name):  # Leaving a map out could hide a bloom.
            raise damaged(path, error) from error
        return None
    if version and version != str(FORMAT_VERSION):
        raise ChlaError(f"{path}: is in format {version}, from a newer chla. Upgrade chla.")
    if not (grid and set(DISTRIBUTION_LAYERS) <= set(raster.layers)):
        return None
    # Thousands of maps repeat the same few texts.
    attributes = {sys.intern(name): sys.intern(value) for name, value in raster.attributes.items()}
    try:
        time = datetime.fromisoformat(attributes["time_coverage_start"])
    except (KeyError, ValueError):
        return None
    return StoredMap(path, _interned(grid), time, _interned(raster.layers), attributes, written)


def damaged(path: Path, error: Exception) -> ChlaError:
    return ChlaError(f"{path}: cannot be read ({error.__cause__ or error}). Delete it, and run `chla map` again.")


@lru_cache(maxsize=4096)
def circle_around(grid: Grid) -> tuple[float, float, float]:
    """The longitude and latitude of a grid's centre, and the distance in m to its corners."""
    rows, columns = grid.shape
    centre = grid.west + columns * grid.cell / 2, grid.north - rows * grid.cell / 2
    return *transformer(grid.crs, WGS84).transform(*centre), grid.cell_metres * float(np.hypot(rows, columns)) / 2


def sites_in(sampled_sites: str) -> np.ndarray:
    """That attribute as rows of (longitude, latitude, the dates on which the model's samples cover that lake)."""
    return np.array(json.loads(sampled_sites or "[]"), float).reshape(-1, 3)


def simulated_label(maps: Iterable[StoredMap]) -> str:
    """What the title of anything made from these maps starts with."""
    return "Simulated data. " if any(stored.is_simulated for stored in maps) else ""


def listed_attribute(maps: Iterable[StoredMap], name: str) -> str:
    """The distinct words of an attribute."""
    return " ".join(sorted({word for stored in maps for word in stored[name].split()}))


@lru_cache(maxsize=4096)
def _interned(value: Any) -> Any:
    """One object for all equal values."""
    return value

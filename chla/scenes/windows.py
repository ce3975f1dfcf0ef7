"""Reading only the parts of a scene that a job needs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import xarray as xr

from chla.bands import bands_in, rrs_names
from chla.lakes import Lake
from chla.scenes.locator import SwathLocator
from chla.scenes.scene import block_shape

K = TypeVar("K")

# Tie points ignore terrain: a lake 4 km up, seen at 55 degrees, lies 6 km from where they say.
_MARGIN_M = 7000.0
_MARGIN_PIXELS = 6  # For neighbourhoods: matchup windows, shores and blooms.


class Window(NamedTuple):
    """A rectangle of a raster. It indexes an array of shape (rows, columns) directly."""

    rows: slice
    columns: slice

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.stop - self.rows.start, self.columns.stop - self.columns.start


@dataclass(frozen=True)
class Patch:
    """A window of a scene in memory. Every array has shape (rows, columns), and `inputs` are named as in `bands`."""

    inputs: dict[str, np.ndarray]
    flag: np.ndarray
    longitude: np.ndarray
    latitude: np.ndarray

    def cut(self, window: Window) -> "Patch":
        inputs = {name: values[window] for name, values in self.inputs.items()}
        return Patch(inputs, self.flag[window], self.longitude[window], self.latitude[window])


def tiles(shape: tuple[int, int], tile: tuple[int, int]) -> list[Window]:
    """Windows that cover a raster, row by row."""
    return [
        Window(slice(top, min(top + tile[0], shape[0])), slice(left, min(left + tile[1], shape[1])))
        for top in range(0, shape[0], tile[0])
        for left in range(0, shape[1], tile[1])
    ]


def blocks(scene: xr.Dataset) -> list[Window]:
    """Windows that cover a scene and follow its file's chunks."""
    return tiles((scene.sizes["row"], scene.sizes["column"]), block_shape(scene))


def read(scene: xr.Dataset, name: str, window: Window) -> np.ndarray:
    """A window of a (row, column) variable."""
    return scene.variables[name][tuple(window)].values


def read_rrs(scene: xr.Dataset, bands: Sequence[int], window: Window) -> np.ndarray:
    """Rrs in 1/sr, shape (bands, rows, columns)."""
    return scene.variables["Rrs"][scene.indexes["band"].get_indexer(bands), *window].values


def input_names(scene: xr.Dataset) -> list[str]:
    """The inputs that a scene can give to a model."""
    return rrs_names(scene.indexes["band"])


def read_patch(scene: xr.Dataset, names: Sequence[str], window: Window) -> Patch:
    """Some of a scene's `input_names` in a window, with its flags and positions."""
    bands = bands_in(names, "Rrs")
    inputs = dict(zip(rrs_names(bands), read_rrs(scene, bands, window), strict=True))
    return Patch(inputs, *(read(scene, name, window) for name in ("flag", "longitude", "latitude")))


def window_around(scene: xr.Dataset, locator: SwathLocator, pixels: np.ndarray) -> Window | None:
    """The window sure to hold what `locator` put at `pixels`, shape (points, 2). None if it misses the scene."""
    margin = _MARGIN_M / locator.pixel_size + _MARGIN_PIXELS
    start = np.maximum(pixels.min(0) - margin, 0).astype(int).tolist()
    stop = np.minimum(pixels.max(0) + margin + 1, [scene.sizes["row"], scene.sizes["column"]]).astype(int).tolist()
    if min(stop[0] - start[0], stop[1] - start[1]) < 2:
        return None
    return Window(slice(start[0], stop[0]), slice(start[1], stop[1]))


def lake_windows(scene: xr.Dataset, lakes: Sequence[Lake]) -> dict[Lake, Window]:
    """A window around each lake that the scene may touch."""
    locator = SwathLocator.of(scene)
    windows = {lake: window_around(scene, locator, locator.locate(*lake.footprint)[0]) for lake in lakes}
    return {lake: window for lake, window in windows.items() if window}


def read_patches(scene: xr.Dataset, names: Sequence[str], windows: Mapping[K, Window]) -> Iterator[tuple[K, Patch]]:
    """Read many windows. Those that start in one block are read together, as they share file chunks."""
    height, width = block_shape(scene)
    groups = defaultdict(list)
    for key, window in windows.items():
        groups[window.rows.start // height, window.columns.start // width].append((key, window))
    for group in groups.values():
        spans = zip(*(window for _, window in group), strict=True)
        whole = Window(*(slice(min(s.start for s in axis), max(s.stop for s in axis)) for axis in spans))
        patch = read_patch(scene, names, whole)
        for key, window in group:
            inside = (
                slice(part.start - all_.start, part.stop - all_.start) for part, all_ in zip(window, whole, strict=True)
            )
            yield key, patch.cut(Window(*inside))

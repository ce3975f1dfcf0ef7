"""Reading only the parts of a scene that a job needs. Level 1 is screened as it is read."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import xarray as xr

from chla.bands import CONDITIONS, bands_in, describe_bands, rhot_names, rrs_names
from chla.errors import ChlaError
from chla.flags import Flag, flag_attributes, has
from chla.lakes import Lake, lake_numbers
from chla.scenes.positions import SwathLocator
from chla.scenes.rasters import files_kept_open, lazy_variable
from chla.scenes.scene import BAND_AXES, COARSE_FLAG, PIXELS, UnusableSceneError, bands_of, block_shape, source_of
from chla.scenes.screen import SCREEN_INPUTS, SCREEN_REACH, screen

K = TypeVar("K")

#: In the encoding of a scene's `flag`: whether its land comes from a map, which a lake's outline outranks.
LAND_IS_COARSE = "land_is_coarse"
# Likewise: whether it is the screen's. Flags that a user has worked out anew lose their encoding, and are believed.
_IS_SCREENED = "is_screened"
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

    def grown(self, pixels: int, shape: tuple[int, ...]) -> "Window":
        """With a margin on every side, as far as a raster of this shape reaches."""
        rows = slice(max(self.rows.start - pixels, 0), min(self.rows.stop + pixels, shape[0]))
        columns = slice(max(self.columns.start - pixels, 0), min(self.columns.stop + pixels, shape[1]))
        return Window(rows, columns)

    def within(self, outer: "Window") -> "Window":
        """The same pixels, counted from the corner of a window around them."""
        rows = slice(self.rows.start - outer.rows.start, self.rows.stop - outer.rows.start)
        columns = slice(self.columns.start - outer.columns.start, self.columns.stop - outer.columns.start)
        return Window(rows, columns)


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


def tiles(shape: tuple[int, int], tile: tuple[int, int], shift: int = 0) -> list[Window]:
    """Windows that cover a raster, row by row. With `shift`, the edges between them come so many pixels sooner."""
    spans = []
    for size, step in zip(shape, tile, strict=True):
        inner_edges = [edge - shift for edge in range(step, size, step) if edge > shift]
        spans.append([slice(start, stop) for start, stop in pairwise([0, *inner_edges, size]) if stop])
    return [Window(rows, columns) for rows in spans[0] for columns in spans[1]]


def every_nth(window: Window, step: int) -> tuple[Window, Window]:
    """For a raster thinned to every nth row and column: the cells that it takes of a window, and where it puts them."""
    source = (slice(-axis.start % step, None, step) for axis in window)
    target = (slice(math.ceil(axis.start / step), math.ceil(axis.stop / step)) for axis in window)
    return Window(*source), Window(*target)


def blocks(scene: xr.Dataset) -> list[Window]:
    """Windows that cover a scene. Read in this order, each needs only chunks of the file that no other has unpacked."""
    shape = scene.sizes["row"], scene.sizes["column"]
    return tiles(shape, block_shape(scene), SCREEN_REACH if _is_screened(scene) else 0)


def input_names(scene: xr.Dataset) -> list[str]:
    """The inputs that a scene can give to a model."""
    conditions = [name for name in CONDITIONS if name in scene.variables and "rhot" in scene.variables]
    return [*rrs_names(bands_of(scene, "Rrs")), *rhot_names(bands_of(scene, "rhot")), *conditions]


def read(scene: xr.Dataset, name: str, window: Window) -> np.ndarray:
    """A window of a (row, column) variable."""
    return scene.variables[name][tuple(window)].values


def read_inputs(scene: xr.Dataset, names: Sequence[str], window: Window) -> dict[str, np.ndarray]:
    """Some of a scene's `input_names` in a window, in the order given."""
    inputs = {name: read(scene, name, window) for name in names if name in CONDITIONS}
    for quantity in BAND_AXES:
        if wanted := sorted(set(bands_in(names, quantity))):
            present = bands_of(scene, quantity)
            if missing := [band for band in wanted if band not in present]:
                raise ChlaError(
                    f"{source_of(scene)}: lacks the band at {describe_bands(missing)} of {quantity}. Download or "
                    "export the product again with all its bands. Level 1 has only rhot."
                )
            cube = scene.variables[quantity][[present.index(band) for band in wanted], *window].values
            inputs |= {f"{quantity}_{band}": values for band, values in zip(wanted, cube, strict=True)}
    return {name: inputs[name] for name in names}


def read_patch(scene: xr.Dataset, names: Sequence[str], window: Window, lakes: Sequence[Lake] | None = ()) -> Patch:
    """Some of a scene's `input_names` in a window, with its final flags and its positions.

    Where the window is all land its inputs are not read, and are NaN.

    Args:
        lakes: Inside their outlines, what only a coarse map calls land is taken for water.
    """
    is_screened = _is_screened(scene)
    around = window.grown(SCREEN_REACH if is_screened else 0, (scene.sizes["row"], scene.sizes["column"]))
    with files_kept_open():
        longitude = read(scene, "longitude", around)
        latitude = read(scene, "latitude", around)
        flag = read(scene, COARSE_FLAG if is_screened else "flag", around)
        if lakes and scene.variables["flag"].encoding.get(LAND_IS_COARSE):
            flag = _without_land_in(lakes, flag, longitude, latitude)
        inputs, flag = _inputs_and_flags(scene, names, around, flag, is_screened)
    if is_screened and scene.variables["flag"]._in_memory:  # The user may have changed it there.
        flag = flag | (read(scene, "flag", around) & Flag.MASKED_BY_USER.bits)
    return Patch(inputs, flag, longitude, latitude).cut(window.within(around))


def with_screen(scene: xr.Dataset) -> xr.Dataset:
    """A Level-1 scene that has only its `coarse_flag`, with the lazy `flag` that `read_patch` would give."""
    if missing := sorted(set(bands_in(SCREEN_INPUTS, "rhot")) - set(bands_of(scene, "rhot"))):
        cause = f"is Level 1 without {', '.join(map(str, missing))} nm, which tell cloud and land from water"
        raise UnusableSceneError(source_of(scene), cause, "Download or export the product with all its bands.")
    sizes = {axis: scene.sizes[axis] for axis in PIXELS}
    encoding = {_IS_SCREENED: True, LAND_IS_COARSE: True}
    return scene.assign(flag=lazy_variable(partial(_screened, scene), sizes, np.uint32, flag_attributes(), encoding))


def _is_screened(scene: xr.Dataset) -> bool:
    """Whether a scene's flags are the screen's, and it still has all that they are made from."""
    if not (scene.variables["flag"].encoding.get(_IS_SCREENED) and COARSE_FLAG in scene.variables):
        return False
    return set(SCREEN_INPUTS) <= set(input_names(scene))


def _screened(scene: xr.Dataset, rows: slice, columns: slice) -> np.ndarray:
    window = Window(rows, columns)
    around = window.grown(SCREEN_REACH, (scene.sizes["row"], scene.sizes["column"]))
    with files_kept_open():
        _, flag = _inputs_and_flags(scene, [], around, read(scene, COARSE_FLAG, around), is_screened=True)
    return flag[window.within(around)]


def _inputs_and_flags(
    scene: xr.Dataset, names: Sequence[str], window: Window, flag: np.ndarray, is_screened: bool
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    if has(flag, Flag.LAND).all():
        return dict.fromkeys(names, np.full(window.shape, np.nan, np.float32)), flag
    if not is_screened:
        return read_inputs(scene, names, window), flag
    conditions = [name for name in CONDITIONS if name in scene.variables]
    inputs = read_inputs(scene, list(dict.fromkeys([*names, *SCREEN_INPUTS, *conditions])), window)
    return {name: inputs[name] for name in names}, screen(inputs, flag)


def _without_land_in(
    lakes: Sequence[Lake], flag: np.ndarray, longitude: np.ndarray, latitude: np.ndarray
) -> np.ndarray:
    is_lake = has(flag, Flag.LAND)
    is_lake[is_lake] = lake_numbers(longitude[is_lake], latitude[is_lake], lakes) >= 0
    return np.where(is_lake, flag & ~Flag.LAND.bits, flag)


def window_around(scene: xr.Dataset, locator: SwathLocator, pixels: np.ndarray) -> Window | None:
    """The window sure to hold what `locator` put at `pixels`, shape (points, 2). None if it misses the scene."""
    margin = _MARGIN_M / locator.pixel_size + _MARGIN_PIXELS
    start = np.maximum(pixels.min(0) - margin, 0).astype(int).tolist()
    stop = np.minimum(pixels.max(0) + margin + 1, [scene.sizes["row"], scene.sizes["column"]]).astype(int).tolist()
    window = Window(slice(start[0], stop[0]), slice(start[1], stop[1]))
    return window if min(window.shape) >= 2 else None


def lake_windows(scene: xr.Dataset, lakes: Sequence[Lake]) -> dict[Lake, Window]:
    """A window around each lake that the scene may touch."""
    locator = SwathLocator.of(scene)
    windows = {lake: window_around(scene, locator, locator.locate(*lake.footprint)[0]) for lake in lakes}
    return {lake: window for lake, window in windows.items() if window}


def read_patches(
    scene: xr.Dataset, names: Sequence[str], windows: Mapping[K, Window], lakes: Sequence[Lake] | None = ()
) -> Iterator[tuple[K, Patch]]:
    """`read_patch` of many windows. Those that start in one block are read together, as they share file chunks."""
    height, width = block_shape(scene)
    groups: dict[tuple[int, int], dict[K, Window]] = defaultdict(dict)
    for key, window in windows.items():
        groups[window.rows.start // height, window.columns.start // width][key] = window
    for group in groups.values():
        whole = Window(*map(_span_of, zip(*group.values(), strict=True)))
        patch = read_patch(scene, names, whole, lakes)
        for key, window in group.items():
            yield key, patch.cut(window.within(whole))


def _span_of(slices: Sequence[slice]) -> slice:
    return slice(min(each.start for each in slices), max(each.stop for each in slices))

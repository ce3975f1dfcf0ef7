"""Reading only the parts of a scene that a job needs. Level 1 is screened as it is read."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeVar

import numpy as np
import xarray as xr

from chla.bands import CONDITIONS, LEVEL1_BANDS, MODEL_BANDS, bands_in, describe_bands, rhot_names, rrs_names
from chla.errors import ChlaError
from chla.flags import Flag, has, is_clear
from chla.indicators import colour_inputs
from chla.lakes import Lake, lake_numbers
from chla.parallel import in_threads
from chla.scenes.positions import SwathLocator
from chla.scenes.rasters import BlockCache, Window, block_cache, files_kept_open, tiles
from chla.scenes.scene import (
    BAND_AXES,
    COARSE_FLAG,
    PIXELS,
    PROCESSOR_CHLA,
    LazyArray,
    bands_of,
    is_scene,
    shape_of,
    source_of,
    values_of,
)
from chla.scenes.screen import SCREEN_INPUTS, SCREEN_REACH, screen
from chla.scenes.search import UnusableSceneError

T = TypeVar("T")

#: In the encoding of a scene's `flag`: whether its land comes from a map, which a lake's outline outranks.
LAND_IS_COARSE = "land_is_coarse"
# Likewise: whether it is the screen's. Flags that a user has worked out anew lose their encoding, and are believed.
_IS_SCREENED = "is_screened"
# Tie points ignore terrain: a lake 4 km up, seen at 55 degrees, lies 6 km from where they say.
_MARGIN_M = 7000.0
_MARGIN_PIXELS = 6  # For neighbourhoods: matchup windows, shores and blooms.
_BLOCK_PIXELS = 2_500_000  # 130 MB of Rrs at 13 bands.
_TILE_SIDE = 512  # A tile's arrays stay in the processor's cache, and the screen's margin adds only 8% to them.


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


def every_nth(window: Window, step: int) -> tuple[Window, Window]:
    """For a raster thinned to every nth row and column: the cells that it takes of a window, and where it puts them."""
    source = (slice(-axis.start % step, None, step) for axis in window)
    target = (slice(math.ceil(axis.start / step), math.ceil(axis.stop / step)) for axis in window)
    return Window(*source), Window(*target)


def input_names(scene: xr.Dataset) -> list[str]:
    """The inputs that a scene can give to a model."""
    conditions = [name for name in CONDITIONS if name in scene.variables and "rhot" in scene.variables]
    return [*rrs_names(bands_of(scene, "Rrs")), *rhot_names(bands_of(scene, "rhot")), *conditions]


def read(scene: xr.Dataset, name: str, window: Window) -> np.ndarray:
    """A window of a (row, column) variable."""
    return scene.variables[name][tuple(window)].values


def _read_inputs(scene: xr.Dataset, names: Sequence[str], window: Window) -> dict[str, np.ndarray]:
    inputs = {name: read(scene, name, window) for name in (*CONDITIONS, PROCESSOR_CHLA) if name in names}
    for quantity in BAND_AXES:
        wanted = sorted(set(bands_in(names, quantity)))
        present = bands_of(scene, quantity)
        if missing := [band for band in wanted if band not in present]:
            raise ChlaError(
                f"{source_of(scene)}: lacks the band at {describe_bands(missing)} of {quantity}. Download or "
                "export the product again with all its bands. Level 1 has only rhot."
            )
        if wanted:
            cube = scene.variables[quantity][[present.index(band) for band in wanted], *window].values
            inputs |= {f"{quantity}_{band}": values for band, values in zip(wanted, cube, strict=True)}
    return inputs


def read_patch(
    scene: xr.Dataset,
    names: Sequence[str],
    window: Window,
    lakes: Sequence[Lake] | None = (),
    device: str = "cpu",
    with_positions: bool = True,
) -> Patch:
    """Some of a scene's `input_names`, or its `processor_chla`, in a window, with its final flags and its positions.

    Where the window is all land its inputs are not read, and are NaN, but for those that show it in true colour.

    Args:
        lakes: Inside their outlines, what only a coarse map calls land is taken for water.
        with_positions: If false they are NaN. They cost as much to read as half of the bands.
    """
    reach = _screen_reach(scene)
    around = window.grown(reach, shape_of(scene))
    with files_kept_open():
        unread = np.broadcast_to(np.float32(np.nan), around.shape)
        longitude = read(scene, "longitude", around) if with_positions else unread
        latitude = read(scene, "latitude", around) if with_positions else unread
        flag = read(scene, COARSE_FLAG if reach else "flag", around)
        is_land = has(flag, Flag.LAND)
        if lakes and scene.variables["flag"].encoding.get(LAND_IS_COARSE):
            is_land[is_land] = lake_numbers(longitude[is_land], latitude[is_land], lakes) < 0
            flag = np.where(is_land, flag, flag & ~Flag.LAND.bits)
        if is_land.all():
            inputs = dict.fromkeys(names, unread)
            inputs |= _read_inputs(scene, colour_inputs(names) if bands_in(names, "rhot") else [], around)
        elif reach:
            conditions = [name for name in CONDITIONS if name in scene.variables]
            inputs = _read_inputs(scene, [*names, *SCREEN_INPUTS, *conditions], around)
            flag = screen(inputs, flag, device)
        else:
            inputs = _read_inputs(scene, names, around)
    if reach and scene.variables["flag"]._in_memory:  # The user may have changed it there.
        flag = flag | (read(scene, "flag", around) & Flag.MASKED_BY_USER.bits)
    return Patch({name: inputs[name] for name in names}, flag, longitude, latitude).cut(window.within(around))


def with_screen(scene: xr.Dataset) -> xr.Dataset:
    """A Level-1 scene whose `flag` is still the product's, with the screen's in its place."""
    if missing := sorted(set(bands_in(SCREEN_INPUTS, "rhot")) - set(bands_of(scene, "rhot"))):
        cause = f"is Level 1 without {', '.join(map(str, missing))} nm, which tell cloud and land from water"
        raise UnusableSceneError(source_of(scene), cause, "Download or export the product with all its bands.")
    scene.variables["flag"].encoding = {_IS_SCREENED: True, LAND_IS_COARSE: True}
    screened = scene.copy()
    screened.variables["flag"].data = LazyArray(partial(_screened, scene), shape_of(scene), np.uint32).variable({})
    return screened


def _screened(scene: xr.Dataset, window: Window) -> np.ndarray:
    return read_patch(scene, [], window, with_positions=False).flag


def _screen_reach(scene: xr.Dataset) -> int:
    """0, unless a scene's flags are the screen's and it still has all that they are made from."""
    is_screened = scene.variables["flag"].encoding.get(_IS_SCREENED) and COARSE_FLAG in scene.variables
    return SCREEN_REACH if is_screened and set(SCREEN_INPUTS) <= set(input_names(scene)) else 0


def block_shape(scene: xr.Dataset) -> tuple[int, int]:
    """Rows and columns that are best read together: whole chunks of the file, so that none is unpacked twice."""
    height, width = shape_of(scene)
    chunk_rows, chunk_columns = scene.encoding["chunk_shape"]() if "chunk_shape" in scene.encoding else (1, width)
    chunks_across = max(1, _BLOCK_PIXELS // (chunk_rows * chunk_columns))
    columns = min(width, chunk_columns * chunks_across)
    rows = max(1, _BLOCK_PIXELS // columns)
    if chunk_rows <= 2 * rows:  # A larger chunk would not fit in memory.
        rows = chunk_rows * max(1, rows // chunk_rows)
    return min(height, rows), columns


def blocks(scene: xr.Dataset) -> list[Window]:
    """Windows that cover a scene. With the screen's margin, each ends where chunks of the file do."""
    return tiles(shape_of(scene), block_shape(scene), _screen_reach(scene))


def _tiles_in(block: Window) -> list[Window]:
    even_sides = tuple(math.ceil(size / math.ceil(size / _TILE_SIDE)) for size in block.shape)
    return [tile.moved(block.rows.start, block.columns.start) for tile in tiles(block.shape, even_sides)]


def tile_count(scene: xr.Dataset) -> int:
    return sum(len(_tiles_in(block)) for block in blocks(scene))


def in_tiles(scene: xr.Dataset, work: Callable[[Window], T]) -> Iterator[T]:
    """`work` on each tile of a scene, on all cores. What it reads comes from one block, which is kept packed."""
    cache = BlockCache(overlap=2 * _screen_reach(scene))
    # A scene that the user has cut starts somewhere inside its files.
    corner = [max(int(values_of(scene, axis)[0]), 0) if axis in scene.variables else 0 for axis in PIXELS]

    def work_on(tile: Window) -> T:
        block_cache.set(cache)
        return work(tile)

    whole_chunks = tiles(shape_of(scene), block_shape(scene))  # What each block needs that no earlier one has read.
    for block, chunks in zip(blocks(scene), whole_chunks, strict=False):
        cache.move_to(chunks.moved(*corner))
        yield from in_threads(lambda tile: copy_context().run(work_on, tile), _tiles_in(block))


def window_around(scene: xr.Dataset, locator: SwathLocator, pixels: np.ndarray) -> Window | None:
    """The window sure to hold what `locator` put at `pixels`, shape (points, 2). None if it misses the scene."""
    margin = _MARGIN_M / locator.pixel_size + _MARGIN_PIXELS
    start = np.maximum(pixels.min(0) - margin, 0).astype(int).tolist()
    stop = np.minimum(pixels.max(0) + margin + 1, shape_of(scene)).astype(int).tolist()
    window = Window(*map(slice, start, stop))
    return window if min(window.shape) >= 2 else None


def lake_windows(scene: xr.Dataset, lakes: Sequence[Lake]) -> dict[Lake, Window]:
    """A window around each lake that the scene may touch."""
    locator = SwathLocator.of(scene)
    windows = {lake: window_around(scene, locator, locator.locate(*lake.footprint)[0]) for lake in lakes}
    return {lake: window for lake, window in windows.items() if window}


def read_patches(
    scene: xr.Dataset, names: Sequence[str], windows: Mapping[T, Window], lakes: Sequence[Lake] | None = ()
) -> Iterator[tuple[T, Patch]]:
    """`read_patch` of many windows. Those that start in one block are read together, as they share file chunks."""
    height, width = block_shape(scene) if len(windows) > 1 else shape_of(scene)
    groups: dict[tuple[int, int], dict[T, Window]] = defaultdict(dict)
    for key, window in windows.items():
        groups[window.rows.start // height, window.columns.start // width][key] = window
    for group in groups.values():
        rows, columns = zip(*group.values(), strict=True)
        whole = Window(_span_of(rows), _span_of(columns))
        patch = read_patch(scene, names, whole, lakes)
        for key, window in group.items():
            yield key, patch.cut(window.within(whole))


def _span_of(slices: Sequence[slice]) -> slice:
    return slice(min(each.start for each in slices), max(each.stop for each in slices))


def clear_patches(
    scene: xr.Dataset, names: Sequence[str], lakes: Sequence[Lake] | None
) -> Iterator[tuple[Patch, np.ndarray]]:
    """Patches around the lakes, or else of the whole scene, each with a mask of its clear pixels inside the lake."""
    if not lakes:
        yield from ((patch, is_clear(patch.flag)) for patch in in_tiles(scene, partial(read_patch, scene, names)))
        return
    for lake, patch in read_patches(scene, names, lake_windows(scene, lakes), lakes):
        usable = is_clear(patch.flag)
        usable[usable] = lake.contains(patch.longitude[usable], patch.latitude[usable])
        yield patch, usable


def pixel_matrix(
    scenes: xr.Dataset | Iterable[xr.Dataset],
    bands: Sequence[int] = MODEL_BANDS,
    lakes: Sequence[Lake] | None = None,
    max_pixels: int = 50_000,
    seed: int = 0,
    quantity: Literal["Rrs", "rhot"] = "Rrs",
) -> np.ndarray:
    """Reflectance of clear pixels, shape (pixels, bands), inside `lakes` if there are any.

    Every scene gives the same number of random pixels, or all that it has, so that one clear day cannot
    drown the rest. Memory does not grow with the number of scenes.

    Args:
        scenes: From `open_scene`.
        quantity: Rrs in 1/sr, or rhot for the top of the atmosphere.
    """
    if quantity not in BAND_AXES or not set(bands) <= set(LEVEL1_BANDS.values()):
        known = ", ".join(map(str, LEVEL1_BANDS.values()))
        raise ChlaError(f"OLCI has no {quantity} at {list(bands)} nm. Give Rrs or rhot, and bands among {known}.")
    names = [f"{quantity}_{band}" for band in bands]
    rng = np.random.default_rng(seed)
    sample = np.empty((0, len(bands)), np.float32)
    ranks = np.empty(0)
    for scene in _each_time(scenes):
        own = sample[:0]
        keys = np.empty(0)
        for patch, usable in clear_patches(scene, names, lakes):
            spectra = np.stack([patch.inputs[name][usable] for name in names]).T
            spectra = spectra[np.isfinite(spectra).all(1)]
            own, keys = _lowest(np.r_[own, spectra], np.r_[keys, rng.random(len(spectra))], max_pixels)
        # A pixel's rank is its place in its scene's random order. The lowest ranks overall are an even sample.
        own_ranks = keys.argsort().argsort() + rng.random()
        sample, ranks = _lowest(np.r_[sample, own], np.r_[ranks, own_ranks], max_pixels)
    return sample


def _each_time(scenes: xr.Dataset | Iterable[xr.Dataset]) -> Iterator[xr.Dataset]:
    for scene in [scenes] if isinstance(scenes, xr.Dataset) else scenes:
        if not (is_scene(scene) and "latitude" in scene and scene["flag"].dims in (PIXELS, ("time", *PIXELS))):
            raise ChlaError(f"{source_of(scene)}: is not a scene as chla.open_scene gives it. Open it with that first.")
        yield from (scene.isel(time=step, missing_dims="ignore") for step in range(scene.sizes.get("time", 1)))


def _lowest(rows: np.ndarray, keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    # Sorted, as the order that argpartition gives depends on the CPU.
    chosen = np.sort(np.argpartition(keys, count)[:count]) if len(keys) > count else slice(None)
    return rows[chosen], keys[chosen]

"""Reading maps: onto any grid, the maps of one overpass as one, and a stack of overpasses as a time cube.

A stack is the maps of one lake, or the maps of whole scenes that share a CRS and a cell size.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING
from uuid import uuid4

import numpy as np
import rasterio.features
import shapely

from chla.errors import ChlaError
from chla.files import Names, file_stem, text_digest
from chla.flags import Flag, flag_attributes, has, is_clear
from chla.geography import distance_between, projected, transformer, utm_zone
from chla.lakes import Lake
from chla.layers import CYANOBACTERIA_INDEX, INDEX_ATTRIBUTES
from chla.maps.grid import MAX_CELLS, NOT_COVERED, Grid, Tile, projected_crs
from chla.maps.stored import (
    DISTRIBUTION_LAYERS,
    OpenMap,
    StoredMap,
    circle_around,
    gdal_settings,
    open_map,
    reading,
    simulated_label,
)
from chla.scenes.acquisitions import Acquisition, by_overpass
from chla.scenes.rasters import Window

if TYPE_CHECKING:
    import xarray

_OPEN_FILES = 3
_CHUNK = 1024  # Cells a side, in a time cube.


class MapReader(ExitStack):
    """Keeps the last few files open, so that the lakes of a whole scene share its cached blocks. For one thread."""

    def __init__(self) -> None:
        super().__init__()
        self._open: dict[StoredMap, OpenMap] = {}
        self.enter_context(gdal_settings())
        self.callback(self._close_all_but, 0)

    def read(self, stored: StoredMap, grid: Grid, layers: Sequence[str] = DISTRIBUTION_LAYERS) -> Tile | None:
        """None if the map is elsewhere. The last of the layers must be `flag`, and one that the map lacks is NaN.

        Each cell takes the map's cell that holds its centre.
        """
        source = stored.grid
        top = (source.north - grid.north) / grid.cell
        left = (grid.west - source.west) / grid.cell
        window = grid.whole.moved(round(top), round(left))
        if part_of(source, window) == grid and window.overlap(source.whole) == window:
            values = self._window(stored, layers, window)
        else:
            x, y = np.meshgrid(*grid.centres(), sparse=source.crs == grid.crs)
            if source.crs != grid.crs:
                x, y = np.nan_to_num(transformer(grid.crs, source.crs).transform(x, y), posinf=1e12)
            rows = np.floor((source.north - y) / source.cell).astype(np.intp)
            columns = np.floor((x - source.west) / source.cell).astype(np.intp)
            outside = (rows < 0) | (rows >= source.shape[0]) | (columns < 0) | (columns >= source.shape[1])
            if outside.all():
                return None
            rows = rows.clip(0, source.shape[0] - 1)
            columns = columns.clip(0, source.shape[1] - 1)
            window = Window(*(slice(int(index.min()), int(index.max()) + 1) for index in (rows, columns)))
            index = (rows - window.rows.start) * window.shape[1] + columns - window.columns.start
            values = self._window(stored, layers, window).reshape(len(layers), -1).take(index, axis=1)
            np.copyto(values, np.nan, where=outside)
            values[-1][outside] = Flag.OUTSIDE_LAKE if stored["lake"] else Flag.OUTSIDE_SWATH
        # A GIS that clips a map puts NaN in its flags too.
        flag = np.where(np.isnan(values[-1]), Flag.OUTSIDE_SWATH.value, values[-1])
        return Tile(grid.whole, values[:-1], flag.astype(np.uint32))

    def overpass(
        self,
        maps: Sequence[StoredMap],
        grid: Grid,
        wanted: np.ndarray | bool = True,
        layers: Sequence[str] = DISTRIBUTION_LAYERS,
    ) -> tuple[Tile, list[StoredMap]]:
        """The layers of one overpass, and the maps that gave some wanted cell. `maps` are in order of merit.

        A cell comes from the first map that covers it. Where that one is blank, a possible bloom in any other stands.
        The cyanobacteria index comes from the best maps that have one.
        """
        mosaic = None
        used = []
        for stored in maps:
            own = self.read(stored, grid, layers)
            if not own:
                continue
            gives = wanted & ~has(own.flag, NOT_COVERED)
            if mosaic:
                before = mosaic.flag
                blooms = ~is_clear(before) & ~has(before, NOT_COVERED) & has(own.flag, Flag.POSSIBLE_SURFACE_BLOOM)
                with_blooms = Tile(grid.whole, mosaic.values, before | blooms * Flag.POSSIBLE_SURFACE_BLOOM.bits)
                mosaic = with_blooms.filled_from(own)
                gives &= mosaic.flag != before
            else:
                mosaic = own
            if gives.any():
                used.append(stored)
        if not mosaic:
            nothing = np.full((len(layers) - 1, *grid.shape), np.nan, np.float32)
            return Tile(grid.whole, nothing, np.full(grid.shape, Flag.OUTSIDE_SWATH.bits)), []
        with_index = [stored for stored in maps if CYANOBACTERIA_INDEX in stored.layers]
        if CYANOBACTERIA_INDEX in layers and 0 < len(with_index) < len(maps):
            index, _ = self.overpass(with_index, grid, wanted, [CYANOBACTERIA_INDEX, "flag"])
            mosaic.values[layers.index(CYANOBACTERIA_INDEX)] = index.values[0]
        return mosaic, used

    def lake_of(self, stored: StoredMap) -> Lake:
        """The lake of a map that was made with outlines. Its outline follows the edges of its cells."""
        tile, _ = self.overpass([stored], stored.grid, layers=["flag"])
        water = ~has(tile.flag, Flag.OUTSIDE_LAKE)
        shapes = rasterio.features.shapes(water.astype(np.uint8), water, transform=stored.grid.transform)
        outline = shapely.MultiPolygon([shapely.geometry.shape(shape) for shape, _ in shapes])
        longitude, latitude, _ = circle_around(stored.grid)
        zone = utm_zone(longitude, latitude)
        return Lake(stored["lake"], projected(outline, stored.grid.crs, zone), zone)

    def _window(self, stored: StoredMap, layers: Sequence[str], window: Window) -> np.ndarray:
        with reading(stored.path):
            if stored not in self._open:
                self._close_all_but(_OPEN_FILES - 1)
                self._open[stored] = open_map(stored.path)
            is_there = [name in stored.layers for name in layers]
            values = np.full((len(layers), *window.shape), np.nan, np.float32)
            values[is_there] = self._open[stored].cells([name for name in layers if name in stored.layers], window)
        return values

    def _close_all_but(self, newest: int) -> None:
        while len(self._open) > newest:
            oldest = next(iter(self._open))
            self._open.pop(oldest).close()


def part_of(grid: Grid, window: Window) -> Grid:
    west = grid.west + window.columns.start * grid.cell
    north = grid.north - window.rows.start * grid.cell
    return Grid(grid.crs, west, north, grid.cell, window.shape)


class Repeats:
    """Groups maps by overpass. The order of merit is set once for an archive, so that it is the same on all dates."""

    def __init__(self, archive: Sequence[StoredMap]) -> None:
        self._uses = Counter(stored["processor"] for stored in archive)
        by_age = sorted(archive, key=lambda stored: stored.written)
        self._last_used = {stored["model"]: stored.written for stored in by_age}

    def overpasses(self, maps: Iterable[StoredMap]) -> list[list[StoredMap]]:
        """The maps of one place by overpass, in time order, and the best of each overpass first."""
        overpasses = []
        for group in by_overpass(maps, _acquisition):
            distinct: dict[tuple, StoredMap] = {}  # The second format or a copy of a map could add nothing.
            for stored in sorted(group, key=self._merit, reverse=True):
                origin = [stored[name] for name in ("lake", "source", "processor", "timeliness", "model")]
                distinct.setdefault((stored.grid, stored.time, *origin), stored)
            overpasses.append(list(distinct.values()))
        return overpasses

    def _merit(self, stored: StoredMap) -> tuple:
        """From what the map says of itself, so that renaming its file changes nothing."""
        is_calibrated = stored["model_origin"] == "calibrated" and stored["model_processor"] == stored["processor"]
        return (
            stored["reduced_resolution"] != "true",
            is_calibrated,
            "NR" not in stored["timeliness"],
            not stored["comment"],  # It holds any cautions.
            self._uses[stored["processor"]],
            CYANOBACTERIA_INDEX in stored.layers,  # It was made with the top of the atmosphere, which errs less.
            stored["processor"],
            stored["collection"],
            self._last_used[stored["model"]],
            stored["model"],
            bool(stored["lake"]),
            stored.written,
            stored["source"],
        )


def _acquisition(stored: StoredMap) -> Acquisition:
    return Acquisition(stored.time.timestamp(), stored["platform"], stored["time_is_guessed"] == "true")


def stacks_of(maps: Iterable[StoredMap]) -> dict[str, list[StoredMap]]:
    """Each stack under a name that is safe as a file's."""
    stacks = defaultdict(list)
    for stored in maps:
        grid = stored.grid
        crs = grid.crs.replace(":", "") if len(grid.crs) < 20 else f"CRS{text_digest(grid.crs)}"
        lattice = "" if stored["lake"] else f"{crs}_{grid.cell_metres:g}m".replace(".", "_")
        stacks[stored["lake"], lattice].append(stored)
    names = Names()
    return {names.claim(lattice or file_stem(lake), lake): stacks[lake, lattice] for lake, lattice in sorted(stacks)}


def check_one_lake(stack: Sequence[StoredMap]) -> None:
    """Raise if maps from different folders give one name to two lakes."""
    lake = stack[0]["lake"]
    first = circle_around(stack[0].grid)
    for stored in stack:
        other = circle_around(stored.grid)
        if lake and other != first and distance_between(first[:2], other[:2]) > max(first[2], other[2]):
            raise ChlaError(f"{stored.path}: shows another '{lake}' than {stack[0].path}. Give one folder at a time.")


def common_grid(stack: Sequence[StoredMap]) -> Grid:
    """The grid that covers those of the maps that have the usual CRS and cell size."""
    check_one_lake(stack)
    counts = Counter(stored.grid for stored in stack)
    usual = max(counts, key=counts.__getitem__)
    cell = usual.cell
    grids = [grid for grid in counts if grid.crs == usual.crs and grid.cell == cell]
    # In whole cells from the usual grid, as a map that was clipped in a GIS may lie between them.
    west = usual.west - cell * max(round((usual.west - grid.west) / cell) for grid in grids)
    north = usual.north + cell * max(round((grid.north - usual.north) / cell) for grid in grids)
    rows = max(round((north - grid.north) / cell) + grid.shape[0] for grid in grids)
    columns = max(round((grid.west - west) / cell) + grid.shape[1] for grid in grids)
    if rows * columns > MAX_CELLS:
        folder = stack[0].path.parent
        raise ChlaError(f"{folder}: its maps together span over {MAX_CELLS:,} cells. Give one region at a time.")
    return Grid(usual.crs, west, north, cell, (rows, columns))


def time_cube(stack: Sequence[StoredMap]) -> "xarray.Dataset":
    """Lazy, with dimensions (time, y, x). It has each overpass once, and the layers that all of the maps share."""
    import dask.array  # These are slow to import, and only this needs them.
    import xarray

    grid = common_grid(stack)
    first = stack[0]
    other = next((stored for stored in stack if stored["interval"] != first["interval"]), None)
    if other:
        raise ChlaError(f"{other.path}: has another interval than {first.path}. Map them alike, or open each apart.")
    overpasses = Repeats(stack).overpasses(stack)
    shared = [name for name in first.layers if name != "flag" and all(name in stored.layers for stored in stack)]
    with gdal_settings(), closing(open_map(first.path)) as file:
        layers = {name: file.describe(name) for name in shared}
    if any(CYANOBACTERIA_INDEX in stored.layers for stored in stack):  # It is blank on the other dates.
        layers[CYANOBACTERIA_INDEX] = INDEX_ATTRIBUTES
    layers["flag"] = flag_attributes()

    def read(block_info: dict) -> np.ndarray:
        _, (step, _), rows, columns = block_info[None]["array-location"]
        part = part_of(grid, Window(slice(*rows), slice(*columns)))
        with MapReader() as reader:
            tile, _ = reader.overpass(overpasses[step], part, layers=list(layers))
        return np.concatenate([tile.values, [tile.flag]], dtype=np.float32)[:, None]

    chunks = dask.array.core.normalize_chunks((-1, 1, _CHUNK, _CHUNK), (len(layers), len(overpasses), *grid.shape))
    cube = dask.array.map_blocks(read, chunks=chunks, meta=np.empty((0,) * 4, np.float32), name=f"maps-{uuid4()}")
    arrays = dict(zip(layers, cube, strict=True)) | {"flag": cube[-1].astype(np.uint32)}
    variables = {name: (("time", "y", "x"), arrays[name], layers[name] | {"grid_mapping": "crs"}) for name in layers}
    best = [group[0] for group in overpasses]
    x, y = grid.centres()
    times = np.array([stored.time.replace(tzinfo=None) for stored in best], "datetime64[ns]")
    coordinates = {"time": times, "y": y, "x": x, "crs": ((), 0, projected_crs(grid.crs).to_cf())}
    coordinates |= {name: ("time", [stored[name] for stored in best]) for name in ("platform", "processor", "model")}
    facts = {"title": f"{simulated_label(best)}Chlorophyll-a", "lake": first["lake"], "interval": first["interval"]}
    return xarray.Dataset(variables, coordinates, facts)

"""Maps that lie on top of each other: which belong together, which to believe, and all of them as one time cube."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from uuid import uuid4

import numpy as np
import xarray as xr

from chla.errors import ChlaError
from chla.files import Names, file_stem, text_digest
from chla.flags import flag_attributes
from chla.geography import distance_between
from chla.layers import CYANOBACTERIA_INDEX, INDEX_ATTRIBUTES
from chla.maps.grid import MAX_CELLS, Grid, projected_crs
from chla.maps.read import MapReader, part_of
from chla.maps.stored import StoredMap, circle_around, gdal_settings, open_map, simulated_label
from chla.scenes.product import Acquisition, by_overpass
from chla.scenes.windows import Window

_CHUNK = 1024  # Cells a side, in a time cube.


@dataclass(frozen=True)
class Stack:
    """The maps of one lake or, where `lake` is blank, the whole scenes on one lattice. `name` is safe as a file's."""

    name: str
    lake: str
    maps: list[StoredMap]

    def grid_for(self, maps: Sequence[StoredMap]) -> Grid:
        """The grid that covers some of the whole scenes. A lake has one grid for all dates."""
        return self._whole_grid if self.lake else _covering(maps)

    @cached_property
    def _whole_grid(self) -> Grid:
        return _covering(self.maps)

    def check_one_lake(self) -> None:
        """Raise if maps from different folders give one name to two lakes."""
        first = circle_around(self.maps[0].grid)
        for stored in self.maps if self.lake else []:
            other = circle_around(stored.grid)
            if distance_between(first[:2], other[:2]) > max(first[2], other[2]):
                raise ChlaError(
                    f"{stored.path}: shows another '{self.lake}' than {self.maps[0].path}. Give one folder at a time."
                )


def stacks_of(maps: Sequence[StoredMap]) -> list[Stack]:
    groups = defaultdict(list)
    for stored in maps:
        lattice = "" if stored["lake"] else _lattice_name(stored.grid)
        groups[stored["lake"], lattice].append(stored)
    names = Names()
    return [
        Stack(names.claim(lattice or file_stem(lake), lake), lake, members)
        for (lake, lattice), members in sorted(groups.items())
    ]


def _covering(maps: Sequence[StoredMap]) -> Grid:
    """The grid that covers those of the maps that have the usual CRS and cell size."""
    counts = Counter(stored.grid for stored in maps)
    usual = max(counts, key=counts.__getitem__)
    cell = usual.cell
    grids = [grid for grid in counts if grid.crs == usual.crs and grid.cell == cell]
    # In whole cells from the usual grid, as a map that was clipped in a GIS may lie between them.
    west = usual.west - cell * max(round((usual.west - grid.west) / cell) for grid in grids)
    north = usual.north + cell * max(round((grid.north - usual.north) / cell) for grid in grids)
    rows = max(round((north - grid.north) / cell) + grid.shape[0] for grid in grids)
    columns = max(round((grid.west - west) / cell) + grid.shape[1] for grid in grids)
    if rows * columns > MAX_CELLS:
        raise ChlaError(
            f"{maps[0].path.parent}: its maps together span over {MAX_CELLS:,} cells. Give one region at a time."
        )
    return Grid(usual.crs, west, north, cell, (rows, columns))


def _lattice_name(grid: Grid) -> str:
    crs = grid.crs.replace(":", "") if len(grid.crs) < 20 else f"CRS{text_digest(grid.crs)}"
    return f"{crs}_{grid.cell_metres:g}m".replace(".", "_")


class Repeats:
    """Groups maps by overpass. The order of merit is set once for an archive, so that it is the same on all dates."""

    def __init__(self, archive: Sequence[StoredMap]) -> None:
        self._uses = Counter(stored["processor"] for stored in archive)
        by_age = sorted(archive, key=lambda stored: stored.written)
        self._last_used = {stored["model"]: stored.written for stored in by_age}

    def overpasses(self, maps: Iterable[StoredMap]) -> list[list[StoredMap]]:
        """The maps of one place by overpass, in time order, and the best of each overpass first."""
        groups = by_overpass(maps, _acquisition)
        return [_without_twins(sorted(group, key=self._merit, reverse=True)) for group in groups]

    def _merit(self, stored: StoredMap) -> tuple:
        """From what the map says of itself, so that renaming its file changes nothing."""
        is_calibrated = stored["model_origin"] == "calibrated" and stored["model_processor"] == stored["processor"]
        has_cautions = bool(stored["comment"])
        return (
            stored["reduced_resolution"] != "true",
            is_calibrated,
            "NR" not in stored["timeliness"],
            not has_cautions,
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


def _without_twins(maps: list[StoredMap]) -> list[StoredMap]:
    """Without the second format or a copy of a map, which could add nothing."""
    first: dict[tuple, StoredMap] = {}
    for stored in maps:
        origin = [stored[name] for name in ("lake", "source", "processor", "timeliness", "model")]
        first.setdefault((stored.grid, stored.time, *origin), stored)
    return list(first.values())


def time_cube(stack: Stack) -> xr.Dataset:
    """Lazy, with dimensions (time, y, x). It has each overpass once, and the layers that all of the maps share."""
    import dask.array  # It is slow to import, and only this needs it.

    stack.check_one_lake()
    first = stack.maps[0]
    for stored in stack.maps:
        if stored["interval"] != first["interval"]:
            raise ChlaError(
                f"{stored.path}: has another interval than {first.path}. Map them alike, or open each apart."
            )
    overpasses = Repeats(stack.maps).overpasses(stack.maps)
    grid = stack.grid_for(stack.maps)
    layers = [name for name in first.layers if name != "flag" and all(name in stored.layers for stored in stack.maps)]
    with gdal_settings(), closing(open_map(first.path)) as file:
        attributes = {name: file.describe(name) for name in layers}
    if any(CYANOBACTERIA_INDEX in stored.layers for stored in stack.maps):  # It is blank on the other dates.
        attributes[CYANOBACTERIA_INDEX] = INDEX_ATTRIBUTES
    attributes["flag"] = flag_attributes()

    def read(block_info: dict) -> np.ndarray:
        _, (step, _), rows, columns = block_info[None]["array-location"]
        part = part_of(grid, Window(slice(*rows), slice(*columns)))
        with MapReader() as reader:
            values, _ = reader.overpass(overpasses[step], part, layers=list(attributes))
        return values[:, None]

    chunks = dask.array.core.normalize_chunks((-1, 1, _CHUNK, _CHUNK), (len(attributes), len(overpasses), *grid.shape))
    cube = dask.array.map_blocks(read, chunks=chunks, meta=np.empty((0,) * 4, np.float32), name=f"maps-{uuid4()}")
    variables = {}
    for (name, own), layer in zip(attributes.items(), cube, strict=True):
        values = layer.astype(np.uint32) if name == "flag" else layer
        variables[name] = (("time", "y", "x"), values, own | {"grid_mapping": "crs"})
    best = [group[0] for group in overpasses]
    x, y = grid.centres()
    coordinates = {
        "time": np.array([stored.time.replace(tzinfo=None) for stored in best], "datetime64[ns]"),
        "y": y,
        "x": x,
        "crs": ((), 0, projected_crs(grid.crs).to_cf()),
        **{name: ("time", [stored[name] for stored in best]) for name in ("platform", "processor", "model")},
    }
    title = simulated_label(best) + "Chlorophyll-a"
    return xr.Dataset(variables, coordinates, {"title": title, "lake": stack.lake, "interval": first["interval"]})

"""Maps that lie on top of each other: those of one lake, or the whole scenes on one lattice."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from uuid import uuid4

import dask.array
import numpy as np
import xarray as xr
from dask.array.core import normalize_chunks

from chla.errors import ChlaError
from chla.files import Names, file_stem, text_digest
from chla.flags import Flag, flag_attributes, has
from chla.geography import WGS84, distance_between, transformer
from chla.maps.grid import Grid, projected_crs
from chla.maps.read import MapReader, flags_of, part_of
from chla.maps.stored import StoredMap, circle_around, gdal_settings, open_raster, simulated_label, sites_in
from chla.scenes.names import DATE_ONLY
from chla.scenes.windows import Window

_MAX_CELLS = 500_000_000


@dataclass(frozen=True)
class Stack:
    """`name` is safe as a file's. `lake` is blank for whole scenes."""

    name: str
    lake: str
    maps: list[StoredMap]

    def grid_for(self, maps: Sequence[StoredMap]) -> Grid:
        """The grid that covers some of the whole scenes. A lake has one grid for all dates."""
        return self._whole_grid if self.lake else _covering(maps)

    @cached_property
    def _whole_grid(self) -> Grid:
        return _covering(self.maps)

    @cached_property
    def sampled_dates(self) -> dict[str, float]:
        """For each `sampled_sites` of the maps, the dates on which their model's samples cover the lake.

        A whole scene does not say which of its cells are a sampled lake's, so none counts as such.
        """
        by_sites = {stored["sampled_sites"]: stored for stored in self.maps}
        return {sites: _dates_inside_outline(stored) if self.lake else 0 for sites, stored in by_sites.items()}

    def check_one_lake(self) -> None:
        """Raise if maps from different folders give one name to two lakes."""
        *centre, radius = circle_around(self.maps[0].grid)
        for stored in self.maps if self.lake else []:
            *other, other_radius = circle_around(stored.grid)
            if distance_between((centre[0], centre[1]), (other[0], other[1])) > max(radius, other_radius):
                raise ChlaError(
                    f"{stored.path}: shows another '{self.lake}' than {self.maps[0].path}. Give one folder at a time."
                )


def stacks_of(maps: Sequence[StoredMap]) -> list[Stack]:
    groups = defaultdict(list)
    for stored in maps:
        groups[stored["lake"], "" if stored["lake"] else _lattice_name(stored.grid)].append(stored)
    names = Names()
    return [
        Stack(names.claim(lattice or file_stem(lake), lake), lake, members)
        for (lake, lattice), members in sorted(groups.items())
    ]


def _covering(maps: Sequence[StoredMap]) -> Grid:
    """The grid that covers those of the maps that have the usual CRS and cell size."""
    counts = Counter(stored.grid for stored in maps)
    usual = max(counts, key=counts.__getitem__)
    crs, cell = usual.crs, usual.cell
    grids = [grid for grid in counts if (grid.crs, grid.cell) == (crs, cell)]
    # In whole cells from the usual grid, as a map that was clipped in a GIS may lie between them.
    west = usual.west - cell * max(round((usual.west - grid.west) / cell) for grid in grids)
    north = usual.north + cell * max(round((grid.north - usual.north) / cell) for grid in grids)
    rows = max(round((north - grid.north) / cell) + grid.shape[0] for grid in grids)
    columns = max(round((grid.west - west) / cell) + grid.shape[1] for grid in grids)
    if rows * columns > _MAX_CELLS:
        raise ChlaError(
            f"{maps[0].path.parent}: its maps together span over {_MAX_CELLS:,} cells. Give one region at a time."
        )
    return Grid(crs, west, north, cell, (rows, columns))


def _dates_inside_outline(stored: StoredMap) -> float:
    """The map's rectangle may also hold a neighbour's samples."""
    grid = stored.grid
    with MapReader() as reader:
        for longitude, latitude, dates in sorted(sites_in(stored["sampled_sites"]).tolist(), key=lambda site: -site[2]):
            x, y = transformer(WGS84, grid.crs).transform(longitude, latitude)
            around = Grid(grid.crs, x - grid.cell / 2, y + grid.cell / 2, grid.cell, (1, 1))
            cell = reader.read(stored, around, ["flag"])
            if cell is not None and not has(flags_of(cell), Flag.OUTSIDE_LAKE).any():
                return dates
    return 0


def _lattice_name(grid: Grid) -> str:
    crs = grid.crs.replace(":", "") if len(grid.crs) < 20 else f"CRS{text_digest(grid.crs)}"
    return f"{crs}_{grid.cell_metres:g}m".replace(".", "_")


# A reduced-resolution product starts up to 44 minutes before its frames, and the next orbit comes after 101.
_SAME_ORBIT = timedelta(minutes=50)
_SAME_SATELLITE = timedelta(minutes=20)  # The other one passes 39 minutes away.
_SAME_MORNING = timedelta(hours=3)
_UNNAMED = "S3"


class Repeats:
    """Groups maps by overpass. The order of merit is set once for an archive, so that it is the same on all dates."""

    def __init__(self, archive: Sequence[StoredMap]) -> None:
        self._uses = Counter(stored["processor"] for stored in archive)
        by_age = sorted(archive, key=lambda stored: stored.written)
        self._last_used = {stored["model"]: stored.written for stored in by_age}

    def overpasses(self, maps: Iterable[StoredMap]) -> list[list[StoredMap]]:
        """The maps of one place by overpass, in time order, and the best of each overpass first."""
        groups: list[list[StoredMap]] = []
        for stored in sorted(maps, key=lambda stored: stored.time):
            # Two satellites on two orbits are the most that one morning holds.
            same = (group for group in reversed(groups[-4:]) if all(_same_overpass(stored, other) for other in group))
            if group := next(same, None):
                group.append(stored)
            else:
                groups.append([stored])
        return [_without_twins(sorted(group, key=self._merit, reverse=True)) for group in groups]

    def _merit(self, stored: StoredMap) -> tuple:
        is_calibrated = stored["model_origin"] == "calibrated" and stored["model_processor"] == stored["processor"]
        return (
            "_RR" not in stored.path.stem[len(stored["lake"]) :],
            is_calibrated,
            "NR" not in stored["timeliness"],
            not stored["comment"],
            self._uses[stored["processor"]],
            stored["processor"],
            stored["collection"],
            self._last_used[stored["model"]],
            stored["model"],
            bool(stored["lake"]),
            stored.written,
            stored.path,
        )


def _same_overpass(one: StoredMap, other: StoredMap) -> bool:
    platforms, apart = {one["platform"], other["platform"]}, abs(one.time - other.time)
    if len(platforms - {_UNNAMED}) > 1:
        return False
    if DATE_ONLY in one["comment"] + other["comment"]:
        return apart < _SAME_MORNING
    return apart < (_SAME_SATELLITE if _UNNAMED in platforms else _SAME_ORBIT)


def _without_twins(maps: list[StoredMap]) -> list[StoredMap]:
    """Without the second format of a map, which could add nothing."""
    first: dict[tuple, StoredMap] = {}
    for stored in maps:
        first.setdefault((stored.path.with_suffix(""), stored["source"], stored["model"]), stored)
    return list(first.values())


_CHUNK = 1024  # Cells a side.


def time_cube(stack: Stack) -> xr.Dataset:
    """Dimensions (time, y, x), with each overpass once and the layers that all of the maps share."""
    stack.check_one_lake()
    overpasses, grid, first = Repeats(stack.maps).overpasses(stack.maps), stack.grid_for(stack.maps), stack.maps[0]
    if odd := next((stored for stored in stack.maps if stored["interval"] != first["interval"]), None):
        raise ChlaError(f"{odd.path}: has another --interval than {first.path}. Map them alike, or open them apart.")
    layers = [name for name in first.layers if name != "flag" and all(name in stored.layers for stored in stack.maps)]
    with gdal_settings(), open_raster(first.path) as raster:
        attributes = {name: raster.describe(name) for name in layers} | {"flag": flag_attributes()}
    names = list(attributes)

    def read(block_info: dict) -> np.ndarray:
        _, (step, _), rows, columns = block_info[None]["array-location"]
        with MapReader() as reader:
            part = part_of(grid, Window(slice(*rows), slice(*columns)))
            return reader.overpass(overpasses[step], part, layers=names)[0][:, None]

    chunks = normalize_chunks((-1, 1, _CHUNK, _CHUNK), (len(names), len(overpasses), *grid.shape))
    values = dask.array.map_blocks(read, chunks=chunks, meta=np.empty((0,) * 4, np.float32), name=f"maps-{uuid4()}")
    variables = {
        name: (("time", "y", "x"), layer.astype(np.uint32) if name == "flag" else layer, own | {"grid_mapping": "crs"})
        for (name, own), layer in zip(attributes.items(), values, strict=True)
    }
    best = [group[0] for group in overpasses]
    coordinates = {
        "time": np.array([stored.time.replace(tzinfo=None) for stored in best], "datetime64[ns]"),
        "y": grid.y(np.arange(grid.shape[0])),
        "x": grid.x(np.arange(grid.shape[1])),
        "crs": ((), 0, projected_crs(grid.crs).to_cf()),
        **{name: ("time", [stored[name] for stored in best]) for name in ("platform", "processor", "model")},
    }
    title = simulated_label(best) + "Chlorophyll-a"
    return xr.Dataset(variables, coordinates, {"title": title, "lake": stack.lake, "interval": first["interval"]})

"""Maps that lie on top of each other: those of one lake, or the whole scenes on one lattice."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from chla.errors import ChlaError
from chla.files import file_stem
from chla.flags import Flag, has
from chla.geography import WGS84, distance_between, transformer
from chla.maps.grid import Grid
from chla.maps.names import Names, text_digest
from chla.maps.reader import MapReader, flags_of
from chla.maps.stored import StoredMap, circle_around, sites_in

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

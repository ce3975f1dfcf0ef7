"""Where maps go in an output folder: each lake's own subfolder, and the lattice of each region's whole scenes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import shapely
from pydantic import BaseModel, ValidationError

from chla.archive.ledger import Ledger
from chla.errors import ChlaError
from chla.files import digest, file_stem, writing_to
from chla.geography import distance_between, middle_of, on_sphere, utm_zone
from chla.lakes import Lake
from chla.maps.grid import Grid
from chla.maps.read import MapReader
from chla.maps.stored import StoredMap, circle_around, header_of
from chla.maps.suffixes import GEOTIFF, NETCDF
from chla.settings import MapSettings

CELL_M = 300.0
_COARSE_CELL_M = 1200.0
_LATTICE_FILE = "chla-grid.json"
# Frames over one place have centres up to some 1800 km apart. Further off, a UTM zone distorts too much.
_SAME_REGION_M = 2_000_000
# What is added to a name to tell namesakes apart.
_POSITION = re.compile(r" at [\d.]+[NS] [\d.]+[EW]( [0-9a-f]{6})?$")
_ROW_NUMBER_OF_0_2 = re.compile(r"_\d+$")


def lake_grid(lake: Lake, crs: str, cell_metres: float) -> Grid:
    return Grid.covering(lake.outline_in(crs).bounds, crs, cell_metres, f"Lake '{lake.name}'")


def any_header(names: Sequence[str], ledger: Ledger) -> StoredMap | None:
    """That of the first of these maps that can be read, inside `gdal_settings`."""
    for path in (ledger.path(name, suffix) for name in names for suffix in (GEOTIFF, NETCDF)):
        with suppress(ChlaError):  # A damaged map will be reported as in the way.
            if stored := header_of(path):
                return stored
    return None


def named_for_folder(lakes: Sequence[Lake], ledger: Ledger) -> tuple[list[Lake], list[str]]:
    """The lakes, under the names that an output folder is to know them by, and notes. A name gives a subfolder.

    A lake that has maps there keeps their name, however its namesakes have come and gone. One whose name is that of
    another place gets its position added.
    """
    examples = defaultdict(list)  # For each subfolder, a map of each outline and model that it holds.
    with MapReader() as reader:
        for folder, maps in ledger.lake_maps_by_recipe():
            if stored := any_header(maps, ledger):
                examples[folder].append(stored)
        names = _names_in_use(lakes, examples, reader)
    taken = {folder.casefold() for folder in examples}
    notes = []
    new_lakes = [lake for lake in lakes if lake not in names]
    for lake in new_lakes:
        choices = [lake.name, lake.place_name, f"{lake.place_name} {digest(lake.outline.wkb_hex)[:6]}"]
        names[lake] = next((name for name in choices if file_stem(name).casefold() not in taken), choices[-1])
        taken.add(file_stem(names[lake]).casefold())
        if names[lake] != lake.name:
            notes.append(f"{ledger.folder}: has maps of another '{lake.name}', so this one is '{names[lake]}'.")
    return [lake if names[lake] == lake.name else replace(lake, name=names[lake]) for lake in lakes], notes


def _names_in_use(lakes: Sequence[Lake], examples: dict[str, list[StoredMap]], reader: MapReader) -> dict[Lake, str]:
    """The names of the lakes that have a subfolder already: one of the same place and, but for its ending, name."""
    folders = list(examples)
    circles = np.reshape([circle_around(maps[0].grid) for maps in examples.values()], (-1, 3))
    centres = on_sphere(circles[:, 0], circles[:, 1])
    candidates = []
    for lake in lakes:
        middle = on_sphere(*lake.footprint).mean(0)
        for number in np.flatnonzero(np.linalg.norm(centres - middle, axis=1) < circles[:, 2]):
            known_as = _plain_name(examples[folders[number]][0]["lake"])
            if _plain_name(lake.name) in (known_as, _ROW_NUMBER_OF_0_2.sub("", known_as)):
                candidates.append((lake, folders[number]))
    candidates.sort(key=lambda pair: file_stem(pair[0].name) != pair[1])  # A lake's own name goes first.
    names = {}
    free = set(folders)
    for lake, folder in candidates:
        maps = examples[folder]
        if lake not in names and folder in free and all(_is_same_place(lake, stored, reader) for stored in maps):
            names[lake] = maps[0]["lake"]
            free.remove(folder)
    return names


def _plain_name(name: str) -> str:
    return _POSITION.sub("", name).replace(" ", "_").casefold()


def _is_same_place(lake: Lake, stored: StoredMap, reader: MapReader) -> bool:
    """Whether a lake and a map share half of the cells of the larger. An edited outline does, but a bay does not."""
    grid = lake_grid(lake, stored.grid.crs, stored.grid.cell_metres)
    if grid == stored.grid and lake.name == stored["lake"]:  # As nearly always, so the map need not be read.
        return True
    x, y = grid.centres()
    water, _ = lake.cells(grid.crs, x, y, grid.cell)
    mapped = reader.lake_of(stored).outline_in(grid.crs)
    shared = np.sum(water & shapely.contains_xy(mapped, x, y[:, None]))
    return bool(shared >= max(water.sum(), mapped.area / grid.cell**2) / 2)


class Lattice(BaseModel):
    """The grid for the whole scenes of one region."""

    crs: str
    resolution: float | None  # In m, if the user chose one. Otherwise each scene's own pixels decide.
    centre: tuple[float, float]  # Longitude and latitude.


class Lattices(BaseModel):
    """A folder's lattices: one for each region that it has maps of."""

    format_version: Literal[1, 2] = 2
    regions: list[Lattice] = []
    _is_saved: bool = True

    @classmethod
    def of(cls, folder: Path) -> "Lattices":
        path = folder / _LATTICE_FILE
        try:
            stored = cls.model_validate_json(path.read_bytes()) if path.exists() else cls()
        except (ValidationError, OSError) as error:
            raise ChlaError(
                f"{path}: is damaged, or from a newer chla. Delete it, and give the older maps' --crs and --resolution."
            ) from error
        for region in stored.regions:
            # Format 1 stored the first scene's own resolution as if it had been chosen.
            if stored.format_version == 1 and region.resolution in (CELL_M, _COARSE_CELL_M):
                region.resolution = None
        return cls(regions=stored.regions)

    def choose(
        self, centres: Sequence[tuple[float, float]], is_coarse: bool, settings: MapSettings
    ) -> tuple[str, float]:
        """The CRS and cell size in m for a map of granules with these centres. A region's first choice is kept."""
        for region in self.regions:
            if min(distance_between(region.centre, centre) for centre in centres) < _SAME_REGION_M:
                break
        else:
            middle = middle_of(on_sphere(*np.transpose(centres)))
            region = Lattice(crs=settings.crs or utm_zone(*middle), resolution=settings.resolution, centre=middle)
            self.regions.append(region)
            self._is_saved = False
        own_resolution = _COARSE_CELL_M if is_coarse else CELL_M
        return settings.crs or region.crs, settings.resolution or region.resolution or own_resolution

    def save(self, folder: Path, work: Path) -> None:
        """Write any new region by way of the folder `work`, so that a kill leaves nothing beside the maps."""
        if self._is_saved:
            return
        self._is_saved = True
        with writing_to(folder / _LATTICE_FILE):
            (work / _LATTICE_FILE).write_text(self.model_dump_json(indent=2), encoding="utf-8")
            (work / _LATTICE_FILE).replace(folder / _LATTICE_FILE)

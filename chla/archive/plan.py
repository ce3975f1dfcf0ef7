"""The CRS and cell size that an output folder remembers for its whole-scene maps."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from chla.archive.job import MapJob, Task
from chla.archive.ledger import Ledger, MapRecord
from chla.archive.request import Inventory
from chla.archive.workers import Workers
from chla.errors import ChlaError
from chla.files import digest, file_stem, unwritable
from chla.geography import distance_between, middle_of, on_sphere, utm_zone
from chla.lakes import Lake
from chla.maps.grid import Grid
from chla.progress import track
from chla.scenes.find import DATASET, Survey, check_times, shortfall, survey, survey_all
from chla.scenes.overpasses import Overpass, joins, overpasses_of, stand_in_for
from chla.scenes.product import Product
from chla.settings import MapSettings, SceneSettings

FILE_NAME = "chla-grid.json"
# Frames over one place have centres up to some 1800 km apart. Further off, a UTM zone distorts too much.
_SAME_REGION_M = 2_000_000


class Lattice(BaseModel):
    """The grid for scenes near `centre`, a (longitude, latitude). `resolution` is in m."""

    crs: str
    resolution: float
    centre: tuple[float, float]


class Lattices(BaseModel):
    """A folder's lattices: one for each region that it has maps of."""

    format_version: Literal[1] = 1
    regions: list[Lattice] = []

    @classmethod
    def of(cls, folder: Path) -> "Lattices":
        path = folder / FILE_NAME
        try:
            return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()
        except (ValidationError, OSError) as error:
            raise ChlaError(
                f"{path}: is damaged, or from a newer chla. Delete it, and give the older maps' --crs and --resolution."
            ) from error

    def choose(self, centres: Sequence[tuple[float, float]], is_coarse: bool, settings: MapSettings) -> Lattice:
        """The lattice for one map, of granules with these centres. A region's first choice is remembered."""
        centre = middle_of(on_sphere(*np.transpose(centres)))
        near = (old for old in self.regions if min(distance_between(old.centre, at) for at in centres) < _SAME_REGION_M)
        known = next(near, None)
        usual = known or Lattice(crs=utm_zone(*centre), resolution=1200 if is_coarse else 300, centre=centre)
        chosen = Lattice(
            crs=settings.crs or usual.crs, resolution=settings.resolution or usual.resolution, centre=centre
        )
        if not known:
            self.regions.append(chosen)
        return chosen

    def save(self, folder: Path, work: Path) -> None:
        """Write by way of the folder `work`, so that a kill leaves nothing beside the maps."""
        try:
            (work / FILE_NAME).write_text(self.model_dump_json(indent=2), encoding="utf-8")
            (work / FILE_NAME).replace(folder / FILE_NAME)
        except OSError as error:
            raise unwritable(folder / FILE_NAME, error) from error


_TOGETHER = 16  # Candidates in one call to a worker.


@dataclass
class Sources:
    """Products by key.

    Attributes:
        usable: Those that can be opened.
        remembered: Those that the folder's maps were made from, whether or not they still exist.
    """

    usable: dict[str, Product] = field(default_factory=dict)
    remembered: dict[str, Product] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def take(self, root: Path, surveys: Sequence[Survey]) -> None:
        """Add what was found at or below a path."""
        notes, failures = shortfall(root, surveys)
        self.notes += notes
        self.failures += failures
        for product in (product for each in surveys for product in each.products):
            self.usable.setdefault(product.key, product)


def gather(inventory: Inventory, reading: SceneSettings, ledger: Ledger, workers: Workers) -> Sources:
    """Only candidates that the ledger does not know are opened."""
    sources, fresh = Sources(), dict(_surveys(inventory, inventory.unknown, reading, ledger, workers))
    for root, paths in inventory.roots.items():
        sources.take(root, [fresh.get(path) or Survey.from_record(inventory.recall(path) or {}) for path in paths])
    for dataset in inventory.datasets:
        sources.take(DATASET, [survey(dataset, reading)])
    check_times(list(sources.usable.values()))

    used = ledger.source_keys()
    remembered = map(Product.from_record, ledger.all("product"))
    sources.remembered = {product.key: product for product in remembered if product.key in used}
    earlier = list(_neighbours(sources.usable, sources.remembered))
    paths = sorted({each.file for each in earlier if each.reading == reading and each.file and each.file.exists()})
    wanted = {product.key for product in earlier}
    for _, found in _surveys(inventory, paths, reading, ledger, workers):
        sources.usable |= {product.key: product for product in found.products if product.key in wanted}
    return sources


def _surveys(
    inventory: Inventory, paths: Sequence[Path], reading: SceneSettings, ledger: Ledger, workers: Workers
) -> Iterator[tuple[Path, Survey]]:
    groups = [paths[start : start + _TOGETHER] for start in range(0, len(paths), _TOGETHER)]
    while groups:
        again: list[Sequence[Path]] = []
        for group, surveys in track(workers.run(survey_all, reading, groups), "Checking scenes", len(groups)):
            if surveys is None and len(group) > 1:  # One of them crashed its worker.
                again += [[path] for path in group]
                continue
            for path, found in zip(group, surveys or [Survey(failure=crash_of(group[0]))], strict=True):
                if not found.failure:
                    inventory.remember(path, found.files, found.record())
                yield path, found
            ledger.commit()
        groups = again


def crash_of(path: Path) -> str:
    return (
        f"{path}: the process that worked on it died. The scene may be damaged, or memory ran out: "
        "run again with fewer workers, or download it again."
    )


def _neighbours(given: Mapping[str, Product], remembered: Mapping[str, Product]) -> Iterator[Product]:
    """The remembered products that would share a map with a given one."""
    for overpass in overpasses_of({**remembered, **given}.values()):
        for piece in overpass.pieces():
            if any(granule.key in given for granule in piece.granules):
                yield from (granule for granule in piece.granules if granule.key not in given)


_REACH_M = 30_000  # Beyond a scene's circle. It takes in the margin of a lake's window.


@dataclass(frozen=True)
class Plan:
    """A job with all its tasks, done or not.

    Attributes:
        passed_over: Other usable products of its overpass that its granules stand in for.
        siblings: Every usable product of its overpass.
        gone: The products of that overpass that older maps were made from, and that are not usable now.
    """

    job: MapJob
    passed_over: list[Product]
    siblings: list[Product]
    gone: list[Product]

    def older_maps(self, ledger: Ledger) -> tuple[list[MapRecord], list[MapRecord]]:
        """The folder's maps of this job's scenes: those that it can make anew, and those that hold more than it can."""
        granules = self.job.overpass.granules
        gone = [each for each in self.gone if _is_same_file(each, self.siblings) or stand_in_for(each, self.siblings)]
        near = [each for each in gone if not self.job.lattice or joins(each, granules)]
        maps = ledger.maps_from(product.key for product in [*granules, *self.passed_over, *near])
        known = {product.key for product in [*self.siblings, *gone]}
        return [each for each in maps if known >= {*each.sources}], [each for each in maps if {*each.sources} - known]


class Planner:
    """Plans maps of these lakes, each on its grid, or without lakes maps of whole scenes."""

    def __init__(
        self, recipe: str, grids: Mapping[Lake, Grid], lattices: Lattices, settings: MapSettings, ledger: Ledger
    ) -> None:
        self._recipe, self._lattices, self._settings, self._ledger = recipe, lattices, settings, ledger
        self._names = [file_stem(lake.name) for lake in grids]
        self._recipes = [
            digest(recipe, lake.name, lake.crs, lake.outline.wkb_hex, grid.crs, grid.cell)
            for lake, grid in grids.items()
        ]
        points = np.array([on_sphere(*lake.footprint) for lake in grids] or np.empty((0, 1, 3)))
        self._centres = points.mean(1)
        self._radii = np.linalg.norm(points - self._centres[:, None], axis=-1).max(1)

    def plans(self, kept: Sequence[Product], sources: Sources) -> Iterator[Plan]:
        """In time order. `kept` are the usable products that add something."""
        kept_keys = {product.key for product in kept}
        # A file that is read anew with another --scene-time leaves its old overpass.
        by_file = defaultdict(list)
        for product in sources.remembered.values():
            if product.key not in sources.usable:
                by_file[product.file, product.address.step, product.stamp].append(product)
        everything = overpasses_of((sources.remembered | sources.usable).values())
        whole = {product.key: overpass.granules for overpass in everything for product in overpass.granules}
        for overpass in overpasses_of(kept):
            related = list(dict.fromkeys(each for granule in overpass.granules for each in whole[granule.key]))
            siblings = [product for product in related if product.key in sources.usable]
            others = [product for product in siblings if product.key not in kept_keys]
            gone = [product for product in related if product.key not in sources.usable]
            gone += [old for each in siblings for old in by_file.get((each.file, each.address.step, each.stamp), [])]
            if self._names:
                yield Plan(self._lake_job(overpass, [*siblings, *gone]), others, siblings, gone)
            for piece in () if self._names else overpass.pieces():
                touching = [product for product in others if joins(product, piece.granules)]
                yield Plan(self._whole_job(piece), touching, siblings, gone)

    def _whole_job(self, piece: Overpass) -> MapJob:
        lattice = self._lattices.choose(piece.centres, piece.first.is_coarse, self._settings)
        recipe = digest(self._recipe, lattice.crs, float(lattice.resolution))
        return MapJob(piece, (Task("", recipe, digest(recipe, [each.key for each in piece.granules])),), lattice)

    def _lake_job(self, overpass: Overpass, related: Sequence[Product]) -> MapJob:
        granules = overpass.granules
        apart = np.linalg.norm(self._centres[:, None] - on_sphere(*np.transpose(overpass.centres)), axis=-1)
        near = apart < self._radii[:, None] + [granule.radius + _REACH_M for granule in granules]
        # An outline may have moved away from a scene that it has a map of.
        mapped = {record.lake for record in self._ledger.maps_from(product.key for product in related)}
        tasks = [
            Task(name, recipe, digest(recipe, [granules[index].key for index in np.flatnonzero(own | ~is_near)]))
            for name, recipe, own, is_near in zip(self._names, self._recipes, near, near.any(1), strict=True)
            if is_near or name in mapped
        ]
        return MapJob(overpass, tuple(tasks))


def _is_same_file(product: Product, others: Sequence[Product]) -> bool:
    return product.file is not None and any(product.file == other.file for other in others)

"""What is due: the products of a batch, the maps that they call for, and the older maps that each replaces."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from chla.archive.job import MapJob, MapTask
from chla.archive.layout import Lattices
from chla.archive.ledger import Ledger, MapRecord
from chla.archive.request import Inventory
from chla.archive.workers import Loss, WorkerDiedError, Workers
from chla.files import digest, file_stem
from chla.geography import on_sphere
from chla.lakes import Lake
from chla.maps.grid import Grid
from chla.progress import track
from chla.scenes.find import DATASET, Survey, check_times, shortfall, survey, survey_all
from chla.scenes.overpasses import Overpass, joins, overpasses_of, stand_in_for
from chla.scenes.product import Product
from chla.settings import MapSettings, SceneSettings

_TOGETHER = 16  # Candidates in one call to a worker.
_REACH_M = 30_000  # Beyond a scene's circle. It takes in the margin of a lake's window.


@dataclass
class Sources:
    """The products of a batch by key: those that it was given, and the earlier granules of their overpasses.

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

    def earlier_granules(self) -> Iterator[Product]:
        """The remembered products that would share a map with a given one. A given file outranks its equal."""
        for overpass in overpasses_of((self.remembered | self.usable).values()):
            for strip in overpass.strips():
                given = [granule for granule in strip.granules if granule.key in self.usable]
                earlier = [granule for granule in strip.granules if granule.key not in self.usable]
                yield from (granule for granule in earlier if given and not stand_in_for(granule, given))


def gather(inventory: Inventory, reading: SceneSettings, ledger: Ledger, workers: Workers) -> Sources:
    """Only candidates that the ledger does not know are opened."""
    sources = Sources()
    fresh = dict(_surveys(inventory, inventory.unknown, reading, ledger, workers))
    for root, paths in inventory.roots.items():
        sources.take(root, [fresh.get(path) or Survey.from_record(inventory.recall(path) or {}) for path in paths])
    for dataset in inventory.datasets:
        sources.take(DATASET, [survey(dataset, reading)])
    check_times(list(sources.usable.values()))

    used = ledger.source_keys()
    remembered = map(Product.from_record, ledger.all("product"))
    sources.remembered = {product.key: product for product in remembered if product.key in used}
    earlier = [each for each in sources.earlier_granules() if each.reading.model_dump() == reading.model_dump()]
    wanted = {product.key for product in earlier}
    files = sorted({product.file for product in earlier if product.file})
    for _, found in _surveys(inventory, files, reading, ledger, workers):
        sources.usable |= {product.key: product for product in found.products if product.key in wanted}
    return sources


def _surveys(
    inventory: Inventory, paths: Sequence[Path], reading: SceneSettings, ledger: Ledger, workers: Workers
) -> Iterator[tuple[Path, Survey]]:
    groups = [paths[start : start + _TOGETHER] for start in range(0, len(paths), _TOGETHER)]
    while groups:
        again: list[Sequence[Path]] = []
        for group, result in track(workers.run(survey_all, reading, groups), "Checking scenes", len(groups)):
            if isinstance(result, Loss) and len(group) > 1:  # One of them is to blame.
                again += [[path] for path in group]
                continue
            surveys = [Survey(failure=loss_in_words(result, group[0]))] if isinstance(result, Loss) else result
            for path, found in zip(group, surveys, strict=True):
                if not found.failure:
                    inventory.remember(path, found.files, found.record())
                yield path, found
            ledger.commit()
        groups = again


def loss_in_words(loss: Loss, path: Path) -> str:
    if not isinstance(loss, WorkerDiedError):
        return str(loss)
    return (
        f"{path}: the process that worked on it died. The scene may be damaged, or memory ran out: "
        "run again with fewer workers, or download it again."
    )


@dataclass(frozen=True)
class PlannedJob:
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
        files = {product.file for product in self.siblings if product.file}
        replaced = [product for product in self.gone if product.file in files or stand_in_for(product, self.siblings)]
        replaced_here = [product for product in replaced if not self.job.lattice or joins(product, granules)]
        maps = ledger.maps_from(product.key for product in [*granules, *self.passed_over, *replaced_here])
        at_hand = {product.key for product in [*self.siblings, *replaced]}
        outdated = [record for record in maps if at_hand.issuperset(record.sources)]
        fuller = [record for record in maps if not at_hand.issuperset(record.sources)]
        return outdated, fuller


class Planner:
    """Plans maps of these lakes, each on its grid, or without lakes maps of whole scenes."""

    def __init__(
        self, recipe: str, grids: Mapping[Lake, Grid], lattices: Lattices, settings: MapSettings, ledger: Ledger
    ) -> None:
        self._recipe = recipe
        self._lattices = lattices
        self._settings = settings
        self._ledger = ledger
        self._lake_recipes = {
            file_stem(lake.name): digest(recipe, lake.name, lake.crs, lake.outline.wkb_hex, grid.crs, grid.cell)
            for lake, grid in grids.items()
        }
        points = np.array([on_sphere(*lake.footprint) for lake in grids] or np.empty((0, 1, 3)))
        self._centres = points.mean(1)
        self._radii = np.linalg.norm(points - self._centres[:, None], axis=-1).max(1)

    def plans(self, kept: Sequence[Product], sources: Sources) -> Iterator[PlannedJob]:
        """In time order. `kept` are the usable products that add something."""
        kept_keys = {product.key for product in kept}
        # A file that is read anew with another --scene-time leaves its old overpass.
        gone_by_file = defaultdict(list)
        for product in sources.remembered.values():
            if product.key not in sources.usable:
                gone_by_file[product.file, product.step, product.stamp].append(product)
        everything = overpasses_of((sources.remembered | sources.usable).values())
        overpass_of = {product.key: overpass for overpass in everything for product in overpass.granules}
        for overpass in overpasses_of(kept):
            related = dict.fromkeys(each for granule in overpass.granules for each in overpass_of[granule.key].granules)
            siblings = [product for product in related if product.key in sources.usable]
            passed_over = [product for product in siblings if product.key not in kept_keys]
            gone = [product for product in related if product.key not in sources.usable]
            for product in siblings:
                gone += gone_by_file[product.file, product.step, product.stamp]
            if self._lake_recipes:
                yield PlannedJob(self._lake_job(overpass, [*siblings, *gone]), passed_over, siblings, gone)
                continue
            for strip in overpass.strips():
                touching = [product for product in passed_over if joins(product, strip.granules)]
                yield PlannedJob(self._whole_job(strip), touching, siblings, gone)

    def _whole_job(self, strip: Overpass) -> MapJob:
        crs, resolution = self._lattices.choose(strip.centres, strip.first.is_coarse, self._settings)
        recipe = digest(self._recipe, crs, float(resolution))
        task = MapTask("", recipe, digest(recipe, [granule.key for granule in strip.granules]))
        return MapJob(strip, (task,), (crs, resolution))

    def _lake_job(self, overpass: Overpass, related: Sequence[Product]) -> MapJob:
        keys = np.array([granule.key for granule in overpass.granules])
        apart = np.linalg.norm(self._centres[:, None] - on_sphere(*np.transpose(overpass.centres)), axis=-1)
        is_near = apart < self._radii[:, None] + [granule.radius + _REACH_M for granule in overpass.granules]
        # An edited outline may no longer reach a scene that it has a map of.
        mapped = {record.lake for record in self._ledger.maps_from(product.key for product in related)}
        tasks = []
        for (lake, recipe), near, is_any_near in zip(self._lake_recipes.items(), is_near, is_near.any(1), strict=True):
            if is_any_near or lake in mapped:
                own_keys = keys[near] if is_any_near else keys
                tasks.append(MapTask(lake, recipe, digest(recipe, own_keys.tolist())))
        return MapJob(overpass, tuple(tasks))

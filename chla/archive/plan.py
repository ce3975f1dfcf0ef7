"""What is due: the products of a batch, the maps that they call for, and the older maps that each replaces."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from chla.archive.job import JobSetup, MapJob, MapTask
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
from chla.scenes.product import Overpass, Product, joins, overpasses_of, stand_in_for, without_repeats
from chla.settings import MapSettings, SceneSettings

_TOGETHER = 16  # Candidates in one call to a worker.
_REACH_M = 30_000  # Beyond a scene's circle. It takes in the margin of a lake's window.


class Sources:
    """The products of a batch by key: those that it was given, and the earlier granules of their overpasses.

    Only candidates that the ledger does not know are opened.

    Attributes:
        usable: Those that can be opened.
        remembered: Those that the folder's maps were made from, whether or not they still exist.
    """

    def __init__(self, inventory: Inventory, reading: SceneSettings, ledger: Ledger, workers: Workers) -> None:
        self.usable: dict[str, Product] = {}
        self.notes: list[str] = []
        self.failures: list[str] = []
        fresh = dict(_surveys(inventory, inventory.unknown, reading, ledger, workers))
        for root, paths in inventory.roots.items():
            self._take(root, [fresh.get(path) or Survey.from_record(inventory.recall(path) or {}) for path in paths])
        for dataset in inventory.datasets:
            self._take(DATASET, [survey(dataset, reading)])
        check_times(list(self.usable.values()))

        used = ledger.source_keys()
        remembered = map(Product.from_record, ledger.all("product"))
        self.remembered = {product.key: product for product in remembered if product.key in used}
        earlier = {each.key: each for each in self._earlier() if each.reading.model_dump() == reading.model_dump()}
        files = sorted({product.file for product in earlier.values() if product.file})
        for _, found in _surveys(inventory, files, reading, ledger, workers):
            self.usable |= {product.key: product for product in found.products if product.key in earlier}

    def overpasses(self) -> list[Overpass]:
        return overpasses_of((self.remembered | self.usable).values())

    def _take(self, root: Path, surveys: Sequence[Survey]) -> None:
        notes, failures = shortfall(root, surveys)
        self.notes += notes
        self.failures += failures
        for product in (product for each in surveys for product in each.products):
            self.usable.setdefault(product.key, product)

    def _earlier(self) -> Iterator[Product]:
        """The remembered products that would share a map with a given one. A given file outranks its equal."""
        for strip in (strip for overpass in self.overpasses() for strip in overpass.strips()):
            given = [granule for granule in strip.granules if granule.key in self.usable]
            earlier = [granule for granule in strip.granules if granule.key not in self.usable]
            yield from (granule for granule in earlier if given and not stand_in_for(granule, given))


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


class Plan:
    """The `jobs` that the usable products call for, in time order, with all their tasks, done or not.

    Attributes:
        kept: The products that add something.
        notes: On the others.
    """

    def __init__(self, sources: Sources, setup: JobSetup, recipe: str, lattices: Lattices, ledger: Ledger) -> None:
        self._usable = dict(sources.usable)
        self._ledger = ledger
        self.kept, self.notes = without_repeats(self._usable.values())
        self._kept_keys = {product.key for product in self.kept}
        self._overpass_of = {product.key: each for each in sources.overpasses() for product in each.granules}
        self._gone_by_file = defaultdict(list)
        for product in sources.remembered.values():
            if product.key not in self._usable:
                self._gone_by_file[product.file, product.step, product.stamp].append(product)
        overpasses = overpasses_of(self.kept)
        if setup.grids:
            self.jobs = list(self._lake_jobs(overpasses, recipe, setup.grids))
        else:
            strips = [strip for overpass in overpasses for strip in overpass.strips()]
            self.jobs = [_whole_job(strip, recipe, lattices, setup.settings) for strip in strips]

    def older_maps(self, job: MapJob) -> tuple[list[MapRecord], list[MapRecord]]:
        """The folder's maps of a job's scenes: those that it can make anew, and those that hold more than it can."""
        granules = job.overpass.granules
        usable, gone = self._related(job.overpass)
        files = {product.file for product in usable if product.file}
        replaced = [product for product in gone if product.file in files or stand_in_for(product, usable)]
        passed_over = [product for product in usable if product.key not in self._kept_keys]
        superseded = [product for product in passed_over + replaced if not job.lattice or joins(product, granules)]
        maps = self._ledger.maps_from(product.key for product in [*granules, *superseded])
        at_hand = {product.key for product in usable + replaced}
        outdated = [record for record in maps if at_hand.issuperset(record.sources)]
        fuller = [record for record in maps if not at_hand.issuperset(record.sources)]
        return outdated, fuller

    def _related(self, overpass: Overpass) -> tuple[list[Product], list[Product]]:
        """All usable products of an overpass, and those that older maps were made from and that are now gone."""
        related = {each.key: each for granule in overpass.granules for each in self._overpass_of[granule.key].granules}
        usable = [product for key, product in related.items() if key in self._usable]
        gone = [product for key, product in related.items() if key not in self._usable]
        for product in usable:  # A file that is read anew with another --scene-time leaves its old overpass.
            gone += self._gone_by_file[product.file, product.step, product.stamp]
        return usable, gone

    def _lake_jobs(self, overpasses: Sequence[Overpass], recipe: str, grids: Mapping[Lake, Grid]) -> Iterator[MapJob]:
        recipes = {
            file_stem(lake.name): digest(recipe, lake.name, lake.crs, lake.outline.wkb_hex, grid.crs, grid.cell)
            for lake, grid in grids.items()
        }
        points = np.array([on_sphere(*lake.footprint) for lake in grids])
        centres = points.mean(1, keepdims=True)
        radii = np.linalg.norm(points - centres, axis=-1).max(1, keepdims=True)
        for overpass in overpasses:
            keys = np.array([granule.key for granule in overpass.granules])
            apart = np.linalg.norm(centres - on_sphere(*np.transpose(overpass.centres)), axis=-1)
            is_near = apart < radii + [granule.radius + _REACH_M for granule in overpass.granules]
            # An edited outline may no longer reach a scene that it has a map of.
            usable, gone = self._related(overpass)
            mapped = {record.lake for record in self._ledger.maps_from(product.key for product in usable + gone)}
            tasks = [
                MapTask(lake, own, digest(own, (keys[near] if is_any_near else keys).tolist()))
                for (lake, own), near, is_any_near in zip(recipes.items(), is_near, is_near.any(1), strict=True)
                if is_any_near or lake in mapped
            ]
            yield MapJob(overpass, tuple(tasks))


def _whole_job(strip: Overpass, recipe: str, lattices: Lattices, settings: MapSettings) -> MapJob:
    crs, resolution = lattices.choose(strip.centres, strip.first.is_coarse, settings)
    recipe = digest(recipe, crs, float(resolution))
    task = MapTask("", recipe, digest(recipe, [granule.key for granule in strip.granules]))
    return MapJob(strip, (task,), (crs, resolution))

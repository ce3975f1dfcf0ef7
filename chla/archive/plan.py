"""What is due: the products of a batch, the maps that they call for, and the older maps that each replaces."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from chla.archive.job import JobSetup, MapJob, MapTask
from chla.archive.layout import Lattices
from chla.archive.ledger import Inventory, Ledger, MapRecord
from chla.archive.workers import Workers
from chla.files import digest, file_stem
from chla.geography import on_sphere
from chla.progress import track
from chla.scenes.find import DATASET, Survey, check_times, shortfall, survey, survey_all
from chla.scenes.product import Overpass, Product, joins, overpasses_of, stand_in_for, without_repeats
from chla.settings import SceneSettings

_REACH_M = 30_000  # Beyond a scene's circle. It takes in the margin of a lake's window.


class Sources:
    """The products of a batch by key: those that it was given, and the earlier granules of their overpasses.

    Only files that the ledger does not know are opened.

    Attributes:
        usable: Those that can be opened.
        remembered: Those that the folder's maps were made from, whether or not they still exist.
    """

    def __init__(self, inventory: Inventory, ledger: Ledger, workers: Workers) -> None:
        reading = inventory.reading
        fresh = {}
        for path, found in _surveys(inventory.unknown, reading, workers):
            fresh[path] = found
            if not found.failure:
                inventory.remember(path, found.files, found.record())
                ledger.database.commit()
        groups = [
            (root, [fresh.get(path) or Survey.from_record(inventory.recall(path)) for path in paths])
            for root, paths in inventory.paths_below.items()
        ]
        groups += [(DATASET, [survey(dataset, reading)]) for dataset in inventory.datasets]
        self.usable: dict[str, Product] = {}
        self.notes: list[str] = []
        self.failures: list[str] = []
        for root, surveys in groups:
            notes, failures = shortfall(root, surveys)
            self.notes += notes
            self.failures += failures
            for product in (product for found in surveys for product in found.products):
                self.usable.setdefault(product.key, product)
        check_times(list(self.usable.values()))

        self.remembered = {product.key: product for product in map(Product.from_record, ledger.products())}
        earlier = {each.key: each for each in self._earlier() if each.reading.model_dump() == reading.model_dump()}
        files = sorted({product.file for product in earlier.values() if product.file})
        for _, found in _surveys(files, reading, workers):
            self.usable |= {product.key: product for product in found.products if product.key in earlier}

    def overpasses(self) -> list[Overpass]:
        return overpasses_of((self.remembered | self.usable).values())

    def _earlier(self) -> Iterator[Product]:
        """The remembered products that would share a map with a given one. A given file outranks its equal."""
        for strip in (strip for overpass in self.overpasses() for strip in overpass.strips()):
            given = [granule for granule in strip.granules if granule.key in self.usable]
            earlier = [granule for granule in strip.granules if granule.key not in self.usable]
            yield from (granule for granule in earlier if given and not stand_in_for(granule, given))


def _surveys(
    paths: Sequence[Path], reading: SceneSettings, workers: Workers, together: int = 16
) -> Iterator[tuple[Path, Survey]]:
    """A worker gets several paths `together`. If that fails, each is tried alone."""
    groups = [paths[start : start + together] for start in range(0, len(paths), together)]
    suspects: list[Path] = []
    for group, result in track(workers.run(survey_all, reading, groups), "Checking scenes", len(groups)):
        if isinstance(result, list):
            yield from zip(group, result, strict=True)
        elif len(group) == 1:
            yield group[0], Survey(failure=loss_in_words(result, group[0]))
        else:
            suspects += group
    if suspects:
        yield from _surveys(suspects, reading, workers, together=1)


def loss_in_words(loss: Exception | None, path: Path) -> str:
    """For what `Workers.run` gives when it has lost a worker."""
    died = f"{path}: crashed chla. If memory ran out, give fewer --workers. If it is damaged, download it again."
    return str(loss or died)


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
            self.jobs = list(self._lake_jobs(overpasses, recipe, setup))
            return
        self.jobs = []
        for strip in (strip for overpass in overpasses for strip in overpass.strips()):
            lattice = lattices.choose(strip.centres, strip.first.is_coarse, setup.settings)
            own_recipe = digest(recipe, lattice)
            task = MapTask("", own_recipe, digest(own_recipe, [granule.key for granule in strip.granules]))
            self.jobs.append(MapJob(strip, (task,), lattice))

    def due(self) -> Iterator[MapJob]:
        """The jobs, with only those tasks that are not up to date."""
        for job in self.jobs:
            maps = self._ledger.maps_from(granule.key for granule in job.overpass.granules)
            recipes = {record.lake: record.recipe for record in maps}
            tasks = []
            for task in job.tasks:
                name = self._ledger.result(task.key)
                # A task that gave no map is due again if there is one to remove, which another outline gave.
                is_idle = name == "" and recipes.get(task.lake, task.recipe) == task.recipe
                if not (is_idle or (name and self._ledger.is_intact(name))):
                    tasks.append(task)
            if tasks:
                yield replace(job, tasks=tuple(tasks))

    def older_maps(self, job: MapJob) -> tuple[dict[str, list[MapRecord]], dict[str, list[MapRecord]]]:
        """The folder's maps of a job's scenes, by lake: those that it can make anew, and those that hold more."""
        granules = job.overpass.granules
        usable, gone = self._related(job.overpass)
        files = {product.file for product in usable if product.file}
        replaced = [product for product in gone if product.file in files or stand_in_for(product, usable)]
        passed_over = [product for product in usable if product.key not in self._kept_keys]
        superseded = [product for product in passed_over + replaced if not job.lattice or joins(product, granules)]
        at_hand = {product.key for product in usable + replaced}
        outdated: dict[str, list[MapRecord]] = defaultdict(list)
        fuller: dict[str, list[MapRecord]] = defaultdict(list)
        for record in self._ledger.maps_from(product.key for product in [*granules, *superseded]):
            kind = outdated if at_hand.issuperset(record.sources) else fuller
            kind[record.lake].append(record)
        return outdated, fuller

    def _related(self, overpass: Overpass) -> tuple[list[Product], list[Product]]:
        """All usable products of an overpass, and those that older maps were made from and that are now gone."""
        related = {each.key: each for granule in overpass.granules for each in self._overpass_of[granule.key].granules}
        usable = [product for key, product in related.items() if key in self._usable]
        gone = [product for key, product in related.items() if key not in self._usable]
        for product in usable:  # A file that is read anew with another --scene-time leaves its old overpass.
            gone += self._gone_by_file[product.file, product.step, product.stamp]
        return usable, gone

    def _lake_jobs(self, overpasses: Sequence[Overpass], recipe: str, setup: JobSetup) -> Iterator[MapJob]:
        recipes = {
            file_stem(lake.name): digest(recipe, lake.name, lake.crs, lake.outline.wkb_hex, grid.crs, grid.cell)
            for lake, grid in setup.grids.items()
        }
        points = np.array([on_sphere(*lake.footprint) for lake in setup.grids])
        centres = points.mean(1, keepdims=True)
        radii = np.linalg.norm(points - centres, axis=-1).max(1, keepdims=True)
        for overpass in overpasses:
            keys = [granule.key for granule in overpass.granules]
            apart = np.linalg.norm(centres - on_sphere(*np.transpose(overpass.centres)), axis=-1)
            is_near = apart < radii + [granule.radius + _REACH_M for granule in overpass.granules]  # (lakes, granules)
            # An edited outline may no longer reach a scene that it has a map of.
            usable, gone = self._related(overpass)
            mapped = {record.lake for record in self._ledger.maps_from(product.key for product in usable + gone)}
            tasks = [
                MapTask(lake, own_recipe, digest(own_recipe, list(compress(keys, near)) or keys))
                for (lake, own_recipe), near in zip(recipes.items(), is_near.tolist(), strict=True)
                if any(near) or lake in mapped
            ]
            yield MapJob(overpass, tuple(tasks))

"""Which maps a batch's products call for, and which older maps each of them replaces."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from chla.archive.job import MapJob, Task
from chla.archive.ledger import Ledger, MapRecord
from chla.archive.sources import Sources
from chla.files import digest, file_stem
from chla.geography import on_sphere
from chla.lakes import Lake
from chla.maps.grid import Grid
from chla.maps.lattice import Lattices
from chla.scenes.overpasses import Overpass, joins, overpasses_of, stand_in_for
from chla.scenes.product import Product
from chla.settings import MapSettings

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

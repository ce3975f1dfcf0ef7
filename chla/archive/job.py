"""The unit of mapping: one overpass. A job holds paths and nothing open, so it can be sent to a worker."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import xarray as xr

from chla.archive.kit import Kit
from chla.archive.labelling import map_attributes, map_name
from chla.archive.ledger import MapRecord
from chla.archive.publishing import sealed
from chla.bands import rrs_names
from chla.density.device import GpuError, explaining_gpu_faults, torch_on_one_thread
from chla.errors import MachineError, explained
from chla.files import unwritable
from chla.flags import Flag, has
from chla.lakes import Lake
from chla.maps.description import MapDescription
from chla.maps.grid import Grid
from chla.maps.gridding import map_tiles
from chla.maps.lattice import Lattice
from chla.maps.mosaic import SEAM_SLACK, Granule, filled, mosaic_bounds, mosaic_tiles
from chla.maps.nearest import Footprint, NearestPixels
from chla.maps.suffixes import suffixes_of
from chla.maps.tiles import Tile, tile_windows
from chla.maps.writing import write_files
from chla.model.estimator import Estimator
from chla.model.swath import Swath, patch_estimates, scene_estimates
from chla.outcome import counts_in_words
from chla.scenes.overpasses import Overpass
from chla.scenes.product import Product
from chla.scenes.windows import Window, lake_windows, read_patches


class Task(NamedTuple):
    """A map that may be due: `lake` and `recipe` as in `MapRecord`, and a `key` that takes in its scenes too."""

    lake: str
    recipe: str
    key: str


@dataclass(frozen=True, eq=False)
class MapJob:
    """An overpass, and its maps: one on a lattice, or one on each lake's own grid."""

    overpass: Overpass
    tasks: tuple[Task, ...]
    lattice: Lattice | None = None

    @property
    def is_of_files(self) -> bool:
        return all(granule.file for granule in self.overpass.granules)


@dataclass(frozen=True)
class Draft:
    """A finished map whose files, by suffix, are still in the work folder. `contents` counts its cells in words."""

    record: MapRecord
    scratch: dict[str, Path]
    contents: str


class Failure(Exception):
    """The keys of the products that are at fault, and a sentence."""

    def __init__(self, products: list[str], message: str) -> None:
        super().__init__(products, message)
        self.products, self.message = products, message


def run_job(kit: Kit, job: MapJob) -> dict[str, Draft] | Failure:
    """The job's maps by lake. A lake that its scenes do not see has none. Only a `MachineError` is raised."""
    try:
        with torch_on_one_thread(), _blaming(*job.overpass.granules):
            drafts = [_whole_map(kit, job, job.lattice)] if job.lattice else list(_lake_maps(kit, job))
    except Failure as failure:
        return Failure(failure.products, failure.message)  # Without the traceback, which holds the scene's arrays.
    except GpuError:
        if not kit.leave_gpu():
            raise
        return run_job(kit, job)
    return {draft.record.lake: draft for draft in drafts}


@contextmanager
def _blaming(*products: Product) -> Iterator[None]:
    try:
        with explaining_gpu_faults():
            yield
    except (Failure, MachineError):
        raise
    except Exception as error:
        raise Failure([product.key for product in products], explained(error, products[0].path)) from error


def _whole_map(kit: Kit, job: MapJob, lattice: Lattice) -> Draft:
    products, subject = job.overpass.granules, str(job.overpass.first.path)
    if len(products) == 1:
        swath = _estimates(kit, products[0])
        nearest = NearestPixels(swath.longitude, swath.latitude)
        grid = Grid.covering(nearest.footprint.bounds(lattice.crs), lattice.crs, lattice.resolution, subject)
        tiles = map_tiles(swath, nearest, grid, tile_windows(grid))
        del swath, nearest  # The writers can then reuse their memory after the last tile.
        return _write(kit, job.tasks[0], job.overpass, grid, tiles)
    granules = [
        Granule(_footprint(product), partial(_estimates, kit, product), product.version == products[0].version)
        for product in products
    ]
    grid = Grid.covering(mosaic_bounds(granules, lattice.crs), lattice.crs, lattice.resolution, subject)
    return _write(kit, job.tasks[0], job.overpass, grid, mosaic_tiles(granules, grid))


def _lake_maps(kit: Kit, job: MapJob) -> Iterator[Draft]:
    tasks, scenes, windows = {kit.lakes[task.lake]: task for task in job.tasks}, {}, {}
    for product in job.overpass.granules:
        with _blaming(product):
            scenes[product] = product.open()
            windows[product] = lake_windows(scenes[product], list(tasks))
    last = {lake: product for product, own in windows.items() for lake in own}
    granule_counts, views = Counter(lake for own in windows.values() for lake in own), dict[Lake, _View]()
    for product in job.overpass.granules:
        for lake, tiles in _lake_tiles(kit, product, scenes.pop(product), windows[product], granule_counts):
            views.setdefault(lake, _View([], [])).add(product, tiles)
            if product is last[lake] and (view := views.pop(lake)).products:
                yield _write(kit, tasks[lake], Overpass.of(view.products), kit.clips[lake][1], view.tiles)


def _lake_tiles(
    kit: Kit, product: Product, scene: xr.Dataset, windows: Mapping[Lake, Window], granule_counts: Mapping[Lake, int]
) -> Iterator[tuple[Lake, list[Tile]]]:
    estimator = _estimator(kit, product)
    bands = estimator.bands_to_read(product.bands)
    with _blaming(product):
        for lake, patch in read_patches(scene, rrs_names(bands), windows):
            swath, (clip, grid) = patch_estimates(patch, bands, estimator, lake), kit.clips[lake]
            nearest = NearestPixels(swath.longitude, swath.latitude, SEAM_SLACK * (granule_counts[lake] > 1))
            yield lake, list(map_tiles(swath, nearest, grid, tile_windows(grid), clip))


def _estimator(kit: Kit, product: Product) -> Estimator:
    return kit.ready_model.estimator(product.attrs, kit.settings)


def _estimates(kit: Kit, product: Product) -> Swath:
    with _blaming(product):
        return scene_estimates(product.open(), _estimator(kit, product))


def _footprint(product: Product) -> Footprint:
    with _blaming(product):
        scene = product.open()
        return Footprint(scene["longitude"].values, scene["latitude"].values)


def _write(kit: Kit, task: Task, seen: Overpass, grid: Grid, tiles: Iterable[Tile]) -> Draft:
    name = f"{task.lake}/{task.lake}_{map_name(seen)}" if task.lake else map_name(seen)
    estimator = _estimator(kit, seen.first)
    attributes = map_attributes(seen, kit.lakes.get(task.lake), grid, kit.model, estimator)
    description = MapDescription(grid, seen.first.time, estimator.layers, attributes)
    # Dask may run a job twice. No search for maps should find these.
    scratch = {suffix: kit.work / f"{uuid4().hex}.part" for suffix in suffixes_of(kit.settings.format)}
    try:
        counts = write_files(scratch, description, tiles)
        marks = {suffix: sealed(path) for suffix, path in scratch.items()}
    except OSError as error:
        raise unwritable(kit.out / (name + next(iter(scratch))), error) from error
    cells = grid.shape[0] * grid.shape[1] - counts.get("outside_swath", 0)
    record = MapRecord(name, task.lake, task.recipe, [granule.key for granule in seen.granules], cells, marks)
    shown = {label: count for label, count in counts.items() if label not in ("outside_lake", "other_processor")}
    return Draft(record, scratch, counts_in_words(shown))


@dataclass
class _View:
    """A lake's tiles so far, and the granules that gave them something."""

    products: list[Product]
    tiles: list[Tile]

    def add(self, product: Product, tiles: list[Tile]) -> None:
        if self.products:
            is_as_good = product.version == self.products[0].version
            tiles = [filled(old, new, is_as_good) for old, new in zip(self.tiles, tiles, strict=True)]
            adds = any(old is not new for old, new in zip(self.tiles, tiles, strict=True))
        else:
            adds = not all(has(tile.flag, Flag.OUTSIDE_LAKE | Flag.OUTSIDE_SWATH).all() for tile in tiles)
        if adds:
            self.products, self.tiles = [*self.products, product], tiles

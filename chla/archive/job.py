"""What all the jobs of a batch share. It travels to each worker once."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
import torch
import xarray as xr

from chla.archive.ledger import Ledger, MapRecord, sealed
from chla.density.device import GpuError, explaining_gpu_faults, resolve_device, torch_on_one_thread
from chla.errors import ChlaError, MachineError, explained
from chla.files import file_stem, unwritable
from chla.flags import Flag, has
from chla.geography import WGS84, transformer
from chla.lakes import Lake
from chla.maps import suffixes_of
from chla.maps.grid import FORMAT_VERSION, MADE_BY, Clip, Grid, MapDescription, Tile, tile_windows
from chla.maps.mosaic import SEAM_SLACK, Granule, filled, map_tiles, mosaic_bounds, mosaic_tiles
from chla.maps.resample import Footprint, NearestPixels
from chla.maps.write import write_files
from chla.model.card import ModelCard
from chla.model.estimator import Estimator
from chla.model.model import Model
from chla.model.swath import Swath, patch_estimates, scene_estimates
from chla.outcome import counts_in_words
from chla.scenes.overpasses import Overpass
from chla.scenes.product import Product
from chla.scenes.windows import Window, input_names, lake_windows, read_patches
from chla.settings import MapSettings
from chla.version import __version__


@dataclass(frozen=True)
class Kit:
    """A model on the CPU, the device that each worker is to move it to, and the lakes with their grids.

    Attributes:
        out: The output folder, for messages.
        work: Where jobs leave their files.
    """

    model: Model
    device: str
    settings: MapSettings
    clips: Mapping[Lake, tuple[Clip, Grid]]
    out: Path
    work: Path

    @classmethod
    def of(
        cls,
        model: Model,
        device: str,
        keeps_device: bool,
        settings: MapSettings,
        clips: Mapping[Lake, tuple[Clip, Grid]],
        ledger: Ledger,
    ) -> "Kit":
        """`keeps_device` says that 'auto' means wherever the model is already."""
        device = str(model.device) if keeps_device and device == "auto" else device
        return cls(model.to(torch.device("cpu")), device, settings, clips, ledger.folder, ledger.work)

    @cached_property
    def lakes(self) -> dict[str, Lake]:
        """By the names of their folders."""
        return {file_stem(lake.name): lake for lake in self.clips}

    @cached_property
    def ready_model(self) -> Model:
        """The model on this worker's device."""
        return self.model.to(self.check_device())

    def leave_gpu(self) -> bool:
        """Keep this worker to the CPU from now on, unless a GPU was asked for. A small card has no room for all."""
        if self.device != "auto" or vars(self).get("ready_model") is self.model:
            return False
        vars(self)["ready_model"] = self.model
        return True

    def check_device(self) -> torch.device:
        try:
            device = resolve_device(self.device)
        except ChlaError as error:
            raise MachineError(str(error)) from error
        if device.type == "cuda" and device.index is None:  # Workers that start together take the cards in turn.
            return torch.device("cuda", os.getpid() % torch.cuda.device_count())
        return device

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "ready_model"}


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
    lattice: Any = None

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


def _whole_map(kit: Kit, job: MapJob, lattice: Any) -> Draft:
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
    names = estimator.inputs_to_read(input_names(scene))
    with _blaming(product):
        for lake, patch in read_patches(scene, names, windows):
            swath, (clip, grid) = patch_estimates(patch, estimator, lake), kit.clips[lake]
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


def map_name(seen: Overpass) -> str:
    """The name, without a suffix, of the map made from these granules."""
    first, (lon, lat) = seen.first, seen.first.centre
    time = str(first.time.astype("datetime64[s]")).replace("-", "").replace(":", "")
    name = f"{time}Z_{first.attrs['platform']}_{first.attrs['processor']}" + "_RR" * first.is_coarse
    if first.attrs["extent"] == "subset":  # Subsets of one overpass must not overwrite each other.
        name += f"_{'NS'[lat < 0]}{abs(lat) * 100:04.0f}{'EW'[lon < 0]}{abs(lon) * 100:05.0f}"
    # A provisional map must not replace a final one.
    return name + "_NR" * any(granule.is_provisional for granule in seen.granules)


def map_attributes(seen: Overpass, lake: Lake | None, grid: Grid, model: Model, estimator: Estimator) -> dict[str, str]:
    """The attributes of the map made from these granules."""

    def listed(name: str, separator: str = " ") -> str:
        return separator.join(dict.fromkeys(filter(None, (granule.attrs[name] for granule in seen.granules))))

    card, reading, time = model.card, seen.first.reading, np.datetime_as_string(seen.first.time, "s")
    simulated = (
        "Simulated data. " if listed("processor") == "simulated" else "Model of simulated data. " * card.is_simulated
    )
    attributes = {
        "title": f"{simulated}Chlorophyll-a, {f'{lake.name}, ' if lake else ''}{time[:16].replace('T', ' ')} UTC",
        "time_coverage_start": f"{time}Z",
        "lake": lake.name if lake else "",
        "source": listed("product", ", "),
        **{name: listed(name) for name in ("platform", "sensor", "processor", "collection", "timeliness")},
        "comment": listed("caution", "; ") and f"The scene has {listed('caution', '; ')}.",
        "model": model.fingerprint,
        "model_origin": card.origin,
        "model_processor": card.processor,
        "model_summary": " ".join(card.summary()),
        "sampled_sites": _sampled_sites(card, grid) if estimator.tells_lakes_apart else "",
        "interval": str(estimator.settings.interval),
        "rejected_flags": " ".join(reading.reject_flag),
        "kept_flags": " ".join(reading.keep_flag),
        "history": f"{MADE_BY} {__version__}",
        "chla_format_version": str(FORMAT_VERSION),
    }
    return {name: value for name, value in attributes.items() if value}


def _sampled_sites(card: ModelCard, grid: Grid) -> str:
    """JSON rows of longitude, latitude and the lake's number of sampled dates, for a few sites of each lake in view."""
    sites = [(*site, lake.dates) for lake in card.lakes for site in lake.sites[:5]]
    x, y = transformer(WGS84, grid.crs).transform(*np.reshape(sites, (-1, 3)).T[:2])
    rows, columns = (grid.north - y) / grid.cell, (x - grid.west) / grid.cell
    inside = (rows >= 0) & (rows < grid.shape[0]) & (columns >= 0) & (columns < grid.shape[1])
    return json.dumps([sites[index] for index in np.flatnonzero(inside)])

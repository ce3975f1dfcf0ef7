"""The unit of mapping: one overpass. A job holds paths and nothing open, so it can be sent to a worker."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import numpy as np
import torch

from chla.archive.ledger import MapRecord, Receipt
from chla.density.device import GpuError, explaining_gpu_faults, resolve_device, torch_on_one_thread
from chla.errors import ChlaError, MachineError, explained
from chla.files import file_stem, writing_to
from chla.flags import has
from chla.geography import WGS84, transformer
from chla.lakes import Lake
from chla.maps import TRUE_COLOUR, suffixes_of
from chla.maps.grid import FORMAT_VERSION, MADE_BY, NOT_COVERED, Grid, MapDescription, Tile, tile_windows
from chla.maps.mosaic import SEAM_SLACK, MosaicPart, map_tiles, mosaic_bounds, mosaic_tiles
from chla.maps.resample import Footprint, NearestPixels
from chla.maps.write import style_of, write_files
from chla.model.estimator import Estimator
from chla.model.model import Model
from chla.model.swath import Swath, inputs_for_map, patch_estimates, scene_estimates
from chla.outcome import counts_in_words
from chla.scenes.overpasses import Acquisition, Overpass
from chla.scenes.product import Product
from chla.scenes.time_limit import check_answers, read_in_time
from chla.scenes.windows import lake_windows, read_patches
from chla.settings import MapSettings
from chla.version import __version__

_MAPS_LIKE_A_SCENE = 500  # So many lakes' maps get as much time as one scene.


@dataclass
class JobSetup:
    """What all the jobs of a batch share. It travels to each worker once.

    Attributes:
        model: On the CPU. Each worker moves it to `device`.
        scene_timeout: In seconds, for each granule.
        out: The output folder, for messages.
        work: Where jobs leave their files.
    """

    model: Model
    device: str
    settings: MapSettings
    grids: Mapping[Lake, Grid]
    scene_timeout: float
    out: Path
    work: Path
    _on_device: Model | None = field(default=None, init=False)

    @cached_property
    def lakes(self) -> dict[str, Lake]:
        """By the names of their folders."""
        return {file_stem(lake.name): lake for lake in self.grids}

    def estimator(self, product: Product) -> Estimator:
        if self._on_device is None:
            self._on_device = self.model.to(self.check_device())
        return self._on_device.estimator(product.attrs, self.settings)

    def leave_gpu(self) -> bool:
        """Keep this worker to the CPU from now on, unless a GPU was asked for. A small card has no room for all."""
        if self.device != "auto" or self._on_device is self.model:
            return False
        self._on_device = self.model
        return True

    def check_device(self) -> torch.device:
        try:
            device = resolve_device(self.device)
        except ChlaError as error:
            raise MachineError(str(error)) from error
        if device.type == "cuda" and device.index is None:  # Workers that start together take the cards in turn.
            return torch.device("cuda", os.getpid() % torch.cuda.device_count())
        return device

    def __getstate__(self) -> dict:
        return vars(self) | {"_on_device": None}


class MapTask(NamedTuple):
    """A map that may be due: `lake` and `recipe` as in `MapRecord`, and a `key` that takes in its scenes too."""

    lake: str
    recipe: str
    key: str


@dataclass(frozen=True, eq=False)
class MapJob:
    """An overpass, and its maps: one on each lake's own grid, or one on a `lattice`, a CRS and a cell size in m."""

    overpass: Overpass
    tasks: tuple[MapTask, ...]
    lattice: tuple[str, float] | None = None


@dataclass(frozen=True)
class Draft:
    """A finished map whose files, by suffix, are still in the work folder. `contents` counts its cells in words."""

    record: MapRecord
    scratch: dict[str, Path]
    style: bytes
    contents: str


class JobFailure(Exception):
    """The keys of the products that are at fault, and a sentence."""

    def __init__(self, products: list[str], message: str) -> None:
        super().__init__(products, message)
        self.products = products
        self.message = message


def run_job(setup: JobSetup, job: MapJob) -> dict[str, Draft] | JobFailure:
    """The job's maps by lake. A lake that its scenes do not see has none. Only a `MachineError` is raised."""
    granules = job.overpass.granules
    seconds = setup.scene_timeout * (len(granules) + len(job.tasks) // _MAPS_LIKE_A_SCENE)
    try:
        for product in granules:
            if product.file:
                with _blaming(product):
                    check_answers(product.file, setup.scene_timeout)
        with _blaming(*granules):
            return read_in_time(job.overpass.first.path, seconds, partial(_drafts, setup, job))
    except JobFailure as failure:
        return JobFailure(failure.products, failure.message)  # Without the traceback, which holds the scene's arrays.
    except GpuError:
        if not setup.leave_gpu():
            raise
        return run_job(setup, job)


@contextmanager
def _blaming(*products: Product) -> Iterator[None]:
    try:
        with explaining_gpu_faults():
            yield
    except (JobFailure, MachineError):
        raise
    except Exception as error:
        raise JobFailure([product.key for product in products], explained(error, products[0].path)) from error


def _drafts(setup: JobSetup, job: MapJob) -> dict[str, Draft]:
    with torch_on_one_thread():
        drafts = [_whole_map(setup, job, *job.lattice)] if job.lattice else _lake_maps(setup, job)
        return {draft.record.lake: draft for draft in drafts}


def _whole_map(setup: JobSetup, job: MapJob, crs: str, resolution: float) -> Draft:
    products = job.overpass.granules
    subject = str(job.overpass.first.path)
    if len(products) == 1:
        swath = _estimates(setup, products[0])
        nearest = NearestPixels(swath.longitude, swath.latitude)
        grid = Grid.covering(nearest.footprint.bounds(crs), crs, resolution, subject)
        tiles = map_tiles(swath, nearest, grid, tile_windows(grid))
        del swath, nearest  # The writers can then reuse their memory after the last tile.
    else:
        parts = [
            MosaicPart(_footprint(product), partial(_estimates, setup, product), product.version == products[0].version)
            for product in products
        ]
        grid = Grid.covering(mosaic_bounds(parts, crs), crs, resolution, subject)
        tiles = mosaic_tiles(parts, grid)
    return _write(setup, job.tasks[0], job.overpass, grid, tiles)


def _estimates(setup: JobSetup, product: Product) -> Swath:
    with _blaming(product):
        return scene_estimates(product.open(), setup.estimator(product))


def _footprint(product: Product) -> Footprint:
    with _blaming(product):
        scene = product.open()
        return Footprint(scene["longitude"].values, scene["latitude"].values)


@dataclass
class _LakeMosaic:
    """A lake's tiles so far, and the granules that gave them something."""

    products: list[Product] = field(default_factory=list)
    tiles: list[Tile] = field(default_factory=list)

    def add(self, product: Product, tiles: list[Tile]) -> None:
        if self.products:
            is_as_good = product.version == self.products[0].version
            tiles = [old.filled_from(new, is_as_good) for old, new in zip(self.tiles, tiles, strict=True)]
            adds = any(old is not new for old, new in zip(self.tiles, tiles, strict=True))
        else:
            adds = not all(has(tile.flag, NOT_COVERED).all() for tile in tiles)
        if adds:
            self.products.append(product)
            self.tiles = tiles


def _lake_maps(setup: JobSetup, job: MapJob) -> Iterator[Draft]:
    """A lake's map is written as soon as the last granule that may see it has been read."""
    tasks = {setup.lakes[task.lake]: task for task in job.tasks}
    scenes = {}
    windows = {}
    for product in job.overpass.granules:
        with _blaming(product):
            scenes[product] = product.open()
            windows[product] = lake_windows(scenes[product], list(tasks))
    last_granule = {lake: product for product, own in windows.items() for lake in own}
    granule_counts = Counter(lake for own in windows.values() for lake in own)
    mosaics: dict[Lake, _LakeMosaic] = defaultdict(_LakeMosaic)
    for product in job.overpass.granules:
        scene = scenes.pop(product)
        with _blaming(product):
            estimator = setup.estimator(product)
            names = inputs_for_map(scene, estimator)
            for lake, patch in read_patches(scene, names, windows[product], list(windows[product])):
                swath = patch_estimates(patch, estimator, lake)
                slack = SEAM_SLACK if granule_counts[lake] > 1 else 0
                nearest = NearestPixels(swath.longitude, swath.latitude, slack)
                grid = setup.grids[lake]
                mosaics[lake].add(product, list(map_tiles(swath, nearest, grid, tile_windows(grid), lake)))
                if product is last_granule[lake] and mosaics[lake].products:
                    mosaic = mosaics.pop(lake)
                    yield _write(setup, tasks[lake], Overpass.of(mosaic.products), grid, mosaic.tiles)


def _write(setup: JobSetup, task: MapTask, seen: Overpass, grid: Grid, tiles: Iterable[Tile]) -> Draft:
    name = f"{task.lake}/{task.lake}_{_map_name(seen)}" if task.lake else _map_name(seen)
    estimator = setup.estimator(seen.first)
    attributes = _map_attributes(seen, setup.lakes.get(task.lake), setup.model, estimator)
    description = MapDescription(grid, seen.first.time, estimator.layers(seen.first.inputs), attributes)
    suffixes = [*suffixes_of(setup.settings.format), TRUE_COLOUR]
    # Dask may run a job twice. No search for maps should find these.
    scratch = {suffix: setup.work / f"{uuid4().hex}.part" for suffix in suffixes}
    with writing_to(setup.out / (name + suffixes[0])):
        counts = write_files(scratch, description, tiles)
        receipts = {suffix: Receipt.once_on_disk(path) for suffix, path in scratch.items()}
    cells_seen = grid.shape[0] * grid.shape[1] - counts.get("outside_swath", 0)
    record = MapRecord(name, task.lake, task.recipe, [granule.key for granule in seen.granules], cells_seen, receipts)
    shown = {label: count for label, count in counts.items() if label not in ("outside_lake", "other_processor")}
    return Draft(record, scratch, style_of(description), counts_in_words(shown))


def _map_name(seen: Overpass) -> str:
    """The name, without a suffix, of the map made from these granules."""
    first = seen.first
    name = f"{first.time.astype('datetime64[s]').item():%Y%m%dT%H%M%S}Z_{first.attrs['platform']}"
    name += f"_{first.attrs['processor']}"
    if first.is_coarse:
        name += "_RR"
    if first.attrs["extent"] == "subset":  # Subsets of one overpass must not overwrite each other.
        longitude, latitude = first.centre
        name += f"_{'S' if latitude < 0 else 'N'}{abs(latitude) * 100:04.0f}"
        name += f"{'W' if longitude < 0 else 'E'}{abs(longitude) * 100:05.0f}"
    if any(granule.is_provisional for granule in seen.granules):  # It must not replace a final map.
        name += "_NR"
    return name


def _map_attributes(seen: Overpass, lake: Lake | None, model: Model, estimator: Estimator) -> dict[str, str]:
    """What a map says of its origin. Programs read these facts, and never its name, title or comment."""

    def listed(name: str, separator: str = " ") -> str:
        return separator.join(dict.fromkeys(filter(None, (granule.attrs[name] for granule in seen.granules))))

    card = model.card
    first = seen.first
    time = first.time.astype("datetime64[s]").item()
    is_guessed = Acquisition.of(first).time_is_guessed
    solar_time = time + timedelta(hours=first.centre[0] / 15)  # Its date is the one that was given.
    when = f"{solar_time:%Y-%m-%d}" if is_guessed else f"{time:%Y-%m-%d %H:%M} UTC"
    title = ", ".join(["Chlorophyll-a", *([lake.name] if lake else []), when])
    is_simulated = first.is_simulated
    if is_simulated or card.is_simulated:
        title = f"{'Simulated data' if is_simulated else 'Model of simulated data'}. {title}"
    attributes = {
        "title": title,
        "time_coverage_start": f"{time.isoformat()}Z",
        "time_is_guessed": json.dumps(is_guessed),
        "lake": lake.name if lake else "",
        "source": listed("product", ", "),
        **{name: listed(name) for name in ("platform", "sensor", "processor", "collection", "timeliness")},
        "reduced_resolution": json.dumps(first.is_coarse),
        "simulated": json.dumps(is_simulated or card.is_simulated),
        "comment": listed("caution") and f"The scene has {listed('caution', '; ')}.",
        "model": model.fingerprint,
        "model_origin": card.origin,
        "model_processor": card.processor,
        "model_summary": " ".join(card.summary()),
        "sampled_dates": str(_sampled_dates(lake, first, estimator)) if lake else "",
        "interval": str(estimator.settings.interval),
        "rejected_flags": " ".join(first.reading.reject_flag),
        "kept_flags": " ".join(first.reading.keep_flag),
        "history": f"{MADE_BY} {__version__}",
        "chla_format_version": str(FORMAT_VERSION),
    }
    return {name: value for name, value in attributes.items() if value}


def _sampled_dates(lake: Lake, product: Product, estimator: Estimator) -> int:
    """On how many dates the samples that correct this lake's estimates were taken. Where they lay stays private."""
    if not (estimator.tells_lakes_apart and estimator.calibration_for(product.inputs)):
        return 0
    number = estimator.lake_index.of_outline(lake)
    if number is None:  # Positions decide, so its middle stands for it.
        middle = lake.coarse_outline.representative_point()
        number = int(estimator.lake_index.at(*transformer(lake.crs, WGS84).transform(*np.array(middle.xy))).item())
    known = estimator.card.lakes
    return known[number].dates if 0 <= number < len(known) else 0

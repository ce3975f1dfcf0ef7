"""The unit of mapping: one overpass. A job holds paths and nothing open, so it can be sent to a worker."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import numpy as np

from chla.archive.ledger import MapRecord, Receipt
from chla.errors import ChlaError, MachineError, explained
from chla.files import file_stem, writing_to
from chla.geography import WGS84, transformer
from chla.gpu import GpuError, explaining_gpu_faults, one_of_the_cards
from chla.lakes import Lake
from chla.layers import Layers
from chla.maps.grid import FORMAT_VERSION, MADE_BY, Grid, MapDescription, Tile
from chla.maps.mosaic import Mosaic
from chla.maps.resample import NearestPixels
from chla.maps.suffixes import TRUE_COLOUR, suffixes_of
from chla.maps.swath import Swath, inputs_for_map, patch_estimates, scene_estimates
from chla.maps.write import write_files
from chla.model.estimator import Estimator
from chla.model.model import Model, device_named
from chla.outcome import counts_in_words
from chla.parallel import in_threads, one_blas_thread
from chla.scenes.product import Overpass, Product
from chla.scenes.rasters import files_kept_open
from chla.scenes.scene import DATE_ONLY, values_of
from chla.scenes.search import check_answers, read_in_time
from chla.scenes.windows import Window, lake_windows, read_patches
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
            self._on_device = replace(self.model, device=self.check_device())
        return self._on_device.estimator(product.attrs, self.settings)

    def leave_gpu(self) -> bool:
        """Keep this worker to the CPU from now on, unless a GPU was asked for. A small card has no room for all."""
        if self.device != "auto" or self._on_device is self.model:
            return False
        self._on_device = self.model
        return True

    def check_device(self) -> str:
        try:
            device = device_named(self.device)
        except ChlaError as error:
            raise MachineError(str(error)) from error
        return one_of_the_cards() if device == "cuda" else device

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
    layers: int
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
    granules = job.overpass.granules
    shared_inputs = set.intersection(*(set(product.inputs) for product in granules))
    layers = setup.estimator(granules[0]).layers(shared_inputs)
    # A small scene takes as long to open as to read. Several granules' files would hold too much memory.
    keeping_files = files_kept_open() if len(granules) == 1 and not job.lattice else nullcontext()
    with one_blas_thread(), keeping_files:
        drafts = [_whole_map(setup, job, layers)] if job.lattice else _lake_maps(setup, job, layers)
        return {draft.record.lake: draft for draft in drafts}


def _whole_map(setup: JobSetup, job: MapJob, layers: Layers) -> Draft:
    """Only one granule's estimates are in memory at a time, and none while the files are finished."""
    assert job.lattice
    crs, resolution = job.lattice
    products = job.overpass.granules

    def positions(product: Product) -> NearestPixels:
        with _blaming(product):
            scene = product.open()
            longitude, latitude = in_threads(partial(values_of, scene), ["longitude", "latitude"])
            return NearestPixels(longitude, latitude, len(products) > 1)

    def estimates(product: Product) -> tuple[Swath, NearestPixels]:
        with _blaming(product):
            swath = scene_estimates(product.open(), setup.estimator(product))
        return swath, positions(product)  # Only now, when the blocks that were read have left room for them.

    def more_may_come(window: Window) -> bool:
        return any(footprint.first_guesses(grid, window) for footprint in later_footprints)

    def tiles(swath: Swath, nearest: NearestPixels) -> Iterator[Tile]:
        yield from mosaic.add(products[0], swath, nearest, more_may_come)
        del swath, nearest
        for product in products[1:]:
            later_footprints.pop(0)
            yield from mosaic.add(product, *estimates(product), more_may_come)

    later_footprints = [positions(product).footprint for product in products[1:]]
    swath, nearest = estimates(products[0])
    footprints = [nearest.footprint, *later_footprints]
    all_tiles = tiles(swath, nearest)
    del swath, nearest  # So that they go as soon as their tiles are made.
    west, south, east, north = zip(*(each.bounds(crs) for each in footprints), strict=True)
    grid = Grid.covering((min(west), min(south), max(east), max(north)), crs, resolution, str(job.overpass.first.path))
    mosaic = Mosaic(grid, len(layers))
    return _write(setup, job.tasks[0], job.overpass, grid, layers, all_tiles)


def _lake_maps(setup: JobSetup, job: MapJob, layers: Layers) -> Iterator[Draft]:
    """A lake's map is written as soon as the last granule that may see it has been read."""
    tasks = {setup.lakes[task.lake]: task for task in job.tasks}
    opened = {}
    for product in job.overpass.granules:
        with _blaming(product):
            scene = product.open()
            opened[product] = scene, lake_windows(scene, list(tasks))
    to_come = Counter(lake for _, windows in opened.values() for lake in windows)
    in_mosaic = {lake for lake, count in to_come.items() if count > 1}
    mosaics: dict[Lake, Mosaic] = {}
    for product in job.overpass.granules:
        scene, windows = opened.pop(product)
        with _blaming(product):
            estimator = setup.estimator(product)
            for lake, patch in read_patches(scene, inputs_for_map(scene, estimator), windows, list(windows)):
                mosaic = mosaics.pop(lake, None) or Mosaic(setup.grids[lake], len(layers), lake)
                to_come[lake] -= 1
                near = mosaic.part_around(patch)
                swath = patch_estimates(near, estimator, lake)
                nearest = NearestPixels(near.longitude, near.latitude, lake in in_mosaic)
                tiles = list(mosaic.add(product, swath, nearest, lambda _: to_come[lake] > 0))  # noqa: B023
                if to_come[lake]:
                    mosaics[lake] = mosaic
                elif mosaic.used:
                    yield _write(setup, tasks[lake], Overpass.of(mosaic.used), mosaic.grid, layers, tiles)


def _write(setup: JobSetup, task: MapTask, seen: Overpass, grid: Grid, layers: Layers, tiles: Iterable[Tile]) -> Draft:
    name = f"{task.lake}/{task.lake}_{_map_name(seen)}" if task.lake else _map_name(seen)
    attributes = _map_attributes(seen, setup.lakes.get(task.lake), setup.model, setup.estimator(seen.first))
    description = MapDescription(grid, seen.first.time, layers, attributes)
    suffixes = [*suffixes_of(setup.settings.format), TRUE_COLOUR]
    # Dask may run a job twice. No search for maps should find these.
    scratch = {suffix: setup.work / f"{uuid4().hex}.part" for suffix in suffixes}
    with writing_to(setup.out / (name + suffixes[0])):
        counts = write_files(scratch, description, tiles)
        receipts = {suffix: Receipt.once_on_disk(path) for suffix, path in scratch.items()}
    cells_seen = grid.shape[0] * grid.shape[1] - counts.get("outside_swath", 0)
    record = MapRecord(name, task.lake, task.recipe, [granule.key for granule in seen.granules], cells_seen, receipts)
    shown = {label: count for label, count in counts.items() if label not in ("outside_lake", "other_processor")}
    return Draft(record, scratch, len(layers), counts_in_words(shown))


def _map_name(seen: Overpass) -> str:
    """The name, without a suffix, of the map made from these granules."""
    first = seen.first
    time = first.time.astype("datetime64[s]").item()
    name = f"{time:%Y%m%dT%H%M%S}Z_{first.attrs['platform']}_{first.attrs['processor']}"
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
    is_guessed = DATE_ONLY in first.attrs["caution"]
    solar_time = time + timedelta(hours=first.centre[0] / 15)  # Its date is the one that was given.
    when = f"{solar_time:%Y-%m-%d}" if is_guessed else f"{time:%Y-%m-%d %H:%M} UTC"
    title = f"Chlorophyll-a, {lake.name}, {when}" if lake else f"Chlorophyll-a, {when}"
    is_simulated = first.is_simulated or card.is_simulated
    if is_simulated:
        title = f"{'Simulated data' if first.is_simulated else 'Model of simulated data'}. {title}"
    attributes = {
        "title": title,
        "time_coverage_start": f"{time.isoformat()}Z",
        "time_is_guessed": json.dumps(is_guessed),
        "lake": lake.name if lake else "",
        "source": listed("product", ", "),
        **{name: listed(name) for name in ("platform", "sensor", "processor", "collection", "timeliness")},
        "reduced_resolution": json.dumps(first.is_coarse),
        "simulated": json.dumps(is_simulated),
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
        longitude, latitude = transformer(lake.crs, WGS84).transform(*np.array(middle.xy))
        number = int(estimator.lake_index.at(longitude, latitude).item())
    known = estimator.card.lakes
    return known[number].dates if 0 <= number < len(known) else 0

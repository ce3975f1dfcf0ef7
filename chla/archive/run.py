"""One run of a batch, from its inventory to maps in place. Only this process touches the folder, never a worker."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from chla.archive.job import Draft, JobFailure, JobSetup, MapJob, MapTask, run_job
from chla.archive.layout import CELL_M, Lattices, named_for_folder
from chla.archive.ledger import Ledger, MapRecord, Receipt
from chla.archive.plan import Plan, Sources, loss_in_words
from chla.archive.request import MANY_SCENES, BatchSummary, Inventory, Request
from chla.archive.workers import Loss, Workers
from chla.errors import ChlaError
from chla.files import file_stem, writing_to
from chla.lakes import Lake, read_lakes
from chla.maps import GEOTIFF, STYLE
from chla.maps.colours import put_style, remove_default_style
from chla.maps.grid import Grid, projected_crs
from chla.model.model import Model, load_model
from chla.model.notes import model_notes
from chla.parallel import core_count
from chla.progress import track
from chla.scenes.find import cautions
from chla.settings import MapSettings

# A process takes some 4 s to start. Like `MANY_SCENES`, each of these is about 12 s of work.
_MANY_MAPS = 600
_MANY_PIXELS = 30_000_000


class MappingRun:
    """Whatever is wrong with the request is raised here, before any scene is opened."""

    def __init__(self, request: Request, inventory: Inventory, ledger: Ledger, workers: Workers) -> None:
        self._request = request
        self._ledger = ledger
        self._workers = workers
        settings = request.settings
        if settings.crs:  # GDAL does not know a CRS by its title, as PROJ does.
            settings = settings.model_copy(update={"crs": projected_crs(settings.crs).to_string()})
        model = request.model if isinstance(request.model, Model) else load_model(request.model, "cpu")
        device = request.device
        if device == "auto" and workers.is_local and model is request.model:
            device = model.device  # The caller has put it where it should be.
        lakes: list[Lake] = []
        notes: list[str] = []
        if request.lakes is not None:
            lakes, notes = named_for_folder(read_lakes(request.lakes, request.lake_names), ledger)
        grids = {lake: _lake_grid(lake, settings) for lake in lakes}
        on_cpu = replace(model, device="cpu")
        self._setup = JobSetup(
            on_cpu, device, settings, grids, request.reading.scene_timeout, ledger.folder, ledger.work
        )
        if workers.is_local:
            self._setup.check_device()
        self._lattices = Lattices() if lakes else Lattices.of(ledger.folder)
        self._sources = Sources(inventory, request.reading, ledger, workers)
        self._summary = BatchSummary(notes=notes, failures=self._sources.failures)

    def run(self) -> BatchSummary:
        """Map what is not up to date. When a product fails, its overpass is planned again without it."""
        model = self._setup.model
        usable = self._sources.usable
        for product in list(usable.values()):
            try:
                model.check_inputs(product.inputs, product.path, product.attrs["processor"])
            except ChlaError as error:
                self._give_up(JobFailure([product.key], str(error)))
        recipe = self._request.recipe(model.fingerprint)
        planned_with = None
        while planned_with != len(usable):
            planned_with = len(usable)
            plan = Plan(self._sources, self._setup, recipe, self._lattices, self._ledger)
            self._carry_out(plan)

        summary = self._summary
        results = [[self._ledger.result(task.key) for task in job.tasks] for job in plan.jobs]
        summary.maps = list(dict.fromkeys(name for names in results for name in names if name))
        if summary.failures:
            summary.maps = [name for name in summary.maps if self._ledger.is_intact(name, self._request.suffixes)]
        summary.failures = sorted(set(summary.failures))
        inputs = [(product.path, product.attrs["processor"], product.inputs) for product in plan.kept]
        summary.notes += [
            *self._sources.notes,
            *plan.notes,
            *cautions(plan.kept),
            *model_notes(model, inputs, self._request.settings),
            *self._misses([job for job, names in zip(plan.jobs, results, strict=True) if set(names) <= {""}]),
        ]
        return summary

    def _carry_out(self, plan: Plan) -> None:
        due = [replace(job, tasks=tasks) for job in plan.jobs if (tasks := tuple(self._due_tasks(job)))]
        # A dataset stays in this process: it may be large, or hold open files.
        of_files = [job for job in due if all(granule.file for granule in job.overpass.granules)]
        of_datasets = [job for job in due if not all(granule.file for granule in job.overpass.granules)]
        if self._is_worth_processes(of_files):
            self._workers.start(len(of_files))
        here = ((job, self._workers.run_here(run_job, self._setup, job)) for job in of_datasets)
        results = chain(here, self._workers.run(run_job, self._setup, of_files))
        for job, result in track(results, "Mapping", len(due)):
            if isinstance(result, Loss):
                keys = [granule.key for granule in job.overpass.granules]
                self._give_up(JobFailure(keys, loss_in_words(result, job.overpass.first.path)))
            elif isinstance(result, JobFailure):
                self._give_up(result)
            else:
                self._publish(job, result, *plan.older_maps(job))

    def _is_worth_processes(self, jobs: Sequence[MapJob]) -> bool:
        if min(len(jobs), self._request.workers or core_count()) < 2:
            return False
        maps = sum(len(job.tasks) for job in jobs)
        pixels = sum(math.prod(granule.shape) for job in jobs if job.lattice for granule in job.overpass.granules)
        return bool(self._request.workers) or len(jobs) >= MANY_SCENES or maps >= _MANY_MAPS or pixels >= _MANY_PIXELS

    def _due_tasks(self, job: MapJob) -> Iterator[MapTask]:
        maps = self._ledger.maps_from(granule.key for granule in job.overpass.granules)
        recipes = {record.lake: record.recipe for record in maps}
        for task in job.tasks:
            name = self._ledger.result(task.key)
            if name:
                is_done = self._ledger.is_intact(name, self._request.suffixes)
            else:  # A task that gives no map must still remove one that another outline gave.
                is_done = name == "" and recipes.get(task.lake, task.recipe) == task.recipe
            if not is_done:
                yield task

    def _give_up(self, failure: JobFailure) -> None:
        self._summary.failures.append(failure.message)
        for key in failure.products:
            self._sources.usable.pop(key)

    def _publish(
        self, job: MapJob, drafts: dict[str, Draft], outdated: list[MapRecord], fuller: list[MapRecord]
    ) -> None:
        ledger = self._ledger
        self._lattices.save(ledger.folder, ledger.work)  # Not sooner, so that a failure leaves nothing.
        for product in job.overpass.granules if drafts else ():
            ledger.put("product", product.key, product.record())
        for task in job.tasks:
            old = [record for record in outdated if record.lake == task.lake]
            draft = drafts.get(task.lake)
            if not draft:
                for record in old:
                    _remove(ledger, record)
                ledger.set_result(task.key, "")
                continue
            rivals = self._rivals(draft.record, old, fuller)
            as_full = [each for each in rivals if each.recipe == task.recipe and each.seen >= draft.record.seen]
            better = [each for each in as_full if ledger.is_intact(each.name, self._request.suffixes)]
            if better:
                ledger.set_result(task.key, better[0].name)
            else:
                self._put_in_place(task, draft, old + rivals)
            for path in draft.scratch.values():
                path.unlink(missing_ok=True)
        ledger.commit()

    def _rivals(self, new: MapRecord, old: Sequence[MapRecord], fuller: Sequence[MapRecord]) -> list[MapRecord]:
        """Maps that cannot stand beside a new one, although they were made from a scene that is now gone."""
        of_lake = [record for record in fuller if record.lake == new.lake and record.name != new.name]
        rivals = [record for record in of_lake if set(new.sources) <= set(record.sources)]
        namesake = self._ledger.map(new.name)
        return [*rivals, namesake] if namesake and all(record.name != new.name for record in old) else rivals

    def _put_in_place(self, task: MapTask, draft: Draft, old: Sequence[MapRecord]) -> None:
        """Replace the `old` maps by a new one, unless a file of the user's is in the way.

        Old files go first, then the ledger takes note of the new ones, and then those get their names. So after a
        kill at any moment the files of a map agree with each other, and the ledger knows every one of them.
        """
        ledger = self._ledger
        new = draft.record
        namesake = next((record for record in old if record.name == new.name), None)
        kept = _still_true(ledger, new, namesake)
        paths = {suffix: ledger.path(new.name, suffix) for suffix in new.files if suffix not in kept}
        for suffix, path in paths.items():
            receipt = namesake and namesake.files.get(suffix)
            if os.path.lexists(path) and not (receipt and receipt.found_at(path)):
                self._summary.failures.append(
                    f"{path}: is in the way: chla did not write it, or it has been changed since. Move or delete it."
                )
                return
        for record in old:
            _remove(ledger, record, spared=list(kept) if record is namesake else [])
        ledger.add(replace(new, files=new.files | kept))
        ledger.set_result(task.key, new.name)
        ledger.commit()
        style = ledger.path(new.name, STYLE)
        with writing_to(ledger.path(new.name, next(iter(new.files)))):
            style.parent.mkdir(exist_ok=True)
            if GEOTIFF in new.files:
                put_style(style, draft.layers, ledger.work)
            for suffix, path in paths.items():
                draft.scratch[suffix].replace(path)
        self._summary.written[new.name] = draft.contents

    def _misses(self, jobs: Sequence[MapJob]) -> Iterator[str]:
        if jobs:
            more = f" and {len(jobs) - 1:,} more" if len(jobs) > 1 else ""
            yield f"{jobs[0].overpass.first.path}{more}: covers none of the lakes."
        mapped = {Path(name).parent.name for name in self._summary.maps}
        unseen = [lake.name for lake in self._setup.grids if file_stem(lake.name) not in mapped]
        if unseen:
            yield f"No scene covers: {', '.join(unseen)}."


def _lake_grid(lake: Lake, settings: MapSettings) -> Grid:
    crs = settings.crs or lake.crs
    return Grid.covering(lake.outline_in(crs).bounds, crs, settings.resolution or CELL_M, f"Lake '{lake.name}'")


def _still_true(ledger: Ledger, new: MapRecord, namesake: MapRecord | None) -> dict[str, Receipt]:
    """The files that need not change: those that came out the same, and other formats of the same map."""
    receipts = new.files
    if namesake and namesake.recipe == new.recipe and namesake.sources == new.sources:
        receipts = namesake.files | receipts
    found = {suffix: receipt.found_at(ledger.path(new.name, suffix)) for suffix, receipt in receipts.items()}
    return {suffix: receipt for suffix, receipt in found.items() if receipt}


def _remove(ledger: Ledger, record: MapRecord, spared: Sequence[str] = ()) -> None:
    """Delete a map's files, but not those that the user has changed, nor those with a `spared` suffix."""
    with writing_to(ledger.path(record.name, "")):
        for suffix, receipt in record.files.items():
            path = ledger.path(record.name, suffix)
            if suffix not in spared and receipt.found_at(path):
                path.unlink()
        if not ledger.path(record.name, GEOTIFF).exists():
            remove_default_style(ledger.path(record.name, STYLE))
    ledger.forget(record.name)

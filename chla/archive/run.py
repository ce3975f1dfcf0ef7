"""One run of a batch, from its inventory to maps in place."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from chla.archive.cluster import ClusterWorkers
from chla.archive.job import Draft, Failure, Kit, MapJob, Task, run_job
from chla.archive.ledger import Ledger, MapRecord, Mark
from chla.archive.plan import Lattices, Plan, Planner, crash_of, gather
from chla.archive.request import Inventory, Request, Summary
from chla.archive.workers import Workers
from chla.bands import rrs_names
from chla.errors import ChlaError
from chla.files import file_stem, unwritable
from chla.lakes import read_lakes
from chla.maps import GEOTIFF, STYLE
from chla.maps.colours import qgis_style
from chla.maps.grid import Clip, projected_crs
from chla.model.model import Model, load_model
from chla.model.notes import band_notes, model_notes
from chla.progress import track
from chla.scenes.find import cautions
from chla.scenes.overpasses import without_repeats

_LAKE_CELL_M = 300.0


class Batch:
    """Whatever is wrong with the request is raised here, before any scene is opened."""

    def __init__(self, request: Request, inventory: Inventory, ledger: Ledger, workers: Workers) -> None:
        self._request, self._ledger, self._workers, settings = request, ledger, workers, request.settings
        if settings.crs:  # GDAL does not know a CRS by its title, as PROJ does.
            settings = settings.model_copy(update={"crs": projected_crs(settings.crs).to_string()})
        model = request.model if isinstance(request.model, Model) else load_model(request.model, "cpu")
        clips = {
            lake: Clip.of(lake, settings.crs or lake.crs, settings.resolution or _LAKE_CELL_M)
            for lake in (read_lakes(request.lakes, request.lake_names) if request.lakes is not None else [])
        }
        is_local = not isinstance(workers, ClusterWorkers)
        self._kit = Kit.of(model, request.device, is_local and model is request.model, settings, clips, ledger)
        if is_local:
            self._kit.check_device()
        self._lattices = Lattices() if clips else Lattices.of(ledger.folder)
        self._saved_regions = len(self._lattices.regions)
        grids = {lake: grid for lake, (_, grid) in clips.items()}
        self._planner = Planner(request.recipe(model.fingerprint), grids, self._lattices, settings, ledger)
        self._sources = gather(inventory, request.reading, ledger, workers)
        self._summary = Summary(failures=self._sources.failures)

    def run(self) -> Summary:
        """Map what is not up to date. When a product fails, its overpass is planned again without it."""
        model, sources, summary = self._kit.model, self._sources, self._summary
        for product in list(sources.usable.values()):
            try:
                model.check_inputs(rrs_names(product.bands), product.path, product.attrs["processor"])
            except ChlaError as error:
                self._give_up(Failure([product.key], str(error)))
        usable = -1
        while usable != len(sources.usable):
            usable = len(sources.usable)
            kept, repeats = without_repeats(sources.usable.values())
            plans = list(self._planner.plans(kept, sources))
            self._carry_out(plans)

        results = [[self._ledger.result(task.key) for task in plan.job.tasks] for plan in plans]
        summary.maps = list(dict.fromkeys(name for names in results for name in names if name))
        if summary.failures:
            summary.maps = [name for name in summary.maps if self._ledger.is_intact(name, self._request.suffixes)]
        summary.failures = sorted(set(summary.failures))
        summary.notes = [
            *sources.notes,
            *repeats,
            *cautions(kept),
            *band_notes(model, {product.path: product.bands for product in kept}),
            *model_notes(model, {product.attrs["processor"] for product in kept}, self._request.settings),
            *self._misses([plan for plan, names in zip(plans, results, strict=True) if set(names) <= {""}]),
        ]
        return summary

    def _carry_out(self, plans: Sequence[Plan]) -> None:
        todo = {replace(plan.job, tasks=tasks): plan for plan in plans if (tasks := tuple(self._due(plan.job)))}
        # A dataset stays in this process: it may be large, or hold open files.
        here = ((job, run_job(self._kit, job)) for job in todo if not job.is_of_files)
        elsewhere = self._workers.run(run_job, self._kit, [job for job in todo if job.is_of_files])
        for job, result in track(chain(here, elsewhere), "Mapping", len(todo)):
            if result is None:
                granules = job.overpass.granules
                result = Failure([each.key for each in granules], crash_of(job.overpass.first.path))
            if isinstance(result, Failure):
                self._give_up(result)
            else:
                self._publish(job, result, *todo[job].older_maps(self._ledger))

    def _due(self, job: MapJob) -> Iterator[Task]:
        maps = self._ledger.maps_from(granule.key for granule in job.overpass.granules)
        recipes = {record.lake: record.recipe for record in maps}
        for task in job.tasks:
            if name := self._ledger.result(task.key):
                is_done = self._ledger.is_intact(name, self._request.suffixes)
            else:  # A task that gives no map must still remove one that another outline gave.
                is_done = name == "" and recipes.get(task.lake, task.recipe) == task.recipe
            if not is_done:
                yield task

    def _give_up(self, failure: Failure) -> None:
        self._summary.failures.append(failure.message)
        for key in failure.products:
            self._sources.usable.pop(key)

    def _publish(
        self, job: MapJob, drafts: dict[str, Draft], outdated: list[MapRecord], fuller: list[MapRecord]
    ) -> None:
        ledger = self._ledger
        if len(self._lattices.regions) > self._saved_regions:  # Not sooner, so that a failure leaves nothing.
            self._lattices.save(ledger.folder, ledger.work)
            self._saved_regions = len(self._lattices.regions)
        for product in job.overpass.granules if drafts else ():
            ledger.put("product", product.key, product.record())
        for task in job.tasks:
            old = [each for each in outdated if each.lake == task.lake]
            if not (draft := drafts.get(task.lake)):
                publish_nothing(ledger, task.key, old)
                continue
            rivals = list(self._rivals(draft.record, old, fuller))
            if better := next((each for each in rivals if self._is_better(each, draft.record)), None):
                ledger.set_result(task.key, better.name)
            else:
                try:
                    publish(ledger, task.key, draft.record, draft.scratch, old + rivals)
                    self._summary.written[draft.record.name] = draft.contents
                except InTheWayError as error:
                    self._summary.failures.append(str(error))
            for path in draft.scratch.values():
                path.unlink(missing_ok=True)
        ledger.commit()

    def _rivals(self, new: MapRecord, old: Sequence[MapRecord], fuller: Sequence[MapRecord]) -> Iterator[MapRecord]:
        """Maps that cannot stand beside a new one, although they were made from a scene that is now gone."""
        for each in fuller:
            if each.lake == new.lake and each.name != new.name and {*new.sources} <= {*each.sources}:
                yield each
        if all(each.name != new.name for each in old) and (namesake := self._ledger.map(new.name)):
            yield namesake

    def _is_better(self, old: MapRecord, new: MapRecord) -> bool:
        is_as_full = old.recipe == new.recipe and old.seen >= new.seen
        return is_as_full and self._ledger.is_intact(old.name, self._request.suffixes)

    def _misses(self, plans: Sequence[Plan]) -> Iterator[str]:
        if plans:
            more = f" and {len(plans) - 1:,} more" * (len(plans) > 1)
            yield f"{plans[0].job.overpass.first.path}{more}: covers none of the lakes."
        mapped = {Path(name).parent.name for name in self._summary.maps}
        if unseen := [lake.name for lake in self._kit.clips if file_stem(lake.name) not in mapped]:
            yield f"No scene covers: {', '.join(unseen)}."


class InTheWayError(ChlaError):
    """A file that chla must not touch has a map's name."""


def publish(ledger: Ledger, task: str, new: MapRecord, scratch: Mapping[str, Path], old: Sequence[MapRecord]) -> None:
    """Replace the `old` maps by a new one, whose files are at `scratch`, by suffix."""
    namesake = next((each for each in old if each.name == new.name), None)
    kept = _still_true(ledger, new, namesake)
    for suffix in new.files.keys() - kept.keys():
        path, mark = ledger.path(new.name, suffix), namesake and namesake.files.get(suffix)
        if os.path.lexists(path) and not (mark and mark.found_at(path)):
            raise InTheWayError(
                f"{path}: is in the way: chla did not write it, or it has been changed since. Move or delete it."
            )
    try:
        for each in old:
            _remove(ledger, each, spared=list(kept) if each is namesake else [])
        ledger.add(replace(new, files=new.files | kept))
        ledger.set_result(task, new.name)
        ledger.commit()
        style = ledger.path(new.name, STYLE)
        style.parent.mkdir(exist_ok=True)
        if GEOTIFF in new.files and not os.path.lexists(style):  # A style that the user saved there stays.
            (ledger.work / "style").write_bytes(qgis_style())
            (ledger.work / "style").replace(style)
        for suffix, path in scratch.items():
            if suffix not in kept:
                path.replace(ledger.path(new.name, suffix))
    except OSError as error:
        raise unwritable(ledger.path(new.name, next(iter(new.files))), error) from error


def publish_nothing(ledger: Ledger, task: str, old: Sequence[MapRecord]) -> None:
    """Note that a task gives no map, and remove the `old` maps that said otherwise."""
    for each in old:
        try:
            _remove(ledger, each, spared=[])
        except OSError as error:
            raise unwritable(ledger.path(each.name, ""), error) from error
    ledger.set_result(task, "")


def _still_true(ledger: Ledger, new: MapRecord, namesake: MapRecord | None) -> dict[str, Mark]:
    """The files that need not change: those that came out the same, and other formats of the same map."""
    is_same = namesake and (namesake.recipe, namesake.sources) == (new.recipe, new.sources)
    marks = (namesake.files if namesake and is_same else {}) | new.files
    return {end: found for end, mark in marks.items() if (found := mark.found_at(ledger.path(new.name, end)))}


def _remove(ledger: Ledger, record: MapRecord, spared: Sequence[str]) -> None:
    for suffix, mark in record.files.items():
        if suffix not in spared and mark.found_at(path := ledger.path(record.name, suffix)):
            path.unlink()
    with suppress(FileNotFoundError):
        style = ledger.path(record.name, STYLE)
        if not ledger.path(record.name, GEOTIFF).exists() and style.read_bytes() == qgis_style():
            style.unlink()
    ledger.forget(record.name)

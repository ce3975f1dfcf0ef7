"""One run of a batch, from its inventory to maps in place. Only this process touches the folder, never a worker."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from chla.archive.job import Draft, JobFailure, JobSetup, MapJob, MapTask, run_job
from chla.archive.layout import CELL_M, Lattices, any_header, lake_grid, named_for_folder
from chla.archive.ledger import Inventory, Ledger, MapRecord
from chla.archive.plan import Plan, Sources, loss_in_words
from chla.archive.workers import Workers
from chla.errors import ChlaError
from chla.files import digest, file_stem, writing_to
from chla.lakes import Outlines, read_lakes
from chla.maps.colours import put_style, remove_default_style
from chla.maps.grid import projected_crs
from chla.maps.stored import gdal_settings
from chla.maps.suffixes import GEOTIFF, STYLE
from chla.model.model import Model, load_model
from chla.model.notes import model_notes
from chla.outcome import counted
from chla.progress import track
from chla.scenes.find import cautions
from chla.settings import MapSettings, SceneSettings


def job_setup(
    model: Model | str | Path | None,
    outlines: Outlines | None,
    lake_names: str | None,
    settings: MapSettings,
    reading: SceneSettings,
    device: str,
    ledger: Ledger,
    is_local: bool,
) -> tuple[JobSetup, list[str]]:
    """What all jobs share, and notes. Whatever is wrong with the request is raised here, before any scene is opened."""
    if settings.crs:  # GDAL does not know a CRS by its title, as PROJ does.
        settings = settings.model_copy(update={"crs": projected_crs(settings.crs).to_string()})
    if not isinstance(model, Model):
        model = load_model(model, "cpu")
    elif device == "auto" and is_local:
        device = model.device  # The caller has put it where it should be.
    lakes = [] if outlines is None else read_lakes(outlines, lake_names)
    lakes, notes = named_for_folder(lakes, ledger)
    grids = {lake: lake_grid(lake, settings.crs or lake.crs, settings.resolution or CELL_M) for lake in lakes}
    on_cpu = replace(model, device="cpu")
    setup = JobSetup(on_cpu, device, settings, grids, reading.scene_timeout, ledger.folder, ledger.work)
    if is_local:
        setup.check_device()
    return setup, notes


class MappingRun:
    def __init__(self, setup: JobSetup, inventory: Inventory, ledger: Ledger, workers: Workers) -> None:
        self._setup = setup
        self._ledger = ledger
        self._workers = workers
        layers = setup.settings.model_dump(mode="json", exclude={"format", "crs", "resolution"})
        self._recipe = digest(inventory.how_read, setup.model.fingerprint, layers)  # All but scenes and grid.
        self._lattices = Lattices() if setup.grids else Lattices.of(ledger.folder)
        self._sources = Sources(inventory, ledger, workers)
        self._replaced = Counter[str]()  # Maps of other models, by those models' origins.
        self.maps: list[str] = []  # The names of all maps of its scenes, new or not.
        self.written: dict[str, str] = {}  # What each new map holds, by its name.
        self.notes = self._sources.notes  # These stay true on a rerun.
        self.failures = self._sources.failures

    def map_all(self) -> None:
        """Map what is not up to date. When a product fails, its overpass is planned again without it."""
        model = self._setup.model
        usable = self._sources.usable
        for product in list(usable.values()):
            try:
                model.check_inputs(product.inputs, product.path, product.attrs["processor"])
            except ChlaError as error:
                self._give_up([product.key], str(error))
        planned_with = None
        while planned_with != len(usable):
            planned_with = len(usable)
            plan = Plan(self._sources, self._setup, self._recipe, self._lattices, self._ledger)
            self._carry_out(plan)

        results = [[self._ledger.result(task.key) for task in job.tasks] for job in plan.jobs]
        self.maps = list(dict.fromkeys(name for names in results for name in names if name))
        if self.failures:
            self.maps = list(filter(self._ledger.is_intact, self.maps))
        inputs = [(product.path, product.attrs["processor"], product.inputs) for product in plan.kept]
        self.notes += [*plan.notes, *cautions(plan.kept), *model_notes(model, inputs, self._setup.settings)]
        misses = [job for job, names in zip(plan.jobs, results, strict=True) if set(names) <= {""}]
        if misses:
            more = f" and {len(misses) - 1:,} more" if len(misses) > 1 else ""
            self.notes.append(f"{misses[0].overpass.first.path}{more}: covers none of the lakes.")
        mapped = {name.partition("/")[0] for name in self.maps}
        if unseen := [lake.name for lake in self._setup.grids if file_stem(lake.name) not in mapped]:
            self.notes.append(f"No scene covers: {', '.join(unseen)}.")

    def replacements(self) -> list[str]:
        """Sentences on the maps of other models that this run has replaced, as it does if --model is forgotten."""
        own_origin = self._setup.model.card.origin
        sentences = []
        for origin, count in self._replaced.items():
            older = f"another {origin} model" if origin == own_origin else f"the {origin} model"
            sentence = f"The {own_origin} model has replaced {counted(count, 'map')} of {older}."
            if own_origin == "global" and origin != "global":
                sentence += " If that was not meant, run this again with their --model to get them back."
            sentences.append(sentence)
        return sentences

    def _carry_out(self, plan: Plan) -> None:
        due = list(plan.due())
        # A dataset stays in this process: it may be large, or hold open files.
        of_files = [job for job in due if all(granule.file for granule in job.overpass.granules)]
        of_datasets = [job for job in due if not all(granule.file for granule in job.overpass.granules)]
        pixels = sum(math.prod(granule.shape) for job in of_files if job.lattice for granule in job.overpass.granules)
        self._workers.expect(len(of_files), sum(len(job.tasks) for job in of_files), pixels)
        here = ((job, self._workers.run_here(run_job, self._setup, job)) for job in of_datasets)
        results = chain(here, self._workers.run(run_job, self._setup, of_files))
        for job, result in track(results, "Mapping", len(due)):
            if isinstance(result, dict):
                self._publish(job, result, plan)
            elif isinstance(result, JobFailure):
                self._give_up(result.products, result.message)
            else:
                keys = [granule.key for granule in job.overpass.granules]
                self._give_up(keys, loss_in_words(result, job.overpass.first.path))

    def _give_up(self, products: Sequence[str], message: str) -> None:
        self.failures.append(message)
        for key in products:
            self._sources.usable.pop(key)

    def _publish(self, job: MapJob, drafts: dict[str, Draft], plan: Plan) -> None:
        ledger = self._ledger
        self._lattices.save(ledger.folder, ledger.work)  # Not sooner, so that a failure leaves nothing.
        outdated, fuller = plan.older_maps(job)
        for product in job.overpass.granules if drafts else ():
            ledger.put("product", product.key, product.record())
        for task in job.tasks:
            old = outdated[task.lake]
            draft = drafts.get(task.lake)
            if not draft:
                for record in old:
                    self._remove(record)
                ledger.set_result(task.key, "")
                continue
            # Rivals cannot stand beside the new map, but were made from a scene that is now gone. The fuller one wins.
            new = draft.record
            rivals = [record for record in fuller[task.lake] if set(new.sources) <= set(record.sources)]
            namesake = ledger.map(new.name)
            if namesake and namesake not in old + rivals:
                rivals.append(namesake)
            as_full = [record for record in rivals if record.recipe == task.recipe and record.seen >= new.seen]
            if better := [record for record in as_full if ledger.is_intact(record.name)]:
                ledger.set_result(task.key, better[0].name)
            else:
                self._put_in_place(task, draft, old + rivals, namesake)
            for path in draft.scratch.values():
                path.unlink(missing_ok=True)
        ledger.database.commit()

    def _put_in_place(self, task: MapTask, draft: Draft, old: Sequence[MapRecord], namesake: MapRecord | None) -> None:
        """Replace the `old` maps, a `namesake` among them, by a new one, unless a file of the user's is in the way.

        Old files go first, then the ledger takes note of the new ones, and then those get their names. So after a
        kill at any moment the files of a map agree with each other, and the ledger knows every one of them.
        """
        ledger = self._ledger
        new = draft.record
        old_files = namesake.files if namesake else {}
        # Files that came out the same can stay, and so can other formats of the same map.
        is_same_map = namesake and namesake.recipe == new.recipe and namesake.sources == new.sources
        wanted = old_files | new.files if is_same_map else new.files
        found = {suffix: receipt.found_at(ledger.path(new.name, suffix)) for suffix, receipt in wanted.items()}
        kept = {suffix: receipt for suffix, receipt in found.items() if receipt}
        paths = {suffix: ledger.path(new.name, suffix) for suffix in new.files if suffix not in kept}
        for suffix, path in paths.items():
            if os.path.lexists(path) and not (suffix in old_files and old_files[suffix].found_at(path)):
                cause = "chla did not write it, or it has been changed since"
                self.failures.append(f"{path}: is in the way: {cause}. Move or delete it.")
                return
        for record in old:
            if record.recipe != new.recipe:
                self._count_if_of_another_model(record)
            self._remove(record, spared=list(kept) if record.name == new.name else [])
        ledger.add(replace(new, files=new.files | kept))
        ledger.set_result(task.key, new.name)
        ledger.database.commit()
        style = ledger.path(new.name, STYLE)
        with writing_to(ledger.path(new.name, ledger.suffixes[0])):
            style.parent.mkdir(exist_ok=True)
            if GEOTIFF in new.files:
                put_style(style, draft.layers, ledger.work)
            for suffix, path in paths.items():
                draft.scratch[suffix].replace(path)
        self.written[new.name] = draft.contents

    def _count_if_of_another_model(self, record: MapRecord) -> None:
        with gdal_settings():
            stored = any_header([record.name], self._ledger)
        if stored and stored["model"] != self._setup.model.fingerprint:
            self._replaced[stored["model_origin"] or "earlier"] += 1

    def _remove(self, record: MapRecord, spared: Sequence[str] = ()) -> None:
        """Delete a map's files, but not those that the user has changed, nor those with a `spared` suffix."""
        path_of = partial(self._ledger.path, record.name)
        with writing_to(path_of("")):
            for suffix, receipt in record.files.items():
                if suffix not in spared and receipt.found_at(path_of(suffix)):
                    path_of(suffix).unlink()
            if not path_of(GEOTIFF).exists():
                remove_default_style(path_of(STYLE))
        self._ledger.forget(record.name)

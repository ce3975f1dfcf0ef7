"""Scenes to maps. A rerun with nothing new ends here, before any large library is imported."""

import glob
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from chla.archive.ledger import Inventory, Ledger, open_ledger
from chla.archive.workers import ClusterWorkers, Workers
from chla.errors import ChlaError
from chla.files import digest, stamp_of
from chla.maps.suffixes import TRUE_COLOUR, suffixes_of
from chla.outcome import Outcome, counted
from chla.scenes.search import existing, listed_scenes, read_in_time
from chla.settings import MapSettings, SceneSettings

if TYPE_CHECKING:
    from chla.lakes import Outlines
    from chla.model.model import Model
    from chla.scenes.find import Scenes

_GLOBAL_MODEL = Path(__file__).parents[1] / "model/global.safetensors"
_MAX_LISTED = 12  # Beyond this many new maps, a line for each would bury the notes.


def map_scenes(
    scenes: "Scenes",
    out: str | Path,
    model: "Model | str | Path | None" = None,
    lakes: "Outlines | None" = None,
    settings: MapSettings | None = None,
    reading: SceneSettings | None = None,
    device: str = "auto",
    lake_names: str | None = None,
    workers: int | None = None,
    scheduler: Any = None,
) -> Outcome:
    """Write a map of each overpass into the folder `out` or, with `lakes`, of each lake into its own subfolder.

    Maps that are up to date are skipped, but the outcome lists their files too.

    Args:
        lakes: A file of outlines, or a GeoDataFrame.
        workers: How many cores to use, each with a process of its own. By default all, once the work is worth it.
        scheduler: A dask scheduler's address, a cluster or a client, to work there instead.

    Raises:
        IncompleteError: If some scenes failed, once all the others are mapped.
    """
    out = Path(out)
    settings = settings or MapSettings()
    reading = reading or SceneSettings()
    if workers is not None and (workers < 1 or scheduler):
        raise ChlaError("--workers is a number of this computer's cores, from 1. With --scheduler, leave it out.")
    given = listed_scenes(scenes)
    subject = next((path for path in given if isinstance(path, str | Path)), "scenes")
    read_in_time(subject, reading.scene_timeout, partial(existing, given))
    _check_outside_products(out)
    with open_ledger(out, [*suffixes_of(settings.format), TRUE_COLOUR]) as ledger:
        inventory = read_in_time(subject, reading.scene_timeout, partial(Inventory, given, reading, ledger))
        request = digest(_model_stamp(model), _outlines_stamp(lakes), lake_names, settings.model_dump(mode="json"))
        last = ledger.get("run", "last") or {}
        if last.get("stamp") == digest(request, inventory.stamp()) and all(map(ledger.is_intact, last["maps"])):
            return _outcome(ledger, last["maps"], last["notes"], written={})

        with ClusterWorkers(ledger.work, scheduler) if scheduler else Workers(ledger.work, workers) as pool:
            pool.expect(len(inventory.unknown))  # Any processes then import their libraries while this one does.
            from chla.archive.run import MappingRun, job_setup

            setup, notes = job_setup(model, lakes, lake_names, settings, reading, device, ledger, not scheduler)
            run = MappingRun(setup, inventory, ledger, pool)
            run.map_all()
        notes += run.notes
        stamp = None if run.failures else digest(request, inventory.stamp())
        ledger.put("run", "last", {"stamp": stamp, "maps": run.maps, "notes": notes})
        ledger.database.commit()
        return _outcome(ledger, run.maps, notes + run.replacements(), run.written).unless(sorted(run.failures))


def _model_stamp(model: "Model | str | Path | None") -> str:
    model = model or _GLOBAL_MODEL
    return str(model) + stamp_of([model]) if isinstance(model, str | Path) else model.fingerprint


def _outlines_stamp(outlines: "Outlines | None") -> str:
    if outlines is None:
        return ""
    path = Path(str(outlines).partition("|")[0]) if isinstance(outlines, str | Path) else None
    if not path or path.suffix.lower() == ".vrt" or not path.exists():  # Its shapes lie in memory, or in other files.
        return uuid4().hex
    # A shapefile is several files, and QGIS saves edits of a GeoPackage in a log beside it.
    return str(outlines) + stamp_of([path, *sorted(path.parent.glob(f"{glob.escape(path.stem)}.*"))])


def _outcome(ledger: Ledger, maps: list[str], notes: list[str], written: dict[str, str]) -> Outcome:
    """`maps` are the names of all maps of the scenes, and `written` says what each new one holds."""
    new = [name for name in maps if name in written]
    lines = [f"{ledger.path(name, ledger.suffixes[0])}: {written[name]}" for name in new if len(new) <= _MAX_LISTED]
    total = f"{ledger.folder}: {counted(len(new), 'map')} written"
    if len(new) < len(maps):
        total += f", {len(maps) - len(new):,} up to date"
    files = [ledger.path(name, suffix) for name in maps for suffix in ledger.suffixes if suffix != TRUE_COLOUR]
    return Outcome(files, [*lines, *notes, f"{total}."])


def _check_outside_products(out: Path) -> None:
    for folder in (out.resolve(), *out.resolve().parents):
        is_dimap = folder.suffix == ".data" and folder.with_suffix(".dim").exists()
        if is_dimap or folder.suffix.upper() == ".SEN3" or os.path.lexists(folder / "xfdumanifest.xml"):
            raise ChlaError(f"{out}: is inside the product {folder.name}, which must not change. Choose another --out.")

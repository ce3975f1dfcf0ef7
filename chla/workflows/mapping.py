"""Scenes to maps. A rerun with nothing new ends here, before any large library is imported."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chla.archive.ledger import open_ledger
from chla.archive.request import MANY_SCENES, BatchSummary, Inventory, Request
from chla.errors import ChlaError
from chla.files import digest
from chla.outcome import Outcome
from chla.scenes.search import existing, listed_scenes, read_in_time
from chla.settings import MapSettings, SceneSettings

if TYPE_CHECKING:
    from chla.lakes import Outlines
    from chla.model.model import Model
    from chla.scenes.find import Scenes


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
    reading = reading or SceneSettings()
    request = Request(model, lakes, lake_names, settings or MapSettings(), reading, device, workers)
    given = listed_scenes(scenes)
    subject = next((path for path in given if isinstance(path, str | Path)), "scenes")
    read_in_time(subject, reading.scene_timeout, partial(existing, given))
    _check_outside_products(out)
    with open_ledger(out) as ledger:
        inventory = read_in_time(subject, reading.scene_timeout, partial(Inventory, given, reading, ledger))
        asked = request.stamp()
        last = ledger.get("run", "last") or {}
        is_repeat = last.get("stamp") == digest(asked, inventory.stamp())
        if is_repeat and all(ledger.is_intact(name, request.suffixes) for name in last["maps"]):
            return BatchSummary(last["maps"], last["notes"]).outcome(out, request.suffixes)

        from chla.archive.workers import workers_for

        with workers_for(scheduler, workers, ledger.work, is_whole=lakes is None) as pool:
            if workers != 1 and len(inventory.unknown) >= (2 if workers else MANY_SCENES):
                pool.start(len(inventory.unknown))
            from chla.archive.run import MappingRun

            summary = MappingRun(request, inventory, ledger, pool).run()
        stamp = None if summary.failures else digest(asked, inventory.stamp())
        ledger.put("run", "last", {"stamp": stamp, "maps": summary.maps, "notes": summary.notes})
        ledger.commit()
        return summary.outcome(out, request.suffixes).unless(summary.failures)


def _check_outside_products(out: Path) -> None:
    for folder in (out.resolve(), *out.resolve().parents):
        is_dimap = folder.suffix == ".data" and folder.with_suffix(".dim").exists()
        if is_dimap or folder.suffix.upper() == ".SEN3" or os.path.lexists(folder / "xfdumanifest.xml"):
            raise ChlaError(
                f"{out}: is inside the product {folder.name}, which must stay as it is. Choose another --out."
            )

"""Scenes to maps. A rerun with nothing new ends here, before any large library is imported."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from chla.archive.ledger import open_ledger
from chla.archive.request import Inventory, Request, Summary
from chla.archive.workers import workers_for
from chla.files import digest
from chla.outcome import Outcome
from chla.scenes.search import existing
from chla.settings import MapSettings, SceneSettings

if TYPE_CHECKING:
    from chla.model.model import Model
    from chla.scenes.find import Scenes

_MANY_SCENES = 32  # So many are worth workers, which can start while this process imports.


def map_scenes(
    scenes: "Scenes",
    out: str | Path,
    model: "Model | str | Path | None" = None,
    lakes: str | Path | None = None,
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
        workers: The most cores to use. By default all.
        scheduler: A dask scheduler's address, a cluster or a client, to work there instead.

    Raises:
        IncompleteError: If some scenes failed, once all the others are mapped.
    """
    request = Request(model, lakes, lake_names, settings or MapSettings(), reading or SceneSettings(), device)
    given = existing(scenes)
    with open_ledger(Path(out)) as ledger:
        inventory, asked = Inventory(given, request.reading, ledger), request.stamp()
        last = ledger.get("run", "last") or {}
        is_repeat = last.get("stamp") == digest(asked, inventory.stamp())
        if is_repeat and all(ledger.is_intact(name, request.suffixes) for name in last["maps"]):
            return Summary(last["maps"], last["notes"]).outcome(ledger.folder, request.suffixes)

        with workers_for(scheduler, workers, ledger.work, is_whole=not lakes) as team:
            # A damaged file can crash a library. In a worker, that does not end the run.
            may_crash = (ledger.was_cut_short or last.get("crashed")) and len(inventory.paths) > 1
            if may_crash or len(inventory.unknown) >= _MANY_SCENES:
                team.start(len(inventory.paths))
            from chla.archive.run import Batch

            summary = Batch(request, inventory, ledger, team).run()
        stamp = None if summary.failures else digest(asked, inventory.stamp())
        this = {"stamp": stamp, "crashed": team.crashed, "maps": summary.maps, "notes": summary.notes}
        ledger.put("run", "last", this)
        ledger.commit()
        return summary.outcome(ledger.folder, request.suffixes).unless(summary.failures)

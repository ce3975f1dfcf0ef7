"""The products of a batch: those that it was given, and the earlier granules of their overpasses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from chla.archive.inventory import Inventory
from chla.archive.ledger import Ledger
from chla.archive.workers import Workers
from chla.progress import track
from chla.scenes.catalogue import check_times, shortfall
from chla.scenes.overpasses import overpasses_of
from chla.scenes.product import Product
from chla.scenes.survey import DATASET, Survey, survey, survey_all
from chla.settings import SceneSettings

_TOGETHER = 16  # Candidates in one call to a worker.


@dataclass
class Sources:
    """Products by key.

    Attributes:
        usable: Those that can be opened.
        remembered: Those that the folder's maps were made from, whether or not they still exist.
    """

    usable: dict[str, Product] = field(default_factory=dict)
    remembered: dict[str, Product] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def take(self, root: Path, surveys: Sequence[Survey]) -> None:
        """Add what was found at or below a path."""
        notes, failures = shortfall(root, surveys)
        self.notes += notes
        self.failures += failures
        for product in (product for each in surveys for product in each.products):
            self.usable.setdefault(product.key, product)


def gather(inventory: Inventory, reading: SceneSettings, ledger: Ledger, workers: Workers) -> Sources:
    """Only candidates that the ledger does not know are opened."""
    sources, fresh = Sources(), dict(_surveys(inventory, inventory.unknown, reading, ledger, workers))
    for root, paths in inventory.roots.items():
        sources.take(root, [fresh.get(path) or Survey.from_record(inventory.recall(path) or {}) for path in paths])
    for dataset in inventory.datasets:
        sources.take(DATASET, [survey(dataset, reading)])
    check_times(list(sources.usable.values()))

    used = ledger.source_keys()
    remembered = map(Product.from_record, ledger.all("product"))
    sources.remembered = {product.key: product for product in remembered if product.key in used}
    earlier = list(_neighbours(sources.usable, sources.remembered))
    paths = sorted({each.file for each in earlier if each.reading == reading and each.file and each.file.exists()})
    wanted = {product.key for product in earlier}
    for _, found in _surveys(inventory, paths, reading, ledger, workers):
        sources.usable |= {product.key: product for product in found.products if product.key in wanted}
    return sources


def _surveys(
    inventory: Inventory, paths: Sequence[Path], reading: SceneSettings, ledger: Ledger, workers: Workers
) -> Iterator[tuple[Path, Survey]]:
    groups = [paths[start : start + _TOGETHER] for start in range(0, len(paths), _TOGETHER)]
    while groups:
        again: list[Sequence[Path]] = []
        for group, surveys in track(workers.run(survey_all, reading, groups), "Checking scenes", len(groups)):
            if surveys is None and len(group) > 1:  # One of them crashed its worker.
                again += [[path] for path in group]
                continue
            for path, found in zip(group, surveys or [Survey(failure=crash_of(group[0]))], strict=True):
                if not found.failure:
                    inventory.remember(path, found.files, found.record())
                yield path, found
            ledger.commit()
        groups = again


def crash_of(path: Path) -> str:
    return (
        f"{path}: the process that worked on it died. The scene may be damaged, or memory ran out: "
        "run again with fewer workers, or download it again."
    )


def _neighbours(given: Mapping[str, Product], remembered: Mapping[str, Product]) -> Iterator[Product]:
    """The remembered products that would share a map with a given one."""
    for overpass in overpasses_of({**remembered, **given}.values()):
        for piece in overpass.pieces():
            if any(granule.key in given for granule in piece.granules):
                yield from (granule for granule in piece.granules if granule.key not in given)

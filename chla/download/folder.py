"""A folder of the parts of OLCI products that show some lakes, and how it is filled.

Each product that has been fetched leaves a hidden record, .NAME.fetched, of the lakes that were looked for in it and of
its subsets. The record is written last, so a product whose fetching was cut short is fetched again.
"""

import json
import re
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from datetime import datetime, timedelta
from itertools import islice, permutations
from pathlib import Path

import xarray as xr

from chla.download.services import POLL_S, Offer, Service, UnansweredError
from chla.download.subset import HDF5_LOCK, Cutout, RemoteProduct, merged
from chla.errors import MachineError, explained
from chla.files import SUBSET, digest, staged, unwritable, writing_to
from chla.lakes import Lake
from chla.progress import track

_NAME = re.compile(
    r"(?P<kind>S3[A-D]_OL_[12]_[EW]FR)_{4}(?P<start>\d{8}T\d{6})_(?P<stop>\d{8}T\d{6})_(?P<created>\d{8}T\d{6})"
    r"_\w{4}_(?P<orbit>\w{7})_\w{10}_(?P<timeliness>\w\w)_(?P<collection>\w{3})",
    re.ASCII,
)
_SAME_CUT = timedelta(seconds=2)  # Versions of a granule are cut a few rows apart.
_UNANSWERED_IN_A_ROW = 3  # After so many products, it is the service that is down.


class SubsetFolder:
    """The subsets in a folder, for a fetch of these lakes. Those of other lakes are kept."""

    def __init__(self, path: Path, lakes: Sequence[Lake]) -> None:
        self._path = path
        self._lakes = {digest(lake.crs, [round(edge) for edge in lake.outline.bounds])[:12]: lake for lake in lakes}

    def due(self, offers: Iterable[Offer]) -> list[Offer]:
        """Those that add something, in their best version, newest first."""
        offered = {offer.name: offer for offer in offers if _NAME.fullmatch(offer.name)}
        done = set(filter(self._is_done, self._recorded()))
        replaced = {older for older, _ in _replacements(offered.keys() | done)}
        return [offered[name] for name in reversed(_in_time_order(offered.keys() - done - replaced))]

    def fetch(self, service: Service, due: Sequence[Offer]) -> tuple[int, list[str]]:
        """Returns the number of products that were fetched, and a sentence on each failure. Only this thread writes."""
        fetched = 0
        unanswered = 0
        failures: list[str] = []
        with closing(self._downloads(service, due)) as downloads:
            for _ in track(due, "Fetching"):
                name, download = next(downloads)
                try:
                    self._save(name, *download.result())
                    fetched += 1
                    unanswered = 0
                except MachineError as error:
                    return fetched, [*failures, str(error)]
                except Exception as error:
                    failures.append(f"{name}: {explained(error, service.name)}")
                    is_silent = isinstance(error, UnansweredError) and not service.received[name]
                    unanswered = unanswered + 1 if is_silent else 0
                    if unanswered == _UNANSWERED_IN_A_ROW:
                        return fetched, [*failures, f"{service.name} seems to be down. Run again later, for the rest."]
        return fetched, failures

    def _downloads(self, service: Service, due: Sequence[Offer]) -> Generator[tuple[str, Future], None, None]:
        """Each product's download as soon as it ends. The next starts only when one is taken, so memory stays flat."""
        offers = iter(due)
        running: dict[Future, str] = {}
        with ThreadPoolExecutor(service.connections) as threads:
            try:
                while True:
                    for offer in islice(offers, service.connections - len(running)):
                        running[threads.submit(self._download, service, offer)] = offer.name
                    if not running:
                        return
                    for download in wait(running, POLL_S, FIRST_COMPLETED).done:
                        yield running.pop(download), download
            finally:
                service.stopped.set()

    def _download(self, service: Service, offer: Offer) -> tuple[list[Cutout], Iterator[tuple[Cutout, xr.Dataset]]]:
        """All of a product's cutouts, and those that the folder lacks. A new one takes in any that it overlaps."""
        lakes, earlier = self._record(offer.name)
        product = RemoteProduct(service, offer)
        new_lakes = [lake for key, lake in self._lakes.items() if key not in lakes]
        cutouts = merged([*earlier, *product.cutouts_around(new_lakes)])
        absent = [cutout for cutout in cutouts if not self._file(offer.name, cutout).exists()]
        return cutouts, product.subsets(absent) if absent else iter(())

    def _save(self, name: str, cutouts: list[Cutout], subsets: Iterator[tuple[Cutout, xr.Dataset]]) -> None:
        for cutout, subset in subsets:
            with SUBSET.writing(self._file(name, cutout)) as scratch, HDF5_LOCK:
                try:
                    subset.to_netcdf(scratch, engine="netcdf4")
                except RuntimeError as error:  # How netCDF4 reports a full disk.
                    raise unwritable(self._file(name, cutout), error) from error
        lakes, earlier = self._record(name)
        SUBSET.remove_outdated(self._file(name, cutout) for cutout in earlier if cutout not in cutouts)
        with staged(self._path / f".{name}.fetched") as scratch:
            scratch.write_text(json.dumps({"lakes": sorted(lakes | self._lakes.keys()), "cutouts": cutouts}))

    def remove_replaced(self) -> int:
        """Delete the products whose lakes a better version holds too. Returns their number."""
        removed = set()
        for older, better in _replacements(self._recorded()):
            lakes, cutouts = self._record(older)
            if self._is_done(better) and lakes <= self._record(better)[0]:
                SUBSET.remove_outdated(self._file(older, cutout) for cutout in cutouts)
                with writing_to(self._path):
                    (self._path / f".{older}.fetched").unlink(missing_ok=True)
                removed.add(older)
        return len(removed)

    def files(self) -> list[Path]:
        paths = (self._file(name, cutout) for name in self._recorded() for cutout in self._record(name)[1])
        return [path for path in paths if path.exists()]

    def _is_done(self, name: str) -> bool:
        lakes, cutouts = self._record(name)
        return lakes >= self._lakes.keys() and all(self._file(name, cutout).exists() for cutout in cutouts)

    def _recorded(self) -> list[str]:
        names = (path.stem.removeprefix(".") for path in self._path.glob(".*.fetched"))
        return _in_time_order(filter(_NAME.fullmatch, names))

    def _record(self, name: str) -> tuple[set[str], list[Cutout]]:
        try:
            record = json.loads((self._path / f".{name}.fetched").read_bytes())
            return set(record["lakes"]), [Cutout(*cutout) for cutout in record["cutouts"]]
        except (OSError, ValueError):
            return set(), []

    def _file(self, name: str, cutout: Cutout) -> Path:
        return self._path / f"{name}_r{cutout.top}-{cutout.bottom}_c{cutout.left}-{cutout.right}.nc"


def _in_time_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: name[16:])


def _replacements(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each product with each better version that covers all its time: a later collection, a final or a later one."""
    by_orbit = defaultdict(list)
    for parts in filter(None, map(_NAME.fullmatch, names)):
        rank = parts["collection"], parts["timeliness"] != "NR", parts["created"]
        start, stop = map(datetime.fromisoformat, parts.group("start", "stop"))
        by_orbit[parts.group("kind", "orbit")].append((parts.string, rank, start, stop))
    for versions in by_orbit.values():
        for (name, rank, start, stop), (other, other_rank, other_start, other_stop) in permutations(versions, 2):
            if other_rank > rank and other_start - _SAME_CUT <= start and stop <= other_stop + _SAME_CUT:
                yield name, other

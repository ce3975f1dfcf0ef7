"""Putting finished maps in place. Only the process that holds the ledger does this, never a worker.

Old files go first, then the ledger takes note of the new ones, and then those get their names. So after a kill
at any moment the files of a map agree with each other, and the ledger knows every one of them.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from chla.archive.ledger import Ledger, MapRecord, Mark
from chla.errors import ChlaError
from chla.files import unwritable
from chla.maps.qgis import qgis_style
from chla.maps.suffixes import GEOTIFF, STYLE


class InTheWayError(ChlaError):
    """A file that chla must not touch has a map's name."""


def sealed(path: Path) -> Mark:
    """The mark of a finished file, once it is safely on the disk."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
    return Mark.of(path)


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

"""What an output folder remembers: which maps chla wrote, from what, and what its scenes were.

It is one SQLite file, so a kill cannot damage it. A run holds SQLite's lock on it throughout, which keeps a
second run out and ends with the process.
"""

import hashlib
import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple
from uuid import uuid4

from chla.errors import ChlaError
from chla.files import unwritable

FORMAT_VERSION = 1
_TABLES = f"""
BEGIN;
CREATE TABLE records (kind TEXT, key TEXT, json TEXT, PRIMARY KEY (kind, key));
CREATE TABLE sources (product TEXT, map TEXT, PRIMARY KEY (product, map)) WITHOUT ROWID;
CREATE TABLE results (task TEXT PRIMARY KEY, map TEXT) WITHOUT ROWID;
CREATE INDEX sources_by_map ON sources (map);
CREATE INDEX results_by_map ON results (map);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
Kind = Literal["map", "product", "survey", "run"]


class Mark(NamedTuple):
    """What tells a file that chla wrote from any other."""

    size: int
    modified_ns: int
    sha256: str

    @classmethod
    def of(cls, path: Path) -> "Mark":
        with path.open("rb") as file:
            status = path.stat()
            return cls(status.st_size, status.st_mtime_ns, hashlib.file_digest(file, "sha256").hexdigest())

    def found_at(self, path: Path) -> "Mark | None":
        """The mark of the file at `path`, if it has this content. It is read only if its time differs."""
        try:
            status = path.stat()
            if status.st_size != self.size:
                return None
            mark = self if status.st_mtime_ns == self.modified_ns else Mark.of(path)
        except OSError:
            return None
        return mark if mark.sha256 == self.sha256 else None


def sealed(path: Path) -> Mark:
    """The mark of a finished file, once it is safely on the disk."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
    return Mark.of(path)


@dataclass
class MapRecord:
    """A map.

    Attributes:
        name: Its path in the folder, without a suffix.
        lake: Its lake's folder, or nothing for a whole scene.
        recipe: A digest of the model, settings and outline.
        sources: The keys of the products that gave it something.
        seen: How many of its cells they saw.
        files: By suffix.
    """

    name: str
    lake: str
    recipe: str
    sources: list[str]
    seen: int
    files: dict[str, Mark]


class Ledger:
    """The open ledger of `folder`.

    Attributes:
        work: A folder for unfinished files. It is deleted at the end, or by the next run.
        was_cut_short: Whether the last run was killed or crashed.
    """

    def __init__(self, folder: Path, database: sqlite3.Connection, work: Path, was_cut_short: bool) -> None:
        self.folder, self._database, self.work, self.was_cut_short = folder, database, work, was_cut_short

    def get(self, kind: Kind, key: str) -> Any:
        row = self._database.execute("SELECT json FROM records WHERE kind = ? AND key = ?", (kind, key)).fetchone()
        return row and json.loads(row[0])

    def all(self, kind: Kind) -> Iterator[Any]:
        return (json.loads(row[0]) for row in self._database.execute("SELECT json FROM records WHERE kind = ?", [kind]))

    def put(self, kind: Kind, key: str, record: Any) -> None:
        self._database.execute("REPLACE INTO records VALUES (?, ?, ?)", (kind, key, json.dumps(record)))

    def commit(self) -> None:
        self._database.commit()

    def path(self, name: str, suffix: str) -> Path:
        return self.folder / (name + suffix)

    def map(self, name: str) -> MapRecord | None:
        record = self.get("map", name)
        return record and MapRecord(**record | {"files": {end: Mark(*mark) for end, mark in record["files"].items()}})

    def maps_from(self, products: Iterable[str]) -> list[MapRecord]:
        """The maps that any of these products went into."""
        query = "SELECT map FROM sources WHERE product = ?"
        names = {name for product in products for (name,) in self._database.execute(query, [product])}
        return [record for name in sorted(names) if (record := self.map(name))]

    def source_keys(self) -> set[str]:
        """The products that went into any map."""
        return {key for (key,) in self._database.execute("SELECT DISTINCT product FROM sources")}

    def add(self, record: MapRecord) -> None:
        self.put("map", record.name, vars(record))
        self._database.executemany("REPLACE INTO sources VALUES (?, ?)", [(key, record.name) for key in record.sources])

    def forget(self, name: str) -> None:
        self._database.execute("DELETE FROM records WHERE kind = 'map' AND key = ?", [name])
        self._database.execute("DELETE FROM sources WHERE map = ?", [name])
        self._database.execute("DELETE FROM results WHERE map = ?", [name])

    def result(self, task: str) -> str | None:
        """The name of the map that a task gave, '' if it gave none, or None if it has not been done."""
        row = self._database.execute("SELECT map FROM results WHERE task = ?", [task]).fetchone()
        return row and row[0]

    def set_result(self, task: str, name: str) -> None:
        self._database.execute("REPLACE INTO results VALUES (?, ?)", (task, name))

    def is_intact(self, name: str, suffixes: Iterable[str]) -> bool:
        """Whether these files of a map are as chla wrote them."""
        if not (record := self.map(name)):
            return False
        for suffix in suffixes:
            if not (suffix in record.files and (mark := record.files[suffix].found_at(self.path(name, suffix)))):
                return False
            if mark != record.files[suffix]:  # The folder was copied. Next time the file need not be read.
                record.files[suffix] = mark
                self.add(record)
        return True


@contextmanager
def open_ledger(folder: Path) -> Iterator[Ledger]:
    """Take a folder for one run. If the run fails and the folder has no map, nothing is left behind."""
    home = folder / ".chla"
    path, work = home / "ledger.sqlite", home / "work"
    new_folders = [each for each in (home, *home.parents) if not each.exists()]
    try:
        home.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise unwritable(folder, error) from error
    try:
        with closing(sqlite3.connect(path, timeout=1)) as database:
            _prepare(database, path)
            # A name of its own keeps the workers of a killed run from writing among this run's files.
            ledger = Ledger(folder, database, (work / uuid4().hex[:8]).absolute(), work.exists())
            try:
                _make_afresh(work, ledger.work)
                yield ledger
                database.commit()
            except BaseException:
                database.rollback()
                if home in new_folders and not ledger.source_keys():
                    database.close()
                    shutil.rmtree(home, ignore_errors=True)
                raise
            finally:
                shutil.rmtree(work, ignore_errors=True)
    except sqlite3.Error as error:
        raise _explained(error, path) from error
    finally:
        for each in new_folders:
            with suppress(OSError):  # Only empty folders go.
                each.rmdir()


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    # With an exclusive lock the write-ahead log needs no shared memory, so it works on network drives too.
    for setting in ("locking_mode = EXCLUSIVE", "journal_mode = WAL", "synchronous = NORMAL"):
        database.execute(f"PRAGMA {setting}")
    database.executescript("BEGIN EXCLUSIVE; COMMIT;")
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise ChlaError(f"{path}: was written by a newer chla (format {version}). Upgrade chla.")
    if not version:
        database.executescript(_TABLES)


def _make_afresh(work: Path, own: Path) -> None:
    shutil.rmtree(work, ignore_errors=True)
    try:
        own.mkdir(parents=True)
    except OSError as error:
        raise unwritable(work, error) from error


def _explained(error: sqlite3.Error, path: Path) -> ChlaError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_BUSY:
        return ChlaError(f"{path.parents[1]}: another run is mapping into this folder. Run again when it has ended.")
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return ChlaError(f"{path}: is damaged. Delete its folder, {path.parent.name}, and run the same command again.")
    return unwritable(path, error)

"""What an output folder remembers: which maps chla wrote, from what, and what its scenes were.

It is one SQLite file, so a kill cannot damage it. A run holds SQLite's lock on it throughout, which keeps a
second run out and ends with the process.
"""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple
from uuid import uuid4

from chla.errors import ChlaError
from chla.files import checksum, new_folder, unwritable, writing_to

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


class Receipt(NamedTuple):
    """What tells a file that chla wrote from any other. Maps have theirs in the ledger, and not beside each file."""

    size: int
    modified_ns: int
    sha256: str

    @classmethod
    def once_on_disk(cls, path: Path) -> "Receipt":
        """That of a finished file, which a power cut can then no longer spoil."""
        with path.open("r+b") as file:
            os.fsync(file.fileno())
        status = path.stat()
        return cls(status.st_size, status.st_mtime_ns, checksum(path))

    def found_at(self, path: Path) -> "Receipt | None":
        """The receipt of the file at `path`, if it has this content. It is read only if its time differs."""
        try:
            status = path.stat()
        except OSError:
            return None
        is_same = status.st_size == self.size and (
            status.st_mtime_ns == self.modified_ns or checksum(path) == self.sha256
        )
        return self._replace(modified_ns=status.st_mtime_ns) if is_same else None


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
    files: dict[str, Receipt]


class Ledger:
    """The open ledger of `folder`. Unfinished files go in `work`, which is deleted at the end or by the next run."""

    def __init__(self, folder: Path, database: sqlite3.Connection, work: Path) -> None:
        self.folder = folder
        self.work = work
        self._database = database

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
        if not record:
            return None
        record["files"] = {suffix: Receipt(*values) for suffix, values in record["files"].items()}
        return MapRecord(**record)

    def maps_from(self, products: Iterable[str]) -> list[MapRecord]:
        """The maps that any of these products went into."""
        query = "SELECT map FROM sources WHERE product = ?"
        names = {name for product in products for (name,) in self._database.execute(query, [product])}
        return list(filter(None, map(self.map, sorted(names))))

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

    def lake_maps_by_recipe(self) -> list[tuple[str, list[str]]]:
        """A lake's folder and the names of its maps, for each recipe that any were made by."""
        query = """
            SELECT json_extract(json, '$.lake') AS lake, json_group_array(key) FROM records
            WHERE kind = 'map' AND lake != '' GROUP BY lake, json_extract(json, '$.recipe')
        """
        return [(lake, json.loads(names)) for lake, names in self._database.execute(query)]

    def is_intact(self, name: str, suffixes: Iterable[str]) -> bool:
        """Whether these files of a map are as chla wrote them."""
        record = self.map(name)
        if not record:
            return False
        for suffix in suffixes:
            found = suffix in record.files and record.files[suffix].found_at(self.path(name, suffix))
            if not found:
                return False
            if found != record.files[suffix]:  # The folder was copied. Next time the file need not be read.
                record.files[suffix] = found
                self.add(record)
        return True


@contextmanager
def open_ledger(folder: Path) -> Iterator[Ledger]:
    """Take a folder for one run. If the run fails and the folder has no map, nothing is left behind."""
    home = folder / ".chla"
    path = home / "ledger.sqlite"
    work = home / "work"
    with new_folder(folder), ExitStack() as stack:
        with writing_to(folder):
            is_new = not home.exists()
            home.mkdir(exist_ok=True)
        stack.enter_context(_explaining_errors(path))
        # Scenes are listed on another thread, under a time limit, while this one waits.
        database = stack.enter_context(closing(sqlite3.connect(path, timeout=1, check_same_thread=False)))
        _prepare(database, path)
        # A name of its own keeps the workers of a killed run from writing among this run's files.
        ledger = Ledger(folder, database, (work / uuid4().hex[:8]).absolute())
        stack.callback(shutil.rmtree, work, ignore_errors=True)
        try:
            shutil.rmtree(work, ignore_errors=True)
            with writing_to(folder):
                ledger.work.mkdir(parents=True)
            yield ledger
            database.commit()
        except BaseException:
            database.rollback()
            if is_new and not ledger.source_keys():
                database.close()
                shutil.rmtree(home, ignore_errors=True)
            raise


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


@contextmanager
def _explaining_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            message = f"{path.parents[1]}: another run is mapping into this folder. Run again when it has ended."
        elif code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            message = f"{path}: is damaged. Delete its folder, {path.parent.name}, and run the same command again."
        else:
            raise unwritable(path, error) from error
        raise ChlaError(message) from error

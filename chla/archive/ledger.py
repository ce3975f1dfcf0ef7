"""What an output folder remembers: which maps chla wrote, from what, and what its scenes were.

It is one SQLite file, so a kill cannot damage it. A run holds SQLite's lock on it throughout, which keeps a
second run out and ends with the process. Nothing large is imported here, so that a rerun with nothing new is quick.
"""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple
from uuid import uuid4

from chla.errors import ChlaError
from chla.files import checksum, digest, new_folder, stamp_of, unwritable, writing_to
from chla.scenes.search import candidates
from chla.settings import SceneSettings
from chla.version import __version__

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
        if status.st_size == self.size and (status.st_mtime_ns == self.modified_ns or checksum(path) == self.sha256):
            return self._replace(modified_ns=status.st_mtime_ns)
        return None


@dataclass
class MapRecord:
    name: str  # Its path in the folder, without a suffix.
    lake: str  # Its lake's subfolder, or nothing for a whole scene.
    recipe: str  # A digest of the model, settings and outline.
    sources: list[str]  # The keys of the products that gave it something.
    seen: int  # How many of its cells they saw.
    files: dict[str, Receipt]  # By suffix.

    @classmethod
    def from_json(cls, record: dict) -> "MapRecord":
        record["files"] = {suffix: Receipt(*values) for suffix, values in record["files"].items()}
        return cls(**record)


@dataclass
class Ledger:
    """The open ledger of `folder`."""

    folder: Path
    suffixes: Sequence[str]  # The files that this run wants of each map.
    work: Path  # For unfinished files. It is deleted at the end, or by the next run.
    database: sqlite3.Connection

    def get(self, kind: Kind, key: str) -> Any:
        row = self.database.execute("SELECT json FROM records WHERE kind = ? AND key = ?", (kind, key)).fetchone()
        return row and json.loads(row[0])

    def put(self, kind: Kind, key: str, record: Any) -> None:
        self.database.execute("REPLACE INTO records VALUES (?, ?, ?)", (kind, key, json.dumps(record)))

    def path(self, name: str, suffix: str) -> Path:
        return self.folder / (name + suffix)

    def map(self, name: str) -> MapRecord | None:
        record = self.get("map", name)
        return record and MapRecord.from_json(record)

    def maps_from(self, products: Iterable[str]) -> list[MapRecord]:
        """The maps that any of these products went into."""
        query = "SELECT map FROM sources WHERE product = ?"
        names = {name for product in products for (name,) in self.database.execute(query, [product])}
        return [MapRecord.from_json(self.get("map", name)) for name in sorted(names)]

    def products(self) -> Iterator[dict]:
        """The records of the products that went into any map."""
        query = "SELECT json FROM records WHERE kind = 'product' AND key IN (SELECT product FROM sources)"
        return (json.loads(text) for (text,) in self.database.execute(query))

    def add(self, record: MapRecord) -> None:
        self.put("map", record.name, vars(record))
        self.database.executemany("REPLACE INTO sources VALUES (?, ?)", [(key, record.name) for key in record.sources])

    def forget(self, name: str) -> None:
        self.database.execute("DELETE FROM records WHERE kind = 'map' AND key = ?", [name])
        self.database.execute("DELETE FROM sources WHERE map = ?", [name])
        self.database.execute("DELETE FROM results WHERE map = ?", [name])

    def result(self, task: str) -> str | None:
        """The name of the map that a task gave, '' if it gave none, or None if it has not been done."""
        row = self.database.execute("SELECT map FROM results WHERE task = ?", [task]).fetchone()
        return row and row[0]

    def set_result(self, task: str, name: str) -> None:
        self.database.execute("REPLACE INTO results VALUES (?, ?)", (task, name))

    def lake_maps_by_recipe(self) -> list[tuple[str, list[str]]]:
        """A lake's subfolder and the names of its maps, for each recipe that any were made by."""
        query = """
            SELECT json_extract(json, '$.lake') AS lake, json_group_array(key) FROM records
            WHERE kind = 'map' AND lake != '' GROUP BY lake, json_extract(json, '$.recipe')
        """
        return [(lake, json.loads(names)) for lake, names in self.database.execute(query)]

    def is_intact(self, name: str) -> bool:
        """Whether all wanted files of a map are as chla wrote them."""
        record = self.map(name)
        for suffix in self.suffixes:
            if not record or suffix not in record.files:
                return False
            found = record.files[suffix].found_at(self.path(name, suffix))
            if not found:
                return False
            if found != record.files[suffix]:  # The folder was copied. Next time the file need not be read.
                record.files[suffix] = found
                self.add(record)
        return True


@contextmanager
def open_ledger(folder: Path, suffixes: Sequence[str]) -> Iterator[Ledger]:
    """Take a folder for one run. If the run fails and the folder has no map, nothing is left behind."""
    home = folder / ".chla"
    work = home / "work"
    is_new = not os.path.lexists(home)
    with new_folder(folder), _locked_database(home / "ledger.sqlite") as database:
        # A name of its own keeps the workers of a killed run from writing among this run's files.
        ledger = Ledger(folder, suffixes, work.absolute() / uuid4().hex[:8], database)
        try:
            shutil.rmtree(work, ignore_errors=True)
            with writing_to(folder):
                ledger.work.mkdir(parents=True)
            with database:  # It commits, or rolls back after an error.
                yield ledger
        except BaseException:
            if is_new and not any(ledger.products()):
                database.close()
                shutil.rmtree(home, ignore_errors=True)
            raise
        finally:
            shutil.rmtree(work, ignore_errors=True)


@contextmanager
def _locked_database(path: Path) -> Iterator[sqlite3.Connection]:
    folder = path.parents[1]
    with writing_to(folder):
        path.parent.mkdir(exist_ok=True)
    try:
        # Scenes are listed on another thread, under a time limit, while this one waits.
        with closing(sqlite3.connect(path, timeout=1, check_same_thread=False)) as database:
            # With an exclusive lock the write-ahead log needs no shared memory, so it works on network drives too.
            for setting in ("locking_mode = EXCLUSIVE", "journal_mode = WAL", "synchronous = NORMAL"):
                database.execute(f"PRAGMA {setting}")
            database.executescript("BEGIN EXCLUSIVE; COMMIT;")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise ChlaError(f"{path}: was written by a newer chla (format {version}). Upgrade chla.")
            if not version:
                database.executescript(_TABLES)
            yield database
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            raise ChlaError(f"{folder}: another run is mapping into this folder. Try when it has ended.") from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise ChlaError(f"{path}: is damaged. Delete its folder, .chla, and run the same command again.") from error
        raise unwritable(path, error) from error


class Inventory:
    """The files that may be scenes, and which the ledger knows unchanged. Paths are absolute, for the workers' sake."""

    def __init__(self, given: Sequence[Any], reading: SceneSettings, ledger: Ledger) -> None:
        self.reading = reading
        self.how_read = digest(__version__, reading.model_dump(mode="json"))
        self._ledger = ledger
        self._out = ledger.folder.resolve()
        self.datasets = [each for each in given if not isinstance(each, str | Path)]
        roots = [Path(each).absolute() for each in given if isinstance(each, str | Path)]
        self.paths_below = {root: list(candidates(root, self._is_own_map)) for root in roots}
        self._stamps = {path: self._stamp_if_known(path) for paths in self.paths_below.values() for path in paths}
        self.unknown = [path for path, stamp in self._stamps.items() if not stamp]  # New, changed, or failed before.

    def recall(self, path: Path) -> dict:
        """The stored survey of a path that is not `unknown`."""
        return self._ledger.get("survey", digest(str(path)))["survey"]

    def remember(self, path: Path, files: Iterable[Path], survey: dict) -> None:
        names = [str(file) for file in files]
        self._stamps[path] = self._stamp(path, names)
        self._ledger.put("survey", digest(str(path)), {"files": names, "stamp": self._stamps[path], "survey": survey})

    def stamp(self) -> str:
        """Differs if any scene may have come, gone or changed. Nothing tells whether a dataset has."""
        paths = [str(path) for path in (*self.paths_below, *self._stamps)]
        return uuid4().hex if self.datasets else digest(paths, list(self._stamps.values()))

    def _stamp_if_known(self, path: Path) -> str | None:
        record = self._ledger.get("survey", digest(str(path)))
        return record["stamp"] if record and record["stamp"] == self._stamp(path, record["files"]) else None

    def _stamp(self, path: Path, files: Sequence[str]) -> str:
        # More band files of a scene may arrive, and their folder's time tells of that.
        is_in_parts = len(files) > 1 and path.suffix != ".dim"
        arrivals = is_in_parts and path.parent.exists() and path.parent.stat().st_mtime_ns
        return digest(self.how_read, os.path.realpath(path), stamp_of(files), arrivals)

    def _is_own_map(self, path: Path) -> bool:
        if self._out not in path.parents:
            return False
        return bool(self._ledger.get("map", path.relative_to(self._out).with_suffix("").as_posix()))

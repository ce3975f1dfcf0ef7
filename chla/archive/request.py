"""What a batch was asked, the files that it was given, and what it answers. Nothing large is imported here."""

import glob
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from chla.archive.ledger import Ledger
from chla.files import digest, stamp_of
from chla.maps import TRUE_COLOUR, suffixes_of
from chla.outcome import Outcome, counted
from chla.scenes.search import candidates
from chla.settings import MapSettings, SceneSettings
from chla.version import __version__

if TYPE_CHECKING:
    from chla.lakes import Outlines
    from chla.model.model import Model

#: So many scenes are worth starting other processes for.
MANY_SCENES = 32
_MAX_LISTED = 12  # Beyond this many new maps, a line for each would bury the notes.


@dataclass(frozen=True)
class Request:
    """The arguments of `map_scenes`."""

    model: "Model | str | Path | None"
    lakes: "Outlines | None"
    lake_names: str | None
    settings: MapSettings
    reading: SceneSettings
    device: str
    workers: int | None

    @property
    def suffixes(self) -> list[str]:
        return [*suffixes_of(self.settings.format), TRUE_COLOUR]

    def recipe(self, fingerprint: str) -> str:
        """A digest of all that decides a map's content, apart from its scenes and its grid."""
        layers = self.settings.model_dump(mode="json", exclude={"format", "crs", "resolution"})
        return digest(__version__, fingerprint, layers, self.reading.model_dump(mode="json"))

    def stamp(self) -> str:
        """Differs if the request or any of its files may have changed. No file is opened."""
        model = self.model or Path(str(files("chla.model")), "global.safetensors")
        model_stamp = stamp_of([model]) + str(model) if isinstance(model, str | Path) else model.fingerprint
        outlines_stamp = None if self.lakes is None else _outlines_stamp(self.lakes)
        return digest(self.recipe(model_stamp), self.settings.model_dump(mode="json"), outlines_stamp, self.lake_names)


def _outlines_stamp(outlines: "Outlines") -> str:
    path = Path(str(outlines).partition("|")[0]) if isinstance(outlines, str | Path) else None
    if not path or path.suffix.lower() == ".vrt" or not path.exists():  # Its shapes lie in memory, or in other files.
        return uuid4().hex
    # A shapefile is several files, and QGIS saves edits of a GeoPackage in a log beside it.
    return str(outlines) + stamp_of([path, *sorted(path.parent.glob(f"{glob.escape(path.stem)}.*"))])


class Inventory:
    """Candidates for scenes, and which the ledger knows unchanged. Paths are absolute, for the workers' sake.

    Attributes:
        roots: The candidates at or below each path that was given.
        datasets: The `xarray.Dataset`s that were given.
        unknown: The candidates that are new, have changed, or failed last time.
    """

    def __init__(self, given: Sequence[Any], reading: SceneSettings, ledger: Ledger) -> None:
        self._ledger = ledger
        self._out = ledger.folder.resolve()
        self._how = digest(__version__, reading.model_dump(mode="json"))
        self._stamps: dict[Path, str] = {}
        self.datasets = [each for each in given if not isinstance(each, str | Path)]
        roots = (Path(each).absolute() for each in given if isinstance(each, str | Path))
        self.roots = {root: list(candidates(root, self._is_own_map)) for root in roots}
        self.paths = list(dict.fromkeys(path for paths in self.roots.values() for path in paths))
        self.unknown = [path for path in self.paths if not self.recall(path)]

    def recall(self, path: Path) -> dict | None:
        """The stored survey of a candidate, if its files have not changed."""
        record = self._ledger.get("survey", digest(str(path)))
        if record and path not in self._stamps and record["stamp"] == self._stamp(path, record["files"]):
            self._stamps[path] = record["stamp"]
        return record["survey"] if record and path in self._stamps else None

    def remember(self, path: Path, files: Iterable[Path], survey: dict) -> None:
        names = [str(file) for file in files]
        self._stamps[path] = self._stamp(path, names)
        self._ledger.put("survey", digest(str(path)), {"files": names, "stamp": self._stamps[path], "survey": survey})

    def stamp(self) -> str:
        """Differs if any scene may have come, gone or changed."""
        if self.datasets:
            return uuid4().hex
        return digest([[str(path), self._stamps.get(path)] for path in [*self.roots, *self.paths]])

    def _stamp(self, path: Path, files: Sequence[str]) -> str:
        # More band files of a scene may arrive, and their folder's time tells of that.
        is_in_parts = len(files) > 1 and path.suffix != ".dim"
        arrivals = is_in_parts and path.parent.exists() and path.parent.stat().st_mtime_ns
        return digest(self._how, os.path.realpath(path), stamp_of(files), arrivals)

    def _is_own_map(self, path: Path) -> bool:
        if self._out not in path.parents:
            return False
        return bool(self._ledger.map(path.relative_to(self._out).with_suffix("").as_posix()))


@dataclass
class BatchSummary:
    """The result of a run.

    Attributes:
        maps: The names of all maps of its scenes, new or not.
        notes: These stay true on a rerun.
        written: What each new map holds, by its name.
    """

    maps: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    written: dict[str, str] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def outcome(self, folder: Path, suffixes: Sequence[str]) -> Outcome:
        new = [name for name in self.maps if name in self.written]
        lines = [f"{folder / name}{suffixes[0]}: {self.written[name]}" for name in new if len(new) <= _MAX_LISTED]
        total = f"{folder}: {counted(len(new), 'map')} written"
        if len(new) < len(self.maps):
            total += f", {len(self.maps) - len(new):,} up to date"
        files = [folder / (name + suffix) for name in self.maps for suffix in suffixes if suffix != TRUE_COLOUR]
        return Outcome(files, [*lines, *self.notes, f"{total}."])

"""The files that a batch was given, and which of them the ledger knows unchanged. No scene is opened."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from chla.archive.ledger import Ledger
from chla.files import digest, stamp_of
from chla.scenes.search import candidates
from chla.settings import SceneSettings
from chla.version import __version__


class Inventory:
    """Candidates for scenes. Paths are absolute, as workers have other working folders.

    Attributes:
        roots: The candidates at or below each path that was given.
        datasets: The `xarray.Dataset`s that were given.
        unknown: The candidates that are new, have changed, or failed last time.
    """

    def __init__(self, given: Sequence[Any], reading: SceneSettings, ledger: Ledger) -> None:
        self._ledger, self._out = ledger, ledger.folder.resolve()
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
        return self._out in path.parents and bool(
            self._ledger.map(path.relative_to(self._out).with_suffix("").as_posix())
        )

"""What the last run worked out, so that adding a day to an archive does not read and write all of it again."""

import gzip
import json
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from chla.files import digest, staged, text_digest
from chla.version import __version__


class Cache:
    """JSON values under keys that name all that they depend on. It is a hidden file beside an output, if one is given.

    It holds only what the last run used. A file that is missing, damaged or from other settings counts as empty.
    """

    def __init__(self, output: Path | None = None, *settings: object) -> None:
        self._path = output and output.with_name(f".chla-{text_digest(output.name, 16)}.cache")
        self._shared = digest(__version__, *settings)
        self._earlier: dict[str, str] = {}
        self._used: dict[str, str] = {}
        if self._path:
            with (
                suppress(OSError, EOFError, ValueError, zlib.error),
                gzip.open(self._path, "rt", encoding="ascii") as file,
            ):
                self._earlier = {line[:32]: line[32:] for line in file}

    def key(self, *inputs: str) -> str:
        """32 hexadecimal digits."""
        return text_digest(repr((self._shared, inputs)), 32)

    def value(self, key: str, compute: Callable[[], Any]) -> Any:
        """The last run's value, or else a new one. Tuples may come back as lists."""
        if key in self._earlier:
            self._used[key] = self._earlier[key]
            return json.loads(self._used[key])
        value = compute()
        if self._path:
            self._used[key] = json.dumps(value) + "\n"
        return value

    def is_current(self, path: Path, *inputs: str) -> bool:
        """Whether the last run wrote this file from the same inputs, and nothing has touched it since."""
        key = self.key(file_state(path), *inputs)
        if key in self._earlier:
            self._used[key] = "\n"
        return key in self._earlier

    def record(self, path: Path, *inputs: str) -> None:
        """Note that a file has been written from these inputs."""
        self._used[self.key(file_state(path), *inputs)] = "\n"

    def save(self) -> None:
        assert self._path
        with staged(self._path) as scratch, gzip.open(scratch, "wt", 1, encoding="ascii") as file:
            file.writelines(key + text for key, text in self._used.items())


def file_state(path: Path) -> str:
    """A text that changes when a file is written, replaced or moved. It is blank if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{path} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

"""What the last run worked out, so that adding a day to an archive does not read and write all of it again."""

import gzip
import json
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from chla.files import Output, digest, staged, text_digest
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
            with suppress(OSError, EOFError, ValueError, zlib.error), gzip.open(self._path, "rt") as file:
                self._earlier = {line[:32]: line[32:] for line in file}

    def key(self, *inputs: str) -> str:
        """32 hexadecimal digits."""
        return text_digest(repr((self._shared, inputs)), 32)

    def value(self, inputs: str, compute: Callable[[], Any], *files: Path) -> Any:
        """The last run's value for these inputs, or else a new one. Tuples may come back as lists.

        Args:
            files: Those that `compute` may write. It runs again if any has been changed or deleted since.
        """
        key = self.key(inputs, *map(file_state, files))
        if key in self._earlier:
            self._used[key] = self._earlier[key]
            return json.loads(self._used[key])
        value = compute()
        if self._path:
            self._used[self.key(inputs, *map(file_state, files))] = json.dumps(value) + "\n"
        return value

    def save(self) -> None:
        assert self._path
        with staged(self._path) as scratch, gzip.open(scratch, "wt", compresslevel=1) as file:
            file.writelines(key + text for key, text in self._used.items())


def file_state(path: Path | str) -> str:
    """A text that changes when a file is written, replaced or moved. It is blank if there is no file."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return ""
    return f"{path} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def update_text(path: Path, kind: Output, text: str, scratch: Path) -> None:
    """Write a file, unless it holds this text already. Many share one `scratch_beside`, which is slow to make."""
    content = text.encode()
    if not (path.is_file() and path.read_bytes() == content):
        path.parent.mkdir(exist_ok=True)
        (scratch / "text").write_bytes(content)
        kind.put(scratch / "text", path)

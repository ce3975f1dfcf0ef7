"""Pages and catalogues are many small text files. Each bears a mark of its own name, which tells it from a user's."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from urllib.parse import quote

from chla.errors import ChlaError
from chla.files import starts_like
from chla.maps.names import text_digest

_NOT_IN_IRI = re.compile(r"[^\w/.~-]")


def mark_of(path: Path) -> str:
    """What the file must say near its start. A copy under another name is the user's own."""
    return f"chla-{text_digest(path.name, 16)}"


def check_ours(paths: Collection[Path]) -> None:
    """Raise if writing these would replace anything that chla did not write."""
    for path in paths:
        if path.exists() and not _is_ours(path):
            raise ChlaError(f"{path}: is in the way, and chla did not write it. Move it, or choose another --out.")


def remove_outdated(folder: Path, pattern: str, current: Collection[Path]) -> None:
    """Delete what an earlier run wrote, and this one did not."""
    for path in set(folder.glob(pattern)).difference(current):
        if _is_ours(path):
            path.unlink()


def address(target: Path, folder: Path) -> str:
    """The relative IRI that leads from a folder to a file. Both paths must be resolved."""
    if target.anchor != folder.anchor:
        return target.as_uri()
    steps = Path(os.path.relpath(target, folder)).as_posix()
    escaped = _NOT_IN_IRI.sub(lambda match: quote(match[0], errors="surrogateescape"), steps)
    return escaped if escaped.startswith("../") else f"./{escaped}"


def _is_ours(path: Path) -> bool:
    return starts_like(path, mark_of(path).encode())

"""Safe writes: an output appears whole or not at all, and never replaces a file that is the user's.

Beside each file NAME that it writes, chla leaves a receipt, .NAME.chla, with the file's checksum. A file that no
longer has that checksum was edited, and so is the user's.
"""

# os.path's tests give False where Path's would raise, as in a folder that may not be entered.
# ruff: noqa: PTH110, PTH113, PTH114

import errno
import hashlib
import json
import logging
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count
from pathlib import Path
from stat import S_ISDIR
from urllib.parse import quote
from uuid import uuid4

from chla.errors import ChlaError, MachineError

_HEAD_BYTES = 1 << 20  # Holds the header of the widest table.
#: chla's single outputs are CSV, Parquet, HTML and safetensors. Programs would refuse one so named.
_OTHER_FORMATS = r"\.(xlsx?|ods|nc4?|tiff?|zip|gz|xml|gpkg|shp|geojson|feather)"


class Ownership(Enum):
    """Whose the file at an output's path is."""

    ABSENT = auto()
    UNTOUCHED = auto()  # As chla wrote it.
    NO_RECEIPT = auto()  # It looks like chla's, but is from 0.2.0 or earlier, or was copied. Edits cannot be told.
    EDITED = auto()
    FOREIGN = auto()


@dataclass(frozen=True)
class Output:
    """A kind of file that chla writes.

    Attributes:
        name: For messages and receipts, such as 'a series'. It must not change between releases.
        signature: A pattern near the start of such a file, which tells one that has no receipt. `{name}` in it stands
            for a digest of the file's name. Without a signature, such a file is the user's.
        is_table: Whether people edit such files. If so, one that has no receipt is kept under another name.
    """

    name: str
    signature: bytes | None = None
    is_table: bool = False

    def ownership(self, path: Path) -> Ownership:
        path = _followed(path)
        if not os.path.exists(path) or (path.is_file() and not path.stat().st_size):
            return Ownership.ABSENT
        if not path.is_file():
            return Ownership.FOREIGN
        with suppress(OSError, ValueError, LookupError, TypeError):  # It has no receipt, or a damaged one.
            receipt = json.loads(_receipt_path(path).read_bytes())
            if receipt["kind"] == self.name:
                return Ownership.UNTOUCHED if checksum(path) in receipt["sha256"] else Ownership.EDITED
        signature = self.signature and self.signature.replace(b"{name}", text_digest(path.name, 16).encode())
        return Ownership.NO_RECEIPT if signature and starts_like(path, signature) else Ownership.FOREIGN

    def check(self, path: Path, *inputs: object) -> None:
        """Raise, before any work, unless `path` can be written, and is free or an untouched file of this kind.

        `inputs` are the job's arguments. Those that are paths must not be overwritten.
        """
        with writing_to(path):
            nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
            if nearest != path and not nearest.is_dir():
                raise NotADirectoryError
            if not os.access(nearest, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "a device or a pipe"
            raise ChlaError(f"{path}: is {kind}. Give the name of a file to write.")
        files = [str(each).partition("|")[0] for each in inputs if isinstance(each, str | Path)]
        if path.exists() and any(os.path.exists(file) and path.samefile(file) for file in files):
            raise ChlaError(f"{path}: is an input, and would be overwritten. Choose another --out.")
        if re.fullmatch(_OTHER_FORMATS, path.suffix.lower()):
            raise ChlaError(f"{path}: chla does not write this format. Name a table .csv, and a model .safetensors.")
        self.check_replaceable(path)

    def check_replaceable(self, path: Path) -> Ownership:
        """Raise if the file at `path` is the user's."""
        ownership = self.ownership(path)
        remedy = "Move it, or choose another --out."
        if ownership is Ownership.EDITED:
            raise ChlaError(f"{path}: has been changed since chla wrote it, and the changes would be lost. {remedy}")
        if ownership is Ownership.FOREIGN:
            raise ChlaError(f"{path}: is in the way, and is not {self.name} as chla wrote it. {remedy}")
        return ownership

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yield a scratch path to write to. When the block succeeds, that file takes the place of `path`."""
        path = _followed(path)
        with scratch_beside(path) as folder:
            yield folder / path.name
            self.put(folder / path.name, path)

    def put(self, finished: Path, path: Path) -> None:
        """Move a file from a folder of `scratch_beside` to `path`, and leave a receipt."""
        ownership = self.check_replaceable(path)  # The user may have saved it while the job ran.
        new = checksum(finished)
        old = checksum(path) if ownership is Ownership.UNTOUCHED else new
        if ownership is Ownership.NO_RECEIPT and self.is_table and checksum(path) != new:
            names = (path.with_stem(f"{path.stem}.earlier{number}") for number in count(1))
            kept = path.rename(next(name for name in names if not os.path.lexists(name)))
            logging.getLogger("chla").warning("%s: may have been edited, so chla has kept it as %s.", path, kept)
        # The receipt comes first and allows both files, so that a kill between the two steps disowns neither.
        receipt = finished.with_name(uuid4().hex)
        receipt.write_text(json.dumps({"kind": self.name, "sha256": [new, old]}), encoding="utf-8")
        receipt.replace(_receipt_path(path))
        finished.replace(path)

    def remove_outdated(self, paths: Iterable[Path], current: Collection[Path] = ()) -> None:
        """Delete those of `paths` that chla wrote and that are not `current`. The user's files stay."""
        for path in set(paths).difference(current):
            if self.ownership(path) in (Ownership.UNTOUCHED, Ownership.NO_RECEIPT):
                with writing_to(path):
                    path.unlink()
                    _receipt_path(path).unlink(missing_ok=True)


MATCHUPS = Output("a table of matchups", rb"\A.*\bscene_time\b.*\bhours_apart\b", is_table=True)
UNMATCHED = Output("a list of unmatched samples", rb"\A.*\breplicates\b.*\breason\b", is_table=True)
ESTIMATES = Output("a table of estimates", rb"\bspread_far_above\W+(\w+_index\W+)?flag\b", is_table=True)
SERIES = Output("a series", rb"\A\W*lake,site,.*,chla_version,simulated\b", is_table=True)
PLACE_SERIES = Output("a place's series", is_table=True)
WEEK = Output("this week's list", is_table=True)
TRENDS = Output("a table of trends", is_table=True)
SCORES = Output("a benchmark's table", rb"\A\W*study\W+dataset\W+labels\b", is_table=True)
MODEL_SIGNATURE = rb'(?s)\A.{8}\{"__metadata__":\{"chla":'
MODEL = Output("a model", MODEL_SIGNATURE)
REPORT = Output("a calibration report", rb"<title>Calibration of ")
HELD_OUT = Output("a table of held-out predictions", rb"\A\W*table,line,.*,held_out,model\b", is_table=True)
CHECK_PAGE = Output("a check's page", rb"<title>Check on ")
CHECK_ROWS = Output("a check's table", rb"\A\W*table,line,.*,model,trained_on\b", is_table=True)
BENCHMARK_PAGE = Output("a benchmark's page", rb"<title>Benchmark of density estimators")
PAGE = Output("a page", rb"chla-{name}")
CATALOGUE = Output("a part of a catalogue", rb"chla-{name}")
SUBSET = Output("a fetched scene", rb"Cut from the product by chla")
COMPOSITE = Output("a composite", rb"Made by chla")


def held_out_beside(model: Path) -> Path:
    return model.parent / f"{model.stem}.held_out.csv"


def unmatched_beside(matchups: Path) -> Path:
    return matchups.parent / f"{matchups.stem}.unmatched.csv"


def _followed(path: Path) -> Path:
    return Path(os.path.realpath(path)) if os.path.islink(path) else path


def _receipt_path(path: Path) -> Path:
    is_long = len(os.fsencode(path.name)) > 240  # File systems allow 255 bytes.
    return path.with_name(f".{text_digest(path.name, 32) if is_long else path.name}.chla")


@contextmanager
def writing_to(target: Path) -> Iterator[None]:
    """Turn the system's errors in the block, such as a full disk, into one sentence on `target`."""
    try:
        yield
    except OSError as error:
        raise unwritable(target, error) from error


def unwritable(target: Path, error: Exception) -> MachineError:
    if file := next((folder for folder in target.parents if os.path.isfile(folder)), None):
        return MachineError(f"{file}: is a file, where a folder is needed. Choose another --out.")
    cause = getattr(error, "strerror", None) or error
    return MachineError(
        f"{target}: cannot be written ({cause}). Check the path, its permissions and the free disk space."
    )


@contextmanager
def scratch_beside(target: Path) -> Iterator[Path]:
    """A hidden folder for unfinished files, on the same disk as `target`. It is deleted when the block ends.

    A process holds a lock while it uses its folder, so the folders that killed ones left can be told, and go too.
    """
    from filelock import FileLock  # It is slow to import, and a rerun that writes nothing has no use for it.

    scratch = target.parent / f".chla-{uuid4().hex}"
    with writing_to(target), new_folder(target.parent):
        for lock in target.parent.glob(f".chla-{'[0-9a-f]' * 32}.lock"):
            with suppress(OSError):  # It is in use, or another user's.
                with FileLock(lock, blocking=False):
                    shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
                lock.unlink()
        try:
            with FileLock(scratch.with_suffix(".lock")):
                scratch.mkdir()
                yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.with_suffix(".lock").unlink(missing_ok=True)


@contextmanager
def new_folder(folder: Path) -> Iterator[None]:
    """Make a folder and those above it. Any that the block leaves empty are removed again."""
    made = [each for each in (folder, *folder.parents) if not os.path.exists(each)]
    try:
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        for each in made:
            with suppress(OSError):
                each.rmdir()


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Like `Output.writing`, but with no receipt: for a file of a cache, or a folder, which replaces an empty one."""
    target = _followed(target)
    with scratch_beside(target) as folder:
        yield folder / target.name
        (folder / target.name).replace(target)


def checksum(path: Path) -> str:
    """The SHA-256 of a file, or '' if it cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def starts_like(path: Path, pattern: bytes) -> bool:
    """Whether a pattern is found near the start of a file that can be read."""
    try:
        with path.open("rb") as file:
            return bool(re.search(pattern, file.read(_HEAD_BYTES)))
    except OSError:
        return False


def file_stem(text: str) -> str:
    """A short name that is safe on every file system, made from a user's text. Reruns find their files by it.

    Letters, digits and hyphens stay and spaces become underscores. If anything else had to go, a digest
    of the text is added, so that different texts keep different names.
    """
    stem = re.sub(r"[^\w-]+", "_", text).strip("_-")[:40]
    is_reserved = re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", stem, re.IGNORECASE)
    if stem and stem == text.replace(" ", "_") and not is_reserved:
        return stem
    return f"{stem}_{text_digest(text)}".lstrip("_")


class Names:
    """Hands out names that differ even where a file system ignores letter case."""

    def __init__(self, *reserved: str) -> None:
        self._taken = set(reserved)

    def claim(self, name: str, owner: str) -> str:
        """`name`, followed by a digest of `owner` if it has been taken."""
        if name.casefold() in self._taken:
            name += f"_{text_digest(owner)}"
        self._taken.add(name.casefold())
        return name


def address(target: Path, folder: Path) -> str:
    """The relative link that leads from a folder to a file. Both paths must be resolved."""
    if target.anchor != folder.anchor:
        return target.as_uri()
    steps = Path(os.path.relpath(target, folder)).as_posix()
    escaped = re.sub(r"[^\w/.~-]", lambda match: quote(match[0], errors="surrogateescape"), steps)
    return escaped if escaped.startswith("../") else f"./{escaped}"


def text_digest(text: str, length: int = 6) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:length]


def digest(*values: object) -> str:
    """A short text that differs whenever these JSON values do."""
    return text_digest(json.dumps(values, sort_keys=True), 32)


def stamp_of(paths: Iterable[str | Path]) -> str:
    """A digest of the sizes and modification times of files, and of the files in folders. Moving them keeps it."""
    return digest(*(_sizes_and_times(path) for path in paths))


def _sizes_and_times(path: str | Path) -> list:
    try:
        status = os.stat(path)  # noqa: PTH116
        if not S_ISDIR(status.st_mode):
            return [status.st_size, status.st_mtime_ns]
        with os.scandir(path) as entries:  # Viewers leave hidden files and statistics behind.
            files = [each for each in entries if not (each.name.startswith(".") or each.name.endswith(".aux.xml"))]
        return sorted((each.name, each.stat().st_size, each.stat().st_mtime_ns) for each in files if each.is_file())
    except OSError:
        return []

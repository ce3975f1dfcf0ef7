"""What every format gives, and the limits that all share."""

import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from chla.errors import ChlaError
from chla.tables.spelling import concentration_unit, plain

MAX_BYTES = 512 << 20
MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 50_000_000


@dataclass(frozen=True)
class Grid:
    """A text file, worksheet or layer, before its header is known.

    Attributes:
        rows: Cells by line number.
        name: That of the worksheet or layer.
        typed: Whether the file stores numbers and dates as such, so that their spelling here is ours.
    """

    rows: Mapping[int, Sequence[str]]
    name: str = ""
    typed: bool = False


def check_size(path: Path, size: int = 0, rows: int = 0, columns: int = 0, other_cells: int = 0) -> None:
    """Refuse a table that is beyond the limits. `size` is in bytes, unzipped."""
    for count, limit, what in (
        (size, MAX_BYTES, f"{MAX_BYTES >> 20} MiB unzipped"),
        (rows, MAX_ROWS, f"{MAX_ROWS:,} rows"),
        (columns, MAX_COLUMNS, f"{MAX_COLUMNS:,} columns"),
        (rows * columns + other_cells, MAX_CELLS, f"{MAX_CELLS:,} cells"),
    ):
        if count > limit:
            raise ChlaError(
                f"{path}: is over the limit of {what}. Split it, or delete the rows and columns that are not needed."
            )


def check_archive(path: Path, archive: zipfile.ZipFile) -> None:
    """Refuse a zip that says it expands beyond the limit."""
    check_size(path, sum(member.file_size for member in archive.infolist()))


def as_text(value: object) -> str:
    """A typed cell as it would be written: 7 and not 7.0, and dates in ISO 8601."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, timedelta):  # A time of day in a cell formatted as [h]:mm.
        return "{}:{:02d}".format(*divmod(round(value.total_seconds() / 60), 60))
    return value.isoformat() if isinstance(value, date | datetime | time) else str(value)


LINES_BEFORE_HEADER = 300

#: How much a row looks like the wanted header. Zero or False is not at all.
HeaderScore = Callable[[list[str]], int]

_SUBHEADING = re.compile(
    r"[(\[]?(1/sr|sr\^?-1|degrees?(_north|_east)?|utc|m|ft|cm|hh:mm(:ss)?|[dmy]{2,4}([./-][dmy]{2,4}){2}"
    r"|surface|bottom|mean|min|max)[)\]]?"
)
_VALUE = re.compile(r"\s*(?!1/[a-z])[<>+-]?[.,]?\d")


@dataclass(frozen=True)
class Header:
    """Column names, and the rows `start` to `stop` that they came from. The greatest `merit` is the likeliest."""

    names: list[str]
    start: int
    stop: int
    merit: tuple[int, ...]


def find_header(rows: list[list[str]], score: HeaderScore) -> Header | None:
    """The row that scores best, the widest and then the first of equals, with any units above or below it."""
    found = []
    for number, row in enumerate(rows):
        width = len({cell.strip() for cell in row} - {""})
        found.append(Header(row, number, number + 1, (int(score(row)), 1, width, -number)))
        if number and width > 1 and not any(map(_VALUE.match, row)) and len(rows[number - 1]) == len(row):
            # A heading that spans both rows leaves the lower one blank.
            names = [lower if lower.strip() else upper for upper, lower in zip(rows[number - 1], row, strict=True)]
            found.append(Header(names, number - 1, number + 1, (int(score(names)), 0, width, -number)))
    best = max(found, key=lambda header: header.merit, default=None)
    if not best or not best.merit[0]:
        return None
    names, start, stop = [name.strip().lstrip("\ufeff") for name in best.names], best.start, best.stop
    if stop < len(rows) and _qualifies(rows[stop], names):
        names, stop = _qualified(names, rows[stop]), stop + 1
    elif start and len(rows[start - 1]) == len(names) and len(set(rows[start - 1])) > 1:
        names = _qualified(names, [cell if _is_unit(cell) else "" for cell in rows[start - 1]])
    return Header(names, start, stop, best.merit)


def _is_unit(cell: str) -> bool:
    return len(cell) < 16 and ":" not in cell and bool(concentration_unit(cell))


def _qualifies(row: list[str], names: list[str]) -> bool:
    """Whether a row holds units or subheadings, and no values."""
    cells = [cell for cell, name in zip(row, names, strict=False) if "unit" not in name.lower()]
    return not any(map(_VALUE.match, row)) and any(_is_unit(c) or _SUBHEADING.fullmatch(plain(c)) for c in cells)


def _qualified(names: list[str], row: list[str]) -> list[str]:
    pairs = zip_longest(names, (cell.strip(" ()[]") for cell in row[: len(names)]), fillvalue="")
    return [f"{name} ({extra})" if name and extra not in ("", name) else name or extra for name, extra in pairs]

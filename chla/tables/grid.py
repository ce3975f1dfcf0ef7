"""The cells of a file before its header is known: the limits on their number, and finding the header among them."""

import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from itertools import zip_longest
from pathlib import Path

import pandas as pd
import pyarrow as pa

from chla.errors import ChlaError
from chla.tables.vocabulary import concentration_unit, plain

MAX_BYTES = 512 << 20
MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 50_000_000
LINES_BEFORE_HEADER = 300

#: How much a row looks like the wanted header. Zero or False is not at all.
HeaderScore = Callable[[list[str]], int]

_SUBHEADING = re.compile(
    r"[(\[]?(1/sr|sr\^?-1|degrees?(_north|_east)?|utc|m|ft|cm|hh:mm(:ss)?|[dmy]{2,4}([./-][dmy]{2,4}){2}"
    r"|surface|bottom|mean|min|max)[)\]]?"
)
_VALUE = re.compile(r"\s*(?!1/[a-z])[<>+-]?[.,]?\d")


@dataclass(frozen=True)
class CellGrid:
    """A text file, worksheet or layer.

    Attributes:
        cells: Strings, null beyond the end of a short row. Arrow keeps them in a fifth of Python's memory.
        lines: Each row's number in the file.
        name: That of the worksheet or layer.
        typed: Whether the file stores numbers and dates as such, so that their spelling here is ours.
    """

    cells: pa.Table
    lines: Sequence[int]
    name: str = ""
    typed: bool = False

    @classmethod
    def of(cls, rows_by_line: Mapping[int, Sequence[str]], name: str = "", typed: bool = False) -> "CellGrid":
        columns = zip_longest(*rows_by_line.values())
        cells = pa.table({str(number): pa.array(column, pa.string()) for number, column in enumerate(columns)})
        return cls(cells, list(rows_by_line), name, typed)

    def first_rows(self) -> list[list[str]]:
        """The rows among which the header must be."""
        columns = self.cells.slice(0, LINES_BEFORE_HEADER).to_pydict().values()
        return [[cell for cell in row if cell is not None] for row in zip(*columns, strict=True)]


def as_text(value: object) -> str:
    """A typed cell as it would be written: 7 and not 7.0, and dates in ISO 8601."""
    if isinstance(value, str):
        return value
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, timedelta):  # A time of day in a cell formatted as [h]:mm.
        hours, minutes = divmod(round(value.total_seconds() / 60), 60)
        return f"{hours}:{minutes:02d}"
    return value.isoformat() if isinstance(value, date | time) else str(value)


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


@dataclass(frozen=True)
class HeaderRows:
    """Column names, and the rows `start` to `stop` that they came from. The greatest `merit` is the likeliest."""

    names: list[str]
    start: int
    stop: int
    merit: tuple[int, ...]


def find_header(rows: list[list[str]], score: HeaderScore) -> HeaderRows | None:
    """The row that scores best, the widest and then the first of equals, with any units above or below it."""
    candidates = []
    for number, row in enumerate(rows):
        width = len({cell.strip() for cell in row} - {""})
        candidates.append(HeaderRows(row, number, number + 1, (int(score(row)), 1, width, -number)))
        if number and width > 1 and not any(map(_VALUE.match, row)) and len(rows[number - 1]) == len(row):
            # A heading that spans both rows leaves the lower one blank.
            names = [lower if lower.strip() else upper for upper, lower in zip(rows[number - 1], row, strict=True)]
            candidates.append(HeaderRows(names, number - 1, number + 1, (int(score(names)), 0, width, -number)))
    best = max(candidates, key=lambda header: header.merit, default=None)
    if not best or not best.merit[0]:
        return None
    names = [name.strip().lstrip("\ufeff") for name in best.names]
    if best.stop < len(rows) and _holds_subheadings(rows[best.stop], names):
        return HeaderRows(_with_subheadings(names, rows[best.stop]), best.start, best.stop + 1, best.merit)
    above = rows[best.start - 1] if best.start else []
    if len(above) == len(names) and len(set(above)) > 1:
        names = _with_subheadings(names, [cell if _is_unit(cell) else "" for cell in above])
    return HeaderRows(names, best.start, best.stop, best.merit)


def _is_unit(cell: str) -> bool:
    return len(cell) < 16 and ":" not in cell and bool(concentration_unit(cell))


def _holds_subheadings(row: list[str], names: list[str]) -> bool:
    """Whether a row holds units or subheadings, and no values."""
    cells = [cell for cell, name in zip(row, names, strict=False) if "unit" not in name.lower()]
    has_subheading = any(_is_unit(cell) or _SUBHEADING.fullmatch(plain(cell)) for cell in cells)
    return has_subheading and not any(map(_VALUE.match, row))


def _with_subheadings(names: list[str], row: list[str]) -> list[str]:
    extras = [cell.strip(" ()[]") for cell in row[: len(names)]]
    pairs = zip_longest(names, extras, fillvalue="")
    return [f"{name} ({extra})" if name and extra not in ("", name) else name or extra for name, extra in pairs]

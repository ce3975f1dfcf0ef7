"""The cells of a file before its header is known: the limits on their number, and finding the table among them."""

import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from chla.errors import ChlaError
from chla.settings import TableSettings
from chla.tables.table import Table
from chla.tables.vocabulary import concentration_unit, is_term

MAX_BYTES = 512 << 20
MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 50_000_000
LINES_BEFORE_HEADER = 300

#: How much a row looks like the wanted header. Zero or False is not at all.
HeaderScore = Callable[[list[str]], int]

_NOT_BLANK = r"[^\s\p{Z}]"
_NOT_A_RULE = r"[^\s\p{Z}`-]"  # Some exports draw a line of hyphens, and pasted text may bring its fence.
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
    has_subheading = any(_is_unit(cell) or is_term("subheading", cell.strip(" ()[]")) for cell in cells)
    return has_subheading and not any(map(_VALUE.match, row))


def _with_subheadings(names: list[str], row: list[str]) -> list[str]:
    extras = [cell.strip(" ()[]") for cell in row[: len(names)]]
    pairs = zip_longest(names, extras, fillvalue="")
    return [f"{name} ({extra})" if name and extra not in ("", name) else name or extra for name, extra in pairs]


def table_in(path: Path, grid: CellGrid, score: HeaderScore, settings: TableSettings) -> Table | None:
    """The rows under a grid's header, if it has one, without the empty ones."""
    first_rows = grid.first_rows()
    header = find_header(first_rows, score)
    if header is None:
        return None
    width = len(header.names)
    body = grid.cells.slice(header.stop)
    lines = np.asarray(grid.lines, np.int64)[header.stop :]
    is_too_long = _rows_with(_NOT_BLANK, body.columns[width:], len(body))
    if is_too_long.any():
        row = is_too_long.argmax()
        count = sum(column[row].is_valid for column in body.columns)
        raise ChlaError(
            f"{path}, line {lines[row]}: has {count} cells, but the header has {width}. "
            "Put quotation marks around cells that contain the separator."
        )

    columns = body.columns[:width]
    is_full_width = columns[-1].is_valid().to_numpy(zero_copy_only=False)
    is_kept = _rows_with(_NOT_A_RULE, columns, len(body))
    if all(score([name]) for name in header.names):
        # Where every column is a value, a row of blanks is a missing record, and dropping it would shift the rest.
        is_kept |= is_full_width
    empty_lines = []
    if not is_kept.all():
        is_inner = np.maximum.accumulate(is_kept) & np.maximum.accumulate(is_kept[::-1])[::-1]
        is_blank = ~_rows_with(_NOT_BLANK, columns, len(body))
        empty_lines = lines[is_inner & is_blank & is_full_width & ~is_kept].tolist()
        columns = [column.filter(is_kept) for column in columns]

    filled = [pd.arrays.ArrowExtensionArray(column.fill_null("")) for column in columns]
    used = [number for number, name in enumerate(header.names) if name or (filled[number] != "").any()]
    names = distinct(header.names[number] for number in used)
    cells = pd.DataFrame({name: filled[number] for name, number in zip(names, used, strict=True)}, lines[is_kept])
    return Table(path, cells, settings, grid.name, first_rows[: header.start], grid.typed, empty_lines)


def _rows_with(pattern: str, columns: list[pa.ChunkedArray], row_count: int) -> np.ndarray:
    """Whether any cell of each row holds a pattern."""
    found = np.zeros(row_count, bool)
    for column in columns:
        # The first column settles most rows, so the others are searched only where it did not.
        unsettled = ~found
        if unsettled.any():
            matches = pc.match_substring_regex(column.filter(unsettled), pattern)
            found[unsettled] = matches.fill_null(False).to_numpy(zero_copy_only=False)
    return found


def distinct(headers: Iterable[str]) -> list[str]:
    """Repeats of a header, told apart by trailing spaces."""
    seen = Counter[str]()
    names = []
    for header in headers:
        names.append(header + " " * seen[header])
        seen[header] += 1
    return names

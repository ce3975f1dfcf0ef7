"""From a file or a DataFrame to its tables: the rows under each header."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from chla.errors import ChlaError
from chla.settings.sheets import TableSettings
from chla.tables.formats import read_grids, with_point_columns
from chla.tables.grid import CellGrid, HeaderScore, as_text, find_header
from chla.tables.spelling import plain
from chla.tables.table import TEXT, Table, listed

#: What a table can be read from.
TableSource: TypeAlias = str | Path | pd.DataFrame

_NOT_BLANK = r"[^\s\p{Z}]"
_NOT_A_RULE = r"[^\s\p{Z}`-]"  # Some exports draw a line of hyphens, and pasted text may bring its fence.


class NoHeaderError(ChlaError):
    """A file that is not the kind of table that was asked for."""


def read_table(
    source: TableSource,
    is_header: HeaderScore,
    expected: str,
    settings: TableSettings | None = None,
    argument: str = "table",
) -> Table:
    """Read a DataFrame, or the one table of a file. The arguments are those of `read_tables`."""
    settings = settings or TableSettings()
    tables = asked_for(read_tables(source, is_header, expected, settings, argument), settings)
    if len(tables) > 1:
        names = listed(table.name for table in tables)
        raise ChlaError(f"{source}: has several tables ({names}). Choose one with --worksheet.")
    return tables[0]


def read_tables(
    source: TableSource, score: HeaderScore, expected: str, settings: TableSettings, argument: str = "table"
) -> list[Table]:
    """Read each worksheet or layer that has a header. There is at least one. Titles and empty rows are passed over.

    Args:
        score: Recognises the header among the first rows.
        expected: What the header must have, for the message when there is none.
        argument: What messages call a DataFrame.
    """
    if isinstance(source, pd.DataFrame):
        table = _frame_table(source, argument, settings)
        if not score(list(table.cells.columns)):
            raise NoHeaderError(f"{argument}: needs {expected}, but has {listed(source.columns)}. Name the columns so.")
        return [table]
    path = Path(source)
    found = [_grid_table(path, grid, score, settings) for grid in read_grids(path, score, settings)]
    if not any(found):
        raise NoHeaderError(
            f"{path}: has no header row with {expected}. Name the columns so, "
            "and in a text file separate them by commas, semicolons or tabs."
        )
    return [table for table in found if table]


def asked_for(tables: list[Table], settings: TableSettings) -> list[Table]:
    """The tables that the settings name, or all if they name none or the file has no named parts."""
    by_name = {plain(table.name): table for table in tables}
    if not settings.worksheet or list(by_name) == [""]:
        return tables
    if unknown := [name for name in settings.worksheet if plain(name) not in by_name]:
        names = listed(table.name for table in tables)
        raise ChlaError(f'{tables[0].path}: has no such table as "{unknown[0]}". Give --worksheet one of: {names}.')
    return [by_name[name] for name in dict.fromkeys(map(plain, settings.worksheet))]


def _frame_table(frame: pd.DataFrame, argument: str, settings: TableSettings) -> Table:
    """Numeric columns stay numbers, and the rest become text. A named index, such as of dates, counts as a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    cells = frame.reset_index(levels) if levels else frame
    cells = with_point_columns(cells.reset_index(drop=True))
    cells.columns = _distinct(str(name).strip() for name in cells.columns)
    for name, column in cells.items():
        if column.dtype.kind not in "fiu":
            cells[name] = pd.Series(map(as_text, column), cells.index, TEXT)
    return Table(argument, cells, settings, typed=True, frame_index=frame.index)


def _grid_table(path: Path, grid: CellGrid, score: HeaderScore, settings: TableSettings) -> Table | None:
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
    names = _distinct(header.names[number] for number in used)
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


def _distinct(headers: Iterable[str]) -> list[str]:
    """Repeats of a header, told apart by trailing spaces."""
    seen = Counter[str]()
    distinct = []
    for header in headers:
        distinct.append(header + " " * seen[header])
        seen[header] += 1
    return distinct

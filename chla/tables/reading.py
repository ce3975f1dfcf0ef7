"""From a file to its tables: the rows under each header."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from chla.errors import ChlaError
from chla.settings.sheets import TableSettings
from chla.tables.formats import read_grids
from chla.tables.grid import LINES_BEFORE_HEADER, Grid, HeaderScore, as_text, find_header
from chla.tables.spelling import plain
from chla.tables.table import TEXT, Table, each, listed


class NoHeaderError(ChlaError):
    """A file that is not the kind of table that was asked for."""


def read_table(
    source: str | Path | pd.DataFrame,
    is_header: HeaderScore,
    expected: str,
    settings: TableSettings | None = None,
    argument: str = "table",
) -> Table:
    """Read a DataFrame, or the one table of a file. Titles and empty rows are passed over.

    Args:
        is_header: Recognises the header among the first rows.
        expected: What the header must have, for the message when there is none.
        argument: What errors call a DataFrame.
    """
    settings = settings or TableSettings()
    if isinstance(source, pd.DataFrame):
        table = _frame_table(source, argument, settings)
        if not is_header(list(table.cells.columns)):
            raise NoHeaderError(f"{argument}: has no {expected}, among {listed(source.columns)}. Name the columns so.")
        return table
    path = Path(source)
    tables = asked_for(read_tables(path, is_header, expected, settings), settings)
    if len(tables) > 1:
        names = listed(table.name for table in tables)
        raise ChlaError(f"{path}: has several tables ({names}). Choose one with --worksheet.")
    return tables[0]


def read_tables(path: Path, score: HeaderScore, expected: str, settings: TableSettings) -> list[Table]:
    """Read each worksheet or layer that has a header. There is at least one."""
    grids = read_grids(path, score, settings)
    if not (tables := [table for grid in grids if (table := _table(path, grid, score, settings))]):
        raise NoHeaderError(
            f"{path}: has no header row with {expected}. Name the columns so, "
            "and in a text file separate them by commas, semicolons or tabs."
        )
    return tables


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
    columns: dict[str, pd.Series] = {}
    for name, values in frame.reset_index(drop=True).items():
        header = str(name).strip()
        while header in columns:
            header += " "
        is_number = values.dtype.kind in "fiu"
        columns[header] = values.astype(float) if is_number else each(values.astype(object), as_text)
    return Table(argument, pd.DataFrame(columns), settings, typed=True, frame_index=frame.index)


def _table(path: Path, grid: Grid, score: HeaderScore, settings: TableSettings) -> Table | None:
    first_rows = [list(row) for row in islice(grid.rows.values(), LINES_BEFORE_HEADER)]
    if not (header := find_header(first_rows, score)):
        return None
    # Where every column is a value, a row of blanks is a missing record, and dropping it would shift the rest.
    keep_blanks = all(score([name]) for name in header.names)
    rows, empty = _rows(path, grid, header.stop, len(header.names), keep_blanks)
    cells = pd.DataFrame(list(rows.values()), np.fromiter(rows, np.int64), range(len(header.names)), dtype=TEXT)
    names = pd.Series({at: name for at, name in enumerate(header.names) if name or (cells[at] != "").any()}, dtype=str)
    distinct = [name + " " * repeat for name, repeat in zip(names, names.groupby(names).cumcount(), strict=True)]
    cells, inner = cells[names.index].set_axis(distinct, axis=1), [line for line in empty if line < cells.index[-1]]
    return Table(path, cells, settings, grid.name, first_rows[: header.start], grid.typed, inner)


def _rows(
    path: Path, grid: Grid, first: int, width: int, keep_blanks: bool
) -> tuple[dict[int, Sequence[str]], list[int]]:
    """The rows with values, by line and cut or padded to `width`, and the lines of the empty rows among them."""
    rows, empty = dict[int, Sequence[str]](), []
    for line, row in islice(grid.rows.items(), first, None):
        if len(row) > width and "".join(row[width:]).strip():
            raise ChlaError(
                f"{path}, line {line}: has {len(row)} cells, but the header has {width}. "
                "Put quotation marks around cells that contain the separator."
            )
        if any(cell.replace("-", "").strip() for cell in row) or (keep_blanks and len(row) == width):
            rows[line] = row if len(row) == width else [*row, *[""] * width][:width]
        elif rows and len(row) >= width and not "".join(row).strip():
            empty.append(line)
    return rows, empty

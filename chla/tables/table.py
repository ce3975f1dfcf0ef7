"""A file's cells under their headers, and messages about them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from chla.errors import ChlaError
from chla.settings.sheets import TableSettings
from chla.tables.grid import as_text
from chla.tables.roles import Role
from chla.tables.spelling import normalised, plain, tidy
from chla.tables.writing import unguarded

#: The type of a column of text. pandas' `str` may be Arrow's, which has other regular expressions.
TEXT = object
# Of headers that fit alike, 'Value' goes before 'Value (agency)', decimal degrees before minutes, and start before end.
_ASIDES = (r"[(\[]", r"(?i)[(\[](?:min|sec|d?dms?\b|end|stop|slut|fin)")


@dataclass(frozen=True)
class Table:
    """The cells of a file or DataFrame, and a record of how they have been read.

    Attributes:
        path: The file, or for a DataFrame the name of its argument.
        cells: Indexed by line number, or from 0 for a DataFrame. Repeats of a header are told apart by trailing spaces.
            Their types depend on the source, so read them with `text` or `chla.tables.numbers.numbers`.
        name: That of the worksheet or layer, if the file has such.
        title: The rows above the header.
        typed: Whether the file stores numbers and dates as such.
        empty_lines: Those among the rows that have separators but no values. `cells` leaves them out.
        uses: What each column was read as.
        notes: A sentence on each thing that had to be assumed.
        frame_index: A DataFrame's own index.
    """

    path: Path | str
    cells: pd.DataFrame
    settings: TableSettings = field(default_factory=TableSettings)
    name: str = ""
    title: list[list[str]] = field(default_factory=list)
    typed: bool = False
    empty_lines: Sequence[int] = ()
    uses: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    frame_index: pd.Index | None = None

    @property
    def index(self) -> pd.Index:
        """What the user knows each row by: its label in their DataFrame, or its line in their file."""
        return self.cells.index if self.frame_index is None else self.frame_index[self.cells.index]

    @property
    def source(self) -> str:
        """The file and worksheet, as a message starts."""
        return f'{self.path}, "{self.name}"' if self.name else str(self.path)

    @cached_property
    def first_cells(self) -> list[str]:
        """Those of the first rows, which show how the file writes its numbers."""
        return self.cells.head(50).to_numpy(TEXT).ravel().tolist()

    def rows(self, kept: pd.Series | np.ndarray) -> "Table":
        """The same table with only the rows where `kept` is true."""
        return replace(self, cells=self.cells[kept])

    def with_empty_rows(self) -> "Table":
        """The same table with its empty rows in their places, so that results line up with the file."""
        if not self.empty_lines:
            return self
        return replace(self, cells=self.cells.reindex(self.cells.index.union(self.empty_lines), fill_value=""))

    def chosen(self, role: str) -> list[str] | None:
        """The columns that the settings name for a role, or None if they leave it to the usual headers."""
        headers = self.settings.headers_for(role)
        return [self._column_headed(header, role) for header in headers if header] if headers else None

    def _column_headed(self, header: str, role: str) -> str:
        alike = [column for column in self.cells.columns if plain(column) == plain(header)]
        if not alike:
            raise ChlaError(
                f'{self.source}: has no column "{header}". Give --column {role}= one of: {listed(self.cells)}.'
            )
        return header if header in alike else alike[0]

    def find_all(self, role: Role) -> list[str]:
        """Every column that fits a role."""
        chosen = self.chosen(role.name)
        return [column for column in self.cells.columns if role.fits(column)] if chosen is None else chosen

    def find(self, role: Role | Iterable[str]) -> str | None:
        """The column that fits a role best, if any does. Patterns for normalised headers may stand for the role."""
        if not isinstance(role, Role):
            patterns = tuple(role)
            role = Role("", patterns, any_will_do=len(patterns) > 1)
        chosen = self.chosen(role.name)
        if chosen is not None:
            return chosen[0] if chosen else None
        blank = None
        for pattern in role.patterns:
            matches = [column for column in self.cells.columns if re.fullmatch(pattern, normalised(column))]
            filled = list(filter(self.is_filled, matches))
            for aside in _ASIDES:
                filled = [column for column in filled if not re.search(aside, column)] or filled
            if not role.any_will_do and any(not self.text(other).equals(self.text(filled[0])) for other in filled[1:]):
                remedy = f"Choose with --column {role.name}=HEADER" if role.name else "Rename all but one"
                raise ChlaError(f"{self.source}: {listed(filled)} could each be the {role.name or pattern}. {remedy}.")
            if filled:
                return filled[0]
            blank = blank or next(iter(matches), None)
        return blank

    def is_filled(self, column: str) -> bool:
        """Whether any of a column's cells has something in it."""
        return bool((self.cells[column].dropna() != "").any())

    def use(self, column: str | None, meaning: str) -> pd.Series:
        """Like `text`, and record what the column was read as."""
        if column is not None:
            self.uses[column] = meaning
        return self.text(column)

    def text(self, column: str | None) -> pd.Series:
        """A column's cells made `tidy`, and without `write_table`'s guard. All blank for no column."""
        if column is None:
            return pd.Series("", index=self.cells.index, dtype=TEXT)
        return each(self.cells[column], lambda cell: unguarded(tidy(as_text(cell))))

    def error(self, column: str, line: int | str, problem: str) -> ChlaError:
        """An error about one cell. `problem` follows the cell's text and ends with the remedy."""
        row = f"line {line}" if self.frame_index is None else f"row {self.frame_index[line]}"
        return ChlaError(f"{self.source}, {row}, column \"{column}\": '{as_text(self.cells[column][line])}' {problem}")


def each(text: pd.Series, convert: Callable[[str], object], dtype: type = TEXT) -> pd.Series:
    """`convert` applied to every cell, at the cost of the distinct ones."""
    codes, distinct = pd.factorize(text, use_na_sentinel=False)
    converted: np.ndarray = np.array([convert(cell) for cell in distinct.tolist()], dtype)
    return pd.Series(converted[codes], text.index, dtype)


def listed(names: Iterable[object], most: int = 12) -> str:
    """The first few of some headers or cells, quoted for a message."""
    shown = [f'"{" ".join(str(name).split())[:60]}"' for name in islice(names, most + 1)]
    return ", ".join(shown[:most] + ["..."] * (len(shown) > most))


def left_out_notes(reason: pd.Series) -> list[str]:
    """A sentence for each reason for leaving rows out, from reasons by line number ('' for a row in use)."""
    reason = reason[reason != ""]
    notes = []
    for cause, lines in reason.groupby(reason).groups.items():
        examples = ", ".join(map(str, lines[:5])) + (", ..." if len(lines) > 5 else "")
        notes.append(f"Left out {len(lines):,} of the rows: {cause} (line {examples}).")
    return notes

"""A file's cells under their headers: finding a column, and reading it as text or as numbers."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, time, timedelta
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from chla.errors import ChlaError
from chla.settings import COLUMN_ROLES, TableSettings
from chla.tables.vocabulary import FIRST_WILL_DO, ROLES, TERMS, fits, is_term, normalised, plain, tidy
from chla.tables.writing import unguarded

#: The type of a column of text. pandas' `str` may be Arrow's, which has other regular expressions.
TEXT = object
_PLAIN = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"
_DOUBTFUL = r"[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}"  # 1,234: thousands, or three decimals.
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:[{mark} '\u2019]\d{{3}})+(?:[{decimal}]\d*)?"
_DECIMAL = re.compile(r"[+-]?(?:\d{1,3}(?:[.,]\d{3})+(?=[.,]\d{1,2}$)|\d*)([.,])\d+(?:[eE][+-]?\d+)?")
_ANY_DOUBTFUL = re.compile(_DOUBTFUL.format(mark=".,"))


@dataclass(frozen=True)
class Table:
    """The cells of a file or DataFrame, and a record of how they have been read.

    Attributes:
        path: The file, or for a DataFrame the name of its argument.
        cells: Indexed by line number, or from 0 for a DataFrame. Repeats of a header are told apart by trailing spaces.
            Their types depend on the source, so read them with `text` or `numbers`.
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

    def has(self, role: str) -> bool:
        """Whether the settings name a column for a role, or else a header fits it."""
        headers = self.settings.headers_for(role)
        return any(headers) if headers else any(fits(role, column) for column in self.cells.columns)

    def find_all(self, role: str) -> list[str]:
        """Every column that fits a role."""
        chosen = self.chosen(role)
        return [column for column in self.cells.columns if fits(role, column)] if chosen is None else chosen

    def find(self, role: str, patterns: Sequence[str] = (), first_will_do: bool = False) -> str | None:
        """The column that fits a role best, if any does. Raises if several fit equally and differ.

        Args:
            role: One of `ROLES`, or else the one header to look for.
            patterns: For normalised headers, in place of the role's own.
        """
        chosen = self.chosen(role)
        if chosen is not None:
            return chosen[0] if chosen else None
        blank = None
        for pattern in patterns or ROLES.get(role, [role]):
            matches = [column for column in self.cells.columns if re.fullmatch(pattern, normalised(column))]
            filled = list(filter(self.is_filled, matches))
            for aside in (r"[(\[]", TERMS["second_choice"]):  # 'Value' goes before 'Value (agency)'.
                filled = [column for column in filled if not re.search(aside, plain(column))] or filled
            rivals = [] if first_will_do or role in FIRST_WILL_DO else filled[1:]
            if any(not self.text(rival).equals(self.text(filled[0])) for rival in rivals):
                remedy = f"Choose with --column {role}=HEADER" if role in COLUMN_ROLES else "Rename all but one"
                raise ChlaError(f"{self.source}: {listed(filled)} could each be the {role}. {remedy}.")
            if filled:
                return filled[0]
            blank = blank or next(iter(matches), None)
        return blank

    def few_values(self, column: str) -> set[str]:
        """The `plain` cells, other than blanks, of a column that has only a few. Whatever its header, they may tell."""
        cells = self.cells[column].array
        if cells.dtype.kind in "fiu" or len(cells[:200].unique()) > 10:
            return set()
        return {plain(cell) for cell in cells.unique().tolist() if not is_term("blank", cell)}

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


def each(text: pd.Series, convert: Callable[[str], object], dtype: type = TEXT) -> pd.Series:
    """`convert` applied to every cell, at the cost of the distinct ones."""
    codes, distinct = pd.factorize(text, use_na_sentinel=False)
    converted: np.ndarray = np.array([convert(cell) for cell in distinct.tolist()], dtype)
    return pd.Series(converted[codes], text.index, dtype)


def says(term: str, text: pd.Series) -> pd.Series:
    """Whether each cell is one of the vocabulary's terms."""
    return each(text, lambda cell: is_term(term, cell), bool)


def first_reason(cases: Sequence[tuple[pd.Series, str | pd.Series]]) -> pd.Series:
    """For each row, the reason of the first case that applies to it, or ''."""
    reason = pd.Series("", cases[0][0].index, TEXT)
    for applies, cause in reversed(cases):
        reason = reason.mask(applies, cause)
    return reason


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


def numbers(table: Table, column: str, text: pd.Series | None = None, is_small: bool = False) -> pd.Series:
    """A column as float64, NaN where a cell is blank, a missing-value code of the settings, or not a finite number.

    A value such as 1,234 is read by the decimal mark that the rest of the file uses.

    Args:
        text: Stands in for the column's cells, once signs such as < have been taken off them.
        is_small: Whether the quantity is seldom in the thousands, so that a whole column of those is in doubt.
    """
    cells = table.cells[column]
    if cells.dtype.kind not in "fiu":
        values = _parsed(table, column, cells if text is None else text, is_small)
    else:
        values = cells.astype(float) if text is None else cells.astype(float).where(text != "")
    codes = _plain_numbers([code.replace(",", ".") for code in table.settings.missing], ".")
    return values.where(np.isfinite(values) & ~np.isin(values, codes))


def _parsed(table: Table, column: str, cells: pd.Series, is_small: bool) -> pd.Series:
    stated_mark = {"point": ".", "comma": ",", None: None}[table.settings.decimal_mark]
    mark = stated_mark or ("." if table.typed else _usual_mark(table.first_cells))
    values = pd.Series(_plain_numbers(cells, mark or "."), cells.index)
    unread = cells[values.isna()]
    has_digit = pc.match_substring_regex(pa.array(unread, pa.string()), r"\p{Nd}")
    odd = unread[has_digit.to_numpy(zero_copy_only=False)].astype(TEXT)
    if odd.empty:
        return values
    odd = odd.str.normalize("NFKC").str.strip().str.replace("[\u2212\u2013]", "-", regex=True)
    if not is_small:  # Laboratories put brackets around an uncertain concentration.
        odd = with_leading_minus(odd)
    if not stated_mark:
        mark = _settled_mark(table, column, odd, mark or _usual_mark(cells), is_small and values.isna().all())
    for decimal, thousands in (".,", ",."):
        grouped = odd.str.fullmatch(_GROUPED.format(mark=thousands, decimal=decimal))
        grouped &= (mark == decimal) | ~odd.str.fullmatch(_DOUBTFUL.format(mark=thousands))
        odd = odd.mask(grouped, odd[grouped].str.replace(f"[{thousands} '\u2019]", "", regex=True))
    values.loc[odd.index] = _plain_numbers(odd.str.replace(",", "."), ".")
    return values


def with_leading_minus(text: pd.Series) -> pd.Series:
    """Cells with a spreadsheet's other ways to write a negative number, (1.5) and 1.5-, as -1.5."""
    return text.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)


def _plain_numbers(cells: Iterable[str], mark: str) -> np.ndarray:
    """Cells that are digits with this decimal mark, and NaN for the rest."""
    text = pa.array(cells, pa.string())
    text = pc.if_else(pc.equal(text, ""), None, text)
    if mark == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():  # What a point means takes the whole column to tell.
            return np.full(len(text), np.nan)
        text = pc.replace_substring(text, ",", ".")
    try:
        values = text.cast(pa.float64())
    except pa.ArrowInvalid:  # Arrow converts all of a column or none.
        text = pc.utf8_trim_whitespace(text)
        values = pc.if_else(pc.match_substring_regex(text, _PLAIN), text, None).cast(pa.float64())
    return np.array(values)


def _settled_mark(table: Table, column: str, cells: pd.Series, mark: str | None, is_suspect: bool) -> str | None:
    """The decimal mark of a column in a file that uses `mark`. Raises if a cell could be read in two ways."""
    own = _usual_mark(cells)
    if mark == "," and own == "." and not cells.str.contains(",").any():
        return "."  # Coordinates are often pasted into a sheet that has decimal commas.
    if table.typed and own == ",":
        return ","  # A workbook leaves as text the numbers that were typed with the other mark.
    doubtful = cells.str.fullmatch(_DOUBTFUL.format(mark="." if mark == "," else ","))
    if doubtful.any() and (mark != "." or own == "," or table.typed or (is_suspect and own is None)):
        raise table.error(
            column, doubtful.idxmax(), "could have decimals or thousands. Say which with --decimal-mark comma or point."
        )
    return mark


def _usual_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of the first unmistakable decimals have, or None if there are none."""
    decimals = (_DECIMAL.fullmatch(cell.strip()) for cell in cells)
    unmistakable = (match[1] for match in decimals if match and not _ANY_DOUBTFUL.fullmatch(match[0]))
    marks = list(islice(unmistakable, 1000))
    return max(".,", key=marks.count) if marks else None

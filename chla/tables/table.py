"""Cells under their headers: finding a column, reading it as text or as numbers, and writing a table out."""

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
import pyarrow.parquet as pq

from chla.errors import ChlaError
from chla.files import Output
from chla.settings import COLUMN_ROLES, TableSettings
from chla.tables.vocabulary import FIRST_WILL_DO, ROLES, TERMS, fits, is_term, normalised, plain, tidy

#: The type of a column of text. pandas' `str` may be Arrow's, which has other regular expressions.
TEXT = object
ANOTHER_TABLE = "starts another table. Give each table a worksheet or file of its own."
_PLAIN = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"
_DOUBTFUL = r"[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}"  # 1,234: thousands, or three decimals.
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:[{mark} '\u2019]\d{{3}})+(?:[{decimal}]\d*)?"
_SURE_DECIMAL = re.compile(
    f"(?!{_DOUBTFUL.format(mark='.,')}$)"
    r"[+-]?(?:\d{1,3}(?:[.,]\d{3})+(?=[.,]\d{1,2}$)|\d*)([.,])\d+(?:[eE][+-]?\d+)?"
)
_ROWS_AT_ONCE = 65536
_LIKE_A_FORMULA = r"^[\s\p{Z}]*[=@+-]"
_SIGNED_NUMBER = r"^[\s\p{Z}]*[+-][\d.,]*(?:[eE][+-]?\d+)?\s*$"
_NEEDS_QUOTES = r'[",\r\n]'


@dataclass(frozen=True)
class Table:
    """The cells of a file or DataFrame, and a record of how they have been read."""

    path: Path | str  # For a DataFrame, the name of its argument.
    # By line, or from 0 for a DataFrame. Repeats of a header end in spaces. Read them with `text` or `numbers`.
    cells: pd.DataFrame
    settings: TableSettings = field(default_factory=TableSettings)
    name: str = ""  # That of the worksheet or layer.
    title: list[list[str]] = field(default_factory=list)  # The rows above the header.
    typed: bool = False  # Whether the file stores numbers and dates as such.
    empty_lines: Sequence[int] = ()  # Those that have separators but no values. `cells` leaves them out.
    uses: dict[str, str] = field(default_factory=dict)  # What each column was read as.
    notes: list[str] = field(default_factory=list)  # A sentence on each thing that had to be assumed.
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
    def decimal_mark(self) -> str | None:
        """That of the settings, or else of the first rows if they show one."""
        if self.settings.decimal_mark:
            return "," if self.settings.decimal_mark == "comma" else "."
        return "." if self.typed else _usual_mark(self.cells.head(50).to_numpy(TEXT).ravel())

    def repeated_headers(self) -> pd.Index:
        """The lines that start as the header does, as where tables were pasted one under another."""
        spellings = (str, str.lower, str.upper, str.capitalize)
        names = [spelt(name.strip()) for name in self.cells if name.strip() for spelt in spellings]
        texts = filter(pd.api.types.is_string_dtype, (self.cells[name] for name in self.cells.columns[:3]))
        return self.cells.index[sum((text.isin(names).to_numpy() for text in texts), np.zeros(len(self.cells))) > 1]

    def rows(self, kept: pd.Series | np.ndarray) -> "Table":
        """The same table with only the rows where `kept` is true."""
        return replace(self, cells=self.cells[kept])

    def chosen(self, role: str) -> list[str] | None:
        """The columns that the settings name for a role, or None if they leave it to the usual headers."""
        headers = self.settings.headers_for(role)
        columns = []
        for header in filter(None, headers):
            alike = [column for column in self.cells if plain(column) == plain(header)]
            if not alike:
                raise self.refusal(f'has no column "{header}". Give --column {role}= one of: {listed(self.cells)}.')
            columns.append(header if header in alike else alike[0])
        return columns if headers else None

    def has(self, role: str) -> bool:
        """Whether the settings name a column for a role, or else a header fits it."""
        return any(self.settings.headers_for(role) or [fits(role, column) for column in self.cells])

    def find_all(self, role: str) -> list[str]:
        chosen = self.chosen(role)
        return [column for column in self.cells if fits(role, column)] if chosen is None else chosen

    def find(self, role: str, patterns: Sequence[str] = (), first_will_do: bool = False) -> str | None:
        """The column that fits a role best, if any does. Raises if several fit equally and differ.

        Args:
            role: One of `ROLES`, or else the one header to look for.
            patterns: For normalised headers, in place of the role's own.
        """
        chosen = self.chosen(role)
        if chosen is not None:
            return chosen[0] if chosen else None
        blank = []
        for pattern in patterns or ROLES.get(role, [role]):
            matches = [column for column in self.cells if re.fullmatch(pattern, normalised(column))]
            filled = list(filter(self.is_filled, matches))
            for aside in (r"[(\[]", TERMS["second_choice"]):  # 'Value' goes before 'Value (agency)'.
                filled = [column for column in filled if not re.search(aside, plain(column))] or filled
            rivals = [] if first_will_do or role in FIRST_WILL_DO else filled[1:]
            if any(not self.text(rival).equals(self.text(filled[0])) for rival in rivals):
                remedy = f"Choose with --column {role}=HEADER" if role in COLUMN_ROLES else "Rename all but one"
                raise self.refusal(f"{listed(filled)} could each be the {role}. {remedy}.")
            if filled:
                return filled[0]
            blank += matches
        return next(iter(blank), None)

    def is_filled(self, column: str) -> bool:
        return any(map(as_text, _readable(self.cells[column]).unique()))

    def few_values(self, column: str) -> set[str]:
        """The `plain` cells, other than blanks, of a column that has only a few. Whatever its header, they may tell."""
        cells = self.cells[column]
        if cells.dtype.kind in "fiu" or len(set(map(as_text, cells.head(200)))) > 10:
            return set()
        return {plain(cell) for cell in map(as_text, _readable(cells).unique()) if not is_term("blank", cell)}

    def text(self, column: str | None) -> pd.Series:
        """A column's cells made `tidy` and `unguarded`. All blank for no column."""
        if column is None:
            return pd.Series("", index=self.cells.index, dtype=TEXT)
        return each(_readable(self.cells[column]), lambda cell: unguarded(tidy(as_text(cell))))

    def use(self, column: str | None, meaning: str) -> pd.Series:
        """Like `text`, and record what the column was read as."""
        if column is not None:
            self.uses[column] = meaning
        return self.text(column)

    def refusal(self, problem: str) -> ChlaError:
        """An error about the whole table. `problem` ends with the remedy."""
        return ChlaError(f"{self.source}: {problem}")

    def error(self, column: str, line: int | str, problem: str) -> ChlaError:
        """An error about one cell. `problem` follows the cell's text."""
        row = f"line {line}" if self.frame_index is None else f"row {self.frame_index[line]}"
        return ChlaError(f"{self.source}, {row}, column \"{column}\": '{as_text(self.cells[column][line])}' {problem}")


def _readable(cells: pd.Series) -> pd.Series:
    """A typed column as numbers or text. float32 goes through its shortest spelling, so that 999.9 stays 999.9."""
    if cells.dtype.kind == "f" and cells.dtype.itemsize == 4:
        return pd.Series(np.array(pa.array(cells).cast(pa.string()).cast(pa.float64())), cells.index)
    if isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.kind not in "fiuU":
        return pd.Series(map(as_text, cells), cells.index, TEXT)
    return cells


def as_text(value: object) -> str:
    """A typed cell as it would be written: 7 and not 7.0, and dates in ISO 8601."""
    if isinstance(value, str):
        return value
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, timedelta):  # A time of day in a cell formatted as [h]:mm.
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        sign = "-" if value < timedelta(0) else ""
        return f"{sign}{minutes // 60}:{minutes % 60:02d}:{seconds:02d}".removesuffix(":00")
    if isinstance(value, np.ndarray):  # NumPy would leave out the middle of a long one.
        return str(value.tolist())
    if isinstance(value, bytes):
        return value.hex()
    return value.isoformat() if isinstance(value, date | time) else str(value)


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that `write_table`, or a spreadsheet, puts before what looks like a formula."""
    return re.sub(r"^'(?=\s*[=+\-@])", "", cell) if cell.startswith("'") else cell


def each(text: pd.Series, convert: Callable[[str], object], dtype: type = TEXT) -> pd.Series:
    """`convert` applied to every cell, at the cost of the distinct ones."""
    codes, distinct = pd.factorize(text, use_na_sentinel=False)
    converted: np.ndarray = np.array([convert(cell) for cell in distinct.to_numpy(TEXT)], dtype)
    return pd.Series(converted[codes], text.index, dtype)


def says(term: str, text: pd.Series) -> pd.Series:
    """Whether each cell is one of the vocabulary's terms."""
    return each(text, lambda cell: is_term(term, cell), bool)


def first_reason(cases: Sequence[tuple[pd.Series, str | pd.Series]]) -> pd.Series:
    """For each row, the reason of the first case that applies to it, or ''."""
    reasons = [np.asarray(reason, TEXT) for _, reason in cases]
    return pd.Series(np.select([applies for applies, _ in cases], reasons, ""), cases[0][0].index, TEXT)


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


def numbers(table: Table, column: str | None, text: pd.Series | None = None, is_small: bool = False) -> pd.Series:
    """A column as float64, NaN for no column, a blank, a missing-value code of the settings, or no finite number.

    Args:
        text: Stands in for the column's cells, once signs such as < have been taken off them.
        is_small: Whether the quantity is seldom in the thousands, so that a whole column of those is in doubt.
    """
    if column is None:
        return pd.Series(np.nan, table.cells.index)
    cells = table.cells[column]
    if cells.dtype.kind in "fiu":
        values = cells.astype(float) if text is None else _readable(cells).astype(float).where(text != "")
    else:
        text = (cells if cells.dtype.kind == "U" else table.text(column)) if text is None else text
        values = pd.Series(_plain_numbers(text, table.decimal_mark), cells.index)
        unread = text[values.isna()]
        has_digit = np.array(pc.match_substring_regex(pa.array(unread, pa.string()), r"\p{Nd}"), bool)
        if has_digit.any():
            values = values.fillna(_odd_numbers(table, column, text, unread[has_digit].astype(TEXT), is_small))
    codes = _plain_numbers([code.replace(",", ".") for code in table.settings.missing], ".")
    return values.mask(np.isin(values, [*codes, np.inf, -np.inf]))


def _plain_numbers(cells: Iterable[str], mark: str | None) -> np.ndarray:
    """Cells that are digits with this decimal mark, and NaN for the rest."""
    text = pa.array(cells, pa.string())
    if mark == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():  # What a point means takes the whole column to tell.
            return np.full(len(text), np.nan)
        text = pc.replace_substring(text, ",", ".")
    try:
        return np.array(pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64()))
    except pa.ArrowInvalid:  # Arrow converts all of a column or none.
        text = pc.utf8_trim_whitespace(text)
        return np.array(pc.if_else(pc.match_substring_regex(text, _PLAIN), text, None).cast(pa.float64()))


def _odd_numbers(table: Table, column: str, cells: pd.Series, odd: pd.Series, is_small: bool) -> pd.Series:
    """Those of a column's cells that have thousands, the other decimal mark, or another minus sign."""
    odd = odd.str.normalize("NFKC").str.strip().str.replace("[\u2212\u2013]", "-", regex=True)
    if not is_small:  # Laboratories put brackets around an uncertain concentration.
        odd = with_leading_minus(odd)
    mark = table.decimal_mark or _usual_mark(cells)
    if not table.settings.decimal_mark:
        is_suspect = is_small and np.isnan(_plain_numbers(cells, table.decimal_mark)).all()
        mark = _settled_mark(table, column, odd, mark, is_suspect)
    for decimal, thousands in (".,", ",."):
        grouped = odd.str.fullmatch(_GROUPED.format(mark=thousands, decimal=decimal))
        grouped &= (mark == decimal) | ~odd.str.fullmatch(_DOUBTFUL.format(mark=thousands))
        odd = odd.mask(grouped, odd[grouped].str.replace(f"[{thousands} '\u2019]", "", regex=True))
    return pd.Series(_plain_numbers(odd.str.replace(",", "."), "."), odd.index)


def with_leading_minus(text: pd.Series) -> pd.Series:
    """Cells with a spreadsheet's other ways to write a negative number, (1.5) and 1.5-, as -1.5."""
    return text.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)


def _settled_mark(table: Table, column: str, cells: pd.Series, mark: str | None, is_suspect: bool) -> str | None:
    """The decimal mark of a column in a file that uses `mark`. Raises if a cell could be read in two ways."""
    own = _usual_mark(cells)
    if mark == "," and own == "." and not cells.str.contains(",").any():
        return "."  # Coordinates are often pasted into a sheet that has decimal commas.
    if table.typed and own == ",":
        return ","  # A workbook leaves as text the numbers that were typed with the other mark.
    doubtful = cells.str.fullmatch(_DOUBTFUL.format(mark="." if mark == "," else ","))
    if doubtful.any() and (mark != "." or own == "," or table.typed or (is_suspect and own is None)):
        remedy = "Say which with --decimal-mark comma or point."
        raise table.error(column, doubtful.idxmax(), f"could have decimals or thousands. {remedy}")
    return mark


def _usual_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of the first unmistakable decimals have, or None if there are none."""
    decimals = filter(None, (_SURE_DECIMAL.fullmatch(cell.strip()) for cell in cells))
    marks = [match[1] for match in islice(decimals, 1000)]
    return max(".,", key=marks.count) if marks else None


def write_table(frame: pd.DataFrame, path: Path, kind: Output) -> None:
    """Write CSV, or Parquet if the name says so. In CSV, text that would run as a formula gets an apostrophe."""
    with kind.writing(path) as scratch, scratch.open("wb") as file:
        if path.suffix.lower() == ".parquet":
            # pandas cannot read its own notes on some of Arrow's types.
            pq.write_table(pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata(), file)
            return
        headers = pa.array([str(name).rstrip(" ") for name in frame.columns], pa.string())
        file.write(",".join(_escaped(headers).to_pylist()).encode() + b"\n")
        # Arrow's own writer would put quotation marks around all text, and so around every cell that was read.
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            columns = [_written(column) for _, column in frame.iloc[start : start + _ROWS_AT_ONCE].items()]
            lines = pc.binary_join_element_wise(*columns, ",", null_handling="replace")
            file.write(b"\n".join(lines.cast(pa.binary()).to_numpy(zero_copy_only=False)) + b"\n")


def _written(column: pd.Series) -> pa.Array:
    """A column as it is written, and null where it has no value."""
    if column.dtype.kind in "fiu":
        return pa.array(column).cast(pa.string())
    if isinstance(column.array, pd.arrays.DatetimeArray):
        column = column.dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    return _escaped(pa.array(column if column.dtype.kind == "U" else list(map(as_text, column)), pa.string()))


def _escaped(text: pa.Array) -> pa.Array:
    # Most cells are digits, which are found far faster than any pattern.
    others = text.filter(pc.invert(pc.is_in(pc.ascii_rtrim(text, "0123456789."), pa.array(["", "-"])))).unique()
    formulas = others.filter(pc.match_substring_regex(others, _LIKE_A_FORMULA))
    formulas = formulas.filter(pc.invert(pc.match_substring_regex(formulas, _SIGNED_NUMBER)))
    if len(formulas):
        text = pc.if_else(pc.is_in(text, formulas), pc.binary_join_element_wise("'", text, ""), text)
    if pc.any(pc.match_substring_regex(others, _NEEDS_QUOTES)).as_py():
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        text = pc.if_else(pc.match_substring_regex(text, _NEEDS_QUOTES), quoted, text)
    return text

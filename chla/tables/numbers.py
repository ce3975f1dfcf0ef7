"""Numbers in cells, with either decimal mark."""

import re
from collections.abc import Iterable
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from chla.tables.table import TEXT, Table

_PLAIN = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"
_DOUBTFUL = r"[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}"  # 1,234: thousands, or three decimals.
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:[{mark} '\u2019]\d{{3}})+(?:[{decimal}]\d*)?"
_DECIMAL = re.compile(r"[+-]?(?:\d{1,3}(?:[.,]\d{3})+(?=[.,]\d{1,2}$)|\d*)([.,])\d+(?:[eE][+-]?\d+)?")
_ANY_DOUBTFUL = re.compile(_DOUBTFUL.format(mark=".,"))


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

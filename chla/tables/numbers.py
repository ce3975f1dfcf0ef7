"""Numbers in cells, with either decimal mark."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from chla.tables.table import Table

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
    cells = table.cells[column] if text is None else text
    codes = _plain_numbers([code.replace(",", ".") for code in table.settings.missing], ".")
    if cells.dtype.kind == "f":
        return cells.where(np.isfinite(cells) & ~np.isin(cells, codes))
    stated = {"point": ".", "comma": ",", None: None}[table.settings.decimal_mark]
    mark = stated or ("." if table.typed else _usual_mark(table.cells.head(50).to_numpy().ravel()))
    values = pd.Series(_plain_numbers(cells.to_numpy(object), mark or "."), cells.index)
    odd = cells[values.isna()]
    if len(odd := odd[odd != ""]):
        odd = odd.str.normalize("NFKC").str.strip().str.replace("[\u2212\u2013]", "-", regex=True)
        if not stated:
            mark = _settled_mark(table, column, odd, mark or _usual_mark(cells), is_small and values.isna().all())
        for decimal, thousands in (".,", ",."):
            grouped = odd.str.fullmatch(_GROUPED.format(mark=thousands, decimal=decimal))
            grouped &= (mark == decimal) | ~odd.str.fullmatch(_DOUBTFUL.format(mark=thousands))
            odd = odd.mask(grouped, odd[grouped].str.replace(f"[{thousands} '\u2019]", "", regex=True))
        values.loc[odd.index] = _plain_numbers(odd.str.replace(",", ".").to_numpy(object), ".")
    return values.where(np.isfinite(values) & ~np.isin(values, codes))


def _plain_numbers(cells: Sequence[str] | np.ndarray, mark: str) -> np.ndarray:
    """Cells that are digits with this decimal mark, and NaN for the rest."""
    if mark == ",":
        if "." in "".join(cells):  # What a point means takes the whole column to tell.
            return np.full(len(cells), np.nan)
        cells = [cell.replace(",", ".") for cell in cells]
    return np.fromiter(map(_float, cells), np.float64, len(cells))


def _float(cell: str) -> float:
    try:
        return float(cell) if cell and "_" not in cell else math.nan
    except ValueError:
        return math.nan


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
    matches = (_DECIMAL.fullmatch(cell.strip()) for cell in cells)
    marks = list(islice((match[1] for match in matches if match and not _ANY_DOUBTFUL.fullmatch(match[0])), 1000))
    return max(".,", key=marks.count) if marks else None

"""Writing CSV that spreadsheets open safely, or Parquet."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from chla.files import Output
from chla.tables.table import as_text

_ROWS_AT_ONCE = 65536
_LIKE_A_FORMULA = r"^[\s\p{Z}]*[=@+-]"
_SIGNED_NUMBER = r"^[\s\p{Z}]*[+-][\d.,]*(?:[eE][+-]?\d+)?\s*$"
_NEEDS_QUOTES = r'[",\r\n]'


def write_table(frame: pd.DataFrame, path: Path, kind: Output) -> None:
    """Write CSV, or Parquet if the name says so. In CSV, text that would run as a formula gets an apostrophe."""
    with kind.writing(path) as scratch, scratch.open("wb") as file:
        if path.suffix.lower() == ".parquet":
            frame.to_parquet(file, index=False)
            return
        headers = pa.array([str(name).rstrip(" ") for name in frame.columns], pa.string())
        file.write(",".join(_escaped(headers).to_pylist()).encode() + b"\n")
        # Arrow's own writer would put quotation marks around all text, and so around every cell that was read.
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            columns = [_cells(column) for _, column in frame.iloc[start : start + _ROWS_AT_ONCE].items()]
            lines = pc.binary_join_element_wise(*columns, ",", null_handling="replace")
            file.write(b"\n".join(lines.cast(pa.binary()).to_numpy(zero_copy_only=False)) + b"\n")


def _cells(column: pd.Series) -> pa.Array:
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

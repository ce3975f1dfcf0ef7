"""Writing CSV that spreadsheets open safely."""

import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from chla.files import Output

_ROWS_AT_ONCE = 65536
_LIKE_A_FORMULA = r"^[\s\p{Z}]*[=@+-]"
_SIGNED_NUMBER = r"^[\s\p{Z}]*[+-][\d.,]*(?:[eE][+-]?\d+)?\s*$"
_NEEDS_QUOTES = r'[",\r\n]'


def write_table(frame: pd.DataFrame, path: Path, kind: Output) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    headers = pa.array([str(name).rstrip(" ") for name in frame.columns], pa.string())
    with kind.writing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        print(",".join(_escaped(headers).to_pylist()), file=file)
        # Arrow's own writer would put quotation marks around all text, and so around every cell that was read.
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            rows = frame.iloc[start : start + _ROWS_AT_ONCE]
            columns = [_cells(column) for _, column in rows.items()]
            lines = pc.binary_join_element_wise(*columns, ",", null_handling="replace")
            print("\n".join(lines.to_pylist()), file=file)


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that `write_table`, or a spreadsheet, put before it."""
    return re.sub(r"^'(?=\s*[=+\-@])", "", cell) if cell.startswith("'") else cell


def _cells(column: pd.Series) -> pa.Array:
    """A column as it is written, and null where it has no value."""
    if column.dtype.kind in "fiu":
        return pa.array(column).cast(pa.string())
    if column.dtype.kind == "M":
        column = column.dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    if column.dtype.kind != "U":
        column = column.astype("string")
    return _escaped(pa.array(column).cast(pa.string()))


def _escaped(text: pa.Array) -> pa.Array:
    # Most cells are digits, which are found far faster than any pattern.
    is_number = pc.is_in(pc.ascii_rtrim(text, "0123456789."), pa.array(["", "-"]))
    others = text.filter(pc.invert(is_number))
    if pc.any(_is_formula(others)).as_py():
        text = pc.if_else(_is_formula(text), pc.binary_join_element_wise("'", text, ""), text)
    if pc.any(pc.match_substring_regex(others, _NEEDS_QUOTES)).as_py():
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        text = pc.if_else(pc.match_substring_regex(text, _NEEDS_QUOTES), quoted, text)
    return text


def _is_formula(text: pa.Array) -> pa.Array:
    return pc.and_not(pc.match_substring_regex(text, _LIKE_A_FORMULA), pc.match_substring_regex(text, _SIGNED_NUMBER))

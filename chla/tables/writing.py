"""Writing tables that spreadsheets open safely."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from chla.files import Output

_FORMULA = r"\s*(?:[=@]|[+-](?![\d.,]*(?:[eE][+-]?\d+)?\s*(?:\0|$)))"  # A signed number is none.


def write_table(frame: pd.DataFrame, path: Path, kind: Output) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    # One search of all the text, in the order that it was read, is far quicker than one of each cell.
    texts = frame.select_dtypes(exclude="number").to_numpy(object).ravel().tolist()
    if re.search(f"\0{_FORMULA}", "\0".join(["", *map(str, texts)])):
        frame = frame.apply(lambda column: column.map(_guarded) if column.dtype.kind == "O" else column)
    header = [_guarded(str(name).rstrip(" ")) for name in frame.columns]
    with kind.writing(path) as scratch:
        frame.to_csv(scratch, index=False, header=header, date_format="%Y-%m-%dT%H:%M:%SZ", lineterminator="\n")


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that `write_table`, or a spreadsheet, put before it."""
    return re.sub(r"^'(?=\s*[=+\-@])", "", cell) if cell.startswith("'") else cell


def _guarded(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and re.match(_FORMULA, cell) else cell

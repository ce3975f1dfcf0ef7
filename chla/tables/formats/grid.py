"""What every format gives, and the limits that all share."""

import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pandas as pd

from chla.errors import ChlaError

MAX_BYTES = 512 << 20
MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 50_000_000


@dataclass(frozen=True)
class Grid:
    """A text file, worksheet or layer, before its header is known.

    Attributes:
        rows: Cells by line number.
        name: That of the worksheet or layer.
        typed: Whether the file stores numbers and dates as such, so that their spelling here is ours.
    """

    rows: Mapping[int, Sequence[str]]
    name: str = ""
    typed: bool = False


def check_size(path: Path, size: int = 0, rows: int = 0, columns: int = 0, other_cells: int = 0) -> None:
    """Refuse a table that is beyond the limits. `size` is in bytes, unzipped."""
    for count, limit, what in (
        (size, MAX_BYTES, f"{MAX_BYTES >> 20} MiB unzipped"),
        (rows, MAX_ROWS, f"{MAX_ROWS:,} rows"),
        (columns, MAX_COLUMNS, f"{MAX_COLUMNS:,} columns"),
        (rows * columns + other_cells, MAX_CELLS, f"{MAX_CELLS:,} cells"),
    ):
        if count > limit:
            raise ChlaError(
                f"{path}: is over the limit of {what}. Split it, or delete the rows and columns that are not needed."
            )


def check_archive(path: Path, archive: zipfile.ZipFile) -> None:
    """Refuse a zip that says it expands beyond the limit."""
    check_size(path, sum(member.file_size for member in archive.infolist()))


def as_text(value: object) -> str:
    """A typed cell as it would be written: 7 and not 7.0, and dates in ISO 8601."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, timedelta):  # A time of day in a cell formatted as [h]:mm.
        return "{}:{:02d}".format(*divmod(round(value.total_seconds() / 60), 60))
    return value.isoformat() if isinstance(value, date | datetime | time) else str(value)

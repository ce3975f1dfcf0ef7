"""Text files: delimited, SeaBASS, or a web page."""

import csv
import io
import re
from collections import defaultdict
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from chla.errors import ChlaError
from chla.tables.grid import LINES_BEFORE_HEADER, MAX_COLUMNS, CellGrid, HeaderScore, check_size, find_header

_SEPARATORS = ",;\t|"
_START_BYTES = 1 << 16  # Tell the format.
_SEABASS_CODES = {"missing": "", "below_detection_limit": "below detection", "above_detection_limit": "> limit"}
_SEABASS_TIMES = ("date", "time", "year", "hour", "date_time")


def text_grids(path: Path, file: IO[bytes], encoding: str, score: HeaderScore, name: str = "") -> list[CellGrid]:
    """The tables in a text file."""
    _check_counts(path, file)
    other_encoding = ChlaError(
        f"{path}: is not {encoding.upper()} text. Name its encoding, such as --encoding cp1252 (Excel on Windows) "
        "or --encoding utf-16, or save it as 'CSV UTF-8'."
    )
    try:
        utf8 = io.TextIOWrapper(file, encoding).read().removeprefix("\ufeff").encode()
    except UnicodeError:
        raise other_encoding from None
    start = utf8[:_START_BYTES].lstrip().lower()
    if start.count(b"\0") > len(start) / 4:
        raise other_encoding
    utf8 = utf8.replace(b"\0", b"")  # Fixed-width exports pad with it.
    if start.startswith(b"/begin_header"):
        return [_seabass_grid(path, utf8)]
    if start.startswith(b"<") and re.search(rb"(?i)<table", utf8):
        return _html_grids(path, utf8.decode())
    return _delimited_grids(path, utf8, score, name)


def _check_counts(path: Path, file: IO[bytes]) -> None:
    """Count lines and separators before the file is loaded, so that one over a limit costs no memory."""
    counts = dict.fromkeys(_SEPARATORS + "\r\n", 0)
    while chunk := file.read(1 << 20):
        characters = np.frombuffer(chunk, np.uint8)
        for mark in counts:
            counts[mark] += int(np.count_nonzero(characters == ord(mark)))
        check_size(path, rows=max(counts["\n"], counts["\r"]) - 1, other_cells=max(counts.values()))
    file.seek(0)


def _lines(utf8: bytes) -> IO[str]:
    return io.TextIOWrapper(io.BytesIO(utf8), "utf-8")


def _delimited_grids(path: Path, utf8: bytes, score: HeaderScore, name: str) -> list[CellGrid]:
    """The text, split at the separator that gives the best header. Nothing if none gives one."""
    first_lines = list(islice(_lines(utf8), LINES_BEFORE_HEADER))
    candidates = {mark: find_header(_trial_split(first_lines, mark), score) for mark in _SEPARATORS}
    headers = {mark: header for mark, header in candidates.items() if header}
    if not headers:
        return []
    separator = max(headers, key=lambda mark: headers[mark].merit)
    width = len(headers[separator].names)
    line_count = utf8.count(b"\n") + (not utf8.endswith(b"\n"))
    check_size(path, rows=line_count - 1, columns=width)
    cells = _split_regular(utf8, separator, width)
    if cells is not None and len(cells) == line_count:
        return [CellGrid(cells, range(1, line_count + 1), name)]
    return [CellGrid.of(_split_irregular(path, utf8, separator), name)]


def _trial_split(lines: list[str], separator: str) -> list[list[str]]:
    rows = []
    with suppress(csv.Error):  # With the wrong separator, a long line is one overlong cell.
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            rows.append(row[: MAX_COLUMNS + 1])
    return rows


def _split_regular(utf8: bytes, separator: str, width: int) -> pa.Table | None:
    """Arrow splits several times as fast as Python, but only rows of one width with no space after a separator."""
    names = [str(number) for number in range(width)]
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(utf8),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    is_padded = any(pc.any(pc.starts_with(column, " ")).as_py() for column in cells.columns)
    return None if is_padded else cells


def _split_irregular(path: Path, utf8: bytes, separator: str) -> dict[int, tuple[str, ...]]:
    """Each row's cells, by the line that it starts on."""
    # Strict, as an unclosed quotation mark would otherwise swallow the rows after it.
    reader = csv.reader(_lines(utf8), delimiter=separator, skipinitialspace=True, strict=True)
    rows = {}
    line = 1
    try:
        for row in reader:
            rows[line] = tuple(row)  # The garbage collector would search lists again and again.
            line = reader.line_num + 1
    except csv.Error as error:
        raise ChlaError(
            f"{path}, line {line}: is not valid CSV ({error}). Look for an unclosed quotation mark."
        ) from error
    check_size(path, rows=len(rows) - 1, columns=max(map(len, rows.values())))
    return rows


def _seabass_grid(path: Path, utf8: bytes) -> CellGrid:
    """NASA's format (https://seabass.gsfc.nasa.gov/wiki/metadataheaders). What holds for all rows becomes columns."""
    lines = enumerate(map(str.strip, _lines(utf8)), 1)
    header_lines = [line for _, line in takewhile(lambda pair: not pair[1].lower().startswith("/end_header"), lines)]
    if not re.search(rb"(?i)/end_header", utf8):
        raise ChlaError(f"{path}: its SeaBASS header has no /end_header. Download the file again.")
    # A value may end in a unit, as [DEG], and a comment.
    entries = re.findall(r"(?m)^/(\w+) *= *(.*?) *(?:\[\w*\])? *(?:!.*)?$", "\n".join(header_lines))
    header = {key.lower(): value for key, value in entries}
    fields = [name.strip() for name in header.get("fields", "").rstrip(",").split(",")]
    units = [name.strip() for name in header.get("units", "").rstrip(",").split(",")]
    if len(fields) != len(units) or not fields[0]:
        raise ChlaError(f"{path}: its /fields and /units do not pair up. Give one unit for each field.")
    check_size(path, rows=utf8.count(b"\n"), columns=len(fields))
    codes = {_comparable(header[key]): meaning for key, meaning in _SEABASS_CODES.items() if key in header}
    constants = _seabass_constants(header, {field.lower() for field in fields})
    names = [
        field if field.lower() in _SEABASS_TIMES or unit.lower() == "none" else f"{field} ({unit})"
        for field, unit in zip(fields, units, strict=True)
    ]
    rows = {len(header_lines) + 1: [*names, *constants]}
    for number, line in lines:
        if line and not line.startswith("!"):
            cells = line.rstrip(",").split(",") if header.get("delimiter", "").lower() == "comma" else line.split()
            if len(cells) != len(fields):
                raise ChlaError(f"{path}, line {number}: has {len(cells)} values for {len(fields)} fields. Mend it.")
            rows[number] = [*(codes.get(_comparable(cell), cell) for cell in cells), *constants.values()]
    return CellGrid.of(rows, typed=True)


def _seabass_constants(header: dict[str, str], fields: set[str]) -> dict[str, str]:
    known = {key: value for key, value in header.items() if value.upper() != "NA" and value != header.get("missing")}
    constants = {"timezone": "UTC"}
    for field, first, last in (
        ("lat", "south_latitude", "north_latitude"),
        ("lon", "west_longitude", "east_longitude"),
        ("depth", "measurement_depth", "measurement_depth"),
        ("station", "station", "station"),
    ):
        if field not in fields and first in known and _comparable(known[first]) == _comparable(known.get(last, "")):
            constants[field] = known[first]
    if not fields & {"date", "year", "date_time"} and known.get("start_date", "") == known.get("end_date"):
        constants["date"] = known["start_date"]
        if not fields & {"time", "hour"} and known.get("start_time", "")[:2] == known.get("end_time", "?")[:2]:
            constants["time"] = known["start_time"]
    return constants


def _comparable(text: str) -> float | str:
    """What to compare a cell by: -999.0 is the code -999."""
    try:
        return float(text)
    except ValueError:
        return text.strip()


def _html_grids(path: Path, page: str) -> list[CellGrid]:
    """Each table of a web page, which many data portals hand out under the name .xls."""
    if re.search(r"<(?:ss:)?Workbook\b", page):
        raise ChlaError(f"{path}: is an Excel 2003 XML file. Open it and save it as .xlsx.")
    row_spans = map(int, re.findall(r"(?i)rowspan\W+(\d{1,9})", page))
    column_spans = map(int, re.findall(r"(?i)colspan\W+(\d{1,9})", page))
    check_size(path, rows=max(row_spans, default=1), columns=max(column_spans, default=1))
    # Headings become ordinary cells, as the header is found in the same way for every format.
    page = re.sub(r"(?i)(</?t)h(ead)?\b", lambda tag: tag[1] + ("body" if tag[2] else "d"), page)
    try:
        tables = pd.read_html(
            io.StringIO(page[page.lower().index("<table") :]),
            flavor="lxml",
            thousands=None,
            keep_default_na=False,
            converters=defaultdict(lambda: str),
        )
    except (ValueError, SyntaxError) as error:
        raise ChlaError(f"{path}: cannot be read as a web page ({error}). Open it and save it as .xlsx.") from error
    grids = []
    for number, table in enumerate(tables, 1):
        check_size(path, rows=len(table), columns=len(table.columns))
        rows = ([" ".join(cell.split()) for cell in row] for row in table.fillna("").to_numpy())
        grids.append(CellGrid.of(dict(enumerate(rows, 1)), f"table {number}" if len(tables) > 1 else ""))
    return grids

"""Text files: delimited, SeaBASS, or a web page."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO

import pandas as pd

from chla.errors import ChlaError
from chla.tables.grid import LINES_BEFORE_HEADER, MAX_COLUMNS, Grid, HeaderScore, check_size, find_header

_SEPARATORS = ",;\t|"
_START = 4 << 20  # Characters that hold the header and all above it.


def text_grids(path: Path, file: IO[bytes], encoding: str, score: HeaderScore, name: str = "") -> list[Grid]:
    """The tables in a text file."""
    line_count = _line_count(path, file)
    try:
        text = file.read().decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise _other_encoding(path, encoding) from None
    start = text[:_START].lstrip().lower()
    if start.count("\0") > len(start) / 4:
        raise _other_encoding(path, encoding)
    text = text.replace("\0", "")  # Fixed-width exports pad with it.
    if start.startswith("/begin_header"):
        return [seabass_grid(path, _lines(text), line_count)]
    if start.startswith("<") and "<table" in start:
        return html_grids(path, text)
    return [Grid(dict(_rows(path, text, score, line_count)), name)]


def _other_encoding(path: Path, encoding: str) -> ChlaError:
    return ChlaError(
        f"{path}: is not {encoding.upper()} text. Name its encoding, such as --encoding cp1252 (Excel on Windows) "
        "or --encoding utf-16, or save it as 'CSV UTF-8'."
    )


def _line_count(path: Path, file: IO[bytes]) -> int:
    """Counted before the file is loaded, so that one over a limit costs no memory."""
    counts = Counter[str]()
    while chunk := file.read(1 << 20):
        counts.update({mark: chunk.count(mark.encode()) for mark in _SEPARATORS + "\r\n"})
        check_size(path, rows=max(counts["\n"], counts["\r"]) - 1, other_cells=max(counts.values()))
    file.seek(0)
    return max(counts["\n"], counts["\r"])


def _lines(text: str) -> IO[str]:
    return io.StringIO(text, newline=None)


def _rows(path: Path, text: str, score: HeaderScore, line_count: int) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Each row's line and cells, split at the separator that gives the best header."""
    lines = list(islice(_lines(text[:_START]), LINES_BEFORE_HEADER))
    headers = {mark: header for mark in _SEPARATORS if (header := find_header(_split(lines, mark), score))}
    if not headers:
        return
    separator = max(headers, key=lambda mark: headers[mark].merit)
    width = len(headers[separator].names)
    check_size(path, rows=line_count - 1, columns=width)
    # Strict, as an unclosed quotation mark would otherwise swallow the rows after it.
    reader, line = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=True), 1
    try:
        for row in reader:
            if len(row) > width:
                check_size(path, columns=len(row))
            yield line, tuple(row)  # The garbage collector would search lists again and again.
            line = reader.line_num + 1
    except csv.Error as error:
        raise ChlaError(
            f"{path}, line {line}: is not valid CSV ({error}). Look for an unclosed quotation mark."
        ) from error


def _split(lines: list[str], separator: str) -> list[list[str]]:
    rows = []
    with suppress(csv.Error):  # With the wrong separator, a long line is one overlong cell.
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            rows.append(row[: MAX_COLUMNS + 1])
    return rows


_CODES = {"missing": "", "below_detection_limit": "below detection", "above_detection_limit": "> limit"}
_TIME_FIELDS = ("date", "time", "year", "hour", "date_time")


def seabass_grid(path: Path, text: IO[str], line_count: int) -> Grid:
    """The data under a header of fields and units. What the file's header says of all rows becomes columns."""
    lines = ((number, line.strip()) for number, line in enumerate(text, 1))
    header: dict[str, str] = {}
    for end, line in lines:  # noqa: B007
        if line.lower().startswith("/end_header"):
            break
        if line.startswith("/"):
            key, _, value = line[1:].partition("=")
            header[key.strip().lower()] = re.sub(r"\[\w*\]$", "", value.partition("!")[0].strip())
    else:
        raise ChlaError(f"{path}: its SeaBASS header has no /end_header. Download the file again.")
    fields, units = (
        [name.strip() for name in header.get(key, "").rstrip(",").split(",")] for key in ("fields", "units")
    )
    if len(fields) != len(units) or not fields[0]:
        raise ChlaError(f"{path}: its /fields and /units do not pair up. Give one unit for each field.")
    check_size(path, rows=line_count, columns=len(fields))
    codes = {_number(header[key]): meaning for key, meaning in _CODES.items() if key in header}
    constants = _constants(header, {field.lower() for field in fields})
    names = [
        field if field.lower() in _TIME_FIELDS or unit.lower() == "none" else f"{field} ({unit})"
        for field, unit in zip(fields, units, strict=True)
    ]
    rows = {end: [*names, *constants]}
    for number, line in lines:
        if line and not line.startswith("!"):
            cells = line.rstrip(",").split(",") if header.get("delimiter", "").lower() == "comma" else line.split()
            if len(cells) != len(fields):
                raise ChlaError(f"{path}, line {number}: has {len(cells)} values for {len(fields)} fields. Mend it.")
            rows[number] = [*(codes.get(_number(cell), cell) for cell in cells), *constants.values()]
    return Grid(rows, typed=True)


def _constants(header: dict[str, str], fields: set[str]) -> dict[str, str]:
    known = {key: value for key, value in header.items() if value.upper() != "NA" and value != header.get("missing")}
    constants = {"timezone": "UTC"}
    for field, first, last in (
        ("lat", "south_latitude", "north_latitude"),
        ("lon", "west_longitude", "east_longitude"),
        ("depth", "measurement_depth", "measurement_depth"),
        ("station", "station", "station"),
    ):
        if field not in fields and first in known and _number(known[first]) == _number(known.get(last, "")):
            constants[field] = known[first]
    if not fields & {"date", "year", "date_time"} and known.get("start_date", "") == known.get("end_date"):
        constants["date"] = known["start_date"]
        if not fields & {"time", "hour"} and known.get("start_time", "")[:2] == known.get("end_time", "?")[:2]:
            constants["time"] = known["start_time"]
    return constants


def _number(text: str) -> float | str:
    """What to compare a cell by: -999.0 is the code -999."""
    try:
        return float(text)
    except ValueError:
        return text.strip()


def html_grids(path: Path, page: str) -> list[Grid]:
    """Each table of a page, with its rows numbered as a spreadsheet would number them."""
    if re.search(r"<(?:ss:)?Workbook\b", page):
        raise ChlaError(f"{path}: is an Excel 2003 XML file. Open it and save it as .xlsx.")
    down, across = (
        max(map(int, re.findall(rf"(?i){axis}span\W+(\d{{1,9}})", page)), default=1) for axis in ("row", "col")
    )
    check_size(path, rows=down, columns=across)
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
        grids.append(Grid(dict(enumerate(rows, 1)), f"table {number}" if len(tables) > 1 else ""))
    return grids

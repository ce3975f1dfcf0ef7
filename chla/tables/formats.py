"""From a file to its cells, before any header is known. The format is told by what the file holds."""

import io
import json
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import IO, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from chla.errors import ChlaError
from chla.settings import TableSettings
from chla.tables.table import as_text

#: Each row's cells, by its line in the file.
Rows: TypeAlias = Mapping[int, Sequence[str]]
#: Delimited text in UTF-8; rows whose numbers and dates are in chla's own spelling; or columns that have their names.
Contents: TypeAlias = bytes | Rows | pd.DataFrame

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".sb")
_OTHER_TABLES = (".xlsx", ".xlsm", ".xls", ".ods", ".html", ".htm", ".parquet")
_VECTORS = (".gpkg", ".shp", ".geojson", ".json", ".kml", ".kmz", ".gml", ".fgb", ".gdb", ".sqlite", ".mif")
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_RASTERS = (b"\x89HDF", b"CDF\x01", b"CDF\x02", b"II*\0", b"II+\0", b"MM\0*")
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]{0,200}?\br=["']([A-Z]{1,4}\d{1,9})["'][^<>]{0,200}(?<!/)>""")
_SEABASS_CODES = {"missing": "", "below_detection_limit": "below detection", "above_detection_limit": "> limit"}
_SEABASS_TIMES = ("date", "time", "year", "hour", "date_time")
#: For a field that SeaBASS rows lack, the two entries of the header that give it if they are equal.
_SEABASS_CONSTANTS = {
    "lat": ("south_latitude", "north_latitude"),
    "lon": ("west_longitude", "east_longitude"),
    "depth": ("measurement_depth", "measurement_depth"),
    "station": ("station", "station"),
}


def is_table(path: Path) -> bool:
    """Whether a path is named like text, a workbook or Parquet, or is a zip of text files."""
    members = _zipped_suffixes(path)
    return path.suffix.lower() in _TEXT + _OTHER_TABLES or (bool(members) and members <= set(_TEXT))


def is_vector(path: Path) -> bool:
    """Whether a path is named like a GIS layer, or is a zipped Shapefile."""
    return path.suffix.lower() in _VECTORS or ".shp" in _zipped_suffixes(path)


def has_outlines(path: Path) -> bool:
    """Whether a file has areas or lines rather than only points and tables. True of a file that cannot be read."""
    import geopandas  # Slow to import, and most tables are text.

    try:
        layers = geopandas.list_layers(path).dropna()["name"]
        first_features = (geopandas.read_file(path, layer=layer, rows=20, on_invalid="fix") for layer in layers)
        return any(features.geom_type.dropna().str.contains("Polygon|Line").any() for features in first_features)
    except (RuntimeError, ValueError):
        return True


def check_size(path: Path, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    """Refuse a table that is beyond the limits. `size` is in bytes, unzipped."""
    for count, limit, what in (
        (size / 2**20, 512, "MiB unzipped"),
        (rows, 2_000_000, "rows"),
        (columns, 20_000, "columns"),
        (rows * columns, 50_000_000, "cells"),
    ):
        if count > limit:
            raise ChlaError(f"{path}: is over the limit of {limit:,} {what}. Split it, or delete what is not needed.")


def check_archive(path: Path, archive: zipfile.ZipFile) -> None:
    check_size(path, sum(member.file_size for member in archive.infolist()))


def check_features(path: Path, count: int) -> None:
    """Refuse GeoJSON of which only `count` features were read. GDAL silently passes over one with a wrong type."""
    text = path.read_bytes() if path.suffix.lower().endswith("json") else b""
    if text.count(b'"geometry"') <= count:
        return
    with suppress(ValueError, KeyError, TypeError):  # GDAL reads other kinds of JSON too.
        features = json.loads(text)["features"]
        if len(features) > count:
            problem = f"only {count:,} of its {len(features):,} features can be read."
            raise ChlaError(f'{path}: {problem} Each needs "type": "Feature". Mend the file, or export it again.')


def contents_of(path: Path, settings: TableSettings) -> dict[str, Contents]:
    """Every worksheet, layer or zipped text in a file, by its name. That of a plain file is ''."""
    if path.is_dir() and not is_vector(path):
        raise ChlaError(f"{path}: is a folder, where a table is needed. Check the order of the arguments.")
    try:
        check_size(path, path.stat().st_size)
        if path.is_dir():
            return _layers(path)
        with path.open("rb") as file:
            start = file.peek(16)
            if start.startswith(b"PK\x03\x04"):
                return _unzipped(path, settings)
            if start.startswith(_OLD_EXCEL):
                return _worksheets(path, settings)
            if start.startswith(b"PAR1\x15"):
                return {"": _parquet(path)}
            if start.startswith(b"SQLite format 3") or is_vector(path):
                return _layers(path)
            if start.startswith(_RASTERS) or path.suffix == ".safetensors":
                raise ChlaError(f"{path}: is a scene, map or model, not a table. Check the order of the arguments.")
            return _texts(path, file, settings.encoding, "")
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, pa.ArrowException) as error:
        raise ChlaError(f"{path}: is damaged or locked ({error}). Save or download it again.") from error
    except OSError as error:
        raise ChlaError(f"{path}: cannot be read ({error.strerror or error}). Check the path.") from error


def _unzipped(path: Path, settings: TableSettings) -> dict[str, Contents]:
    with zipfile.ZipFile(path) as archive:
        check_archive(path, archive)
        if is_vector(path):
            return _layers(path)
        if {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
            _check_extent(path, archive)
            return _worksheets(path, settings)
        contents: dict[str, Contents] = {}
        for name, suffix in _suffixes(archive).items():
            if suffix in _TEXT:
                contents |= _texts(path, archive.open(name), settings.encoding, name)
        return contents


def _suffixes(archive: zipfile.ZipFile) -> dict[str, str]:
    files = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
    return {name: PurePosixPath(name).suffix.lower() for name in files}


def _zipped_suffixes(path: Path) -> set[str]:
    if path.suffix.lower() == ".zip":
        # Whichever reader gets a damaged file says what is wrong with it.
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            return set(_suffixes(archive).values())
    return set()


def _check_extent(path: Path, archive: zipfile.ZipFile) -> None:
    """Refuse a worksheet whose filled cells span too much. One stray cell makes the reader allocate all before it."""
    for member in archive.infolist():
        if cells := _FILLED_CELL.findall(archive.read(member)):  # Such as AB12, row by row.
            last_column = max({cell.rstrip(b"0123456789").rjust(4) for cell in cells}).strip()
            columns = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(last_column)))
            check_size(path, rows=int(re.sub(rb"\D", b"", cells[-1])), columns=columns)


def _worksheets(path: Path, settings: TableSettings) -> dict[str, Contents]:
    """Those that are visible or asked for."""
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            return {
                sheet.name: _worksheet_rows(path, book, sheet.name)
                for sheet in book.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet
                and (sheet.visible == SheetVisibleEnum.Visible or sheet.name in settings.worksheet)
            }
    except CalamineError as error:
        remedy = "Open it and save it as .xlsx, without a password."
        raise ChlaError(f"{path}: cannot be read as a workbook ({error}). {remedy}") from error


def _worksheet_rows(path: Path, book: CalamineWorkbook, name: str) -> Rows:
    """A merged cell's value is repeated over its range."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges or []
    except MergedCellsNotSupported:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        merged = []
    check_size(path, rows=sheet.total_height, columns=sheet.total_width)
    rows = [[as_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, right) in merged:
        for row in rows[top : bottom + 1]:
            row[left : right + 1] = rows[top][left : left + 1] * len(row[left : right + 1])
    return dict(enumerate(rows, 1))


def _parquet(path: Path) -> pd.DataFrame:
    """Columns keep Arrow's types, to be written again as they came."""
    with pyarrow.parquet.ParquetFile(path) as file:
        check_size(path, rows=file.metadata.num_rows, columns=file.metadata.num_columns)
        schema = file.schema_arrow
        # pandas would take a blank in Arrow's categories for the last of them, so those become its own.
        kept = {kind: pd.ArrowDtype(kind) for kind in schema.types if not pa.types.is_dictionary(kind)}
        frame = file.read().to_pandas(types_mapper=kept.get, ignore_metadata=True)
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict):  # pandas stores evenly spaced labels as their range, and not as a column.
            labels = pd.RangeIndex(index["start"], index["stop"], index["step"], name=index["name"])
            frame.index = labels if len(labels) == len(frame) else frame.index
    if b"geo" not in (schema.metadata or {}):
        return frame
    import geopandas

    shapes = geopandas.read_parquet(path).geometry.array
    return geopandas.GeoDataFrame(frame.assign(**{"GeoParquet shapes": shapes}), geometry="GeoParquet shapes")


def _layers(path: Path) -> dict[str, Contents]:
    import geopandas
    import pyogrio

    # GDAL drops the zone of a GeoJSON time that has no seconds.
    options = {"DATE_AS_STRING": "YES"} if path.suffix.lower().endswith("json") else {}
    layers = {}
    try:
        names = geopandas.list_layers(path)["name"]
        for name in names:
            info = pyogrio.read_info(path, layer=name)
            check_size(path, rows=info["features"], columns=len(info["fields"]))
            features = geopandas.read_file(path, layer=name, **options)
            check_features(path, len(features))
            layers[name if len(names) > 1 else ""] = features
    except (RuntimeError, ValueError) as error:
        raise ChlaError(f"{path}: cannot be read as a layer ({error}). Export it as GeoPackage.") from error
    return layers


def _texts(path: Path, file: IO[bytes], encoding: str, name: str) -> dict[str, Contents]:
    """The tables in a text file: delimited, SeaBASS, or a web page."""
    try:
        with io.TextIOWrapper(file, encoding) as text:
            utf8 = _as_utf8(path, text)
    except UnicodeError:
        raise ChlaError(
            f"{path}: is not {encoding.upper()} text. Name its encoding, such as --encoding cp1252 (Excel on Windows) "
            "or --encoding utf-16, or save it as 'CSV UTF-8'."
        ) from None
    if re.match(rb"(?i)\s*/begin_header", utf8):
        return {name: _seabass_rows(path, utf8.decode())}
    if re.match(rb"\s*<", utf8) and re.search(rb"(?i)<table", utf8):
        return _html_tables(path, utf8.decode())
    return {name: utf8}


def _as_utf8(path: Path, text: IO[str]) -> bytes:
    """Read in parts, so that a long file is refused at its limit, and is never held as Python's text."""
    utf8 = io.BytesIO()
    line_ends = 0
    while part := text.read(1 << 20):
        if "\0" in part and part.count("\0") > len(part) / 4:
            raise UnicodeError  # It is UTF-16. Fewer are the padding of a fixed-width export.
        line_ends += part.count("\n")
        check_size(path, rows=line_ends - 1)
        utf8.write(part.replace("\0", "").replace("\ufeff", "").encode())
    return utf8.getvalue().rstrip(b"\n")


def _seabass_rows(path: Path, text: str) -> Rows:
    """NASA's format (https://seabass.gsfc.nasa.gov/wiki/metadataheaders). What holds for all rows becomes columns."""
    parts = re.split(r"(?im)^ */end_header.*", text, maxsplit=1)
    # A value may end in a unit, as [DEG], and a comment.
    entries = re.findall(r"(?m)^ */(\w+) *= *(.*?) *(?:\[\w*\])?[ \t]*(?:!.*)?$", parts[0])
    header = {key.lower(): value for key, value in entries}
    fields = [name.strip() for name in header.get("fields", "").rstrip(",").split(",")]
    units = [name.strip() for name in header.get("units", "").rstrip(",").split(",")]
    if len(parts) < 2 or len(fields) != len(units) or not fields[0]:
        raise ChlaError(f"{path}: its SeaBASS header needs /fields, one of /units for each, and /end_header. Mend it.")
    check_size(path, rows=text.count("\n"), columns=len(fields))
    codes = {_comparable(header[key]): meaning for key, meaning in _SEABASS_CODES.items() if key in header}
    constants = _seabass_constants(header, {field.lower() for field in fields})
    names = [
        field if field.lower() in _SEABASS_TIMES or unit.lower() == "none" else f"{field} ({unit})"
        for field, unit in zip(fields, units, strict=True)
    ]
    rows = {0: [*names, *constants]}
    for number, line in enumerate(map(str.strip, parts[1].split("\n")), parts[0].count("\n") + 1):
        if line and not line.startswith("!"):
            cells = line.rstrip(",").split(",") if header.get("delimiter", "").lower() == "comma" else line.split()
            if len(cells) != len(fields):
                raise ChlaError(f"{path}, line {number}: has {len(cells)} values for {len(fields)} fields. Mend it.")
            rows[number] = [*(codes.get(_comparable(cell), cell) for cell in cells), *constants.values()]
    return rows


def _seabass_constants(header: dict[str, str], fields: set[str]) -> dict[str, str]:
    known = {key: value for key, value in header.items() if value.upper() != "NA" and value != header.get("missing")}
    constants = {"timezone": "UTC"}
    for field, (first, last) in _SEABASS_CONSTANTS.items():
        if field not in fields and first in known and _comparable(known[first]) == _comparable(known.get(last, "")):
            constants[field] = known[first]
    if not fields & {"date", "year", "date_time"} and known.get("start_date", "") == known.get("end_date", "?"):
        constants["date"] = known["start_date"]
        if not fields & {"time", "hour"} and known.get("start_time", "")[:2] == known.get("end_time", "?")[:2]:
            constants["time"] = known.get("start_time", "")
    return constants


def _comparable(text: str) -> float | str:
    """What to compare a cell by: -999.0 is the code -999."""
    try:
        return float(text)
    except ValueError:
        return text.strip()


def _html_tables(path: Path, page: str) -> dict[str, Contents]:
    """Each table of a web page, which many data portals hand out under the name .xls, as text with tabs."""
    if re.search(r"<(?:ss:)?Workbook\b", page):
        raise ChlaError(f"{path}: is an Excel 2003 XML file. Open it and save it as .xlsx.")
    check_size(path, columns=max(map(int, re.findall(r"(?i)(?:row|col)span\W+(\d{1,9})", page)), default=1))
    # Headings become ordinary cells, as the header is found in the same way for every format.
    page = re.sub(r"(?i)(</?t)h(ead)?\b", lambda tag: tag[1] + ("body" if tag[2] else "d"), page)
    from_first_table = io.StringIO(page[page.lower().index("<table") :])
    as_strings: dict = defaultdict(lambda: str)
    try:
        tables = pd.read_html(
            from_first_table, flavor="lxml", thousands=None, keep_default_na=False, converters=as_strings
        )
    except (ValueError, SyntaxError) as error:
        raise ChlaError(f"{path}: cannot be read as a web page ({error}). Open it and save it as .xlsx.") from error
    texts = [table.to_csv(sep="\t", header=False, index=False, lineterminator="\n") for table in tables]
    return {f"table {number}" if len(texts) > 1 else "": text.encode() for number, text in enumerate(texts, 1)}

"""From a file or a DataFrame to its tables. A file's format is told by what it holds."""

import re
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import TypeAlias

import pandas as pd
import shapely
from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from chla.errors import ChlaError
from chla.geography import WGS84
from chla.settings import TableSettings
from chla.tables.grid import CellGrid, HeaderScore, check_archive, check_size, distinct, table_in
from chla.tables.table import TEXT, Table, as_text, listed
from chla.tables.text import text_grids
from chla.tables.vocabulary import plain

#: What a table can be read from.
TableSource: TypeAlias = str | Path | pd.DataFrame

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".sb")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_VECTORS = (".gpkg", ".shp", ".geojson", ".json", ".kml", ".kmz", ".gml", ".fgb", ".gdb", ".sqlite", ".mif")
_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_SQLITE = b"SQLite format 3"
_RASTERS = (b"\x89HDF", b"CDF\x01", b"CDF\x02", b"II*\0", b"II+\0", b"MM\0*")
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]{0,200}?\br=["']([A-Z]{1,4})(\d{1,9})["'][^<>]{0,200}(?<!/)>""")


class NoHeaderError(ChlaError):
    """A file that is not the kind of table that was asked for."""


def read_table(
    source: TableSource,
    is_header: HeaderScore,
    expected: str,
    settings: TableSettings | None = None,
    argument: str = "table",
) -> Table:
    """Read a DataFrame, or the one table of a file. The arguments are those of `read_tables`."""
    settings = settings or TableSettings()
    tables = asked_for(read_tables(source, is_header, expected, settings, argument), settings)
    if len(tables) > 1:
        names = listed(table.name for table in tables)
        raise ChlaError(f"{source}: has several tables ({names}). Choose one with --worksheet.")
    return tables[0]


def read_tables(
    source: TableSource, score: HeaderScore, expected: str, settings: TableSettings, argument: str = "table"
) -> list[Table]:
    """Read each worksheet or layer that has a header. There is at least one. Titles and empty rows are passed over.

    Args:
        score: Recognises the header among the first rows.
        expected: What the header must have, for the message when there is none.
        argument: What messages call a DataFrame.
    """
    if isinstance(source, pd.DataFrame):
        table = _frame_table(source, argument, settings)
        if not score(list(table.cells.columns)):
            raise NoHeaderError(f"{argument}: needs {expected}, but has {listed(source.columns)}. Name the columns so.")
        return [table]
    path = Path(source)
    found = [table_in(path, grid, score, settings) for grid in _grids(path, score, settings)]
    if not any(found):
        raise NoHeaderError(
            f"{path}: has no header row with {expected}. Name the columns so, "
            "and in a text file separate them by commas, semicolons or tabs."
        )
    return [table for table in found if table]


def asked_for(tables: list[Table], settings: TableSettings) -> list[Table]:
    """The tables that the settings name, or all if they name none or the file has no named parts."""
    by_name = {plain(table.name): table for table in tables}
    if not settings.worksheet or list(by_name) == [""]:
        return tables
    if unknown := [name for name in settings.worksheet if plain(name) not in by_name]:
        names = listed(table.name for table in tables)
        raise ChlaError(f'{tables[0].path}: has no such table as "{unknown[0]}". Give --worksheet one of: {names}.')
    return [by_name[name] for name in dict.fromkeys(map(plain, settings.worksheet))]


def _frame_table(frame: pd.DataFrame, argument: str, settings: TableSettings) -> Table:
    """Numeric columns stay numbers, and the rest become text. A named index, such as of dates, counts as a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    cells = frame.reset_index(levels) if levels else frame
    cells = _with_point_columns(cells.reset_index(drop=True))
    cells.columns = distinct(str(name).strip() for name in cells.columns)
    for name, column in cells.items():
        if column.dtype.kind not in "fiu":
            cells[name] = pd.Series(map(as_text, column), cells.index, TEXT)
    return Table(argument, cells, settings, typed=True, frame_index=frame.index)


def is_table(path: Path) -> bool:
    """Whether a path is named like text or a workbook, or is a zip of text files."""
    members = _zipped_suffixes(path)
    return path.suffix.lower() in (*_TEXT, *_WORKBOOKS, ".html", ".htm") or (bool(members) and members <= set(_TEXT))


def is_vector(path: Path) -> bool:
    """Whether a path is named like a GIS layer, or is a zipped Shapefile."""
    return path.suffix.lower() in _VECTORS or ".shp" in _zipped_suffixes(path)


def _grids(path: Path, score: HeaderScore, settings: TableSettings) -> list[CellGrid]:
    """Every worksheet, layer or text table in a file."""
    try:
        if path.is_dir() and is_vector(path):
            return _vector_grids(path)
        if path.is_dir():
            raise ChlaError(f"{path}: is a folder, where a table is needed. Check the order of the arguments.")
        check_size(path, path.stat().st_size)
        with path.open("rb") as file:
            start = file.read(len(_SQLITE))
            if start.startswith(_ZIP):
                return _zipped_grids(path, score, settings)
            if start.startswith(_OLD_EXCEL):
                return _workbook_grids(path, settings.worksheet)
            if start == _SQLITE or is_vector(path):
                return _vector_grids(path)
            if start.startswith(_RASTERS) or path.suffix == ".safetensors":
                raise ChlaError(f"{path}: is a scene, map or model, not a table. Check the order of the arguments.")
            file.seek(0)
            return text_grids(path, file, settings.encoding, score)
    except OSError as error:
        raise ChlaError(f"{path}: cannot be read ({error.strerror or error}). Check the path.") from error


def _zipped_grids(path: Path, score: HeaderScore, settings: TableSettings) -> list[CellGrid]:
    try:
        with zipfile.ZipFile(path) as archive:
            check_archive(path, archive)
            if is_vector(path):
                return _vector_grids(path)
            if {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
                _check_extent(path, archive)
                return _workbook_grids(path, settings.worksheet)
            grids = []
            for name in _members(archive):
                if PurePosixPath(name).suffix.lower() in _TEXT:
                    with archive.open(name) as file:
                        grids += text_grids(path, file, settings.encoding, score, name)
            return grids
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ChlaError(f"{path}: is damaged or locked ({error}). Save or download it again.") from error


def _members(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]


def _zipped_suffixes(path: Path) -> set[str]:
    if path.suffix.lower() != ".zip":
        return set()
    try:
        with zipfile.ZipFile(path) as archive:
            return {PurePosixPath(name).suffix.lower() for name in _members(archive)}
    except (OSError, zipfile.BadZipFile):
        return set()  # Whichever reader gets the file says what is wrong with it.


def _check_extent(path: Path, archive: zipfile.ZipFile) -> None:
    """Refuse worksheets whose filled cells span too much. One stray cell makes the reader allocate all before it."""
    cells = 0
    for member in archive.infolist():
        rows = columns = 0
        tail = b""
        with archive.open(member) as file:
            while chunk := file.read(1 << 20):
                if found := _FILLED_CELL.findall(tail + chunk):
                    letters, numbers = zip(*found, strict=True)
                    rows = max(rows, *map(int, set(numbers)))
                    columns = max(columns, *map(_column_number, set(letters)))
                    check_size(path, rows=rows, columns=columns, other_cells=cells)
                tail = chunk[-500:]
        cells += rows * columns


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _workbook_grids(path: Path, asked_for: tuple[str, ...]) -> list[CellGrid]:
    """The worksheets that are visible or asked for. A merged cell's value is repeated over its range."""
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            return [
                _worksheet_grid(path, book, sheet.name)
                for sheet in book.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet
                and (sheet.visible == SheetVisibleEnum.Visible or sheet.name in asked_for)
            ]
    except CalamineError as error:
        raise ChlaError(
            f"{path}: cannot be read as a workbook ({error}). Open it and save it as .xlsx, without a password."
        ) from error


def _worksheet_grid(path: Path, book: CalamineWorkbook, name: str) -> CellGrid:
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
    return CellGrid.of(dict(enumerate(rows, 1)), name, typed=True)


def has_outlines(path: Path) -> bool:
    """Whether a file has areas or lines rather than only points and tables. True of a file that cannot be read."""
    import geopandas

    try:
        layers = geopandas.list_layers(path).dropna()["name"]
        first_features = (geopandas.read_file(path, layer=layer, rows=20, on_invalid="fix") for layer in layers)
        return any((shapely.get_dimensions(features.geometry) > 0).any() for features in first_features)
    except (RuntimeError, ValueError):
        return True


def _vector_grids(path: Path) -> list[CellGrid]:
    """Each layer's attributes, and the position of each feature that is one point. Lines count features."""
    import geopandas  # Slow to import, and most tables are text.
    import pyogrio

    try:
        layers = [name for name, _ in pyogrio.list_layers(path)]
        for layer in layers:
            info = pyogrio.read_info(path, layer=layer)
            check_size(path, rows=info["features"], columns=len(info["fields"]))
        # GDAL drops the zone of a GeoJSON time that has no seconds.
        options = {"DATE_AS_STRING": "YES"} if path.suffix.lower().endswith("json") else {}
        return [
            _layer_grid(geopandas.read_file(path, layer=layer, **options), layer if len(layers) > 1 else "")
            for layer in layers
        ]
    except (RuntimeError, ValueError) as error:
        raise ChlaError(f"{path}: cannot be read as a layer ({error}). Export it as GeoPackage.") from error


def _layer_grid(features: pd.DataFrame, name: str) -> CellGrid:
    frame = _with_point_columns(features)
    # Through its shortest spelling, a float32 of 0.1 stays 0.1.
    frame = frame.apply(lambda column: column.astype(str).astype(float) if column.dtype == "float32" else column)
    rows = [list(map(as_text, row)) for row in frame.to_numpy(object)]
    return CellGrid.of(dict(enumerate([list(frame.columns), *rows])), name, typed=True)


def _with_point_columns(features: pd.DataFrame) -> pd.DataFrame:
    """A GeoDataFrame's attributes, with the position of each feature that is one point. A DataFrame stays as it is."""
    geometry_column = getattr(features, "active_geometry_name", None)
    if geometry_column is None:
        return pd.DataFrame(features)
    shapes = features[geometry_column]
    attributes = pd.DataFrame(features.drop(columns=geometry_column))
    points = shapes[shapes.geom_type.isin(["Point", "MultiPoint"]) & (shapes.count_coordinates() == 1)]
    if points.empty:
        return attributes
    if shapes.crs is None:
        return attributes.join(points.get_coordinates().add_prefix("geometry "))
    degrees = points.to_crs(WGS84).get_coordinates()
    return attributes.join(degrees.set_axis(["geometry longitude", "geometry latitude"], axis=1))

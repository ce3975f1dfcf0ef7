"""From a file or a DataFrame to its tables: finding the header, and the rows under it."""

import csv
import io
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from chla.errors import ChlaError
from chla.settings import TableSettings
from chla.tables.formats import Rows, check_size, contents_of
from chla.tables.table import ANOTHER_TABLE, TEXT, Table, as_text, listed
from chla.tables.vocabulary import concentration_unit, is_term, plain

#: What a table can be read from.
TableSource: TypeAlias = str | Path | pd.DataFrame
#: How much a row looks like the wanted header. Zero or False is not at all.
HeaderScore: TypeAlias = Callable[[list[str]], int]

_LINES_BEFORE_HEADER = 300
_CONTENT = r"[^\s\p{Z}`-]"  # Some exports draw a line of hyphens, and pasted text may bring its fence.
_VALUE = re.compile(r"\s*(?!1/[a-z])[<>+-]?[.,]?\d")


class NoHeaderError(ChlaError):
    """A file that is not the kind of table that was asked for."""


class _Header(NamedTuple):
    merit: tuple[int, ...]  # Score, whether it is one row, width, and earliness. The greatest is the likeliest.
    names: list[str]
    title: list[list[str]]  # The rows above it.
    end: int  # How many rows it and its title take.


#: A header, the cells under each of its names (null beyond the end of a short row), and each row's line.
_Split: TypeAlias = tuple[_Header, list[pa.ChunkedArray], np.ndarray]


def read_table(
    source: TableSource,
    is_header: HeaderScore,
    expected: str,
    settings: TableSettings | None = None,
    argument: str = "table",
) -> Table:
    """Read a DataFrame, or the one table of a file. The arguments are those of `read_tables`."""
    tables = asked_for(read_tables(source, is_header, expected, settings or TableSettings(), argument))
    if len(tables) > 1:
        names = listed(table.name for table in tables)
        raise ChlaError(f"{source}: has several tables ({names}). Choose one with --worksheet.")
    return tables[0]


def read_tables(
    source: TableSource, score: HeaderScore, expected: str, settings: TableSettings, argument: str = "table"
) -> list[Table]:
    """Read each worksheet or layer that has a header. There is at least one. Titles and empty rows are passed over.

    Args:
        expected: What the header must have, for the message when there is none.
        argument: What messages call a DataFrame.
    """
    if isinstance(source, pd.DataFrame):
        if table := _frame_table(source, score, settings, argument):
            return [_checked(table, score)]
        raise NoHeaderError(f"{argument}: needs {expected}, but has {listed(source.columns)}. Name the columns so.")
    path = Path(source)
    tables = []
    for name, contents in contents_of(path, settings).items():
        if isinstance(contents, pd.DataFrame):
            cells = _frame_cells(contents, first_line=1)
            if score(list(cells)):
                tables.append(Table(path, cells, settings, name, typed=True))
            continue
        found = _split_text(path, contents, score) if isinstance(contents, bytes) else _split(path, contents, score)
        if found:
            header, columns, lines = found
            cells, empty_lines = _filled_cells(header.names, columns, lines, score)
            tables.append(Table(path, cells, settings, name, header.title, isinstance(contents, dict), empty_lines))
    if not tables:
        remedy = "Name the columns so, and in a text file separate them by commas, semicolons or tabs."
        raise NoHeaderError(f"{path}: has no header row with {expected}. {remedy}")
    return [_checked(table, score) for table in tables]


def _checked(table: Table, score: HeaderScore) -> Table:
    """Refuse a table with another above or below it, whose rows would be lost or read under the wrong headers."""
    names = list(map(plain, table.cells))
    for row, below in pairwise(table.title):
        if score(row) and len(set(map(plain, row)) & set(names)) > len(names) / 2 and any(map(_VALUE.match, below)):
            raise table.refusal(f"the header {listed(table.cells, 5)} {ANOTHER_TABLE}")
    lines = table.repeated_headers()
    for line, *cells in table.cells.loc[lines].map(as_text).itertuples(name=None) if len(lines) else ():
        if score(cells) and not all(map(str.startswith, names, map(plain, cells))):
            raise table.error(table.cells.columns[0], line, ANOTHER_TABLE)
    return table


def asked_for(tables: list[Table]) -> list[Table]:
    """The tables that their settings name, or all if those name none or the file has no named parts."""
    wanted = tables[0].settings.worksheet
    by_name = {plain(table.name): table for table in tables}
    if not wanted or list(by_name) == [""]:
        return tables
    if unknown := [name for name in wanted if plain(name) not in by_name]:
        names = listed(table.name for table in tables)
        raise ChlaError(f'{tables[0].path}: has no such table as "{unknown[0]}". Give --worksheet one of: {names}.')
    return [by_name[name] for name in dict.fromkeys(map(plain, wanted))]


def _frame_table(frame: pd.DataFrame, score: HeaderScore, settings: TableSettings, argument: str) -> Table | None:
    """The header is the columns' names or, where pandas took a sheet's title for those, one of the first rows."""
    cells = _frame_cells(frame, first_line=0)
    if score(list(cells)):
        return Table(argument, cells, settings, typed=True, frame_index=frame.index)
    rows = {-1: [re.sub(r"^Unnamed: \d+$", "", str(name)) for name in frame.columns]}
    below = enumerate(list(map(as_text, row)) for row in frame.itertuples(index=False))
    rows.update(islice(below, _LINES_BEFORE_HEADER))
    has_header = any(map(score, rows.values()))  # If not, a long frame is refused without being spelt out.
    found = has_header and _split(Path(argument), rows | dict(below), score)
    if not found:
        return None
    header, columns, lines = found
    cells, _ = _filled_cells(header.names, columns, lines, score)
    return Table(argument, cells, settings, title=header.title, typed=True, frame_index=frame.index)


def _frame_cells(frame: pd.DataFrame, first_line: int) -> pd.DataFrame:
    """Numbers, categories and Arrow's columns stay as they are, and the rest become text. A named index is a column."""
    levels = [name for name in frame.index.names if name not in (None, *frame) and frame.index.names.count(name) == 1]
    cells = frame.reset_index(levels) if levels else frame.copy(deep=False)
    cells.index = pd.RangeIndex(first_line, first_line + len(cells))
    if geometries := [name for name, dtype in cells.dtypes.items() if dtype.name == "geometry"]:
        import geopandas  # A merge gives a plain DataFrame, whose geometry still has its CRS.

        active = getattr(cells, "active_geometry_name", None)
        geometry = active if active in geometries else geometries[0]
        shapes = geopandas.GeoSeries(cells[geometry])
        points = shapes[shapes.geom_type.isin(["Point", "MultiPoint"]) & (shapes.count_coordinates() == 1)]
        positions = points.get_coordinates() if points.crs is None else points.to_crs(4326).get_coordinates()
        positions.columns = ["x", "y"] if points.crs is None else ["longitude", "latitude"]
        positions = positions.dropna(axis=1, how="all").add_prefix("geometry ")
        cells = cells.drop(columns=geometry).assign(**positions)
    cells = pd.DataFrame(cells)
    cells.columns = _distinct([str(name).strip() for name in cells.columns])
    for name, column in cells.items():
        is_number = column.dtype.kind in "fiu" and not isinstance(column.dtype, pd.SparseDtype)
        is_category = column.dtype == "category" and column.cat.categories.inferred_type not in ("interval", "mixed")
        if not (is_number or is_category or isinstance(column.dtype, pd.ArrowDtype)):
            cells[name] = pd.Series(map(as_text, column), cells.index, TEXT)
    return cells


def _split_text(path: Path, utf8: bytes, score: HeaderScore) -> _Split | None:
    """Split at the separator that gives the best header."""
    text = io.TextIOWrapper(io.BytesIO(utf8), "utf-8")
    first_lines = list(islice(text, _LINES_BEFORE_HEADER))
    headers = {}
    for separator in ",;\t|":
        first_rows: list[list[str]] = []
        with suppress(csv.Error):  # With the wrong separator, a long line is one overlong cell.
            first_rows.extend(csv.reader(first_lines, delimiter=separator, skipinitialspace=True))
        if header := _find_header(first_rows, score):
            headers[separator] = header
    if not headers:
        return None
    separator, header = max(headers.items(), key=lambda pair: pair[1].merit)
    lines = np.arange(header.end, utf8.count(b"\n") + 1) + 1
    check_size(path, rows=len(lines), columns=len(header.names))

    # Arrow splits several times as fast as Python, but only if each line is one whole row without padding.
    names = [str(number) for number in range(len(header.names))]
    with suppress(pa.ArrowInvalid):
        columns = pyarrow.csv.read_csv(
            pa.BufferReader(utf8),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=header.end, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        ).columns
        has_open_quote = any(line.count('"') % 2 for line in first_lines[: header.end]) or utf8.count(b'"') % 2
        is_padded = any(pc.any(pc.starts_with(column, " ")).as_py() for column in columns)
        if len(columns[0]) == len(lines) and not has_open_quote and not is_padded:
            return header, columns, lines

    text.seek(0)
    # Strict, as an unclosed quotation mark would otherwise swallow the rows after it.
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    rows = {}
    line = 1
    try:
        for row in reader:
            rows[line] = tuple(row)  # The garbage collector would search lists again and again.
            line = reader.line_num + 1
    except csv.Error as error:
        remedy = "Look for an unclosed quotation mark."
        raise ChlaError(f"{path}, line {line}: is not valid CSV ({error}). {remedy}") from error
    return _split(path, rows, score)


def _split(path: Path, rows: Rows, score: HeaderScore) -> _Split | None:
    header = _find_header([list(row) for row in islice(rows.values(), _LINES_BEFORE_HEADER)], score)
    if not header:
        return None
    width = len(header.names)
    body = dict(islice(rows.items(), header.end, None))
    # A separator too many pushes a number into a last column of blanks or words, and only a blank beyond it.
    last_cells = [row[-1] for row in body.values() if len(row) == width]
    ends_in_words = bool(last_cells) and not any(map(_VALUE.match, last_cells))
    for line, row in body.items():
        if len(row) > width and (any(map(str.strip, row[width:])) or (ends_in_words and _VALUE.match(row[width - 1]))):
            remedy = "Put quotation marks around cells that contain the separator."
            raise ChlaError(f"{path}, line {line}: has {len(row)} cells, but the header has {width}. {remedy}")
    headed_columns = islice(zip_longest(header.names, *body.values()), width)
    return header, [pa.chunked_array([column[1:]], pa.string()) for column in headed_columns], np.array(list(body), int)


def _find_header(rows: list[list[str]], score: HeaderScore) -> _Header | None:
    """The row that scores best, the widest and then the first of equals, with any units above or below it."""
    candidates = []
    for number, row in enumerate(rows):
        width = len({cell.strip() for cell in row} - {""})
        candidates.append(_Header((score(row), 1, width, -number), row, rows[:number], number + 1))
        if number and width > 1 and not any(map(_VALUE.match, row)) and len(rows[number - 1]) == len(row):
            # A heading that spans both rows leaves the lower one blank.
            names = [lower if lower.strip() else upper for upper, lower in zip(rows[number - 1], row, strict=True)]
            candidates.append(_Header((score(names), 0, width, -number), names, rows[: number - 1], number + 1))
    best = max(candidates, default=None)
    if not best or not best.merit[0]:
        return None
    names = [name.strip() for name in best.names]
    below = rows[best.end] if best.end < len(rows) else []
    subheadings = [cell for cell, name in zip(below, names, strict=False) if "unit" not in name.lower()]
    has_subheadings = any(_is_unit(cell) or is_term("subheading", cell.strip(" ()[]")) for cell in subheadings)
    if has_subheadings and not any(map(_VALUE.match, below)):
        return best._replace(names=_with_subheadings(names, below), end=best.end + 1)
    above = best.title[-1] if best.title else []
    if len(above) == len(names) and len(set(above)) > 1:
        names = _with_subheadings(names, [cell if _is_unit(cell) else "" for cell in above])
    return best._replace(names=names)


def _is_unit(cell: str) -> bool:
    return len(cell) < 16 and ":" not in cell and bool(concentration_unit(cell))


def _with_subheadings(names: list[str], row: list[str]) -> list[str]:
    pairs = zip_longest(names, [cell.strip(" ()[]") for cell in row[: len(names)]], fillvalue="")
    return [f"{name} ({extra})" if name and extra not in ("", name) else name or extra for name, extra in pairs]


def _filled_cells(
    names: list[str], columns: list[pa.ChunkedArray], lines: np.ndarray, score: HeaderScore
) -> tuple[pd.DataFrame, list[int]]:
    """The cells without empty rows or empty, unheaded columns; and the lines of the empty rows among the others."""
    is_full_width = columns[-1].is_valid().to_numpy()
    is_kept = np.zeros(len(lines), bool)
    for column in columns:
        if not is_kept.all():  # The first column settles most rows, so the others cost little.
            has_content = pc.match_substring_regex(column.filter(~is_kept), _CONTENT)
            is_kept[~is_kept] = has_content.fill_null(False).to_numpy()
    if all(score([name]) for name in names):
        # Where every column is a value, a row of blanks is a missing record, and dropping it would shift the rest.
        is_kept |= is_full_width
    is_inner = np.maximum.accumulate(is_kept) & np.maximum.accumulate(is_kept[::-1])[::-1]
    is_empty = is_inner & is_full_width & ~is_kept
    if not is_kept.all():
        columns = [column.filter(is_kept) for column in columns]
    filled = [pd.arrays.ArrowExtensionArray(column.fill_null("")) for column in columns]
    used = [number for number, name in enumerate(names) if name or (filled[number] != "").any()]
    by_name = zip(_distinct([names[number] for number in used]), used, strict=True)
    return pd.DataFrame({name: filled[number] for name, number in by_name}, lines[is_kept]), lines[is_empty].tolist()


def _distinct(headers: list[str]) -> list[str]:
    """Repeats of a header, told apart by trailing spaces."""
    return [header + " " * headers[:place].count(header) for place, header in enumerate(headers)]

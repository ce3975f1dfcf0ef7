"""Which of a file's tables hold samples, which holds their sites, and what their titles say of every row."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import pandas as pd

from chla.errors import ChlaError
from chla.samples.chlorophyll import has_chlorophyll
from chla.samples.positions import has_positions
from chla.samples.results import title_unit
from chla.samples.terms import measurement_named
from chla.samples.times import has_dates
from chla.settings import SheetSettings
from chla.tables import roles
from chla.tables.reading import TableSource, asked_for, read_tables
from chla.tables.table import TEXT, Table, listed
from chla.tables.vocabulary import plain

_TELLING = (*roles.DESCRIPTIVE, roles.PARAMETER, roles.VALUE, roles.POINT)
_NOT_SURFACE = r"(bottom|hypolimnion|scum|(field )?blanks?)( samples?| water)?"
_OF_SITES = ("lat", "lon", "easting", "northing", "site", "lake")
_POSITION = (roles.LATITUDE, roles.LONGITUDE, roles.EASTING, roles.NORTHING)
# A bare 'Date' or 'Depth' in a title may be that of the report, or of the lake.
_OTHERS = (roles.CRS, roles.ZONE, roles.LAKE, roles.SITE, roles.DATE.strictly(), roles.DEPTH.strictly())
_FULL_ROLES = {"date": roles.DATE, "depth": roles.DEPTH}


def samples_and_sites(source: TableSource, settings: SheetSettings) -> tuple[Table, Table | None]:
    """The table of samples, and that of sites if the settings name one or the samples need one beside them."""
    tables = read_tables(source, _scorer(settings), "a date and chla (--column gives other names)", settings, "samples")
    chosen = asked_for(tables, settings)
    if not settings.worksheet:
        for test in (has_chlorophyll, lambda table: not table.cells.empty, has_dates):
            chosen = list(filter(test, chosen)) or chosen
    samples = _joined([_with_title_columns(table) for table in chosen], asked=bool(settings.worksheet))
    undated = [table.name for table in tables if has_chlorophyll(table) and not has_dates(table)]
    if undated and has_dates(samples) and not settings.worksheet:
        samples.notes.append(f"Not read, for lack of dates: {listed(undated)}.")
    if settings.sites:
        tables = read_tables(settings.sites, _scorer(settings), "site, lat and lon", settings)
    elif settings.position or has_positions(_own_columns(samples)):
        return samples, None
    else:
        tables = [table for table in tables if not any(table is other for other in chosen)]
    sites = [table for table in map(_own_columns, tables) if has_positions(table)]
    if len(sites) > 1:
        raise ChlaError(
            f"{sites[0].path}: has several tables of positions ({listed(table.name for table in sites)}). "
            "Save that of the sites as a file of its own, and give it as --sites."
        )
    if not sites and settings.sites:
        raise ChlaError(f"{settings.sites}: has no coordinates. Head them lat and lon, or name them with --column.")
    return (_own_columns(samples), sites[0]) if sites else (samples, None)


def _scorer(settings: SheetSettings) -> Callable[[list[str]], int]:
    """Counts the kinds of column that a row names. One alone may be a title."""
    chosen = {plain(pair.partition("=")[2]) for pair in settings.column} - {""}

    @cache
    def meaning(cell: str) -> str:
        if plain(cell) in chosen:
            return cell
        if not any(map(str.isalpha, cell[:200])):
            return ""
        if measurement_named(cell) is not None:
            return "chla"
        return next((role.name for role in _TELLING if role.fits(cell)), "")

    def score(row: list[str]) -> int:
        count = len(set(map(meaning, row)) - {""})
        return count if count > 1 else 0

    return score


def _own_columns(table: Table) -> Table:
    """The table without the --column choices for sites that are meant for the other table."""
    headers = {"", *map(plain, table.cells.columns)}
    kept = []
    for choice in table.settings.column:
        role, _, header = choice.partition("=")
        if role.strip().lower() not in _OF_SITES or plain(header) in headers:
            kept.append(choice)
    return replace(table, settings=table.settings.model_copy(update={"column": tuple(kept)}))


def _joined(tables: list[Table], asked: bool) -> Table:
    """Worksheets with the same headers, such as one a year, as one table. Its lines read '5 of 2021'."""
    first = tables[0]
    names = listed(table.name for table in tables)
    if len(tables) == 1:
        return first
    if any(set(table.cells.columns) != set(first.cells.columns) for table in tables):
        remedy = "Give them the same headers, or read one at a time" if asked else "Choose with --worksheet"
        raise ChlaError(f"{first.path}: has several tables with different columns ({names}). {remedy}.")
    units = [title_unit(table) for table in tables]
    if len({unit or 1.0 for unit in units}) > 1:
        raise ChlaError(
            f"{first.path}: the titles of {names} give chlorophyll in different units. Put each unit in a column, "
            "or choose with --worksheet."
        )
    parts = [table.cells.set_axis([f"{line} of {table.name}" for line in table.cells.index]) for table in tables]
    kinds = [table.name if re.fullmatch(_NOT_SURFACE, plain(table.name)) else "" for table in tables]
    if any(kinds):
        parts = [part.assign(**{"layer (worksheet)": kind}) for part, kind in zip(parts, kinds, strict=True)]
    titled = next((table for table, unit in zip(tables, units, strict=True) if unit), first)
    notes = [f"Read together: {names}. --worksheet chooses.", *(note for table in tables for note in table.notes)]
    return replace(titled, cells=pd.concat(parts).astype(TEXT), name="", notes=notes)


def _with_title_columns(table: Table) -> Table:
    """The table with a constant column for each thing that its title gives and its own columns do not."""
    facts = list(_facts(table.title))
    constants = {}
    several_sites = any(table.cells[column].nunique() > 1 for column in table.cells if roles.SITE.fits(column))
    has_own = any(role.fits(column) for column in table.cells for role in (roles.LATITUDE, roles.NORTHING.strictly(3)))
    for role in _OTHERS if several_sites or has_own else (*_POSITION, *_OTHERS):
        if not any(map(_FULL_ROLES.get(role.name, role).fits, table.cells.columns)):
            found = [(label, value) for label, value in facts if role.fits(label)]
            if found and len({value for label, value in found if label == found[0][0]}) == 1:
                constants[f"{found[0][0]} (above the header)"] = found[0][1]
    return replace(table, cells=table.cells.assign(**constants))


def _facts(title: list[list[str]]) -> Iterator[tuple[str, str]]:
    for row in title:
        cells = [cell for cell in dict.fromkeys(cell.strip("# \t") for cell in row) if cell]
        for cell, following in zip(cells, [*cells[1:], ""], strict=False):
            if match := re.fullmatch(r"([^:=]+)[:=]\s*(.+)|(EPSG) (\d+)", cell):
                yield match[1] or match[3], match[2] or match[4]
            elif following and (cell.endswith((":", "=")) or len(cells) == 2):
                yield cell.rstrip(":= "), following

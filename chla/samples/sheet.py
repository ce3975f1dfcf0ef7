"""Reading a sample sheet: a value, a place and a time for each row, with replicates averaged."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING

import pandas as pd

from chla.errors import ChlaError, with_options_renamed
from chla.geography import WGS84
from chla.samples.chlorophyll import Chlorophyll, chlorophyll, has_chlorophyll
from chla.samples.depths import depth_question, unread_depths
from chla.samples.positions import has_positions, read_places
from chla.samples.results import title_unit
from chla.samples.terms import measurement_named
from chla.samples.times import has_dates, sampling_times
from chla.settings import SheetSettings, python_names
from chla.tables.reading import TableSource, asked_for, read_tables
from chla.tables.table import TEXT, Table, each, first_reason, left_out_notes, listed
from chla.tables.vocabulary import DESCRIPTIVE, ROLES, fits, is_term, normalised, plain

if TYPE_CHECKING:
    import geopandas

_OF_SITES = ("lat", "lon", "easting", "northing", "site", "lake")
_SAME_WATER = ["site", "time", "date_only", "lat", "lon", "depth"]
_LEAST_MEDIAN = 0.1  # mg m^-3. The clearest lakes have about 0.2, and most lakes are under this in mg/L.


@dataclass(frozen=True)
class Sheet:
    """Every row of a sample sheet, indexed by line, and the table that they were read from.

    Columns of `rows`: sample_id, lake, site, time (UTC), date_only, lat, lon, depth (m), chla (mg m^-3),
    chla_below_limit, replicates, and `reason`, which is '' for a usable sample.
    """

    rows: pd.DataFrame
    table: Table

    @property
    def usable(self) -> pd.DataFrame:
        return self.rows[self.rows["reason"] == ""].drop(columns="reason")

    @property
    def notes(self) -> list[str]:
        """A sentence on each thing that had to be assumed."""
        return list(dict.fromkeys(self.table.notes))

    def require_samples(self) -> None:
        """Raise, with the reasons, if no row is usable."""
        if self.usable.empty:
            reasons = " ".join(left_out_notes(self.rows["reason"].set_axis(self.table.index)))
            raise ChlaError(
                f"{self.table.source}: has no usable sample. {reasons} `chla inspect` shows how it is read."
            )


def read_samples(path: TableSource, settings: SheetSettings | None = None) -> "geopandas.GeoDataFrame":
    """Read water samples from text, a workbook, SeaBASS, a layer of points, a DataFrame or a GeoDataFrame.

    Returns:
        The usable samples: sample_id, lake, site, time (UTC; local noon where `date_only`), lat, lon, depth (m),
        chla (mg m^-3; the detection limit where `chla_below_limit`), replicates and geometry. They keep a DataFrame's
        index. `attrs["left_out"]` gives the reason for each other line or row, and `attrs["notes"]` what had to be
        assumed.
    """
    import geopandas  # Slow to import, and matching does not need it.

    sheet = read_sheet(path, settings or SheetSettings())
    sheet.require_samples()
    rows = sheet.rows.set_axis(sheet.table.index)
    is_usable = (rows["reason"] == "").to_numpy()
    usable = rows[is_usable].drop(columns="reason")
    if not isinstance(path, pd.DataFrame):
        usable = usable.reset_index(drop=True)
    points = geopandas.points_from_xy(usable["lon"], usable["lat"])
    samples = geopandas.GeoDataFrame(usable, geometry=points, crs=WGS84)
    in_python_terms = partial(with_options_renamed, names=python_names(read_samples))
    samples.attrs["left_out"] = each(rows["reason"][~is_usable], in_python_terms).to_dict()
    samples.attrs["notes"] = list(map(in_python_terms, sheet.notes))
    return samples


def read_sheet(source: TableSource, settings: SheetSettings) -> Sheet:
    """Read water samples, keeping unusable rows with their reasons."""
    table, sites = _samples_and_sites(source, settings)
    if table.cells.empty:
        raise ChlaError(f"{table.source}: has a header but no samples. Add a row for each sample.")
    chla = chlorophyll(table, beside_spectra=False)
    _check_unit(table, chla)
    places = read_places(table, sites, settings, wanted=chla.reason == "")
    times = sampling_times(table, places["lon"], places["lat"], settings)
    reason = first_reason([(cause != "", cause) for cause in (chla.reason, places["reason"], times["reason"])])
    names = table.use(table.find("sample_id"), "sample identifier")
    by_number = [f"sample {number}" for number in range(1, len(names) + 1)]
    rows = pd.DataFrame(
        {
            "sample_id": names.mask(names == "", by_number),
            **places[["lake", "site"]],
            **times[["time", "date_only"]],
            **places[["lat", "lon"]],
            "depth": chla.depth,
            "chla": chla.values,
            "chla_below_limit": chla.below_limit,
            "replicates": 1,
            "reason": reason,
        }
    )
    _check_for_profiles(table, rows[reason == ""])
    rows = _without_lesser_methods(rows, chla.measurement)
    without_depth = ((rows["reason"] == "") & chla.depth.isna()).sum()
    if without_depth and chla.depth.notna().any():
        table.notes.append(f"{without_depth:,} rows give no depth, and were taken as near-surface.")
    return Sheet(rows if settings.keep_replicates else _averaged(rows), table)


def _check_unit(table: Table, chla: Chlorophyll) -> None:
    assumed = chla.values[~chla.unit_stated].dropna()
    if assumed.empty:
        return
    if assumed.median() < _LEAST_MEDIAN:
        raise ChlaError(
            f"{table.source}: gives no unit for chlorophyll, and its values (median {assumed.median():g}) look like "
            "mg/L. Give --chla-unit mg/L or --chla-unit ug/L."
        )
    if "chla" not in table.uses:
        table.notes.append("Chlorophyll has no unit, and was taken as ug/L (mg m^-3). --chla-unit states it.")


def _check_for_profiles(table: Table, rows: pd.DataFrame) -> None:
    """Ask about an unread length or pressure that differs within a visit, as its rows would pass for one sample."""
    if rows["depth"].isna().all():
        visits = [rows["site"], rows["lat"], rows["lon"], rows["time"].dt.floor("D")]
        for column in unread_depths(table, "vague_depth"):
            if (table.text(column)[rows.index].groupby(visits).nunique() > 1).any():
                raise depth_question(table, column)


def _without_lesser_methods(rows: pd.DataFrame, measurement: pd.Series) -> pd.DataFrame:
    """Leave out results for water that a preferred `Measurement` also covers."""
    usable = rows.assign(measurement=measurement)[rows["reason"] == ""]
    preferred = usable.groupby(_SAME_WATER, dropna=False)["measurement"].transform("min")
    is_lesser = rows.index.isin(usable.index[usable["measurement"] > preferred])
    return rows.assign(reason=rows["reason"].mask(is_lesser, "the same water has a result by a preferred method"))


def _averaged(rows: pd.DataFrame) -> pd.DataFrame:
    """Put the mean of replicates in the first of their rows. Limits are never averaged with measured values."""
    groups = rows[rows["reason"] == ""].groupby([*_SAME_WATER, "chla_below_limit"], dropna=False, sort=False)["chla"]
    is_later = (groups.cumcount() > 0).reindex(rows.index, fill_value=False)
    means = groups.transform("mean").reindex(rows.index)
    return rows.assign(
        chla=means.mask(is_later).fillna(rows["chla"]),
        replicates=groups.transform("size").reindex(rows.index, fill_value=1),
        reason=rows["reason"].mask(is_later, "averaged with an earlier replicate"),
    )


def _samples_and_sites(source: TableSource, settings: SheetSettings) -> tuple[Table, Table | None]:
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
    telling = (*DESCRIPTIVE, "depth", "parameter", "value", "position")

    @cache
    def kind(cell: str) -> str:
        if plain(cell) in chosen:
            return cell
        if len(cell) > 120 or not any(map(str.isalpha, cell)):  # Such as a whole line, split at the wrong separator.
            return ""
        if measurement_named(cell) is not None:
            return "chla"
        return next((role for role in telling if fits(role, cell)), "")

    def score(row: list[str]) -> int:
        count = len(set(map(kind, row)) - {""})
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
    kinds = [table.name if is_term("layer_worksheet", table.name) else "" for table in tables]
    if any(kinds):
        parts = [part.assign(**{"layer (worksheet)": kind}) for part, kind in zip(parts, kinds, strict=True)]
    titled = next((table for table, unit in zip(tables, units, strict=True) if unit), first)
    notes = [f"Read together: {names}. --worksheet chooses.", *(note for table in tables for note in table.notes)]
    return replace(titled, cells=pd.concat(parts).astype(TEXT), name="", notes=notes)


def _with_title_columns(table: Table) -> Table:
    """The table with a constant column for each thing that its title gives and its own columns do not."""
    facts = list(_facts(table.title))
    roles = ["crs", "timezone", "lake", "site", "date", "depth"]
    several_sites = any(table.cells[column].nunique() > 1 for column in table.cells if fits("site", column))
    has_own = any(fits("lat", column) or (fits("northing", column) and plain(column) != "n") for column in table.cells)
    if not several_sites and not has_own:
        roles += ["lat", "lon", "easting", "northing"]
    constants = {}
    for role in roles:
        # A bare 'Date' or 'Depth' in a title may be that of the report, or of the lake.
        pattern = ROLES[role][0] if role in ("date", "depth") else "|".join(ROLES[role])
        labels = [label for label, _ in facts if re.fullmatch(pattern, normalised(label))]
        values = {value for label, value in facts if label in labels[:1]}
        if len(values) == 1 and not any(fits(role, column) for column in table.cells):
            constants[f"{labels[0]} (above the header)"] = values.pop()
    return replace(table, cells=table.cells.assign(**constants))


def _facts(title: list[list[str]]) -> Iterator[tuple[str, str]]:
    for row in title:
        cells = [cell for cell in dict.fromkeys(cell.strip("# \t") for cell in row) if cell]
        for cell, following in zip(cells, [*cells[1:], ""], strict=False):
            if match := re.fullmatch(r"([^:=]+)[:=]\s*(.+)|(EPSG) (\d+)", cell):
                yield match[1] or match[3], match[2] or match[4]
            elif following and (cell.endswith((":", "=")) or len(cells) == 2):
                yield cell.rstrip(":= "), following

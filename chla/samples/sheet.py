"""Reading a sample sheet: a value, a place and a time for each row, with replicates averaged."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from chla.errors import ChlaError, with_options_renamed
from chla.outcome import counted
from chla.samples.chlorophyll import chlorophyll, has_chlorophyll, measurement_named
from chla.samples.depths import depth_question, unread_depths, with_depth_rows
from chla.samples.positions import has_positions, read_places
from chla.samples.results import title_unit
from chla.samples.times import has_dates, sampling_times
from chla.settings import SheetSettings, python_names
from chla.tables.reading import HeaderScore, TableSource, asked_for, read_tables
from chla.tables.table import ANOTHER_TABLE, TEXT, Table, each, first_reason, left_out_notes, listed
from chla.tables.vocabulary import DESCRIPTIVE, ROLES, fits, is_term, normalised, plain

if TYPE_CHECKING:
    import geopandas

_COLUMNS = ["sample_id", "lake", "site", "time", "date_only", "lat", "lon", "depth", "chla", "chla_below_limit"]
_SAME_WATER = ["site", "time", "date_only", "lat", "lon", "depth"]
_LEAST_MEDIAN = 0.1  # mg m^-3. The clearest lakes have about 0.2, and most lakes are under this in mg/L.


class Sheet(NamedTuple):
    rows: pd.DataFrame  # Every row by its line, with the columns of `read_samples` and a `reason` ('' where usable).
    table: Table
    notes: list[str]  # A sentence on each thing that had to be assumed.

    @property
    def usable(self) -> pd.DataFrame:
        return self.rows[self.rows["reason"] == ""].drop(columns="reason")

    def require_samples(self) -> None:
        """Raise, with the reasons, if no row is usable."""
        if self.usable.empty:
            reasons = " ".join(left_out_notes(self.rows["reason"].set_axis(self.table.index)))
            raise self.table.refusal(f"has no usable sample. {reasons} `chla inspect` shows how it is read.")


def read_samples(path: TableSource, settings: SheetSettings | None = None) -> "geopandas.GeoDataFrame":
    """Read water samples from text, a workbook, SeaBASS, Parquet, a layer of points, a DataFrame or a GeoDataFrame.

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
    reason = rows.pop("reason")
    usable = rows[reason == ""] if isinstance(path, pd.DataFrame) else sheet.usable.reset_index(drop=True)
    samples = geopandas.GeoDataFrame(usable, geometry=geopandas.points_from_xy(usable["lon"], usable["lat"]), crs=4326)
    in_python_terms = partial(with_options_renamed, names=python_names(read_samples))
    left_out: dict[object, str] = {}
    for label, cause in each(reason[reason != ""], in_python_terms).items():
        left_out[label] = f"{left_out[label]}; {cause}" if label in left_out else cause  # An index may repeat a label.
    samples.attrs = {"left_out": left_out, "notes": list(map(in_python_terms, sheet.notes))}
    return samples


def read_sheet(source: TableSource, settings: SheetSettings) -> Sheet:
    """Read water samples, keeping unusable rows with their reasons."""
    table, sites = _samples_and_sites(source, settings)
    if table.cells.empty:
        raise table.refusal("has a header but no samples. Add a row for each sample.")
    table = with_depth_rows(table)
    results = chlorophyll(table, beside_spectra=False)
    without_unit = results.loc[results["unit_stated"].eq(False), "chla"].dropna()
    if without_unit.median() < _LEAST_MEDIAN:
        problem = f"gives no unit for chlorophyll, and its values (median {without_unit.median():g}) look like mg/L."
        raise table.refusal(f"{problem} Give --chla-unit mg/L or --chla-unit ug/L.")
    if len(without_unit) and "chla" not in table.uses:
        table.notes.append("Chlorophyll has no unit, and was taken as ug/L (mg m^-3). --chla-unit states it.")
    places = read_places(table, sites, settings, wanted=results["reason"] == "")
    times = sampling_times(table, places["lon"], places["lat"], settings)
    reason = first_reason([(part["reason"] != "", part["reason"]) for part in (results, places, times)])
    names = table.use(table.find("sample_id"), "sample identifier")
    names = names.mask(names == "", [f"sample {number}" for number in range(1, len(names) + 1)])
    rows = pd.DataFrame({**results, **places, **times, "sample_id": names, "replicates": 1, "reason": reason})

    usable = rows[reason == ""]
    _check_depths(table, usable, rows["depth"])
    is_lesser = usable["measurement"] > usable.groupby(_SAME_WATER, dropna=False)["measurement"].transform("min")
    rows.loc[usable.index[is_lesser], "reason"] = "the same water has a result by a preferred method"
    if not settings.keep_replicates:
        _average_replicates(rows)
    return Sheet(rows[[*_COLUMNS, "replicates", "reason"]], table, list(dict.fromkeys(table.notes)))


def _check_depths(table: Table, usable: pd.DataFrame, all_depths: pd.Series) -> None:
    """Ask about an unread length or pressure that differs within a visit, as its rows would pass for one sample."""
    lacking = usable["depth"].isna()
    visits = [usable["site"], usable["lat"], usable["lon"], usable["time"].dt.floor("D")]
    for column in unread_depths(table, "vague_depth") if lacking.all() else []:
        if (table.text(column)[usable.index].groupby(visits).nunique() > 1).any():
            raise table.refusal(f"has no known column of depths. {depth_question(column)}")
    if lacking.any() and all_depths.notna().any():
        table.notes.append(f"Near-surface water was assumed for {counted(lacking.sum(), 'row')} with no depth.")


def _average_replicates(rows: pd.DataFrame) -> None:
    """Put the mean of replicates in the first of their rows. Limits are never averaged with measured values."""
    groups = rows[rows["reason"] == ""].groupby([*_SAME_WATER, "chla_below_limit"], dropna=False, sort=False)["chla"]
    is_first = groups.cumcount() == 0
    rows.loc[is_first.index, "replicates"] = groups.transform("size")
    rows.loc[is_first.index[is_first], "chla"] = groups.transform("mean")
    rows.loc[is_first.index[~is_first], "reason"] = "averaged with an earlier replicate"


def _samples_and_sites(source: TableSource, settings: SheetSettings) -> tuple[Table, Table | None]:
    """The table of samples, and that of sites if the settings name one or the samples need one beside them."""
    tables = read_tables(source, _scorer(settings), "a date and chla (--column gives other names)", settings, "samples")
    chosen = asked_for(tables)
    for test in () if settings.worksheet else (has_chlorophyll, lambda table: not table.cells.empty, has_dates):
        chosen = list(filter(test, chosen)) or chosen
    others = [table for table in tables if table.name not in [other.name for other in chosen]]
    samples = _joined([_with_title_columns(table) for table in chosen])
    unread = [table.name for table in others if len(table.cells) and (has_chlorophyll(table) or has_dates(table))]
    if unread and not settings.worksheet:
        samples.notes.append(f"Not read, for lack of dates or of chlorophyll: {listed(unread)}.")
    if settings.sites:
        others = read_tables(settings.sites, _scorer(settings), "site, lat and lon", settings)
    elif settings.position or has_positions(_own_columns(samples)):
        return samples, None
    sites = [table for table in map(_own_columns, others) if has_positions(table)]
    if len(sites) > 1:
        problem = f"has several tables of positions ({listed(table.name for table in sites)})."
        raise ChlaError(f"{sites[0].path}: {problem} Save that of the sites on its own, and give it as --sites.")
    if not sites and settings.sites:
        raise ChlaError(f"{settings.sites}: has no coordinates. Head them lat and lon, or name them with --column.")
    return (_own_columns(samples), sites[0]) if sites else (samples, None)


def _scorer(settings: SheetSettings) -> HeaderScore:
    """Counts the kinds of column that a row names. One alone may be a title."""
    chosen = {plain(pair.partition("=")[2]) for pair in settings.column} - {""}
    telling = (*DESCRIPTIVE, "depth", "parameter", "value", "position")

    @cache
    def kind(cell: str) -> str:
        if plain(cell) in chosen:
            return cell
        if len(cell) > 120 or not any(map(str.isalpha, cell)):
            return ""
        return "chla" if measurement_named(cell) else next((role for role in telling if fits(role, cell)), "")

    def score(row: list[str]) -> int:
        kinds = set(map(kind, row)) - {""} if len(row) > 1 else set()
        return len(kinds) if len(kinds) > 1 else 0

    return score


def _own_columns(table: Table) -> Table:
    """The table without the --column choices for sites that are meant for the other table."""
    headers = {"", *map(plain, table.cells)}
    of_sites = r"(?i)\s*(lat|lon|easting|northing|site|lake)\s*="
    choices = table.settings.column
    kept = tuple(pair for pair in choices if not re.match(of_sites, pair) or plain(pair.partition("=")[2]) in headers)
    return replace(table, settings=table.settings.model_copy(update={"column": kept}))


def _joined(tables: list[Table]) -> Table:
    """Worksheets with the same headers, such as one a year, as one table. Its lines read '5 of 2021'."""
    first = tables[0]
    if len(tables) == 1:
        return first
    names = listed(table.name for table in tables)
    if any(set(table.cells) != set(first.cells) for table in tables):
        raise ChlaError(f"{first.path}: has tables with different columns ({names}). Choose one with --worksheet.")
    units = [title_unit(table) for table in tables]
    if len({unit or 1.0 for unit in units}) > 1:
        remedy = "Put each unit in a column, or choose with --worksheet."
        raise ChlaError(f"{first.path}: the titles of {names} give chlorophyll in different units. {remedy}")
    parts = [table.cells.set_axis([f"{line} of {table.name}" for line in table.cells.index]) for table in tables]
    layers = [table.name if is_term("layer_worksheet", table.name) else "" for table in tables]
    if any(layers):
        parts = [part.assign(**{"layer (worksheet)": layer}) for part, layer in zip(parts, layers, strict=True)]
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
    if constants and len(lines := table.repeated_headers()):
        raise table.error(table.cells.columns[0], lines[0], ANOTHER_TABLE)  # Its title may give other values.
    return replace(table, cells=table.cells.assign(**constants))


def _facts(title: list[list[str]]) -> Iterator[tuple[str, str]]:
    """Labels and their values, from one cell such as 'Latitude: 47.5', or from two."""
    for row in title:
        cells = [cell for cell in dict.fromkeys(cell.strip("# \t") for cell in row) if cell]
        for cell, following in zip(cells, [*cells[1:], ""], strict=False):
            if match := re.fullmatch(r"([^:=]+)[:=]\s*(.+)|(EPSG) (\d+)", cell):
                yield match[1] or match[3], match[2] or match[4]
            elif following and (cell.endswith((":", "=")) or len(cells) == 2):
                yield cell.rstrip(":= "), following

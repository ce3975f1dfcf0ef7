"""The chlorophyll-a of a table, whether it has a column a measurement (wide) or a row a result (long)."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from chla.errors import ChlaError
from chla.samples.depths import bare_number, header_depth, read_depths
from chla.samples.results import read_results
from chla.samples.terms import Measurement, measurement_named, mentions_chlorophyll
from chla.tables import roles
from chla.tables.grid import as_text
from chla.tables.table import Table, listed
from chla.tables.vocabulary import plain, without_concentration_unit

OTHER_PARAMETER = "a result for something other than chlorophyll-a"
_SUMMARY = r"(?:(?:grand |sub)?totals?|sum|mean|average|median|min|max|minimum|maximum|st\.? ?dev|count):?"
_REPLICATE_OR_LAYER = r"rep|dup|surf|top|bottom|integr|\d[ _]?(?:m|met(?:er|re)s?|cm|ft|feet|inch(?:es)?)(?![a-z])"


@dataclass(frozen=True)
class Chlorophyll:
    """Chlorophyll-a for each row of a table.

    Attributes:
        values: In mg m^-3, NaN where unusable.
        below_limit: Whether the value is a detection limit, which the true value lies under.
        reason: Why a row is unusable, or ''.
        depth: In m, NaN where not given.
        measurement: The `Measurement` that gave it.
        unit_stated: Whether the file or the settings gave the unit.
    """

    values: pd.Series
    below_limit: pd.Series
    reason: pd.Series
    depth: pd.Series
    measurement: pd.Series
    unit_stated: pd.Series


def has_chlorophyll(table: Table) -> bool:
    """Whether a table has a column of chlorophyll-a, or columns of parameters and their values."""
    if chosen := table.settings.headers_for("chla"):
        return plain(chosen[0]) in map(plain, table.cells.columns)
    return bool(_measurement_columns(table)) or _is_long(table)


def chlorophyll(table: Table, beside_spectra: bool = True) -> Chlorophyll:
    """Read chlorophyll-a, leaving out rows that are not near-surface water.

    Beside spectra, a bare 'depth' is as often that of the lake, and 'x_chla' an estimate, so neither is read.
    """
    may_be_long = _is_long(table) and not table.settings.headers_for("chla")
    parameter_column = _parameter_column(table) if may_be_long else None
    results = _long(table, parameter_column) if parameter_column else _wide(table, beside_spectra)
    depth, not_surface = read_depths(table, beside_spectra)
    reason = results["reason"].mask((results["reason"] != OTHER_PARAMETER) & (not_surface != ""), not_surface)
    reason = reason.mask(reason.index.isin(_summary_lines(table)), "a total or mean of other rows")
    return Chlorophyll(
        results["value"].where(reason == ""),
        results["below_limit"] & (reason == ""),
        reason,
        depth.fillna(results["depth"]),
        results["measurement"],
        results["unit_stated"],
    )


def _summary_lines(table: Table) -> list[int]:
    lines = []
    for line, *cells in table.cells.tail(8).itertuples(name=None):
        first_filled = next(filter(None, (plain(as_text(cell)) for cell in cells)), "")
        if re.fullmatch(_SUMMARY, first_filled):
            lines.append(line)
    return lines


def _is_long(table: Table) -> bool:
    return all(
        table.settings.headers_for(role.name) or any(map(role.fits, table.cells.columns))
        for role in (roles.PARAMETER, roles.VALUE)
    )


def _measurements(names: list[str]) -> dict[str, Measurement]:
    """Those of some headers or parameters that are chlorophyll-a."""
    measurements = {name: measurement_named(name) for name in names}
    return {name: measurement for name, measurement in measurements.items() if measurement is not None}


def _measurement_columns(table: Table) -> dict[str, Measurement]:
    return _measurements(list(table.cells.columns))


def _parameters(table: Table, column: str) -> dict[str, Measurement]:
    """The names of chlorophyll-a in a column of parameters. An unfamiliar name counts only if it is the only one."""
    names = table.text(column).unique().tolist()
    if wanted := set(map(plain, table.settings.parameter)):
        return {name: Measurement.PLAIN for name in names if plain(name) in wanted}
    found = _measurements(names)
    if len(found) == 1:
        return found
    return {name: measurement for name, measurement in found.items() if measurement < Measurement.UNFAMILIAR}


def _parameter_column(table: Table) -> str | None:
    columns = table.find_all(roles.PARAMETER)
    for column in columns:
        if _parameters(table, column):
            return column
    if not columns or _measurement_columns(table):
        return None
    names = sorted(table.text(columns[0]).unique(), key=lambda name: not mentions_chlorophyll(name))
    raise ChlaError(
        f'{table.source}, column "{columns[0]}": has no name that is surely chlorophyll-a. '
        f"If one of these is, give it as --parameter: {listed(names)}."
    )


def _long(table: Table, parameter_column: str) -> pd.DataFrame:
    parameters = _parameters(table, parameter_column)
    names = table.use(parameter_column, "parameter")
    column = table.find(roles.VALUE)
    if column is None:
        raise ChlaError(f"{table.source}: has no column of results. Name it with --column value=HEADER.")
    table.use(column, f"chlorophyll-a, where the parameter is {listed(parameters)}")
    if others := [name for name in names.unique() if name not in parameters and mentions_chlorophyll(name)]:
        table.notes.append(f"Not taken as chlorophyll-a: {listed(others)}. --parameter chooses.")
    wanted = names.isin(list(parameters))
    results = read_results(table, column, names.where(wanted, ""))
    reason = results["reason"].where(wanted, OTHER_PARAMETER)
    return results.assign(reason=reason, measurement=names.map(parameters).astype(float), depth=np.nan)


def _wide(table: Table, beside_spectra: bool) -> pd.DataFrame:
    """The mean of each row's replicates, from the shallowest of its columns that have a value."""
    columns = table.chosen("chla") or _best_columns(table, beside_spectra)
    unitless_depths = _unitless_depths(table, columns)
    near_surface = []
    left_out = []
    for column in columns:
        _check_one_table(table, column)
        results = read_results(table, column)
        depth, not_surface = header_depth(table, column, unitless_depths.get(column))
        results = results.assign(depth=depth, measurement=Measurement.PLAIN)
        table.uses[column] = f"chlorophyll-a, but {not_surface}" if not_surface else "chlorophyll-a"
        if not_surface:
            left_out.append(results.assign(value=np.nan, below_limit=False, reason=not_surface))
        else:
            near_surface.append(results)
    first = (near_surface or left_out)[0]
    if len(near_surface) <= 1:
        return first
    usable = pd.concat(near_surface).query("reason == ''")
    depth = usable["depth"].fillna(0)
    shallowest = usable[depth == depth.groupby(level=0).transform("min")]
    # A mean that takes in a limit is itself an upper bound.
    combined = dict.fromkeys(first, "first") | {"value": "mean", "below_limit": "any", "unit_stated": "all"}
    means = shallowest.groupby(level=0).agg(combined)
    return pd.concat([means, first.drop(means.index)]).loc[table.cells.index]


def _check_one_table(table: Table, column: str) -> None:
    text = table.use(column, "chlorophyll-a")
    for line, cell in text[text.str.contains("(?i)[ck]h?l")].items():
        if measurement_named(cell) is not None and plain(cell) not in plain(column):
            raise table.error(column, line, "starts another table. Give each table a worksheet or file of its own.")


def _best_columns(table: Table, beside_spectra: bool) -> list[str]:
    """The column of the preferred measurement, or its several replicates or depths."""
    least = Measurement.SENSOR if beside_spectra else Measurement.UNFAMILIAR
    found = {column: measurement for column, measurement in _measurement_columns(table).items() if measurement <= least}
    if not found:
        raise _no_chlorophyll(table)
    filled = {column: measurement for column, measurement in found.items() if table.is_filled(column)} or found
    best = [column for column, measurement in filled.items() if measurement == min(filled.values())]
    if "chla" in filled and "chla " not in filled:
        best = ["chla"]
    names = [without_concentration_unit(column) for column in best]
    are_told_apart = all(re.search(_REPLICATE_OR_LAYER, name) or bare_number(name) is not None for name in names)
    if len(best) > 1 and not (are_told_apart and len(set(names)) == len(names)):
        raise ChlaError(
            f"{table.source}: has several chlorophyll columns, {listed(best)}. Choose with --column chla=HEADER."
        )
    if others := [column for column in filled if column not in best]:
        table.notes.append(f"Chlorophyll-a is from {listed(best)}, not {listed(others)}. --column chla=HEADER chooses.")
    return best


def _no_chlorophyll(table: Table) -> ChlaError:
    for column in table.cells.columns:
        if _measurements([as_text(cell) for cell in table.cells[column].head(1000).unique()]):
            return ChlaError(
                f'{table.source}: column "{column}" names chlorophyll, as in a table with a row a result. '
                f'Give --column "parameter={column}", and --column value= one of: {listed(table.cells, 40)}.'
            )
    similar = list(filter(mentions_chlorophyll, table.cells.columns))
    return ChlaError(
        f"{table.source}: has no chlorophyll-a, in a unit of concentration, among "
        f"{listed(similar or table.cells.columns)}. Head it chla, or name it with --column chla=HEADER."
    )


def _unitless_depths(table: Table, columns: list[str]) -> dict[str, float]:
    """The depths in m of columns such as 'chla_0.5' and 'chla_5'. Raises if their numbers may count replicates."""
    numbered = {column: number for column in columns if (number := bare_number(column)) is not None}
    are_counted = sorted(numbered.values()) == list(range(1, len(numbered) + 1))
    if table.chosen("chla") and (are_counted or len(columns) == 1):
        return {}
    if are_counted and len(numbered) > 1:
        raise ChlaError(
            f"{table.source}: {listed(numbered)} could be replicates or depths. "
            "Head them like 'Chl rep 1' or 'Chl 1 m', or give each as --column chla=HEADER to average them."
        )
    if numbered:
        table.notes.append(f"{listed(numbered)}: taken to end in depths in m. If not, give --column chla=HEADER.")
    return numbered

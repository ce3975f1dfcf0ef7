"""The chlorophyll-a of a table, whether it has a column a measurement (wide) or a row a result (long)."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from chla.errors import ChlaError
from chla.samples.depths import bare_number, depth_named, names_depth, read_depths
from chla.samples.results import read_results
from chla.samples.terms import Measurement, measurement_named, mentions_chlorophyll
from chla.tables.table import Table, as_text, first_reason, listed
from chla.tables.vocabulary import has_term, is_term, plain, without_concentration_unit

OTHER_PARAMETER = "a result for something other than chlorophyll-a"


class Chlorophyll(NamedTuple):
    """Chlorophyll-a for each row of a table."""

    values: pd.Series  # In mg m^-3, NaN where unusable.
    below_limit: pd.Series  # Whether the value is a detection limit, which the true value lies under.
    reason: pd.Series  # Why a row is unusable, or ''.
    depth: pd.Series  # In m, NaN where not given.
    measurement: pd.Series  # The `Measurement` that gave it.
    unit_stated: pd.Series  # Whether the file or the settings gave the unit.


def has_chlorophyll(table: Table) -> bool:
    """Whether a table has a column of chlorophyll-a, or columns of parameters and their values."""
    if chosen := table.settings.headers_for("chla"):
        return plain(chosen[0]) in map(plain, table.cells.columns)
    return bool(_measurements(table.cells.columns)) or (table.has("parameter") and table.has("value"))


def chlorophyll(table: Table, beside_spectra: bool = True) -> Chlorophyll:
    """Read chlorophyll-a, leaving out rows that are not near-surface water.

    Beside spectra, a bare 'depth' is as often that of the lake, and 'x_chla' an estimate, so neither is read.
    """
    depth, not_surface = read_depths(table, beside_spectra)
    parameter_column = _parameter_column(table)
    results = _long(table, parameter_column) if parameter_column else _wide(table, beside_spectra)
    cases = [
        (_is_summary(table), "a total or mean of other rows"),
        ((not_surface != "") & (results["reason"] != OTHER_PARAMETER), not_surface),
        (results["reason"] != "", results["reason"]),
    ]
    reason = first_reason(cases)
    values = results["value"].where(reason == "")
    below_limit = results["below_limit"] & (reason == "")
    depth = depth.fillna(results["depth"])
    return Chlorophyll(values, below_limit, reason, depth, results["measurement"], results["unit_stated"])


def _is_summary(table: Table) -> pd.Series:
    is_summary = pd.Series(False, table.cells.index)
    for line, *cells in table.cells.tail(8).itertuples(name=None):
        first_filled = next(filter(str.strip, map(as_text, cells)), "")
        is_summary[line] = is_term("summary", first_filled)
    return is_summary


def _measurements(names: Iterable[str], worst: Measurement = Measurement.UNFAMILIAR) -> dict[str, Measurement]:
    """Those of some headers or parameters that are chlorophyll-a."""
    return {name: kind for name in names if (kind := measurement_named(name)) is not None and kind <= worst}


def _parameters(table: Table, column: str) -> dict[str, Measurement]:
    """The names of chlorophyll-a in a column of parameters. An unfamiliar name counts only if it is the only one."""
    names = table.text(column).unique().tolist()
    if wanted := set(map(plain, table.settings.parameter)):
        return {name: Measurement.PLAIN for name in names if plain(name) in wanted}
    found = _measurements(names)
    return found if len(found) == 1 else _measurements(names, Measurement.SENSOR)


def _parameter_column(table: Table) -> str | None:
    if table.settings.headers_for("chla") or not table.has("value"):
        return None
    columns = table.find_all("parameter")
    found = next((column for column in columns if _parameters(table, column)), None)
    if found or not columns or _measurements(table.cells.columns):
        return found
    names = sorted(table.text(columns[0]).unique(), key=mentions_chlorophyll, reverse=True)
    raise ChlaError(
        f'{table.source}, column "{columns[0]}": has no name that is surely chlorophyll-a. '
        f"If one of these is, give it as --parameter: {listed(names)}."
    )


def _long(table: Table, parameter_column: str) -> pd.DataFrame:
    parameters = _parameters(table, parameter_column)
    names = table.use(parameter_column, "parameter")
    column = table.find("value")
    if column is None:
        raise ChlaError(f"{table.source}: has no column of results. Name it with --column value=HEADER.")
    table.use(column, f"chlorophyll-a, where the parameter is {listed(parameters)}")
    if others := [name for name in names.unique() if name not in parameters and mentions_chlorophyll(name)]:
        table.notes.append(f"Not taken as chlorophyll-a: {listed(others)}. --parameter chooses.")
    # Only these rows are read, so that other parameters' units and codes do not matter.
    names = names[names.isin(list(parameters))]
    results = read_results(table.rows(table.cells.index.isin(names.index)), column, names)
    results["depth"] = np.nan
    for name in parameters:
        depth, not_surface = depth_named(table, name, bare_is_depth=not table.settings.parameter)
        results.loc[names == name, ["depth", "measurement"]] = depth, parameters[name]
        results.loc[(names == name) & bool(not_surface), "reason"] = not_surface
    blanks = {"reason": OTHER_PARAMETER, "below_limit": False, "unit_stated": True}
    return pd.DataFrame({key: results[key].reindex(table.cells.index, fill_value=blanks.get(key)) for key in results})


def _wide(table: Table, beside_spectra: bool) -> pd.DataFrame:
    """The mean of each row's replicates, from the shallowest of its columns that have a value."""
    columns = table.chosen("chla") or _best_columns(table, beside_spectra)
    bare_is_depth = _end_in_depths(table, columns)
    near_surface = []
    left_out = []
    for column in columns:
        _check_one_table(table, column)
        depth, not_surface = depth_named(table, column, bare_is_depth)
        table.uses[column] = f"chlorophyll-a, but {not_surface}" if not_surface else "chlorophyll-a"
        results = read_results(table, column).assign(depth=depth, measurement=Measurement.PLAIN)
        if not_surface:
            left_out.append(results.assign(reason=not_surface))
        else:
            near_surface.append(results)
    first = (near_surface or left_out)[0]
    if len(near_surface) <= 1:
        return first
    usable = pd.concat(near_surface).query("reason == ''")
    depths = usable["depth"].fillna(0)
    shallowest = usable[depths == depths.groupby(level=0).transform("min")]
    # A mean that takes in a limit is itself an upper bound.
    combined = dict.fromkeys(first, "first") | {"value": "mean", "below_limit": "any", "unit_stated": "all"}
    means = shallowest.groupby(level=0).agg(combined)
    return pd.concat([means, first.drop(means.index)]).loc[table.cells.index]


def _check_one_table(table: Table, column: str) -> None:
    for line, cell in table.text(column).drop_duplicates().items():
        if re.search("(?i)[ck]h?l", cell) and measurement_named(cell) is not None and plain(cell) not in plain(column):
            raise table.error(column, line, "starts another table. Give each table a worksheet or file of its own.")


def _best_columns(table: Table, beside_spectra: bool) -> list[str]:
    """The column of the preferred measurement, or its several replicates or depths."""
    found = _measurements(table.cells.columns, Measurement.SENSOR if beside_spectra else Measurement.UNFAMILIAR)
    if not found:
        raise _no_chlorophyll(table)
    filled = {column: measurement for column, measurement in found.items() if table.is_filled(column)} or found
    best = [column for column, measurement in filled.items() if measurement == min(filled.values())]
    if "chla" in filled and "chla " not in filled:
        best = ["chla"]
    told_apart = {without_concentration_unit(name) for name in best if names_depth(name) or has_term("replicate", name)}
    if len(best) > max(len(told_apart), 1):
        raise ChlaError(f"{table.source}: has several chlorophyll columns, {listed(best)}. Give --column chla=HEADER.")
    if others := [column for column in filled if column not in best]:
        table.notes.append(f"Chlorophyll-a is from {listed(best)}, not {listed(others)}. --column chla=HEADER chooses.")
    return best


def _no_chlorophyll(table: Table) -> ChlaError:
    for column in table.cells.columns:
        if _measurements(map(as_text, table.cells[column].head(1000).unique())):
            return ChlaError(
                f'{table.source}: column "{column}" names chlorophyll, as in a table with a row a result. '
                f'Give --column "parameter={column}", and --column value= one of: {listed(table.cells, 40)}.'
            )
    similar = list(filter(mentions_chlorophyll, table.cells.columns))
    return ChlaError(
        f"{table.source}: has no chlorophyll-a, in a unit of concentration, among "
        f"{listed(similar or table.cells.columns)}. Head it chla, or name it with --column chla=HEADER."
    )


def _end_in_depths(table: Table, columns: list[str]) -> bool:
    """Whether the numbers in headers such as 'chla_0.5' are depths. Raises if they may count replicates."""
    numbered = list(filter(bare_number, columns))
    are_counted = {bare_number(column).lstrip("0") for column in numbered} == set(map(str, range(1, len(numbered) + 1)))
    if table.chosen("chla"):
        return len(columns) > 1 and not are_counted
    if are_counted and len(numbered) > 1:
        raise ChlaError(
            f"{table.source}: {listed(numbered)} could be replicates or depths. "
            "Head them like 'Chl rep 1' or 'Chl 1 m', or give each as --column chla=HEADER to average them."
        )
    return True

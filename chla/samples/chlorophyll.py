"""The chlorophyll-a of a table, whether it has a column a measurement (wide) or a row a result (long)."""

import re
from collections.abc import Iterable
from enum import IntEnum, auto
from functools import lru_cache

import pandas as pd

from chla.errors import ChlaError
from chla.samples.depths import bare_number, depth_named, names_depth, read_depths
from chla.samples.results import read_results
from chla.tables.table import ANOTHER_TABLE, Table, as_text, first_reason, listed
from chla.tables.vocabulary import TERMS, has_term, is_term, mentions_chlorophyll, name_words, plain, without_unit

OTHER_PARAMETER = "a result for something other than chlorophyll-a"


class Measurement(IntEnum):
    """Ways to measure chlorophyll-a, in order of preference."""

    CORRECTED = auto()  # For pheophytin.
    PLAIN = auto()
    UNLETTERED = auto()  # Beside chlorophyll-a, 'chlorophyll' is the sum of a, b and c.
    UNCORRECTED = auto()
    SENSOR = auto()
    UNFAMILIAR = auto()  # Its name has words that say nothing known.


@lru_cache(maxsize=4096)
def measurement_named(name: str) -> Measurement | None:
    """How a name says that chlorophyll-a was measured. None for anything else, such as chlorophyll b or chloride."""
    if not mentions_chlorophyll(name):
        return None
    spelt = re.sub(TERMS["unspecified"], "", " ".join(name_words(name)))
    rest = [word for word in spelt.split() if not is_term("chlorophyll", word)]
    if has_term("about_chlorophyll", spelt) or any(is_term("not_chlorophyll_a", word) for word in rest):
        return None
    is_sensor = any(is_term("sensor", word) for word in rest)
    for term, by_correction in (("uncorrected", Measurement.UNCORRECTED), ("corrected", Measurement.CORRECTED)):
        if has_term(term, spelt):
            return Measurement.SENSOR if is_sensor else by_correction
    if any(is_term("pheopigment", word) for word in rest):
        return None
    if not all(is_term("harmless", word) or is_term("sensor", word) for word in rest):
        return Measurement.UNFAMILIAR
    if is_sensor:
        return Measurement.SENSOR
    return Measurement.PLAIN if has_term("lettered", spelt) else Measurement.UNLETTERED


def has_chlorophyll(table: Table) -> bool:
    """Whether a table has a column of chlorophyll-a, or columns of parameters and their values."""
    if chosen := table.settings.headers_for("chla"):
        return plain(chosen[0]) in map(plain, table.cells)
    return bool(_measurements(table.cells)) or (table.has("parameter") and table.has("value"))


def chlorophyll(table: Table, beside_spectra: bool = True) -> pd.DataFrame:
    """The columns of `read_results`, with `depth` in m and `measurement`. `chla` is NaN unless of near-surface water.

    Beside spectra, a bare 'depth' is as often that of the lake, and 'x_chla' an estimate, so neither is read.
    """
    depth, not_surface = read_depths(table, beside_spectra)
    results = _long(table)
    results = _wide(table, beside_spectra) if results is None else results
    is_summary = pd.Series(False, table.cells.index)
    for line, *cells in table.cells.tail(8).itertuples(name=None):
        is_summary[line] = is_term("summary", next(filter(str.strip, map(as_text, cells)), ""))
    cases = [
        (is_summary, "a total or mean of other rows"),
        (results["reason"].isna(), OTHER_PARAMETER),
        (not_surface != "", not_surface),
        (results["reason"] != "", results["reason"]),
    ]
    reason = first_reason(cases)
    results["chla"] = results["chla"].where(reason == "")
    results["chla_below_limit"] = results["chla_below_limit"].eq(True) & (reason == "")
    return results.assign(reason=reason, depth=depth.fillna(results["depth"]))


def _measurements(names: Iterable[str], worst: Measurement = Measurement.UNFAMILIAR) -> dict[str, Measurement]:
    """Those of some headers or parameters that are chlorophyll-a."""
    return {name: kind for name in names if (kind := measurement_named(name)) and kind <= worst}


def _parameters(table: Table, column: str) -> dict[str, Measurement]:
    """The names of chlorophyll-a in a column of parameters. An unfamiliar name counts only if it is the only one."""
    names = table.text(column).unique().tolist()
    if wanted := set(map(plain, table.settings.parameter)):
        return {name: Measurement.PLAIN for name in names if plain(name) in wanted}
    found = _measurements(names)
    return found if len(found) == 1 else _measurements(names, Measurement.SENSOR)


def _long(table: Table) -> pd.DataFrame | None:
    """The results of a table with a row a result, NaN for other parameters. None for any other table."""
    columns = table.find_all("parameter") if table.has("value") and not table.settings.headers_for("chla") else []
    parameter_column = next((column for column in columns if _parameters(table, column)), None)
    if not parameter_column:
        if not columns or _measurements(table.cells):
            return None
        found = listed(sorted(table.text(columns[0]).unique(), key=mentions_chlorophyll, reverse=True))
        raise table.refusal(f'"{columns[0]}" has no sure name of chlorophyll-a. Give one as --parameter: {found}.')
    parameters = _parameters(table, parameter_column)
    names = table.use(parameter_column, "parameter")
    column = str(table.find("value"))
    table.uses[column] = f"chlorophyll-a, where the parameter is {listed(parameters)}"
    if others := [name for name in names.unique() if name not in parameters and mentions_chlorophyll(name)]:
        table.notes.append(f"Not taken as chlorophyll-a: {listed(others)}. --parameter chooses.")
    # Only these rows are read, so that other parameters' units and codes do not matter.
    is_chla = names.isin(list(parameters))
    results = read_results(table.rows(is_chla), column, names[is_chla])
    for name, measurement in parameters.items():
        depth, not_surface = depth_named(table, name, bare_is_depth=not table.settings.parameter)
        results.loc[names == name, ["depth", "measurement"]] = depth, measurement
        results.loc[(names == name) & bool(not_surface), "reason"] = not_surface
    return results.reindex(table.cells.index)


def _wide(table: Table, beside_spectra: bool) -> pd.DataFrame:
    """The mean of each row's replicates, from the shallowest of its columns that have a value."""
    columns = table.chosen("chla") or _best_columns(table, beside_spectra)
    bare_is_depth = _end_in_depths(table, columns)
    parts = []
    for column in columns:
        for line, cell in table.text(column).drop_duplicates().items():
            if re.search("(?i)[ck]h?l", cell) and measurement_named(cell) and plain(cell) not in plain(column):
                raise table.error(column, line, ANOTHER_TABLE)
        depth, not_surface = depth_named(table, column, bare_is_depth)
        table.uses[column] = f"chlorophyll-a, but {not_surface}" if not_surface else "chlorophyll-a"
        part = read_results(table, column).assign(depth=depth, measurement=Measurement.PLAIN)
        parts.append((bool(not_surface), part.assign(reason=not_surface or part["reason"])))
    _, first = min(parts, key=lambda pair: pair[0])  # It gives the reason where no column has a value.
    if len(parts) == 1:
        return first
    usable = pd.concat(part for _, part in parts).query("reason == ''")
    depths = usable["depth"].fillna(0)
    shallowest = usable[depths == depths.groupby(level=0).transform("min")]
    # A mean that takes in a limit is itself an upper bound.
    combined = dict.fromkeys(first, "first") | {"chla": "mean", "chla_below_limit": "any", "unit_stated": "all"}
    means = shallowest.groupby(level=0).agg(combined)
    return pd.concat([means, first.drop(means.index)]).loc[table.cells.index]


def _best_columns(table: Table, beside_spectra: bool) -> list[str]:
    """The column of the preferred measurement, or its several replicates or depths."""
    found = _measurements(table.cells, Measurement.SENSOR if beside_spectra else Measurement.UNFAMILIAR)
    if not found:
        raise _no_chlorophyll(table)
    filled = {column: measurement for column, measurement in found.items() if table.is_filled(column)} or found
    best = [column for column, measurement in filled.items() if measurement == min(filled.values())]
    if "chla" in filled and "chla " not in filled:
        best = ["chla"]
    told_apart = {without_unit(name) for name in best if names_depth(name) or has_term("replicate", name)}
    if len(best) > max(len(told_apart), 1):
        raise table.refusal(f"has several chlorophyll columns, {listed(best)}. Give --column chla=HEADER.")
    if others := [column for column in filled if column not in best]:
        table.notes.append(f"Chlorophyll-a is from {listed(best)}, not {listed(others)}. --column chla=HEADER chooses.")
    return best


def _no_chlorophyll(table: Table) -> ChlaError:
    for column in table.cells:
        if _measurements(map(as_text, table.cells[column].head(1000))):
            remedy = f'Give --column "parameter={column}", and --column value= one of: {listed(table.cells, 40)}.'
            return table.refusal(f'column "{column}" names chlorophyll, as in a table with a row a result. {remedy}')
    among = listed([column for column in table.cells if mentions_chlorophyll(column)] or table.cells)
    remedy = "Head it chla, or name it with --column chla=HEADER."
    return table.refusal(f"has no chlorophyll-a, in a unit of concentration, among {among}. {remedy}")


def _end_in_depths(table: Table, columns: list[str]) -> bool:
    """Whether the numbers in headers such as 'chla_0.5' are depths. Raises if they may count replicates."""
    numbered = list(filter(bare_number, columns))
    are_counted = {bare_number(column).lstrip("0") for column in numbered} == set(map(str, range(1, len(numbered) + 1)))
    if table.chosen("chla"):
        return len(columns) > 1 and not are_counted
    if are_counted and len(numbered) > 1:
        remedy = "Head them like 'Chl rep 1' or 'Chl 1 m', or give each as --column chla=HEADER to average them."
        raise table.refusal(f"{listed(numbered)} could be replicates or depths. {remedy}")
    return True

"""The chlorophyll-a of a table, whether it has a column a measurement (wide) or a row a result (long)."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from chla.errors import ChlaError
from chla.samples.depths import header_depth, read_depths
from chla.samples.results import read_results
from chla.samples.terms import Kind, chlorophyll_kind, mentions_chlorophyll
from chla.tables import roles
from chla.tables.grid import as_text
from chla.tables.spelling import plain, without_concentration_unit
from chla.tables.table import Table, listed

OTHER_PARAMETER = "a result for something other than chlorophyll-a"
_SUMMARY = r"(?:(?:grand |sub)?totals?|sum|mean|average|median|min|max|minimum|maximum|st\.? ?dev|count):?"
_REPEATS = r"\d|rep|surf|top|bottom|integr"  # What the headers of replicates and depths differ by.


@dataclass(frozen=True)
class Chlorophyll:
    """Chlorophyll-a for each row of a table.

    Attributes:
        values: In mg m^-3, NaN where unusable.
        below_limit: Whether the value is a detection limit, which the true value lies under.
        reason: Why a row is unusable, or ''.
        depth: In m, NaN where not given.
        kind: The `Kind` of measurement.
        unit_stated: Whether the file or the settings gave the unit.
    """

    values: pd.Series
    below_limit: pd.Series
    reason: pd.Series
    depth: pd.Series
    kind: pd.Series
    unit_stated: pd.Series


def has_chlorophyll(table: Table) -> bool:
    """Whether a table has a column of chlorophyll-a, or columns of parameters and their values."""
    if chosen := table.settings.headers_for("chla"):
        return plain(chosen[0]) in map(plain, table.cells.columns)
    return any(chlorophyll_kind(column) is not None for column in table.cells.columns) or _is_long(table)


def chlorophyll(table: Table, beside_spectra: bool = True) -> Chlorophyll:
    """Read chlorophyll-a, leaving out rows that are not near-surface water.

    Beside spectra, a bare 'depth' is as often that of the lake, and 'x_chla' an estimate, so neither is read.
    """
    long = _is_long(table) and not table.settings.headers_for("chla") and _parameter_column(table)
    results = _long(table, long) if long else _wide(table, Kind.SENSOR if beside_spectra else Kind.UNFAMILIAR)
    depth, layer = read_depths(table, roles.DEPTH.strictly(2) if beside_spectra else roles.DEPTH)
    reason = results["reason"].mask((results["reason"] != OTHER_PARAMETER) & (layer != ""), layer)
    reason = reason.mask(reason.index.isin(_summary_lines(table)), "a total or mean of other rows")
    return Chlorophyll(
        results["value"].where(reason == ""),
        results["below_limit"] & (reason == ""),
        reason,
        depth.fillna(results["depth"]),
        results["kind"],
        results["unit_stated"],
    )


def _summary_lines(table: Table) -> list[int]:
    last = table.cells.tail(8)
    labels = (next(filter(None, map(plain, map(as_text, row))), "") for row in last.to_numpy())
    return [line for line, label in zip(last.index, labels, strict=True) if re.fullmatch(_SUMMARY, label)]


def _is_long(table: Table) -> bool:
    return all(
        table.settings.headers_for(role.name) or any(map(role.fits, table.cells.columns))
        for role in (roles.PARAMETER, roles.VALUE)
    )


def _kinds(table: Table, column: str) -> dict[str, Kind]:
    """The names of chlorophyll-a in a column of parameters."""
    names = table.text(column).unique()
    if wanted := set(map(plain, table.settings.parameter)):
        return {name: Kind.PLAIN for name in names if plain(name) in wanted}
    kinds = {name: kind for name in names if (kind := chlorophyll_kind(name)) is not None}
    return {name: kind for name, kind in kinds.items() if kind < Kind.UNFAMILIAR} or kinds


def _parameter_column(table: Table) -> str | None:
    columns = table.find_all(roles.PARAMETER)
    if found := next((column for column in columns if _kinds(table, column)), None):
        return found
    if not columns or any(chlorophyll_kind(column) is not None for column in table.cells.columns):
        return None
    names = sorted(table.text(columns[0]).unique(), key=lambda name: not mentions_chlorophyll(name))
    raise ChlaError(
        f'{table.source}, column "{columns[0]}": names no chlorophyll-a. '
        f"If one of these is, give it as --parameter: {listed(names)}."
    )


def _long(table: Table, parameter: str) -> pd.DataFrame:
    kinds, names, column = _kinds(table, parameter), table.use(parameter, "parameter"), table.find(roles.VALUE)
    if column is None:
        raise ChlaError(f"{table.source}: has no column of results. Name it with --column value=HEADER.")
    table.use(column, f"chlorophyll-a, where the parameter is {listed(kinds)}")
    if others := [name for name in names.unique() if name not in kinds and mentions_chlorophyll(name)]:
        table.notes.append(f"Not taken as chlorophyll-a: {listed(others)}. --parameter chooses.")
    wanted = names.isin(list(kinds))
    results = read_results(table, column, names.where(wanted, ""))
    reason = results["reason"].where(wanted, OTHER_PARAMETER)
    return results.assign(reason=reason, kind=names.map(kinds).astype(float), depth=np.nan)


def _wide(table: Table, least: Kind) -> pd.DataFrame:
    """The mean of each row's replicates, from the shallowest of its columns that have a value."""
    parts = []
    for column in _columns(table, least):
        text = table.use(column, "chlorophyll-a")
        for line, cell in text[text.str.contains("(?i)[ck]h?l")].items():
            if chlorophyll_kind(cell) is not None and plain(cell) not in plain(column):
                raise table.error(column, line, "starts another table. Give each table a worksheet or file of its own.")
        part, (depth, layer) = read_results(table, column), header_depth(table, column)
        if layer:
            table.uses[column] = f"chlorophyll-a, but {layer}"
            part = part.assign(value=np.nan, below_limit=False, reason=layer)
        parts.append((bool(layer), part.assign(depth=depth)))
    ordered = [part for _, part in sorted(parts, key=lambda pair: pair[0])]
    if len(ordered) == 1:
        return ordered[0].assign(kind=Kind.PLAIN)
    stacked = pd.concat(ordered).query("reason == ''")
    depth = stacked["depth"].fillna(0)
    best = stacked[depth == depth.groupby(level=0).transform("min")].groupby(level=0)
    # A mean that takes in a limit is itself an upper bound.
    means = best.agg({"value": "mean", "below_limit": "any", "reason": "first", "unit_stated": "all", "depth": "first"})
    return pd.concat([means, ordered[0].drop(means.index)]).loc[table.cells.index].assign(kind=Kind.PLAIN)


def _columns(table: Table, least: Kind) -> list[str]:
    if chosen := table.chosen("chla"):
        return chosen
    kinds = {
        column: kind
        for column in table.cells.columns
        if (kind := chlorophyll_kind(column)) is not None and kind <= least
    }
    if not kinds:
        near = [column for column in table.cells.columns if mentions_chlorophyll(column)]
        raise ChlaError(
            f"{table.source}: has no chlorophyll-a, in a unit of concentration, among "
            f"{listed(near or table.cells.columns)}. Head it chla, or name it with --column chla=HEADER."
        )
    filled = {column: kind for column, kind in kinds.items() if (table.cells[column] != "").any()} or kinds
    best = [column for column, kind in filled.items() if kind == min(filled.values())]
    if "chla" in filled and "chla " not in filled:
        best = ["chla"]
    if len(best) > 1 and not _are_repeats(best):
        raise ChlaError(
            f"{table.source}: has several chlorophyll columns, {listed(best)}. Choose with --column chla=HEADER."
        )
    if others := [column for column in filled if column not in best]:
        table.notes.append(f"Chlorophyll-a is from {listed(best)}, not {listed(others)}. --column chla=HEADER chooses.")
    return best


def _are_repeats(columns: list[str]) -> bool:
    names = [without_concentration_unit(column) for column in columns]
    return len(set(names)) == len(names) and all(re.search(_REPEATS, name) for name in names)

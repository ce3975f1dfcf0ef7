"""The columns that describe a column of results: its units, qualifiers and detection limits."""

import re
from itertools import pairwise

import pandas as pd

from chla.tables import roles
from chla.tables.roles import Role
from chla.tables.spelling import concentration_unit, normalised, plain, without_concentration_unit
from chla.tables.table import Table

#: Whatever the language of its header, a column of signs or of units speaks for itself.
_BY_CONTENT = {
    roles.QUALIFIER: lambda cell: cell in ("<", "<=", "≤", ">", ">=", "≥"),
    roles.UNIT: lambda cell: concentration_unit(cell) and not without_concentration_unit(cell).strip(),
}


def companions(table: Table, column: str, names: pd.Series | None, role: Role) -> list[str]:
    """The columns of a role that describe this column's results, and not those of another measurement.

    Args:
        names: In a table with a row a result, each row's parameter, or '' for another than chlorophyll-a.
    """
    if (chosen := table.chosen(role.name)) is not None:
        return chosen
    if names is None:
        return _named_after(table, column, role) or _beside(table, column, role)
    by_header = table.find_all(role)
    others = [other for other in table.cells.columns if role in _BY_CONTENT and other not in (*table.uses, *by_header)]
    wanted = table.cells.loc[names != "", others]
    return by_header + [other for other in others if _holds(role, wanted[other])]


def _holds(role: Role, cells: pd.Series) -> bool:
    """Whether cells are all signs, for the role of qualifier, or all units, for that of unit."""
    if role not in _BY_CONTENT or cells.head(200).nunique() > 10:
        return False
    spelt = set(map(plain, map(str, cells.unique()))) - {"", "=", "na"}
    return bool(spelt) and all(map(_BY_CONTENT[role], spelt))


def _named_after(table: Table, column: str, role: Role) -> list[str]:
    """Such as 'CHLX_UNITS' for 'CHLX_RESULT', or a 'Chla_Q' that holds signs."""
    stem = re.sub("(result|value)$", "", normalised(without_concentration_unit(column)))

    def is_own(header: str) -> bool:
        name = normalised(header)
        endings = {name.removeprefix(stem), re.sub("^chl(orophyll)?a?", "", name)} - {name}
        return any(map(role.fits, endings)) or (name.startswith(stem) and _holds(role, table.cells[header]))

    return [other for other in table.cells.columns if other != column and is_own(other)]


def _beside(table: Table, column: str, role: Role) -> list[str]:
    """A bare 'Unit' or 'Flag' belongs to the measurement before it, or to the one after if each has one in front."""
    headers = list(table.cells.columns)
    signs = [other for other in headers if role is roles.QUALIFIER and _holds(role, table.cells[other])]
    if unheaded := [other for other in signs if not other.strip() and (other, column) in pairwise(headers)]:
        return unheaded
    names_of_signs = set(map(normalised, signs)) - {""}
    if not (bare := [other for other in headers if role.fits(other) or normalised(other) in names_of_signs]):
        return []
    measured = {other for other in headers if other == column or (other not in bare and _is_measured(table, other))}
    if role is not roles.UNIT:  # A depth has a unit, but no flag or limit.
        measured -= {other for other in headers if roles.DEPTH.fits(other)}
    in_order = [other for other in headers if other in measured or other in bare]
    if in_order[0] in bare and normalised(bare[0]) in map(normalised, bare[1:]):
        in_order.reverse()
    others = tuple(filter(None, map(normalised, measured - {column})))
    found, owner = [], column
    for other in in_order:
        if other in measured:
            owner = other
        elif owner == column and (role.fits(other) or not normalised(other).startswith(others)):
            found.append(other)
    return found


def _is_measured(table: Table, column: str) -> bool:
    describes = any(role.fits(column) for role in (*roles.DESCRIPTIVE, roles.LIMIT, roles.QUALIFIER))
    if describes and not roles.DEPTH.fits(column):
        return False
    return any(re.fullmatch(r"\s*[<-]?\d*[.,]?\d+\s*", cell) for cell in table.text(column).head(200))

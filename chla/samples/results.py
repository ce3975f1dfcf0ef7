"""One column of laboratory results, with the units, qualifiers and detection limits that go with it."""

import re
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from chla.errors import ChlaError
from chla.samples.terms import Mark, mark_in_result, marks_in_qualifier, mentions_chlorophyll
from chla.tables import roles
from chla.tables.numbers import numbers
from chla.tables.roles import Role
from chla.tables.spelling import concentration_unit, normalised, plain, without_concentration_unit
from chla.tables.table import Table, each

_MAX_CHLA = 20_000.0  # mg m^-3. Scum reaches thousands; more is a missing-value code or another unit.
_CODES = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999)
_BLANK = r"|na|n/a|nan|null|none|#n/a|[-.?*]+"
_OTHER_UNIT = r"(?<![a-z])(?:.?g|[a-z]?mol|fsu|volts?|mv|counts)(?![a-z])|g ?/|%|m\W?2"


def read_results(table: Table, column: str, names: pd.Series | None = None) -> pd.DataFrame:
    """Read chlorophyll-a from a column.

    Args:
        names: In a table with a row a result, each row's parameter, or '' to pass the row over.

    Returns:
        `value` in mg m^-3 or NaN, `below_limit`, `reason` ('' where usable) and `unit_stated`.
    """
    text = table.text(column) if names is None else table.text(column).where(names != "", "")
    spelt = each(text, plain).mask(text.isin(table.settings.missing), "")
    number = numbers(table, column, each(text, _number_in), is_small=True)
    factor, stated = _factors(table, column, text, names)
    own_marks = each(spelt, mark_in_result, int)
    marks = own_marks | _qualifiers(table, column, names)
    value = number * factor
    own_limit = (own_marks == Mark.BELOW.value) & (value > 0)
    limit = _limits(table, column, names, factor)
    below = (marks & Mark.BELOW.value > 0) | ((number <= 0) & (number > -1))
    # Beside a flag, laboratories write the limit, half of it or zero. The greater number is a true bound.
    value = value.mask(below & ~own_limit, np.fmax(value.where(value > 0), limit))
    cases = [
        (marks & Mark.REJECTED.value > 0, "the laboratory rejected the result"),
        (below & value.isna() & factor.notna(), "chlorophyll is zero or below detection, and needs --detection-limit"),
        (spelt.str.fullmatch(_BLANK) & ~below, "no chlorophyll value"),
        (marks & Mark.ABOVE.value > 0, "chlorophyll is above the method's range"),
        (factor.isna() & value.isna(), "chlorophyll is not in a unit of concentration"),
        (value.isna(), "chlorophyll is not a number"),
        (value <= 0, "chlorophyll is negative, or a missing-value code"),
        (number.isin(_CODES), "chlorophyll is a missing-value code such as 999"),
        (value > _MAX_CHLA, "chlorophyll is above 20,000 mg m^-3"),
    ]
    reason = pd.Series(np.select([case for case, _ in cases], [why for _, why in cases], ""), text.index, str)
    usable = reason == ""
    return pd.DataFrame(
        {"value": value.where(usable), "below_limit": below & usable, "reason": reason, "unit_stated": stated}
    )


def _number_in(cell: str) -> str:
    text = without_concentration_unit(cell[:200]).strip()
    if bracketed := re.fullmatch(r"[a-z. ]+\(?<\s*([\d.,]+)\s*\)?", text):  # ND (<0.5)
        return bracketed[1]
    return re.sub(r"^(?:[<>≤≥]=?|less than)\s*|\s*\*$", "", text)


def _units(text: pd.Series) -> pd.Series:
    return each(text, concentration_unit, float)


def _factors(table: Table, column: str, text: pd.Series, names: pd.Series | None) -> tuple[pd.Series, pd.Series]:
    """mg m^-3 in one of each row's unit (NaN if it is no concentration), and whether anything stated the unit."""
    option = table.settings.chla_unit
    usual = concentration_unit(option or column)
    if not usual and re.search(_OTHER_UNIT, plain(column).replace("_", " ")):
        raise ChlaError(
            f'{table.source}, column "{column}": its unit is not a known concentration. '
            "If it is one, name it with --chla-unit."
        )
    factor = _units(text)
    unknown = pd.Series(False, index=text.index)
    for unit_column in companions(table, column, names, roles.UNIT)[:1]:
        units = table.use(unit_column, "unit of chlorophyll-a")
        factor = factor.fillna(_units(units))
        unknown = factor.isna() & ~each(units, plain).str.fullmatch(_BLANK)
    if names is not None:
        factor = factor.fillna(_units(names).mask(unknown))
    if usual and not option and (clash := (text != "") & factor.notna() & ~np.isclose(factor, usual)).any():
        raise table.error(column, clash.idxmax(), "has another unit than its header. Take the unit out of the header.")
    usual = usual or title_unit(table)
    if not usual and len(others := factor[text != ""].dropna().unique()):
        # A blank among stated units is their one unit. Among several, it is unknown.
        in_cells = _units(text).notna().any()
        usual, unknown = 1.0 if in_cells else others[0], unknown | (factor.isna() & (len(others) > 1))
    return factor.fillna(usual or 1.0).mask(unknown), factor.notna() | bool(usual)


def title_unit(table: Table) -> float | None:
    """mg m^-3 in the unit of a title such as 'Chlorophyll in mg/L' or 'Units: mg/L'."""
    for line in (" ".join(dict.fromkeys(row)).strip("# ") for row in table.title):
        units = {concentration_unit(part) for part in re.split(r"[,;)]| and ", line)} - {None}
        if len(units) == 1 and (mentions_chlorophyll(line) or plain(line).startswith("unit")):
            table.notes.append(f'The unit of chlorophyll-a was taken from the title, "{line}".')
            return units.pop()
    return None


def _qualifiers(table: Table, column: str, names: pd.Series | None) -> pd.Series:
    """Each row's `Mark` bits, from the columns beside the results."""
    marks = pd.Series(0, index=table.cells.index)
    for header in companions(table, column, names, roles.QUALIFIER):
        marks |= each(table.use(header, "qualifier of chlorophyll-a"), partial(marks_in_qualifier, header), int)
    return marks


def _limits(table: Table, column: str, names: pd.Series | None, result_factor: pd.Series) -> pd.Series:
    """Each row's detection limit in mg m^-3, the greatest if it has several. A limit may have a unit of its own."""
    limit = pd.Series(np.nan, index=table.cells.index)
    unit_column = next(iter(companions(table, column, names, roles.LIMIT_UNIT)), None)
    for limit_column in companions(table, column, names, roles.LIMIT):
        text = table.use(limit_column, "detection limit")
        text = text if names is None else text.where(names != "", "")
        units = table.use(unit_column, "unit of the detection limit")
        factor = _units(units).where(units != "", concentration_unit(limit_column) or result_factor)
        values = numbers(table, limit_column, each(text, _number_in)) * _units(text).fillna(factor)
        limit = np.fmax(limit, values.where(values > 0))
    return limit.fillna(table.settings.detection_limit or np.nan)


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

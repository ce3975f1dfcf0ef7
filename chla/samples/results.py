"""One column of laboratory results, with the units, qualifiers and detection limits that go with it."""

import re
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from chla.errors import ChlaError
from chla.samples.terms import LOWER_LIMITS, Mark, mark_in_result, marks_in_qualifier, mentions_chlorophyll
from chla.tables import roles
from chla.tables.roles import Role
from chla.tables.table import Table, each, listed, numbers
from chla.tables.vocabulary import concentration_unit, normalised, plain, without_concentration_unit

_MAX_CHLA = 20_000.0  # mg m^-3. Scum reaches thousands; more is a missing-value code or another unit.
_FILL_VALUES = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999)
_MISLABELLED = "chlorophyll is too high for its unit of mg/L; --chla-unit ug/L corrects the unit, and mg/L confirms it"
_BLANK = r"|na|n/a|nan|null|none|#n/a|[-.?*]+"
_OTHER_UNIT = (
    r"(?<![a-z])(?:.?g|[a-z]?mol|[fn]tu|f[ns]?u|au|pp[tq]|volts?|mv|counts|raw)(?![a-z])"
    r"|g ?/|%|m\W?2|/ ?(?:[dm]?l|c?m\W?3)\b"
)
#: What these columns may say of a result that is the concentration in one sample's whole water.
_WHOLE_SAMPLE = {
    roles.STATISTIC: r"(?:daily |hourly |arithmetic )?(?:mean|median|average)|instant\w*|discrete|single|value",
    roles.FRACTION: r"total(?: recoverable)?|whole(?: water)?|unfiltered.*|suspended|particulate|non-filterable.*",
}
#: Whatever the language of its header, a column of signs or of units speaks for itself.
_BY_CONTENT = {
    roles.QUALIFIER: lambda cell: cell in ("<", "<=", "≤", ">", ">=", "≥"),
    roles.UNIT: lambda cell: concentration_unit(cell) and not without_concentration_unit(cell).strip(),
}


def read_results(table: Table, column: str, names: pd.Series | None = None) -> pd.DataFrame:
    """Read chlorophyll-a from a column.

    Args:
        names: In a table with a row a result, each row's parameter, or '' to pass the row over.

    Returns:
        `value` in mg m^-3 or NaN, `below_limit`, `reason` ('' where usable) and `unit_stated`.
    """
    text = _wanted(table.text(column), names)
    spelt = each(text, plain).mask(text.isin(table.settings.missing), "")
    number = numbers(table, column, each(text, _number_in), is_small=True)
    factor, unit_stated = _factors(table, column, text, names)
    own_marks = each(spelt, mark_in_result, int)
    other_marks, not_understood = _qualifiers(table, column, names)
    marks = own_marks | other_marks
    value = number * factor
    is_own_limit = (own_marks == Mark.BELOW.value) & (value > 0)
    below = (marks & Mark.BELOW.value > 0) | ((number <= 0) & (number > -1))
    # Beside a flag, laboratories write the limit, half of it or zero. The greater number is a true bound.
    bound = np.fmax(value.where(value > 0), _limits(table, column, names, factor))
    value = value.mask(below & ~is_own_limit, bound)
    cases = [
        (marks & Mark.REJECTED.value > 0, "the result is flagged as rejected or suspect"),
        (marks & Mark.ABOVE.value > 0, "chlorophyll is above the method's range"),
        (spelt.str.fullmatch(_BLANK) & ~below, "no chlorophyll value"),
        *not_understood,
        *_other_quantities(table, names),
        (below & value.isna() & factor.notna(), "chlorophyll is zero or below detection, and needs --detection-limit"),
        (factor.isna() & value.isna(), "chlorophyll is not in a known unit of concentration"),
        (value.isna(), "chlorophyll is not a number"),
        (value <= 0, "chlorophyll is negative, or a missing-value code"),
        (number.isin(_FILL_VALUES), "chlorophyll is a missing-value code such as 999"),
        (_seems_mislabelled(table, value, factor), _MISLABELLED),
        (value > _MAX_CHLA, "chlorophyll is above 20,000 mg m^-3"),
    ]
    reason = pd.Series("", text.index, object)
    for applies, cause in reversed(cases):  # The first that applies stands.
        reason = reason.mask(applies, cause)
    usable = reason == ""
    return pd.DataFrame(
        {"value": value.where(usable), "below_limit": below & usable, "reason": reason, "unit_stated": unit_stated}
    )


def _seems_mislabelled(table: Table, value: pd.Series, factor: pd.Series) -> pd.Series:
    """Where a result in mg/L would be scum, or most such results would be. Exports often put mg/L for ug/L."""
    is_confirmed = concentration_unit(table.settings.chla_unit or "") == 1000
    in_milligrams = (factor >= 1000) & (value > 0) & (not is_confirmed)
    return in_milligrams & ((value > 1000) | (value[in_milligrams].median() > 500))


def _wanted(text: pd.Series, names: pd.Series | None) -> pd.Series:
    return text if names is None else text.where(names != "", "")


def _number_in(cell: str) -> str:
    text = without_concentration_unit(cell[:200]).strip()
    if bracketed := re.fullmatch(r"[a-z. ]+\(?<\s*([\d.,]+)\s*\)?", text):  # ND (<0.5)
        return bracketed[1]
    return re.sub(r"^(?:[<>≤≥]=?|less than)\s*", "", text)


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
    in_cells = _units(text)
    unit_columns = _companions(table, column, names, roles.UNIT)
    units = table.use(next(iter(unit_columns), None), "unit of chlorophyll-a")
    factor = in_cells.fillna(_units(units))
    unknown = factor.isna() & ~each(units, plain).str.fullmatch(_BLANK)
    if names is not None:
        factor = factor.fillna(_units(names).mask(unknown))
    stated = factor[text != ""].dropna()
    if usual and not option and not np.allclose(stated, usual):
        line = (stated - usual).abs().idxmax()
        raise table.error(column, line, "has another unit than its header. Take the unit out of the header.")
    is_overruled = option and stated.nunique() == 1 and not (factor.isna() & ~unknown & (text != "")).any()
    if is_overruled:  # With one unit in every row, the option can only be meant to correct it.
        factor = factor.mask(factor.notna(), usual)
    usual = usual or title_unit(table)
    if not usual and len(stated):
        # A blank among stated units is their one unit. Among several, it is unknown.
        usual = 1.0 if in_cells.notna().any() else stated.iloc[0]
        unknown |= factor.isna() & (stated.nunique() > 1)
    return factor.fillna(usual or 1.0).mask(unknown), factor.notna() | bool(usual)


def title_unit(table: Table) -> float | None:
    """mg m^-3 in the unit of a title such as 'Chlorophyll in mg/L' or 'Units: mg/L'."""
    for row in table.title:
        line = " ".join(dict.fromkeys(row)).strip("# ")
        units = {concentration_unit(part) for part in re.split(r"[,;)]| and ", line)} - {None}
        if len(units) == 1 and (mentions_chlorophyll(line) or plain(line).startswith("unit")):
            table.notes.append(f'The unit of chlorophyll-a was taken from the title, "{line}".')
            return units.pop()
    return None


def _qualifiers(table: Table, column: str, names: pd.Series | None) -> tuple[pd.Series, list[tuple[pd.Series, str]]]:
    """Each row's `Mark` bits, and for each column of qualifiers, the rows that it leaves in doubt and why."""
    accepted = frozenset(map(plain, table.settings.accept_code))
    marks = pd.Series(0, index=table.cells.index)
    not_understood = []
    for header in _companions(table, column, names, roles.QUALIFIER):
        codes = _wanted(table.use(header, "qualifier of chlorophyll-a"), names)
        codes = codes.mask(codes.isin(table.settings.missing), "")
        found = each(codes, partial(marks_in_qualifier, header, accepted=accepted), int)
        marks |= found
        unknown = found & Mark.UNKNOWN.value > 0
        examples = listed(codes[unknown].unique(), 4)
        not_understood.append((unknown, f'"{header}" has an unknown code ({examples}); --accept-code keeps it'))
    return marks, not_understood


def _other_quantities(table: Table, names: pd.Series | None) -> list[tuple[pd.Series, str]]:
    """The rows whose result is a statistic such as a maximum, or a fraction such as the dissolved one, and why."""
    accepted = set(map(plain, table.settings.accept_code))
    cases = []
    for role, pattern in _WHOLE_SAMPLE.items():
        for header in table.find_all(role):
            text = _wanted(table.use(header, role.name), names)
            spelt = each(text, plain)
            is_other = ~spelt.str.fullmatch(f"{pattern}|{_BLANK}") & ~spelt.isin(accepted)
            examples = listed(text[is_other].unique(), 4)
            cause = f"the {role.name} ({examples}) is not one whole sample's concentration; --accept-code keeps it"
            cases.append((is_other, cause))
    return cases


def _limits(table: Table, column: str, names: pd.Series | None, result_factor: pd.Series) -> pd.Series:
    """Each row's detection limit in mg m^-3, the greatest if it has several. A limit may have a unit of its own."""
    greatest = pd.Series(np.nan, index=table.cells.index)
    unit_columns = _companions(table, column, names, roles.LIMIT_UNIT)
    for limit_column in _companions(table, column, names, roles.LIMIT):
        text = _wanted(table.use(limit_column, "detection limit"), names)
        units = table.use(_partner(limit_column, unit_columns), "unit of the detection limit")
        types = each(table.use(_partner(limit_column, table.find_all(roles.LIMIT_TYPE)), "type of limit"), plain)
        is_lower_limit = types.isin(LOWER_LIMITS) | types.str.fullmatch(_BLANK) | each(types, roles.LIMIT.fits, bool)
        factor = _units(units).where(units != "", concentration_unit(limit_column) or result_factor)
        limits = numbers(table, limit_column, each(text, _number_in)) * _units(text).fillna(factor)
        greatest = np.fmax(greatest, limits.where(is_lower_limit & (limits > 0)))
    return greatest.fillna(table.settings.detection_limit or np.nan)


def _partner(limit_column: str, headers: list[str]) -> str | None:
    """The unit or type whose header starts, or else ends, like a limit's, such as 'LOQ' or 'MeasureB'."""
    name = normalised(limit_column)
    same_start = [header for header in headers if normalised(header).startswith(name)]
    same_end = [header for header in headers if normalised(header).endswith(name[-1:])]
    return next(iter(same_start + same_end + headers), None)


def _companions(table: Table, column: str, names: pd.Series | None, role: Role) -> list[str]:
    """The columns of a role that describe this column's results, and not those of another measurement."""
    chosen = table.chosen(role.name)
    if chosen is not None:
        return chosen
    if names is None:
        return _named_after(table, column, role) or _beside(table, column, role)
    by_header = table.find_all(role)
    others = [other for other in table.cells.columns if other not in (*table.uses, *by_header)]
    chlorophyll_rows = table.rows(names != "") if role in _BY_CONTENT else table
    return by_header + [other for other in others if _holds(chlorophyll_rows, other, role)]


def _holds(table: Table, column: str, role: Role) -> bool:
    """Whether a column's cells are all signs, for the role of qualifier, or all units, for that of unit."""
    if role not in _BY_CONTENT or table.cells[column].head(200).nunique() > 10:
        return False
    spelt = set(map(plain, table.text(column).unique())) - {"", "=", "na"}
    return bool(spelt) and all(map(_BY_CONTENT[role], spelt))


def _named_after(table: Table, column: str, role: Role) -> list[str]:
    """Such as 'CHLX_UNITS' for 'CHLX_RESULT', 'F_ChlFluor' for 'ChlFluor', or a 'Chla_x' that holds signs."""
    stem = re.sub("(result|value)$", "", normalised(without_concentration_unit(column)))
    short_flags = rf"(?:f|qa?){re.escape(stem)}|{re.escape(stem)}(?:qa?|quality)"

    def is_own(header: str) -> bool:
        name = normalised(header)
        remainders = {name.removeprefix(stem), name.removesuffix(stem), re.sub("^chl(orophyll)?a?", "", name)} - {name}
        if any(map(role.fits, remainders)) or (role is roles.QUALIFIER and re.fullmatch(short_flags, name)):
            return True
        return name.startswith(stem) and _holds(table, header, role)

    return [other for other in table.cells.columns if other != column and is_own(other)]


def _beside(table: Table, column: str, role: Role) -> list[str]:
    """A bare 'Unit' or 'Flag' belongs to the measurement before it, or to the one after if each has one in front."""
    headers = list(table.cells.columns)
    signs = [other for other in headers if role is roles.QUALIFIER and _holds(table, other, role)]
    if unheaded := [other for other in signs if not other.strip() and (other, column) in pairwise(headers)]:
        return unheaded
    names_of_signs = set(map(normalised, signs)) - {""}
    bare = [other for other in headers if role.fits(other) or normalised(other) in names_of_signs]
    if not bare:
        return []
    measured = {other for other in headers if other == column or (other not in bare and _is_measured(table, other))}
    if role is not roles.UNIT:  # A depth has a unit, but no flag or limit.
        measured -= {other for other in headers if roles.DEPTH.fits(other)}
    in_order = [other for other in headers if other in measured or other in bare]
    if in_order[0] in bare and normalised(bare[0]) in map(normalised, bare[1:]):
        in_order.reverse()
    other_measurements = tuple(filter(None, map(normalised, measured - {column})))
    found = []
    owner = column
    for other in in_order:
        if other in measured:
            owner = other
        elif owner == column and (role.fits(other) or not normalised(other).startswith(other_measurements)):
            found.append(other)
    return found


def _is_measured(table: Table, column: str) -> bool:
    describes = any(role.fits(column) for role in (*roles.DESCRIPTIVE, roles.LIMIT, roles.QUALIFIER))
    if describes and not roles.DEPTH.fits(column):
        return False
    first_cells = table.cells[column].head(200).tolist()
    return any(re.fullmatch(r"\s*[<-]?\d*[.,]?\d+\s*", str(cell)) for cell in first_cells)

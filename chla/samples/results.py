"""One column of laboratory results, with the units, qualifiers and detection limits that go with it."""

import re
from functools import partial

import numpy as np
import pandas as pd

from chla.errors import ChlaError
from chla.samples.terms import LOWER_LIMITS, Mark, mark_in_words, marks_in_qualifier, mentions_chlorophyll
from chla.tables.table import Table, each, first_reason, listed, numbers, says
from chla.tables.vocabulary import (
    DESCRIPTIVE,
    concentration_unit,
    fits,
    has_term,
    is_term,
    normalised,
    plain,
    without_concentration_unit,
)

_MAX_CHLA = 20_000.0  # mg m^-3. Scum reaches thousands; more is a missing-value code or another unit.
_FILL_VALUES = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999)
_MISLABELLED = "chlorophyll is too high for its unit of mg/L; --chla-unit ug/L corrects the unit, and mg/L confirms it"
_Cases = list[tuple[pd.Series, str]]  # Rows to leave out, and why.


def read_results(table: Table, column: str, names: pd.Series | None = None) -> pd.DataFrame:
    """Each row's `value` in mg m^-3, `below_limit`, `reason` ('' where usable) and `unit_stated`.

    Args:
        names: In a table with a row a result, each row's parameter.
    """
    companions = partial(_in_long_table, table) if names is not None else partial(_in_wide_table, table, column)
    text = table.text(column)
    spelt = text.mask(text.isin(table.settings.missing), "")
    number = numbers(table, column, each(text, _number_in), is_small=True)
    factor, unit_stated = _factors(table, column, companions("unit"), names)
    own_marks = each(spelt, mark_in_words, int)
    other_marks, in_doubt = _qualifiers(table, column, companions("qualifier"))
    marks = own_marks | other_marks
    value = number * factor
    is_own_limit = (own_marks == Mark.BELOW.value) & (value > 0)
    below = (marks & Mark.BELOW.value > 0) | ((number <= 0) & (number > -1))
    # Beside a flag, laboratories write the limit, half of it or zero. The greater number is a true bound.
    bound = np.fmax(value.where(value > 0), _limits(table, companions("limit"), companions("limit_unit"), factor))
    value = value.mask(below & ~is_own_limit, bound)
    # Exports often put mg/L for ug/L, which makes scum of a result, or of most.
    in_milligrams = (factor >= 1000) & (value > 0) & (table.settings.chla_unit not in ("mg/L", "g/m3"))
    cases = [
        (marks & Mark.REJECTED.value > 0, "the result is flagged as rejected or suspect"),
        (marks & Mark.ABOVE.value > 0, "chlorophyll is above the method's range"),
        (says("blank", spelt) & ~below, "no chlorophyll value"),
        *in_doubt,
        *_other_quantities(table),
        (below & value.isna() & factor.notna(), "chlorophyll is zero or below detection, and needs --detection-limit"),
        (factor.isna() & value.isna(), "chlorophyll is not in a known unit of concentration"),
        (value.isna(), "chlorophyll is not a number"),
        (value <= 0, "chlorophyll is negative, or a missing-value code"),
        (number.isin(_FILL_VALUES), "chlorophyll is a missing-value code such as 999"),
        (in_milligrams & ((value > 1000) | (value[in_milligrams].median() > 500)), _MISLABELLED),
        (value > _MAX_CHLA, "chlorophyll is above 20,000 mg m^-3"),
    ]
    reason = first_reason(cases)
    return pd.DataFrame({"value": value, "below_limit": below, "reason": reason, "unit_stated": unit_stated})


def _number_in(cell: str) -> str:
    text = without_concentration_unit(cell[:200]).strip()
    if bracketed := re.fullmatch(r"[a-z. ]+\(?<\s*([\d.,]+)\s*\)?", text):  # ND (<0.5)
        return bracketed[1]
    return re.sub(r"^(?:[<>≤≥]=?|less than)\s*", "", text)


def _units(text: pd.Series) -> pd.Series:
    return each(text, concentration_unit, float)


def _factors(table: Table, column: str, companions: list[str], names: pd.Series | None) -> tuple[pd.Series, pd.Series]:
    """mg m^-3 in one of each row's unit (NaN if it is no concentration), and whether anything stated the unit."""
    option = table.settings.chla_unit
    usual = concentration_unit(option or column)
    if not usual and has_term("other_unit", column.replace("_", " ")):
        problem = "its unit is not a known concentration. If it is one, name it with --chla-unit."
        raise ChlaError(f'{table.source}, column "{column}": {problem}')
    text = table.text(column)
    in_cells = _units(text)
    units = table.use(next(iter(companions), None), "unit of chlorophyll-a")
    factor = in_cells.fillna(_units(units))
    unknown = factor.isna() & ~says("blank", units)
    if names is not None:
        factor = factor.fillna(_units(names).mask(unknown))
        unknown |= factor.isna() & each(names, partial(has_term, "other_unit"), bool) & (not option)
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


def _qualifiers(table: Table, column: str, own: list[str]) -> tuple[pd.Series, _Cases]:
    """Each row's `Mark` bits, and the rows that an unknown code, or a mark that may be another's, leaves in doubt."""
    accepted = frozenset(map(plain, table.settings.accept_code))
    marks = pd.Series(0, index=table.cells.index)
    in_doubt = []
    for header in own + _possible_qualifiers(table, column, own):
        codes = table.text(header).replace(list(table.settings.missing), "")
        is_coded = header in own or fits("qualifier", header)
        found = each(codes, partial(marks_in_qualifier, header, accepted=accepted) if is_coded else mark_in_words, int)
        if header in own:
            table.uses[header] = "qualifier of chlorophyll-a"
            marks |= found
            unknown = found & Mark.UNKNOWN.value > 0
            examples = listed(codes[unknown].unique(), 4)
            in_doubt.append((unknown, f'"{header}" has an unknown code ({examples}); --accept-code keeps it'))
        else:
            is_marked = (found & ~Mark.UNKNOWN.value > 0) & (marks == 0)
            remedy = "--column qualifier=HEADER applies it, and --column qualifier= ignores it"
            in_doubt.append((is_marked, f'"{header}" may mark chlorophyll as a limit or as unsound; {remedy}'))
    return marks, in_doubt


def _possible_qualifiers(table: Table, column: str, own: list[str]) -> list[str]:
    """Comments, and a lone bare flag that could serve the whole row or stand in front of chlorophyll."""
    if table.chosen("qualifier") is not None:
        return []
    possible = table.find_all("comment")
    flags = table.find_all("qualifier")
    if len(flags) == 1 and not own:
        headers = list(table.cells.columns)
        place = headers.index(flags[0])
        # One that follows a unit is plainly that measurement's.
        possible += flags if place >= headers.index(column) - 1 and not fits("unit", headers[place - 1]) else []
    return [header for header in possible if header not in (column, *own)]


def _other_quantities(table: Table) -> _Cases:
    """The rows whose result is a statistic such as a maximum, or a fraction such as the dissolved one."""
    accepted = set(map(plain, table.settings.accept_code))
    cases = []
    for role in ("statistic", "fraction"):
        for header in table.find_all(role):
            text = table.use(header, role)
            is_other = ~says(f"whole_{role}", text) & ~each(text, plain).isin(accepted)
            examples = listed(text[is_other].unique(), 4)
            cause = f"the {role} ({examples}) is not one whole sample's concentration; --accept-code keeps it"
            cases.append((is_other, cause))
    return cases


def _limits(table: Table, columns: list[str], unit_columns: list[str], result_factor: pd.Series) -> pd.Series:
    """Each row's detection limit in mg m^-3, the greatest if it has several. A limit may have a unit of its own."""
    greatest = pd.Series(np.nan, index=table.cells.index)
    for column in columns:
        text = table.use(column, "detection limit")
        units = table.use(_partner(column, unit_columns), "unit of the detection limit")
        types = each(table.use(_partner(column, table.find_all("limit_type")), "type of limit"), plain)
        is_lower_limit = types.isin(LOWER_LIMITS) | says("blank", types) | each(types, partial(fits, "limit"), bool)
        factor = _units(units).where(units != "", concentration_unit(column) or result_factor)
        limits = numbers(table, column, each(text, _number_in)) * _units(text).fillna(factor)
        greatest = np.fmax(greatest, limits.where(is_lower_limit & (limits > 0)))
    return greatest.fillna(table.settings.detection_limit or np.nan)


def _partner(limit_column: str, headers: list[str]) -> str | None:
    """The unit or type whose header starts, or else ends, like a limit's, such as 'LOQ' or 'MeasureB'."""
    name = normalised(limit_column)
    same_start = [header for header in headers if normalised(header).startswith(name)]
    same_end = [header for header in headers if normalised(header).endswith(name[-1:])]
    return next(iter(same_start + same_end + headers), None)


def _holds(table: Table, column: str, role: str) -> bool:
    """Whatever the language of its header, a column of signs or of units speaks for itself."""
    cells = table.few_values(column) - {"="} if role in ("qualifier", "unit") else set()
    if role == "unit":
        return bool(cells) and not any(without_concentration_unit(cell).strip() for cell in cells)
    return bool(cells) and all(is_term("sign", cell) for cell in cells)


def _in_long_table(table: Table, role: str) -> list[str]:
    """The columns of a role that describe the results, in a table with a row a result."""
    by_header = table.find_all(role)
    if table.chosen(role) is not None:
        return by_header
    others = [other for other in table.cells.columns if not fits("limit_unit", other) and "depth" not in plain(other)]
    by_content = [other for other in others if other not in by_header and _holds(table, other, role)]
    return [other for other in by_header + by_content if table.uses.get(other) != "unit of depth"]


def _in_wide_table(table: Table, column: str, role: str) -> list[str]:
    """The columns of a role that describe this column's results, and not those of another measurement."""
    chosen = table.chosen(role)
    return (_named_after(table, column, role) or _beside(table, column, role)) if chosen is None else chosen


def _named_after(table: Table, column: str, role: str) -> list[str]:
    """Such as 'CHLX_UNITS' for 'CHLX_RESULT', 'F_ChlFluor' for 'ChlFluor', or a 'Chla_x' that holds signs."""
    stem = re.sub("(result|value)$", "", normalised(without_concentration_unit(column)))

    def is_own(header: str) -> bool:
        name = normalised(without_concentration_unit(header))
        beside_stem = {name.removeprefix(stem), name.removesuffix(stem)} - {name}
        if role == "qualifier" and any(is_term("own_qualifier", rest) for rest in beside_stem):
            return True
        remainders = beside_stem | {re.sub("^chl(orophyll)?a?|chl(orophyll)?a?$", "", name)} - {name}
        return any(fits(role, rest) for rest in remainders) or (name.startswith(stem) and _holds(table, header, role))

    return [other for other in table.cells.columns if other != column and is_own(other)]


def _beside(table: Table, column: str, role: str) -> list[str]:
    """A bare 'Unit' or 'Flag' belongs to the measurement before it, or to the one after if each has one in front."""
    headers = list(table.cells.columns)
    signs = [other for other in headers if role == "qualifier" and _holds(table, other, role)]
    in_front = headers[: headers.index(column)][-1:]
    if unheaded := [other for other in in_front if other in signs and not normalised(other)]:
        return unheaded
    names_of_signs = set(map(normalised, signs)) - {""}
    bare = [other for other in headers if fits(role, other) or normalised(other) in names_of_signs]
    if not bare:
        return []
    measured = {column, *(other for other in headers if other not in bare and _is_measured(table, other, role))}
    in_order = [other for other in headers if other in measured or other in bare]
    if in_order[0] in bare and normalised(bare[0]) in map(normalised, bare[1:]) and in_order[-1] in measured:
        in_order.reverse()
    other_measurements = tuple(filter(None, map(normalised, measured - {column})))
    found = []
    owner = column
    for other in in_order:
        if other in measured:
            owner = other
        elif owner == column and (fits(role, other) or not normalised(other).startswith(other_measurements)):
            found.append(other)
    return found


def _is_measured(table: Table, column: str, role: str) -> bool:
    """Whether a column holds numbers that could own a column of this role. A depth has a unit, but no flag or limit."""
    describes = any(fits(other, column) for other in (*DESCRIPTIVE, "limit", "qualifier"))
    if describes or (role != "unit" and fits("depth", column)):
        return False
    return any(re.fullmatch(r"\s*[<-]?\d*[.,]?\d+\s*", str(cell)) for cell in table.cells[column].head(200).tolist())

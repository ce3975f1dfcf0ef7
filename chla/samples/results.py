"""One column of laboratory results, with the units, qualifiers and detection limits that go with it."""

import re
import tomllib
from enum import IntEnum, auto
from functools import partial
from importlib.resources import files

import numpy as np
import pandas as pd

from chla.tables.table import Table, each, first_reason, listed, numbers, says
from chla.tables.vocabulary import (
    DESCRIPTIVE,
    concentration_unit,
    fits,
    has_term,
    is_term,
    mentions_chlorophyll,
    normalised,
    plain,
    without_unit,
)

CODES = tomllib.loads(files("chla.samples").joinpath("codes.toml").read_text("utf-8"))
_MAX_CHLA = 20_000.0  # mg m^-3. Scum reaches thousands; more is a missing-value code or another unit.
_FILL_VALUES = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999)
_MISLABELLED = "chlorophyll is too high for its unit of mg/L; --chla-unit ug/L corrects the unit, and mg/L confirms it"
_Cases = list[tuple[pd.Series, str]]  # Rows to leave out, and why.


class Mark(IntEnum):
    """What a qualifier says of a result. Of several marks, the greatest stands."""

    USABLE = auto()
    BELOW = auto()
    UNKNOWN = auto()
    ABOVE = auto()
    REJECTED = auto()


def read_results(table: Table, column: str, names: pd.Series | None = None) -> pd.DataFrame:
    """Each row's `chla` in mg m^-3, a limit where `chla_below_limit`; `reason`, '' where usable; and `unit_stated`.

    Args:
        names: In a table with a row a result, each row's parameter.
    """
    companions = partial(columns_describing, table, column if names is None else None)
    text = table.text(column).replace(list(table.settings.missing), "")
    number = numbers(table, column, each(text, _number_in), is_small=True)
    factor, unit_stated = _factors(table, column, companions("unit"), names)
    own_mark = each(text, _mark_in_words, int)
    other_mark, in_doubt = _qualifiers(table, column, companions("qualifier"))
    mark = np.maximum(own_mark, other_mark)
    value = number * factor
    is_own_limit = (own_mark == Mark.BELOW) & (value > 0)
    below = (mark == Mark.BELOW) | ((number <= 0) & (number > -1))
    # Beside a flag, laboratories write the limit, half of it or zero. The greater number is a true bound.
    bound = np.fmax(value.where(value > 0), _limits(table, companions("limit"), companions("limit_unit"), factor))
    value = value.mask(below & ~is_own_limit, bound)
    # Exports often put mg/L for ug/L, which makes scum of a result, or of most.
    in_milligrams = (factor >= 1000) & (value > 0) & (table.settings.chla_unit not in ("mg/L", "g/m3"))
    cases = [
        (mark == Mark.REJECTED, "the result is flagged as rejected or suspect"),
        (mark == Mark.ABOVE, "chlorophyll is above the method's range"),
        (says("blank", text) & ~below, "no chlorophyll value"),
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
    return pd.DataFrame({"chla": value, "chla_below_limit": below, "reason": reason, "unit_stated": unit_stated})


def _number_in(cell: str) -> str:
    text = without_unit(cell[:200]).strip()
    bracketed = re.fullmatch(r"[a-z. ]+\(?<\s*([\d.,]+)\s*\)?", text)  # ND (<0.5)
    return bracketed[1] if bracketed else re.sub(r"^(?:[<>≤≥]=?|less than)\s*", "", text)


def _factors(table: Table, column: str, companions: list[str], names: pd.Series | None) -> tuple[pd.Series, pd.Series]:
    """mg m^-3 in one of each row's unit (NaN if it is no concentration), and whether anything stated the unit."""
    option = table.settings.chla_unit
    usual = concentration_unit(option or column)
    if not usual and has_term("other_unit", column.replace("_", " ")):
        raise table.refusal(f'the unit of "{column}" is not a known concentration. If it is one, give --chla-unit.')
    text = table.text(column)
    in_cells = each(text, concentration_unit, float)
    units = table.use(next(iter(companions), None), "unit of chlorophyll-a")
    factor = in_cells.fillna(each(units, concentration_unit, float))
    unknown = factor.isna() & ~says("blank", units)
    if names is not None:
        factor = factor.fillna(each(names, concentration_unit, float).mask(unknown))
        unknown |= factor.isna() & each(names, partial(has_term, "other_unit"), bool) & (not option)
    stated = factor[text != ""].dropna()
    if usual and not option and not np.allclose(stated, usual):
        line = (stated - usual).abs().idxmax()
        raise table.error(column, line, "has another unit than its header. Take the unit out of the header.")
    if option and stated.nunique() == 1 and not (factor.isna() & ~unknown & (text != "")).any():
        factor = factor.mask(factor.notna(), usual)  # With one unit in every row, the option must mean to correct it.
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
        if len(units) == 1 and (plain(line).startswith("unit") or mentions_chlorophyll(line)):
            table.notes.append(f'The unit of chlorophyll-a was taken from the title, "{line}".')
            return units.pop()
    return None


def _qualifiers(table: Table, column: str, own: list[str]) -> tuple[pd.Series, _Cases]:
    """Each row's `Mark`, and the rows that an unknown code, or a mark that may be another's, leaves in doubt."""
    mark = pd.Series(Mark.USABLE, table.cells.index, int)
    in_doubt = []
    for header in own:
        codes = table.use(header, "qualifier of chlorophyll-a")
        found = each(codes, partial(_mark_in_codes, table, header, Mark.UNKNOWN), int)
        mark = np.maximum(mark, found)
        examples = listed(codes[found == Mark.UNKNOWN].unique(), 4)
        in_doubt.append((found == Mark.UNKNOWN, f'"{header}" has an unknown code ({examples}); --accept-code keeps it'))
    if table.chosen("qualifier") is not None:
        return mark, in_doubt
    # Comments may concern chlorophyll, and so may a lone bare flag that serves the whole row or stands in front of it.
    possible = table.find_all("comment")
    flags = table.find_all("qualifier")
    if len(flags) == 1 and not own:
        headers = list(table.cells)
        place = headers.index(flags[0])
        if place >= headers.index(column) - 1 and not fits("unit", headers[place - 1]):
            possible += flags
    for header in [header for header in possible if header not in (column, *own)]:
        mark_in = partial(_mark_in_codes, table, header, Mark.USABLE) if header in flags else _mark_in_words
        is_marked = (each(table.text(header), mark_in, int) != Mark.USABLE) & (mark == Mark.USABLE)
        remedy = "--column qualifier=HEADER applies it, and --column qualifier= ignores it"
        in_doubt.append((is_marked, f'"{header}" may mark chlorophyll as a limit or as unsound; {remedy}'))
    return mark, in_doubt


def _mark_in_words(cell: str, otherwise: Mark = Mark.USABLE) -> Mark:
    """What a result such as '<0.5' or 'ND', or a comment, says without a code."""
    if has_term("rejected", cell):
        return Mark.REJECTED
    if is_term("below", cell):
        return Mark.BELOW
    return Mark.ABOVE if is_term("above", cell) else otherwise


def _mark_in_codes(table: Table, header: str, unknown: Mark, cell: str) -> Mark:
    """What a cell of a column of qualifiers says. It may list several codes, as in 'H;U'."""
    accepted = set(map(plain, table.settings.accept_code + table.settings.missing))
    cell = cell.removesuffix(".0")  # As a column of codes with blanks is often exported.
    name = normalised(header)
    if has_term("prose", name) and re.search(r"[a-z]{2}|[A-Z]{5}", cell):
        unknown = Mark.USABLE
    own_codes = [codes for pattern, codes in CODES["by_header"].items() if re.search(pattern, name)]
    answers: list[str] = next((pair for pattern, pair in CODES["yes_and_no"].items() if re.search(pattern, name)), [])
    wqx = CODES["wqx"]["qualifiers"]
    # Outside WQX its harmless codes may mean something else: L is often 'less than', and T a trace.
    wqx = wqx if "measurequalifier" in name else wqx | {"usable": []}
    code_tables = [*own_codes[:1], CODES["nerrs"], CODES["common"], CODES["wqx"]["detection_conditions"], wqx]
    marks = [Mark.USABLE]
    for code in re.findall(r"^<-?\d+>", cell) or re.split(r" ?(?:[;|]|,(?!\d)) ?", plain(cell)):
        if not accepted & {code, plain(cell)}:
            kinds = [kind for term, kind in zip(("yes", "no"), answers, strict=False) if is_term(term, code)]
            kinds += [kind for codes in code_tables for kind in codes if code in codes[kind]]
            marks.append(Mark[kinds[0].upper()] if kinds else _mark_in_words(code, unknown))
    return max(marks)


def _other_quantities(table: Table) -> _Cases:
    """The rows whose result is a statistic such as a maximum, or a fraction such as the dissolved one."""
    accepted = set(map(plain, table.settings.accept_code))
    cases = []
    for role in ("statistic", "fraction"):
        for header in table.find_all(role):
            text = table.use(header, role)
            is_other = ~says(f"whole_{role}", text) & ~each(text, plain).isin(accepted)
            cause = f"the {role} ({listed(text[is_other].unique(), 4)}) is not one whole sample's concentration"
            cases.append((is_other, f"{cause}; --accept-code keeps it"))
    return cases


def _limits(table: Table, columns: list[str], unit_columns: list[str], result_factor: pd.Series) -> pd.Series:
    """Each row's detection limit in mg m^-3, the greatest if it has several. A limit may have a unit of its own."""
    greatest = pd.Series(np.nan, index=table.cells.index)
    for column in columns:
        text = table.use(column, "detection limit")
        units = table.use(_partner(column, unit_columns), "unit of the detection limit")
        types = each(table.use(_partner(column, table.find_all("limit_type")), "type of limit"), plain)
        is_lower = types.isin(CODES["wqx"]["limit_types"]["lower"]) | each(types, partial(fits, "limit"), bool)
        factor = each(units, concentration_unit, float).where(units != "", concentration_unit(column) or result_factor)
        limits = numbers(table, column, each(text, _number_in)) * each(text, concentration_unit, float).fillna(factor)
        greatest = np.fmax(greatest, limits.where((is_lower | says("blank", types)) & (limits > 0)))
    return greatest.fillna(table.settings.detection_limit or np.nan)


def _partner(limit_column: str, headers: list[str]) -> str | None:
    """The unit or type whose header starts, or else ends, like a limit's, such as 'LOQ' or 'MeasureB'."""
    name = normalised(limit_column)
    same_start = [header for header in headers if normalised(header).startswith(name)]
    same_end = [header for header in headers if normalised(header).endswith(name[-1:])]
    return next(iter(same_start + same_end + headers), None)


def columns_describing(table: Table, column: str | None, role: str) -> list[str]:
    """The columns of a role that belong to one column of results, or for None to all of a table with a row a result."""
    by_header = table.find_all(role)
    if table.chosen(role) is not None:
        return by_header
    if column:
        return _named_after(table, column, role) or _beside(table, column, role)
    others = [other for other in table.cells if not fits("limit_unit", other) and "depth" not in plain(other)]
    by_content = [other for other in others if other not in by_header and _holds(table, other, role)]
    return [other for other in by_header + by_content if table.uses.get(other) != "unit of depth"]


def _holds(table: Table, column: str, role: str) -> bool:
    """Whatever the language of its header, a column of signs or of units speaks for itself."""
    cells = table.few_values(column) - {"="} if role in ("qualifier", "unit") else set()
    fitting = [not without_unit(cell).strip() if role == "unit" else is_term("sign", cell) for cell in cells]
    return bool(fitting) and all(fitting)


def _named_after(table: Table, column: str, role: str) -> list[str]:
    """Such as 'CHLX_UNITS' for 'CHLX_RESULT', 'F_ChlFluor' for 'ChlFluor', or a 'Chla_x' that holds signs."""
    stem = re.sub("(result|value)$", "", normalised(without_unit(column)))
    found = []
    for other in table.cells.columns.drop(column):
        name = normalised(without_unit(other))
        beside_stem = {name.removeprefix(stem), name.removesuffix(stem)} - {name}
        is_flag = role == "qualifier" and any(is_term("own_qualifier", rest) for rest in beside_stem)
        remainders = beside_stem | {re.sub("^chl(orophyll)?a?|chl(orophyll)?a?$", "", name)} - {name}
        is_named = any(fits(role, rest) for rest in remainders)
        if is_flag or is_named or (name.startswith(stem) and _holds(table, other, role)):
            found.append(other)
    return found


def _beside(table: Table, column: str, role: str) -> list[str]:
    """A bare 'Unit' or 'Flag' belongs to the measurement before it, or to the one after if each has one in front."""
    headers = list(table.cells)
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
    not_measurements = (*DESCRIPTIVE, "limit", "qualifier", *(() if role == "unit" else ("depth",)))
    cells = [] if any(fits(other, column) for other in not_measurements) else table.cells[column].head(200).tolist()
    return any(re.fullmatch(r"\s*[<-]?\d*[.,]?\d+\s*", str(cell)) for cell in cells)

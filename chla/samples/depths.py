"""How deep each sample was taken, and whether that is water that a satellite sees."""

import re

import numpy as np
import pandas as pd

from chla.errors import ChlaError
from chla.samples.terms import CONTROL_SAMPLES
from chla.tables.table import Table, each, first_reason, listed, numbers, says
from chla.tables.vocabulary import (
    ROLES,
    TERMS,
    has_term,
    is_term,
    meaning,
    normalised,
    plain,
    without_concentration_unit,
    words,
)

_USABLE_LAYERS = ["", "surface", "integrated"]  # Any other layer is its own reason for leaving a row out.
_NUMBER = r"\d*[.,]?\d+"
_RANGE = re.compile(rf"(?:({_NUMBER})|surface) ?(?:m|ft?)? ?(?:-|to|bis|a) ?({_NUMBER})")
_IN_A_NAME = re.compile(
    rf"(?:(?P<top>{_NUMBER}) ?(?:m|ft)? ?(?:-|to|bis) ?)?(?P<depth>{_NUMBER}) ?"
    r"(?P<unit>c?m|met(?:er|re)s?|ft?|feet|in|inch(?:es)?|yd|yards?|fathoms?)\b"
)
_NEAR_BED_M = 5.0
_DEEPEST_IN_A_NAME_M = 100.0  # A greater number there is a wavelength, a year or a method.


def read_depths(table: Table, beside_spectra: bool) -> tuple[pd.Series, pd.Series]:
    """Each row's depth in m or NaN, and why it is not near-surface water ('' if it is, or if nothing says).

    An integrated sample has the depth of its top.
    """
    column = table.find("depth", ROLES["depth"][:-1] if beside_spectra else ())
    is_chosen = table.chosen("depth") is not None
    depth, is_unread = _metres(table, column)
    top, is_top_unread = _metres(table, None if is_chosen else table.find("top_depth"))
    of_result, is_result_unread = _metres(table, None if is_chosen else table.find("result_depth"))
    text = table.text(column)
    layer, has_unknown_layer = _layers(table, each(text, layer_named))
    # Without a range, the depth of an integrated sample is how far down it reaches.
    is_reach = (layer == "integrated") & ~each(text, plain).str.match(_RANGE)
    depth = top.fillna(of_result.fillna(depth).mask(is_reach, 0.0))
    if depth.isna().all():
        for other in unread_depths(table, "maybe_depth"):
            if beside_spectra or "water" in plain(other):
                table.notes.append(f"No depth was read. {_question(other)}")
            else:
                raise depth_question(table, other)
    is_unread |= is_top_unread | is_result_unread
    cases: list[tuple[pd.Series, str | pd.Series]] = [
        (~layer.isin(_USABLE_LAYERS), layer),
        (depth.isna() & is_unread, "the depth is not 'surface', or a number or range in a known unit"),
        (depth.isna() & has_unknown_layer, "the layer is not known; --column layer= ignores its column"),
        (depth > table.settings.max_depth, _too_deep(table)),
    ]
    return depth, first_reason(cases)


def unread_depths(table: Table, term: str) -> list[str]:
    """The columns whose header has a term for depth, and which would leave some row out if they were read as such."""
    if table.chosen("depth") is not None:
        return []
    unread = [column for column in table.cells.columns if column not in table.uses]
    return [
        column
        for column in unread
        if has_term(term, column) and not has_term("other_depth", column)
        if (each(table.text(column), lambda cell: abs(_float(_top(cell))), float) > table.settings.max_depth).any()
    ]


def depth_question(table: Table, column: str) -> ChlaError:
    return ChlaError(f"{table.source}: has no known column of depths. {_question(column)} If not, --column depth=.")


def _question(column: str) -> str:
    return f"If {listed([column])} is the samples' own depth, give --column depth=HEADER."


def _too_deep(table: Table) -> str:
    return f"deeper than --max-depth, {table.settings.max_depth:g} m"


def _spelt_for_depth(name: str) -> str:
    """A measurement's name without its unit or replicate, and with 0_5 or 0p5 as 0.5. As a range, 0_5 has that top."""
    text = re.sub(TERMS["replicate"], " ", without_concentration_unit(name))
    text = re.sub(r"(?<![\d.,])(\d\d?)[_p](\d+)(?![\d.,])", r"\1.\2", text)
    return _with_unit_words(text).replace("_", " ")


def bare_number(name: str) -> str:
    """The number that ends a name such as 'chla_0.5', which is a depth in m or counts replicates, or ''."""
    match = re.search(r"(?:lor[a-z]*|chla?|depth|\b[azd])[ (.@-]*(\d+(?:[.,]\d+)?)[ ()\[\]]*$", _spelt_for_depth(name))
    return match[1] if match and _float(match[1]) <= _DEEPEST_IN_A_NAME_M else ""


def names_depth(name: str) -> bool:
    text = _spelt_for_depth(name)
    return bool(_IN_A_NAME.search(text) or bare_number(name) or layer_named(text))


def depth_named(table: Table, name: str, bare_is_depth: bool) -> tuple[float, str]:
    """Like `read_depths`, for a header or parameter such as 'Chl a, 5 m' or 'chl_bottom'."""
    text = _spelt_for_depth(name)
    depth = np.nan
    if match := _IN_A_NAME.search(text):
        depth = _float(match["top"] or match["depth"]) * _unit(match["unit"])
    elif bare_is_depth and bare_number(name):
        depth = _float(bare_number(name))
        table.notes.append("A number that ends a name of chlorophyll was taken as a depth in m. If not, rename it.")
    if match and has_term("over_bed", text):
        if depth <= _NEAR_BED_M:
            return np.nan, layer_named("bottom")
        table.notes.append(f'"{name}" gives a height over the bed and no depth. It was taken as near-surface water.')
        return np.nan, ""
    layer = layer_named(text)
    if layer not in _USABLE_LAYERS:
        return depth, layer
    return depth, _too_deep(table) if depth > table.settings.max_depth and layer != "integrated" else ""


def layer_named(text: str) -> str:
    """One of the vocabulary's layers, or ''."""
    spelt = plain(text).replace("_", " ")
    return meaning("layer", "blank" if spelt in CONTROL_SAMPLES else spelt, "")


def _layers(table: Table, in_depth: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each row's layer by whatever says most against it, and whether it has only a layer that is not known."""
    found = []
    for role in ("site", "sample_id", "comment"):
        found += [_layers_within(table.text(column), f"layer_in_{role}") for column in table.find_all(role)]
    is_unknown = pd.Series(False, table.cells.index)
    for column in _layer_columns(table):
        text = table.text(column)
        is_of_depth = re.search("depth|layer|strat", plain(column))
        if not is_of_depth:  # Elsewhere these may describe the lake or the site.
            text = text.str.replace(r"(?i)\b(deep|mid|middle)\b(?!\W*(depth|water))", "", regex=True)
        if is_of_depth or text.isin(["S", "s"]).any():
            text = each(text, lambda cell: meaning("layer_letter", cell, cell))
        found.append(each(text, layer_named))
        if (found[-1] != "").any():  # QGIS, for one, has a 'layer' of another sort.
            table.use(column, "kind of sample")
            is_unknown |= (found[-1] == "") & ~says("no_depth", text) & bool(is_of_depth)
    found.append(in_depth)
    left_out = [(~layer.isin(_USABLE_LAYERS), layer) for layer in found]
    integrated = [(layer == "integrated", layer) for layer in found]
    return first_reason(left_out + integrated), is_unknown


def _layers_within(text: pd.Series, term: str) -> pd.Series:
    pattern = re.compile(TERMS[term], re.IGNORECASE)
    return each(text, lambda cell: layer_named(match[0]) if (match := pattern.search(cell)) else "")


def _layer_columns(table: Table) -> list[str]:
    """Those with a usual header, and any that holds both the surface and the bottom, or field blanks."""

    def holds_layers(column: str) -> bool:
        cells = table.few_values(column)
        return bool(cells & {"surface", "epilimnion"} and cells & {"bottom", "hypolimnion"}) or "field blank" in cells

    by_content = filter(holds_layers, table.cells.columns) if table.chosen("layer") is None else []
    return list(dict.fromkeys([*table.find_all("layer"), *by_content]))


def _metres(table: Table, column: str | None) -> tuple[pd.Series, pd.Series]:
    """Depths in the unit of the cell, else of a unit column, else of the header, else in m. Also which are unread."""
    if column is None:
        return pd.Series(np.nan, table.cells.index), pd.Series(False, table.cells.index)
    if has_term("over_bed", column):
        raise ChlaError(f'{table.source}, column "{column}": is a height over the bed. Give depths below the surface.')
    text = each(table.use(column, "depth"), _with_unit_words)
    units = table.use(_unit_column(table, column), "unit of depth")
    factor = each(text, _unit, float).fillna(each(units, _unit, float)).fillna(_header_unit(column))
    number = numbers(table, column, each(text, _top))
    # 99 and 999 may be real depths. So may -99, in a sheet that counts downward from zero.
    is_nines = number.isin([-99, -99.9, -999, -999.9])
    counts_downward = ((number < 0) & (number > -9999) & ~is_nines).any()
    is_fill_value = (number <= -9999) | number.isin([9999, 9999.9, 99999]) | (is_nines & ~counts_downward)
    depth = (number.abs() * factor).mask(number == 0, 0.0)
    depth = depth.where(np.isfinite(depth) & ~is_fill_value)
    says_nothing = says("no_depth", text) | text.isin(table.settings.missing)
    says_surface = each(text, lambda cell: has_term("surface", cell) and not re.search(r"\d", cell), bool)
    return depth, depth.isna() & ~is_fill_value & ~says_nothing & ~says_surface


def _unit_column(table: Table, column: str) -> str | None:
    """The one that is named after a column of depths, else one for all depths, else the next if it holds lengths."""
    stem = re.sub("(measure)?value$", "", normalised(column))
    named = table.find("depth_unit", [re.escape(stem) + "(?:measure)?units?(?:code)?", *ROLES["depth_unit"]])
    following = table.cells.columns[table.cells.columns.get_loc(column) + 1 :][:1]
    holding_lengths = (other for other in following if table.few_values(other) & {"m", "ft", "cm", "feet", "meters"})
    return named or next((other for other in holding_lengths if re.search("unit|uom", plain(other))), None)


def _with_unit_words(text: str) -> str:
    return re.sub(r"(?<=\d)'", " ft", re.sub(r'(?<=\d)"', " inches", text))


def _unit(text: str) -> float:
    """Metres in the unit of a cell such as '3 ft'. NaN if it has none, and infinite if it has an unknown word."""
    factors = [meaning("metres", word, np.inf) for word in words(text) if not is_term("beside_a_length", word)]
    return max(factors, default=np.nan) if len(set(factors)) < 2 else np.inf


def _header_unit(column: str) -> float:
    """Metres in a header's unit: 1 if it has none, and infinite for one unknown word in brackets, as '(fathoms)'."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|\bin\b(?= \w)", " ", column)
    if known := [meaning("metres", word) for word in words(spaced) if meaning("metres", word)]:
        return known[-1]
    bracketed = re.search(r"[(\[](\w+)\.?[)\]]", column)
    return np.inf if bracketed and np.isinf(_unit(bracketed[1])) else 1.0


def _top(cell: str) -> str:
    """The number in a depth such as '~1 m', or the lesser of a range."""
    text = plain(cell)
    if match := _RANGE.match(text):
        return min(match[1] or "0", match[2], key=_float)
    if match := re.fullmatch(rf"(?:surface[ (,]+)?[<~]? ?(-?{_NUMBER}) ?[a-z. ()]*", text):
        return match[1]
    return "0" if re.fullmatch("surface|surf|top|[set]", text) else text


def _float(text: str) -> float:
    return float(pd.to_numeric(text.replace(",", "."), errors="coerce"))

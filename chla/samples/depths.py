"""How deep each sample was taken, and whether that is water that a satellite sees."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from chla.samples.results import CODES, columns_describing
from chla.tables.table import Table, each, first_reason, listed, numbers, says
from chla.tables.vocabulary import (
    DESCRIPTIVE,
    ROLES,
    TERMS,
    fits,
    has_term,
    is_term,
    meaning,
    mentions_chlorophyll,
    normalised,
    plain,
    without_unit,
    words,
)

_USABLE_LAYERS = ["", "surface", "integrated"]  # Any other layer is its own reason for leaving a row out.
_NUMBER = r"\d*[.,]?\d+"
_RANGE = re.compile(rf"(?:({_NUMBER})|surface) ?(?:m|ft?)? ?(?:-|to|bis|a) ?({_NUMBER})(?!\d*-\d)")  # No date.
_IN_A_NAME = re.compile(
    rf"(?:(?P<top>{_NUMBER}) ?(?:m|ft)? ?(?:-|to|bis) ?)?(?P<depth>{_NUMBER}) ?"
    r"(?P<unit>c?m|met(?:er|re)s?|ft?|feet|in|inch(?:es)?|yd|yards?|fathoms?)\b"
)
_NEAR_BED_M = 5.0
_DEEPEST_IN_A_NAME_M = 100.0  # A greater number there is a wavelength, a year or a method.
_OWN_ROW = " (own row)"  # Ends the header of a column that was made from a parameter's rows.
_SEVERAL = "several"


def with_depth_rows(table: Table) -> Table:
    """A table with a row a result, with a column for each parameter that is a depth.

    A row takes the depth of its own sample, or failing that one of its place and date that is no other sample's.
    """
    depths = {}
    for names in map(table.text, table.find_all("parameter") if table.has("value") else []):
        spellings = each(names, lambda name: " ".join(words(name)))
        for line, name in names[each(names, _could_be_depth, bool)].groupby(spellings).head(1).items():
            values = table.text(table.find("value"))
            units = table.text(next(iter(columns_describing(table, None, "unit")), None))
            cells = (values + " " + units).where((spellings == spellings[line]) & ~says("blank", values))
            sample = _keys(table, DESCRIPTIVE)
            visit = _keys(table, [role for role in DESCRIPTIVE if role not in ("sample_id", "time")])
            is_taken = each(names, mentions_chlorophyll, bool).groupby(sample).transform("any")
            of_sample = _one_value(cells, sample)
            depths[name + _OWN_ROW] = of_sample.where(of_sample != "", _one_value(cells.mask(is_taken), visit))
    return replace(table, cells=table.cells.assign(**depths))


def _keys(table: Table, roles: Sequence[str]) -> list[pd.Series]:
    columns = [column for role in roles for column in table.find_all(role)]
    return [each(table.text(column), plain) for column in columns] or [table.text(None)]


def _one_value(cells: pd.Series, keys: list[pd.Series]) -> pd.Series:
    groups = cells.groupby(keys)
    count = groups.transform("nunique")
    return groups.transform("first").where(count == 1, "").mask(count > 1, _SEVERAL)


def _could_be_depth(name: str) -> bool:
    is_named = fits("depth", name) or fits("top_depth", name) or has_term("maybe_depth", name)
    return _is_height(name) or (is_named and not has_term("other_depth", name))


def _is_height(header: str) -> bool:
    return is_term("height_over_bed", " ".join(words(header.removesuffix(_OWN_ROW))))


def read_depths(table: Table, beside_spectra: bool) -> tuple[pd.Series, pd.Series]:
    """Each row's depth in m or NaN, and why it is not near-surface water ('' if it is, or if nothing says).

    An integrated sample has the depth of its top.
    """
    column = table.find("depth", ROLES["depth"][:-1] if beside_spectra else ())
    columns = [column]
    top_column = None
    heights = [column] if column and has_term("over_bed", " ".join(words(column))) else []
    if table.chosen("depth") is None:
        own_rows = [other for other in table.find_all("depth") if other.endswith(_OWN_ROW)]
        columns = [table.find("result_depth"), column, *own_rows]
        top_column = table.find("top_depth")
        heights += filter(_is_height, table.cells)
    layer, has_unknown_layer = _layers(table, None if column in heights else column)
    depth, is_unread = _metres(table, top_column)
    for other in dict.fromkeys(other for other in columns if other and other not in heights):
        metres, is_other_unread = _metres(table, other)
        # Without a range, the depth of an integrated sample is how far down it reaches.
        is_reach = (layer == "integrated") & metres.notna() & ~each(table.text(other), plain).str.match(_RANGE)
        depth = depth.fillna(metres.mask(is_reach, 0.0))
        is_unread |= is_other_unread
    depth = depth.mask(depth.isna() & (layer == "integrated"), 0.0)

    doubts = [
        *_doubts(table, heights, layer),
        (is_unread, "the depth is not 'surface', or a number or range in a known unit"),
        (has_unknown_layer, "the layer is not known; --column layer= ignores its column"),
    ]
    for other in unread_depths(table, "maybe_depth") if depth.isna().all() else []:
        if not beside_spectra and "water" not in plain(other):
            raise table.refusal(f"has no known column of depths. {depth_question(other)}")
        table.notes.append(f"No depth was read. {depth_question(other)}")
    cases = [(~layer.isin(_USABLE_LAYERS), layer), (depth.isna(), first_reason(doubts))]
    return depth, first_reason([*cases, (depth > table.settings.max_depth, _too_deep(table))])


def _doubts(table: Table, heights: list[str], layer: pd.Series) -> Iterator[tuple[pd.Series, str]]:
    """The rows that have a height over the bed or several rows of depth, and so may be from anywhere in the water."""
    for column in heights:
        has_height = ~says("no_depth", table.use(column, "height over the bed")) & (layer != "surface")
        remedy = "add the depth below the surface, or ignore both with --column depth="
        yield has_height, f'"{column}" is a height over the bed, and no depth is given; {remedy}'
    for column in table.uses:
        if column.endswith(_OWN_ROW):
            table.notes.append(f'"{column}" is from the rows of that parameter. --column depth= ignores it.')
            cause = f'its place and date have several rows of "{column.removesuffix(_OWN_ROW)}"'
            yield table.text(column) == _SEVERAL, f"{cause}; give the rows of each sample one sample_id"


def unread_depths(table: Table, term: str) -> list[str]:
    """The columns whose header has a term for depth, and which would leave some row out if they were read as such."""
    unread = [column for column in table.cells if column not in table.uses and table.chosen("depth") is None]
    named = [column for column in unread if has_term(term, column) and not has_term("other_depth", column)]

    def is_deep(cell: str) -> bool:
        return cell == _SEVERAL or abs(_float(_top(cell))) > table.settings.max_depth

    return [column for column in named if any(map(is_deep, table.text(column).unique()))]


def depth_question(column: str) -> str:
    return f"If {listed([column])} is the samples' own depth, give --column depth=HEADER, and if not, --column depth=."


def _too_deep(table: Table) -> str:
    return f"deeper than --max-depth, {table.settings.max_depth:g} m"


def _spelt_for_depth(name: str) -> str:
    """A measurement's name without its unit or replicate, and with 0_5 or 0p5 as 0.5. As a range, 0_5 has that top."""
    text = re.sub(TERMS["replicate"], " ", without_unit(name))
    text = re.sub(r"(?<![\d.,])(\d\d?)[_p](\d+)(?![\d.,])", r"\1.\2", text)
    return _with_unit_words(text).replace("_", " ")


def bare_number(name: str) -> str:
    """The number that ends a name such as 'chla_0.5', which is a depth in m or counts replicates, or ''."""
    match = re.search(r"(?:lor[a-z]*|chla?|depth|\b[azd])[ (.@-]*(\d+(?:[.,]\d+)?)[ ()\[\]]*$", _spelt_for_depth(name))
    return match[1] if match and _float(match[1]) <= _DEEPEST_IN_A_NAME_M else ""


def names_depth(name: str) -> bool:
    text = _spelt_for_depth(name)
    return bool(_IN_A_NAME.search(text) or bare_number(name) or _layer_named(text))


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
            return np.nan, _layer_named("bottom")
        table.notes.append(f'"{name}" gives a height over the bed and no depth. It was taken as near-surface water.')
        return np.nan, ""
    layer = _layer_named(text)
    if layer not in _USABLE_LAYERS:
        return depth, layer
    return depth, _too_deep(table) if depth > table.settings.max_depth and layer != "integrated" else ""


def _layer_named(text: str) -> str:
    """One of the vocabulary's layers, or ''."""
    spelt = plain(text).replace("_", " ")
    return meaning("layer", "blank" if spelt in CODES["wqx"]["activity_types"]["controls"] else spelt, "")


def _layers(table: Table, depth_column: str | None) -> tuple[pd.Series, pd.Series]:
    """Each row's layer by whatever says most against it, and whether it has only a layer that is not known."""
    found = []
    for role, term in (("site", "layer_in_name"), ("sample_id", "layer_in_name"), ("comment", "layer_in_comment")):
        for text in map(table.text, table.find_all(role)):
            mentions = text.str.extract(f"(?i)({TERMS[term]})")[0]
            found.append(each(mentions.fillna("").astype(str), _layer_named))
    is_unknown = pd.Series(False, table.cells.index)
    by_content = [column for column in table.cells if table.chosen("layer") is None and _holds_layers(table, column)]
    for column in dict.fromkeys(table.find_all("layer") + by_content):
        text = table.text(column)
        is_of_depth = re.search("depth|layer|strat", plain(column))
        if not is_of_depth:  # Elsewhere these may describe the lake or the site.
            text = text.str.replace(r"(?i)\b(deep|mid|middle)\b(?!\W*(depth|water))", "", regex=True)
        if is_of_depth or text.isin(["S", "s"]).any():
            text = each(text, lambda cell: meaning("layer_letter", cell, cell))
        found.append(each(text, _layer_named))
        if (found[-1] != "").any():  # QGIS, for one, has a 'layer' of another sort.
            table.uses[column] = "kind of sample"
            is_unknown |= (found[-1] == "") & ~says("no_depth", text) & bool(is_of_depth)
    found.append(each(table.text(depth_column), _layer_named))
    left_out = [(~layer.isin(_USABLE_LAYERS), layer) for layer in found]
    usable = [(layer == name, layer) for name in ("integrated", "surface") for layer in found]
    return first_reason(left_out + usable), is_unknown


def _holds_layers(table: Table, column: str) -> bool:
    cells = table.few_values(column)
    return bool(cells & {"surface", "epilimnion"} and cells & {"bottom", "hypolimnion"}) or "field blank" in cells


def _metres(table: Table, column: str | None) -> tuple[pd.Series, pd.Series]:
    """Depths in the unit of the cell, else of a unit column, else of the header, else in m. Also which are unread."""
    if column is None:
        return pd.Series(np.nan, table.cells.index), pd.Series(False, table.cells.index)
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
    factors = [meaning("metres", word) for word in words(re.sub(r"\bin\b(?= \w)", " ", column))]
    bracketed = re.search(r"[(\[](\w+)\.?[)\]]", column)
    return next(filter(None, reversed(factors)), np.inf if bracketed and np.isinf(_unit(bracketed[1])) else 1.0)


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

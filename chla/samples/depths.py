"""How deep each sample was taken, and whether that is water that a satellite sees."""

import re

import numpy as np
import pandas as pd

from chla.errors import ChlaError
from chla.samples.terms import CONTROL_SAMPLES
from chla.tables import roles
from chla.tables.table import Table, each, listed, numbers
from chla.tables.vocabulary import normalised, plain, without_concentration_unit, words

_BOTTOM = "a bottom or mid-water sample"
_CONTROL = "a blank or other control"
_INTEGRATED = "integrated"
_LAYERS = {
    "a scum sample": r"\b(scum|skim|skimmed)\b",
    _CONTROL: r"\b(blanks?|spiked?|reference (sample|material)|calibration|(negative|positive|lab\w*) control)\b",
    "not a water sample": r"\b(sediment|tissue|periphyton|soil|benthic)\b",
    _INTEGRATED: r"^(?!.*(hypo|metalim)).*"
    r"(integr|\b(int|composite|tube|hose|(eu)?photic|mischprobe|(surface|top)( to |\W+)bottom)\b)",
    _BOTTOM: r"\b(bottom|bot|btm|hypo\w*|meta(limn\w*)?|thermocline|deep|dcm|mid|middle|midwater"
    r"|(off|above) (the )?bed|grund|fond|f[ou]ndo|botten|bunn|bodem)\b",
}
_SURFACE = r"[set]|top|upper|shallow|.*(?:surf|epi|oberfl|superfic|oppervl|overfl|\byta).*"
_NOT_GIVEN = r"[^a-z\d]*|na|n/a|nan|null|none|nd|nr|unknown|#n/a|grab"
_NAMED_BOTTOM = r"(?i)[-_(,]\s*(?:bottom|hypolimnion|scum)\)?$"  # 'Lake Taupo at Centre-Bottom', not 'Foggy Bottom'.
_NAMED_BLANK = r"(?i)^(?:(?:field|lab|trip|equipment|method|filter)[ _-]?)?(blank)[ _#-]*\d*$"
_REMARKED = r"(?i)(?<!no )\b(scum|bottom) (?:sample|skim|grab)\b"  # Scum that was only seen spoils nothing.
_LETTERS = {"B": "bottom", "M": "middle", "I": "integrated", "H": "hypolimnion"}

_METRES = {
    r"m|mtrs?|mts|met(?:er|re|ro)s?|dbar": 1.0,
    r"cm|centimet(?:er|re)s?": 0.01,
    r"mm": 0.001,
    r"f|ft|feet|foot": 0.3048,
    r"i|in|inch|inches": 0.0254,
}
_BESIDE_A_UNIT = r"\d+|to|bis|a|below|surface|surf|top|s|deep|depth|sampl\w*|grab|approx|start|na?|nan|none|null"
_NUMBER = r"\d*[.,]?\d+"
_RANGE = re.compile(rf"(?:({_NUMBER})|surface) ?(?:m|ft?)? ?(?:-|to|bis|a) ?({_NUMBER})")
_MAYBE_DEPTH = (
    r"^(?!.*(?:secchi|sicht|sikt|zicht|nako|visib|transp|dis[ck]|site|station|max|mean|avg|total|bottom|lake|chl|\d"
    r"|thermo|photic|mix|ice|snow|wave)).*(?:depth|tiefe|prof[uo]nd|diep|djup|dyp|dybde|syv)"
)
_NEAR_BED_M = 5.0
_DEEPEST_IN_A_HEADER_M = 100.0  # A greater number there is a wavelength, a year or a method.


def read_depths(table: Table, beside_spectra: bool) -> tuple[pd.Series, pd.Series]:
    """Each row's depth in m, and why it is not near-surface water ('' if it is, or if nothing says).

    An integrated sample has the depth of its top. Depth is NaN where it is not given. Beside spectra, a bare 'depth'
    is as often that of the lake, so it is not read.
    """
    column = table.find(roles.DEPTH.strictly(2) if beside_spectra else roles.DEPTH)
    text = table.text(column)
    layer, has_unknown_layer = _layers(table)
    layer = layer.mask(layer == "", each(text, _layer))
    depth, is_unread = _metres(table, column)
    # Without a range, the depth of an integrated sample is how far down it reaches.
    depth = depth.mask((layer == _INTEGRATED) & ~each(text, plain).str.match(_RANGE), 0.0)
    if table.chosen("depth") is None:
        top, is_top_unread = _metres(table, table.find(roles.TOP_DEPTH))
        of_result, is_result_unread = _metres(table, table.find(roles.RESULT_DEPTH))
        depth = top.fillna(depth).fillna(of_result)
        is_unread |= is_top_unread | is_result_unread
        if depth.isna().all():
            _check_unread_columns(table, beside_spectra)
    limit = table.settings.max_depth
    is_unsettled = depth.isna() & (layer == "")
    reason = layer.mask(layer == _INTEGRATED, "")
    reason = reason.mask(is_unsettled & has_unknown_layer, "the layer is not known; --column layer= ignores its column")
    reason = reason.mask(is_unsettled & is_unread, "the depth is not 'surface', or a number or range in a known unit")
    return depth, reason.mask((reason == "") & (depth > limit), _too_deep(limit))


def _check_unread_columns(table: Table, beside_spectra: bool) -> None:
    """Ask about a column that may hold the samples' depths, if reading it would leave any row out."""
    for column in table.cells.columns:
        if column in table.uses or not re.search(_MAYBE_DEPTH, plain(column)):
            continue
        depths = pd.to_numeric(each(table.text(column), _top).str.replace(",", "."), errors="coerce")
        if not (depths.abs() > table.settings.max_depth).any():
            continue
        question = f"If {listed([column])} is the samples' own depth, give --column depth=HEADER"
        if not beside_spectra and "water" not in plain(column):
            raise ChlaError(f"{table.source}: has no known column of depths. {question}. If not, --column depth=.")
        table.notes.append(f"No depth was read. {question}.")


def bare_number(column: str) -> float | None:
    """The number that ends a header such as 'chla_0.5', which is a depth in m or counts replicates."""
    name = without_concentration_unit(column).strip(" _()[]")
    match = re.search(r"(?:lor[a-z]*|chla?|(?<![a-z])a)[ _(]*(\d+(?:[.,]\d+)?)$", name)
    return _float(match[1]) if match and _float(match[1]) <= _DEEPEST_IN_A_HEADER_M else None


def header_depth(table: Table, column: str, unitless: float | None = None) -> tuple[float, str]:
    """Like `read_depths`, for a header such as 'Chl a, 5 m' or 'chl_bottom'.

    Args:
        unitless: The depth in m that the header gives without a unit, if it gives one.
    """
    text = re.sub(r"(?:ug|mg|g)\W*m\W*3", "", plain(column)).replace("_", " ")
    unit = "m|met(?:er|re)s?|cm|ft|feet|inch(?:es)?"
    match = re.search(rf"(?:({_NUMBER}) ?- ?)?({_NUMBER}) ?({unit})\b( (?:u\.|uber|above|over|off) )?", text)
    depth = np.nan if unitless is None else unitless
    if match:
        depth = _float(match[1] or match[2]) * _unit(match[3])
    if match and match[4]:
        if depth <= _NEAR_BED_M:
            return np.nan, _BOTTOM
        table.notes.append(f'"{column}" gives a height over the bed and no depth. It was taken as near-surface water.')
        return np.nan, ""
    layer = _layer(text)
    if layer:
        return depth, "" if layer == _INTEGRATED else layer
    limit = table.settings.max_depth
    return depth, _too_deep(limit) if depth > limit else ""


def _too_deep(limit: float) -> str:
    return f"deeper than --max-depth, {limit:g} m"


def _layers(table: Table) -> tuple[pd.Series, pd.Series]:
    """Each row's key in `_LAYERS` or '', and whether a column of layers says something else than those or surface."""
    site = table.text(table.find(roles.SITE))
    sample = table.text(table.find(roles.SAMPLE_ID))
    comments = [(table.text(column), _REMARKED) for column in table.find_all(roles.COMMENT)]
    layer = table.text(None)
    for text, pattern in [(site, _NAMED_BOTTOM), (site, _NAMED_BLANK), (sample, _NAMED_BLANK), *comments]:
        layer = layer.mask(layer == "", _layers_named(text, pattern))
    is_unknown = pd.Series(False, table.cells.index)
    for column in table.find_all(roles.LAYER):
        text = table.text(column)
        is_of_depth = re.search("depth|layer|strat", plain(column))
        if not is_of_depth:  # Elsewhere these may describe the lake or the site.
            text = text.str.replace(r"(?i)\b(deep|mid|middle)\b(?!\W*(depth|water))", "", regex=True)
        # Letters are layers only beside that of the surface, the top or the epilimnion.
        has_letters = text.str.upper().isin(["S", "T", "E"] if is_of_depth else ["S"]).any()
        found = each(text.str.upper().replace(_LETTERS) if has_letters else text, _layer)
        if (found != "").any():
            table.use(column, "kind of sample")
        spelt = each(text, plain)
        is_surface = spelt.str.fullmatch(_SURFACE)
        if is_of_depth and (is_surface | (found != "")).any():  # QGIS, for one, has a 'layer' of another sort.
            is_unknown |= (found == "") & ~is_surface & ~spelt.str.fullmatch(_NOT_GIVEN)
        layer = layer.mask(layer.isin(["", _INTEGRATED]) & (found != ""), found)
    return layer, is_unknown


def _layers_named(text: pd.Series, pattern: str) -> pd.Series:
    return each(text, lambda cell: _layer(" ".join(re.findall(pattern, cell))))


def _layer(text: str) -> str:
    spelt = plain(text).replace("_", " ")
    if spelt in CONTROL_SAMPLES:
        return _CONTROL
    return next((layer for layer, pattern in _LAYERS.items() if spelt and re.search(pattern, spelt)), "")


def _metres(table: Table, column: str | None) -> tuple[pd.Series, pd.Series]:
    """Depths in the unit of the cell, else of a unit column, else of the header, else in m. Also which are unread."""
    if column is None:
        return pd.Series(np.nan, table.cells.index), pd.Series(False, table.cells.index)
    text = table.use(column, "depth")
    text = text.str.replace(r"(?<=\d)'$", " ft", regex=True).str.replace(r'(?<=\d)"$', " in", regex=True)
    stem = re.sub("(measure)?value$", "", normalised(column))
    unit_column = table.find([re.escape(stem) + "(?:measure)?units?(?:code)?"]) or table.find(roles.DEPTH_UNIT)
    units = table.use(unit_column, "unit of depth")
    factor = each(text, _unit, float).fillna(each(units, _unit, float)).fillna(_header_unit(column))
    number = numbers(table, column, each(text, _top))
    # 99 and 999 may be real depths. So may -99, in a sheet that counts downward from zero.
    is_nines = number.isin([-99, -99.9, -999, -999.9])
    counts_downward = ((number < 0) & (number > -9999) & ~is_nines).any()
    is_fill_value = (number.abs() >= 9999) | (is_nines & ~counts_downward)
    depth = (number.abs() * factor).mask(number == 0, 0.0)
    depth = depth.where(np.isfinite(depth) & ~is_fill_value)
    says_nothing = each(text, plain).str.fullmatch(rf"{_NOT_GIVEN}|(?!.*\d)(?:{_SURFACE})")
    says_nothing |= text.isin(table.settings.missing)
    return depth, depth.isna() & ~is_fill_value & ~says_nothing


def _unit(text: str) -> float:
    """Metres in the unit of a cell such as '3 ft'. NaN if it has none, and infinite if it has an unknown word."""
    factors = [_metres_in(word) for word in words(text) if not re.fullmatch(_BESIDE_A_UNIT, word)]
    if not factors:
        return np.nan
    return factors[-1] if np.isfinite(factors).all() else np.inf


def _metres_in(word: str) -> float:
    return next((metres for spellings, metres in _METRES.items() if re.fullmatch(spellings, word)), np.inf)


def _header_unit(column: str) -> float:
    """Metres in a header's unit: 1 if it has none, and infinite for one unknown word in brackets, as '(fathoms)'."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|\bin\b(?= \w)", " ", column)
    known = [factor for factor in map(_metres_in, words(spaced)) if np.isfinite(factor)]
    if known:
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
    return "0" if re.fullmatch("surface|surf|top|s", text) else text


def _float(text: str) -> float:
    return float(text.replace(",", "."))

"""How deep each sample was taken, and whether that is water that a satellite sees."""

import re

import numpy as np
import pandas as pd

from chla.tables import roles
from chla.tables.numbers import numbers
from chla.tables.roles import Role
from chla.tables.spelling import length_unit, normalised, plain
from chla.tables.table import Table, each, listed

_BOTTOM, _INTEGRATED = "a bottom or mid-water sample", "integrated"
_LAYERS = {
    "a scum sample": r"\b(scum|skim|skimmed)\b",
    "a blank or other control": r"\b(blanks?|spiked?|reference (sample|material)|calibration)\b",
    "not a water sample": r"\b(sediment|tissue|periphyton|soil|benthic)\b",
    _INTEGRATED: r"^(?!.*(hypo|metalim)).*"
    r"(integr|\b(int|composite|tube|hose|(eu)?photic|mischprobe|(surface|top)( to |\W+)bottom)\b)",
    _BOTTOM: r"\b(bottom|bot|btm|hypo\w*|meta(limn\w*)?|thermocline|deep|dcm|mid|middle|midwater"
    r"|(off|above) (the )?bed|grund|fond|f[ou]ndo|botten|bunn|bodem)\b",
}
_NAMED_BOTTOM = r"(?i)[-_(,]\s*(?:bottom|hypolimnion|scum)\)?$"  # 'Lake Taupo at Centre-Bottom', not 'Foggy Bottom'.
_NAMED_BLANK = r"(?i)^(?:(?:field|lab|trip|equipment|method|filter)[ _-]?)?(blank)[ _#-]*\d*$"
_LETTERS = {"B": "bottom", "M": "middle", "I": "integrated", "H": "hypolimnion"}
_REMARKED = r"(?<!no )\b(scum|bottom) (?:sample|skim|grab)\b"  # Scum that was only seen spoils nothing.
_NUMBER = r"\d*[.,]?\d+"
_RANGE = re.compile(rf"(?:({_NUMBER})|surface) ?(?:m|ft)? ?(?:-|to|bis|a) ?({_NUMBER})")
_NO_DEPTH_GIVEN = (
    r"[^a-z\d]*|-?99[9.,]*0*|na|n/a|nan|null|none|nd|nr|unknown|#n/a|grab|.*(?:surf|epi|oberfl|superfic).*"
)
_MAYBE_DEPTH = (
    r"^(?!.*(?:secchi|site|station|max|total|bottom|lake|chl|\d)).*(?:depth|tiefe|prof[uo]nd|diep|djup|dyp|dybde|syv)"
)
_CODES = (99, 999, 9999, 99999, 999.9)
_NEAR_BED_M = 5.0


def read_depths(table: Table, role: Role) -> tuple[pd.Series, pd.Series]:
    """Each row's depth in m, and why it is not near-surface water ('' if it is, or if nothing says).

    An integrated sample has the depth of its top. Depth is NaN where it is not given.
    """
    layer, column = _layers(table), table.find(role)
    text = table.text(column)
    layer = layer.mask(layer == "", each(text, _layer))
    # Without a range, the depth of an integrated sample is how far down it reaches.
    depth = _metres(table, column).mask((layer == _INTEGRATED) & ~each(text, plain).str.match(_RANGE), 0.0)
    limit = table.settings.max_depth
    if table.chosen(role.name) is None:
        top, of_result = (_metres(table, table.find(other)) for other in (roles.TOP_DEPTH, roles.RESULT_DEPTH))
        depth = top.fillna(depth).fillna(of_result)
        unused = [c for c in table.cells.columns if c not in table.uses and re.search(_MAYBE_DEPTH, plain(c))]
        if depth.isna().all() and (unused := [c for c in unused if _may_exceed(table.text(c), limit)]):
            table.notes.append(
                f"No depth was read. If {listed(unused)} is the samples' own, give --column depth=HEADER."
            )
    reason = layer.mask(layer == _INTEGRATED, "")
    unread = depth.isna() & (layer == "") & ~each(text, plain).str.fullmatch(_NO_DEPTH_GIVEN)
    unread &= ~text.isin(table.settings.missing)
    reason = reason.mask(unread, "the depth is not a number, a range or 'surface'")
    return depth, reason.mask((reason == "") & (depth > limit), _too_deep(limit))


def header_depth(table: Table, column: str) -> tuple[float, str]:
    """Like `read_depths`, for a header such as 'Chl a, 5 m' or 'chl_bottom'."""
    text = re.sub(r"(?:ug|mg|g)\W*m\W*3", "", plain(column)).replace("_", " ")
    match = re.search(rf"(?:({_NUMBER}) ?- ?)?({_NUMBER}) ?(m|ft|cm)\b( (?:u\.|uber|above|over|off) )?", text)
    depth = _float(match[1] or match[2]) * (length_unit(match[3]) or 1) if match else np.nan
    if match and match[4]:
        if depth <= _NEAR_BED_M:
            return np.nan, _BOTTOM
        table.notes.append(f'"{column}" gives a height over the bed and no depth. It was taken as near-surface water.')
        return np.nan, ""
    if (layer := _layer(text)) not in ("", _INTEGRATED):
        return depth, layer
    limit = table.settings.max_depth
    return depth, _too_deep(limit) if depth > limit and not layer else ""


def _may_exceed(text: pd.Series, limit: float) -> bool:
    """Whether reading a column as depths could leave any row out."""
    depths = pd.to_numeric(each(text[text != ""], _top).str.replace(",", "."), errors="coerce")
    return not (depths.abs() <= limit).all()


def _too_deep(limit: float) -> str:
    return f"deeper than --max-depth, {limit:g} m"


def _layers(table: Table) -> pd.Series:
    site = table.text(table.find(roles.SITE))
    layer = each(site, lambda name: _layer("".join(re.findall(_NAMED_BOTTOM, name))))
    for names in (site, table.text(table.find(roles.SAMPLE_ID))):
        layer = layer.mask(layer == "", each(names, lambda name: _layer("".join(re.findall(_NAMED_BLANK, name)))))
    for column in table.find_all(roles.COMMENT):
        remarks = each(table.text(column), lambda remark: _layer(" ".join(re.findall(_REMARKED, plain(remark)))))
        layer = layer.mask(layer == "", remarks)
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
        layer = layer.mask(layer.isin(["", _INTEGRATED]) & (found != ""), found)
    return layer


def _layer(text: str) -> str:
    spelt = plain(text).replace("_", " ")
    return next((layer for layer, pattern in _LAYERS.items() if re.search(pattern, spelt)), "")


def _metres(table: Table, column: str | None) -> pd.Series:
    """Depths in the unit of the cell, else of a unit column, else of the header, else in m."""
    if column is None:
        return pd.Series(np.nan, index=table.cells.index)
    text = table.use(column, "depth").str.replace(r"(?<=\d)'$", " ft", regex=True)
    stem = re.sub("(measure)?value$", "", normalised(column))
    unit_column = table.find([re.escape(stem) + "(?:measure)?units?(?:code)?"]) or table.find(roles.DEPTH_UNIT)
    in_header = length_unit(re.sub(r"(?<=[a-z])(?=[A-Z])|\bin\b(?= \w)", " ", column))
    factor = each(text, length_unit, float)
    factor = factor.fillna(each(table.use(unit_column, "unit of depth"), length_unit, float))
    depth = numbers(table, column, each(text, _top)).abs()  # Some sheets count downward from zero.
    return depth.mask(depth.isin(_CODES)) * factor.fillna(in_header or 1.0)


def _top(cell: str) -> str:
    text = plain(cell)
    if match := _RANGE.match(text):
        return min(match[1] or "0", match[2], key=_float)
    if match := re.fullmatch(rf"[<~]? ?(-?{_NUMBER}) ?[a-z. ]*", text):
        return match[1]
    return "0" if re.fullmatch("surface|surf|top|s", text) else text


def _float(text: str) -> float:
    return float(text.replace(",", "."))

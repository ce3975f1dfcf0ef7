"""Telling chlorophyll-a, by a header or a parameter's name, from what is only named like it."""

import re
from enum import IntEnum, IntFlag, auto
from functools import lru_cache

from chla.tables.spelling import normalised, plain, without_concentration_unit, words

_CHLOROPHYLL = re.compile(
    r"(?:tot|total|t|mean|avg|lab)?(?:chl|chlora|chloro|chloroph|(?:ch|c|k)loro(?:ph|f)[yi]l{0,2}[aeis]?|cphl|chlf|kfyll)[ax]?"
    r"(?:conc|concentration|corr|corrected|result|value|mean|avg)?"
)
_OTHER_THINGS = re.compile(
    r"[bcd]|ab|abc|ratio|percent|pct|relative|rfu|tsi|tli|trophic|index|log|ln|carbon|fraction|um|size|dv|divinyl|allomer"
    r"|benthic|periphyton|sediment|substrate|cyano\w*|blue\w*|green|diatoms?|crypto\w*|areal|specific|absorption|abs"
    r"|sd|std|stdev|se|err|error|cv|unc|uncertainty|min|max|minimum|maximum|median|lower|upper|count|n|bincount|anomaly"
    r"|flags?|qc|qa|qual|quality|qualifiers?|remarks?|comments?|notes?|code|status|sign|censored|below|bdl|units?|uom"
    r"|limit|mdl|lod|loq|dl|rl|method|date|time|id|vol|volume|filtered|source|class|category"
    r"|pred|predicted|model|modell?ed|est|estimated?|sat|satellite|olci|modis|meris|processor|polymer|acolite|wfr|rcc|oc|nn|mph|mci"
)
_PHEOPIGMENT = re.compile(r"(?:ph|f)a?eo\w*|pha(?:ophytin)?")
_CORRECTED = re.compile(r"(?:corr|correct|corrected|corregida|korr|free)")
_UNCORRECTED = re.compile(r"uncorr?(?:ect|ected)?")
_SENSOR = re.compile(r"probe|sonde|sensor|ctd|ysi|exo|fluorescence|vivo|stimf")
_HARMLESS = re.compile(
    r"a|\d+|total|tot|conc|concentration|results?|value|mean|avg|average|media|lab|laboratory|extracted|measured|obs"
    r"|observed|in|situ|insitu|of|for|water|phytoplankton|suspended|hplc|fluorometric|spectrophotometric|rep|replicate"
    r"|m|ft|depth|tiefe|at|surface|surf|top|bottom|integrated|u|grund"
)


class Kind(IntEnum):
    """Measurements of chlorophyll-a, in order of preference."""

    CORRECTED = 0  # For pheophytin.
    PLAIN = 1
    UNCORRECTED = 2
    SENSOR = 3
    UNFAMILIAR = 4  # Its name has words that say nothing known.


def mentions_chlorophyll(name: str) -> bool:
    return any(map(_CHLOROPHYLL.fullmatch, _words(name)))


@lru_cache(maxsize=4096)
def chlorophyll_kind(name: str) -> Kind | None:
    """How a name says that chlorophyll-a was measured. None for anything else, such as chlorophyll b or chloride."""
    if not mentions_chlorophyll(name):
        return None
    spelt = re.sub(r"\b(?:not|non) corr", "uncorr", " ".join(_words(name)))
    rest = [word for word in spelt.split() if not _CHLOROPHYLL.fullmatch(word)]
    corrected, uncorrected = (any(map(kind.fullmatch, rest)) for kind in (_CORRECTED, _UNCORRECTED))
    if any(map(_OTHER_THINGS.fullmatch, rest)) or ("depth" in rest and not any(map(str.isdigit, rest))):
        return None
    if any(map(_PHEOPIGMENT.fullmatch, rest)) and not (corrected or uncorrected):
        return None
    if any(map(_SENSOR.fullmatch, rest)):
        return Kind.SENSOR
    if corrected or uncorrected:
        return Kind.UNCORRECTED if uncorrected else Kind.CORRECTED
    return Kind.PLAIN if all(map(_HARMLESS.fullmatch, rest)) else Kind.UNFAMILIAR


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name[:200])
    return words(re.sub(r"chlor[\W_]a(?![a-z])", "chla", without_concentration_unit(spaced)))


_A_LIMIT = r"(?:the )?(?:lower |method |lab\w* )?(?:detect|quanti|report|limit|range|l?lo[dq]|m?dl|m?rl|pql|[\d.,]+$)"
_BELOW = (
    r"[<≤].*|(?:nd|n\.d\.?|bdl?|b\.d\.(?:l\.)?|bld|bql|lod|loq|mdl|n\.n\.)(?![a-z]).*|below|less than(?: ?[\d.,].*)?"
    rf"|.*(?:below|less than)[ _]?{_A_LIMIT}.*|.*(?:not|non|un)[ -]?detect.*|detected not quantified"
)
_ABOVE = r"[>≥].*|greater than.*|.*above (?:the )?(?:upper )?(?:quanti|operating|range|limit).*"
_REJECTED = r"r|rej|.*(?:reject|invalid|contaminat).*|bad|fail(?:ed)?"


class Mark(IntFlag):
    BELOW = auto()
    ABOVE = auto()
    REJECTED = auto()


_CODES = dict.fromkeys(["u", "uj", "k", "lt", "left"], Mark.BELOW) | dict.fromkeys(["gt", "right"], Mark.ABOVE)
#: By header, what cells mean that would mean nothing elsewhere.
_OWN_CODES = {
    "cens|cen$|below|bdl|nondetect": dict.fromkeys(["true", "t", "yes", "y", "1"], Mark.BELOW),
    "detect(ed)?(flag)?$": dict.fromkeys(["false", "f", "no", "n", "0"], Mark.BELOW),
    "coderemarque|cdrqana": {"2": Mark.BELOW, "7": Mark.BELOW, "10": Mark.BELOW, "3": Mark.ABOVE},  # France's Sandre.
}


def mark_in_result(cell: str) -> Mark:
    """What a result such as '<0.5' or 'ND' says of itself."""
    text = plain(cell)
    return Mark.BELOW if re.fullmatch(_BELOW, text) else Mark.ABOVE if re.fullmatch(_ABOVE, text) else Mark(0)


def marks_in_qualifier(header: str, cell: str) -> Mark:
    """What a cell of a column of qualifiers says. It may list several codes, as in 'H;U'."""
    own = next((codes for pattern, codes in _OWN_CODES.items() if re.search(pattern, normalised(header))), {})
    marks = Mark(0)
    for code in re.split(r" ?[;,|] ?", plain(cell)):
        marks |= own.get(code) or _CODES.get(code) or mark_in_result(code)
        marks |= Mark.REJECTED if re.fullmatch(_REJECTED, code) else 0
    return marks

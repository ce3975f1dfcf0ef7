"""What laboratories' terms mean: the names of chlorophyll-a, and the codes that qualify a result."""

import re
import tomllib
from enum import IntEnum, IntFlag, auto
from functools import lru_cache
from importlib.resources import files

from chla.tables.vocabulary import normalised, plain, without_concentration_unit, words

_CHLOROPHYLL = re.compile(
    r"(?:tot|total|t|mean|avg|lab)?(?:chl|chlora|chloro|chloroph|(?:ch|c|k)loro(?:ph|f)[yi]l{0,2}[aeis]?|cphl|chlf|kfyll)[ax]?"
    r"(?:conc|concentration|corr|corrected|result|value|mean|avg)?"
)
_OTHER_THINGS = re.compile(
    r"[bcd]|ab|abc|ratio|percent\w*|pct|relative|rfu|tsi|tli|trophic|index|log|ln|carbon|dv|divinyl|allomer"
    r"|fraction|um|size|net|(?:pico|nano|micro)(?:\w*plankton)?|dissolved|filtrate|cells?"
    r"|benthic|periphyton|epi[pl]\w+ic|sediment|substrate|areal|specific|absorption|abs|load|flux"
    r"|cyano\w*|blue\w*|green|brown|yellow|diatoms?|crypto\w*|dino\w*|\w+phy(?:t[ae]s?|ceae)"
    r"|sd|std|stdev|deviation|variance|se|err|error|cv|unc|uncertainty|min|max|minimum|maximum|median|lower|upper"
    r"|range|sum|annual|seasonal|count|n|bincount|anomaly|target|threshold|criterion"
    r"|flags?|q[acf]?|qaqc|qual|quality|qualifiers?|remarks?|comments?|notes?|code|status|sign|censored|below|bdl"
    r"|units?|uom|limit|mdl|lod|loq|dl|rl|method|date|time|id|vol|volume|filtered|source|class|category"
    r"|pred|predicted|model|modell?ed|est|estimated?|sat|satellite|olci|modis|meris|processor|polymer|acolite|wfr|rcc|oc|nn|mph|mci"
)
_PHEOPIGMENT = re.compile(r"(?:ph|f)a?eo\w*|pha(?:ophytin)?")
_CORRECTED = re.compile(r"corr|correct|corrected|corregida|korr|free")
_UNCORRECTED = re.compile(r"uncorr?(?:ect|ected)?")
_CORRECTION_UNSPECIFIED = r"(?:pha?eo\w* )?correction (?:unspecified|unknown|not specified)"
_SENSOR = re.compile(r"probe|sonde|sensor|ctd|ysi|exo|fluor|fluorescence|vivo|stimf")
_HARMLESS = re.compile(
    r"a|\d+|total|tot|conc|concentration|results?|value|mean|avg|average|media|lab|laboratory|extracted|measured|obs"
    r"|observed|in|situ|insitu|of|for|water|phytoplankton|suspended|hplc|fluorometric|spectrophotometric|rep|replicate"
    r"|m|ft|depth|tiefe|at|surface|surf|top|bottom|integrated|u|grund"
)

_A_LIMIT = r"(?:the )?(?:lower |method |lab\w* )?(?:detect|quanti|report|limit|range|l?lo[dq]|m?dl|m?rl|pql|[\d.,]+$)"
_BELOW = (
    r"[<≤].*|(?:nd|n\.d\.?|bdl?|b\.d\.(?:l\.)?|bld|bql|lod|loq|mdl|n\.n\.)(?![a-z]).*|below|less than(?: ?[\d.,].*)?"
    rf"|.*(?:below|less than)[ _]?{_A_LIMIT}.*|.*(?:not|non|un)[ -]?detect.*"
)
_ABOVE = r"[>≥].*|greater than.*|.*above (?:the )?(?:upper )?(?:quanti|operating|range|limit).*"
_REJECTED = r"reject|invalid|contaminat|suspect"


class Measurement(IntEnum):
    """Ways to measure chlorophyll-a, in order of preference."""

    CORRECTED = 0  # For pheophytin.
    PLAIN = 1
    UNLETTERED = 2  # Beside chlorophyll-a, 'chlorophyll' is the sum of a, b and c.
    UNCORRECTED = 3
    SENSOR = 4
    UNFAMILIAR = 5  # Its name has words that say nothing known.


class Mark(IntFlag):
    """What qualifiers say of a result."""

    USABLE = 0
    BELOW = auto()
    ABOVE = auto()
    REJECTED = auto()
    UNKNOWN = auto()


def _marks(codes_by_meaning: dict[str, list[str]]) -> dict[str, Mark]:
    return {code: Mark[meaning.upper()] for meaning, codes in codes_by_meaning.items() for code in codes}


_CODES = tomllib.loads(files("chla.samples").joinpath("codes.toml").read_text("utf-8"))
_WQX = _marks(_CODES["wqx"]["qualifiers"])
_NERRS = _marks(_CODES["nerrs"])
_COMMON = _marks(_CODES["common"]) | _marks(_CODES["wqx"]["detection_conditions"])
_BY_HEADER = {pattern: _marks(codes) for pattern, codes in _CODES["by_header"].items()} | {"measurequalifier": _WQX}
#: The types of limit that a non-detect lies under, as against upper limits and legal ones.
LOWER_LIMITS = frozenset(_CODES["wqx"]["limit_types"]["lower"])
#: The types of activity that test a method, and are not water from the lake.
CONTROL_SAMPLES = frozenset(_CODES["wqx"]["activity_types"]["controls"])


def mentions_chlorophyll(name: str) -> bool:
    return any(map(_CHLOROPHYLL.fullmatch, _words(name)))


@lru_cache(maxsize=4096)
def measurement_named(name: str) -> Measurement | None:
    """How a name says that chlorophyll-a was measured. None for anything else, such as chlorophyll b or chloride."""
    if not mentions_chlorophyll(name):
        return None
    spelt = re.sub(r"\b(?:not|non) corr", "uncorr", " ".join(_words(name)))
    spelt = re.sub(_CORRECTION_UNSPECIFIED, "", spelt)
    rest = [word for word in spelt.split() if not _CHLOROPHYLL.fullmatch(word)]
    is_flag = spelt.startswith("f ")
    is_depth = "depth" in rest and not any(map(str.isdigit, rest))
    if is_flag or is_depth or any(map(_OTHER_THINGS.fullmatch, rest)):
        return None
    is_corrected = any(map(_CORRECTED.fullmatch, rest))
    is_uncorrected = any(map(_UNCORRECTED.fullmatch, rest))
    is_sensor = any(map(_SENSOR.fullmatch, rest))
    if is_corrected or is_uncorrected:
        by_correction = Measurement.UNCORRECTED if is_uncorrected else Measurement.CORRECTED
        return Measurement.SENSOR if is_sensor else by_correction
    if any(map(_PHEOPIGMENT.fullmatch, rest)):
        return None
    if not all(_HARMLESS.fullmatch(word) or _SENSOR.fullmatch(word) for word in rest):
        return Measurement.UNFAMILIAR
    if is_sensor:
        return Measurement.SENSOR
    is_lettered = "a" in rest or re.search(r"(?:chl|phyll?e?|f[iy]ll?|chlf)a", spelt)
    return Measurement.PLAIN if is_lettered else Measurement.UNLETTERED


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name[:200])
    return words(re.sub(r"chlor[\W_]a(?![a-z])", "chla", without_concentration_unit(spaced)))


def mark_in_result(cell: str) -> Mark:
    """What a result such as '<0.5' or 'ND' says of itself."""
    text = plain(cell)
    if re.fullmatch(_BELOW, text):
        return Mark.BELOW
    return Mark.ABOVE if re.fullmatch(_ABOVE, text) else Mark.USABLE


def marks_in_qualifier(header: str, cell: str, accepted: frozenset[str] = frozenset()) -> Mark:
    """What a cell of a column of qualifiers says. It may list several codes, as in 'H;U'.

    Args:
        accepted: Codes, in lower case, that the user knows to be harmless.
    """
    if plain(cell) in accepted:
        return Mark.USABLE
    if bracketed := re.match(r"<(-?\d+)>", cell):
        return Mark.USABLE if bracketed[0] in accepted else _NERRS.get(bracketed[1], Mark.UNKNOWN)
    name = normalised(header)
    own_codes = next((codes for pattern, codes in _BY_HEADER.items() if re.search(pattern, name)), {})
    marks = Mark.USABLE
    for code in re.split(r" ?(?:[;|]|,(?!\d)) ?", plain(cell)):
        if code not in accepted:
            marks |= own_codes[code] if code in own_codes else _mark_of_code(code)
    # Remarks are mostly prose about the visit, which says nothing of the result.
    is_prose = re.search(r"remark$|^status$", name) and re.search(r"[a-z]{2}|[A-Z]{5}", cell)
    return marks & ~Mark.UNKNOWN if is_prose else marks


def _mark_of_code(code: str) -> Mark:
    if code in _COMMON:
        return _COMMON[code]
    if re.search(_REJECTED, code):
        return Mark.REJECTED
    # Outside WQX its harmless codes may mean something else: L is often 'less than', and T a trace.
    return mark_in_result(code) or _WQX.get(code) or Mark.UNKNOWN

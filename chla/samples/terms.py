"""What laboratories' terms mean: the names of chlorophyll-a, and the codes that qualify a result."""

import re
import tomllib
from enum import IntEnum, IntFlag, auto
from functools import lru_cache
from importlib.resources import files

from chla.tables.vocabulary import TERMS, has_term, is_term, normalised, plain, without_concentration_unit, words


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
    return any(is_term("chlorophyll", word) for word in _words(name))


@lru_cache(maxsize=4096)
def measurement_named(name: str) -> Measurement | None:
    """How a name says that chlorophyll-a was measured. None for anything else, such as chlorophyll b or chloride."""
    if not mentions_chlorophyll(name):
        return None
    spelt = re.sub(TERMS["unspecified"], "", " ".join(_words(name)))
    rest = [word for word in spelt.split() if not is_term("chlorophyll", word)]
    # Such as 'F_ChlFluor', which is a flag, 'Chl depth' and 'Pheophytin corrected for chlorophyll'.
    is_about_chlorophyll = re.search(r"^f |^\D*\bdepth\b\D*$|corrected for chl", spelt)
    if is_about_chlorophyll or any(is_term("not_chlorophyll_a", word) for word in rest):
        return None
    is_sensor = any(is_term("sensor", word) for word in rest)
    for term, by_correction in (("uncorrected", Measurement.UNCORRECTED), ("corrected", Measurement.CORRECTED)):
        if has_term(term, spelt):
            return Measurement.SENSOR if is_sensor else by_correction
    if any(is_term("pheopigment", word) for word in rest):
        return None
    if not all(is_term("harmless", word) or is_term("sensor", word) for word in rest):
        return Measurement.UNFAMILIAR
    if is_sensor:
        return Measurement.SENSOR
    is_lettered = "a" in rest or re.search(r"(?:chl|phyll?e?|f[iy]ll?|chlf)a", spelt)
    return Measurement.PLAIN if is_lettered else Measurement.UNLETTERED


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name[:200])
    return words(re.sub(r"chlor[\W_]a(?![a-z])", "chla", without_concentration_unit(spaced)))


def mark_in_words(cell: str) -> Mark:
    """What a result such as '<0.5' or 'ND', or a comment, says without a code."""
    if has_term("rejected", cell):
        return Mark.REJECTED
    if is_term("below", cell):
        return Mark.BELOW
    return Mark.ABOVE if is_term("above", cell) else Mark.USABLE


def marks_in_qualifier(header: str, cell: str, accepted: frozenset[str] = frozenset()) -> Mark:
    """What a cell of a column of qualifiers says. It may list several codes, as in 'H;U'.

    Args:
        accepted: Codes, in lower case, that the user knows to be harmless.
    """
    cell = cell.removesuffix(".0")  # As a column of codes with blanks is often exported.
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
    is_prose = has_term("prose", name) and re.search(r"[a-z]{2}|[A-Z]{5}", cell)
    return marks & ~Mark.UNKNOWN if is_prose else marks


def _mark_of_code(code: str) -> Mark:
    if code in _COMMON:
        return _COMMON[code]
    # Outside WQX its harmless codes may mean something else: L is often 'less than', and T a trace.
    return mark_in_words(code) or _WQX.get(code) or Mark.UNKNOWN

"""Headers, cells and units, however they are spelt. The words themselves are in vocabulary.toml."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

_WORDS = tomllib.loads(files("chla.tables").joinpath("vocabulary.toml").read_text("utf-8"))
_MASS_MG = {"ug": 1e-3, "mcg": 1e-3, "microg": 1e-3, "mg": 1.0, "millig": 1.0, "ng": 1e-6, "g": 1e3}
_PER_M3 = {"l": 1e3, "dm3": 1e3, "ml": 1e6, "m3": 1.0}
# A bare g must stand alone: in '?g/L' a µ has been lost.
_CONCENTRATION = re.compile(
    r"(?P<mass>ug|mcg|microg|mg|millig|(?<![a-z])ng|(?<![^\s(\[_,])g(?!\W*l))(?:rams?)?(?:[ _]?chl[ -]?a?)?"
    r"[\s/._*·]*(?:per)?[\s_]*(?:(?P<l>l(?:t|iters?|itres?)?(?:[\^._-]*1)?)|(?P<dm3>dm[\^._-]*3)"
    r"|(?P<ml>ml(?:[\^._-]*1)?)|(?P<m3>m[\^.*_-]*3|cubic met(?:er|re)))(?![a-z0-9])"
    r"|(?<![a-z])pp(?P<parts>[bm])(?![a-z])"
)
_CAPITAL = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")
# Letters that Unicode does not take apart, then the Cyrillic ones of mg, mcg, L and dm.
_UNACCENTED = str.maketrans("\u03bc\u03b1\u03b2øł\u043c\u0433\u043a\u043b\u0434", "uabolmgcld")


@cache
def _pattern(alternatives: str) -> str:
    joined = "|".join(alternatives.split())
    expanded = re.sub(r"<(\w+)>", lambda term: _pattern(_WORDS["terms"][term[1]]), joined)
    return f"(?:{expanded})"


#: Regular expressions for `plain` text, by name.
TERMS = {term: _pattern(alternatives) for term, alternatives in _WORDS["terms"].items()}
#: What a column can hold, as --column spells it, and patterns for its `normalised` header, the most telling first.
ROLES = {role: tuple(map(_pattern, ranks)) for role, ranks in _WORDS["roles"].items()}
FIRST_WILL_DO = frozenset(_WORDS["first_will_do"])
#: The roles that say when, where and what, as against those of measurements.
DESCRIPTIVE = ("lat", "lon", "easting", "northing", "lake", "site", "sample_id", "date", "time", "year", "month", "day")


@lru_cache(maxsize=1 << 16)
def fits(role: str, header: str) -> bool:
    return bool(re.fullmatch("|".join(ROLES[role]), normalised(header)))


@lru_cache(maxsize=4096)
def is_term(term: str, text: str) -> bool:
    return bool(re.fullmatch(TERMS[term], plain(text)))


def has_term(term: str, text: str) -> bool:
    return bool(re.search(TERMS[term], plain(text)))


@lru_cache(maxsize=4096)
def meaning(topic: str, text: str, default: Any = None) -> Any:
    """What one of the vocabulary's tables says of a text: under 'metres', 'ft' is 0.3048."""
    found = (value for spellings, value in _WORDS[topic].items() if re.fullmatch(_pattern(spellings), plain(text)))
    return next(found, default)


def tidy(text: str) -> str:
    """Text with single plain spaces and composed accents, so that names which look alike are equal."""
    return " ".join(unicodedata.normalize("NFC", text).split())


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """Text in lower case without accents: 'Clorofíla (µg L⁻¹)' is 'clorofila (ug l-1)'."""
    if text.isascii():
        return " ".join(text.lower().split())
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    unaccented = "".join(letter for letter in decomposed if not unicodedata.combining(letter)).translate(_UNACCENTED)
    with_hyphens = re.sub("[\u2010-\u2015\u2212]", "-", unaccented)
    return " ".join(with_hyphens.split())


@lru_cache(maxsize=4096)
def normalised(name: str) -> str:
    """A header without letter case, accents, punctuation or anything in brackets: 'Chl-a (ug/L)' is 'chla'."""
    spelt = re.sub(r"^< ?(?=[a-z])|< ?(?=lo[dq]|m?dl|rl)", "below", plain(name[:200]))
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", spelt)


def words(text: str) -> list[str]:
    """The runs of letters and of digits in a text, parted at capitals too: 'SampleDepth_m' has three."""
    return re.findall(r"[a-z]+|\d+", plain(_CAPITAL.sub(" ", text)))


def concentration_unit(text: str) -> float | None:
    """How many mg m^-3 the unit of concentration in a text is, if it has one."""
    match = _CONCENTRATION.search(plain(text))
    if not match or has_term("not_a_concentration", text):
        return None
    if match["parts"]:
        return 1.0 if match["parts"] == "b" else 1000.0
    return _MASS_MG[match["mass"]] * next(factor for volume, factor in _PER_M3.items() if match[volume])


def without_unit(text: str) -> str:
    return _CONCENTRATION.sub(" ", plain(text))


def name_words(name: str) -> list[str]:
    """The words of a measurement's name, other than its unit of concentration."""
    unitless = without_unit(_CAPITAL.sub(" ", name[:200]))
    return words(re.sub(r"chlor[\W_]a(?![a-z])", "chla", unitless))


def mentions_chlorophyll(name: str) -> bool:
    return any(is_term("chlorophyll", word) for word in name_words(name))

"""What can be read from names: of Sentinel-3 products, of band files, and of the bands in a stack."""

import re
from dataclasses import dataclass
from datetime import date, datetime

from chla.errors import ChlaError

_PRODUCT = re.compile(
    r"(?P<platform>S3[A-D])_OL_(?P<level>[12])_[A-Z]{3}_{4}\d{8}T\d{6}_\d{8}T\d{6}_(?P<created>\d{8}T\d{6})"
    r"_\w{17}_(?P<centre>\w{3})_\w_(?P<timeliness>\w\w)_(?P<collection>\d{3})",
    re.ASCII,
)
_LAYER = (
    r"B\d\d|B8A|Oa\d\d(?:_reflectance|_radiance)?|(?:Rrs|RRS|rrs|rho[a-z]+|rho_w|rtoa|Rw)_?\d+(?:(?:\.\d\d?|_[27]?5)(?!\d))?"
    r"|WQSF(?:_[lm]sb)?|bitmask|(?:l2|c2rcc|pixel_classif|quality)_flags"
    r"|[SVO][ZA]A|TOTAL_COLUMN_(?:OZONE|WATER_VAPOUR)"
)
_LAYER_IN_NAME = re.compile(rf"(.*?)(?<![A-Za-z0-9])({_LAYER})(?![A-Za-z0-9])(.*)", re.ASCII | re.DOTALL)
#: A band that is known only by its wavelength in nm.
BARE_WAVELENGTH = re.compile(r"(\d{3,4}(?:\.\d+)?) ?(?:nm)?", re.ASCII)
#: The caution of a scene whose name or option gave only a date.
DATE_ONLY = "a date without a time, so the overpass is put at 10:00 solar time"
_MOMENT = re.compile(
    r"(?<!\d)(20\d\d)([-_.]?)(\d\d)\2(\d\d)(?:[T_ -](\d\d)([-_:.]?)(\d\d)(?:\6(\d\d))?)?(?!\d)", re.ASCII
)


@dataclass(frozen=True)
class ProductName:
    """The fields of an OLCI product's name that chla uses. `created` is ISO 8601 without punctuation."""

    platform: str = ""
    level: str = ""
    created: str = ""
    centre: str = ""
    timeliness: str = ""
    collection: str = ""

    @classmethod
    def find(cls, text: str) -> "ProductName":
        """The first product name anywhere in `text`. Without one, every field is empty."""
        match = _PRODUCT.search(text)
        return cls(**match.groupdict()) if match else cls()


def is_layer(name: str) -> bool:
    """Whether some processor or service gives this name to a band, to its flags or to an angle or gas."""
    return bool(re.fullmatch(_LAYER, name, re.ASCII) or BARE_WAVELENGTH.fullmatch(name))


def split_layer_name(file_name: str) -> tuple[str, str, str] | None:
    """A band file's name as what comes before its band, the band, and what comes after."""
    match = _LAYER_IN_NAME.fullmatch(file_name)
    return (match[1], match[2], match[3]) if match else None


def listed_bands(text: str) -> list[str]:
    """Band names from a list like '1-12,B16,CHL_NN'. Numbers up to 21 are OLCI's, and larger ones are in nm."""
    names = []
    for part in re.split(r"[,;\s]+", text.strip(",; ")):
        if match := re.fullmatch(r"(?:B|Oa)?(\d\d?)(?:-(?:B|Oa)?(\d\d?))?", part, re.ASCII | re.IGNORECASE):
            first = int(match[1])
            last = int(match[2] or first)
            if not 1 <= first <= last <= 21:
                raise ChlaError(f"--scene-bands: '{part}' is not among OLCI's bands. Give numbers from 1 to 21.")
            names += [f"Oa{number:02d}" for number in range(first, last + 1)]
        else:
            names.append(part)
    return names


def moment_in(name: str) -> date | None:
    """The time in a file's name, or its date. None if it has neither, or spans several days."""
    moments: list[date] = []
    for match in _MOMENT.finditer(name):
        year, month, day, hour, minute, second = (int(match[group] or 0) for group in (1, 3, 4, 5, 7, 8))
        try:
            moments.append(datetime(year, month, day, hour, minute, second))
        except ValueError:
            continue
    if _PRODUCT.search(name):  # Its other two times are the end and the processing.
        return moments[0] if moments else None
    days = {date(moment.year, moment.month, moment.day) for moment in moments}
    if len(days) != 1:
        return None
    return moments[0] if len(set(moments)) == 1 else days.pop()

"""The suffixes of a map's files. This module imports nothing large, so that reruns stay quick."""

from collections.abc import Iterable

GEOTIFF = ".tif"
NETCDF = ".nc"
QUICK_LOOK = ".png"
TRUE_COLOUR = ".jpg"
STYLE = ".qml"
SUFFIX_OF_FORMAT = {"geotiff": GEOTIFF, "netcdf": NETCDF}


def suffixes_of(formats: Iterable[str]) -> list[str]:
    """Those of a map in these formats, and of its quick look. `STYLE` and `TRUE_COLOUR` are not among them."""
    return [*dict.fromkeys(SUFFIX_OF_FORMAT[name] for name in formats), QUICK_LOOK]

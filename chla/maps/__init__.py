"""Maps: grids, and the files that hold them."""

from collections.abc import Iterable

GEOTIFF, NETCDF, QUICK_LOOK, STYLE = ".tif", ".nc", ".png", ".qml"
_OF_FORMAT = {"geotiff": GEOTIFF, "netcdf": NETCDF}


def suffixes_of(formats: Iterable[str]) -> list[str]:
    """Those of a map in these formats, and of its quick look. A GeoTIFF's `STYLE` is not among them."""
    return [*dict.fromkeys(_OF_FORMAT[name] for name in formats), QUICK_LOOK]

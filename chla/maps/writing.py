"""Writing one map in several formats, from one pass over its tiles."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from chla.errors import ChlaError
from chla.files import staged
from chla.flags import count_values, tally
from chla.maps.description import MADE_BY, MapDescription
from chla.maps.geotiff import geotiff_attributes, geotiff_writer
from chla.maps.netcdf import netcdf_attributes, netcdf_writer
from chla.maps.qgis import qgis_style
from chla.maps.quicklook import quicklook_attributes, quicklook_writer
from chla.maps.suffixes import GEOTIFF, NETCDF, QUICK_LOOK, STYLE, suffixes_of
from chla.maps.tiles import TILE, Tile
from chla.progress import track

_WRITERS = {GEOTIFF: geotiff_writer, NETCDF: netcdf_writer, QUICK_LOOK: quicklook_writer}
_ATTRIBUTES = {GEOTIFF: geotiff_attributes, NETCDF: netcdf_attributes, QUICK_LOOK: quicklook_attributes}


def write_map(
    stem: Path, formats: Sequence[str], description: MapDescription, tiles: Iterable[Tile]
) -> tuple[list[Path], dict[str, int]]:
    """Write a map, its quick look and its style. No file gets its name until all are complete.

    Returns:
        The map's files and quick look, and the count of cells by what their flags say.
    """
    paths = [stem.with_name(stem.name + suffix) for suffix in suffixes_of(formats)]
    for path in paths:
        if path.exists() and not is_made_by_chla(path):
            raise ChlaError(f"{path}: is in the way, and chla did not write it. Move it, or choose another --out.")
    with ExitStack() as stack:
        counts = write_files({path.suffix: stack.enter_context(staged(path)) for path in paths}, description, tiles)
        if "geotiff" in formats and not (style := stem.with_name(stem.name + STYLE)).exists():
            stack.enter_context(staged(style)).write_bytes(qgis_style())
    return paths, counts


def write_files(paths: Mapping[str, Path], description: MapDescription, tiles: Iterable[Tile]) -> dict[str, int]:
    """Write each suffix's format straight to its path, and count the cells by what their flags say."""
    histogram = Counter[int]()
    with ExitStack() as stack:
        sinks = [stack.enter_context(_WRITERS[suffix](path, description)) for suffix, path in paths.items()]
        for tile in track(tiles, "Gridding", math.prod(math.ceil(size / TILE) for size in description.grid.shape)):
            histogram += count_values(tile.flag)
            for sink in sinks:
                sink(tile)
    return tally(histogram)


def is_made_by_chla(path: Path) -> bool:
    """Whether a map or a quick look says so in its history."""
    try:
        return str(_ATTRIBUTES[path.suffix](path).get("history")).startswith(MADE_BY)
    except OSError:
        return False

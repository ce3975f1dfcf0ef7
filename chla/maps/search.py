"""Finding maps and composites in folders."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from stat import S_ISDIR

from chla.errors import ChlaError
from chla.maps.rasters import gdal_settings, is_raster
from chla.maps.stored import StoredMap, header_of
from chla.progress import track


def find_maps(paths: Sequence[Path], with_composites: bool = False) -> tuple[list[StoredMap], list[str]]:
    """The maps among files and at any depth of folders, in time order, and notes on what was passed over."""
    found, foreign = [], []
    with gdal_settings():
        for path in track(list(_raster_files(paths)), "Finding maps"):
            if not (stored := header_of(path)):
                foreign.append(path)
            elif with_composites or not stored.is_composite:
                found.append(stored)
    if not found:
        raise ChlaError(
            f"{paths[0] if paths else 'MAPS'}: holds no map made by chla. Give the --out folder of `chla map`, not "
            "scenes or composites."
        )
    others = f", and {len(foreign) - 1:,} more" * (len(foreign) > 1)
    notes = [f"Passed over, as not a map by chla: {foreign[0]}{others}."] if foreign else []
    return sorted(found, key=lambda stored: (stored.time, stored.path)), notes


def _raster_files(paths: Sequence[Path]) -> Iterator[Path]:
    """Each file once, however many arguments or links lead to it."""
    visited: set[Path] = set()

    def walk(path: Path, real: Path, is_folder: bool) -> Iterator[Path]:
        if real in visited:
            return
        visited.add(real)
        if not is_folder:
            yield from [path] * is_raster(path.name)
        elif path.suffix.upper() != ".SEN3":
            for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
                # Unfinished files wait in hidden folders.
                if not entry.name.startswith(".") and (entry.is_dir() or is_raster(entry.name)):
                    inner = Path(os.path.realpath(entry)) if entry.is_symlink() else real / entry.name
                    yield from walk(path / entry.name, inner, entry.is_dir())

    for path in paths:
        try:
            yield from walk(path, Path(os.path.realpath(path)), S_ISDIR(path.stat().st_mode))
        except OSError as error:
            raise ChlaError(
                f"{error.filename}: cannot be read ({error.strerror}). Check the path of the maps."
            ) from error

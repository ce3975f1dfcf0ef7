"""Opening GeoTIFFs: a stack of bands in one file, or a set of files with one band each."""

import os
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import rasterio
import rasterio.windows
from PIL.TiffImagePlugin import ImageFileDirectory_v2
from rasterio.enums import Interleaving
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from chla.errors import ChlaError
from chla.scenes.datasets import RawDataset, parse_xml, refuse_rounded
from chla.scenes.dimap import BAND_ENTRIES, band_attributes, product_attributes
from chla.scenes.rasters import Interleaved, RawArray, Window
from chla.scenes.scene import BARE_WAVELENGTH
from chla.scenes.search import UnusableSceneError, other_sensor, regular_file

_WARNINGS_LOCK = threading.Lock()  # All threads share one set of warning filters.
_SNAP_TAG = 65000  # Where SNAP keeps its header, which GDAL does not read.
_NUMBERED = re.compile(r"(band|layer|b)?[ _]?\d{1,2}", re.IGNORECASE)
_LAYER = (
    r"B\d\d|B8A|Oa\d\d(?:_reflectance|_radiance)?|(?:Rrs|RRS|rrs|rho[a-z]+|rho_w|rtoa|Rw)_?\d+(?:(?:\.\d\d?|_[27]?5)(?!\d))?"
    r"|WQSF(?:_[lm]sb)?|bitmask|(?:l2|c2rcc|pixel_classif|quality)_flags"
    r"|[SVO][ZA]A|TOTAL_COLUMN_(?:OZONE|WATER_VAPOUR)"
)
_LAYER_IN_NAME = re.compile(rf"(.*?)(?<![A-Za-z0-9])({_LAYER})(?![A-Za-z0-9])(.*)", re.ASCII | re.DOTALL)


def open_geotiff(path: Path, band_list: str | None = None) -> RawDataset:
    """The scene that a file is, or is one band of.

    Args:
        band_list: `SceneSettings.scene_bands`, for a stack that does not name its bands.
    """
    source, files = _files_of_scene(path)
    attrs: dict[str, Any] = {}
    variables: dict[str, RawArray] = {}
    grids = {}
    for file in files:
        with _opened(file) as raster:
            # GDAL keeps a NetCDF file's attributes under this prefix, as in ACOLITE's GeoTIFFs.
            attrs |= {key.removeprefix("NC_GLOBAL#"): value for key, value in raster.tags().items()}
            grids[file] = (raster.crs.to_wkt(), raster.transform) if raster.crs else None
            bands = _bands(file, raster)
            names = [(description or "").strip() for description in raster.descriptions]
        if not any(map(is_layer, names)):
            if snap_header := _snap_header(file):
                attrs |= product_attributes(snap_header)
                names = _describe_as_snap_does(file, snap_header, bands)
            else:
                names = _names_from_outside(file, names, bands, band_list)
        for name, band in zip(names, bands, strict=True):
            if name in variables and is_layer(name):
                raise ChlaError(f"{source}: has {name} twice. Give each scene a file or folder of its own.")
            variables[name] = band
    if "B8A" in variables:  # Before the grids are compared, as its bands have three cell sizes.
        raise other_sensor(source, "MSI")
    grid = grids[files[0]]
    if odd := [file for file in files if grids[file] != grid]:
        raise ChlaError(f"{source}: {odd[0].name} lies on another grid than {files[0].name}. Export them alike.")
    product = f"{source.resolve().parent.name}/{source.name}" if "*" in source.name else source.name
    return RawDataset(source, variables, attrs, product, grid, parts=files)


def _files_of_scene(path: Path) -> tuple[Path, list[Path]]:
    """What to call the scene, with a `*` for the band if it has several files, and those files."""
    with _opened(path) as raster:
        if raster.count > 1:
            return path, [path]
    if parts := split_layer_name(path.name):
        before, _, after = parts
        # Paths would take far longer to make for a folder that holds years of bands.
        names = [name for name in os.listdir(path.parent) if name.startswith(before) and name.endswith(after)]  # noqa: PTH208
        others = filter(None, map(split_layer_name, names))
        alike = [start + band + end for start, band, end in others if start == before and end == after]
        return path.with_name(f"{before}*{after}"), sorted(map(path.with_name, alike))
    if not _names_its_band_inside(path):
        return path, [path]
    beside = [file for file in sorted(path.parent.iterdir()) if file.suffix == path.suffix and file.is_file()]
    alike_inside = [file for file in beside if not split_layer_name(file.name) and _names_its_band_inside(file)]
    return path.with_name(f"*{path.suffix}"), alike_inside


def _names_its_band_inside(file: Path) -> bool:
    with _opened(file) as raster:
        return raster.count == 1 and is_layer(raster.descriptions[0] or "")


def _bands(file: Path, raster: rasterio.DatasetReader) -> list[RawArray]:
    dtype = np.dtype(raster.dtypes[0].replace("complex_int16", "complex64"))
    is_interleaved = raster.count > 1 and raster.interleaving is Interleaving.pixel
    together = Interleaved(partial(_read, file, None))
    bands = []
    for index in range(raster.count):
        attrs = raster.tags(index + 1) | {"_FillValue": raster.nodatavals[index]}
        if raster.scales[index] != 1 or raster.offsets[index] != 0:
            attrs |= {"scale_factor": raster.scales[index], "add_offset": raster.offsets[index]}
        if raster.units[index]:
            attrs["units"] = raster.units[index]
        if masks := attrs.get("flag_masks"):
            attrs["flag_masks"] = [int(mask) for mask in re.findall(r"-?\d+", masks)]
        read = partial(together.layer, index) if is_interleaved else partial(_read, file, index + 1)
        bands.append(RawArray(read, raster.shape, dtype, attrs, (), raster.block_shapes[0], is_interleaved))
    return bands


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


def _names_from_outside(file: Path, names: list[str], bands: list[RawArray], band_list: str | None) -> list[str]:
    """The names of bands that their descriptions do not identify: from the file's name, or from the user."""
    if len(bands) == 1:
        parts = split_layer_name(file.name)
        return [parts[1]] if parts else names
    is_map = all(name and not _NUMBERED.fullmatch(name) for name in names)
    is_picture = bands[0].dtype == np.uint8
    if is_map or is_picture:
        return names
    if bands[0].dtype.kind == "f":
        refuse_rounded(file, bands[0])
    listed = listed_bands(band_list) if band_list else []
    if len(listed) == len(bands):
        return listed
    cause = f"does not name its {len(bands)} bands"
    if listed:
        cause += f", and --scene-bands lists {len(listed)}"
    remedy = "List them in the file's order with --scene-bands, such as 1-12,16-18,21."
    if len(bands) <= 4:  # More likely a colour picture, which should not stop a search through a folder.
        raise UnusableSceneError(file, cause, remedy)
    raise ChlaError(f"{file}: {cause}. {remedy}")


def _snap_header(file: Path) -> Element | None:
    with file.open("rb") as stream:
        start = stream.read(16)
        is_big_tiff = b"+" in start[2:4]
        try:
            tags = ImageFileDirectory_v2(start if is_big_tiff else start[:8])
        except SyntaxError:  # Pillow does not know every kind of TIFF.
            return None
        stream.seek(tags.next)
        tags.load(stream)
        text = tags.get(_SNAP_TAG)  # Pillow reads a long tag only when it is asked for.
    if not (isinstance(text, str) and "<Dimap_Document" in text):
        return None
    return parse_xml(file, text.strip("\0").encode("latin-1", "replace"))


def _describe_as_snap_does(file: Path, header: Element, bands: list[RawArray]) -> list[str]:
    """Give bands the scales, fills and flags that SNAP's header states, as it exports them packed. Returns names."""
    entries = header.findall(BAND_ENTRIES)
    if len(entries) != len(bands):
        entries = [entry for entry in entries if entry.findtext("VIRTUAL_BAND") != "true"]
    remedy = "In SNAP, export the product as NetCDF or BEAM-DIMAP."
    if len(entries) != len(bands):
        raise ChlaError(f"{file}: has {len(bands)} bands, but SNAP's header in it describes {len(entries)}. {remedy}")
    try:
        for band, entry in zip(bands, entries, strict=True):
            band.attrs |= band_attributes(header, entry)
    except (TypeError, ValueError, OverflowError) as error:
        raise ChlaError(f"{file}: SNAP's header in it is damaged ({error}). {remedy}") from error
    return [entry.findtext("BAND_NAME", "") for entry in entries]


def _read(file: Path, band: int | None, window: Window) -> np.ndarray:
    with _opened(file, georef_sources="NONE") as raster:  # Parsing the CRS costs more than a small read.
        return raster.read(band, window=rasterio.windows.Window.from_slices(*window))


@contextmanager
def _opened(path: Path, **options: str) -> Iterator[rasterio.DatasetReader]:
    try:
        # Otherwise GDAL lists the folder on each opening, and a folder may hold years of bands.
        with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN=True):
            with _WARNINGS_LOCK, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
                raster = rasterio.open(regular_file(path).absolute(), driver="GTiff", **options)
            with raster:
                yield raster
    except (RasterioError, UnicodeError) as error:
        raise ChlaError(
            f"{path}: cannot be read as GeoTIFF ({error.__cause__ or error}). "
            "It may be cut off or damaged: download or export it again."
        ) from error

"""Opening SNAP's BEAM-DIMAP: an XML `.dim` file, and a `.data` folder with one raw raster for each band."""

import math
import re
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from chla.errors import ChlaError
from chla.scenes.datasets import RawDataset, parse_xml
from chla.scenes.positions import snap_transform
from chla.scenes.rasters import RawArray, Window

BAND_ENTRIES = "Image_Interpretation/Spectral_Band_Info"

# The names that SNAP itself gives these when it writes NetCDF.
_ATTRIBUTES = {
    "PRODUCT_TYPE": "product_type",
    "PRODUCT_SCENE_RASTER_START_TIME": "start_date",
    "DATASET_NAME": "dataset_name",
    "MDATTR[@name='productName']": "source_product",
    "MDATTR[@name='sensor']": "sensor",
    "MDATTR[@name='generated_by']": "generated_by",
}
_BAND_ATTRIBUTES = {
    "PHYSICAL_UNIT": "units",
    "BAND_WAVELEN": "wavelength",
    "SCALING_FACTOR": "scale_factor",
    "SCALING_OFFSET": "add_offset",
    "LOG10_SCALED": "log10_scaled",
    "OFFSET_X": "offset_x",
    "OFFSET_Y": "offset_y",
    "STEP_X": "subsampling_x",
    "STEP_Y": "subsampling_y",
}
# A virtual band is a formula. C2RCC's for chlorophyll-a is pow(iop_apig, 1.04) * 21.0, with the user's own numbers.
_POWER_LAW = re.compile(r"pow\((?P<band>\w+),(?P<exponent>\d+\.?\d*)\)\*(?P<factor>\d+\.?\d*)", re.ASCII)


def open_dimap(path: Path) -> RawDataset:
    """A product, by the path of its `.dim` file."""
    root = parse_xml(path)
    band_files = _files(root, path, "Data_File", "BAND_INDEX")
    grid_files = _files(root, path, "Tie_Point_Grid_File", "TIE_POINT_GRID_INDEX")
    arrays = {}
    try:
        for band in root.iterfind(BAND_ENTRIES):
            if file := band_files.get(band.findtext("BAND_INDEX")):
                rows = band.findtext("BAND_RASTER_HEIGHT") or root.findtext("Raster_Dimensions/NROWS", "")
                columns = band.findtext("BAND_RASTER_WIDTH") or root.findtext("Raster_Dimensions/NCOLS", "")
                arrays[band.findtext("BAND_NAME", "")] = _raw(root, band, file, (int(rows), int(columns)))
        for grid in root.iterfind("Tie_Point_Grids/Tie_Point_Grid_Info"):
            if file := grid_files.get(grid.findtext("TIE_POINT_GRID_INDEX")):
                shape = int(grid.findtext("NROWS", "")), int(grid.findtext("NCOLS", ""))
                arrays[grid.findtext("TIE_POINT_GRID_NAME", "")] = _raw(root, grid, file, shape)
        for band in root.iterfind(BAND_ENTRIES):
            formula = _POWER_LAW.fullmatch(band.findtext("EXPRESSION", "").replace(" ", ""))
            if formula and (base := arrays.get(formula["band"])):
                read = partial(_power_law, base, float(formula["exponent"]), float(formula["factor"]))
                arrays.setdefault(band.findtext("BAND_NAME", ""), RawArray(read, base.shape, np.dtype(np.float32)))
        crs = root.findtext("Coordinate_Reference_System/WKT")
        matrix = root.findtext("Geoposition/IMAGE_TO_MODEL_TRANSFORM")
        on_grid = (crs.strip(), snap_transform(matrix)) if crs and matrix else None
    except (TypeError, ValueError, OverflowError) as error:
        raise ChlaError(f"{path}: is damaged ({error}). Export the product again.") from error
    folders = {file.parent for file in [*band_files.values(), *grid_files.values()]}
    return RawDataset(path, arrays, product_attributes(root), grid=on_grid, parts=folders)


def product_attributes(root: Element) -> dict[str, str]:
    return {name: text for tag, name in _ATTRIBUTES.items() if (text := root.findtext(f".//{tag}"))}


def band_attributes(root: Element, entry: Element) -> dict[str, Any]:
    """The CF attributes of a band or a tie-point grid."""
    attrs: dict[str, Any] = {name: text for tag, name in _BAND_ATTRIBUTES.items() if (text := entry.findtext(tag))}
    if entry.findtext("NO_DATA_VALUE_USED") == "true":
        dtype = np.dtype(entry.findtext("DATA_TYPE", ""))
        fill = float(entry.findtext("NO_DATA_VALUE", ""))
        # Java has no unsigned types, so 65535 may be written as -1.
        attrs["_FillValue"] = fill % 256**dtype.itemsize if dtype.kind == "u" else fill
    for coding in root.iterfind("Flag_Coding"):
        if coding.get("name") == entry.findtext("FLAG_CODING_NAME"):
            flags = coding.findall("Flag")
            attrs["flag_meanings"] = " ".join("_".join(flag.findtext("Flag_Name", "").split()) for flag in flags)
            attrs["flag_masks"] = np.array([int(flag.findtext("Flag_Index", "")) for flag in flags], np.int64)
    return attrs


def _raw(root: Element, entry: Element, file: Path, shape: tuple[int, int]) -> RawArray:
    dtype = np.dtype(entry.findtext("DATA_TYPE", "")).newbyteorder(">")
    return RawArray(partial(_read, file, dtype, shape), shape, dtype, band_attributes(root, entry))


def _read(file: Path, dtype: np.dtype, shape: tuple[int, int], window: Window) -> np.ndarray:
    try:
        if not file.is_file() or file.stat().st_size != math.prod(shape) * dtype.itemsize:
            raise ChlaError(f"{file}: is missing or cut off. Copy the whole .data folder with its .dim file.")
        # SNAP writes big-endian, but a band that GDAL has rewritten says otherwise in its header.
        header = file.with_suffix(".hdr")
        if header.is_file() and re.search(rb"byte order\s*=\s*0", header.read_bytes()):
            dtype = dtype.newbyteorder("<")
        return np.memmap(str(file), dtype, "r", shape=shape)[window]
    except OSError as error:
        raise ChlaError(f"{file}: cannot be read ({error.strerror}). Copy the .data folder again.") from error


def _power_law(base: RawArray, exponent: float, factor: float, window: Window) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        return factor * base.decoded(window) ** exponent


def _files(root: Element, path: Path, kind: str, index: str) -> dict[str | None, Path]:
    """The raster of each linked header. Links never lead out of the `.data` folder, which may have been renamed."""
    renamed = path.with_suffix(".data")
    is_renamed = renamed.is_dir()
    files = {}
    for entry in root.iterfind(f"Data_Access/{kind}"):
        for link in entry.iterfind(f"{kind.upper()}_PATH"):
            parts = PureWindowsPath(link.get("href", "")).parts
            linked_folder, *inside = [part for part in parts if part.strip("./\\") and ":" not in part]
            folder = renamed if is_renamed else path.parent / linked_folder
            files[entry.findtext(index)] = folder.joinpath(*inside).with_suffix(".img")
    return files

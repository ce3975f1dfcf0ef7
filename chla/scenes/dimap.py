"""Opening SNAP's BEAM-DIMAP: an XML `.dim` file, and a `.data` folder with one raw raster for each band."""

import math
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import xarray as xr
from affine import Affine

from chla.errors import ChlaError
from chla.scenes.datasets import dataset_of, parse_xml
from chla.scenes.positions import snap_transform
from chla.scenes.rasters import Window, decoded, lazy_variable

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


def open_dimap(path: Path) -> xr.Dataset:
    """A product, by the path of its `.dim` file. Its folders of rasters are listed in `encoding["parts"]`."""
    root = parse_xml(path)
    try:
        variables = dict(_stored_variables(root, path))
        folders = {variable.encoding["folder"] for variable in variables.values()}
        variables |= dict(_power_laws(root, variables))
        return dataset_of(variables, product_attributes(root), source=str(path), grid=_grid(root), parts=folders)
    except (TypeError, ValueError, OverflowError) as error:
        raise ChlaError(f"{path}: is damaged ({error}). Export the product again.") from error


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


def _stored_variables(root: Element, path: Path) -> Iterator[tuple[str, xr.Variable]]:
    files = _files(root, path, "Data_File", "BAND_INDEX")
    for band in root.iterfind(BAND_ENTRIES):
        if file := files.get(band.findtext("BAND_INDEX")):
            rows = band.findtext("BAND_RASTER_HEIGHT") or root.findtext("Raster_Dimensions/NROWS", "")
            columns = band.findtext("BAND_RASTER_WIDTH") or root.findtext("Raster_Dimensions/NCOLS", "")
            yield band.findtext("BAND_NAME", ""), _variable(root, band, file, (int(rows), int(columns)))
    files = _files(root, path, "Tie_Point_Grid_File", "TIE_POINT_GRID_INDEX")
    for grid in root.iterfind("Tie_Point_Grids/Tie_Point_Grid_Info"):
        if file := files.get(grid.findtext("TIE_POINT_GRID_INDEX")):
            shape = int(grid.findtext("NROWS", "")), int(grid.findtext("NCOLS", ""))
            yield grid.findtext("TIE_POINT_GRID_NAME", ""), _variable(root, grid, file, shape)


def _variable(root: Element, entry: Element, file: Path, shape: tuple[int, int]) -> xr.Variable:
    dtype = np.dtype(entry.findtext("DATA_TYPE", "")).newbyteorder(">")
    sizes = {f"rows_{shape[0]}": shape[0], f"columns_{shape[1]}": shape[1]}
    read = partial(_read, file, dtype, shape)
    return lazy_variable(read, sizes, dtype, band_attributes(root, entry), folder=file.parent)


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


def _power_laws(root: Element, stored: dict[str, xr.Variable]) -> Iterator[tuple[str, xr.Variable]]:
    for band in root.iterfind(BAND_ENTRIES):
        name = band.findtext("BAND_NAME", "")
        formula = _POWER_LAW.fullmatch(band.findtext("EXPRESSION", "").replace(" ", ""))
        if formula and formula["band"] in stored and name not in stored:
            base = stored[formula["band"]]
            read = partial(_power_law, base, float(formula["exponent"]), float(formula["factor"]))
            yield name, lazy_variable(read, base.sizes, np.float32, {"units": band.findtext("PHYSICAL_UNIT", "")})


def _power_law(base: xr.Variable, exponent: float, factor: float, window: Window) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        return factor * decoded(base, window) ** exponent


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


def _grid(root: Element) -> tuple[str, Affine] | None:
    crs = root.findtext("Coordinate_Reference_System/WKT")
    matrix = root.findtext("Geoposition/IMAGE_TO_MODEL_TRANSFORM")
    return (crs.strip(), snap_transform(matrix)) if crs and matrix else None

"""Opening Sentinel-3's products as they are issued: a `.SEN3` folder, or its zip, of NetCDF files with a manifest."""

import mmap
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element

import numpy as np

from chla.bands import LEVEL1_BANDS, LEVEL2_BANDS
from chla.errors import ChlaError
from chla.scenes.datasets import MAX_XML_BYTES, ProductName, RawDataset, parse_xml
from chla.scenes.identity import quantity_of
from chla.scenes.netcdf import NetcdfFile
from chla.scenes.rasters import RawArray, Window
from chla.scenes.search import MANIFEST, MEMBER, NotASceneError, UnusableSceneError, check_shape, other_sensor

#: Gives the bytes of one of a product's files, or is None for a file that is read where it lies.
Fetch = Callable[[], bytes | memoryview] | None

_MAX_MEMBER_BYTES = 512 << 20  # The largest real member is about 100 MB.
_MAX_UNPACKED_BYTES = 2 << 30  # Compressed members stay in memory while they are open. A real product is under 1 GB.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, RuntimeError, ValueError, KeyError)
_LOCAL_HEADER = struct.Struct("<26xHH")  # It ends with the lengths of the two fields before a member's data.
# By level, the variables that are read from each file but the bands'.
CONTENTS = {
    "1": {
        "qualityFlags.nc": ["quality_flags"],
        "geo_coordinates.nc": ["latitude", "longitude", "altitude"],
        "instrument_data.nc": ["detector_index", "solar_flux", "lambda0"],
        "tie_geometries.nc": ["SZA", "SAA", "OZA", "OAA"],
        "tie_meteo.nc": ["sea_level_pressure", "total_ozone", "total_columnar_water_vapour"],
    },
    "2": {"wqsf.nc": ["WQSF"], "geo_coordinates.nc": ["latitude", "longitude"]},
}
BAND_NAMES = {
    "1": [f"Oa{number:02d}_radiance" for number in LEVEL1_BANDS],
    "2": [f"Oa{number:02d}_reflectance" for number in LEVEL2_BANDS],
}


@dataclass(frozen=True)
class Manifest:
    """What a product's manifest says. `tie_steps` are the rows and the columns from one tie point to the next."""

    name: str
    kind: str
    start: str
    origin: ProductName
    shape: tuple[int, int]
    tie_steps: tuple[int, int]

    @classmethod
    def of(cls, path: Path, root: Element) -> "Manifest":
        """From the XML of the product at `path`."""
        elements = {element.tag.rpartition("}")[2]: element for element in reversed(list(root.iter()))}

        def text(name: str, child: str = ".", pattern: str = ".+") -> str:
            found = elements[name].findtext(child, "").strip() if name in elements else ""
            if not re.fullmatch(pattern, found, re.ASCII):
                raise ChlaError(f"{path / MANIFEST}: gives no {name}. Download the product again.")
            return found

        def count(name: str, child: str = ".") -> int:
            return int(text(name, child, r"\d{1,12}"))

        kind = text("productType").rstrip("_")
        if kind not in ("OL_1_EFR", "OL_1_ERR", "OL_2_WFR", "OL_2_WRR"):
            raise UnusableSceneError(path, f"is a Sentinel-3 {kind} product")
        name = text("productName")
        origin = ProductName(
            platform=name[:3] if re.match("S3[A-D]", name) else "",
            level=kind[3],
            created=text("creationTime"),
            centre="SIM" if "_SIM_" in name else "",
            timeliness=text("timeliness"),
            collection=text("baselineCollection"),
        )
        shape = count("imageSize", "{*}rows"), count("imageSize", "{*}columns")
        check_shape(path, shape)
        tie_steps = count("rowsPerTiePoint"), count("columnsPerTiePoint")
        return cls(name, kind, text("startTime"), origin, shape, tie_steps)


def open_safe(path: Path) -> RawDataset:
    """One dataset of the files in a folder or zip. Its variables are named as SNAP names them."""
    members = dict.fromkeys(file.name for file in path.iterdir()) if path.is_dir() else _zip_members(path)
    if MANIFEST not in members:
        raise ChlaError(f"{path}: has no {MANIFEST}. Give a whole Sentinel-3 product, as it was downloaded.")
    unzip = members[MANIFEST]
    manifest = Manifest.of(path, parse_xml(path / MANIFEST, bytes(unzip()) if unzip else None))
    origin = manifest.origin
    files = {name: NetcdfFile(path / name, fetch) for name, fetch in members.items()}
    try:
        variables = _annotations(path, files, manifest) | _bands(path, files, manifest)
    except ChlaError as error:
        raise ChlaError(
            f"{error} (The manifest describes {origin.platform or 'S3'}, {manifest.start[:19].replace('T', ' ')} UTC, "
            f"collection {origin.collection}, {origin.timeliness}, {manifest.shape[0]} x {manifest.shape[1]} pixels.)"
        ) from error
    attrs = {"product_type": manifest.kind, "start_time": manifest.start}
    return RawDataset(path, variables, attrs, manifest.name, manifest=origin)


def _annotations(path: Path, files: Mapping[str, NetcdfFile], manifest: Manifest) -> dict[str, RawArray]:
    """The flags, the positions and, at Level 1, the angles, weather and detectors."""
    variables = {}
    rows, columns = manifest.tie_steps
    contents = CONTENTS[manifest.origin.level] | {"tie_geo_coordinates.nc": ["latitude", "longitude"]}
    for file, names in contents.items():
        if file not in files and file in ("tie_meteo.nc", "tie_geo_coordinates.nc"):
            continue
        if file not in files:
            raise ChlaError(f"{path}: lacks {file}. Download or unpack the whole product again.")
        for name in names:
            is_raster = not file.startswith("tie_") and name not in ("solar_flux", "lambda0")
            array = files[file].dataset.array(name, manifest.shape if is_raster else None)
            if file.startswith("tie_"):
                array.attrs |= {"offset_x": 0.5, "offset_y": 0.5, "subsampling_x": columns, "subsampling_y": rows}
            variables[f"TP_{name}" if name in variables else name] = array
    return variables


def _bands(path: Path, files: Mapping[str, NetcdfFile], manifest: Manifest) -> dict[str, RawArray]:
    """Stand-ins for the bands and the chlorophyll-a, whose files are not opened until they are read."""
    expected = BAND_NAMES[manifest.origin.level]
    if not any(f"{name}.nc" in files for name in expected):
        raise ChlaError(f"{path}: has no OaNN{expected[0][4:]}.nc. Download the whole product again.")
    bands = {}
    for name, file in ({name: f"{name}.nc" for name in expected} | {"CHL_NN": "chl_nn.nc"}).items():
        if file in files:
            opener = partial(_open_band, files[file], name, manifest)
            bands[name] = RawArray(partial(_read_band, opener), manifest.shape, np.dtype(np.float32), open=opener)
    return bands


def _open_band(file: NetcdfFile, name: str, manifest: Manifest) -> RawArray:
    band = file.dataset.array(name, manifest.shape)
    if name.endswith("_reflectance"):
        quantity_of(file.path, manifest.origin.collection, [band])
    return band


def _read_band(opener: Callable[[], RawArray], window: Window) -> np.ndarray:
    return opener().read(window)


def _zip_members(path: Path) -> dict[str, Fetch]:
    with _naming_damage(path), zipfile.ZipFile(path) as archive:
        entries = {PurePosixPath(entry.filename): entry for entry in archive.infolist()}
    folders = [member.parent for member in entries if member.name == MANIFEST]
    if len(folders) > 1:
        raise ChlaError(f"{path}: holds {len(folders)} products. Unpack it and give the folder.")
    if not folders and not any(MEMBER.fullmatch(member.name) for member in entries):
        if any(member.name.startswith("MTD_MSI") for member in entries):
            raise other_sensor(path, "MSI")
        if any(member.suffix.lower() in (".nc", ".dim", ".tif", ".tiff") for member in entries):
            raise UnusableSceneError(path, "is a zip of loose rasters", "Unpack it and give the folder.")
        raise NotASceneError(path, "holds no Sentinel-3 product")
    inside = {member.name: entry for member, entry in entries.items() if member.parent in folders}
    others = (MANIFEST, "chl_nn.nc", *CONTENTS["1"])
    wanted = {name: entry for name, entry in inside.items() if name in others or MEMBER.fullmatch(name)}
    sizes = {name: entry.file_size for name, entry in wanted.items()}
    sizes["the product"] = sum(sizes.values())
    for name, size in sizes.items():
        limit = {MANIFEST: MAX_XML_BYTES, "the product": _MAX_UNPACKED_BYTES}.get(name, _MAX_MEMBER_BYTES)
        if size > limit:
            raise ChlaError(
                f"{path}: {name} unpacks to over {limit >> 20:,} MiB, far more than OLCI's do. "
                "Check its source. If you trust it, unpack it and give the folder."
            )
    # Python cannot bound what the other methods unpack to.
    if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in wanted.values()):
        raise ChlaError(f"{path}: uses a compression other than deflate. Unpack it and give the folder.")
    return {name: partial(_unzipped, path, entry) for name, entry in wanted.items()}


def _unzipped(path: Path, entry: zipfile.ZipInfo) -> bytes | memoryview:
    with _naming_damage(path), path.open("rb") as file:
        if entry.compress_type != zipfile.ZIP_STORED or not entry.filename.endswith(".nc"):
            # Asking for the declared size keeps a member that is really larger from being unpacked.
            return zipfile.ZipFile(file).open(entry.filename).read(entry.file_size)
        # The services do not compress members, so a lake costs only its own chunks of each band.
        archive = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        name_bytes, extra_bytes = _LOCAL_HEADER.unpack_from(archive, entry.header_offset)
    start = entry.header_offset + _LOCAL_HEADER.size + name_bytes + extra_bytes
    return memoryview(archive)[start : start + entry.file_size]


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except _ZIP_ERRORS as error:
        raise ChlaError(f"{path}: the zip is cut off or damaged ({error}). Download it again.") from error

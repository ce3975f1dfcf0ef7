"""Opening Sentinel-3's products as they are issued: a `.SEN3` folder, or its zip, of NetCDF files with a manifest."""

import mmap
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import numpy as np
import xarray as xr

from chla.bands import LEVEL1_BANDS, LEVEL2_BANDS
from chla.errors import ChlaError
from chla.scenes.datasets import dataset_of, variable_of
from chla.scenes.netcdf import NetcdfFile, regular_file
from chla.scenes.rasters import chunk_shape, decoded, lazy_variable
from chla.scenes.scene import NotASceneError, UnusableSceneError, check_shape, other_sensor
from chla.scenes.search import MANIFEST, MEMBER
from chla.settings import Quantity

#: Gives the bytes of one of a product's files, or is None for a file that is read where it lies.
Fetch = Callable[[], bytes | memoryview] | None

MAX_XML_BYTES = 32 << 20  # Real manifests are under 1 MB.
_MAX_MEMBER_BYTES = 512 << 20  # The largest real member is about 100 MB.
_MAX_UNPACKED_BYTES = 2 << 30  # Compressed members stay in memory while they are open. A real product is under 1 GB.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, RuntimeError, ValueError, KeyError)
_LOCAL_HEADER = struct.Struct("<26xHH")  # It ends with the lengths of the two fields before a member's data.
_PRODUCT = re.compile(
    r"(?P<platform>S3[A-D])_OL_(?P<level>[12])_[A-Z]{3}_{4}\d{8}T\d{6}_\d{8}T\d{6}_(?P<created>\d{8}T\d{6})"
    r"_\w{17}_(?P<centre>\w{3})_\w_(?P<timeliness>\w\w)_(?P<collection>\d{3})",
    re.ASCII,
)
_KINDS = ("OL_1_EFR", "OL_1_ERR", "OL_2_WFR", "OL_2_WRR")
_LEVEL_2_HOLDS: dict[str, Quantity] = {"002": "rho_w", "003": "rho_w", "004": "rrs"}
# By level, the variables that are read from each file but the bands'. The flags come first.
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


def open_safe(path: Path, opens_bands: bool = True) -> xr.Dataset:
    """A folder or zip on this machine. See `open_members`."""
    members = dict.fromkeys(file.name for file in path.iterdir()) if path.is_dir() else _zip_members(path)
    return open_members(path, members, opens_bands)


def open_members(path: Path, members: Mapping[str, Fetch], opens_bands: bool = True) -> xr.Dataset:
    """One dataset of a product's files, wherever they come from. Its variables are named as SNAP names them.

    Args:
        path: Where the product is, or what to call it.
        members: Its files by name. That of a band is fetched only if the band is read.
        opens_bands: Whether one band is opened at once, to learn its chunks.
    """
    manifest = Manifest.of(path, members)
    files = {name: NetcdfFile(path / name, fetch) for name, fetch in members.items()}
    try:
        variables = _annotations(path, files, manifest)
        flags = next(iter(variables.values()))
        variables |= _bands(path, files, manifest, chunked_like=None if opens_bands else flags)
    except ChlaError as error:
        raise ChlaError(f"{error} (The manifest describes {manifest}.)") from error
    attrs = {"product_type": manifest.kind, "start_time": manifest.start}
    return dataset_of(variables, attrs, source=str(path), product=manifest.name, manifest=manifest.origin)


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
    def of(cls, path: Path, members: Mapping[str, Fetch]) -> "Manifest":
        if MANIFEST not in members:
            raise ChlaError(f"{path}: has no {MANIFEST}. Give a whole Sentinel-3 product, as it was downloaded.")
        fetch = members[MANIFEST]
        root = parse_xml(path / MANIFEST, bytes(fetch()) if fetch else None)
        elements = {element.tag.rpartition("}")[2]: element for element in reversed(list(root.iter()))}

        def text(name: str, child: str = ".") -> str:
            found = elements[name].findtext(child, "").strip() if name in elements else ""
            if not found:
                raise ChlaError(f"{path / MANIFEST}: gives no {name}. Download the product again.")
            return found

        kind = text("productType").rstrip("_")
        if kind not in _KINDS:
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
        try:
            shape = int(text("imageSize", "{*}rows")), int(text("imageSize", "{*}columns"))
            tie_steps = int(text("rowsPerTiePoint")), int(text("columnsPerTiePoint"))
        except ValueError as error:
            raise ChlaError(f"{path}: its manifest is damaged ({error}). Download the product again.") from error
        check_shape(path, shape)
        if origin.level == "2":
            quantity_of(path, origin.collection)
        return cls(name, kind, text("startTime"), origin, shape, tie_steps)

    def __str__(self) -> str:
        origin = self.origin
        return (
            f"{origin.platform or 'S3'}, {self.start[:19].replace('T', ' ')} UTC, collection {origin.collection}, "
            f"{origin.timeliness}, {self.shape[0]} x {self.shape[1]} pixels"
        )


def _annotations(path: Path, files: Mapping[str, NetcdfFile], manifest: Manifest) -> dict[str, xr.Variable]:
    """The flags, the positions and, at Level 1, the angles, weather and detectors."""
    variables = {}
    rows, columns = manifest.tie_steps
    contents = CONTENTS[manifest.origin.level] | {"tie_geo_coordinates.nc": ["latitude", "longitude"]}
    for file, names in contents.items():
        if file not in files and file not in ("tie_meteo.nc", "tie_geo_coordinates.nc"):
            raise ChlaError(f"{path}: lacks {file}. Download or unpack the whole product again.")
        for name in names if file in files else ():
            if not file.startswith("tie_"):
                shape = None if name in ("solar_flux", "lambda0") else manifest.shape
                variables[name] = variable_of(files[file].dataset, name, shape)
                continue
            grid = variable_of(files[file].dataset, name).copy(deep=False)
            # Each grid has dimensions of its own, so that one of the wrong size is refused only if it is needed.
            grid.dims = tuple(f"{axis}_{size}" for axis, size in grid.sizes.items())
            grid.attrs |= {"offset_x": 0.5, "offset_y": 0.5, "subsampling_x": columns, "subsampling_y": rows}
            variables[f"TP_{name}" if name in variables else name] = grid
    return variables


def _bands(
    path: Path, files: Mapping[str, NetcdfFile], manifest: Manifest, chunked_like: xr.Variable | None
) -> dict[str, xr.Variable]:
    """The bands and the chlorophyll-a, decoded. Their files are not opened until they are read."""
    expected = BAND_NAMES[manifest.origin.level]
    openers = {name: partial(_band, files[f"{name}.nc"], name, manifest) for name in expected if f"{name}.nc" in files}
    if not openers:
        raise ChlaError(f"{path}: has no OaNN{expected[0][4:]}.nc. Download the whole product again.")
    if "chl_nn.nc" in files:
        openers["CHL_NN"] = partial(_band, files["chl_nn.nc"], "CHL_NN", manifest)
    if chunked_like is None:
        chunked_like = next(iter(openers.values()))()
    sizes = dict(zip(("rows", "columns"), manifest.shape, strict=True))
    chunks = dict(zip(sizes, chunk_shape(chunked_like), strict=True))
    bands = {}
    for name, opener in openers.items():
        encoding = {"source": str(path / name), "open_stored": opener, "preferred_chunks": chunks}
        bands[name] = lazy_variable(partial(_read_band, opener), sizes, np.float32, encoding=encoding)
    return bands


def _band(file: NetcdfFile, name: str, manifest: Manifest) -> xr.Variable:
    band = variable_of(file.dataset, name, manifest.shape)
    if name.endswith("_reflectance"):
        quantity_of(file.path, manifest.origin.collection, [band])
    return band


def _read_band(opener: Callable[[], xr.Variable], rows: slice, columns: slice) -> np.ndarray:
    return decoded(opener(), rows, columns)


def quantity_of(source: Path | str, collection: str, bands: Sequence[xr.Variable] = ()) -> Quantity:
    """What the bands of a Level-2 collection hold. Raises if the units of some contradict that."""
    if collection not in _LEVEL_2_HOLDS:
        raise ChlaError(
            f"{source}: is of collection {collection}, whose units chla does not know. "
            f"Use one of {', '.join(_LEVEL_2_HOLDS)}, or a newer chla."
        )
    holds_rrs = _LEVEL_2_HOLDS[collection] == "rrs"
    for band in bands:
        units = str(band.attrs.get("units", "")).strip()
        if units and ("sr" in units.lower()) != holds_rrs:
            raise ChlaError(
                f"{source}: has units '{units}', but collection {collection} holds "
                f"{'Rrs in sr-1' if holds_rrs else 'reflectance without a unit'}, so a factor of pi is in doubt. "
                "Download the product again."
            )
    return _LEVEL_2_HOLDS[collection]


def parse_xml(path: Path, data: bytes | None = None) -> ElementTree.Element:
    """The root of the XML file at `path` or, if it has been read already, of `data`."""
    try:
        if data is None and regular_file(path).stat().st_size > MAX_XML_BYTES:
            raise ChlaError(f"{path}: is over {MAX_XML_BYTES >> 20} MiB, as no OLCI header is. Check its source.")
        return ElementTree.fromstring(path.read_bytes() if data is None else data)
    except (ElementTree.ParseError, OSError, LookupError, ValueError) as error:
        raise ChlaError(f"{path}: is damaged ({error}). Download or export the product again.") from error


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
    for name, entry in wanted.items():
        _check_size(path, name, entry.file_size, MAX_XML_BYTES if name == MANIFEST else _MAX_MEMBER_BYTES)
        # Python cannot bound what the other methods unpack to.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ChlaError(f"{path}: uses a compression other than deflate. Unpack it and give the folder.")
    _check_size(path, "the product", sum(entry.file_size for entry in wanted.values()), _MAX_UNPACKED_BYTES)
    return {name: partial(_unzipped, path, entry) for name, entry in wanted.items()}


def _check_size(path: Path, name: str, size: int, limit: int) -> None:
    if size > limit:
        raise ChlaError(
            f"{path}: {name} unpacks to over {limit >> 20:,} MiB, far more than OLCI's do. "
            "Check its source. If you trust it, unpack it and give the folder."
        )


def _unzipped(path: Path, entry: zipfile.ZipInfo) -> bytes | memoryview:
    if entry.compress_type == zipfile.ZIP_STORED and entry.filename.endswith(".nc"):
        return _in_place(path, entry)
    with _naming_damage(path), zipfile.ZipFile(path) as archive, archive.open(entry.filename) as member:
        # Asking for the declared size keeps a member that is really larger from being unpacked.
        return member.read(entry.file_size)


def _in_place(path: Path, entry: zipfile.ZipInfo) -> memoryview:
    """A member that is not compressed, as the services' are not. A lake then costs only its own chunks of each band."""
    with _naming_damage(path), path.open("rb") as file:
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

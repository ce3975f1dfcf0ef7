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
from xml.etree import ElementTree

import numpy as np
import xarray as xr

from chla.bands import LEVEL1_BANDS, LEVEL2_BANDS
from chla.errors import ChlaError
from chla.scenes.datasets import dataset_of, variable_of
from chla.scenes.names import ProductName
from chla.scenes.rasters import chunk_shape, decoded, lazy_variable
from chla.scenes.scene import NotASceneError, UnusableSceneError, check_shape, other_sensor
from chla.scenes.search import MANIFEST, MEMBER
from chla.scenes.storage.netcdf import NetcdfFile, regular_file
from chla.settings.scenes import Quantity

#: Gives the bytes of one of a product's files, or is None for a file that is read where it lies.
Fetch = Callable[[], bytes | memoryview] | None

MAX_XML_BYTES = 32 << 20  # Real manifests are under 1 MB.
_MAX_MEMBER_BYTES = 512 << 20  # The largest real member is about 100 MB.
_MAX_UNPACKED_BYTES = (
    2 << 30
)  # Compressed members stay in memory while their scene is open. A real product is under 1 GB.
_LOCAL_HEADER = struct.Struct("<26xHH")  # It ends with the lengths of the two fields before a member's data.
_KINDS = ("OL_1_EFR", "OL_1_ERR", "OL_2_WFR", "OL_2_WRR")
_LEVEL_2_HOLDS: dict[str, Quantity] = {"002": "rho_w", "003": "rho_w", "004": "rrs"}
_OTHER_MEMBERS = (MANIFEST, "chl_nn.nc", "qualityFlags.nc", "instrument_data.nc", "tie_geometries.nc", "tie_meteo.nc")
_WEATHER = ("sea_level_pressure", "total_ozone", "total_columnar_water_vapour")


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
    try:
        variables = _Granule(path, members, manifest).variables(opens_bands)
    except ChlaError as error:
        raise ChlaError(f"{error} (The manifest describes {manifest}.)") from error
    attrs = {"product_type": manifest.kind, "start_time": manifest.start}
    return dataset_of(variables, attrs, source=str(path), product=manifest.name, manifest=manifest.origin)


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


class _Granule:
    """Gathers a product's variables from its files."""

    def __init__(self, path: Path, members: Mapping[str, Fetch], manifest: Manifest) -> None:
        self._path = path
        self._manifest = manifest
        self._sizes = dict(zip(("rows", "columns"), manifest.shape, strict=True))
        self._files = {name: NetcdfFile(path / name, fetch) for name, fetch in members.items()}

    def variables(self, opens_bands: bool) -> dict[str, xr.Variable]:
        if self._manifest.origin.level == "1":
            variables = self._level_1()
            band_names = [f"Oa{number:02d}_radiance" for number in LEVEL1_BANDS]
        else:
            variables = {"WQSF": self._raster("wqsf.nc", "WQSF")}
            band_names = [f"Oa{number:02d}_reflectance" for number in LEVEL2_BANDS]
        chunked_like = next(iter(variables.values()))

        for name in ("latitude", "longitude"):
            variables[name] = self._raster("geo_coordinates.nc", name)
            if "tie_geo_coordinates.nc" in self._files:
                variables[f"TP_{name}"] = self._tie_points("tie_geo_coordinates.nc", name)
        if "chl_nn.nc" in self._files:
            variables["CHL_NN"] = self._deferred("chl_nn.nc", partial(self._raster, "chl_nn.nc", "CHL_NN"))

        present = [name for name in band_names if f"{name}.nc" in self._files]
        if not present:
            raise ChlaError(f"{self._path}: has no OaNN{band_names[0][4:]}.nc. Download the whole product again.")
        if opens_bands:
            chunked_like = self._band(present[0])
        chunks = dict(zip(self._sizes, chunk_shape(chunked_like), strict=True))
        for name in present:
            variables[name] = self._deferred(f"{name}.nc", partial(self._band, name))
            variables[name].encoding["preferred_chunks"] = chunks
        return variables

    def _level_1(self) -> dict[str, xr.Variable]:
        variables = {
            "quality_flags": self._raster("qualityFlags.nc", "quality_flags"),
            "altitude": self._raster("geo_coordinates.nc", "altitude"),
            "detector_index": self._raster("instrument_data.nc", "detector_index"),
        }
        for name in ("solar_flux", "lambda0"):
            variables[name] = variable_of(self._file("instrument_data.nc"), name)
        for name in ("SZA", "SAA", "OZA", "OAA"):
            variables[name] = self._tie_points("tie_geometries.nc", name)
        if "tie_meteo.nc" in self._files:
            for name in _WEATHER:
                variables[name] = self._tie_points("tie_meteo.nc", name)
        return variables

    def _file(self, name: str) -> xr.Dataset:
        if name not in self._files:
            raise ChlaError(f"{self._path}: lacks {name}. Download or unpack the whole product again.")
        return self._files[name].dataset

    def _raster(self, file: str, name: str) -> xr.Variable:
        return variable_of(self._file(file), name, self._manifest.shape)

    def _tie_points(self, file: str, name: str) -> xr.Variable:
        grid = variable_of(self._file(file), name).copy(deep=False)
        # Each grid has dimensions of its own, so that one of the wrong size is refused only if it is needed.
        grid.dims = tuple(f"{axis}_{size}" for axis, size in grid.sizes.items())
        rows, columns = self._manifest.tie_steps
        grid.attrs = grid.attrs | {"offset_x": 0.5, "offset_y": 0.5, "subsampling_x": columns, "subsampling_y": rows}
        return grid

    def _band(self, name: str) -> xr.Variable:
        band = self._raster(f"{name}.nc", name)
        if self._manifest.origin.level == "2":
            check_units(self._path / f"{name}.nc", band, self._manifest.origin.collection)
        return band

    def _deferred(self, file: str, open_stored: Callable[[], xr.Variable]) -> xr.Variable:
        """A decoded variable, whose file is not opened until it is read."""
        encoding = {"source": str(self._path / file), "open_stored": open_stored}
        return lazy_variable(partial(_read_deferred, open_stored), self._sizes, np.float32, encoding=encoding)


def _read_deferred(open_stored: Callable[[], xr.Variable], rows: slice, columns: slice) -> np.ndarray:
    return decoded(open_stored(), rows, columns)


def quantity_of(source: Path | str, collection: str) -> Quantity:
    """What the bands of a Level-2 collection hold."""
    if collection not in _LEVEL_2_HOLDS:
        raise ChlaError(
            f"{source}: is of collection {collection}, whose units chla does not know. "
            f"Use one of {', '.join(_LEVEL_2_HOLDS)}, or a newer chla."
        )
    return _LEVEL_2_HOLDS[collection]


def check_units(source: Path | str, band: xr.Variable, collection: str) -> None:
    """Raise if the units of a Level-2 band contradict its collection."""
    units = str(band.attrs.get("units", "")).strip()
    holds_rrs = quantity_of(source, collection) == "rrs"
    if units and ("sr" in units.lower()) != holds_rrs:
        raise ChlaError(
            f"{source}: has units '{units}', but collection {collection} holds "
            f"{'Rrs in sr-1' if holds_rrs else 'reflectance without a unit'}, so a factor of pi is in doubt. "
            "Download the product again."
        )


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
    wanted = {
        member.name: entry
        for member, entry in entries.items()
        if member.parent in folders and (member.name in _OTHER_MEMBERS or MEMBER.fullmatch(member.name))
    }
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
    except (
        zipfile.BadZipFile,
        zlib.error,
        struct.error,
        EOFError,
        OSError,
        RuntimeError,
        ValueError,
        KeyError,
    ) as error:
        raise ChlaError(f"{path}: the zip is cut off or damaged ({error}). Download it again.") from error

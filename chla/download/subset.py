"""Cutting the pixels around lakes out of a product on a server, of which only the bytes that are read come over.

A subset keeps the product's own packed values, under the names and with the tie-point grids that SNAP gives them.
So chla reads it as it reads any subset, and gets the values of the whole product.
"""

import hashlib
import io
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import h5py
import numpy as np
import shapely
import xarray as xr

from chla.bands import LEVEL1_BANDS, TOA_BANDS
from chla.download.services import Offer, Service, TransientError
from chla.errors import ChlaError
from chla.geography import WGS84, transformer
from chla.lakes import Lake
from chla.scenes.positions import SwathLocator
from chla.scenes.rasters import unpacked
from chla.scenes.safe import BAND_NAMES, CONTENTS, Manifest
from chla.scenes.screen import REACH, SCREEN_REACH
from chla.scenes.search import MANIFEST
from chla.version import __version__

#: Held to read or write a file, as h5py and netCDF4 may share one HDF5 library. No download happens under it.
HDF5_LOCK = threading.Lock()
BLOCK_BYTES = 1 << 15
WHOLE_FILE_BYTES = 1 << 18  # A smaller file costs less in one request than in several.
_CHUNK_CACHE_BYTES = 1 << 27  # Holds a band of a whole frame, so lakes that share a chunk unpack it once.
_TIE_ROW_STEP = 8  # Every row has tie points, which is more than it takes to find a lake.
_TERRAIN_PIXELS = 32  # Tie points ignore terrain, which shifts a lake by up to 7 km.
_NEAR_LAKE_M = 600  # A cell of a lake's map may take its value from a pixel this far outside.
_MARGIN_PIXELS = SCREEN_REACH + REACH  # The tests for cloud, shore and blooms look this far.
_POSITIONS = ("longitude", "latitude")
_BY_DETECTOR = ("solar_flux", "lambda0")
_UNUSED_BANDS = [f"Oa{number:02d}_radiance" for number, band in LEVEL1_BANDS.items() if band not in TOA_BANDS]
_ATTRIBUTES = "long_name standard_name units scale_factor add_offset _FillValue flag_masks flag_meanings"


class Cutout(NamedTuple):
    """A rectangle of a variable's rows and columns. The bottom row and the right column are not in it."""

    top: int
    left: int
    bottom: int
    right: int


_WHOLE = Cutout(0, 0, 2**31, 2**31)


def merged(cutouts: Iterable[Cutout]) -> list[Cutout]:
    """With those that overlap made one, so that no lake lies at the edge of another's subset."""
    boxes = np.array([shapely.box(*cutout) for cutout in cutouts])
    while len(joined := shapely.get_parts(shapely.union_all(boxes))) < len(boxes):
        boxes = shapely.envelope(joined)  # These may overlap others in turn.
    return sorted(Cutout(*map(int, box.bounds)) for box in boxes)


class RemoteProduct:
    """A `.SEN3` product on a server."""

    def __init__(self, service: Service, offer: Offer) -> None:
        def manifest() -> ElementTree.Element:
            try:
                return ElementTree.fromstring(service.download(offer, MANIFEST))
            except ElementTree.ParseError:
                raise TransientError("a manifest arrived damaged") from None

        root = service.retrying(manifest)
        self._name = offer.name
        self._manifest = Manifest.of(Path(), root)
        self._files = {}
        for stream in root.iterfind(".//{*}byteStream"):
            name = stream.findall("{*}fileLocation")[0].attrib["href"].removeprefix("./")
            md5 = stream.findtext("{*}checksum", "").strip().lower()
            self._files[name] = RemoteFile(service, offer, name, int(stream.attrib["size"]), md5)
        level = self._manifest.origin.level
        if lacking := {"tie_geo_coordinates.nc", *CONTENTS[level]} - self._files.keys():
            raise ChlaError(f"The product lacks {min(lacking)}. Try the other --source.")
        bands = {f"{name}.nc": [name] for name in BAND_NAMES[level] if name not in _UNUSED_BANDS}
        contents = CONTENTS[level] | bands | {"chl_nn.nc": ["CHL_NN"]}
        self._wanted = {file: names for file, names in contents.items() if file in self._files}

    def cutouts_around(self, lakes: Sequence[Lake]) -> list[Cutout]:
        """One for each lake that the product shows. Tie points find it roughly, and the pixels' own positions then."""
        ties = self._files["tie_geo_coordinates.nc"]
        grids = [ties.variables(name, [_WHOLE])[0] for name in _POSITIONS]
        longitude, latitude = (unpacked(grid.values[::_TIE_ROW_STEP], grid.attrs) for grid in grids)
        rows = _TIE_ROW_STEP * self._manifest.tie_steps[0] * np.arange(latitude.shape[0])
        columns = self._manifest.tie_steps[1] * np.arange(latitude.shape[1])
        locator = SwathLocator(rows, columns, longitude, latitude)
        rough = {lake: self._around(locator.locate(*lake.footprint)[0], _TERRAIN_PIXELS) for lake in lakes}
        shown = {lake: cutout for lake, cutout in rough.items() if cutout}
        positions = [self._files["geo_coordinates.nc"].variables(name, list(shown.values())) for name in _POSITIONS]
        cutouts = []
        for (lake, cutout), *position in zip(shown.items(), *positions, strict=True):
            longitude, latitude = (unpacked(each.values, each.attrs) for each in position)
            x, y = transformer(WGS84, lake.crs).transform(longitude, latitude)
            is_near = shapely.contains_xy(lake.outline.envelope.buffer(_NEAR_LAKE_M), x, y)
            if is_near.any():
                cutouts.append(self._around(np.argwhere(is_near) + cutout[:2], _MARGIN_PIXELS))
        return list(filter(None, cutouts))

    def _around(self, pixels: np.ndarray, margin: int) -> Cutout | None:
        """Of rows and columns, shape (pixels, 2). None if it misses the product."""
        start = np.maximum(pixels.min(0) - margin, 0).astype(int)
        stop = np.minimum(pixels.max(0) + margin + 1, self._manifest.shape).astype(int)
        return Cutout(*start.tolist(), *stop.tolist()) if (start < stop).all() else None

    def subsets(self, cutouts: Sequence[Cutout]) -> Iterator[tuple[Cutout, xr.Dataset]]:
        """All is downloaded before this returns. It can be called once, as each file is let go after it is read."""
        subsets: dict[Cutout, dict[str, xr.Variable]] = {cutout: {} for cutout in cutouts}
        for file_name, names in self._wanted.items():
            file = self._files.pop(file_name)
            for name in names:
                if file_name.startswith("tie_"):
                    variables = self._tie_points(file, name, cutouts)
                elif name in _BY_DETECTOR:
                    variables = file.variables(name, [_WHOLE], ("bands", "detectors")) * len(cutouts)
                else:
                    variables = file.variables(name, cutouts)
                for subset, variable in zip(subsets.values(), variables, strict=True):
                    subset[name] = variable
        return zip(cutouts, map(self._dataset, subsets.values()), strict=True)

    def _dataset(self, variables: dict[str, xr.Variable]) -> xr.Dataset:
        title = "Sentinel-3 OLCI pixels around lakes"
        attributes = {
            "Conventions": "CF-1.11",
            "title": f"Simulated {title}" if "_SIM_" in self._name else title,
            "history": f"Cut from the product by chla {__version__}",
            "license": "Contains modified Copernicus Sentinel data",
            "product_name": f"{self._name}.SEN3",
            "product_type": self._manifest.kind,
            "start_time": self._manifest.start,
        }
        subset = xr.Dataset(variables, attrs=attributes).set_coords(_POSITIONS)
        for name in variables.keys() & _BY_DETECTOR:  # The other detectors' values would be a third of a subset.
            is_used = np.isin(subset["detectors"], subset["detector_index"])
            subset[name] = variables[name].copy(data=np.where(is_used, variables[name], 0))
        return subset

    def _tie_points(self, file: "RemoteFile", name: str, cutouts: Sequence[Cutout]) -> list[xr.Variable]:
        """From the one before each cutout to the one after. Offsets count from the corner of its first pixel."""
        down, across = self._manifest.tie_steps
        ties = [
            Cutout(top // down, left // across, (bottom - 1) // down + 2, (right - 1) // across + 2)
            for top, left, bottom, right in cutouts
        ]
        variables = file.variables(name, ties, ("tie_rows", "tie_columns"))
        for variable, cutout in zip(variables, cutouts, strict=True):
            variable.attrs |= {"offset_y": 0.5 - cutout.top % down, "subsampling_y": np.int32(down)}
            variable.attrs |= {"offset_x": 0.5 - cutout.left % across, "subsampling_x": np.int32(across)}
        return variables


class RemoteFile(io.RawIOBase):
    """A NetCDF file on a server. Each block of it is downloaded when it is first needed, and then kept.

    A file that comes whole is checked against its MD5. Otherwise each compressed chunk has a checksum of its own.
    """

    def __init__(self, service: Service, offer: Offer, name: str, size: int, md5: str) -> None:
        self._retrying = service.retrying
        self._download = partial(service.download, offer, name)
        self._md5 = md5
        self._content = np.zeros(size, np.uint8)  # Memory is taken only where it is written to.
        self._has_block = np.zeros(-(-size // BLOCK_BYTES), bool)
        self._position = 0

    def variables(self, name: str, cutouts: Sequence[Cutout], dims: tuple = ("rows", "columns")) -> list[xr.Variable]:
        """Parts of a variable, still packed, with its CF attributes. A file that proves damaged is downloaded anew."""

        def read(stored: h5py.Dataset) -> list[xr.Variable]:
            attributes: dict[str, Any] = {"long_name": name}
            for key in _ATTRIBUTES.split():
                if key in stored.attrs and not isinstance(stored.attrs[key], h5py.Empty):
                    value = np.asarray(stored.attrs[key]).squeeze()[()]
                    attributes[key] = value.decode() if isinstance(value, bytes) else value
            parts = [stored[top:bottom, left:right] for top, left, bottom, right in cutouts]
            return [xr.Variable(dims, part, attributes, {"zlib": True, "shuffle": True}) for part in parts]

        def attempt() -> list[xr.Variable]:
            try:
                self._load(self._lacking_in(0, 1))
                if not self._has_block.all():  # The chunks come first, or each new start would unpack some again.
                    for chunk in self._with_variable(name, partial(_chunks_under, cutouts)):
                        self._load(self._lacking_in(chunk.byte_offset, chunk.size))
                return self._with_variable(name, read)
            except (OSError, KeyError, RuntimeError):  # All that HDF5 raises for a damaged file.
                self._has_block[:] = False
                raise TransientError("a file arrived damaged") from None

        return self._retrying(attempt) if cutouts else []

    def _with_variable(self, name: str, read: Callable[[h5py.Dataset], list]) -> list:
        """HDF5 serves one thread at a time. So if it lacks bytes it gives up, and starts anew once they have come."""
        while True:
            self._lacking = range(0)
            try:
                with HDF5_LOCK, h5py.File(self, rdcc_nbytes=_CHUNK_CACHE_BYTES) as file:
                    result = read(file[name])
                if not self._lacking:
                    return result
            except Exception:
                if not self._lacking:
                    raise
            self._load(self._lacking)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, len(self._content))[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._lacking = self._lacking or self._lacking_in(self._position, len(buffer))
        if self._lacking:
            raise BlockingIOError
        part = self._content[self._position : self._position + len(buffer)]
        memoryview(buffer).cast("B")[: len(part)] = part.data
        self._position += len(part)
        return len(part)

    def _lacking_in(self, start: int, length: int) -> range:
        """The bytes to download, in whole blocks, before these can be read."""
        everything = range(len(self._content))
        wanted = everything if len(everything) <= WHOLE_FILE_BYTES else everything[start : start + length]
        blocks = np.arange(wanted.start // BLOCK_BYTES, -(-wanted.stop // BLOCK_BYTES))
        lacking = blocks[~self._has_block[blocks]]
        return everything[lacking[0] * BLOCK_BYTES : (lacking[-1] + 1) * BLOCK_BYTES] if len(lacking) else range(0)

    def _load(self, span: range) -> None:
        if not span:
            return
        content = self._download(span)
        if len(content) == len(self._content) and hashlib.md5(content, usedforsecurity=False).hexdigest() == self._md5:
            span = range(len(content))
        elif not len(content) == len(span) < len(self._content):
            raise OSError("wrong length or checksum")
        self._content[span.start : span.stop] = memoryview(content)
        self._has_block[span.start // BLOCK_BYTES : -(-span.stop // BLOCK_BYTES)] = True


def _chunks_under(cutouts: Sequence[Cutout], stored: h5py.Dataset) -> list[h5py.h5d.StoreInfo]:
    if not stored.chunks:
        return []
    height, width = stored.chunks
    corners: set[tuple[int, int]] = set()
    for top, left, bottom, right in cutouts:
        rows = range(stored.shape[0])[top - top % height : bottom : height]
        columns = range(stored.shape[1])[left - left % width : right : width]
        corners.update(itertools.product(rows, columns))
    chunks = map(stored.id.get_chunk_info_by_coord, sorted(corners))
    return [chunk for chunk in chunks if chunk.size]  # One that holds only the fill value is not stored.

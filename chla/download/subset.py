"""Cutting the pixels around lakes out of a product on a server.

A subset keeps the product's own packed values, under the names and with the tie-point grids that SNAP gives them.
So chla reads it as it reads any subset, and gets the values of the whole product.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import h5py
import numpy as np
import shapely
import xarray as xr

from chla.bands import LEVEL1_BANDS, TOA_BANDS
from chla.download.transfer import Offer, RemoteFile, Service, TransientError
from chla.errors import ChlaError
from chla.geography import WGS84, transformer
from chla.lakes import Lake
from chla.scenes.positions import SwathLocator
from chla.scenes.rasters import decoded
from chla.scenes.safe import BAND_NAMES, CONTENTS, Manifest
from chla.scenes.screen import REACH, SCREEN_REACH
from chla.scenes.search import MANIFEST
from chla.version import __version__

_TERRAIN_PIXELS = 32  # Tie points ignore terrain, which shifts a lake by up to 7 km.
_NEAR_LAKE_M = 600  # A cell of a lake's map may take its value from a pixel this far outside.
_MARGIN_PIXELS = SCREEN_REACH + REACH  # The tests for cloud, shore and blooms look this far.
_POSITIONS = ("longitude", "latitude")
_UNUSED_BANDS = [f"Oa{number:02d}_radiance" for number, band in LEVEL1_BANDS.items() if band not in TOA_BANDS]
_BY_DETECTOR = ("solar_flux", "lambda0")
_ATTRIBUTES = (
    "long_name", "standard_name", "units", "scale_factor", "add_offset", "_FillValue", "flag_masks", "flag_meanings",
)  # fmt: skip


class Cutout(NamedTuple):
    """A rectangle of a product's pixels. The bottom row and the right column are not in it."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def around(cls, pixels: np.ndarray, margin: int, shape: tuple[int, int]) -> "Cutout | None":
        """Of rows and columns, shape (pixels, 2). None if it misses a product of this shape."""
        if not len(pixels):
            return None
        start = np.maximum(pixels.min(0) - margin, 0).astype(int)
        stop = np.minimum(pixels.max(0) + margin + 1, shape).astype(int)
        return cls(*start.tolist(), *stop.tolist()) if (start < stop).all() else None

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


def merged(cutouts: Iterable[Cutout]) -> list[Cutout]:
    """With those that overlap made one, so that no lake lies at the edge of another's subset."""
    boxes = np.array([shapely.box(*cutout) for cutout in cutouts])
    while len(joined := shapely.get_parts(shapely.union_all(boxes))) < len(boxes):
        boxes = shapely.envelope(joined)
    return sorted(Cutout(*map(int, box.bounds)) for box in boxes)


class RemoteProduct:
    """A `.SEN3` product on a server."""

    def __init__(self, service: Service, offer: Offer) -> None:
        self._name = offer.name
        content, root = service.retrying(lambda: _parsed(service.download(offer.address + MANIFEST)))
        self._manifest = Manifest.of(Path(), {MANIFEST: lambda: content})
        self._files = {}
        for stream in root.iterfind(".//{*}byteStream"):
            name = stream.findall("{*}fileLocation")[0].attrib["href"].removeprefix("./")
            md5 = stream.findtext("{*}checksum", "").strip().lower()
            self._files[name] = RemoteFile(service, offer.address + name, int(stream.attrib["size"]), md5)
        level = self._manifest.origin.level
        if lacking := {"tie_geo_coordinates.nc", *CONTENTS[level]} - self._files.keys():
            raise ChlaError(f"The product lacks {min(lacking)}. Try the other --source.")
        bands = {f"{name}.nc": [name] for name in BAND_NAMES[level] if name not in _UNUSED_BANDS}
        contents = CONTENTS[level] | bands | {"chl_nn.nc": ["CHL_NN"]}
        self._wanted = {file: names for file, names in contents.items() if file in self._files}

    def cutouts_around(self, lakes: Sequence[Lake]) -> list[Cutout]:
        """One for each lake that the product shows. Tie points find it roughly, and the pixels' own positions then."""
        locator = self._files["tie_geo_coordinates.nc"].extract(self._locator)
        shape = self._manifest.shape
        located = {lake: locator.locate(*lake.footprint)[0] for lake in lakes}
        rough = {lake: Cutout.around(pixels, _TERRAIN_PIXELS, shape) for lake, pixels in located.items()}

        def exact(file: h5py.File) -> list[Cutout]:
            positions = [file[name] for name in _POSITIONS]
            near = [_pixels_near(lake, cutout, positions) for lake, cutout in rough.items() if cutout]
            return list(filter(None, (Cutout.around(pixels, _MARGIN_PIXELS, shape) for pixels in near)))

        return self._files["geo_coordinates.nc"].extract(exact) if any(rough.values()) else []

    def subsets(self, cutouts: Sequence[Cutout]) -> dict[Cutout, xr.Dataset]:
        """It can be called once, as each file is let go when it has been read."""
        variables: dict[Cutout, dict[str, xr.Variable]] = {cutout: {} for cutout in cutouts}

        def cut(names: Sequence[str], file: h5py.File) -> None:
            for name in names:
                stored = file[name]  # It keeps its unpacked chunks while it is open.
                for cutout in cutouts:
                    variables[cutout][name] = self._cut(name, stored, cutout)

        for file_name, names in self._wanted.items():
            self._files.pop(file_name).extract(partial(cut, names))
        return {cutout: self._dataset(own) for cutout, own in variables.items()}

    def _locator(self, file: h5py.File) -> SwathLocator:
        longitude, latitude = (decoded(_variable(file[name], (slice(None, None, 8),))) for name in _POSITIONS)
        rows = 8 * self._manifest.tie_steps[0] * np.arange(latitude.shape[0])
        columns = self._manifest.tie_steps[1] * np.arange(latitude.shape[1])
        return SwathLocator(rows, columns, longitude, latitude)

    def _cut(self, name: str, stored: h5py.Dataset, cutout: Cutout) -> xr.Variable:
        if name in _BY_DETECTOR:
            return _variable(stored, (), ("bands", "detectors"))
        if stored.shape == self._manifest.shape:
            return _variable(stored, cutout.slices)
        # From the tie point before the cutout to the one after. Offsets count from the corner of its first pixel.
        slices = []
        lattice: dict[str, object] = {}
        for axis, pixels, step in zip("yx", cutout.slices, self._manifest.tie_steps, strict=True):
            first = pixels.start // step
            slices.append(slice(first, (pixels.stop - 1) // step + 2))
            lattice |= {f"offset_{axis}": first * step - pixels.start + 0.5, f"subsampling_{axis}": np.int32(step)}
        variable = _variable(stored, tuple(slices), ("tie_rows", "tie_columns"))
        variable.attrs |= lattice
        return variable

    def _dataset(self, variables: dict[str, xr.Variable]) -> xr.Dataset:
        for name in variables.keys() & _BY_DETECTOR:  # The other detectors' values would be a third of a subset.
            table = variables[name].values
            table[:, ~np.isin(np.arange(table.shape[1]), variables["detector_index"].values)] = 0
        attributes = {
            "Conventions": "CF-1.11",
            "title": f"{'Simulated ' * ('_SIM_' in self._name)}Sentinel-3 OLCI pixels around lakes",
            "history": f"Cut from the product by chla {__version__}",
            "license": "Contains modified Copernicus Sentinel data",
            "product_name": f"{self._name}.SEN3",
            "product_type": self._manifest.kind,
            "start_time": self._manifest.start,
        }
        return xr.Dataset(variables, attrs=attributes).set_coords(_POSITIONS)


def _parsed(content: bytes) -> tuple[bytes, ElementTree.Element]:
    try:
        return content, ElementTree.fromstring(content)
    except ElementTree.ParseError:
        raise TransientError("a manifest arrived damaged") from None


def _pixels_near(lake: Lake, rough: Cutout, positions: Sequence[h5py.Dataset]) -> np.ndarray:
    """The rows and columns, shape (pixels, 2), of the pixels in or near a lake's bounding box."""
    longitude, latitude = (decoded(_variable(stored, rough.slices)) for stored in positions)
    x, y = transformer(WGS84, lake.crs).transform(longitude, latitude)
    box = lake.outline.envelope.buffer(_NEAR_LAKE_M)
    return np.argwhere(shapely.contains_xy(box, x, y)) + np.array([rough.top, rough.left])


def _variable(stored: h5py.Dataset, slices: tuple, dimensions: tuple[str, str] = ("rows", "columns")) -> xr.Variable:
    """Part of a variable, still packed, with its CF attributes."""
    attributes = {"long_name": stored.name.removeprefix("/")}
    for name in _ATTRIBUTES:
        if name in stored.attrs and not isinstance(stored.attrs[name], h5py.Empty):
            value = np.asarray(stored.attrs[name]).squeeze()[()]
            attributes[name] = value.decode() if isinstance(value, bytes) else value
    return xr.Variable(dimensions, stored[slices], attributes, {"zlib": True, "shuffle": True})

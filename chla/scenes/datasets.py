"""A product's arrays and attributes before they are understood, whether they come from files or from a user."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import pyproj
import xarray as xr
from affine import Affine

from chla.errors import ChlaError
from chla.scenes.rasters import Interleaved, RawArray, Window
from chla.scenes.search import UnusableSceneError, regular_file

#: What messages call a scene that has no file.
DATASET = Path("xarray.Dataset")
MAX_XML_BYTES = 32 << 20  # Real headers are under 1 MB.

_TIME_AXES = ("time", "t")
_BAND_AXES = ("band", "bands", "toa_band", "wavelength", "wavelength_3d")
_MAX_AXIS = 100_000
_SAMPLE_SIDE = 128
_SATPY_ATTRIBUTES = ("sensor", "platform_name", "start_time", "reader", "area")
_ORIGINS = (
    "source_product", "product_name", "product", "l1_filename", "inputfile", "input_files", "source", "source_folder",
    "dataset_name",
)  # fmt: skip
_PRODUCT = re.compile(
    r"(?P<platform>S3[A-D])_OL_(?P<level>[12])_[A-Z]{3}_{4}\d{8}T\d{6}_\d{8}T\d{6}_(?P<created>\d{8}T\d{6})"
    r"_\w{17}_(?P<centre>\w{3})_\w_(?P<timeliness>\w\w)_(?P<collection>\d{3})",
    re.ASCII,
)


class ProductName(NamedTuple):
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


@dataclass
class RawDataset:
    """What the opener of each format gives. `time_steps` splits any axes of time and bands, which leaves rasters."""

    source: Path  # What to call it in messages.
    arrays: dict[str, RawArray]
    attrs: Mapping[str, Any]
    name: str = ""  # What maps and matchups record as their source, if not the source's own name.
    grid: tuple[str, Affine] | None = None  # A CRS, and the transform to it, where the format has those built in.
    parts: Iterable[Path] = ()  # The other files and folders that it is made of.
    manifest: ProductName | None = None  # Of a whole Sentinel-3 product.
    time: np.datetime64 | None = None  # If a time axis gives one.
    steps: int = 1  # Of that axis.

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    def array(self, name: str, shape: tuple[int, ...] | None = None) -> RawArray:
        """It must exist and, if `shape` is given, have that shape."""
        if name not in self:
            raise ChlaError(f"{self.source}: has no variable {name}. Download or export the whole product again.")
        if shape and self.arrays[name].shape != shape:
            raise ChlaError(
                f"{self.source}: {name} has shape {self.arrays[name].shape}, but the scene is {shape}. "
                "Files of different products may be mixed: download or export the product again."
            )
        return self.arrays[name]

    def text(self, *names: str) -> str:
        """The first of these attributes that is there and not empty."""
        return next(filter(None, (str(self.attrs.get(name, "")).strip() for name in names)), "")

    def matching(self, pattern: str) -> dict[str, str]:
        """The names that match `pattern`, by the text of its one group."""
        return {match[1]: match[0] for match in map(re.compile(pattern, re.ASCII).fullmatch, self.arrays) if match}

    def numbered(self, pattern: str, bands: Mapping[int, int] | None = None) -> dict[int, str]:
        """Likewise, in order, by the number in that group, or by that number's band."""
        names = dict(sorted((int(number), name) for number, name in self.matching(pattern).items()))
        return {bands[number]: name for number, name in names.items() if number in bands} if bands else names

    @cached_property
    def origin(self) -> ProductName:
        """The product that it was made from, by what it holds or else by its name."""
        metadata = self.arrays["metadata"].attrs if "metadata" in self else {}  # SNAP hangs its input's manifest there.
        in_metadata = [str(text) for key, text in metadata.items() if key.endswith(":productName")]
        return self.manifest or ProductName.find(" ".join([*in_metadata, *map(self.text, _ORIGINS), self.source.name]))


def parse_xml(path: Path, data: bytes | None = None) -> ElementTree.Element:
    """The root of the XML file at `path` or, if it has been read already, of `data`."""
    try:
        if data is None and regular_file(path).stat().st_size > MAX_XML_BYTES:
            raise ChlaError(f"{path}: is over {MAX_XML_BYTES >> 20} MiB, as no OLCI header is. Check its source.")
        return ElementTree.fromstring(path.read_bytes() if data is None else data)
    except (ElementTree.ParseError, OSError, LookupError, ValueError) as error:
        raise ChlaError(f"{path}: is damaged ({error}). Download or export the product again.") from error


def central_values(band: RawArray) -> np.ndarray:
    """The physical values around the middle of a raster, in one dimension. Fill and zeros are left out."""
    starts = [max(size - _SAMPLE_SIDE, 0) // 2 for size in band.shape]
    middle = Window(*(slice(start, start + _SAMPLE_SIDE) for start in starts))
    values = band.decoded(middle.grown(0, band.shape))
    return values[np.isfinite(values) & (values != 0)]


def refuse_rounded(source: Path, band: RawArray) -> None:
    """Raise if a band holds whole numbers of the size of OLCI's radiances."""
    values = central_values(band)
    if len(values) and 2 < np.median(values) < 1000 and (values == np.rint(values)).all():
        cause = (
            "holds whole numbers, as Earth Engine's exports of OLCI do: their radiance is rounded by as much as a "
            "quarter of the signal from clear water, and comes without the sun's angle and flux"
        )
        raise UnusableSceneError(source, cause, "Download the Level-1 EFR product itself.")


def from_user(dataset: xr.Dataset) -> RawDataset:
    """A dataset from xarray, xcube or satpy. satpy describes each band instead of the whole."""
    variables = dict(dataset.variables)
    attrs = dict(dataset.attrs)
    for name in dataset.data_vars:
        band = variables[name]
        if band.dtype.kind == "M" and name not in _TIME_AXES:  # Only a coordinate says when the scene was taken.
            del variables[name]
        attrs = {key: band.attrs[key] for key in _SATPY_ATTRIBUTES if key in band.attrs} | attrs
        if folder := Path(band.encoding.get("source", "")).parent.name:
            attrs.setdefault("source_folder", folder)
    area = attrs.pop("area", None)
    if "latitude" not in variables and getattr(area, "lats", None) is not None:
        variables["latitude"] = xr.Variable(("y", "x"), xr.DataArray(area.lats).data)
        variables["longitude"] = xr.Variable(("y", "x"), xr.DataArray(area.lons).data)
    arrays = {str(name): _raw_array(variable) for name, variable in variables.items()}
    return RawDataset(Path(dataset.encoding.get("source") or DATASET), arrays, attrs)


def _raw_array(variable: xr.Variable) -> RawArray:
    attrs = dict(variable.attrs)
    if variable.dtype == object and not variable.ndim and isinstance(variable.values.item(), pyproj.CRS):
        attrs["crs_wkt"] = variable.values.item().to_wkt()
    stated = variable.encoding.get("preferred_chunks", {})
    chunks = [stated.get(axis, size) for axis, size in variable.sizes.items()] if stated else []
    if variable.chunks:
        chunks = [max(sizes) for sizes in variable.chunks]
    dims = tuple(map(str, variable.dims))
    return RawArray(partial(_values, variable), variable.shape, variable.dtype, attrs, dims, tuple(chunks))


def _values(variable: xr.Variable, window: tuple[slice, ...]) -> np.ndarray:
    return variable[tuple(window)].values


def in_own_dimensions(dataset: xr.Dataset, steps: list[xr.Dataset]) -> xr.Dataset:
    """Results for each of a user's `time_steps`, as one, under the dataset's own dimensions and coordinates."""
    rasters = []
    for variable in dataset.data_vars.values():
        axes = [axis for axis in variable.dims if axis not in _TIME_AXES + _BAND_AXES]
        if tuple(variable.sizes[axis] for axis in axes) == steps[0]["flag"].shape:
            rasters.append([*(axis for axis in variable.dims if axis in _TIME_AXES), *axes])
    dims = max(rasters, key=len)
    layers = {}
    for name, layer in steps[0].data_vars.items():
        values = np.stack([step[name].data for step in steps]) if len(dims) > 2 else layer.data
        layers[name] = (dims, values, layer.attrs)
    placing = {*dataset.coords, "lat", "lon", "latitude", "longitude", "crs"} & dataset.variables.keys()
    own = {name: dataset.variables[name] for name in placing if set(dataset.variables[name].dims) <= set(dims)}
    return xr.Dataset(layers, own, steps[0].attrs)


def time_steps(dataset: RawDataset, first: int = 0) -> Iterator[RawDataset]:
    """A dataset at each time from step `first` on, with arrays split into `<name>_<label>` along their band axis."""
    of_cubes = {axis for array in dataset.arrays.values() if len(array.shape) > 2 for axis in array.dims}
    labels = {axis: array.packed().tolist() for axis, array in _axes(dataset, of_cubes.intersection(_BAND_AXES))}
    dates = [name for name, array in dataset.arrays.items() if array.dtype.kind == "M"]
    axes = _axes(dataset, [*_TIME_AXES, *dates])
    time_axis = next((axis for axis, array in axes if axis in of_cubes or array.shape in ((), (1,))), None)
    times = _times(dataset.arrays[time_axis]) if time_axis else [None]
    for step in range(first, len(times)):
        rasters: dict[str, RawArray] = {}
        for name, array in dataset.arrays.items():
            for axis, size in zip(array.dims, array.shape, strict=False):
                if axis == time_axis or (axis in _TIME_AXES and size == 1):
                    array = _at(array, axis, step if axis == time_axis else 0)
            rasters |= _split_bands(name, array, labels)
        yield replace(dataset, arrays=rasters, time=times[step], steps=len(times))


def _axes(dataset: RawDataset, names: Iterable[str]) -> Iterator[tuple[str, RawArray]]:
    """Those arrays that label their own axis, or as scalars the whole. l2gen's `time` of each row does neither."""
    for name in filter(dataset.__contains__, names):
        array = dataset.arrays[name]
        if array.dims == (name,) and array.shape[0] > _MAX_AXIS:
            raise ChlaError(f"{dataset.source}: has over {_MAX_AXIS:,} steps of {name}. Give a part of it.")
        if array.shape == () or (array.dims == (name,) and array.shape[0]):
            yield name, array


def _times(axis: RawArray) -> list:
    """The steps of a time axis. Those that cannot be decoded are NaT."""
    values = np.ravel(axis.packed())
    try:
        dates = xr.coders.CFDatetimeCoder(use_cftime=False).decode(xr.Variable("time", values, axis.attrs))
        return list(dates.values.astype("datetime64[us]", casting="same_kind"))
    except (ValueError, TypeError, OverflowError):
        return [np.datetime64("NaT", "us")] * len(values)


def _at(array: RawArray, axis: str, index: int) -> RawArray:
    """At one index of an axis, and so without that axis."""
    place = array.dims.index(axis)
    by_axis: dict[str, Any] = {"shape": array.shape, "dims": array.dims, "chunks": array.chunks}
    others = {name: values[:place] + values[place + 1 :] for name, values in by_axis.items()}
    return replace(array, read=partial(_read_along, array.read, place, index), **others)


def _read_along(read: Callable, place: int, index: int | None, window: tuple[slice, ...]) -> np.ndarray:
    """A window at one index of another axis, or else at all of them, with that axis first."""
    along = slice(None) if index is None else slice(index, index + 1)
    values = np.moveaxis(read((*window[:place], along, *window[place:])), place, 0)
    return values if index is None else values[0]


def _split_bands(name: str, cube: RawArray, labels: Mapping[str, list]) -> dict[str, RawArray]:
    axis = next((axis for axis in cube.dims if axis in labels), None)
    if axis is None or len(cube.shape) != 3:
        return {name: cube}
    place = cube.dims.index(axis)
    together = Interleaved(partial(_read_along, cube.read, place, None))
    bands = {}
    for index, label in enumerate(labels[axis]):
        band = _at(cube, axis, index)
        if cube.chunk_shape()[place] > 1:
            band = replace(band, read=partial(together.layer, index), is_interleaved=True)
        bands[f"{name}_{label:g}" if isinstance(label, float) else f"{name}_{label}"] = band
    return bands

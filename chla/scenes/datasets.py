"""What readers take: an `xarray.Dataset` of plain rasters, lazy, and packed as its file has them or decoded already.

Each format has its opener, and `time_steps` splits any axes of time and bands. Its `encoding` has:
    source: What to call it in messages.
    product: What maps and matchups record as their source, if not the source's own name.
    grid: A CRS, and the transform from (column, row) to it, where the format has those built in.
    parts: The other files and folders that the product is made of.
    manifest: The `ProductName` of a whole Sentinel-3 product.
    time, steps: Its time, if a time axis gives one, and the number of steps of that axis.
"""

import re
from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyproj
import xarray as xr

from chla.errors import ChlaError
from chla.scenes.rasters import Interleaved, Window, chunk_shape, decoded, lazy_variable
from chla.scenes.scene import UnusableSceneError, source_of
from chla.scenes.search import regular_file

#: What messages call a scene that has no file.
DATASET = Path("xarray.Dataset")
MAX_XML_BYTES = 32 << 20  # Real headers are under 1 MB.

_TIME_AXES = ("time", "t")
_BAND_AXES = ("band", "bands", "toa_band", "wavelength", "wavelength_3d")
_MAX_AXIS = 100_000
_SAMPLE_SIDE = 128
_SATPY_ATTRIBUTES = ("sensor", "platform_name", "start_time", "reader", "area")


def dataset_of(variables: Mapping[Any, xr.Variable], attrs: Mapping[Any, Any], **encoding: Any) -> xr.Dataset:
    """A dataset without indexes, as building them would read every axis."""
    axes = {name: variable for name, variable in variables.items() if variable.dims == (name,)}
    others = {name: variable for name, variable in variables.items() if name not in axes}
    dataset = xr.Dataset(others, xr.Coordinates(axes, indexes={}) if axes else None, attrs)
    dataset.encoding = encoding
    return dataset


def text_of(dataset: xr.Dataset, *names: str) -> str:
    """The first of these attributes that is there and not empty."""
    texts = (str(dataset.attrs.get(name, "")).strip() for name in names)
    return next(filter(None, texts), "")


def variable_of(dataset: xr.Dataset, name: str, shape: tuple[int, ...] | None = None) -> xr.Variable:
    """The named variable, which must exist and, if `shape` is given, have that shape."""
    if name not in dataset.variables:
        raise ChlaError(f"{source_of(dataset)}: has no variable {name}. Download or export the whole product again.")
    variable = dataset.variables[name]
    if shape and variable.shape != shape:
        raise ChlaError(
            f"{source_of(dataset)}: {name} has shape {variable.shape}, but the scene is {shape}. "
            "Files of different products may be mixed: download or export the product again."
        )
    return variable


def numbered(dataset: xr.Dataset, pattern: str, bands: Mapping[int, int] | None = None) -> dict[int, str]:
    """The names that match `pattern`, in order, by the number that is its one group, or by that number's band."""
    matches = (re.fullmatch(pattern, str(name), re.ASCII) for name in dataset.variables)
    names = dict(sorted((int(match[1]), match[0]) for match in matches if match))
    return {bands[index]: name for index, name in names.items() if index in bands} if bands else names


def parse_xml(path: Path, data: bytes | None = None) -> ElementTree.Element:
    """The root of the XML file at `path` or, if it has been read already, of `data`."""
    try:
        if data is None and regular_file(path).stat().st_size > MAX_XML_BYTES:
            raise ChlaError(f"{path}: is over {MAX_XML_BYTES >> 20} MiB, as no OLCI header is. Check its source.")
        return ElementTree.fromstring(path.read_bytes() if data is None else data)
    except (ElementTree.ParseError, OSError, LookupError, ValueError) as error:
        raise ChlaError(f"{path}: is damaged ({error}). Download or export the product again.") from error


def central_values(band: xr.Variable) -> np.ndarray:
    """The physical values around the middle of a raster, in one dimension. Fill and zeros are left out."""
    starts = [max(size - _SAMPLE_SIDE, 0) // 2 for size in band.shape]
    values = decoded(band, Window(*(slice(start, start + _SAMPLE_SIDE) for start in starts)))
    return values[np.isfinite(values) & (values != 0)]


def refuse_rounded(source: Path | str, band: xr.Variable) -> None:
    """Raise if a band holds whole numbers of the size of OLCI's radiances."""
    values = central_values(band)
    if len(values) and 2 < np.median(values) < 1000 and (values == np.rint(values)).all():
        cause = (
            "holds whole numbers, as Earth Engine's exports of OLCI do: their radiance is rounded by as much as a "
            "quarter of the signal from clear water, and comes without the sun's angle and flux"
        )
        raise UnusableSceneError(source, cause, "Download the Level-1 EFR product itself.")


def from_user(dataset: xr.Dataset) -> xr.Dataset:
    """A dataset from xarray, xcube or satpy, as an opener would have made it. satpy describes each band instead."""
    variables = dict(dataset.variables)
    attrs = dict(dataset.attrs)
    for name in dataset.data_vars:
        band = variables[name]
        of_band = {key: band.attrs[key] for key in _SATPY_ATTRIBUTES if key in band.attrs}
        if folder := Path(band.encoding.get("source", "")).parent.name:
            of_band["source_folder"] = folder
        attrs = of_band | attrs
    area = attrs.pop("area", None)
    if "latitude" not in variables and getattr(area, "lats", None) is not None:
        variables["latitude"] = xr.Variable(("y", "x"), xr.DataArray(area.lats).data)
        variables["longitude"] = xr.Variable(("y", "x"), xr.DataArray(area.lons).data)
    for name, variable in variables.items():
        if variable.dtype == object and not variable.ndim and isinstance(variable.values.item(), pyproj.CRS):
            variables[name] = xr.Variable((), 0, {"crs_wkt": variable.values.item().to_wkt()})
    return dataset_of(variables, attrs, source=str(dataset.encoding.get("source") or DATASET))


def in_own_dimensions(dataset: xr.Dataset, steps: list[xr.Dataset]) -> xr.Dataset:
    """Results for each of a user's `time_steps`, as one, under the dataset's own dimensions and coordinates."""
    shape = steps[0]["flag"].shape
    rasters = []
    for variable in dataset.data_vars.values():
        axes = [axis for axis in variable.dims if axis not in _TIME_AXES + _BAND_AXES]
        if tuple(variable.sizes[axis] for axis in axes) == shape:
            rasters.append([*(axis for axis in variable.dims if axis in _TIME_AXES), *axes])
    dims = max(rasters, key=len)
    layers = {}
    for name, layer in steps[0].data_vars.items():
        values = np.stack([step[name].data for step in steps]) if len(dims) > 2 else layer.data
        layers[name] = (dims, values, layer.attrs)
    placing = {*dataset.coords, "lat", "lon", "latitude", "longitude", "crs"} & dataset.variables.keys()
    own = {name: dataset.variables[name] for name in placing if set(dataset.variables[name].dims) <= set(dims)}
    return xr.Dataset(layers, own, steps[0].attrs)


def time_steps(dataset: xr.Dataset, first: int = 0) -> Iterator[xr.Dataset]:
    """A dataset at each time from step `first` on, with arrays split into `<name>_<label>` along their band axis."""
    labels = {axis: dataset.variables[axis].values.tolist() for axis in _axes(dataset, _BAND_AXES)}
    time_axis = _time_axis(dataset)
    if time_axis is None and all(variable.ndim < 3 for variable in dataset.variables.values()):
        yield dataset
        return
    times = [None] if time_axis is None else _times(dataset.variables[time_axis])
    for step in range(first, len(times)):
        rasters: dict[Hashable, xr.Variable] = {}
        for name, variable in dataset.variables.items():
            places = {axis: 0 for axis in _TIME_AXES if variable.sizes.get(axis) == 1}
            if time_axis in variable.dims:
                places[str(time_axis)] = step
            rasters |= _split_bands(name, variable.isel(places) if places else variable, labels)
        yield dataset_of(rasters, dataset.attrs, **dataset.encoding, time=times[step], steps=len(times))


def _axes(dataset: xr.Dataset, names: tuple[Hashable, ...]) -> list[Hashable]:
    """Variables that label their own axis, or as scalars the whole. l2gen's `time` of each row is neither."""
    variables = dataset.variables
    axes = [name for name in names if name in variables and variables[name].dims in ((), (name,))]
    for name in axes:
        if variables[name].size > _MAX_AXIS:
            raise ChlaError(f"{source_of(dataset)}: has over {_MAX_AXIS:,} steps of {name}. Give a part of it.")
    return [name for name in axes if variables[name].size]


def _time_axis(dataset: xr.Dataset) -> Hashable | None:
    dates = [name for name in dataset.coords if dataset.variables[name].dtype.kind == "M"]
    of_cubes = {axis for variable in dataset.variables.values() if variable.ndim > 2 for axis in variable.dims}
    axes = _axes(dataset, (*_TIME_AXES, *dates))
    return next((name for name in axes if name in of_cubes or dataset.variables[name].size == 1), None)


def _times(axis: xr.Variable) -> list:
    """The steps of a time axis. Those that cannot be decoded are NaT."""
    try:
        dates = xr.coders.CFDatetimeCoder(use_cftime=False).decode(axis.to_base_variable())
        return list(dates.values.ravel().astype("datetime64[us]", casting="same_kind"))
    except (ValueError, TypeError, OverflowError):
        return [np.datetime64("NaT", "us")] * axis.size


def _split_bands(name: Hashable, cube: xr.Variable, labels: Mapping[Hashable, list]) -> dict[Hashable, xr.Variable]:
    axis = next((axis for axis in cube.dims if axis in labels), None)
    if axis is None or cube.ndim != 3:
        return {name: cube}
    place = cube.dims.index(axis)
    chunks = dict(zip(cube.dims, chunk_shape(cube), strict=True))
    sizes = {other: size for other, size in cube.sizes.items() if other != axis}
    together = Interleaved(partial(_bands_first, cube, place))
    bands: dict[Hashable, xr.Variable] = {}
    for index, label in enumerate(labels[axis]):
        if chunks[axis] == 1:
            band = cube.isel({axis: index})
        else:
            read = partial(together.layer, index)
            band = lazy_variable(read, sizes, cube.dtype, cube.attrs, preferred_chunks=chunks)
        bands[f"{name}_{label:g}" if isinstance(label, float) else f"{name}_{label}"] = band
    return bands


def _bands_first(cube: xr.Variable, band_axis: int, window: Window) -> np.ndarray:
    key = (*window[:band_axis], slice(None), *window[band_axis:])
    return np.moveaxis(cube[key].values, band_axis, 0)

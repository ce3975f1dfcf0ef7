"""From a product's files, or a user's dataset, to Scenes. What no one says is asked for, never guessed."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from chla.bands import CONDITIONS, LEVEL_1, green_of
from chla.errors import ChlaError
from chla.flags import flag_attributes
from chla.geography import known_on_sphere, middle_of
from chla.scenes.datasets import RawDataset, central_values, from_user, refuse_rounded, time_steps
from chla.scenes.dimap import open_dimap
from chla.scenes.geotiff import open_geotiff
from chla.scenes.identity import identity_of, moment_of, says_olci
from chla.scenes.masks import ProductMask, from_gaps, no_flags, with_gaps
from chla.scenes.netcdf import NetcdfFile
from chla.scenes.positions import Geolocation, SwathLocator, geolocation_of, has_stale_tie_points
from chla.scenes.processors import Layout, layout_of, toa_bands
from chla.scenes.rasters import Raster, RawArray, Window, decoded_bands
from chla.scenes.safe import open_safe
from chla.scenes.scene import BAND_AXES, COARSE_FLAG, DATE_ONLY, PROCESSOR_CHLA, LazyArray, is_intact, is_scene
from chla.scenes.search import (
    NEEDED,
    NotASceneError,
    UnusableSceneError,
    check_shape,
    existing,
    format_of,
    other_sensor,
)
from chla.scenes.top_of_atmosphere import ToaReflectance, conditions_in
from chla.scenes.windows import LAND_IS_COARSE, with_screen
from chla.settings import FROM_NAME, SceneSettings

_UNITS = CONDITIONS | {"latitude": "degrees_north", "longitude": "degrees_east", PROCESSOR_CHLA: "mg m-3"}
_UNITS |= {"Rrs": "sr-1", "rhot": "1"}
_OVERPASS_HOUR = 10  # Mean solar time at which Sentinel-3 crosses the equator by day.
_BLUE_OF_AIR = 0.07  # Air alone reflects more than this at 443 nm and below.
_NO_FLAGS = "no flags, so cloud edges and glint are not screened, and every pixel is marked doubtful"
_ASK_QUANTITY = (
    "which reflectance it holds",
    "--scene-quantity rrs, rho_w or rhot (EUMETSAT's Level 2 is rho_w up to collection 003, and rrs from 004)",
)
_ASK_TIME = (
    "when it was taken",
    f"--scene-time as 2024-07-25T09:58 (UTC), or as '{FROM_NAME}' if each file or folder is named by its date",
)
_ASK_SENSOR = ("its sensor, and its bands cannot be identified as OLCI's", "--scene-sensor olci, if that is so")


def scenes_at(
    where: Path | xr.Dataset, reading: SceneSettings, seen: set[Path], first: int = 0
) -> Iterator[xr.Dataset]:
    """The scene of a product or, if it has a time axis, those from step `first` on.

    Args:
        seen: The real paths of all the product's files are added to it.
    """
    if isinstance(where, Path):
        seen.add(where.resolve())
        dataset = _open_product(where, reading)
        seen.update(part.resolve() for part in dataset.parts)
    elif is_scene(where) and is_intact(where):
        yield where
        return
    else:
        if is_scene(where):  # Arithmetic drops the attributes by which its flags are known.
            where = where.assign(flag=where["flag"].assign_attrs(flag_attributes()))
        dataset = from_user(where)
    for rasters in time_steps(dataset, first):
        yield _scene_of(rasters, reading)


def _open_product(path: Path, reading: SceneSettings) -> RawDataset:
    match format_of(path):
        case "SAFE":
            return open_safe(path)
        case "NetCDF":
            return NetcdfFile(path).dataset
        case "DIMAP":
            return open_dimap(path)
        case "GeoTIFF":
            return open_geotiff(path, reading.scene_bands)
        case "Sentinel-2":
            raise other_sensor(path, "MSI")
        case "HDF4":
            raise UnusableSceneError(path, "is HDF4", "Have the processor write NetCDF (in POLYMER, fmt='netcdf4').")
    existing(path)
    raise NotASceneError(path, "is not a .SEN3 folder, a zip, NetCDF, BEAM-DIMAP or GeoTIFF")


def _scene_of(dataset: RawDataset, reading: SceneSettings) -> xr.Dataset:
    source = dataset.source
    names_olci = says_olci(dataset)
    layout = layout_of(dataset, reading.scene_quantity)
    conventions = layout.conventions
    is_level_1 = layout.processor == LEVEL_1
    bands = _checked_bands(dataset, layout.bands, conventions.zero_is_fill)
    if not layout.is_certain:
        _check_brightness(source, bands, is_level_1)
    quantity = layout.quantity or reading.scene_quantity
    moment, time_from = moment_of(dataset, reading.scene_time)
    is_olci = names_olci or layout.is_olci or reading.scene_sensor
    if not (quantity and moment and is_olci):
        answers = {_ASK_QUANTITY: quantity, _ASK_TIME: moment, _ASK_SENSOR: is_olci}
        subjects, options = zip(*(question for question, answer in answers.items() if not answer), strict=True)
        needed = "" if is_olci else f" {NEEDED}"
        raise ChlaError(f"{source}: does not say {', or '.join(subjects)}. Give {'; and '.join(options)}.{needed}")

    green = bands[green_of(bands)]
    _check_axes(dataset, green)
    positions = geolocation_of(dataset, green)
    has_flags = any(name in dataset for name in conventions.variables)
    mask = ProductMask(dataset, green.shape, conventions, reading) if has_flags else None
    cautions = [] if mask or is_level_1 else [_NO_FLAGS]
    if moment.time() == time():
        known = known_on_sphere(positions.tie_longitude, positions.tie_latitude)
        longitude = middle_of(known)[0] if len(known) else 0.0
        moment += timedelta(minutes=round(60 * (_OVERPASS_HOUR - longitude / 15)) % 1440)
        cautions.append(DATE_ONLY)

    variables: dict[str, Any] = mask.product_flags() if mask else {}
    flags = _flags(layout, mask, green, positions)
    for name in ("flag", COARSE_FLAG) if is_level_1 else ("flag",):
        variables[name] = LazyArray(flags, green.shape, np.uint32).variable(flag_attributes())
    rasters = {"latitude": positions.latitude, "longitude": positions.longitude}
    if not is_level_1:
        read_rrs = partial(decoded_bands, bands, factor=1 if quantity == "rrs" else 1 / math.pi)
        variables |= _reflectance("Rrs", read_rrs, list(bands), green.shape)
    at_top = bands if is_level_1 else _checked_bands(dataset, toa_bands(dataset), zero_is_fill=True, shape=green.shape)
    if at_top:
        trusts_tie_points = not has_stale_tie_points(dataset, positions, green.shape)
        rasters |= conditions_in(dataset, green.shape, trusts_tie_points)
        read_rhot = ToaReflectance(dataset, at_top, quantity == "radiance", rasters.get("sza"))
        variables |= _reflectance("rhot", read_rhot, list(at_top), green.shape)
    if names := [name for name in (*conventions.chlorophyll, PROCESSOR_CHLA) if name in dataset]:
        rasters[PROCESSOR_CHLA] = partial(_chlorophyll, names[0], dataset.arrays[names[0]], green.shape)
    for name, raster in rasters.items():
        variables[name] = LazyArray(raster, green.shape, np.float32).variable({"units": _UNITS[name]})

    scene = _with_coordinates(variables, positions, moment)
    scene.attrs = identity_of(dataset, moment) | _processing(dataset, layout, reading)
    scene.attrs |= {"time_from": time_from, "caution": "; ".join(cautions)}
    scene.encoding = {"source": str(source), "chunk_shape": green.chunk_shape}
    scene.variables["flag"].encoding[LAND_IS_COARSE] = conventions.land_is_coarse
    return with_screen(scene) if is_level_1 else scene


def _reflectance(quantity: str, read: Callable, bands: list[int], shape: tuple[int, ...]) -> dict[str, Any]:
    """A Scene's `Rrs` or `rhot`, and its axis of bands."""
    axis = BAND_AXES[quantity]
    values = LazyArray(read, shape, np.float32, bands).variable({"units": _UNITS[quantity]}, axis)
    return {quantity: values, axis: (axis, pd.Index(bands), {"units": "nm"})}


def _with_coordinates(variables: dict[str, Any], positions: Geolocation, moment: datetime) -> xr.Dataset:
    # Without `fastpath` and pandas' indexes, xarray would take a quarter of a second to import dask.
    variables["tie_latitude"] = xr.Variable(("tie_row", "tie_column"), positions.tie_latitude, fastpath=True)
    variables["tie_longitude"] = xr.Variable(("tie_row", "tie_column"), positions.tie_longitude, fastpath=True)
    axes = {axis: np.arange(size) for axis, size in variables["flag"].sizes.items()}
    axes |= {"tie_row": positions.tie_rows, "tie_column": positions.tie_columns}
    coords: dict[str, Any] = {name: variables.pop(name) for name in ("latitude", "longitude")}
    coords |= {axis: (axis, pd.Index(values)) for axis, values in axes.items()}
    coords["time"] = xr.Variable((), np.array(moment, "datetime64[ns]"), fastpath=True)
    return xr.Dataset(variables, coords)


def _processing(dataset: RawDataset, layout: Layout, reading: SceneSettings) -> dict[str, str]:
    """A Scene's attributes `processor` and `simulated`."""
    processor = layout.processor
    is_marked = dataset.origin.centre == "SIM" or dataset.text("simulated") == "true"
    is_simulated = is_marked or processor == "simulated"
    if processor != LEVEL_1 and is_simulated:
        processor = "simulated"
    elif processor != LEVEL_1 and not layout.is_certain and reading.scene_processor:
        processor = reading.scene_processor.lower()
    return {"processor": processor, "simulated": "true" if is_simulated else ""}


def _checked_bands(
    dataset: RawDataset, names: Mapping[int, str], zero_is_fill: bool, shape: tuple[int, ...] | None = None
) -> dict[int, RawArray]:
    """The variable of each band, from the shortest wavelength up. All have `shape`, or else that of the first."""
    bands = {}
    for band, name in sorted(names.items()):
        variable = dataset.array(name, shape)
        shape = variable.shape
        check_shape(dataset.source, shape)
        is_packed = variable.dtype.kind in "iu" and variable.number("scale_factor") not in (None, 1)
        if variable.dtype.kind != "f" and not is_packed:
            raise ChlaError(
                f"{dataset.source}: {name} is {variable.dtype} with no scale, so its reflectance is unknown. "
                "Export the bands as 32-bit floats."
            )
        bands[band] = replace(variable, attrs=variable.attrs | {"unprocessed_value": 0}) if zero_is_fill else variable
    return bands


def _check_axes(dataset: RawDataset, band: RawArray) -> None:
    """Raise if an array is transposed, which in a square scene its shape would not show."""
    for name, array in dataset.arrays.items():
        if array.shape == band.shape and array.dims != band.dims and array.dims == band.dims[::-1]:
            raise ChlaError(
                f"{dataset.source}: {name} has the axes {array.dims}, but the green band has {band.dims}. "
                "Give all arrays one order, as with xarray's transpose."
            )


def _check_brightness(source: Path, bands: Mapping[int, RawArray], is_toa: bool) -> None:
    """Raise if bands that nothing vouches for cannot be reflectance of the water, or at the top of the atmosphere.

    Air is bright in the blue, and less so in the green. Water that is as bright is brighter in the green.
    """
    blue = central_values(bands[min(bands)])
    green = central_values(bands[green_of(bands)])
    if len(green) and np.median(green) > 2:
        refuse_rounded(source, bands[green_of(bands)])
        raise ChlaError(
            f"{source}: has values around {np.median(green):.3g} in the green, so it is radiance or scaled, not "
            "reflectance. Export reflectance with its scale applied or, from SNAP, as NetCDF."
        )
    if min(bands) > 443 or not (len(blue) and len(green)):
        return
    darkest_blue = np.percentile(blue, 1)
    shows_air = darkest_blue > 0.15 or darkest_blue > max(_BLUE_OF_AIR, np.percentile(green, 1))
    if shows_air and not is_toa:
        cause = "is too bright in the blue for water, like Level-1 reflectance at the top of the atmosphere"
        raise UnusableSceneError(source, cause, "If that is what it holds, give --scene-quantity rhot.")
    if is_toa and np.median(blue) < _BLUE_OF_AIR:
        cause = "is given as reflectance at the top of the atmosphere, but is darker in the blue than air alone"
        raise UnusableSceneError(source, cause, "If it is water reflectance, export only the bands that Level 2 has.")


def _flags(layout: Layout, mask: ProductMask | None, green: RawArray, positions: Geolocation) -> Raster:
    flags = mask or layout.flags
    if layout.processor == LEVEL_1 or (mask and layout.conventions.required):
        return flags or no_flags
    if flags:  # No flag says that a pixel is good, so one without a value would pass as clear.
        return partial(with_gaps, flags, green)
    locator = SwathLocator(positions.tie_rows, positions.tie_columns, positions.tie_longitude, positions.tie_latitude)
    return partial(from_gaps, green, locator.pixel_size)


def _chlorophyll(name: str, variable: RawArray, shape: tuple[int, ...], window: Window) -> np.ndarray:
    """A processor's own, in mg m^-3. No estimate depends on it, so a damaged variable is all NaN."""
    nothing = np.full(window.shape, np.nan, np.float32)
    try:
        values = variable.decoded(window) if variable.shape == shape else nothing
    except ChlaError:
        return nothing
    units = str(variable.attrs.get("units", "")).strip().lower()
    says_log10 = units.startswith(("lg", "log")) or str(variable.attrs.get("log10_scaled")).lower() == "true"
    # CHL_NN is a logarithm, unless its units say that a program has undone that.
    if says_log10 or name == "logchl" or (name.upper() == "CHL_NN" and not units.startswith("mg")):
        with np.errstate(over="ignore"):
            values = 10**values
    return np.where(np.isfinite(values) & (values > 0), values, np.nan)

"""From a dataset of plain rasters to a Scene. What no one says is asked for, never guessed."""

import math
import re
from collections.abc import Mapping
from datetime import time
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from chla.bands import CONDITIONS, LEVEL_1, green_of
from chla.errors import ChlaError
from chla.flags import flag_attributes
from chla.scenes import processors
from chla.scenes.datasets import text_of
from chla.scenes.identity import identity_of, moment_of, origin_of, overpass_on, says_olci
from chla.scenes.masks import ProductMask, from_gaps, no_flags, with_gaps
from chla.scenes.positions import Geolocation, SwathLocator, geolocation_of
from chla.scenes.processors import Layout, check_brightness, checked_bands, toa_bands
from chla.scenes.rasters import Raster, Stack, StackReader, chunk_shape, decode_bands, decoded, lazy_variable
from chla.scenes.scene import (
    BAND_AXES,
    COARSE_FLAG,
    DATE_ONLY,
    NEEDED,
    PIXELS,
    PROCESSOR_CHLA,
    NotASceneError,
    UnusableSceneError,
    source_of,
)
from chla.scenes.screen import SCREEN_REACH
from chla.scenes.top_of_atmosphere import ToaReflectance, conditions_in
from chla.scenes.windows import LAND_IS_COARSE, with_screen
from chla.settings import FROM_NAME, SceneSettings

# In order: a processor's output may carry its input's bands along.
_READERS = (
    processors.saved_scene_layout,
    processors.c2rcc_layout,
    processors.polymer_layout,
    processors.acolite_layout,
    processors.l2gen_layout,
    processors.level_2_layout,
    processors.unknown_layout,
    processors.level_1_layout,
)
_SPECTRAL = re.compile(r"(rrs|rho[a-z_]*|rw|rtoa|lt|rbrr|radiance|reflec[a-z]*)_?B?\d+\w*|Oa\d\d\w*|B\d\d?", re.I)
_UNITS = CONDITIONS | {"latitude": "degrees_north", "longitude": "degrees_east", PROCESSOR_CHLA: "mg m-3"}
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


def read_dataset(dataset: xr.Dataset, reading: SceneSettings) -> xr.Dataset:
    """The Scene that a dataset holds. Raises with what it is instead, if it holds none."""
    source = source_of(dataset)
    names_olci = says_olci(dataset)
    layout = _layout_of(dataset, reading)
    is_level_1 = layout.processor == LEVEL_1
    bands = checked_bands(dataset, layout.bands, layout.zero_is_fill)
    if not layout.is_certain:
        check_brightness(source, bands, is_level_1)
    quantity = layout.quantity or reading.scene_quantity
    moment, time_from = moment_of(dataset, reading)
    is_olci = names_olci or layout.is_olci or reading.scene_sensor
    if not (quantity and moment and is_olci):
        raise _questions(source, {_ASK_QUANTITY: quantity, _ASK_TIME: moment, _ASK_SENSOR: is_olci})

    green = bands[green_of(bands)]
    positions = geolocation_of(dataset, green)
    has_flags = any(name in dataset.variables for name in layout.mask.variables)
    mask = ProductMask(dataset, green.shape, layout.mask, reading) if has_flags else None
    cautions = [] if mask or is_level_1 else [_NO_FLAGS]
    if moment.time() == time():
        moment = overpass_on(moment, positions)
        cautions.append(DATE_ONLY)

    rasters = {"latitude": positions.latitude, "longitude": positions.longitude}
    stacks: dict[str, tuple[Stack, list[int]]] = {}
    if is_level_1:
        at_top = bands
        rasters[COARSE_FLAG] = layout.flags or mask or no_flags
    else:
        at_top = checked_bands(dataset, toa_bands(dataset), zero_is_fill=True, shape=green.shape)
        stacks["Rrs"] = partial(decode_bands, bands, 1 if quantity == "rrs" else 1 / math.pi), list(bands)
        rasters["flag"] = _level_2_flags(layout, mask, green, positions)
    if at_top:
        rasters |= conditions_in(dataset, positions, green.shape)
        stacks["rhot"] = ToaReflectance(dataset, at_top, quantity == "radiance", rasters.get("sza")), list(at_top)
    if name := next((name for name in (*layout.chlorophyll, PROCESSOR_CHLA) if name in dataset.variables), None):
        rasters[PROCESSOR_CHLA] = partial(_chlorophyll, name, dataset.variables[name], green.shape)

    variables = _lazy_variables(stacks, rasters, green.shape, overlap=2 * SCREEN_REACH if is_level_1 else 0)
    variables |= mask.product_flags() if mask else {}
    variables["tie_latitude"] = ("tie_row", "tie_column"), positions.tie_latitude
    variables["tie_longitude"] = ("tie_row", "tie_column"), positions.tie_longitude
    coords = {name: variables.pop(name) for name in ("latitude", "longitude")}
    coords |= {"tie_row": positions.tie_rows, "tie_column": positions.tie_columns, "time": np.datetime64(moment, "ns")}
    attrs = identity_of(dataset, moment) | _processing(dataset, layout, reading)
    scene = xr.Dataset(variables, coords, attrs | {"time_from": time_from, "caution": "; ".join(cautions)})
    scene.encoding.update(source=source, chunks=chunk_shape(green))
    if is_level_1:
        return with_screen(scene)
    scene.variables["flag"].encoding[LAND_IS_COARSE] = layout.mask.land_is_coarse
    return scene


def _layout_of(dataset: xr.Dataset, reading: SceneSettings) -> Layout:
    for reader in _READERS:
        if layout := reader(dataset):
            if not layout.bands:
                raise UnusableSceneError(source_of(dataset), "has none of OLCI's bands")
            is_said_to_be_rhot = not layout.quantity and reading.scene_quantity == "rhot"
            return processors.rhot_layout(dataset, layout.bands, layout.is_olci) if is_said_to_be_rhot else layout
    for name in map(str, dataset.variables):
        if _SPECTRAL.fullmatch(name):
            raise UnusableSceneError(source_of(dataset), f"has bands such as {name}, but none that chla can use")
    raise NotASceneError(source_of(dataset))


def _questions(source: str, answers: Mapping[tuple[str, str], object]) -> ChlaError:
    """Asks at once for all that neither the dataset nor the user says."""
    subjects, options = zip(*(question for question, answer in answers.items() if not answer), strict=True)
    needed = "" if answers[_ASK_SENSOR] else f" {NEEDED}"
    return ChlaError(f"{source}: does not say {', or '.join(subjects)}. Give {'; and '.join(options)}.{needed}")


def _processing(dataset: xr.Dataset, layout: Layout, reading: SceneSettings) -> dict[str, str]:
    """A Scene's attributes `processor` and `simulated`."""
    processor = layout.processor
    is_marked = origin_of(dataset).centre == "SIM" or text_of(dataset, "simulated") == "true"
    is_simulated = is_marked or processor == "simulated"
    if processor != LEVEL_1 and is_simulated:
        processor = "simulated"
    elif processor != LEVEL_1 and not layout.is_certain and reading.scene_processor:
        processor = reading.scene_processor.lower()
    return {"processor": processor, "simulated": "true" if is_simulated else ""}


def _lazy_variables(
    stacks: Mapping[str, tuple[Stack, list[int]]], rasters: Mapping[str, Raster], shape: tuple[int, ...], overlap: int
) -> dict[str, Any]:
    """A Scene's reflectance and rasters, with their axes. `overlap` is that of `StackReader`."""
    sizes = dict(zip(PIXELS, shape, strict=True))
    variables: dict[str, Any] = {axis: np.arange(size) for axis, size in sizes.items()}
    for quantity, (stack, bands) in stacks.items():
        axis = BAND_AXES[quantity]
        read = StackReader(stack, np.float32, overlap)
        units = {"units": "sr-1" if quantity == "Rrs" else "1"}
        variables[quantity] = lazy_variable(read, {axis: len(bands), **sizes}, np.float32, units, bands=bands)
        variables[axis] = axis, bands, {"units": "nm"}
    for name, raster in rasters.items():
        dtype, attrs = (np.float32, {"units": _UNITS[name]}) if name in _UNITS else (np.uint32, flag_attributes())
        variables[name] = lazy_variable(StackReader.of_raster(raster, dtype, overlap), sizes, dtype, attrs)
    return variables


def _level_2_flags(layout: Layout, mask: ProductMask | None, green: xr.Variable, positions: Geolocation) -> Raster:
    if mask and layout.mask.required:
        return mask
    if flags := mask or layout.flags:  # No flag says that a pixel is good, so one without a value would pass as clear.
        return partial(with_gaps, flags, green)
    locator = SwathLocator(positions.tie_rows, positions.tie_columns, positions.tie_longitude, positions.tie_latitude)
    return partial(from_gaps, green, locator.pixel_size)


def _chlorophyll(name: str, variable: xr.Variable, shape: tuple[int, ...], rows: slice, columns: slice) -> np.ndarray:
    """A processor's own, in mg m^-3. No estimate depends on it, so a damaged variable is all NaN."""
    nothing = np.full((rows.stop - rows.start, columns.stop - columns.start), np.nan, np.float32)
    try:
        values = decoded(variable, rows, columns) if variable.shape == shape else nothing
    except ChlaError:
        return nothing
    units = str(variable.attrs.get("units", "")).strip().lower()
    says_log10 = units.startswith(("lg", "log")) or str(variable.attrs.get("log10_scaled")).lower() == "true"
    # CHL_NN is a logarithm, unless its units say that a program has undone that.
    if says_log10 or name == "logchl" or (name.upper() == "CHL_NN" and not units.startswith("mg")):
        with np.errstate(over="ignore"):
            values = 10**values
    return np.where(np.isfinite(values) & (values > 0), values, np.nan)

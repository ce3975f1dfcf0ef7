"""From what a processor's reader found in a dataset to a Scene. What no one says is asked for, never guessed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime, time
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike

from chla.bands import CONDITIONS, green_of
from chla.errors import ChlaError
from chla.flags import flag_attributes
from chla.geography import known_on_sphere, middle_of
from chla.scenes.datasets import text_of
from chla.scenes.locator import SwathLocator
from chla.scenes.names import DATE_ONLY
from chla.scenes.rasters import (
    Raster,
    Stack,
    StackReader,
    chunk_shape,
    decode_bands,
    decoded,
    keeping_margins,
    lazy_variable,
)
from chla.scenes.readers.bands import check_brightness, checked_bands, raster_shape, toa_bands
from chla.scenes.readers.identity import (
    exact_time,
    moment_of,
    origin_of,
    overpass_on,
    platform_of,
    product_of,
    says_olci,
)
from chla.scenes.readers.masks import MaskRules, ProductMask, from_gaps, no_flags, with_gaps
from chla.scenes.readers.positions import Geolocation, geolocation_of
from chla.scenes.readers.top_of_atmosphere import ToaReflectance, conditions_in
from chla.scenes.scene import (
    BAND_AXES,
    COARSE_FLAG,
    LEVEL_1,
    NEEDED,
    PIXELS,
    PROCESSOR_CHLA,
    Header,
    UnusableSceneError,
    source_of,
)
from chla.scenes.screen import SCREEN_REACH
from chla.scenes.windows import LAND_IS_COARSE, with_screen
from chla.settings import SceneSettings
from chla.settings.scenes import FROM_NAME, Quantity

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
_LOG10_CHLOROPHYLL = ("CHL_NN", "chl_nn")  # Unless their units say that a program has undone that.


@dataclass(frozen=True)
class Layout:
    """What a reader recognised. Reflectance at the top of the atmosphere that a processor carries along is found here.

    Attributes:
        bands: The name of each band of the water's reflectance, by band in nm.
        quantity: What those hold. None if the dataset does not say.
        is_olci: Whether the bands themselves prove the sensor.
        is_certain: Whether the dataset proves its processor. If not, it may not even be corrected.
        zero_is_fill: For a processor that writes 0 where it did not run.
        flags: Gives chla's flags, for a dataset to which `mask` does not apply.
        chlorophyll: Names of the processor's own chlorophyll-a, in order of preference.
        toa_bands: At Level 1, the name of each band at the top of the atmosphere.
        is_radiance: Whether those hold radiance, not reflectance.
    """

    processor: str
    bands: Mapping[int, str]
    quantity: Quantity | None
    is_olci: bool
    mask: MaskRules = field(default_factory=MaskRules)
    is_certain: bool = True
    zero_is_fill: bool = False
    flags: Raster | None = None
    chlorophyll: Sequence[str] = ()
    toa_bands: Mapping[int, str] = field(default_factory=dict)
    is_radiance: bool = False


def assemble(dataset: xr.Dataset, layout: Layout, reading: SceneSettings) -> xr.Dataset:
    """Check a dataset against its layout, and make a Scene of it."""
    source = source_of(dataset)
    is_level_1 = layout.processor == LEVEL_1
    names = layout.toa_bands if is_level_1 else layout.bands
    if not names:
        raise UnusableSceneError(source, "has none of OLCI's bands")
    shape = raster_shape(dataset, names[min(names)])
    bands = checked_bands(dataset, names, shape, layout.zero_is_fill)
    green = bands[green_of(bands)]
    if not layout.is_certain:
        check_brightness(source, bands, is_level_1)
    quantity, moment, time_from = _stated_facts(dataset, layout, reading)

    positions = geolocation_of(dataset, green)
    has_flags = any(name in dataset.variables for name in layout.mask.variables)
    mask = ProductMask(dataset, shape, layout.mask, reading) if has_flags else None
    cautions = [] if mask or is_level_1 else [_NO_FLAGS]
    if moment.time() == time():
        known = known_on_sphere(positions.tie_longitude, positions.tie_latitude)
        moment = overpass_on(moment, middle_of(known)[0] if len(known) else 0.0)
        cautions.append(DATE_ONLY)

    scene = _SceneBuilder(shape, positions, overlap=2 * SCREEN_REACH if is_level_1 else 0)
    if is_level_1:
        _add_top_of_atmosphere(scene, dataset, bands, layout.is_radiance)
        scene.add_raster(COARSE_FLAG, layout.flags or mask or no_flags, flag_attributes(), np.uint32)
    else:
        scene.add_bands("Rrs", partial(decode_bands, bands, 1 if quantity == "rrs" else 1 / math.pi), bands, "sr-1")
        if carried := toa_bands(dataset):
            _add_top_of_atmosphere(scene, dataset, checked_bands(dataset, carried, shape, True), is_radiance=False)
        scene.add_raster("flag", _level_2_flags(layout, mask, green, positions), flag_attributes(), np.uint32)
        scene.variables["flag"].encoding[LAND_IS_COARSE] = layout.mask.land_is_coarse
    if mask:
        scene.variables |= mask.product_flags()
    own_chlorophyll = [name for name in (*layout.chlorophyll, PROCESSOR_CHLA) if name in dataset.variables]
    if own_chlorophyll:
        read = partial(_chlorophyll, own_chlorophyll[0], dataset.variables[own_chlorophyll[0]], shape)
        scene.add_raster(PROCESSOR_CHLA, read, {"units": "mg m-3"})

    header = _header(dataset, layout, reading, moment, time_from, cautions)
    built = scene.build(moment, header)
    built.encoding.update(source=source, chunks=chunk_shape(green))
    return with_screen(built) if is_level_1 else built


def _stated_facts(dataset: xr.Dataset, layout: Layout, reading: SceneSettings) -> tuple[Quantity, datetime, str]:
    """The quantity, the time and where that is from. Raises with all that neither the dataset nor the user says."""
    source = source_of(dataset)
    quantity = layout.quantity or reading.scene_quantity
    moment, time_from = moment_of(dataset, reading)
    is_olci = says_olci(dataset) or layout.is_olci or reading.scene_sensor
    if quantity and moment and is_olci:
        return quantity, exact_time(source, moment), time_from
    answers = {_ASK_QUANTITY: quantity, _ASK_TIME: moment, _ASK_SENSOR: is_olci}
    questions = [question for question, answer in answers.items() if not answer]
    unsaid = ", or ".join(subject for subject, _ in questions)
    options = "; and ".join(option for _, option in questions)
    raise ChlaError(f"{source}: does not say {unsaid}. Give {options}." + ("" if is_olci else f" {NEEDED}"))


def _header(
    dataset: xr.Dataset, layout: Layout, reading: SceneSettings, moment: datetime, time_from: str, cautions: list[str]
) -> Header:
    origin = origin_of(dataset)
    is_simulated = origin.centre == "SIM" or text_of(dataset, "simulated") == "true" or layout.processor == "simulated"
    processor = layout.processor
    if processor != LEVEL_1 and is_simulated:
        processor = "simulated"
    elif processor != LEVEL_1 and not layout.is_certain and reading.scene_processor:
        processor = reading.scene_processor.lower()
    product = product_of(dataset)
    if dataset.encoding.get("steps", 1) > 1:
        product += f"[{moment:%Y-%m-%dT%H:%M:%S}]"
    return Header(
        product=product,
        platform=platform_of(dataset),
        processor=processor,
        collection=origin.collection,
        timeliness=origin.timeliness,
        created=origin.created,
        extent="granule" if "manifest" in dataset.encoding else "subset",
        time_from=time_from,
        caution="; ".join(cautions),
        simulated="true" if is_simulated else "",
    )


class _SceneBuilder:
    """Gathers a Scene's lazy variables. `overlap` is that of `StackReader`."""

    def __init__(self, shape: tuple[int, int], positions: Geolocation, overlap: int) -> None:
        self.shape = shape
        self.positions = positions
        self.variables: dict[str, xr.Variable] = {}
        self._sizes = dict(zip(PIXELS, shape, strict=True))
        self._coords: dict[str, Any] = {axis: np.arange(size) for axis, size in self._sizes.items()}
        self._overlap = overlap

    def add_raster(self, name: str, raster: Raster, attrs: Mapping[str, Any], dtype: DTypeLike = np.float32) -> None:
        self.variables[name] = lazy_variable(keeping_margins(raster, dtype, self._overlap), self._sizes, dtype, attrs)

    def add_bands(self, quantity: str, stack: Stack, bands: Mapping[int, xr.Variable], units: str) -> None:
        axis = BAND_AXES[quantity]
        read = StackReader(stack, np.float32, self._overlap)
        sizes = {axis: len(bands), **self._sizes}
        self.variables[quantity] = lazy_variable(read, sizes, np.float32, {"units": units}, bands=list(bands))
        self._coords[axis] = (axis, list(bands), {"units": "nm"})

    def build(self, moment: datetime, header: Header) -> xr.Dataset:
        positions = self.positions
        self.add_raster("latitude", positions.latitude, {"units": "degrees_north"})
        self.add_raster("longitude", positions.longitude, {"units": "degrees_east"})
        coords = self._coords | {
            "tie_row": positions.tie_rows,
            "tie_column": positions.tie_columns,
            "latitude": self.variables.pop("latitude"),
            "longitude": self.variables.pop("longitude"),
            "time": np.datetime64(moment, "ns"),
        }
        self.variables["tie_latitude"] = xr.Variable(("tie_row", "tie_column"), positions.tie_latitude)
        self.variables["tie_longitude"] = xr.Variable(("tie_row", "tie_column"), positions.tie_longitude)
        return xr.Dataset(self.variables, coords, asdict(header))


def _add_top_of_atmosphere(
    scene: _SceneBuilder, dataset: xr.Dataset, bands: Mapping[int, xr.Variable], is_radiance: bool
) -> None:
    conditions = conditions_in(dataset, scene.positions, scene.shape)
    if is_radiance:
        reflectance = ToaReflectance.of_radiance(dataset, bands, conditions)
    else:
        reflectance = ToaReflectance(dataset, bands, sun_zenith=None)
    scene.add_bands("rhot", reflectance, bands, "1")
    for name, raster in conditions.items():
        scene.add_raster(name, raster, {"units": CONDITIONS[name]})


def _level_2_flags(layout: Layout, mask: ProductMask | None, green: xr.Variable, positions: Geolocation) -> Raster:
    if mask and layout.mask.required:
        return mask
    if flags := mask or layout.flags:  # No flag says that a pixel is good, so one without a value would pass as clear.
        return partial(with_gaps, flags, green)
    locator = SwathLocator(positions.tie_rows, positions.tie_columns, positions.tie_longitude, positions.tie_latitude)
    return partial(from_gaps, green, locator.pixel_size)


def _chlorophyll(name: str, variable: xr.Variable, shape: tuple[int, int], rows: slice, columns: slice) -> np.ndarray:
    """A processor's own, in mg m^-3. No estimate depends on it, so a damaged variable is all NaN."""
    nothing = np.full((rows.stop - rows.start, columns.stop - columns.start), np.nan, np.float32)
    try:
        values = decoded(variable, rows, columns) if variable.shape == shape else nothing
    except ChlaError:
        return nothing
    units = str(variable.attrs.get("units", "")).strip().lower()
    says_log10 = units.startswith(("lg", "log")) or str(variable.attrs.get("log10_scaled")).lower() == "true"
    if says_log10 or name == "logchl" or (name in _LOG10_CHLOROPHYLL and not units.startswith("mg")):
        with np.errstate(over="ignore"):
            values = 10**values
    return np.where(np.isfinite(values) & (values > 0), values, np.nan)

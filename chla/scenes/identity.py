"""When a scene was taken, by which sensor, and from which Sentinel-3 product it was made."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from chla.errors import ChlaError
from chla.geography import known_on_sphere, middle_of
from chla.scenes.datasets import text_of
from chla.scenes.scene import other_sensor, source_of
from chla.settings import FROM_NAME, Quantity, SceneSettings

_TIMES = ("isodate", "start_time", "start_date", "time_coverage_start", "datetime")
_ORIGINS = (
    "source_product", "product_name", "product", "l1_filename", "inputfile", "input_files", "source", "source_folder",
    "dataset_name",
)  # fmt: skip
_PLATFORM = re.compile(r"(?<![a-z0-9])(?:S|Sentinel[-_ ]?)3([A-D])(?![a-z0-9])", re.IGNORECASE | re.ASCII)
_MOMENT = re.compile(
    r"(?<!\d)(20\d\d)([-_.]?)(\d\d)\2(\d\d)(?:[T_ -](\d\d)([-_:.]?)(\d\d)(?:\6(\d\d))?)?(?!\d)", re.ASCII
)
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_OVERPASS_HOUR = 10  # Mean solar time at which Sentinel-3 crosses the equator by day.
_PRODUCT = re.compile(
    r"(?P<platform>S3[A-D])_OL_(?P<level>[12])_[A-Z]{3}_{4}\d{8}T\d{6}_\d{8}T\d{6}_(?P<created>\d{8}T\d{6})"
    r"_\w{17}_(?P<centre>\w{3})_\w_(?P<timeliness>\w\w)_(?P<collection>\d{3})",
    re.ASCII,
)
_LEVEL_2_HOLDS: dict[str, Quantity] = {"002": "rho_w", "003": "rho_w", "004": "rrs"}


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


def identity_of(dataset: xr.Dataset, moment: datetime) -> dict[str, str]:
    """Those of a Scene's attributes that say which product it is. The platform is 'S3' if nothing tells which."""
    origin = origin_of(dataset)
    stated = [text_of(dataset, name) for name in ("platform", "platform_name", "sensor")]
    platform = _PLATFORM.search(" ".join([*stated, origin.platform, Path(source_of(dataset)).name]))
    step = f"[{moment:%Y-%m-%dT%H:%M:%S}]" if dataset.encoding.get("steps", 1) > 1 else ""
    return {
        "product": _product_of(dataset) + step,
        "platform": f"S3{platform[1].upper()}" if platform else "S3",
        "sensor": "OLCI",
        "collection": origin.collection,
        "timeliness": origin.timeliness,
        "created": origin.created,
        "extent": "granule" if "manifest" in dataset.encoding else "subset",
    }


def _product_of(dataset: xr.Dataset) -> str:
    return dataset.encoding.get("product") or Path(source_of(dataset)).name


def origin_of(dataset: xr.Dataset) -> ProductName:
    """The product that a dataset was made from, by what it holds or else by its name."""
    if "manifest" in dataset.encoding:
        return dataset.encoding["manifest"]
    # SNAP hangs its input's manifest on a variable.
    metadata = dataset.variables["metadata"].attrs if "metadata" in dataset.variables else {}
    in_metadata = next((str(text) for key, text in metadata.items() if str(key).endswith(":productName")), "")
    in_attributes = [text_of(dataset, name) for name in _ORIGINS]
    return ProductName.find(" ".join([in_metadata, *in_attributes, Path(source_of(dataset)).name]))


def quantity_of(source: Path | str, collection: str, bands: Sequence[xr.Variable]) -> Quantity | None:
    """What EUMETSAT's Level-2 bands hold, by their collection or else their units. Raises if the two disagree."""
    all_units = [str(band.attrs.get("units", "")).strip().lower() for band in bands]
    if not collection:
        if all_units[0] in ("dl", "dimensionless"):
            return "rho_w"
        return "rrs" if "sr" in all_units[0] else None
    if collection not in _LEVEL_2_HOLDS:
        raise ChlaError(
            f"{source}: is of collection {collection}, whose units chla does not know. "
            f"Use one of {', '.join(_LEVEL_2_HOLDS)}, or a newer chla."
        )
    holds_rrs = _LEVEL_2_HOLDS[collection] == "rrs"
    for units in all_units:
        if units and ("sr" in units) != holds_rrs:
            raise ChlaError(
                f"{source}: has units '{units}', but collection {collection} holds "
                f"{'Rrs in sr-1' if holds_rrs else 'reflectance without a unit'}, so a factor of pi is in doubt. "
                "Download the product again."
            )
    return _LEVEL_2_HOLDS[collection]


def says_olci(dataset: xr.Dataset) -> bool:
    """Whether a dataset names OLCI. Raises if it names another sensor, whose bands might pass for OLCI's."""
    source = Path(source_of(dataset))
    kind = text_of(dataset, "product_type")
    sensor = kind.removeprefix("C2RCC_") if kind.startswith("C2RCC_") else text_of(dataset, "sensor", "instrument")
    if sensor and not re.search(r"OLCI|Ocean\W+(and )?Land Colou?r", sensor, re.IGNORECASE):
        raise other_sensor(source, sensor)
    if sensor or kind.startswith("OL_") or origin_of(dataset).platform:
        return True
    has_msi_band = any(str(name).endswith("B8A") for name in dataset.variables)
    if has_msi_band or re.search("Sentinel[-_ ]?2", source.name, re.IGNORECASE):
        raise other_sensor(source, "MSI")
    return "OLCI" in _product_of(dataset).upper()


def moment_of(dataset: xr.Dataset, reading: SceneSettings) -> tuple[datetime | None, str]:
    """The time in UTC, if anything gives one, and whether the 'file', 'option' or 'name' does. A date is midnight."""
    moment, time_from = _stated_moment(dataset, reading)
    if moment is None:
        return None, ""
    if not isinstance(moment, date) or not 2016 <= moment.year <= 2100:
        raise ChlaError(f"{source_of(dataset)}: is dated {moment}, when no OLCI flew. Check its time, or --scene-time.")
    if not isinstance(moment, datetime) or moment.time() == time():
        return datetime.combine(moment, time()), time_from
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment, time_from


def _stated_moment(dataset: xr.Dataset, reading: SceneSettings) -> tuple[date | None, str]:
    source = Path(source_of(dataset))
    on_axis = dataset.encoding.get("time")
    if on_axis is not None and not np.isnat(on_axis):
        return on_axis.item(), "file"
    if dataset.encoding.get("steps", 1) > 1:
        raise ChlaError(f"{source}: its time axis holds no dates. Give it CF units, or give one step.")
    unreadable = None
    for name in _TIMES:
        if text := text_of(dataset, name):
            try:
                return _parsed(text), "file"
            except ValueError:
                unreadable = f"its {name} is '{text}', which is not a time"
    if reading.scene_time == FROM_NAME:
        if moment := moment_in(source.name) or moment_in(source.absolute().parent.name):
            return moment, "name"
        raise ChlaError(
            f"{source}: neither its name nor its folder's gives one day. Put the date in either, as 2024-07-25."
        )
    if reading.scene_time:
        return _parsed(reading.scene_time), "option"
    if unreadable:
        raise ChlaError(f"{source}: {unreadable}. Export it again with its metadata, or give --scene-time.")
    return None, ""


def moment_in(name: str) -> date | None:
    """The time in a file's name, or its date. None if it has neither, or spans several days."""
    moments: list[date] = []
    for match in _MOMENT.finditer(name):
        year, month, day, hour, minute, second = (int(match[group] or 0) for group in (1, 3, 4, 5, 7, 8))
        try:
            moments.append(datetime(year, month, day, hour, minute, second))
        except ValueError:
            continue
    if ProductName.find(name).platform:  # Its other two times are the end and the processing.
        return moments[0] if moments else None
    days = {date(moment.year, moment.month, moment.day) for moment in moments}
    if len(days) != 1:
        return None
    return moments[0] if len(set(moments)) == 1 else days.pop()


def overpass_on(day: datetime, longitudes: np.ndarray, latitudes: np.ndarray) -> datetime:
    """About when Sentinel-3 passes over a scene on a UTC day."""
    known = known_on_sphere(longitudes, latitudes)
    longitude = middle_of(known)[0] if len(known) else 0.0
    return day + timedelta(minutes=round(60 * (_OVERPASS_HOUR - longitude / 15)) % 1440)


def _parsed(text: str) -> datetime:
    """ISO 8601, or SNAP's 15-APR-2017 10:01:35, whose months are English in every locale."""
    if match := re.fullmatch(r"(\d\d)-([A-Za-z]{3})-(\d{4}) (.+)", text):
        month = _MONTHS.index(match[2].upper()) + 1
        text = f"{match[3]}-{month:02d}-{match[1]}T{match[4]}"
    return datetime.fromisoformat(text)

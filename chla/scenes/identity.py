"""When a scene was taken, by which sensor, and what EUMETSAT's collections hold."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from pathlib import Path

import numpy as np

from chla.errors import ChlaError
from chla.scenes.datasets import ProductName, RawDataset
from chla.scenes.rasters import RawArray
from chla.scenes.search import other_sensor
from chla.settings import FROM_NAME, Quantity

_TIMES = ("isodate", "start_time", "start_date", "time_coverage_start", "datetime")
_PLATFORM = re.compile(r"(?<![a-z0-9])(?:S|Sentinel[-_ ]?)3([A-D])(?![a-z0-9])", re.IGNORECASE | re.ASCII)
_MOMENT = re.compile(
    r"(?<!\d)(20\d\d)([-_.]?)(\d\d)\2(\d\d)(?:[T_ -](\d\d)([-_:.]?)(\d\d)(?:\6(\d\d))?)?(?!\d)", re.ASCII
)
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_LEVEL_2_HOLDS: dict[str, Quantity] = {"002": "rho_w", "003": "rho_w", "004": "rrs"}


def identity_of(dataset: RawDataset, moment: datetime) -> dict[str, str]:
    """Those of a Scene's attributes that say which product it is. The platform is 'S3' if nothing tells which."""
    origin = dataset.origin
    stated = map(dataset.text, ("platform", "platform_name", "sensor"))
    platform = _PLATFORM.search(" ".join([*stated, origin.platform, dataset.source.name]))
    step = f"[{moment:%Y-%m-%dT%H:%M:%S}]" if dataset.steps > 1 else ""
    return {
        "product": (dataset.name or dataset.source.name) + step,
        "platform": f"S3{platform[1].upper()}" if platform else "S3",
        "sensor": "OLCI",
        "collection": origin.collection,
        "timeliness": origin.timeliness,
        "created": origin.created,
        "extent": "granule" if dataset.manifest else "subset",
    }


def quantity_of(source: Path, collection: str, bands: Sequence[RawArray]) -> Quantity | None:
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


def says_olci(dataset: RawDataset) -> bool:
    """Whether a dataset names OLCI. Raises if it names another sensor, whose bands might pass for OLCI's."""
    kind = dataset.text("product_type")
    sensor = kind.removeprefix("C2RCC_") if kind.startswith("C2RCC_") else dataset.text("sensor", "instrument")
    if sensor and not re.search(r"OLCI|Ocean\W+(and )?Land Colou?r", sensor, re.IGNORECASE):
        raise other_sensor(dataset.source, sensor)
    if sensor or kind.startswith("OL_") or dataset.origin.platform:
        return True
    if dataset.matching(".*(B8A)") or re.search("Sentinel[-_ ]?2", dataset.source.name, re.IGNORECASE):
        raise other_sensor(dataset.source, "MSI")
    return "OLCI" in (dataset.name or dataset.source.name).upper()


def moment_of(dataset: RawDataset, scene_time: str | None) -> tuple[datetime | None, str]:
    """The time in UTC, if anything gives one, and whether the 'file', 'option' or 'name' does. A date is midnight."""
    moment, time_from = _stated_moment(dataset, scene_time)
    if moment is None:
        return None, ""
    if not isinstance(moment, date) or not 2016 <= moment.year <= 2100:
        raise ChlaError(f"{dataset.source}: is dated {moment}, when no OLCI flew. Check its time, or --scene-time.")
    if not isinstance(moment, datetime) or moment.time() == time():
        return datetime.combine(moment, time()), time_from
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment, time_from


def _stated_moment(dataset: RawDataset, scene_time: str | None) -> tuple[date | int | None, str]:
    """NumPy gives a number for a time that lies beyond Python's calendar."""
    source = dataset.source
    if dataset.time is not None and not np.isnat(dataset.time):
        return dataset.time.item(), "file"
    if dataset.steps > 1:
        raise ChlaError(f"{source}: its time axis holds no dates. Give it CF units, or give one step.")
    stated = [name for name in _TIMES if dataset.text(name)]
    for name in stated:
        with suppress(ValueError):
            return _parsed(dataset.text(name)), "file"
    if scene_time == FROM_NAME:
        if moment := moment_in(source.name) or moment_in(source.absolute().parent.name):
            return moment, "name"
        remedy = "Put the date in either, as 2024-07-25."
        raise ChlaError(f"{source}: neither its name nor its folder's gives one day. {remedy}")
    if stated and not scene_time:
        cause = f"its {stated[-1]} is '{dataset.text(stated[-1])}', which is not a time"
        raise ChlaError(f"{source}: {cause}. Export it again with its metadata, or give --scene-time.")
    return _parsed(scene_time) if scene_time else None, "option"


def moment_in(name: str) -> date | None:
    """The time in a file's name, or its date. None if it has neither, or spans several days."""
    moments = []
    for match in _MOMENT.finditer(name):
        year, month, day, hour, minute, second = (int(match[group] or 0) for group in (1, 3, 4, 5, 7, 8))
        with suppress(ValueError):
            moments.append(datetime(year, month, day, hour, minute, second))
    # The other two times in a product's name are its end and its processing.
    if moments and (ProductName.find(name).platform or len(set(moments)) == 1):
        return moments[0]
    days = {moment.date() for moment in moments}
    return days.pop() if len(days) == 1 else None


def _parsed(text: str) -> datetime:
    """ISO 8601, or SNAP's 15-APR-2017 10:01:35, whose months are English in every locale."""
    if match := re.fullmatch(r"(\d\d)-([A-Za-z]{3})-(\d{4}) (.+)", text):
        month = _MONTHS.index(match[2].upper()) + 1
        text = f"{match[3]}-{month:02d}-{match[1]}T{match[4]}"
    return datetime.fromisoformat(text)

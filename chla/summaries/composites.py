"""A period's maps as one, tile by tile. Memory does not grow with the number of maps."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from functools import cached_property
from pathlib import Path

import numpy as np

from chla.files import COMPOSITE, Ownership, digest
from chla.flags import Flag, has, is_clear
from chla.layers import SPREADS, describe_layers, named_thresholds
from chla.maps import suffixes_of
from chla.maps.grid import FORMAT_VERSION, MADE_BY, NOT_COVERED, Grid, MapDescription, Tile, tile_windows
from chla.maps.read import MapReader, part_of
from chla.maps.stacks import Repeats, Stack, stacks_of
from chla.maps.stored import VERSIONS, StoredMap, circle_around, header_of, listed_attribute, simulated_label
from chla.maps.write import write_map
from chla.parallel import in_threads
from chla.scenes.windows import Window
from chla.settings import CompositeSettings
from chla.summaries.error_model import PeriodMean, WaterEstimate
from chla.summaries.evidence import TROPHIC_CLASSES, Cells, trophic_classes
from chla.summaries.periods import Span, local_zones, span_of
from chla.version import __version__

_CAUTION_BITS = Flag.MASKED_BY_USER.bits - 1


@dataclass(frozen=True)
class Composite:
    """One period of one stack. `overpasses` are in time order, each with its local day and its maps, best first."""

    stack: Stack
    span: Span
    zone: tzinfo
    overpasses: list[tuple[date, list[StoredMap]]]
    settings: CompositeSettings

    def update(self, out: Path) -> list[Path]:
        """Write the files in a subfolder of `out`, and return them, unless they are from the same maps and settings."""
        stem = out / self.stack.name / f"{self.stack.name}_{self.settings.period}_{self.span.label}"
        formats: list[str] = list(self.settings.format)
        # An earlier run's other format must not be left behind with old values.
        for other in {"geotiff", "netcdf"}.difference(formats):
            ownership = COMPOSITE.ownership(Path(f"{stem}{suffixes_of([other])[0]}"))
            if ownership in (Ownership.UNTOUCHED, Ownership.NO_RECEIPT):
                formats.append(other)
        *rasters, picture = (Path(f"{stem}{suffix}") for suffix in suffixes_of(formats))
        headers = [header_of(path) if path.exists() else None for path in rasters]
        made_from = self._description.attributes["made_from"]
        if picture.exists() and all(header and header["made_from"] == made_from for header in headers):
            return []
        return write_map(stem, formats, self._description, in_threads(self._tile, tile_windows(self._grid)))

    @cached_property
    def _grid(self) -> Grid:
        return self.stack.grid_for([stored for _, group in self.overpasses for stored in group])

    @cached_property
    def _description(self) -> MapDescription:
        groups = [group for _, group in self.overpasses]
        start = self._midnight(self.span.start)
        end = self._midnight(self.span.last + timedelta(1))
        title = ["Mean chlorophyll-a", self.stack.lake, f"{self.span.start} to {self.span.last}"]
        inputs = [(stored.path.name, stored["model"], stored.written) for group in groups for stored in group]
        settings = self.settings.model_dump(mode="json", exclude={"format"})
        attributes = {
            "title": simulated_label(group[0] for group in groups) + ", ".join(filter(None, title)),
            "time_coverage_start": f"{start}Z",
            "time_coverage_end": f"{end}Z",
            "period": self.settings.period,
            "months_mapped": " ".join(dict.fromkeys(f"{day:%Y-%m}" for day, _ in self.overpasses)),
            "lake": self.stack.lake,
            "simulated": "true" if any(group[0].is_simulated for group in groups) else "false",
            **_origin(groups),
            "interval": str(self.settings.interval),
            "made_from": digest(inputs, repr(self._grid), settings, __version__),
            "history": f"{MADE_BY} {__version__}",
            "chla_format_version": str(FORMAT_VERSION),
        }
        attributes = {name: value for name, value in attributes.items() if value}
        return MapDescription(self._grid, start, _describe_layers(self.settings), attributes, end=end)

    def _midnight(self, day: date) -> np.datetime64:
        """When a local day starts, in UTC."""
        return np.datetime64(int(datetime(day.year, day.month, day.day, tzinfo=self.zone).timestamp()), "s")

    def _tile(self, window: Window) -> Tile:
        grid = part_of(self._grid, window)
        sums = _TileSums(math.prod(window.shape), self.span, self.settings)
        with MapReader() as reader:
            for day, group in self.overpasses:
                values, used = reader.overpass(group, grid)
                sums.add(group[0].time, day, values, min((stored.sampled_dates for stored in used), default=0))
        layers, flag = sums.layers()
        values = np.array([layers[name] for name in self._description.layers], np.float32)
        return Tile(window, values.reshape(-1, *window.shape), flag.reshape(window.shape))


def composites_of(stack: Stack, repeats: Repeats, settings: CompositeSettings) -> list[Composite]:
    """One for each period that has an overpass."""
    stack.check_one_lake()
    overpasses = repeats.overpasses(stack.maps)
    zones = local_zones([circle_around(group[0].grid) for group in overpasses], settings.timezone)
    by_span = defaultdict(list)
    for group, zone in zip(overpasses, zones, strict=True):
        day = group[0].time.astimezone(zone).date()
        by_span[span_of(day, settings.period, settings.year_start)].append((day, group))
    return [Composite(stack, span, zones[0], members, settings) for span, members in by_span.items()]


def outdated_composites(outputs: Sequence[StoredMap]) -> list[StoredMap]:
    """Among maps and composites, the composites that would not be made again from today's maps.

    Where a period's maps are not at hand, a newer composite of another model is the sign.
    """
    if not any(stored.is_composite for stored in outputs):
        return []
    repeats = Repeats([stored for stored in outputs if not stored.is_composite])
    outdated = []
    for stack in stacks_of(outputs):
        composites = [stored for stored in stack.maps if stored.is_composite]
        overpasses = repeats.overpasses(stored for stored in stack.maps if not stored.is_composite)
        times = [group[0].time for group in overpasses]
        ends = {stored: datetime.fromisoformat(stored["time_coverage_end"]) for stored in composites}
        has_one_model = len({stored["model"] for stored in composites}) == 1
        for stored, end in ends.items():
            groups = overpasses[bisect_left(times, stored.time) : bisect_left(times, end)]
            if groups:
                is_outdated = not _is_made_from(stored, groups)
            elif has_one_model:
                is_outdated = False
            else:
                overlapping = (other for other in composites if other.time < end and stored.time < ends[other])
                newer = (other for other in overlapping if other.written > stored.written)
                is_outdated = any(set(other["model"].split()).isdisjoint(stored["model"].split()) for other in newer)
            if is_outdated:
                outdated.append(stored)
    return outdated


def _is_made_from(composite: StoredMap, overpasses: Sequence[Sequence[StoredMap]]) -> bool:
    origin = _origin(overpasses)
    if composite["maps_digest"]:
        return composite["maps_digest"] == origin["maps_digest"]
    # Up to 0.2.0, a composite gave only its models and its number of overpasses.
    has_their_models = set(origin["model"].split()) <= set(composite["model"].split())
    return has_their_models and len(overpasses) <= int(composite["source"].split()[0])


def _origin(overpasses: Sequence[Sequence[StoredMap]]) -> dict[str, str]:
    """The attributes that say which maps a composite is of. Copying or renaming the maps changes none."""
    best = [group[0] for group in overpasses]
    return {
        "source": f"{len(best)} overpass{'es' * (len(best) > 1)}",
        **{name: listed_attribute(best, name) for name in ("sensor", "model_origin", *VERSIONS)},
        "maps_digest": digest(sorted({digest(stored.attributes) for group in overpasses for stored in group})),
    }


def _describe_layers(settings: CompositeSettings) -> dict[str, dict[str, str]]:
    """Each layer's name and CF attributes. A map's layers come first, and here describe the period's mean."""
    layers = {
        name: attributes | {"long_name": f"mean over the period: {attributes['long_name']}"}
        for name, attributes in describe_layers(settings).items()
    }
    layers["chla_median"]["cell_methods"] = "time: mean"
    layers["chla_peak"] = {"long_name": "highest median estimate of one overpass", "units": "mg m-3"}
    classes = TROPHIC_CLASSES[settings.trophic][0]
    numbered = ", ".join(f"{number} {name}" for number, name in enumerate(classes, 1))
    meanings = {
        "trophic_class": f"likeliest {settings.trophic} class of the mean: {numbered}",
        **{f"p_{name}": f"probability that the mean is {name}" for name in classes},
        **{
            f"frequency_{name}": f"expected share of the observations above {threshold:.12g} mg m-3"
            for name, threshold in named_thresholds(settings).items()
        },
        "bloom_frequency": "share of the observations with a possible surface bloom",
        "observations": "number of overpasses that saw the water, or a possible surface bloom",
        "overpasses": "number of overpasses, seen or not",
        "share_of_period": "share of the period's months, or of a month's thirds, that have an observation",
    }
    return layers | {name: {"long_name": meaning, "units": "1"} for name, meaning in meanings.items()}


class _TileSums:
    """The running sums of some cells, to which overpasses are added in time order."""

    def __init__(self, size: int, span: Span, settings: CompositeSettings) -> None:
        self._settings = settings
        self._thresholds = named_thresholds(settings)
        self._mean = PeriodMean(size, span)
        self._blooms = np.zeros(size, np.float32)
        self._near_shore = np.zeros(size, np.float32)
        self._above = {name: np.zeros(size, np.float32) for name in self._thresholds}
        self._cautions = np.zeros(size, np.uint32)
        self._is_land = np.zeros(size, bool)
        self._reason = np.full(size, np.iinfo(np.uint32).max, np.uint32)

    def add(self, time: datetime, day: date, values: np.ndarray, sampled_dates: float) -> None:
        """Add an overpass's distribution layers, shape (6, rows, columns)."""
        flag = values[-1].astype(np.uint32).ravel()
        clear = is_clear(flag)
        bloom = has(flag, Flag.POSSIBLE_SURFACE_BLOOM)
        self._mean.cover(day, ~has(flag, NOT_COVERED))
        self._is_land |= has(flag, Flag.LAND)
        # The lowest reason is the one nearest to a view of the water. Bits above OUTSIDE_LAKE only say more of one.
        reason = np.where(clear, Flag.NO_REFLECTANCE.bits, flag & (2 * Flag.OUTSIDE_LAKE.bits - 1))
        np.minimum(self._reason, reason, out=self._reason)
        if not (clear | bloom).any():
            return
        cells = Cells.of(values, flag.reshape(values.shape[1:]), bloom.reshape(values.shape[1:]))
        at = np.flatnonzero(cells.known)
        estimates = cells.estimates.take(cells.known)
        self._mean.add(time, at, WaterEstimate.at_cells(estimates, flag[at], sampled_dates))
        self._blooms += bloom
        self._near_shore[at] += has(flag[at], Flag.NEAR_SHORE)
        self._cautions[at] |= flag[at] & _CAUTION_BITS
        for name, threshold in self._thresholds.items():
            self._above[name][at] += estimates.exceedance(threshold)

    def layers(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The layers by name, and the flag."""
        mean = self._mean
        known = mean.observations > 0
        count = mean.observations[known]
        flag = np.where(known, self._cautions, np.where(self._is_land, Flag.LAND.bits, self._reason))
        estimates = mean.estimates()
        may_have_class = mean.is_well_seen[known] & (self._near_shore[known] < count / 2)
        likeliest, probabilities = trophic_classes(estimates, self._settings.trophic, may_have_class)
        seen = {
            **estimates.figures(self._settings),
            **dict(zip(SPREADS, estimates.spreads, strict=True)),
            "chla_peak": mean.peak[known],
            "trophic_class": likeliest,
            **probabilities,
            **{f"frequency_{name}": total[known] / count for name, total in self._above.items()},
            "bloom_frequency": self._blooms[known] / count,
        }
        layers = {name: np.full(len(known), np.nan, np.float32) for name in seen}
        for name, values in seen.items():
            # Half precision is within 0.05%, as in maps, and the bits that it drops do not compress.
            layers[name][known] = values.astype(np.float16)
        is_water = ~has(flag, Flag.LAND | NOT_COVERED)
        counts = {"observations": mean.observations, "overpasses": mean.overpasses, "share_of_period": mean.share_seen}
        return layers | {name: np.where(is_water, values, np.nan) for name, values in counts.items()}, flag

"""A period's maps as one, tile by tile. Memory does not grow with the number of maps."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from pathlib import Path

import numpy as np

from chla.files import COMPOSITE, Ownership, digest
from chla.flags import Flag, has, is_clear
from chla.layers import describe_layers, named_thresholds
from chla.maps.grid import FORMAT_VERSION, MADE_BY, NOT_COVERED, Grid, MapDescription, Tile, tile_windows
from chla.maps.read import MapReader, Repeats, common_grid, part_of, stacks_of
from chla.maps.stored import VERSIONS, StoredMap, circle_around, grouped, header_of, listed_attribute, simulated_label
from chla.maps.suffixes import SUFFIX_OF_FORMAT, suffixes_of
from chla.parallel import in_threads
from chla.scenes.rasters import Window
from chla.settings import CompositeSettings
from chla.summaries.error_model import TROPHIC_CLASSES, WaterEstimate, trophic_classes, with_scum
from chla.summaries.periods import LEAST_SHARE_FOR_CLASS, PeriodMean, Span, local_zones, span_of
from chla.version import __version__

_CAUTION_BITS = Flag.MASKED_BY_USER.bits - 1
_REASON_BITS = 2 * Flag.OUTSIDE_LAKE.bits - 1  # Higher ones only say more of a reason.


@dataclass(frozen=True)
class Composite:
    """One period of the stack `name`. `overpasses` are in time order, each with its local day and maps, best first."""

    name: str
    grid: Grid
    span: Span
    zone: tzinfo
    overpasses: list[tuple[date, list[StoredMap]]]
    settings: CompositeSettings

    def update(self, out: Path) -> list[Path]:
        """Write the files in a subfolder of `out`, and return them, unless they are from the same maps and settings."""
        from chla.maps.write import write_map  # It loads xarray, which a catalogue has no use for.

        stem = out / self.name / f"{self.name}_{self.settings.period}_{self.span.label}"
        formats: list[str] = list(self.settings.format)
        # An earlier run's other format must not be left behind with old values.
        for other in SUFFIX_OF_FORMAT.keys() - formats:
            ownership = COMPOSITE.ownership(Path(f"{stem}{SUFFIX_OF_FORMAT[other]}"))
            if ownership in (Ownership.UNTOUCHED, Ownership.NO_RECEIPT):
                formats.append(other)
        *rasters, picture = (Path(f"{stem}{suffix}") for suffix in suffixes_of(formats))
        description = self._description()
        made_from = description.attributes["made_from"]
        if picture.exists() and all(header and header["made_from"] == made_from for header in map(header_of, rasters)):
            return []
        return write_map(stem, formats, description, in_threads(self._tile, tile_windows(self.grid)))

    def _description(self) -> MapDescription:
        groups = [group for _, group in self.overpasses]
        best = [group[0] for group in groups]
        start = self._midnight(self.span.start)
        end = self._midnight(self.span.last + timedelta(1))
        title = ["Mean chlorophyll-a", best[0]["lake"], f"{self.span.start} to {self.span.last}"]
        inputs = [(stored.path.name, stored["model"], stored.written) for group in groups for stored in group]
        settings = self.settings.model_dump(mode="json", exclude={"format"})
        attributes = {
            "title": simulated_label(best) + ", ".join(filter(None, title)),
            "time_coverage_start": f"{start}Z",
            "time_coverage_end": f"{end}Z",
            "period": self.settings.period,
            "months_mapped": " ".join(dict.fromkeys(f"{day:%Y-%m}" for day, _ in self.overpasses)),
            "lake": best[0]["lake"],
            "simulated": "true" if simulated_label(best) else "false",
            "source": f"{len(best)} overpass{'es' * (len(best) > 1)}",
            **{name: listed_attribute(best, name) for name in ("sensor", "model_origin", *VERSIONS)},
            "maps_digest": _maps_digest(groups),
            "interval": str(self.settings.interval),
            "made_from": digest(inputs, repr(self.grid), settings, __version__),
            "history": f"{MADE_BY} {__version__}",
            "chla_format_version": str(FORMAT_VERSION),
        }
        attributes = {name: value for name, value in attributes.items() if value}
        return MapDescription(self.grid, start, _describe_layers(self.settings), attributes, end=end)

    def _midnight(self, day: date) -> np.datetime64:
        """When a local day starts, in UTC."""
        return np.datetime64(int(datetime(day.year, day.month, day.day, tzinfo=self.zone).timestamp()), "s")

    def _tile(self, window: Window) -> Tile:
        size = math.prod(window.shape)
        thresholds = named_thresholds(self.settings)
        mean = PeriodMean(size, self.span)
        above = {name: np.zeros(size, np.float32) for name in thresholds}
        blooms = np.zeros(size, np.float32)
        near_shore = np.zeros(size, np.float32)
        cautions = np.zeros(size, np.uint32)
        is_land = np.zeros(size, bool)
        reason = np.full(size, _REASON_BITS)
        with MapReader() as reader:
            for day, group in self.overpasses:
                tile, used = reader.overpass(group, part_of(self.grid, window))
                flag = tile.flag.ravel()
                mean.cover(day, ~has(flag, NOT_COVERED))
                is_land |= has(flag, Flag.LAND)
                # The lowest reason is the one nearest to a view of the water.
                reason = np.minimum(reason, np.where(is_clear(flag), Flag.NO_REFLECTANCE.bits, flag & _REASON_BITS))
                bloom = has(tile.flag, Flag.POSSIBLE_SURFACE_BLOOM)
                known = bloom | (is_clear(tile.flag) & (tile.values[0] > 0))
                if not known.any():
                    continue
                cells, _ = with_scum(tile.values, tile.flag, bloom, known)
                at = np.flatnonzero(known)
                sampled_dates = min((stored.sampled_dates for stored in used), default=0)
                mean.add(group[0].time, at, WaterEstimate.at_cells(cells, flag[at], sampled_dates))
                blooms += bloom.ravel()
                near_shore[at] += has(flag[at], Flag.NEAR_SHORE)
                cautions[at] |= flag[at] & _CAUTION_BITS
                for name, threshold in thresholds.items():
                    above[name][at] += cells.exceedance(threshold)

        is_seen = mean.observations > 0
        count = mean.observations[is_seen]
        flag = np.where(is_seen, cautions, np.where(is_land, Flag.LAND.bits, reason))
        estimates = mean.estimates()
        may_have_class = (mean.share_seen[is_seen] >= LEAST_SHARE_FOR_CLASS) & (near_shore[is_seen] < count / 2)
        figures = [  # In the order of `_describe_layers`.
            *estimates.figures(self.settings).values(),
            *estimates.spreads,
            mean.peak[is_seen],
            *trophic_classes(estimates, self.settings.trophic, may_have_class).values(),
            *(total[is_seen] / count for total in [*above.values(), blooms]),
        ]
        values = np.full((len(figures) + 3, size), np.nan, np.float32)
        # Half precision is within 0.05%, as in maps, and the bits that it drops do not compress.
        values[:-3, is_seen] = np.array(figures, np.float16)
        is_water = ~has(flag, Flag.LAND | NOT_COVERED)
        values[-3:] = np.where(is_water, [mean.observations, mean.overpasses, mean.share_seen], np.nan)
        return Tile(window, values.reshape(-1, *window.shape), flag.reshape(window.shape))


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
    meanings = {"trophic_class": f"likeliest {settings.trophic} class of the mean: {numbered}"}
    meanings |= {f"p_{name}": f"probability that the mean is {name}" for name in classes}
    for name, threshold in named_thresholds(settings).items():
        meanings[f"frequency_{name}"] = f"expected share of the observations above {threshold:.12g} mg m-3"
    meanings["bloom_frequency"] = "share of the observations with a possible surface bloom"
    meanings["observations"] = "number of overpasses that saw the water, or a possible surface bloom"
    meanings["overpasses"] = "number of overpasses, seen or not"
    meanings["share_of_period"] = "share of the period's months, or of a month's thirds, that have an observation"
    return layers | {name: {"long_name": meaning, "units": "1"} for name, meaning in meanings.items()}


def composites_of(maps: Sequence[StoredMap], settings: CompositeSettings) -> Iterator[Composite]:
    """One for each stack and each period that has an overpass. A lake has one grid for all of them."""
    repeats = Repeats(maps)
    grids = list({stored.grid for stored in maps})
    zones = dict(zip(grids, local_zones([circle_around(grid) for grid in grids], settings.timezone), strict=True))
    for name, stack in stacks_of(maps).items():
        lake_grid = common_grid(stack) if stack[0]["lake"] else None
        overpasses = repeats.overpasses(stack)
        dated = [(group[0].time.astimezone(zones[group[0].grid]).date(), group) for group in overpasses]
        by_span = grouped(dated, lambda pair: span_of(pair[0], settings.period, settings.year_start))
        for span, members in by_span.items():
            grid = lake_grid or common_grid([stored for _, group in members for stored in group])
            yield Composite(name, grid, span, zones[overpasses[0][0].grid], members, settings)


def outdated_composites(outputs: Sequence[StoredMap]) -> Iterator[StoredMap]:
    """Among maps and composites, the composites that would not be made again from today's maps."""
    if not any(stored.is_composite for stored in outputs):
        return
    repeats = Repeats([stored for stored in outputs if not stored.is_composite])
    for stack in stacks_of(outputs).values():
        overpasses = repeats.overpasses(stored for stored in stack if not stored.is_composite)
        times = [group[0].time for group in overpasses]
        ends = {stored: datetime.fromisoformat(stored["time_coverage_end"]) for stored in stack if stored.is_composite}
        has_one_model = len({stored["model"] for stored in ends}) == 1
        for stored, end in ends.items():
            groups = overpasses[bisect_left(times, stored.time) : bisect_left(times, end)]
            models = set(stored["model"].split())
            if groups and stored["maps_digest"]:
                is_outdated = stored["maps_digest"] != _maps_digest(groups)
            elif groups:  # Up to 0.2.0, a composite gave only its models and its number of overpasses.
                has_other_model = any(group[0]["model"] not in models for group in groups)
                is_outdated = has_other_model or len(groups) > int(stored["source"].split()[0])
            else:  # Without its maps at hand, a newer composite of another model is the sign.
                overlapping = (other for other in ends if other.time < end and stored.time < ends[other])
                newer = (other for other in overlapping if other.written > stored.written)
                is_outdated = not has_one_model and any(models.isdisjoint(other["model"].split()) for other in newer)
            if is_outdated:
                yield stored


def _maps_digest(overpasses: Sequence[Sequence[StoredMap]]) -> str:
    """Copying or renaming the maps does not change it."""
    return digest(sorted({digest(stored.attributes, repr(stored.grid)) for group in overpasses for stored in group}))

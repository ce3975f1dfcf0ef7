"""A period's maps as one, tile by tile. Memory does not grow with the number of maps."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from functools import cached_property

import numpy as np

from chla.files import text_digest
from chla.maps.grid import FORMAT_VERSION, MADE_BY, Grid, MapDescription, Tile, tile_windows
from chla.maps.read import MapReader, part_of
from chla.maps.stacks import Repeats, Stack
from chla.maps.stored import VERSIONS, StoredMap, circle_around, listed_attribute, simulated_label
from chla.parallel import in_threads
from chla.scenes.windows import Window
from chla.settings import CompositeSettings
from chla.summaries.composite_layers import CompositeCells, describe_composite_layers
from chla.summaries.periods import Span, local_zones, span_of
from chla.version import __version__


@dataclass(frozen=True)
class Composite:
    """One period of one stack. `overpasses` are in time order, and each has its best map first."""

    stack: Stack
    grid: Grid
    span: Span
    zone: tzinfo
    overpasses: list[list[StoredMap]]
    settings: CompositeSettings

    @property
    def name(self) -> str:
        return f"{self.stack.name}_{self.settings.period}_{self.span.label}"

    @cached_property
    def description(self) -> MapDescription:
        best, lake = [group[0] for group in self.overpasses], self.stack.lake
        start, end = self._midnight(self.span.start), self._midnight(self.span.last + timedelta(1))
        days = f"{self.span.start} to {self.span.last}"
        inputs = [(stored.path.name, stored["model"], stored.written) for group in self.overpasses for stored in group]
        attributes = {
            "title": simulated_label(best) + ", ".join(filter(None, ["Mean chlorophyll-a", lake, days])),
            "time_coverage_start": f"{start}Z",
            "time_coverage_end": f"{end}Z",
            "period": self.settings.period,
            "lake": lake,
            "source": f"{len(best)} overpass{'es' * (len(best) > 1)}",
            **{name: listed_attribute(best, name) for name in ("sensor", *VERSIONS)},
            "interval": str(self.settings.interval),
            "made_from": text_digest(repr((inputs, self.grid, self.settings, __version__)), 32),
            "history": f"{MADE_BY} {__version__}",
            "chla_format_version": str(FORMAT_VERSION),
        }
        attributes = {name: value for name, value in attributes.items() if value}
        return MapDescription(self.grid, start, describe_composite_layers(self.settings), attributes, end=end)

    def tiles(self) -> Iterator[Tile]:
        return in_threads(self._tile, tile_windows(self.grid))

    def _midnight(self, day: date) -> np.datetime64:
        """When a local day starts, in UTC."""
        return np.datetime64(int(datetime(day.year, day.month, day.day, tzinfo=self.zone).timestamp()), "s")

    def _tile(self, window: Window) -> Tile:
        grid, cells = part_of(self.grid, window), CompositeCells(math.prod(window.shape), self.settings)
        with MapReader() as reader:
            for group in self.overpasses:
                (values, used), time = reader.overpass(group, grid), group[0].time
                dates = min((self.stack.sampled_dates[stored["sampled_sites"]] for stored in used), default=0)
                cells.add(time, self.span.month_of(time.astimezone(self.zone).date()), values, dates)
        layers, flag = cells.layers()
        values = np.array([layers[name] for name in self.description.layers], np.float32)
        return Tile(window, values.reshape(-1, *window.shape), flag.reshape(window.shape))


def composites_of(stack: Stack, repeats: Repeats, settings: CompositeSettings) -> list[Composite]:
    """One for each period that has an overpass."""
    stack.check_one_lake()
    overpasses, by_span = repeats.overpasses(stack.maps), defaultdict(list)
    zones = local_zones([circle_around(group[0].grid) for group in overpasses], settings.timezone)
    for group, zone in zip(overpasses, zones, strict=True):
        by_span[span_of(group[0].time.astimezone(zone).date(), settings.period, settings.year_start)].append(group)
    return [
        Composite(stack, stack.grid_for([m for group in groups for m in group]), span, zones[0], groups, settings)
        for span, groups in by_span.items()
    ]

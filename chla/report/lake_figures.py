"""The figures of a lake's page: where the marks of its series go in an SVG, and a small picture of each overpass."""

import base64
import io
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import Image

from chla.flags import Flag, has, is_clear
from chla.lognormal import PiecewiseLognormal
from chla.maps.colours import BLOOM, PAPER, colour_indices, palette
from chla.settings import SummarySettings
from chla.summaries.places import Area

#: A row of a series, or a water sample.
Row = Mapping[str, Any]
_LONGEST_LINK = 16  # Days. A band across a longer gap would claim to know what happened in it.
_MARGIN = timedelta(3)
_MOST_CELLS = 160  # A side. Larger lakes show every nth cell.


@dataclass(frozen=True)
class Chart:
    """Axes that hold some overpasses and samples: local days across, and mg m^-3 upward on a log scale.

    The template draws the marks, as a matplotlib figure for each lake and year would take most of the page's time.
    """

    rows: Sequence[Row]
    samples: Sequence[Row]
    first: date
    last: date
    lowest: float
    highest: float
    left = 46
    right = 912
    top = 28
    bottom = 262

    @classmethod
    def of(cls, rows: Sequence[Row], samples: Sequence[Row], thresholds: Sequence[float]) -> "Chart":
        days = [date.fromisoformat(row["date"]) for row in (*rows, *samples)]
        bounds = [row[bound] for row in rows for bound in ("chla_lower", "chla_upper")]
        measured = [sample["chla"] for sample in samples]
        values = [min(max(value, 0.03), 10_000) for value in (*bounds, *measured, *thresholds) if value > 0] or [1, 10]
        return cls(rows, samples, min(days) - _MARGIN, max(days) + _MARGIN, min(values) / 1.3, max(values) * 1.3)

    def x(self, day: str) -> float:
        share = (date.fromisoformat(day) - self.first) / (self.last - self.first)
        return round(self.left + (self.right - self.left) * share, 1)

    def y(self, chla: float) -> float:
        share = math.log(max(chla, self.lowest) / self.lowest) / math.log(self.highest / self.lowest)
        return round(self.bottom - (self.bottom - self.top) * min(share, 1), 1)

    def value_ticks(self) -> list[float]:
        steps = (1, 2, 5) if self.highest < 300 * self.lowest else (1, 3)
        ticks = (step * 10.0**power for power in range(-2, 5) for step in steps)
        return [tick for tick in ticks if self.lowest <= tick <= self.highest]

    def date_ticks(self) -> list[tuple[str, str]]:
        """Days and their labels."""
        days = [self.first + timedelta(number) for number in range(1, (self.last - self.first).days - 1)]
        if len(days) < 75:
            return [(day.isoformat(), f"{day.day} {day:%b}") for day in days[2 :: 1 + len(days) // 9]]
        months = next((step for step in (1, 3, 6) if len(days) < 400 * step), 12)
        ticks = [day for day in days if day.day == 1 and (day.month - 1) % months == 0]
        return [(day.isoformat(), f"{day:%Y}" if months == 12 else f"{day:%b %Y}") for day in ticks]

    def runs(self) -> Iterator[list[Row]]:
        """The rows with an estimate, cut at long gaps."""
        run: list[Row] = []
        for row in (row for row in self.rows if row["chla_median"] > 0):
            if run and (date.fromisoformat(row["date"]) - date.fromisoformat(run[-1]["date"])).days > _LONGEST_LINK:
                yield run
                run = []
            run.append(row)
        if run:
            yield run

    def points(self, rows: Sequence[Row], column: str) -> str:
        return " ".join(f"{self.x(row['date'])},{self.y(row[column])}" for row in rows)


class Picture(NamedTuple):
    """Where a PNG lies in the store, and one panel's width over its height."""

    start: int
    size: int
    aspect: float


class Thumbnails:
    """Pictures of the median, lower and upper bound side by side. They wait in a scratch file, to save memory."""

    def __init__(self, store: IO[bytes], settings: SummarySettings) -> None:
        tail = (1 - settings.interval) / 2
        self._levels = [0.5, tail, 1 - tail]
        self._store = store

    def add(self, area: Area, values: np.ndarray) -> Picture:
        """Draw a map's distribution layers, shape (6, rows, columns)."""
        step = math.ceil(max(area.grid.shape) / _MOST_CELLS)
        blooms = area.water & has(values[-1].astype(np.uint32), Flag.POSSIBLE_SURFACE_BLOOM)
        for axis, size in enumerate(blooms.shape):  # Thinning must not lose a small bloom.
            blooms = np.logical_or.reduceat(blooms, np.arange(0, size, step), axis)
        values = values[:, ::step, ::step]
        water = area.water[::step, ::step]
        flag = values[-1].astype(np.uint32)
        # Each cell is four dots. A bloom takes all four where it hides the water, and two where it has an estimate.
        dots = _doubled(blooms & ~is_clear(flag))
        dots[::2, ::2] = dots[1::2, 1::2] = blooms
        estimates = PiecewiseLognormal(np.log(values[0]), values[1:-1])
        panels = np.hstack(estimates.quantile(self._levels))
        shades = np.where(np.tile(water, 3), colour_indices(panels, np.tile(flag, 3)), PAPER)
        image = Image.fromarray(np.where(np.tile(dots, 3), BLOOM, _doubled(shades)).astype(np.uint8))
        image.putpalette(palette())
        start = self._store.seek(0, io.SEEK_END)
        image.save(self._store, "PNG")
        return Picture(start, self._store.tell() - start, flag.shape[1] / flag.shape[0])

    def address(self, picture: Picture) -> str:
        self._store.seek(picture.start)
        return "data:image/png;base64," + base64.b64encode(self._store.read(picture.size)).decode()


def _doubled(cells: np.ndarray) -> np.ndarray:
    return cells.repeat(2, 0).repeat(2, 1)

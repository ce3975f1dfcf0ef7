"""The folder of pages: this week's list, and for each lake and site a page, its data, and a report on each year."""

import base64
import csv
import hashlib
import io
import math
import re
from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial
from itertools import islice
from operator import attrgetter, itemgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import shapely

from chla.cache import Cache, file_state, update_text
from chla.files import PAGE, PLACE_SERIES, SERIES, TRENDS, WEEK, Names, address, file_stem, scratch_beside
from chla.flags import Flag
from chla.geography import EARTH_RADIUS_M, WGS84, middle_of, on_sphere, position_label, transformer, wrapped
from chla.layers import named_thresholds
from chla.maps.colours import MapColours
from chla.maps.stored import StoredMap, grouped
from chla.maps.suffixes import QUICK_LOOK
from chla.progress import track
from chla.report.html import rendered
from chla.settings import PageSettings
from chla.summaries.observations import BLOOM
from chla.summaries.periods import span_of
from chla.summaries.places import Place
from chla.summaries.series import LEAST_YEARS, LONGEST_GAP, Row, period_table, trend_table, write_rounded
from chla.summaries.week import ACTIONS, Standing, normal_season

#: The files at the top of the folder.
MAIN_FILES = {
    "index.html": PAGE,
    "series.csv": SERIES,
    "this_week.csv": WEEK,
    "years.csv": SERIES,
    "trends.csv": TRENDS,
}
_CAUTIONS = {
    "scum_guessed": "Possible scum hides much of the water. The figure assumes a dense bloom there: it is a guess.",
    **{bit.label: bit.sentences[0] for bit in Flag},
}
_NORMAL_STEP = 10  # Days.
_OVERVIEW_ASPECT = 1.5


def write_pages(
    folder: Path,
    places: Sequence[Place],
    series: pd.DataFrame,
    composites: Sequence[StoredMap],
    astray: int,
    settings: PageSettings,
    cache: Cache,
) -> None:
    """From a series by overpass, whose pictures are drawn. `astray` counts the samples that lie in no place."""
    years = period_table(series, "year", settings, cache)
    trends = trend_table(series)
    for name, table in {"series.csv": series, "years.csv": years, "trends.csv": trends}.items():
        write_rounded(table, folder / name, MAIN_FILES[name])
    names = Names()
    stems = {one: names.claim(f"{'sites' if one.site else 'lakes'}/{file_stem(one.name)}", one.name) for one in places}
    shared = _shared_values(stems, series, trends, settings)
    rows_of = grouped(series.itertuples(), attrgetter("place"))
    years_of = grouped(years.itertuples(), attrgetter("lake", "site"))
    composites_of = grouped(composites, itemgetter("lake"))
    pictures = {name for own in series["pictures"] for name in own}
    written = set()
    standings = []

    def write(name: str, template: str, **values: object) -> None:
        update_text(folder / name, PAGE, rendered(template, **values, **shared), scratch)

    with scratch_beside(folder / "index.html") as scratch, (folder / "series.csv").open(encoding="utf-8") as file:
        lines = csv.reader(file)
        header = next(lines)
        for place, stem in track(stems.items(), "Writing pages"):
            rows = rows_of[place]
            own_years = years_of[place.lake_name, place.site]
            links = [] if place.site else _composite_links(composites_of[place.name], folder, cache)
            pictures.update(picture for _, _, picture in links)
            for year in own_years:
                # A report depends on no later year, so only the present one changes from day to day.
                span = span_of(date.fromisoformat(year.start), "year", settings.year_start)
                so_far = [row for row in rows if row.day <= span.last]
                own_links = [link for link in links if span.start <= link[1] <= span.last]
                samples = [sample for sample in place.samples if span.start <= sample.day <= span.last]
                inputs = repr((samples, own_links, shared["simulated"], [row.key for row in so_far]))
                name = f"{stem}.{span.label}.html"
                values = {"place": place, "year": year, "span": span, "rows": so_far, "composites": own_links}
                cache.value(inputs, partial(write, name, "year.html", **values), folder / name)
                written.add(folder / name)

            own_lines = io.StringIO()  # Its part of series.csv, which is quicker to copy than to format again.
            csv.writer(own_lines, lineterminator="\n").writerows([header, *islice(lines, len(rows))])
            update_text(folder / f"{stem}.csv", PLACE_SERIES, own_lines.getvalue(), scratch)
            standings.append(Standing(place, rows, shared["newest"], settings))
            write(f"{stem}.html", "lake.html", place=place, standing=standings[-1], rows=rows, years=own_years)
            written |= {folder / f"{stem}.csv", folder / f"{stem}.html"}

        standings.sort(key=lambda standing: standing.order(shared["thresholds"]))
        week = pd.DataFrame([standing.as_row(shared["newest"], settings) for standing in standings])
        write_rounded(week.assign(simulated=shared["simulated"]), folder / "this_week.csv", WEEK)
        write("index.html", "lakes.html", standings=standings, overview=_overview(places), astray=astray)

    for inner in folder / "lakes", folder / "sites":
        PAGE.remove_outdated(inner.glob("*.html"), written)
        PLACE_SERIES.remove_outdated(inner.glob("*.csv"), written)
    for path in folder.glob("pictures/*/*"):
        if "/".join(path.parts[-3:]) not in pictures and re.fullmatch(r"[0-9a-f]{32}\.(png|jpg)", path.name):
            path.unlink()


def _shared_values(
    stems: dict[Place, str], series: pd.DataFrame, trends: pd.DataFrame, settings: PageSettings
) -> dict[str, Any]:
    """What every template is given."""
    # The one script holds no user's text, and the pages' policy allows it alone, by its digest.
    script = Path(__file__).with_name("lakes.js").read_text(encoding="utf-8")
    tools = {"Chart": Chart, "date": date, "span_of": span_of, "timedelta": timedelta, "colours": MapColours()}
    constants = {"ACTIONS": ACTIONS, "BLOOM": BLOOM, "CAUTIONS": _CAUTIONS, "LEAST_YEARS": LEAST_YEARS}
    values = {
        "settings": settings,
        "newest": series["day"].max(),
        "simulated": bool(series["simulated"].any()),
        "thresholds": dict(sorted(named_thresholds(settings).items(), key=itemgetter(1))),
        "trends": {(row["lake"], row["site"]): row for row in trends.to_dict("records")},
        "hrefs": {place: address(Path(stem), Path()) for place, stem in stems.items()},
        "places_in": grouped(stems, lambda place: place.lake or place),
        "script": script,
        "script_digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return tools | constants | values


def _composite_links(composites: Sequence[StoredMap], folder: Path, cache: Cache) -> list[tuple[str, date, str]]:
    """Copy the quick looks of composites among the pictures. Returns each one's period, first day and address."""
    links = {}
    for stored in composites:
        original = stored.path.with_suffix(QUICK_LOOK)
        if original.exists() and original not in links:
            name = f"pictures/composites/{cache.key(file_state(original))}.png"
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            cache.value(name, partial((folder / name).write_bytes, original.read_bytes()), folder / name)
            # A period starts at local midnight, which in UTC may be on the day before.
            links[original] = stored["period"], (stored.time + timedelta(hours=14)).date(), name
    return list(links.values())


class Chart:
    """Local days across, in percent of any width, and mg m^-3 upward on a log scale, in pixels.

    The template draws the marks, as a matplotlib figure for each lake and year would take most of the pages' time.

    Attributes:
        rows: Those of a place's rows that lie on the chart. Likewise `samples`.
        normal: The 10 and 90% quantiles of earlier years, as the bounds of a row for every tenth day.
    """

    top = 22
    bottom = 232

    def __init__(self, first: date, last: date, rows: list[Row], samples: list[Row], also_shown: list[float]) -> None:
        self.first = first
        self.days = (last - first).days + 1
        self.rows = [row for row in rows if first <= row.day <= last]
        self.samples = [sample for sample in samples if first <= sample.day <= last]
        self.normal: list[Row] = []
        estimated = [row for row in rows if row.water]
        if estimated and self.days <= 366:
            days = [*(first + timedelta(number) for number in range(0, self.days - 1, _NORMAL_STEP)), last]
            for day, usual in normal_season(rows, estimated[-1], days).items():
                lower, median, upper = np.quantile(usual, [0.1, 0.5, 0.9])
                self.normal.append(SimpleNamespace(day=day, chla_lower=lower, chla_median=median, chla_upper=upper))
        # Over many years, single overpasses are drawn without their intervals.
        columns = ("chla_lower", "chla_upper") if self.days <= 366 else ("chla_median",)
        values = [getattr(row, name) for row in self.rows + self.normal for name in columns]
        values += [*also_shown, *(sample.chla for sample in self.samples)]
        values = [value for value in values if value > 0] or [1, 10]
        self._lowest = min(max(min(values), 0.03), 1000) / 1.3
        self._highest = max(min(max(values), 10_000) * 1.3, 3 * self._lowest)

    def x(self, day: date) -> float:
        return round(100 * ((day - self.first).days + 0.5) / self.days, 2)

    def y(self, chla: float) -> float:
        share = math.log(max(chla, self._lowest) / self._lowest) / math.log(self._highest / self._lowest)
        return round(self.bottom - (self.bottom - self.top) * min(share, 1), 1)

    def value_ticks(self) -> dict[float, float]:
        steps = (1, 2, 5) if self._highest < 300 * self._lowest else (1, 3)
        ticks = (step * 10.0**power for power in range(-2, 5) for step in steps)
        return {tick: self.y(tick) for tick in ticks if self._lowest <= tick <= self._highest}

    def months(self) -> list[date]:
        """The first day of each."""
        return np.arange(str(self.first), str(self.first + timedelta(self.days)), dtype="datetime64[M]").tolist()

    def runs(self, rows: Sequence[Row]) -> list[list[Row]]:
        """The rows with an estimate, cut at long gaps."""
        runs: list[list[Row]] = []
        for row in (row for row in rows if row.chla_median > 0):
            if not runs or (row.day - runs[-1][-1].day).days > LONGEST_GAP:
                runs.append([])
            runs[-1].append(row)
        return runs

    def points(self, rows: Sequence[Row], column: str) -> list[str]:
        return [f"{self.x(row.day)},{self.y(getattr(row, column))}" for row in rows if getattr(row, column) > 0]


def _overview(places: Sequence[Place]) -> dict[str, Any]:
    """A plain map with north up: each place's position in percent, the lakes' shores, and its width and middle."""
    longitude, latitude, radius = np.transpose([(one.longitude, one.latitude, one.radius) for one in places])
    middle = middle_of(on_sphere(longitude, latitude))

    def flat(longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
        """In m to the east and south of the middle, shape (points, 2)."""
        east = wrapped(longitude - middle[0]) * math.cos(math.radians(middle[1]))
        return EARTH_RADIUS_M * np.radians(np.column_stack([east, middle[1] - latitude]))

    centres = flat(longitude, latitude)
    least = (centres - radius[:, None]).min(axis=0)
    most = (centres + radius[:, None]).max(axis=0)
    width = 1.15 * ((most - least) * (1, _OVERVIEW_ASPECT)).max()

    def percent(points: np.ndarray) -> list:
        return (50 + 100 * (points - (least + most) / 2) * (1, _OVERVIEW_ASPECT) / width).round(2).tolist()

    shores = []
    for lake in {place.lake for place in places if place.lake and not place.site and place.radius > width / 200}:
        for ring in shapely.get_rings(shapely.get_parts(lake.coarse_outline.simplify(width / 1000))):
            degrees = transformer(lake.crs, WGS84).transform(*shapely.get_coordinates(ring).T)
            shores.append("M" + " ".join(f"{x},{y}" for x, y in percent(flat(*degrees))) + "z")
    positions = dict(zip(places, percent(centres), strict=True))
    return {"positions": positions, "shores": sorted(shores), "km": width / 1000, "middle": position_label(*middle)}

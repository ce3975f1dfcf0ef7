"""The folder of pages: this week's list, and for each lake and site a page, its data, and a report on each year."""

import base64
import csv
import hashlib
import io
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from chla.cache import Cache
from chla.files import PAGE, PLACE_SERIES, SERIES, TRENDS, WEEK, Names, Output, address, file_stem, scratch_beside
from chla.flags import Flag
from chla.layers import named_thresholds
from chla.maps.colours import MapColours
from chla.maps.stored import StoredMap
from chla.progress import track
from chla.report.html import rendered
from chla.report.lake_figures import Chart, Pictures, overview
from chla.settings import PageSettings, SeriesSettings
from chla.summaries.observations import BLOOM, Observation
from chla.summaries.periods import span_of
from chla.summaries.places import Place, Sample
from chla.summaries.series import overpass_table, period_table, write_rounded
from chla.summaries.trends import LEAST_YEARS, trend_table
from chla.summaries.week import ACTIONS, NormalSeason, Row, Standing, week_table

_TABLES = {"series.csv": SERIES, "this_week.csv": WEEK, "years.csv": SERIES, "trends.csv": TRENDS}
_RECENT_DAYS = 150  # A place's own chart starts with the month of the day this long ago.
_CAUTIONS = {
    "scum_guessed": "Possible scum hides much of the water. The figure assumes a dense bloom there: it is a guess.",
    **{bit.label: bit.sentences[0] for bit in Flag},
}


class LakePages:
    """Planned on creation, which raises if a user's file is in the way.

    Attributes:
        pictures: Each observation is to be added to these before `write`.
        series_settings: Those of the series that the pages show.
    """

    def __init__(self, folder: Path, places: Sequence[Place], settings: PageSettings, cache: Cache) -> None:
        self.index = folder / "index.html"
        self.tables = [folder / name for name in _TABLES]
        self.pictures = Pictures(folder, settings.interval, cache)
        self.series_settings = SeriesSettings(**settings.model_dump(include=set(SeriesSettings.model_fields)))
        self._settings = settings
        self._cache = cache
        self._folder = folder
        self._written: set[Path] = set()
        self._stems: dict[Place, str] = {}
        names = Names()
        for place in places:
            stem = names.claim(f"{'sites' if place.site else 'lakes'}/{file_stem(place.name)}", place.name)
            self._stems[place] = stem
            PAGE.check_replaceable(folder / f"{stem}.html")
            PLACE_SERIES.check_replaceable(folder / f"{stem}.csv")
        for name, kind in (_TABLES | {self.index.name: PAGE}).items():
            kind.check_replaceable(folder / name)

    def write(
        self,
        observations: Sequence[Observation],
        samples: Mapping[Place | None, Sequence[Sample]],
        composites: Sequence[StoredMap],
    ) -> None:
        """`observations` are by place and then by time."""
        table = overpass_table(observations, self.series_settings)
        by_year = self.series_settings.model_copy(update={"period": "year"})
        years = period_table(observations, by_year, samples, self._cache)
        trends = trend_table(table)
        for name, frame in {"series.csv": table, "years.csv": years, "trends.csv": trends}.items():
            write_rounded(frame, self._folder / name, _TABLES[name])

        newest = max(one.day for one in observations)
        shared = self._shared_values(simulated=bool(table["simulated"].any()))
        years_of = _by_names(years)
        trends_of = _by_names(trends)
        composites_of = defaultdict(list)
        for stored in composites:
            composites_of[stored["lake"]].append(stored)
        related = self._related_places()
        standings = []
        with scratch_beside(self.index) as self._scratch:
            for place, rows in track(self._rows_by_place(observations, table), "Writing pages", len(self._stems)):
                standing = Standing.of(place, rows, newest, self._settings)
                standings.append(standing)
                names = (place.lake_name, place.site)
                values = shared | {"place": place, "stem": self._stems[place], "related": related[place]}
                own_composites = [] if place.site else composites_of[place.name]
                for year in years_of[names]:
                    self._write_year(year, rows, samples[place], own_composites, values)
                values |= self._charts(rows, years_of[names], samples[place])
                values |= {"standing": standing, "years": years_of[names], "trends": trends_of[names], "newest": newest}
                self._put(f"{self._stems[place]}.html", PAGE, rendered("lake.html", **values))

            standings.sort(key=lambda standing: standing.order(list(shared["thresholds"])))
            week = week_table(standings, newest, self._settings, shared["simulated"])
            write_rounded(week, self._folder / "this_week.csv", WEEK)
            values = {"standings": standings, "trends": trends_of, "newest": newest, "astray": samples[None]}
            self._put(
                "index.html", PAGE, rendered("lakes.html", overview=overview(list(self._stems)), **values, **shared)
            )
        for folder in self._folder / "lakes", self._folder / "sites":
            PAGE.remove_outdated(folder.glob("*.html"), self._written)
            PLACE_SERIES.remove_outdated(folder.glob("*.csv"), self._written)
        self.pictures.remove_outdated()

    def _shared_values(self, simulated: bool) -> dict[str, Any]:
        # The one script holds no user's text, and the pages' policy allows it alone, by its digest.
        script = Path(__file__).with_name("lakes.js").read_text(encoding="utf-8")
        return {
            "settings": self._settings,
            "thresholds": dict(sorted(named_thresholds(self._settings).items(), key=lambda pair: pair[1])),
            "simulated": simulated,
            "hrefs": {place: address(Path(stem), Path()) for place, stem in self._stems.items()},
            "pictures": self.pictures,
            "colours": MapColours(),
            "to_date": date.fromisoformat,
            "year_of": lambda day: span_of(day, "year", self._settings.year_start),
            "script": script,
            "script_digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            "ACTIONS": ACTIONS,
            "BLOOM": BLOOM,
            "CAUTIONS": _CAUTIONS,
            "LEAST_YEARS": LEAST_YEARS,
        }

    def _related_places(self) -> dict[Place, list[Place]]:
        """Each lake's sites, and each site's lake."""
        lakes = {place.lake: place for place in self._stems if not place.site}
        related = defaultdict(list)
        for place in self._stems:
            if place.site and place.lake:
                related[place].append(lakes[place.lake])
                related[lakes[place.lake]].append(place)
        return related

    def _rows_by_place(
        self, observations: Sequence[Observation], table: pd.DataFrame
    ) -> Iterator[tuple[Place, list[Row]]]:
        """Yield each place with its rows, and write its part of series.csv on the way."""
        observations_of = defaultdict(list)
        for one in observations:
            observations_of[one.place].append(one)
        columns = list(table)
        records = (dict(zip(columns, row, strict=True)) for row in table.itertuples(index=False, name=None))
        with (self._folder / "series.csv").open(encoding="utf-8", newline="") as file:
            lines = csv.reader(file)
            header = next(lines)
            for place, stem in self._stems.items():
                own = observations_of[place]
                text = io.StringIO()
                csv.writer(text, lineterminator="\n").writerows([header, *islice(lines, len(own))])
                self._put(f"{stem}.csv", PLACE_SERIES, text.getvalue())
                yield place, [next(records) | {"observation": one, "day": one.day} for one in own]

    def _write_year(
        self,
        year: Row,
        rows: Sequence[Row],
        samples: Sequence[Sample],
        composites: Sequence[StoredMap],
        values: dict[str, Any],
    ) -> None:
        """A report depends on no later year, so only the present one changes from day to day."""
        span = values["year_of"](date.fromisoformat(year["start"]))
        rows = [row for row in rows if row["day"] <= span.last]
        samples = [sample for sample in samples if span.start <= sample.day <= span.last]
        # A period starts at local midnight, which in UTC may be on the day before.
        starts = {stored: (stored.time + timedelta(hours=14)).date() for stored in composites}
        links = [
            (stored["period"], start, self.pictures.copy_of(stored))
            for stored, start in starts.items()
            if span.start <= start <= span.last
        ]
        name = f"{values['stem']}.{span.label}.html"
        inputs = [repr((samples, links, values["simulated"])), *(row["observation"].key for row in rows)]
        self._written.add(self._folder / name)
        if not self._cache.is_current(self._folder / name, *inputs):
            chart = Chart(span.start, span.last, rows, samples, self._settings.threshold, NormalSeason(rows))
            self._put(name, PAGE, rendered("year.html", year=year, span=span, chart=chart, composites=links, **values))
            self._cache.record(self._folder / name, *inputs)

    def _charts(self, rows: Sequence[Row], years: Sequence[Row], samples: Sequence[Sample]) -> dict[str, Any]:
        """What a place's own page shows beside its standing."""
        thresholds = self._settings.threshold
        values: dict[str, Any] = {"last_samples": [sample for sample in samples if sample.day == samples[-1].day]}
        if not rows:
            return values
        start = max(rows[-1]["day"] - timedelta(_RECENT_DAYS), rows[0]["day"]).replace(day=1)
        last = span_of(rows[-1]["day"], "month").last
        values["recent"] = Chart(start, last, rows, samples, thresholds, NormalSeason(rows))
        bounds = [year[name] for year in years for name in ("chla_lower", "chla_upper", "samples_mean")]
        first = date.fromisoformat(years[0]["start"])
        last = date.fromisoformat(years[-1]["end"])
        return values | {"whole": Chart(first, last, rows, [], [*thresholds, *bounds])}

    def _put(self, name: str, kind: Output, text: str) -> None:
        """All files share one scratch folder, as making one for each would take longer than writing them."""
        path = self._folder / name
        path.parent.mkdir(exist_ok=True)
        (self._scratch / "file").write_text(text, encoding="utf-8", newline="")
        kind.put(self._scratch / "file", path)
        self._written.add(path)


def _by_names(table: pd.DataFrame) -> dict[tuple[str, str], list[Row]]:
    """A table's rows by lake and site."""
    rows: dict[tuple[str, str], list[Any]] = defaultdict(list)
    for row in table.to_dict("records"):
        rows[row["lake"], row["site"]].append(row)
    return rows

"""The folder of pages: this week's list, and for each lake and site a page, its data, and a report on each year."""

import base64
import csv
import hashlib
import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import islice
from operator import itemgetter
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
from chla.summaries.places import Place
from chla.summaries.series import overpass_table, period_table, write_rounded
from chla.summaries.trends import LEAST_YEARS, trend_table
from chla.summaries.week import ACTIONS, Row, Standing, week_table

_TABLES = {"series.csv": SERIES, "this_week.csv": WEEK, "years.csv": SERIES, "trends.csv": TRENDS}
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

    def write(self, observations: Sequence[Observation], composites: Sequence[StoredMap], astray: int) -> None:
        """`observations` are by place and then by time. `astray` counts the samples that lie in no place."""
        table = overpass_table(observations, self.series_settings)
        years = period_table(observations, self.series_settings.model_copy(update={"period": "year"}), self._cache)
        trends = trend_table(table)
        for name, frame in {"series.csv": table, "years.csv": years, "trends.csv": trends}.items():
            write_rounded(frame, self._folder / name, _TABLES[name])
        newest = max(one.day for one in observations)
        simulated = bool(table["simulated"].any())
        years_of = _grouped(years.to_dict("records"), itemgetter("lake", "site"))
        composites_of = _grouped(composites, itemgetter("lake"))
        shared: dict[str, Any] = self._shared_values() | {"newest": newest, "simulated": simulated}
        shared["trends"] = {(row["lake"], row["site"]): row for row in trends.to_dict("records")}
        standings = []
        with scratch_beside(self.index) as self._scratch:
            for place, rows in track(self._rows_by_place(observations, table), "Writing pages", len(self._stems)):
                standings.append(Standing.of(place, rows, newest, self._settings))
                own_years = years_of[place.lake_name, place.site]
                for year in own_years:
                    self._write_year(place, year, rows, [] if place.site else composites_of[place.name], shared)
                text = rendered("lake.html", place=place, standing=standings[-1], rows=rows, years=own_years, **shared)
                self._put(f"{self._stems[place]}.html", PAGE, text)
            standings.sort(key=lambda standing: standing.order(list(shared["thresholds"])))
            write_rounded(
                week_table(standings, newest, self._settings, simulated), self._folder / "this_week.csv", WEEK
            )
            text = rendered(
                "lakes.html", standings=standings, overview=overview(list(self._stems)), astray=astray, **shared
            )
            self._put("index.html", PAGE, text)
        for folder in self._folder / "lakes", self._folder / "sites":
            PAGE.remove_outdated(folder.glob("*.html"), self._written)
            PLACE_SERIES.remove_outdated(folder.glob("*.csv"), self._written)
        self.pictures.remove_outdated()

    def _shared_values(self) -> dict[str, Any]:
        # The one script holds no user's text, and the pages' policy allows it alone, by its digest.
        script = Path(__file__).with_name("lakes.js").read_text(encoding="utf-8")
        return {
            "settings": self._settings,
            "thresholds": dict(sorted(named_thresholds(self._settings).items(), key=itemgetter(1))),
            "hrefs": {place: address(Path(stem), Path()) for place, stem in self._stems.items()},
            "places_in": _grouped(self._stems, lambda place: place.lake or place),
            "pictures": self.pictures,
            "colours": MapColours(),
            "script": script,
            "script_digest": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            **{tool.__name__: tool for tool in (Chart, date, span_of, timedelta)},
            "ACTIONS": ACTIONS,
            "BLOOM": BLOOM,
            "CAUTIONS": _CAUTIONS,
            "LEAST_YEARS": LEAST_YEARS,
        }

    def _rows_by_place(
        self, observations: Sequence[Observation], table: pd.DataFrame
    ) -> Iterator[tuple[Place, list[Row]]]:
        """Yield each place with its rows, and write its part of series.csv on the way."""
        observations_of = _grouped(observations, lambda one: one.place)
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
        self, place: Place, year: Row, rows: Sequence[Row], composites: Sequence[StoredMap], shared: dict[str, Any]
    ) -> None:
        """A report depends on no later year, so only the present one changes from day to day."""
        span = span_of(date.fromisoformat(year["start"]), "year", self._settings.year_start)
        rows = [row for row in rows if row["day"] <= span.last]
        samples = [sample for sample in place.samples if span.start <= sample.day <= span.last]
        # A period starts at local midnight, which in UTC may be on the day before.
        starts = {stored: (stored.time + timedelta(hours=14)).date() for stored in composites}
        links = [
            (stored["period"], start, self.pictures.copy_of(stored))
            for stored, start in starts.items()
            if span.start <= start <= span.last
        ]
        name = f"{self._stems[place]}.{span.label}.html"
        inputs = [repr((samples, links, shared["simulated"])), *(row["observation"].key for row in rows)]
        self._written.add(self._folder / name)
        if not self._cache.is_current(self._folder / name, *inputs):
            text = rendered("year.html", place=place, year=year, span=span, rows=rows, composites=links, **shared)
            self._put(name, PAGE, text)
            self._cache.record(self._folder / name, *inputs)

    def _put(self, name: str, kind: Output, text: str) -> None:
        """All files share one scratch folder, as making one for each would take longer than writing them."""
        path = self._folder / name
        path.parent.mkdir(exist_ok=True)
        (self._scratch / "file").write_text(text, encoding="utf-8", newline="")
        kind.put(self._scratch / "file", path)
        self._written.add(path)


def _grouped(items: Iterable[Any], key: Callable[[Any], object]) -> dict[Any, list]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups

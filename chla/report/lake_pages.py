"""The pages to browse: an index that ranks lakes and sites, and a page for each."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chla.files import PAGE, Names, address, file_stem
from chla.layers import named_thresholds
from chla.maps import colours
from chla.progress import track
from chla.report import wording
from chla.report.html import write_page
from chla.report.series_chart import Chart
from chla.report.thumbnails import Picture, Thumbnails
from chla.settings import PageSettings
from chla.summaries.observations import BLOOM, Observation
from chla.summaries.periods import local_zones, span_of
from chla.summaries.places import Place
from chla.summaries.ranking import Row, Standing, ranked


class LakePages:
    """Planned on creation, which raises if a user's file is in the way."""

    def __init__(self, folder: Path, places: Sequence[Place], settings: PageSettings) -> None:
        self.index, self._settings = folder / "index.html", settings
        self._folder, self._pages = folder.resolve(), dict[Place, Path]()
        names = Names()
        for place in places:
            name = names.claim(f"{'sites' if place.site else 'lakes'}/{file_stem(place.name)}", place.name)
            self._pages[place] = self._folder / f"{name}.html"
        for path in [self.index, *self._pages.values()]:
            PAGE.check_replaceable(path)

    def write(
        self,
        observations: Sequence[Observation],
        table: pd.DataFrame,
        pictures: Mapping[Observation, Picture],
        thumbnails: Thumbnails,
        samples: pd.DataFrame | None,
    ) -> None:
        """`table` has a row for each of `observations`, which are by place and then by time."""
        settings, newest, numbers = self._settings, date.fromisoformat(table["date"].max()), defaultdict(list)
        for number, one in enumerate(observations):
            numbers[one.place].append(number)
        thresholds = dict(sorted(named_thresholds(settings).items(), key=lambda pair: pair[1]))
        shared = {
            "settings": settings,
            "thresholds": thresholds,
            "newest": newest,
            "simulated": table["simulated"].any(),
            "BLOOM": BLOOM,
            "words": wording,
            **_script(),
        }
        standings, samples_at = [], _samples_by_place(self._pages, samples)
        for place, path in track(self._pages.items(), "Writing pages"):
            own = numbers[place]
            rows: list[Any] = table.iloc[own].to_dict("records")
            for row, one in zip(rows, (observations[number] for number in own), strict=True):
                row["anchor"] = f"{one.time:%Y%m%dT%H%M%S}-{row['platform'][:3]}"
                row["href"], row["picture"] = address(one.maps[0].path.resolve(), path.parent), pictures.get(one)
                row["is_calibrated"] = one.maps[0]["model_origin"] == "calibrated"
            standing = Standing.of(place, rows, newest, settings.stale_days)
            standings.append(standing)
            values = self._lake_values(rows, samples_at.get(place, []))
            write_page(path, PAGE, "lake.html", standing=standing, thumbnails=thumbnails, **values, **shared)
        write_page(
            self.index,
            PAGE,
            "lakes.html",
            standings=ranked(standings, [f"p_{name}" for name in thresholds]),
            hrefs={place: address(path, self._folder) for place, path in self._pages.items()},
            **shared,
        )
        for kind in "lakes", "sites":
            PAGE.remove_outdated((self._folder / kind).glob("*.html"), set(self._pages.values()))

    def _lake_values(self, rows: Sequence[Row], samples: Sequence[Row]) -> dict[str, Any]:
        def year_of(row: Row) -> str:
            return span_of(date.fromisoformat(row["date"]), "year", self._settings.year_start).label

        years, thresholds = defaultdict(list), self._settings.threshold
        for row in rows:
            years[year_of(row)].append(row)
        last_sample = max(samples, key=lambda sample: (sample["date"], sample["chla"]), default=None)
        # Decades of samples would squeeze the overpasses into a corner.
        samples = [sample for sample in samples if year_of(sample) in years]
        return {
            "whole": Chart.of(rows, samples, thresholds) if rows else None,
            "years": {
                year.replace("_", " to "): Chart.of(own, [one for one in samples if year_of(one) == year], thresholds)
                for year, own in reversed(years.items())
            },
            "last_sample": last_sample,
            "processors": sorted({row["processor"] for row in rows}),
            "models": {row["model"]: row["is_calibrated"] for row in rows},
            "key": _key(),
        }


def _samples_by_place(places: Iterable[Place], samples: pd.DataFrame | None) -> dict[Place, list[Row]]:
    if samples is None:
        return {}
    positions = samples[["lon", "lat"]].to_numpy()
    times = zip(samples["time"], local_zones(positions.tolist(), None), strict=True)
    days = [time.astimezone(zone).date().isoformat() for time, zone in times]
    rows = samples[["chla", "chla_below_limit", "site"]].assign(date=days).to_dict("records")
    return {place: list(compress(rows, place.holds(*positions.T))) for place in places}


@cache
def _script() -> dict[str, str]:
    """The one script, which holds no user's text, and the digest by which the page's policy allows it alone."""
    text = Path(__file__).with_name("lakes.js").read_text(encoding="utf-8")
    return {"script": text, "script_digest": base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}


@cache
def _key() -> dict[str, Any]:
    def css(index: int) -> str:
        return "#" + colours.palette()[3 * index : 3 * index + 3].hex()

    return {
        "scale": ", ".join(css(round(shade)) for shade in np.linspace(0, colours.SHADES - 1, 13)),
        "ticks": {tick: 100 * float(colours.along_scale(np.array(tick))) for tick in colours.TICKS},
        "legend": {label: css(index) for label, index in colours.LEGEND.items()},
    }

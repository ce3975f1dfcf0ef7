"""The pages to browse: an index that ranks lakes and sites, and a page for each."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chla.files import PAGE, Names, address, file_stem
from chla.flags import Flag
from chla.layers import named_thresholds
from chla.maps import colours
from chla.progress import track
from chla.report.html import write_page
from chla.report.lake_figures import Chart, Picture, Row, Thumbnails
from chla.settings import PageSettings
from chla.summaries.observations import BLOOM, Observation
from chla.summaries.periods import local_zones, span_of
from chla.summaries.places import Place, points_near

_CLEARING_SHARE = 0.75  # A look at less of a lake may have missed the scum that an earlier one saw.
_ON_THE_BANK_M = 300.0  # Samples from a jetty may lie just outside an outline.


class Words:
    """Numbers and flags as the pages put them, for a reader who has not seen the manual."""

    CAUTIONS: Mapping[str, str] = {
        "scum_guessed": "Possible scum hides much of the water. The figure assumes a dense bloom there: it is a guess.",
        **{bit.label: bit.sentences[0] for bit in Flag},
    }
    REASONS: Mapping[str, str] = {
        "masked_by_user": "masked",
        "no_reflectance": "a failed measurement",
        "bad_measurement": "a failed measurement",
        "glint": "sun glint",
        "outside_swath": "outside the scene",
        "outside_lake": "outside the mapped outline",
    }

    def amount(self, value: float) -> str:
        """Two digits, which is all that an estimate holds."""
        return np.format_float_positional(value, 2, fractional=False, trim="-")

    def chance(self, probability: float) -> str:
        """Tails are extrapolated, so nothing is called certain."""
        return "under 1%" if probability < 0.005 else "over 99%" if probability >= 0.995 else f"{probability:.0%}"

    def reason(self, label: str) -> str:
        """Why cells were blank, from the label of their flag."""
        return self.REASONS.get(label, label)

    def cautions(self, labels: str) -> str:
        return ", ".join(labels.split()).replace("_", " ")


@dataclass(frozen=True)
class Standing:
    """Where a place stands now. Ages are in days before the newest map of all.

    Attributes:
        latest: The last row with an estimate.
        hidden_since: The overpasses after that.
        is_all_shore: Whether no overpass had shore-free water to estimate it from.
        last_bloom: The last row with a possible surface bloom.
        is_blooming: Whether that one is recent, and no good look on a later day has found it gone.
    """

    place: Place
    latest: Row | None
    age: int | None
    is_current: bool
    hidden_since: Sequence[Row]
    is_all_shore: bool
    last_bloom: Row | None
    is_bloom_recent: bool
    is_blooming: bool

    @classmethod
    def of(cls, place: Place, rows: Sequence[Row], newest: date, stale_days: int) -> "Standing":
        """From the place's rows, in time order."""

        def age_of(row: Row) -> int:
            return (newest - date.fromisoformat(row["date"])).days

        last = max((index for index, row in enumerate(rows) if row["chla_median"] > 0), default=-1)
        latest = rows[last] if last >= 0 else None
        bloom = next((row for row in reversed(rows) if row["status"] == BLOOM), None)
        is_recent = bool(bloom and age_of(bloom) <= stale_days)
        is_gone = bloom and any(row["date"] > bloom["date"] and row["share_seen"] >= _CLEARING_SHARE for row in rows)
        return cls(
            place=place,
            latest=latest,
            age=age_of(latest) if latest else None,
            is_current=bool(latest and age_of(latest) <= stale_days),
            hidden_since=rows[last + 1 :],
            is_all_shore=bool(rows) and not any(row["is_shore_free"] for row in rows),
            last_bloom=bloom,
            is_bloom_recent=is_recent,
            is_blooming=is_recent and not is_gone,
        )

    @property
    def has_sound_estimate(self) -> bool:
        """An estimate that cannot carry a class cannot carry a rank either."""
        return bool(self.is_current and self.latest and self.latest["trophic_class"])

    @property
    def is_ranked(self) -> bool:
        return self.has_sound_estimate or self.is_blooming

    def order(self, thresholds: Iterable[str]) -> tuple:
        """Possible surface blooms, then sound estimates by their chance of each threshold, then the rest."""
        row = self.latest or {"chla_median": 0}
        # Whole percentages, as shown, so that the next threshold decides between lakes that are sure to exceed one.
        chances = [-round(100 * row[f"p_{name}"]) for name in thresholds if self.has_sound_estimate]
        median = row["chla_median"] if row.get("trophic_class") else 0
        return not self.is_blooming, not self.has_sound_estimate, chances, -median, self.place.name


class LakePages:
    """Planned on creation, which raises if a user's file is in the way."""

    def __init__(self, folder: Path, places: Sequence[Place], settings: PageSettings) -> None:
        self.index = folder / "index.html"
        self._settings = settings
        self._folder = folder.resolve()
        self._pages: dict[Place, Path] = {}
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
        pictures: Mapping[Observation, Picture | None],
        thumbnails: Thumbnails,
        samples: pd.DataFrame | None,
    ) -> None:
        """`table` has a row for each of `observations`, which are by place and then by time."""
        settings = self._settings
        newest = date.fromisoformat(table["date"].max())
        numbers = defaultdict(list)
        for number, one in enumerate(observations):
            numbers[one.place].append(number)
        thresholds = dict(sorted(named_thresholds(settings).items(), key=lambda pair: pair[1]))
        shared = {
            "settings": settings,
            "thresholds": thresholds,
            "newest": newest,
            "simulated": table["simulated"].any(),
            "BLOOM": BLOOM,
            "words": Words(),
            **_script(),
        }
        standings = []
        samples_at = {} if samples is None else _samples_by_place(list(self._pages), samples)
        for place, path in track(self._pages.items(), "Writing pages"):
            own = numbers[place]
            rows: list[Any] = table.iloc[own].to_dict("records")
            for row, one in zip(rows, (observations[number] for number in own), strict=True):
                row["anchor"] = f"{one.time:%Y%m%dT%H%M%S}-{row['platform'][:3]}"
                row["href"] = address(one.maps[0].path.resolve(), path.parent)
                row["picture"] = pictures[one]
                row["is_shore_free"] = one.is_shore_free
                row["is_calibrated"] = one.maps[0]["model_origin"] == "calibrated"
            standing = Standing.of(place, rows, newest, settings.stale_days)
            standings.append(standing)
            values = self._lake_values(rows, samples_at.get(place, []))
            write_page(path, PAGE, "lake.html", standing=standing, thumbnails=thumbnails, **values, **shared)
        write_page(
            self.index,
            PAGE,
            "lakes.html",
            standings=sorted(standings, key=lambda standing: standing.order(thresholds)),
            hrefs={place: address(path, self._folder) for place, path in self._pages.items()},
            **shared,
        )
        for kind in "lakes", "sites":
            PAGE.remove_outdated((self._folder / kind).glob("*.html"), set(self._pages.values()))

    def _lake_values(self, rows: Sequence[Row], samples: Sequence[Row]) -> dict[str, Any]:
        def year_of(row: Row) -> str:
            return span_of(date.fromisoformat(row["date"]), "year", self._settings.year_start).label

        thresholds = self._settings.threshold
        years = defaultdict(list)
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


def _samples_by_place(places: Sequence[Place], samples: pd.DataFrame) -> dict[Place, list[Row]]:
    positions = samples[["lon", "lat"]].to_numpy()
    times = zip(samples["time"], local_zones(positions.tolist(), None), strict=True)
    days = [time.astimezone(zone).date().isoformat() for time, zone in times]
    rows = samples[["chla", "chla_below_limit", "site"]].assign(date=days).to_dict("records")
    by_place = defaultdict(list)
    for place, number, _ in points_near(places, positions[:, 0], positions[:, 1], _ON_THE_BANK_M):
        by_place[place].append(rows[number])
    return by_place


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

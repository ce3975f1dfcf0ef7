"""This week: what to do at each place, how it has changed, and how it compares with its normal season."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from chla.layers import CYANOBACTERIA_INDEX, named_thresholds
from chla.settings import PageSettings
from chla.summaries.observations import BLOOM
from chla.summaries.places import Place

#: A row of a series by overpass, with its `observation` and that one's `day`.
Row = Mapping[str, Any]
ACTIONS = ("warn", "sample", "unknown", "none")  # The most pressing comes first.

_CLEARING_SHARE = 0.75  # A look at less of a lake may have missed the scum that an earlier one saw.
_LAST_WEEK = range(4, 15)  # Days back.
_CLEAR_SCORE = 1.645  # Errors alone give a larger change one time in ten.
_YEAR_DAYS = 365.25
_SEASON_DAYS = 15  # Each side of a date.
_LEAST_YEARS = 3
_LEAST_VALUES = 10


class NormalSeason:
    """What earlier years gave at each time of year, with the processor and model of the last row."""

    def __init__(self, rows: Sequence[Row]) -> None:
        estimated = [row for row in rows if row["chla_median"] > 0]
        alike = [row for row in estimated if _are_comparable(row, estimated[-1])]
        self._days = np.array([row["day"].toordinal() for row in alike])
        self._medians = np.array([row["chla_median"] for row in alike])

    def around(self, day: date) -> np.ndarray:
        """The estimates of earlier years near this date, in mg m^-3. It is empty if they are too few."""
        before = day.toordinal() - self._days
        years = np.rint(before / _YEAR_DAYS)
        is_near = (years >= 1) & (np.abs(before - years * _YEAR_DAYS) <= _SEASON_DAYS)
        is_enough = len(set(years[is_near])) >= _LEAST_YEARS and is_near.sum() >= _LEAST_VALUES
        return self._medians[is_near & is_enough]


@dataclass(frozen=True)
class Standing:
    """Where a place stands on the day of the newest map of all.

    Attributes:
        latest: The last row with an estimate. Of two on one day, it is the one that saw more.
        is_sound: Whether that one is recent, and can carry a class. Only then does it decide anything.
        hidden_since: The overpasses after that.
        scum: The last row with a possible surface bloom, if it is recent.
        comparisons: The columns `change`, `change_percent`, `season` and `season_percentile`.
    """

    place: Place
    action: str
    reason: str
    latest: Row | None
    is_sound: bool
    hidden_since: Sequence[Row]
    scum: Row | None
    comparisons: dict[str, Any]

    @classmethod
    def of(cls, place: Place, rows: Sequence[Row], newest: date, settings: PageSettings) -> "Standing":
        """From the place's rows, in time order."""
        recent = [row for row in rows if (newest - row["day"]).days <= settings.stale_days]
        estimated = [row for row in rows if row["chla_median"] > 0]
        latest = max(estimated, key=lambda row: (row["day"], row["share_seen"]), default=None)
        is_current = any(row is latest for row in recent)
        sound = latest if latest and is_current and latest["trophic_class"] else None
        # A cell or two give no bloom status, but they are still a reason to look.
        flagged = [row for row in recent if row["bloom_area_km2"]]
        scum = max(flagged, key=lambda row: (row["status"] == BLOOM, row["time"]), default=None)

        action, reason = _by_chance(sound, settings) if sound else ("unknown", _why_unknown(rows, latest, is_current))
        if scum:
            is_gone = any(row["day"] > scum["day"] and row["share_seen"] >= _CLEARING_SHARE for row in recent)
            finding = f"{BLOOM if scum['status'] == BLOOM else 'a speck of possible scum'} on {scum['day']}"
            reason = f"{finding}{', not found on a later day' * is_gone}; {reason}"
            action = "warn" if action == "warn" else "sample"
        hidden_since = [row for row in rows if not latest or row["day"] > latest["day"]]
        comparisons = _change(sound, estimated) | _season(sound, rows) if sound else {}
        return cls(place, action, reason, latest, bool(sound), hidden_since, scum, comparisons)

    def order(self, thresholds: Sequence[str]) -> tuple:
        """By action. Within one, possible scum comes first, then the chance of each threshold decides."""
        row = self.latest or {}
        # Whole percentages, as shown, so that the next threshold decides between lakes that are sure to exceed one.
        chances = [-round(100 * row[f"p_{name}"]) for name in thresholds if self.is_sound]
        median = row["chla_median"] if row.get("trophic_class") else 0
        return ACTIONS.index(self.action), not self.scum, not self.is_sound, chances, -median, self.place.name


def week_table(standings: Sequence[Standing], newest: date, settings: PageSettings, simulated: bool) -> pd.DataFrame:
    """A row for each place. It has figures only where they are sound."""
    chances = [f"p_{name}" for name in named_thresholds(settings)]
    figures = ["chla_median", "chla_lower", "chla_upper", *chances, CYANOBACTERIA_INDEX, "share_seen", "caution"]
    comparisons = ["change", "change_percent", "season", "season_percentile"]
    return pd.DataFrame(
        {
            "lake": one.place.lake_name,
            "site": one.place.site,
            "action": one.action,
            "reason": one.reason,
            "as_of": newest.isoformat(),
            "last_seen": one.latest and one.latest["date"],
            **{name: one.latest[name] if one.latest and one.is_sound else np.nan for name in figures},
            **{name: one.comparisons.get(name, np.nan) for name in comparisons},
            "bloom_area_km2": one.scum["bloom_area_km2"] if one.scum else np.nan,
            "lat": one.place.latitude,
            "lon": one.place.longitude,
            "simulated": simulated,
        }
        for one in standings
    )


def _by_chance(row: Row, settings: PageSettings) -> tuple[str, str]:
    """An action and its reason."""
    limits = {threshold: f"p_{name}" for name, threshold in named_thresholds(settings).items()}
    if not limits:
        return "unknown", "no threshold is set"
    for action, limit, chance in ("warn", max(limits), settings.warn_at), ("sample", min(limits), settings.sample_at):
        if row[limits[limit]] >= chance:
            return action, f"at least {100 * chance:g}% likely to be above {limit:g}"
    return "none", f"under {100 * settings.sample_at:g}% likely to be above {min(limits):g}"


def _why_unknown(rows: Sequence[Row], latest: Row | None, is_current: bool) -> str:
    if latest:
        return "the estimate is too doubtful" if is_current else f"not seen since {latest['day']}"
    if not rows:
        return "no map covers it"
    return "never seen well enough" if any(row["observation"].is_shore_free for row in rows) else "too near the shore"


def _are_comparable(row: Row, other: Row) -> bool:
    return row["processor"] == other["processor"] and row["model"] == other["model"]


def _change(latest: Row, estimated: Sequence[Row]) -> dict[str, Any]:
    """Against the estimate that is nearest to a week earlier."""
    gaps = [((latest["day"] - row["day"]).days, row) for row in estimated]
    earlier = [(days, row) for days, row in gaps if days in _LAST_WEEK and row["trophic_class"]]
    earlier = [(days, row) for days, row in earlier if _are_comparable(row, latest)]
    if not earlier:
        return {}
    days, row = min(earlier, key=lambda pair: (abs(pair[0] - 7), -pair[1]["share_seen"]))
    score = latest["observation"].mean.change_score(row["observation"].mean, days)
    change = "up" if score > _CLEAR_SCORE else "down" if score < -_CLEAR_SCORE else "no clear change"
    return {"change": change, "change_percent": round(100 * (latest["chla_median"] / row["chla_median"] - 1))}


def _season(latest: Row, rows: Sequence[Row]) -> dict[str, Any]:
    usual = NormalSeason(rows).around(latest["day"])
    if not len(usual):
        return {}
    percentile = round(50 * np.mean(np.sign(latest["chla_median"] - usual) + 1))
    season = "unusually high" if percentile > 90 else "unusually low" if percentile < 10 else "usual"
    return {"season": season, "season_percentile": percentile}

"""This week: what to do at each place, how it has changed, and how it compares with its normal season."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

import numpy as np

from chla.layers import CYANOBACTERIA_INDEX, named_thresholds
from chla.settings import PageSettings
from chla.summaries.error_model import WaterEstimate
from chla.summaries.observations import BLOOM
from chla.summaries.places import Place
from chla.summaries.series import Row

ACTIONS = ("warn", "sample", "unknown", "none")  # The most pressing comes first.

_CLEARING_SHARE = 0.75  # A look at less of a lake may have missed the bloom that an earlier one saw.
_LAST_WEEK = range(4, 15)  # Days back.
_CLEAR_SCORE = 1.645  # Errors alone give a larger change one time in ten.
_YEAR_DAYS = 365.25
_SEASON_DAYS = 15  # Each side of a date.
_LEAST_YEARS = 3
_LEAST_VALUES = 10


class Standing:
    """Where a place stands on the day of the `newest` map of all, from its rows in time order.

    Attributes:
        latest: The last row with an estimate. Of two on one day, it is the sound one, or that of more water.
        is_sound: Whether that one is recent, and can carry a class. Only then does it decide anything.
        hidden_since: The overpasses after that.
        warned: A recent row that called for a warning, if only glimpses or doubtful estimates speak against it.
        scum: The last row with a possible surface bloom, if it is recent.
        comparisons: The columns on the change and the season, where they are known.
    """

    def __init__(self, place: Place, rows: Sequence[Row], newest: date, settings: PageSettings) -> None:
        recent = [row for row in rows if (newest - row.day).days <= settings.stale_days]
        latest: Row = max((row for row in rows if row.water), key=_merit, default=None)
        is_current = any(row is latest for row in recent)
        self.place = place
        self.latest = latest
        self.is_sound = is_current and bool(latest.trophic_class)
        self.hidden_since = [row for row in rows if not latest or row.day > latest.day]
        self.comparisons = _change(latest, rows) | _season(latest, rows) if self.is_sound else {}
        self.action = "unknown"
        if self.is_sound:
            self.action, self.reason = _by_chance(latest, settings)
        elif latest:
            self.reason = "the estimate is too doubtful" if is_current else f"not seen since {latest.day}"
        elif rows:
            self.reason = "never seen well enough" if any(row.is_shore_free for row in rows) else "too near the shore"
        else:
            self.reason = "no map covers it"

        self.warned = None if self.action == "warn" else _unlifted_warning(recent, settings)
        if self.warned:
            self.action = "sample"
            self.reason = f"a warning on {self.warned.day}, and no clear view since; {self.reason}"

        # A cell or two give no bloom status, but they are still a reason to look.
        flagged = [row for row in recent if row.bloom_area_km2]
        scum = self.scum = max(flagged, key=lambda row: (row.status == BLOOM, row.time), default=None)
        if scum:
            finding = f"{BLOOM if scum.status == BLOOM else 'a speck of possible scum'} on {scum.day}"
            if any(row.day > flagged[-1].day and row.share_seen >= _CLEARING_SHARE for row in recent):
                finding += ", not found on a later day"
            self.reason = f"{finding}; {self.reason}"
            self.action = "warn" if self.action == "warn" else "sample"

    def order(self, thresholds: Iterable[str]) -> tuple:
        """By action. Within one, possible scum comes first, then the chance of each threshold decides."""
        # Whole percentages, as shown, so that the next threshold decides between lakes that are sure to exceed one.
        chances = [-round(100 * getattr(self.latest, f"p_{name}")) for name in thresholds if self.is_sound]
        median = self.latest.chla_median if self.latest and self.latest.trophic_class else 0
        return ACTIONS.index(self.action), not self.scum, not self.is_sound, chances, -median, self.place.name

    def as_row(self, newest: date, settings: PageSettings) -> dict[str, Any]:
        """For this week's list. It has figures only if they are sound."""
        chances = [f"p_{name}" for name in named_thresholds(settings)]
        figures = ["chla_median", "chla_lower", "chla_upper", *chances, CYANOBACTERIA_INDEX, "share_seen", "caution"]
        comparisons = ["compared_with", "change", "change_percent", "season", "season_percentile"]
        return {
            "lake": self.place.lake_name,
            "site": self.place.site,
            "action": self.action,
            "reason": self.reason,
            "as_of": newest.isoformat(),
            "last_seen": self.latest and self.latest.date,
            **{name: getattr(self.latest, name) if self.is_sound else np.nan for name in figures},
            **{name: self.comparisons.get(name, np.nan) for name in comparisons},
            "bloom_area_km2": self.scum.bloom_area_km2 if self.scum else np.nan,
            "lat": self.place.latitude,
            "lon": self.place.longitude,
        }


def _merit(row: Row) -> tuple:
    """By area and not by the share seen, which leaves out scum that was masked."""
    return row.day, bool(row.trophic_class), row.area_km2, row.chla_median


def _unlifted_warning(recent: Sequence[Row], settings: PageSettings) -> Row:
    sound = [row for row in recent if row.trophic_class]
    for row in sorted(sound, key=_merit, reverse=True):
        if _by_chance(row, settings)[0] == "warn":
            return row
        if row.share_seen >= _CLEARING_SHARE:
            break
    return None


def _by_chance(row: Row, settings: PageSettings) -> tuple[str, str]:
    """An action and its reason."""
    chances = {limit: getattr(row, f"p_{name}") for name, limit in named_thresholds(settings).items()}
    if not chances:
        return "unknown", "no threshold is set"
    if chances[max(chances)] >= settings.warn_at:
        return "warn", f"at least {100 * settings.warn_at:g}% likely to be above {max(chances):g}"
    if chances[min(chances)] >= settings.sample_at:
        return "sample", f"at least {100 * settings.sample_at:g}% likely to be above {min(chances):g}"
    return "none", f"under {100 * settings.sample_at:g}% likely to be above {min(chances):g}"


def _comparable(rows: Sequence[Row], latest: Row) -> list[Row]:
    """Those with an estimate by the same processor and model."""
    return [row for row in rows if row.water and row.processor == latest.processor and row.model == latest.model]


def _change(latest: Row, rows: Sequence[Row]) -> dict[str, Any]:
    """Against the estimate that is nearest to a week earlier."""
    classed = [row for row in _comparable(rows, latest) if row.trophic_class]
    earlier = [row for row in classed if (latest.day - row.day).days in _LAST_WEEK]
    if not earlier:
        return {}
    before = min(earlier, key=lambda row: (abs((latest.day - row.day).days - 7), -row.area_km2))
    score = WaterEstimate.unpacked([before.water, latest.water]).change_score((latest.day - before.day).days)
    change = "up" if score > _CLEAR_SCORE else "down" if score < -_CLEAR_SCORE else "no clear change"
    percent = round(100 * (latest.chla_median / before.chla_median - 1))
    return {"compared_with": before.date, "change": change, "change_percent": percent}


def _season(latest: Row, rows: Sequence[Row]) -> dict[str, Any]:
    usual = normal_season(rows, latest, [latest.day]).get(latest.day)
    if usual is None:
        return {}
    percentile = round(50 * np.mean(np.sign(latest.chla_median - usual) + 1))
    season = "unusually high" if percentile > 90 else "unusually low" if percentile < 10 else "usual"
    return {"season": season, "season_percentile": percentile}


def normal_season(rows: Sequence[Row], latest: Row, days: Sequence[date]) -> dict[date, np.ndarray]:
    """Earlier years' estimates in mg m^-3 near each of the days that has enough of them, made as the `latest` was."""
    alike = _comparable(rows, latest)
    ordinals = np.array([row.day.toordinal() for row in alike])
    medians = np.array([row.chla_median for row in alike])
    before = np.subtract.outer([day.toordinal() for day in days], ordinals)
    years = np.rint(before / _YEAR_DAYS)
    is_near = (years >= 1) & (np.abs(before - years * _YEAR_DAYS) <= _SEASON_DAYS)
    enough = np.flatnonzero(is_near.sum(axis=1) >= _LEAST_VALUES).tolist()
    return {days[at]: medians[is_near[at]] for at in enough if len(set(years[at, is_near[at]])) >= _LEAST_YEARS}

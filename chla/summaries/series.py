"""Observations as a table: a row for each place and overpass, or for each place and period."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from chla.files import SERIES
from chla.layers import named_thresholds
from chla.lognormal import PiecewiseLognormal
from chla.maps.stored import VERSIONS, StoredMap, listed_attribute
from chla.settings import SeriesSettings
from chla.summaries.averaging import PeriodMean
from chla.summaries.observations import BLOOM, SEEN, STATUSES, Observation
from chla.summaries.periods import local_zones, span_of
from chla.summaries.places import Place
from chla.summaries.trophic import trophic_probabilities
from chla.tables.writing import write_table


def in_order(observations: Iterable[Observation], places: Sequence[Place]) -> list[Observation]:
    """By place, then by time."""
    number = {place: index for index, place in enumerate(places)}
    return sorted(observations, key=lambda one: (number[one.place], one.time))


def local_days(observations: Sequence[Observation], timezone: str | None) -> list[date]:
    zones = local_zones([one.place.circle for one in observations], timezone)
    return [one.time.astimezone(zone).date() for one, zone in zip(observations, zones, strict=True)]


def overpass_table(observations: Sequence[Observation], settings: SeriesSettings) -> pd.DataFrame:
    """A row for each observation, in their order."""

    def column(name: str) -> list:
        return [getattr(one, name) for one in observations]

    means = PiecewiseLognormal.joined(one.mean.estimates if one.mean else None for one in observations)
    return pd.DataFrame(
        {
            **_names(column("place")),
            "date": [day.isoformat() for day in local_days(observations, settings.timezone)],
            "time": column("time"),
            "status": column("status"),
            **_figures(means, np.array(column("shares_above")), settings),
            **{name: column(name) for name in ("bloom_area_km2", "share_seen", "cells", "hidden_by", "caution")},
            "map": [one.maps[0].path.name for one in observations],
            **_versions(column("maps")),
        }
    )


def period_table(observations: Sequence[Observation], settings: SeriesSettings) -> pd.DataFrame:
    """A row for each place and period that has an overpass. `observations` are `in_order`."""
    assert settings.period
    groups = defaultdict(list)
    for one, day in zip(observations, local_days(observations, settings.timezone), strict=True):
        span = span_of(day, settings.period, settings.year_start)
        groups[one.place, span].append((span.month_of(day), one))
    periods = [[one for _, one in members] for members in groups.values()]
    means = PiecewiseLognormal.joined(map(_period_mean, groups.values()))
    return pd.DataFrame(
        {
            **_names([place for place, _ in groups]),
            "period": [span.label for _, span in groups],
            "start": [span.start.isoformat() for _, span in groups],
            "end": [span.last.isoformat() for _, span in groups],
            "status": [min((one.status for one in members), key=STATUSES.index) for members in periods],
            **_figures(means, np.array([_mean_shares(members) for members in periods]), settings),
            **pd.DataFrame(map(_period_counts, periods)),
            **_versions([[stored for one in members for stored in one.maps] for members in periods]),
        }
    )


def write_series(table: pd.DataFrame, path: Path) -> None:
    """Write CSV, with four digits of a concentration and four decimals of anything else."""
    rounded = table.round(dict.fromkeys(table.select_dtypes(float).filter(regex="^(?!chla_)"), 4))
    for name in table.select_dtypes(float).filter(regex="^chla_"):
        rounded[name] = [float(f"{value:.4g}") for value in table[name]]
    write_table(rounded, path, SERIES)


def _period_mean(members: Sequence[tuple[int, Observation]]) -> PiecewiseLognormal | None:
    """From a period's observations, each with its month."""
    mean = PeriodMean(1)
    for month, one in members:
        mean.cover(month)
        if one.mean:
            mean.add(one.time, np.zeros(1, int), one.mean)
    return mean.estimates() if mean.observations.any() else None


def _mean_shares(members: Sequence[Observation]) -> np.ndarray:
    return np.mean([one.shares_above for one in [one for one in members if one.mean] or members], axis=0)


def _period_counts(members: Sequence[Observation]) -> dict[str, object]:
    medians = [one.mean.estimates.quantile(0.5).item() for one in members if one.mean]
    blooms = [one.status == BLOOM for one in members if one.status in (BLOOM, SEEN)]
    return {
        "chla_peak": max(medians, default=np.nan),
        "overpasses": len(members),
        "observations": len(medians),
        "bloom_frequency": np.mean(blooms) if blooms else np.nan,
        "bloom_area_km2": max(one.bloom_area_km2 for one in members),
        "share_seen": np.mean([one.share_seen for one in members]),
        "caution": " ".join(sorted({word for one in members if one.mean for word in one.caution.split()})),
    }


def _names(places: Sequence[Place]) -> dict[str, list[str]]:
    return {"lake": [place.lake_name for place in places], "site": [place.site for place in places]}


def _figures(means: PiecewiseLognormal, shares_above: np.ndarray, settings: SeriesSettings) -> dict[str, np.ndarray]:
    """Columns, from the rows' means, and shares of shape (rows, thresholds)."""
    classes = trophic_probabilities(means, settings.trophic)
    likeliest = np.array(list(classes))[np.argmax(list(classes.values()), axis=0)]
    return {
        **means.figures(settings),
        **{f"share_{name}": share for name, share in zip(named_thresholds(settings), shares_above.T, strict=True)},
        "trophic_class": np.where(np.isnan(means.log_median), "", likeliest),
        **{f"p_{name}": probability for name, probability in classes.items()},
    }


def _versions(sources: Sequence[Sequence[StoredMap]]) -> dict[str, list]:
    return {
        **{name: [listed_attribute(maps, name) for maps in sources] for name in VERSIONS},
        "chla_version": [" ".join(sorted({stored["history"].split(" ")[-1] for stored in maps})) for maps in sources],
        "simulated": [any(stored.is_simulated for stored in maps) for maps in sources],
    }

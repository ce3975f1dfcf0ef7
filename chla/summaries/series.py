"""Observations as a table: a row for each place and overpass, or for each place and period."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from chla.files import SERIES
from chla.layers import named_thresholds
from chla.lognormal import PiecewiseLognormal
from chla.maps.stored import VERSIONS, StoredMap, listed_attribute
from chla.settings import SeriesSettings
from chla.summaries.error_model import PeriodMean
from chla.summaries.evidence import TROPHIC_CLASSES, trophic_classes
from chla.summaries.observations import BLOOM, STATUSES, Observation
from chla.summaries.periods import Span, local_zones, span_of
from chla.summaries.places import Place
from chla.tables.writing import write_table


def overpass_table(observations: Sequence[Observation], settings: SeriesSettings) -> pd.DataFrame:
    """A row for each observation, in their order."""

    def column(name: str) -> list:
        return [getattr(one, name) for one in observations]

    means = PiecewiseLognormal.joined(mean.estimates if mean else None for mean in column("mean"))
    facts = ("bloom_area_km2", "share_seen", "cells", "hidden_by", "caution", "distance_m")
    return pd.DataFrame(
        {
            **_names(column("place")),
            "date": [day.isoformat() for day in _local_days(observations, settings.timezone)],
            "time": column("time"),
            "status": column("status"),
            **_figures(means, column("shares_above"), column("is_shore_free"), settings),
            **{name: column(name) for name in facts},
            "map": [one.maps[0].path.name for one in observations],
            **_versions(column("maps")),
        }
    )


def period_table(observations: Sequence[Observation], settings: SeriesSettings) -> pd.DataFrame:
    """A row for each place and period that has an overpass. `observations` are by place, then by time."""
    assert settings.period
    groups: dict[tuple[Place, Span], dict[Observation, date]] = defaultdict(dict)
    for one, day in zip(observations, _local_days(observations, settings.timezone), strict=True):
        groups[one.place, span_of(day, settings.period, settings.year_start)][one] = day
    periods = pd.DataFrame(_period(span, days, settings) for (_, span), days in groups.items())
    means = PiecewiseLognormal.joined(periods.pop("mean"))
    return pd.DataFrame(
        {
            **_names([place for place, _ in groups]),
            "period": [span.label for _, span in groups],
            "start": [span.start.isoformat() for _, span in groups],
            "end": [span.last.isoformat() for _, span in groups],
            "status": periods.pop("status"),
            **_figures(means, periods.pop("shares_above").tolist(), periods.pop("has_class").tolist(), settings),
            **periods,
            **_versions([[stored for one in members for stored in one.maps] for members in groups.values()]),
        }
    )


def write_series(table: pd.DataFrame, path: Path) -> None:
    """Write CSV, with four digits of a concentration and four decimals of anything else."""
    rounded = table.round(dict.fromkeys(table.select_dtypes(float).filter(regex="^(?!chla_)"), 4))
    for name in table.select_dtypes(float).filter(regex="^chla_"):
        rounded[name] = [float(f"{value:.4g}") for value in table[name]]
    write_table(rounded, path, SERIES)


def _local_days(observations: Sequence[Observation], timezone: str | None) -> list[date]:
    zones = local_zones([(one.place.longitude, one.place.latitude) for one in observations], timezone)
    return [one.time.astimezone(zone).date() for one, zone in zip(observations, zones, strict=True)]


def _period(span: Span, days: dict[Observation, date], settings: SeriesSettings) -> dict[str, object]:
    """What a place's observations, each with its local day, say of a period."""
    mean = PeriodMean(1, span)
    seen = []
    for one, day in days.items():
        mean.cover(day)
        water = one.mean
        if water:
            mean.add(one.time, np.zeros(1, int), water)
            seen.append(one)
    watched = [one for one in days if one.status == BLOOM or (one.cells and one.share_seen >= settings.min_seen)]
    return {
        "mean": mean.estimates() if seen else None,
        "status": min((one.status for one in days), key=STATUSES.index),
        "shares_above": np.mean([one.shares_above for one in seen or days], axis=0),
        "has_class": mean.is_well_seen.item() and all(one.is_shore_free for one in seen),
        "chla_peak": float(mean.peak.item()),
        "overpasses": len(days),
        "observations": len(seen),
        "bloom_frequency": np.mean([one.status == BLOOM for one in watched]) if watched else np.nan,
        "bloom_area_km2": max(one.bloom_area_km2 for one in days),
        "share_seen": np.mean([one.share_seen for one in days]) * mean.share_mapped.item(),
        "caution": " ".join(sorted({label for one in seen for label in one.caution.split()})),
        "distance_m": max((one.distance_m for one in seen), default=np.nan),
        "months_seen": " ".join(dict.fromkeys(f"{days[one]:%Y-%m}" for one in seen)),
    }


def _names(places: Sequence[Place]) -> dict[str, list[str]]:
    return {"lake": [place.lake_name for place in places], "site": [place.site for place in places]}


def _figures(
    means: PiecewiseLognormal, shares_above: list, may_have_class: list[bool], settings: SeriesSettings
) -> dict[str, np.ndarray]:
    """Columns, from each row's mean and its share above each threshold."""
    likeliest, probabilities = trophic_classes(means, settings.trophic, np.array(may_have_class))
    names = np.array(["", *TROPHIC_CLASSES[settings.trophic][0]])
    shares = zip(named_thresholds(settings), np.transpose(shares_above), strict=True)
    return {
        **means.figures(settings),
        **{f"share_{name}": share for name, share in shares},
        "trophic_class": names[np.nan_to_num(likeliest).astype(int)],
        **probabilities,
    }


def _versions(sources: Sequence[Sequence[StoredMap]]) -> dict[str, list]:
    return {
        **{name: [listed_attribute(maps, name) for maps in sources] for name in VERSIONS},
        "chla_version": [" ".join(sorted({stored["history"].split(" ")[-1] for stored in maps})) for maps in sources],
        "simulated": [any(stored.is_simulated for stored in maps) for maps in sources],
    }

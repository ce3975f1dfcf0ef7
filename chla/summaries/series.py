"""Observations as a table: a row for each place and overpass, or for each place and period."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from chla.cache import Cache
from chla.files import SERIES, Output
from chla.layers import CYANOBACTERIA_INDEX, named_thresholds
from chla.maps.stored import VERSIONS, StoredMap, listed_attribute
from chla.settings import SeriesSettings
from chla.summaries.error_model import PeriodMean, WaterEstimate
from chla.summaries.evidence import TROPHIC_CLASSES, trophic_classes
from chla.summaries.observations import BLOOM, STATUSES, Observation
from chla.summaries.periods import Span, span_of
from chla.summaries.places import Place, Sample
from chla.tables.writing import write_table

LONGEST_GAP = 16  # Days. What happened in a longer gap between two observations is not known.


def overpass_table(observations: Sequence[Observation], settings: SeriesSettings) -> pd.DataFrame:
    """A row for each observation, in their order."""

    def column(name: str) -> list:
        return [getattr(one, name) for one in observations]

    facts = ("bloom_area_km2", CYANOBACTERIA_INDEX, "share_seen", "cells", "hidden_by", "caution", "distance_m")
    return pd.DataFrame(
        {
            **_names(column("place")),
            "date": [one.day.isoformat() for one in observations],
            "time": column("time"),
            "status": column("status"),
            **_figures(column("packed_mean"), column("shares_above"), column("is_shore_free"), settings),
            **{name: column(name) for name in facts},
            "map": [one.maps[0].path.name for one in observations],
            **_versions(column("maps")),
        }
    )


def period_table(observations: Sequence[Observation], settings: SeriesSettings, earlier: Cache) -> pd.DataFrame:
    """A row for each place and period that has an overpass. `observations` are by place, then by time."""
    assert settings.period
    span_holding = cache(partial(span_of, period=settings.period, year_start=settings.year_start))
    groups: dict[tuple[Place, Span], list[Observation]] = defaultdict(list)
    for one in observations:
        groups[one.place, span_holding(one.day)].append(one)
    rows = []
    for (place, span), members in groups.items():
        key = earlier.key(repr(span), *(f"{one.key} {one.day}" for one in members))
        row = earlier.value(key, partial(_period, span, members, settings))
        if settings.period == "year":
            row |= _bloom_season(members, settings) | _sample_mean(span, place.samples)
        rows.append(row)
    periods = pd.DataFrame(rows)
    means, shares_above, has_class = (periods.pop(name).tolist() for name in ("mean", "shares_above", "has_class"))
    figures = _figures(means, shares_above, has_class, settings)
    if settings.period == "year":
        classed = np.where(figures["trophic_class"] != "", figures["chla_median"], np.nan)
        # TLc of New Zealand's index, or else Carlson's TSI. The OECD's classes have no number.
        is_tli = settings.trophic == "tli"
        figures["trophic_index"] = 2.22 + 2.54 * np.log10(classed) if is_tli else 30.6 + 9.81 * np.log(classed)
    return pd.DataFrame(
        {
            **_names([place for place, _ in groups]),
            "period": [span.label for _, span in groups],
            "start": [span.start.isoformat() for _, span in groups],
            "end": [span.last.isoformat() for _, span in groups],
            "status": periods.pop("status"),
            **figures,
            **periods,
            **_versions([[stored for one in members for stored in one.maps] for members in groups.values()]),
        }
    )


def write_rounded(table: pd.DataFrame, path: Path, kind: Output = SERIES) -> None:
    """Write CSV, with four digits of a concentration or index, and four decimals of anything else."""
    numbers = table.select_dtypes(float)
    rounded = table.round(dict.fromkeys(numbers, 4))
    for name in numbers.filter(regex="^chla_|^samples_|_index$"):
        rounded[name] = [float(f"{value:.4g}") for value in table[name]]
    write_table(rounded, path, kind)


def _period(span: Span, members: Sequence[Observation], settings: SeriesSettings) -> dict[str, Any]:
    """What a place's observations say of a period."""
    mean = PeriodMean(1, span)
    seen = []
    for one in members:
        mean.cover(one.day)
        if water := one.mean:
            mean.add(one.time, np.zeros(1, int), water)
            seen.append(one)
    watched = _watched(members, settings)
    indices = [one.cyanobacteria_index for one in seen if not math.isnan(one.cyanobacteria_index)]
    return {
        "mean": WaterEstimate(mean.estimates(), np.ones(1), np.zeros(1)).packed() if seen else None,
        "status": min((one.status for one in members), key=STATUSES.index),
        "shares_above": np.mean([one.shares_above for one in seen or members], axis=0).tolist(),
        "has_class": mean.is_well_seen.item() and all(one.is_shore_free for one in seen),
        "chla_peak": mean.peak.item(),
        "overpasses": len(members),
        "observations": len(seen),
        "bloom_frequency": fmean(one.status == BLOOM for one in watched) if watched else np.nan,
        "bloom_area_km2": max(one.bloom_area_km2 for one in members),
        CYANOBACTERIA_INDEX: fmean(indices) if indices else np.nan,
        "share_seen": fmean(one.share_seen for one in members) * mean.share_mapped.item(),
        "caution": " ".join(sorted({label for one in seen for label in one.caution.split()})),
        "distance_m": max((one.distance_m for one in seen), default=np.nan),
        "months_seen": " ".join(dict.fromkeys(f"{one.day:%Y-%m}" for one in seen)),
    }


def _watched(members: Sequence[Observation], settings: SeriesSettings) -> list[Observation]:
    """Those that found scum, or saw enough to rule it out."""
    return [one for one in members if one.status == BLOOM or (one.cells and one.share_seen >= settings.min_seen)]


def _bloom_season(members: Sequence[Observation], settings: SeriesSettings) -> dict[str, Any]:
    """A place is in bloom while it has possible scum, or its mean is likely above the highest threshold."""
    thresholds = list(named_thresholds(settings).values())
    highest = max(thresholds, default=math.inf)
    watched = _watched(members, settings)
    extents: dict[date, float] = {}
    for one in watched:
        if one.status == BLOOM or (one.packed_mean and one.packed_mean[0] > math.log(highest)):
            share = one.shares_above[thresholds.index(highest)] if one.packed_mean and thresholds else 0
            extents[one.day] = max(extents.get(one.day, 0), one.bloom_area_km2, share * one.area_km2)
    if not extents:
        # Without an estimate, only scum has been ruled out.
        nothing = 0 if any(one.packed_mean for one in members) else np.nan
        return {"bloom_start": "", "bloom_end": "", "bloom_days": nothing, "bloom_extent_km2": nothing}
    # Each clear day stands for those that are nearer to it than to another.
    days = sorted({one.day for one in watched})
    gaps = np.pad(np.diff([day.toordinal() for day in days]), 1, constant_values=1).clip(max=LONGEST_GAP)
    lengths = (gaps[:-1] + gaps[1:]) / 2
    return {
        "bloom_start": min(extents).isoformat(),
        "bloom_end": max(extents).isoformat(),
        "bloom_days": round(sum(length for day, length in zip(days, lengths, strict=True) if day in extents)),
        "bloom_extent_km2": max(extents.values()),
    }


def _sample_mean(span: Span, samples: Sequence[Sample]) -> dict[str, float]:
    """A sample under the detection limit counts as half of it."""
    values = [one.chla / 2 if one.is_below_limit else one.chla for one in samples if span.start <= one.day <= span.last]
    return {"samples": len(values), "samples_mean": fmean(values) if values else np.nan}


def _names(places: Sequence[Place]) -> dict[str, list[str]]:
    return {"lake": [place.lake_name for place in places], "site": [place.site for place in places]}


def _figures(
    packed_means: list, shares_above: list, may_have_class: list[bool], settings: SeriesSettings
) -> dict[str, np.ndarray]:
    """Columns, from each row's mean and its share above each threshold."""
    means = WaterEstimate.unpacked(packed_means).estimates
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

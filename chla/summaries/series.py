"""What follows from a series by overpass: means by period, and trends over the years."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from datetime import date
from functools import cache, partial
from pathlib import Path
from statistics import NormalDist, fmean
from typing import Any

import numpy as np
import pandas as pd

from chla.cache import Cache
from chla.errors import ChlaError
from chla.files import SERIES, Output
from chla.layers import CYANOBACTERIA_INDEX, named_thresholds
from chla.maps.stored import VERSIONS, distinct_words, grouped
from chla.samples.times import parse_dates
from chla.settings import FileSettings, Period, PlaceSettings, SheetSettings
from chla.summaries.error_model import WaterEstimate
from chla.summaries.observations import BLOOM, STATUSES, WORKING_COLUMNS, with_estimates
from chla.summaries.periods import LEAST_SHARE_FOR_CLASS, PeriodMean, Span, span_of
from chla.tables.reading import TableSource, read_table
from chla.tables.table import numbers, says, write_table

#: A row of a table of observations, as `itertuples` gives it.
Row = Any
LONGEST_GAP = 16  # Days. What happened in a longer gap between two observations is not known.
LEAST_YEARS = 5  # For a trend.
TOO_FEW_YEARS = "too few years"
_LIKE_WITH_LIKE = ("platform", "processor", "collection", "model")
_NEEDED = {"lake", "site", "chla_median"}
_Z_95 = NormalDist().inv_cdf(0.95)


def period_table(observations: pd.DataFrame, period: Period, settings: PlaceSettings, earlier: Cache) -> pd.DataFrame:
    """A row for each place and period that has an overpass."""
    span_holding = cache(partial(span_of, period=period, year_start=settings.year_start))
    groups = grouped(observations.itertuples(), lambda row: (row.place, span_holding(row.day)))
    rows = []
    for (place, span), members in groups.items():
        row = {"lake": place.lake_name, "site": place.site, "period": span.label}
        row |= {"start": span.start.isoformat(), "end": span.last.isoformat()}
        inputs = repr((span, [one.key + one.date for one in members]))
        row |= earlier.value(inputs, partial(_period, span, members, settings))
        if period == "year":
            samples = [one for one in place.samples if span.start <= one.day <= span.last]
            values = [one.chla / 2 if one.chla_below_limit else one.chla for one in samples]
            row |= _bloom_season(members, settings)
            row |= {"samples": len(values), "samples_mean": fmean(values) if values else np.nan}
        row |= {name: distinct_words(getattr(one, name) for one in members) for name in (*VERSIONS, "chla_version")}
        rows.append(row | {"simulated": any(one.simulated for one in members)})
    table = pd.DataFrame(rows)
    may_have_class = table.pop("may_have_class")
    table = with_estimates(table, may_have_class, settings)
    if period == "year":
        classed = table["chla_median"].where(table["trophic_class"] != "")
        # TLc of New Zealand's index, or else Carlson's TSI. The OECD's classes have no number.
        index = 2.22 + 2.54 * np.log10(classed) if settings.trophic == "tli" else 30.6 + 9.81 * np.log(classed)
        table.insert(list(table).index("chla_peak"), "trophic_index", index)
    return table


def write_rounded(table: pd.DataFrame, path: Path, kind: Output = SERIES) -> None:
    """Write CSV, with four digits of a concentration or index, and four decimals of anything else."""
    table = table.drop(columns=list(WORKING_COLUMNS), errors="ignore")
    floats = table.select_dtypes(float)
    rounded = table.round(dict.fromkeys(floats, 4))
    for name in floats.filter(regex="^chla_|^samples_|_index$"):
        rounded[name] = [float(f"{value:.4g}") for value in table[name]]
    write_table(rounded, path, kind)


def _period(span: Span, members: Sequence[Row], settings: PlaceSettings) -> dict[str, Any]:
    """What a place's observations say of a period."""
    mean = PeriodMean(1, span)
    for one in members:
        mean.cover(one.day)
        if one.water:
            mean.add(one.time, np.zeros(1, int), WaterEstimate.unpacked([one.water]))
    seen = [one for one in members if one.water]
    watched = _watched(members, settings)
    indices = [one.cyanobacteria_index for one in seen if not math.isnan(one.cyanobacteria_index)]
    return {
        "water": WaterEstimate(mean.estimates(), np.ones(1), np.zeros(1)).packed() if seen else None,
        "status": min((one.status for one in members), key=STATUSES.index),
        "shares_above": np.mean([one.shares_above for one in seen or members], axis=0).tolist(),
        "may_have_class": mean.share_seen.item() >= LEAST_SHARE_FOR_CLASS and all(one.is_shore_free for one in seen),
        "chla_peak": mean.peak.item(),
        "overpasses": len(members),
        "observations": len(seen),
        "bloom_frequency": fmean(one.status == BLOOM for one in watched) if watched else np.nan,
        "bloom_area_km2": max(one.bloom_area_km2 for one in members),
        CYANOBACTERIA_INDEX: fmean(indices) if indices else np.nan,
        "share_seen": fmean(one.share_seen for one in members) * mean.share_mapped.item(),
        "caution": distinct_words(one.caution for one in seen),
        "distance_m": max((one.distance_m for one in seen), default=np.nan),
        "months_seen": distinct_words(one.date[:7] for one in seen),
    }


def _watched(members: Sequence[Row], settings: PlaceSettings) -> list[Row]:
    """Those that found scum, or saw enough to rule it out."""
    return [one for one in members if one.status == BLOOM or (one.cells and one.share_seen >= settings.min_seen)]


def _bloom_season(members: Sequence[Row], settings: PlaceSettings) -> dict[str, Any]:
    """A place is in bloom while it has possible scum, or its mean is likely above the highest threshold."""
    thresholds = list(named_thresholds(settings).values())
    highest = max(thresholds, default=math.inf)
    watched = _watched(members, settings)
    extents: dict[date, float] = {}
    for one in watched:
        if one.status == BLOOM or one.chla_median > highest:
            share = one.shares_above[thresholds.index(highest)] if one.water and thresholds else 0
            extents[one.day] = max(extents.get(one.day, 0), one.bloom_area_km2, share * one.area_km2)
    if not extents:
        # Without an estimate, only scum has been ruled out.
        nothing = 0 if any(one.water for one in members) else np.nan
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


def read_series(source: TableSource, sheet: FileSettings) -> tuple[pd.DataFrame, list[str]]:
    """The columns that `trend_table` needs, from a series that a spreadsheet may have saved again; and notes."""
    settings = SheetSettings(**sheet.model_dump(include=set(FileSettings.model_fields)))
    table = read_table(source, lambda row: set(row) >= _NEEDED, "lake, site and chla_median", settings, "series")

    def text(name: str) -> pd.Series:
        return table.text(name if name in table.cells else None)

    dates = next((name for name in ("date", "end", "start", "time") if name in table.cells), None)
    if table.cells.empty or not dates:
        raise ChlaError(f"{table.source}: has no rows with dates. Give a table that `chla series` wrote.")
    if text("period").str.fullmatch(r"\d{4}|.*_.*").any():
        raise ChlaError(
            f"{table.source}: has a row for each season or year, in which uneven cloud can look like a trend. "
            "Make the series without a period, or by month."
        )
    parsed = parse_dates(table, dates, text(dates), settings.date_order, settings.excel_dates)
    days = text(dates).map({cell: day for cell, (day, _) in parsed.items()})
    if days.isna().any():
        raise table.error(dates, days.isna().idxmax(), "is not a date. Write it as 2024-07-31.")
    medians = numbers(table, "chla_median")
    is_unread = medians.isna() & ~says("blank", text("chla_median")) & ~text("chla_median").isin(settings.missing)
    if is_unread.any():
        raise table.error("chla_median", is_unread.idxmax(), "is not a number. Mend it, or leave it blank.")
    columns = {name: text(name) for name in ("lake", "site", *_LIKE_WITH_LIKE)}
    columns |= {"simulated": says("yes", text("simulated")), "date": days, "chla_median": medians}
    return pd.DataFrame(columns), table.notes


def trend_table(series: pd.DataFrame) -> pd.DataFrame:
    """A row for each place of a series, by the seasonal Kendall test and Sen's slope of ln(chl).

    A month is compared only with the same month of other years, as the same satellite, processor and model saw it. So
    neither the seasons in which cloud falls nor a step between versions can read as a trend.
    """
    days = pd.to_datetime(series["date"])
    series = series[[*_NEEDED, *_LIKE_WITH_LIKE, "simulated"]].assign(year=days.dt.year, month=days.dt.month)
    return pd.DataFrame(
        {"lake": lake, "site": site, **_trend(rows[rows["chla_median"] > 0]), "simulated": rows["simulated"].any()}
        for (lake, site), rows in series.groupby(["lake", "site"], sort=False)
    )


def _trend(rows: pd.DataFrame) -> dict[str, object]:
    years = rows["year"].nunique()
    slopes = np.full(3, np.nan)
    if years >= LEAST_YEARS:
        # Years are cut where least is seen, which keeps a southern summer in one piece.
        first_month = 1 + np.bincount(rows["month"] - 1, minlength=12).argmin()
        rows = rows.assign(log_chla=np.log(rows["chla_median"]), block=rows["year"] - (rows["month"] < first_month))
        like = rows.groupby(["month", *_LIKE_WITH_LIKE])
        rows = rows[like["year"].transform("nunique") > 1]
        years = rows["year"].nunique()
    if years >= LEAST_YEARS:
        monthly = rows.groupby(["block", "month", *_LIKE_WITH_LIKE])["log_chla"].median().unstack("block")
        slopes = seasonal_sen_slope(monthly.to_numpy(), monthly.columns.to_numpy())
    percent, lower, upper = 100 * np.expm1(slopes)
    verdict = "rising" if lower > 0 else "falling" if upper < 0 else "no clear trend"
    return {
        "trend_percent_per_year": percent,
        "trend_lower": lower,
        "trend_upper": upper,
        "trend": TOO_FEW_YEARS if np.isnan(percent) else verdict,
        "years": years,
    }


def seasonal_sen_slope(values: np.ndarray, years: np.ndarray) -> np.ndarray:
    """The median slope within seasons, and the ends of its 90% interval. NaN if the years are too few to bound it.

    The interval holds each slope whose removal leaves no trend by the seasonal Kendall test. The test's variance is
    that of Hirsch and Slack (1984), which lets the seasons of a year share their errors.

    Args:
        values: Shape (seasons, years), NaN where there is none.
        years: In rising order.
    """
    apart = years - years[:, None]
    pairs = (values[:, None] - values[:, :, None]) / np.where(apart, apart, np.nan)
    slopes = np.unique(pairs[np.isfinite(pairs)])

    def score(slope: float) -> float:
        """Kendall's sum over its standard deviation, once a slope is removed."""
        agreement = np.nansum(np.sign(pairs - slope), axis=0)
        later = agreement * np.sign(apart)
        variance = (np.square(later).sum() / 2 + np.square(later.sum(axis=1)).sum()) / 3
        return agreement.sum() / 2 / np.sqrt(max(variance, 1))

    if score(-np.inf) <= _Z_95:
        return np.full(3, np.nan)
    lower = bisect_left(slopes, True, key=lambda slope: score(slope) <= _Z_95)
    beyond = bisect_left(slopes, True, key=lambda slope: score(slope) < -_Z_95)
    ends = slopes[np.clip([lower, beyond - 1], 0, len(slopes) - 1)]
    return np.array([np.nanmedian(pairs), ends.min(), ends.max()])

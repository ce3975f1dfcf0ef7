"""Trends over the years, by the seasonal Kendall test and Sen's slope of ln(chl).

A month is compared only with the same month of other years, as the same satellite, processor and model saw it. So
neither the seasons in which cloud falls nor a step between versions can read as a trend.
"""

from bisect import bisect_left
from dataclasses import replace
from statistics import NormalDist

import numpy as np
import pandas as pd

from chla.errors import ChlaError
from chla.samples.times import sampling_times
from chla.settings import FileSettings, SheetSettings
from chla.tables.reading import TableSource, read_table
from chla.tables.table import numbers

LEAST_YEARS = 5
TOO_FEW_YEARS = "too few years"
_VERSIONS = ("platform", "processor", "collection", "model")
_NEEDED = {"lake", "site", "chla_median"}
_Z_95 = NormalDist().inv_cdf(0.95)


def read_series(source: TableSource, sheet: FileSettings) -> tuple[pd.DataFrame, list[str]]:
    """The columns that `trend_table` needs, from a series that a spreadsheet may have saved again; and notes."""
    settings = SheetSettings(**sheet.model_dump(include=set(FileSettings.model_fields)), timezone="UTC")
    table = read_table(source, lambda row: set(row) >= _NEEDED, "lake, site and chla_median", settings, "series")

    def text(name: str) -> pd.Series:
        return table.text(name if name in table.cells else None)

    if table.cells.empty:
        raise ChlaError(f"{table.source}: has no rows. Give a table that `chla series` wrote.")
    if text("period").str.fullmatch(r"\d{4}|.*_.*").any():
        raise ChlaError(
            f"{table.source}: has a row for each season or year, in which uneven cloud can look like a trend. "
            "Make the series without a period, or by month."
        )
    day = next((name for name in ("date", "end", "start", "time") if name in table.cells), None)
    if not day:
        raise ChlaError(f"{table.source}: has no column of dates. Give a table that `chla series` wrote.")
    dated = replace(table, cells=table.cells[[day]], settings=settings.model_copy(update={"column": (f"date={day}",)}))
    nowhere = pd.Series(np.nan, table.cells.index)
    times = sampling_times(dated, nowhere, nowhere, settings)["time"]
    if times.isna().any():
        raise table.error(day, times.index[times.isna()][0], "is not a date. Write it as 2024-07-31.")
    columns = {name: text(name) for name in ("lake", "site", *_VERSIONS)}
    columns["simulated"] = text("simulated").str.lower() == "true"
    return pd.DataFrame(columns | {"date": times, "chla_median": numbers(table, "chla_median")}), table.notes


def trend_table(series: pd.DataFrame) -> pd.DataFrame:
    """A row for each place of a series."""
    days = pd.to_datetime(series["date"])
    series = series[[*_NEEDED, *_VERSIONS, "simulated"]].assign(year=days.dt.year, month=days.dt.month)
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
        like = rows.groupby(["month", *_VERSIONS])
        rows = rows[like["year"].transform("nunique") > 1]
        years = rows["year"].nunique()
    if years >= LEAST_YEARS:
        monthly = rows.groupby(["block", "month", *_VERSIONS])["log_chla"].median().unstack("block")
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

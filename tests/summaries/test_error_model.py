"""The closed forms, against random draws from the error model that docs/method.md states."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from chla.lognormal import PiecewiseLognormal
from chla.summaries.error_model import WaterEstimate
from chla.summaries.periods import PeriodMean, Span, span_of

LEVELS = (0.05, 0.5, 0.95)


def lognormals(medians, spreads):
    return PiecewiseLognormal(np.log(medians), np.broadcast_to(spreads, (4, len(medians))))


def look(median, spread, lasting=0.2):
    return WaterEstimate(lognormals([median], spread), np.array([lasting]), np.array([0.5 * (1 - lasting)]))


def lake_mean(medians, spread, share_seen=1):
    """At a well sampled lake, so large that no cell's own error remains."""
    cells = WaterEstimate.at_cells(lognormals(medians, spread), np.zeros(len(medians), np.uint32), sampled_dates=99)
    return cells.area_mean(np.zeros(len(medians), bool), 1e5, share_seen, distance_m=0)


def quantiles(estimates):
    return np.ravel([estimates.quantile(level) for level in LEVELS])


def drawn(medians, spreads, correlation, weights=None):
    scores = np.random.default_rng(0).multivariate_normal(np.zeros(len(medians)), correlation, 40_000)
    return np.quantile(np.average(medians * np.exp(spreads * scores), 1, weights), LEVELS)


def period_mean(days, looks, months=None):
    """A look of None is a hidden overpass. `months` are counted from 1, and make up the whole period."""
    span = Span(date(2024, 1, 1), date(2024, max(months), 28) if months else date(2024, 1, 1), "")
    mean = PeriodMean(1, span)
    for day, one, month in zip(days, looks, months or [1] * len(days), strict=True):
        mean.cover(date(2024, month, 1))
        if one:
            mean.add(datetime.fromtimestamp(86400 * day, UTC), np.array([0]), one)
    return mean.estimates()


@pytest.mark.parametrize("months", [None, [1, 1, 1, 2, 3, 4]])
@pytest.mark.parametrize(("spread", "lasting"), [(0.3, 0.2), (0.9, 0.6)])
def test_a_period_mean_has_the_quantiles_of_drawn_means(spread, lasting, months):
    days, medians = np.array([0, 1, 9, 35, 80, 200]), np.array([3, 5, 40, 12, 8, 20])
    spreads = spread * np.array([1, 1.2, 0.8, 1, 1.1, 0.9])
    correlation = lasting + (1 - lasting) * 0.5 * np.exp(-abs(days - days[:, None]) / 60)
    np.fill_diagonal(correlation, 1)

    mean = period_mean(days, [look(*each, lasting) for each in zip(medians, spreads, strict=True)], months)

    assert_allclose(quantiles(mean), drawn(medians, spreads, correlation), rtol=0.05)


def test_a_year_with_cloudy_winters_is_covered_as_often_as_it_claims():
    rng, days, years = np.random.default_rng(0), np.arange(0, 360, 3), 2000
    season = -np.cos(2 * np.pi * days / 360)
    truth = np.exp(2 + 0.9 * season + rng.normal(0, 0.4, (years, len(days))))
    mean = PeriodMean(years, span_of(date(2024, 1, 1), "year"))
    for day, summer, values in zip(days, season, truth.T, strict=True):
        seen = np.flatnonzero(rng.random(years) < 0.5 + 0.3 * summer)
        mean.cover(date(2024, 1 + day // 30, 1))
        exact = WaterEstimate(lognormals(values[seen], 0.001), *np.zeros((2, len(seen))))
        mean.add(datetime.fromtimestamp(86400 * day, UTC), seen, exact)

    estimates, true_means = mean.estimates(), truth.mean(1)

    assert np.median(estimates.quantile(0.5) / true_means) == pytest.approx(1, abs=0.03)
    assert 0.85 < np.mean((estimates.quantile(0.05) < true_means) & (true_means < estimates.quantile(0.95))) < 0.95


def test_a_lake_mean_has_the_quantiles_of_drawn_means():
    medians = np.random.default_rng(1).lognormal(2, 0.4, 60)
    expected = drawn(medians, np.sqrt(0.6**2 - 0.2**2), np.where(np.eye(60), 1, 0.2 + 0.8 * 0.6))

    assert_allclose(quantiles(lake_mean(medians, 0.6).estimates), expected, rtol=0.02)


def test_a_million_cells_leave_most_of_one_cells_interval():
    spreads = lake_mean(np.full(10**6, 9.0), 0.5).estimates.spreads

    assert 0.75 * 0.5 < spreads.min() <= spreads.max() < 0.5


def test_one_overpass_is_its_own_mean_and_hidden_ones_widen_it():
    alone, among_clouds = (period_mean([0] * count, [look(8, 0.4)] + [None] * (count - 1)) for count in (1, 10))
    beside_a_hidden_month = period_mean([0, 40], [look(8, 0.4), None], months=[1, 2])

    for mean, unseen in (alone, 0), (among_clouds, 0.4**2 * 0.9), (beside_a_hidden_month, 0.2**2):
        assert_allclose(quantiles(mean), stats.lognorm(np.sqrt(0.4**2 + unseen), scale=8).ppf(LEVELS), rtol=1e-5)


def test_no_two_dates_share_the_error_of_a_lakes_unseen_part():
    half_seen = lake_mean(np.full(9, 8.0), 0.001, share_seen=0.5)

    assert_allclose(period_mean(range(4), [half_seen] * 4).spreads, 0.3 * 0.5 / np.sqrt(4), rtol=0.001)


def test_samples_shrink_the_lasting_error_only_for_familiar_spectra_away_from_the_shore():
    cells, flags = lognormals(np.ones(4), 0.5), np.array([0, 2, 16, 1], np.uint32)

    lasting = [WaterEstimate.at_cells(cells, flags, dates).lasting for dates in (0, 1, 99)]

    assert_allclose(lasting, [[0.6, 0.6, 0.6, 1], [0.375, 0.6, 0.6, 1], [0.2, 0.6, 0.6, 1]])


@given(st.dates(date(2016, 1, 1), date(2099, 1, 1)), st.integers(1, 12))
@pytest.mark.parametrize("period", ["day", "week", "ten-days", "month", "season", "year"])
def test_periods_tile_the_calendar_and_sort_by_name(period, day, year_start):
    span = span_of(day, period, year_start)
    after = span_of(span.last + timedelta(1), period, year_start)

    assert span.start <= day <= span.last and span_of(span.start, period, year_start) == span
    assert after.start == span.last + timedelta(1) and after.label > span.label


@pytest.mark.parametrize(
    ("day", "period", "expected"),
    [
        ("2021-01-03", "week", "2020-12-28 2021-01-03 2020-W53"),
        ("2024-02-29", "ten-days", "2024-02-21 2024-02-29 2024-02-21"),
        ("2024-07-31", "ten-days", "2024-07-21 2024-07-31 2024-07-21"),
        ("2024-01-15", "season", "2023-12-01 2024-02-29 2023-12_2024-02"),
        ("2024-06-30", "year", "2023-07-01 2024-06-30 2023-07_2024-06"),
    ],
)
def test_known_periods(day, period, expected):
    assert " ".join(map(str, span_of(date.fromisoformat(day), period, year_start=7))) == expected

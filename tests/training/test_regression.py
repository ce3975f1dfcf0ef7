import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from chla.lognormal import PiecewiseLognormal
from chla.model.features import as_columns
from chla.training import regression
from chla.training.scores import HeldOut, band_indices, refitted, rival_errors


def test_the_posterior_is_that_of_a_gaussian_process_with_lake_effects(bundled, region, labelled, monkeypatch):
    """One step from the default widths, with every direction fitted, against the textbook formulas."""
    labels = labelled(region(30, shift=0.5))
    reading = bundled.networks.at(labels.inputs)(as_columns(labels.rows.inputs))
    monkeypatch.setattr(regression, "_ITERATIONS", 1)
    monkeypatch.setattr(regression, "MIN_SAMPLES", 1)
    basis = regression.fit_basis(reading, labels.rows)
    spread = reading.distribution.deviation()
    terms = basis(reading.features, reading.distribution.log_median, spread)[0].T.astype(float)
    lakes = labels.rows.lakes

    posterior = regression.fit_posterior(basis, reading, labels.rows, 6, knows_lakes=True)

    x = terms[:, 3 : len(basis.matrix)]
    widths = regression.WIDTHS**2
    bumps = np.exp(-0.5 * ((x[:, None] - x) ** 2).sum(-1) / basis.reach**2)
    levels = pd.Series(terms[:, 1]).groupby(lakes).transform("mean")
    kernel = terms[:, :3] * widths[:3] @ terms[:, :3].T + widths[3] * 13 * x @ x.T + widths[4] * bumps
    kernel += regression.LAKE_WIDTH**2 * (lakes[:, None] == lakes)
    kernel += regression.LAKE_WIDTH**2 * np.outer(levels, levels)
    kernel *= np.median(spread) ** 2
    gain = kernel @ np.linalg.inv(
        kernel + np.eye(30) * np.mean((spread * np.exp(terms[:, :3] @ regression._NOISE_MEANS)) ** 2)
    )
    shift, doubt = posterior(np.float32(terms.T), np.zeros(30), lakes)
    # The bumps sit on rounded prototypes, so they are not quite the kernel.
    assert_allclose(shift, gain @ (labels.rows.log_chla - reading.distribution.log_median), atol=0.02)
    assert_allclose(doubt**2, np.diag(kernel - gain @ kernel), atol=0.02)


def standard_normals(labels, values):
    rows = labels.rows.take(np.arange(len(values)))
    rows.log_chla[:] = values
    return HeldOut(rows, rows.samples, PiecewiseLognormal(np.zeros(len(values)), np.ones((4, len(values)))))


def test_scores_match_hand_worked_values(region, labelled):
    scores = standard_normals(labelled(region(5)), np.log([0.5, 2, 2, 1, 20])).scores

    assert (scores.mdsa, scores.bias, scores.coverage) == pytest.approx((100, -100, 0.8))
    assert scores.rmse == pytest.approx(np.sqrt((3 * np.log(2) ** 2 + np.log(20) ** 2) / 5))
    assert scores.interval_score == pytest.approx(3.2897 + 20 * (np.log(20) - 1.6449) / 5, rel=1e-4)


def test_few_lucky_rows_narrow_intervals_less_than_many(region, labelled):
    labels = labelled(region(600))
    few, many = (
        standard_normals(labels, 0.5 * stats.norm.ppf((np.arange(n) + 0.5) / n)).stretch()[1] for n in (6, 600)
    )

    assert few > 0.7 and many == pytest.approx(0.5, abs=0.02)


def test_band_algorithms_match_hand_worked_values():
    rrs = {443: 0.002, 490: 0.004, 510: 0.003, 560: 0.0004, 665: 0.01, 709: 0.015, 779: 0.01 / np.pi}

    indices = {name: index[0] for name, (index, _) in band_indices(pd.DataFrame([rrs]).add_prefix("Rrs_")).items()}

    assert (indices["OC4"], indices["NDCI"]) == pytest.approx((1, 0.2)) and "MCI" not in indices
    # rho = 0.01, so bb = 0.0161 / 0.076 = 0.21184, and (1.5 x 0.91184 - 0.4 - 0.19211) / 0.016 = 48.48.
    assert 5 * np.sinh(indices["Gons"]) == pytest.approx(48.48, abs=0.01)


def test_a_refitted_algorithm_finds_its_curve_and_does_not_extrapolate():
    index = np.linspace(-1, 1, 201)
    log_chla = np.r_[1 + 2 * index + index**2, [np.nan] * 3]

    fitted = refitted(np.r_[index, 0.5, 30, np.nan], 2, log_chla)

    assert_allclose(fitted[-3:], [2.25, 1.98**2, 1], atol=0.01)


def test_a_rival_is_told_the_lake_whenever_chla_is(region, labelled):
    table = region(300, noise=0)
    index = (table["Rrs_709"] - table["Rrs_665"]) / (table["Rrs_709"] + table["Rrs_665"])
    labels = labelled(table.assign(chla=np.exp(2 + 3 * index + (table.index % 2))))
    fold = labels.rows.date_groups % 5

    told, untold = (rival_errors(labels, fold, knows_lakes)["refitted NDCI"] for knows_lakes in (True, False))

    assert np.median(np.abs(told)) < 0.05 and np.median(np.abs(untold)) == pytest.approx(0.5, abs=0.05)

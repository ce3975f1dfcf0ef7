import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import stats

from chla.bands import rrs_names
from chla.density import neighbour_graph
from chla.lognormal import PiecewiseLognormal
from chla.model.features import as_columns
from chla.training import regression
from chla.training.candidates import PixelGraph
from chla.training.rivals import BAND_ALGORITHMS, blue_green_ratio, gons, ndci
from chla.training.scores import HeldOut


def test_the_posterior_is_that_of_a_gaussian_process_with_lake_effects(bundled, region, labelled, monkeypatch):
    """One step from the default widths, against the textbook formulas in function space."""
    monkeypatch.setattr(regression, "_ITERATIONS", 1)
    labels = labelled(region(30, shift=0.5))
    reading = bundled.networks.satellite.at(rrs_names(labels.bands))(as_columns(labels.rows.rrs))
    basis, spread = regression.fit_basis(reading, np.random.default_rng(0)), reading.distribution.deviation().numpy()
    terms, lakes = regression.terms_of(basis, reading), labels.rows.lakes

    posterior = regression.fit_posterior(basis, reading, labels.rows, 6)

    x, widths = terms[:, 3:16], regression.WIDTHS**2
    bumps = np.exp(-0.5 * ((x[:, None] - x) ** 2).sum(-1) / basis.reach**2)
    kernel = terms[:, :3] * widths[:3] @ terms[:, :3].T + widths[3] * x @ x.T + widths[4] * bumps
    kernel = np.median(spread) ** 2 * (kernel + regression.LAKE_WIDTH**2 * (lakes[:, None] == lakes))
    gain = kernel @ np.linalg.inv(kernel + np.diag((spread * np.exp(regression._NOISE_MEAN)) ** 2))
    shift, doubt = posterior(torch.tensor(terms.T).float(), torch.zeros(30), torch.tensor(lakes).long())
    assert_allclose(shift, gain @ (labels.rows.log_chla - reading.distribution.log_median.numpy()), atol=2e-3)
    assert_allclose(doubt**2, np.diag(kernel - gain @ kernel), atol=2e-3)


def test_the_quadratic_penalty_is_wlr(bundled, lake_spectra):
    retriever, rng = bundled.networks.satellite.at(rrs_names(bundled.card.bands)), np.random.default_rng(0)
    graph = PixelGraph.of(lake_spectra[:200], retriever, rng)
    reading = retriever(as_columns(graph.rrs))
    basis = regression.fit_basis(reading, rng)
    terms, unit, edges = (
        regression.terms_of(basis, reading),
        graph.smoothing(basis, reading),
        neighbour_graph(reading.features.T.numpy()),
    )
    weights = rng.normal(0, 0.2, terms.shape[1])

    def penalty(shift):
        ends, y = (reading.distribution.log_median.numpy() + shift)[edges.edges.T], np.arange(-10, 15, 0.01)[:, None]
        w1 = 0.01 * np.abs(stats.norm.cdf(y - ends[0]) - stats.norm.cdf(y - ends[1])).sum(0)
        return (edges.weights * w1**2).mean()

    change = weights @ unit.curvature @ weights + 2 * weights @ unit.pull
    assert change == pytest.approx(penalty(terms @ weights) - penalty(np.zeros(len(terms))), rel=1e-2)


def standard_normals(labels, values):
    rows = labels.rows.take(np.arange(len(values)))
    rows.log_chla[:] = values
    return HeldOut(rows, rows.samples, PiecewiseLognormal(torch.zeros(len(values)), torch.ones(4, len(values))))


def test_scores_match_hand_worked_values(region, labelled):
    scores = standard_normals(labelled(region(5)), np.log([0.5, 2, 2, 1, 20])).scores()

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
    assert blue_green_ratio(*np.array([0.002, 0.004, 0.003, 0.0004])) == pytest.approx(1)
    assert ndci(np.array(0.01), np.array(0.015)) == pytest.approx(0.2)
    # rho = 0.01, so bb = 0.0161 / 0.076 = 0.21184, and (1.5 x 0.91184 - 0.4 - 0.19211) / 0.016 = 48.48.
    assert gons(np.array(0.01), np.array(0.015), np.array(0.01 / np.pi)) == pytest.approx(48.48, abs=0.01)


def test_a_refitted_algorithm_finds_its_curve_and_does_not_extrapolate():
    index = np.linspace(-1, 1, 201)

    fitted = BAND_ALGORITHMS["NDCI"].refitted(index, 1 + 2 * index + index**2, np.array([0.5, 30, np.nan]))

    assert_allclose(fitted, [2.25, 1.98**2, 1], atol=0.01)

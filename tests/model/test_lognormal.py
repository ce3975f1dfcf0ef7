import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from chla import LayerSettings, PiecewiseLognormal
from chla.model.features import soft_log


def distribution(median, spreads):
    return PiecewiseLognormal(torch.tensor([np.log(median)]), torch.tensor(spreads, dtype=torch.float64)[:, None])


def test_equal_spreads_are_scipys_lognormal():
    settings, expected = LayerSettings(threshold=[0.5, 12, 1e4], interval=0.8), stats.lognorm(s=0.6, scale=8)

    layers = distribution(8, [0.6] * 4).take(0).figures(settings)

    assert_allclose([layers[f"chla_{name}"] for name in ("lower", "median", "upper")], expected.ppf([0.1, 0.5, 0.9]))
    assert_allclose([layers[f"p_above_{name}"] for name in ("0_5", "12", "10000")], expected.sf([0.5, 12, 1e4]))


@pytest.mark.parametrize(("kind", "tolerance"), [(np.float64, 2e-6), (np.float32, 1e-4)])
def test_chances_in_numpy_are_scipys_far_into_both_tails(kind, tolerance):
    log_median = np.r_[np.linspace(-12, 12, 2001), np.nan].astype(kind)

    chances = PiecewiseLognormal(log_median, np.ones((4, 1), kind)).exceedance(1.0)

    assert chances.dtype == kind
    assert_allclose(chances, stats.norm.cdf(log_median.astype(float)), rtol=tolerance)
    assert np.nanmax(chances) == 1


@given(st.lists(st.floats(0.01, 3), min_size=4, max_size=4), st.floats(0.001, 0.999))
def test_exceedance_inverts_the_quantile(spreads, level):
    skewed = distribution(5, spreads)

    assert skewed.exceedance(skewed.quantile(level)).item() == pytest.approx(1 - level)


def test_it_passes_through_its_five_quantiles():
    knots = torch.tensor([[-1.0], [0.2], [1.0], [1.3], [3.0]])

    found = [PiecewiseLognormal.through(knots).quantile(p) for p in (0.05, *stats.norm.cdf([-1, 0, 1]), 0.95)]

    assert_allclose(torch.stack(found).log(), knots, atol=1e-6)


def test_features_take_negative_and_zero_reflectance():
    rrs = np.array([[0.004, -0.002, 0.0], [0.0, 0.0, 0.0]]).T
    knee = np.array([0.0002, 0]) + 1e-6

    assert_allclose(soft_log(torch.tensor(rrs)), np.arcsinh(rrs / knee) + np.log(knee))


def test_stretching_scales_the_two_intervals_by_their_own_factors():
    knots = torch.tensor([[-1.0], [0.1], [1.0], [1.5], [2.2]])

    stretched = PiecewiseLognormal.through(knots).stretched(1.1, 1.3)

    assert_allclose(stretched.knots(), 1 + (knots - 1) * torch.tensor([[1.3], [1.1], [1], [1.1], [1.3]]), atol=1e-6)
    assert float(stretched.deviation()) == pytest.approx(1.3 * 3.2 / 3.2897, rel=1e-4)

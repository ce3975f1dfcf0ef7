"""One contract for every family of distributions, checked against numerical integration."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import integrate, stats

from chla.density import Prediction
from chla.density.committee import Pooled, Warp
from chla.density.distributions import Blend, Scale
from chla.density.heads import AsymmetricLaplace, FlowHead, HistogramHead, MixtureHead, PointHead, Transformed, UmalHead

HEADS = {
    "mixture": (MixtureHead(3, 0.05), 9),
    "umal": (UmalHead(4, 0.05), 8),
    "histogram": (HistogramHead(10), 12),
    "flow": (FlowHead(2, 0.05), 8),
    "point": (PointHead(), 1),
}
GRID = np.sinh(np.linspace(-7, 7, 60_001))[:, None]


def prediction(family, warped):
    """Three rows, each a mixture of two members. Warped, two of those are skewed in opposite ways and pooled."""
    head, size = HEADS[family]
    outputs = 0.7 * torch.randn(2, size, 3, generator=torch.Generator().manual_seed(1), dtype=torch.float64)
    members = head.distribution(outputs, torch.tensor([1.0, 1.2], dtype=torch.float64)[:, None, None])
    blend = Blend(torch.tensor([[0.3], [0.7]], dtype=torch.float64).log(), members)
    if warped:
        skewed = stats.lognorm(0.4).ppf(np.linspace(0.02, 0.98, 50))
        parts = [Transformed(blend, Warp.normalising(labels)) for labels in (skewed, -skewed)]
        blend = Pooled(parts, np.array([0.3, 0.7]), np.array([0.1, 0.4, 0.2, 0.3]))
    return Prediction(lambda _: blend, torch.zeros(3, 1), Scale(0.5, 2.0))


@pytest.mark.parametrize("warped", [False, True])
@pytest.mark.parametrize("family", HEADS)
def test_density_cdf_quantiles_mean_and_crps_agree(family, warped, monkeypatch):
    monkeypatch.setattr("chla.density.distributions._CHUNK_VALUES", len(GRID))
    p, y, levels = prediction(family, warped), np.array([-1.0, 0.7, 25.0]), np.array([[1e-6], [0.3], [0.5], [0.999]])
    density, cdf = np.exp(p.log_prob(GRID)), p.cdf(GRID)

    assert_allclose(integrate.cumulative_trapezoid(density, GRID, axis=0, initial=0), cdf, atol=5e-4)
    assert_allclose(cdf[[0, -1]], [[0] * 3, [1] * 3], atol=1e-7)
    assert_allclose(p.cdf(p.quantile(levels)), np.repeat(levels, 3, 1), rtol=1e-6)
    assert_allclose(p.mean(), integrate.trapezoid(GRID * density, GRID, axis=0), atol=0.02)
    assert_allclose(p.crps(y), integrate.trapezoid((cdf - (y <= GRID)) ** 2, GRID, axis=0), rtol=0.01)


def test_asymmetric_laplace_is_scipys():
    y, (loc, scale, tau) = np.linspace(-5, 5, 11), (0.5, 0.7, 0.2)
    expected = stats.laplace_asymmetric(np.sqrt(tau / (1 - tau)), loc, scale / np.sqrt(tau * (1 - tau)))

    ours = AsymmetricLaplace(*torch.tensor([loc, scale, tau], dtype=torch.float64))

    assert_allclose(ours.log_prob(torch.tensor(y)), expected.logpdf(y))
    assert ours.mean() == pytest.approx(expected.mean())


def test_crps_of_a_gaussian_is_its_closed_form():
    z = np.array([0, 0.3, -1.5, 4, 300.0])

    found = Prediction.gaussian(np.full(5, 10.0), 3.0).crps(10 + 3 * z)

    assert_allclose(found, 3 * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5), rtol=1e-4)


def test_the_warp_makes_lognormal_labels_nearly_normal_and_is_straight_beyond_them():
    y = stats.lognorm(1).ppf(np.linspace(0.005, 0.995, 200))
    warp = Warp.normalising(y)

    assert abs(stats.skew(warp.forward(torch.tensor(y))[0])) < 0.1
    assert_allclose(np.diff(warp.inverse(torch.tensor([10.0, 20, 30], dtype=torch.float64)), 2), 0, atol=1e-9)

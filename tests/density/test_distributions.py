import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats

from chla.arrays import grouped_folds
from chla.density import GaussianMixture, neighbour_graph, wasserstein_1, wasserstein_penalty
from chla.density.heads import MixtureHead
from chla.density.wlr import summed_cdf


def random_mixture(seed, rows=6, components=4, spread=3.0):
    rng = np.random.default_rng(seed)
    weight = rng.dirichlet(np.ones(components), rows).T
    loc, scale = rng.normal(0, spread, weight.shape), np.exp(rng.uniform(-3, 1, weight.shape))
    return GaussianMixture(*map(torch.tensor, (np.log(weight), loc, scale))), weight, loc, scale


def gaussians(loc, scale):
    loc = torch.tensor(loc, dtype=torch.float64)[None, None]
    return GaussianMixture(torch.zeros_like(loc), loc, torch.full_like(loc, scale))


def test_density_cdf_and_mean_are_scipys():
    mixture, weight, loc, scale = random_mixture(0)
    y = np.linspace(-2, 2, 6)

    assert_allclose(mixture.log_prob(torch.tensor(y)), np.log((weight * stats.norm.pdf(y, loc, scale)).sum(0)))
    assert_allclose(mixture.cdf(torch.tensor(y)), (weight * stats.norm.cdf(y, loc, scale)).sum(0))
    grid = np.linspace(-30, 30, 60001)
    density = mixture.log_prob(torch.tensor(grid)[:, None]).exp().numpy()
    assert_allclose(mixture.mean(), integrate.trapezoid(grid[:, None] * density, grid, axis=0), atol=1e-8)


@given(st.integers(0, 10_000), st.sampled_from([1e-12, 1e-3, 0.05, 0.5, 0.95, 1 - 1e-9]))
def test_quantiles_of_widely_separated_modes_are_brents(seed, level):
    mixture, weight, loc, scale = random_mixture(seed, rows=3)
    tail, target = (stats.norm.sf, 1 - level) if level > 0.5 else (stats.norm.cdf, level)

    def root(row):
        return optimize.brentq(lambda y: weight[:, row] @ tail(y, loc[:, row], scale[:, row]) - target, -99, 99)

    found = mixture.quantile(torch.tensor(level, dtype=torch.float64))
    assert_allclose(found, [root(row) for row in range(3)], atol=1e-7)


def test_far_outlier_has_finite_loss_and_gradient():
    outputs = torch.tensor([[80.0], [-80.0], [0.0], [1.0], [-200.0], [200.0]], requires_grad=True)

    loss = -MixtureHead(2, 0.02).distribution(outputs).log_prob(torch.tensor([1e6])).sum()
    loss.backward()

    assert loss.isfinite() and outputs.grad.isfinite().all()


def test_w1_between_shifted_gaussians_is_the_shift():
    bins = torch.linspace(-6, 6, 400, dtype=torch.float64)[:, None, None]
    first, second = gaussians([0.0, 0.0], 0.5).cdf(bins), gaussians([0.7, -2.0], 0.5).cdf(bins)

    assert_allclose(wasserstein_1(first, second, bins), [[0.7, 2.0]], rtol=1e-6)
    assert_allclose(wasserstein_penalty(first, second, torch.tensor([1.0, 0.5]), bins), [(0.49 + 2.0) / 2], rtol=1e-6)


def test_the_papers_cdf_is_the_running_sum_of_the_density():
    bins = np.linspace(-1, 2, 7)

    found = summed_cdf(gaussians([0.3], 0.5), torch.tensor(bins)[:, None, None])

    assert_allclose(found.ravel(), 0.5 * stats.norm.pdf(bins, 0.3, 0.5).cumsum())


def test_graph_worked_by_hand_ignores_repeated_rows():
    graph = neighbour_graph(np.array([[0.0, 0], [0, 0], [1, 1], [4, 3]]), neighbours=1)

    assert graph.edges.tolist() == [[0, 1], [1, 2]]
    assert_allclose(graph.weights, np.exp([-2 / 4, -5 / 4]))  # L1 lengths 2 and 5; sigma is 2.


@given(st.lists(st.integers(0, 12), min_size=1, max_size=80), st.integers(2, 6))
def test_folds_never_split_a_group_or_stay_empty(groups, count):
    folds = grouped_folds(np.array(groups), count, np.random.default_rng(0))

    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(count, len(set(groups)))))

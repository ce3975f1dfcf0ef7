import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import stats

from chla.density import Ensemble, Examples, GaussianMixture, Graph, Hyperparameters, MixtureHead, train_ensemble
from chla.density.wlr import mixture_wasserstein_1

HEAD = MixtureHead(2, 0.01)


def untrained(members=1, inputs=1):
    return Ensemble.random(members, inputs, (16,), HEAD.initial_outputs(), torch.Generator().manual_seed(0))


def means(ensemble, x):
    return HEAD.distribution(ensemble(torch.tensor(x, dtype=torch.float32).T)).mean().numpy()


@pytest.mark.parametrize(("width", "gap"), [(1.0, 1.0), (0.003, 0.003), (0.003, 5.0), (1.0, 0.0)])
def test_w1_between_mixtures_is_the_area_between_their_cdfs(width, gap):
    rng = np.random.default_rng(0)
    weight = rng.dirichlet([2, 2], (2, 30)).swapaxes(1, 2)
    loc = 3 + width * rng.normal(0, 0.7, (2, 2, 30)) + gap * np.array([0, 1])[:, None, None]
    scale = width * rng.uniform(0.5, 1.5, (2, 2, 30))
    y = np.linspace(3 - 12 * width, 3 + gap + 12 * width, 4001)
    cdf = (weight * stats.norm.cdf(y[:, None, None, None], loc, scale)).sum(2)
    ends = [torch.tensor(np.stack(end), dtype=torch.float32) for end in zip(np.log(weight), loc, scale, strict=True)]

    distance = mixture_wasserstein_1(GaussianMixture(*ends[0]), GaussianMixture(*ends[1]))

    assert_allclose(distance, np.trapezoid(np.abs(cdf[:, 0] - cdf[:, 1]), y, axis=0), rtol=0.06)


def test_the_loop_takes_the_steps_of_torchs_adamw():
    x, y = torch.tensor([[0.7]]), torch.tensor([1.5])
    network = untrained()
    recipe = Hyperparameters(0.01, weight_decay=0.5)

    trained = train_ensemble(network, HEAD, Examples(x.numpy(), y.numpy()), recipe, steps=30, batch_size=1)

    groups = [{"params": [*network.weights, network.skip]}, {"params": network.biases, "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups, 0.01, betas=(0.9, 0.99), weight_decay=0.5)
    rise = torch.optim.lr_scheduler.LinearLR(optimiser, 1 / 3, total_iters=2)
    fall = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 28)
    rates = torch.optim.lr_scheduler.SequentialLR(optimiser, [rise, fall], [2])
    for _ in range(30):
        optimiser.zero_grad()
        HEAD.distribution(network(x)).log_prob(y).sum().neg().backward()
        optimiser.step()
        rates.step()
    assert_allclose(trained(x), network(x).detach(), atol=1e-4)


def test_each_member_learns_the_mean_of_its_own_rows():
    y = np.repeat([-1.0, 1.0, 3.0], 200) + np.random.default_rng(0).normal(0, 0.3, 600)
    examples = Examples(np.zeros((600, 1)), y)
    rows = [np.arange(400), np.arange(400, 600)]

    trained = train_ensemble(untrained(2), HEAD, examples, Hyperparameters(0.05), steps=200, member_rows=rows)

    assert_allclose(means(trained, [[0.0]])[:, 0], [0, 3], atol=0.1)


def test_weights_that_are_not_trainable_neither_decay_nor_shrink():
    start = untrained()
    recipe = Hyperparameters(0.05, weight_decay=1.0, l2=0.1)
    examples = Examples(np.ones((5, 1)), np.ones(5))

    trained = train_ensemble(start, HEAD, examples, recipe, steps=5, trainable={"skip": torch.ones(6, 1)})

    assert [name for name, old in start.state_dict().items() if not old.equal(trained.state_dict()[name])] == ["skip"]


def water_under_two_skies():
    """The second feature is haze. Labels are all from clear days, where it happens to follow the water."""
    rng = np.random.default_rng(0)
    y = rng.normal(size=100)
    x = np.column_stack([y + rng.normal(0, 0.1, 100), y + rng.normal(0, 0.1, 100)])
    water = rng.normal(size=300)
    nodes = np.column_stack([np.tile(water, 2), rng.normal(0, 1.5, 600)])
    return x, y, Graph(nodes, np.arange(600).reshape(2, -1).T, np.ones(300))


def test_the_callers_graph_teaches_which_feature_to_ignore():
    x, y, graph = water_under_two_skies()

    def error(gamma):
        recipe = Hyperparameters(0.02, gamma=gamma)
        trained = train_ensemble(untrained(inputs=2), HEAD, Examples(x, y), recipe, steps=150, graph=graph)
        return np.std(means(trained, graph.nodes) - graph.nodes[:, 0])

    assert error(0.0) > 0.6
    assert error(3.0) < 0.2


@pytest.mark.parametrize(
    ("edges", "weights", "message"),
    [([[0, 2]], [1], "2 nodes"), ([[0.0, 1]], [1], "integer"), ([[0, 1]], [-1], "zero")],
)
def test_a_bad_graph_is_named(edges, weights, message):
    with pytest.raises(ValueError, match=message):
        Graph(np.zeros((2, 1)), edges, weights)

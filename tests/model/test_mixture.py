"""The quick route through an ensemble, against the modules that are trained and against SciPy."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import stats

from chla.density import Ensemble, MixtureHead
from chla.lognormal import KNOT_SCORES
from chla.model.mixture import MergedEnsemble, knots_of

LIBRARIES = pytest.mark.parametrize("in_library", [np.asarray, torch.tensor])


@LIBRARIES
@pytest.mark.parametrize("hidden", [(7,), (8, 5), (4, 6, 3)])
def test_merged_networks_give_their_members_mixture(hidden, in_library):
    generator = torch.Generator().manual_seed(0)
    shapes = Ensemble.random(3, 4, hidden, torch.zeros(6), generator).state_dict()
    tensors = {name: torch.randn(each.shape, generator=generator) / 2 for name, each in shapes.items()}
    x = torch.randn(4, 3000, generator=generator)
    members = MixtureHead(2, 0.05).distribution(Ensemble(tensors).requires_grad_(False)(x))

    merged = MergedEnsemble({name: each.numpy() for name, each in tensors.items()}, 0.05)
    found = merged.mixture(in_library(x.numpy()))

    for own, expected in zip(found, (members.log_weight.exp() / 3, members.loc, members.scale), strict=True):
        assert_allclose(own, expected.flatten(0, 1), rtol=1e-4, atol=1e-5)


@LIBRARIES
@pytest.mark.parametrize("spread", [0.1, 1.0, 5.0])
def test_knots_hold_their_probability_however_many_peaks(spread, in_library):
    rng = np.random.default_rng(1)
    weight = rng.dirichlet(np.ones(4), 2000).T
    mean = rng.normal(0, spread, weight.shape)
    scale = rng.uniform(0.1, 1, weight.shape)

    knots = knots_of(*(in_library(part.astype(np.float32)) for part in (weight, mean, scale)), tolerance=0.005)

    below = (weight * stats.norm.cdf(np.asarray(knots)[:, None], mean, scale)).sum(1)
    assert np.abs(below.T - stats.norm.cdf(KNOT_SCORES)).max() < 0.002

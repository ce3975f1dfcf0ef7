"""The fitted form of a neural estimator: candidates, and the weight that validation gave to each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from chla.density.batch import History, Hyperparameters
from chla.density.distributions import Blend
from chla.density.heads import Head
from chla.density.network import Ensemble
from chla.density.scaling import Unwarped, Warp
from chla.density.train import MAX_NLL

#: Factors on a candidate's width, from which validation chooses.
SPREADS = tuple((1.07 ** np.arange(-12, 18)).tolist())
_LEVEL = 0.95
_LEAST_WEIGHT = 0.03  # Lighter candidates would cost time in every prediction and change none.


@dataclass(frozen=True)
class TrainedCandidate:
    """A candidate after training, with its scores on the validation rows.

    Attributes:
        whitening: Multiplies scaled features, shape (features, features).
        warp: Maps standardised y to what the networks predict.
        held_out: Log-likelihood of each validation row in standardised y, shape (spreads, rows).
        held_out_cdf: The CDF at those whose label is exact, shape (spreads, rows).
        history: (steps, validation NLL in warped y) at each check.
    """

    recipe: Hyperparameters
    ensemble: Ensemble
    whitening: np.ndarray
    warp: Warp
    held_out: np.ndarray
    held_out_cdf: np.ndarray
    history: History

    @property
    def validation_nll(self) -> float:
        return float(-self.held_out.clip(min=-MAX_NLL).mean(1).max())


@dataclass(frozen=True)
class Committee:
    """A weighted mixture of candidates, each with a factor on its width."""

    head: Head
    bound: float
    candidates: Sequence[TrainedCandidate]
    weights: Sequence[float]
    spreads: Sequence[float]

    @classmethod
    def stacked(cls, head: Head, bound: float, candidates: Sequence[TrainedCandidate]) -> "Committee":
        """The weights and widths under which the validation rows are most likely, while 95% intervals hold."""
        likelihood = np.exp(np.stack([each.held_out for each in candidates]).astype(np.float64).clip(-MAX_NLL, 50))
        own_spread = np.log(likelihood).mean(2).argmax(1)
        weights = _mixture_weights(likelihood[np.arange(len(candidates)), own_spread])
        kept = np.flatnonzero(weights >= min(_LEAST_WEIGHT, weights.max()))
        weights = weights[kept] / weights[kept].sum()
        cdf = np.stack([each.held_out_cdf for each in candidates])
        count = max(cdf.shape[-1], 1)

        def fault(spreads: np.ndarray) -> tuple[float, float]:
            """How far coverage strays beyond half its standard error, then NLL."""
            coverage = np.sum(np.abs(weights @ cdf[kept, spreads] - 0.5) < _LEVEL / 2) / count
            stray = abs(coverage - _LEVEL) - 0.5 * np.sqrt(_LEVEL * (1 - _LEVEL) / count)
            return max(stray, 0.0), -np.log(weights @ likelihood[kept, spreads]).mean()

        # Mixing widens, so the spreads that suit candidates alone are moved together once more.
        options = [(own_spread[kept] + move).clip(0, len(SPREADS) - 1) for move in range(-5, 7)]
        spreads = [SPREADS[number] for number in min(options, key=fault)]
        return cls(head, bound, [candidates[number] for number in kept.tolist()], weights.tolist(), spreads)

    @cached_property
    def ensemble(self) -> Ensemble:
        """The members of all candidates."""
        return Ensemble.joined([each.ensemble for each in self.candidates]).requires_grad_(False)

    @property
    def device(self) -> torch.device:
        return self.ensemble.weights[0].device

    def __call__(self, z: Tensor) -> Blend:
        """Distributions of standardised y, from scaled float64 features of shape (features, rows)."""
        size = self.candidates[0].ensemble.members

        def per_member(values: object) -> Tensor:
            return torch.as_tensor(np.asarray(values), device=self.device).repeat_interleave(size, 0)

        whitening = z.new_tensor(np.stack([each.whitening for each in self.candidates]))
        x = (whitening @ z).clamp(-self.bound, self.bound).float().repeat_interleave(size, 0)
        outputs = self.head.outputs(self.ensemble, x).double()
        members = self.head.distribution(outputs, per_member(self.spreads)[:, None, None])
        if any(each.recipe.warp for each in self.candidates):
            warps = [each.warp for each in self.candidates for _ in range(size)]
            members = Unwarped(members, Warp.stacked(warps, self.device))
        return Blend((per_member(self.weights) / size).log()[:, None], members)

    @torch.enable_grad()
    def relevance(self, z: np.ndarray) -> np.ndarray:
        """A metric for scaled rows, shape (features, features), in which distance is change in the predicted mean."""
        rows = torch.tensor(z.T, dtype=torch.float64, device=self.device, requires_grad=True)
        (gradient,) = torch.autograd.grad(self(rows).mean().sum(), rows)
        slopes = gradient.nan_to_num(0, 0, 0).cpu().numpy()
        strength, axes = np.linalg.eigh(slopes @ slopes.T)
        return axes * np.sqrt(strength.clip(0) / (strength.max() or 1) + 1e-5)


def _mixture_weights(likelihood: np.ndarray) -> np.ndarray:
    """Expectation-maximisation, from shape (candidates, rows). A prior of one row each steadies small sets."""
    weights = np.full(len(likelihood), 1 / len(likelihood))
    for _ in range(50):
        weights = weights * (likelihood / (weights @ likelihood)).sum(1) + 1
        weights /= weights.sum()
    return weights

"""The fitted form of a neural estimator: its candidates, and how validation mixes and calibrates them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import beta, betainc, comb
from torch import Tensor

from chla.density.batch import MAX_NLL, History, Hyperparameters
from chla.density.distributions import Blend, Distribution
from chla.density.heads import Head, Transform, Transformed
from chla.density.network import Ensemble, ProcessEnsemble

#: Factors on a candidate's width, from which validation chooses.
SPREADS = 1.145 ** np.arange(-6, 9)
_LEAST_WEIGHT = 0.03  # Lighter candidates would cost time in every prediction and change none.
_LABELS_NEARBY = 15  # What a neighbourhood holds where labels are as common as elsewhere. Half of it is rarely chance.


@dataclass(frozen=True)
class Whitening:
    """Multiplies scaled features, shape (features, rows), by a symmetric matrix, and keeps them within a bound."""

    matrix: np.ndarray
    bound: float

    @classmethod
    def of(cls, z: np.ndarray, amount: float, bound: float) -> "Whitening":
        """It decorrelates z (rows, features), fully at `amount` 1, and keeps their total variance."""
        if amount == 0 or not z.var(0).any():
            return cls(np.eye(z.shape[1]), bound)
        variance, axes = np.linalg.eigh(np.atleast_2d(np.cov(z.T)))
        stretch = (variance.clip(0) + 0.01) ** (-amount / 2)  # Directions of less variance are mostly noise.
        return cls(axes * stretch @ axes.T / np.sqrt(np.mean(variance * stretch**2)), bound)

    def __call__(self, z: Tensor) -> Tensor:
        return (z.new_tensor(self.matrix) @ z).clamp(-self.bound, self.bound).float()


@dataclass(frozen=True)
class Warp(Transform):
    """Evens out skew: logarithmic over the labels' range, and straight beyond it, so that the tails stay Gaussian.

    Attributes:
        curve: The slope at `low` over the slope at `low + span`, less 1. The defaults change nothing.
    """

    low: float = 0.0
    span: float = 1.0
    curve: float = 1e-12
    offset: float = 0.0
    scale: float = 1.0

    @classmethod
    def normalising(cls, labels: np.ndarray) -> "Warp":
        """The warp under which these labels are most likely to be standard normal."""
        y = torch.as_tensor(labels)
        warps = []
        for bend in 10 ** np.linspace(-2.5, 2.5, 26) if np.ptp(labels) else []:
            unscaled = cls(labels.min(), np.ptp(labels), bend - 1)
            warped = unscaled.forward(y)[0].numpy()
            warps.append(replace(unscaled, offset=warped.mean(), scale=warped.std()))
        return max(warps, key=lambda warp: float(warp.forward(y)[1].mean()), default=cls())

    def forward(self, y: Tensor) -> tuple[Tensor, Tensor]:
        position = (y - self.low) / self.span
        inside = position.clamp(0, 1)
        log_rise = (self.curve * inside).log1p()
        raw = log_rise / self.curve + (position - inside) / (1 + self.curve * inside)
        return (raw - self.offset) / self.scale, -log_rise - math.log(self.span * self.scale)

    def inverse(self, mapped: Tensor) -> Tensor:
        raw = mapped * self.scale + self.offset
        inside = raw.clamp(0, math.log1p(self.curve) / self.curve)
        rise = (self.curve * inside).expm1()
        return self.low + self.span * (rise / self.curve + (raw - inside) * (1 + rise))


@dataclass(frozen=True)
class Pooled(Distribution):
    """A mixture of `parts`, recalibrated: its CDF goes through a rising polynomial, which mends skew, peak and tails.

    Attributes:
        shape: Weights of the Bernstein polynomials whose sum multiplies the density. Equal ones change nothing.
    """

    parts: Sequence[Distribution]
    weights: np.ndarray
    shape: np.ndarray

    def log_prob(self, y: Tensor) -> Tensor:
        terms = [math.log(weight) + part.log_prob(y) for weight, part in zip(self.weights, self.parts, strict=True)]
        return torch.stack(terms).logsumexp(0) + _bernstein(self._level(y), len(self.shape) * self.shape).log()

    def cdf(self, y: Tensor) -> Tensor:
        return _bernstein(self._level(y), np.append(0, self.shape.cumsum()))

    def bracket(self, level: Tensor) -> tuple[Tensor, Tensor]:
        steepest = len(self.shape) * self.shape.max()
        lows = [part.bracket(level / steepest)[0] for part in self.parts]
        highs = [part.bracket(1 - (1 - level) / steepest)[1] for part in self.parts]
        return torch.stack(lows).amin(0), torch.stack(highs).amax(0)

    def _level(self, y: Tensor) -> Tensor:
        terms = [part.cdf(y) * weight for weight, part in zip(self.weights, self.parts, strict=True)]
        return torch.stack(terms).sum(0).clamp(max=1)


def _bernstein(level: Tensor, coefficients: np.ndarray) -> Tensor:
    """The sum over k of coefficients[k] * C(n, k) * level^k * (1 - level)^(n - k), by Horner's rule."""
    degree = len(coefficients) - 1
    rest = 1 - level
    power = torch.ones_like(level)
    total = torch.zeros_like(level)
    for factor in coefficients * comb(degree, np.arange(degree + 1)):
        total = torch.add(total * rest, power, alpha=factor)
        power = power * level
    return total


@dataclass(frozen=True)
class TrainedCandidate:
    """Networks, or Gaussian processes, after training.

    Attributes:
        ensemble: Gives the head's outputs, from inputs of shape (members, features, rows).
        inputs: Makes those inputs, shape (features, rows), from scaled float64 features of that shape.
        warp: Maps standardised y to what the ensemble predicts.
        history: (steps, validation NLL in warped y) at each check.
        validation_nll: In standardised y.
    """

    recipe: Hyperparameters
    head: Head
    ensemble: Ensemble | ProcessEnsemble
    inputs: Whitening
    warp: Warp
    history: History
    validation_nll: float = math.nan

    def __call__(self, z: Tensor, spread: Tensor | float = 1.0, log_share: Tensor | None = None) -> Distribution:
        """The members' mixture over standardised y. `log_share`, shape (members, rows), is equal by default."""
        members = self.ensemble.members
        outputs = self.head.outputs(self.ensemble, self.inputs(z).expand(members, -1, -1)).double()
        log_share = z.new_full((members, 1), -math.log(members)) if log_share is None else log_share
        mixture = Blend(log_share, self.head.distribution(outputs, spread))
        return Transformed(mixture, self.warp) if self.recipe.warp else mixture


@dataclass(frozen=True)
class Committee:
    """Candidates with a weight and a factor on the width of each. `Pooled` describes `shape`.

    Attributes:
        labelled: A sample of the scaled rows that had a label, shape (rows, features).
        unlabelled: One of those that had none. Where they far outnumber the labelled ones, distributions widen.
    """

    candidates: Sequence[TrainedCandidate]
    weights: np.ndarray
    spreads: np.ndarray
    shape: np.ndarray | None = None
    labelled: Tensor | None = None
    unlabelled: Tensor | None = None

    @classmethod
    def stacked(cls, candidates: Sequence[TrainedCandidate], scores: np.ndarray, censored: np.ndarray) -> "Committee":
        """The weights, widths and shape under which the validation rows are most likely, while 95% intervals hold.

        Args:
            scores: Log-likelihood and CDF of each validation row, shape (candidates, 2, `SPREADS`, rows).
            censored: Shape (rows,).
        """
        likelihood = np.exp(scores[:, 0].clip(-MAX_NLL, 50))
        own_spread = np.log(likelihood).mean(2).argmax(1)
        weights = _mixture_weights(likelihood[np.arange(len(candidates)), own_spread])
        is_network = [isinstance(each.ensemble, Ensemble) for each in candidates]
        kept = np.union1d(np.flatnonzero(weights >= _LEAST_WEIGHT), np.argmax(weights * is_network))
        weights = weights[kept] / weights[kept].sum()
        # Mixing widens, so the spreads that suit candidates alone are moved together once more.
        options = []
        for move in range(-2, 5):
            spreads = (own_spread[kept] + move).clip(0, len(SPREADS) - 1)
            shape, stray, gain = _recalibration(weights @ scores[kept, 1, spreads], censored)
            nll = -np.log(weights @ likelihood[kept, spreads]).mean() - gain
            options.append((stray, nll, cls([candidates[number] for number in kept], weights, SPREADS[spreads], shape)))
        return min(options, key=lambda option: option[:2])[2]

    @property
    def ensemble(self) -> Ensemble:
        """The networks of all candidates."""
        return Ensemble.joined([each.ensemble for each in self.candidates if isinstance(each.ensemble, Ensemble)])

    def __call__(self, z: Tensor) -> Distribution:
        """Distributions of standardised y, from scaled float64 features of shape (features, rows)."""
        widening = self._widening(z)
        parts = [each(z, widening * spread) for each, spread in zip(self.candidates, self.spreads, strict=True)]
        return parts[0] if self.shape is None else Pooled(parts, self.weights, self.shape)

    def _widening(self, z: Tensor) -> Tensor | float:
        """A factor for each row, above 1 where labels are under half as common as they are overall.

        No validation row vouches for such a place. With no label near, the factor is from 1.5 to 5: the more, the
        further the nearest labelled rows lie beyond the nearest unlabelled ones.
        """
        if self.labelled is None or self.unlabelled is None:
            return 1.0
        to_labelled = torch.cdist(z.T, self.labelled)
        to_unlabelled = torch.cdist(z.T, self.unlabelled)
        to_all = torch.cat([to_labelled, to_unlabelled], 1)
        overall_share = len(self.labelled) / to_all.shape[1]
        radius = _nearest(to_all, round(_LABELS_NEARBY / overall_share)).amax(1, keepdim=True)
        share = (to_labelled <= radius).sum(1).double() / (to_all <= radius).sum(1)
        absence = (1 - 2 * share / overall_share).clamp(min=0)
        remoteness = _nearest(to_labelled, 5).mean(1) / (_nearest(to_unlabelled, 10).mean(1) + 1e-9)
        return 1 + absence * (0.4 * remoteness).clamp(0.5, 4)

    @torch.enable_grad()
    def relevance(self, z: Tensor) -> np.ndarray:
        """A metric for scaled rows, shape (features, features), in which distance is change in the predicted mean."""
        z = z.clone().requires_grad_()
        means = [each(z).mean() * weight for each, weight in zip(self.candidates, self.weights, strict=True)]
        (gradient,) = torch.autograd.grad(torch.stack(means).sum(), z)
        slopes = gradient.nan_to_num(0, 0, 0).cpu().numpy()
        strength, axes = np.linalg.eigh(slopes @ slopes.T)
        return axes * np.sqrt(strength.clip(0) / (strength.max() or 1) + 1e-5)


def _recalibration(level: np.ndarray, censored: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The likeliest `Pooled.shape`, from the CDF at each validation label.

    Also how far coverage then strays from 95% beyond half its standard error, which upper limits cannot show, and
    the mean log-likelihood gained.
    """
    level = level.clip(1e-9, 1 - 1e-9)
    terms = math.ceil(len(level) ** 0.5 / 2)  # More rows can pin down a finer shape.
    first = np.arange(1, terms + 1)[:, None]
    second = first[::-1]
    cdf = betainc(first, second, level)
    density = level ** (first - 1) * (1 - level) ** (second - 1) / beta(first, second)
    likelihood_ratio = np.where(censored, cdf / level, density)
    shape = _mixture_weights(likelihood_ratio, prior_rows=20 / terms)
    coverage = np.mean(np.abs(shape @ cdf - 0.5) < 0.475)
    stray = abs(coverage - 0.95) - 0.5 * np.sqrt(0.05 * 0.95 / len(level))
    return shape, 0.0 if censored.any() else max(stray, 0.0), np.log(shape @ likelihood_ratio).mean()


def _nearest(distances: Tensor, count: int) -> Tensor:
    return distances.topk(min(count, distances.shape[1]), largest=False, sorted=False).values


def _mixture_weights(likelihood: np.ndarray, prior_rows: float = 1.0) -> np.ndarray:
    """Expectation-maximisation, from shape (parts, rows). A prior of some rows for each part steadies small sets."""
    weights = np.full(len(likelihood), 1 / len(likelihood))
    for _ in range(100):
        weights = weights * (likelihood / (weights @ likelihood)).sum(1) + prior_rows
        weights /= weights.sum()
    return weights

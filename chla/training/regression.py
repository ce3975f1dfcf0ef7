"""Bayesian regression of a network's errors, in closed form for given prior widths, which EM then refits.

    error = weights . terms + the lake's offset + noise

Each kind of term, and the offsets, have one prior width. With few samples those stay near their defaults, so the
correction is small and its variance large; with many, the samples set them.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.cluster.vq import vq
from scipy.linalg import block_diag, solve_triangular
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr, stdtrit

from chla.lognormal import KNOT_SCORES
from chla.model.correction import LEADING_TERMS, NOISE_RANGE, Basis, Posterior
from chla.model.network import Reading
from chla.training.labels import Observations

_PROTOTYPES = 32
_REACH = 0.6  # Of a bump, where the features have a total variance of 1.
_ITERATIONS = 8
# Prior widths, as shares of the network's typical spread: constant, median, ln spread, features, bumps; and lakes.
WIDTHS, LAKE_WIDTH = np.array([0.35, 0.25, 0.1, 0.25, 0.45]), 0.4
_WIDTH_CONFIDENCE = 2.0  # Each default counts as this many well measured weights.
# The prior of the noise's terms: constant, median, ln spread, and each feature.
_NOISE_MEAN, _NOISE_WIDTHS = -0.3, (0.4, 0.15, 0.3, 0.1)
_LAKE_NOISE_WIDTH = 0.25
_STUDENT = 8.0  # Degrees of freedom of the noise, so that one wrong label cannot bend the fit.


@dataclass(frozen=True)
class Smoothing:
    """WLR between pixels. W1 between two distributions of one shape is the gap between their medians, so the
    penalty on W1 squared is quadratic in the weights: `curvature` (terms, terms) and `pull` (terms,)."""

    curvature: np.ndarray
    pull: np.ndarray


def terms_of(basis: Basis, reading: Reading) -> np.ndarray:
    """Shape (rows, terms), in float64."""
    distribution = reading.distribution
    return basis(reading.features, distribution.log_median, distribution.deviation())[0].T.double().numpy()


def fit_basis(reading: Reading, rng: np.random.Generator) -> Basis:
    """Terms centred on these rows. Features are half whitened, and scaled to a total variance of at most 1."""
    x = reading.features.T.double().numpy()
    variance, axes = np.linalg.eigh(np.cov(x.T))
    # The floor stops a few samples, or one uniform lake, from magnifying differences that mean nothing.
    variance = variance + 0.05 * variance.mean() + 0.01 + 1 / len(x)
    whitening = axes * variance**-0.25 @ axes.T / np.sqrt(np.sqrt(variance).sum())
    matrix = block_diag([[0, 0], [1 / 1.5, 0], [0, 1]], whitening)
    medians, spreads = reading.distribution.log_median, reading.distribution.deviation().log()
    offset = -matrix @ np.r_[float(medians.mean()), float(spreads.mean()), x.mean(0)]
    offset[0] = 1
    prototypes = _cluster_centres((x - x.mean(0)) @ whitening, rng)
    return Basis(_tensor(matrix), _tensor(offset[:, None]), _tensor(prototypes), reach=_REACH)


def _cluster_centres(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Lloyd's algorithm from a k-means++ start, which gives rare spectra a centre too."""
    x = np.unique(x[rng.permutation(len(x))[:2000]], axis=0)
    if len(x) <= _PROTOTYPES:
        return x
    centres, gap = [], np.full(len(x), 1e6)
    for _ in range(_PROTOTYPES):
        centres.append(x[np.searchsorted(gap.cumsum(), rng.random() * gap.sum())])
        gap = np.minimum(gap, np.square(x - centres[-1]).sum(1))
    for _ in range(3):
        members = _membership(np.unique(vq(x, np.array(centres))[0], return_inverse=True)[1])
        centres = list(members @ x / members.sum(1)[:, None])
    return np.array(centres)


def independent_terms(basis: Basis) -> tuple[np.ndarray, np.ndarray]:
    """The matrix that mixes the terms so that their weights are independent in the prior, and each term's kind.

    The bumps then stand for a Gaussian process, by Nystrom's method.
    """
    linear, bumps = len(basis.matrix), len(basis.prototypes)
    overlap = np.exp(-0.5 * cdist(basis.prototypes, basis.prototypes, "sqeuclidean") / basis.reach**2)
    unmixing = solve_triangular(np.linalg.cholesky(overlap + 1e-3 * np.eye(bumps)), np.eye(bumps), lower=True)
    counts = [1] * LEADING_TERMS + [linear - LEADING_TERMS, bumps]
    return block_diag(np.eye(linear), unmixing), np.repeat(np.arange(len(counts)), counts)


def fit_posterior(
    basis: Basis, reading: Reading, rows: Observations, lake_count: int, smoothing: Smoothing | None = None
) -> Posterior:
    """Fit the errors of a reading of the rows. With a `lake_count` of 0, lakes get no offsets."""
    deviation = reading.distribution.deviation().double().numpy()
    observed = rows.log_chla - reading.distribution.log_median.double().numpy()
    linear, (change, kind) = len(basis.matrix), independent_terms(basis)
    terms = terms_of(basis, reading) @ change.T
    typical = np.median(deviation)
    curvature = change @ smoothing.curvature @ change.T if smoothing else 0.0
    pull = change @ smoothing.pull if smoothing else 0.0
    members = _membership(rows.lakes, lake_count) if lake_count else csr_array((0, len(rows)))

    default, lake_default = (WIDTHS * typical) ** 2, (LAKE_WIDTH * typical) ** 2
    prior, lake_prior = default, lake_default
    noise = _Noise(terms[:, :linear], deviation, rows.shares, members)
    error, trust = observed, np.ones(len(rows))
    for _ in range(_ITERATIONS):
        precision = noise.shares * trust / noise.variance
        # Each row is of one lake, so the offsets can be eliminated exactly, at no cost in their number.
        lake_precision = members @ precision + 1 / lake_prior
        centres = members @ (precision[:, None] * terms) / lake_precision[:, None]
        own = terms - members.T @ centres
        covariance = np.linalg.inv(terms.T @ (precision[:, None] * own) + np.diag(1 / prior[kind]) + curvature)
        weights = covariance @ (own.T @ (precision * error) - pull)
        offsets = members @ (precision * error) / lake_precision - centres @ weights
        fitted = terms @ weights + members.T @ offsets
        doubt = np.einsum("ij,ij->i", own @ covariance, own) + members.T @ (1 / lake_precision)
        bump_variance, lake_doubt = prior[-1], 1 / lake_precision + np.einsum("ij,ij->i", centres @ covariance, centres)

        error, scatter = _uncensored(observed, rows.censored, fitted, noise.variance)
        squares = (error - fitted) ** 2 + scatter + doubt
        trust = (_STUDENT + 1) / (_STUDENT + squares / noise.variance)
        noise.refit(trust * squares)
        measured = np.bincount(kind, 1 - np.diag(covariance) / prior[kind])
        prior = _refitted_variance(np.bincount(kind, weights**2), measured, default)
        lake_prior = _refitted_variance(offsets @ offsets, (1 - lake_doubt / lake_prior).sum(), lake_default)

    # Far from every prototype the bumps vanish, and their prior variance remains. The first term is the constant 1.
    quadratic = covariance - np.diag(np.where(kind == kind[-1], bump_variance, 0))
    quadratic[0, 0] += bump_variance
    lake_terms = -2 * centres @ covariance
    lake_terms[:, 0] += lake_doubt
    parts = (
        weights @ change,
        change.T @ quadratic @ change,
        noise.as_normal(),
        offsets,
        noise.of_lakes,
        lake_terms @ change,
    )
    return Posterior(*map(_tensor, parts))


class _Noise:
    """The noise's variance: the network's own, times a log-linear function of the first terms and of the lake."""

    def __init__(self, terms: np.ndarray, deviation: np.ndarray, shares: np.ndarray, members: csr_array) -> None:
        self.terms, self.deviation, self.shares, self.members = terms, deviation, shares, members
        self.of_lakes = np.zeros(members.shape[0])
        self.precision = np.repeat(_NOISE_WIDTHS, [1] * LEADING_TERMS + [terms.shape[1] - LEADING_TERMS]) ** -2.0
        self.mean = np.r_[_NOISE_MEAN, np.zeros(terms.shape[1] - 1)]
        self.weights, self.variance = self.mean, (deviation * np.exp(_NOISE_MEAN)) ** 2
        self.inverse_information = np.linalg.inv(2 * terms.T @ (shares[:, None] * terms) + np.diag(self.precision))

    def refit(self, squares: np.ndarray) -> None:
        """One step of Fisher scoring, given each row's expected squared noise."""
        slope = self.terms.T @ (self.shares * (squares / self.variance - 1))
        step = self.inverse_information @ (slope - self.precision * (self.weights - self.mean))
        self.weights = self.weights + step / max(1, np.abs(self.terms @ step).max())
        self._update()
        slope = self.members @ (self.shares * (squares / self.variance - 1)) - self.of_lakes / _LAKE_NOISE_WIDTH**2
        self.of_lakes += (slope / (2 * self.members @ self.shares + _LAKE_NOISE_WIDTH**-2)).clip(-0.5, 0.5)
        self._update()

    def _update(self) -> None:
        unusual = (self.terms[:, 1:] @ self.weights[1:]).clip(-NOISE_RANGE, NOISE_RANGE)
        self.variance = (self.deviation * np.exp(self.weights[0] + unusual + self.members.T @ self.of_lakes)) ** 2

    def as_normal(self) -> np.ndarray:
        """The weights for a normal distribution with the same 90% interval as this Student's."""
        return np.r_[self.weights[0] + np.log(stdtrit(_STUDENT, 0.95) / KNOT_SCORES[-1]), self.weights[1:]]


def _uncensored(
    observed: np.ndarray, censored: np.ndarray, fitted: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each value's mean and variance, given that a censored one lies below its limit."""
    z = (observed - fitted) / np.sqrt(variance)
    mills = np.exp(-0.5 * z * z - log_ndtr(z)) / np.sqrt(2 * np.pi)
    mean = np.where(censored, fitted - np.sqrt(variance) * mills, observed)
    return mean, np.where(censored, variance * (1 - mills * (mills + z)).clip(0, 1), 0)


def _refitted_variance(squares: np.ndarray, measured: np.ndarray, default: np.ndarray) -> np.ndarray:
    """MacKay's update of a prior variance, from the number of weights that the samples have measured."""
    return (squares + _WIDTH_CONFIDENCE * default) / (measured + _WIDTH_CONFIDENCE)


def _membership(numbers: np.ndarray, count: int = 0) -> csr_array:
    """Shape (groups, rows): 1 where a row is of a group."""
    rows = np.arange(len(numbers))
    return csr_array((np.ones(len(rows)), (numbers, rows)), shape=(count or numbers.max() + 1, len(rows)))


def _tensor(values: np.ndarray) -> torch.Tensor:
    return torch.as_tensor(values, dtype=torch.float32)

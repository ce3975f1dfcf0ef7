"""Bayesian regression of a network's errors, in closed form for given prior widths, which EM then refits.

    error = weights . terms + the lake's offset + noise

Each kind of term, and the offsets, have one prior width. With few samples those stay near their defaults, so the
correction is small and its variance large; with many, the samples set them.

A model file must not give the samples away. So a bump is centred on the mean of five samples or more, and the weights
leave their prior along only one direction for every five samples: too few equations to solve for any sample's value.
"""

from functools import partial

import numpy as np
from scipy.linalg import block_diag, solve_triangular
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr, stdtrit

from chla.lognormal import KNOT_SCORES
from chla.model.card import MIN_SAMPLES
from chla.model.correction import LEADING_TERMS, NOISE_RANGE, Basis, Posterior
from chla.model.network import Reading
from chla.training.labels import Observations

_PROTOTYPES = 32
_REACH = 0.6  # Of a bump, where the features have a total variance of 1.
_MEDIAN_SCALE = 1.5  # ln(chl) varies about this much between lakes.
_MEDIAN_IN_BUMPS = 0.5
_ITERATIONS = 8
#: Prior widths, as shares of the network's typical spread: constant, median, ln spread, each feature, and the bumps.
WIDTHS = np.array([0.35, 0.25, 0.1, 0.09, 0.3])
#: Likewise of the lakes' offsets, and of the weight of a lake's mean estimate.
LAKE_WIDTH = 0.4
_WIDTH_CONFIDENCE = 2.0  # Each default counts as this many well measured weights.
# The prior of ln(noise / the network's spread), by the leading terms. Much of the noise is the gap between a bottle and
# a pixel, which does not follow that spread.
_NOISE_MEANS = np.array([-0.3, 0.0, -0.4])
_NOISE_WIDTHS = np.array([0.4, 0.25, 0.4])
_LAKE_NOISE_WIDTH = 0.25
_STUDENT = 5.0  # Degrees of freedom of the noise, so that one wrong label cannot bend the fit.
_float32 = partial(np.asarray, dtype=np.float32)


def fit_basis(reading: Reading, rows: Observations) -> Basis:
    """Terms centred on these rows, with the features half whitened to a total variance of at most 1."""
    median = reading.distribution.log_median
    log_spread = np.log(reading.distribution.deviation())
    raw = rows.by_sample(np.vstack([median, log_spread, reading.features]).T.astype(float))
    feature_count = len(reading.features)
    leading = [[0, 0], [1 / _MEDIAN_SCALE, 0], [0, 1], [_MEDIAN_IN_BUMPS / _MEDIAN_SCALE, 0]]
    matrix = block_diag(leading, _half_whitening(raw[:, 2:]))
    offset = -matrix @ raw.mean(0)
    offset[0] = 1
    centres = _cluster_centres((raw @ matrix.T + offset)[:, LEADING_TERMS:])
    # Rounded, or two clusters that differ by one sample would give it away.
    step = 0.5 / np.sqrt(feature_count)
    prototypes = np.unique(step * np.rint(centres / step), axis=0)
    return Basis(_float32(matrix), _float32(offset[:, None]), _float32(prototypes), _REACH)


def _half_whitening(features: np.ndarray) -> np.ndarray:
    """The matrix that takes features, shape (samples, features), half way to being uncorrelated."""
    variances, axes = np.linalg.eigh(np.cov(features.T, bias=True))
    # The lesser axes are treated alike, so that the matrix tells only one axis for every five samples.
    lesser = max(len(variances) - len(features) // MIN_SAMPLES, 1)
    variances[:lesser] = variances[:lesser].mean()
    # The floor stops a few samples, or one uniform lake, from magnifying differences that mean nothing.
    variances += 0.05 * variances.mean() + 0.01 + 1 / len(features)
    return axes * variances**-0.25 @ axes.T / np.sqrt(np.sqrt(variances).sum())


def _cluster_centres(points: np.ndarray) -> np.ndarray:
    """The means of clusters of five points or more. The most scattered cluster is cut in two, again and again."""
    clusters = [points]
    scatters = [1.0 if len(points) >= 2 * MIN_SAMPLES else 0.0]
    while len(clusters) < _PROTOTYPES and max(scatters) > 0:
        widest = int(np.argmax(scatters))
        del scatters[widest]
        for half in _halves(clusters.pop(widest)):
            clusters.append(half)
            scatters.append(len(half) * half.var(0).sum() if len(half) >= 2 * MIN_SAMPLES else 0.0)
    return np.array([cluster.mean(0) for cluster in clusters])


def _halves(points: np.ndarray) -> list[np.ndarray]:
    """Cut across the points' long axis, where that best parts them and leaves five on each side."""
    centred = points - points.mean(0)
    along = centred @ centred[np.square(centred).sum(1).argmax()]
    for _ in range(3):  # Power iteration towards the first principal axis.
        along = centred @ (along @ centred)
    order = np.argsort(along)
    sizes = np.arange(MIN_SAMPLES, len(points) - MIN_SAMPLES + 1)
    separation = along[order].cumsum()[sizes - 1] ** 2 / (sizes * (len(points) - sizes))
    return np.split(points[order], [sizes[separation.argmax()]])


def fit_posterior(basis: Basis, reading: Reading, rows: Observations, lake_count: int, knows_lakes: bool) -> Posterior:
    """Fit the errors of a reading of the rows, to predict either at their own lakes or at others."""
    deviation = reading.distribution.deviation().astype(float)
    observed = rows.log_chla - reading.distribution.log_median.astype(float)
    mixing, kind = _independent_terms(basis)
    terms, _ = basis(reading.features, reading.distribution.log_median, reading.distribution.deviation())
    terms = terms.T @ mixing.T
    typical = np.median(deviation)
    default_variances = (WIDTHS * typical) ** 2
    default_variances[LEADING_TERMS] *= len(reading.features)  # Undoes their scaling to a total variance of 1.
    default_lake_variance = (LAKE_WIDTH * typical) ** 2
    shares = rows.shares
    members = csr_array((np.ones(len(rows)), (rows.lakes, np.arange(len(rows)))), (lake_count, len(rows)))
    # Estimates follow the differences between lakes better than the changes within one, which haze blurs. So a lake's
    # mean estimate, its level, is a term too.
    levels = members @ (shares * terms[:, 1]) / (members @ shares).clip(1e-9)
    design = np.column_stack([terms, levels[rows.lakes]])
    directions = max(rows.sample_count // MIN_SAMPLES, 1)

    variances = default_variances
    lake_variance = default_lake_variance
    # For other lakes, the leading terms must carry all that tells a quiet lake from a noisy one.
    noisy_members = members if knows_lakes else csr_array(members.shape)
    noise = _Noise(terms[:, :LEADING_TERMS], deviation, shares, noisy_members)
    error = observed
    trust = np.ones(len(rows))
    for _ in range(_ITERATIONS):
        prior = np.append(variances[kind], default_lake_variance)
        # Rows count alike. Weighed by their noise, the clear lakes would set the slopes for the green ones too.
        usual_noise = np.average(noise.variance, weights=shares)
        fit = _Solution(design, members, error, shares * trust / usual_noise, prior, lake_variance, directions)
        error, scatter = _uncensored(observed, rows.censored, fit.fitted, noise.variance)
        squares = (error - fit.fitted) ** 2 + scatter + fit.doubt
        trust = _trust(squares / usual_noise)
        noise.refit(_trust(squares / noise.variance) * squares)
        measured = np.bincount(kind, (1 - np.diag(fit.covariance) / prior)[:-1])
        variances = _refitted_variance(np.bincount(kind, fit.weights[:-1] ** 2), measured, default_variances)
        measured_lakes = (1 - fit.lake_doubt / lake_variance).sum()
        lake_variance = _refitted_variance(fit.offsets @ fit.offsets, measured_lakes, default_lake_variance)

    # The level is not a term when mapping. A known lake's goes into its offset, and a new one's is guessed from the
    # spectrum's own estimate.
    to_terms = np.eye(len(prior))[:, :-1]
    if not knows_lakes:
        to_terms[-1, 1] = levels[rows.lakes].var() / (terms[:, 1].var() + 0.01)
    # Far from every prototype the bumps vanish, and their prior variance remains. The first term is the constant 1.
    bump_variance = prior[-2]
    quadratic = to_terms.T @ fit.covariance @ to_terms - np.diag(np.where(kind == kind[-1], bump_variance, 0))
    quadratic[0, 0] += bump_variance if knows_lakes else bump_variance + lake_variance
    # A lake's offset shares some of the weights' doubt.
    loadings = -fit.centres
    loadings[:, -1] += levels
    lake_terms = 2 * loadings @ fit.covariance @ to_terms
    lake_terms[:, 0] += 1 / fit.lake_precision + _quadratic_form(loadings, fit.covariance)
    as_normal = stdtrit(_STUDENT, 0.95) / KNOT_SCORES[-1]  # Gives the same 90% interval as Student's t.
    posterior = Posterior(
        weights=_float32(fit.weights @ to_terms @ mixing),
        quadratic=_float32(mixing.T @ quadratic @ mixing),
        noise=_float32(noise.weights + np.log([as_normal, 1, 1])),
        lake_offsets=_float32(fit.offsets + fit.weights[-1] * levels),
        lake_noise=_float32(noise.of_lakes),
        lake_terms=_float32(lake_terms @ mixing),
    )
    return posterior if knows_lakes else posterior.of_lakes(np.empty(0, int))


def _independent_terms(basis: Basis) -> tuple[np.ndarray, np.ndarray]:
    """The matrix that mixes the terms so that their weights are independent in the prior, and each term's kind.

    The bumps then approximate a Gaussian process, by Nystrom's method.
    """
    linear_count = len(basis.matrix)
    identity = np.eye(len(basis.prototypes))
    overlap = np.exp(-0.5 * cdist(basis.prototypes, basis.prototypes, "sqeuclidean") / basis.reach**2)
    unmixing = solve_triangular(np.linalg.cholesky(overlap + 1e-3 * identity), identity, lower=True)
    counts = [1] * LEADING_TERMS + [linear_count - LEADING_TERMS, len(identity)]
    return block_diag(np.eye(linear_count), unmixing), np.repeat(np.arange(len(counts)), counts)


class _Solution:
    """The posterior for given variances, from terms (rows, terms) and members (lakes, rows), 1 for a lake's rows."""

    def __init__(
        self,
        terms: np.ndarray,
        members: csr_array,
        error: np.ndarray,
        precision: np.ndarray,
        prior: np.ndarray,
        lake_variance: float,
        directions: int,
    ) -> None:
        # Each row is of one lake, so the offsets can be eliminated exactly, at no cost in their number.
        self.lake_precision = members @ precision + 1 / lake_variance  # Of each offset, if the weights were known.
        weighted = precision[:, None] * terms
        self.centres = members @ weighted / self.lake_precision[:, None]  # How far offsets fall as weights rise.
        within_lakes = terms - members.T @ self.centres
        # Only the directions of which the samples say most, against the prior, are fitted.
        widths = np.sqrt(prior)
        information, axes = np.linalg.eigh(widths[:, None] * (weighted.T @ within_lakes) * widths)
        information = information[-directions:]
        axes = widths[:, None] * axes[:, -directions:]
        self.covariance = np.diag(prior) - axes * (information / (1 + information)) @ axes.T
        self.weights = axes / (1 + information) @ (axes.T @ (within_lakes.T @ (precision * error)))
        self.offsets = members @ (precision * error) / self.lake_precision - self.centres @ self.weights
        # Doubts are variances: of each offset, and of each row's fitted error.
        self.lake_doubt = 1 / self.lake_precision + _quadratic_form(self.centres, self.covariance)
        self.fitted = terms @ self.weights + members.T @ self.offsets
        self.doubt = _quadratic_form(within_lakes, self.covariance) + members.T @ (1 / self.lake_precision)


class _Noise:
    """The noise's variance: the network's own, times a log-linear function of the leading terms and of the lake."""

    def __init__(self, terms: np.ndarray, deviation: np.ndarray, shares: np.ndarray, members: csr_array) -> None:
        self._terms = terms
        self._deviation = deviation
        self._shares = shares
        self._members = members
        self._information = 2 * terms.T @ (shares[:, None] * terms) + np.diag(_NOISE_WIDTHS**-2)
        self.weights = _NOISE_MEANS
        self.of_lakes = np.zeros(members.shape[0])

    def refit(self, squares: np.ndarray) -> None:
        """One step of Fisher scoring, given each row's expected squared noise."""
        excess = self._shares * (squares / self.variance - 1)
        slope = self._terms.T @ excess - (self.weights - _NOISE_MEANS) / _NOISE_WIDTHS**2
        step = np.linalg.solve(self._information, slope)
        self.weights = self.weights + step / max(1, np.abs(self._terms @ step).max())
        excess = self._shares * (squares / self.variance - 1)
        lake_slope = self._members @ excess - self.of_lakes / _LAKE_NOISE_WIDTH**2
        lake_information = 2 * self._members @ self._shares + _LAKE_NOISE_WIDTH**-2
        self.of_lakes += (lake_slope / lake_information).clip(-0.5, 0.5)

    @property
    def variance(self) -> np.ndarray:
        unusual = (self._terms[:, 1:] @ self.weights[1:]).clip(-NOISE_RANGE, NOISE_RANGE)
        log_share = self.weights[0] + unusual + self._members.T @ self.of_lakes
        return (self._deviation * np.exp(log_share)) ** 2


def _trust(standard_squares: np.ndarray) -> np.ndarray:
    """The weight that Student's t gives a row, from its squared error over the noise's variance."""
    return (_STUDENT + 1) / (_STUDENT + standard_squares)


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


def _quadratic_form(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows @ matrix, rows)

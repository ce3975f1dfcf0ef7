"""From features to an ensemble's mixture of Gaussians, and on to its quantiles, as fast as maps need them.

`chla.density` trains these networks and has their exact quantiles, against which the tests check this.
"""

from collections.abc import Mapping

import numpy as np

from chla.arrays import Array, beside, columns, in_cached_parts, library_of, product, six_hardswish
from chla.lognormal import KNOT_SCORES

_ROWS_IN_CACHE = 8192  # The hidden layers of this many rows stay in the processor's cache.
_CONSTANT_UNIT = 3.0  # `six_hardswish` makes it 18.
# sigmoid(1.5976 z + 0.070566 z^3) is within 0.0002 of the normal CDF, at a tenth of its cost. With u = _UNIT z, it is
# sigmoid(u (u^2 + _LINEAR)).
_UNIT = 0.070566 ** (1 / 3)
_LINEAR = 1.5976 / _UNIT
_SCORES = np.array(KNOT_SCORES, np.float32)[:, None]
_NEWTON_STEPS = 4
_BISECTIONS = 20


class MergedEnsemble:
    """An `Ensemble`'s tensors, in a form that takes few passes over memory.

    The products take in the biases: the inputs, and each hidden layer but the last, gain a constant unit. The first and
    last layers of all members become one matrix each.
    """

    def __init__(self, tensors: Mapping[str, np.ndarray], min_scale: float) -> None:
        self._min_scale = min_scale
        self._members = len(tensors["skip"])
        last = len(tensors) // 2 - 1
        self._hidden = []
        for layer in range(last):
            gain, constant = (6, 6 * _CONSTANT_UNIT) if layer else (1, 1)
            weights = np.concatenate([tensors[f"weights.{layer}"] / gain, tensors[f"biases.{layer}"] / constant], -1)
            if layer < last - 1:
                weights = np.pad(weights, [(0, 0), (0, 1), (0, 0)])
                weights[:, -1, -1] = _CONSTANT_UNIT / constant
            self._hidden.append(weights)
        self._hidden[0] = np.concatenate(self._hidden[0])
        self._last = tensors[f"weights.{last}"] / 6
        self._skip = np.concatenate(np.concatenate([tensors["skip"], tensors[f"biases.{last}"]], -1))

    def outputs(self, features: Array) -> Array:
        """Shape (members, outputs, rows), from features of shape (features, rows)."""
        library = library_of(features)
        x = library.concatenate([features, library.ones_like(features[:1])])
        outputs = product(self._skip, x).reshape(self._members, self._last.shape[1], -1)
        for rows in in_cached_parts(x, _ROWS_IN_CACHE):
            hidden = x[:, rows]
            for weights in self._hidden:
                hidden = six_hardswish(product(weights, hidden))
                hidden = hidden.reshape(self._members, -1, hidden.shape[-1])
            outputs[..., rows] += product(self._last, hidden)
        return outputs

    def mixture(self, features: Array) -> tuple[Array, Array, Array]:
        """Weights, means and deviations of the members' equal mixture, each of shape (components, rows)."""
        library = library_of(features)
        outputs = self.outputs(features)
        logit, mean, raw_scale = outputs.reshape(self._members, 3, -1, outputs.shape[-1]).swapaxes(0, 1)
        weight = library.exp(logit.clip(-40, 40))
        weight /= self._members * weight.sum(1)[:, None]
        scale = library.log(1 + library.exp(raw_scale.clip(-40, 40))) + self._min_scale
        weight, mean, scale = (part.reshape(-1, part.shape[-1]) for part in (weight, mean, scale))
        return weight, mean, scale


def knots_of(weight: Array, mean: Array, scale: Array, tolerance: float) -> Array:
    """The quantiles at `KNOT_SCORES`, shape (5, rows), of mixtures whose parameters have shape (components, rows).

    Most are so nearly Gaussian that one Newton step from the Gaussian of equal moments lands far closer than the step's
    own length. A row is finished after a step shorter than `tolerance`. A few, with several peaks, need bisection.
    """
    library = library_of(weight)
    centre = (weight * mean).sum(0)
    variance = (weight * ((mean - centre) ** 2 + scale**2)).sum(0)
    knots = centre + beside(weight, _SCORES) * library.sqrt(variance)
    move = _newton_move(knots, weight, mean, scale)
    knots += move
    rows = library.arange(len(centre), device=centre.device)
    for step in range(_NEWTON_STEPS):
        rows = rows[~(library.amax(abs(move), 0) < tolerance)]
        if not len(rows):
            break
        unfinished, *parts = (columns(each, rows) for each in (knots, weight, mean, scale))
        move = _newton_move(unfinished, *parts)
        knots[:, rows] = unfinished + move if step < _NEWTON_STEPS - 1 else _bisected(*parts)
    return knots


@np.errstate(all="ignore")  # A move that is not finite counts as too long.
def _newton_move(knots: Array, weight: Array, mean: Array, scale: Array) -> Array:
    """As a normal score the CDF is nearly a straight line, so the method works on that."""
    below, density = _cdf_and_density(knots, weight, mean, scale)
    score = _normal_score(below)
    move = library_of(knots).exp(-0.5 * score * score)
    move *= beside(knots, _SCORES) - score
    density *= (2 * np.pi) ** 0.5
    move /= density
    return move


def _cdf_and_density(values: Array, weight: Array, mean: Array, scale: Array) -> tuple[Array, Array]:
    """Of mixtures, at values of shape (any, rows). The steps are in place, so that they stay in the cache."""
    library = library_of(mean)
    slope = _UNIT / scale
    minus_u = mean - values[:, None]
    minus_u *= slope
    library.clip(minus_u, -3.1, 3.1, out=minus_u)  # Further out, exp gives slow, infinite or subnormal numbers.
    factor = minus_u * minus_u
    factor += _LINEAR
    minus_u *= factor
    odds = library.exp(minus_u, out=minus_u)
    below = odds + 1
    odds /= below  # Now each component's share above the value.
    library.divide(weight, below, out=below)
    factor -= 2 / 3 * _LINEAR  # Now a third of the cubic's slope.
    factor *= 3 * slope
    factor *= odds
    factor *= below
    return below.sum(1), factor.sum(1)


def _normal_score(probability: Array) -> Array:
    """The inverse of the normal CDF, to 0.00005 for scores within 2.2. This fit costs a fifth of SciPy's."""
    probability = probability.clip(1e-5, 1 - 1e-5)
    probability /= 1 - probability
    logit = library_of(probability).log(probability)
    square = logit * logit
    logit *= 0.2657955 + 2.30841 / (square + 16.17142) + 20.83807 / (square + 95.57459)
    return logit


def _bisected(weight: Array, mean: Array, scale: Array) -> Array:
    library = library_of(weight)
    scores = beside(weight, _SCORES)
    own_knots = mean + scores[:, None] * scale
    low = library.amin(own_knots, 1)
    high = library.amax(own_knots, 1)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        below, _ = _cdf_and_density(middle, weight, mean, scale)
        is_short = _normal_score(below) < scores
        low = library.where(is_short, middle, low)
        high = library.where(is_short, high, middle)
    return (low + high) / 2

"""The methods that can be compared, and the grids on which the paper's are tuned."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

from chla import density
from chla.benchmark.rivals import GaussianProcess, NGBoost
from chla.density.neural import GAMMAS

Grid = Mapping[str, Sequence[Any]]

#: Scores the simulator's own p(y | x).
TRUTH = "truth"


@dataclass(frozen=True)
class Method:
    """How to make an estimator, and what validation may choose for it.

    Attributes:
        builds_on: A method whose tuned settings this one takes over.
        without_wlr: The method that differs only in that.
    """

    make: Callable[[], density.DensityEstimator]
    coarse: Grid = field(default_factory=dict)
    full: Grid = field(default_factory=dict)
    builds_on: str | None = None
    without_wlr: str | None = None

    def choices(self, full: bool) -> list[dict[str, Any]]:
        grid = self.full if full else self.coarse
        return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _powers(first: float, last: float, step: float = 0.5) -> list[float]:
    return [10 ** (first + step * count) for count in range(round((last - first) / step) + 1)]


def _paper(estimator: type[density.NeuralEstimator]) -> Callable[[], density.DensityEstimator]:
    return partial(estimator.preset, "paper", scaling="none")  # The protocol has standardised the rows.


_ORDERS = [(2, 3), (2, 5), (3, 5)]
METHODS = {
    "wmdn": Method(density.WMDN, without_wlr="mdn"),
    "mdn": Method(density.MDN),
    "wmdn-paper": Method(
        _paper(density.WMDN),
        {"gamma": _powers(-2, 1, 1), "bins": [10, 20]},
        {"gamma": _powers(-2, 2), "bins": [10, 20]},
        builds_on="mdn-paper",
        without_wlr="mdn-paper",
    ),
    "mdn-paper": Method(
        _paper(density.MDN), {"learning_rate": _powers(-4.5, -2.5)}, {"learning_rate": _powers(-5, -2)}
    ),
    "umal-paper": Method(
        _paper(density.UMAL), {"learning_rate": _powers(-3.5, -2.5, 1)}, {"learning_rate": _powers(-5, -2)}
    ),
    "coreg": Method(
        density.CoREG, {"neighbours": [5, 10], "orders": [(2, 5)]}, {"neighbours": [5, 10], "orders": _ORDERS}
    ),
    # The published weight of 100 holds the student to its teacher's random start, so validation may lower it.
    "mean-teacher": Method(
        _paper(density.MeanTeacher),
        {"learning_rate": _powers(-3, -2, 1), "consistency": [1.0, 10.0]},
        {"learning_rate": _powers(-4, -2), "consistency": [1.0, 10.0, 100.0], "input_noise": [0.1, 0.2, 0.4]},
    ),
    "gp": Method(GaussianProcess),
    "ngboost": Method(NGBoost),
    "umal": Method(density.UMAL),
    "umal-wlr": Method(partial(density.UMAL, gamma=GAMMAS), without_wlr="umal"),
    "histogram": Method(density.Histogram),
    "histogram-wlr": Method(partial(density.Histogram, gamma=GAMMAS), without_wlr="histogram"),
    "flow": Method(density.Flow),
    "flow-wlr": Method(partial(density.Flow, gamma=GAMMAS), without_wlr="flow"),
    "linear": Method(density.LinearGaussian),
    "kde": Method(density.ConditionalKDE),
    "kde-silverman": Method(partial(density.ConditionalKDE, bandwidth="silverman")),
}

"""An experiment on simulated data: its settings, its draw of points, and how a fit is measured against the truth."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from chla import ChlaError, density
from chla.density import DensityEstimator, Prediction, Simulator

SIMULATORS = {
    "A fork with two modes": density.BimodalSimulator,
    "A wave with growing noise": density.HeteroscedasticSimulator,
    "A rise with skewed noise": density.SkewedSimulator,
    "A mixture of five Gaussians": density.MixtureSimulator,
}
MIXTURES = "MDN and WMDN"
CLASSICAL = "Linear Gaussian and kernel estimate"
#: Each choice's family of networks, and its names without and with WLR.
NETWORKS: dict[str, tuple[type[density.NeuralEstimator], tuple[str, str]]] = {
    MIXTURES: (density.MDN, ("MDN", "WMDN")),
    "UMAL, without and with WLR": (density.UMAL, ("UMAL", "UMAL with WLR")),
    "Histogram, without and with WLR": (density.Histogram, ("Histogram", "Histogram with WLR")),
    "Flow, without and with WLR": (density.Flow, ("Flow", "Flow with WLR")),
}
CHOICES = {"simulator": list(SIMULATORS), "estimators": [*NETWORKS, CLASSICAL]}
#: The settings by heading.
GROUPS = {
    "Simulated data": ("simulator", "labels", "unlabelled", "seed"),
    "Estimator": ("estimators", "gamma", "components", "layers", "width", "max_steps", "learning_rate"),
    "Regularisers": ("weight_decay", "l1", "l2", "dropout", "input_noise", "target_noise"),
}
#: Between the values of x at which p(y | x) is drawn.
X_STEP = 0.02
FRESH_POINTS = 1000
_Y_VALUES = 240
_TAIL = 1e-4  # Of each distribution, left out of a distance at each end.
_DIVERGED = 3.0  # A mean distance in standard deviations of y. A fit that ignores x stays under 1.2.
_PATIENCE = 150


def _number(title: str, default: float, least: float, most: float, meaning: str) -> Any:
    kind = "a whole number" if isinstance(default, int) else "a number"
    limits = f"{kind} from {least} to {most}"
    return Field(default, title=title, ge=least, le=most, description=meaning, json_schema_extra={"limits": limits})


class Experiment(BaseModel):
    """Two estimators on one draw of simulated data."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    simulator: str = Field(CHOICES["simulator"][0], title="Simulator")
    labels: int = _number("Labels", 100, 10, 2000, "Points with both x and y.")
    unlabelled: int = _number("Unlabelled", 1000, 0, 20_000, "Points with x alone. Only WLR uses them.")
    seed: int = _number("Seed", 0, 0, 999_999, "Draws the data and the first weights.")
    estimators: str = Field(MIXTURES, title="Pair to compare")
    gamma: float = _number("Gamma", 1e4, 0, 1_000_000, "The strength of WLR. On one x, below 1000 does little.")
    components: int = _number("Gaussians", 3, 1, 10, "In each network's mixture.")
    layers: int = _number("Layers", 2, 1, 4, "Hidden layers.")
    width: int = _number("Width", 32, 1, 128, "Units in each hidden layer.")
    max_steps: int = _number("Steps", 500, 10, 10_000, f"At most. Training stops after {_PATIENCE} without gain.")
    learning_rate: float = _number("Learning rate", 0.01, 0.0001, 0.1, "For Adam.")
    weight_decay: float = _number("Weight decay", 0.1, 0, 5, "Shrinks weights directly, as AdamW does.")
    l1: float = _number("L1", 0.0, 0, 1, "Penalty on the sum of absolute weights.")
    l2: float = _number("L2", 0.0, 0, 1, "Penalty on the sum of squared weights.")
    dropout: float = _number("Dropout", 0.0, 0, 0.9, "Share of the last hidden layer that each point loses.")
    input_noise: float = _number("Noise on x", 0.05, 0, 2, "Fresh in each batch, in standard deviations.")
    target_noise: float = _number("Noise on y", 0.03, 0, 2, "Fresh in each batch, in standard deviations.")

    @classmethod
    def typed(cls, texts: Mapping[str, str]) -> "Experiment":
        """From what was typed. Raises a sentence for each setting that is not within its limits."""
        unused = unused_settings(texts["estimators"])
        try:
            return cls.model_validate({name: text for name, text in texts.items() if name not in unused})
        except ValidationError as error:
            names = [str(problem["loc"][0]) for problem in error.errors()]
            faults = [f"{cls.model_fields[name].title} must be {limits(name)}, not “{texts[name]}”." for name in names]
            raise ChlaError(" ".join(faults)) from error

    def pair(self, device: str) -> dict[str, DensityEstimator]:
        """The two estimators by name. Networks differ in gamma alone."""
        if self.estimators == CLASSICAL:
            kernel = density.ConditionalKDE(seed=self.seed)
            return {"Linear Gaussian": density.LinearGaussian(), "Kernel estimate": kernel}
        family, names = NETWORKS[self.estimators]
        shared = self.model_dump(include={*GROUPS["Regularisers"], "max_steps", "learning_rate", "seed"})
        if self.estimators == MIXTURES:
            shared["components"] = self.components
        # One feature leaves no direction to choose, so WLR needs no first fit, and both get the same budget.
        shared |= {"hidden": (self.width,) * self.layers, "patience": _PATIENCE, "relevance_graph": False}
        return {
            name: family.preset("single", gamma=gamma, device=device, **shared)
            for name, gamma in zip(names, (0.0, self.gamma), strict=True)
        }


def limits(name: str) -> str:
    """What a number may be, as 'a whole number from 1 to 4'."""
    extra: Any = Experiment.model_fields[name].json_schema_extra
    return extra["limits"]


def unused_settings(estimators: str) -> set[str]:
    """Those that mean nothing to a pair."""
    if estimators == CLASSICAL:
        return {"unlabelled", *GROUPS["Estimator"], *GROUPS["Regularisers"]} - {"estimators"}
    return set() if estimators == MIXTURES else {"components"}


@dataclass(frozen=True)
class Assessment:
    """What an estimator, or the truth itself, says.

    Attributes:
        conditional: p(y | x) on the draw's grid, shape (y, x).
        mean: Shape (x,).
        interval: The central 90%, shape (x, 2).
        distances: From the truth, shape (x,).
        distance: The mean distance at fresh x.
        nll: Mean negative log-likelihood of fresh points.
    """

    conditional: np.ndarray
    mean: np.ndarray
    interval: np.ndarray
    distances: np.ndarray
    distance: float
    nll: float
    has_diverged: bool


class SimulatedDraw:
    """One draw of labelled, unlabelled and fresh points, and the grid `x`, `y` on which densities are drawn."""

    def __init__(self, experiment: Experiment) -> None:
        truth = SIMULATORS[experiment.simulator]()
        self.truth = truth
        # Three seeds for each of the page's, so that no fresh point is ever one that was learned from.
        self.labelled = truth.sample(experiment.labels, 3 * experiment.seed)
        self.unlabelled, _ = truth.sample(experiment.unlabelled, 3 * experiment.seed + 1)
        self.fresh = truth.sample(FRESH_POINTS, 3 * experiment.seed + 2)
        many_x, many_y = truth.sample(5000)
        first_step, last_step = np.rint(np.quantile(many_x, [0.003, 0.997]).round(1) / X_STEP)
        self.x = X_STEP * np.arange(first_step, last_step + 1)
        bottom, top = np.quantile(many_y, [0.003, 0.997])
        self.y = np.linspace(bottom - 0.1 * (top - bottom), top + 0.1 * (top - bottom), _Y_VALUES)
        self.marginal = truth.marginal_density(self.x[:, None])
        #: The loss of a perfect estimator on the labelled points.
        self.true_loss = -float(truth.predict_distribution(self.labelled[0]).log_prob(self.labelled[1]).mean())

    def assess(self, model: DensityEstimator | Simulator) -> Assessment:
        """Measure a fitted estimator, or `truth`."""
        grid = self.x[:, None]
        X, y = self.fresh
        on_grid = model.predict_distribution(grid)
        on_fresh = model.predict_distribution(X)
        nll = -float(on_fresh.log_prob(y).mean())
        if not np.isfinite(nll):
            raise ChlaError("Training diverged. Lower the learning rate or gamma, and train again.")
        distances = wasserstein(on_grid, self.truth.predict_distribution(grid))
        distance = float(wasserstein(on_fresh, self.truth.predict_distribution(X)).mean())
        conditional = np.exp(on_grid.log_prob(self.y[:, None]))
        interval = on_grid.quantile([0.05, 0.95]).T
        has_diverged = not distance < _DIVERGED * y.std()
        return Assessment(conditional, on_grid.mean(), interval, distances, distance, nll, has_diverged)


def wasserstein(first: Prediction, second: Prediction) -> np.ndarray:
    """The W1 distance at each row: the area between two CDFs, in the units of y."""
    ends = np.concatenate([each.quantile([_TAIL, 1 - _TAIL]) for each in (first, second)])
    y = np.linspace(ends.min(0), ends.max(0), _Y_VALUES)
    return np.trapezoid(np.abs(first.cdf(y) - second.cdf(y)), y, axis=0)

"""The neural estimators. Each is a head on the one training loop, and takes WLR when `gamma` is above zero."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import torch

from chla.density.batch import Hyperparameters
from chla.density.device import resolve_device
from chla.density.estimator import DensityEstimator, FitArguments
from chla.density.fitting import GraphSettings, NeuralFit, run_fits
from chla.density.heads import FlowHead, Head, HistogramHead, MixtureHead, PointHead, UmalHead
from chla.density.network import Ensemble
from chla.density.prediction import Prediction
from chla.density.schedules import EarlyStopping, MeanTeacherEpochs, PaperEpochs, Schedule
from chla.density.train import Trainer

#: One value for all candidates, or one for each.
PerCandidate = float | Sequence[float]

_OPTIONS = {"scaling": ("robust", "standard", "none"), "course": ("batches", "epochs")}
_UNREGULARISED = vars(Hyperparameters(learning_rate=0.0))
_SINGLE = {"learning_rate": 0.01, "weight_decay": 0.3, "input_noise": 0.1, "target_noise": 0.03, "blend": False}
_PAPER = {
    "learning_rate": 10**-3.5,
    "hidden": (32, 32, 32),
    "members": 1,
    "course": "epochs",
    "max_steps": 50_000,
    "scaling": "standard",
    "blend": False,
    "min_scale": 0.0,
    "relevance_graph": False,
    "midpoint_weight": 0.0,
}


@dataclass(kw_only=True, eq=False)
class NeuralEstimator(DensityEstimator):
    """Several candidates, each a small ensemble with its own regularisers, mixed by validation.

    Each argument from `learning_rate` to `warp` is one value for all candidates, or one for each. Noise
    and scales are in standard deviations.

    Args:
        learning_rate: For Adam.
        weight_decay: Shrinks weights directly, as AdamW does.
        l1: Penalty on the sum of absolute weights: a Laplace prior.
        l2: Penalty on the sum of squared weights: a Gaussian prior.
        sparsity: Group lasso on the weights that leave each feature.
        dropout: Share of the last hidden layer that each row loses in training.
        input_noise: Fresh Gaussian noise on each batch's features.
        target_noise: Likewise on y.
        relevance_rate: How many times faster than the weights a gain on each feature is learned.
        initial_gain: Multiplies the first layer at the start. More favours sharp changes.
        whitening: From 0, for none, to 1, for fully decorrelated features.
        warp: Whether y's skew is evened out.
        gamma: Strength of WLR. Each candidate is tried with each value given.
        neighbours: Links from each row in WLR's graph.
        distance_order: Minkowski order of distances in the graph.
        relevance_graph: Measure those distances by how much a first fit without WLR changes along them.
        midpoint_weight: Also ask the distribution halfway along an edge to be the mean of those at its ends.
        power: The exponent on W1.
        bins: Values of y at which two CDFs are compared.
        graph_rows: Features are scaled, and the graph is built, on a sample of at most this many rows.
        edges_per_step: Edges that each member draws in each step.
        hidden: Width of each hidden layer.
        members: Networks in each candidate. Default: 2, or with no validation set 5, one for each fold.
        blend: Mix the candidates and fit their widths. If false, keep the best one as it was trained.
        scaling: 'robust' standardises and pulls outliers in, 'standard' only standardises, 'none' does neither.
        course: 'batches' draws rows and edges at random. 'epochs' is the paper's network and schedule.
        batch_size: Labelled rows in each step.
        max_steps: Limit on optimiser steps on labels.
        patience: Steps without a better validation score after which a candidate stops.
        min_scale: Least width of a component.
        start: Networks to go on from, in place of random ones. They set `hidden` and `members`.
        seed: The same seed and data give the same model on the same machine.
        device: 'cpu', 'cuda', 'cuda:N', or 'auto' for CUDA where there is one.

    Attributes:
        candidates_: All that were trained, each with its `recipe`, `validation_nll` and `history`.
        committee_: Those that were kept, with their `weights` and `spreads`, and their members as one `ensemble`.
        gamma_: That of the heaviest kept candidate.
    """

    learning_rate: PerCandidate = (0.01, 0.012, 0.006, 0.01, 0.012, 0.003)
    weight_decay: PerCandidate = (0.1, 1.0, 0.1, 2.0, 3.0, 0.3)
    l1: PerCandidate = 0.0
    l2: PerCandidate = 0.0
    sparsity: PerCandidate = (0.0, 0.0, 0.02, 0.0, 0.04, 0.0)
    dropout: PerCandidate = (0.0, 0.15, 0.0, 0.0, 0.15, 0.0)
    input_noise: PerCandidate = (0.1, 0.1, 0.02, 0.15, 0.1, 0.1)
    target_noise: PerCandidate = (0.01, 0.03, 0.01, 0.03, 0.01, 0.1)
    relevance_rate: PerCandidate = (20.0, 10.0, 10.0, 5.0, 0.0, 3.0)
    initial_gain: PerCandidate = (2.0, 1.0, 1.0, 1.0, 0.5, 1.0)
    whitening: PerCandidate = (0.0, 1.0, 0.0, 0.5, 0.5, 0.5)
    warp: bool | Sequence[bool] = (False, True, False, False, True, True)
    gamma: float | Sequence[float] = 0.0
    neighbours: int = 5
    distance_order: float = 1.0
    relevance_graph: bool = True
    midpoint_weight: float = 30.0
    power: float = 2.0
    bins: int = 20
    graph_rows: int = 20_000
    edges_per_step: int = 16
    hidden: tuple[int, ...] = (64, 64)
    members: int | None = None
    blend: bool = True
    scaling: Literal["robust", "standard", "none"] = "robust"
    course: Literal["batches", "epochs"] = "batches"
    batch_size: int = 64
    max_steps: int = 2000
    patience: int = 150
    min_scale: float = 0.005
    start: Ensemble | None = None
    seed: int = 0
    device: str = "auto"

    #: What a subclass changes in each preset.
    _OWN_PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """'default'; 'single', one lightly regularised candidate; or 'paper', the published recipe before tuning."""
        presets: dict[str, dict[str, Any]] = {
            "default": {},
            "single": _UNREGULARISED | _SINGLE,
            "paper": _UNREGULARISED | _PAPER,
        }
        if name not in presets:
            raise ValueError(f"There is no preset '{name}'. Use one of: {', '.join(presets)}.")
        return cls(**{**presets[name], **cls._OWN_PRESETS.get(name, {}), **changes})

    @abstractmethod
    def _head(self) -> Head: ...

    def _schedule(self) -> Schedule:
        if self.course == "epochs":
            return PaperEpochs(self.max_steps, self.power)
        return EarlyStopping(**{field.name: getattr(self, field.name) for field in fields(EarlyStopping)})

    def _fit(self, data: FitArguments) -> None:
        fit = self._begin(data)
        run_fits([fit])
        self._finish(fit)

    def _predict(self, X: np.ndarray) -> Prediction:
        z = torch.as_tensor(self.x_scale_(X), dtype=torch.float64, device=self.committee_.device)
        return Prediction.of(self.committee_, z, self.y_offset_, self.y_scale_)

    def _begin(self, data: FitArguments) -> NeuralFit:
        recipes = self._recipes()
        gammas = np.atleast_1d(self.gamma).astype(float).tolist()
        if not gammas or min(gammas) < 0:
            raise ValueError("gamma must be zero or more.")
        head = self._head()
        members = self.start.members if self.start else self.members or (2 if data.validation else 5)

        def start(generator: torch.Generator) -> Ensemble:
            if self.start:
                return self.start.take(torch.arange(members)).cpu()
            draw = Ensemble.plain if self.course == "epochs" else Ensemble.random
            return draw(members, data.X.shape[1] + head.extra_inputs, self.hidden, head.initial_outputs(), generator)

        spreads = (0.8, 1.0, 1.3, 1.7) if self.blend else (1.0,)
        trainer = Trainer(head, self._schedule(), resolve_device(self.device), spreads)
        graph = GraphSettings(self.neighbours, self.distance_order, self.bins, self.graph_rows, self.relevance_graph)
        return NeuralFit(data, trainer, recipes, gammas, graph, members, start, self.scaling, self.blend, self.seed)

    def _finish(self, fit: NeuralFit) -> None:
        self.x_scale_ = fit.x_scale
        self.y_offset_ = fit.y_offset
        self.y_scale_ = fit.y_scale
        self.candidates_ = fit.trained
        self.committee_ = fit.committee()
        heaviest = int(np.argmax(self.committee_.weights))
        self.gamma_ = self.committee_.candidates[heaviest].recipe.gamma

    def _recipes(self) -> list[Hyperparameters]:
        """The distinct candidates, after checking the settings."""
        for name, options in _OPTIONS.items():
            if getattr(self, name) not in options:
                raise ValueError(f"{name} must be one of: {', '.join(options)}.")
        counts = [self.batch_size, self.max_steps, self.neighbours, self.edges_per_step, self.bins - 1, *self.hidden]
        if min(counts) < 1 or not self.hidden or self.graph_rows < 2 or (self.members or 1) < 1:
            raise ValueError("Counts of members, layers, units, rows, steps and edges must be 1 or more; of bins, 2.")
        columns = {
            field.name: np.atleast_1d(getattr(self, field.name)).astype(float) for field in fields(Hyperparameters)
        }
        columns["gamma"] = np.zeros(1)
        count = max(map(len, columns.values()))
        for name, values in columns.items():
            if len(values) not in (1, count):
                raise ValueError(f"{name} has {len(values)} values. Give one, or one for each of {count} candidates.")
            if not (np.isfinite(values) & (values >= 0)).all():
                raise ValueError(f"{name} must be zero or more.")
        if not columns["learning_rate"].all() or columns["dropout"].max() >= 1:
            raise ValueError("learning_rate must be above 0, and dropout below 1.")
        table = np.column_stack(np.broadcast_arrays(*columns.values()))
        return list(dict.fromkeys(Hyperparameters(*row) for row in table.tolist()))


def fit_together(estimators: Sequence[DensityEstimator], arguments: Sequence[Mapping[str, Any]]) -> None:
    """Fit each estimator with its own keyword arguments of `fit`.

    Networks of one shape train as one batch of tensors, whatever their seeds, rows and regularisers. That is
    many times faster for small ones, and changes results only as far as rounding does.
    """
    fits = {}
    for estimator, keywords in zip(estimators, arguments, strict=True):
        if isinstance(estimator, NeuralEstimator):
            fits[estimator] = estimator._begin(FitArguments.checked(estimator, **keywords))
        else:
            estimator.fit(**keywords)
    run_fits(list(fits.values()))
    for estimator, fit in fits.items():
        estimator._finish(fit)
        estimator.columns_ = fit.data.columns


#: The strengths of WLR that a WMDN tries.
GAMMAS = (0.0, 1.0, 8.0)


@dataclass(kw_only=True, eq=False)
class MDN(NeuralEstimator):
    """Mixture density networks: `components` Gaussians over y. `NeuralEstimator` describes the other arguments."""

    components: int = 3
    _OWN_PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": {"components": 5}}

    def _head(self) -> Head:
        return MixtureHead(self.components, self.min_scale, exponential=self.course == "epochs")


@dataclass(kw_only=True, eq=False)
class WMDN(MDN):
    """An MDN that also learns from unlabelled rows, by WLR: neighbours should get similar distributions."""

    gamma: float | Sequence[float] = GAMMAS
    _OWN_PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "single": {"gamma": GAMMAS},
        "paper": {"components": 5, "gamma": 1.0},
    }


@dataclass(kw_only=True, eq=False)
class UMAL(NeuralEstimator):
    """Uncountable mixture of asymmetric Laplacians (Brando et al. 2019). Time grows in step with `levels`."""

    levels: int = 8
    _OWN_PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": {"levels": 100, "min_scale": 1e-4}}

    def _head(self) -> Head:
        return UmalHead(self.levels, self.min_scale)


@dataclass(kw_only=True, eq=False)
class Histogram(NeuralEstimator):
    """Networks that give a probability to each of `classes` equal ranges of y."""

    classes: int = 32

    def _head(self) -> Head:
        return HistogramHead(self.classes)


@dataclass(kw_only=True, eq=False)
class Flow(NeuralEstimator):
    """Networks that give a normalising flow of `flows` radial steps."""

    flows: int = 3

    def _head(self) -> Head:
        return FlowHead(self.flows, self.min_scale)


@dataclass(kw_only=True, eq=False)
class MeanTeacher(NeuralEstimator):
    """Squared error, plus agreement under `input_noise` with averaged weights (Tarvainen and Valpola 2017).

    It predicts a point. Its distribution is a Gaussian as wide as the validation error. `gamma` is 1 to use
    unlabelled rows and 0 not to.

    Args:
        consistency: Weight of the agreement, reached after `ramp_epochs`.
    """

    consistency: float = 1.0
    ramp_epochs: int = 5
    learning_rate: float = 3e-3
    input_noise: float = 0.1
    gamma: float = 1.0
    weight_decay: float = 0.0
    sparsity: float = 0.0
    dropout: float = 0.0
    target_noise: float = 0.0
    relevance_rate: float = 0.0
    initial_gain: float = 1.0
    whitening: float = 0.0
    warp: bool = False
    hidden: tuple[int, ...] = (32, 32, 32)
    relevance_graph: bool = False
    blend: bool = False
    max_steps: int = 50_000
    _OWN_PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "single": {"gamma": 1.0},
        "paper": {"gamma": 1.0, "input_noise": 0.1, "consistency": 100.0},
    }

    def _head(self) -> Head:
        return PointHead()

    def _schedule(self) -> Schedule:
        return MeanTeacherEpochs(self.max_steps, self.power, self.consistency, self.ramp_epochs, self.batch_size)

    def _finish(self, fit: NeuralFit) -> None:
        super()._finish(fit)
        # The head's variance is a half, which makes its NLL the squared error plus ln(pi) / 2.
        squared_error = self.committee_.candidates[0].validation_nll - np.log(np.pi) / 2
        self.committee_ = replace(self.committee_, spreads=[np.sqrt(2 * max(squared_error, 1e-6))])

"""What the neural estimators share: their settings, and the way from rows to candidates and on to a committee."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
import torch

from chla.arrays import grouped_folds
from chla.density.base import Check, DensityEstimator, FitArguments, sample
from chla.density.batch import MAX_NLL, Candidate, Examples, History, Hyperparameters
from chla.density.committee import SPREADS, Committee, TrainedCandidate, Warp, Whitening
from chla.density.distributions import Prediction, Scale
from chla.density.heads import Head, MixtureHead
from chla.density.network import Ensemble, Process, ProcessEnsemble, resolve_device
from chla.density.train import EarlyStopping, PaperEpochs, Trainer
from chla.density.wlr import Graph, neighbour_graph, wasserstein_bins

#: One value for all candidates, or one for each.
PerCandidate = float | Sequence[float]

_MAX_VALIDATION_ROWS = 2000
_RELEVANCE_ROWS = 500
_CANDIDATES_WITH_WLR = 3
_FEATURE_SQUASH = 4.0  # In standard deviations, as is the bound.
_FEATURE_BOUND = 6.0  # Beyond it the linear path would extrapolate without limit.
_PROCESSES = Hyperparameters(0.0), Hyperparameters(0.0, whitening=0.5, warp=1.0)
_PROCESS_ROWS = 1000  # A process costs the cube of its rows, so it learns from these and is tuned on fewer.
_PROCESS_TUNING_ROWS = 200
_OPTIONS = {"scaling": ("robust", "standard", "none"), "course": ("batches", "epochs")}
#: Every other number must be zero or more.
_LEAST = {"bins": 2, "graph_rows": 2, "distance_order": 1} | dict.fromkeys(
    ["neighbours", "edges_per_step", "hidden", "members", "batch_size", "max_steps", "components", "levels", "classes"],
    1,
)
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
        blend: Mix the candidates, calibrate them, and widen where labels are absent. If false, keep the best one.
        processes: Add two Gaussian processes to the blend, unless some labels are censored.
        scaling: 'robust' standardises and pulls outliers in, 'standard' only standardises, 'none' does neither.
        course: 'batches' draws rows and edges at random. 'epochs' is the paper's network and schedule.
        batch_size: Labelled rows in each step.
        max_steps: Limit on optimiser steps. In 'epochs' those on the penalty count too.
        patience: Steps without a better validation score after which a candidate stops.
        min_scale: Least width of a component.
        start: Networks to go on from, in place of random ones. They set `hidden` and `members`.
        seed: The same seed and data give the same model on the same machine.
        device: 'cpu', 'cuda', 'cuda:N', or 'auto' for CUDA where there is one.

    Attributes:
        candidates_: All that were trained, each with its `recipe`, `validation_nll` and `history`.
        committee_: Those that were kept, with their `weights` and `spreads`, and their networks as one `ensemble`.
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
    processes: bool = False
    scaling: Literal["robust", "standard", "none"] = "robust"
    course: Literal["batches", "epochs"] = "batches"
    batch_size: int = 64
    max_steps: int = 2000
    patience: int = 150
    min_scale: float = 0.005
    start: Ensemble | None = None
    seed: int = 0
    device: str = "auto"

    _TAKES_CENSORED: ClassVar[bool] = True
    #: What a subclass changes in each preset.
    _OWN_PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """'default'; 'single', one lightly regularised candidate; or 'paper', the published recipe before tuning."""
        presets = {"default": {}, "single": _UNREGULARISED | _SINGLE, "paper": _UNREGULARISED | _PAPER}
        if name not in presets:
            raise ValueError(f"There is no preset '{name}'. Use one of: {', '.join(presets)}.")
        return cls(**{**presets[name], **cls._OWN_PRESETS.get(name, {}), **changes})

    @abstractmethod
    def _head(self) -> Head: ...

    def _trainer(self, *shared: Any) -> Trainer:
        """From the arguments that every `Trainer` takes."""
        if self.course == "epochs":
            return PaperEpochs(*shared)
        return EarlyStopping(*shared, patience=self.patience, midpoint_weight=self.midpoint_weight)

    def _fit(self, data: FitArguments) -> None:
        _train([NeuralFit(self, data)])

    def _finish(self, fit: "NeuralFit") -> None:
        self.columns_ = fit.data.columns
        self.device_ = fit.trainer.device
        self.x_scale_ = fit.x_scale
        self.y_scale_ = fit.y_scale
        if self.processes and self.blend and not fit.data.censored.any():
            fit.add_processes()
        self.candidates_ = fit.trained
        self.committee_ = fit.committee()
        heaviest = int(np.argmax(self.committee_.weights))
        self.gamma_ = self.committee_.candidates[heaviest].recipe.gamma

    def _predict(self, X: np.ndarray) -> Prediction:
        return Prediction(self.committee_, torch.as_tensor(self.x_scale_(X), device=self.device_), self.y_scale_)

    def _recipes(self) -> list[Hyperparameters]:
        """The distinct candidates, each with gamma 0, after checking every setting."""
        for name, value in self.get_params().items():
            if name in _OPTIONS and value not in _OPTIONS[name]:
                raise ValueError(f"{name} must be one of: {', '.join(_OPTIONS[name])}.")
            numbers = np.asarray(value)
            least = _LEAST.get(name, 0)
            if numbers.dtype.kind in "if" and not (numbers.size and np.all(np.isfinite(numbers) & (numbers >= least))):
                raise ValueError(f"{name} must be {least} or more.")
        columns = {name: np.atleast_1d(getattr(self, name)) for name in _UNREGULARISED if name != "gamma"}
        count = max(map(len, columns.values()))
        for name, values in columns.items():
            if len(values) not in (1, count):
                raise ValueError(f"{name} has {len(values)} values. Give one, or one for each of {count} candidates.")
        if not columns["learning_rate"].all() or columns["dropout"].max() >= 1:
            raise ValueError("learning_rate must be above 0, and dropout below 1.")
        table = np.column_stack(np.broadcast_arrays(*columns.values())).astype(float)
        return list(dict.fromkeys(Hyperparameters(*row) for row in table.tolist()))


class NeuralFit:
    """One estimator's work on one set of rows."""

    def __init__(self, estimator: NeuralEstimator, data: FitArguments) -> None:
        self.estimator = estimator
        self.data = data
        self.trained: list[TrainedCandidate] = []
        self._scores: list[np.ndarray] = []
        self._recipes = estimator._recipes()
        self._gammas = np.atleast_1d(estimator.gamma).astype(float).tolist()
        spreads = (0.8, 1.0, 1.3, 1.7) if estimator.blend else (1.0,)
        steps = estimator.max_steps, estimator.batch_size, estimator.edges_per_step
        device = resolve_device(estimator.device)
        self.trainer = estimator._trainer(estimator._head(), device, *steps, estimator.power, spreads)
        self._tensor = partial(torch.as_tensor, device=device)

        self._rng = np.random.default_rng(estimator.seed)
        self._training, self._validation = self._split()
        most = estimator.graph_rows
        labelled = sample(data.X, max(most // 2, most - len(data.unlabelled)), self._rng)
        pool = np.concatenate([labelled, sample(data.unlabelled, most - len(labelled), self._rng)])
        squash, bound = (_FEATURE_SQUASH, _FEATURE_BOUND) if estimator.scaling == "robust" else (None, np.inf)
        self.x_scale = Scale() if estimator.scaling == "none" else Scale.of(pool, squash)
        self.y_scale = Scale() if estimator.scaling == "none" else Scale.of(data.y)
        self._pool = self.x_scale(pool)
        self._has_edges = np.ptp(pool, axis=0).any()
        self._whitening = cache(partial(Whitening.of, self._pool, bound=bound))
        self._warp = cache(lambda is_on: Warp.normalising(self.y_scale(data.y)) if is_on else Warp())

        # Validation rows follow the labelled ones.
        validation_X, validation_y = data.validation or (data.X[:0], data.y[:0])
        self._z = self.x_scale(np.concatenate([data.X, validation_X]))
        self._y = self.y_scale(np.concatenate([data.y, validation_y]))
        self._censored = np.pad(data.censored, (0, len(validation_y)))
        self._held_out = np.unique(np.concatenate(self._validation))

    def supervised_candidates(self) -> list[Candidate]:
        """Those that need no graph. They also show which features matter to it."""
        are_needed = 0 in self._gammas or self.estimator.relevance_graph or not self._has_edges
        return [self._candidate(recipe) for recipe in self._recipes] if are_needed else []

    def wlr_candidates(self) -> list[Candidate]:
        """Those with WLR. Only the settings that did best without it are tried, where that is known."""
        if not any(self._gammas) or not self._has_edges:
            return []
        recipes = self._recipes
        metric = None
        if self.estimator.relevance_graph:
            supervised = self.committee()
            metric = supervised.relevance(self._tensor(sample(self._pool, _RELEVANCE_ROWS, self._rng).T))
            heaviest = np.argsort(supervised.weights, kind="stable")[::-1][:_CANDIDATES_WITH_WLR]
            recipes = [supervised.candidates[number].recipe for number in heaviest]
        if 0 not in self._gammas:
            self.trained.clear()
            self._scores.clear()
        graph = neighbour_graph(self._pool, self.estimator.neighbours, self.estimator.distance_order, metric)
        gammas = [gamma for gamma in self._gammas if gamma]
        return [self._candidate(replace(recipe, gamma=gamma), graph) for recipe in recipes for gamma in gammas]

    def add_processes(self) -> None:
        """They interpolate a few exact labels better than networks do, and find the features that matter."""
        for recipe in _PROCESSES:
            x = self._tensor(self._inputs(recipe, self._z)).double()
            y = self._tensor(self._warp(recipe.warp).forward(torch.as_tensor(self._y))[0])
            processes = []
            for training, held_out in zip(self._training, self._validation, strict=False):
                rows = self._rng.permutation(training)[:_PROCESS_ROWS]
                processes.append(Process.tuned(x[rows], y[rows], (x[held_out], y[held_out]), _PROCESS_TUNING_ROWS))
            self.add(recipe, MixtureHead(1, self.estimator.min_scale, exponential=True), ProcessEnsemble(processes), [])

    @torch.no_grad()
    def add(self, recipe: Hyperparameters, head: Head, ensemble: Ensemble | ProcessEnsemble, history: History) -> None:
        """Score a trained candidate on the validation rows, at each width that the committee may give it."""
        inputs = self._whitening(recipe.whitening)
        candidate = TrainedCandidate(recipe, head, ensemble, inputs, self._warp(recipe.warp), history)
        rows = self._held_out
        # A row judges the mixture of those members that did not learn from it.
        is_judged = np.resize([np.isin(rows, own) for own in self._validation], (ensemble.members, len(rows)))
        log_share = self._tensor(is_judged / is_judged.sum(0)).log()
        spreads = self._tensor(SPREADS if self.estimator.blend else np.ones(1))
        distribution = candidate(self._tensor(self._z[rows].T), spreads[:, None, None, None], log_share)
        y = self._tensor(self._y[rows])
        log_likelihood = distribution.log_likelihood(y, self._tensor(self._censored[rows])).nan_to_num(-MAX_NLL)
        nll = -float(log_likelihood.clamp(min=-MAX_NLL).mean(1).max())
        self.trained.append(replace(candidate, validation_nll=nll))
        self._scores.append(torch.stack([log_likelihood, distribution.cdf(y).nan_to_num(0.5)]).cpu().numpy())

    def committee(self) -> Committee:
        if not self.estimator.blend:
            return Committee([min(self.trained, key=lambda each: each.validation_nll)], np.ones(1), np.ones(1))
        committee = Committee.stacked(self.trained, np.stack(self._scores), self._censored[self._held_out])
        if not len(self.data.unlabelled):
            return committee
        # Samples, as every prediction measures its distance to each of these rows.
        labelled = self._tensor(sample(self._z, 500, self._rng))
        unlabelled = self._tensor(self.x_scale(sample(self.data.unlabelled, 1000, self._rng)))
        return replace(committee, labelled=labelled, unlabelled=unlabelled)

    def _split(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The rows that each member learns from, and those that judge it."""
        start = self.estimator.start
        members = start.members if start else self.estimator.members or (2 if self.data.validation else 5)
        labels = len(self.data.y)
        if self.data.validation:
            held_out = labels + np.arange(len(self.data.validation[1]))
            return [np.arange(labels)] * members, [sample(held_out, _MAX_VALIDATION_ROWS, self._rng)]
        fold = grouped_folds(self.data.groups, max(members, 5), self._rng)
        own_folds = np.arange(members) % (fold.max() + 1)
        validation = [sample(np.flatnonzero(fold == own), _MAX_VALIDATION_ROWS, self._rng) for own in own_folds]
        return [np.flatnonzero(fold != own) for own in own_folds], validation

    def _inputs(self, recipe: Hyperparameters, z: np.ndarray) -> np.ndarray:
        return self._whitening(recipe.whitening)(torch.as_tensor(z.T)).numpy().T

    def _candidate(self, recipe: Hyperparameters, graph: Graph | None = None) -> Candidate:
        y, log_slope = (values.numpy() for values in self._warp(recipe.warp).forward(torch.as_tensor(self._y)))
        # Networks see y standardised and warped, but a check is in the units of y.
        to_own_units = (np.log(self.y_scale.deviation) - log_slope) * ~self._censored

        def on_check(steps: int, nll: float) -> None:
            if self.data.on_check:
                self.data.on_check(Check(recipe, steps, nll + float(to_own_units[self._held_out].mean())))

        examples = Examples(self._inputs(recipe, self._z), y, self._censored)
        graph = replace(graph, nodes=self._inputs(recipe, graph.nodes)) if graph else None
        bins = wasserstein_bins(y[: len(self.data.y)], self.estimator.bins).tolist()
        start = self._start(recipe)
        seed = self.estimator.seed
        return Candidate(recipe, start, examples, self._training, seed, on_check, graph, self._validation, bins)

    @torch.no_grad()
    def _start(self, recipe: Hyperparameters) -> Ensemble:
        estimator = self.estimator
        head = self.trainer.head
        if estimator.start:
            start = Ensemble.joined([estimator.start]).cpu()  # A copy.
        else:
            # Candidates that will be mixed gain from different starts. Those that compete get the same one.
            number = self._recipes.index(replace(recipe, gamma=0.0)) if estimator.blend else 0
            generator = torch.Generator().manual_seed(int(estimator.seed) + (number << 24))
            draw = Ensemble.plain if estimator.course == "epochs" else Ensemble.random
            inputs = self._z.shape[1] + head.extra_inputs
            start = draw(len(self._training), inputs, estimator.hidden, head.initial_outputs(), generator)
        start.weights[0].mul_(recipe.initial_gain)
        start.biases[0].mul_(recipe.initial_gain)
        return start


def fit_together(estimators: Sequence[DensityEstimator], arguments: Sequence[Mapping[str, Any]]) -> None:
    """Fit each estimator with its own keyword arguments of `fit`.

    Networks of one shape train as one batch of tensors, whatever their seeds, rows and regularisers. That is
    many times faster for small ones, and changes results only as far as rounding does.
    """
    fits = []
    for estimator, keywords in zip(estimators, arguments, strict=True):
        if isinstance(estimator, NeuralEstimator):
            fits.append(NeuralFit(estimator, FitArguments(estimator, **keywords)))
        else:
            estimator.fit(**keywords)
    _train(fits)


def _train(fits: Sequence[NeuralFit]) -> None:
    for candidates_of in NeuralFit.supervised_candidates, NeuralFit.wlr_candidates:
        fit_of = {candidate: fit for fit in fits for candidate in candidates_of(fit)}
        by_trainer = defaultdict(list)
        for candidate, fit in fit_of.items():
            by_trainer[fit.trainer].append(candidate)
        for trainer, candidates in by_trainer.items():
            trainer.train(candidates)
        for candidate, fit in fit_of.items():
            fit.add(candidate.recipe, fit.trainer.head, candidate.ensemble, candidate.history)
    for fit in fits:
        fit.estimator._finish(fit)

"""From an estimator's rows and settings to candidates for the training loop, and from those to a committee."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import torch

from chla.density.batch import Candidate, CandidateBatch, Examples, Hyperparameters
from chla.density.committee import SPREADS, Committee, TrainedCandidate
from chla.density.estimator import Check, FitArguments, sample
from chla.density.folds import grouped_folds
from chla.density.network import Ensemble
from chla.density.scaling import FEATURE_BOUND, FeatureScale, Warp, spread, whitening_matrix
from chla.density.train import Trainer, TrainingResult
from chla.density.wlr import Graph, neighbour_graph, wasserstein_bins

_MAX_VALIDATION_ROWS = 2000
_RELEVANCE_ROWS = 500
_CANDIDATES_WITH_WLR = 3


@dataclass(frozen=True)
class GraphSettings:
    """How WLR's graph is built. `NeuralEstimator` describes each field."""

    neighbours: int
    distance_order: float
    bins: int
    graph_rows: int
    relevance_graph: bool


@dataclass(eq=False)
class NeuralFit:
    """One estimator's work on one set of rows.

    Attributes:
        recipes: The candidates' settings, with gamma 0.
        gammas: Each candidate is tried with each of these.
        start: Makes the first weights, from a generator.
    """

    data: FitArguments
    trainer: Trainer
    recipes: list[Hyperparameters]
    gammas: list[float]
    graph_settings: GraphSettings
    members: int
    start: Callable[[torch.Generator], Ensemble]
    scaling: str
    blend: bool
    seed: int
    trained: list[TrainedCandidate] = field(default_factory=list)

    def __post_init__(self) -> None:
        data = self.data
        rng = np.random.default_rng(self.seed)
        self._training, self._validation = self._split(rng)

        most = self.graph_settings.graph_rows
        labelled = sample(data.X, max(most // 2, most - len(data.unlabelled)), rng)
        unlabelled = sample(data.unlabelled, most - len(labelled), rng)
        pool = np.concatenate([labelled, unlabelled])
        is_scaled = self.scaling != "none"
        self.x_scale = FeatureScale.of(pool, self.scaling == "robust") if is_scaled else FeatureScale.identity()
        self.y_offset = float(data.y.mean()) if is_scaled else 0.0
        self.y_scale = float(spread(data.y)) if is_scaled else 1.0
        self._bound = FEATURE_BOUND if self.scaling == "robust" else np.inf

        # Validation rows follow the labelled ones.
        validation_X, validation_y = data.validation or (data.X[:0], data.y[:0])
        self._z = self.x_scale(np.concatenate([data.X, validation_X]))
        self._y = (np.concatenate([data.y, validation_y]) - self.y_offset) / self.y_scale
        self._censored = np.pad(data.censored, (0, len(validation_y)))
        self._pool = self.x_scale(pool)
        self._whitening = cache(lambda amount: whitening_matrix(self._pool, amount))
        self._warp = cache(lambda is_on: Warp.normalising(self._y[: len(data.y)]) if is_on else Warp.identity())

    def supervised_candidates(self) -> list[Candidate]:
        """Those that need no graph. They also show which features matter to it."""
        are_needed = 0 in self.gammas or self.graph_settings.relevance_graph or not self._has_edges
        return [self._candidate(recipe, None) for recipe in self.recipes] if are_needed else []

    def wlr_candidates(self) -> list[Candidate]:
        """Those with WLR. Only the settings that did best without it are tried, where that is known."""
        if not any(self.gammas) or not self._has_edges:
            return []
        settings = self.graph_settings
        recipes = self.recipes
        metric = None
        if self.trained and settings.relevance_graph:
            supervised = self.committee()
            metric = supervised.relevance(sample(self._pool, _RELEVANCE_ROWS, np.random.default_rng(self.seed)))
            heaviest = np.argsort(supervised.weights)[::-1][:_CANDIDATES_WITH_WLR]
            recipes = [supervised.candidates[number].recipe for number in heaviest]
        if 0 not in self.gammas:
            self.trained = []
        if self.data.graph:
            graph = replace(self.data.graph, nodes=self.x_scale(self.data.graph.nodes))
        else:
            graph = neighbour_graph(self._pool, settings.neighbours, settings.distance_order, metric)
        gammas = [gamma for gamma in self.gammas if gamma]
        return [self._candidate(replace(recipe, gamma=gamma), graph) for recipe in recipes for gamma in gammas]

    @torch.no_grad()
    def add(self, candidate: Candidate, result: TrainingResult) -> None:
        """Score a trained candidate on its validation rows, at each width that the committee may give it."""
        head = self.trainer.head
        batch = CandidateBatch([candidate], self.trainer.device)
        rows = batch.validation.rows
        outputs = head.outputs(result.ensemble, rows.x)
        distributions = [head.distribution(outputs, factor) for factor in (SPREADS if self.blend else [1.0])]

        def at_real_rows(log_values: list[torch.Tensor]) -> np.ndarray:
            padded = torch.cat([batch.validation.by_candidate(values) for values in log_values])
            return padded[:, batch.validation.is_real[0]].cpu().numpy()

        warped_likelihood = at_real_rows([batch.log_likelihood(each, rows.y, rows.censored) for each in distributions])
        log_cdf = at_real_rows([each.cdf(rows.y).log() for each in distributions])
        recipe = candidate.recipe
        is_exact = ~self._censored[np.concatenate(self._validation)]
        trained = TrainedCandidate(
            recipe,
            result.ensemble,
            self._whitening(recipe.whitening),
            self._warp(recipe.warp),
            held_out=warped_likelihood + self._log_warp_slope(recipe) * is_exact,
            held_out_cdf=np.exp(log_cdf[:, is_exact]),
            history=result.history,
        )
        self.trained.append(trained)

    def report(self, candidate: Candidate, steps: int, nll: float) -> None:
        """Pass a check on, with its NLL turned from what the networks see to the units of y."""
        if self.data.on_check:
            is_exact = ~self._censored[np.concatenate(self._validation)]
            log_slope = self._log_warp_slope(candidate.recipe) - np.log(self.y_scale)
            self.data.on_check(Check(candidate.recipe, steps, nll - float(np.mean(log_slope * is_exact))))

    def committee(self) -> Committee:
        choose = Committee.stacked if self.blend else Committee.best
        return choose(self.trainer.head, self._bound, self.trained)

    @property
    def _has_edges(self) -> bool:
        return bool(len(self.data.graph.edges) if self.data.graph else np.ptp(self._pool, axis=0).any())

    def _log_warp_slope(self, recipe: Hyperparameters) -> np.ndarray:
        """At each validation row."""
        y = self._y[np.concatenate(self._validation)]
        return self._warp(recipe.warp).log_slope(torch.as_tensor(y)).numpy()

    def _split(self, rng: np.random.Generator) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The rows that each member learns from, and those that judge it."""
        labels = len(self.data.y)
        if self.data.validation:
            training = [np.arange(labels)] * self.members
            validation = [labels + np.arange(len(self.data.validation[1]))]
        else:
            fold = grouped_folds(self.data.groups, max(self.members, 5), rng)
            own_folds = np.arange(self.members) % (fold.max() + 1)
            training = [np.flatnonzero(fold != own) for own in own_folds]
            validation = [np.flatnonzero(fold == own) for own in own_folds]
        return training, [sample(rows, _MAX_VALIDATION_ROWS, rng) for rows in validation]

    def _candidate(self, recipe: Hyperparameters, graph: Graph | None) -> Candidate:
        def network_inputs(z: np.ndarray) -> np.ndarray:
            whitened = z @ self._whitening(recipe.whitening)
            return whitened.clip(-self._bound, self._bound).astype(np.float32)

        # Candidates that will be mixed gain from different starts. Those that compete get the same one.
        number = self.recipes.index(replace(recipe, gamma=0.0)) if self.blend else 0
        start = self.start(torch.Generator().manual_seed(self.seed + (number << 24)))
        with torch.no_grad():
            start.weights[0].mul_(recipe.initial_gain)
            start.biases[0].mul_(recipe.initial_gain)
        y = self._warp(recipe.warp)(torch.as_tensor(self._y)).numpy()
        examples = Examples(network_inputs(self._z), y, self._censored)
        candidate = Candidate(recipe, start, examples, self._training, self.seed, validation=self._validation)
        if graph is None:
            return candidate
        bins = wasserstein_bins(y[: len(self.data.y)], self.graph_settings.bins)
        return replace(candidate, graph=replace(graph, nodes=network_inputs(graph.nodes)), bins=bins)


def run_fits(fits: Sequence[NeuralFit]) -> None:
    """Train every fit's candidates. Those with the same trainer share tensors."""
    for candidates_of in NeuralFit.supervised_candidates, NeuralFit.wlr_candidates:
        by_trainer: dict[Trainer, dict[Candidate, NeuralFit]] = defaultdict(dict)
        for fit in fits:
            by_trainer[fit.trainer] |= dict.fromkeys(candidates_of(fit), fit)
        for trainer, fit_of in by_trainer.items():
            _train(trainer, fit_of)


def _train(trainer: Trainer, fit_of: dict[Candidate, NeuralFit]) -> None:
    results = trainer.train(list(fit_of), lambda candidate, *check: fit_of[candidate].report(candidate, *check))
    for (candidate, fit), result in zip(fit_of.items(), results, strict=True):
        fit.add(candidate, result)

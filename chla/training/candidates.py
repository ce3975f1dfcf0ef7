"""Fitting corrections to some of a table's rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import laplacian

from chla.bands import rrs_names
from chla.density import WMDN, fit_together
from chla.density.wlr import neighbour_graph
from chla.model.correction import Basis, Correction
from chla.model.features import RrsFeatures, as_columns
from chla.model.network import Reading, Retriever, SpectralNetwork
from chla.training.labels import Labels, Observations
from chla.training.regression import Smoothing, fit_basis, fit_posterior, terms_of
from chla.training.scores import HeldOut

_GAMMAS, _NETWORK_GAMMA = (1.0, 10.0, 100.0), 3.0
_SAMPLES_TO_TRAIN_ON = 500  # With fewer, the regression alone does as well, and its doubt is known in closed form.


@dataclass(frozen=True)
class Recipe:
    """One way to fit.

    Attributes:
        own_network: Whether a WMDN is trained and then corrected, in place of the global network.
        gamma: The strength of WLR, in the WMDN if there is one and else in the regression. At 0 pixels play no part.
    """

    own_network: bool
    gamma: float


class Learner:
    """Holds what all fits share: the global model's reading of the rows, and the graph of the pixels."""

    def __init__(
        self,
        network: SpectralNetwork,
        labels: Labels,
        unlabelled: np.ndarray,
        from_scratch: bool,
        seed: int,
        device: str,
    ) -> None:
        self.labels, self.seed, retriever, rng = (
            labels,
            seed,
            network.at(rrs_names(labels.bands)),
            np.random.default_rng(seed),
        )
        self._reading = retriever(as_columns(labels.rows.rrs))
        self.graph = PixelGraph.of(unlabelled, retriever, rng)
        self._pixel_reading = retriever(as_columns(self.graph.rrs)) if self.graph else None
        pixels = rng.permutation(self.graph.rrs) if self.graph else unlabelled[:0]
        self._trainer = NetworkTrainer(None if from_scratch else network, labels.bands, pixels, seed, device)
        trains = from_scratch or labels.rows.sample_count >= _SAMPLES_TO_TRAIN_ON
        recipes = [Recipe(False, gamma) for gamma in (0.0, *_GAMMAS) if not from_scratch]
        recipes += [Recipe(True, gamma) for gamma in (0.0, _NETWORK_GAMMA) if trains]
        #: The simplest first.
        self.recipes = [recipe for recipe in recipes if self.graph or not recipe.gamma]
        self.folds, self.from_scratch = 4 if trains else 5, from_scratch

    def reading(self, rows: np.ndarray) -> Reading:
        """The global model's reading of some rows."""
        return self._reading.take(torch.as_tensor(rows))

    def widening(self, rows: np.ndarray) -> float:
        """The factor on the global model's spreads that these rows call for."""
        observations = self.labels.rows.take(rows)
        return HeldOut(observations, observations.samples, self.reading(rows).distribution).widening()

    def fit(self, row_sets: Sequence[np.ndarray], known_lakes: bool, recipe: Recipe) -> list[Correction]:
        """A correction from each set of rows, with an offset for each lake or for none."""
        sets, bands = [self.labels.rows.take(rows) for rows in row_sets], self.labels.bands
        if not recipe.own_network:
            return [
                self._corrected(None, self.reading(rows), observations, known_lakes, recipe.gamma)
                for rows, observations in zip(row_sets, sets, strict=True)
            ]
        networks = self._trainer.train([(observations, recipe.gamma) for observations in sets])
        return [
            self._corrected(
                network, network.at(rrs_names(bands))(as_columns(observations.rrs)), observations, known_lakes, 0.0
            )
            for network, observations in zip(networks, sets, strict=True)
        ]

    def _corrected(
        self, network: SpectralNetwork | None, reading: Reading, rows: Observations, known_lakes: bool, gamma: float
    ) -> Correction:
        basis, smoothing = fit_basis(reading, np.random.default_rng(self.seed)), None
        if gamma and self.graph and self._pixel_reading:
            unit = self.graph.smoothing(basis, self._pixel_reading)
            # As in the WMDN's loss: gamma weighs the penalty against the mean NLL, in standardised ln(chl).
            strength = 2 * gamma * rows.sample_count / (rows.log_chla.var() + 0.1)
            smoothing = Smoothing(strength * unit.curvature, strength * unit.pull)
        posterior = fit_posterior(basis, reading, rows, len(self.labels.lakes) * known_lakes, smoothing)
        return Correction(self.labels.bands, network, basis, posterior)


_GRAPH_ROWS = 3000  # As in the paper. The graph is much of a fit's cost, and validation makes many fits.
_MAX_MEMBERS = 4  # A region's network maps too, so it must stay small.
_MIN_SCALE = 0.02
_FROM_SCRATCH = {"members": 4, "hidden": (32, 16), "components": 2, "dropout": 0.1}
_FROM_GLOBAL = {"components": 2, "learning_rate": 0.003, "weight_decay": 0.1, "input_noise": 0.03}


@dataclass(frozen=True)
class NetworkTrainer:
    """`start` is the global network, or None to start from scratch. `pixels` is Rrs of shape (any, bands)."""

    start: SpectralNetwork | None
    bands: tuple[int, ...]
    pixels: np.ndarray
    seed: int
    device: str

    def train(self, jobs: Sequence[tuple[Observations, float]]) -> list[SpectralNetwork]:
        """A network for each set of rows and strength of WLR. They train as one batch of tensors."""
        blanks, estimators, arguments = [], [], []
        for rows, gamma in jobs:
            blanks.append(blank := self._untrained(rows))
            read = blank.features.reader(rrs_names(self.bands))
            estimators.append(self._estimator(blank, gamma, len(rows)))
            arguments.append(
                {
                    "X": read(as_columns(rows.rrs)).T.numpy(),
                    "y": (rows.log_chla - blank.log_chla_mean) / blank.log_chla_deviation,
                    "X_unlabelled": read(as_columns(self.pixels[:_GRAPH_ROWS])).T.numpy() if gamma else None,
                    # When to stop is judged on other dates, if there are enough of them.
                    "groups": rows.date_groups if len(set(rows.date_groups)) >= 5 else rows.samples,
                    "censored": rows.censored,
                }
            )
        fit_together(estimators, arguments)
        return [
            replace(blank, tensors=dict(estimator.committee_.ensemble.to("cpu", torch.float32).state_dict()))
            for blank, estimator in zip(blanks, estimators, strict=True)
        ]

    def _untrained(self, rows: Observations) -> SpectralNetwork:
        if self.start:
            return replace(self.start, added_error=0.0, spread_factor=1.0)
        mean, deviation = float(rows.log_chla.mean()), float(rows.log_chla.std()) + 0.1
        return SpectralNetwork(RrsFeatures.of(rows.rrs, self.bands), {}, _MIN_SCALE, mean, deviation)

    def _estimator(self, blank: SpectralNetwork, gamma: float, rows: int) -> WMDN:
        own: dict = _FROM_SCRATCH
        if self.start:
            ensemble = self.start.at(rrs_names(self.bands)).ensemble
            members = torch.arange(0, ensemble.members, math.ceil(ensemble.members / _MAX_MEMBERS))
            own = _FROM_GLOBAL | {"start": ensemble.take(members)}
        return WMDN.preset(
            "single",
            gamma=gamma,
            scaling="none",
            min_scale=blank.min_scale,
            max_steps=int(np.clip(rows // 10, 1500, 6000)),
            graph_rows=_GRAPH_ROWS,
            relevance_graph=False,
            seed=self.seed,
            device=self.device,
            **own,
        )


#: More pixels than this describe the region's water no better, and the graph's cost grows faster than their number.
GRAPH_PIXELS = 10_000


@dataclass(frozen=True)
class PixelGraph:
    """Rrs of shape (pixels, bands), and the Laplacian that gives the mean over edges of weight x difference^2."""

    rrs: np.ndarray
    laplacian: csr_array

    @classmethod
    def of(cls, rrs: np.ndarray, retriever: Retriever, rng: np.random.Generator) -> "PixelGraph | None":
        """Link a random draw of the pixels to their nearest neighbours in the global model's features."""
        rrs = rrs[rng.choice(len(rrs), min(len(rrs), GRAPH_PIXELS), replace=False)]
        # The graph lists its nodes in this order.
        features, first = np.unique(retriever.read(as_columns(rrs)).T.numpy(), axis=0, return_index=True)
        if len(features) < 2:
            return None
        graph = neighbour_graph(features)
        links = coo_array((graph.weights / len(graph.weights), tuple(graph.edges.T)), shape=(len(features),) * 2)
        return cls(rrs[first], csr_array(laplacian(links + links.T)))

    def smoothing(self, basis: Basis, reading: Reading) -> Smoothing:
        """The penalty's terms at unit strength, from a network's reading of these pixels."""
        terms = terms_of(basis, reading)
        differences = (self.laplacian @ terms).T
        return Smoothing(differences @ terms, differences @ reading.distribution.log_median.double().numpy())

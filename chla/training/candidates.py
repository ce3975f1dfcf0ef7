"""The ways in which a correction can be fitted, and fitting them to some of a table's rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from chla.bands import bands_in
from chla.density import WMDN, fit_together
from chla.model.correction import Correction
from chla.model.features import as_columns
from chla.model.network import GlobalNetworks, Reading, SpectralNetwork
from chla.spectra import IN_SITU
from chla.training.labels import Labels, Observations
from chla.training.regression import fit_basis, fit_posterior
from chla.training.scores import HeldOut

_SAMPLES_TO_TRAIN_ON = 500  # With fewer, the regression alone does as well, and its doubt is known in closed form.
_GAMMA = 3.0
_GRAPH_ROWS = 3000  # As in the paper. The graph is much of a fit's cost, and validation makes many fits.
_MAX_MEMBERS = 4  # A region's network maps too, so it must stay small.
_MIN_SCALE = 0.02
_FROM_SCRATCH = {"members": 4, "hidden": (32, 16), "components": 2, "dropout": 0.1}
_FROM_GLOBAL = {"learning_rate": 0.003, "weight_decay": 0.1, "input_noise": 0.03}


@dataclass(frozen=True)
class Method:
    """One way to fit a correction.

    Attributes:
        trains_network: Whether a network is trained on the labels, and corrected in place of the given one.
        gamma: The strength of WLR in that training. At 0, pixels play no part.
    """

    trains_network: bool = False
    gamma: float = 0.0


class Fitter:
    """Fits corrections of some networks, the global or the adapted ones, to any of a table's rows.

    Args:
        pixels: Unlabelled inputs, shape (any, the labels' inputs), for WLR in networks that start from scratch.
    """

    def __init__(
        self, networks: GlobalNetworks, labels: Labels, pixels: np.ndarray, from_scratch: bool, seed: int, device: str
    ) -> None:
        self.networks = networks
        self.labels = labels
        self.from_scratch = from_scratch
        self.seed = seed
        self._pixels = pixels[:_GRAPH_ROWS]
        self._device = device
        self._reading = networks.at(labels.inputs, labels.processor)(as_columns(labels.rows.inputs))

    @property
    def methods(self) -> list[Method]:
        """Those worth trying, the simplest first."""
        if self.from_scratch:
            return [Method(True), Method(True, _GAMMA)] if len(self._pixels) > 1 else [Method(True)]
        return [Method(), Method(True)] if self.labels.rows.sample_count >= _SAMPLES_TO_TRAIN_ON else [Method()]

    def reading(self, rows: np.ndarray) -> Reading:
        """The uncorrected reading of some rows."""
        return self._reading.take(torch.as_tensor(rows))

    def widening(self, rows: np.ndarray) -> float:
        """The factor on the uncorrected spreads that these rows call for."""
        observations = self.labels.rows.take(rows)
        return HeldOut(observations, observations.samples, self.reading(rows).distribution).widening()

    def fit(self, row_sets: Sequence[np.ndarray], knows_lakes: bool, method: Method) -> list[Correction]:
        """A correction from each set of rows, for the sampled lakes or for others."""
        names = self.labels.inputs
        sets = [self.labels.rows.take(rows) for rows in row_sets]
        trained = self._trained(sets, method.gamma) if method.trains_network else [None] * len(sets)
        corrections = []
        for rows, observations, networks in zip(row_sets, sets, trained, strict=True):
            reading = networks.at(names)(as_columns(observations.inputs)) if networks else self.reading(rows)
            basis = fit_basis(reading, observations)
            posterior = fit_posterior(basis, reading, observations, len(self.labels.lakes), knows_lakes)
            corrections.append(Correction(tuple(bands_in(names, "Rrs")), networks, basis, posterior))
        return corrections

    def _trained(self, sets: Sequence[Observations], gamma: float) -> Sequence[GlobalNetworks | None]:
        """For each set of rows, the networks with those that read its inputs trained on it."""
        rrs_count = len(bands_in(self.labels.inputs, "Rrs"))
        of_rrs = self.networks.field if self.labels.processor == IN_SITU else self.networks.satellite
        results = [self.networks] * len(sets)
        if rrs_count:
            trained = self._train(of_rrs, slice(rrs_count), sets, gamma)
            results = [replace(old, satellite=new) for old, new in zip(results, trained, strict=True)]
        if self.networks.toa and rrs_count < len(self.labels.inputs):
            trained = self._train(self.networks.toa, slice(rrs_count, None), sets, gamma)
            results = [replace(old, toa=new) for old, new in zip(results, trained, strict=True)]
        return results

    def _train(
        self, start: SpectralNetwork, columns: slice, sets: Sequence[Observations], gamma: float
    ) -> list[SpectralNetwork]:
        """A network like `start` for each set of rows. They train as one batch of tensors."""
        retriever = start.at(self.labels.inputs[columns])
        blank = replace(start, added_error=0.0, spread_factor=1.0)
        options: dict = _FROM_SCRATCH
        if self.from_scratch:
            blank = replace(blank, min_scale=_MIN_SCALE)
        else:
            ensemble = retriever.ensemble
            members = torch.arange(0, ensemble.members, math.ceil(ensemble.members / _MAX_MEMBERS))
            options = _FROM_GLOBAL | {"start": ensemble.take(members), "components": start.head.components}

        def features(inputs: np.ndarray) -> np.ndarray:
            return retriever.read(as_columns(inputs[:, columns])).T.numpy()

        estimators = [
            WMDN.preset(
                "single",
                gamma=gamma,
                scaling="none",
                min_scale=blank.min_scale,
                max_steps=int(np.clip(len(rows) // 10, 1500, 6000)),
                graph_rows=_GRAPH_ROWS,
                relevance_graph=False,
                seed=self.seed,
                device=self._device,
                **options,
            )
            for rows in sets
        ]
        arguments = [
            {
                "X": features(rows.inputs),
                "y": (rows.log_chla - start.log_chla_mean) / start.log_chla_deviation,
                "X_unlabelled": features(self._pixels) if gamma else None,
                # When to stop is judged on other dates, if there are enough of them.
                "groups": rows.date_groups if len(set(rows.date_groups)) >= 5 else rows.samples,
                "censored": rows.censored,
            }
            for rows in sets
        ]
        fit_together(estimators, arguments)
        ensembles = [estimator.committee_.ensemble.to("cpu", torch.float32) for estimator in estimators]
        return [replace(blank, tensors=dict(ensemble.state_dict())) for ensemble in ensembles]

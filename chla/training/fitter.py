"""Fitting corrections to some of a table's rows, with or without training a network on them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

import numpy as np
import pandas as pd
import torch

from chla.bands import bands_in
from chla.density import WMDN, fit_together
from chla.model.correction import Correction
from chla.model.features import as_columns
from chla.model.network import GlobalNetworks, Reading, SpectralNetwork
from chla.settings import CalibrationSettings
from chla.spectra import IN_SITU
from chla.training.ensembles import as_arrays, as_ensemble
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


class Method(Enum):
    """Whether a network is first trained on the labels, and corrected in place of the given one."""

    REGRESSION = auto()
    TRAINING = auto()
    TRAINING_WITH_WLR = auto()


@dataclass(frozen=True)
class Fitter:
    """Corrects the global or the adapted `networks`. The `pixels` are for WLR in networks that start from scratch."""

    networks: GlobalNetworks
    labels: Labels
    pixels: pd.DataFrame
    settings: CalibrationSettings
    device: str

    @cached_property
    def methods(self) -> list[Method]:
        """Those worth trying, the simpler first."""
        if self.settings.from_scratch:
            return [Method.TRAINING, Method.TRAINING_WITH_WLR] if len(self._unlabelled) > 1 else [Method.TRAINING]
        has_many = self.labels.rows.sample_count >= _SAMPLES_TO_TRAIN_ON
        return [Method.REGRESSION, Method.TRAINING] if has_many else [Method.REGRESSION]

    @cached_property
    def reading(self) -> Reading:
        """Of all rows, uncorrected."""
        return self.networks.at(self.labels.inputs, self.labels.processor)(as_columns(self.labels.rows.inputs))

    @cached_property
    def uncorrected(self) -> HeldOut:
        return HeldOut(self.labels.rows, self.labels.rows.samples, self.reading.distribution)

    def arguments(self, rows: np.ndarray) -> tuple[np.ndarray, Sequence[str], Reading, np.ndarray]:
        """What a `Correction` takes of some rows."""
        lakes = self.labels.rows.lakes[rows]
        reading = self.reading.take(rows)
        return as_columns(self.labels.rows.inputs[rows]), self.labels.inputs, reading, lakes

    def fit(self, row_sets: Sequence[np.ndarray], knows_lakes: bool, method: Method) -> list[Correction]:
        """A correction from each set of rows, for the sampled lakes or for others."""
        sets = [self.labels.rows.take(rows) for rows in row_sets]
        gamma = _GAMMA if method is Method.TRAINING_WITH_WLR else 0.0
        trained = [None] * len(sets) if method is Method.REGRESSION else self._trained(sets, gamma)
        corrections = []
        for rows, networks in zip(sets, trained, strict=True):
            values, names, reading, _ = self.arguments(rows.positions)
            if networks:
                reading = networks.at(names)(values)
            basis = fit_basis(reading, rows)
            posterior = fit_posterior(basis, reading, rows, len(self.labels.lakes), knows_lakes)
            corrections.append(Correction(tuple(bands_in(names, "Rrs")), networks, basis, posterior))
        return corrections

    @cached_property
    def _unlabelled(self) -> np.ndarray:
        complete = self.pixels.reindex(columns=self.labels.inputs).dropna()
        return complete.sample(min(len(complete), _GRAPH_ROWS), random_state=self.settings.seed).to_numpy(float)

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
        blank = start.sized()
        options: dict = _FROM_SCRATCH
        if self.settings.from_scratch:
            blank = replace(blank, min_scale=_MIN_SCALE)
        else:
            ensemble = as_ensemble(retriever.tensors)
            members = torch.arange(0, ensemble.members, math.ceil(ensemble.members / _MAX_MEMBERS))
            options = _FROM_GLOBAL | {"start": ensemble.take(members), "components": start.components}

        def features(inputs: np.ndarray) -> np.ndarray:
            return retriever.read(as_columns(inputs[:, columns])).T

        estimators = [
            WMDN.preset(
                "single",
                gamma=gamma,
                scaling="none",
                min_scale=blank.min_scale,
                max_steps=int(np.clip(len(rows) // 10, 1500, 6000)),
                graph_rows=_GRAPH_ROWS,
                relevance_graph=False,
                seed=self.settings.seed,
                device=self.device,
                **options,
            )
            for rows in sets
        ]
        arguments = [
            {
                "X": features(rows.inputs),
                "y": (rows.log_chla - start.log_chla_mean) / start.log_chla_deviation,
                "X_unlabelled": features(self._unlabelled) if gamma else None,
                # When to stop is judged on other dates, if there are enough of them.
                "groups": rows.date_groups if len(set(rows.date_groups)) >= 5 else rows.samples,
                "censored": rows.censored,
            }
            for rows in sets
        ]
        fit_together(estimators, arguments)
        return [replace(blank, tensors=as_arrays(estimator.committee_.ensemble)) for estimator in estimators]

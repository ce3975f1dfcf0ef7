"""The labelled spectra that a calibrated model keeps, so that an estimate can be seen beside its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from chla.model.features import as_columns, soft_log
from chla.spectra import MAX_RRS, MIN_BANDS


@dataclass(frozen=True)
class TrainingSpectra:
    """Spectra and their measured chlorophyll-a, with nothing on where or when. They play no part in estimates.

    Attributes:
        rrs: In 1/sr, shape (rows, bands).
        chla: In mg m^-3, shape (rows,).
        below_limit: Where that is a detection limit, which the true value lies under.
    """

    bands: tuple[int, ...]
    rrs: Tensor
    chla: Tensor
    below_limit: Tensor

    @classmethod
    def of(cls, bands: Sequence[int], rrs: np.ndarray, chla: np.ndarray, below_limit: np.ndarray) -> "TrainingSpectra":
        """Without repeats, and sorted: the table's own order would tell lakes and dates apart."""
        rows = torch.from_numpy(np.unique(np.column_stack([chla, below_limit, rrs]).astype(np.float32), axis=0))
        return cls(tuple(bands), rows[:, 2:], rows[:, 0], rows[:, 1].bool())

    def nearest(self, rrs: np.ndarray, bands: Sequence[int], count: int) -> pd.DataFrame:
        """What `Model.similar_spectra` gives."""
        shared = {
            self.bands.index(band): value
            for band, value in zip(bands, rrs, strict=True)
            if band in self.bands and abs(value) <= MAX_RRS
        }
        rows, difference = np.empty(0, int), np.empty(0)
        if len(shared) >= MIN_BANDS:
            gaps = soft_log(self.rrs[:, list(shared)].T) - soft_log(as_columns(np.array([list(shared.values())])))
            difference = gaps.square().mean(0).sqrt().numpy()
            rows = np.argsort(difference, kind="stable")[:count]
        return pd.DataFrame(
            {
                "chla": self.chla.numpy()[rows],
                "below_limit": self.below_limit.numpy()[rows],
                "difference": difference[rows],
                **{f"Rrs_{band}": values for band, values in zip(self.bands, self.rrs.numpy()[rows].T, strict=True)},
            }
        )

"""Labelled spectra that a model may carry, so that an estimate can be seen beside its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from chla.bands import MIN_BANDS, bands_in, rhot_names, rrs_names
from chla.model.features import as_columns, soft_log
from chla.spectra import MAX_RHOT, MAX_RRS


@dataclass(frozen=True)
class TrainingSpectra:
    """Spectra and their measured chlorophyll-a, with nothing on where or when. They play no part in estimates.

    Attributes:
        rrs: In 1/sr, shape (rows, bands).
        chla: In mg m^-3, shape (rows,).
        below_limit: Where that is a detection limit, which the true value lies under.
        rhot: Shape (rows, toa_bands).
        simulated: Which rows are simulated. Older files do not say.
    """

    bands: tuple[int, ...]
    rrs: np.ndarray
    chla: np.ndarray
    below_limit: np.ndarray
    toa_bands: tuple[int, ...] | None = None
    rhot: np.ndarray | None = None
    simulated: np.ndarray | None = None

    @classmethod
    def of(cls, matchups: pd.DataFrame, inputs: Sequence[str]) -> "TrainingSpectra":
        """The rows are sorted, as the table's order would tell lakes and dates apart."""
        bands = tuple(bands_in(inputs, "Rrs"))
        toa_bands = tuple(bands_in(inputs, "rhot"))
        columns = ["chla", "chla_below_limit", *rrs_names(bands), *rhot_names(toa_bands), "simulated"]
        rows = matchups[columns].astype(np.float32).drop_duplicates().sort_values(columns)
        return cls(
            bands=bands,
            rrs=rows[rrs_names(bands)].to_numpy(np.float32),
            chla=rows["chla"].to_numpy(),
            below_limit=rows["chla_below_limit"].to_numpy(bool),
            toa_bands=toa_bands or None,
            rhot=rows[rhot_names(toa_bands)].to_numpy() if toa_bands else None,
            simulated=rows["simulated"].to_numpy(bool),
        )

    def table(self) -> pd.DataFrame:
        """Columns `chla`, `below_limit`, `Rrs_<nm>` and `rhot_<nm>`."""
        columns = {"chla": self.chla, "below_limit": self.below_limit}
        columns |= dict(zip(rrs_names(self.bands), self.rrs.T, strict=True))
        if self.toa_bands and self.rhot is not None:
            columns |= dict(zip(rhot_names(self.toa_bands), self.rhot.T, strict=True))
        return pd.DataFrame(columns)

    def nearest(self, spectrum: pd.Series, count: int) -> pd.DataFrame:
        """What `Model.similar_spectra` gives. Rrs is compared if both have enough of it, else `rhot`."""
        table = self.table()
        difference = np.full(len(table), np.nan)
        for prefix, limit in (("rhot_", MAX_RHOT), ("Rrs_", MAX_RRS)):
            names = [name for name in table if name.startswith(prefix) and abs(spectrum.get(name, np.nan)) <= limit]
            if len(names) >= MIN_BANDS:
                own = soft_log(as_columns(spectrum[names].to_numpy()[None]))
                gaps = soft_log(as_columns(table[names].to_numpy())) - own
                difference = np.sqrt(np.square(gaps).mean(0))
        table.insert(2, "difference", difference)
        return table.dropna(subset="difference").nsmallest(count, "difference").reset_index(drop=True)

"""What a calibration is compared with, on the same held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from chla.tables.numbers import numbers
from chla.tables.spelling import normalised
from chla.training.labels import Labels

GLOBAL_MODEL, OWN_CHLOROPHYLL = "The global model", "The processor's own chlorophyll"
LAKE_MEDIAN, REGION_MEDIAN = "Each lake's median", "The median of all samples"


def rival_estimates(labels: Labels, training: np.ndarray, test: np.ndarray) -> dict[str, np.ndarray]:
    """ln(chl) of the test rows by each rival that the table allows, fitted to the training rows."""
    rows = labels.rows
    medians = pd.Series(rows.log_chla[training]).groupby(rows.lakes[training]).median()
    own_median = medians.reindex(rows.lakes[test])
    name = LAKE_MEDIAN if own_median.notna().any() else REGION_MEDIAN
    estimates = {name: own_median.fillna(np.median(rows.log_chla[training])).to_numpy()}
    for title, algorithm in BAND_ALGORITHMS.items():
        if set(algorithm.bands) <= set(labels.bands):
            indices = algorithm.indices(rows.rrs, labels.bands)
            estimates[f"{title}, refitted"] = algorithm.refitted(
                indices[training], rows.log_chla[training], indices[test]
            )
    return estimates


def processor_estimates(labels: Labels) -> np.ndarray | None:
    """ln(chl) of every row by the atmospheric correction's own algorithm, NaN where it gave none."""
    names = ["processorchla", f"{normalised(labels.processor)}chla", "c2rccchla", "concchl", "chlnn", "chloc4me"]
    if (column := labels.table.find(names)) is None:
        return None
    values = numbers(labels.table, column).to_numpy()
    return np.log(np.where(values > 0, values, np.nan))


_SAMPLES_PER_COEFFICIENT = 10


def blue_green_ratio(r443: np.ndarray, r490: np.ndarray, r510: np.ndarray, r560: np.ndarray) -> np.ndarray:
    """OC4's index (O'Reilly and Werdell 2019)."""
    return np.log10(np.max([r443, r490, r510], 0) / r560)


def ndci(r665: np.ndarray, r709: np.ndarray) -> np.ndarray:
    """The normalised difference chlorophyll index (Mishra and Mishra 2012)."""
    return np.where(r665 + r709 > 0, (r709 - r665) / (r709 + r665), np.nan)


def gons(r665: np.ndarray, r709: np.ndarray, r779: np.ndarray) -> np.ndarray:
    """Gons's estimate in mg m^-3, with the constants of NASA's MDN code. It is negative in clear water."""
    rho = np.pi * np.maximum(r779, 0)
    backscattering = 1.61 * rho / (0.082 - 0.6 * rho)
    return np.where(r665 > 0, (r709 / r665 * (0.70 + backscattering) - 0.40 - backscattering**1.063) / 0.016, np.nan)


@dataclass(frozen=True)
class BandAlgorithm:
    """An index of some bands, and the highest degree of the polynomial that turns it into ln(chl)."""

    bands: tuple[int, ...]
    index: Callable[..., np.ndarray]
    degree: int

    def indices(self, rrs: np.ndarray, bands: Sequence[int]) -> np.ndarray:
        """From Rrs of shape (rows, bands). NaN where the index is undefined."""
        with np.errstate(all="ignore"):
            values = self.index(*(rrs[:, list(bands).index(band)] for band in self.bands))
        return np.where(np.isfinite(values), values, np.nan)

    def refitted(self, indices: np.ndarray, log_chla: np.ndarray, new: np.ndarray) -> np.ndarray:
        """ln(chl) at new indices. The curve is not extrapolated, and an undefined index gets the median."""
        defined = np.isfinite(indices)
        x, median = indices[defined], np.median(log_chla)
        if (distinct := len(np.unique(x))) < 3:
            return np.full(len(new), median)
        span = np.quantile(x, [0.01, 0.99])
        degree = int(np.clip(distinct // _SAMPLES_PER_COEFFICIENT, 1, self.degree))
        curve = np.polynomial.Polynomial.fit(x.clip(*span), log_chla[defined], degree)
        return np.where(np.isfinite(new), curve(new.clip(*span)), median)


BAND_ALGORITHMS = {
    "OC4": BandAlgorithm((443, 490, 510, 560), blue_green_ratio, 4),
    "NDCI": BandAlgorithm((665, 709), ndci, 2),
    # asinh is a logarithm that keeps the negative estimates.
    "Gons": BandAlgorithm((665, 709, 779), lambda *rrs: np.arcsinh(gons(*rrs) / 5), 2),
    "Red-edge ratio": BandAlgorithm((665, 709), lambda r665, r709: np.log(r709 / r665), 2),
}

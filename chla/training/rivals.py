"""What a calibration is compared with. Each rival is fitted to the same rows, and told the lake whenever chla is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from chla.bands import rhot_names, rrs_names
from chla.training.labels import Labels

GLOBAL_MODEL = "The global model"
OWN_CHLOROPHYLL = "The processor's own chlorophyll"
LAKE_MEDIAN = "Each lake's median"
REGION_MEDIAN = "The median of all samples"

_SAMPLES_PER_COEFFICIENT = 10
_OFFSET_PRIOR_ROWS = 2.0  # A lake's offset is shrunk as if it had this many more rows, with no error.
_BACKFITS = 20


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


def mci(r681: np.ndarray, r709: np.ndarray, r754: np.ndarray) -> np.ndarray:
    """The maximum chlorophyll index: the height of 709 nm over the line from 681 to 754 nm."""
    return r709 - r681 - (r754 - r681) * (709 - 681) / (754 - 681)


@dataclass(frozen=True)
class BandAlgorithm:
    """An index of some inputs, and the highest degree of the polynomial that turns it into ln(chl)."""

    inputs: Sequence[str]
    index: Callable[..., np.ndarray]
    degree: int

    def indices(self, values: np.ndarray, names: Sequence[str]) -> np.ndarray:
        """From inputs of shape (rows, names). NaN where the index is undefined."""
        with np.errstate(all="ignore"):
            indices = self.index(*(values[:, names.index(name)] for name in self.inputs))
        return np.where(np.isfinite(indices), indices, np.nan)

    def refitted(self, indices: np.ndarray, log_chla: np.ndarray, lakes: np.ndarray | None = None) -> np.ndarray:
        """ln(chl) of every row, from a curve and any lakes' offsets that are fitted where `log_chla` is not NaN.

        The curve is not extrapolated, and an undefined index counts as the median one.
        """
        is_training = np.isfinite(log_chla)
        known = indices[is_training & np.isfinite(indices)]
        distinct = len(np.unique(known))
        if distinct < 3:
            return np.full(len(indices), np.nanmedian(log_chla))
        x = np.nan_to_num(indices, nan=np.median(known)).clip(*np.quantile(known, [0.01, 0.99]))
        degree = int(np.clip(distinct // _SAMPLES_PER_COEFFICIENT, 1, self.degree))
        powers = np.vander((x - known.mean()) / known.std(), degree + 1)
        projection = np.linalg.pinv(powers[is_training])
        curve = powers @ (projection @ log_chla[is_training])
        if lakes is None:
            return curve
        counts = np.bincount(lakes, is_training)
        for _ in range(_BACKFITS):
            offsets = (np.bincount(lakes, np.nan_to_num(log_chla - curve)) / (counts + _OFFSET_PRIOR_ROWS))[lakes]
            curve = powers @ (projection @ (log_chla - offsets)[is_training])
        return curve + offsets


# asinh is a logarithm that keeps the negative values.
BAND_ALGORITHMS = {
    "OC4": BandAlgorithm(rrs_names([443, 490, 510, 560]), blue_green_ratio, 4),
    "NDCI": BandAlgorithm(rrs_names([665, 709]), ndci, 2),
    "Gons": BandAlgorithm(rrs_names([665, 709, 779]), lambda *rrs: np.arcsinh(gons(*rrs) / 5), 2),
    "Red-edge ratio": BandAlgorithm(rrs_names([665, 709]), lambda r665, r709: np.log(r709 / r665), 2),
    "MCI": BandAlgorithm(rhot_names([681, 709, 754]), lambda *rhot: np.arcsinh(mci(*rhot) / 0.002), 3),
}


def rival_errors(labels: Labels, fold: np.ndarray, knows_lakes: bool, refit: bool = True) -> dict[str, np.ndarray]:
    """ln(estimate / measured) of every row, by each rival that the table allows, from the rows of the other folds.

    Args:
        refit: Whether to include the band algorithms.
    """
    rows = labels.rows
    own = labels.matchups["processor_chla"].to_numpy(float)
    estimates = {OWN_CHLOROPHYLL: np.log(np.where(own > 0, own, np.nan))}
    for number in np.unique(fold):
        is_test = fold == number
        if is_test.all():
            break
        seen = np.where(is_test, np.nan, rows.log_chla)
        fitted = {REGION_MEDIAN: np.full(len(rows), np.nanmedian(seen))}
        if knows_lakes:
            lake_medians = pd.Series(seen).groupby(rows.lakes).transform("median")
            fitted[LAKE_MEDIAN] = lake_medians.fillna(np.nanmedian(seen)).to_numpy()
        for name, algorithm in BAND_ALGORITHMS.items():
            if refit and set(algorithm.inputs) <= set(labels.inputs):
                indices = algorithm.indices(rows.inputs, labels.inputs)
                fitted[f"{name}, refitted"] = algorithm.refitted(indices, seen, rows.lakes if knows_lakes else None)
        for name, values in fitted.items():
            estimates.setdefault(name, np.full(len(rows), np.nan))[is_test] = values[is_test]
    measured = np.where(rows.censored, np.nan, rows.log_chla)
    return {name: values - measured for name, values in estimates.items()}

"""The cells of one overpass, with a guess in place of scum that the map does not estimate."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter

from chla.flags import Flag, has, is_clear
from chla.lognormal import PiecewiseLognormal

# Of GLORIA's bloom-like spectra, 95% are above the first, and 84% above the second. mg m^-3.
_LEAST_BLOOM, _USUAL_BLOOM = 22.0, 100.0
_BLOOM_SPREADS = (1.2, 1.2, 0.9, 0.9)  # Wide below, because the flag also spreads into real cloud.
_BLOOM_REACH = 4  # Cells.


@dataclass(frozen=True)
class Cells:
    """One overpass on a grid. `known` is where `estimates` hold: at clear cells and at possible blooms.

    Those that are `guessed` do not come from their own spectrum.
    """

    estimates: PiecewiseLognormal
    flag: np.ndarray
    known: np.ndarray
    bloom: np.ndarray
    guessed: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Cells":
        """From a map's distribution layers, shape (6, rows, columns).

        Leaving out scum that is masked, or believing a low estimate of it, would make a lake's worst day look clean.
        Such cells take what field spectra of blooms hold, or the highest estimate nearby if that is more.
        """
        flag, median, spreads = values[-1].astype(np.uint32), values[0], values[1:-1]
        clear, bloom = is_clear(flag) & (median > 0), has(flag, Flag.POSSIBLE_SURFACE_BLOOM)
        if (guessed := bloom & ~(median >= _LEAST_BLOOM)).any():
            nearby = maximum_filter(np.where(clear, median, 0), 2 * _BLOOM_REACH + 1)
            median = np.where(guessed, np.maximum(nearby, _USUAL_BLOOM), median)
            spreads = np.where(guessed, np.array(_BLOOM_SPREADS, np.float32)[:, None, None], spreads)
        known = clear | bloom
        return cls(PiecewiseLognormal(np.log(np.where(known, median, np.nan)), spreads), flag, known, bloom, guessed)

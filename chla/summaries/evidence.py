"""What a map's cells are evidence of: which of them count, and when they can carry a bloom status or a class."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from chla.flags import is_clear
from chla.lognormal import PiecewiseLognormal

#: Each scheme's classes, and the mg m^-3 at which all but the last end.
TROPHIC_CLASSES = {
    "carlson": (("oligotrophic", "mesotrophic", "eutrophic", "hypereutrophic"), (2.6, 7.2, 55.5)),
    "oecd": (("ultraoligotrophic", "oligotrophic", "mesotrophic", "eutrophic", "hypereutrophic"), (1, 2.5, 8, 25)),
    "tli": (
        ("microtrophic", "oligotrophic", "mesotrophic", "eutrophic", "supertrophic", "hypertrophic"),
        (0.82, 2, 5, 12, 31),
    ),
}
WITH_DIAGONALS = np.ones((3, 3), bool)

# Of GLORIA's 87 bloom-like spectra, 95% are above the first, and 84% above the second. mg m^-3.
_LEAST_BLOOM = 22.0
_USUAL_BLOOM = 100.0
_BLOOM_SPREADS = (1.2, 1.2, 0.9, 0.9)  # Wide below, because the flag also spreads into real cloud.
_BLOOM_REACH = 4  # Cells.
_MOST_ABOVE_OTHERS = 2.0
# Factors between the ends of a 90% interval.
_VAGUE = 5.0  # Times that of the place's typical cell.
_WIDEST_WITH_CLASS = 100.0  # Wider than all of a scheme's limits together.


def least_cells(cell_metres: float) -> int:
    """The fewest cells that must come from more than one pixel. Gridding may put a 300 m pixel in two 300 m cells."""
    return max(3, math.ceil((500 / cell_metres) ** 2))


def bloom_patches(flagged: np.ndarray, least: int) -> np.ndarray:
    """The flagged cells that lie in a patch of at least this many. One pixel may be a reed bed, a boat or a fault."""
    if not flagged.any():
        return flagged
    patch, _ = ndimage.label(flagged, WITH_DIAGONALS)
    return flagged & (np.bincount(patch.ravel())[patch] >= least)


@dataclass(frozen=True)
class Cells:
    """One overpass on a grid.

    Attributes:
        known: Where `estimates` hold: at clear cells and at possible blooms.
        guessed: Where they do not come from the cell's own spectrum.
    """

    estimates: PiecewiseLognormal
    known: np.ndarray
    bloom: np.ndarray
    guessed: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, flag: np.ndarray, bloom: np.ndarray) -> "Cells":
        """From a map's distribution layers, shape (6, rows, columns), its flag, and the cells to take as a bloom.

        Leaving out scum that is masked, or believing a low estimate of it, would make a lake's worst day look clean.
        Such cells take what field spectra of blooms hold, or the third highest estimate nearby if that is more.
        """
        median = values[0]
        spreads = values[1:-1]
        clear = is_clear(flag) & (median > 0)
        guessed = bloom & ~(median >= _LEAST_BLOOM)
        if guessed.any():
            side = 2 * _BLOOM_REACH + 1
            padded = np.pad(np.where(clear, median, 0), _BLOOM_REACH)
            nearby = sliding_window_view(padded, (side, side))[guessed].reshape(-1, side**2)
            median = median.copy()
            median[guessed] = np.maximum(np.partition(nearby, -3)[:, -3], _USUAL_BLOOM)
            spreads = np.where(guessed, np.array(_BLOOM_SPREADS, np.float32)[:, None, None], spreads)
        known = clear | bloom
        log_median = np.log(np.where(known, median, np.nan))
        return cls(PiecewiseLognormal(log_median, spreads), known, bloom, guessed)

    def without_wild_ones(self, chosen: np.ndarray, least: int) -> tuple[PiecewiseLognormal, np.ndarray]:
        """The estimates that may go into a mean of the chosen cells, and the mask of the cells that gave them.

        A few long upper tails would be most of a mean. Outside a bloom, a cell is therefore left out if it is far
        vaguer than the typical one and might as well hold its water. And none counts for more than twice what `least`
        cells reach, so that only a real patch keeps its value.
        """
        knots = self.estimates.take(chosen).knots()
        lower, _, median, _, upper = knots
        middle = len(median) // 2
        width = upper - lower
        is_vague = width > np.partition(width, middle)[middle] + math.log(_VAGUE)
        may_be_typical = lower < np.partition(median, middle)[middle]
        is_kept = self.bloom[chosen] | ~(is_vague & may_be_typical)
        kept = chosen.copy()
        kept[chosen] = is_kept
        knots = knots[:, is_kept]
        rank = min(least, knots.shape[1] // 2 + 1)
        ceiling = np.partition(knots, -rank)[:, -rank, None] + math.log(_MOST_ABOVE_OTHERS)
        return PiecewiseLognormal.through(np.minimum(knots, ceiling)), kept


def trophic_classes(
    estimates: PiecewiseLognormal, scheme: str, is_supported: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The likeliest class, counted from 1, and each `p_<class>`. NaN where unsupported, or too vague for a class."""
    names, limits = TROPHIC_CLASSES[scheme]
    is_narrow = estimates.quantile(0.95) <= _WIDEST_WITH_CLASS * estimates.quantile(0.05)
    has_class = is_supported & is_narrow
    probabilities = -np.diff(estimates.exceedance(limits), axis=0, prepend=np.float32(1), append=np.float32(0))
    likeliest = np.where(has_class, probabilities.argmax(axis=0) + 1, np.nan)
    probabilities[:, ~has_class] = np.nan
    return likeliest, {f"p_{name}": row for name, row in zip(names, probabilities, strict=True)}

"""The layers of a composite: what they mean, and their values from a period's overpasses."""

from datetime import datetime

import numpy as np

from chla.flags import Flag, has, is_clear
from chla.layers import SPREADS, describe_layers, named_thresholds
from chla.maps.read import NOT_COVERED
from chla.settings import CompositeSettings
from chla.summaries.averaging import Look, PeriodMean
from chla.summaries.cells import Cells
from chla.summaries.trophic import TROPHIC_CLASSES, trophic_probabilities

_CAUTION_BITS = Flag.MASKED_BY_USER.bits - 1


def describe_composite_layers(settings: CompositeSettings) -> dict[str, dict[str, str]]:
    """Each layer's name and CF attributes. A map's layers come first, and here describe the period's mean."""
    layers = {
        name: attributes | {"long_name": f"mean over the period's overpasses: {attributes['long_name']}"}
        for name, attributes in describe_layers(settings).items()
    }
    layers["chla_median"]["cell_methods"] = "time: mean"
    layers["chla_peak"] = {"long_name": "highest median estimate of one overpass", "units": "mg m-3"}
    classes = TROPHIC_CLASSES[settings.trophic][0]
    numbered = ", ".join(f"{number} {name}" for number, name in enumerate(classes, 1))
    meanings = {
        "trophic_class": f"likeliest {settings.trophic} class of the mean: {numbered}",
        **{f"p_{name}": f"probability that the mean is {name}" for name in classes},
        **{
            f"frequency_{name}": f"expected share of the observations above {threshold:.12g} mg m-3"
            for name, threshold in named_thresholds(settings).items()
        },
        "bloom_frequency": "share of the observations with a possible surface bloom",
        "observations": "number of overpasses that saw the water, or a possible surface bloom",
        "overpasses": "number of overpasses, seen or not",
    }
    return layers | {name: {"long_name": meaning, "units": "1"} for name, meaning in meanings.items()}


class CompositeCells:
    """The running sums of some cells, to which overpasses are added in time order."""

    def __init__(self, size: int, settings: CompositeSettings) -> None:
        self._settings, self._thresholds = settings, named_thresholds(settings)
        self._mean, self._blooms = PeriodMean(size), np.zeros(size, np.float32)
        self._above = {name: np.zeros(size, np.float32) for name in self._thresholds}
        self._cautions, self._is_land = np.zeros(size, np.uint32), np.zeros(size, bool)
        self._reason = np.full(size, np.iinfo(np.uint32).max, np.uint32)

    def add(self, time: datetime, month: int, values: np.ndarray, sampled_dates: float) -> None:
        """Add an overpass's distribution layers, shape (6, rows, columns). `month` is as `PeriodMean` takes it."""
        flag = values[-1].astype(np.uint32).ravel()
        self._mean.cover(month, ~has(flag, NOT_COVERED))
        self._is_land |= has(flag, Flag.LAND)
        # The lowest reason is the one nearest to a view of the water.
        np.minimum(self._reason, np.where(is_clear(flag), Flag.NO_REFLECTANCE.bits, flag), out=self._reason)
        if not (is_clear(flag) | has(flag, Flag.POSSIBLE_SURFACE_BLOOM)).any():
            return
        cells = Cells.of(values)
        at, own = np.flatnonzero(cells.known), cells.estimates.take(cells.known)
        self._mean.add(time, at, Look.at_cells(own, flag[at], sampled_dates))
        self._blooms += cells.bloom.ravel()
        self._cautions[at] |= flag[at] & _CAUTION_BITS
        for name, threshold in self._thresholds.items():
            self._above[name][at] += own.exceedance(threshold)

    def layers(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The layers by name, and the flag."""
        mean, known = self._mean, self._mean.observations > 0
        flag = np.where(known, self._cautions, np.where(self._is_land, Flag.LAND.bits, self._reason))
        estimates, count = mean.estimates(), mean.observations[known]
        classes = trophic_probabilities(estimates, self._settings.trophic)
        seen = {
            **estimates.figures(self._settings),
            **dict(zip(SPREADS, estimates.spreads, strict=True)),
            "chla_peak": mean.peak[known],
            "trophic_class": np.argmax(list(classes.values()), axis=0) + 1,
            **{f"p_{name}": probability for name, probability in classes.items()},
            **{f"frequency_{name}": total[known] / count for name, total in self._above.items()},
            "bloom_frequency": self._blooms[known] / count,
        }
        layers = {name: np.full(len(known), np.nan, np.float32) for name in seen}
        for name, values in seen.items():
            # Half precision is within 0.05%, as in maps, and the bits that it drops do not compress.
            layers[name][known] = values.astype(np.float16)
        is_water = ~has(flag, Flag.LAND | NOT_COVERED)
        layers["observations"] = np.where(is_water, mean.observations, np.nan)
        layers["overpasses"] = np.where(is_water, mean.overpasses, np.nan)
        return layers, flag

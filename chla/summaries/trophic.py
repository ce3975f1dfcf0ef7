"""Trophic classes."""

import numpy as np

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


def trophic_probabilities(estimates: PiecewiseLognormal, scheme: str) -> dict[str, np.ndarray]:
    names, limits = TROPHIC_CLASSES[scheme]
    above = [np.ones(1), *estimates.exceedance(limits), np.zeros(1)]
    return {name: above[index] - above[index + 1] for index, name in enumerate(names)}

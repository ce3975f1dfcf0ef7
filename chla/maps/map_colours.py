"""The colours of chla's own pictures, for those who draw theirs."""

import numpy as np

from chla.flags import Flag, has, is_clear
from chla.maps import colours


class MapColours:
    """One fixed log scale of chlorophyll-a, and a plain colour for each kind of blank.

    Attributes:
        palette: Each index's colour, as '#rrggbb'.
        scale: The part of it that stands for concentrations, lowest first.
        ticks: Concentrations in mg m^-3, and where each lies along the scale, from 0 to 1.
        blanks: The colour of each kind of blank, by name.
    """

    def __init__(self) -> None:
        self.palette = [f"#{colour}" for colour in colours.palette().hex(" ", 3).split()]
        self.scale = self.palette[: colours.SHADES]
        self.ticks = dict(zip(colours.TICKS, colours.along_scale(np.array(colours.TICKS)).tolist(), strict=True))
        self.blanks = {name: self.palette[index] for name, index in colours.LEGEND.items()}

    @staticmethod
    def indices(layer: np.ndarray, flag: np.ndarray) -> np.ndarray:
        """Each pixel's index in the palette, as uint8, from a layer in mg m^-3 and `flag`."""
        may_hide_bloom = has(flag, Flag.POSSIBLE_SURFACE_BLOOM) & ~is_clear(flag)
        return np.where(may_hide_bloom, np.uint8(colours.BLOOM), colours.colour_indices(layer, flag))

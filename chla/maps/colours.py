"""The colours of maps. One fixed log scale lets dates and lakes be compared."""

import math
from functools import cache

import matplotlib
import numpy as np

from chla.flags import Flag, has, is_clear

LOWEST, HIGHEST = 0.3, 300.0  # mg m^-3
TICKS = (0.3, 1, 3, 10, 30, 100, 300)
SHADES = 240
# The palette holds the scale's shades, then these.
PAPER, INK, LAND, CLOUD, FAILED, BLOOM = range(SHADES, SHADES + 6)
_PLAIN_COLOURS = [(255, 255, 255), (30, 30, 30), (236, 229, 212), (200, 204, 210), (130, 130, 130), (230, 30, 140)]
LEGEND = {"land": LAND, "cloud or ice": CLOUD, "other blank": FAILED, "possible surface bloom": BLOOM}


@cache
def palette() -> bytes:
    """Red, green and blue of each index."""
    shades = matplotlib.colormaps["viridis"](np.linspace(0, 1, SHADES), bytes=True)[:, :3]
    return np.vstack([shades, _PLAIN_COLOURS]).astype(np.uint8).tobytes()


def along_scale(chla: np.ndarray) -> np.ndarray:
    """From 0 to 1, for concentrations in mg m^-3."""
    return np.log(chla.clip(LOWEST, HIGHEST) / LOWEST) / math.log(HIGHEST / LOWEST)


def colour_indices(layer: np.ndarray, flag: np.ndarray) -> np.ndarray:
    """Each cell's index in the palette, as uint8: its concentration's shade, or the reason that it is blank."""
    shade = np.nan_to_num(along_scale(layer)) * (SHADES - 1)
    return np.select(
        [
            is_clear(flag),
            has(flag, Flag.OUTSIDE_SWATH),
            has(flag, Flag.LAND | Flag.OUTSIDE_LAKE),
            has(flag, Flag.CLOUD | Flag.ICE),
        ],
        [shade.round().astype(int), PAPER, LAND, CLOUD],
        FAILED,
    ).astype(np.uint8)


class MapColours:
    """One fixed log scale of chlorophyll-a, and a plain colour for each kind of blank.

    Attributes:
        palette: Each index's colour, as '#rrggbb'.
        scale: The part of it that stands for concentrations, lowest first.
        ticks: Concentrations in mg m^-3, and where each lies along the scale, from 0 to 1.
        blanks: The colour of each kind of blank, by name.
    """

    def __init__(self) -> None:
        self.palette = [f"#{colour}" for colour in palette().hex(" ", 3).split()]
        self.scale = self.palette[:SHADES]
        self.ticks = dict(zip(TICKS, along_scale(np.array(TICKS)).tolist(), strict=True))
        self.blanks = {name: self.palette[index] for name, index in LEGEND.items()}

    @staticmethod
    def indices(layer: np.ndarray, flag: np.ndarray) -> np.ndarray:
        """Each pixel's index in the palette, as uint8, from a layer in mg m^-3 and `flag`."""
        may_hide_bloom = has(flag, Flag.POSSIBLE_SURFACE_BLOOM) & ~is_clear(flag)
        return np.where(may_hide_bloom, np.uint8(BLOOM), colour_indices(layer, flag))


# QGIS blends linearly between stops, so a log scale needs many.
_STOPS = (0.3, 0.5, 1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300)
_STYLE = """\
<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22.0" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="singlebandpseudocolor" band="1" opacity="1" alphaBand="-1"
                    classificationMin="{lowest}" classificationMax="{highest}">
      <rastershader>
        <colorrampshader colorRampType="INTERPOLATED" classificationMode="1" clip="0"
                         minimumValue="{lowest}" maximumValue="{highest}">
{items}
          <rampLegendSettings useContinuousLegend="0"/>
        </colorrampshader>
      </rastershader>
    </rasterrenderer>
  </pipe>
</qgis>
"""


@cache
def qgis_style() -> bytes:
    """The first band, in the quick looks' colours."""
    shades = (along_scale(np.array(_STOPS)) * (SHADES - 1)).round().astype(int)
    items = [
        f'{" " * 10}<item value="{stop}" label="{stop} mg/m3" color="#{palette()[3 * shade :][:3].hex()}" alpha="255"/>'
        for stop, shade in zip(_STOPS, shades, strict=True)
    ]
    return _STYLE.format(lowest=LOWEST, highest=HIGHEST, items="\n".join(items)).encode()

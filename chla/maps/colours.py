"""The colours of maps, in pictures and in QGIS. One fixed log scale lets dates and lakes be compared."""

import hashlib
import math
import os
import re
from functools import cache
from pathlib import Path

import numpy as np

from chla.flags import Flag, has, is_clear

LOWEST = 0.3  # mg m^-3
HIGHEST = 300.0
TICKS = (0.3, 1, 3, 10, 30, 100, 300)
SHADES = 240
# The palette holds the scale's shades, then these.
PAPER, INK, LAND, CLOUD, FAILED, BLOOM = range(SHADES, SHADES + 6)
_PLAIN_COLOURS = [(255, 255, 255), (30, 30, 30), (236, 229, 212), (200, 204, 210), (130, 130, 130), (230, 30, 140)]
LEGEND = {"land": LAND, "cloud or ice": CLOUD, "other blank": FAILED, "possible surface bloom": BLOOM}

# A QGIS style colours one band, and draws all its blank cells alike. So masked scum needs a value, in its own layer.
_MASKED_BLOOM = -1
DISPLAY = {"display": {"long_name": "for drawing only: chla_median, or -1 where a possible surface bloom was masked"}}
# QGIS blends linearly between stops, so a log scale needs many. That at 0 keeps the bloom's colour from clean water.
_STOPS = (0, 0.3, 0.5, 1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300)
_STYLE_OF_0_2 = "cbe50ae7d41766263213568abdd786c372cf70fade6496454869b97ecc46cab3"  # Its SHA-256.


@cache
def palette() -> bytes:
    """Red, green and blue of each index."""
    # The shades are matplotlib's viridis (CC0). Importing matplotlib for them would slow the pages.
    shades = bytes.fromhex(Path(__file__).with_name("viridis.txt").read_text(encoding="ascii"))
    return shades + np.array(_PLAIN_COLOURS, np.uint8).tobytes()


def along_scale(chla: np.ndarray) -> np.ndarray:
    """From 0 to 1, for concentrations in mg m^-3."""
    return np.log(chla.clip(LOWEST, HIGHEST) / LOWEST) / math.log(HIGHEST / LOWEST)


def colour_indices(layer: np.ndarray, flag: np.ndarray) -> np.ndarray:
    """Each cell's index in the palette, as uint8: its concentration's shade, or the reason that it is blank."""
    shade = np.nan_to_num(along_scale(layer)) * (SHADES - 1)
    kinds = [
        is_clear(flag),
        has(flag, Flag.OUTSIDE_SWATH),
        has(flag, Flag.LAND | Flag.OUTSIDE_LAKE),
        has(flag, Flag.CLOUD | Flag.ICE),
    ]
    return np.select(kinds, [shade.round().astype(int), PAPER, LAND, CLOUD], FAILED).astype(np.uint8)


def is_masked_bloom(flag: np.ndarray) -> np.ndarray:
    return has(flag, Flag.POSSIBLE_SURFACE_BLOOM) & ~is_clear(flag)


def display_layer(median: np.ndarray, flag: np.ndarray) -> np.ndarray:
    """The layer that QGIS draws."""
    return np.where(is_masked_bloom(flag), np.float32(_MASKED_BLOOM), median)


class MapColours:
    """The colours of chla's own pictures, for those who draw theirs.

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
        return np.where(is_masked_bloom(flag), np.uint8(BLOOM), colour_indices(layer, flag))


@cache
def qgis_style(band: int) -> bytes:
    """The style of a GeoTIFF whose `DISPLAY` layer is this band. QGIS applies NAME.qml when it opens NAME.tif."""
    colours = MapColours().palette
    shades = (along_scale(np.array(_STOPS)) * (SHADES - 1)).round().astype(int)
    stops: list[tuple[float, str, int]] = [(_MASKED_BLOOM, "possible surface bloom, masked", BLOOM)]
    stops += [(stop, f"{stop} mg/m3", shade) for stop, shade in zip(_STOPS, shades, strict=True)]
    items = [
        f'          <item value="{value}" label="{label}" color="{colours[index]}" alpha="255"/>'
        for value, label, index in stops
    ]
    template = Path(__file__).with_name("style.qml").read_text(encoding="utf-8")
    return template.format(band=band, lowest=_MASKED_BLOOM, highest=HIGHEST, items="\n".join(items)).encode()


def put_style(path: Path, layers: int, scratch: Path) -> None:
    """Give a GeoTIFF with so many layers before `DISPLAY` its style, by way of a folder. The user's own stays."""
    remove_default_style(path)
    if not os.path.lexists(path):
        (scratch / "style").write_bytes(qgis_style(band=layers + 1))
        (scratch / "style").replace(path)


def remove_default_style(path: Path) -> None:
    """Delete the style at `path`, unless it is one that the user saved."""
    if not path.is_file():
        return
    style = path.read_bytes()
    with_any_band = re.sub(rb' band="\d+"', b' band="1"', style)
    if with_any_band == qgis_style(1) or hashlib.sha256(style).hexdigest() == _STYLE_OF_0_2:
        path.unlink()

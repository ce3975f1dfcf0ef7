"""Why a pixel is blank, or should be read with care. Scenes, maps and tables share these bits."""

from collections import Counter
from collections.abc import Mapping
from enum import IntFlag
from typing import Any

import numpy as np


class Flag(IntFlag):
    """Bits of the `flag` layer. A pixel has an estimate exactly when its flag is below 128."""

    NEAR_SHORE = 1
    UNFAMILIAR_SPECTRUM = 2
    POSSIBLE_SURFACE_BLOOM = 4
    DOUBTFUL_REFLECTANCE = 8
    OTHER_PROCESSOR = 16
    BEYOND_CALIBRATED_RANGE = 32
    FAR_FROM_SAMPLES = 64
    MASKED_BY_USER = 128
    NO_REFLECTANCE = 256
    BAD_MEASUREMENT = 512
    GLINT = 1024
    ICE = 2048
    CLOUD = 4096
    LAND = 8192
    OUTSIDE_SWATH = 16384
    OUTSIDE_LAKE = 32768
    # These say more of a reason above, and are only ever set with it.
    CLOUD_EDGE = 65536
    CLOUD_SHADOW = 131072
    MIXED_PIXEL = 262144

    @property
    def bits(self) -> np.uint32:
        """The value in the layer's own type, so that arithmetic with it does not widen an array."""
        return np.uint32(self.value)

    @property
    def label(self) -> str:
        return str(self.name).lower()

    @property
    def sentences(self) -> list[str]:
        """What each bit that is set means, reasons for a blank first: `Flag(int(value)).sentences`."""
        return [_SENTENCES[bit] for bit in _BY_PRECEDENCE if bit in self]


_SENTENCES = {
    Flag.NEAR_SHORE: "Near the shore, where light from the land makes intervals hold less often.",
    Flag.UNFAMILIAR_SPECTRUM: "The spectrum is unlike those that the model learned from, so its interval is wider.",
    Flag.POSSIBLE_SURFACE_BLOOM: "Possible surface bloom: water here or close by reflects as floating algae do.",
    Flag.DOUBTFUL_REFLECTANCE: "The processor warns that the reflectance may be wrong, or the scene has no flags.",
    Flag.OTHER_PROCESSOR: "The model was calibrated on another processor, so this is the global model's estimate.",
    Flag.BEYOND_CALIBRATED_RANGE: "May well be richer than the model's richest samples, so may read far too low.",
    Flag.FAR_FROM_SAMPLES: "Far from the samples that the model was calibrated on, so this is the global estimate.",
    Flag.MASKED_BY_USER: "Masked on request.",
    Flag.NO_REFLECTANCE: "The atmospheric correction failed, or a band has no value.",
    Flag.BAD_MEASUREMENT: "The sensor's measurement cannot be used.",
    Flag.GLINT: "Sun glint hides the water.",
    Flag.ICE: "Snow or ice.",
    Flag.CLOUD: "Cloud, its edge or its shadow.",
    Flag.LAND: "Land.",
    Flag.OUTSIDE_SWATH: "Outside the satellite's swath.",
    Flag.OUTSIDE_LAKE: "Outside the lake's outline.",
    Flag.CLOUD_EDGE: "Next to a cloud, whose light spoils the measurement.",
    Flag.CLOUD_SHADOW: "In a cloud's shadow.",
    Flag.MIXED_PIXEL: "Part water and part land.",
}
_BY_PRECEDENCE = (
    Flag.OUTSIDE_LAKE,
    Flag.OUTSIDE_SWATH,
    Flag.MIXED_PIXEL,
    Flag.LAND,
    Flag.CLOUD_EDGE,
    Flag.CLOUD_SHADOW,
    *(bit for bit in reversed(Flag) if bit <= Flag.CLOUD),
)


_REASONS = np.uint32(sum(bit.value for bit in Flag if bit >= Flag.MASKED_BY_USER))


def is_clear(flag: np.ndarray) -> np.ndarray:
    """Where no bit blanks the pixel."""
    return (flag & _REASONS) == 0


def has(flag: np.ndarray, wanted: Flag) -> np.ndarray:
    """Where any of the wanted bits is set."""
    return (flag & wanted.bits) != 0


def is_clear_or_scum(flag: np.ndarray) -> np.ndarray:
    """Where any layer has a value. Masked scum has no estimate, but it keeps its cyanobacteria index."""
    return is_clear(flag) | has(flag, Flag.POSSIBLE_SURFACE_BLOOM)


def flag_attributes() -> dict[str, Any]:
    """CF attributes of a uint32 variable of flags."""
    return {
        "long_name": "cautions (below 128) and reasons for a blank pixel (128 and above)",
        "flag_masks": np.array([bit.value for bit in Flag], np.uint32),
        "flag_meanings": " ".join(bit.label for bit in Flag),
    }


def count_values(flag: np.ndarray) -> Counter[int]:
    """How many pixels have each value. Counts of several windows can be added."""
    histogram = np.bincount(flag.ravel())
    values = np.flatnonzero(histogram)
    return Counter(dict(zip(values.tolist(), histogram[values].tolist(), strict=True)))


def tally(pixels_by_value: Mapping[int, int]) -> dict[str, int]:
    """Pixel counts by meaning, from `count_values`.

    'clear' counts the pixels with an estimate. A blank pixel counts once, under its first reason. Cautions
    count clear pixels only, except that a possible bloom counts under cloud too.
    """
    clear = 0
    by_bit = Counter[Flag]()
    for value, pixels in pixels_by_value.items():
        bits = [bit for bit in _BY_PRECEDENCE if value & bit.value]
        if value < Flag.MASKED_BY_USER:
            clear += pixels
        else:
            bits = [bit for bit in bits if bit in (bits[0], Flag.POSSIBLE_SURFACE_BLOOM)]
        by_bit.update(dict.fromkeys(bits, pixels))
    return {"clear": clear} | {bit.label: by_bit[bit] for bit in Flag if by_bit[bit]}

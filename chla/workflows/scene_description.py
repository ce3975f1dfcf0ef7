"""Saying what was understood of a scene."""

from collections import Counter

import numpy as np
import xarray as xr

from chla.bands import CONDITIONS, MODEL_BANDS, TOA_BANDS, rrs_names
from chla.flags import Flag, count_values, has, is_clear, tally
from chla.outcome import counts_in_words
from chla.scenes.product import Product
from chla.scenes.scene import bands_of
from chla.scenes.windows import Window, blocks, read, read_patch

_CONDITION_FORMATS = {
    "sza": "sun zenith {:.0f} to {:.0f}°",
    "vza": "view zenith {:.0f} to {:.0f}°",
    "raa": "relative azimuth {:.0f} to {:.0f}°",
    "pressure": "pressure {:.0f} to {:.0f} hPa",
    "ozone": "ozone {:.4f} to {:.4f} kg/m²",
    "water_vapour": "water vapour {:.0f} to {:.0f} kg/m²",
}


def describe_scene(product: Product, scene: xr.Dataset) -> list[str]:
    """Lines on what a scene is, on its bands, and on how many of its pixels are clear."""
    attrs = product.attrs
    level = "Level 1" if product.is_level_1 else f"processor {attrs['processor']}"
    if product.is_level_1 and product.is_simulated:
        level = "simulated Level 1"
    version = f", collection {attrs['collection']}, {attrs['timeliness']}" if attrs["collection"] else ""
    time = np.datetime_as_string(product.time, "s").replace("T", " ")
    return [
        f"{attrs['platform']} {attrs['sensor']}, {level}{version}, {time} UTC.",
        f"{product.shape[0]} x {product.shape[1]} pixels of about {product.pixel_size:.0f} m, around "
        f"latitude {product.centre[1]:.3f}, longitude {product.centre[0]:.3f}.",
        *_bands("Bands", bands_of(scene, "Rrs"), MODEL_BANDS),
        *_bands("Bands at the top of the atmosphere", bands_of(scene, "rhot"), TOA_BANDS),
        *_pixels(product, scene),
    ]


def _bands(title: str, bands: list[int], usual: tuple[int, ...]) -> list[str]:
    if not bands:
        return []
    line = f"{title}: {', '.join(map(str, bands))} nm."
    absent = [str(band) for band in usual if band not in bands]
    return [f"{line} Absent: {', '.join(absent)} nm." if absent else line]


def _pixels(product: Product, scene: xr.Dataset) -> list[str]:
    water_bands = rrs_names(band for band in product.bands if band in MODEL_BANDS)
    conditions = [name for name in CONDITIONS if name in product.inputs]
    by_value = Counter[int]()
    by_product_flag = Counter[str]()
    extremes: dict[str, list[float]] = {name: [] for name in conditions}
    negative = 0
    for block in blocks(scene):
        patch = read_patch(scene, [*water_bands, *conditions], block)
        lowest_rrs = np.zeros(block.shape, np.float32)
        for name in water_bands:
            np.minimum(lowest_rrs, patch.inputs[name], out=lowest_rrs)
        flag = np.where(is_clear(patch.flag) & np.isnan(lowest_rrs), Flag.NO_REFLECTANCE.bits, patch.flag)
        off_land = ~has(flag, Flag.LAND)
        by_value += count_values(flag)
        by_product_flag += _product_flag_counts(scene, block, off_land)
        negative += int((is_clear(flag) & (lowest_rrs < 0)).sum())
        for name in conditions:
            known = patch.inputs[name][off_land & np.isfinite(patch.inputs[name])]
            extremes[name] += [known.min(), known.max()] if known.size else []

    lines = []
    if bands_of(scene, "rhot"):
        ranges = [_CONDITION_FORMATS[name].format(min(seen), max(seen)) for name, seen in extremes.items() if seen]
        lines.append(f"Angles and air off land: {', '.join(ranges) or 'not given'}.")
    negatives = f" Clear with a negative band up to 779 nm: {negative:,}." if water_bands else ""
    flag_counts = ", ".join(f"{name} {count:,}" for name, count in by_product_flag.items())
    return [
        *lines,
        f"Pixels: {counts_in_words(tally(by_value))}.{negatives}",
        f"Product flags off land (* blanks a pixel): {flag_counts or 'none'}.",
    ]


def _product_flag_counts(scene: xr.Dataset, block: Window, where: np.ndarray) -> Counter[str]:
    counts = Counter[str]()
    for name, variable in scene.variables.items():
        attrs = variable.attrs
        if "rejected" in attrs:
            values, pixels = np.unique(read(scene, str(name), block)[where], return_counts=True)
            for meaning, bits in zip(attrs["flag_meanings"].split(), attrs["flag_masks"], strict=True):
                label = f"{meaning}*" if meaning in attrs["rejected"].split() else meaning
                counts[label] += int(pixels[(values & bits) != 0].sum())
    return counts

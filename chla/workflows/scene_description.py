"""Saying what was understood of a scene."""

from collections import Counter

import numpy as np
import xarray as xr

from chla.bands import MODEL_BANDS
from chla.flags import Flag, count_values, has, is_clear, tally
from chla.outcome import counts_in_words
from chla.scenes.product import Product
from chla.scenes.windows import Window, blocks, read, read_rrs


def describe_scene(product: Product, scene: xr.Dataset) -> list[str]:
    attrs, bands = product.attrs, product.bands
    usual = [band for band in bands if band in MODEL_BANDS]
    histogram, taken, negative = Counter[int](), Counter[str](), 0
    for block in blocks(scene):
        flag, rrs = read(scene, "flag", block), read_rrs(scene, bands, block)
        flag = np.where(is_clear(flag) & np.isnan(rrs[: len(usual)]).any(0), Flag.NO_REFLECTANCE.bits, flag)
        histogram += count_values(flag)
        taken += _product_flag_counts(scene, block, ~has(flag, Flag.LAND))
        negative += int((is_clear(flag) & (rrs[: len(usual)] < 0).any(0)).sum())
    by_flag = ", ".join(f"{name} {count:,}" for name, count in taken.items())
    version = f", collection {attrs['collection']}, {attrs['timeliness']}" if attrs["collection"] else ""
    absent = ", ".join(str(band) for band in MODEL_BANDS if band not in bands)
    return [
        f"{attrs['platform']} {attrs['sensor']}, processor {attrs['processor']}{version}, "
        f"{np.datetime_as_string(product.time, 's').replace('T', ' ')} UTC.",
        f"{product.shape[0]} x {product.shape[1]} pixels of about {product.pixel_size:.0f} m, around "
        f"latitude {product.centre[1]:.3f}, longitude {product.centre[0]:.3f}.",
        f"Bands: {', '.join(map(str, bands))} nm." + f" Absent: {absent} nm." * bool(absent),
        f"Pixels: {counts_in_words(tally(histogram))}. Clear with a negative band up to 779 nm: {negative:,}.",
        f"Product flags off land (* blanks a pixel): {by_flag or 'none'}.",
    ]


def _product_flag_counts(scene: xr.Dataset, block: Window, where: np.ndarray) -> Counter[str]:
    counts = Counter[str]()
    for name, variable in scene.data_vars.items():
        if "rejected" in variable.attrs:
            values, pixels = np.unique(read(scene, str(name), block)[where], return_counts=True)
            for meaning, bits in zip(
                variable.attrs["flag_meanings"].split(), variable.attrs["flag_masks"], strict=True
            ):
                star = "*" * (meaning in variable.attrs["rejected"].split())
                counts[meaning + star] += int(pixels[(values & bits) != 0].sum())
    return counts

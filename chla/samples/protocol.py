"""The tests that one sample and one scene must pass."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from chla.atmosphere import USUAL_CONDITIONS, Air
from chla.bands import bands_in, green_of
from chla.flags import Flag, count_values, has, is_clear, tally
from chla.geography import on_sphere
from chla.lakes import Lake
from chla.scenes.windows import Patch, Window
from chla.settings import MatchSettings

_OLCI_PIXEL_M = 290.0
_BLOOM_RED_EDGE = 1.15  # Rrs(709) / Rrs(665) at some 30 mg m^-3. Richer water is patchy by nature.
_TESTED_BANDS = (665, 709, 754)  # Beside the green one.
# The sun's angle changes a copied pixel's reflectance by less than this, and noise parts true neighbours by more.
_DUPLICATE_TOLERANCE = 3e-4


class Stage(IntEnum):
    """The tests, in order. A sample that matches no scene is reported by the furthest that it reached."""

    SHEET = 0
    TIME = 1
    COVERAGE = 2
    SHORE = 3
    VALID_PIXELS = 4
    UNIFORMITY = 5


@dataclass(frozen=True)
class Miss:
    """Why a sample and a scene do not match: a general reason, and the figures behind it.

    Attributes:
        clear_near_shore: If the shore is near but the sample's own pixel would pass, the shore's distance in m.
    """

    stage: Stage
    reason: str
    detail: str = ""
    clear_near_shore: float = np.nan


@dataclass(frozen=True)
class Match:
    """A window's valid pixels, and what the tests measured.

    Attributes:
        inputs: Their median of each of the patch's inputs.
        pixels: Their rows and columns in the patch, shape (pixels, 2).
        processor_chla: Their median of the processor's own chlorophyll-a, in mg m^-3.
    """

    inputs: dict[str, float]
    pixels: np.ndarray
    cv: float
    shore_distance: float
    processor_chla: float = np.nan


OUTSIDE_SCENES = Miss(Stage.COVERAGE, "outside every scene within the time gap")


def match_window(
    patch: Patch, position: tuple[float, float], pixel_size: float, lake: Lake | None, settings: MatchSettings
) -> Match | Miss:
    """Test a patch around a sample at (longitude, latitude). `pixel_size` is in m."""
    points = on_sphere(patch.longitude, patch.latitude)
    distance = np.linalg.norm(points - on_sphere(*position), axis=-1)
    distance = np.nan_to_num(distance, nan=np.inf)
    if distance.min() > pixel_size:
        return OUTSIDE_SCENES
    if lake:
        shore = float(lake.shore_distance(*position))
    else:
        nearest_land = float(distance[has(patch.flag, Flag.LAND)].min(initial=np.inf))
        shore = max(nearest_land - pixel_size / 2, 0)
    row, column = divmod(int(distance.argmin()), distance.shape[1])

    outcome: Match | Miss
    if shore < settings.min_shore_distance:
        detail = f"{shore:.0f} m; the limit is {settings.min_shore_distance:g} m"
        outcome = Miss(Stage.SHORE, "too near the shore", detail)
    else:
        reach = settings.window // 2
        window = Window(_around(row, reach, points[:, column]), _around(column, reach, points[row]))
        outcome = _test_pixels(patch, window, settings.window, lake, shore, settings)
    if isinstance(outcome, Miss) and (outcome.stage is Stage.SHORE or _reaches_shore(settings.window, shore)):
        own_pixel = Window(slice(row, row + 1, 1), slice(column, column + 1, 1))
        if isinstance(_test_pixels(patch, own_pixel, 1, lake, shore, settings), Match):
            return replace(outcome, clear_near_shore=shore)
    return outcome


def _around(centre: int, reach: int, line: np.ndarray) -> slice:
    """`reach` of OLCI's pixels on each side of a cell, along a line of points in m, shape (cells, 3).

    An export on a finer grid repeats each pixel, and a grid in degrees is finer from east to west.
    """
    gaps = np.linalg.norm(np.diff(line, axis=0), axis=-1)
    gaps = gaps[gaps > 0]
    step = max(round(_OLCI_PIXEL_M / float(np.median(gaps))), 1) if len(gaps) else 1
    return slice(centre - step * min(reach, centre // step), centre + step * reach + 1, step)


def _reaches_shore(side: int, shore: float) -> bool:
    return shore < (side // 2 + 1) * _OLCI_PIXEL_M


def _test_pixels(
    patch: Patch, window: Window, side: int, lake: Lake | None, shore: float, settings: MatchSettings
) -> Match | Miss:
    """Test a window of `side` x `side` pixels, or of fewer at the patch's edge, by its Rrs or else by its rhot."""
    box = patch.cut(window)
    quantity = "Rrs" if bands_in(box.inputs, "Rrs") else "rhot"
    bands = bands_in(box.inputs, quantity)
    reflectance = np.stack([box.inputs[f"{quantity}_{band}"] for band in bands])
    flag = box.flag | ~np.isfinite(reflectance).all(0) * Flag.NO_REFLECTANCE.bits
    if lake:
        flag |= ~lake.contains(box.longitude, box.latitude) * Flag.OUTSIDE_LAKE.bits
    is_counted = np.ones(flag.shape, bool)
    if quantity == "rhot":  # Level 1 fills its grid by copying some pixels from the next column.
        is_copy = np.isclose(reflectance[..., :-1], reflectance[..., 1:], rtol=_DUPLICATE_TOLERANCE, atol=0)
        is_counted[:, :-1] = ~is_copy.all(0) | (flag[:, :-1] != flag[:, 1:])
    is_valid = is_clear(flag) & is_counted
    size = side**2 - np.count_nonzero(~is_counted)
    if is_valid.sum() < settings.min_valid * size:
        lost = tally(count_values(flag[is_counted & ~is_valid])) | {"beyond_the_edge": side**2 - flag.size}
        causes = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in lost.items() if count)
        return Miss(Stage.VALID_PIXELS, "too few clear pixels", f"{is_valid.sum()} of {size}: {causes}")

    valid = {name: values[is_valid] for name, values in box.inputs.items()}
    water = _water_reflectance(valid, quantity, [band for band in bands if band in (green_of(bands), *_TESTED_BANDS)])
    green = water[green_of(bands)]
    cv = float(green.std() / green.mean()) if green.mean() > 0 else np.inf
    touches_shore = bool(has(box.flag, Flag.NEAR_SHORE).any()) or _reaches_shore(side, shore)
    if cv > settings.max_cv and not _is_bloom(water, touches_shore):
        return Miss(Stage.UNIFORMITY, "the pixels differ too much", f"CV {cv:.2f}; the limit is {settings.max_cv:g}")
    medians = np.median(list(valid.values()), axis=1)
    pixels = np.argwhere(is_valid) * [axis.step for axis in window] + [axis.start for axis in window]
    return Match(dict(zip(valid, medians, strict=True)), pixels, cv, shore)


def _water_reflectance(inputs: dict[str, np.ndarray], quantity: str, bands: list[int]) -> dict[int, np.ndarray]:
    """What shows the water at each band. The air's own reflectance is even, and would hide patches and red edges."""
    if quantity == "Rrs":
        return {band: inputs[f"Rrs_{band}"] for band in bands}
    conditions = {name: inputs[name] for name in USUAL_CONDITIONS if np.isfinite(inputs.get(name, np.nan)).all()}
    return dict(zip(bands, Air.of(conditions).rayleigh_corrected(inputs, bands), strict=True))


def _is_bloom(water: dict[int, np.ndarray], touches_shore: bool) -> bool:
    if not {665, 709} <= water.keys():
        return False
    is_rich = water[709] > _BLOOM_RED_EDGE * water[665]
    if touches_shore and 754 in water:  # Leaves have a red edge too, but theirs goes on rising.
        is_rich &= water[754] <= water[709]
    return bool(np.median(water[665]) > 0 and is_rich.mean() >= 1 / 3)

"""The tests that a sample and a scene must pass, for all of a scene's samples at once."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from chla.atmosphere import rayleigh_corrected
from chla.bands import bands_in, green_of
from chla.flags import Flag, has, is_clear, tally
from chla.geography import on_sphere
from chla.lakes import Lake
from chla.scenes.positions import SwathLocator
from chla.scenes.windows import Patch, read_patches, window_around
from chla.settings import MatchSettings

OUTSIDE = "outside every scene within the time gap"
NEAR_SHORE = "too near the shore"
FEW_PIXELS = "too few clear pixels"
PATCHY = "the pixels differ too much"
#: Why each test is failed, in their order, and '' for passing all.
REASONS = pd.CategoricalDtype([OUTSIDE, NEAR_SHORE, FEW_PIXELS, PATCHY, ""], ordered=True)
_OLCI_PIXEL_M = 290.0
_PATCH_M = 20_000.0  # Samples within so much share a patch.
_FARTHEST_LAND_M = 7000.0  # Every patch reaches this far.
_BLOOM_RED_EDGE = 1.15  # Rrs(709) / Rrs(665) at some 30 mg m^-3. Richer water is patchy by nature.
# The sun's angle changes a copied pixel's reflectance by less than this, and noise parts true neighbours by more.
_DUPLICATE_TOLERANCE = 3e-4


def match_scene(
    scene: xr.Dataset, names: Sequence[str], samples: pd.DataFrame, lakes: Sequence[Lake], settings: MatchSettings
) -> pd.DataFrame:
    """`match_squares` for the inputs `names` and samples with `lon`, `lat` and a `lake_number` (-1 for no outline)."""
    locator = SwathLocator.of(scene)
    pixels, _ = locator.locate(samples["lon"], samples["lat"])
    groups = samples.groupby([samples["lake_number"], *(pixels * locator.pixel_size // _PATCH_M).T]).indices
    windows = {key: window for key, rows in groups.items() if (window := window_around(scene, locator, pixels[rows]))}
    lake_of = {key: lakes[key[0]] if key[0] >= 0 else None for key in windows}
    patches = read_patches(scene, names, windows, list(filter(None, dict.fromkeys(lake_of.values()))))
    visits = ((patch, samples.iloc[groups[key]], lake_of[key]) for key, patch in patches)
    squares = [squares_around(*visit, locator.pixel_size, settings.window) for visit in visits]
    return match_squares(squares, settings) if squares else pd.DataFrame()


def squares_around(patch: Patch, samples: pd.DataFrame, lake: Lake | None, pixel_size: float, side: int) -> dict:
    """The inputs and `flag` around each sample, shape (samples, side, side), and its `shore_distance` in m."""
    points = on_sphere(patch.longitude, patch.latitude)
    positions = on_sphere(samples["lon"], samples["lat"])
    distance, nearest = KDTree(np.nan_to_num(points).reshape(-1, 3), balanced_tree=False).query(positions)
    if lake:
        shore = lake.shore_distance(samples["lon"].to_numpy(), samples["lat"].to_numpy())
    else:
        land = KDTree(np.nan_to_num(points[has(patch.flag, Flag.LAND)]), balanced_tree=False)
        shore = np.maximum(land.query(positions, distance_upper_bound=_FARTHEST_LAND_M)[0] - pixel_size / 2, 0)
    row, column = np.unravel_index(nearest, patch.flag.shape)
    offsets = np.arange(side) - side // 2
    rows = row[:, None, None] + offsets[:, None] * _cells_per_pixel(points[:, column[0]])
    columns = column[:, None, None] + offsets * _cells_per_pixel(points[row[0]])
    cells = rows.clip(0, patch.flag.shape[0] - 1), columns.clip(0, patch.flag.shape[1] - 1)
    is_inside = (rows == cells[0]) & (columns == cells[1])
    flag = patch.flag[cells] * is_inside
    if lake:
        flag |= ~lake.contains(patch.longitude[cells], patch.latitude[cells]) * Flag.OUTSIDE_LAKE.bits
    inputs = {name: np.where(is_inside, values[cells], np.nan) for name, values in patch.inputs.items()}
    facts = {"index": samples.index.to_numpy(), "is_outside": distance > pixel_size, "shore_distance": shore}
    return inputs | facts | {"flag": flag, "is_inside": is_inside}


def _cells_per_pixel(line: np.ndarray) -> int:
    """Along points in m, shape (cells, 3). A fine export repeats OLCI's pixels, in degrees more from east to west."""
    gaps = np.linalg.norm(np.diff(line, axis=0), axis=-1)
    gaps = gaps[gaps > 0]
    return max(round(_OLCI_PIXEL_M / float(np.median(gaps))), 1) if len(gaps) else 1


def match_squares(parts: Sequence[dict], settings: MatchSettings) -> pd.DataFrame:
    """Test the results of `squares_around`.

    Returns:
        For each sample, the `reason` and `detail` of a failure, each input's median over the `valid_pixels`, their
        `cv`, and `shore_distance`. `lost_to_shore` is true if the shore is near but the sample's own pixel would pass.
    """
    squares = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    inputs = {name: values for name, values in squares.items() if values.dtype.kind == "f" and values.ndim == 3}
    shore = squares["shore_distance"]
    flag, is_counted, water = _water_in(inputs, squares["flag"])
    is_valid = is_clear(flag) & is_counted
    valid_count = is_valid.sum((1, 2))
    size = is_counted.sum((1, 2))
    green = _valid_values(water[green_of(water)], is_valid)
    cv = np.where(green.mean(1).filled(0) > 0, (green.std(1) / green.mean(1)).filled(0), np.inf)
    reach = settings.window // 2
    reaches_shore = shore < (reach + 1) * _OLCI_PIXEL_M
    is_bloom = _is_bloom(water, is_valid, reaches_shore | has(flag, Flag.NEAR_SHORE).any((1, 2)))
    is_outside = squares["is_outside"]
    is_near_shore = shore < settings.min_shore_distance
    failures = [is_outside, is_near_shore, valid_count < settings.min_valid * size, (cv > settings.max_cv) & ~is_bloom]
    reason = np.select(failures, [OUTSIDE, NEAR_SHORE, FEW_PIXELS, PATCHY], "")

    detail = np.full(len(reason), "", object)
    for sample in np.flatnonzero(reason == NEAR_SHORE):
        detail[sample] = f"{shore[sample]:.0f} m; the limit is {settings.min_shore_distance:g} m"
    for sample in np.flatnonzero(reason == PATCHY):
        detail[sample] = f"CV {cv[sample]:.2f}; the limit is {settings.max_cv:g}"
    for sample in np.flatnonzero(reason == FEW_PIXELS):
        is_inside = squares["is_inside"][sample]
        blank = flag[sample][is_inside & is_counted[sample] & ~is_valid[sample]]
        lost = tally(Counter(blank.tolist())) | {"beyond_the_edge": np.count_nonzero(~is_inside)}
        causes = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in lost.items() if count)
        detail[sample] = f"{valid_count[sample]} of {size[sample]}: {causes}"
    own_pixel_passes = ~is_outside & is_clear(flag[:, reach, reach]) & (water[green_of(water)][:, reach, reach] > 0)
    valid_inputs = _valid_values(np.stack(list(inputs.values())), is_valid)
    medians = np.ma.median(valid_inputs, axis=-1).filled(np.nan)
    results = {"reason": pd.Categorical(reason, dtype=REASONS), "detail": detail, "valid_pixels": valid_count, "cv": cv}
    results |= {"shore_distance": shore, "lost_to_shore": own_pixel_passes & (is_near_shore | reaches_shore)}
    return pd.DataFrame(dict(zip(inputs, medians, strict=True)) | results, squares["index"])


def _water_in(inputs: dict[str, np.ndarray], flag: np.ndarray) -> tuple[np.ndarray, np.ndarray, dict[int, np.ndarray]]:
    """The final flags, which pixels count, and what shows the water at each band: Rrs, or else rhot without the air."""
    quantity = "Rrs" if bands_in(inputs, "Rrs") else "rhot"
    bands = bands_in(inputs, quantity)
    reflectance = np.stack([inputs[f"{quantity}_{band}"] for band in bands])
    flag = flag | ~np.isfinite(reflectance).all(0) * Flag.NO_REFLECTANCE.bits
    is_counted = np.ones(flag.shape, bool)
    if quantity == "Rrs":
        return flag, is_counted, dict(zip(bands, reflectance, strict=True))
    # Level 1 fills its grid by copying some pixels from the next column.
    is_copy = np.isclose(reflectance[..., :-1], reflectance[..., 1:], rtol=_DUPLICATE_TOLERANCE, atol=0).all(0)
    is_counted[..., :-1] = ~is_copy | (flag[..., :-1] != flag[..., 1:])
    # The air's own reflectance is even, and would hide patches and red edges.
    return flag, is_counted, dict(zip(bands, rayleigh_corrected(inputs, bands), strict=True))


def _valid_values(squares: np.ndarray, is_valid: np.ndarray) -> np.ma.MaskedArray:
    """Shape (..., samples, side, side) to (..., samples, pixels), with blank pixels masked."""
    return np.ma.masked_invalid(np.where(is_valid, squares, np.nan).reshape(*squares.shape[:-2], -1))


def _is_bloom(water: dict[int, np.ndarray], is_valid: np.ndarray, touches_shore: np.ndarray) -> np.ndarray:
    if not {665, 709} <= water.keys():
        return np.zeros_like(touches_shore)
    is_rich = is_valid & (water[709] > _BLOOM_RED_EDGE * water[665])
    if 754 in water:  # Leaves have a red edge too, but theirs goes on rising.
        is_rich[touches_shore] &= (water[754] <= water[709])[touches_shore]
    is_red = np.ma.median(_valid_values(water[665], is_valid), axis=1).filled(0) > 0
    return is_red & (3 * is_rich.sum((1, 2)) >= is_valid.sum((1, 2)))

"""The tests that one sample and one scene must pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from chla.bands import MODEL_BANDS, green_of
from chla.flags import Flag, count_values, has, is_clear, tally
from chla.geography import on_sphere
from chla.lakes import Lake
from chla.scenes.windows import Patch, Window
from chla.settings import MatchSettings

_OLCI_PIXEL_M = 290.0
_BLOOM_RED_EDGE = 1.15  # Rrs(709) / Rrs(665) at some 30 mg m^-3. Richer water is patchy by nature.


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
    """Why a sample and a scene do not match: a general reason, and the figures behind it."""

    stage: Stage
    reason: str
    detail: str = ""


@dataclass(frozen=True)
class Match:
    """A window's valid pixels, and what the tests measured.

    Attributes:
        rrs: Their median spectrum in 1/sr at `MODEL_BANDS`, NaN at bands that the scene lacks.
        pixels: Their rows and columns in the patch, shape (pixels, 2).
        processor_chla: Their median of the processor's own chlorophyll-a, in mg m^-3.
    """

    rrs: np.ndarray
    pixels: np.ndarray
    cv: float
    shore_distance: float
    processor_chla: float = np.nan

    @property
    def valid_pixels(self) -> int:
        return len(self.pixels)


OUTSIDE_SCENES = Miss(Stage.COVERAGE, "outside every scene within the time gap")


def match_window(
    patch: Patch,
    position: tuple[float, float],
    pixel_size: float,
    lake: Lake | None,
    settings: MatchSettings,
    bands: Sequence[int] = MODEL_BANDS,
) -> Match | Miss:
    """Test a patch of `bands` around a sample at (longitude, latitude). `pixel_size` is in m."""
    points = on_sphere(patch.longitude, patch.latitude)
    distance = np.linalg.norm(points - on_sphere(*position), axis=-1)
    distance = np.nan_to_num(distance, nan=np.inf)
    if distance.min() > pixel_size:
        return OUTSIDE_SCENES
    if lake:
        shore = float(lake.shore_distance(*position))
    else:
        shore = max(float(distance[has(patch.flag, Flag.LAND)].min(initial=np.inf)) - pixel_size / 2, 0)
    if shore < settings.min_shore_distance:
        return Miss(
            Stage.SHORE,
            "too near the shore",
            f"{shore:.0f} m; the limit is {settings.min_shore_distance:g} m",
        )

    centre, reach = np.unravel_index(distance.argmin(), distance.shape), settings.window // 2
    steps = _cells_in_a_pixel(points, centre)
    window = Window(
        *(slice(i - n * min(reach, i // n), i + n * reach + 1, n) for i, n in zip(centre, steps, strict=True))
    )
    box = patch.cut(window)
    rrs = np.stack(list(box.inputs.values()))
    flag = box.flag | ~np.isfinite(rrs).all(0) * Flag.NO_REFLECTANCE.bits
    if lake:
        flag |= ~lake.contains(box.longitude, box.latitude) * Flag.OUTSIDE_LAKE.bits
    spectra = rrs[:, is_clear(flag)]
    valid, size = spectra.shape[1], settings.window**2
    if valid < settings.min_valid * size:
        lost = tally(count_values(flag[~is_clear(flag)])) | {"beyond_the_edge": size - flag.size}
        causes = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in lost.items() if count)
        return Miss(Stage.VALID_PIXELS, "too few clear pixels", f"{valid} of {size}: {causes}")

    by_band = dict(zip(bands, spectra, strict=True))
    green = by_band[green_of(bands)]
    cv = float(green.std() / green.mean()) if green.mean() > 0 else np.inf
    touches_shore = has(box.flag, Flag.NEAR_SHORE).any() or shore < (reach + 1) * _OLCI_PIXEL_M
    if cv > settings.max_cv and not _is_bloom(by_band, bool(touches_shore)):
        return Miss(Stage.UNIFORMITY, "the pixels differ too much", f"CV {cv:.2f}; the limit is {settings.max_cv:g}")
    rrs = np.full(len(MODEL_BANDS), np.nan, spectra.dtype)
    rrs[[MODEL_BANDS.index(band) for band in bands]] = np.median(spectra, axis=1)
    return Match(rrs, np.argwhere(is_clear(flag)) * steps + [axis.start for axis in window], cv, shore)


def _cells_in_a_pixel(points: np.ndarray, centre: tuple) -> list[int]:
    """How many rows, and columns, one OLCI pixel spans at `centre`. `points` is in m, shape (rows, columns, 3).

    An export on a finer grid repeats each pixel, and a grid in degrees is finer from east to west.
    """
    lines = points[:, centre[1]], points[centre[0]]
    gaps = (np.linalg.norm(np.diff(line, axis=0), axis=-1) for line in lines)
    cells = (each[each > 0] for each in gaps)
    return [max(round(_OLCI_PIXEL_M / float(np.median(each))), 1) if len(each) else 1 for each in cells]


def _is_bloom(by_band: dict[int, np.ndarray], touches_shore: bool) -> bool:
    if not {665, 709} <= by_band.keys():
        return False
    is_rich = by_band[709] > _BLOOM_RED_EDGE * by_band[665]
    if touches_shore and 754 in by_band:  # Leaves have a red edge too, but theirs goes on rising.
        is_rich &= by_band[754] <= by_band[709]
    return bool(np.median(by_band[665]) > 0 and is_rich.mean() >= 1 / 3)

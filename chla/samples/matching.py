"""Samples against many scenes. Each sample keeps the passing scene that is nearest in time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from chla.bands import CONDITIONS, MIN_BANDS, bands_in, rhot_names, rrs_names
from chla.errors import ChlaError
from chla.geography import on_sphere
from chla.lakes import Lake, lake_numbers
from chla.outcome import counted
from chla.samples.protocol import OUTSIDE_SCENES, Match, Miss, Stage, match_window
from chla.scenes.find import Product
from chla.scenes.positions import SwathLocator
from chla.scenes.scene import PROCESSOR_CHLA
from chla.scenes.windows import Window, blocks, read, read_patches, window_around
from chla.settings import MatchSettings
from chla.tables.table import listed

_SAMPLE_COLUMNS = ["sample_id", "lake", "site", "time", "lat", "lon", "depth", "chla", "chla_below_limit", "replicates"]
_PROTOCOL = {"max_hours", "window", "min_valid", "max_cv", "min_shore_distance"}
_INPUTS = [*rrs_names(), *rhot_names(), *CONDITIONS]
_HOUR = np.timedelta64(1, "h")
_HALF_PIXEL_M = 150.0
_HALF_SWATH_M = 900_000.0  # From a frame's centre to its corner.


@dataclass(frozen=True)
class Matchups:
    """A row in `matched` or in `unmatched` for every row of the sheet, with the sheet's index, and advice."""

    matched: pd.DataFrame
    unmatched: pd.DataFrame
    advice: list[str]

    def losses(self) -> str:
        """How many samples each reason took, as a phrase."""
        return "; ".join(f"{count} {reason}" for reason, count in self.unmatched["reason"].value_counts().items())


class Matcher:
    """Tests the rows of a `Sheet` against each scene while it is open, so that none is opened twice.

    Samples at one position share the work, and a scene looks only at the samples near it in time.
    """

    def __init__(self, rows: pd.DataFrame, lakes: Sequence[Lake], settings: MatchSettings) -> None:
        self._settings = settings
        self._index = rows.index
        rows = rows.reset_index(drop=True)
        usable = (rows["reason"] == "").to_numpy()
        self._usable = usable
        self._place = np.zeros(len(rows), int)  # Each row's number in `_positions` and `_lakes`.
        self._positions, self._place[usable] = np.unique(rows.loc[usable, ["lon", "lat"]], axis=0, return_inverse=True)
        lake_or_none = [*lakes, None]
        lon, lat = self._positions.T
        self._lakes = [lake_or_none[number] for number in lake_numbers(lon, lat, lakes)]
        if lakes:
            names = np.array([lake.name if lake else "" for lake in self._lakes], object)[self._place]
            rows["lake"] = rows["lake"].mask(usable & (rows["lake"] == ""), names)
            rows["reason"] = rows["reason"].mask(usable & (names == ""), "outside every lake outline")
        self._rows = rows
        times = rows.loc[rows["reason"] == "", "time"].dt.tz_localize(None).sort_values()
        self._rows_by_time = times.index.to_numpy()
        self._times = times.to_numpy()
        self._tested: dict[Product, list[tuple[int, float, Match | Miss]]] = {}

    def visit(self, product: Product, scene: xr.Dataset) -> None:
        """Test one scene."""
        names = _inputs_to_match(product)
        reach = round(self._settings.max_hours + 13) * _HOUR
        near = slice(*np.searchsorted(self._times, [product.time - reach, product.time + reach]))
        rows = self._rows_by_time[near]
        gaps = (product.time - self._times[near]) / _HOUR
        # A bare date stands at local noon, and is whole local days from an overpass.
        gaps = np.where(self._rows["date_only"].to_numpy()[rows], 24 * np.round(gaps / 24) + 0.0, gaps)
        in_time = np.abs(gaps) <= self._settings.max_hours
        if in_time.any():
            places = self._place[rows[in_time]]
            by_place = self._outcomes(scene, names, np.unique(places))
            outcomes = [by_place[place] for place in places]
            self._tested[product] = list(zip(rows[in_time], gaps[in_time], outcomes, strict=True))

    def matchups(self, products: Sequence[Product]) -> Matchups:
        """The result among `products`, which leave out any visited scene that repeats another."""
        no_scene = Miss(Stage.TIME, f"no scene within {self._settings.max_hours:g} h")
        misses = [Miss(Stage.SHEET, reason) if reason else no_scene for reason in self._rows["reason"]]
        clear_near_shore = np.full(len(misses), np.nan)
        best: dict[int, tuple[Product, float, Match]] = {}
        for product in products:
            for row, gap, outcome in self._tested.get(product, []):
                if isinstance(outcome, Miss):
                    misses[row] = max(misses[row], outcome, key=lambda miss: miss.stage)
                    clear_near_shore[row] = np.fmax(clear_near_shore[row], outcome.clear_near_shore)
                elif row not in best or abs(gap) < abs(best[row][1]):
                    best[row] = product, gap, outcome
        found = sorted(best)
        inputs = pd.DataFrame([best[row][2].inputs for row in found], found, _INPUTS, np.float32)
        details = pd.DataFrame([_details(*best[row]) for row in found], found)
        matched = self._rows.loc[found, _SAMPLE_COLUMNS].join([inputs, details])
        optional = matched.filter([*_INPUTS, PROCESSOR_CHLA, "simulated"])
        matched = matched.drop(columns=optional.columns[optional.isna().all()])
        matched = matched.assign(**self._settings.model_dump(include=_PROTOCOL))

        unmatched = self._rows[_SAMPLE_COLUMNS].drop(found)
        unmatched["reason"] = [misses[row].reason for row in unmatched.index]
        unmatched["detail"] = [misses[row].detail for row in unmatched.index]
        advice = _shore_advice(clear_near_shore[unmatched.index], unmatched["lake"])
        advice += _misplacement_advice(self._positions[self._place[self._usable]], products)
        return Matchups(matched.set_axis(self._index[found]), unmatched.set_axis(self._index[unmatched.index]), advice)

    def _outcomes(self, scene: xr.Dataset, names: Sequence[str], places: np.ndarray) -> dict[int, Match | Miss]:
        locator = SwathLocator.of(scene)
        located, _ = locator.locate(*self._positions[places].T)
        windows = {}
        for place, pixel in zip(places, located, strict=True):
            if window := window_around(scene, locator, pixel[None]):
                windows[place] = window
        lakes = [lake for lake in dict.fromkeys(self._lakes[place] for place in windows) if lake]
        outcomes: dict[int, Match | Miss] = dict.fromkeys(places, OUTSIDE_SCENES)
        for place, patch in read_patches(scene, names, windows, lakes):
            position = tuple(self._positions[place])
            outcomes[place] = match_window(patch, position, locator.pixel_size, self._lakes[place], self._settings)
        matches = {place: outcome for place, outcome in outcomes.items() if isinstance(outcome, Match)}
        if matches and PROCESSOR_CHLA in scene:
            pixels = [match.pixels + [axis.start for axis in windows[place]] for place, match in matches.items()]
            for (place, match), value in zip(matches.items(), _processor_medians(scene, pixels), strict=True):
                outcomes[place] = replace(match, processor_chla=value)
        return outcomes


def _inputs_to_match(product: Product) -> list[str]:
    """Those of a scene's inputs that models can take. Raises if they are too few."""
    names = [name for name in _INPUTS if name in product.inputs]
    bands = bands_in(names, "Rrs") or bands_in(names, "rhot")
    if len(bands) < MIN_BANDS:
        raise ChlaError(
            f"{product.path}: has {len(bands)} of OLCI's bands from 400 to 779 nm, and an estimate needs {MIN_BANDS}. "
            "Export it again with more of them."
        )
    return names


def _processor_medians(scene: xr.Dataset, groups: Sequence[np.ndarray]) -> np.ndarray:
    """The median of the processor's chlorophyll-a in each group of pixels, of shape (pixels, 2). Blanks are skipped."""
    pixels = np.concatenate(groups)
    values = np.full(len(pixels), np.nan)
    for rows, columns in blocks(scene):
        inside = ((pixels >= [rows.start, columns.start]) & (pixels < [rows.stop, columns.stop])).all(1)
        if inside.any():
            start = pixels[inside].min(0)
            stop = pixels[inside].max(0) + 1
            raster = read(scene, PROCESSOR_CHLA, Window(*map(slice, start.tolist(), stop.tolist())))
            values[inside] = raster[*(pixels[inside] - start).T]
    group_numbers = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return pd.Series(values).groupby(group_numbers).median().to_numpy()


def _details(product: Product, gap: float, match: Match) -> dict[str, Any]:
    return {
        "processor": product.attrs["processor"],
        "simulated": product.is_simulated or None,
        PROCESSOR_CHLA: float(f"{match.processor_chla:.4g}"),
        "scene": product.attrs["product"],
        "scene_time": pd.Timestamp(product.time, tz="UTC"),
        "hours_apart": round(gap, 2),
        "valid_pixels": len(match.pixels),
        "cv": round(match.cv, 3),
        "shore_distance": round(match.shore_distance) if np.isfinite(match.shore_distance) else np.nan,
    }


def _shore_advice(clear_near_shore: np.ndarray, lakes: pd.Series) -> list[str]:
    """What would keep the unmatched samples that have a `Miss.clear_near_shore`, as most in a small lake do."""
    is_clear = np.isfinite(clear_near_shore)
    if not is_clear.any():
        return []
    names = listed(filter(None, lakes[is_clear].unique()), 3)
    remedy = "--window 1 --min-shore-distance 0 would keep them"
    beyond_half_a_pixel = np.count_nonzero(clear_near_shore >= _HALF_PIXEL_M)
    if beyond_half_a_pixel:
        remedy = f"--window 1 --min-shore-distance {_HALF_PIXEL_M:g} would keep {beyond_half_a_pixel:,}"
    if 0 < beyond_half_a_pixel < is_clear.sum():
        remedy += ", and a distance of 0 all"
    lost = counted(int(is_clear.sum()), "sample")
    where = f" (in {names})" if names else ""
    return [
        f"The shore cost {lost} whose own pixel is clear{where}. {remedy}, but with light from the land in their "
        "spectra. Samples from a lake's middle match best."
    ]


def _misplacement_advice(positions: np.ndarray, products: Sequence[Product]) -> list[str]:
    """A sentence if samples, at (longitude, latitude), lie far from every scene but a common slip explains it."""
    centres = KDTree(on_sphere(*np.transpose([product.centre for product in products])))

    def is_near(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
        distance, _ = centres.query(on_sphere(lon, lat))
        return (distance < _HALF_SWATH_M) & (np.abs(lat) <= 90)

    lon, lat = positions[~is_near(*positions.T)].T
    slips = {
        "latitude and longitude were swapped": is_near(lat, lon).sum(),
        "their longitudes had the other sign (--hemisphere)": is_near(-lon, lat).sum(),
        "their latitudes had the other sign (--hemisphere)": is_near(lon, -lat).sum(),
        "both coordinates had the other sign (--hemisphere)": is_near(-lon, -lat).sum(),
    }
    slip = max(slips, key=slips.__getitem__)
    if slips[slip] <= len(lon) / 2:
        return []
    return [f"{slips[slip]:,} samples lie far from every scene, but would lie near one if {slip}."]

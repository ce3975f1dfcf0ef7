"""Samples against many scenes. Each sample keeps the passing scene that is nearest in time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from chla.bands import MODEL_BANDS, rrs_names
from chla.geography import on_sphere
from chla.lakes import Lake, lake_numbers
from chla.samples.protocol import OUTSIDE_SCENES, Match, Miss, Stage, match_window
from chla.scenes.find import Product
from chla.scenes.locator import SwathLocator
from chla.scenes.scene import PROCESSOR_CHLA
from chla.scenes.windows import Window, blocks, read, read_patches, window_around
from chla.settings import MatchSettings
from chla.spectra import usable_bands

_SAMPLE_COLUMNS = ["sample_id", "lake", "site", "time", "lat", "lon", "depth", "chla", "chla_below_limit", "replicates"]
_HOUR = np.timedelta64(1, "h")


@dataclass(frozen=True)
class Matchups:
    """A row in `matched` or in `unmatched` for every row of the sheet."""

    matched: pd.DataFrame
    unmatched: pd.DataFrame

    def losses(self) -> str:
        """How many samples each reason took, as a phrase."""
        return "; ".join(f"{count} {reason}" for reason, count in self.unmatched["reason"].value_counts().items())


class Matcher:
    """Tests the rows of a `Sheet` against each scene while it is open, so that none is opened twice.

    Samples at one position share the work, and a scene looks only at the samples near it in time.
    """

    def __init__(self, rows: pd.DataFrame, lakes: Sequence[Lake] | None, settings: MatchSettings) -> None:
        self._settings = settings
        rows = rows.reset_index(names="line")
        usable = (rows["reason"] == "").to_numpy()
        self._place = np.zeros(len(rows), int)
        self._positions, self._place[usable] = np.unique(rows.loc[usable, ["lon", "lat"]], axis=0, return_inverse=True)
        choices = [*(lakes or []), None]
        self._lakes = [
            choices[number] for number in lake_numbers(self._positions[:, 0], self._positions[:, 1], lakes or [])
        ]
        if lakes:
            names = pd.Series([lake.name if lake else "" for lake in self._lakes], dtype=str).to_numpy()[self._place]
            rows["lake"] = rows["lake"].mask(usable & (rows["lake"] == ""), names)
            rows["reason"] = rows["reason"].mask(usable & (names == ""), "outside every lake outline")
        self._rows = rows
        times = rows.loc[rows["reason"] == "", "time"].dt.tz_localize(None).sort_values()
        self._by_time, self._times = times.index.to_numpy(), times.to_numpy()
        self._tested: dict[Product, list[tuple[int, float, Match | Miss]]] = {}

    def visit(self, product: Product, scene: xr.Dataset) -> None:
        """Test one scene."""
        bands = usable_bands(product.bands, product.path)
        reach = round(self._settings.max_hours + 13) * _HOUR
        near = slice(*np.searchsorted(self._times, [product.time - reach, product.time + reach]))
        rows, gaps = self._by_time[near], (product.time - self._times[near]) / _HOUR
        # A bare date stands at local noon, and is whole local days from an overpass.
        gaps = np.where(self._rows["date_only"].to_numpy()[rows], 24 * np.round(gaps / 24) + 0.0, gaps)
        in_time = np.abs(gaps) <= self._settings.max_hours
        if in_time.any():
            rows, gaps = rows[in_time], gaps[in_time]
            outcomes = self._outcomes(scene, bands, np.unique(self._place[rows]))
            self._tested[product] = [
                (row, gap, outcomes[self._place[row]]) for row, gap in zip(rows, gaps, strict=True)
            ]

    def matchups(self, products: Sequence[Product]) -> Matchups:
        """The result among `products`, which leave out any visited scene that repeats another."""
        no_scene = Miss(Stage.TIME, f"no scene within {self._settings.max_hours:g} h")
        misses = [Miss(Stage.SHEET, reason) if reason else no_scene for reason in self._rows["reason"]]
        best: dict[int, tuple[Product, float, Match]] = {}
        for product in products:
            for row, gap, outcome in self._tested.get(product, []):
                if isinstance(outcome, Miss):
                    misses[row] = max(misses[row], outcome, key=lambda miss: miss.stage)
                elif row not in best or abs(gap) < abs(best[row][1]):
                    best[row] = product, gap, outcome
        found = sorted(best)
        matched = self._rows.loc[found, _SAMPLE_COLUMNS].join(
            pd.DataFrame([_record(*best[row]) for row in found], found)
        )
        absent = [name for name in matched if name.startswith(("Rrs_", PROCESSOR_CHLA)) and matched[name].isna().all()]
        matched = matched.drop(columns=absent)
        protocol = self._settings.model_dump(
            include={"max_hours", "window", "min_valid", "max_cv", "min_shore_distance"}
        )
        unmatched = self._rows[["line", *_SAMPLE_COLUMNS]].drop(found)
        lost = [misses[row] for row in unmatched.index]
        unmatched = unmatched.assign(reason=[miss.reason for miss in lost], detail=[miss.detail for miss in lost])
        return Matchups(matched.assign(**protocol).reset_index(drop=True), unmatched.reset_index(drop=True))

    def _outcomes(self, scene: xr.Dataset, bands: Sequence[int], places: np.ndarray) -> dict[int, Match | Miss]:
        locator, windows = SwathLocator.of(scene), {}
        outcomes: dict[int, Match | Miss] = dict.fromkeys(places, OUTSIDE_SCENES)
        for place, pixel in zip(places, locator.locate(*self._positions[places].T)[0], strict=True):
            if window := window_around(scene, locator, pixel[None]):
                windows[place] = window
        for place, patch in read_patches(scene, rrs_names(bands), windows):
            position = tuple(self._positions[place])
            outcomes[place] = match_window(
                patch, position, locator.pixel_size, self._lakes[place], self._settings, bands
            )
        matches = {place: outcome for place, outcome in outcomes.items() if isinstance(outcome, Match)}
        if matches and PROCESSOR_CHLA in scene:
            pixels = [match.pixels + [axis.start for axis in windows[place]] for place, match in matches.items()]
            for (place, match), value in zip(matches.items(), _processor_medians(scene, pixels), strict=True):
                outcomes[place] = replace(match, processor_chla=value)
        return outcomes


def _processor_medians(scene: xr.Dataset, groups: Sequence[np.ndarray]) -> np.ndarray:
    """The median of the processor's chlorophyll-a in each group of pixels, of shape (pixels, 2). Blanks are skipped."""
    pixels = np.concatenate(groups)
    values = np.full(len(pixels), np.nan)
    for rows, columns in blocks(scene):
        inside = ((pixels >= [rows.start, columns.start]) & (pixels < [rows.stop, columns.stop])).all(1)
        if inside.any():
            start, stop = pixels[inside].min(0), pixels[inside].max(0) + 1
            raster = read(scene, PROCESSOR_CHLA, Window(*map(slice, start.tolist(), stop.tolist())))
            values[inside] = raster[*(pixels[inside] - start).T]
    return pd.Series(values).groupby(np.repeat(np.arange(len(groups)), [*map(len, groups)])).median().to_numpy()


def _record(product: Product, gap: float, match: Match) -> dict[str, Any]:
    return {
        **{f"Rrs_{band}": value for band, value in zip(MODEL_BANDS, match.rrs, strict=True)},
        "processor": product.attrs["processor"],
        PROCESSOR_CHLA: float(f"{match.processor_chla:.4g}"),
        "scene": product.attrs["product"],
        "scene_time": pd.Timestamp(product.time, tz="UTC"),
        "hours_apart": round(gap, 2),
        "valid_pixels": match.valid_pixels,
        "cv": round(match.cv, 3),
        "shore_distance": round(match.shore_distance) if np.isfinite(match.shore_distance) else np.nan,
    }


_HALF_SWATH_M = 900_000.0  # From a frame's centre to its corner.


def misplacement_notes(samples: pd.DataFrame, centres: Sequence[tuple[float, float]]) -> list[str]:
    """A sentence if samples lie far from every scene's centre (longitude, latitude), but a common slip explains it."""
    tree = KDTree(on_sphere(*np.transpose(centres)))

    def near(lon: pd.Series, lat: pd.Series) -> int:
        return int(((tree.query(on_sphere(lon, lat))[0] < _HALF_SWATH_M) & (lat.abs() <= 90)).sum())

    far = samples[tree.query(on_sphere(samples["lon"], samples["lat"]))[0] > _HALF_SWATH_M]
    lon, lat = far["lon"], far["lat"]
    slips = {
        "latitude and longitude were swapped": near(lat, lon),
        "their longitudes had the other sign (--hemisphere)": near(-lon, lat),
        "their latitudes had the other sign (--hemisphere)": near(lon, -lat),
        "both coordinates had the other sign (--hemisphere)": near(-lon, -lat),
    }
    slip = max(slips, key=slips.__getitem__)
    if slips[slip] <= len(far) / 2:
        return []
    return [f"{slips[slip]:,} samples lie far from every scene, but would lie near one if {slip}."]

"""A user's pixels, and which of them should be the same water under another sky."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from chla.flags import Flag, has, is_clear
from chla.geography import on_sphere
from chla.lakes import Lake
from chla.model.lake_index import name_key
from chla.scenes.windows import Patch, blocks, lake_windows, read_patch, read_patches
from chla.spectra import Spectra, lake_names, positions
from chla.tables.dates import parse_dates
from chla.tables.table import Table
from chla.training.labels import SCENE_DATE, date_column

#: Water that is seen again within this many days has seldom changed much.
MAX_DAYS = 6.0
_CELL_M = 600.0  # Pixels are drawn a cell at a time, so that neighbours come together.
_DAYS_AT_THE_SAME_CELLS = 60
_REACH_M = 1000.0
_LAKE_REACH_M = 5000.0  # For a table's rows in one named lake, which are few and far between.
_NEIGHBOURS = 12
_NEIGHBOUR_WEIGHT = 0.25  # Neighbours share their sky, so they teach only what the sensor's noise does.
_EPOCH = pd.Timestamp("2000-01-01")


def scene_pixels(scene: xr.Dataset, names: Sequence[str], lakes: Sequence[Lake], count: int, seed: int) -> pd.DataFrame:
    """At most `count` clear pixels, with their inputs, `lon`, `lat`, `day`, `scene` and `lake`.

    Cells are drawn by a rank that depends on their place, so scenes of the same weeks give the same places.
    """
    day = (pd.Timestamp(scene["time"].values) - _EPOCH) / pd.Timedelta(days=1)
    salt = seed + int(day // _DAYS_AT_THE_SAME_CELLS)
    if lakes:
        patches = read_patches(scene, names, lake_windows(scene, lakes), lakes)
        parts = [_lowest_ranks(patch, lake, count, salt) for lake, patch in patches]
    else:
        parts = [_lowest_ranks(read_patch(scene, names, block), None, count, salt) for block in blocks(scene)]
    if not parts:
        return pd.DataFrame()
    pixels = pd.concat(parts, ignore_index=True).nsmallest(count, "rank")
    return pixels.drop(columns="rank").assign(day=day, scene=scene.attrs["product"], lake="")


def table_pixels(spectra: Spectra, count: int) -> pd.DataFrame:
    """The same of a table of spectra. Of too many rows, those of whole places are kept."""
    table = spectra.table
    longitude, latitude = positions(table)
    pixels = spectra.inputs(spectra.input_names).assign(lon=longitude, lat=latitude, lake=lake_names(table))
    pixels = pixels.assign(day=_days(table), scene=table.text(table.find("scene")))
    ranks = _cell_ranks(np.nan_to_num(longitude), np.nan_to_num(latitude), salt=0)
    return pixels.iloc[np.sort(np.argsort(ranks, kind="stable")[:count])]


def same_water(pixels: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of row numbers, shape (pairs, 2), and their weights.

    They are one place on nearby days, one place under both satellites, and neighbours in one scene. A row needs its
    day, and its position or its lake's name.
    """
    lakes = pixels["lake"].map(name_key).to_numpy()
    is_placed = pixels["lon"].notna().to_numpy()
    rows = np.flatnonzero(pixels["day"].notna() & (is_placed | (lakes != "")))
    if len(rows) < 2:
        return np.empty((0, 2), int), np.empty(0)
    reach = np.where(lakes == "", _REACH_M, _LAKE_REACH_M)[:, None]
    place = np.nan_to_num(on_sphere(pixels["lon"].to_numpy(float), pixels["lat"].to_numpy(float))) / reach
    days = pixels["day"].to_numpy()
    points = np.column_stack([place, days / MAX_DAYS, 2 * pd.factorize(lakes)[0]])[rows]
    # Equal points, as in a table without positions, would make the search slow and pair all with the same few.
    points += np.random.default_rng(0).uniform(0, 1e-4, points.shape)
    distance, nearest = KDTree(points).query(points, _NEIGHBOURS + 1, p=np.inf, distance_upper_bound=1.001)
    first, order = np.nonzero(np.isfinite(distance))
    pairs = np.unique(np.sort(np.column_stack([rows[first], rows[nearest[first, order]]]), axis=1), axis=0)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    gap = np.abs(days[pairs[:, 0]] - days[pairs[:, 1]])
    scenes = pd.factorize(pixels["scene"])[0]
    is_one_scene = (gap == 0) & (scenes[pairs[:, 0]] == scenes[pairs[:, 1]])
    return pairs, np.where(is_one_scene, _NEIGHBOUR_WEIGHT, np.exp(-gap / MAX_DAYS))


def _days(table: Table) -> pd.Series | float:
    """The day of each row's scene, counted from `_EPOCH`. NaN where it has none."""
    column = table.find("scene date", SCENE_DATE, first_will_do=True) or date_column(table)
    if not column:
        return np.nan
    text = table.text(column)
    parsed = parse_dates(table, column, text, order=None, excel_dates=None)
    days = {cell: (day - _EPOCH.date()).days for cell, (day, _) in parsed.items() if day}
    return text.map(days).astype(float)


def _lowest_ranks(patch: Patch, lake: Lake | None, count: int, salt: int) -> pd.DataFrame:
    # Scum drifts within hours, so it is not the same water the next day.
    usable = is_clear(patch.flag) & ~has(patch.flag, Flag.POSSIBLE_SURFACE_BLOOM | Flag.DOUBTFUL_REFLECTANCE)
    if lake:
        usable[usable] = lake.contains(patch.longitude[usable], patch.latitude[usable])
    rows, columns = np.nonzero(usable)
    ranks = _cell_ranks(patch.longitude[usable], patch.latitude[usable], salt)
    kept = np.argpartition(ranks, count)[:count] if len(ranks) > count else slice(None)
    layers = patch.inputs | {"lon": patch.longitude, "lat": patch.latitude}
    picked = {name: values[rows[kept], columns[kept]] for name, values in layers.items()}
    return pd.DataFrame(picked | {"rank": ranks[kept]})


def _cell_ranks(longitude: np.ndarray, latitude: np.ndarray, salt: int) -> np.ndarray:
    """A number that looks random, and is the same throughout a cell."""
    cell_degrees = _CELL_M / 111_000
    row = np.floor(latitude / cell_degrees)
    column = np.floor(longitude * np.cos(np.radians(row * cell_degrees)) / cell_degrees)
    return pd.util.hash_array((row.astype(np.int64) << 20) + column.astype(np.int64) + (salt << 40) % 2**62)

"""A user's pixels, and which of them should be the same water under another sky."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import scipy

from chla.flags import Flag, has
from chla.geography import on_sphere
from chla.lakes import Lake
from chla.model.lake_index import name_key
from chla.model.network import GlobalNetworks
from chla.samples.positions import positions
from chla.samples.times import parse_dates
from chla.scenes.product import Product
from chla.scenes.windows import clear_patches
from chla.settings import SourceSettings
from chla.spectra import Spectra, lake_names, processors_of
from chla.training.labels import date_column, scene_date_column

_MAX_DAYS = 6.0  # Water that is seen again so soon has seldom changed much.
_CELL_M = 600.0  # Pixels are drawn a cell at a time, so that neighbours come together.
_DAYS_AT_THE_SAME_CELLS = 60
_REACH_M = 1000.0
_LAKE_REACH_M = 5000.0  # For a table's rows in one named lake, which are few and far between.
_NEIGHBOURS = 12
_NEIGHBOUR_WEIGHT = 0.25  # Neighbours share their sky, so they teach only what the sensor's noise does.
_EPOCH = pd.Timestamp("2000-01-01")


@dataclass
class Adaptation:
    """What came of some pixels."""

    pixels: pd.DataFrame
    networks: GlobalNetworks | None = None  # None if none was changed.
    inputs: list[str] = field(default_factory=list)  # Those that the changed networks read.
    used: int = 0  # How many pixels changed them.
    statements: list[str] = field(default_factory=list)


def scene_pixels(
    product: Product, networks: GlobalNetworks, lakes: Sequence[Lake], count: int, seed: int
) -> pd.DataFrame:
    """At most `count` clear pixels: their inputs, `lon`, `lat`, `day`, `scene`, `lake`, `processor` and `simulated`.

    Cells are drawn by a rank that depends on their place, so scenes of the same weeks give the same places.
    """
    scene = product.open()
    day = (pd.Timestamp(scene["time"].values) - _EPOCH) / pd.Timedelta(days=1)
    parts = []
    for patch, usable in clear_patches(scene, networks.inputs_among(product.inputs), lakes):
        # Scum drifts within hours, so it is not the same water the next day.
        rows, columns = np.nonzero(usable & ~has(patch.flag, Flag.POSSIBLE_SURFACE_BLOOM | Flag.DOUBTFUL_REFLECTANCE))
        salt = seed + int(day // _DAYS_AT_THE_SAME_CELLS)
        ranks = _cell_ranks(patch.longitude[rows, columns], patch.latitude[rows, columns], salt)
        kept = pd.Series(ranks).nsmallest(count).index.sort_values()
        layers = patch.inputs | {"lon": patch.longitude, "lat": patch.latitude}
        picked = {name: values[rows[kept], columns[kept]] for name, values in layers.items()}
        parts.append(pd.DataFrame(picked).assign(rank=ranks[kept]))
    if not parts:
        return pd.DataFrame()
    pixels = pd.concat(parts, ignore_index=True).nsmallest(count, "rank").drop(columns="rank")
    pixels = pixels.assign(day=day, scene=scene.attrs["product"], lake="")
    return pixels.assign(processor=product.attrs["processor"], simulated=product.is_simulated)


def table_pixels(spectra: Spectra, count: int, source: SourceSettings) -> pd.DataFrame:
    """The same of a table of spectra. Of too many rows, those of whole places are kept."""
    table = spectra.table
    longitude, latitude = positions(table)
    pixels = spectra.inputs(spectra.input_names).assign(lon=longitude, lat=latitude, lake=lake_names(table), day=np.nan)
    pixels["scene"] = table.text(table.find("scene"))
    pixels["processor"] = processors_of(spectra, source)
    pixels["simulated"] = (pixels["processor"] == "simulated") | spectra.is_simulated
    if column := scene_date_column(table) or date_column(table):
        parsed = parse_dates(table, column, table.text(column), order=None, excel_dates=None)
        days = {cell: (day - _EPOCH.date()).days for cell, (day, _) in parsed.items() if day}
        pixels["day"] = table.text(column).map(days).astype(float)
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
    points = np.column_stack([place, days / _MAX_DAYS, 2 * pd.factorize(lakes)[0]])[rows]
    # Equal points, as in a table without positions, would make the search slow and pair all with the same few.
    points += np.random.default_rng(0).uniform(0, 1e-4, points.shape)
    distance, nearest = scipy.spatial.KDTree(points).query(
        points, _NEIGHBOURS + 1, p=np.inf, distance_upper_bound=1.001
    )
    first, order = np.nonzero(np.isfinite(distance))
    pairs = np.unique(np.sort(np.column_stack([rows[first], rows[nearest[first, order]]]), axis=1), axis=0)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    gap = np.abs(days[pairs[:, 0]] - days[pairs[:, 1]])
    scenes = pd.factorize(pixels["scene"])[0]
    is_one_scene = (gap == 0) & (scenes[pairs[:, 0]] == scenes[pairs[:, 1]])
    return pairs, np.where(is_one_scene, _NEIGHBOUR_WEIGHT, np.exp(-gap / _MAX_DAYS))


def _cell_ranks(longitude: np.ndarray, latitude: np.ndarray, salt: int) -> np.ndarray:
    """A number that looks random, and is the same throughout a cell."""
    cell_degrees = _CELL_M / 111_000
    row = np.floor(latitude / cell_degrees)
    column = np.floor(longitude * np.cos(np.radians(row * cell_degrees)) / cell_degrees)
    return pd.util.hash_array((row.astype(np.int64) << 20) + column.astype(np.int64) + (salt << 40) % 2**62)

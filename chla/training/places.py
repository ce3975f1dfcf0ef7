"""Which rows of a table are of one lake."""

import statistics
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from chla.geography import on_sphere
from chla.lakes import Lake, lake_numbers
from chla.model.card import KnownLake
from chla.model.lake_index import NAMESAKE_M, lake_by_cells, lake_by_outline, name_key

_SAME_WATER_M = 3000.0  # Positions this close, in no named lake, are taken for one.


def shore_distances(matchups: pd.DataFrame, outlines: Sequence[Lake]) -> np.ndarray:
    """In m: the table's own, else from the outline that holds the row, else NaN."""
    distances = matchups["shore_distance"].to_numpy(float, copy=True)
    unknown = matchups[np.isnan(distances)]
    outline_of = lake_numbers(unknown["lon"].to_numpy(), unknown["lat"].to_numpy(), outlines)
    for number in np.unique(outline_of[outline_of >= 0]):
        inside = unknown[outline_of == number]
        distances[inside.index] = outlines[number].shore_distance(inside["lon"].to_numpy(), inside["lat"].to_numpy())
    return distances


def linked(*keys: np.ndarray) -> np.ndarray:
    """Group numbers such that rows that share a key in any array share a group. '' links nothing."""
    rows = np.arange(len(keys[0]))
    first_rows = []
    for key in keys:
        names = np.asarray(key).astype(str)
        _, first_row, which = np.unique(names, return_index=True, return_inverse=True)
        first_rows.append(np.where(names == "", rows, first_row[which]))
    return _components(np.tile(rows, len(keys)), np.concatenate(first_rows), len(rows))


def find_lakes(
    matchups: pd.DataFrame, outlines: Sequence[Lake]
) -> tuple[np.ndarray, np.ndarray, tuple[KnownLake, ...]]:
    """Tell lakes apart by outline, else by name, else by site and position.

    Returns:
        Each row's lake number; its group, which joins lakes of one name in case they are one; and the lakes.
    """
    lon = matchups["lon"].to_numpy()
    lat = matchups["lat"].to_numpy()
    given = matchups["lake"].to_numpy(object)
    is_site = matchups["is_site"].to_numpy()
    keys = np.array([name_key(name) for name in given], str)
    outline_of = lake_numbers(lon, lat, outlines)
    is_outlined = outline_of >= 0

    # Rows of one name stay together unless they lie far apart. Those without a position join the first that has one.
    district = pd.Series(_clusters(lon, lat, NAMESAKE_M, keys)).mask(np.isnan(lon))
    district = district.fillna(district.groupby(keys).transform("first")).fillna("")
    by_name = np.where(keys == "", "", keys + "|" + district.to_numpy(str))
    outlines_of_name = pd.Series(outline_of).where(is_outlined).groupby(by_name).transform("nunique").to_numpy()
    by_name = np.where(is_outlined & (outlines_of_name > 1), "", by_name)
    by_outline = np.where(is_outlined, outline_of.astype(str), "")
    is_unnamed = ((keys == "") | is_site) & ~is_outlined
    by_position = _clusters(np.where(is_unnamed, lon, np.nan), lat, _SAME_WATER_M, np.zeros(len(lon)))
    nowhere = np.where((keys == "") & np.isnan(lon), "nowhere", "")
    lakes = linked(by_outline, by_name, by_position, nowhere)

    known = []
    for rows in pd.Series(lakes).groupby(lakes).indices.values():
        name = statistics.mode([name for name in given[rows] if name] or [""])
        if is_outlined[rows].any():
            outline = outlines[outline_of[rows].max()]
            known.append(lake_by_outline(outline.name if is_site[rows].all() or not name else name, outline))
        else:
            known.append(lake_by_cells(name, lon[rows], lat[rows]))
    return lakes, linked(lakes, keys), tuple(known)


def _clusters(lon: np.ndarray, lat: np.ndarray, reach: float, kinds: np.ndarray) -> np.ndarray:
    """A key shared by positions of one kind that steps of about `reach` m join; '' where there is no position."""
    is_placed = np.isfinite(lon)
    keys = np.full(len(lon), "", object)
    if is_placed.any():
        # Snapping to a coarse lattice bounds the number of pairs, however dense the samples are.
        cells = np.rint(4 * on_sphere(lon[is_placed], lat[is_placed]) / reach)
        kind = 5.0 * pd.factorize(kinds[is_placed])[0]
        cells, cell_of_row = np.unique(np.column_stack([cells, kind]), axis=0, return_inverse=True)
        pairs = KDTree(cells).query_pairs(4, output_type="ndarray")
        keys[is_placed] = _components(pairs[:, 0], pairs[:, 1], len(cells))[cell_of_row.ravel()].astype(str)
    return keys


def _components(first: np.ndarray, second: np.ndarray, count: int) -> np.ndarray:
    links = coo_array((np.ones(len(first)), (first, second)), shape=(count, count))
    return connected_components(links, directed=False)[1]

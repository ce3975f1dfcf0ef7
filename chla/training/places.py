"""Where the rows of a table were taken, and which of them are of one lake."""

import statistics
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from chla.geography import on_sphere, wrapped
from chla.lakes import Lake, lake_numbers
from chla.model.card import KnownLake
from chla.model.lake_index import NAMESAKE_M, name_key, outline_text
from chla.tables import roles
from chla.tables.numbers import numbers
from chla.tables.table import Table

_SAME_WATER_M = 3000.0  # Positions this close, in no named lake, are taken for one.


def positions(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Longitude and latitude in degrees, NaN where a row has none."""
    found = table.find(roles.LONGITUDE), table.find(roles.LATITUDE)
    lon, lat = (numbers(table, name).to_numpy() if name else np.full(len(table.cells), np.nan) for name in found)
    valid = (np.abs(lon) <= 360) & (np.abs(lat) <= 90) & ((lon != 0) | (lat != 0))
    return np.where(valid, wrapped(lon), np.nan), np.where(valid, lat, np.nan)


def lake_names(table: Table) -> np.ndarray:
    """Each row's lake, or its site in a table that names no lakes."""
    return table.text(_lake_column(table) or table.find(roles.SITE)).to_numpy(str)


def shore_distances(table: Table, outlines: Sequence[Lake]) -> np.ndarray:
    """In m: the table's own, else from the outline that holds the row, else NaN."""
    if column := table.find(["shoredistance"]):
        return numbers(table, column).to_numpy()
    (lon, lat), distances = positions(table), np.full(len(table.cells), np.nan)
    for number, rows in pd.Series(lon).groupby(lake_numbers(lon, lat, outlines)).indices.items():
        if number >= 0:
            distances[rows] = outlines[number].shore_distance(lon[rows], lat[rows])
    return distances


def linked(*keys: np.ndarray) -> np.ndarray:
    """Group numbers such that rows that share a key in any array share a group. '' links nothing."""
    rows, leaders = np.arange(len(keys[0])), []
    for names in (np.asarray(each).astype(str) for each in keys):
        _, first_row, which = np.unique(names, return_index=True, return_inverse=True)
        leaders.append(np.where(names == "", rows, first_row[which]))
    return _components(np.tile(rows, len(keys)), np.concatenate(leaders), len(rows))


def find_lakes(table: Table, outlines: Sequence[Lake]) -> tuple[np.ndarray, np.ndarray, tuple[KnownLake, ...]]:
    """Tell lakes apart by outline, else by name, else by site and position.

    Returns:
        Each row's lake number; its group, which joins lakes of one name in case they are one; and the lakes.
    """
    (lon, lat), given = positions(table), lake_names(table).astype(object)
    outline_of = lake_numbers(lon, lat, outlines)
    keys, outlined = np.array([name_key(name) for name in given], str), outline_of >= 0
    by_site = _lake_column(table) is None
    unnamed = ((keys == "") | by_site) & ~outlined
    # Rows of one name stay together unless they lie far apart. Those without a position join the first that has one.
    clusters = pd.Series(_clusters(lon, lat, NAMESAKE_M, keys)).mask(np.isnan(lon))
    far = clusters.fillna(clusters.groupby(keys).transform("first"))
    by_name = np.where(keys == "", "", np.char.add(np.char.add(keys, "|"), far.fillna("").to_numpy(str)))
    in_outlines = pd.Series(outline_of).where(outlined).groupby(by_name).transform("nunique").to_numpy()
    nowhere = (keys == "") & np.isnan(lon)
    lakes = linked(
        np.where(outlined, outline_of.astype(str), ""),
        np.where(outlined & (in_outlines > 1), "", by_name),
        _clusters(np.where(unnamed, lon, np.nan), lat, _SAME_WATER_M, np.zeros(len(lon))),
        np.where(nowhere, "nowhere", ""),
    )
    known = []
    for rows in pd.Series(lakes).groupby(lakes).indices.values():
        outline = outlines[outline_of[rows].max()] if outlined[rows].any() else None
        names = [name for name in given[rows] if name]
        name = outline.name if outline and (by_site or not names) else statistics.mode(names or [""])
        sites = np.unique(np.column_stack([lon[rows], lat[rows]])[np.isfinite(lon[rows])].round(3), axis=0)
        known.append(KnownLake(name=name, sites=sites.tolist(), outline=outline_text(outline) if outline else ""))
    return lakes, linked(lakes, keys), tuple(known)


def _lake_column(table: Table) -> str | None:
    """None too for the blank column that matching writes when it knows no lakes."""
    column = table.find(roles.LAKE)
    return column if (table.text(column) != "").any() else None


def _clusters(lon: np.ndarray, lat: np.ndarray, reach: float, kinds: np.ndarray) -> np.ndarray:
    """A key shared by positions of one kind that steps of about `reach` m join; '' where there is no position."""
    placed, keys = np.isfinite(lon), np.full(len(lon), "", object)
    if placed.any():
        # Snapping to a coarse lattice bounds the number of pairs, however dense the samples are.
        cells = np.rint(4 * on_sphere(lon[placed], lat[placed]) / reach)
        kind = 5.0 * pd.factorize(kinds[placed])[0]
        cells, which = np.unique(np.column_stack([cells, kind]), axis=0, return_inverse=True)
        pairs = KDTree(cells).query_pairs(4, output_type="ndarray")
        keys[placed] = _components(pairs[:, 0], pairs[:, 1], len(cells))[which.ravel()].astype(str)
    return keys


def _components(first: np.ndarray, second: np.ndarray, count: int) -> np.ndarray:
    return connected_components(coo_array((np.ones(len(first)), (first, second)), shape=(count, count)), False)[1]

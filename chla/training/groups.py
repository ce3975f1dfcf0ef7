"""Which rows of a table belong together, as one sample or one lake, and how a model will know each lake again."""

import statistics
from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy
import shapely

from chla.geography import WGS84, on_sphere, wrapped
from chla.lakes import Lake, lake_numbers
from chla.model.card import KnownLake
from chla.model.lake_index import NAMESAKE_M, name_key

_SAME_WATER_M = 3000.0  # Positions this close, in no named lake, are taken for one.
_CELL_DEGREES = 0.01  # Of latitude: 1.1 km.
_CELL_RADIUS_M = 800.0
_SHORE_M = 400.0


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


def sample_numbers(matchups: pd.DataFrame, inputs: Sequence[str]) -> np.ndarray:
    """One number for the rows of one visit: its replicates and depths, under any number of scenes."""
    if matchups.empty:
        return np.empty(0, int)
    # Laboratories often number each lake's or each day's samples from 1.
    named = matchups["lake"].str.casefold().mask(matchups["is_site"], "") + "|" + matchups["sample_id"] + "|"
    has_id = matchups["sample_id"] != ""
    value = matchups["chla"].astype(str)
    on_date = (named + matchups["date"]).where(has_id, "")
    # Where the only date may be the scene's, an equal value stands in for an equal date.
    of_value = (named + value).where(has_id & ~matchups["has_scene_date"], "")
    is_traceable = (matchups["date"] != "") & (matchups["lake"] != "")
    repeated = (matchups["lake"] + "|" + matchups["date"] + "|" + value).where(is_traceable & ~has_id, "")
    spectrum = pd.util.hash_pandas_object(matchups[list(inputs)], index=False)
    return linked(*(key.to_numpy(str) for key in (on_date, of_value, repeated, spectrum)))


def find_lakes(
    matchups: pd.DataFrame, outlines: Sequence[Lake], date_groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray, tuple[KnownLake, ...]]:
    """Each row's lake number; its group, which joins lakes of one name in case they are one; and the lakes.

    Lakes are told apart by outline, else by name, else by site and position.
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
            lake = lake_by_outline(outline.name if is_site[rows].all() or not name else name, outline)
        else:
            lake = lake_by_cells(name, lon[rows], lat[rows])
        known.append(lake.model_copy(update={"dates": len(set(date_groups[rows]))}))
    return lakes, linked(lakes, keys), tuple(known)


def lake_by_outline(name: str, lake: Lake) -> KnownLake:
    """A lake known by its outline: simplified, grown to take in the shore's pixels, and with no seam at 180 degrees."""
    grown = lake.coarse_outline.simplify(50).buffer(_SHORE_M, 2).simplify(100).segmentize(5000)
    outline = Lake(name, grown, lake.crs).outline_in(WGS84)
    start = shapely.get_coordinates(outline)[0, 0]
    unbroken = shapely.transform(outline, lambda x, y: (start + wrapped(x - start), y), interleaved=False)
    middle = Lake(name, lake.outline.representative_point(), lake.crs).outline_in(WGS84)
    sites = shapely.get_coordinates(middle).round(4).tolist()
    return KnownLake(name=name, sites=sites, outline=shapely.to_wkt(unbroken, rounding_precision=4))


def lake_by_cells(name: str, longitude: np.ndarray, latitude: np.ndarray) -> KnownLake:
    """A lake known by the cells, at least 1 km wide, that hold its samples. Positions may be NaN."""
    is_placed = np.isfinite(longitude)
    rows = np.rint(latitude[is_placed] / _CELL_DEGREES) * _CELL_DEGREES
    widths = _CELL_DEGREES / np.cos(np.radians(rows)).clip(0.01)
    columns = np.rint(longitude[is_placed] / widths) * widths
    sites = np.unique(np.column_stack([wrapped(columns), rows]).round(4), axis=0)
    return KnownLake(name=name, sites=sites.tolist(), site_error=_CELL_RADIUS_M)


def _clusters(lon: np.ndarray, lat: np.ndarray, reach: float, kinds: np.ndarray) -> np.ndarray:
    """A key shared by positions of one kind that steps of about `reach` m join; '' where there is no position."""
    is_placed = np.isfinite(lon)
    keys = np.full(len(lon), "", object)
    if is_placed.any():
        # Snapping to a coarse lattice bounds the number of pairs, however dense the samples are.
        cells = np.rint(4 * on_sphere(lon[is_placed], lat[is_placed]) / reach)
        kind = 5.0 * pd.factorize(kinds[is_placed])[0]
        cells, cell_of_row = np.unique(np.column_stack([cells, kind]), axis=0, return_inverse=True)
        pairs = scipy.spatial.KDTree(cells).query_pairs(4, output_type="ndarray")
        keys[is_placed] = _components(pairs[:, 0], pairs[:, 1], len(cells))[cell_of_row.ravel()].astype(str)
    return keys


def _components(first: np.ndarray, second: np.ndarray, count: int) -> np.ndarray:
    links = scipy.sparse.coo_array((np.ones(len(first)), (first, second)), shape=(count, count))
    return scipy.sparse.csgraph.connected_components(links, directed=False)[1]

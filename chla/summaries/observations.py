"""Each place as each overpass saw it: from the maps' cells to figures and pictures of the place as a whole."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy  # Its parts load on first use.
from PIL import Image

from chla.cache import Cache, file_state
from chla.errors import ChlaError
from chla.flags import Flag, has, is_clear
from chla.layers import CYANOBACTERIA_INDEX, named_thresholds
from chla.lognormal import PiecewiseLognormal
from chla.maps import colours
from chla.maps.grid import Grid, Tile
from chla.maps.read import MapReader, Repeats
from chla.maps.stored import DISTRIBUTION_LAYERS, VERSIONS, StoredMap, circle_around, distinct_words, listed_attribute
from chla.maps.suffixes import TRUE_COLOUR
from chla.progress import track
from chla.settings import PlaceSettings
from chla.summaries.error_model import TROPHIC_CLASSES, WaterEstimate, trophic_classes, with_scum, without_wild_ones
from chla.summaries.periods import local_zones
from chla.summaries.places import SEARCH_M, Area, Place, circles_near, least_cells
from chla.tables.table import listed

BLOOM = "possible surface bloom"
SEEN = "seen"
BARELY_SEEN = "barely seen"
ALL_SHORE = "too near the shore"
NOT_SEEN = "not seen"
STATUSES = (BLOOM, SEEN, BARELY_SEEN, ALL_SHORE, NOT_SEEN)  # The most telling comes first.
#: The columns of `observe` that are not written to a series.
WORKING_COLUMNS = (
    "place",
    "area",
    "day",  # The local one, as a date.
    "key",  # A digest of the place, the maps and the settings.
    "best_map",
    "repeats",  # How many other maps of the overpass were at hand.
    "water",  # The mean as a packed `WaterEstimate`, or None if too little was seen.
    "shares_above",  # The expected share of the seen area above each threshold.
    "area_km2",  # That seen area.
    "is_shore_free",
    "pictures",  # Addresses in the pages' folder: any of the estimates, then any in true colour.
)

_CAUTIONS = {bit.value: bit.label for bit in Flag if bit < Flag.MASKED_BY_USER and bit != Flag.POSSIBLE_SURFACE_BLOOM}
_CAUTION_SHARE = 0.25  # Of the cells in a mean.
_WITH_DIAGONALS = np.ones((3, 3), bool)
_MOST_CELLS = 160  # A side. Pictures of larger lakes show every nth cell.


def observe(
    places: Sequence[Place],
    maps: Sequence[StoredMap],
    settings: PlaceSettings,
    cache: Cache,
    timezone: str | None = None,
    pages: Path | None = None,
) -> pd.DataFrame:
    """A row for each place and overpass that covers some of it, by place and then by time. Raises if there is none.

    With the folder of `pages`, pictures are drawn while the cells are at hand.
    """
    rows: dict[Place, list[dict]] = {place: [] for place in places}
    positions = [(place.longitude, place.latitude) for place in places]
    zones = dict(zip(places, local_zones(positions, timezone), strict=True))
    with MapReader() as reader:
        overpasses = list(_overpasses_of(places, maps, reader))
        # The lakes of one file, and of one block of it, are read together.
        overpasses.sort(key=lambda pair: (pair[1][0].state, round(pair[0].latitude), pair[0].longitude))
        for place, group in track(overpasses, "Summarising"):
            area = place.area_on(group[0].grid.crs, group[0].grid.cell_metres)
            photos = [file_state(stored.beside(TRUE_COLOUR)) for stored in group if pages]
            key = cache.key(place.digest, *(stored.state for stored in group), *photos)
            folder = f"pictures/{group[0].time.year}"
            pictures = [pages / f"{folder}/{key}.{suffix}" for suffix in ("png", "jpg")] if pages else []
            facts = cache.value(key, partial(_read, place, area, group, reader, settings, pictures), *pictures)
            if not facts:
                continue
            used = [group[number] for number in facts.pop("used")]
            day = used[0].time.astimezone(zones[place]).date()
            row = {"lake": place.lake_name, "site": place.site, "date": day.isoformat(), "time": used[0].time}
            row |= facts | {"map": used[0].path.name} | {name: listed_attribute(used, name) for name in VERSIONS}
            row["chla_version"] = distinct_words(stored["history"].split(" ")[-1] for stored in used)
            row["simulated"] = any(stored.is_simulated for stored in used)
            row |= {"place": place, "area": area, "day": day, "key": key, "best_map": used[0]}
            rows[place].append(row | {"repeats": len(group) - len(used)})
    if not any(rows.values()):
        names = listed(place.name for place in places)
        raise ChlaError(f"{names}: no map covers any of these places. Give the maps of their region.")
    table = pd.DataFrame([row for own in rows.values() for row in sorted(own, key=lambda row: row["time"])])
    return with_estimates(table, table["is_shore_free"], settings)


def with_estimates(table: pd.DataFrame, may_have_class: pd.Series, settings: PlaceSettings) -> pd.DataFrame:
    """With the columns that follow from each row's `water` and `shares_above`, after its `status`."""
    means = WaterEstimate.unpacked(table["water"]).estimates
    shares = zip(named_thresholds(settings), np.transpose(table["shares_above"].tolist()), strict=True)
    columns = means.figures(settings) | {f"share_{name}": share for name, share in shares}
    columns |= trophic_classes(means, settings.trophic, may_have_class.to_numpy())
    class_names = np.array(["", *TROPHIC_CLASSES[settings.trophic][0]])
    columns["trophic_class"] = class_names[np.nan_to_num(columns["trophic_class"]).astype(int)]
    cut = list(table).index("status") + 1
    return pd.concat([table.iloc[:, :cut], pd.DataFrame(columns), table.iloc[:, cut:]], axis=1)


def _overpasses_of(
    places: Sequence[Place], maps: Sequence[StoredMap], reader: MapReader
) -> Iterator[tuple[Place, list[StoredMap]]]:
    """Each place with each overpass that may cover it. Position decides, so outlines may be renamed or split."""
    by_outline = defaultdict(list)
    for stored in maps:
        by_outline[stored.grid, stored["lake"]].append(stored)
    outlines = list(by_outline)
    repeats = Repeats(maps)
    longitude, latitude, radius = np.transpose([circle_around(grid) for grid, _ in outlines])
    for place, near in circles_near(places, longitude, latitude, radius):
        own = []
        for grid, lake in (outlines[number] for number in near):
            if lake not in ("", place.lake_name):  # The place must have cells within that outline.
                area = place.area_on(grid.crs, grid.cell_metres)
                tile = reader.read(by_outline[grid, lake][0], area.grid, ["flag"])
                if not tile or has(tile.flag[area.own], Flag.OUTSIDE_LAKE).all():
                    continue
            own += by_outline[grid, lake]
        yield from ((place, group) for group in repeats.overpasses(own))


def _read(
    place: Place, area: Area, maps: list[StoredMap], reader: MapReader, settings: PlaceSettings, pictures: list[Path]
) -> dict[str, Any] | None:
    """The columns that come from cells, and the numbers of the maps `used`. None if none is."""
    tile, used = reader.overpass(maps, area.grid, area.own, (CYANOBACTERIA_INDEX, *DISTRIBUTION_LAYERS))
    if not used:
        return None
    facts = _figures(place, area, tile, min(stored.sampled_dates for stored in used), settings)
    drawn = []
    if pictures and (facts["cells"] or facts["bloom_area_km2"]):
        images = _draw_estimates(tile, area.water, settings.interval), _cut_true_colour(used[0], area.grid)
        for path, image in zip(pictures, images, strict=True):
            if image:
                path.parent.mkdir(parents=True, exist_ok=True)
                image.save(path, quality=90, subsampling=0, compress_level=1)
                drawn.append("/".join(path.parts[-3:]))
    return facts | {"pictures": drawn, "used": [maps.index(stored) for stored in used]}


def _figures(place: Place, area: Area, tile: Tile, sampled_dates: int, settings: PlaceSettings) -> dict[str, Any]:
    """`counted` cells stand for the place. Of those, the `seen` are clear, and the `known` go into its mean."""
    index = tile.values[0]
    layers = tile.values[1:]
    least = least_cells(area.grid.cell_metres)
    cell_km2 = (area.grid.cell_metres / 1000) ** 2
    flag = tile.flag | ~area.offshore * Flag.NEAR_SHORE.bits  # A whole scene knows no outline.
    offshore = ~has(flag, Flag.NEAR_SHORE)
    wet = area.water & ~has(flag, Flag.LAND | Flag.OUTSIDE_LAKE)
    counted = _cells_for_site(place, area, flag, wet) if place.site else area.own & offshore
    is_shore_free = _count(counted) >= least
    if not is_shore_free:
        counted = area.own & wet if (area.own & wet).any() else area.own
    distance = np.nan
    if place.site and is_shore_free:
        rows, columns = np.nonzero(counted)
        distance = math.hypot(area.east[0, columns].mean(), area.north[rows, 0].mean())

    bloom = flagged = area.water & has(flag, Flag.POSSIBLE_SURFACE_BLOOM)
    if flagged.any():  # It takes a patch, as one pixel may be a reed bed, a boat or a fault.
        patch, _ = scipy.ndimage.label(flagged, _WITH_DIAGONALS)
        bloom = flagged & (np.bincount(patch.ravel())[patch] >= least)
    watched = area.own | counted  # With the shore, where scum gathers.
    seen = counted & is_clear(flag)
    known = counted & (bloom | (seen & (layers[0] > 0)))
    cells, is_guessed = with_scum(layers, flag, bloom, known)
    if not (is_shore_free or settings.shore_cells):
        status = ALL_SHORE
    elif not known.any():
        status = NOT_SEEN
    else:
        status = BARELY_SEEN if _count(known) < settings.min_seen * _count(counted) else SEEN

    thresholds = named_thresholds(settings).values()
    shares_above = [np.nan] * len(thresholds)
    mean = None
    if status == SEEN:
        cells, is_kept = without_wild_ones(cells, bloom[known], least)
        known[known.nonzero()] = is_kept
        is_guessed = is_guessed[is_kept]
        shares_above = [float(cells.exceedance(threshold).mean()) for threshold in thresholds]
        # In so small a lake, light from the land reaches every cell, and averaging does not remove it.
        is_small = _count(area.water & offshore) < 3 * least
        water = WaterEstimate.at_cells(cells, flag[known] | is_small * Flag.NEAR_SHORE.bits, sampled_dates)
        offset = 0 if math.isnan(distance) else distance
        mean = water.area_mean(is_guessed, _count(known) * cell_km2, _count(known) / _count(counted), offset)
    indices = index[known & np.isfinite(index)]
    return {
        "status": BLOOM if (bloom & watched).any() else status,
        "bloom_area_km2": _count(flagged & watched) * cell_km2,
        CYANOBACTERIA_INDEX: float(indices.mean()) if mean and 2 * len(indices) > _count(known) else np.nan,
        "share_seen": _count(seen) / _count(counted),
        "cells": _count(seen),
        "hidden_by": _commonest_reason(flag[counted & ~seen]),
        "caution": _cautions(flag[known], is_guessed),
        "distance_m": round(distance, -1),
        "water": mean.packed() if mean else None,
        "shares_above": shares_above,
        "area_km2": _count(known) * cell_km2,
        "is_shore_free": is_shore_free,
    }


def _count(cells: np.ndarray) -> int:
    return int(np.count_nonzero(cells))


def _cells_for_site(place: Place, area: Area, flag: np.ndarray, wet: np.ndarray) -> np.ndarray:
    """The shore-free cells within a site's radius or, where those are few, the nearest ones.

    They are chosen whether seen or not, so that cloud does not move a beach across its lake.
    """
    if not place.lake:  # The nearest open water may be another lake's.
        body, _ = scipy.ndimage.label(wet & ~has(flag, Flag.OUTSIDE_SWATH), _WITH_DIAGONALS)
        wet = (body > 0) & np.isin(body, body[area.own])
    distance = np.hypot(area.east, area.north)
    shore_free = wet & ~has(flag, Flag.NEAR_SHORE)
    candidates = shore_free & (distance <= max(SEARCH_M, place.radius))
    wanted = least_cells(area.grid.cell_metres)
    if (area.own & ~shore_free).any():  # The very nearest cells still get some light from the land.
        wanted *= 3
    nearest = np.sort(distance[candidates])[:wanted]
    return candidates & (distance <= nearest.max(initial=place.radius))


def _cautions(flag: np.ndarray, is_guessed: np.ndarray) -> str:
    """The labels that apply to a good share of these cells."""
    applies = {"scum_guessed": is_guessed} | {label: flag & bit for bit, label in _CAUTIONS.items()}
    return " ".join(label for label, cells in applies.items() if _count(cells) > _CAUTION_SHARE * len(flag))


def _commonest_reason(flag: np.ndarray) -> str:
    if not len(flag):
        return ""
    reasons = flag & (2 * Flag.OUTSIDE_LAKE.bits - 1)  # Higher bits only say more of a reason.
    reasons[has(flag, Flag.POSSIBLE_SURFACE_BLOOM)] = Flag.POSSIBLE_SURFACE_BLOOM  # Whatever it was masked as.
    highest_bits = np.frexp(reasons.astype(np.float32))[1] - 1
    return Flag(1 << int(np.bincount(highest_bits).argmax())).label


def _draw_estimates(tile: Tile, water: np.ndarray, interval: float) -> Image.Image:
    """The median, the lower and the upper bound side by side. Each cell is four dots."""
    step = math.ceil(max(water.shape) / _MOST_CELLS)
    blooms = water & has(tile.flag, Flag.POSSIBLE_SURFACE_BLOOM)
    for axis, size in enumerate(blooms.shape):  # Thinning must not lose a small bloom.
        blooms = np.logical_or.reduceat(blooms, np.arange(0, size, step), axis)
    layers = tile.values[1:, ::step, ::step]
    flag = tile.flag[::step, ::step]
    dots = _doubled(blooms)
    if blooms.any():  # A bloom is filled where it hides the water, and outlined where it has an estimate.
        dots &= _doubled(~is_clear(flag)) | ~scipy.ndimage.binary_erosion(dots)
    panels = PiecewiseLognormal(np.log(layers[0]), layers[1:]).quantile([0.5, (1 - interval) / 2, (1 + interval) / 2])
    shades = np.where(water[::step, ::step], colours.colour_indices(panels, flag), colours.LAND)
    shades = np.where(dots, colours.BLOOM, _doubled(shades)).astype(np.uint8)
    image = Image.fromarray(np.concatenate(shades, axis=1))
    image.putpalette(colours.palette())
    return image


def _doubled(cells: np.ndarray) -> np.ndarray:
    return cells.repeat(2, -2).repeat(2, -1)


def _cut_true_colour(stored: StoredMap, grid: Grid) -> Image.Image | None:
    """The part of a map's picture that lies on a grid, with at most a dot for each cell. It is black beyond the map."""
    whole = _true_colour(stored)
    if not whole or stored.grid.crs != grid.crs:
        return None
    rows, columns = grid.shape
    per_unit = whole.width / (stored.grid.shape[1] * stored.grid.cell)
    left = (grid.west - stored.grid.west) * per_unit
    top = (stored.grid.north - grid.north) * per_unit
    box = (left, top, left + columns * grid.cell * per_unit, top + rows * grid.cell * per_unit)
    step = math.ceil(max(grid.shape) / (2 * _MOST_CELLS))
    return whole.transform((math.ceil(columns / step), math.ceil(rows / step)), Image.Transform.EXTENT, box)


@lru_cache(maxsize=1)  # The lakes of a whole scene come one after another.
def _true_colour(stored: StoredMap) -> Image.Image | None:
    try:
        with Image.open(stored.beside(TRUE_COLOUR)) as picture:
            return picture.convert("RGB")
    except OSError:  # The maps of chla 0.2 have none.
        return None

"""A self-contained STAC catalogue: a collection for each lake's maps or composites, and an item for each.

Links are given as text. pystac's own layout would hold every item in memory, and does not escape file names.
"""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pystac
import shapely
from pystac import Asset, Link, MediaType
from pystac.extensions.projection import ProjectionExtension

from chla.cache import Cache, file_state, update_text
from chla.files import CATALOGUE, Names, address, file_stem, scratch_beside
from chla.geography import WGS84, cut_at_180, transformer, wrapped
from chla.maps.grid import Grid, projected_crs
from chla.maps.read import stacks_of
from chla.maps.stored import StoredMap, circle_around, grouped, simulated_label
from chla.maps.suffixes import NETCDF, QUICK_LOOK, TRUE_COLOUR
from chla.progress import track

_PICTURES = {QUICK_LOOK: ("overview", MediaType.PNG), TRUE_COLOUR: ("visual", MediaType.JPEG)}
_OWN_PROPERTIES = ("lake", "period", "processor", "collection", "timeliness", "model", "source")
_CREDIT = "Made by chla. Maps of real scenes contain modified Copernicus Sentinel data."


def write_catalogue(path: Path, outputs: Sequence[StoredMap], cache: Cache, related: Sequence[Path] = ()) -> int:
    """Returns the number of items. They are written before what lists them, so that no link is ever broken."""
    CATALOGUE.check_replaceable(path)
    root = path.parent.resolve()
    catalogue = pystac.Catalog("chla", _CREDIT, "Chlorophyll-a")
    catalogue.links = [Link("root", "./catalog.json", MediaType.JSON)]
    collections = {
        root / f"{name}.{file_stem(period or 'maps')}" / "collection.json": stack
        for period, members in sorted(grouped(outputs, lambda stored: stored["period"]).items())
        for name, stack in stacks_of(members).items()
    }
    item_paths: list[Path] = []
    resolved = lru_cache(Path.resolve)
    with scratch_beside(path) as scratch:
        for collection_path, stack in track(collections.items(), "Cataloguing"):
            items = _items_of(stack, collection_path.parent)
            for item_path, files in items.items():
                folder = resolved(files[0].path.parent)
                pictures = [suffix for suffix in _PICTURES if file_state(files[0].beside(suffix))]
                inputs = repr((str(folder), pictures, [stored.state for stored in files]))
                cache.value(inputs, partial(_write_item, item_path, files, folder, pictures, scratch), item_path)
            item_paths += items
            collection = _collection(collection_path.parent.name, items)
            _write(collection, collection_path, scratch)
            catalogue.add_link(Link("child", address(collection_path, root), MediaType.JSON, collection.title))
        for other in related:
            catalogue.add_link(Link("related", address(other.resolve(), root), f"text/{other.suffix[1:]}"))
        _write(catalogue, path, scratch)
    CATALOGUE.remove_outdated(root.glob("*.*/*.json"), [*collections, *item_paths])
    return len(item_paths)


def _items_of(stack: Sequence[StoredMap], folder: Path) -> dict[Path, list[StoredMap]]:
    """The files of each item, by its path. The formats of a map are one item, and namesakes are told apart."""
    formats = grouped(stack, lambda stored: (stored.beside(""), stored["model"]))
    names = Names("collection")
    items = {}
    for owner, files in formats.items():
        stem = files[0].path.stem
        is_safe = stem.replace("_", "").replace("-", "").isalnum()
        name = names.claim(stem if is_safe else file_stem(stem), " ".join(owner))
        items[folder / f"{name}.json"] = files
    return items


def _write_item(path: Path, files: Sequence[StoredMap], folder: Path, pictures: list[str], scratch: Path) -> None:
    """`folder` is that of the files, resolved, and `pictures` are the suffixes of those beside them."""
    first = files[0]
    grid = first.grid
    properties = {"title": first["title"], "constellation": "sentinel-3", "instruments": ["olci"]}
    properties |= {f"chla:{name}": first[name] for name in _OWN_PROPERTIES if first[name]}
    if len(first["platform"]) == len("S3A"):
        properties["platform"] = f"sentinel-{first['platform'][1:].lower()}"
    item = pystac.Item(
        path.stem,
        *_geometry_and_bbox(grid),
        datetime=None if first.is_composite else first.time,
        start_datetime=first.time if first.is_composite else None,
        end_datetime=_last_moment(first) if first.is_composite else None,
        properties=properties | {"chla:simulated": first.is_simulated},
        collection=path.parent.name,
    )
    projection = ProjectionExtension.ext(item, add_if_missing=True)
    projection.shape = list(grid.shape)
    projection.transform = list(grid.transform[:6])
    if len(grid.crs) < 20:
        projection.code = grid.crs
    else:
        projection.wkt2 = projected_crs(grid.crs).to_wkt()

    link = address(folder / first.path.name, path.parent).removesuffix(first.path.suffix)
    for stored in files:
        href = link + stored.path.suffix
        if stored.path.suffix.lower() == NETCDF:
            item.add_asset("netcdf", Asset(href, media_type=MediaType.NETCDF, roles=["data"]))
        else:
            bands = {"bands": [{"name": layer} for layer in stored.layers]}
            item.add_asset("geotiff", Asset(href, media_type=MediaType.COG, roles=["data"], extra_fields=bands))
    for suffix in pictures:
        role, media_type = _PICTURES[suffix]
        item.add_asset(role, Asset(link + suffix, media_type=media_type, roles=[role]))
    item.links = [Link(role, "./collection.json", MediaType.JSON) for role in ("collection", "parent")]
    item.add_link(Link("root", "../catalog.json", MediaType.JSON))
    _write(item, path, scratch)


def _collection(name: str, items: Mapping[Path, list[StoredMap]]) -> pystac.Collection:
    maps = [files[0] for files in items.values()]
    first = maps[0]
    footprints = [_footprint(grid) for grid in dict.fromkeys(stored.grid for stored in maps)]
    times = pystac.TemporalExtent([[first.time, max(map(_last_moment, maps))]])
    extent = pystac.Extent(pystac.SpatialExtent([_bbox(footprints)]), times)
    # Readers take a description as Markdown, so users' names stay out of it.
    description = f"{simulated_label(maps)}Chlorophyll-a from Sentinel-3 OLCI, with its uncertainty. {_CREDIT}"
    content = f"composites by {first['period']}" if first.is_composite else "maps"
    collection = pystac.Collection(name, description, extent, f"{first['lake'] or 'Whole scenes'}: {content}")
    collection.links = [Link(role, "../catalog.json", MediaType.JSON) for role in ("root", "parent")]
    collection.add_links([Link("item", f"./{path.name}", MediaType.GEOJSON) for path in items])
    return collection


def _write(document: pystac.STACObject, path: Path, scratch: Path) -> None:
    update_text(path, CATALOGUE, json.dumps(document.to_dict(include_self_link=False, transform_hrefs=False)), scratch)


def _last_moment(stored: StoredMap) -> datetime:
    """STAC's end is inclusive, whereas a composite's is not."""
    if not stored.is_composite:
        return stored.time
    return datetime.fromisoformat(stored["time_coverage_end"]) - timedelta(seconds=1)


def _footprint(grid: Grid) -> shapely.Polygon:
    """In degrees. One that crosses 180 runs on beyond it."""
    rows, columns = grid.shape
    box = shapely.box(grid.west, grid.north - rows * grid.cell, grid.west + columns * grid.cell, grid.north)
    x, y = shapely.get_coordinates(box.segmentize(200_000 * grid.cell / grid.cell_metres)).T
    longitude, latitude = transformer(grid.crs, WGS84).transform(x, y)
    middle = circle_around(grid)[0]
    corners = np.column_stack([middle + wrapped(longitude - middle), latitude]).round(5)
    return shapely.make_valid(shapely.Polygon(corners))


@lru_cache(maxsize=1)  # A lake's maps share a grid.
def _geometry_and_bbox(grid: Grid) -> tuple[dict, list[float]]:
    footprint = _footprint(grid)
    return shapely.geometry.mapping(cut_at_180(footprint)), _bbox([footprint])


def _bbox(footprints: Sequence[shapely.Polygon]) -> list[float]:
    """West, south, east, north. Across 180, west is the greater."""
    wests, souths, easts, norths = shapely.bounds(footprints).T
    turns = 360 * np.rint((wests - wests[0]) / 360)
    west = (wests - turns).min()
    east = (easts - turns).max()
    west, east = (-180, 180) if east - west >= 360 else (wrapped(west), wrapped(east))
    return [round(float(edge), 5) for edge in (west, souths.min(), east, norths.max())]

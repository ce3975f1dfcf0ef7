"""A self-contained STAC catalogue: a collection for each lake's maps or composites, and an item for each."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path

import numpy as np
import pystac
import shapely
from pystac.extensions.projection import ProjectionExtension

from chla.cache import Cache
from chla.files import CATALOGUE, Names, address, file_stem, scratch_beside
from chla.geography import WGS84, cut_at_180, transformer, wrapped
from chla.maps import NETCDF, QUICK_LOOK, TRUE_COLOUR
from chla.maps.grid import Grid, projected_crs
from chla.maps.stacks import stacks_of
from chla.maps.stored import StoredMap, circle_around, simulated_label
from chla.progress import track

_RELATED_TYPES = {".html": "text/html", ".csv": "text/csv"}
_PICTURES = {"overview": (QUICK_LOOK, pystac.MediaType.PNG), "visual": (TRUE_COLOUR, pystac.MediaType.JPEG)}
_OWN_PROPERTIES = ("lake", "period", "processor", "collection", "timeliness", "model", "source")
_CREDIT = "Made by chla. Maps of real scenes contain modified Copernicus Sentinel data."


class Catalogue:
    """Planned on creation, which raises if a user's file is in the way.

    Links are given as text. pystac's own layout would hold every item in memory, and does not escape file names.
    """

    def __init__(self, folder: Path, outputs: Sequence[StoredMap], cache: Cache | None = None) -> None:
        self._cache = cache or Cache()
        self.folder = folder.resolve()
        self.path = folder / "catalog.json"
        by_period = defaultdict(list)
        for stored in outputs:
            by_period[stored["period"]].append(stored)
        self._collections = {
            f"{stack.name}.{file_stem(period or 'maps')}": _by_item(stack.maps)
            for period, members in sorted(by_period.items())
            for stack in stacks_of(members)
        }
        self._paths = [self.folder / "catalog.json"]
        self._unchanged = set()
        for name, items in self._collections.items():
            inner = self.folder / name
            self._paths.append(inner / "collection.json")
            for item, files in items.items():
                self._paths.append(inner / f"{item}.json")
                if self._cache.is_current(self._paths[-1], *(stored.state for stored in files)):
                    self._unchanged.add(self._paths[-1])
        for path in self._paths:
            if path not in self._unchanged:
                CATALOGUE.check_replaceable(path)

    def __len__(self) -> int:
        return sum(len(items) for items in self._collections.values())

    def write(self, related: Sequence[Path] = ()) -> None:
        """Items come before what lists them, so that no link is ever broken."""
        catalogue = pystac.Catalog("chla", _CREDIT, "Chlorophyll-a")
        catalogue.links = [_link("root", "./catalog.json")]
        for name, items in track(self._collections.items(), "Cataloguing"):
            folder = self.folder / name
            collection = _collection(name, items)
            with scratch_beside(folder / "collection.json") as scratch:
                for item, files in items.items():
                    path = folder / f"{item}.json"
                    if path not in self._unchanged:
                        _save(_item(item, files, folder), path, scratch)
                        self._cache.record(path, *(stored.state for stored in files))
                _save(collection, folder / "collection.json", scratch)
            href = address(folder / "collection.json", self.folder)
            catalogue.add_link(pystac.Link("child", href, pystac.MediaType.JSON, collection.title))
        for path in related:
            catalogue.add_link(_link("related", address(path.resolve(), self.folder), _RELATED_TYPES[path.suffix]))
        with scratch_beside(self.path) as scratch:
            _save(catalogue, self.path, scratch)
        CATALOGUE.remove_outdated(self.folder.glob("*/*.json"), self._paths)


def _by_item(outputs: Sequence[StoredMap]) -> dict[str, list[StoredMap]]:
    """The files of each item, by its name. The formats of a map are one item, and namesakes are told apart."""
    formats = defaultdict(list)
    for stored in outputs:
        formats[stored.path.with_suffix(""), stored["model"]].append(stored)
    names = Names("collection")
    items = {}
    for (stem, model), files in formats.items():
        is_safe = all(letter.isalnum() or letter in "_-" for letter in stem.name)
        items[names.claim(stem.name if is_safe else file_stem(stem.name), f"{stem} {model}")] = files
    return items


def _item(name: str, files: Sequence[StoredMap], folder: Path) -> pystac.Item:
    first = files[0]
    grid = first.grid
    properties = {"title": first["title"], "constellation": "sentinel-3", "instruments": ["olci"]}
    properties |= {f"chla:{name}": first[name] for name in _OWN_PROPERTIES if first[name]}
    if len(first["platform"]) == len("S3A"):
        properties["platform"] = f"sentinel-{first['platform'][1:].lower()}"
    item = pystac.Item(
        name,
        _geometry(grid),
        _bbox([_footprint(grid)]),
        datetime=None if first.is_composite else first.time,
        start_datetime=first.time if first.is_composite else None,
        end_datetime=_last_moment(first) if first.is_composite else None,
        properties=properties | {"chla:simulated": first.is_simulated},
        collection=folder.name,
    )
    projection = ProjectionExtension.ext(item, add_if_missing=True)
    projection.shape = list(grid.shape)
    projection.transform = list(grid.transform[:6])
    if len(grid.crs) < 20:
        projection.code = grid.crs
    else:
        projection.wkt2 = projected_crs(grid.crs).to_wkt()

    for stored in files:
        href = address(stored.path.resolve(), folder)
        if stored.path.suffix.lower() == NETCDF:
            item.add_asset("netcdf", pystac.Asset(href, media_type=pystac.MediaType.NETCDF, roles=["data"]))
        else:
            bands = {"bands": [{"name": layer} for layer in stored.layers]}
            asset = pystac.Asset(href, media_type=pystac.MediaType.COG, roles=["data"], extra_fields=bands)
            item.add_asset("geotiff", asset)
    for role, (suffix, media_type) in _PICTURES.items():
        picture = first.path.with_suffix(suffix)
        if picture.exists():
            item.add_asset(role, pystac.Asset(address(picture.resolve(), folder), media_type=media_type, roles=[role]))
    item.links = [_link(role, "./collection.json") for role in ("collection", "parent")]
    item.add_link(_link("root", "../catalog.json"))
    return item


def _collection(name: str, items: Mapping[str, list[StoredMap]]) -> pystac.Collection:
    maps = [files[0] for files in items.values()]
    first = maps[0]
    footprints = [_footprint(grid) for grid in dict.fromkeys(stored.grid for stored in maps)]
    last_moment = max(_last_moment(stored) for stored in maps)
    extent = pystac.Extent(
        pystac.SpatialExtent([_bbox(footprints)]), pystac.TemporalExtent([[first.time, last_moment]])
    )
    # Readers take a description as Markdown, so users' names stay out of it.
    description = f"{simulated_label(maps)}Chlorophyll-a from Sentinel-3 OLCI, with its uncertainty. {_CREDIT}"
    content = f"composites by {first['period']}" if first.is_composite else "maps"
    collection = pystac.Collection(name, description, extent, f"{first['lake'] or 'Whole scenes'}: {content}")
    collection.links = [_link(role, "../catalog.json") for role in ("root", "parent")]
    collection.add_links([_link("item", f"./{item}.json", pystac.MediaType.GEOJSON) for item in items])
    return collection


def _last_moment(stored: StoredMap) -> datetime:
    """STAC's end is inclusive, whereas a composite's is not."""
    if not stored.is_composite:
        return stored.time
    return datetime.fromisoformat(stored["time_coverage_end"]) - timedelta(seconds=1)


@lru_cache(maxsize=256)
def _footprint(grid: Grid) -> shapely.Polygon:
    """In degrees. One that crosses 180 runs on beyond it."""
    rows, columns = grid.shape
    box = shapely.box(grid.west, grid.north - rows * grid.cell, grid.west + columns * grid.cell, grid.north)
    x, y = shapely.get_coordinates(box.segmentize(200_000 * grid.cell / grid.cell_metres)).T
    longitude, latitude = transformer(grid.crs, WGS84).transform(x, y)
    middle = circle_around(grid)[0]
    corners = np.column_stack([middle + wrapped(longitude - middle), latitude]).round(5)
    return shapely.make_valid(shapely.Polygon(corners))


@lru_cache(maxsize=256)
def _geometry(grid: Grid) -> dict:
    return shapely.geometry.mapping(cut_at_180(_footprint(grid)))


def _bbox(footprints: Sequence[shapely.Polygon]) -> list[float]:
    """West, south, east, north. Across 180, west is the greater."""
    wests, souths, easts, norths = shapely.bounds(footprints).T
    turns = 360 * np.rint((wests - wests[0]) / 360)
    west = (wests - turns).min()
    east = (easts - turns).max()
    west, east = (-180, 180) if east - west >= 360 else (wrapped(west), wrapped(east))
    return [round(float(edge), 5) for edge in (west, souths.min(), east, norths.max())]


def _link(role: str, href: str, media_type: str = pystac.MediaType.JSON) -> pystac.Link:
    return pystac.Link(role, href, media_type)


def _save(document: pystac.STACObject, path: Path, scratch: Path) -> None:
    text = json.dumps(document.to_dict(include_self_link=False, transform_hrefs=False)).encode()
    if not (path.exists() and path.read_bytes() == text):
        (scratch / "document").write_bytes(text)
        CATALOGUE.put(scratch / "document", path)

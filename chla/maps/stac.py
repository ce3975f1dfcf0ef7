"""A self-contained STAC 1.1 catalogue: a collection for each lake's maps or composites, and an item for each."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from chla.files import CATALOGUE, Names, address, file_stem
from chla.geography import WGS84, cut_at_180, transformer, wrapped
from chla.maps.grid import Grid, projected_crs
from chla.maps.stacks import stacks_of
from chla.maps.stored import StoredMap, circle_around, simulated_label
from chla.progress import track

_VERSION = "1.1.0"
_PROJECTION = "https://stac-extensions.github.io/projection/v2.0.0/schema.json"
_GEOTIFF = "image/tiff; application=geotiff; profile=cloud-optimized"
_TYPES = {".nc": "application/netcdf", ".png": "image/png", ".html": "text/html", ".csv": "text/csv"}
_JSON, _GEOJSON = "application/json", "application/geo+json"
_OWN_PROPERTIES = ("lake", "period", "processor", "collection", "timeliness", "model", "source")
_CREDIT = "Made by chla. Maps of real scenes contain modified Copernicus Sentinel data."


class Catalogue:
    """Planned on creation, which raises if a user's file is in the way."""

    def __init__(self, folder: Path, outputs: Sequence[StoredMap]) -> None:
        self.folder, self.path = folder.resolve(), folder / "catalog.json"
        by_period = defaultdict(list)
        for stored in outputs:
            by_period[stored["period"]].append(stored)
        self._collections = {
            f"{stack.name}.{file_stem(period or 'maps')}": (stack.lake or "Whole scenes", period, _items(stack.maps))
            for period, members in sorted(by_period.items())
            for stack in stacks_of(members)
        }
        self._paths = [self.folder / "catalog.json"]
        for name, (_, _, items) in self._collections.items():
            self._paths += [self.folder / name / f"{stem}.json" for stem in ("collection", *items)]
        for path in self._paths:
            CATALOGUE.check_replaceable(path)

    def __len__(self) -> int:
        return len(self._paths) - len(self._collections) - 1

    def write(self, related: Sequence[Path] = ()) -> None:
        """Items come before what lists them, so that no link is ever broken."""
        links = [_link("root", "./catalog.json")]
        for name, (subject, period, items) in track(self._collections.items(), "Cataloguing"):
            folder = self.folder / name
            for item, files in items.items():
                _save(folder / f"{item}.json", _item(item, files, name, folder))
            collection = _collection(name, subject, period, items)
            _save(folder / "collection.json", collection)
            links.append(_link("child", address(folder / "collection.json", self.folder), title=collection["title"]))
        links += [_link("related", address(path.resolve(), self.folder), _TYPES[path.suffix]) for path in related]
        about = {"id": "chla", "title": "Chlorophyll-a", "description": _CREDIT}
        _save(self._paths[0], {"type": "Catalog", "stac_version": _VERSION, **about, "links": links})
        CATALOGUE.remove_outdated(self.folder.glob("*/*.json"), self._paths)


def _items(outputs: Sequence[StoredMap]) -> dict[str, list[StoredMap]]:
    """By id. The formats of one map are one item, and namesakes in other folders are told apart."""
    formats = defaultdict(list)
    for stored in outputs:
        formats[stored.path.with_suffix(""), stored["model"]].append(stored)
    items, names = {}, Names("collection")
    for (stem, model), files in formats.items():
        name = stem.name if all(letter.isalnum() or letter in "_-" for letter in stem.name) else file_stem(stem.name)
        items[names.claim(name, f"{stem} {model}")] = files
    return items


def _item(name: str, files: Sequence[StoredMap], collection: str, folder: Path) -> dict[str, Any]:
    first = files[0]
    grid, start, end = first.grid, first["time_coverage_start"], first["time_coverage_end"]
    footprint, platforms = _footprint(grid), first["platform"].split()
    crs = {"proj:code": grid.crs} if len(grid.crs) < 20 else {"proj:wkt2": projected_crs(grid.crs).to_wkt()}
    properties = {
        "title": first["title"],
        # STAC's end is inclusive.
        **({"datetime": None, "start_datetime": start, "end_datetime": _before(end)} if end else {"datetime": start}),
        "constellation": "sentinel-3",
        **({"platform": f"sentinel-{platforms[0][1:].lower()}"} if len(platforms) == 1 and platforms != ["S3"] else {}),
        "instruments": ["olci"],
        **crs,
        "proj:shape": grid.shape,
        "proj:transform": grid.transform[:6],
        **{f"chla:{name}": first[name] for name in _OWN_PROPERTIES if first[name]},
        "chla:simulated": first.is_simulated,
    }
    return {
        "type": "Feature",
        "stac_version": _VERSION,
        "stac_extensions": [_PROJECTION],
        "id": name,
        "collection": collection,
        "bbox": _bbox([footprint]),
        "geometry": _geometry(footprint),
        "properties": properties,
        "links": [*(_link(role, "./collection.json") for role in ("collection", "parent")), _ROOT],
        "assets": dict(_assets(files, folder)),
    }


def _assets(files: Sequence[StoredMap], folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for stored in files:
        kind = _TYPES.get(stored.path.suffix.lower(), _GEOTIFF)
        asset = {"href": address(stored.path.resolve(), folder), "type": kind, "roles": ["data"]}
        if kind == _GEOTIFF:
            yield "geotiff", asset | {"bands": [{"name": layer} for layer in stored.layers]}
        else:
            yield "netcdf", asset
    if (picture := files[0].path.with_suffix(".png")).exists():
        yield "overview", {"href": address(picture.resolve(), folder), "type": _TYPES[".png"], "roles": ["overview"]}


def _collection(name: str, subject: str, period: str, items: Mapping[str, list[StoredMap]]) -> dict[str, Any]:
    maps = [files[0] for files in items.values()]
    ends = (_before(end) if (end := m["time_coverage_end"]) else m["time_coverage_start"] for m in maps)
    what = f"composites by {period}" if period else "maps"
    return {
        "type": "Collection",
        "stac_version": _VERSION,
        "id": name,
        "title": f"{subject}: {what}",
        # Readers take a description as Markdown, so users' names stay out of it.
        "description": f"{simulated_label(maps)}Chlorophyll-a from Sentinel-3 OLCI, with its uncertainty. {_CREDIT}",
        "license": "other",
        "extent": {
            "spatial": {"bbox": [_bbox([_footprint(grid) for grid in dict.fromkeys(m.grid for m in maps)])]},
            "temporal": {"interval": [[maps[0]["time_coverage_start"], max(ends)]]},
        },
        "links": [_ROOT, _link("parent", _ROOT["href"]), *(_link("item", f"./{id}.json", _GEOJSON) for id in items)],
    }


@lru_cache(maxsize=256)
def _footprint(grid: Grid) -> shapely.Polygon:
    """In degrees. One that crosses 180 runs on beyond it."""
    (rows, columns), middle = grid.shape, circle_around(grid)[0]
    box = shapely.box(grid.west, grid.north - rows * grid.cell, grid.west + columns * grid.cell, grid.north)
    x, y = shapely.get_coordinates(box.segmentize(200_000 * grid.cell / grid.cell_metres)).T
    longitude, latitude = transformer(grid.crs, WGS84).transform(x, y)
    return shapely.make_valid(
        shapely.Polygon(np.column_stack([middle + wrapped(longitude - middle), latitude]).round(5))
    )


def _bbox(footprints: Sequence[shapely.Polygon]) -> list[float]:
    """West, south, east, north. Across 180, west is the greater."""
    west, south, east, north = shapely.bounds(footprints).T
    turns = 360 * np.rint((west - west[0]) / 360)
    west, east = (west - turns).min(), (east - turns).max()
    west, east = (-180, 180) if east - west >= 360 else (wrapped(west), wrapped(east))
    return [round(float(edge), 5) for edge in (west, south.min(), east, north.max())]


@lru_cache(maxsize=256)
def _geometry(footprint: shapely.Polygon) -> dict[str, Any]:
    return shapely.geometry.mapping(cut_at_180(footprint))


def _before(time: str) -> str:
    return f"{np.datetime64(time.removesuffix('Z'), 's') - np.timedelta64(1, 's')}Z"


def _link(role: str, href: str, kind: str = _JSON, **more: str) -> dict[str, str]:
    return {"rel": role, "href": href, "type": kind, **more}


_ROOT = _link("root", "../catalog.json")


def _save(path: Path, document: dict[str, Any]) -> None:
    text = json.dumps(document).encode()
    if not (path.exists() and path.read_bytes() == text):
        with CATALOGUE.writing(path) as scratch:
            scratch.write_bytes(text)

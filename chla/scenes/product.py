"""Products, which are what is kept of a scene once it is checked and put away, and the overpasses that they show."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from chla.bands import LEVEL_1, bands_in, rrs_names
from chla.files import digest
from chla.geography import distance_between, known_on_sphere, middle_of, on_sphere
from chla.scenes.acquisitions import Acquisition, by_overpass
from chla.scenes.assembly import scenes_at
from chla.scenes.positions import SwathLocator, tie_points
from chla.scenes.rasters import files_kept_open
from chla.scenes.scene import DATE_ONLY, source_of, values_of
from chla.scenes.windows import input_names
from chla.settings import SceneSettings

_COARSE_M = 700  # Between full resolution, 300 m, and reduced, 1200 m.
_POINTS = 48
_PLAIN_FIELDS = ("step", "radius", "pixel_size", "attrs", "stamp")  # JSON gives these back as they were.
_SAME_START = np.timedelta64(2, "s")
_EDGE_PIXELS = 3  # Versions of a granule are cut a row or two apart.
_LONGEST_MAP_M = 2_600_000  # Between the centres of three frames. A longer strip would leave any UTM zone far behind.


@dataclass(frozen=True, eq=False)
class Product:
    """A scene that can be opened again. It holds no pixels and no file handles, and can be pickled."""

    path: Path  # What to call it. The bands of a set of GeoTIFFs are a `*` in it.
    where: Path | xr.Dataset
    step: int  # Of its time axis.
    reading: SceneSettings
    time: np.datetime64
    centre: tuple[float, float]  # Longitude and latitude.
    radius: float  # No pixel is much further from the centre than this, in m.
    shape: tuple[int, int]
    pixel_size: float  # In m.
    inputs: tuple[str, ...]  # The names of all that it can give to a model.
    attrs: dict[str, str]
    points: np.ndarray  # Longitudes and latitudes of a few of its pixels, from the first to the last.
    stamp: str  # Of its files.

    @classmethod
    def of(
        cls, scene: xr.Dataset, where: Path | xr.Dataset, step: int, reading: SceneSettings, stamp: str
    ) -> "Product":
        pixel_size = SwathLocator.of(scene).pixel_size
        on_earth = known_on_sphere(values_of(scene, "tie_longitude"), values_of(scene, "tie_latitude"))
        centre = middle_of(on_earth)
        points = tie_points(scene)
        kept = np.linspace(0, points.shape[1] - 1, min(points.shape[1], _POINTS)).astype(int)
        return cls(
            path=Path(source_of(scene)),
            where=where,
            step=step,
            reading=reading,
            time=values_of(scene, "time").flat[0],
            centre=centre,
            radius=float(np.linalg.norm(on_earth - on_sphere(*centre), axis=1).max()),
            shape=(scene.sizes["row"], scene.sizes["column"]),
            pixel_size=pixel_size,
            inputs=tuple(input_names(scene)),
            attrs=dict(scene.attrs),
            points=points[:, kept],
            stamp=stamp,
        )

    def record(self) -> dict[str, Any]:
        """As JSON values. Of a dataset only the description is kept."""
        as_they_are = {name: getattr(self, name) for name in (*_PLAIN_FIELDS, "centre", "shape", "inputs")}
        return as_they_are | {
            "path": str(self.path),
            "where": str(self.where) if isinstance(self.where, Path) else "",
            "reading": self.reading.model_dump(mode="json"),
            "time": str(self.time),
            "points": self.points.astype(float).round(4).tolist(),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Product":
        inputs = record["inputs"] if "inputs" in record else rrs_names(record["bands"])  # 0.2.0 had only Rrs.
        return cls(
            path=Path(record["path"]),
            where=Path(record["where"]),
            reading=SceneSettings(**record["reading"]),
            time=np.datetime64(record["time"]),
            centre=tuple(record["centre"]),
            shape=tuple(record["shape"]),
            inputs=tuple(inputs),
            points=np.array(record["points"], np.float32),
            **{name: record[name] for name in _PLAIN_FIELDS},
        )

    @cached_property
    def key(self) -> str:
        """Changes when the scene does, and not when it is moved."""
        return digest(self.stamp, self.step, str(self.time), self.attrs["product"], self.shape)

    def open(self) -> xr.Dataset:
        with files_kept_open():
            return next(scenes_at(self.where, self.reading, set(), self.step))

    @property
    def is_level_1(self) -> bool:
        return self.attrs["processor"] == LEVEL_1

    @property
    def is_simulated(self) -> bool:
        return self.attrs["processor"] == "simulated" or bool(self.attrs.get("simulated"))

    @property
    def file(self) -> Path | None:
        """The path that it was opened by in a batch. A dataset has none."""
        return self.where if isinstance(self.where, Path) and self.where.is_absolute() else None

    @property
    def is_coarse(self) -> bool:
        return self.pixel_size > _COARSE_M

    @property
    def is_provisional(self) -> bool:
        """Whether it is a near-real-time product, or was made from one."""
        return self.attrs["timeliness"] == "NR"

    @property
    def version(self) -> tuple[str, bool]:
        """Orders versions of the same pixels, from worse to better."""
        return self.attrs["collection"], not self.is_provisional


@dataclass(frozen=True)
class Overpass:
    """Granules of one pass of one satellite, by one processor, best version first. It can be pickled."""

    granules: tuple[Product, ...]

    @classmethod
    def of(cls, granules: Iterable[Product]) -> "Overpass":
        in_order = sorted(granules, key=lambda granule: (granule.time, granule.path))
        return cls(tuple(sorted(in_order, key=lambda granule: granule.version, reverse=True)))

    @property
    def first(self) -> Product:
        """The granule that starts first."""
        return min(self.granules, key=lambda granule: granule.time)

    @property
    def centres(self) -> list[tuple[float, float]]:
        return [granule.centre for granule in self.granules]

    def strips(self) -> list["Overpass"]:
        """The parts that each make one map: granules that touch, up to three frames long."""
        strips: list[list[Product]] = []
        for granule in sorted(self.granules, key=lambda granule: granule.time):
            touched = [strip for strip in strips if joins(granule, strip)]
            strips = [strip for strip in strips if strip not in touched]
            strips.append([*(other for strip in touched for other in strip), granule])
        return [Overpass.of(strip) for strip in strips]


def _acquisition(product: Product) -> Acquisition:
    seconds = (product.time - np.datetime64("1970-01-01")) / np.timedelta64(1, "s")
    return Acquisition(float(seconds), product.attrs["platform"], DATE_ONLY in product.attrs["caution"])


def overpasses_of(products: Iterable[Product]) -> list[Overpass]:
    """Products by overpass, in time order. Those of different processors or resolutions never share a mosaic."""
    by_kind = defaultdict(list)
    for product in products:
        by_kind[product.attrs["processor"], product.is_coarse].append(product)
    overpasses = [Overpass.of(group) for alike in by_kind.values() for group in by_overpass(alike, _acquisition)]
    return sorted(overpasses, key=lambda overpass: overpass.first.time)


def without_repeats(products: Iterable[Product]) -> tuple[list[Product], list[str]]:
    """The products that add something, in time order, and a note on each of the others."""
    kept: list[Product] = []
    notes = []
    for overpass in overpasses_of(products):
        chosen: list[Product] = []
        for product in sorted(overpass.granules, key=_merit, reverse=True):
            same = [other for other in chosen if _is_same_granule(product, other)]
            better = [other for other in chosen if other.version > product.version]
            if same:
                notes.append(f"{product.path}: passed over, as the same granule as {same[0].path.name}.")
            elif better and _is_covered(tie_points(product.open()), better):
                notes.append(f"{product.path}: passed over, as a later version of the overpass covers it.")
            else:
                chosen.append(product)
        kept += chosen
    return sorted(kept, key=lambda product: (product.time, product.path)), notes


def _merit(product: Product) -> tuple:
    """Like `version`, with ties broken: by having flags, more bands, and later processing."""
    water_bands = len(bands_in(product.inputs, "Rrs"))
    return *product.version, not product.attrs["caution"], water_bands, len(product.inputs), product.attrs["created"]


def stand_in_for(gone: Product, others: Sequence[Product]) -> bool:
    """Whether others of its overpass show all that a product did, in as good a version. It need not exist any more."""
    as_good = [other for other in others if other.version >= gone.version]
    return any(_is_same_granule(gone, other) for other in as_good) or _is_covered(gone.points, as_good)


def joins(granule: Product, strip: Sequence[Product]) -> bool:
    """Whether a granule touches some of these, and is not too far from any."""
    apart = np.array([distance_between(granule.centre, other.centre) for other in strip])
    reach = granule.radius + np.array([other.radius + 2 * other.pixel_size for other in strip])
    return bool((apart < reach).any() and (apart < _LONGEST_MAP_M).all())


def _is_same_granule(product: Product, other: Product) -> bool:
    return bool(
        abs(product.time - other.time) < _SAME_START
        and np.allclose(product.shape, other.shape, rtol=0.01)
        # A version may start a few rows later, but two small subsets this close are different places.
        and distance_between(product.centre, other.centre) < 3 * min(product.shape) + 100
    )


def _is_covered(points: np.ndarray, others: Sequence[Product]) -> bool:
    """Whether the others reach all of a product's points, as final granules do of one that was cut differently."""
    is_inside = np.zeros(points.shape[1], bool)
    for other in others:
        pixels, _ = SwathLocator.of(other.open()).locate(*points)
        last_pixel = np.array(other.shape) - 1
        is_inside |= ((pixels > -_EDGE_PIXELS) & (pixels < last_pixel + _EDGE_PIXELS)).all(-1)
    return bool(others) and bool(is_inside.all())

"""Opening a product, however it is stored, and what is kept of it once it has been checked and put away."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from chla.bands import LEVEL_1, bands_in, rrs_names
from chla.files import digest
from chla.flags import flag_attributes
from chla.geography import known_on_sphere, middle_of, on_sphere
from chla.scenes.datasets import from_user, time_steps
from chla.scenes.locator import SwathLocator, tie_points
from chla.scenes.rasters import files_kept_open
from chla.scenes.readers.assembly import read_dataset
from chla.scenes.scene import (
    NotASceneError,
    UnusableSceneError,
    is_intact,
    is_scene,
    other_sensor,
    source_of,
    values_of,
)
from chla.scenes.search import existing, format_of
from chla.scenes.storage.dimap import open_dimap
from chla.scenes.storage.geotiff import open_geotiff
from chla.scenes.storage.netcdf import NetcdfFile
from chla.scenes.storage.safe import open_safe
from chla.scenes.windows import input_names
from chla.settings import SceneSettings

_COARSE_M = 700  # Between full resolution, 300 m, and reduced, 1200 m.
_POINTS = 48
_PLAIN_FIELDS = ("step", "radius", "pixel_size", "attrs", "stamp")  # JSON gives these back as they were.


def scenes_at(
    where: Path | xr.Dataset, reading: SceneSettings, seen: set[Path], first: int = 0, opens_bands: bool = True
) -> Iterator[xr.Dataset]:
    """The scene of a product or, if it has a time axis, those from step `first` on.

    Args:
        seen: The real paths of all the product's files are added to it.
        opens_bands: If false, no band file of a `.SEN3` product is opened until it is read.
    """
    if isinstance(where, Path):
        seen.add(where.resolve())
        dataset = _open_product(where, reading, opens_bands)
        seen.update(part.resolve() for part in dataset.encoding.get("parts", ()))
    elif is_scene(where) and is_intact(where):
        yield where
        return
    else:
        if is_scene(where):  # Arithmetic drops the attributes by which its flags are known.
            where = where.assign(flag=where["flag"].assign_attrs(flag_attributes()))
        dataset = from_user(where)
    for rasters in time_steps(dataset, first):
        yield read_dataset(rasters, reading)


def _open_product(path: Path, reading: SceneSettings, opens_bands: bool) -> xr.Dataset:
    match format_of(path):
        case "SAFE":
            return open_safe(path, opens_bands)
        case "NetCDF":
            return NetcdfFile(path).dataset
        case "DIMAP":
            return open_dimap(path)
        case "GeoTIFF":
            return open_geotiff(path, reading.scene_bands)
        case "Sentinel-2":
            raise other_sensor(path, "MSI")
        case "HDF4":
            raise UnusableSceneError(path, "is HDF4", "Have the processor write NetCDF (in POLYMER, fmt='netcdf4').")
    existing(path)
    raise NotASceneError(path, "is not a .SEN3 folder, a zip, NetCDF, BEAM-DIMAP or GeoTIFF")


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
        return {name: getattr(self, name) for name in (*_PLAIN_FIELDS, "centre", "shape", "inputs")} | {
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
    def bands(self) -> tuple[int, ...]:
        """Those of its Rrs, in nm. Level 1 has none."""
        return tuple(bands_in(self.inputs, "Rrs"))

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

    @property
    def merit(self) -> tuple:
        """Like `version`, with ties broken: by having flags, more bands, and later processing."""
        return *self.version, not self.attrs["caution"], len(self.bands), len(self.inputs), self.attrs["created"]

"""Opening a product, however it is stored, and what is kept of it once it has been checked and put away."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from chla.bands import bands_in, rrs_names
from chla.errors import ChlaError
from chla.files import digest
from chla.flags import flag_attributes
from chla.scenes.datasets import from_user, time_steps
from chla.scenes.locator import SwathLocator, scene_circle, tie_points
from chla.scenes.rasters import files_kept_open
from chla.scenes.readers.recognition import read_dataset
from chla.scenes.scene import (
    LEVEL_1,
    NotASceneError,
    UnusableSceneError,
    is_intact,
    is_scene,
    other_sensor,
    source_of,
    values_of,
)
from chla.scenes.search import Format, format_of
from chla.scenes.storage.dimap import open_dimap
from chla.scenes.storage.geotiff import open_geotiff
from chla.scenes.storage.netcdf import NetcdfFile
from chla.scenes.storage.safe import open_safe
from chla.scenes.windows import input_names
from chla.settings import SceneSettings

_COARSE_M = 700  # Between full resolution, 300 m, and reduced, 1200 m.
_POINTS = 48


@dataclass(frozen=True)
class Address:
    """Where a scene is: a product's path or a dataset, and a step of its time axis."""

    where: Path | xr.Dataset
    step: int = 0


def scenes_at(
    where: Path | xr.Dataset, reading: SceneSettings, seen: set[Path], first: int = 0, opens_bands: bool = True
) -> Iterator[tuple[Address, xr.Dataset]]:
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
        yield Address(where), where
        return
    else:
        if is_scene(where):  # Arithmetic drops the attributes by which its flags are known.
            where = where.assign(flag=where["flag"].assign_attrs(flag_attributes()))
        dataset = from_user(where)
    for step, rasters in enumerate(time_steps(dataset, first), first):
        yield Address(where, step), read_dataset(rasters, reading)


def _open_product(path: Path, reading: SceneSettings, opens_bands: bool) -> xr.Dataset:
    match format_of(path):
        case Format.SAFE:
            return open_safe(path, opens_bands)
        case Format.NETCDF:
            return NetcdfFile(path).dataset
        case Format.DIMAP:
            return open_dimap(path)
        case Format.GEOTIFF:
            return open_geotiff(path, reading.scene_bands)
        case Format.SENTINEL_2:
            raise other_sensor(path, "MSI")
        case Format.HDF4:
            raise UnusableSceneError(path, "is HDF4", "Have the processor write NetCDF (in POLYMER, fmt='netcdf4').")
    if not path.exists():
        raise ChlaError(f"{path}: no such file or folder. Check the path of the scenes.")
    raise NotASceneError(path, "is not a .SEN3 folder, a zip, NetCDF, BEAM-DIMAP or GeoTIFF")


@dataclass(frozen=True, eq=False)
class Product:
    """A scene that can be opened again. It holds no pixels and no file handles, and can be pickled.

    Attributes:
        path: What to call it. The bands of a set of GeoTIFFs are a `*` in it.
        centre: Longitude and latitude. No pixel is much further from there than `radius`, in m.
        pixel_size: In m.
        inputs: The names of all that it can give to a model.
        points: Longitudes and latitudes of a few of its pixels, from the first to the last.
        stamp: Of its files, where a batch has taken one.
    """

    path: Path
    address: Address
    reading: SceneSettings
    time: np.datetime64
    centre: tuple[float, float]
    radius: float
    shape: tuple[int, int]
    pixel_size: float
    inputs: tuple[str, ...]
    attrs: dict[str, str]
    points: np.ndarray
    stamp: str = ""

    @classmethod
    def of(cls, address: Address, scene: xr.Dataset, reading: SceneSettings, stamp: str = "") -> "Product":
        centre, radius = scene_circle(scene)
        points = tie_points(scene)
        kept = np.linspace(0, points.shape[1] - 1, min(points.shape[1], _POINTS)).astype(int)
        return cls(
            path=Path(source_of(scene)),
            address=address,
            reading=reading,
            time=values_of(scene, "time").flat[0],
            centre=centre,
            radius=radius,
            shape=(scene.sizes["row"], scene.sizes["column"]),
            pixel_size=SwathLocator.of(scene).pixel_size,
            inputs=tuple(input_names(scene)),
            attrs=dict(scene.attrs),
            points=points[:, kept],
            stamp=stamp,
        )

    def record(self) -> dict[str, Any]:
        """As JSON values. Of a dataset only the description is kept."""
        as_they_are = ("centre", "radius", "shape", "pixel_size", "inputs", "attrs", "stamp")
        where = self.address.where
        return {name: getattr(self, name) for name in as_they_are} | {
            "path": str(self.path),
            "where": str(where) if isinstance(where, Path) else "",
            "step": self.address.step,
            "reading": self.reading.model_dump(mode="json"),
            "time": str(self.time),
            "points": self.points.astype(float).round(4).tolist(),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Product":
        inputs = record["inputs"] if "inputs" in record else rrs_names(record["bands"])  # 0.2.0 had only Rrs.
        return cls(
            path=Path(record["path"]),
            address=Address(Path(record["where"]), record["step"]),
            reading=SceneSettings(**record["reading"]),
            time=np.datetime64(record["time"]),
            centre=tuple(record["centre"]),
            radius=record["radius"],
            shape=tuple(record["shape"]),
            pixel_size=record["pixel_size"],
            inputs=tuple(inputs),
            attrs=record["attrs"],
            points=np.array(record["points"], np.float32),
            stamp=record["stamp"],
        )

    @cached_property
    def key(self) -> str:
        """Changes when the scene does, and not when it is moved."""
        return digest(self.stamp, self.address.step, str(self.time), self.attrs["product"], self.shape)

    def open(self) -> xr.Dataset:
        with files_kept_open():
            _, scene = next(scenes_at(self.address.where, self.reading, set(), self.address.step))
        return scene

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
        where = self.address.where
        return where if isinstance(where, Path) and where.is_absolute() else None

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

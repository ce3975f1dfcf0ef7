"""The CRS and cell size that an output folder remembers for its whole-scene maps."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from chla.errors import ChlaError
from chla.files import unwritable
from chla.geography import distance_between, middle_of, on_sphere, utm_zone
from chla.settings import MapSettings

FILE_NAME = "chla-grid.json"
# Frames over one place have centres up to some 1800 km apart. Further off, a UTM zone distorts too much.
_SAME_REGION_M = 2_000_000


class Lattice(BaseModel):
    """The grid for scenes near `centre`, a (longitude, latitude). `resolution` is in m."""

    crs: str
    resolution: float
    centre: tuple[float, float]


class Lattices(BaseModel):
    """A folder's lattices: one for each region that it has maps of."""

    format_version: Literal[1] = 1
    regions: list[Lattice] = []

    @classmethod
    def of(cls, folder: Path) -> "Lattices":
        path = folder / FILE_NAME
        try:
            return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()
        except (ValidationError, OSError) as error:
            raise ChlaError(
                f"{path}: is damaged, or from a newer chla. Delete it, and give the older maps' --crs and --resolution."
            ) from error

    def choose(self, centres: Sequence[tuple[float, float]], is_coarse: bool, settings: MapSettings) -> Lattice:
        """The lattice for one map, of granules with these centres. A region's first choice is remembered."""
        centre = middle_of(on_sphere(*np.transpose(centres)))
        near = (old for old in self.regions if min(distance_between(old.centre, at) for at in centres) < _SAME_REGION_M)
        known = next(near, None)
        usual = known or Lattice(crs=utm_zone(*centre), resolution=1200 if is_coarse else 300, centre=centre)
        chosen = Lattice(
            crs=settings.crs or usual.crs, resolution=settings.resolution or usual.resolution, centre=centre
        )
        if not known:
            self.regions.append(chosen)
        return chosen

    def save(self, folder: Path, work: Path) -> None:
        """Write by way of the folder `work`, so that a kill leaves nothing beside the maps."""
        try:
            (work / FILE_NAME).write_text(self.model_dump_json(indent=2), encoding="utf-8")
            (work / FILE_NAME).replace(folder / FILE_NAME)
        except OSError as error:
            raise unwritable(folder / FILE_NAME, error) from error

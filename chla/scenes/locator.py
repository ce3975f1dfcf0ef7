"""From positions on the Earth to rows and columns of a swath, roughly and fast."""

from functools import cached_property

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from chla.errors import ChlaError
from chla.geography import on_sphere
from chla.scenes.scene import source_of, values_of


class SwathLocator:
    """Inverts a swath's geolocation from a lattice of its pixels, taking it as flat around each.

    Args:
        rows: Row of each lattice row, shape (m,), increasing, with m at least 2.
        columns: Likewise, shape (n,).
        longitude: Degrees at the lattice, shape (m, n), NaN where unknown.
        latitude: Likewise.
    """

    def __init__(self, rows: np.ndarray, columns: np.ndarray, longitude: np.ndarray, latitude: np.ndarray) -> None:
        points = on_sphere(longitude, latitude)
        steps = np.stack(np.gradient(points, rows, columns, axis=(0, 1)), -2)
        area = np.linalg.norm(np.cross(steps[..., 0, :], steps[..., 1, :]), axis=-1)
        known = area > 0
        self._points = points[known]
        self._steps = steps[known]
        self._pixels = np.stack(np.meshgrid(rows, columns, indexing="ij"), -1)[known]
        #: The side, in m, of a square as large as a typical pixel. It is 0 if no position is known.
        self.pixel_size = float(np.sqrt(np.median(area[known]))) if known.any() else 0.0

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._points, balanced_tree=False)

    @classmethod
    def of(cls, scene: xr.Dataset) -> "SwathLocator":
        """A locator from a scene's tie points. They ignore terrain, so it may be several km off."""
        rows = values_of(scene, "tie_row") - values_of(scene, "row")[0]
        columns = values_of(scene, "tie_column") - values_of(scene, "column")[0]
        locator = cls(rows, columns, values_of(scene, "tie_longitude"), values_of(scene, "tie_latitude"))
        if not locator.pixel_size:
            raise ChlaError(f"{source_of(scene)}: has no usable latitudes and longitudes. Download or export it again.")
        return locator

    def locate(self, longitude: ArrayLike, latitude: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Find positions of any shape (...).

        Returns:
            Fractional (row, column), shape (..., 2), which is beyond the swath's edge for a position
            beyond it; and pixels per metre of Earth-centred displacement there, shape (..., 2, 3).
        """
        points = on_sphere(longitude, latitude)
        distance, node = self._tree.query(points)
        steps = self._steps[node]
        inverse = np.linalg.solve(steps @ steps.mT, steps)
        offset = (inverse @ (points - self._points[node])[..., None])[..., 0]
        # Flattening shortens long distances, and would put the far side of the Earth inside the swath.
        flattened = np.linalg.norm((offset[..., None] * steps).sum(-2), axis=-1)
        stretch = distance / np.maximum(flattened, 1e-9)
        return self._pixels[node] + offset * stretch[..., None], inverse


def tie_points(scene: xr.Dataset) -> np.ndarray:
    """Longitudes and latitudes, shape (2, points), of the tie points that lie inside a scene, row by row."""
    inside = np.ix_(*(values_of(scene, f"tie_{axis}") <= values_of(scene, axis)[-1] for axis in ("row", "column")))
    points = np.stack([values_of(scene, name)[inside].ravel() for name in ("tie_longitude", "tie_latitude")])
    return points[:, np.isfinite(points).all(0)]

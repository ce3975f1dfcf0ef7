"""Noticing samples whose coordinates are swapped or have lost a sign, which a sheet alone cannot show."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from chla.geography import on_sphere

_HALF_SWATH_M = 900_000.0  # From a frame's centre to its corner.


def misplacement_notes(samples: pd.DataFrame, centres: Sequence[tuple[float, float]]) -> list[str]:
    """A sentence if samples lie far from every scene's centre (longitude, latitude), but a common slip explains it."""
    tree = KDTree(on_sphere(*np.transpose(centres)))

    def near(lon: pd.Series, lat: pd.Series) -> int:
        return int(((tree.query(on_sphere(lon, lat))[0] < _HALF_SWATH_M) & (lat.abs() <= 90)).sum())

    far = samples[tree.query(on_sphere(samples["lon"], samples["lat"]))[0] > _HALF_SWATH_M]
    lon, lat = far["lon"], far["lat"]
    slips = {
        "latitude and longitude were swapped": near(lat, lon),
        "their longitudes had the other sign (--hemisphere)": near(-lon, lat),
        "their latitudes had the other sign (--hemisphere)": near(lon, -lat),
        "both coordinates had the other sign (--hemisphere)": near(-lon, -lat),
    }
    slip = max(slips, key=slips.__getitem__)
    if slips[slip] <= len(far) / 2:
        return []
    return [f"{slips[slip]:,} samples lie far from every scene, but would lie near one if {slip}."]

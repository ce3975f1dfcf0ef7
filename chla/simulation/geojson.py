"""Write the lakes' outlines."""

import json
from pathlib import Path

import numpy as np
import shapely

from chla.geography import cut_at_180
from chla.simulation.globe import Plane
from chla.simulation.region import Region


def write_lakes(path: Path, region: Region) -> None:
    """Write a GeoJSON feature for each lake, in EPSG:4326."""
    features = [
        {
            "type": "Feature",
            "properties": {"name": lake.name},
            "geometry": shapely.geometry.mapping(_in_degrees(lake.outline.polygon, region.plane)),
        }
        for lake in region.lakes
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}) + "\n", encoding="utf-8")


def _in_degrees(polygon: shapely.Polygon, plane: Plane) -> shapely.Polygon | shapely.MultiPolygon:
    """The outline as GeoJSON wants it: anticlockwise, and cut in two if it crosses 180 degrees."""

    def unbroken(places: np.ndarray) -> np.ndarray:
        latitude, longitude = plane.degrees(*places.T)
        return np.column_stack([plane.longitude + (longitude - plane.longitude + 180) % 360 - 180, latitude])

    return shapely.transform(cut_at_180(shapely.transform(polygon, unbroken)), lambda places: places.round(6))

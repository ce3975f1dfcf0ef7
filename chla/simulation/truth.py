"""What goes with the simulated products: their true field, the water samples and the lakes' outlines."""

import csv
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from chla.geography import cut_at_180, wrapped
from chla.simulation.orbit import SimulatedSwath, to_time
from chla.simulation.product import PackedVariable, SimulatedProduct, write_positions
from chla.simulation.region import SEA, SimulatedLake, SimulatedRegion
from chla.simulation.scene import Scene, Strip

_SAMPLE_COLUMNS = ("sample_id", "lake", "site", "time", "lat", "lon", "chla", "source")
_LAB_ERROR = 0.1  # Standard deviation of the natural logarithm.
_SHORE_SHARE = 0.06  # Of samples: taken from a jetty, not a boat.
_OFF_DAY_SHARE = 0.06  # Of samples: taken on a day without a scene.
_VISITS_PER_SITE = 3


def write_truth(folder: Path, product: SimulatedProduct, scene: Scene, strip: Strip) -> None:
    file = product.file_at(folder / f"{product.folder.stem}.nc", "True Field", product.image_sizes, {})
    placed: dict[str, Any] = {"coordinates": "latitude longitude"}
    fields = [("chla", strip.chla, "chlorophyll-a", "mg m-3"), ("scum", strip.scum, "scum cover", "1")]
    if product.settings.level == 1:
        light = scene.sunlight(strip)
        fields.append(("cloud", light.cloud, "reflectance of cloud", "1"))
        fields.append(("shadow", light.shadow, "share of light lost in shadow", "1"))
    for name, values, meaning, units in fields:
        variable = PackedVariable(file, name, "f4", np.nan, long_name=f"simulated {meaning}", units=units, **placed)
        # Rounding to within 0.05% clears the bits that do not compress.
        mantissa, exponent = np.frexp(values)
        variable[strip.rows] = np.ldexp(np.rint(mantissa * 2048) / 2048, exponent)
    names = ["sea", "land", *(lake.name.replace(" ", "_") for lake in scene.region.lakes)]
    codes = np.arange(SEA, len(names) + SEA, dtype=np.int8)
    surface = PackedVariable(file, "lake", "i1", flag_values=codes, flag_meanings=" ".join(names), **placed)
    surface[strip.rows] = strip.surface
    write_positions(file, strip.rows, strip.ground)


def write_samples(
    path: Path, region: SimulatedRegion, swaths: list[SimulatedSwath], count: int, rng: np.random.Generator
) -> None:
    """Write `count` samples, shared evenly between lakes and dates, in order of time."""
    passes = np.array([swath.day(swath.rows / 2) for swath in swaths])
    # Dealing the visits out in order gives every lake, and every date, its share.
    visits = passes[np.arange(count) * len(passes) // max(count, 1)]
    days = _sampling_times(visits, passes, rng)
    rows = []
    for index, lake in enumerate(region.lakes[:count]):
        day = days[index :: len(region.lakes)]
        sites = _draw_sites(lake, math.ceil(len(day) / _VISITS_PER_SITE), swaths[0].pixel_km, rng)
        site = np.resize(rng.permutation(len(sites)), len(day))
        x, y = sites[site].T
        _, water = region.water(index + 1, x, y, day)
        chla = water.chla * rng.lognormal(0, _LAB_ERROR, len(day))
        for when, number, north, east, value in zip(day, site, *region.plane.degrees(x, y), chla, strict=True):
            time = to_time(when).strftime("%Y-%m-%dT%H:%M:00Z")
            name = f"{lake.name[-1]}{number + 1:02d}"
            rows.append((lake.name, name, time, f"{north:.5f}", f"{east:.5f}", f"{value:.4g}"))
    rows.sort(key=lambda row: row[2])
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(_SAMPLE_COLUMNS)
        writer.writerows((f"SIM-{number:04d}", *row, "simulated") for number, row in enumerate(rows, start=1))


def _sampling_times(visits: np.ndarray, passes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Times in days: working hours around each planned overpass, or a few days off it."""
    delay = rng.choice([-3, -2, 2, 3], len(visits)) * (rng.random(len(visits)) < _OFF_DAY_SHARE)
    for index in np.flatnonzero(delay):
        while np.abs(passes - visits[index] - delay[index]).min() < 0.5:
            delay[index] += np.sign(delay[index])
    return visits + delay + np.clip(rng.normal(0.3, 1.4, len(visits)), -3.5, 6) / 24


def _draw_sites(lake: SimulatedLake, count: int, pixel_km: float, rng: np.random.Generator) -> np.ndarray:
    """Places in km, shape (count, 2): most in open water, a few within a pixel of the shore."""
    west, south, east, north = lake.polygon.bounds
    places = rng.uniform((west, south), (east, north), (2000 + 10 * count, 2))
    places = places[lake.contains(*places.T)]
    offshore = lake.offshore_km(*places.T)
    # Rounding the coordinates must not put a site on land.
    wet = offshore > 0.005
    at_shore = places[wet & (offshore < pixel_km)][: round(_SHORE_SHARE * count)]
    in_the_open = places[offshore >= min(2 * pixel_km, float(np.median(offshore)))]
    return np.concatenate([in_the_open[: count - len(at_shore)], at_shore])


def write_lakes(path: Path, region: SimulatedRegion) -> None:
    """Write a GeoJSON feature for each lake: anticlockwise, and cut in two if it crosses 180 degrees."""
    plane = region.plane

    def unbroken_degrees(places: np.ndarray) -> np.ndarray:
        latitude, longitude = plane.degrees(*places.T)
        return np.column_stack([plane.longitude + wrapped(longitude - plane.longitude), latitude])

    features = []
    for lake in region.lakes:
        outline = cut_at_180(shapely.transform(lake.polygon, unbroken_degrees))
        geometry = shapely.geometry.mapping(shapely.transform(outline, lambda places: places.round(6)))
        features.append({"type": "Feature", "properties": {"name": lake.name}, "geometry": geometry})
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}) + "\n", encoding="utf-8")

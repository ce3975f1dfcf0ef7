"""Simulated data to try chla on: products, with the water samples and outlines that go with them."""

import csv
import json
import math
from pathlib import Path

import numpy as np
import shapely

from chla.errors import ChlaError
from chla.files import staged, unwritable, writing_to
from chla.geography import cut_at_180, wrapped
from chla.outcome import Outcome
from chla.progress import track
from chla.settings import SimulationSettings
from chla.simulation.orbit import SimulatedSwath, plan_overpasses, to_time
from chla.simulation.product import SimulatedProduct
from chla.simulation.region import SimulatedLake, SimulatedRegion
from chla.simulation.scene import SimulatedScene

_README = """\
# Simulated data

Everything in this folder is simulated: no satellite saw these lakes and nobody sampled them. `truth/` has the
chlorophyll-a, in mg m-3, from which each scene was made. `chla simulate` wrote it all, with these settings:

"""
_LAB_ERROR = 0.1  # Standard deviation of the natural logarithm.
_SHORE_SHARE = 0.06  # Of samples: taken from a jetty, not a boat.
_OFF_DAY_SHARE = 0.06  # Of samples: taken on a day without a scene.
_VISITS_PER_SITE = 3


def simulate(out: str | Path, settings: SimulationSettings | None = None) -> Outcome:
    """Write simulated scenes, samples, lake outlines and the true field into the new or empty folder `out`."""
    out = Path(out)
    settings = settings or SimulationSettings()
    with writing_to(out):
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise ChlaError(f"{out}: exists and is not an empty folder. Choose a new folder, or empty this one.")
    # With separate streams, asking for more samples changes no scene.
    orbits, ground, fieldwork, weather = np.random.default_rng(settings.seed).spawn(4)
    overpasses = plan_overpasses(settings, orbits)
    swaths = [overpass.swath for overpass in overpasses]
    region = SimulatedRegion(settings, swaths, ground)
    with staged(out.resolve()) as folder:
        for overpass in track(overpasses, "Simulating scenes"):
            try:
                SimulatedProduct(SimulatedScene(region, overpass, *weather.spawn(1)), settings).write(folder)
            except RuntimeError as error:  # How netCDF4 reports a full disk.
                raise unwritable(out, error) from error
        with (folder / "samples.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows(_samples(region, swaths, settings.samples, fieldwork))
        (folder / "lakes.geojson").write_text(json.dumps(_outlines(region)) + "\n", encoding="utf-8")
        chosen = "".join(f"- {name}: {value}\n" for name, value in settings if value is not None)
        (folder / "README.md").write_text(_README + chosen, encoding="utf-8")
    files = sorted(path for path in out.rglob("*") if path.is_file())
    return Outcome(files, [f"Simulated scenes, samples, outlines and true field: {out}"])


def _samples(region: SimulatedRegion, swaths: list[SimulatedSwath], count: int, rng: np.random.Generator) -> list:
    """A header, then rows in order of time. Samples are taken around an overpass, or a few days off it."""
    passes = np.array([swath.day(swath.rows / 2) for swath in swaths])
    # Dealing the visits out in order gives every lake, and every date, its share.
    visits = passes[np.arange(count) * len(passes) // max(count, 1)]
    delay = rng.choice([-3, -2, 2, 3], count) * (rng.random(count) < _OFF_DAY_SHARE)
    for visit in np.flatnonzero(delay):
        while np.abs(passes - visits[visit] - delay[visit]).min() < 0.5:
            delay[visit] += np.sign(delay[visit])
    days = visits + delay + np.clip(rng.normal(0.3, 1.4, count), -3.5, 6) / 24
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
            rows.append((lake.name, name, time, f"{north:.5f}", f"{east:.5f}", f"{value:.4g}", "simulated"))
    rows.sort(key=lambda row: row[2])
    header = ("sample_id", "lake", "site", "time", "lat", "lon", "chla", "source")
    return [header, *((f"SIM-{number:04d}", *row) for number, row in enumerate(rows, start=1))]


def _draw_sites(lake: SimulatedLake, count: int, pixel_km: float, rng: np.random.Generator) -> np.ndarray:
    """Places in km, shape (count, 2): most in open water, a few within a pixel of the shore."""
    places = rng.uniform(lake.polygon.bounds[:2], lake.polygon.bounds[2:], (2000 + 10 * count, 2))
    places = places[lake.contains(*places.T)]
    offshore = lake.offshore_km(*places.T)
    is_wet = offshore > 0.005  # Rounding the coordinates must not put a site on land.
    at_shore = places[is_wet & (offshore < pixel_km)][: round(_SHORE_SHARE * count)]
    in_the_open = places[offshore >= min(2 * pixel_km, float(np.median(offshore)))]
    return np.concatenate([in_the_open[: count - len(at_shore)], at_shore])


def _outlines(region: SimulatedRegion) -> dict:
    """GeoJSON, in which a lake that crosses 180 degrees is cut in two."""

    def unbroken_degrees(places: np.ndarray) -> np.ndarray:
        latitude, longitude = region.plane.degrees(*places.T)
        return np.column_stack([region.plane.longitude + wrapped(longitude - region.plane.longitude), latitude])

    features = []
    for lake in region.lakes:
        outline = cut_at_180(shapely.transform(lake.polygon, unbroken_degrees))
        geometry = shapely.geometry.mapping(shapely.transform(outline, lambda places: places.round(6)))
        features.append({"type": "Feature", "properties": {"name": lake.name}, "geometry": geometry})
    return {"type": "FeatureCollection", "features": features}

"""Run a simulation, and write its products, their truth, the water samples and the lakes' outlines."""

import csv
import json
import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from chla.errors import ChlaError
from chla.files import staged
from chla.geography import cut_at_180
from chla.progress import track
from chla.settings import SimulationSettings
from chla.simulation.level_1 import Level1Writer, sunlight
from chla.simulation.level_2 import Level2Writer
from chla.simulation.orbit import Overpass, Plane, plan_overpasses, to_time
from chla.simulation.product import PackedVariable, PositionVariables, Product, create_netcdf
from chla.simulation.region import SEA, Region, SimulatedLake, draw_region
from chla.simulation.scene import Scene, Strip

_SAMPLE_COLUMNS = ("sample_id", "lake", "site", "time", "lat", "lon", "chla", "source")
_LAB_ERROR = 0.1  # Standard deviation of the natural logarithm.
_SHORE_SHARE = 0.06  # Of samples: taken from a jetty, not a boat.
_OFF_DAY_SHARE = 0.06  # Of samples: taken on a day without a scene.
_VISITS_PER_SITE = 3
_README = """\
# Simulated data

Everything in this folder is simulated: no satellite saw these lakes and nobody sampled them.
`chla simulate` wrote it, with the settings below.

| Path | Content |
|---|---|
| `scenes/` | Simulated OLCI Level-{level} products |
| `samples.csv` | Simulated water samples, `chla` in mg m-3 |
| `lakes.geojson` | Outlines of the simulated lakes |
| `truth/` | The chlorophyll-a field from which each scene was made |

| Setting | Value |
|---|---|
"""


def simulate(out: Path, settings: SimulationSettings | None = None) -> None:
    """Write simulated scenes, samples, lake outlines and the true field into a new or empty folder."""
    out = Path(out)
    settings = settings or SimulationSettings()
    _refuse_occupied(out)
    # With separate streams, asking for more samples changes no scene.
    orbits, ground, fieldwork, weather = np.random.default_rng(settings.seed).spawn(4)
    overpasses = plan_overpasses(settings, orbits)
    region = draw_region(settings, overpasses, ground)
    with staged(out.resolve()) as folder:
        for overpass in track(overpasses, "Simulating scenes"):
            product = Product(folder / "scenes", overpass, settings)
            scene = Scene(region, overpass, weather.spawn(1)[0])
            with ExitStack() as files:
                images = (Level1Writer if settings.level == 1 else Level2Writer)(product, scene, files)
                truth = _TruthWriter(folder / "truth", product, scene, files)
                for strip in track(scene, f"{product.start:%Y-%m-%d}", total=len(scene)):
                    images.write(strip)
                    truth.write(strip)
            product.complete()
        _write_samples(folder / "samples.csv", region, overpasses, settings.samples, fieldwork)
        _write_lakes(folder / "lakes.geojson", region)
        chosen = "".join(f"| {name} | {value} |\n" for name, value in settings if value is not None)
        (folder / "README.md").write_text(_README.format(level=settings.level) + chosen, encoding="utf-8")


def _refuse_occupied(out: Path) -> None:
    try:
        occupied = out.exists() and (not out.is_dir() or any(out.iterdir()))
    except OSError as error:
        raise ChlaError(f"{out}: cannot be read ({error.strerror}). Choose another folder.") from error
    if occupied:
        raise ChlaError(f"{out}: exists and is not an empty folder. Choose a new folder, or empty this one.")


class _TruthWriter:
    """Writes the true fields of a scene's strips into a file that `files` closes."""

    def __init__(self, folder: Path, product: Product, scene: Scene, files: ExitStack) -> None:
        path = folder / f"{product.folder.stem}.nc"
        file = files.enter_context(create_netcdf(path, product.image_sizes, product.attributes("True Field")))
        placed: dict[str, Any] = {"coordinates": "latitude longitude"}
        fields = {"chla": ("chlorophyll-a", "mg m-3"), "scum": ("scum cover", "1")}
        if product.settings.level == 1:
            fields |= {"cloud": ("reflectance of cloud", "1"), "shadow": ("share of light lost in shadow", "1")}
        self._fields = {
            name: PackedVariable(file, name, "f4", np.nan, long_name=f"simulated {meaning}", units=units, **placed)
            for name, (meaning, units) in fields.items()
        }
        names = ["sea", "land", *(lake.name.replace(" ", "_") for lake in scene.region.lakes)]
        codes = np.arange(SEA, len(names) + SEA, dtype=np.int8)
        self._surface = PackedVariable(file, "lake", "i1", flag_values=codes, flag_meanings=" ".join(names), **placed)
        self._positions = PositionVariables(file)
        self._scene = scene

    def write(self, strip: Strip) -> None:
        values = {"chla": strip.chla, "scum": strip.scum}
        if "cloud" in self._fields:
            light = sunlight(self._scene, strip)
            values |= {"cloud": light.cloud, "shadow": light.shadow}
        for name, variable in self._fields.items():
            # Rounding to within 0.05% clears the bits that do not compress.
            mantissa, exponent = np.frexp(values[name])
            variable[strip.rows] = np.ldexp(np.rint(mantissa * 2048) / 2048, exponent)
        self._surface[strip.rows] = strip.surface
        self._positions[strip.rows] = strip.ground


def _write_samples(
    path: Path, region: Region, overpasses: list[Overpass], count: int, rng: np.random.Generator
) -> None:
    """Write `count` samples, shared evenly between lakes and dates, in order of time."""
    passes = np.array([overpass.swath.day(overpass.swath.rows / 2) for overpass in overpasses])
    # Dealing the visits out in order gives every lake, and every date, its share.
    visits = passes[np.arange(count) * len(passes) // max(count, 1)]
    days = _sampling_times(visits, passes, rng)
    rows = []
    for index, lake in enumerate(region.lakes[:count]):
        day = days[index :: len(region.lakes)]
        sites = _draw_sites(lake, math.ceil(len(day) / _VISITS_PER_SITE), overpasses[0].swath.pixel_km, rng)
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
    west, south, east, north = lake.shore.polygon.bounds
    places = rng.uniform((west, south), (east, north), (2000 + 10 * count, 2))
    places = places[lake.shore.contains(*places.T)]
    offshore = lake.shore.offshore_km(*places.T)
    # Rounding the coordinates must not put a site on land.
    wet = offshore > 0.005
    at_shore = places[wet & (offshore < pixel_km)][: round(_SHORE_SHARE * count)]
    in_the_open = places[offshore >= min(2 * pixel_km, float(np.median(offshore)))]
    return np.concatenate([in_the_open[: count - len(at_shore)], at_shore])


def _write_lakes(path: Path, region: Region) -> None:
    """Write a GeoJSON feature for each lake, in EPSG:4326."""
    features = [
        {
            "type": "Feature",
            "properties": {"name": lake.name},
            "geometry": shapely.geometry.mapping(_in_degrees(lake.shore.polygon, region.plane)),
        }
        for lake in region.lakes
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}) + "\n", encoding="utf-8")


def _in_degrees(polygon: shapely.Polygon, plane: Plane) -> shapely.Polygon | shapely.MultiPolygon:
    """The outline as GeoJSON wants it: anticlockwise, and cut in two if it crosses 180 degrees."""

    def unbroken(places: np.ndarray) -> np.ndarray:
        latitude, longitude = plane.degrees(*places.T)
        return np.column_stack([plane.longitude + (longitude - plane.longitude + 180) % 360 - 180, latitude])

    outline = cut_at_180(shapely.transform(polygon, unbroken))
    return shapely.transform(outline, lambda places: places.round(6))

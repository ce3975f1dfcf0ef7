"""Measure `chla fetch` against the tests' services on loopback, with simulated products. It needs the `test` extra."""

import hashlib
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path

import click
import geopandas as gpd
import numpy as np
import pytest
import shapely
import xarray as xr

import chla
from chla.download.services import Copernicus, Eumetsat
from tests.download.services import Services, redirect

SAMPLES = Path(__file__).parents[1] / "sample_scenes"
# From the manifest of a real EFR product of 3749 x 4865 pixels: all of it, and the files that are not cut by chunk.
# Of tie_meteo.nc three grids are read, which are counted as if they were not compressed.
REAL_BYTES = 546_227_708
REAL_UNCUT_BYTES = {"xfdumanifest.xml": 283_340, "instrument_data.nc": 945_237, "tie_": 6_898_655}


@click.group(help=__doc__)
@click.pass_context
def main(context: click.Context) -> None:
    context.obj = Path(context.with_resource(tempfile.TemporaryDirectory()))


@main.command("bytes")
@click.pass_obj
def bytes_(folder: Path) -> None:
    """Bytes sent and kept, from a part of a frame that has real chunks and compresses as badly as a real one."""
    settings = chla.SimulationSettings(level=1, scenes=1, rows=1200, columns=1400, lakes=3, lake_size_km=20, samples=0)
    chla.simulate(folder, settings)
    (product,) = folder.glob("scenes/*")
    _like_a_real_one(product)
    services = Services()
    redirect(pytest.MonkeyPatch(), services.address, folder)
    services.add(product)
    lake = gpd.read_file(folder / "lakes.geojson").head(1)

    (subset,) = chla.fetch(folder / "one", lakes=lake, start="2024-01-01").files
    sent = Counter()
    for _, name, start, stop in services.sent:
        sent[name] += stop - start
    by_chunk = sum(size for name, size in sent.items() if not name.startswith(tuple(REAL_UNCUT_BYTES)))
    band_bytes = (product / "Oa06_radiance.nc").stat().st_size
    print(f"A band takes {band_bytes / 1200 / 1400:.2f} bytes a pixel (real: 1.15).")
    print(f"{subset.name}: {subset.stat().st_size / 1e6:.2f} MB kept.")
    print(f"{sent.total() / 1e6:.1f} MB sent in {len(services.sent)} requests, {by_chunk / 1e6:.1f} MB of it chunks.")
    share = (by_chunk + sum(REAL_UNCUT_BYTES.values())) / REAL_BYTES
    print(f"With a real product's other files added, that is at most {share:.1%} of it.")

    maps = []
    for name, scenes in {"whole": product, "cut": subset}.items():
        chla.map_scenes(scenes, folder / name, lakes=lake, settings=chla.MapSettings(format="netcdf"))
        (path,) = folder.glob(f"{name}/*/*.nc")
        maps.append(xr.load_dataset(path))
    xr.testing.assert_equal(*maps)
    print(f"Its map equals the whole product's, with {maps[0]['chla_median'].count().item():,} estimates.")

    services.fail(0.2)
    again = [chla.fetch(folder / f"faults{run}", lakes=lake, start="2024-01-01").files[0] for run in range(3)]
    same = sum(path.read_bytes() == subset.read_bytes() for path in again)
    print(f"With a fifth of the requests failing, {same} of 3 subsets are the same: {dict(services.faults)}.")

    services.fail(0)
    services.sent.clear()
    centres = np.random.default_rng(0).uniform((18.5, 45), (21.5, 47), (50, 2))
    lakes = gpd.GeoDataFrame(geometry=shapely.buffer(shapely.points(centres), 0.03), crs=4326)
    files = chla.fetch(folder / "fifty", lakes=lakes, start="2024-01-01").files
    spans = sorted(services.sent)
    twice = sum(max(0, old[3] - new[2]) for old, new in pairwise(spans) if old[1] == new[1])
    print(f"Fifty lakes: {len(files)} subsets, and {twice} bytes sent twice.")


def _like_a_real_one(product: Path) -> None:
    """Give the files the chunk sizes of real WFR products, and noise in place of the detail of real land."""
    rng = np.random.default_rng(0)
    manifest = (product / "xfdumanifest.xml").read_text()
    for path in [*product.glob("Oa*.nc"), product / "geo_coordinates.nc", product / "qualityFlags.nc"]:
        before = path.read_bytes()
        file = xr.load_dataset(path, decode_cf=False)
        for name, variable in file.variables.items():
            if name != "quality_flags":
                is_known = variable.values != variable.attrs["_FillValue"]
                noise = rng.integers(0, 16 if name == "altitude" else 130, variable.shape) * is_known
                variable.values += noise.astype(variable.dtype)
            chunks = (818, 973) if variable.dtype.itemsize == 4 else (1023, 1217)
            variable.encoding = {"zlib": True, "complevel": 1, "shuffle": True, "chunksizes": chunks}
        file.to_netcdf(path)
        after = path.read_bytes()
        manifest = re.sub(rf'size="\d+"(?=>\s*<[^>]*/{path.name})', f'size="{len(after)}"', manifest)
        manifest = manifest.replace(hashlib.md5(before).hexdigest(), hashlib.md5(after).hexdigest())
    (product / "xfdumanifest.xml").write_text(manifest)


@main.command()
@click.option("--source", default="eumetsat")
@click.pass_obj
def faults(folder: Path, source: str) -> None:
    """100 overpasses with a fifth of the requests failing and ten kills, against a clean run."""
    services = _serving(100)
    _client(services, source, folder / "clean").wait()
    services.fail(0.2)
    services.faults.clear()
    chance = random.Random(0)
    for _ in range(10):
        goal = len(services.sent) + chance.randrange(20, 250)
        with _client(services, source, folder / "broken") as run:
            while len(services.sent) < goal and run.poll() is None:
                time.sleep(0.002)
            time.sleep(chance.uniform(0, 0.1))
            run.kill()
        assert run.returncode < 0, "It ended before it was killed."
    assert _client(services, source, folder / "broken").wait() == 0
    clean, broken = ({path.name: path.read_bytes() for path in folder.glob(f"{out}/*")} for out in ("clean", "broken"))
    assert clean == broken, clean.keys() ^ broken.keys()
    print(f"{source}: all {len(clean)} files, hidden ones too, are identical after {dict(services.faults)}.")


@main.command()
@click.option("--source", default="eumetsat")
@click.pass_obj
def memory(folder: Path, source: str) -> None:
    """Peak memory for 10 and 1,000 overpasses, and what a rerun downloads."""
    for count in 10, 1000:
        services = _serving(count)
        for run in "first run", "rerun":
            services.sent.clear()
            *_, usage = os.wait4(_client(services, source, folder / str(count)).pid, 0)
            print(
                f"{count} overpasses, {run}: {len(services.sent):,} downloads, {usage.ru_maxrss / 1024:.0f} MiB, "
                f"{usage.ru_utime + usage.ru_stime:.1f} CPU s"
            )


@main.command()
@click.option("--latency", default=0.1, help="Seconds that the server waits before each answer.")
@click.option("--overpasses", default=12)
@click.pass_obj
def speed(folder: Path, latency: float, overpasses: int) -> None:
    """Seconds with one request at a time, and with as many as each service allows."""
    services = _serving(overpasses)
    services.delay = lambda path: time.sleep(latency)
    patch = pytest.MonkeyPatch()
    redirect(patch, services.address, folder)
    lake = gpd.read_file(SAMPLES / "lakes.geojson").tail(1)
    for source, service in {"eumetsat": Eumetsat, "copernicus": Copernicus}.items():
        results = []
        for connections in 1, service.connections:
            patch.setattr(service, "connections", connections)
            out = folder / f"{source}{connections}"
            start = time.perf_counter()
            chla.fetch(
                out, lakes=lake, start="2024-01-01", end="2024-12-31", settings=chla.FetchSettings(source=source)
            )
            print(f"{source}, {connections} at once: {time.perf_counter() - start:.1f} s")
            results.append({path.name: path.read_bytes() for path in out.iterdir()})
        assert results[0] == results[1]


@main.command(hidden=True)
@click.argument("address")
@click.argument("source")
@click.argument("out")
@click.pass_obj
def client(folder: Path, address: str, source: str, out: str) -> None:
    redirect(pytest.MonkeyPatch(), address, folder)
    lake = gpd.read_file(SAMPLES / "lakes.geojson").tail(1)
    print(chla.fetch(out, lakes=lake, start="2020-01-01", end="2024-12-31", settings=chla.FetchSettings(source=source)))


def _serving(overpasses: int) -> Services:
    """One small product, under a name for each of many days."""
    services = Services()
    services.add(next(SAMPLES.glob("level_1/*_EFR____20240725T*")))
    for days in range(1, overpasses):
        services.add_on(f"{date(2024, 7, 25) - timedelta(days):%Y%m%d}")
    return services


def _client(services: Services, source: str, out: Path) -> subprocess.Popen:
    return subprocess.Popen([sys.executable, "-m", "benchmarks.fetching", "client", services.address, source, out])


if __name__ == "__main__":
    main()

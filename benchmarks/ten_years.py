"""Daily subsets of one lake to maps and pages, against a bare read and write of the same files.

A dozen simulated Level-1 products of a 20 km lake are fetched from the tests' service on loopback, and their subsets
are copied under other dates. OUT keeps them for the next run. This needs the `test` extra.

The commands are timed as a user runs them, and again in CPU seconds within this process, with start-up aside. The
bare job, in CPU seconds, reads every variable of each subset with netCDF4, writes each map's files with rasterio and
Pillow at chla's settings, and reads the maps back.
"""

import shutil
import tempfile
import time
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import click
import netCDF4
import pytest
import rasterio
from PIL import Image

import chla
from benchmarks.timing import command

LAST_DAY = date(2025, 12, 31)
SIMULATION = chla.SimulationSettings(level=1, lakes=1, lake_size_km=20, rows=140, columns=160, cloud=0.4, samples=0)
PICTURE_SETTINGS = {".png": {"compress_level": 1}, ".jpg": {"quality": 92, "subsampling": 0}}


def fetch_originals(out: Path) -> None:
    from tests.download.services import Services, redirect

    chla.simulate(out / "simulated", SIMULATION)
    services = Services()
    services.add(*out.glob("simulated/scenes/*"))
    with pytest.MonkeyPatch.context() as patch:
        redirect(patch, services.address, out)
        chla.fetch(out / "originals", lakes=out / "simulated/lakes.geojson", start="2024-01-01", end="2024-12-31")
    services.stop()


def copy_to_days(originals: list[Path], days: int, folder: Path) -> None:
    folder.mkdir()
    for back in range(days):
        original = originals[back % len(originals)]
        old = date.fromisoformat(original.name[16:24])
        new = LAST_DAY - timedelta(back)
        copy = shutil.copy(original, folder / original.name.replace(f"{old:%Y%m%d}", f"{new:%Y%m%d}"))
        with netCDF4.Dataset(copy, "a") as subset:
            subset.product_name = subset.product_name.replace(f"{old:%Y%m%d}", f"{new:%Y%m%d}")
            subset.start_time = subset.start_time.replace(str(old), str(new))


def cpu_seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def read_subset(path: Path) -> None:
    with netCDF4.Dataset(path) as subset:
        subset.set_auto_maskandscale(False)
        for variable in subset.variables.values():
            variable[:]


def read_map(path: Path) -> None:
    with rasterio.open(path) as raster:
        raster.read()


def bare_write(finished: Path, copy: Path) -> float:
    """CPU seconds to write a file like one of chla's, from contents that are in memory."""
    if finished.suffix in PICTURE_SETTINGS:
        picture = Image.open(finished).copy()
        return cpu_seconds(partial(picture.save, copy, **PICTURE_SETTINGS[finished.suffix]))
    if finished.suffix != ".tif":
        return cpu_seconds(partial(copy.write_bytes, finished.read_bytes()))
    with rasterio.open(finished) as source:
        layers = source.read()
        profile = source.profile | {"zlevel": 1}
        names = source.descriptions
        tags = [source.tags(band) for band in range(source.count + 1)]

    def write() -> None:
        with rasterio.open(copy, "w", **profile) as target:
            target.descriptions = names
            for band, own in enumerate(tags):
                target.update_tags(band, **own)
            target.write(layers)

    return cpu_seconds(write)


def bare_writes(folder: Path, copies: Path) -> float:
    copies.mkdir()
    files = [path for path in folder.rglob("[!.]*") if path.is_file() and path.parent.name[0] != "."]
    return sum(bare_write(path, copies / f"{number}{path.suffix}") for number, path in enumerate(files))


@click.command(help=__doc__)
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--days", default=3652, show_default=True)
def main(out: Path, days: int) -> None:
    lakes = out / "simulated/lakes.geojson"
    scenes = out / f"scenes_{days}"
    if not (out / "originals").exists():
        fetch_originals(out)
    originals = sorted(out.glob("originals/*.nc"))
    if not scenes.exists():
        copy_to_days(originals, days, scenes)

    with tempfile.TemporaryDirectory(dir=out) as scratch:
        work = Path(scratch)
        chla.map_scenes(originals[:2], work / "first maps", lakes=lakes, workers=1)  # Loads the libraries.
        chla.make_page(work / "first maps", work / "first page", lakes)
        jobs = {
            "map": partial(chla.map_scenes, scenes, work / "maps", lakes=lakes, workers=1),
            "page": partial(chla.make_page, work / "maps", work / "page", lakes),
        }
        ours = {name: cpu_seconds(job) for name, job in jobs.items()}
        maps = list(work.glob("maps/*/*.tif"))
        assert len(maps) == days
        bare = {
            "read the subsets": sum(cpu_seconds(partial(read_subset, path)) for path in scenes.iterdir()),
            "write the maps": bare_writes(work / "maps", work / "bare maps"),
            "read the maps": sum(cpu_seconds(partial(read_map, path)) for path in maps),
        }
        mapping, peak = command("map", scenes, "--lakes", lakes, "--out", work / "all maps")
        paging, _ = command("page", work / "all maps", "--lakes", lakes, "--out", work / "all pages")

    for title, steps in ("chla", ours), ("Bare", bare):
        parts = ", ".join(f"{name} {1000 * seconds / days:.1f}" for name, seconds in steps.items())
        print(f"{title}: {sum(steps.values()):.1f} s for {days:,} days. In ms a day: {parts}.")
    print(f"The commands: map {mapping:.1f} s in {peak:.2f} GiB, and page {paging:.1f} s.")
    print(f"They take {(mapping + paging) / sum(bare.values()):.2f} times as long as the bare job (target: at most 3).")
    print(f"In CPU seconds, chla takes {sum(ours.values()) / sum(bare.values()):.2f} times as long.")


if __name__ == "__main__":
    main()

"""What a detailed shore costs each command, beside the same shore with 2,000 vertices.

The shore is a fractal, 11 km across, over the first lake of the sample scenes. Its roughness is the power by which its
wiggles fall with their frequency: real shores are near 1.25, and 0 is noise.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import geopandas
import numpy as np
import pandas as pd
import rasterio
import shapely

import chla
from chla.flags import has

SAMPLE = Path(__file__).parents[1] / "sample_scenes"


def shore(vertices: int, power: float) -> geopandas.GeoDataFrame:
    frequency = np.arange(3, vertices // 2 + 1)
    phase = np.exp(2j * np.pi * np.random.default_rng(0).random(len(frequency)))
    wiggle = np.fft.irfft(np.r_[0, 0, 0, frequency**-power * phase], vertices)
    radius = 0.05 * (1 + 0.12 * wiggle / wiggle.std())
    angle = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    outline = shapely.Polygon(np.c_[19.88 + 1.4 * radius * np.cos(angle), 45.94 + radius * np.sin(angle)])
    return geopandas.GeoDataFrame({"name": ["Big"]}, geometry=[outline], crs=4326)


def cost(*arguments: object) -> dict[str, float]:
    """CPU seconds and peak MiB of a command."""
    child = subprocess.Popen([sys.executable, "-m", "chla", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"chla {arguments[0]} failed.")
    return {"s": usage.ru_utime + usage.ru_stime, "MiB": usage.ru_maxrss / 1024}


def wrong_cells(maps: Path, outline: geopandas.GeoDataFrame) -> int:
    """How many of a map's cells are on the other side of the shore than the file's own polygon puts them."""
    with rasterio.open(min(maps.rglob("*.tif"))) as raster:
        flag = raster.read(raster.descriptions.index("flag") + 1).astype(np.uint32).ravel()
        x, y = raster.xy(*np.indices(raster.shape).reshape(2, -1))
        inside = shapely.contains_xy(outline.to_crs(raster.crs).geometry[0], x, y)
    return int((inside == has(flag, chla.Flag.OUTSIDE_LAKE)).sum())


@click.command(help=__doc__)
@click.option("--power", multiple=True, default=[1.25, 0.75], help="The roughness of a 200,000-vertex shore.")
def main(power: tuple[float, ...]) -> None:
    costs = {}
    for vertices, roughness in [(2000, 1.25), *((200_000, each) for each in power)]:
        with tempfile.TemporaryDirectory() as scratch:
            work = Path(scratch)
            outline = shore(vertices, roughness)
            outline.to_file(work / "lakes.gpkg")
            samples = SAMPLE / "samples.csv"
            commands = {
                "map": [SAMPLE / "scenes", "--workers", 1, "--out", work / "maps"],
                "match": [samples, SAMPLE / "scenes", "--out", work / "matchups.csv"],
                # The same matchups for every shore, so that the fit is the same work.
                "calibrate": [SAMPLE.parent / "tests/stored/job_format_1/matchups.csv", "--out", work / "model"],
                "series": [work / "maps", "--sites", samples, "--out", work / "series.csv"],
                "page": [work / "maps", "--samples", samples, "--out", work / "page"],
            }
            name = f"{vertices:,} at {roughness}"
            rows = {key: cost(key, *options, "--lakes", work / "lakes.gpkg") for key, options in commands.items()}
            costs[name] = pd.DataFrame(rows).T
            print(f"{name}: {wrong_cells(work / 'maps', outline)} cells on the wrong side")
    simple, *_ = costs.values()
    ratios = {name: table / simple for name, table in list(costs.items())[1:]}
    print(f"{pd.concat(costs, axis=1).round(1)}\n\nOver 2,000 vertices (target: at most 2)")
    print(pd.concat(ratios, axis=1).round(2))


if __name__ == "__main__":
    main()

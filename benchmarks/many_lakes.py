"""Series and pages for 500 and 5,000 lakes, from whole-scene maps. The lakes are squares cut from simulated ones."""

import time
from pathlib import Path

import click
import geopandas
import numpy as np
import shapely

import chla

COUNTS = (500, 5000)
SIDE_M = 2000
STEP_M = 400  # The squares overlap, so that there are enough of them.


@click.command(help=__doc__)
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--page", is_flag=True, help="Time the page, not the series.")
def main(out: Path, page: bool) -> None:
    if not (out / "maps").exists():
        chla.simulate(out, chla.SimulationSettings(scenes=8, rows=500, columns=500, lakes=16, cloud=0.35, seed=7))
        chla.map_scenes(out / "scenes", out / "maps", workers=1)
    large = geopandas.read_file(out / "lakes.geojson")
    crs = large.estimate_utm_crs()
    water = large.to_crs(crs).union_all()
    west, south, east, north = water.bounds
    x, y = np.mgrid[west:east:STEP_M, south:north:STEP_M].reshape(2, -1)
    squares = shapely.box(x, y, x + SIDE_M, y + SIDE_M)
    shapely.prepare(water)
    squares = np.random.default_rng(0).permutation(squares[shapely.contains(water, squares)])
    seconds = []
    for count in COUNTS:
        names = [f"Simulated Basin {number}" for number in range(1, count + 1)]
        lakes = out / f"basins_{count}.gpkg"
        geopandas.GeoDataFrame({"name": names}, geometry=squares[:count], crs=crs).to_file(lakes)
        job = chla.make_page if page else chla.series
        for cache in [*out.glob(".chla-*.cache"), *out.glob("page_*/.chla-*.cache")]:
            cache.unlink()
        start = time.process_time()
        job(out / "maps", out / (f"page_{count}" if page else f"series_{count}.csv"), lakes)
        seconds.append(time.process_time() - start)
        print(f"{count:,} lakes in 8 scenes: {seconds[-1]:.1f} s of CPU")
    print(f"That is {seconds[-1] / seconds[0]:.1f} times as long, start-up aside (target: at most 10).")


if __name__ == "__main__":
    main()

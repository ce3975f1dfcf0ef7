"""How often calibrated intervals hold the simulated true field, over several simulations."""

import tempfile
from pathlib import Path

import click
import numpy as np
import pandas as pd
import rasterio
import xarray as xr
from scipy.spatial import KDTree

import chla
from chla.flags import has
from chla.geography import WGS84, on_sphere, transformer


def cells_with_truth(maps: Path, truth: Path) -> pd.DataFrame:
    """Every mapped lake cell's layers, beside the true chlorophyll-a of the swath pixel nearest to it."""
    frames = []
    for path in sorted(maps.rglob("*.tif")):
        with rasterio.open(path) as raster:
            cells = pd.DataFrame(raster.read().reshape(raster.count, -1).T, columns=raster.descriptions).dropna()
            x, y = raster.transform @ (np.array(np.divmod(cells.index, raster.width))[::-1] + 0.5)
            position = on_sphere(*transformer(raster.crs.to_wkt(), WGS84).transform(x, y))
            field = xr.load_dataset(truth / raster.tags()["source"].replace(".SEN3", ".nc"))
        pixels = KDTree(on_sphere(field["longitude"].values.ravel(), field["latitude"].values.ravel()))
        frames.append(cells.assign(truth=field["chla"].values.ravel()[pixels.query(position)[1]]))
    return pd.concat(frames).dropna()


def summary(cells: pd.DataFrame) -> dict[str, float]:
    inside = cells["truth"].between(cells["chla_lower"], cells["chla_upper"])
    flag = cells["flag"].to_numpy(np.uint16)
    near_shore, unfamiliar = (has(flag, bit) for bit in (chla.Flag.NEAR_SHORE, chla.Flag.UNFAMILIAR_SPECTRUM))
    return {
        "coverage": inside.mean(),
        "offshore": inside[~near_shore].mean(),
        "near shore": inside[near_shore].mean(),
        "MdSA": np.expm1(np.log(cells["chla_median"] / cells["truth"]).abs().median()),
        "unfamiliar": unfamiliar.mean(),
        "their coverage": inside[unfamiliar].mean(),
    }


@click.command(help=__doc__)
@click.option("--first", default=0, help="The first simulation's seed. Seed 0 is sample_scenes.")
@click.option("--count", default=8, help="The number of simulations.")
def main(first: int, count: int) -> None:
    rows = {}
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as scratch:
            work = Path(scratch)
            chla.simulate(work / "in", chla.SimulationSettings(seed=seed))
            scenes, lakes = work / "in/scenes", work / "in/lakes.geojson"
            chla.match(work / "in/samples.csv", scenes, work / "matchups.csv", lakes)
            chla.calibrate(work / "matchups.csv", work / "model.safetensors", scenes, lakes)
            chla.map_scenes(scenes, out=work / "maps", model=work / "model.safetensors", lakes=lakes)
            rows[f"seed {seed}"] = summary(cells_with_truth(work / "maps", work / "in/truth"))
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print("Simulated lakes, in % (target for coverage: 85 to 95)")
    print((100 * table).round(1).to_string())


if __name__ == "__main__":
    main()

"""How often the 90% intervals of 40 beaches on the shoreline hold the simulated truth.

The simulations are those of `summary_coverage`. The truth is the mean of the water within 500 m of a beach, shore
pixels included. A false alarm is a chance of over a half of exceeding 12 mg m^-3 where the truth is under 6.
"""

import tempfile
from pathlib import Path

import click
import geopandas
import numpy as np
import pandas as pd
import shapely

import chla
from benchmarks.summary_coverage import prepare, simulation_options, true_pixels, true_series

BEACHES_PER_LAKE = 8


def beaches_of(folder: Path) -> pd.DataFrame:
    rows = []
    for lake in geopandas.read_file(folder / "lakes.geojson").itertuples():
        along = np.arange(BEACHES_PER_LAKE) / BEACHES_PER_LAKE
        points = shapely.line_interpolate_point(lake.geometry.exterior, along, normalized=True)
        rows += [(lake.name, f"{lake.name} {number}", point.x, point.y) for number, point in enumerate(points)]
    return pd.DataFrame(rows, columns=["lake", "site", "lon", "lat"])


def scored(folder: Path, model: str, truth: pd.DataFrame, scratch: Path) -> pd.DataFrame:
    """The beaches' rows that have an estimate, with how each fared."""
    chla.series(folder / model, scratch / "beaches.csv", folder / "lakes.geojson", beaches_of(folder))
    rows = pd.read_csv(scratch / "beaches.csv").dropna(subset=["site", "chla_median"]).merge(truth)
    cleanest = rows.groupby("lake")["truth"].median().idxmin()
    return rows.assign(
        is_cleanest=rows["lake"] == cleanest,
        covered=100 * rows["truth"].between(rows["chla_lower"], rows["chla_upper"]),
        ratio=rows["chla_median"] / rows["truth"],
        false_alarm=(rows["p_above_12"] > 0.5) & (rows["truth"] < 6),
    )


def summary(rows: pd.DataFrame) -> pd.Series:
    by_seed = rows.groupby("seed")["covered"].mean()
    return pd.Series(
        {
            "rows": len(rows),
            "coverage %": by_seed.mean(),
            "standard error": by_seed.sem(),
            "lowest seed": by_seed.min(),
            "highest seed": by_seed.max(),
            "estimate / truth": rows["ratio"].median(),
            "false alarms": rows["false_alarm"].sum(),
            "distance m": rows["distance_m"].median(),
        }
    )


@click.command(help=__doc__)
@simulation_options
def main(first: int, count: int, keep: Path | None, model: str) -> None:
    results = []
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as scratch:
            folder = (keep or Path(scratch)) / str(seed)
            prepare(folder, seed, model)
            truth = true_series(true_pixels(folder), beaches_of(folder))
            results.append(scored(folder, model, truth, Path(scratch)).assign(seed=seed))
    rows = pd.concat(results)
    table = pd.DataFrame({"all lakes": summary(rows), "the cleanest": summary(rows[rows["is_cleanest"]])})
    print(f"Simulated beaches (target: coverage of 85 to 95%)\n{table.round(2)}")


if __name__ == "__main__":
    main()

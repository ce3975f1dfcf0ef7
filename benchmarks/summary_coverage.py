"""How often the 90% intervals of lake means, site means and composites hold the simulated truth.

Each simulation is a season of 40 scenes over five lakes, mapped with a model calibrated on its samples, or with the
bundled model. Seeds under 30 were in view when the error model was set, so the check starts there. The
lakes of one simulation share their model, so each simulation counts as one measurement.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import pandas as pd
import rasterio
import xarray as xr
from scipy.spatial import KDTree

import chla
from chla.flags import has
from chla.geography import on_sphere
from chla.maps.stored import find_maps

SAMPLES = (100, 240, 40, 100)  # By seed, in turn.


def prepare(folder: Path, seed: int, model: str) -> None:
    """Simulate, and map into the subfolder that is named after the model, unless that has been done."""
    scenes, lakes, own_model = folder / "scenes", folder / "lakes.geojson", folder / "model.safetensors"
    if not folder.exists():
        sizes = {"scenes": 40, "rows": 90, "columns": 100, "samples": SAMPLES[seed % len(SAMPLES)]}
        chla.simulate(folder, chla.SimulationSettings(**sizes, cloud=0.3, seed=seed))
    if (folder / model).exists():
        return
    if model == "calibrated":
        chla.match(folder / "samples.csv", scenes, folder / "matchups.csv", lakes)
        chla.calibrate(folder / "matchups.csv", own_model, lakes=lakes)
    chla.map_scenes(scenes, folder / model, own_model if model == "calibrated" else None, lakes, workers=1)


def true_pixels(folder: Path) -> dict[str, pd.DataFrame]:
    """By date: every water pixel's position, chlorophyll-a, scum cover, lake and distance from its shore."""
    lakes, pixels = chla.read_lakes(folder / "lakes.geojson"), {}
    for path in sorted(folder.glob("truth/*.nc")):
        field = xr.load_dataset(path)
        water = field.to_dataframe().query("lake > 0").reset_index(drop=True)
        for number, own in water.groupby("lake"):
            water.loc[own.index, "shore"] = lakes[number - 1].shore_distance(own["longitude"], own["latitude"])
        pixels[field.attrs["start_time"][:10]] = water.assign(lake=[lakes[number - 1].name for number in water["lake"]])
    return pixels


def true_series(pixels: dict[str, pd.DataFrame], sites: pd.DataFrame) -> pd.DataFrame:
    """The mean of each lake's pixels over 300 m from its shore, and of those within 500 m of each site."""
    rows, places = [], on_sphere(sites["lon"], sites["lat"])
    for date, water in pixels.items():
        for lake, own in water.groupby("lake"):
            rows.append((lake, "", date, own["chla"][own["shore"] > 300].mean(), own["scum"].max()))
        around = KDTree(on_sphere(water["longitude"], water["latitude"])).query_ball_point(places, 500)
        for lake, site, near in zip(sites["lake"], sites["site"], around, strict=True):
            rows.append((lake, site, date, water["chla"].to_numpy()[near].mean(), np.nan))
    return pd.DataFrame(rows, columns=["lake", "site", "date", "truth", "scum"])


def series_with_truth(maps: Path, out: Path, truth: pd.DataFrame, period: str | None) -> pd.DataFrame:
    settings = chla.SeriesSettings(period=period)
    chla.series(maps, out, maps.parent / "lakes.geojson", None if period else out.with_name("sites.csv"), settings)
    rows = pd.read_csv(out, dtype={"site": str}).fillna({"site": ""})
    if not period:
        return rows.merge(truth, on=["lake", "site", "date"])
    lakes = truth[truth["site"] == ""]
    spans = zip(rows["lake"], rows["start"], rows["end"], strict=True)
    return rows.assign(
        truth=[lakes["truth"][(lakes["lake"] == lake) & lakes["date"].between(*span)].mean() for lake, *span in spans]
    )


def bloom_starts(maps: Path, out: Path, days: pd.DataFrame) -> pd.DataFrame:
    """For each lake with a true or a reported bloom, how many clear overpasses lie between the two starts.

    A true bloom is a mean above 24 mg m^-3, or scum. A start that is missing counts as infinitely far off.
    """
    chla.series(maps, out, maps.parent / "lakes.geojson", settings=chla.SeriesSettings(period="year"))
    reported = pd.read_csv(out, index_col="lake")["bloom_start"].dropna()
    rows = []
    for lake, own in days.groupby("lake"):
        clear = own["date"][own["status"].isin(["seen", "possible surface bloom"])]
        starts = [*own["date"][(own["truth"] > 24) | (own["scum"] > 0)][:1], *reported[reported.index == lake]]
        if starts:
            rows.append((lake, np.ptp(clear.searchsorted(starts)) if len(starts) == 2 else np.inf))
    return pd.DataFrame(rows, columns=["lake", "off_by"])


def composites_with_truth(maps: Path, out: Path, pixels: dict[str, pd.DataFrame], period: str) -> pd.DataFrame:
    """Each cell beside the mean, over all the period's overpasses, of the true pixel nearest to it."""
    chla.composite(maps, out, chla.CompositeSettings(period=period))
    trees = {date: KDTree(on_sphere(water["longitude"], water["latitude"])) for date, water in pixels.items()}
    frames = []
    for stored in find_maps([out], with_composites=True)[0]:
        with rasterio.open(stored.path) as raster:
            cells = pd.DataFrame(raster.read().reshape(raster.count, -1).T, columns=raster.descriptions)
        cells = cells[["chla_median", "chla_lower", "chla_upper", "flag"]].dropna()
        rows, columns = map(np.arange, stored.grid.shape)
        positions = on_sphere(*stored.grid.degrees(rows, columns)).reshape(-1, 3)[cells.index]
        dates = [date for date in pixels if stored["time_coverage_start"] < f"{date}T10" < stored["time_coverage_end"]]
        truths = [pixels[date]["chla"].to_numpy()[trees[date].query(positions)[1]] for date in dates]
        frames.append(cells.assign(truth=np.mean(truths, axis=0)))
    return pd.concat(frames)


def checks(folder: Path, model: str, scratch: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    sites = pd.read_csv(folder / "samples.csv").drop_duplicates("site").groupby("lake").head(1)
    sites[["site", "lat", "lon"]].to_csv(scratch / "sites.csv", index=False)
    pixels, maps, out = true_pixels(folder), folder / model, scratch / "series.csv"
    truth = true_series(pixels, sites)
    rows = series_with_truth(maps, out, truth, None)
    lakes = rows[rows["site"] == ""]
    yield "lake means", lakes
    yield "  under 60% seen", lakes[lakes["share_seen"] < 0.6]
    yield "  possible bloom", lakes[lakes["bloom_area_km2"] > 0]
    yield "bloom starts", bloom_starts(maps, out, lakes)
    yield "site means", rows[rows["site"] != ""]
    for period in "month", "season":
        yield f"lake means by {period}", series_with_truth(maps, out, truth, period)
    for period in "ten-days", "month", "season":
        cells = composites_with_truth(maps, scratch / period, pixels, period)
        yield f"composite cells, {period}", cells
    by_shore = has(cells["flag"].to_numpy(np.uint32), chla.Flag.NEAR_SHORE)
    yield "  ever near the shore", cells[by_shore]
    yield "  the rest", cells[~by_shore]


def simulation_options(command):
    """Which simulations to `prepare`, where, and with which model."""
    options = [
        click.option("--first", default=30, help="The first simulation's seed."),
        click.option("--count", default=8, help="The number of simulations."),
        click.option("--keep", type=click.Path(path_type=Path), help="A folder that keeps the simulations and maps."),
        click.option("--model", type=click.Choice(["calibrated", "bundled"]), default="calibrated"),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command(help=__doc__)
@simulation_options
def main(first: int, count: int, keep: Path | None, model: str) -> None:
    coverage, sizes, lakes, starts = defaultdict(dict), defaultdict(int), [], []
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as scratch:
            prepare(folder := (keep or Path(scratch)) / str(seed), seed, model)
            results = dict(checks(folder, model, Path(scratch)))
        lakes.append(results["lake means"])
        starts += results.pop("bloom starts")["off_by"].tolist()
        for name, rows in results.items():
            rows = rows.dropna(subset=["chla_median", "truth"])
            coverage[name][seed] = rows["truth"].between(rows["chla_lower"], rows["chla_upper"]).mean()
            sizes[name] += len(rows)
    table = 100 * pd.DataFrame(coverage).T
    print("Simulated lakes: coverage of the 90% interval in %, by seed (target: 85 to 95)")
    print(
        table.assign(mean=table.mean(axis=1), standard_error=table.sem(axis=1), rows=pd.Series(sizes))
        .round(1)
        .to_string()
    )
    days = pd.concat(lakes)
    scum = pd.cut(days["scum"], [-1, 0, 0.4, 1], labels=["none", "thin", "over 40% of a pixel"])
    print(f"\nLake days by true scum cover, and what the series says\n{pd.crosstab(scum, days['status'])}")
    print(f"\nBloom starts within one clear overpass: {sum(off <= 1 for off in starts)} of {len(starts)} (target: 80%)")


if __name__ == "__main__":
    main()

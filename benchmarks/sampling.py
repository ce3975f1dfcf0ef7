"""Whether choosing where to sample next beats sampling at random, on simulated lakes.

A programme has some samples at random places, and adds as many again. It chooses each place, but not the day or the
water that it will find. The chosen places are those that most reduce the calibration's variance over the lakes' pixels.
The rivals are random places anywhere, and a random place in each lake in turn.
"""

import tempfile
from pathlib import Path

import click
import numpy as np
import pandas as pd
import torch
import xarray as xr

import chla
from chla.bands import MODEL_BANDS
from chla.geography import on_sphere
from chla.model.correction import Correction
from chla.model.features import as_columns
from chla.model.network import Reading
from chla.training import regression
from chla.training.labels import Observations

BANDS = list(MODEL_BANDS)
PLACE_M, LAB_ERROR = 900, 0.1


def lake_pixels(folder: Path) -> pd.DataFrame:
    """Every clear lake pixel's Rrs, true ln(chl), lake and place. `offshore` ones could be matchups."""
    frames = []
    for path in sorted((folder / "scenes").iterdir()):
        scene, truth = chla.open_scene(path), xr.load_dataset(folder / "truth" / f"{path.stem}.nc")["chla"].values
        lon, lat, rrs = scene["longitude"].values, scene["latitude"].values, scene["Rrs"].sel(band=BANDS).values
        for number, lake in enumerate(chla.read_lakes(folder / "lakes.geojson")):
            rows = (scene["flag"].values < 128) & np.isfinite(truth) & lake.contains(lon, lat)
            place = np.rint(on_sphere(lon[rows], lat[rows]) / PLACE_M) @ [1, 1e5, 1e10]
            offshore = lake.shore_distance(lon[rows], lat[rows]) >= 300
            frame = pd.DataFrame(rrs[:, rows].T, columns=BANDS)
            frames.append(frame.assign(y=np.log(truth[rows]), lake=number, place=place, offshore=offshore))
    return pd.concat(frames, ignore_index=True)


def most_informative(pixels: pd.DataFrame, reading: Reading, sampled: np.ndarray, rng: np.random.Generator) -> list:
    """Places, each the best given those before it, under the regression's prior."""
    basis = regression.fit_basis(reading.take(torch.as_tensor(rng.choice(len(pixels), 2000))), rng)
    (change, kind), lakes = regression.independent_terms(basis), pd.get_dummies(pixels["lake"], dtype=float)
    terms = regression.terms_of(basis, reading) @ change.T * regression.WIDTHS[kind]
    x = np.column_stack([terms, regression.LAKE_WIDTH * lakes]).astype(np.float32)
    noise, demand = 0.3**2, x.T @ x / len(x)
    precision, places = np.eye(x.shape[1]) + x[sampled].T @ x[sampled] / noise, []
    place, x = pixels["place"][pixels["offshore"]].to_numpy(), x[pixels["offshore"]]
    for _ in sampled:
        reach = x @ np.linalg.inv(precision).astype(np.float32)
        gain = ((reach @ demand) * reach).sum(1) / (noise + (reach * x).sum(1))
        by_place = pd.Series(gain).groupby(place).agg(["mean", "size"])
        places.append(by_place["mean"][by_place["size"] >= 20].drop(places, errors="ignore").idxmax())
        precision += x[place == places[-1]].T @ x[place == places[-1]] / (place == places[-1]).sum() / noise
    return places


def map_error(pixels: pd.DataFrame, reading: Reading, rows: np.ndarray, rng: np.random.Generator) -> float:
    """RMSE of ln(chl) over all lake pixels, after calibrating on these."""
    lakes, each = pixels["lake"].to_numpy(), np.arange(len(rows))
    y = pixels["y"].to_numpy()[rows] + rng.normal(0, LAB_ERROR, len(rows))
    labels = Observations(pixels[BANDS].to_numpy()[rows], y, each < 0, each, lakes[rows], lakes[rows], each)
    basis = regression.fit_basis(seen := reading.take(torch.as_tensor(rows)), rng)
    correction = Correction(MODEL_BANDS, None, basis, regression.fit_posterior(basis, seen, labels, lakes.max() + 1))
    median = correction.unchecked(as_columns(pixels[BANDS].to_numpy()), reading, torch.tensor(lakes))[0].log_median
    return float(np.sqrt(np.mean((median.numpy() - pixels["y"]) ** 2)))


@click.command(help=__doc__)
@click.option("--simulations", default=4)
@click.option("--draws", default=12, help="Of the first samples, in each simulation.")
def main(simulations: int, draws: int) -> None:
    torch.set_num_threads(1)
    retriever, results = chla.load_model(device="cpu").satellite.at(MODEL_BANDS), []
    for seed in range(simulations):
        with tempfile.TemporaryDirectory() as scratch:
            chla.simulate(Path(scratch, "in"), chla.SimulationSettings(seed=seed, samples=0))
            pixels = lake_pixels(Path(scratch, "in"))
        reading, rng = retriever(as_columns(pixels[BANDS].to_numpy())), np.random.default_rng(seed)
        open_water = pixels[pixels["offshore"]]
        for count in [10, 30] * draws:
            first = rng.choice(open_water.index, count)
            places = most_informative(pixels, reading, first, rng)
            chosen = [rng.choice(open_water.index[open_water["place"] == place]) for place in places]
            lakes = open_water["lake"].unique()
            in_turn = [
                rng.choice(open_water.index[open_water["lake"] == lake])
                for lake in np.resize(rng.permutation(lakes), count)
            ]
            added = {"chosen": chosen, "random": rng.choice(open_water.index, count), "lakes in turn": in_turn}
            errors = {name: map_error(pixels, reading, np.r_[first, rows], rng) for name, rows in added.items()}
            gains = {f"{name} - chosen": errors[name] - errors["chosen"] for name in ("random", "lakes in turn")}
            results.append({"samples added": count, **errors, **gains})
    print("Simulated lakes: RMSE of ln(chl) over all lake pixels, and its standard error")
    print(pd.DataFrame(results).groupby("samples added").agg(["mean", "sem"]).round(4).to_string())


if __name__ == "__main__":
    main()

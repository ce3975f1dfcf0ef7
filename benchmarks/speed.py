"""Speed and memory on a simulated full frame, as ratios within one run. Takes about five minutes, and needs Linux."""

import tempfile
from functools import partial
from pathlib import Path

import click
import geopandas
import numpy as np
import torch
from scipy.special import ndtr

import chla
from benchmarks.rivals import TenNetworks, bare_read_and_write, bare_write_by_chla
from benchmarks.timing import command, seconds
from chla.bands import rrs_names
from chla.density.distributions import GaussianMixture
from chla.model.features import as_columns

FRAME = chla.SimulationSettings(
    scenes=1, rows=4091, columns=4865, sea=0.44, cloud=0.2, lake_size_km=20, samples=0, seed=11
)
SMALL_SCENE = min((Path(__file__).parents[1] / "sample_scenes/scenes").iterdir())
CONFIGS = {1: "quickstart.toml", 2: "regional_calibration.toml"}


def spectra_to_layers(model: chla.Model, rrs: np.ndarray) -> None:
    rival, few, models = TenNetworks(rrs.shape[1]), rrs[:100_000], {"bundled": chla.load_model(), "calibrated": model}
    theirs, ours = 0.0, dict.fromkeys(models, 0.0)
    for batch in (1024, 4096, 16384) * 2:  # In turns, so that a busy spell of the machine hits all.
        theirs = max(theirs, len(few) / seconds(partial(rival.quantiles, few, batch), 1))
        for name, each in models.items():
            ours[name] = max(ours[name], len(rrs) / seconds(partial(each.predict_spectra, rrs, "simulated"), 1))
    print(f"Spectra to layers: ten networks, {theirs / 1e6:.3f} million a second.")
    for name, rate in ours.items():
        print(f"  The {name} model: {rate / 1e6:.2f}, or {rate / theirs:.1f} times as fast (target: 50)")

    network = model.networks.satellite.sized()
    retriever = network.at(rrs_names(model.card.bands))
    spectra = as_columns(few)
    weight, mean, scale = map(torch.tensor, retriever.ensemble.mixture(retriever.read(spectra)))
    mixture = GaussianMixture(weight.log(), mean, scale)
    fast = retriever(spectra).distribution
    levels = [0.05, 0.5, 0.95]
    exact = mixture.quantile(torch.tensor(levels)[:, None]).numpy()
    error = np.abs(fast.quantile(levels) / np.exp(network.log_chla_mean + network.log_chla_deviation * exact) - 1)
    print(f"  {(error <= 0.05).mean():.3%} of medians and bounds within 5% of exact ones (target: 99%)")
    print(f"  99% are within {np.quantile(error, 0.99):.2%}")
    limits = fast.log_median + np.linspace(-1, 1, 9)[:, None]
    below = mixture.cdf(torch.tensor((limits - network.log_chla_mean) / network.log_chla_deviation)).numpy()
    gap = np.abs(ndtr(fast.score(limits)) - below)
    print(f"  99% of probabilities near the median are within {np.quantile(gap, 0.99):.3f} of the mixture's")


def calibration(work: Path, product: Path, level: int) -> None:
    chla.simulate(work / "matched", chla.SimulationSettings(samples=450, level=level))
    inputs, table = work / "matched", work / "300.csv"
    chla.match(inputs / "samples.csv", inputs / "scenes", table, inputs / "lakes.geojson")
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:301]))
    options = "--unlabelled", product, "--max-pixels", 1_000_000, "--out", work / "300.safetensors"
    print(f"300 matchups and a million pixels: {command('calibrate', table, *options)[0]:.0f} s (target: under 120)")


def frame_to_maps(work: Path, product: Path, repeats: int) -> None:
    def new() -> Path:  # A folder that has the map already would be skipped.
        return Path(tempfile.mkdtemp(dir=work))

    ratios, own_ratios, peaks, gains = [], [], [], []
    for _ in range(repeats):  # In turns, so that a busy spell of the machine hits all.
        whole, peak = command("map", product, "--out", out := new())
        reading, writing = bare_read_and_write(product, next(out.glob("*.tif")), out / "bare.tif")
        own_writing = bare_write_by_chla(next(out.glob("2*.tif")), out / "own.tif")
        on_one_core, _ = command("map", product, "--out", new(), cores=1)
        start_up, _ = command("map", SMALL_SCENE, "--out", new())
        print(f"chla map of the frame: {whole:.1f} s, or {on_one_core:.1f} on one core; start-up {start_up:.1f}.")
        print(
            f"  Bare read {reading:.1f} s; bare write {writing:.1f} s by GDAL, or {own_writing:.1f} by chla's writer."
        )
        ratios.append(whole / (reading + writing))
        own_ratios.append(whole / (reading + own_writing))
        gains.append((on_one_core - start_up) / (whole - start_up))
        peaks.append(peak)
    figures = {
        "Times the bare cost (target: 1.2 at Level 2, 1.3 at Level 1)": ratios,
        "The same, if chla's writer does the bare write": own_ratios,
        "Two cores against one, start-up aside (target: 1.8)": gains,
        "Peak GiB (target: 1)": peaks,
    }
    for title, values in figures.items():
        print(f"{title}: {np.median(values):.2f}, from {min(values):.2f} to {max(values):.2f}")

    model, outline = chla.load_model(), work / "lake.geojson"
    geopandas.read_file(product.parents[1] / "lakes.geojson").head(1).to_file(outline)
    whole = seconds(lambda: chla.map_scenes(product, out=new(), model=model), 2)
    lake = seconds(lambda: chla.map_scenes(product, out=new(), model=model, lakes=outline))
    print(f"Through the Python API: the frame {whole:.1f} s, one 20 km lake {lake:.2f} s.")
    print(f"  {lake / whole:.2f} of the frame's time (target: under 0.2)")


@click.command(help=__doc__)
@click.option("--work", type=click.Path(path_type=Path), help="Keep the simulated inputs here, and reuse them.")
@click.option("--level", type=click.IntRange(1, 2), default=2, help="Of the frame.")
@click.option("--repeats", default=3, help="Of the frame's map.")
def main(work: Path | None, level: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        work = work or Path(scratch)
        frame = work / f"level_{level}"
        if not frame.exists():
            chla.simulate(frame, FRAME.model_copy(update={"level": level}))
        config = Path(__file__).parents[1] / "configs" / CONFIGS[level]
        fresh = Path(scratch, "calibrated")
        print(f"{config.name}: {command('run', config, '--out', fresh)[0]:.0f} s (target: under 60)")
        product, model_path = next((frame / "scenes").iterdir()), fresh / "model.safetensors"
        if level == 2:
            spectra = chla.pixel_matrix([chla.open_scene(product)], max_pixels=2_000_000)
            spectra_to_layers(chla.load_model(model_path), spectra)
        calibration(Path(scratch), product, level)
        frame_to_maps(Path(scratch), product, repeats)


if __name__ == "__main__":
    main()

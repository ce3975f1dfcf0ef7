"""Pixels a second from spectra on the host to layers on the host, and how far a GPU's values are from the CPU's."""

from functools import partial
from pathlib import Path

import click
import numpy as np
import torch

import chla
from benchmarks.timing import seconds
from chla.density import resolve_device

_SCENES = Path(__file__).parents[1] / "sample_scenes/scenes"


@click.command(help=__doc__)
@click.option("--model", "path", type=click.Path(path_type=Path), help="Default: the bundled global model.")
@click.option("--device", default="auto", show_default=True)
@click.option("--pixels", type=int, help="Default: 256 million on a GPU, which needs 24 GiB, and 2 million on a CPU.")
def main(path: Path | None, device: str, pixels: int | None) -> None:
    place = resolve_device(device)
    model, on_gpu = chla.load_model(path, device), place.type == "cuda"
    distinct = chla.pixel_matrix(map(chla.open_scene, sorted(_SCENES.iterdir())), model.card.bands)
    rrs = np.resize(distinct, (pixels or (256_000_000 if on_gpu else 2_000_000), distinct.shape[1]))

    print(f"{torch.cuda.get_device_name(place) if on_gpu else 'CPU'}, million pixels a second (goal on an H100: 400):")
    for count in len(rrs), len(rrs) // 4, len(rrs) // 16:
        took = seconds(partial(model.predict_spectra, rrs[:count], "simulated"))  # The least of three: no warm-up.
        print(f"  {count / took / 1e6:.1f} for {count / 1e6:g} million pixels")
    if on_gpu:
        ours = model.predict_spectra(distinct, "simulated")
        theirs = chla.load_model(path, "cpu").predict_spectra(distinct, "simulated")
        # A probability near zero has no meaningful relative error.
        error = ((ours - theirs).abs() / theirs.abs().clip(lower=0.01)).drop(columns="flag").to_numpy()
        print(f"  {(error <= 1e-3).mean():.4%} of values are within 0.1% of the CPU's; the worst is {error.max():.3%}")
        print(f"  {(ours['flag'] != theirs['flag']).sum():,} of {len(ours):,} flags differ")


if __name__ == "__main__":
    main()

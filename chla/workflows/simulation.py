"""Simulated data to try chla on."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from chla.errors import ChlaError
from chla.files import staged
from chla.outcome import Outcome
from chla.progress import track
from chla.settings import SimulationSettings
from chla.simulation.level_1 import write_level_1
from chla.simulation.level_2 import write_level_2
from chla.simulation.orbit import plan_overpasses
from chla.simulation.product import SimulatedProduct
from chla.simulation.region import SimulatedRegion
from chla.simulation.scene import Scene, Strip
from chla.simulation.truth import write_lakes, write_samples, write_truth

_README = """\
# Simulated data

Everything in this folder is simulated: no satellite saw these lakes and nobody sampled them.
`chla simulate` wrote it, with the settings below.

| Path | Content |
|---|---|
| `scenes/` | Simulated OLCI Level-{level} products |
| `samples.csv` | Simulated water samples, `chla` in mg m-3 |
| `lakes.geojson` | Outlines of the simulated lakes |
| `truth/` | The chlorophyll-a field from which each scene was made |

| Setting | Value |
|---|---|
"""


def simulate(out: str | Path, settings: SimulationSettings | None = None) -> Outcome:
    """Write simulated scenes, samples, lake outlines and the true field into the new or empty folder `out`."""
    out = Path(out)
    settings = settings or SimulationSettings()
    try:
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise ChlaError(f"{out}: exists and is not an empty folder. Choose a new folder, or empty this one.")
    except OSError as error:
        raise ChlaError(f"{out}: cannot be read ({error.strerror}). Choose another folder.") from error
    # With separate streams, asking for more samples changes no scene.
    orbits, ground, fieldwork, weather = np.random.default_rng(settings.seed).spawn(4)
    overpasses = plan_overpasses(settings, orbits)
    swaths = [overpass.swath for overpass in overpasses]
    region = SimulatedRegion(settings, swaths, ground)
    write_images = write_level_1 if settings.level == 1 else write_level_2
    with staged(out.resolve()) as folder, ExitStack() as closers:
        for overpass in track(overpasses, "Simulating scenes"):
            product = SimulatedProduct(folder / "scenes", overpass, settings, closers)
            scene = Scene(region, overpass, weather.spawn(1)[0])
            for rows in track(scene.rows_of_strips(), f"{product.start:%Y-%m-%d}"):
                strip = Strip(region, scene.swath, rows)
                write_images(product, scene, strip)
                write_truth(folder / "truth", product, scene, strip)
            product.complete()
        write_samples(folder / "samples.csv", region, swaths, settings.samples, fieldwork)
        write_lakes(folder / "lakes.geojson", region)
        chosen = "".join(f"| {name} | {value} |\n" for name, value in settings if value is not None)
        (folder / "README.md").write_text(_README.format(level=settings.level) + chosen, encoding="utf-8")
    files = sorted(path for path in out.rglob("*") if path.is_file())
    return Outcome(files, [f"Simulated scenes, samples, outlines and true field: {out}"])

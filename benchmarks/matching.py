"""How the cost of `chla match` grows with the sheet: python -m benchmarks.matching

The scenes are small and simulated. Every sample has a position of its own, so none shares work with another.
"""

import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import chla
from chla.scenes import find, product

SCENES = 200
SIZES = (10_000, 100_000)


def write_sheet(simulated: pd.DataFrame, size: int, path: Path) -> None:
    """The simulated samples, drawn again and again with small changes of place and time."""
    rng = np.random.default_rng(0)
    rows = simulated.sample(size, replace=True, random_state=rng)
    times = pd.to_datetime(rows["time"]) + pd.to_timedelta(rng.integers(-3600, 3600, size), "s")
    shifted = {name: (rows[name] + rng.normal(0, 0.001, size)).round(6) for name in ("lat", "lon")}
    rows.assign(sample_id=np.arange(size), time=times, **shifted).to_csv(path, index=False)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "simulated"
        chla.simulate(folder, chla.SimulationSettings(scenes=SCENES, rows=32, columns=32, lakes=1, samples=2000))
        seconds = []
        for size in SIZES:
            write_sheet(pd.read_csv(folder / "samples.csv"), size, folder / "sheet.csv")
            with (
                mock.patch.object(find, "scenes_at", wraps=find.scenes_at) as opened,
                mock.patch.object(product.Product, "open", side_effect=AssertionError("opened again")),
            ):
                start = time.process_time()
                chla.match(folder / "sheet.csv", folder / "scenes", folder / "matchups.csv", folder / "lakes.geojson")
                seconds.append(time.process_time() - start)
            most = max(Counter(call.args[0] for call in opened.call_args_list).values())
            matched = len(pd.read_csv(folder / "matchups.csv"))
            print(
                f"{size:,} samples, {matched:,} matched: {seconds[-1]:.1f} s of CPU; most openings of a scene: {most}"
            )
        print(f"Ratio: {seconds[1] / seconds[0]:.1f}")


if __name__ == "__main__":
    main()

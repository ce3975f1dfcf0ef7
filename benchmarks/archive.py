"""Simulate an agency's archive: districts of five lakes, each seen by 50 small scenes in one season.

python -m benchmarks.archive OUT [--districts 10] [--first-seed 100]
"""

import argparse
import json
import tempfile
from pathlib import Path

import pandas as pd

from chla import SimulationSettings, simulate

SCENES_PER_DISTRICT = 50
_DEGREES_APART = 9  # No two districts then share an overpass.


def make_archive(out: Path, districts: int = 10, first_seed: int = 100) -> None:
    """Write what `chla simulate` writes. Lake A of the third district is 'Simulated Lake A3'."""
    features, samples = [], []
    for name in "scenes", "truth":
        (out / name).mkdir(parents=True)
    for number in range(1, districts + 1):
        settings = SimulationSettings(
            scenes=SCENES_PER_DISTRICT,
            rows=90,
            columns=100,
            samples=100,
            cloud=0.3,
            longitude=-40 + _DEGREES_APART * number,
            seed=first_seed + number - 1,
        )
        with tempfile.TemporaryDirectory(dir=out) as scratch:
            district = Path(scratch, "district")
            simulate(district, settings)
            for path in [*district.glob("scenes/*"), *district.glob("truth/*")]:
                path.rename(out / path.relative_to(district))
            for feature in json.loads((district / "lakes.geojson").read_text())["features"]:
                features.append(feature | {"properties": {"name": f"{feature['properties']['name']}{number}"}})
            sheet = pd.read_csv(district / "samples.csv", dtype=str)
            sheet["lake"] += str(number)
            sheet[["sample_id", "site"]] += f"-{number}"
            samples.append(sheet)
    (out / "lakes.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    pd.concat(samples).to_csv(out / "samples.csv", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--districts", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    make_archive(**vars(parser.parse_args()))

"""How much one label that is wrong by a factor of 1000 widens the default WMDN's 95% intervals, at 100 labels.

Labels are given in their own units, as a user would give them. Widths are measured at unlabelled rows.

Usage: python -m benchmarks.wrong_label DATA_FOLDER [FIRST_SEED] [SEEDS]
"""

import sys
import warnings
from pathlib import Path

import numpy as np

from chla.benchmark.datasets import read_arrays
from chla.benchmark.protocol import BenchmarkTrial
from chla.density import WMDN, fit_together, torch_on_one_thread

LOGARITHMIC_TARGETS = {"chlorophyll_simulated", "elevators", "protein"}
FACTORS = (1, 1000, 0.001)


def main(folder: Path, first_seed: int = 0, seeds: int = 3) -> None:
    for path in sorted(folder.glob("*.npz")):
        dataset = read_arrays(path)
        trial = BenchmarkTrial("main", dataset, 100, "wmdn")
        models = []
        arguments = []
        for seed in range(first_seed, first_seed + seeds):
            split = trial.split(seed)
            for factor in FACTORS:
                y = dataset.y[split["labelled"]]
                y[0] = y[0] + np.log(factor) if dataset.name in LOGARITHMIC_TARGETS else y[0] * factor
                validation = dataset.X[split["validation"]], dataset.y[split["validation"]]
                rows = {"X": dataset.X[split["labelled"]], "X_unlabelled": dataset.X[split["unlabelled"]]}
                arguments.append(rows | {"y": y, "validation": validation})
                models.append(WMDN(seed=seed, device="cpu"))
        fit_together(models, arguments)
        widths = []
        for model, rows in zip(models, arguments, strict=True):
            lower, upper = model.predict_distribution(rows["X_unlabelled"][:500]).quantile([0.025, 0.975])
            widths.append(np.mean(upper - lower))
        by_seed = np.reshape(widths, (seeds, len(FACTORS)))
        too_large, too_small = (by_seed[:, 1:] / by_seed[:, :1] - 1).T
        print(
            f"{dataset.name}: too large {too_large.mean():+.1%} (worst seed {too_large.max():+.1%}), "
            f"too small {too_small.mean():+.1%} (worst seed {too_small.max():+.1%})",
            flush=True,
        )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".* is left out")
    with torch_on_one_thread():
        main(Path(sys.argv[1]), *map(int, sys.argv[2:]))

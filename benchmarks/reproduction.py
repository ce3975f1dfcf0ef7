"""The paper preset at one fixed setting, in the cells where the tuned one strays from the published NLL.

The MDN is quick, so it is also run on all the paper's 50 seeds.

Usage: python -m benchmarks.reproduction DATA_FOLDER SUMMARY_CSV
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from chla.benchmark.datasets import read_arrays
from chla.benchmark.protocol import METHODS, BenchmarkTrial, mean_nll
from chla.density import fit_together
from chla.report.benchmark import is_reproduced

# With the preset's gamma of 1, this is the setting of the one run that the authors give with their program.
LEARNING_RATE = 1e-4


def main(folder: Path, summary: Path) -> None:
    cells = pd.read_csv(summary).query("metric == 'nll' and method in ('mdn-paper', 'wmdn-paper')")
    cells = cells.dropna(subset="published")
    for cell in cells[~is_reproduced(cells)].itertuples():
        trial = BenchmarkTrial("main", read_arrays(folder / f"{cell.dataset}.npz"), cell.labels, cell.method)
        seeds = range(50 if cell.method == "mdn-paper" else cell.seeds)
        models = [METHODS[cell.method].make().set_params(learning_rate=LEARNING_RATE, seed=seed) for seed in seeds]
        fit_together(models, [trial.fit_arguments(seed) for seed in seeds])
        X, y = trial.dataset.standardised(trial.split(0)["test"])
        nll = [mean_nll(model.predict_distribution(X).log_prob(y)) for model in models]
        print(
            f"{cell.method} {cell.dataset} {cell.labels}: published {cell.published:.2f}, "
            f"tuned {cell.mean:.2f} ({cell.tuned}), fixed {np.mean(nll[: cell.seeds]):.2f}, "
            f"on {len(nll)} seeds {np.mean(nll):.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

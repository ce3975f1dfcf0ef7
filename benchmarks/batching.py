"""Throughput of supervised fits made together, over that of the same fits made one at a time.

Also the time of the benchmark's Gaussian process against scikit-learn's.

Usage: python -m benchmarks.batching
"""

import time

from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

from chla.benchmark.protocol import GaussianProcess
from chla.density import MDN, MixtureSimulator, fit_together, torch_on_one_thread

# Preset -> seeds, and the settings tried with each.
CASES = {
    "paper": (10, [{"learning_rate": rate} for rate in (1e-4, 3e-4, 1e-3, 3e-3, 1e-2)]),
    "single": (10, [{"weight_decay": decay} for decay in (0.03, 0.1, 0.3, 1, 3)]),
    "default": (10, [{}]),
}


def main() -> None:
    simulator = MixtureSimulator(12)
    for preset, (seeds, grid) in CASES.items():
        runs = [(seed, settings) for seed in range(seeds) for settings in grid]
        estimators = [MDN.preset(preset, seed=seed, device="cpu", **settings) for seed, settings in runs]
        data = [
            dict(zip("Xy", simulator.sample(300, seed), strict=True), validation=simulator.sample(1000, 1000 + seed))
            for seed, _ in runs
        ]
        start = time.process_time()
        for estimator, arguments in zip(estimators, data, strict=True):
            estimator.fit(**arguments)
        middle = time.process_time()
        fit_together(estimators, data)
        alone, together = middle - start, time.process_time() - middle
        print(
            f"{preset}: {len(runs)} fits take {alone:.1f} s alone, {together:.1f} s together: {alone / together:.1f}x"
        )


def gaussian_processes() -> None:
    X, y = MixtureSimulator(20).sample(1000)
    kernel = 1.0 * Matern([20**0.5] * 20, nu=2.5) + WhiteKernel(0.1)
    for process in GaussianProcess(), GaussianProcessRegressor(kernel, normalize_y=True):
        start = time.process_time()
        process.fit(X, y)
        print(f"{type(process).__name__}: {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    with torch_on_one_thread():
        main()
        gaussian_processes()

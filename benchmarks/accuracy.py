"""What calibration gains on real matchups, beside rivals that get the same rows, inputs and knowledge of the lake.

MATCHUPS is a CSV with the columns lake, sample_id, lat, lon and chla. Each fold is calibrated as a table of its own, so
the rows that are scored take part in no training and no choice. Needs scikit-learn.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
import pandas as pd
import torch
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.linear_model import RidgeCV

import chla
from chla.arrays import grouped_folds
from chla.model.features import as_columns
from chla.spectra import read_spectra
from chla.training.calibrate import calibrate_model
from chla.training.finetune import adapt
from chla.training.labels import Labels, labels_of
from chla.training.scores import GLOBAL_MODEL, rival_errors, standard_errors_ahead
from chla.training.unlabelled import Adaptation, table_pixels

FOLDS = 5
SAMPLE_COUNTS = (5, 10, 30, 100)


@dataclass(frozen=True)
class Trials:
    """Calibrations on parts of a table, all of whose rows must be usable."""

    start: chla.Model
    table: pd.DataFrame
    labels: Labels

    def calibrated(self, table: pd.DataFrame, seed: int = 0, pixels: Adaptation | None = None) -> chla.Model:
        settings = chla.CalibrationSettings(processor=self.labels.processor, seed=seed)
        return calibrate_model(
            self.start, labels_of([read_spectra(table)], settings), settings, pixels, scored=False
        ).model

    def gaps(self, model: chla.Model, rows: np.ndarray, drop: str = "none") -> np.ndarray:
        """ln(bound / measured) of the lower bound, median and upper bound that `chla predict` gives; (3, rows)."""
        part = self.table.iloc[rows]
        inputs = part[[name for name in self.labels.inputs if not name.startswith(drop)]]
        result = model.predict_spectra(
            inputs, self.labels.processor, lake=part["lake"], longitude=part["lon"], latitude=part["lat"]
        )
        return np.log(result[["chla_lower", "chla_median", "chla_upper"]].to_numpy(float).T / part["chla"].to_numpy())

    def learned_rivals(self, training: np.ndarray, test: np.ndarray, knows_lakes: bool) -> dict[str, np.ndarray]:
        """ln(estimate / measured) by regressions on chla's own features, its global estimate, and perhaps the lake."""
        rows = self.labels.rows
        reading = self.start.networks.at(self.labels.inputs, self.labels.processor)(as_columns(rows.inputs))
        median = reading.distribution.log_median.astype(float)
        features = reading.features.T.astype(float)
        features /= np.sqrt(features[training].var(0).sum())
        lakes = np.eye(rows.lakes.max() + 1)[rows.lakes] * knows_lakes
        x = np.column_stack([features, median / 1.5, lakes / 2])
        error = rows.log_chla - median
        shares = rows.shares[training]

        # Rows of one sample share a label, so the Gaussian process gets their mean.
        seen = rows.take(training)
        kernel = 0.5 * RBF(2.0) + 0.1 * RBF(0.5) + WhiteKernel(0.3)
        process = GaussianProcessRegressor(kernel).fit(seen.by_sample(x[training]), seen.by_sample(error[training]))
        ridge = RidgeCV(np.logspace(-1, 2, 10)).fit(x[training], error[training], shares)
        trees = ExtraTreesRegressor(100, min_samples_leaf=2, max_features=0.5, random_state=0)
        trees.fit(x[training], rows.log_chla[training], shares)
        ridge_and_trees = (ridge.predict(x[test]) + trees.predict(x[test]) - median[test]) / 2
        return {
            "Gaussian process": process.predict(x[test]) - error[test],
            "Mean of a ridge and extra trees": ridge_and_trees - error[test],
        }


class Tally:
    """Each method's ln(bound / measured) for every row and repeat."""

    def __init__(self, labels: Labels, groups: np.ndarray, repeats: int) -> None:
        self._log_chla = labels.rows.log_chla
        self._groups = groups
        self._gaps: dict[str, np.ndarray] = defaultdict(lambda: np.full((3, repeats, len(groups)), np.nan))

    def add(self, repeat: int, rows: np.ndarray, gaps: dict[str, np.ndarray]) -> None:
        """From gaps of shape (3, rows), or (rows,) for a method that has no interval."""
        for name, values in gaps.items():
            self._gaps[name][slice(None) if values.ndim == 2 else 1, repeat, rows] = values

    def show(self, title: str, baseline: str) -> None:
        """Scored apart from chla's own code, so that each checks the other. Leads are in standard errors."""
        theirs = self._gaps[baseline][1]
        table = {}
        for name, (lower, error, upper) in self._gaps.items():
            is_inside = np.where(np.isnan(lower), np.nan, (lower <= 0) & (upper >= 0))
            estimates = error + self._log_chla
            low, high = np.nanquantile(estimates, [1 / 3, 2 / 3])
            table[name] = {
                "MdSA %": 100 * np.expm1(np.nanmedian(np.abs(error), 1)).mean(),
                "RMSE": np.sqrt(np.nanmean(error**2, 1)).mean(),
                "MdSA lead": self._median_lead(error, theirs),
                "RMSE lead": standard_errors_ahead((theirs**2 - error**2).mean(0), self._groups),
                "coverage %": 100 * is_inside.mean(),
                "clearest third": 100 * is_inside[estimates <= low].mean(),
                "greenest third": 100 * is_inside[estimates >= high].mean(),
                "span": np.exp(np.median(upper - lower)),
            }
        print(
            f"\n{title}. Leads are over: {baseline}\n{pd.DataFrame(table).T.round(3).to_string(na_rep='')}", flush=True
        )

    def _median_lead(self, ours: np.ndarray, theirs: np.ndarray) -> float:
        """By a bootstrap over the groups."""
        members = list(pd.Series(self._groups).groupby(self._groups).indices.values())
        draws = np.random.default_rng(0).integers(len(members), size=(200, len(members)))
        row_sets = [np.arange(len(self._groups)), *(np.concatenate([members[each] for each in draw]) for draw in draws)]
        gains = [np.median(np.abs(theirs[:, rows])) - np.median(np.abs(ours[:, rows])) for rows in row_sets]
        return float(gains[0] / (np.std(gains[1:]) + 1e-9))


def splits(groups: np.ndarray, repeats: int) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """The repeat, each row's fold, and the training and test rows."""
    for repeat in range(repeats):
        fold = grouped_folds(groups, FOLDS, np.random.default_rng(1000 + repeat))
        for number in range(FOLDS):
            yield repeat, fold, np.flatnonzero(fold != number), np.flatnonzero(fold == number)


def own_pixels(trials: Trials) -> Adaptation:
    """The table's spectra without their labels, for want of scenes. They include those of the rows that are scored."""
    rows = table_pixels(read_spectra(trials.table.drop(columns="chla")), len(trials.table), chla.SourceSettings())
    adaptation = adapt(trials.start.networks, rows)
    print(*adaptation.statements)
    return adaptation


def question(trials: Trials, knows_lakes: bool, repeats: int, pixels: Adaptation) -> None:
    """All the other folds' matchups; then a learning curve, whose draws are whole samples."""
    labels = trials.labels
    groups = labels.rows.date_groups if knows_lakes else labels.rows.lake_groups
    full, curve = (Tally(labels, groups, repeats) for _ in range(2))
    for repeat, fold, training, test in splits(groups, repeats):
        uncorrected = trials.gaps(trials.start, test)
        curve.add(repeat, test, {"0": uncorrected})
        order = np.random.default_rng([repeat, *test]).permutation(np.unique(labels.rows.samples[training]))
        for count in (*SAMPLE_COUNTS, "all"):
            drawn = training if count == "all" else training[np.isin(labels.rows.samples[training], order[:count])]
            model = trials.calibrated(trials.table.iloc[drawn], repeat)
            curve.add(repeat, test, {str(count): trials.gaps(model, test)})
            if count != SAMPLE_COUNTS[0]:
                with_pixels = trials.calibrated(trials.table.iloc[drawn], repeat, pixels)
                curve.add(repeat, test, {f"{count}, with pixels": trials.gaps(with_pixels, test)})
        full.add(repeat, test, {"chla": trials.gaps(model, test), GLOBAL_MODEL: uncorrected})
        if model.region.level_1:
            full.add(repeat, test, {"chla, from Level 1 alone": trials.gaps(model, test, drop="Rrs")})
        full.add(repeat, test, trials.learned_rivals(training, test, knows_lakes))
        full.add(repeat, test, {name: errors[test] for name, errors in rival_errors(labels, fold, knows_lakes).items()})
    title = "New dates at sampled lakes" if knows_lakes else "Lakes without samples"
    full.show(title, "chla")
    curve.show(f"{title}, by number of samples", "0")


def doubted_labels(trials: Trials, count: int) -> None:
    """Shuffled labels must leave the global model alone, and clean ones must never be refused."""
    table = trials.table
    everything = np.arange(len(table))
    global_rmse = np.sqrt((trials.gaps(trials.start, everything)[1] ** 2).mean())
    outcomes = []
    for seed, size in enumerate(np.geomspace(10, len(table), count).round().astype(int)):
        rng = np.random.default_rng(seed)
        clean = table.sample(size, random_state=seed)
        shuffled = table.assign(chla=rng.permutation(table["chla"]))
        scattered = table.assign(chla=table["chla"] / np.where(rng.random(len(table)) < 0.1, 1000, 1))
        lake = table["lake"].unique()[seed % table["lake"].nunique()]
        one_lake = table.assign(chla=table["chla"] / np.where(table["lake"] == lake, 1000, 1))
        kinds = {"clean subset": clean, "shuffled": shuffled, "a tenth in mg/L": scattered, "a lake in mg/L": one_lake}
        for kind, rows in (kinds | {"all in mg/L": clean.assign(chla=clean["chla"] / 1000)}).items():
            try:
                rmse = np.sqrt((trials.gaps(trials.calibrated(rows, seed), everything)[1] ** 2).mean())
                outcomes.append((kind, "worse than global" if rmse > global_rmse + 1e-6 else "no worse"))
            except chla.ChlaError:
                outcomes.append((kind, "refused"))
    counts = pd.crosstab(*np.transpose(outcomes), rownames=[""], colnames=[""])
    print(f"\nDoubted labels, judged on the true ones\n{counts}")


@click.command(help=__doc__)
@click.argument("matchups", type=Path)
@click.option("--processor", default="c2rcc", show_default=True)
@click.option("--repeats", default=3, show_default=True, help="Of five folds.")
@click.option("--shuffles", default=20, show_default=True, help="Of each kind of spoilt table.")
def main(matchups: Path, processor: str, repeats: int, shuffles: int) -> None:
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", ConvergenceWarning)
    table = pd.read_csv(matchups)
    labels = labels_of([read_spectra(table)], chla.SourceSettings(processor=processor))
    trials = Trials(chla.load_model(device="cpu"), table.iloc[labels.matchups["line"]], labels)
    pixels = own_pixels(trials)
    for knows_lakes in (True, False) if repeats else ():
        question(trials, knows_lakes, repeats, pixels)
    if shuffles:
        doubted_labels(trials, shuffles)


if __name__ == "__main__":
    main()

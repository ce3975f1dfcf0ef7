"""Accuracy and coverage on real data, beside rivals fitted to the same rows. Needs scikit-learn.

FIELD_SPECTRA is a table like GLORIA's, with a `site` column. MATCHUPS is a table of satellite matchups. Every score is
of rows that took part in no training and no choice, the size of the error model included.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import click
import numpy as np
import pandas as pd
import torch
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import chla
from chla.density.folds import grouped_folds
from chla.model.model import Model
from chla.spectra import read_spectra
from chla.training.calibrate import calibrate_model
from chla.training.labels import Labels, labels_of
from chla.training.places import lake_names, positions
from chla.training.pretrain import satellite_errors, train_field_network, unseen_rows
from chla.training.rivals import OWN_CHLOROPHYLL, processor_estimates, rival_estimates
from chla.workflows.pretraining import field_labels

FOLDS = 5
SUBSETS = {
    "490 to 709 nm": (490, 510, 560, 620, 665, 674, 681, 709),
    "665, 681, 709 nm": (665, 681, 709),
    "443, 490, 560, 665 nm": (443, 490, 560, 665),
}


@dataclass
class Tally:
    """Each method's ln(bound / measured), of shape (3, rows) for lower, median and upper, in each repeat."""

    gaps: dict[str, dict[int, list[np.ndarray]]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(list)))

    def add(self, repeat: int, estimates: dict[str, np.ndarray], measured: np.ndarray) -> None:
        for name, values in estimates.items():
            bounds = values if values.ndim == 2 else values * np.array([[np.nan], [1], [np.nan]])
            self.gaps[name][repeat].append(bounds - measured)

    def show(self, title: str) -> None:
        rows = {name: pd.DataFrame(map(scores, repeats.values())).mean() for name, repeats in self.gaps.items()}
        table = pd.DataFrame(rows).T.round({"MdSA %": 1, "RMSE": 3, "coverage %": 1, "width": 2, "score": 2})
        print(f"\n{title}\n{table.to_string(na_rep='')}", flush=True)


def scores(parts: list[np.ndarray]) -> dict[str, float]:
    """Written apart from chla's own scoring, so that each checks the other."""
    lower, error, upper = np.concatenate(parts, 1)
    miss = np.maximum(lower, 0) + np.maximum(-upper, 0)
    return {
        "MdSA %": 100 * np.expm1(np.nanmedian(np.abs(error))),
        "RMSE": np.sqrt(np.nanmean(error**2)),
        "coverage %": 100 * np.mean(np.where(np.isnan(miss), np.nan, miss == 0)),
        "width": np.mean(upper - lower),
        "score": np.mean(upper - lower + 20 * miss),
    }


def bounds(model: Model, labels: Labels, rows: np.ndarray, bands: tuple[int, ...] | None = None) -> np.ndarray:
    """ln of the lower bound, median and upper bound that `chla predict` would give."""
    bands, (lon, lat) = bands or labels.bands, positions(labels.table)
    rrs = labels.rows.rrs[rows][:, [labels.bands.index(band) for band in bands]]
    names = lake_names(labels.table)[rows]
    result = model.predict_spectra(
        rrs, labels.processor, bands=bands, lake=names, longitude=lon[rows], latitude=lat[rows]
    )
    return np.log(result[["chla_lower", "chla_median", "chla_upper"]].to_numpy(float).T)


def rivals(labels: Labels, training: np.ndarray, test: np.ndarray) -> dict[str, np.ndarray]:
    rrs, y = labels.rows.rrs, labels.rows.log_chla
    brightness = np.abs(rrs).mean(1, keepdims=True)
    shape = np.column_stack([np.arcsinh(rrs / brightness), np.log(brightness)])
    learners = {
        "Gradient boosting on Rrs": (HistGradientBoostingRegressor(), rrs),
        "Gradient boosting on shape": (HistGradientBoostingRegressor(), shape),
    }
    if len(training) < 500:
        process = GaussianProcessRegressor(1.0 * RBF(3.0) + WhiteKernel(0.3), normalize_y=True)
        learners["Gaussian process on shape"] = make_pipeline(StandardScaler(), process), shape
    fitted = {name: each.fit(x[training], y[training]).predict(x[test]) for name, (each, x) in learners.items()}
    own = processor_estimates(labels)
    return rival_estimates(labels, training, test) | fitted | ({} if own is None else {OWN_CHLOROPHYLL: own[test]})


def splits(groups: np.ndarray, repeats: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    for repeat in range(repeats):
        fold = grouped_folds(groups, FOLDS, np.random.default_rng(1000 + repeat))
        for number in range(FOLDS):
            yield repeat, np.flatnonzero(fold != number), np.flatnonzero(fold == number)


def field_sites(model: Model, labels: Labels, trainable: np.ndarray, repeats: int) -> None:
    tally = Tally()
    for repeat, training, test in splits(labels.rows.lake_groups, repeats):
        training = training[trainable[training]]
        unaware = replace(model, field=train_field_network(labels.rows.take(training), repeat)[0])
        ours = {"chla --in-situ": bounds(unaware, labels, test)}
        fewer = {f"  with {name}": bounds(unaware, labels, test, bands) for name, bands in SUBSETS.items()}
        tally.add(repeat, ours | fewer | rivals(labels, training, test), labels.rows.log_chla[test])
    tally.show(f"Field spectra, unseen sites ({len(labels.rows):,} rows)")


@dataclass(frozen=True)
class Matchups:
    """Trials on satellite matchups. `unseen` marks the rows whose lake has no field spectrum."""

    model: Model
    labels: Labels
    unseen: np.ndarray

    def sized_on(self, rows: np.ndarray) -> Model:
        """The global model, with the error model that these rows alone would give."""
        errors = satellite_errors(
            self.model.satellite, self.labels.rows.take(rows[self.unseen[rows]]), self.labels.bands
        )
        return replace(self.model, satellite=replace(self.model.satellite, spread_factor=errors.stretch()[1]))

    def calibrated(self, start: Model, rows: np.ndarray, seed: int) -> Model:
        """As `chla calibrate` would make of a table with only these rows."""
        spectra = read_spectra(self.labels.table.path)
        lines = spectra.table.cells.index.isin(self.labels.table.cells.index[rows])
        spectra = replace(spectra, table=spectra.table.rows(lines))
        labels = labels_of(spectra, spectra.processors(self.labels.processor))
        return calibrate_model(start, labels, labels.rows.rrs[:0], seed, scored=False)[0]

    def without_samples(self, repeats: int) -> None:
        tally, labels = Tally(), self.labels
        for repeat, training, test in splits(labels.rows.lake_groups, repeats):
            model, test = self.sized_on(training), test[self.unseen[test]]
            estimates = {"chla": bounds(model, labels, test)}
            estimates |= {f"  with {name}": bounds(model, labels, test, bands) for name, bands in SUBSETS.items()}
            if (own := processor_estimates(labels)) is not None:
                estimates[OWN_CHLOROPHYLL] = own[test]
            tally.add(repeat, estimates, labels.rows.log_chla[test])
        tally.show(f"Matchups, no local samples ({self.unseen.sum()} rows)")

    def with_samples(self, title: str, groups: np.ndarray, repeats: int) -> None:
        """All the other folds' matchups; then a learning curve, whose draws are whole samples."""
        full, curve, labels = Tally(), Tally(), self.labels
        for repeat, training, test in splits(groups, repeats):
            start, measured = self.sized_on(training), labels.rows.log_chla[test]
            ours, unchanged = (
                bounds(self.calibrated(start, training, repeat), labels, test),
                bounds(start, labels, test),
            )
            full.add(repeat, {"chla": ours, "The global model": unchanged} | rivals(labels, training, test), measured)
            order = np.random.default_rng([repeat, *test]).permutation(np.unique(labels.rows.samples[training]))
            points = {"0": unchanged}
            for count in (5, 10, 30, 100):
                drawn = training[np.isin(labels.rows.samples[training], order[:count])]
                points[str(count)] = bounds(self.calibrated(start, drawn, repeat), labels, test)
            curve.add(repeat, points | {"all": ours}, measured)
        full.show(f"Matchups, calibrated, {title} ({len(labels.rows)} rows)")
        curve.show(f"Learning curve by number of samples, {title}")


@click.command(help=__doc__)
@click.argument("field_spectra", type=Path)
@click.argument("matchups", type=Path)
@click.option("--only", default="rrs_source=hypernetworks", show_default=True, help="The field rows that may train.")
@click.option("--processor", default="c2rcc", show_default=True)
@click.option("--repeats", default=10, show_default=True, help="Of five folds of the matchups.")
@click.option("--field-repeats", default=3, show_default=True, help="Of five folds of the field spectra.")
def main(field_spectra: Path, matchups: Path, only: str, processor: str, repeats: int, field_repeats: int) -> None:
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", ConvergenceWarning)
    model, everything, trainable = (
        chla.load_model(device="cpu"),
        field_labels(field_spectra),
        field_labels(field_spectra, only),
    )
    if field_repeats:
        field_sites(model, everything, everything.table.cells.index.isin(trainable.table.cells.index), field_repeats)
    if repeats:
        spectra = read_spectra(matchups)
        labels = labels_of(spectra, spectra.processors(processor))
        trials = Matchups(model, labels, unseen_rows(labels, trainable))
        trials.without_samples(repeats)
        trials.with_samples("unseen lakes", labels.rows.lake_groups, repeats)
        trials.with_samples("new dates", labels.rows.date_groups, repeats)


if __name__ == "__main__":
    main()

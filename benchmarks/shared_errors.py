"""How much of an estimate's error a lake keeps from one date to another, on real matchups.

Errors are normal scores of the samples under their estimates, which come from the bundled model, from models calibrated
on other lakes, and from models calibrated on other dates. Sharing is the mean product of two scores over their mean
square, so a bias counts as shared. Each lake weighs the same. Two rows of one sample are never paired.
"""

import tempfile
from datetime import date
from pathlib import Path

import click
import numpy as np
import pandas as pd

import chla
from chla.layers import SPREADS
from chla.lognormal import PiecewiseLognormal
from chla.summaries.error_model import SAMPLE_NOISE, WaterEstimate
from chla.summaries.periods import PeriodMean, span_of

FOLDS = 4


def scores(rows: pd.DataFrame, training: pd.DataFrame | None, processor: str, work: Path) -> pd.DataFrame:
    model = None
    if training is not None:
        training.to_csv(work / "training.csv", index=False)
        model = work / "model.safetensors"
        chla.calibrate(work / "training.csv", model, settings=chla.CalibrationSettings(processor=processor))
    rows.to_csv(work / "rows.csv", index=False)
    chla.predict_table(work / "rows.csv", work / "out.csv", model, chla.SourceSettings(processor=processor))
    out = pd.read_csv(work / "out.csv")
    gap = np.log(out["chla"] / out["chla_median"]).to_numpy()
    return out.assign(z=PiecewiseLognormal(np.zeros(len(out)), out[list(SPREADS)].to_numpy().T).score(gap).clip(-4, 4))


def sharing(rows: pd.DataFrame) -> dict[str, str]:
    rows = rows.dropna(subset="z").assign(day=lambda rows: pd.to_datetime(rows["scene_date"]))
    # Across folds, each error is part of the other's training, which hides sharing.
    pairs = rows.merge(rows, on=["lake", "fold"]).query("sample_id_x < sample_id_y")
    pairs = pairs.assign(product=pairs["z_x"] * pairs["z_y"], square=(pairs["z_x"] ** 2 + pairs["z_y"] ** 2) / 2)
    days = (pairs["day_x"] - pairs["day_y"]).abs().dt.days
    kinds = {"7 to 45 days": days.between(7, 45), "longer": days > 45}
    means = {
        kind: pairs[chosen].groupby(["lake", "fold"])[["product", "square"]].mean() for kind, chosen in kinds.items()
    }
    return {
        kind: f"{lakes['product'].sum() / lakes['square'].sum():.2f} ({kinds[kind].sum()} pairs)"
        for kind, lakes in means.items()
    }


def yearly_coverage(rows: pd.DataFrame) -> str:
    """How often the interval of a mean over a lake's matchups in one year holds the mean of their samples."""
    rows = rows.dropna(subset="z").sort_values("scene_date").drop_duplicates("sample_id")
    held = []
    for _, year in rows.groupby(["lake", rows["sample_date"].str[:4]]):
        if len(year) < 2:
            continue
        mean = PeriodMean(1, span_of(date.min, "day"))  # One part: the mean is of these dates alone.
        for _, row in year.iterrows():
            cell = PiecewiseLognormal(np.log([row["chla_median"]]), row[list(SPREADS)].to_numpy(float)[:, None])
            water = WaterEstimate.at_cells(cell, np.array([row["flag"]], np.uint32), row["sampled_dates"])
            mean.cover(date.min)
            mean.add(pd.Timestamp(row["scene_date"]), np.array([0]), water)
        water = mean.estimates()
        of_samples = PiecewiseLognormal(water.log_median, np.sqrt(water.spreads**2 + SAMPLE_NOISE**2 / len(year)))
        held.append(of_samples.quantile(0.05) <= year["chla"].mean() <= of_samples.quantile(0.95))
    return f"{np.mean(held):.0%} of {len(held)}"


def held_out(table: pd.DataFrame, groups: pd.Series, processor: str, work: Path) -> pd.DataFrame:
    """Each row's score under a model of the other folds, with the dates on which those sampled its lake."""
    fold, parts = pd.factorize(groups, sort=True)[0] % FOLDS, []
    for number in np.unique(fold):
        training = table[fold != number]
        rows, dates = scores(table[fold == number], training, processor, work), training.groupby("lake")["sample_date"]
        parts.append(rows.assign(fold=number, sampled_dates=rows["lake"].map(dates.nunique()).fillna(0)))
    return pd.concat(parts, ignore_index=True)


@click.command(help=__doc__)
@click.argument("matchups", type=click.Path(exists=True, path_type=Path))
@click.option("--processor", default="c2rcc")
def main(matchups: Path, processor: str) -> None:
    table = pd.read_csv(matchups)
    with tempfile.TemporaryDirectory() as scratch:
        cases = {
            "bundled model": scores(table, None, processor, Path(scratch)).assign(fold=0, sampled_dates=0),
            "new lakes": held_out(table, table["lake"], processor, Path(scratch)),
            # Whole years, so that the two rows of a pair are often held out together, as future dates would be.
            "sampled lakes": held_out(table, table["sample_date"].str[:4], processor, Path(scratch)).query(
                "sampled_dates > 0"
            ),
        }
    results = {name: sharing(rows) | {"yearly means held": yearly_coverage(rows)} for name, rows in cases.items()}
    print(pd.DataFrame(results).T.to_string())


if __name__ == "__main__":
    main()

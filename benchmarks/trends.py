"""How often `chla trends` finds a trend in simulated eight-year series, with none and with a rise of 10% a year.

Seeds under 10,000 were in view when the test was designed, so the check starts there.
"""

import tempfile
from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy.signal import lfilter

import chla

DAYS = pd.date_range("2017-01-01", "2024-12-31")
CASES = {
    "errors that last two months": {},
    "errors that last four months": {"lasting_days": 120},
    "a cloudier summer each year": {"cloud_drift": 0.5},
    "a second satellite that reads 30% higher": {"second_satellite": 1.3},
    "a new processor halfway that reads 50% higher": {"new_processor": 1.5},
}


def record(
    seed: int,
    rise: float,
    lasting_days: float = 60,
    cloud_drift: float = 0,
    second_satellite: float = 1,
    new_processor: float = 1,
) -> pd.DataFrame:
    """One lake's series. Its errors are those of a calibrated lake in docs/method.md, in ln(chl)."""
    rng = np.random.default_rng(seed)

    def fading(deviation: float, days: float) -> np.ndarray:
        kept = np.exp(-1 / days)
        noise = rng.normal(0, deviation * np.sqrt(1 - kept**2), len(DAYS))
        return lfilter([1], [1, -kept], noise, zi=[rng.normal(0, deviation)])[0]

    years = np.arange(len(DAYS)) / 365.25
    summer = -np.cos(2 * np.pi * years)
    water = np.log(10) + 0.9 * summer + years * np.log1p(rise) + fading(0.3, 14)
    error = rng.normal(0, 0.2) + fading(0.3, lasting_days) + rng.normal(0, 0.3, len(DAYS))
    is_second = (years > 2) & (rng.random(len(DAYS)) < 0.5)
    is_new = (years > 4) & (new_processor != 1)
    rows = {
        "lake": f"Simulated Lake {seed}",
        "site": "",
        "date": DAYS,
        "chla_median": np.exp(water + error) * second_satellite**is_second * new_processor**is_new,
        "platform": np.where(is_second, "S3B", "S3A"),
        "processor": np.where(is_new, "new", "old"),
        "simulated": True,
    }
    clear = 0.3 + summer * (0.2 - cloud_drift * years / 8) + fading(0.15, 10)
    return pd.DataFrame(rows)[rng.random(len(DAYS)) < clear * np.where(years > 2, 0.8, 0.4)]


def trends_of(seeds: range, rise: float, out: Path, **case: float) -> pd.DataFrame:
    chla.trends(pd.concat([record(seed, rise, **case) for seed in seeds], ignore_index=True), out)
    return pd.read_csv(out)


@click.command(help=__doc__)
@click.option("--first", default=10_000, help="The first record's seed.")
@click.option("--count", default=200, help="The number of records of each kind.")
def main(first: int, count: int) -> None:
    print("Simulated records, in % (targets: at most 13 without a trend, and 80 with one)")
    for name, case in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            level = trends_of(range(first, first + count), 0, Path(scratch, "level.csv"), **case)
            rising = trends_of(range(first + count, first + 2 * count), 0.1, Path(scratch, "rising.csv"), **case)
        false = level["trend"].isin(["rising", "falling"]).mean()
        found = (rising["trend"] == "rising").mean()
        held = ((rising["trend_lower"] <= 10) & (rising["trend_upper"] >= 10)).mean()
        print(f"{name}: false trends {false:.1%}, rises found {found:.1%}, interval holds the rise {held:.1%}")


if __name__ == "__main__":
    main()

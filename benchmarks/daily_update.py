"""CPU time of series and pages for ten years of maps, and for adding one day to them.

The maps are those of the sample scenes, copied under other dates. The day that is added is the year's last, when there
is most to write again. Start-up is not counted.
"""

import shutil
import time
from datetime import date, timedelta
from pathlib import Path

import click
import geopandas  # noqa: F401
import numpy as np

import chla
from chla.maps.stored import StoredMap, find_maps
from chla.maps.suffixes import TRUE_COLOUR

SAMPLES = Path(__file__).parents[1] / "sample_scenes"
LAST_DAY = date(2024, 12, 31)


def add_day(originals: list[StoredMap], day: date, folder: Path) -> None:
    """Copy the maps of a date at about the same time of year."""
    dates = sorted({stored.time.date() for stored in originals})
    place_in_year = day.timetuple().tm_yday / 366 * len(dates) + np.random.default_rng(day.toordinal()).normal(0, 1)
    chosen = dates[int(np.clip(place_in_year, 0, len(dates) - 1))]
    for stored in (stored for stored in originals if stored.time.date() == chosen):
        copy = folder / stored.path.parent.name / stored.path.name.replace(f"{chosen:%Y%m%d}", f"{day:%Y%m%d}")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(stored.path.read_bytes().replace(f"{chosen}T".encode(), f"{day}T".encode()))
        shutil.copy(stored.path.with_suffix(TRUE_COLOUR), copy.with_suffix(TRUE_COLOUR))


@click.command(help=__doc__)
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--lakes", default=2, help="How many of the five sample lakes to take.")
@click.option("--every", default=2, help="Days between overpasses.")
def main(out: Path, lakes: int, every: int) -> None:
    out.mkdir()
    chla.map_scenes(SAMPLES / "scenes", out / "originals", lakes=SAMPLES / "lakes.geojson", workers=1)
    originals, _ = find_maps(sorted(out.glob("originals/[!.]*/"))[:lakes])
    days = range(every, 3652, every)
    for back in days:
        add_day(originals, LAST_DAY - timedelta(back), out / "maps")
    jobs = {"series.csv": chla.series, "page": chla.make_page}

    def seconds(name: str, maps: str = "maps") -> float:
        start = time.process_time()
        jobs[name](out / maps, out / f"{maps}_{name}")
        return time.process_time() - start

    for name in jobs:
        seconds(name, "originals")  # Loads the libraries.
    first = {name: seconds(name) for name in jobs}
    add_day(originals, LAST_DAY, out / "maps")
    for name in jobs:
        update = seconds(name)
        print(
            f"{name}, {lakes * len(days):,} maps: {first[name]:.1f} s, then {update:.2f} s ({update / first[name]:.1%})"
        )


if __name__ == "__main__":
    main()

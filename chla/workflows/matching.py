"""Samples and scenes to a table of matchups."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from chla.errors import ChlaError, IncompleteError
from chla.files import MATCHUPS, UNMATCHED, unmatched_beside
from chla.lakes import Outlines, read_lakes
from chla.outcome import Outcome, counted
from chla.samples.chlorophyll import OTHER_PARAMETER
from chla.samples.matching import Matcher, Matchups
from chla.samples.sheet import read_sheet
from chla.scenes.find import Product, Scenes, find_products
from chla.scenes.search import existing
from chla.settings import MatchSettings, SceneSettings
from chla.tables.reading import TableSource
from chla.tables.writing import write_table


def match(
    samples: TableSource,
    scenes: Scenes,
    out: str | Path,
    lakes: Outlines | None = None,
    settings: MatchSettings | None = None,
    reading: SceneSettings | None = None,
    at_least: int = 1,
    lake_names: str | None = None,
) -> Outcome:
    """Write matchups to the CSV `out`, and every other sample, with its reason, to `<out>.unmatched.csv`.

    If `samples` is a DataFrame or GeoDataFrame, both files start with its index, in a column named `index`.
    With fewer than `at_least` matchups nothing is written, and the error gives the reasons.

    Raises:
        IncompleteError: If some scenes failed, once the others are matched.
    """
    out = Path(out)
    unmatched_path = unmatched_beside(out)
    settings = settings or MatchSettings()
    MATCHUPS.check(out, samples, settings.sites, lakes)
    UNMATCHED.check(unmatched_path, samples, settings.sites, lakes)
    scenes = existing(scenes)
    is_frame = isinstance(samples, pd.DataFrame)
    sheet = read_sheet(samples, settings)
    sheet.require_samples()
    outlines = read_lakes(lakes, lake_names) if lakes is not None else []
    rows = sheet.rows.set_axis(sheet.table.index.to_flat_index())
    matcher = Matcher(rows[rows["reason"] != OTHER_PARAMETER], outlines, settings)
    products, notes, failures = find_products(scenes, reading, visit=matcher.visit)
    if not products:
        raise IncompleteError(failures, Outcome())
    matchups = matcher.matchups(products)
    if len(matchups.matched) < at_least:
        too_few = f"{sheet.table.path}: {_too_few(matchups, products, at_least)}"
        raise IncompleteError([*failures, too_few], Outcome()) if failures else ChlaError(too_few)
    write_table(matchups.unmatched.reset_index(names="index" if is_frame else "line"), unmatched_path, UNMATCHED)
    write_table(matchups.matched.reset_index(names="index", drop=not is_frame), out, MATCHUPS)
    usable = counted(len(sheet.usable), "usable sample")
    summary = [f"Matched {len(matchups.matched):,} of {usable} against {counted(len(products), 'scene')}: {out}"]
    if len(matchups.unmatched):
        summary.append(f"Unmatched: {matchups.losses()}. Each is listed in {unmatched_path}")
    return Outcome([out, unmatched_path], [*sheet.notes, *notes, *summary, *matchups.advice]).unless(failures)


def _too_few(matchups: Matchups, products: Sequence[Product], at_least: int) -> str:
    found = "no sample matches a scene"
    if len(matchups.matched):
        found = f"scenes match only {counted(len(matchups.matched), 'sample')}, and {at_least} are needed"
    first = products[0].time.astype("datetime64[D]")
    last = products[-1].time.astype("datetime64[D]")
    problem = f"{found} (unmatched: {matchups.losses() or 'none'}). The scenes run from {first} to {last}."
    remedy = "Check dates and positions, add samples or clear scenes, or loosen the limit that took most samples."
    return " ".join([problem, *matchups.advice, remedy])

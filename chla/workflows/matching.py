"""Samples and scenes to a table of matchups."""

from pathlib import Path

from chla.errors import ChlaError, IncompleteError
from chla.files import MATCHUPS, UNMATCHED, unmatched_beside
from chla.lakes import read_lakes
from chla.outcome import Outcome, counted
from chla.samples.chlorophyll import OTHER_PARAMETER
from chla.samples.matching import Matcher, misplacement_notes
from chla.samples.sheet import read_sheet
from chla.scenes.find import Scenes, find_products
from chla.scenes.search import existing
from chla.settings import MatchSettings, SceneSettings
from chla.tables.writing import write_table


def match(
    samples: str | Path,
    scenes: Scenes,
    out: str | Path,
    lakes: str | Path | None = None,
    settings: MatchSettings | None = None,
    reading: SceneSettings | None = None,
    at_least: int = 1,
    lake_names: str | None = None,
) -> Outcome:
    """Write matchups to the CSV `out`, and every other sample, with its reason, to `<out>.unmatched.csv`.

    With fewer than `at_least` matchups nothing is written, and the error gives the reasons.

    Raises:
        IncompleteError: If some scenes failed, once the others are matched.
    """
    samples, out, settings = Path(samples), Path(out), settings or MatchSettings()
    unmatched = unmatched_beside(out)
    MATCHUPS.check(out, samples, settings.sites, lakes)
    UNMATCHED.check(unmatched, samples, settings.sites, lakes)
    scenes, sheet = existing(scenes), read_sheet(samples, settings)
    sheet.require_samples()
    outlines = read_lakes(lakes, lake_names) if lakes is not None else None
    matcher = Matcher(sheet.rows[sheet.rows["reason"] != OTHER_PARAMETER], outlines, settings)
    products, notes, failures = find_products(scenes, reading, visit=matcher.visit)
    if not products:
        raise IncompleteError(failures, Outcome())
    result = matcher.matchups(products)
    misplaced = misplacement_notes(sheet.usable, [product.centre for product in products])
    if (count := len(result.matched)) < at_least:
        first, last = (product.time.astype("datetime64[D]") for product in (products[0], products[-1]))
        found = (
            f"scenes match only {counted(count, 'sample')}, and {at_least} are needed"
            if count
            else "no sample matches a scene"
        )
        too_few = (
            f"{samples}: {found} (unmatched: {result.losses() or 'none'}). The scenes run from {first} to {last}. "
            + "".join(f"{note} " for note in misplaced)
            + "Check dates and positions, add samples or clear scenes, or loosen the limit that took most samples."
        )
        raise IncompleteError([*failures, too_few], Outcome()) if failures else ChlaError(too_few)
    write_table(result.unmatched, unmatched, UNMATCHED)
    write_table(result.matched, out, MATCHUPS)
    usable = counted(len(sheet.usable), "usable sample")
    messages = [f"Matched {count:,} of {usable} against {counted(len(products), 'scene')}: {out}"]
    if len(result.unmatched):
        messages.append(f"Unmatched: {result.losses()}. Each is listed in {unmatched}")
    return Outcome([out, unmatched], [*sheet.notes, *notes, *misplaced, *messages]).unless(failures)

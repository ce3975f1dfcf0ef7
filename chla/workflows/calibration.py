"""Tables of labelled spectra, and unlabelled pixels, to a model file, its report and its held-out predictions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from chla.bands import bands_in, rrs_names
from chla.density.device import resolve_device
from chla.errors import ChlaError, IncompleteError, explained
from chla.files import HELD_OUT, MODEL, REPORT, held_out_beside, unmatched_beside
from chla.lakes import Lake, Outlines, read_lakes
from chla.model.card import UNKNOWN_PROCESSOR
from chla.model.model import load_model
from chla.outcome import Outcome, Paths, as_paths, counted
from chla.progress import track
from chla.report.calibration import Judgement, Report, estimated_rows
from chla.scenes.find import find_products
from chla.scenes.pixels import PixelSample
from chla.scenes.search import existing
from chla.settings import CalibrationSettings, SceneSettings, TableSettings
from chla.spectra import Spectra, read_spectra
from chla.tables.formats import is_table
from chla.tables.reading import NoHeaderError, read_table
from chla.tables.writing import write_table
from chla.training.calibrate import Pixels, calibrate_model
from chla.training.labels import Labels, labels_of
from chla.training.places import shore_distances

#: A table of matchups, as a file or in memory, or several.
Tables: TypeAlias = str | Path | pd.DataFrame | Iterable[str | Path | pd.DataFrame]


def calibrate(
    table: Tables,
    out: str | Path,
    unlabelled: Paths = (),
    lakes: Outlines | None = None,
    settings: CalibrationSettings | None = None,
    reading: SceneSettings | None = None,
    device: str = "auto",
    lake_names: str | None = None,
    sheet: TableSettings | None = None,
) -> Outcome:
    """Calibrate the global model on spectra and their chlorophyll-a, and write it to `out`.

    Beside it go NAME.report.html, which says where it can be trusted, and NAME.held_out.csv.

    Args:
        table: A file or a DataFrame, or a list of them.
        unlabelled: Scenes, folders of scenes, or tables of spectra.
        lakes: Outlines. Only pixels inside them are used, and the model records those of the sampled lakes.
        sheet: How to read `table`. Its `encoding` and `missing` apply to unlabelled tables too.

    Raises:
        IncompleteError: If some unlabelled scenes failed, once the model is made from the others.
    """
    tables = as_tables(table)
    sources = as_paths(unlabelled)
    settings = settings or CalibrationSettings()
    out = Path(out)
    page = out.parent / f"{out.stem}.report.html"
    csv = held_out_beside(out)
    resolve_device(device)
    for kind, path in ((MODEL, out), (REPORT, page), (HELD_OUT, csv)):
        kind.check(path, *tables, *sources, lakes)
    outlines = read_lakes(lakes, lake_names) if lakes is not None else []
    labels = labels_of(read_matchups(tables, sheet), settings, outlines)
    if labels.processor == UNKNOWN_PROCESSOR:
        raise ChlaError(
            f"{labels.source}: its processor is unknown, so no scene could be trusted to share it. Name it with "
            "--processor, and give the same name as --scene-processor when mapping."
        )
    unmatched = _unmatched(tables)
    pixels, pixel_notes, failures = _pixels(sources, labels, outlines, settings, reading, sheet or TableSettings())
    calibration = calibrate_model(load_model(None, "cpu"), labels, settings, pixels, device)

    card = calibration.model.card
    judgement = Judgement("this model", "", card, labels, calibration.evidence, calibration.agreement)
    # The advice travels with the model, into `chla inspect` and the maps.
    card = card.model_copy(update={"advice": tuple(judgement.advice)})
    model = replace(calibration.model, card=card)
    model.save(out)
    notes = [*labels.notes, *calibration.notes, *pixel_notes]
    judgement = replace(judgement, fingerprint=model.fingerprint, card=card)
    shore = shore_distances(labels.matchups, outlines)
    report = Report(f"Calibration of {labels.title}", [judgement], settings.threshold, shore, notes, unmatched)
    report.write(page, REPORT)
    parts = [
        estimated_rows(labels, each.positions, each.held_out, settings.threshold).assign(held_out=each.held_out_by)
        for each in calibration.evidence
    ]
    write_table(pd.concat(parts).assign(model=model.fingerprint), csv, HELD_OUT)
    written = [f"Model {model.fingerprint}: {out}", f"Report: {page}", f"Held-out predictions: {csv}"]
    return Outcome([out, page, csv], [*notes, *card.summary(), *written]).unless(failures)


def as_tables(tables: Tables) -> list[Path | pd.DataFrame]:
    listed = [tables] if isinstance(tables, str | Path | pd.DataFrame) else tables
    return [table if isinstance(table, pd.DataFrame) else Path(table) for table in listed]


def read_matchups(tables: Sequence[Path | pd.DataFrame], sheet: TableSettings | None) -> list[Spectra]:
    if not tables:
        raise ChlaError("No table of matchups was given. `chla match` makes one from samples and scenes.")
    arguments = [f"table[{number}]" for number in range(len(tables))] if len(tables) > 1 else ["table"]
    try:
        return [read_spectra(table, sheet, argument) for table, argument in zip(tables, arguments, strict=True)]
    except NoHeaderError as error:
        raise NoHeaderError(f"{error} From a sheet of samples, `chla match` makes such a table.") from None


def _pixels(
    sources: list[Path],
    labels: Labels,
    lakes: Sequence[Lake],
    settings: CalibrationSettings,
    reading: SceneSettings | None,
    sheet: TableSettings,
) -> tuple[Pixels, list[str], list[str]]:
    """The unlabelled pixels; notes; and failures. Raises if every scene fails."""
    bands = bands_in(labels.inputs, "Rrs")
    if not bands:
        return Pixels(), [], []
    spelling = TableSettings(**sheet.model_dump(include={"encoding", "missing"}))
    tables = [read_spectra(path, spelling).inputs(rrs_names(bands)) for path in sources if is_table(path)]
    products, notes, failures = find_products(existing(path for path in sources if not is_table(path)), reading)
    if lacking := [product for product in products if not set(bands) <= set(product.bands)]:
        scenes = counted(len(lacking), "unlabelled scene")
        notes.append(f"Left out {scenes} without a band of the table's, such as {lacking[0].path}.")
        products = [product for product in products if product not in lacking]
    sample, sampled = PixelSample(bands, lakes, settings.max_pixels, settings.seed), 0
    for product in track(products, "Sampling pixels"):
        try:
            sample.add(product.open())
            sampled += 1
        except Exception as error:
            failures.append(explained(error, product.path))
    if failures and not sampled:
        raise IncompleteError(failures, Outcome())
    if failures:
        notes.append(f"Left out {len(failures):,} of the unlabelled scenes, which could not be read.")
    rows = np.concatenate([*tables, sample.rrs])
    complete = np.isfinite(rows).all(1)
    if not complete.all():
        notes.append(f"Left out {(~complete).sum():,} unlabelled rows, as a band is blank.")
    if sources and not complete.any():
        notes.append("The unlabelled sources have no clear pixel, so the model learns from its labels alone.")
    if others := sorted({product.attrs["processor"] for product in products} - {labels.processor}):
        notes.append(
            f"The table's processor is {labels.processor}, so the calibration will not apply to maps of the "
            f"{' and '.join(others)} scenes. If they are the same, name the table's with --processor."
        )
    inputs = pd.DataFrame(rows[complete], columns=rrs_names(bands)).sample(frac=1, random_state=settings.seed)
    return Pixels(len(inputs), None, inputs), notes, failures


def _unmatched(tables: Sequence[Path | pd.DataFrame]) -> Counter[str]:
    """The count of each reason in the lists that `chla match` leaves beside its tables."""
    reasons: Counter[str] = Counter()
    for path in {unmatched_beside(table) for table in tables if isinstance(table, Path)}:
        if path.is_file():
            lost = read_table(path, lambda header: "reason" in header, "a reason column")
            reasons.update(lost.text("reason"))
    return Counter(dict(reasons.most_common()))

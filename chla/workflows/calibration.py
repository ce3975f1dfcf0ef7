"""A table of labelled spectra, and unlabelled pixels, to a model file and its report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from chla.density.device import resolve_device
from chla.errors import ChlaError, IncompleteError, explained
from chla.files import MODEL, REPORT, unmatched_beside
from chla.lakes import Lake, read_lakes
from chla.model.card import UNKNOWN_PROCESSOR
from chla.model.model import load_model
from chla.model.notes import processors_of
from chla.outcome import Outcome, Paths, as_paths, counted
from chla.progress import track
from chla.report.calibration import Report
from chla.scenes.find import find_products
from chla.scenes.pixels import PixelSample
from chla.scenes.search import existing
from chla.settings import CalibrationSettings, SceneSettings, TableSettings
from chla.spectra import read_spectra
from chla.tables.formats import is_table
from chla.tables.reading import NoHeaderError, read_table
from chla.training.calibrate import calibrate_model
from chla.training.labels import Labels, labels_of
from chla.training.places import shore_distances


def calibrate(
    table: str | Path,
    out: str | Path,
    unlabelled: Paths = (),
    lakes: str | Path | None = None,
    settings: CalibrationSettings | None = None,
    reading: SceneSettings | None = None,
    device: str = "auto",
    lake_names: str | None = None,
    sheet: TableSettings | None = None,
) -> Outcome:
    """Calibrate the global model on a table of spectra and chlorophyll-a. Write it to `out`, and its report beside it.

    Args:
        unlabelled: Scenes, folders of scenes, or tables of spectra.
        lakes: Outlines. Only pixels inside them are used, and the model records those of the sampled lakes.
        sheet: How to read `table`. Its `encoding` and `missing` apply to unlabelled tables too.

    Raises:
        IncompleteError: If some unlabelled scenes failed, once the model is made from the others.
    """
    table, out, sources, settings = Path(table), Path(out), as_paths(unlabelled), settings or CalibrationSettings()
    resolve_device(device)
    page = out.parent / f"{out.stem}.report.html"
    MODEL.check(out, table, *sources, lakes)
    REPORT.check(page, table, *sources, lakes)
    try:
        spectra = read_spectra(table, sheet)
    except NoHeaderError as error:
        raise NoHeaderError(f"{error} From a sheet of samples, `chla match` makes such a table.") from None
    outlines = read_lakes(lakes, lake_names) if lakes is not None else []
    labels = labels_of(spectra, processors_of(spectra, settings), outlines)
    if labels.processor == UNKNOWN_PROCESSOR:
        raise ChlaError(
            f"{table}: its processor is unknown, so no scene could be trusted to share it. Name it with --processor, "
            "and give the same name as --scene-processor when mapping."
        )
    unmatched = _unmatched(table)
    pixels, notes, failures = _unlabelled_rows(sources, labels, outlines, settings, reading)
    model, answers = calibrate_model(
        load_model(None, "cpu"), labels, pixels, settings.seed, settings.from_scratch, device
    )
    (replace(model, training_spectra=None) if settings.omit_spectra else model).save(out)
    notes = [*labels.notes, *notes]
    Report(model, labels, answers, shore_distances(labels.table, outlines), unmatched, notes).write(page)
    messages = [*notes, *model.card.summary(), f"Model {model.fingerprint}: {out}", f"Report: {page}"]
    return Outcome([out, page], messages).unless(failures)


def _unlabelled_rows(
    sources: list[Path],
    labels: Labels,
    lakes: Sequence[Lake],
    settings: CalibrationSettings,
    reading: SceneSettings | None,
) -> tuple[np.ndarray, list[str], list[str]]:
    """Rrs at the labels' bands, shape (rows, bands); notes; and failures. Raises if every scene fails."""
    spelling = TableSettings(**labels.table.settings.model_dump(include={"encoding", "missing"}))
    tables = [read_spectra(path, spelling).rrs(labels.bands) for path in sources if is_table(path)]
    products, notes, failures = find_products(existing(path for path in sources if not is_table(path)), reading)
    if lacking := [product for product in products if not set(labels.bands) <= set(product.bands)]:
        scenes = counted(len(lacking), "unlabelled scene")
        notes.append(f"Left out {scenes} without a band of the table's, such as {lacking[0].path}.")
        products = [product for product in products if product not in lacking]
    sample, sampled = PixelSample(labels.bands, lakes, settings.max_pixels, settings.seed), 0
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
    return rows[complete], notes, failures


def _unmatched(table: Path) -> dict[str, int] | None:
    """The count of each reason in the list that `chla match` leaves beside its table."""
    if not (path := unmatched_beside(table)).is_file():
        return None
    lost = read_table(path, lambda header: "reason" in header, "a reason column")
    return lost.text("reason").value_counts().to_dict()

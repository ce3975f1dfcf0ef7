"""Tables of labelled spectra, and unlabelled pixels, to a model file, its report and its held-out predictions."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from chla.bands import LEVEL_1, bands_in, rrs_names
from chla.errors import ChlaError, IncompleteError, explained
from chla.files import HELD_OUT, MODEL, REPORT, held_out_beside, unmatched_beside
from chla.lakes import Lake, Outlines, read_lakes
from chla.model.correction import Region
from chla.model.lake_index import region_cells
from chla.model.model import Model, device_named, load_model
from chla.model.notes import what_it_reveals
from chla.outcome import Outcome, counted
from chla.progress import track
from chla.report.calibration import write_report
from chla.report.verdict import Verdict
from chla.scenes.find import find_products
from chla.scenes.search import existing, read_in_time
from chla.settings import CalibrationSettings, LayerSettings, SceneSettings, TableSettings
from chla.spectra import IN_SITU, UNKNOWN_PROCESSOR, UNNAMED, Spectra, read_spectra
from chla.tables.formats import is_table
from chla.tables.reading import NoHeaderError, read_table
from chla.tables.table import write_table
from chla.training.calibrate import calibrate_model
from chla.training.labels import Labels, labels_of
from chla.training.scores import HeldOut
from chla.training.unlabelled import Adaptation, scene_pixels, table_pixels

#: A table of matchups, as a file or in memory, or several.
Tables: TypeAlias = str | Path | pd.DataFrame | Iterable[str | Path | pd.DataFrame]
_ROW_COLUMNS = ["table", "line", "sample_id", "lake", "date", "scene", "lat", "lon", "chla", "chla_below_limit"]


def calibrate(
    table: Tables | None,
    out: str | Path,
    unlabelled: Tables = (),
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
        table: A file or a DataFrame, or a list of them. With None, the model is only adapted to `unlabelled`, and no
            report is written.
        unlabelled: Scenes, folders of scenes, or tables of spectra.
        lakes: Outlines. Only pixels inside them are used, and the model records those of the sampled lakes.
        sheet: How to read `table`. Its `encoding` and `missing` apply to unlabelled tables too.

    Raises:
        IncompleteError: If some unlabelled scenes failed, once the model is made from the others.
    """
    tables = as_tables(() if table is None else table)
    sources = as_tables(unlabelled)
    settings = settings or CalibrationSettings()
    device = device_named(device)
    out = Path(out)
    page = out.parent / f"{out.stem}.report.html"
    csv = held_out_beside(out)
    for kind, path in ((MODEL, out), (REPORT, page), (HELD_OUT, csv)):
        kind.check(path, *tables, *sources, lakes)
    outlines = read_lakes(lakes, lake_names) if lakes is not None else []
    start = load_model(None, "cpu")
    if sources and not tables:
        pixels, notes, failures = _read_pixels(sources, start, outlines, settings, reading, sheet)
        model = _adapted_model(start, pixels, settings.seed, device)
        model.save(out)
        REPORT.remove_outdated([page])
        HELD_OUT.remove_outdated([csv])
        return Outcome([out], [*notes, *model.card.summary(), f"Model {model.fingerprint}: {out}"]).unless(failures)

    labels = labels_of(read_matchups(tables, sheet), settings, outlines)
    if labels.processor == UNKNOWN_PROCESSOR:
        raise ChlaError(
            f"{labels.source}: its processor is unknown, so no scene could be trusted to share it. Name it with "
            "--processor, and give the same name as --scene-processor when mapping."
        )
    unmatched = _unmatched(tables)
    pixels, notes, failures = _read_pixels(sources, start, outlines, settings, reading, sheet)
    others = sorted(name for name in set(pixels["processor"]) - {labels.processor} if not name.startswith(UNNAMED))
    if others and not bands_in(labels.inputs, "rhot"):
        notes.append(
            f"The table's processor is {labels.processor}, so the calibration will not apply to maps of the "
            f"{' and '.join(others)} scenes. If they are the same, name the table's with --processor."
        )
    pixels = _of_processor(pixels, labels.processor)
    unused_bands = [name for name in pixels if name.startswith(("Rrs_", "rhot_")) and name not in labels.inputs]
    adaptation = Adaptation(pixels.drop(columns=unused_bands))
    if len(pixels) and labels.processor != IN_SITU and not settings.from_scratch:
        from chla.training.finetune import adapt  # torch is slow to import.

        adaptation = adapt(start.networks, adaptation.pixels, settings.seed, device)
    model, evidence, agreement, on_labels = calibrate_model(start, labels, settings, adaptation, device)

    verdict = Verdict("this model", model, labels, evidence, agreement)
    said = [*verdict.advice(), *model.card.summary(), what_it_reveals(model)]
    # The advice travels with the model, into `chla inspect` and the maps.
    model = replace(model, card=model.card.model_copy(update={"advice": tuple(verdict.advice(to_share=True))}))
    model.save(out)
    verdict.model = model
    notes = [*labels.notes, *on_labels, *notes]
    write_report(page, REPORT, verdict.advice(), [verdict], settings.threshold, outlines, notes, unmatched)
    parts = [estimated_rows(labels, each.held_out, settings.threshold, held_out=each.held_out_by) for each in evidence]
    write_table(pd.concat(parts).assign(model=model.fingerprint), csv, HELD_OUT)
    written = [f"Model {model.fingerprint}: {out}", f"Report: {page}", f"Held-out predictions: {csv}"]
    return Outcome([out, page, csv], [*notes, *said, *written]).unless(failures)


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


def estimated_rows(labels: Labels, estimates: HeldOut, thresholds: Sequence[float], **more: object) -> pd.DataFrame:
    """Some labelled rows beside their estimates, with the green bands by which they can be recognised."""
    rows = labels.matchups.loc[estimates.rows.positions, [*_ROW_COLUMNS, *labels.green_inputs]]
    layers = estimates.distribution.figures(LayerSettings(threshold=tuple(thresholds)))
    return rows.assign(**{name: values.astype(np.float32) for name, values in layers.items()}, **more)


def _unmatched(tables: Sequence[Path | pd.DataFrame]) -> list[str]:
    """The reasons in the lists that `chla match` leaves beside its tables."""
    paths = {unmatched_beside(table) for table in tables if isinstance(table, Path)}
    lists = [read_table(path, lambda row: "reason" in row, "a reason column") for path in paths if path.is_file()]
    return sorted(reason for lost in lists for reason in lost.text("reason"))


def _read_pixels(
    sources: Sequence[Path | pd.DataFrame],
    model: Model,
    lakes: Sequence[Lake],
    settings: CalibrationSettings,
    reading: SceneSettings | None,
    sheet: TableSettings | None,
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """An even sample of the sources' clear pixels, notes, and the scenes that failed. Raises if they all do."""
    tables = [source for source in sources if isinstance(source, pd.DataFrame) or is_table(source)]
    paths = [source for source in sources if isinstance(source, Path) and not is_table(source)]
    spelling = sheet and TableSettings(encoding=sheet.encoding, missing=sheet.missing)
    spectra = [read_spectra(table, spelling, "unlabelled") for table in tables]
    parts = [table_pixels(each, settings.max_pixels // len(tables), settings) for each in spectra]
    products, notes, failures = find_products(existing(paths), reading)
    for product in track(products, "Sampling pixels"):
        count = math.ceil(settings.max_pixels / len(products))
        sample = partial(scene_pixels, product, model.networks, lakes, count, settings.seed)
        try:
            parts.append(read_in_time(product.path, product.reading.scene_timeout, sample))
        except Exception as error:
            failures.append(explained(error, product.path))
    if failures and not parts:
        raise IncompleteError(failures, Outcome())
    if failures:
        notes.append(f"Left out {len(failures):,} of the unlabelled scenes, which could not be read.")
    parts = [part for part in parts if len(part)]
    if sources and not parts:
        notes.append("The unlabelled sources have no clear pixel.")
    pixels = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame({"processor": []}, dtype=str)
    return pixels, notes, failures


def _of_processor(pixels: pd.DataFrame, processor: str) -> pd.DataFrame:
    """Without the Rrs of any other processor. That of a table that names none is trusted."""
    is_other = (pixels["processor"] != processor) & ~pixels["processor"].str.startswith(UNNAMED)
    return pixels.assign(**{name: pixels[name].mask(is_other) for name in rrs_names() if name in pixels})


def _adapted_model(start: Model, pixels: pd.DataFrame, seed: int, device: str) -> Model:
    """The global model, adapted to the pixels as far as they allow. Of their Rrs, the commonest processor's counts."""
    from chla.training.finetune import adapt

    processors = pixels["processor"]
    processor = processors[~processors.isin([LEVEL_1, UNKNOWN_PROCESSOR])].mode().get(0, LEVEL_1)
    if processor == IN_SITU:
        raise ChlaError("Field spectra have no sky to learn from. Give their chlorophyll-a in a table, or give scenes.")
    adaptation = adapt(start.networks, _of_processor(pixels, processor), seed, device)
    if not adaptation.networks:
        kept = f"The {counted(len(pixels), 'pixel')} did not change the model, so it is the global one."
        statements = (kept, *adaptation.statements, *start.card.statements)
        return replace(start, card=start.card.model_copy(update={"statements": statements}))
    opening = "The global model, adapted to unlabelled pixels. No sample has checked it: `chla validate` does that."
    card = start.card.derived(
        origin="adapted",
        inputs=adaptation.inputs,
        processor=processor,
        simulated=bool(pixels["simulated"].any()),
        unlabelled_rows=adaptation.used,
        statements=(opening, *adaptation.statements),
        region_cells=region_cells(pixels["lon"], pixels["lat"]),
        seed=seed,
    )
    return Model(start.networks, Region(networks=adaptation.networks), card)

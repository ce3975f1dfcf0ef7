"""Tables of labelled spectra, and unlabelled pixels, to a model file, its report and its held-out predictions."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from chla.bands import bands_in
from chla.density.device import resolve_device
from chla.errors import ChlaError
from chla.files import HELD_OUT, MODEL, REPORT, held_out_beside, unmatched_beside
from chla.lakes import Outlines, read_lakes
from chla.model.model import load_model
from chla.outcome import Outcome
from chla.report.calibration import Judgement, estimated_rows, write_report
from chla.settings import CalibrationSettings, SceneSettings, TableSettings
from chla.spectra import IN_SITU, UNKNOWN_PROCESSOR, UNNAMED, Spectra, read_spectra
from chla.tables.reading import NoHeaderError, read_table
from chla.tables.writing import write_table
from chla.training.adapt import Adaptation, adapt
from chla.training.calibrate import calibrate_model
from chla.training.labels import Labels, labels_of
from chla.workflows.adaptation import UnlabelledPixels, adapted_model, read_pixels

#: A table of matchups, as a file or in memory, or several.
Tables: TypeAlias = str | Path | pd.DataFrame | Iterable[str | Path | pd.DataFrame]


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
    out = Path(out)
    page = out.parent / f"{out.stem}.report.html"
    csv = held_out_beside(out)
    resolve_device(device)
    for kind, path in ((MODEL, out), (REPORT, page), (HELD_OUT, csv)):
        kind.check(path, *tables, *sources, lakes)
    outlines = read_lakes(lakes, lake_names) if lakes is not None else []
    start = load_model(None, "cpu")
    read_unlabelled = partial(read_pixels, sources, start.networks, outlines, settings, reading, sheet)
    if sources and not tables:
        found = read_unlabelled()
        model = adapted_model(start, found, settings.seed, device)
        model.save(out)
        REPORT.remove_outdated([page])
        HELD_OUT.remove_outdated([csv])
        messages = [*found.notes, *model.card.summary(), f"Model {model.fingerprint}: {out}"]
        return Outcome([out], messages).unless(found.failures)
    labels = labels_of(read_matchups(tables, sheet), settings, outlines)
    if labels.processor == UNKNOWN_PROCESSOR:
        raise ChlaError(
            f"{labels.source}: its processor is unknown, so no scene could be trusted to share it. Name it with "
            "--processor, and give the same name as --scene-processor when mapping."
        )
    unmatched = _unmatched(tables)
    found = read_unlabelled()
    rows = found.of_processor(labels.processor)
    rows = rows.drop(columns=rows.filter(regex="^(Rrs|rhot)_").columns.difference(labels.inputs))
    can_adapt = labels.processor != IN_SITU and not settings.from_scratch
    adaptation = adapt(start.networks, rows, settings.seed, device) if can_adapt else Adaptation(rows)
    calibration = calibrate_model(start, labels, settings, adaptation, device)

    judgement = Judgement("this model", calibration.model, labels, calibration.evidence, calibration.agreement)
    # The advice travels with the model, into `chla inspect` and the maps.
    card = calibration.model.card.model_copy(update={"advice": tuple(judgement.advice_to_share)})
    model = replace(calibration.model, card=card)
    model.save(out)
    notes = [*labels.notes, *calibration.notes, *found.notes, *_other_processors(found, labels)]
    write_report(page, REPORT, [replace(judgement, model=model)], settings.threshold, outlines, notes, unmatched)
    parts = [
        estimated_rows(labels, each.held_out, settings.threshold).assign(held_out=each.held_out_by)
        for each in calibration.evidence
    ]
    write_table(pd.concat(parts).assign(model=model.fingerprint), csv, HELD_OUT)
    said = [*judgement.advice, *calibration.model.card.summary()]
    written = [f"Model {model.fingerprint}: {out}", f"Report: {page}", f"Held-out predictions: {csv}"]
    return Outcome([out, page, csv], [*notes, *said, *written]).unless(found.failures)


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


def _other_processors(unlabelled: UnlabelledPixels, labels: Labels) -> list[str]:
    others = set(unlabelled.rows["processor"]) - {labels.processor}
    named = sorted(name for name in others if not name.startswith(UNNAMED))
    if not named or bands_in(labels.inputs, "rhot"):
        return []
    return [
        f"The table's processor is {labels.processor}, so the calibration will not apply to maps of the "
        f"{' and '.join(named)} scenes. If they are the same, name the table's with --processor."
    ]


def _unmatched(tables: Sequence[Path | pd.DataFrame]) -> list[str]:
    """The reasons in the lists that `chla match` leaves beside its tables."""
    paths = {unmatched_beside(table) for table in tables if isinstance(table, Path)}
    lists = [read_table(path, lambda row: "reason" in row, "a reason column") for path in paths if path.is_file()]
    return sorted(reason for lost in lists for reason in lost.text("reason"))

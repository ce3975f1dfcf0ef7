"""Finished models against samples that they have not seen."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from chla.density.base import grouped_folds
from chla.errors import ChlaError
from chla.files import CHECK_PAGE, CHECK_ROWS, held_out_beside
from chla.flags import Flag, has
from chla.lakes import Outlines, read_lakes
from chla.lognormal import distribution_of
from chla.model.card import MIN_SAMPLES
from chla.model.model import Model, load_model, resolve_model
from chla.model.notes import model_notes
from chla.outcome import Outcome, counted
from chla.report import verdict
from chla.report.calibration import Judgement, estimated_rows, write_report
from chla.settings import LayerSettings, TableSettings, ValidationSettings
from chla.tables.table import unguarded
from chla.tables.writing import write_table
from chla.training.label_checks import agreement_of, check_units
from chla.training.labels import Labels, labels_of
from chla.training.rivals import rival_errors
from chla.training.scores import Evidence, HeldOut
from chla.workflows.calibration import Tables, as_tables, read_matchups

#: A model, its file, or None for the global one.
ModelSource = Model | str | Path | None
_MIN_GROUPS = 5
_FOLDS = 20


def validate(
    table: Tables,
    out: str | Path,
    model: ModelSource | Iterable[ModelSource] = None,
    lakes: Outlines | None = None,
    settings: ValidationSettings | None = None,
    device: str = "auto",
    lake_names: str | None = None,
    sheet: TableSettings | None = None,
) -> Outcome:
    """Judge models by new matchups. Write the page `out`, and beside it a CSV of each row with each model's estimate.

    Args:
        table: A file or a DataFrame, or a list of them.
        model: One, or a list to compare. None, or the word 'global', is the bundled global model.
        lakes: Outlines, which tell the rows' lakes apart and give their distance from shore.
        sheet: How to read `table`.
    """
    tables = as_tables(table)
    sources = [model] if isinstance(model, Model | str | Path | None) else list(model) or [None]
    settings = settings or ValidationSettings()
    out = Path(out)
    csv = out.parent / f"{out.stem}.csv"
    for kind, path in ((CHECK_PAGE, out), (CHECK_ROWS, csv)):
        kind.check(path, *tables, *sources, lakes)
    if csv.name.lower() == out.name.lower():
        raise ChlaError(f"{out}: is named as a table, but is to be a page. Name it .html; the table goes beside it.")
    outlines = read_lakes(lakes, lake_names) if lakes is not None else []
    labels = labels_of(read_matchups(tables, sheet), settings, outlines, to_fit=False)
    bundled = load_model(None, device)
    checks = _checks(sources, labels, bundled, device)
    notes = list(labels.notes)
    if not settings.trust_labels:
        witness = _estimates(bundled, labels)
        is_familiar = ~has(witness["flag"].to_numpy(), Flag.UNFAMILIAR_SPECTRUM)
        notes += check_units(labels, distribution_of(witness), is_familiar)
    kinds = [(source, processor, inputs.columns) for source, processor, inputs in _by_kind(labels)]
    for check in checks:
        if check.model.card.origin != "global":
            own = model_notes(check.model, kinds, LayerSettings(threshold=settings.threshold))
            notes += [f"{check.name}: {note}" for note in own]

    judgements = _judgements(checks, labels)
    write_report(out, CHECK_PAGE, judgements, settings.threshold, outlines, notes)
    parts = [
        estimated_rows(labels, check.held_out, settings.threshold).assign(
            flag=check.flag, model=check.name, trained_on=check.trained_on
        )
        for check in checks
    ]
    write_table(pd.concat(parts), csv, CHECK_ROWS)
    sentences = [sentence for each in judgements for sentence in (*each.advice, *each.remarks)]
    return Outcome([out, csv], [*notes, *sentences, f"Report: {out}", f"Rows: {csv}"])


@dataclass(frozen=True)
class _Check:
    """One model's estimates of all rows. `trained_on` is 'yes', 'no', 'perhaps' or 'unknown' for each."""

    name: str
    model: Model
    held_out: HeldOut
    flag: np.ndarray
    trained_on: np.ndarray


def _checks(sources: Sequence[ModelSource], labels: Labels, bundled: Model, device: str) -> list[_Check]:
    rows = labels.rows
    # Errors are shared within dates and within lakes. The fewer of the two set how sure a finding can be.
    groupings = [groups for groups in (rows.date_groups, rows.lake_groups) if len(set(groups)) >= _MIN_GROUPS]
    groups = min(groupings, key=lambda groups: len(set(groups)), default=rows.samples)
    checks: list[_Check] = []
    for source in sources:
        path = Path(source) if isinstance(source, str | Path) and str(source) != "global" else None
        model = resolve_model(source if isinstance(source, Model) else path, device)
        unnamed = f"model {model.fingerprint}" if isinstance(source, Model) else "the global model"
        name = path.name if path else unnamed
        if name in [check.name for check in checks]:
            name = f"{path or name} ({len(checks) + 1})"
        estimates = _estimates(model, labels)
        held_out = HeldOut(rows, groups, distribution_of(estimates))
        # Every other model was made from a global one.
        is_public = np.isin(labels.digests(), model.card.row_digests or bundled.card.row_digests)
        trained_on = np.where(is_public, "yes", _calibrated_on(model, path, labels))
        checks.append(_Check(name, model, held_out, estimates["flag"].to_numpy(), trained_on))
    return checks


def _by_kind(labels: Labels) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """The name, the processor and the inputs of each table's rows of each processor."""
    for (source, processor), rows in labels.matchups.groupby(["source", "processor"]):
        yield source, processor, rows[list(labels.inputs)].dropna(axis=1, how="all")


def _estimates(model: Model, labels: Labels) -> pd.DataFrame:
    """What `chla predict` gives for each row."""
    parts = []
    for source, processor, inputs in _by_kind(labels):
        model.check_inputs(inputs.columns, source, processor)
        lake, lon, lat = (labels.matchups.loc[inputs.index, name] for name in ("lake", "lon", "lat"))
        parts.append(model.predict_spectra(inputs, processor, lake=lake, longitude=lon, latitude=lat))
    return pd.concat(parts).sort_index()


def _calibrated_on(model: Model, path: Path | None, labels: Labels) -> np.ndarray | str:
    """A calibrated model does not list its samples. The held-out predictions beside it do, and so do kept spectra."""
    card = model.card
    if not card.processor or not card.labelled_rows:
        return "no"
    listed = _held_out_rows(held_out_beside(path), model.fingerprint) if path else None
    if listed is None and model.training_spectra:
        listed = model.training_spectra.table()
    if listed is not None:
        return np.where(_are_among(labels, listed), "yes", "no")
    if not card.months:
        return "unknown"
    is_in_period = labels.months.fillna("").between(*card.months)
    return np.select([labels.months.isna(), is_in_period], ["unknown", "perhaps"], "no")


def _held_out_rows(path: Path, fingerprint: str) -> pd.DataFrame | None:
    """None unless the file is there, as chla wrote it for this model."""
    try:
        rows = pd.read_csv(path, converters=dict.fromkeys(["lake", "date", "model"], unguarded))
    except (OSError, ValueError):
        return None
    return rows if {"model", "chla"} <= set(rows) and set(rows["model"]) == {fingerprint} else None


def _are_among(labels: Labels, listed: pd.DataFrame) -> np.ndarray:
    """Whether each row's sample is listed: with the same value, and the same green reflectance or lake and date."""
    is_listed = np.zeros(len(labels.rows), bool)
    for key in [*([name] for name in labels.green_inputs), ["lake", "date"]]:
        if set(key) <= set(listed):
            ours, theirs = (_comparable(rows[["chla", *key]]) for rows in (labels.matchups, listed))
            is_listed |= ours.isin(theirs) & labels.matchups[key[-1]].replace("", None).notna().to_numpy()
    return np.isin(labels.rows.samples, labels.rows.samples[is_listed])


def _comparable(rows: pd.DataFrame) -> pd.MultiIndex:
    """With numbers to five digits, which survive a model file or a spreadsheet."""
    numbers = rows.select_dtypes("number").astype(np.float32).map("{:.5g}".format)
    return pd.MultiIndex.from_frame(rows.assign(**numbers))


def _judgements(checks: Sequence[_Check], labels: Labels) -> list[Judgement]:
    """Of each model on the same rows: those that all can estimate, and that none was trained on. The best is first."""
    rows = labels.rows
    is_estimated = np.all([np.isfinite(check.held_out.knots[2]) for check in checks], axis=0)
    is_new = is_estimated & np.all([np.isin(check.trained_on, ["no", "unknown"]) for check in checks], axis=0)
    if not (is_estimated & ~rows.censored).any():
        raise ChlaError(f"{labels.source}: no measured row has an estimate from every model. Check its bands.")
    can_judge = np.array_equal(is_new, is_estimated) or len(set(rows.samples[is_new & ~rows.censored])) >= MIN_SAMPLES
    scored = np.flatnonzero(is_new if can_judge else is_estimated)
    dates = rows.date_groups if np.ptp(rows.date_groups) else rows.samples
    fold = grouped_folds(dates, _FOLDS, np.random.default_rng(0))
    rivals = {name: errors[scored] for name, errors in rival_errors(labels, fold, True, refit=False).items()}
    held_outs = {check.name: check.held_out.take(scored) for check in checks}

    judgements: list[Judgement] = []
    for check in sorted(checks, key=lambda check: held_outs[check.name].scores().rmse):
        held_out = held_outs[check.name]
        others = {name: other for name, other in held_outs.items() if name != check.name}
        subject = "These samples" if len(checks) == 1 else f"These samples, by {check.name}"
        evidence = Evidence(subject, "", held_out, others, rivals)
        remarks = [_on_training(check, can_judge)]
        objection = f"Do not use these samples to judge {check.name}: too few are known to be new to every model."
        if can_judge:
            objection = ""
            # A calibration cannot have drifted where it does not apply.
            is_elsewhere = has(check.flag[scored], Flag.OTHER_PROCESSOR | Flag.FAR_FROM_SAMPLES)
            is_calibrated = check.model.card.origin == "calibrated" and bool(is_elsewhere.mean() < 0.5)
            remarks.insert(0, verdict.on_drift(held_out, is_calibrated))
            remarks += [] if judgements else verdict.on_the_best(check.name, evidence)
        agreement = agreement_of([held_out])
        judgements.append(Judgement(check.name, check.model, labels, [evidence], agreement, objection, remarks))
    return judgements


def _on_training(check: _Check, can_judge: bool) -> str:
    surely = int((check.trained_on == "yes").sum())
    perhaps = int((check.trained_on == "perhaps").sum())
    if not surely + perhaps and "unknown" in check.trained_on:
        return "Whether it was trained on any of these rows cannot be told. If it was, that flatters the scores."
    if not surely + perhaps:
        return "It was trained on none of these rows."
    effect = "They are left out of the scores." if can_judge else "That flatters the scores below."
    if surely:
        return f"It was trained on {counted(surely, 'row')} of these, marked in the column trained_on. {effect}"
    return (
        f"It may have been trained on {counted(perhaps, 'row')} of these, which are of its own samples' period. "
        f"{effect} To tell for sure, put the calibration's .held_out.csv beside the model."
    )

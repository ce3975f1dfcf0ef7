"""Finished models against samples that they have not seen."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from chla.arrays import grouped_folds
from chla.errors import ChlaError
from chla.files import CHECK_PAGE, CHECK_ROWS, held_out_beside
from chla.flags import Flag, has
from chla.lakes import Outlines, read_lakes
from chla.lognormal import distribution_of
from chla.model.card import MIN_SAMPLES
from chla.model.model import Model, load_model
from chla.model.notes import model_notes
from chla.outcome import Outcome, counted
from chla.report.calibration import write_report
from chla.report.verdict import Verdict, on_drift, on_the_best
from chla.settings import LayerSettings, TableSettings, ValidationSettings
from chla.tables.table import unguarded, write_table
from chla.training.label_checks import agreement_of, check_units
from chla.training.labels import Labels, labels_of
from chla.training.scores import GLOBAL_MODEL, Evidence, HeldOut, rival_errors
from chla.workflows.calibration import Tables, as_tables, estimated_rows, read_matchups

#: A model, its file, or None for the global one.
ModelSource = Model | str | Path | None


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
    notes = list(labels.notes)

    models: dict[str, Model] = {}
    estimates = {}
    for source in sources:
        file = Path(source) if isinstance(source, str | Path) and str(source) != "global" else None
        if isinstance(source, Model):
            model = source
            name = f"model {source.fingerprint}"
        else:
            model = load_model(file, device) if file else bundled
            name = file.name if file else GLOBAL_MODEL
        if name in models:
            name = f"{file or name} ({len(models) + 1})"
        models[name] = model
        estimates[name], own_notes = _estimates(model, labels, LayerSettings(threshold=settings.threshold))
        notes += [f"{name}: {note}" for note in own_notes if model.card.origin != "global"]
        # Every other model was made from a global one.
        is_public = np.isin(labels.digests(), model.card.row_digests or bundled.card.row_digests)
        estimates[name]["trained_on"] = np.where(is_public, "yes", _calibrated_on(model, file, labels))
    if not settings.trust_labels:
        witness, _ = _estimates(bundled, labels, LayerSettings())
        is_familiar = ~has(witness["flag"].to_numpy(), Flag.UNFAMILIAR_SPECTRUM)
        notes += check_units(labels, distribution_of(witness), is_familiar)

    verdicts = _verdicts(models, estimates, labels)
    write_report(out, CHECK_PAGE, verdicts, settings.threshold, outlines, notes)
    parts = []
    for name, own in estimates.items():
        every_row = HeldOut(labels.rows, labels.rows.samples, distribution_of(own))
        rows = estimated_rows(labels, every_row, settings.threshold)
        parts.append(rows.assign(flag=own["flag"], model=name, trained_on=own["trained_on"]))
    write_table(pd.concat(parts), csv, CHECK_ROWS)
    sentences = [sentence for verdict in verdicts for sentence in (*verdict.advice(), *verdict.remarks)]
    return Outcome([out, csv], [*notes, *sentences, f"Report: {out}", f"Rows: {csv}"])


def _estimates(model: Model, labels: Labels, settings: LayerSettings) -> tuple[pd.DataFrame, list[str]]:
    """What `chla predict` gives for each row, and its notes."""
    parts = []
    kinds = []
    for (source, processor), rows in labels.matchups.groupby(["source", "processor"]):
        inputs = rows[list(labels.inputs)].dropna(axis=1, how="all")
        model.check_inputs(inputs.columns, source, processor)
        part = model.predict_spectra(inputs, processor, lake=rows["lake"], longitude=rows["lon"], latitude=rows["lat"])
        parts.append(part)
        kinds.append((source, processor, inputs.columns))
    return pd.concat(parts).sort_index(), model_notes(model, kinds, settings)


def _calibrated_on(model: Model, path: Path | None, labels: Labels) -> np.ndarray | str:
    """'yes', 'no', 'perhaps' or 'unknown'. A model lists no samples, but its held-out CSV does, as do kept spectra."""
    card = model.card
    if not card.processor or not card.labelled_rows:
        return "no"
    listed = _held_out_rows(held_out_beside(path), model.fingerprint) if path else None
    if listed is None and model.training_spectra:
        listed = model.training_spectra.table()
    if listed is None:
        if not card.months:
            return "unknown"
        months = labels.matchups["month"]
        return np.select([months.isna(), months.fillna("").between(*card.months)], ["unknown", "perhaps"], "no")
    # A listed sample has the same value, and the same green reflectance or the same lake and date.
    is_listed = np.zeros(len(labels.rows), bool)
    for key in [*([name] for name in labels.green_inputs), ["lake", "date"]]:
        if set(key) <= set(listed):
            is_given = labels.matchups[key[-1]].replace("", None).notna().to_numpy()
            new_rows = _comparable(labels.matchups[["chla", *key]])
            is_listed |= is_given & new_rows.isin(_comparable(listed[["chla", *key]]))
    return np.where(np.isin(labels.rows.samples, labels.rows.samples[is_listed]), "yes", "no")


def _held_out_rows(path: Path, fingerprint: str) -> pd.DataFrame | None:
    """None unless the file is there, as chla wrote it for this model."""
    try:
        rows = pd.read_csv(path, converters=dict.fromkeys(["lake", "date", "model"], unguarded))
    except (OSError, ValueError):
        return None
    return rows if {"model", "chla"} <= set(rows) and set(rows["model"]) == {fingerprint} else None


def _comparable(rows: pd.DataFrame) -> pd.MultiIndex:
    """With numbers to five digits, which survive a model file or a spreadsheet."""
    numbers = rows.select_dtypes("number").astype(np.float32).map("{:.5g}".format)
    return pd.MultiIndex.from_frame(rows.assign(**numbers))


def _verdicts(models: Mapping[str, Model], estimates: Mapping[str, pd.DataFrame], labels: Labels) -> list[Verdict]:
    """On each model by the same rows: those that all can estimate, and that none was trained on. The best is first."""
    rows = labels.rows
    is_estimated = np.all([own["chla_median"].notna() for own in estimates.values()], axis=0)
    is_new = is_estimated & np.all([own["trained_on"].isin(["no", "unknown"]) for own in estimates.values()], axis=0)
    if not rows.take(is_estimated).measured_count:
        raise ChlaError(f"{labels.source}: no measured row has an estimate from every model. Check its bands.")
    can_judge = np.array_equal(is_new, is_estimated) or rows.take(is_new).measured_count >= MIN_SAMPLES
    scored = is_new if can_judge else is_estimated
    dates = rows.date_groups if np.ptp(rows.date_groups) else rows.samples
    fold = grouped_folds(dates, 20, np.random.default_rng(0))
    rivals = {name: errors[scored] for name, errors in rival_errors(labels, fold, True, refit=False).items()}
    # Errors are shared within dates and within lakes. The fewer of the two set how sure a finding can be.
    groupings = [groups for groups in (rows.date_groups, rows.lake_groups) if len(set(groups)) >= 5]
    groups = min(groupings, key=lambda groups: len(set(groups)), default=rows.samples)
    held_outs = {name: HeldOut(rows, groups, distribution_of(own)).take(scored) for name, own in estimates.items()}

    verdicts: list[Verdict] = []
    for name, held_out in sorted(held_outs.items(), key=lambda item: item[1].scores.rmse):
        others = {other: theirs for other, theirs in held_outs.items() if other != name}
        evidence = Evidence(f"These samples, by {name}" if others else "These samples", "", held_out, others, rivals)
        verdict = Verdict(name, models[name], labels, [evidence], agreement_of(held_out))
        verdict.remarks = [_on_training(estimates[name]["trained_on"], can_judge)]
        if can_judge:
            # A calibration cannot have drifted where it does not apply.
            is_elsewhere = has(estimates[name]["flag"].to_numpy()[scored], Flag.OTHER_PROCESSOR | Flag.FAR_FROM_SAMPLES)
            is_calibrated = models[name].card.origin == "calibrated" and bool(is_elsewhere.mean() < 0.5)
            comparison = [] if verdicts else on_the_best(name, evidence)
            verdict.remarks = [on_drift(held_out, is_calibrated), *verdict.remarks, *comparison]
        else:
            verdict.objection = f"Do not use these samples to judge {name}: too few are known to be new to every model."
        verdicts.append(verdict)
    return verdicts


def _on_training(trained_on: pd.Series, can_judge: bool) -> str:
    counts = trained_on.value_counts().to_dict()
    effect = "They are left out of the scores." if can_judge else "That flatters the scores below."
    if "yes" in counts:
        return f"It was trained on {counted(counts['yes'], 'row')} of these, marked in the column trained_on. {effect}"
    if "perhaps" in counts:
        return (
            f"It may have been trained on {counted(counts['perhaps'], 'row')} of these, which are of its own samples' "
            f"period. {effect} To tell for sure, put the calibration's .held_out.csv beside the model."
        )
    if "unknown" in counts:
        return "Whether it was trained on any of these rows cannot be told. If it was, that flatters the scores."
    return "It was trained on none of these rows."

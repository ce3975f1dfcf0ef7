"""Finished models against samples that they have not seen."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from chla.arrays import grouped_folds
from chla.errors import ChlaError
from chla.files import CHECK_PAGE, CHECK_ROWS, held_out_beside
from chla.flags import Flag, has
from chla.geography import on_sphere
from chla.lakes import Outlines, read_lakes
from chla.lognormal import distribution_of
from chla.model.card import MIN_SAMPLES
from chla.model.model import Model, load_model
from chla.model.notes import model_notes
from chla.outcome import Outcome, counted
from chla.report.calibration import write_report
from chla.report.verdict import Verdict, as_subject, has_drifted, on_drift, on_the_best
from chla.settings import LayerSettings, TableSettings, ValidationSettings
from chla.tables.table import unguarded, write_table
from chla.training.label_checks import agreement_of, check_units
from chla.training.labels import Labels, labels_of
from chla.training.scores import GLOBAL_MODEL, Evidence, HeldOut, rival_errors
from chla.workflows.calibration import Tables, as_tables, estimated_rows, read_matchups

#: A model, its file, or None for the global one.
ModelSource = Model | str | Path | None
_SAME_STATION_M = 500.0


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
    findings = _findings(verdicts, estimates)
    write_report(out, CHECK_PAGE, findings, verdicts, settings.threshold, outlines, notes)
    parts = []
    for name, own in estimates.items():
        every_row = HeldOut(labels.rows, labels.rows.samples, distribution_of(own))
        rows = estimated_rows(labels, every_row, settings.threshold)
        parts.append(rows.assign(flag=own["flag"], model=name, trained_on=own["trained_on"]))
    write_table(pd.concat(parts), csv, CHECK_ROWS)
    return Outcome([out, csv], [*notes, *findings, f"Report: {out}", f"Rows: {csv}"])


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
            is_listed[_rows_alike(labels.matchups, listed, ["chla", *key])] = True
    return np.where(np.isin(labels.rows.samples, labels.rows.samples[is_listed]), "yes", "no")


def _held_out_rows(path: Path, fingerprint: str) -> pd.DataFrame | None:
    """None unless the file is there, as chla wrote it for this model."""
    try:
        rows = pd.read_csv(path, converters=dict.fromkeys(["lake", "date", "model"], unguarded))
    except (OSError, ValueError):
        return None
    return rows if {"model", "chla"} <= set(rows) and set(rows["model"]) == {fingerprint} else None


def _rows_alike(rows: pd.DataFrame, listed: pd.DataFrame, key: list[str]) -> np.ndarray:
    """The numbers of the rows that equal a listed one in the `key` columns, unless they are of different stations."""

    def comparable(table: pd.DataFrame) -> pd.DataFrame:
        """With numbers to five digits, which survive a model file or a spreadsheet."""
        numbers = table[key].select_dtypes("number").astype(np.float32).map("{:.5g}".format)
        positions = table.reindex(columns=["lon", "lat"]).apply(pd.to_numeric, errors="coerce")
        return table[key].assign(**numbers).astype(str).assign(**positions)

    is_given = rows[key[-1]].replace("", None).notna()
    pairs = comparable(rows)[is_given].reset_index(names="row").merge(comparable(listed), on=key)
    offsets = on_sphere(pairs["lon_x"], pairs["lat_x"]) - on_sphere(pairs["lon_y"], pairs["lat_y"])
    is_apart = np.linalg.norm(offsets, axis=-1) > _SAME_STATION_M  # False if either has no position.
    return pairs["row"].to_numpy()[~is_apart]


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

    verdicts = []
    for name, held_out in sorted(held_outs.items(), key=lambda item: item[1].scores.rmse):
        others = {other: theirs for other, theirs in held_outs.items() if other != name}
        evidence = Evidence(f"These samples, by {name}" if others else "These samples", "", held_out, others, rivals)
        verdicts.append(Verdict(name, models[name], labels, [evidence], agreement_of(held_out), can_judge))
    return verdicts


def _findings(verdicts: Sequence[Verdict], estimates: Mapping[str, pd.DataFrame]) -> list[str]:
    """Any drift, then the advice on the best model alone, then how the others compare and what each was trained on."""
    best = verdicts[0]
    on_training = [_on_training(each.name, estimates[each.name]["trained_on"], best.can_judge) for each in verdicts]
    if not best.can_judge:
        return [*best.advice(), *on_training]
    drifts: list[str] = []
    steady: list[str] = []
    for verdict in verdicts:
        held_out = verdict.evidence[0].held_out
        # A calibration cannot have drifted where it does not apply.
        flag = estimates[verdict.name]["flag"].to_numpy()[held_out.rows.positions]
        is_elsewhere = has(flag, Flag.OTHER_PROCESSOR | Flag.FAR_FROM_SAMPLES)
        is_calibrated = verdict.model.card.origin == "calibrated" and bool(is_elsewhere.mean() < 0.5)
        if is_calibrated or verdict is best:
            sentences = drifts if has_drifted(held_out) else steady
            sentences.append(on_drift(verdict.name, held_out, is_calibrated))
    is_sound = best.model.card.origin == "calibrated" and not has_drifted(best.evidence[0].held_out)
    if drifts and not is_sound:
        drifts[-1] += " Calibrate with these samples."
    return [*drifts, *best.advice(), *on_the_best(best.name, best.evidence[0]), *steady, *on_training]


def _on_training(name: str, trained_on: pd.Series, can_judge: bool) -> str:
    counts = trained_on.value_counts().to_dict()
    subject = as_subject(name)
    effect = "They are left out of the scores." if can_judge else "That flatters its scores."
    if "yes" in counts:
        rows = counted(counts["yes"], "row")
        return f"{subject} was trained on {rows} of these, marked in the column trained_on. {effect}"
    if "perhaps" in counts:
        return (
            f"{subject} may have been trained on {counted(counts['perhaps'], 'row')} of these, which are of its own "
            f"samples' period. {effect} To tell for sure, put the calibration's .held_out.csv beside the model."
        )
    if "unknown" in counts:
        return f"Whether {name} was trained on any of these rows cannot be told. If it was, that flatters the scores."
    return f"{subject} was trained on none of these rows."

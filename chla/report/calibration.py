"""The page that says where a model can be trusted: after `chla calibrate`, and after `chla validate`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chla.files import REPORT, Output
from chla.lakes import Lake
from chla.model.card import MIN_SAMPLES
from chla.model.model import Model
from chla.report import calibration_figures as figures
from chla.report import verdict
from chla.report.html import write_page
from chla.settings import LayerSettings
from chla.training.label_checks import Agreement
from chla.training.labels import Labels
from chla.training.places import shore_distances
from chla.training.scores import Evidence, HeldOut

_MAX_LAKES = 300
_SHORE_LIMITS = (0, 300, 600, 1000, 2000, np.inf)
_SHORE_NAMES = ("Under 300 m", "300 to 600 m", "600 m to 1 km", "1 to 2 km", "2 km or more")
_ALARM_CHANCES = (0.5, 0.2)
_ROW_COLUMNS = ["table", "line", "sample_id", "lake", "date", "scene", "lat", "lon", "chla", "chla_below_limit"]


@dataclass(frozen=True)
class Judgement:
    """The evidence on one model.

    Attributes:
        name: What sentences call it.
        objection: A sentence that takes the place of the advice, if the rows cannot judge the model.
        remarks: Sentences that follow the advice.
    """

    name: str
    model: Model
    labels: Labels
    evidence: Sequence[Evidence]
    agreement: Agreement
    objection: str = ""
    remarks: Sequence[str] = ()

    @cached_property
    def marks(self) -> list[verdict.LakeMark]:
        return [] if self.objection else verdict.lake_marks(self.labels, self.evidence, self.agreement)

    @cached_property
    def advice(self) -> list[str]:
        if self.objection:
            return [self.objection]
        return verdict.advice(self.evidence, self.marks, self.agreement, self.name)

    @property
    def advice_to_share(self) -> list[str]:
        """With no lake's error, which may be one sample's, and without the names of lakes that have few samples."""
        marks = [
            replace(lake, fault="", name=lake.name if lake.held_out.rows.sample_count >= MIN_SAMPLES else "")
            for lake in self.marks
        ]
        return verdict.advice(self.evidence, marks, self.agreement, self.name)


def write_report(
    path: Path,
    kind: Output,
    judgements: Sequence[Judgement],
    thresholds: Sequence[float],
    outlines: Sequence[Lake],
    notes: Sequence[str],
    unmatched: Sequence[str] = (),
) -> None:
    """`judgements` are of the same labels, the best first. `unmatched` has the reason for each sample that was lost."""
    best = judgements[0]
    labels = best.labels
    shore = pd.cut(shore_distances(labels.matchups, outlines), _SHORE_LIMITS, right=False, labels=_SHORE_NAMES)
    sites = labels.matchups[["lon", "lat"]].assign(error=np.nan)
    for evidence in reversed(best.evidence):
        sites.loc[evidence.held_out.rows.positions, "error"] = evidence.held_out.errors
    sites = sites.dropna(subset="lon")
    losses = {"Matching": unmatched, "Reading the table": labels.reasons}
    write_page(
        path,
        kind,
        "calibration.html",
        heading=f"{'Calibration of' if kind is REPORT else 'Check on'} {labels.title}",
        parts=[(each, [_section(each, part, thresholds, shore) for part in each.evidence]) for each in judgements],
        is_simulated=labels.matchups["simulated"].any() or any(each.model.card.is_simulated for each in judgements),
        map=figures.matchup_map(labels.lakes, sites) if len(sites) else None,
        losses=[(step, *loss) for step, reasons in losses.items() for loss in Counter(reasons).most_common()],
        notes=notes,
        max_lakes=_MAX_LAKES,
    )


def _section(judgement: Judgement, evidence: Evidence, thresholds: Sequence[float], shore: pd.Categorical) -> dict:
    labels = judgement.labels
    held_out = evidence.held_out
    breakdowns = {
        "measured value": list(verdict.richness_classes(held_out, thresholds).items()),
        "year": _split(held_out, labels.months.str[:4].to_numpy()[held_out.rows.positions]),
        "distance from shore": _split(held_out, shore[held_out.rows.positions]),
    }
    if evidence is not judgement.evidence[0]:  # The first is in the table of lakes' marks.
        by_number = _split(held_out, held_out.rows.lakes, least=1)[:_MAX_LAKES]
        breakdowns["lake"] = [(labels.lake_name(number), part) for number, part in by_number]
    limits = [limit for limit in sorted(set(thresholds)) if len(held_out.forecasts(limit)[0])]
    is_judged = not judgement.objection and judgement.agreement is not Agreement.NONE
    return {
        "evidence": evidence,
        "findings": verdict.findings(evidence, thresholds) if is_judged else [],
        "rivals": verdict.comparisons(evidence),
        "alarms": [(*alarm, verdict.alarms(held_out, *alarm)) for alarm in product(limits, _ALARM_CHANCES)],
        "scatter": figures.predicted_against_measured(held_out),
        "reliability": figures.reliability(held_out, limits),
        "breakdowns": {title: parts for title, parts in breakdowns.items() if parts},
    }


def _split(held_out: HeldOut, keys: Any, least: int = 5) -> list[tuple[Any, HeldOut]]:
    """The rows of each key that has `least` measured ones. Nothing, if that would only repeat the whole."""
    positions = pd.Series(held_out.rows.censored).groupby(keys, observed=True).indices
    parts = [
        (key, held_out.take(rows)) for key, rows in positions.items() if (~held_out.rows.censored[rows]).sum() >= least
    ]
    return parts if len(parts) > 1 else []


def estimated_rows(labels: Labels, held_out: HeldOut, thresholds: Sequence[float]) -> pd.DataFrame:
    """Some labelled rows beside their estimates, with the green bands by which they can be recognised."""
    rows = labels.matchups.loc[held_out.rows.positions, [*_ROW_COLUMNS, *labels.green_inputs]]
    layers = held_out.distribution.figures(LayerSettings(threshold=tuple(thresholds)))
    return rows.assign(**{name: values.astype(np.float32) for name, values in layers.items()})

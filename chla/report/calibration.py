"""The calibration report's page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chla.files import REPORT
from chla.model.model import Model
from chla.report import calibration_figures as figures
from chla.report.html import write_page
from chla.report.verdict import comparisons, outcome, verdict
from chla.training.calibrate import Answer
from chla.training.labels import Labels
from chla.training.places import positions
from chla.training.rivals import OWN_CHLOROPHYLL

_MAX_LAKES = 300
_SHORE_BANDS = {
    "Under 300 m": 300,
    "300 to 600 m": 600,
    "600 m to 1 km": 1000,
    "1 to 2 km": 2000,
    "2 km or more": np.inf,
}


@dataclass(frozen=True)
class Report:
    """All that the page says.

    Attributes:
        shore_distance: In m for each labelled row, NaN where unknown.
        unmatched: How many samples each reason cost in matching, or None if that is not known.
    """

    model: Model
    labels: Labels
    answers: Sequence[Answer]
    shore_distance: np.ndarray
    unmatched: Mapping[str, int] | None
    notes: Sequence[str]

    def write(self, path: Path) -> None:
        sections, left_out = [self._section(answer) for answer in self.answers], self.labels.reasons.value_counts()
        write_page(
            path,
            REPORT,
            "calibration.html",
            report=self,
            card=self.model.card,
            sections=sections,
            map=self._map(),
            left_out=left_out.to_dict(),
        )

    def _section(self, answer: Answer) -> dict[str, Any]:
        held_out, bare = answer.held_out, answer.without_pixels
        distance = self.shore_distance[answer.rows]
        bands = np.where(np.isfinite(distance), np.searchsorted(list(_SHORE_BANDS.values()), distance, "right"), -1)
        lakes = pd.Series(held_out.rows.lakes).value_counts().index.tolist()
        names = {
            number: self.labels.lakes[number].name or f"Unnamed lake {number + 1}" for number in lakes[:_MAX_LAKES]
        }
        return {
            "question": answer.question,
            "verdict": verdict(answer),
            "scores": held_out.scores(),
            "global_scores": answer.unchanged.scores(),
            "rivals": comparisons(answer),
            "has_own_chlorophyll": OWN_CHLOROPHYLL in answer.rival_errors,
            "scatter": figures.predicted_against_measured(answer),
            "coverage": figures.coverage(answer),
            "by_lake": _breakdown(answer, held_out.rows.lakes, names),
            "more_lakes": len(lakes) - len(names),
            "by_shore": _breakdown(answer, bands, dict(enumerate(_SHORE_BANDS))),
            "gamma": answer.choice.recipe.gamma if answer.choice.recipe else 0,
            "without_pixels": bare and bare.scores(),
            "pixel_outcome": bare and outcome(bare.losses - held_out.losses, held_out.groups),
        }

    def _map(self) -> str | None:
        (longitude, latitude), errors = positions(self.labels.table), np.full(len(self.labels.rows), np.nan)
        for answer in reversed(self.answers):
            errors[answer.rows] = answer.held_out.errors
        placed = np.isfinite(longitude)
        if not placed.any():
            return None
        return figures.matchup_map(self.labels.lakes, longitude[placed], latitude[placed], errors[placed])


def _breakdown(answer: Answer, keys: np.ndarray, names: Mapping[int, str]) -> list[dict[str, Any]]:
    """Scores for each named key that has a measured row."""
    parts = {key: answer.held_out.take(np.flatnonzero(keys == key)) for key in names if (keys == key).any()}
    return [
        {
            "name": names[key],
            "chla": np.exp(np.median(part.rows.log_chla)),
            "is_limit": part.rows.censored.mean() >= 0.5,
            "scores": part.scores(),
        }
        for key, part in parts.items()
        if not part.rows.censored.all()
    ]

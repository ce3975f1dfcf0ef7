"""What a model holds beside its weights: its card, stored as JSON, and any spectra that it was asked to keep."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from chla.bands import MIN_BANDS, bands_in, rhot_names, rrs_names
from chla.model.features import as_columns, soft_log
from chla.spectra import MAX_RHOT, MAX_RRS
from chla.version import __version__

#: Calibration needs this many samples, and nothing in its regression stands for fewer.
MIN_SAMPLES = 5


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Scores(_Record):
    """Scores on rows that took part in no training and no choice."""

    rows: int
    mdsa: float = Field(description="Median symmetric accuracy, in %.")
    bias: float = Field(description="Symmetric signed percentage bias, in %.")
    rmse: float = Field(description="Root mean square error of ln chlorophyll-a.")
    coverage: float = Field(description="Share of rows inside their central 90% interval.")
    width: float = Field(description="Median ratio of that interval's upper bound to its lower.")
    interval_score: float = Field(description="Its mean width plus 20 times any miss, in ln chlorophyll-a.")

    @property
    def ratio(self) -> float:
        """The bias, as the median of estimate / measured."""
        factor = 1 + abs(self.bias) / 100
        return factor if self.bias > 0 else 1 / factor

    def rounded(self) -> "Scores":
        """As they are printed. In full, a median is one row's own figure, and would give its pixel and value away."""
        ratio = max(round(self.ratio, 2), 0.01)
        return Scores(
            rows=self.rows,
            mdsa=round(self.mdsa),
            bias=round(100 * (ratio - 1 if ratio > 1 else 1 - 1 / ratio), 1),
            rmse=round(self.rmse, 2),
            coverage=self.coverage,
            width=float(f"{self.width:.3g}"),
            interval_score=round(self.interval_score, 2),
        )

    def __str__(self) -> str:
        return (
            f"a typical estimate is off by {self.mdsa:.0f}% (estimate / measured {self.ratio:.2f}, RMSE "
            f"{self.rmse:.2f} in ln chl). The 90% intervals cover {self.coverage:.0%} of {self.rows:,} rows and span "
            f"a factor of {self.width:.3g}."
        )


class KnownLake(_Record):
    """A lake with samples of its own."""

    name: str = ""
    sites: tuple[tuple[float, float], ...] = ()  # Longitude and latitude: of a point in its outline, or of 1 km cells.
    site_error: float = 0.0  # How far a site may lie from the lake's water, in m.
    dates: int = 0  # How many separate dates it was sampled on, or samples if undated.
    outline: str = ""  # WKT in degrees, if calibration was given one.


class ModelCard(_Record):
    """A model's provenance, scores and lakes."""

    origin: Literal["global", "adapted", "calibrated"]
    bands: tuple[int, ...] = Field(min_length=1, description="Of Rrs, in nm.")
    inputs: tuple[str, ...] = Field(default=(), description="Those of the matchups. If blank, the Rrs at `bands`.")
    processor: str = Field(default="", description="That of the matchups. Blank for the global model.")
    simulated: bool = False
    labelled_rows: int
    unlabelled_rows: int = Field(default=0, description="Pixels that changed the model.")
    chla_range: tuple[float, float] = Field(description="In mg m^-3. Few labels lie outside it.")
    advice: tuple[str, ...] = Field(default=(), description="Where its calibration report says to use it.")
    statements: tuple[str, ...] = Field(description="How it was made and what was decided, in sentences.")
    scores: dict[str, Scores] = Field(description="By the question that they answer.")
    lakes: tuple[KnownLake, ...] = ()
    region_cells: tuple[tuple[int, int], ...] = Field(default=(), description="Sampled whole degrees, east and north.")
    months: tuple[str, ...] = Field(default=(), description="The first and the last that were sampled, as 2024-07.")
    sampled_scenes: tuple[str, ...] = Field(default=(), description="In format 1, the products that had samples.")
    row_digests: tuple[int, ...] = Field(default=(), repr=False, description="Of the global model's public rows.")
    seed: int
    software: str
    credits: str

    @property
    def calibrated_inputs(self) -> list[str]:
        return list(self.inputs) or rrs_names(self.bands)

    @property
    def takes_rhot(self) -> bool:
        return bool(bands_in(self.inputs, "rhot"))

    @property
    def is_simulated(self) -> bool:
        return self.simulated or self.processor == "simulated"

    def derived(self, **own: Any) -> "ModelCard":
        """The card of a model that is made from this one, the global model."""
        inherited: dict = {"bands": self.bands, "chla_range": self.chla_range, "labelled_rows": 0, "scores": {}}
        credits = f"Credits of the global model. {self.credits}"
        return ModelCard(**inherited | own, software=f"chla {__version__}", credits=credits)

    def summary(self) -> list[str]:
        """The card in sentences."""
        scores = [f"{question}: {scores}" for question, scores in self.scores.items()]
        return [*self.advice, *self.statements, *scores]


@dataclass(frozen=True)
class TrainingSpectra:
    """Spectra and their measured chlorophyll-a, with nothing on where or when. They play no part in estimates."""

    bands: tuple[int, ...]
    rrs: np.ndarray  # In 1/sr, shape (rows, bands).
    chla: np.ndarray  # In mg m^-3.
    below_limit: np.ndarray  # Where that is a detection limit, which the true value lies under.
    toa_bands: tuple[int, ...] | None = None
    rhot: np.ndarray | None = None  # Shape (rows, toa_bands).
    simulated: np.ndarray | None = None  # Older files do not say.

    @classmethod
    def of(cls, matchups: pd.DataFrame, inputs: Sequence[str]) -> "TrainingSpectra":
        """The rows are sorted, as the table's order would tell lakes and dates apart."""
        bands = tuple(bands_in(inputs, "Rrs"))
        toa_bands = tuple(bands_in(inputs, "rhot"))
        columns = ["chla", "chla_below_limit", *rrs_names(bands), *rhot_names(toa_bands), "simulated"]
        rows = matchups[columns].astype(np.float32).drop_duplicates().sort_values(columns)
        return cls(
            bands=bands,
            rrs=rows[rrs_names(bands)].to_numpy(np.float32),
            chla=rows["chla"].to_numpy(),
            below_limit=rows["chla_below_limit"].to_numpy(bool),
            toa_bands=toa_bands or None,
            rhot=rows[rhot_names(toa_bands)].to_numpy() if toa_bands else None,
            simulated=rows["simulated"].to_numpy(bool),
        )

    def table(self) -> pd.DataFrame:
        """Columns `chla`, `below_limit`, `Rrs_<nm>` and `rhot_<nm>`."""
        columns = {"chla": self.chla, "below_limit": self.below_limit}
        columns |= dict(zip(rrs_names(self.bands), self.rrs.T, strict=True))
        if self.toa_bands and self.rhot is not None:
            columns |= dict(zip(rhot_names(self.toa_bands), self.rhot.T, strict=True))
        return pd.DataFrame(columns)

    def nearest(self, spectrum: pd.Series, count: int) -> pd.DataFrame:
        """What `Model.similar_spectra` gives. Rrs is compared if both have enough of it, else `rhot`."""
        table = self.table()
        difference = np.full(len(table), np.nan)
        for prefix, limit in (("rhot_", MAX_RHOT), ("Rrs_", MAX_RRS)):
            names = [name for name in table if name.startswith(prefix) and abs(spectrum.get(name, np.nan)) <= limit]
            if len(names) >= MIN_BANDS:
                own = soft_log(as_columns(spectrum[names].to_numpy()[None]))
                gaps = soft_log(as_columns(table[names].to_numpy())) - own
                difference = np.sqrt(np.square(gaps).mean(0))
        table.insert(2, "difference", difference)
        return table.dropna(subset="difference").nsmallest(count, "difference").reset_index(drop=True)

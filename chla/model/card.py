"""What a model says about itself. It is stored as JSON in the model's file."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from chla.bands import bands_in, rrs_names

#: Calibration needs this many samples, and nothing in a model stands for fewer.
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
    sites: tuple[tuple[float, float], ...] = Field(
        default=(), description="Longitude and latitude of a point in its outline, or else of its sampled 1 km cells."
    )
    site_error: float = Field(default=0.0, description="How far a site may lie from the lake's water, in m.")
    dates: int = Field(default=0, description="How many separate dates it was sampled on, or samples if undated.")
    outline: str = Field(default="", description="WKT in degrees, if calibration was given one.")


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
    region_cells: tuple[tuple[int, int], ...] = Field(
        default=(), description="The samples' longitudes and latitudes in whole degrees. If blank, nowhere is far."
    )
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

    def summary(self) -> list[str]:
        """The card in sentences."""
        scores = [f"{question}: {scores}" for question, scores in self.scores.items()]
        return [*self.advice, *self.statements, *scores]

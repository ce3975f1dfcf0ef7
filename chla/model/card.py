"""What a model says about itself. It is stored as JSON in the model's file."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

#: The processor of spectra that were measured at the water, with no atmosphere to correct.
IN_SITU = "in-situ"
#: That of a scene that names none. It differs from every processor, itself included.
UNKNOWN_PROCESSOR = "unknown"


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

    def __str__(self) -> str:
        return (
            f"a typical estimate is off by {self.mdsa:.0f}% (bias {self.bias:+.0f}%, RMSE {self.rmse:.2f} in ln chl). "
            f"The 90% intervals cover {self.coverage:.0%} of {self.rows:,} rows and span a factor of {self.width:.3g}."
        )


class KnownLake(_Record):
    """A lake with samples of its own."""

    name: str = ""
    sites: tuple[tuple[float, float], ...] = Field(default=(), description="Longitude and latitude, to 0.001 degrees.")
    dates: int = Field(default=0, description="How many separate dates it was sampled on, or samples if undated.")
    outline: str = Field(default="", description="WKT in degrees, if calibration was given one.")


class ModelCard(_Record):
    """A model's provenance, scores and lakes."""

    origin: Literal["global", "calibrated"]
    bands: tuple[int, ...] = Field(min_length=1)
    processor: str = Field(default="", description="That of the matchups. Blank for the global model.")
    labelled_rows: int
    unlabelled_rows: int = 0
    chla_range: tuple[float, float] = Field(description="Least and greatest label, in mg m^-3.")
    statements: tuple[str, ...] = Field(description="How it was made and what was decided, in sentences.")
    scores: dict[str, Scores] = Field(description="By the question that they answer.")
    lakes: tuple[KnownLake, ...] = ()
    sampled_scenes: tuple[str, ...] = Field(default=(), description="Products with several samples of their own.")
    row_digests: tuple[int, ...] = Field(default=(), repr=False, description="Of the global model's training rows.")
    seed: int
    software: str
    credits: str

    @property
    def is_simulated(self) -> bool:
        return self.processor == "simulated"

    def summary(self) -> list[str]:
        """The card in sentences."""
        return [*self.statements, *(f"{question}: {scores}" for question, scores in self.scores.items())]

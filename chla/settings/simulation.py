"""What a user can choose about a simulation."""

from typing import Literal, Self

from pydantic import Field, model_validator

from chla.settings.base import Settings

_WRR_COLUMNS = 1217


class SimulationSettings(Settings):
    """Settings of one simulation. Equal settings give equal data."""

    scenes: int = Field(default=12, ge=1, le=360, description="Number of overpasses, each on its own day.")
    interval_days: int | None = Field(
        default=None, ge=1, description="Mean days between overpasses, at most. Default: they fill the season."
    )
    level: int = Field(default=2, ge=1, le=2, description="1 for the top of the atmosphere, 2 for water reflectance.")
    rows: int = Field(default=120, ge=16, le=15000, description="Pixels along the track.")
    columns: int = Field(default=140, ge=16, le=4865, description="Pixels across the track.")
    lakes: int = Field(default=5, ge=1, le=26, description="Number of lakes.")
    lake_size_km: float | None = Field(
        default=None, ge=0.5, le=300, description="Length of the largest lake in km. Default: to suit the frame."
    )
    samples: int = Field(default=240, ge=0, le=100_000, description="Number of water samples.")
    sea: float = Field(default=0.0, ge=0, le=0.9, description="Share of the frame that is open sea.")
    cloud: float = Field(default=0.15, ge=0, le=1, description="Mean share of the frame under cloud.")
    collection: Literal["002", "003", "004"] = Field(default="003", description="Baseline collection.")
    product: Literal["WFR", "WRR"] = Field(
        default="WFR", description="WFR (300 m) or WRR (1.2 km). At Level 1 they give EFR and ERR."
    )
    latitude: float = Field(default=46.0, ge=-70, le=75, description="Region's centre in degrees north.")
    longitude: float = Field(default=20.0, ge=-180, le=180, description="Region's centre in degrees east.")
    zipped: bool = Field(default=False, description="Write each product as a zip file.")
    seed: int = Field(default=0, ge=0, description="Seed of the random numbers.")

    @model_validator(mode="after")
    def _fit_the_swath(self) -> Self:
        if self.product == "WRR" and self.columns > _WRR_COLUMNS:
            raise ValueError(f"a WRR product has at most {_WRR_COLUMNS} columns, not {self.columns}")
        return self

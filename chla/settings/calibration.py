"""How models are fitted."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from chla.settings.base import Settings, Several


class SourceSettings(Settings):
    """Where a table's spectra came from."""

    processor: str | None = Field(default=None, description="Atmospheric correction behind a table that names none.")
    in_situ: bool = Field(default=False, description="The spectra were measured at the water, not from a satellite.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.in_situ and self.processor:
            raise ValueError("in-situ spectra have no processor; give one or the other")
        return self


class ValidationSettings(SourceSettings):
    """How a model is judged."""

    threshold: Several[Annotated[float, Field(gt=0)]] = Field(
        default=(12, 24), max_length=12, description="Count hits, misses and false alarms at this many mg m^-3."
    )
    trust_labels: bool = Field(
        default=False, description="Take the samples' values as right, even where the spectra contradict them."
    )


class CalibrationSettings(ValidationSettings):
    """How a model is fitted."""

    from_scratch: bool = Field(default=False, description="Train a new network, and do not start from the global one.")
    max_pixels: int = Field(
        default=50_000,
        ge=1,
        le=10_000_000,
        description="Unlabelled pixels to draw from scenes.",
    )
    keep_spectra: bool = Field(
        default=False, description="Store the samples' spectra and values in the model, for anyone who has it to see."
    )
    omit_spectra: bool = Field(default=False, description="Leave them out, as is the default.")
    seed: int = Field(default=0, ge=0, lt=2**32, description="The same seed and input give the same model.")

    @model_validator(mode="after")
    def _keep_or_omit(self) -> Self:
        if self.keep_spectra and self.omit_spectra:
            raise ValueError("the spectra cannot be both kept and omitted; give one or the other")
        return self

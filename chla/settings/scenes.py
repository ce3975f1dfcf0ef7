"""How scenes are fetched and read."""

from datetime import date, datetime
from typing import Any, Literal

from pydantic import Field, field_validator

from chla.settings.base import Settings, Several

#: Remote-sensing reflectance in 1/sr; water reflectance, which is pi times as large; or the top of the atmosphere's.
Quantity = Literal["rrs", "rho_w", "rhot"]
#: The `scene_time` that stands for the date in each scene's own name.
FROM_NAME = "name"


class FetchSettings(Settings):
    """Which scenes are downloaded, and from where."""

    source: Literal["eumetsat", "copernicus"] = Field(
        default="eumetsat", description="EUMETSAT's Data Store, or the Copernicus Data Space."
    )
    product: Literal["EFR", "WFR"] = Field(default="EFR", description="Level 1, or EUMETSAT's Level-2 water product.")


class SceneSettings(Settings):
    """Changes to a reader's default mask, and facts about files that do not state them. A file's own word wins."""

    heading = "Reading scenes"

    reject_flag: Several[str] = Field(default=(), description="Also blank pixels with this product flag.")
    keep_flag: Several[str] = Field(default=(), description="Do not blank pixels for this product flag.")
    scene_quantity: Quantity | None = Field(
        default=None,
        description="What a scene holds if it does not say: Rrs, water reflectance (pi times Rrs), or reflectance at "
        "the top of the atmosphere.",
    )
    scene_time: str | None = Field(
        default=None,
        description=f"UTC time or date of a scene that gives none, as 2024-07-25T09:58; or '{FROM_NAME}' to take "
        "each one's from its file or folder name.",
    )
    scene_bands: str | None = Field(
        default=None, description="The bands of a GeoTIFF stack that does not name them, in order, as 1-12,16-18,21."
    )
    scene_sensor: Literal["olci"] | None = Field(
        default=None, description="The sensor of a scene that names none, and whose bands could be another's."
    )
    scene_processor: str | None = Field(
        default=None, pattern=r"^[\w-]{1,30}$", description="The atmospheric correction of a scene that names none."
    )
    # It changes no result, so it stays out of what is stored and compared.
    scene_timeout: float = Field(
        default=600, gt=0, le=86_400, exclude=True, description="Seconds after which a scene that hangs has failed."
    )

    @field_validator("scene_time", mode="before")
    @classmethod
    def _iso_or_name(cls, value: Any) -> Any:
        if isinstance(value, date):  # TOML has dates and times of its own.
            return value.isoformat()
        if isinstance(value, str) and value != FROM_NAME:
            try:
                datetime.fromisoformat(value)
            except ValueError:
                raise ValueError(f"give a time like 2024-07-25T09:58, a date, or '{FROM_NAME}'") from None
        return value

"""How maps are summarised."""

from typing import Any, Literal

from pydantic import Field, ValidationError, ValidationInfo, field_validator

from chla.settings.base import Several
from chla.settings.maps import LayerSettings
from chla.settings.sheets import FileSettings, SheetSettings

Period = Literal["day", "week", "ten-days", "month", "season", "year"]
TrophicScheme = Literal["carlson", "oecd", "tli"]


def _as_for_sheets(value: Any, info: ValidationInfo) -> Any:
    try:
        return getattr(SheetSettings.model_validate({info.field_name: value}), str(info.field_name))
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


class SummarySettings(LayerSettings):
    """What every summary gives."""

    trophic: TrophicScheme = Field(
        default="carlson", description="Trophic classes: Carlson's, the OECD's or the TLI's."
    )
    year_start: int = Field(default=1, ge=1, le=12, description="The month in which a year starts.")


class _LocalSettings(SummarySettings):
    timezone: str | None = Field(
        default=None, description="Zone of local days: UTC+12 or Europe/Zurich. Default: by longitude."
    )
    _zone_as_for_sheets = field_validator("timezone")(_as_for_sheets)


class PlaceSettings(SummarySettings):
    """How the cells of a lake or site become one estimate."""

    min_seen: float = Field(default=0.25, ge=0, le=1, description="Least share of a lake or site to estimate it from.")
    site_radius: float = Field(default=500, ge=150, le=10_000, description="A site is the water within this many m.")
    shore_cells: bool = Field(
        default=False, description="Estimate places with no shore-free water from shore cells, which read too high."
    )


class SeriesSettings(PlaceSettings, _LocalSettings):
    """What a series holds."""

    period: Period | None = Field(default=None, description="A row for each period. Default: for each overpass.")


class CompositeSettings(_LocalSettings):
    """What composites span, and how they are written."""

    period: Period = Field(default="month", description="The span of each composite.")
    format: Several[Literal["geotiff", "netcdf"]] = Field(
        default=("geotiff",), min_length=1, description="Cloud Optimised GeoTIFF or CF NetCDF."
    )


class PageSettings(PlaceSettings):
    """What the pages advise."""

    warn_at: float = Field(
        default=0.5, gt=0, le=1, description="Warn at this chance that the mean exceeds the highest threshold."
    )
    sample_at: float = Field(
        default=0.2, gt=0, le=1, description="Sample at this chance that the mean exceeds the lowest threshold."
    )
    stale_days: int = Field(
        default=10, ge=1, le=366, description="A lake not seen this many days before the newest map is unknown."
    )


class SiteSettings(FileSettings):
    """What a table of sites cannot say for itself."""

    column: Several[str] = Field(
        default=(), description="ROLE=HEADER names a column. Roles: site, lat, lon, easting, northing."
    )
    sample_crs: str | None = Field(default=None, description="CRS of the sites' coordinates, such as EPSG:2193.")
    hemisphere: Literal["NE", "NW", "SE", "SW"] | None = Field(
        default=None, description="Where latitudes and longitudes without a sign lie."
    )
    _known_roles = field_validator("column")(_as_for_sheets)

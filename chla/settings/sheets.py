"""How sheets are read and matched with scenes."""

import io
import re
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, ValidationInfo, field_validator

from chla.settings.base import Settings, Several

#: What `column` can name.
COLUMN_ROLES = (
    *("chla", "unit", "qualifier", "limit", "limit_unit", "parameter", "value", "statistic", "fraction"),
    *("date", "time", "timezone", "year", "month", "day", "lat", "lon", "easting", "northing"),
    *("depth", "depth_unit", "layer", "lake", "site", "sample_id"),
)
_Code = Annotated[str, Field(coerce_numbers_to_str=True)]  # A config file may give -999 without quotes.


class FileSettings(Settings):
    """What no table can say for itself."""

    heading = "Reading tables"

    encoding: str = Field(default="utf-8", description="The encoding of text files. Excel often writes cp1252.")
    worksheet: Several[str] = Field(default=(), description="The worksheet or layer to read.")
    missing: Several[_Code] = Field(default=(), description="A code that stands for no value.")
    decimal_mark: Literal["point", "comma"] | None = Field(default=None, description="How to read 1,234 and 1.234.")

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            return io.TextIOWrapper(io.BytesIO(), name).encoding
        except LookupError:
            raise ValueError("use an encoding such as utf-8, cp1252 or utf-16") from None


class TableSettings(FileSettings):
    """What a table of samples or spectra cannot say for itself."""

    column: Several[str] = Field(
        default=(), description=f"ROLE=HEADER names a column, and ROLE= ignores it. Roles: {', '.join(COLUMN_ROLES)}."
    )
    parameter: Several[_Code] = Field(default=(), description="What a table with a row a result calls chlorophyll-a.")
    chla_unit: Literal["ug/L", "mg/m3", "mg/L", "g/m3"] | None = Field(
        default=None,
        description="Unit of chlorophyll-a, in place of the header's or of one that all rows give. Default: ug/L.",
    )
    detection_limit: float | None = Field(
        default=None, gt=0, description="In mg m^-3, for zeros and non-detects that give no limit."
    )
    accept_code: Several[_Code] = Field(
        default=(), description="A qualifier, statistic or fraction whose results are sound, and are to be kept."
    )
    max_depth: float = Field(default=2, ge=0, description="Deepest sample to use, in m.")

    @field_validator("column")
    @classmethod
    def _known_roles(cls, pairs: tuple[str, ...]) -> tuple[str, ...]:
        if any("=" not in pair or pair.partition("=")[0].strip().lower() not in COLUMN_ROLES for pair in pairs):
            raise ValueError(f"write ROLE=HEADER, with one of these roles: {', '.join(COLUMN_ROLES)}")
        return pairs

    def headers_for(self, role: str) -> list[str]:
        """The headers that `column` gives for a role. '' means that no column has it."""
        pairs = (pair.partition("=") for pair in self.column)
        return [header.strip() for name, _, header in pairs if name.strip().lower() == role]


class SheetSettings(TableSettings):
    """What a sample sheet cannot say about times and places."""

    date_order: Literal["day-first", "month-first", "year-first"] | None = Field(
        default=None, description="How to read dates such as 03/04/2021."
    )
    excel_dates: Literal["swap", "keep"] | None = Field(
        default=None, description="Whether to swap day and month back where Excel seems to have swapped them."
    )
    timezone: str | None = Field(
        default=None, description="Zone of times that give none: UTC, UTC+12, Europe/Zurich. Default: by longitude."
    )
    sites: Path | None = Field(default=None, description="A table or layer with the position of each site.")
    sample_crs: str | None = Field(default=None, description="CRS of the samples' coordinates, such as EPSG:2193.")
    position: str | None = Field(default=None, description="LAT,LON in degrees, for a sheet of one site.")
    hemisphere: Literal["NE", "NW", "SE", "SW"] | None = Field(
        default=None, description="Where latitudes and longitudes without a sign lie."
    )
    keep_replicates: bool = Field(default=False, description="Do not average samples of one place, time and depth.")

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        if not name or re.fullmatch(r"UTC[+-](0?\d|1[0-4])(:[0-5]\d)?", name):
            return name
        try:
            return ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError("use a zone such as UTC, UTC+12 or Pacific/Auckland") from None

    @field_validator("sites")
    @classmethod
    def _beside_config(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        return path and Path(info.context or ".") / path.expanduser()

    @field_validator("position")
    @classmethod
    def _in_degrees(cls, text: str | None) -> str | None:
        match = re.fullmatch(r"\s*(-?\d+(?:\.\d+)?)\s*,\s*(-?\d+(?:\.\d+)?)\s*", text or "0,0")
        if not match or abs(float(match[1])) > 90 or abs(float(match[2])) > 180:
            raise ValueError("write latitude and longitude in degrees, as -39.28,-72.09")
        return text


class MatchSettings(SheetSettings):
    """The matchup protocol."""

    heading = "Matching"

    max_hours: float = Field(default=24, gt=0, le=720, description="Longest gap between sample and overpass.")
    window: Literal[1, 3, 5, 7] = Field(default=3, description="Side of the square of pixels around a sample.")
    min_valid: float = Field(default=0.5, gt=0, le=1, description="Least share of the window that is clear water.")
    max_cv: float = Field(
        default=0.3, gt=0, description="Greatest coefficient of variation at 560 nm in the window. Blooms are exempt."
    )
    min_shore_distance: float = Field(default=300, ge=0, le=5000, description="Least distance from shore, in m.")

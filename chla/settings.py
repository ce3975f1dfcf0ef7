"""Every setting, with its default and limits. Commands, config files and the Python API all use these."""

import io
import re
from collections.abc import Callable
from datetime import date, datetime
from functools import wraps
from inspect import get_annotations, signature
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar, cast, get_args
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from chla.errors import ChlaError, IncompleteError, with_options_renamed
from chla.outcome import Outcome

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])


#: Several values, of which a single one may be given bare.
Several = Annotated[tuple[T, ...], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])]
#: Remote-sensing reflectance in 1/sr; water reflectance, which is pi times as large; or the top of the atmosphere's.
Quantity = Literal["rrs", "rho_w", "rhot"]
Period = Literal["day", "week", "ten-days", "month", "season", "year"]
TrophicScheme = Literal["carlson", "oecd", "tli"]
#: The `scene_time` that stands for the date in each scene's own name.
FROM_NAME = "name"
_WRR_COLUMNS = 1217
#: What `column` can name.
COLUMN_ROLES = (
    *("chla", "unit", "qualifier", "limit", "limit_unit", "parameter", "value", "statistic", "fraction"),
    *("date", "time", "timezone", "year", "month", "day", "lat", "lon", "easting", "northing"),
    *("depth", "depth_unit", "layer", "lake", "site", "sample_id"),
)


def _known_zone(name: str | None) -> str | None:
    if not name or re.fullmatch(r"UTC[+-](0?\d|1[0-4])(:[0-5]\d)?", name):
        return name
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("use a zone such as UTC, UTC+12 or Pacific/Auckland") from None


def _known_role(pair: str) -> str:
    if "=" not in pair or pair.partition("=")[0].strip().lower() not in COLUMN_ROLES:
        raise ValueError(f"write ROLE=HEADER, with one of these roles: {', '.join(COLUMN_ROLES)}")
    return pair


_Zone = Annotated[str | None, AfterValidator(_known_zone)]
_Columns = Several[Annotated[str, AfterValidator(_known_role)]]
_Code = Annotated[str, Field(coerce_numbers_to_str=True)]  # A job file may give -999 without quotes.
_Thresholds = Annotated[Several[Annotated[float, Field(gt=0)]], Field(max_length=12)]
_Formats = Annotated[
    Several[Literal["geotiff", "netcdf"]], Field(min_length=1, description="GeoTIFF for QGIS, or NetCDF (CF).")
]
_Hemisphere = Annotated[
    Literal["NE", "NW", "SE", "SW"] | None, Field(description="Where latitudes and longitudes without a sign lie.")
]


class Settings(BaseModel):
    """Frozen values that refuse a misspelt name."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True)
    heading: ClassVar[str] = "Options"  # What `--help` lists the fields of this class under.


class FetchSettings(Settings):
    """Which scenes are downloaded, and from where."""

    source: Literal["eumetsat", "copernicus"] = Field(
        default="eumetsat", description="EUMETSAT's Data Store, or the Copernicus Data Space."
    )
    product: Literal["EFR", "WFR"] = Field(default="EFR", description="EFR is Level 1. WFR is EUMETSAT's Level 2.")


class SceneSettings(Settings):
    """Changes to a reader's default mask, and facts about files that do not state them. A file's own word wins."""

    heading = "Reading scenes"

    reject_flag: Several[str] = Field(default=(), description="Also blank pixels that have this flag in the scene.")
    keep_flag: Several[str] = Field(default=(), description="Do not blank pixels for this flag of the scene.")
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
    scene_sensor: Literal["olci"] | None = Field(default=None, description="The sensor, if a scene names none.")
    scene_processor: str | None = Field(
        default=None, pattern=r"^[\w-]{1,30}$", description="The atmospheric correction of a scene that names none."
    )
    # It changes no result, so it stays out of what is stored and compared.
    scene_timeout: float = Field(
        default=600, gt=0, le=86_400, exclude=True, description="Give up on a scene after this many seconds."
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


class FileSettings(Settings):
    """What no table can say for itself."""

    heading = "Reading tables"

    encoding: str = Field(default="utf-8", description="The encoding of text files. Excel often writes cp1252.")
    worksheet: Several[str] = Field(default=(), description="The worksheet or layer to read.")
    missing: Several[_Code] = Field(default=(), description="A code that stands for no value, such as -999.")
    decimal_mark: Literal["point", "comma"] | None = Field(default=None, description="The decimal mark, if in doubt.")

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            return io.TextIOWrapper(io.BytesIO(), name).encoding
        except LookupError:
            raise ValueError("use an encoding such as utf-8, cp1252 or utf-16") from None


class TableSettings(FileSettings):
    """What a table of samples or spectra cannot say for itself."""

    column: _Columns = Field(
        default=(),
        description="Say what a column holds as ROLE=HEADER, such as chla=Pigment. ROLE= says that there is none. "
        f"Roles: {', '.join(COLUMN_ROLES)}.",
    )
    parameter: Several[_Code] = Field(default=(), description="Chlorophyll-a's name, in a table of many analyses.")
    chla_unit: Literal["ug/L", "mg/m3", "mg/L", "g/m3"] | None = Field(
        default=None, description="The unit of chlorophyll-a, if the table gives none or a wrong one."
    )
    detection_limit: float | None = Field(
        default=None, gt=0, description="The limit in ug/L, for zeros and non-detects that state none."
    )
    accept_code: Several[_Code] = Field(default=(), description="Keep results with this qualifier or other code.")
    max_depth: float = Field(default=2, ge=0, description="Skip samples that are deeper, in m.")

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
        default=None, description="Where Excel seems to have swapped day and month: swap them back, or keep them."
    )
    timezone: _Zone = Field(
        default=None, description="The samples' time zone: UTC, UTC+12 or Europe/Zurich. Default: by longitude."
    )
    sites: Path | None = Field(default=None, description="A table or GIS file with the position of each site.")
    sample_crs: str | None = Field(default=None, description="The samples' coordinate system, such as EPSG:2193.")
    position: str | None = Field(default=None, description="LAT,LON in degrees, for a sheet of one site.")
    hemisphere: _Hemisphere = None
    keep_replicates: bool = Field(default=False, description="Do not average samples of one place, time and depth.")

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

    max_hours: float = Field(default=24, gt=0, le=720, description="The most hours between sample and overpass.")
    window: Literal[1, 3, 5, 7] = Field(default=3, description="Use a square this many pixels wide around a sample.")
    min_valid: float = Field(default=0.5, gt=0, le=1, description="The share of that square that must be seen.")
    max_cv: float = Field(
        default=0.3, gt=0, description="The most that green light may vary in it (SD over mean). Blooms are exempt."
    )
    min_shore_distance: float = Field(default=300, ge=0, le=5000, description="Skip samples nearer the shore, in m.")


class SourceSettings(Settings):
    """Where a table's spectra came from."""

    processor: str | None = Field(default=None, description="The atmospheric correction, if the table names none.")
    in_situ: bool = Field(default=False, description="The spectra were measured at the water, not from a satellite.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.in_situ and self.processor:
            raise ValueError("in-situ spectra have no processor; give one or the other")
        return self


class ValidationSettings(SourceSettings):
    """How a model is judged."""

    threshold: _Thresholds = Field(default=(12, 24), description="Count misses and false alarms at this many ug/L.")
    trust_labels: bool = Field(default=False, description="Believe the samples, even against the spectra.")


class CalibrationSettings(ValidationSettings):
    """How a model is fitted."""

    from_scratch: bool = Field(default=False, description="Train a new network, and do not start from the global one.")
    max_pixels: int = Field(default=50_000, ge=1, le=10_000_000, description="Pixels to take from unlabelled scenes.")
    keep_spectra: bool = Field(default=False, description="Store the samples in the model, for anyone to see.")
    omit_spectra: bool = Field(default=False, description="Keep the samples out of the model, as is the default.")
    seed: int = Field(default=0, ge=0, lt=2**32, description="The same seed and input give the same model.")

    @model_validator(mode="after")
    def _keep_or_omit(self) -> Self:
        if self.keep_spectra and self.omit_spectra:
            raise ValueError("the spectra cannot be both kept and omitted; give one or the other")
        return self


class LayerSettings(Settings):
    """Which summaries of each distribution are written."""

    threshold: _Thresholds = Field(default=(12, 24), description="Give the chance of exceeding this many ug/L.")
    interval: float = Field(default=0.9, ge=0.5, le=0.99, description="The chance that an interval holds the truth.")


class MapSettings(LayerSettings):
    """How maps are gridded and written."""

    format: _Formats = ("geotiff",)
    crs: str | None = Field(default=None, description="The maps' projection, such as EPSG:2193. Default: UTM.")
    resolution: float | None = Field(
        default=None, ge=10, le=10_000, description="Cell size in m. Default: 300, or 1200 for whole coarse scenes."
    )

    @field_validator("crs", mode="before")
    @classmethod
    def _epsg_code(cls, name: Any) -> Any:
        return f"EPSG:{name}" if str(name).isdigit() else name


class SummarySettings(LayerSettings):
    """What every summary gives."""

    trophic: TrophicScheme = Field(default="carlson", description="The system of trophic classes.")
    year_start: int = Field(default=1, ge=1, le=12, description="The month in which a year starts.")


class _LocalSettings(SummarySettings):
    timezone: _Zone = Field(default=None, description="Such as UTC+12 or Europe/Zurich. Default: by longitude.")


class PlaceSettings(SummarySettings):
    """How the cells of a lake or site become one estimate."""

    min_seen: float = Field(default=0.25, ge=0, le=1, description="Share of a lake or site that must be seen.")
    site_radius: float = Field(default=500, ge=150, le=10_000, description="A site is the water within this many m.")
    shore_cells: bool = Field(
        default=False, description="Also estimate ponds that have only cells near the shore, which read too high."
    )


class SeriesSettings(PlaceSettings, _LocalSettings):
    """What a series holds."""

    period: Period | None = Field(default=None, description="A row for each period. Default: for each overpass.")


class CompositeSettings(_LocalSettings):
    """What composites span, and how they are written."""

    period: Period = Field(default="month", description="Make one map for each such period.")
    format: _Formats = ("geotiff",)


class PageSettings(PlaceSettings):
    """What the pages advise."""

    warn_at: float = Field(
        default=0.5, gt=0, le=1, description="Advise a warning from this chance of exceeding the highest threshold."
    )
    sample_at: float = Field(
        default=0.2, gt=0, le=1, description="Advise sampling from this chance of exceeding the lowest threshold."
    )
    stale_days: int = Field(
        default=10, ge=1, le=366, description="A lake counts as unknown after this many days unseen."
    )


class SiteSettings(FileSettings):
    """What a table of sites cannot say for itself."""

    column: _Columns = Field(
        default=(), description="ROLE=HEADER names a column. Roles: site, lat, lon, easting, northing."
    )
    sample_crs: str | None = Field(default=None, description="The sites' coordinate system, such as EPSG:2193.")
    hemisphere: _Hemisphere = None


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
    collection: Literal["002", "003", "004"] = Field(default="003", description="EUMETSAT's version of the files.")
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


_Network = Literal["wmdn", "mdn", "umal", "umal-wlr", "histogram", "histogram-wlr", "flow", "flow-wlr"]
_AsInThePaper = Literal["wmdn-paper", "mdn-paper", "umal-paper", "coreg", "mean-teacher"]
MethodName = Literal[_Network, _AsInThePaper, "linear", "kde", "kde-silverman", "gp", "ngboost"]
StudyName = Literal["main", "no-validation", "shift", "dimension", "unlabelled", "gamma"]


class BenchmarkSettings(Settings):
    """Sets, methods, label counts, seeds and studies."""

    set: Several[str] = Field(default=(), description="A set in the data folder, or a public one to download.")
    target: str | None = Field(default=None, description="The column of TABLE to predict.")
    ignore: Several[str] = Field(default=(), description="A column of TABLE that is not a feature.")
    method: Several[MethodName] = Field(
        default=("wmdn", "mdn", "gp", "linear"), min_length=1, description="An estimator to compare."
    )
    labels: Several[Annotated[int, Field(ge=10, le=3000)]] = Field(
        default=(100, 300, 1000), min_length=1, description="A number of labelled rows."
    )
    study: Several[StudyName] = Field(default=("main",), min_length=1, description="What to vary.")
    seeds: int = Field(default=3, ge=1, le=1000, description="Repeats with other rows and weights. The paper has 50.")
    baseline_seeds: int | None = Field(
        default=None, ge=1, le=1000, description="Fewer seeds for the rivals of wmdn and mdn, and the paper's studies."
    )
    tuning_seeds: int = Field(default=1, ge=1, le=1000, description="Seeds on which the paper's methods are tuned.")
    full_grid: bool = Field(default=False, description="Tune the paper's methods on its whole grid, not a coarse one.")
    workers: int | None = Field(
        default=None,
        ge=1,
        le=1024,
        validation_alias=AliasChoices("workers", "jobs"),  # Stored config files may say `jobs`.
        description="Use at most this many cores. Default: all.",
    )


def _settings_taken(function: Callable[..., Any]) -> dict[str, type[Settings]]:
    """The class of each argument that takes settings."""
    parameters = signature(function).parameters.values()
    kinds = ((parameter.name, kind) for parameter in parameters for kind in get_args(parameter.annotation))
    return {argument: kind for argument, kind in kinds if hasattr(kind, "model_fields")}


def python_names(function: Callable[..., Any]) -> dict[str, str]:
    """What each option is to a function's caller: --max-depth may be sheet.max_depth, and --lakes is `lakes`."""
    # A setting that the function does not take goes by the class that declares it.
    classes = [kind for name, kind in sorted(globals().items()) if re.fullmatch(r"[A-Z]\w+Settings", name)]
    names = {field: f"{kind.__name__}.{field}" for kind in classes for field in get_annotations(kind)}
    for argument, kind in _settings_taken(function).items():
        names |= {field: f"{argument}.{field}" for field in kind.model_fields}
    names |= {argument: f"`{argument}`" for argument in signature(function).parameters}
    return {"--" + name.replace("_", "-"): spelt for name, spelt in names.items()}


def naming_arguments(function: Function) -> Function:
    """Messages name options as the command line spells them. This makes a public function name its arguments instead.

    Where one such function calls another, the outer has the last word.
    """

    def renamed(messages: list[str]) -> list[str]:
        names = python_names(function)
        return [with_options_renamed(message, names) for message in messages]

    @wraps(function)
    def public(*args: Any, **kwargs: Any) -> Any:
        try:
            result = function(*args, **kwargs)
        except ChlaError as error:
            error.option_names = python_names(function)
            error.__notes__ = [  # Python prints these under the message.
                f"`{argument}` is a chla.{kind.__name__}(...)."
                for argument, kind in _settings_taken(function).items()
                if re.search(rf"[ (]{argument}\.[a-z]", str(error))
            ]
            if isinstance(error, IncompleteError):
                error.failures = renamed(error.failures)
                error.outcome.messages = renamed(error.outcome.messages)
            raise
        if isinstance(result, Outcome):
            result.messages = renamed(result.messages)
        return result

    return cast(Function, public)

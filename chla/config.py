"""The TOML file that describes a job for `chla run`."""

import os
import tomllib
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import AfterValidator, Field, ValidationError, ValidationInfo, model_validator

from chla.errors import ChlaError
from chla.settings import (
    BenchmarkSettings,
    CalibrationSettings,
    CompositeSettings,
    FetchSettings,
    FileSettings,
    MapSettings,
    MatchSettings,
    PageSettings,
    SceneSettings,
    SeriesSettings,
    Settings,
    Several,
    SheetSettings,
)

S = TypeVar("S", bound=Settings)


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    joined = Path(info.context or ".") / path.expanduser()
    tidy = Path(os.path.normpath(joined))
    return tidy if tidy.resolve() == joined.resolve() else joined


ConfigPath = Annotated[Path, AfterValidator(_beside_config)]


class FetchSection(FetchSettings):
    """The options of `chla fetch`."""

    lake: str | None = None
    start: date
    end: date | None = None


class SeriesSection(SeriesSettings, SheetSettings):
    """The options of `chla series`."""

    samples: ConfigPath | None = None


class PageSection(PageSettings, SheetSettings):
    """The options of `chla page`."""

    samples: ConfigPath | None = None


class Job(Settings):
    """Scenes, and what to map them with: `samples` to match, a `table` to calibrate on, a `model`, or nothing.

    `fetch` downloads scenes. The maps are summarised by those of `series`, `composite` and `page` that the file has.
    """

    format_version: Literal[1] = 1
    scenes: Several[ConfigPath] = ()
    out: ConfigPath
    samples: ConfigPath | None = None
    table: ConfigPath | None = None
    model: ConfigPath | None = None
    lakes: ConfigPath | None = None
    lake_names: str | None = None
    device: str = "auto"
    workers: int | None = Field(default=None, ge=1)
    scheduler: str | None = None
    fetch: FetchSection | None = None
    reading: SceneSettings = SceneSettings()
    match: MatchSettings = MatchSettings()
    calibrate: CalibrationSettings = CalibrationSettings()
    map: MapSettings = MapSettings()
    series: SeriesSection | None = None
    composite: Several[CompositeSettings] = ()
    page: PageSection | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.samples, self.table, self.model)) > 1:
            raise ValueError("give at most one of samples, table and model")
        return self

    @model_validator(mode="after")
    def _has_scenes_and_places(self) -> Self:
        if not (self.scenes or self.fetch):
            raise ValueError("the key 'scenes' is missing. Add it, or a [fetch] section")
        if self.fetch and bool(self.fetch.lake) == bool(self.lakes):
            raise ValueError("[fetch] needs either 'lakes' above the first section, or a 'lake' of its own")
        for name, section in ("series", self.series), ("page", self.page):
            if section and not (self.lakes or self.fetch or section.sites):
                raise ValueError(f"[{name}] needs 'lakes' above the first section, or 'sites' of its own")
        return self


class BenchmarkJob(Settings):
    """A job with a [benchmark] section: estimators on a `table`, a folder of `data`, or simulated data."""

    format_version: Literal[1] = 1
    out: ConfigPath
    table: ConfigPath | None = None
    data: ConfigPath | None = None
    device: str = "auto"
    benchmark: BenchmarkSettings = BenchmarkSettings()
    sheet: FileSettings = FileSettings()


def settings_of(kind: type[S], *sections: Settings) -> S:
    """Each setting of a kind from the first section that states it, or else its default."""
    stated = [(name, getattr(section, name)) for section in reversed(sections) for name in section.model_fields_set]
    return kind(**{name: value for name, value in stated if name in kind.model_fields})


def read_config(path: Path) -> Job | BenchmarkJob:
    """Read a job. Its paths are relative to the file's own folder."""
    try:
        keys = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        kind = BenchmarkJob if "benchmark" in keys else Job
        return kind.model_validate(keys, context=path.parent)
    except OSError as error:
        raise ChlaError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ChlaError(
            f"{path}: is not valid TOML ({error}). Save it as UTF-8, with text in quotes and / in paths."
        ) from error
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, which would mislead.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise ChlaError(f"{path}: {_explained(dict(first), kind)}") from error


def _explained(problem: dict[str, Any], kind: type[Settings]) -> str:
    names = [part for part in problem["loc"] if isinstance(part, str)]
    key = ".".join(names)
    if problem["type"] == "missing":
        return f"the key '{key}' is missing. Add it."
    if problem["type"] != "extra_forbidden":
        return f"{f'{key}: ' if key else ''}{problem['msg'].removeprefix('Value error, ')}."
    keys = {"": list(kind.model_fields)} | {
        name: list(section.model_fields)
        for name, field in kind.model_fields.items()
        if (section := _section_in(field.annotation))
    }
    here = ".".join(names[:-1])
    # Of the sections that share a key, the one that it was written in is meant, or else the earliest.
    places = {name: section for section in [*reversed(keys), here] for name in keys[section]}
    if close := get_close_matches(names[-1], places, n=1):
        place = f"under [{places[close[0]]}]" if places[close[0]] else "above the first section"
        return f"the key '{key}' is unknown. Did you mean '{close[0]}', {place}?"
    return f"the key '{key}' is unknown. Remove it, or use one of: {', '.join(keys[here])}."


def _section_in(annotation: Any) -> type[Settings] | None:
    kinds = (kind for kind in (*get_args(annotation), annotation) if isinstance(kind, type))
    return next((kind for kind in kinds if issubclass(kind, Settings)), None)

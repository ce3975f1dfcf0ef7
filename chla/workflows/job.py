"""A job: its TOML file, and the steps that it calls for, from fetching to pages.

The steps load on first use, so that a job with nothing new to map, and no summaries, ends at once.
"""

import os
import tomllib
from collections.abc import Callable
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import AfterValidator, Field, ValidationError, ValidationInfo, model_validator

from chla.errors import ChlaError, IncompleteError
from chla.files import MATCHUPS, Ownership
from chla.outcome import Outcome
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
from chla.workflows.mapping import map_scenes

S = TypeVar("S", bound=Settings)


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    joined = Path(info.context or ".") / path.expanduser()
    tidy = Path(os.path.normpath(joined))
    return tidy if tidy.resolve() == joined.resolve() else joined


ConfigPath = Annotated[Path, AfterValidator(_beside_config)]


class FetchSection(FetchSettings):
    lake: str | None = None
    start: date
    end: date | None = None


class SeriesSection(SeriesSettings, SheetSettings):
    samples: ConfigPath | None = None


class PageSection(PageSettings, SheetSettings):
    samples: ConfigPath | None = None


class _AnyJob(Settings):
    format_version: Literal[1] = 1
    out: ConfigPath
    table: ConfigPath | None = None
    device: str = "auto"


class Job(_AnyJob):
    """Scenes, and what to map them with: `samples` to match, a `table` to calibrate on, a `model`, or nothing."""

    scenes: Several[ConfigPath] = ()
    samples: ConfigPath | None = None
    model: ConfigPath | None = None
    lakes: ConfigPath | None = None
    lake_names: str | None = None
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
    def _is_complete(self) -> Self:
        if sum(source is not None for source in (self.samples, self.table, self.model)) > 1:
            raise ValueError("give at most one of samples, table and model")
        if not (self.scenes or self.fetch):
            raise ValueError("the key 'scenes' is missing. Add it, or a [fetch] section")
        if self.fetch and bool(self.fetch.lake) == bool(self.lakes):
            raise ValueError("[fetch] needs either 'lakes' above the first section, or a 'lake' of its own")
        for name, section in ("series", self.series), ("page", self.page):
            if section and not (self.lakes or self.fetch or section.sites):
                raise ValueError(f"[{name}] needs 'lakes' above the first section, or 'sites' of its own")
        return self


class BenchmarkJob(_AnyJob):
    """A job with a [benchmark] section: estimators on a `table`, a folder of `data`, or simulated data."""

    data: ConfigPath | None = None
    benchmark: BenchmarkSettings = BenchmarkSettings()
    sheet: FileSettings = FileSettings()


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
        cause = problem["msg"].removeprefix("Value error, ")
        return f"{key}: {cause}." if key else f"{cause}."
    keys = {"": list(kind.model_fields)}
    for name, field in kind.model_fields.items():
        for section in field.annotation, *get_args(field.annotation):
            if section and hasattr(section, "model_fields"):
                keys[name] = list(section.model_fields)
    here = ".".join(names[:-1])
    # Of the sections that share a key, the one that it was written in is meant, or else the earliest.
    places = {name: section for section in [*reversed(keys), here] for name in keys[section]}
    if close := get_close_matches(names[-1], places, n=1):
        place = f"under [{places[close[0]]}]" if places[close[0]] else "above the first section"
        return f"the key '{key}' is unknown. Did you mean '{close[0]}', {place}?"
    return f"the key '{key}' is unknown. Remove it, or use one of: {', '.join(keys[here])}."


def run(config: str | Path, out: str | Path | None = None, device: str | None = None) -> Outcome:
    """Run the job in a TOML file. `out` and `device` replace the file's own.

    Raises:
        IncompleteError: If some scenes or steps failed, once all that does not depend on them is done.
    """
    job = read_config(Path(config))
    job = job.model_copy(update={"out": Path(out or job.out), "device": device or job.device})
    if isinstance(job, BenchmarkJob):
        from chla.workflows.benchmarking import run_benchmark

        return run_benchmark(settings=job.benchmark, **_keys(job, "table", "out", "data", "sheet", "device"))
    steps = _Steps()
    if job.fetch:
        job = steps.fetch(job, job.fetch)
    is_ready = True
    if job.samples or job.table:
        job = job.model_copy(update={"model": job.out / "model.safetensors"})
        is_ready = steps.calibrate(job)
    options = _keys(job, "model", "lakes", "lake_names", "reading", "device", "workers", "scheduler")
    if is_ready and steps.take(map_scenes, job.scenes, job.out / "maps", settings=job.map, **options):
        steps.summarise(job)
    return steps.outcome.unless(steps.failures)


class _Steps:
    """What the steps so far have done, and what failed."""

    def __init__(self) -> None:
        self.outcome = Outcome()
        self.failures: list[str] = []

    def take(self, step: Callable[..., Outcome], *inputs: Any, **options: Any) -> bool:
        """Run a step. Returns whether later ones can build on it."""
        try:
            self.outcome += step(*inputs, **options)
        except IncompleteError as error:
            self.outcome += error.outcome
            self.failures += error.failures
            return bool(error.outcome.files)
        except ChlaError as error:
            if not (self.outcome.files or self.failures):
                raise
            self.failures.append(str(error))
            return False
        return True

    def fetch(self, job: Job, section: FetchSection) -> Job:
        """The job with the fetched scenes and outline. If the service is down, it goes on with those that it has."""
        from chla.workflows.fetching import fetch, outline_path

        folder = job.out / "scenes"
        options = _keys(job, "lakes", "lake_names") | _keys(section, "lake", "start", "end")
        self.take(fetch, folder, settings=_settings_of(FetchSettings, section), **options)
        scenes = (*job.scenes, folder) if self.outcome.files else job.scenes
        if not scenes:
            raise ChlaError("\n".join(self.failures) or f"{folder}: no scene shows the lakes. Give an earlier start.")
        lakes = outline_path(folder, section.lake) if section.lake else job.lakes
        return job.model_copy(update={"scenes": scenes, "lakes": lakes})

    def calibrate(self, job: Job) -> bool:
        from chla.maps.grid import projected_crs
        from chla.model.card import MIN_SAMPLES
        from chla.model.model import device_named
        from chla.workflows.calibration import calibrate
        from chla.workflows.matching import match

        # Whatever would stop a later step should stop the first.
        device_named(job.device)
        if job.map.crs:
            projected_crs(job.map.crs)
        table = job.table or job.out / "matchups.csv"
        options = _keys(job, "lakes", "lake_names", "reading")
        if job.samples:
            if MATCHUPS.ownership(table) is Ownership.EDITED:
                raise ChlaError(
                    f"{table}: has been changed since chla wrote it, and matching again would lose the changes. To "
                    "calibrate on it, give it as `table` in the job file, in place of `samples`. Or else move it."
                )
            protocol = {"settings": job.match, "at_least": MIN_SAMPLES}
            if not self.take(match, job.samples, job.scenes, table, **protocol, **options):
                return False
        settings = _settings_of(CalibrationSettings, job.calibrate, job.map)
        options |= {"unlabelled": job.scenes, "device": job.device, "sheet": job.match if job.table else None}
        return self.take(calibrate, table, job.model, settings=settings, **options)

    def summarise(self, job: Job) -> None:
        """All maps in the folder, also those whose scenes are gone. What a section leaves open is as under [map]."""
        if not (job.series or job.composite or job.page):
            return
        from chla.workflows.summaries import composite, make_page, series

        maps = job.out / "maps"
        composites = job.out / "composites"
        outlines = _keys(job, "lakes", "lake_names")
        if job.series:
            options = outlines | {"samples": job.series.samples, "sheet": _settings_of(SheetSettings, job.series)}
            settings = _settings_of(SeriesSettings, job.series, job.map)
            self.take(series, maps, job.out / "series.csv", settings=settings, **options)
        for section in job.composite:
            self.take(composite, maps, composites, settings=_settings_of(CompositeSettings, section, job.map))
        if job.page:
            # The job's own samples are read as they were for matching.
            sections = [job.page, job.match] if job.samples and not job.page.samples else [job.page]
            samples = job.page.samples or job.samples
            options = outlines | {"samples": samples, "sheet": _settings_of(SheetSettings, *sections)}
            shown = [maps, composites] if job.composite and composites.is_dir() else maps
            advice = _settings_of(PageSettings, job.page, job.map)
            self.take(make_page, shown, job.out / "page", settings=advice, **options)


def _keys(section: Settings, *names: str) -> dict[str, Any]:
    """These keys of a job, as the arguments that have their names."""
    return {name: getattr(section, name) for name in names}


def _settings_of(kind: type[S], *sections: Settings) -> S:
    """Each setting of a kind from the first section that states it, or else its default."""
    stated = [(name, getattr(section, name)) for section in reversed(sections) for name in section.model_fields_set]
    return kind(**{name: value for name, value in stated if name in kind.model_fields})

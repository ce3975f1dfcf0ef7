"""A whole job from a config file: fetch, match, calibrate, map and summarise, as far as the file calls for.

The steps load on first use, so that a job with nothing new to map, and no summaries, ends at once.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from chla.config import BenchmarkJob, FetchSection, Job, read_config, settings_of
from chla.errors import ChlaError, IncompleteError
from chla.files import MATCHUPS, Ownership
from chla.outcome import Outcome
from chla.settings import (
    CalibrationSettings,
    CompositeSettings,
    FetchSettings,
    PageSettings,
    SeriesSettings,
    SheetSettings,
)
from chla.workflows.mapping import map_scenes


def run(config: str | Path, out: str | Path | None = None, device: str | None = None) -> Outcome:
    """Run the job in a TOML file. `out` and `device` replace the file's own.

    Raises:
        IncompleteError: If some scenes or steps failed, once all that does not depend on them is done.
    """
    job = read_config(Path(config))
    folder = Path(out or job.out)
    device = device or job.device
    if isinstance(job, BenchmarkJob):
        from chla.workflows.benchmarking import run_benchmark

        return run_benchmark(
            job.table, out=folder, data=job.data, settings=job.benchmark, sheet=job.sheet, device=device
        )
    steps = _Steps()
    if job.fetch:
        job = _fetch(steps, job, job.fetch, folder / "scenes")
    calibrates = bool(job.samples or job.table)
    model = folder / "model.safetensors" if calibrates else job.model
    is_ready = not calibrates or _calibrate(steps, job, folder, device)
    if is_ready and _map(steps, job, folder, model, device):
        _summarise(steps, job, folder)
    return steps.outcome.unless(steps.failures)


@dataclass
class _Steps:
    """What the steps so far have done, and what failed."""

    outcome: Outcome = field(default_factory=Outcome)
    failures: list[str] = field(default_factory=list)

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


def _fetch(steps: _Steps, job: Job, section: FetchSection, scenes: Path) -> Job:
    """The job with the fetched scenes and outline. If the service is down, it goes on with those that it has."""
    from chla.workflows.fetching import fetch, outline_path

    options = section.model_dump(exclude=set(FetchSettings.model_fields))
    settings = settings_of(FetchSettings, section)
    steps.take(fetch, scenes, lakes=job.lakes, lake_names=job.lake_names, settings=settings, **options)
    fetched = [scenes] if steps.outcome.files else []
    if not (fetched or job.scenes):
        raise ChlaError("\n".join(steps.failures) or f"{scenes}: no product shows the lakes. Give an earlier start.")
    lakes = outline_path(scenes, section.lake) if section.lake else job.lakes
    return job.model_copy(update={"scenes": (*job.scenes, *fetched), "lakes": lakes})


def _calibrate(steps: _Steps, job: Job, folder: Path, device: str) -> bool:
    from chla.density.device import resolve_device
    from chla.maps.grid import projected_crs
    from chla.model.card import MIN_SAMPLES
    from chla.workflows.calibration import calibrate
    from chla.workflows.matching import match

    # Whatever would stop a later step should stop the first.
    resolve_device(device)
    if job.map.crs:
        projected_crs(job.map.crs)
    table = job.table or folder / "matchups.csv"
    if job.samples and MATCHUPS.ownership(table) is Ownership.EDITED:
        raise ChlaError(
            f"{table}: has been changed since chla wrote it, and matching again would lose the changes. To calibrate "
            "on it, give it as `table` in the job file, in place of `samples`. To match again, move it."
        )
    shared = {"lakes": job.lakes, "lake_names": job.lake_names, "reading": job.reading}
    if job.samples and not steps.take(
        match, job.samples, job.scenes, table, settings=job.match, at_least=MIN_SAMPLES, **shared
    ):
        return False
    return steps.take(
        calibrate,
        table,
        folder / "model.safetensors",
        unlabelled=job.scenes,
        settings=settings_of(CalibrationSettings, job.calibrate, job.map),
        device=device,
        sheet=job.match if job.table else None,
        **shared,
    )


def _map(steps: _Steps, job: Job, folder: Path, model: Path | None, device: str) -> bool:
    return steps.take(
        map_scenes,
        job.scenes,
        folder / "maps",
        model=model,
        lakes=job.lakes,
        settings=job.map,
        reading=job.reading,
        device=device,
        lake_names=job.lake_names,
        workers=job.workers,
        scheduler=job.scheduler,
    )


def _summarise(steps: _Steps, job: Job, folder: Path) -> None:
    """Of all maps in the folder, also those whose scenes are gone. What a section leaves open is as under [map]."""
    maps = folder / "maps"
    composites = folder / "composites"
    lakes = {"lakes": job.lakes, "lake_names": job.lake_names}
    if job.series:
        from chla.workflows.summaries import series

        settings = settings_of(SeriesSettings, job.series, job.map)
        sheet = settings_of(SheetSettings, job.series)
        steps.take(
            series, maps, folder / "series.csv", samples=job.series.samples, settings=settings, sheet=sheet, **lakes
        )
    for section in job.composite:
        from chla.workflows.summaries import composite

        steps.take(composite, maps, composites, settings=settings_of(CompositeSettings, section, job.map))
    if job.page:
        from chla.workflows.summaries import make_page

        # The job's own samples are read as they were for matching.
        matching = [job.match] if job.samples and not job.page.samples else []
        steps.take(
            make_page,
            [maps, composites] if job.composite and composites.is_dir() else maps,
            folder / "page",
            samples=job.page.samples or job.samples,
            settings=settings_of(PageSettings, job.page, job.map),
            sheet=settings_of(SheetSettings, job.page, *matching),
            **lakes,
        )

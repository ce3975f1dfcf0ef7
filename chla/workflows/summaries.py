"""Maps to series, trends, composites, a time cube, pages that a browser opens offline, and a STAC catalogue."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from chla.cache import Cache
from chla.errors import ChlaError
from chla.files import SERIES, TRENDS, writing_to
from chla.lakes import Outlines, read_lakes
from chla.maps.read import stacks_of, time_cube
from chla.maps.stored import StoredMap, find_maps, gdal_settings
from chla.outcome import Outcome, Paths, as_paths, counted
from chla.progress import track
from chla.settings import (
    CompositeSettings,
    FileSettings,
    PageSettings,
    PlaceSettings,
    SeriesSettings,
    SheetSettings,
    SiteSettings,
)
from chla.summaries.composites import composites_of, outdated_composites
from chla.summaries.observations import observe
from chla.summaries.places import Place, mapped_lakes, read_places
from chla.summaries.series import LEAST_YEARS, TOO_FEW_YEARS, period_table, read_series, trend_table, write_rounded
from chla.tables.reading import TableSource
from chla.tables.table import listed

if TYPE_CHECKING:
    import xarray

_SIMULATED = "These results come from simulated data."


def series(
    maps: Paths,
    out: str | Path,
    lakes: Outlines | None = None,
    sites: TableSource | None = None,
    settings: SeriesSettings | None = None,
    lake_names: str | None = None,
    sheet: SiteSettings | SheetSettings | None = None,
    *,
    samples: TableSource | None = None,
) -> Outcome:
    """Write a CSV with a row for each lake or site and overpass, or period.

    Args:
        maps: Maps of lakes or of whole scenes, or folders of them.
        lakes: Outlines, as a file or a GeoDataFrame. They are matched to maps by position, so need not be those that
            the maps were made with. Without these or sites, the lakes are those of the maps.
        sites: Points such as beaches and intakes, as a file, a DataFrame or a GeoDataFrame. By default, the `sites` of
            `sheet`.
        sheet: How to read `sites` and `samples`.
        samples: A sample sheet or DataFrame, whose own mean each year's row then gives.
    """
    out = Path(out)
    settings = settings or SeriesSettings()
    sheet = SheetSettings.model_validate(dict(sheet or {}))
    sites = sheet.sites if sites is None else sites
    SERIES.check(out, sites, lakes, samples)
    if samples is not None and settings.period != "year":
        raise ChlaError("Only a year's row gives the mean of --samples. Set --period to year.")
    outlines = [] if lakes is None else read_lakes(lakes, lake_names)
    cache = _cache_beside(out, settings)
    found, notes = find_maps(as_paths(maps), cache=cache)
    if not outlines and sites is None:
        outlines = mapped_lakes(found)
    places, _, reading_notes = read_places(outlines, sites, samples, sheet, settings.site_radius)
    table = observe(places, found, settings, cache, settings.timezone)
    notes += reading_notes + _observation_notes(table, places)
    if settings.period:
        table = period_table(table, settings.period, settings, cache)
    write_rounded(table, out)
    cache.save()
    return Outcome([out], [*notes, f"{out}: {counted(len(table), 'row')}: {_tally(table['status'])}."])


def trends(series: TableSource, out: str | Path, sheet: FileSettings | None = None) -> Outcome:
    """Write a CSV with each lake's and site's trend in percent a year, and its 90% interval.

    Args:
        series: A file that `series` wrote, by overpass or by a period of up to a month; or a DataFrame of one.
        sheet: How to read it, if a spreadsheet has saved it again.
    """
    out = Path(out)
    TRENDS.check(out, series)
    rows, notes = read_series(series, sheet or FileSettings())
    table = trend_table(rows)
    write_rounded(table, out, TRENDS)
    if table["simulated"].any():
        notes.append(_SIMULATED)
    if (table["trend"] == TOO_FEW_YEARS).any():
        notes.append(f"Too few years: a trend needs {LEAST_YEARS} that share months, a satellite, processor and model.")
    return Outcome([out], [*notes, f"{out}: {counted(len(table), 'place')}: {_tally(table['trend'])}."])


def composite(maps: Paths, out: str | Path, settings: CompositeSettings | None = None) -> Outcome:
    """Write a composite of each period into a subfolder of `out` for each lake, or for each lattice of whole scenes.

    A composite whose maps and settings have not changed is left as it is.
    """
    settings = settings or CompositeSettings()
    found, notes = find_maps(as_paths(maps))
    composites = list(composites_of(found, settings))
    notes += _version_notes([group[0] for one in composites for _, group in one.overpasses])
    with gdal_settings():
        written = [one.update(Path(out)) for one in track(composites, "Compositing")]
    current = written.count([])
    summary = f"{out}: wrote {counted(len(written) - current, 'composite')} by {settings.period}"
    notes.append(f"{summary}; {current:,} up to date." if current else f"{summary}.")
    return Outcome([path for paths in written for path in paths], notes)


def open_maps(maps: Paths, lake: str | None = None) -> "xarray.Dataset":
    """The maps of one lake, or whole scenes on one lattice, as a lazy dataset with dimensions (time, y, x).

    Each overpass is there once. `lake` chooses among several lakes.
    """
    paths = as_paths(maps)
    stacks = {stack[0]["lake"] or name: stack for name, stack in stacks_of(find_maps(paths)[0]).items()}
    if lake is None and len(stacks) == 1:
        (lake,) = stacks
    if lake not in stacks:
        raise ChlaError(f"{paths[0]}: holds maps of {listed(stacks)}. Name one of these as `lake`.")
    return time_cube(stacks[lake])


def make_page(
    maps: Paths,
    out: str | Path,
    lakes: Outlines | None = None,
    samples: TableSource | None = None,
    settings: PageSettings | None = None,
    lake_names: str | None = None,
    sheet: SheetSettings | None = None,
    *,
    sites: TableSource | None = None,
) -> Outcome:
    """Write this week's list, pages for each lake and site, their tables and a STAC catalogue into the folder `out`.

    Args:
        maps: Maps, or folders of them. Composites among them go into the catalogue and the annual reports.
        lakes: Outlines. By default, the lakes are those of the maps.
        samples: A sample sheet or DataFrame, to draw over the series.
        sheet: How to read `samples`.
        sites: Points that get pages of their own. By default, the `sites` of `sheet`.
    """
    # A series starts sooner without these.
    from chla.maps.stac import write_catalogue
    from chla.report.lake_pages import MAIN_FILES, write_pages

    out = Path(out)
    settings = settings or PageSettings()
    sheet = sheet or SheetSettings()
    sites = sheet.sites if sites is None else sites
    for name, kind in MAIN_FILES.items():
        kind.check(out / name, samples, sites)
    outlines = [] if lakes is None else read_lakes(lakes, lake_names)
    cache = _cache_beside(out / "index.html", settings)
    outputs, notes = _current_outputs(maps, cache)
    found = [stored for stored in outputs if not stored.is_composite]
    if not found:
        raise ChlaError(f"{as_paths(maps)[0]}: holds only composites. Give the --out folder of `chla map` too.")
    outlines = outlines or mapped_lakes(found)
    places, astray, reading_notes = read_places(outlines, sites, samples, sheet, settings.site_radius)
    files = [out / name for name in MAIN_FILES]
    catalogue = out / "stac/catalog.json"

    with writing_to(out):
        table = observe(places, found, settings, cache, pages=out)
        write_pages(out, places, table, [stored for stored in outputs if stored.is_composite], astray, settings, cache)
    write_catalogue(catalogue, outputs, cache, related=files)
    cache.save()
    notes += reading_notes + _observation_notes(table, places)
    return Outcome([*files, catalogue], [*dict.fromkeys(notes), f"Open {files[0]} in a browser."])


def make_catalogue(maps: Paths, out: str | Path) -> Outcome:
    """Write a STAC catalogue of maps, and of the composites that are up to date, into the folder `out`."""
    from chla.maps.stac import write_catalogue

    outputs, notes = _current_outputs(maps)
    path = Path(out, "catalog.json")
    count = write_catalogue(path, outputs, Cache())
    return Outcome([path], [*notes, f"{path}: lists {counted(count, 'item')}."])


def _cache_beside(output: Path, settings: PlaceSettings) -> Cache:
    return Cache(output, settings.model_dump(mode="json", include=set(PlaceSettings.model_fields)))


def _tally(values: Iterable[str]) -> str:
    return ", ".join(f"{count:,} {value}" for value, count in Counter(values).most_common())


def _current_outputs(maps: Paths, cache: Cache | None = None) -> tuple[list[StoredMap], list[str]]:
    """The maps and up-to-date composites, and notes on what was left out."""
    outputs, notes = find_maps(as_paths(maps), with_composites=True, cache=cache)
    outdated = dict.fromkeys(outdated_composites(outputs))
    if outdated:
        which = f"{counted(len(outdated), 'composite')} whose maps have changed, such as {next(iter(outdated)).path}"
        notes.append(f"Left out {which}. Run `chla composite` again for each --period.")
    return [stored for stored in outputs if stored not in outdated], notes


def _observation_notes(table: pd.DataFrame, places: Sequence[Place]) -> list[str]:
    """What a reader of the results should know."""
    covered = set(table["place"])
    shore_free = set(table["place"][table["is_shore_free"]])
    uncovered = [place.name for place in places if place not in covered]
    all_shore = [place.name for place in places if place in covered and place not in shore_free]
    repeated = table["best_map"][table["repeats"] > 0].tolist()
    notes = []
    if uncovered:
        notes.append(f"No map covers: {listed(uncovered)}.")
    if all_shore:
        notes.append(
            f"Too small, narrow or far from open water for a class, or for a mean without --shore-cells: "
            f"{listed(all_shore)}. Light from the land makes such water read too high."
        )
    if repeated:
        which = f"{counted(len(repeated), 'observation')}, such as that of {repeated[0].path}"
        notes.append(f"Maps of the same overpass count once. The best one was used for {which}.")
    return notes + _version_notes(table["best_map"].tolist())


def _version_notes(maps: Sequence[StoredMap]) -> list[str]:
    notes = [_SIMULATED] if any(stored.is_simulated for stored in maps) else []
    for name in "processor", "model":
        versions = sorted({stored[name] for stored in maps})
        if len(versions) > 1:
            notes.append(f"The maps have more than one {name} ({listed(versions)}). A change can look like a trend.")
    return notes

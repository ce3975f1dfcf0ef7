"""Maps to series, composites, a time cube, pages that a browser opens offline, and a STAC catalogue."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from chla.errors import ChlaError
from chla.files import SERIES, writing_to
from chla.lakes import Outlines
from chla.maps.stacks import Repeats, stacks_of, time_cube
from chla.maps.stored import StoredMap, find_maps, gdal_settings
from chla.outcome import Outcome, Paths, as_paths, counted
from chla.progress import track
from chla.settings import CompositeSettings, PageSettings, SeriesSettings, SheetSettings, SiteSettings
from chla.summaries.composites import composites_of, outdated_composites
from chla.summaries.observations import BLOOM, Observation, observe
from chla.summaries.places import Place, read_places
from chla.summaries.series import overpass_table, period_table, write_series
from chla.tables.reading import TableSource
from chla.tables.table import listed

if TYPE_CHECKING:
    import xarray


def series(
    maps: Paths,
    out: str | Path,
    lakes: Outlines | None = None,
    sites: TableSource | None = None,
    settings: SeriesSettings | None = None,
    lake_names: str | None = None,
    sheet: SiteSettings | None = None,
) -> Outcome:
    """Write a CSV with a row for each lake or site and overpass, or period.

    Args:
        maps: Maps of lakes or of whole scenes, or folders of them.
        lakes: Outlines, as a file or a GeoDataFrame. They are matched to maps by position, so need not be those that
            the maps were made with.
        sites: Points such as beaches and intakes, as a file, a DataFrame or a GeoDataFrame.
        sheet: How to read `sites`.
    """
    out = Path(out)
    settings = settings or SeriesSettings()
    SERIES.check(out, sites, lakes)
    reading = SheetSettings.model_validate(dict(sheet or {}))
    places, notes = read_places(lakes, lake_names, sites, settings.site_radius, reading)
    found, passed_over = find_maps(as_paths(maps))
    observations = _in_order((one for one, _, _ in observe(places, found, settings)), places)
    table = period_table(observations, settings) if settings.period else overpass_table(observations, settings)
    write_series(table, out)
    notes += passed_over + _observation_notes(observations, places)
    statuses = ", ".join(f"{count:,} {status}" for status, count in Counter(table["status"]).most_common())
    return Outcome([out], [*notes, f"{out}: {counted(len(table), 'row')}: {statuses}."])


def composite(maps: Paths, out: str | Path, settings: CompositeSettings | None = None) -> Outcome:
    """Write a composite of each period into a subfolder of `out` for each lake, or for each lattice of whole scenes.

    A composite whose maps and settings have not changed is left as it is.
    """
    settings = settings or CompositeSettings()
    found, notes = find_maps(as_paths(maps))
    repeats = Repeats(found)
    composites = [one for stack in stacks_of(found) for one in composites_of(stack, repeats, settings)]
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
    stacks = {stack.lake or stack.name: stack for stack in stacks_of(find_maps(paths)[0])}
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
    sites: TableSource | None = None,
) -> Outcome:
    """Write index.html, a page for each lake and site, series.csv and a STAC catalogue into the folder `out`.

    Args:
        maps: Maps, or folders of them. Composites among them go into the catalogue.
        samples: A sample sheet or DataFrame, to draw over the series.
        sheet: How to read `samples`.
        sites: Points that get pages of their own. By default, the `sites` of `sheet`.
    """
    # A series starts sooner without these.
    from chla.maps.stac import Catalogue
    from chla.report.lake_figures import Thumbnails
    from chla.report.lake_pages import LakePages
    from chla.samples.sheet import read_sheet

    out = Path(out)
    settings = settings or PageSettings()
    sheet = sheet or SheetSettings()
    sites = sheet.sites if sites is None else sites
    # Beside samples, the choices of worksheet and columns are theirs.
    for_sites = set(SiteSettings.model_fields) - (set() if samples is None else {"worksheet", "column"})
    reading = SheetSettings.model_validate(sheet.model_dump(include=for_sites))
    places, notes = read_places(lakes, lake_names, sites, settings.site_radius, reading)
    measured = None
    if samples is not None:
        sample_sheet = read_sheet(samples, sheet)
        sample_sheet.require_samples()
        measured = sample_sheet.usable
        notes += sample_sheet.notes
    outputs, left_out = _current_outputs(maps)
    found = [stored for stored in outputs if not stored.is_composite]
    if not found:
        raise ChlaError(f"{as_paths(maps)[0]}: holds only composites. Give the --out folder of `chla map` too.")
    pages = LakePages(out, places, settings)
    catalogue = Catalogue(out / "stac", outputs)
    csv = out / "series.csv"
    SERIES.check(csv, samples, sites)

    with writing_to(out), tempfile.TemporaryFile() as store:
        thumbnails = Thumbnails(store, settings)
        pictures = {}
        for one, area, values in observe(places, found, settings):
            pictures[one] = thumbnails.add(area, values) if one.cells or one.status == BLOOM else None
        observations = _in_order(pictures, places)
        table = overpass_table(observations, SeriesSettings(**settings.model_dump(exclude={"stale_days"})))
        write_series(table, csv)
        pages.write(observations, table, pictures, thumbnails, measured)
    catalogue.write(related=[pages.index, csv])
    notes += left_out + _observation_notes(observations, places)
    return Outcome([pages.index, csv, catalogue.path], [*dict.fromkeys(notes), f"Open {pages.index} in a browser."])


def make_catalogue(maps: Paths, out: str | Path) -> Outcome:
    """Write a STAC catalogue of maps, and of the composites that are up to date, into the folder `out`."""
    from chla.maps.stac import Catalogue

    outputs, notes = _current_outputs(maps)
    catalogue = Catalogue(Path(out), outputs)
    catalogue.write()
    return Outcome([catalogue.path], [*notes, f"{catalogue.path}: lists {counted(len(catalogue), 'item')}."])


def _current_outputs(maps: Paths) -> tuple[list[StoredMap], list[str]]:
    """The maps and up-to-date composites, and notes on what was left out."""
    outputs, notes = find_maps(as_paths(maps), with_composites=True)
    outdated = dict.fromkeys(outdated_composites(outputs))
    if outdated:
        notes.append(
            f"Left out {counted(len(outdated), 'composite')} whose maps have changed, such as "
            f"{next(iter(outdated)).path}. Run `chla composite` again for each --period."
        )
    return [stored for stored in outputs if stored not in outdated], notes


def _in_order(observations: Iterable[Observation], places: Sequence[Place]) -> list[Observation]:
    """By place, then by time. Raises if there are none."""
    number = {place: index for index, place in enumerate(places)}
    ordered = sorted(observations, key=lambda one: (number[one.place], one.time))
    if not ordered:
        names = listed(place.name for place in places)
        raise ChlaError(f"{names}: no map covers any of these places. Give the maps of their region.")
    return ordered


def _observation_notes(observations: Sequence[Observation], places: Sequence[Place]) -> list[str]:
    """What a reader of the results should know."""
    covered = {one.place for one in observations}
    shore_free = {one.place for one in observations if one.is_shore_free}
    uncovered = [place.name for place in places if place not in covered]
    all_shore = [place.name for place in places if place in covered and place not in shore_free]
    repeated = [one for one in observations if one.repeats]
    notes = []
    if uncovered:
        notes.append(f"No map covers: {listed(uncovered)}.")
    if all_shore:
        notes.append(
            f"Too small, narrow or far from open water for a class, or for a mean without --shore-cells: "
            f"{listed(all_shore)}. Light from the land makes such water read too high."
        )
    if repeated:
        notes.append(
            f"Maps of the same overpass count once, in {counted(len(repeated), 'observation')}. The first is taken "
            f"from {repeated[0].maps[0].path}."
        )
    return notes + _version_notes([one.maps[0] for one in observations])


def _version_notes(maps: Sequence[StoredMap]) -> list[str]:
    notes = []
    if any(stored.is_simulated for stored in maps):
        notes.append("These results come from simulated data.")
    for name in "processor", "model":
        versions = sorted({stored[name] for stored in maps})
        if len(versions) > 1:
            notes.append(f"The maps have more than one {name} ({listed(versions)}). A change can look like a trend.")
    return notes

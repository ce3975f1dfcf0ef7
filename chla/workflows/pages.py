"""Maps to pages that a browser opens offline, and to a STAC catalogue."""

import tempfile
from pathlib import Path

from chla.errors import ChlaError
from chla.files import SERIES, writing_to
from chla.maps.stac import Catalogue
from chla.maps.stored import find_maps
from chla.outcome import Outcome, Paths, as_paths, counted
from chla.report.lake_pages import LakePages
from chla.report.thumbnails import Thumbnails
from chla.samples.sheet import read_sheet
from chla.settings import PageSettings, SeriesSettings, SheetSettings, SiteSettings
from chla.summaries.observations import NOT_SEEN, observe
from chla.summaries.series import in_order, overpass_table, write_series
from chla.summaries.views import views_of
from chla.workflows.summarising import observation_notes, read_places


def make_page(
    maps: Paths,
    out: str | Path,
    lakes: str | Path | None = None,
    samples: str | Path | None = None,
    settings: PageSettings | None = None,
    lake_names: str | None = None,
    sheet: SheetSettings | None = None,
) -> Outcome:
    """Write index.html, a page for each lake and site, series.csv and a STAC catalogue into the folder `out`.

    Args:
        maps: Maps, or folders of them. Composites among them go into the catalogue.
        samples: A sample sheet, to draw over the series.
        sheet: How to read `samples`. Its `sites` also get pages of their own.
    """
    out, settings, sheet = Path(out), settings or PageSettings(), sheet or SheetSettings()
    places, notes = read_places(lakes, lake_names, sheet.sites, settings.site_radius, _for_sites(sheet, bool(samples)))
    measured = None
    if samples:
        read = read_sheet(Path(samples), sheet)
        read.require_samples()
        measured, notes = read.usable, notes + read.notes
    outputs, passed_over = find_maps(as_paths(maps), with_composites=True)
    if not (found := [stored for stored in outputs if not stored.is_composite]):
        raise ChlaError(f"{as_paths(maps)[0]}: holds only composites. Give the --out folder of `chla map` too.")
    pages, catalogue, csv = LakePages(out, places, settings), Catalogue(out / "stac", outputs), out / "series.csv"
    SERIES.check(csv, samples, sheet.sites)

    with writing_to(out), tempfile.TemporaryFile() as store:
        thumbnails, pictures, observations = Thumbnails(store, settings), {}, []
        for view in views_of(places, found):
            observations.append(one := observe(view, settings))
            if one.status != NOT_SEEN:
                pictures[one] = thumbnails.add(view)
        observations = in_order(observations, places)
        notes += passed_over + observation_notes(observations, places, lakes or sheet.sites)
        table = overpass_table(observations, SeriesSettings(**settings.model_dump(exclude={"stale_days"})))
        write_series(table, csv)
        pages.write(observations, table, pictures, thumbnails, measured)
    catalogue.write(related=[pages.index, csv])
    return Outcome([pages.index, csv, catalogue.path], [*dict.fromkeys(notes), f"Open {pages.index} in a browser."])


def make_catalogue(maps: Paths, out: str | Path) -> Outcome:
    """Write a STAC catalogue of maps and composites into the folder `out`."""
    outputs, notes = find_maps(as_paths(maps), with_composites=True)
    catalogue = Catalogue(Path(out), outputs)
    catalogue.write()
    return Outcome([catalogue.path], [*notes, f"{catalogue.path}: lists {counted(len(catalogue), 'item')}."])


def _for_sites(sheet: SheetSettings, has_samples: bool) -> SheetSettings:
    """Beside samples, the choices of worksheet and columns are theirs."""
    kept = set(SiteSettings.model_fields) - ({"worksheet", "column"} if has_samples else set())
    return SheetSettings.model_validate(sheet.model_dump(include=kept))

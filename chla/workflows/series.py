"""Maps to a time series of each lake and site."""

from collections import Counter
from pathlib import Path

from chla.files import SERIES
from chla.maps.stored import find_maps
from chla.outcome import Outcome, Paths, as_paths, counted
from chla.settings import SeriesSettings, SheetSettings, SiteSettings
from chla.summaries.observations import observe
from chla.summaries.series import in_order, overpass_table, period_table, write_series
from chla.summaries.views import views_of
from chla.workflows.summarising import observation_notes, read_places


def series(
    maps: Paths,
    out: str | Path,
    lakes: str | Path | None = None,
    sites: str | Path | None = None,
    settings: SeriesSettings | None = None,
    lake_names: str | None = None,
    sheet: SiteSettings | None = None,
) -> Outcome:
    """Write a CSV with a row for each lake or site and overpass, or period.

    Args:
        maps: Maps of lakes or of whole scenes, or folders of them.
        lakes: Outlines. They are matched to maps by position, so need not be those that the maps were made with.
        sites: A table or layer of points, such as beaches and intakes.
        sheet: How to read `sites`.
    """
    out, settings = Path(out), settings or SeriesSettings()
    SERIES.check(out, sites, lakes)
    reading = SheetSettings.model_validate(dict(sheet or {}))
    places, notes = read_places(lakes, lake_names, sites, settings.site_radius, reading)
    found, passed_over = find_maps(as_paths(maps))
    observations = in_order((observe(view, settings) for view in views_of(places, found)), places)
    messages = observation_notes(observations, places, lakes or sites)
    table = (period_table if settings.period else overpass_table)(observations, settings)
    write_series(table, out)
    statuses = ", ".join(f"{count:,} {status}" for status, count in Counter(table["status"]).most_common())
    return Outcome([out], [*notes, *passed_over, *messages, f"{out}: {counted(len(table), 'row')}: {statuses}."])

"""From lakes and dates to a folder of small scenes. The services' clients are an extra, and load on first use."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time
from pathlib import Path

import numpy as np
import shapely

from chla.errors import ChlaError, explained
from chla.files import SUBSET, file_stem
from chla.geography import cut_at_180, wrapped
from chla.lakes import Lake, Outlines, read_lakes
from chla.outcome import Outcome, counted
from chla.progress import track
from chla.settings import FetchSettings

_FIRST_DAY = date(2016, 4, 1)  # No product is older.


def fetch(
    out: str | Path,
    *,
    start: date | str,
    end: date | str | None = None,
    lake: str | None = None,
    lakes: Outlines | None = None,
    lake_names: str | None = None,
    settings: FetchSettings | None = None,
    dry_run: bool = False,
) -> Outcome:
    """Download the pixels around lakes, as small NetCDF scenes in the folder `out`. What is there already is skipped.

    Args:
        start: The first day, in UTC.
        end: The last day. Default: today.
        lake: A name to look up in OpenStreetMap, in place of `lakes`. Its outline is saved in `out`.
        dry_run: Only count the products. That needs no account.

    Raises:
        IncompleteError: If some products could not be fetched, once the others are.
    """
    try:
        from chla.download.folder import SubsetFolder
        from chla.download.services import CREDIT, Copernicus, Eumetsat, save_outline
    except ModuleNotFoundError as error:
        raise ChlaError(f"Fetching needs {error.name}. In chla's folder, run: pip install '.[fetch]'.") from error
    settings = settings or FetchSettings()
    out = Path(out)
    first_day, last_day = _days(start, end)
    if bool(lake) == (lakes is not None):
        raise ChlaError("Give either a lake's name or a file of lakes.")
    SUBSET.check(out / "a new scene")
    source = Eumetsat() if settings.source == "eumetsat" else Copernicus()
    if not dry_run:
        source.find_account()

    messages = []
    if lakes is None:
        lakes = outline_path(out, str(lake))
        if not lakes.exists():
            messages.append(f"{lakes}: the outline of {save_outline(str(lake).strip(), lakes)}. {CREDIT}.")
    outlines = read_lakes(lakes, lake_names)
    folder = SubsetFolder(out, outlines)
    try:
        searches = track(list(_searches(outlines, first_day, last_day)), "Searching")
        due = folder.due(offer for search in searches for offer in source.search(settings.product, *search))
    except Exception as error:  # A job can still map the scenes that it has.
        return Outcome(folder.files(), messages).unless([explained(error, source.name)])
    if dry_run:
        size = f"{sum(offer.size for offer in due) / 1e9:,.1f} GB"
        share = "Only the lakes' parts would come over: under a tenth, for one lake of 20 km."
        return Outcome([], [*messages, f"{out}: {counted(len(due), 'product')} to fetch, of about {size}. {share}"])

    fetched, failures = folder.fetch(source, due)
    messages.append(f"{out}: {counted(fetched, 'product')} fetched, in {source.received.total() / 1e6:,.1f} MB.")
    if replaced := folder.remove_replaced():
        messages.append(f"{out}: {counted(replaced, 'product')} replaced by a better version.")
    return Outcome(folder.files(), messages).unless(failures)


def outline_path(out: Path, lake: str) -> Path:
    """Where the outline of a lake that was given by its name is kept."""
    return out / f"{file_stem(lake)}.geojson"


def _days(start: date | str, end: date | str | None) -> tuple[date, date]:
    """The first and the last day on which there may be scenes."""
    today = datetime.now(UTC).date()
    try:
        first, last = (datetime.fromisoformat(str(day)).date() for day in (start, end or today))
    except ValueError:
        raise ChlaError("Give start and end as dates, such as 2024-07-25.") from None
    if max(first, _FIRST_DAY) > min(last, today):
        raise ChlaError(f"No scene can lie between {first} and {last}. Give days from April 2016 to today, in order.")
    return max(first, _FIRST_DAY), min(last, today)


def _searches(lakes: Sequence[Lake], first: date, last: date) -> Iterator[tuple[tuple[float, ...], datetime, datetime]]:
    """West, south, east and north, then start and end. Each spans one UTM zone and year, so none is long to repeat."""
    by_zone = defaultdict(list)
    for lake in lakes:
        by_zone[lake.crs].append(lake.footprint)
    for footprints in by_zone.values():
        longitude, latitude = np.concatenate(footprints, axis=1)
        unbroken = longitude[0] + wrapped(longitude - longitude[0])
        box = shapely.box(unbroken.min(), latitude.min(), unbroken.max(), latitude.max())
        for part in shapely.get_parts(cut_at_180(box)):
            for year in range(first.year, last.year + 1):
                start = datetime.combine(max(first, date(year, 1, 1)), time())
                end = datetime.combine(min(last, date(year, 12, 31)), time(23, 59, 59))
                yield part.bounds, start, end

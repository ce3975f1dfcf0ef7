"""From lakes and dates to a folder of small scenes. The services' clients are an extra, and load on first use."""

from datetime import UTC, date, datetime, time
from pathlib import Path

from chla.errors import ChlaError, explained
from chla.files import SUBSET, file_stem
from chla.lakes import Outlines, read_lakes
from chla.outcome import Outcome, counted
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
        from chla.download.sources import CREDIT, Copernicus, Eumetsat, offers_for, save_outline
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
        due = folder.due(offers_for(source, settings.product, outlines, first_day, last_day))
    except Exception as error:  # A job can still map the scenes that it has.
        return Outcome(folder.files(), messages).unless([explained(error, source.name)])
    size = f"{sum(offer.size for offer in due) / 1e9:,.1f} GB"
    if dry_run:
        share = "Only the lakes' parts would come over: under a tenth, for one lake of 20 km."
        return Outcome([], [*messages, f"{out}: {counted(len(due), 'product')} to fetch, of about {size}. {share}"])

    fetched, failures = folder.fetch(source, due)
    messages.append(f"{out}: {counted(fetched, 'product')} fetched, in {source.bytes_received / 1e6:,.1f} MB.")
    if replaced := folder.remove_replaced():
        messages.append(f"{out}: {counted(replaced, 'product')} replaced by a better version.")
    return Outcome(folder.files(), messages).unless(failures)


def outline_path(out: Path, lake: str) -> Path:
    """Where the outline of a lake that was given by its name is kept."""
    return out / f"{file_stem(lake)}.geojson"


def _days(start: date | str, end: date | str | None) -> tuple[datetime, datetime]:
    """The midnights that begin the first and the last day on which there may be scenes."""
    today = datetime.now(UTC).date()
    try:
        first, last = (datetime.fromisoformat(str(day)).date() for day in (start, end or today))
    except ValueError:
        raise ChlaError("Give start and end as dates, such as 2024-07-25.") from None
    if max(first, _FIRST_DAY) > min(last, today):
        raise ChlaError(f"No scene can lie between {first} and {last}. Give days from April 2016 to today, in order.")
    return datetime.combine(max(first, _FIRST_DAY), time()), datetime.combine(min(last, today), time())

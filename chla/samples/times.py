"""When each sample was taken, in UTC, from a sheet's date, time and zone columns."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from chla.errors import ChlaError
from chla.settings import SheetSettings
from chla.tables.dates import Clock, parse_clock, parse_dates
from chla.tables.table import Table, listed, says
from chla.tables.vocabulary import fits, is_term, meaning, plain

_FROM_TO = r"^((\d\d?):\d\d) ?- ?(\d\d?):\d\d$"  # 10:00-10:30 is a span, not an offset from UTC.
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-]?) ?(0?\d|1[0-4])(?::?([0-5]\d)|(\.5)|\.0)?")
# The date line bends. West, east, south and north bounds of land on its far side, and the hours to add there.
_ACROSS_THE_DATE_LINE = (
    (-180, -171.2, -50, 0, 24),  # Fiji, Tonga, Samoa, the Chatham Islands
    (-180, -169, 64, 72, 24),  # Chukotka
    (-161, -150, -6, 5, 24),  # The Line Islands
    (172, 180, 51, 54, -24),  # The western Aleutians
)


def has_dates(table: Table) -> bool:
    """Whether some column could give dates."""
    columns = [column for column in table.cells.columns if fits("date", column) or fits("time", column)]
    is_chosen = bool(table.settings.headers_for("date"))
    return is_chosen or table.has("year") or any(_holds_dates(table, column) for column in columns)


def sampling_times(table: Table, lon: pd.Series, lat: pd.Series, settings: SheetSettings) -> pd.DataFrame:
    """Each row's `time` in UTC, whether it is `date_only` and so stands at local noon, and the `reason` for no time.

    A time's zone is the first that is given by: the cell, a zone column, the header, the settings, the position.
    """
    column, text = _date_text(table)
    dates = parse_dates(table, column, text, settings.date_order, settings.excel_dates)
    clock_column, clock_text = _clock_text(table, column)
    clocks = {cell: parse_clock(cell) for cell in {*clock_text, *(rest for _, rest in dates.values())}}
    in_date = [clocks[dates[cell][1]] for cell in text]
    times_of_day = [_better_clock(own, clocks[cell]) for own, cell in zip(in_date, clock_text, strict=True)]
    zone_cells = table.use(table.find("timezone"), "time zone")
    zone_cells = zone_cells.mask(says("no_zone", zone_cells), "")
    date_zone = _zone_in_header(column)
    clock_zone = _zone_in_header(clock_column or "") or date_zone
    always_midnight = len(text) > 1 and not any(clock and clock.since_midnight for clock in times_of_day)
    rows = []
    assumed = 0
    for cell, clock, own_clock, zone_cell, hours in zip(
        text, times_of_day, in_date, zone_cells, local_hours(lon, lat), strict=True
    ):
        in_cell = clock.zone if clock and clock.zone and not is_term("no_zone", clock.zone) else ""
        in_header = date_zone if clock is own_clock else clock_zone  # That of the column which gave the time of day.
        zone_name = in_cell or zone_cell or in_header or settings.timezone or ""
        moment, date_only, reason = _moment(dates[cell][0], clock, zone_name, hours, always_midnight)
        rows.append((moment, date_only, reason))
        assumed += bool(moment) and not date_only and not zone_name
    if assumed:
        table.notes.append(
            f"{assumed:,} times give no zone, and were taken as local by longitude. --timezone states it."
        )
    if unread := sorted(cell for cell, clock in clocks.items() if not clock and re.search(r"\d", cell)):
        table.notes.append(f"These are not times of day, so their rows count as dates alone: {listed(unread, 5)}.")
    times = pd.DataFrame(rows, index=text.index, columns=["time", "date_only", "reason"])
    if "date_only" in table.cells:  # As `read_samples` gives it.
        times["date_only"] |= table.use("date_only", "whether a time is only a date").str.lower() == "true"
    return times.assign(time=pd.to_datetime(times["time"], utc=True).dt.as_unit("us"))


def _moment(
    day: date | None, clock: Clock | None, zone_name: str, hours_by_longitude: int, always_midnight: bool
) -> tuple[datetime | None, bool, str]:
    """One row of `sampling_times`."""
    if not day:
        return None, False, "no readable date"
    local_zone = fixed_zone(hours_by_longitude)
    zone = zone_named(zone_name, hours_by_longitude) if zone_name else local_zone
    # Spreadsheets pad a bare date with midnight, which is a real sampling time only in UTC.
    midnight_is_real = bool(zone_name) and zone == UTC and not always_midnight
    if clock and (clock.since_midnight or midnight_is_real):
        if not zone:
            return None, False, "the time zone is not known; --column timezone= ignores its column"
        return (datetime.combine(day, time(), zone) + clock.since_midnight).astimezone(UTC), False, ""
    if not zone or (clock and clock.zone):
        zone = local_zone
    return datetime.combine(day, time(12), zone).astimezone(UTC), True, ""


def _better_clock(in_date: Clock | None, in_column: Clock | None) -> Clock | None:
    return in_date if in_date and (in_date.since_midnight or not in_column) else in_column


def _date_text(table: Table) -> tuple[str, pd.Series]:
    """The column that gives dates, and its text. Dates in several columns are put together."""
    column = table.find("date")
    if column and not table.chosen("year") and _holds_dates(table, column):
        return column, table.use(column, "date")
    year = table.find("year")
    month = table.find("month")
    day = table.find("day")
    if year and month and (day or column):
        months = _whole(table.use(month, "month"))
        days = _whole(table.use(day or column, "day"))
        return year, _years(table, year) + "-" + months + "-" + days
    day_of_year = table.find("day_of_year")
    if year and day_of_year:
        ordinals = _whole(table.use(day_of_year, "day of the year"))
        years = _years(table, year)
        days = pd.to_datetime(years + " " + ordinals, format="%Y %j", errors="coerce").astype(str)
        return year, days.where(days.str[:4] == years, "")
    for other in (table.find("time"), day, column):
        if other and (other == column or _holds_dates(table, other)):
            return other, table.use(other, "date")
    raise ChlaError(
        f"{table.source}: has no dates, so its samples cannot be paired with scenes. "
        "Add a date column, or name it with --column date=HEADER."
    )


def _holds_dates(table: Table, column: str) -> bool:
    cells = table.text(column).unique()
    return any(re.search(r"\d{4}\D|\D\d{4}|\d{5}|\d[/ .-]\w+[/ .-]\d", cell) for cell in cells)


def _whole(text: pd.Series) -> pd.Series:
    return text.str.replace(r"[.,]0*$", "", regex=True)


def _years(table: Table, column: str) -> pd.Series:
    years = _whole(table.use(column, "year"))
    return years.str.replace(r"^([0-6]\d)$", r"20\1", regex=True).str.replace(r"^(\d\d)$", r"19\1", regex=True)


def _clock_text(table: Table, date_column: str) -> tuple[str | None, pd.Series]:
    column = table.find("time")
    if column not in (None, date_column):
        text = table.use(column, "time of day")
        # A date before the time repeats that of the date column, and a number has lost the zero of 9.30.
        text = text.str.replace(r"^\d{1,4}[./-]\d\d?[./-]\d{1,4}[T ](?=\d)", "", regex=True)
        text = text.str.replace(_FROM_TO, lambda m: m[1] if 0 <= int(m[3]) - int(m[2]) <= 6 else m[0], regex=True)
        return column, text.str.replace(r"^([1-9]\d?\.[0-5])$", r"\g<1>0", regex=True) if table.typed else text
    if column := table.find("hour"):
        hours = _whole(table.use(column, "hour"))
        minutes = _whole(table.use(table.find("minute"), "minute"))
        return column, hours.mask(hours.str.fullmatch(r"\d\d?"), hours + ":" + minutes.str.zfill(2))
    return None, table.text(None)


def local_hours(lon: pd.Series, lat: pd.Series) -> pd.Series:
    """Whole hours that local time is ahead of UTC, going by position. Zero where there is none."""
    hours = np.rint(lon / 15)
    for west, east, south, north, shift in _ACROSS_THE_DATE_LINE:
        hours += shift * (lon.between(west, east) & lat.between(south, north))
    return hours.fillna(0).astype(int)


@lru_cache(maxsize=1024)
def zone_named(name: str, hours_by_longitude: int) -> tzinfo | None:
    """The zone written as UTC+12, -03:00, NZST or Pacific/Auckland. None if it is not known."""
    name = plain(name)
    if offsets := meaning("zone_hours", name):
        return fixed_zone(min(offsets, key=lambda hours: abs(hours - hours_by_longitude)))
    if match := _OFFSET.fullmatch(name):
        hours = int(match[2]) + int(match[3] or 0) / 60 + float(match[4] or 0)
        return fixed_zone(-hours if match[1] == "-" else hours)
    key = meaning("zone_region", name) or _zone_keys().get(name) or _zone_keys().get(f"us/{name}")
    return ZoneInfo(key) if key else None


def _zone_in_header(header: str) -> str:
    """The zone that a header such as 'Time (UTC+12)' or 'time_nzst' names, or ''."""
    text = plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header))
    match = re.search(r"(?:utc|gmt) ?[+-] ?\d+(?::\d\d)?|[a-z]+/[a-z_]{4,}", text)
    if match and zone_named(match[0], 0):
        return match[0]
    if "utc" in text or "gmt" in text:
        return "utc"
    found = re.findall("[a-z]+", text)
    inner = [word for word in found if meaning("zone_hours", word) and not is_term("zone_or_word", word)]
    last = [word for word in found[-1:] if meaning("zone_hours", word) or meaning("zone_region", word)]
    return next(iter(inner + last), "")


@cache
def fixed_zone(hours: float) -> tzinfo:
    return timezone(timedelta(hours=hours))


@cache
def _zone_keys() -> dict[str, str]:
    return {key.lower(): key for key in available_timezones() if key != "localtime"}

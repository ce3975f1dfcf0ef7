"""When each sample was taken, in UTC. Nothing is guessed: a whole column of dates is read in one order, or refused."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from chla.outcome import counted
from chla.settings import SheetSettings
from chla.tables.table import Table, each, listed, numbers, says
from chla.tables.vocabulary import fits, is_term, meaning, plain, words

_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_GAP = r"(?:[./ 年月-]|\. |, | de | of )"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_YEAR = r"(?P<year>\d{4}|\d\d(?![./]\d|,? 20\d\d$))(?![\d:])"  # 'May 3 10.30' is not of 2010.
_YEAR_FIRST = re.compile(rf"(?P<year>\d{{4}}){_GAP}(?P<month>\d\d?|[a-z]+){_GAP}(?P<day>\d\d?)(?!\d)日?")
_SPELLINGS = (
    _YEAR_FIRST,
    re.compile(r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?=\D|$|\d{4}(?:\d\d)?$)"),
    re.compile(rf"{_DAY}{_GAP}?(?P<month>[a-z]{{3,}}){_GAP}?{_YEAR}"),
    re.compile(rf"(?P<month>[a-z]{{3,}}){_GAP}?{_DAY}(?:{_GAP}|,){_YEAR}"),
)
_THREE_NUMBERS = re.compile(rf"(\d\d?){_GAP}(\d\d?){_GAP}{_YEAR}")
#: Which of three numbers are the year, the month and the day.
_ORDERS = {"day-first": (3, 2, 1), "month-first": (3, 1, 2), "year-first": (1, 2, 3)}
_SERIAL = re.compile(r"([2-6]\d{4})(?:[.,](\d+))?")  # Days since 1899-12-30, from 1954 to 2091.
_CLOCK = re.compile(
    r"(?P<hour>\d\d?)(?:[:.h]?(?P<minute>[0-5]\d)(?:[:.]?(?P<second>[0-5]\d)(?:[.,]\d+)?)?)?(?:[.,]0$)?"
    r" ?(?:(?P<half>[ap])\.? ?m\b\.?|(?P<word>hrs?\b|h\b|uhr))? ?(?P<zone>[a-z(+-].*)?"
)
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
    columns = [column for column in table.cells if fits("date", column) or fits("time", column)]
    is_chosen = bool(table.settings.headers_for("date"))
    return is_chosen or table.has("year") or any(_holds_dates(table, column) for column in columns)


def sampling_times(table: Table, lon: pd.Series, lat: pd.Series, settings: SheetSettings) -> pd.DataFrame:
    """Each row's `time` in UTC, whether it is `date_only` and so stands at local noon, and the `reason` for no time.

    A time's zone is the first that is given by: the cell, a zone column, the header, the settings, the position.
    """
    column, text = _date_text(table)
    dates = parse_dates(table, column, text, settings.date_order, settings.excel_dates)
    clock_column, clock_text = _clock_text(table, column)
    in_date = _clocks(table, each(text, lambda cell: dates[cell][1]), column)
    in_column = _clocks(table, clock_text, clock_column if _zone_in_header(clock_column) else column)
    clocks = in_date.where((in_date["seconds"] > 0) | in_column["seconds"].isna(), in_column, axis=0)
    zones = pd.Series(settings.timezone or "", text.index)
    for names in (clocks["header_zone"], table.use(table.find("timezone"), "time zone"), clocks["zone"]):
        zones = zones.where(says("no_zone", names), names)
    always_midnight = len(text) > 1 and not (clocks["seconds"] > 0).any()
    rows: list[tuple[datetime | None, bool, str]] = []
    cells = zip(text, clocks["seconds"], clocks["zone"], zones, local_hours(lon, lat), strict=True)
    for cell, seconds, zone_in_cell, zone_name, hours in cells:
        day = dates[cell][0]
        zone = zone_named(zone_name, hours) if zone_name else fixed_zone(hours)
        # Spreadsheets pad a bare date with midnight, which is a real sampling time only in UTC.
        has_time = seconds > 0 or (seconds == 0 and zone_name and zone == UTC and not always_midnight)
        if not day:
            rows.append((None, False, "no readable date"))
        elif not has_time:
            local_zone = zone if zone and not zone_in_cell else fixed_zone(hours)
            rows.append((datetime.combine(day, time(12), local_zone), True, ""))
        elif zone:
            rows.append((datetime.combine(day, time(), zone) + timedelta(seconds=seconds), False, ""))
        else:
            rows.append((None, False, "the time zone is not known; --column timezone= ignores its column"))
    times = pd.DataFrame(rows, text.index, ["time", "date_only", "reason"])
    if assumed := (times["time"].notna() & ~times["date_only"] & (zones == "")).sum():
        note = f"Local time by longitude was assumed for {counted(assumed, 'row')} with no zone."
        table.notes.append(f"{note} --timezone states the zone.")
    if "date_only" in table.cells:  # As `read_samples` gives it.
        times["date_only"] |= says("yes", table.use("date_only", "whether a time is only a date"))
    return times.assign(time=pd.to_datetime(times["time"], utc=True).dt.as_unit("us"))


def _date_text(table: Table) -> tuple[str, pd.Series]:
    """The column that gives dates, and its text. Dates in several columns are put together."""
    column = table.find("date")
    if column and not table.chosen("year") and _holds_dates(table, column):
        return column, table.use(column, "date")
    year, month, day, day_of_year = map(table.find, ("year", "month", "day", "day_of_year"))
    if year and ((month and (day or column)) or day_of_year):
        years = _whole(table, year, "year").replace({r"^([0-6]\d)$": r"20\1", r"^([7-9]\d)$": r"19\1"}, regex=True)
        if month and (day or column):
            return year, years + "-" + _whole(table, month, "month") + "-" + _whole(table, day or column, "day")
        ordinals = years + " " + _whole(table, day_of_year, "day of the year")
        days = pd.to_datetime(ordinals, format="%Y %j", errors="coerce").astype(str)
        return year, days.where(days.str[:4] == years, "")
    for other in (table.find("time"), day, column):
        if other and (other == column or _holds_dates(table, other)):
            return other, table.use(other, "date")
    remedy = "Add a date column, or name it with --column date=HEADER."
    raise table.refusal(f"has no dates, so its samples cannot be paired with scenes. {remedy}")


def _holds_dates(table: Table, column: str) -> bool:
    return any(re.search(r"\d{4}\D|\D\d{4}|\d{5}|\d[/ .-]\w+[/ .-]\d", cell) for cell in table.text(column).unique())


def _whole(table: Table, column: str | None, meaning: str) -> pd.Series:
    return table.use(column, meaning).str.replace(r"[.,]0*$", "", regex=True)


def parse_dates(
    table: Table, column: str, text: pd.Series, order: str | None, excel_dates: str | None
) -> dict[str, tuple[date | None, str]]:
    """For each distinct cell of `text`, which came from `column`: its date if it has one, and the text after that."""
    distinct = text.drop_duplicates()
    spelt = {line: _WEEKDAY.sub("", plain(cell[:80])) for line, cell in distinct.items()}
    triples = {line: match for line, cell in spelt.items() if (match := _THREE_NUMBERS.match(cell))}
    order = order or _date_order(table, column, triples)
    parsed = {line: _parse(cell, order) for line, cell in spelt.items()}
    days = {line: day for line, (day, _) in parsed.items() if day}
    if table.typed and excel_dates != "keep":
        # Excel, reading dates in the wrong order, stores those up to the 12th swapped and leaves the rest as text.
        stored = {line: day for line, day in days.items() if _YEAR_FIRST.match(spelt[line])}
        swapped = days | {line: _date(day.year, day.day, day.month) or day for line, day in stored.items()}
        least_in_text = min((max(int(match[1]), int(match[2])) for match in triples.values()), default=0)
        fits_swap = swapped != days and least_in_text > 12 >= max(day.day for day in stored.values())
        if excel_dates == "swap" or (fits_swap and not _in_sequence(days)):
            if not excel_dates and not _in_sequence(swapped):
                line = next(line for line in days if swapped[line] != days[line])
                problem = "may have had its day and month swapped by Excel, which left dates after the 12th as text."
                raise table.error(column, line, f"{problem} Give --excel-dates swap to swap them back, or keep.")
            if changed := sum(swapped[line] != days[line] for line in days):
                mended = f"Day and month were swapped back in {counted(changed, 'date')} that Excel had misread."
                table.notes.append(f"{mended} --excel-dates keep leaves them.")
            days = swapped
    return {cell: (days.get(line), parsed[line][1]) for line, cell in distinct.items()}


def _in_sequence(by_line: dict[int, date]) -> bool:
    """Whether the dates run one way, and are too many to do so by chance."""
    days = list(by_line.values())
    return len(days) > 5 and days in (sorted(days), sorted(days, reverse=True))


def _date_order(table: Table, column: str, triples: dict[int, re.Match[str]]) -> str:
    remedy = "Write dates as 2021-04-03, or for a sheet of samples give --date-order day-first or month-first"
    hint = re.search(r"(dd|mm|yy)\W?(?:dd|mm)\W?(?:yy|dd|jj|aa)", plain(column))
    stated = {"dd": "day-first", "mm": "month-first", "yy": "year-first"}[hint[1]] if hint else ""
    if stated == "year-first" and all(len(match["year"]) == 2 for match in triples.values()):
        return stated
    if triples and not stated and _could_start_with_year(list(triples.values())):
        raise table.error(column, next(iter(triples)), f"could start with its year. {remedy} or year-first.")
    pairs = {line: (int(match[1]), int(match[2])) for line, match in triples.items()}
    day_first = [line for line, (first, second) in pairs.items() if second <= 12 < first <= 31]
    month_first = [line for line, (first, second) in pairs.items() if first <= 12 < second <= 31]
    if day_first and month_first:
        problem = f'in "{column}", line {day_first[0]} has the day first and line {month_first[0]} the month.'
        raise table.refusal(f"{problem} {remedy} to leave out those that do not fit.")
    ambiguous = [line for line, (first, second) in pairs.items() if first != second and max(first, second) <= 12]
    if ambiguous and not (day_first or month_first or stated in ("day-first", "month-first")):
        raise table.error(column, ambiguous[0], f"fits both day-first and month-first order, as all do. {remedy}.")
    return "month-first" if month_first or (stated == "month-first" and not day_first) else "day-first"


def _could_start_with_year(triples: list[re.Match[str]]) -> bool:
    """Whether all dates fit 21/04/03 as 3 April, and hyphens or a steady first number make that likely."""
    all_fit = all(len("".join(match.groups())) == 6 and _parse(match[0], "year-first")[0] for match in triples)
    firsts = {match[1] for match in triples}
    lasts = {match[3] for match in triples}
    return all_fit and (len(firsts) < len(lasts) or ("-" in triples[0][0] and len(firsts) == len(lasts)))


def _parse(text: str, order: str) -> tuple[date | None, str]:
    if serial := _SERIAL.fullmatch(text):
        return date(1899, 12, 30) + timedelta(days=int(serial[1])), f"0.{serial[2]:0<3}" if serial[2] else ""
    if match := _THREE_NUMBERS.match(text):
        year, month, day = match.group(*_ORDERS[order])
    elif match := next(filter(None, (spelling.match(text) for spelling in _SPELLINGS)), None):
        year, month, day = match.group("year", "month", "day")
    else:
        return None, ""
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    rest = re.sub(r"^(?:[t_]|[\s,.]*(?:at |- )?)", "", text[match.end() :])
    return _date(century + int(year), int(month) if month.isdecimal() else meaning("month", month, 0), int(day)), rest


def _date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day) if 1900 < year <= 2200 else None
    except ValueError:
        return None


def _clock_text(table: Table, date_column: str) -> tuple[str, pd.Series]:
    column = table.find("time")
    if column and re.search(r"local.*\|.*(utc|gmt)\W*$|(utc|gmt)\W*\|.*local", plain(f"{date_column}|{column}")):
        return "", table.text(None)  # A local time may be of another day than a date in UTC, and the reverse.
    if column and column != date_column:
        # A date before the time repeats that of the date column.
        text = table.use(column, "time of day").str.replace(r"^\d{1,4}[./-]\d\d?[./-]\d{1,4}[T ](?=\d)", "", regex=True)
        text = text.str.replace(_FROM_TO, lambda m: m[1] if 0 <= int(m[3]) - int(m[2]) <= 6 else m[0], regex=True)
        if text.str.fullmatch(r"[1-9]\d?[.,][6-9]\d*").any():  # No hour has 75 minutes, so 9.25 is 9:15 here.
            decimal_hours = numbers(table, column)
            text = text.mask(decimal_hours < 24, (decimal_hours / 24).map("{:.6f}".format))
        elif table.typed:  # As a number, 9.30 has lost its zero.
            text = text.str.replace(r"^([1-9]\d?\.[0-5])$", r"\g<1>0", regex=True)
        return column, (text + " " + table.use(table.find("half_of_day"), "AM or PM")).str.strip()
    column = table.find("hour")
    hours = _whole(table, column, "hour")
    minutes = _whole(table, column and table.find("minute"), "minute")
    return column or "", hours.mask(hours.str.fullmatch(r"\d\d?"), hours + ":" + minutes.str.zfill(2))


def _clocks(table: Table, text: pd.Series, header: str) -> pd.DataFrame:
    """Each cell's `seconds` since midnight, NaN if it is no time, the `zone` after that, and the `header_zone`."""
    clocks = pd.DataFrame(map(_clock, text.unique()), text.unique(), ["seconds", "zone"])
    if unread := sorted(cell for cell in clocks.index[clocks["seconds"].isna()] if re.search(r"\d", cell)):
        table.notes.append(f"These are not times of day, so their rows count as dates alone: {listed(unread, 5)}.")
    return clocks.loc[text].set_axis(text.index).assign(header_zone=_zone_in_header(header))


def _clock(text: str) -> tuple[float, str]:
    """Read '9:30', '0930', '9.30 pm NZST', or a spreadsheet's share of a day."""
    text = plain(text)
    if re.fullmatch(r"0[.,](\d|[27]5|\d{3,})", text):
        return round(86400 * float(text.replace(",", "."))), ""
    match = _CLOCK.fullmatch(text)
    if not match or not (match["minute"] or match["half"] or match["word"]):
        return np.nan, ""
    hour = int(match["hour"])
    if match["half"] and hour <= 12:
        hour = hour % 12 + 12 * (match["half"] == "p")
    seconds = 3600 * hour + 60 * int(match["minute"] or 0) + int(match["second"] or 0)
    return (seconds, (match["zone"] or "").strip("()")) if seconds <= 86400 else (np.nan, "")


def local_hours(lon: pd.Series, lat: pd.Series) -> pd.Series:
    """Whole hours that local time is ahead of UTC, going by position. Zero where there is none."""
    hours = np.rint(lon / 15)
    for west, east, south, north, shift in _ACROSS_THE_DATE_LINE:
        hours += shift * (lon.between(west, east) & lat.between(south, north))
    return hours.fillna(0).astype(int)


def fixed_zone(hours: float) -> tzinfo:
    return timezone(timedelta(hours=hours))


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


@cache
def _zone_keys() -> dict[str, str]:
    return {key.lower(): key for key in available_timezones() if key != "localtime"}


def _zone_in_header(header: str) -> str:
    """The zone that a header such as 'Time (UTC+12)' or 'time_nzst' names, or ''."""
    stated = re.findall(r"(?:utc|gmt)(?: ?[+-] ?\d+(?::\d\d)?)?", plain(header))
    regions = [name for name in re.findall("[a-z]+/[a-z_]{4,}", plain(header)) if zone_named(name, 0)]
    found = list(filter(str.isalpha, words(header)))
    inner = [word for word in found if meaning("zone_hours", word) and not is_term("zone_or_word", word)]
    last = [word for word in found[-1:] if meaning("zone_hours", word) or meaning("zone_region", word)]
    return next(iter(regions + stated + inner + last), "")

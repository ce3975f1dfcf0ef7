"""Dates and times in cells. Nothing is guessed: a whole column is read in one order, or refused."""

import re
from datetime import date, timedelta
from typing import NamedTuple

import pandas as pd

from chla.errors import ChlaError
from chla.tables.table import Table
from chla.tables.vocabulary import meaning, plain

_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_GAP = r"(?:[./ 年月-]|\. |, | de | of )"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_YEAR = r"(?P<year>\d{4}|\d\d)(?![\d:])"
_YEAR_FIRST = re.compile(rf"(?P<year>\d{{4}}){_GAP}(?P<month>\d\d?|[a-z]+){_GAP}(?P<day>\d\d?)(?!\d)日?")
_SPELLINGS = (
    _YEAR_FIRST,
    re.compile(r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?=\D|$|\d{4}(?:\d\d)?$)"),
    re.compile(rf"{_DAY}{_GAP}?(?P<month>[a-z]{{3,}}){_GAP}?{_YEAR}"),
    re.compile(rf"(?P<month>[a-z]{{3,}}){_GAP}?{_DAY}(?:{_GAP}|,){_YEAR}"),
)
_THREE_NUMBERS = re.compile(rf"(\d\d?){_GAP}(\d\d?){_GAP}{_YEAR}")
_SERIAL = re.compile(r"([2-6]\d{4})(?:[.,](\d+))?")  # Days since 1899-12-30, from 1954 to 2091.
_CLOCK = re.compile(
    r"(?P<hour>\d\d?)(?:[:.h]?(?P<minute>[0-5]\d)(?:[:.]?(?P<second>[0-5]\d)(?:[.,]\d+)?)?)?"
    r" ?(?:(?P<half>[ap])\.? ?m\b\.?|(?P<word>hrs?\b|h\b|uhr))? ?(?P<zone>[a-z(+-].*)?"
)
_Dates = dict[int, tuple[date | None, str]]  # By line: a date if there is one, and the text after it.


class Clock(NamedTuple):
    """A time of day, and the text after it, which should be a zone."""

    since_midnight: timedelta
    zone: str


def parse_clock(text: str) -> Clock | None:
    """Read '9:30', '0930', '9.30 pm NZST', or a spreadsheet's share of a day. None if it is not a time."""
    text = re.sub(r"^(?:1899|1900|1904|1970)-\d\d-\d\d[t ]", "", plain(text))  # How exports pad a bare time.
    if re.fullmatch(r"0[.,](\d|[27]5|\d{3,})", text):
        return Clock(timedelta(seconds=round(86400 * float(text.replace(",", ".")))), "")
    match = _CLOCK.fullmatch(text)
    if not match or not (match["minute"] or match["half"] or match["word"]):
        return None
    hour = int(match["hour"])
    if match["half"] and hour <= 12:
        hour = hour % 12 + 12 * (match["half"] == "p")
    time = timedelta(hours=hour, minutes=int(match["minute"] or 0), seconds=int(match["second"] or 0))
    return Clock(time, (match["zone"] or "").strip("()")) if time <= timedelta(days=1) else None


def parse_dates(
    table: Table, column: str, text: pd.Series, order: str | None, excel_dates: str | None
) -> dict[str, tuple[date | None, str]]:
    """For each distinct cell of `text`, which came from `column`: its date if it has one, and the text after that."""
    distinct = text.drop_duplicates()
    spelt = {line: _WEEKDAY.sub("", plain(cell[:80])) for line, cell in distinct.items()}
    triples = {line: match for line, cell in spelt.items() if (match := _THREE_NUMBERS.match(cell))}
    order = order or _date_order(table, column, triples)
    parsed = {line: _parse(cell, order) for line, cell in spelt.items()}
    if table.typed and excel_dates != "keep":
        parsed = _unswapped(table, column, spelt, parsed, is_asked=excel_dates == "swap")
    return {cell: parsed[line] for line, cell in distinct.items()}


def _unswapped(table: Table, column: str, spelt: dict[int, str], parsed: _Dates, is_asked: bool) -> _Dates:
    """Undo Excel's reading of dates in the wrong order, which leaves as text just those after the 12th."""
    stored = {line: day for line, (day, _) in parsed.items() if day and _YEAR_FIRST.match(spelt[line])}
    swapped = dict(parsed)
    for line, day in stored.items():
        swapped[line] = (_date(day.year, day.day, day.month) or day, parsed[line][1])
    if is_asked:
        return swapped
    greatest = [max(int(match[1]), int(match[2])) for match in map(_THREE_NUMBERS.match, spelt.values()) if match]
    would_change = [line for line, day in stored.items() if day.day != day.month]
    seems_swapped = would_change and min(greatest, default=0) > 12 >= max(day.day for day in stored.values())
    if not seems_swapped or _in_sequence(parsed):
        return parsed
    if not _in_sequence(swapped):
        problem = "may have had its day and month swapped by Excel, which left all dates after the 12th as text."
        raise table.error(column, would_change[0], f"{problem} Give --excel-dates swap to swap them back, or keep.")
    table.notes.append(
        f"Excel had swapped day and month in {len(stored):,} dates. They were swapped back, which puts "
        "every row in sequence. --excel-dates keep leaves them."
    )
    return swapped


def _in_sequence(parsed: _Dates) -> bool:
    """Whether the dates run one way, and are too many to do so by chance."""
    days = [day for day, _ in parsed.values() if day]
    return len(days) > 5 and days in (sorted(days), sorted(days, reverse=True))


def _date_order(table: Table, column: str, triples: dict[int, re.Match[str]]) -> str | None:
    remedy = "Write dates as 2021-04-03, or for a sheet of samples give --date-order"
    pairs = {line: (int(match[1]), int(match[2])) for line, match in triples.items()}
    hint = re.search(r"(dd|mm|yy)\W?(?:dd|mm)\W?(?:yy|dd|jj|aa)", plain(column))
    stated = hint and {"dd": "day-first", "mm": "month-first", "yy": "year-first"}[hint[1]]
    if stated == "year-first" and all(len(match["year"]) == 2 for match in triples.values()):
        return stated
    if not stated and _could_start_with_year(list(triples.values())):
        raise table.error(column, next(iter(triples)), f"could start with its year. {remedy}.")
    day_first = [line for line, (first, second) in pairs.items() if second <= 12 < first <= 31]
    month_first = [line for line, (first, second) in pairs.items() if first <= 12 < second <= 31]
    if day_first and month_first:
        raise ChlaError(
            f'{table.source}, column "{column}": line {day_first[0]} has the day first and line {month_first[0]} '
            f"the month. {remedy} to leave out those that do not fit."
        )
    if day_first or month_first:
        return "day-first" if day_first else "month-first"
    if stated in ("day-first", "month-first"):
        return stated
    for line, (first, second) in pairs.items():
        if first != second and max(first, second) <= 12:
            raise table.error(column, line, f"fits both day-first and month-first order, as all there do. {remedy}.")
    return None


def _could_start_with_year(triples: list[re.Match[str]]) -> bool:
    """Whether all dates fit 21/04/03 as 3 April, and hyphens or a steady first number make that likely."""
    if not triples or any(len("".join(match.groups())) != 6 for match in triples):
        return False
    if not all(_parse(match[0], "year-first")[0] for match in triples):
        return False
    firsts = {match[1] for match in triples}
    lasts = {match[3] for match in triples}
    return len(firsts) < len(lasts) or ("-" in triples[0][0] and len(firsts) == len(lasts))


def _parse(text: str, order: str | None) -> tuple[date | None, str]:
    if serial := _SERIAL.fullmatch(text):
        return date(1899, 12, 30) + timedelta(days=int(serial[1])), f"0.{serial[2]:0<3}" if serial[2] else ""
    match = _THREE_NUMBERS.match(text)
    if match:
        first, second, third = match.groups()
        readings = {"year-first": (first, second, third), "month-first": (third, first, second)}
        year, month, day = readings.get(order or "", (third, second, first))
    else:
        match = next(filter(None, (spelling.match(text) for spelling in _SPELLINGS)), None)
        if not match:
            return None, ""
        year, month, day = match.group("year", "month", "day")
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    rest = re.sub(r"^(?:[t_]|[\s,.]*(?:at |- )?)", "", text[match.end() :])
    month_number = int(month) if month.isdecimal() else meaning("month", month, 0)
    return _date(century + int(year), month_number, int(day)), rest


def _date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day) if 1900 < year <= 2200 else None
    except ValueError:
        return None

from datetime import date

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chla
from chla import ChlaError, SheetSettings
from chla.samples.times import parse_dates
from chla.tables.table import Table


@pytest.fixture
def times(read):
    def run(*cells, header="date", place="47,0", **settings):
        rows = [f"{cell.replace(',', ';').replace('|', ',')};{place.replace(',', ';')};3" for cell in cells]
        samples = read("\n".join([f"{header.replace(',', ';')};lat;lon;chla", *rows]), keep_replicates=True, **settings)
        return samples["time"].dt.strftime("%Y-%m-%d %H:%M").tolist()

    return run


def test_a_column_has_one_order_and_iso_stays_iso(times):
    with pytest.raises(ChlaError, match=r"line 2.*settings.date_order"):
        times("12.01.2017", "01.02.2017")
    assert times("12.01.2017", "2018-04-11", date_order="day-first") == ["2017-01-12 12:00", "2018-04-11 12:00"]
    assert times("12.01.2017", date_order="month-first") == ["2017-12-01 12:00"]
    assert times("12.01.2017", header="Date (dd.mm.yyyy)") == ["2017-01-12 12:00"]
    with pytest.raises(ChlaError, match="line 2 has the day first and line 3 the month"):
        times("13/01/2017", "01/13/2017")


@pytest.mark.parametrize("cells", [["24-05-08"], ["21/04/03", "21/05/17"]])
def test_a_short_year_could_come_first(times, cells):
    with pytest.raises(ChlaError, match="could start with its year"):
        times(*cells)
    assert times(*cells, date_order="year-first")[0][:8] == f"20{cells[0][:2]}-{cells[0][3:5]}-"


def test_spellings_of_one_day(times):
    cells = (
        "20210403,44289,3-Apr-21,03APR2021,Sat| 3rd April 2021,Apr. 3| 2021,3 de abril de 2021,2021.4.3,3 avril 2021"
    )

    assert times(*cells.split(",")) == ["2021-04-03 12:00"] * 9


def test_what_is_no_whole_date_is_left_out(times):
    assert len(times("2021-04-03", "April 2021", "2021", "210403", "2021-02-30", "3 April", "2021-04")) == 1


def test_no_other_number_is_taken_for_the_year(times):
    assert len(times("2021-04-03", "mar 13/04/2021", "May 3 10.30", "13.05. 10.30", "May 10-12 2021")) == 1


def test_nordic_months(times):
    days = [time[:10] for time in times("03-maj-21", "03-des-21", "3. marraskuuta 2021")]

    assert days == ["2021-05-03", "2021-12-03", "2021-11-03"]


def test_a_local_date_is_not_joined_to_a_time_in_utc(times):
    assert times("2021-01-10,22:30", header="Date (local),Time (UTC)", place="-39,176") == ["2021-01-10 00:00"]


@given(st.dates(date(1970, 1, 1), date(2068, 1, 1)), st.sampled_from(["%d/%m/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y"]))
def test_any_date_survives_its_spelling(day, spelling):
    text = pd.Series([day.strftime(spelling)])

    parsed = parse_dates(Table("t", text.to_frame("d")), "d", text, "day-first", None)

    assert parsed == {text[0]: (day, "")}


def test_a_bare_date_is_a_local_day_even_when_padded_with_midnight(times):
    auckland = {"place": "-37,176"}

    assert times("2021-01-10", "2021-01-10 00:00", "2021-01-10 09:00", **auckland) == [
        *["2021-01-10 00:00"] * 2,
        "2021-01-09 21:00",
    ]
    assert times("2021-01-10T00:00Z", "2021-01-11T00:00Z", place="43,-90") == ["2021-01-10 18:00", "2021-01-11 18:00"]
    assert times("2021-01-10T00:00Z", "2021-01-11T01:00Z", place="43,-90") == ["2021-01-10 00:00", "2021-01-11 01:00"]
    assert times("2021-01-10 09:00", timezone="Pacific/Auckland", **auckland) == ["2021-01-09 20:00"]


def test_a_round_share_of_a_day_is_no_time_after_midnight(times):
    assert times("2021-01-10,0.25", "2021-01-10,0.75", header="date,time") == ["2021-01-10 06:00", "2021-01-10 18:00"]


def test_one_time_that_no_clock_shows_makes_a_column_decimal_hours(times):
    def clocks(*cells):
        return [time[11:] for time in times(*(f"2021-01-10,{cell}" for cell in cells), header="date,time")]

    assert clocks("9.25", "9.5", "10", "10.75", "11:20") == ["09:15", "09:30", "10:00", "10:45", "11:20"]
    assert clocks("9|25", "10|75") == ["09:15", "10:45"]
    assert clocks("9.25", "10.50") == ["09:25", "10:50"]


def test_a_bare_date_needs_no_zone(times):
    assert times("2021-01-10,,Lake time", "2021-01-11,9:00,Lake time", header="date,time,tz") == ["2021-01-10 12:00"]


def test_both_sides_of_180_degrees_in_fiji_share_a_day(times):
    assert times("2021-01-10", place="-16.8,179.9") == times("2021-01-10", place="-16.8,-179.9") == ["2021-01-10 00:00"]


@pytest.mark.parametrize(
    ("header", "cell", "place"),
    [
        ("date,Time (UTC+12)", "2021-01-10,10:00", "-39,176"),
        ("date,time_nzdt", "2021-01-10,11:00", "-39,176"),
        ("date,time,timezone", "2021-01-09,22:00,UTC", "-39,176"),
        ("date,time,tz", "2021-01-09,1900,-03:00", "-39,-72"),
        ("date,time,tz", "2021-01-09,16:00,CST", "43,-89"),
        ("date,time,tz", "2021-01-10,06:00,CST", "31,120"),
        ("date,time,tz", "2021-01-09,17:00,America/New_York", "43,-76"),
        ("date", "2021-01-09 5:00 pm EST", "43,-76"),
        ("date,time", "2021-01-09 00:00,1899-12-30 22:00:00", "51,0"),
        ("date,time", "44205,0.916666667", "51,0"),
        ("time,date_only", "2021-01-09T22:00Z,False", "43,-76"),
        ("date,time", "2021-01-09,22:00-22:30", "51,0"),
        ("Date (wet season)", "2021-01-10 08:00", "-20,150"),
        ("date,Time (ET)", "2021-01-09,17:00", "43,-76"),
        ("date,time", "2021-01-09,2200.0", "51,0"),
        ("date,time,AM/PM", "2021-01-09,10:00,PM", "51,0"),
        ("Date (local),Time (UTC+12)", "2021-01-10,10:00", "-39,176"),
        ("year,DOY,time", "2021,9,22:00", "51,0"),
    ],
)
def test_a_time_and_its_zone_count_wherever_they_are_stated(times, header, cell, place):
    assert times(cell, header=header, place=place) == ["2021-01-09 22:00"]


def test_dates_that_excel_swapped_are_not_believed(workbook):
    days = ["30/07/2021", "31/07/2021", date(2021, 1, 8), date(2021, 2, 8), "13/08/2021"]
    path = workbook(data=[["date", "lat", "lon", "chla"], *([day, 47, 8, 3] for day in days)])

    with pytest.raises(ChlaError, match=r"line 4.*settings.excel_dates"):
        chla.read_samples(path)
    assert chla.read_samples(path, SheetSettings(excel_dates="swap"))["time"].dt.day.tolist() == [30, 31, 1, 2, 13]
    assert chla.read_samples(path, SheetSettings(excel_dates="keep"))["time"].dt.day.tolist() == [30, 31, 8, 8, 13]


def test_dates_are_swapped_back_unasked_if_only_that_puts_them_in_sequence(workbook):
    days = ["30/07/2021", "31/07/2021", date(2021, 1, 8), date(2021, 2, 8), "13/08/2021", date(2021, 3, 9)]

    samples = chla.read_samples(workbook(data=[["date", "lat", "lon", "chla"], *([day, 47, 8, 3] for day in days)]))

    assert samples["time"].dt.strftime("%d.%m").tolist() == ["30.07", "31.07", "01.08", "02.08", "13.08", "03.09"]
    assert "swapped back" in samples.attrs["notes"][0]

import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from chla import ChlaError, SourceSettings, predict_table
from chla.bands import rrs_names
from chla.files import ESTIMATES
from chla.samples.chlorophyll import chlorophyll
from chla.samples.positions import positions
from chla.spectra import processors_of, read_spectra
from chla.tables.reading import read_table
from chla.tables.table import numbers, write_table


def table_of(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    return read_table(tmp_path / "t.csv", lambda row: "a" in row, "a")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;b\n1,234;47,5\n-2,5e-3;1\n", [1.234, -0.0025]),
        ('a,b\n"1,234",47.5\n\u22122,1\n', [1234, -2]),
        ("a;b\n1.234,5;47,5\n1 234;1\n", [1234.5, 1234]),
        ("a,b\n\uff14\uff16.5,0.5\n1\u202f234,1\n", [46.5, 1234]),
        ("a,b\n(0.5),1\n2.5-,1\n1-2,1\n```\n", [-0.5, -2.5, np.nan]),
        ("a,b\nNA,1\n1e999,1\n 3 ,1\n+4,1\n", [np.nan, np.nan, 3, 4]),
    ],
)
def test_numbers_follow_the_files_own_decimal_mark(tmp_path, text, expected):
    assert_allclose(numbers(table_of(tmp_path, text), "a"), expected)


@pytest.mark.parametrize("text", ["a;b\n1,234;7\n", "a;b\n1.234;7,5\n", 'a,b\n"1,234",7.5\n"12,5",7.5\n'])
def test_thousands_or_decimals_is_not_guessed(tmp_path, text):
    with pytest.raises(ChlaError, match=r"line 2.*decimals or thousands"):
        numbers(table_of(tmp_path, text), "a")


@pytest.mark.parametrize(
    ("text", "message"), [("a,b\n1,2,5\n", "line 2: has 3 cells"), ('a,b\n"1,2\n3,4\n', "unclosed"), ("", "no header")]
)
def test_broken_rows_are_named(tmp_path, text, message):
    with pytest.raises(ChlaError, match=message):
        table_of(tmp_path, text)


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    cells = ["=1+1", "@SUM(A1)", "-2+3", "-1.5e-3", "Rotokākahi, 'north'"]

    write_table(pd.DataFrame({"a": cells, "=b": 1}), tmp_path / "t.csv", ESTIMATES)

    with (tmp_path / "t.csv").open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["a", "'=b"]
    assert [row[0] for row in rows] == ["'=1+1", "'@SUM(A1)", "'-2+3", *cells[3:]]
    assert read_table(tmp_path / "t.csv", lambda row: "a" in row, "a").text("a").tolist() == cells


@settings(max_examples=40)
@given(st.floats(-1e6, 1e6, allow_subnormal=False), st.sampled_from([(",", "."), (";", ","), ("\t", ",")]))
def test_any_number_survives_either_convention(tmp_path_factory, value, convention):
    separator, mark = convention
    text = f"a{separator}b\n" + f"{value!r}{separator}0.5\n".replace(".", mark)

    assert_allclose(numbers(table_of(tmp_path_factory.mktemp("t"), text), "a"), [value], rtol=1e-12)


def test_bands_are_matched_by_nearest_wavelength(tmp_path):
    (tmp_path / "s.csv").write_text("rrs_401,Rrs_442.5,RRS_682 (1/sr),Rrs_681,Rrs_704,Rrs_1016\n.1,.2,.3,.4,.5,-999\n")

    spectra = read_spectra(tmp_path / "s.csv")

    assert spectra.input_names == ["Rrs_400", "Rrs_443", "Rrs_681", "Rrs_1020"]
    assert_allclose(spectra.inputs(["Rrs_681", "Rrs_400", "Rrs_1020"]), [[0.4, 0.1, np.nan]])


def test_spectra_in_a_workbook_with_a_title_and_limits(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Radiometry"],
        ["Rrs(560)", "rrs(560)", "Rrs_560_sd", "Chl a (mg/L)", "depth"],
        [0.01, 1, 1, "<0.002", 30],
    ):
        book.active.append(row)
    book.save(tmp_path / "s.xlsx")

    spectra = read_spectra(tmp_path / "s.xlsx")

    labels = chlorophyll(spectra.table)
    assert spectra.inputs(["Rrs_560"]).to_numpy().tolist() == [[0.01]]
    assert (labels["chla"].tolist(), labels["chla_below_limit"].tolist()) == ([2], [True])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rhos_560\n0.03\n", "divided by pi"),
        ("Rrs_560 (%)\n0.9\n", "1/sr"),
        ("Rrs_560\n" + "95\n" * 5, "scaled"),
        ("Rrs_510\n" + "0.25\n" * 5, "per cent"),
    ],
)
def test_reflectance_that_is_not_rrs_is_refused(tmp_path, text, message):
    (tmp_path / "s.csv").write_text(text)

    with pytest.raises(ChlaError, match=message):
        read_spectra(tmp_path / "s.csv")


def test_an_estimate_is_never_the_label(tmp_path):
    (tmp_path / "s.csv").write_text("Rrs_560,somebody_chla,chla_median\n0.01,4,5\n")

    with pytest.raises(ChlaError, match="no chlorophyll-a"):
        chlorophyll(read_spectra(tmp_path / "s.csv").table)


def test_a_rule_is_no_row_and_a_total_is_no_label(tmp_path):
    (tmp_path / "s.csv").write_text("site,Rrs_560,chla\n-,-,-\nA,0.01,4\nB,0.02,5\nTotal,0.03,9\n")

    assert_allclose(chlorophyll(read_spectra(tmp_path / "s.csv").table)["chla"], [4, 5, np.nan])


def test_repeated_headers_are_written_as_they_came(tmp_path):
    write_table(table_of(tmp_path, "a,b,b\n1,2,3\n").cells, tmp_path / "out.csv", ESTIMATES)

    assert (tmp_path / "out.csv").read_text() == "a,b,b\n1,2,3\n"


@settings(max_examples=25)
@given(st.lists(st.lists(st.text('ab1 ,"\né', max_size=3).map("x{}".format), min_size=2, max_size=2), max_size=4))
def test_cells_are_read_and_written_as_the_csv_module_does(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("t")
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([["a", "b"], *rows])

    for title in ("", "A title makes the rows uneven\n"):
        cells = table_of(folder, title + text.getvalue()).cells
        assert cells.to_numpy().tolist() == rows
    write_table(cells, folder / "out.csv", ESTIMATES)
    assert (folder / "out.csv").read_text("utf-8") == text.getvalue()


def test_lines_count_blank_ones_and_those_inside_cells(tmp_path):
    assert table_of(tmp_path, 'a,b\n1,"x\ny"\n2,z\n').cells.index.tolist() == [2, 4]
    assert table_of(tmp_path, "a,b\n1,x\n\n2,z").cells.index.tolist() == [2, 4]


def test_every_type_of_column_is_written_in_its_shortest_form(tmp_path):
    times = pd.to_datetime(["2021-04-03 09:30", None], utc=True)
    frame = pd.DataFrame({"x": [1 / 3, np.nan], "n": [7, -1], "is": [True, False], "t": times, "s": [None, "é"]})

    write_table(frame.assign(short=np.float32(0.1)), tmp_path / "out.csv", ESTIMATES)

    assert (tmp_path / "out.csv").read_text("utf-8").splitlines()[1:] == [
        "0.3333333333333333,7,True,2021-04-03T09:30:00Z,,0.1",
        ",-1,False,,é,0.1",
    ]


def test_names_that_look_alike_are_equal(tmp_path):
    table = table_of(tmp_path, "a,b\nLac Léman,1\nLac\u00a0Le\u0301man ,2\n")

    assert set(table.text("a")) == {"Lac Léman"}


def test_the_top_of_the_atmosphere_needs_no_processor_and_brings_its_conditions(tmp_path):
    (tmp_path / "s.csv").write_text(
        "rhot_443,rhot_761,rhot_865,SZA (deg),OZA,raa,ozone\n0.15,0.01,0.02,40,-999,-200,\n0,0,65535,41,20,30,\n"
    )

    spectra = read_spectra(tmp_path / "s.csv")

    assert spectra.input_names == ["rhot_443", "rhot_865", "sza", "vza", "raa"]
    assert_allclose(spectra.inputs(spectra.input_names), [[0.15, 0.02, 40, np.nan, 160], [np.nan, np.nan, 41, 20, 30]])
    assert set(processors_of(spectra, SourceSettings(processor="c2rcc"))) == {"level-1"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rhot_443\n62.5\n", "not radiance, per cent"),
        ("rhot_443\n1500\n", "scaled integers"),
        ("rhot_443\n0.02\n", "darker than clean air"),
        ("rhot_443,sza\n0.15,0.7\n", "line 2.*in degrees"),
        ("rhot_443,vza\n0.15,20\n0.15,110\n", "line 3.*in degrees"),
        ("rhot_443,pressure\n0.15,101325\n", "hPa"),
        ("rhot_443,ozone\n0.15,300\n", "Dobson"),
    ],
)
def test_what_cannot_be_the_top_of_the_atmosphere_is_refused(tmp_path, text, message):
    (tmp_path / "s.csv").write_text(text)

    with pytest.raises(ChlaError, match=message):
        read_spectra(tmp_path / "s.csv")


def test_a_dataframe_is_read_by_name_and_to_the_last_bit():
    frame = pd.DataFrame({"rhow_665": [0.1 / 3, None], "rhot_443": ["0.15", None], "chla": [4, 5]}, index=["b", "b"])

    spectra = read_spectra(frame)

    np.testing.assert_array_equal(
        spectra.inputs(["rhot_443", "Rrs_665"]), [[0.15, 0.1 / 3 * (1 / np.pi)], [np.nan] * 2]
    )
    assert spectra.table.index.tolist() == ["b", "b"]
    assert chlorophyll(spectra.table)["chla"].tolist() == [4, 5]
    with pytest.raises(ChlaError, match=r'^spectra, row b, column "sza"'):
        read_spectra(frame.assign(sza=120))


@pytest.mark.parametrize(
    "place",
    [
        {"lat": "43°06'N", "lon": "89°24'W"},
        {"lat": "43.1 N", "lon": "89.4 W"},
        {"Latitude (N)": 43.1, "Longitude (W)": 89.4},
    ],
)
def test_positions_beside_spectra_are_read_as_those_of_samples(place):
    spectra = read_spectra(pd.DataFrame({"Rrs_560": [0.01], **place}))

    assert_allclose(positions(spectra.table), [[-89.4], [43.1]])


def test_simulated_spectra_stay_so_in_a_german_spreadsheet():
    spectra = read_spectra(pd.DataFrame({"Rrs_560": 0.01, "simulated": ["WAHR", "FALSCH", ""]}))

    assert spectra.is_simulated.tolist() == [True, False, False]


def test_bins_are_written_as_their_text(tmp_path):
    frame = pd.DataFrame(0.005, [0], rrs_names()).assign(bin=pd.cut([3], [0, 10]))

    predict_table(frame, tmp_path / "t.parquet")

    assert pd.read_parquet(tmp_path / "t.parquet")["bin"].tolist() == ["(0, 10]"]

from contextlib import suppress
from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chla import ChlaError
from chla.scenes.datasets import ProductName
from chla.scenes.geotiff import is_layer, listed_bands, split_layer_name
from chla.scenes.identity import moment_in

REAL = "S3A_OL_2_WFR____20210604T001016_20210604T001316_20210604T021918_0179_072_273_1440_MAR_O_NR_003.SEN3"
PIECES = st.sampled_from([*REAL.split("_"), *"_-.:T,; \n", "B01", "Oa21", "Rrs_", "2024", "02", "30", "99", "٣", "²"])
NAMES = st.one_of(st.text(), st.lists(PIECES).map("".join))
TIMES = st.datetimes(datetime(2016, 1, 1), datetime(2099, 1, 1)).map(lambda time: time.replace(microsecond=0))
WORDS = st.text("lakeLAKE (é)", max_size=12)


@settings(max_examples=50)
@given(NAMES)
def test_no_name_gives_a_traceback(name):
    assert ProductName.find(name).platform in name
    assert moment_in(name) is None or 2000 <= moment_in(name).year < 2100
    if parts := split_layer_name(name):
        assert "".join(parts) == name and is_layer(parts[1])
    with suppress(ChlaError):
        assert all(isinstance(band, str) for band in listed_bands(name))


@given(WORDS, st.sampled_from("AB"), TIMES, st.sampled_from(["1440", "____"]), st.sampled_from(["NR", "NT"]), WORDS)
def test_a_product_name_is_read_from_inside_any_other(before, satellite, time, frame, timeliness, after):
    start = f"{time:%Y%m%dT%H%M%S}"
    times = f"{start}_{start}_20250101T000000"
    name = f"{before}S3{satellite}_OL_1_EFR____{times}_0179_072_273_{frame}_PS1_R_{timeliness}_004{after}"

    assert ProductName.find(name) == ProductName(f"S3{satellite}", "1", "20250101T000000", "PS1", timeliness, "004")
    assert moment_in(name) == time


@given(WORDS, TIMES, st.sampled_from(["%Y%m%dT%H%M%S", "%Y-%m-%dT%H:%M:%SZ", "%Y_%m_%d_%H_%M_%S", "%Y-%m-%d %H.%M.%S"]))
def test_times_come_back_from_names(word, time, spelling):
    assert moment_in(f"{word}_{time.strftime(spelling)}_B01.tif") == time


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("2023-06-01-00:00_2023-06-01-23:59_Sentinel-3_OLCI_L2_B01_(Raw).tiff", date(2023, 6, 1)),
        ("2023-06-01-00:00_2023-06-30-23:59_Sentinel-3_OLCI_L2_B01_(Raw).tiff", None),
        ("01-06-2023.tif", None),
        ("2023-02-30.tif", None),
    ],
)
def test_a_name_gives_a_day_only_if_it_has_just_one(name, expected):
    assert moment_in(name) == expected


@pytest.mark.parametrize(
    ("name", "band"),
    [
        ("B01.tiff", "B01"),
        ("Rrs_560_20240725.tif", "Rrs_560"),
        ("Rrs_560_07_25.tif", "Rrs_560"),
        ("S3A_OLCI_2024_07_25_L2W_l2_flags.tif", "l2_flags"),
        ("lake_Oa08_reflectance.tif", "Oa08_reflectance"),
        ("A865.tiff", None),
        ("LAB01.tif", None),
    ],
)
def test_a_files_band_is_found_in_its_name(name, band):
    assert (split_layer_name(name) or [None] * 3)[1] == band

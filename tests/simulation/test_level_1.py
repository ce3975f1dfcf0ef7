"""Simulated Level-1 products, and the screen against their truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from chla import Flag
from chla.bands import LEVEL1_BANDS
from chla.flags import has, is_clear
from chla.scenes.screen import screen
from chla.simulation.level_1 import rayleigh_reflectance


def test_both_levels_share_their_lakes_samples_and_truth(small_run):
    first, second = (small_run(level=level, cloud=0.3, sea=0.2) for level in (1, 2))
    one, two = first.products[0], second.products[0]

    assert one.folder.name == two.folder.name.replace("OL_2_WFR", "OL_1_EFR")
    for name in ("samples.csv", "lakes.geojson"):
        assert (first.folder / name).read_bytes() == (second.folder / name).read_bytes()
    for name in ("chla", "scum", "lake", "latitude"):
        assert_array_equal(one.truth(name), two.truth(name))
    assert two.flag("CLOUD", "INVALID")[one.truth("cloud") > 0.101].all()


def test_an_interval_brings_the_satellites_days_apart(small_run):
    products = small_run(scenes=4, interval_days=2, rows=16, columns=16).products

    days = np.sort([product.time() for product in products]).astype("datetime64[D]")
    assert set(np.diff(days).astype(int)) <= {1, 2, 3}
    assert [product.folder.name[:3] for product in products] == ["S3A", "S3A", "S3B", "S3B"]


@pytest.mark.parametrize(("azimuth", "expected"), [(10, 0.11287), (80, 0.09909), (160, 0.08416)])
def test_the_airs_reflectance_is_that_of_polarised_transfer(azimuth, expected):
    """The answers are sasktran2's, for 443 nm with the sun at 45 degrees and the view at 15."""
    sun, view = np.radians([45, 15])
    scattering = -np.cos(sun) * np.cos(view) - np.sin(sun) * np.sin(view) * np.cos(np.radians(azimuth))

    reflectance = rayleigh_reflectance(0.236, np.cos(sun), np.cos(view), scattering)

    assert reflectance == pytest.approx(expected, rel=0.02)


def test_duplicates_repeat_the_next_column_and_the_mask_is_partly_wrong(level_1_run):
    product = level_1_run.products[0]
    radiance = product.read("Oa06_radiance")
    repeats = product.flag("duplicated")[:, :-1] & ~product.flag("invalid")[:, 1:]
    lakes = product.truth("lake") > 0

    assert 0.05 < repeats.mean() < 0.5
    assert_array_equal(radiance[:, :-1][repeats], radiance[:, 1:][repeats])
    assert_array_equal(np.isnan(radiance), product.flag("invalid"))
    assert 0.8 < product.flag("fresh_inland_water")[lakes].mean() < 0.98
    assert product.flag("fresh_inland_water")[~lakes].any() and product.flag("land")[lakes].all()
    assert 0.8 < np.ptp(product.read("instrument_data", "lambda0")[10]) < 1.4


def test_it_has_the_files_of_a_real_product_and_the_brightness_of_real_lakes(level_1_run, real_data):
    real = next(real_data.glob("level_1/l1_headers_only/*EFR*"))
    table = np.genfromtxt(real_data / "insitu/nz_olci_toa_matchups.csv", delimiter=",", skip_header=1)[:, -21:]
    product = level_1_run.products[0]
    water = (product.truth("lake") > 0) & (product.truth("cloud") == 0)

    medians = [np.nanmedian(product.rhot(number)[water]) for number in LEVEL1_BANDS]

    names = {path.name for path in product.folder.iterdir()}
    assert names == {path.name for path in real.iterdir()} - {"removed_pixels.nc"}
    assert_allclose(np.log(medians), np.log(np.nanmedian(table, axis=0)), atol=0.5)


def test_the_screen_finds_simulated_cloud_shadow_and_scum(level_1_run):
    fields = []
    for product in level_1_run.products:
        inputs = {f"rhot_{band}": product.rhot(number) for number, band in LEVEL1_BANDS.items()}
        azimuth = product.between_ties("SAA") - product.between_ties("OAA")
        inputs |= {"sza": product.between_ties("SZA"), "vza": product.between_ties("OZA"), "raa": azimuth}
        water = product.truth("lake") > 0
        flag = screen(inputs, ~water * Flag.LAND.bits)
        fields.append([flag[water], *(product.truth(name)[water] for name in ("cloud", "shadow", "scum", "chla"))])
    flag, cloud, shadow, scum, chla = map(np.concatenate, zip(*fields, strict=True))
    clear = is_clear(flag)
    bloom = has(flag, Flag.POSSIBLE_SURFACE_BLOOM)
    sunny = (cloud == 0) & (shadow == 0)

    assert clear[sunny].mean() > 0.8
    assert clear[cloud > 0.1].mean() < 0.01
    assert clear[shadow > 0.4].mean() < 0.1
    assert (clear & bloom)[sunny & (scum > 0.3)].mean() > 0.9
    assert bloom[chla < 30].mean() < 0.005

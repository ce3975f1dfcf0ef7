import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from chla.bands import LEVEL2_BANDS
from chla.simulation import optics
from chla.simulation.optics import remote_sensing_reflectance
from chla.simulation.region import Ecology


@pytest.fixture(scope="module")
def clean_spectra():
    """Spectra of many lakes, without atmosphere."""
    rng = np.random.default_rng(0)
    tables = []
    for level in np.geomspace(1, 120, 150):
        lake = Ecology(rng, level, patch_km=4, midsummer=9000, sea=False)
        water = lake.water(*rng.uniform(0, 20, (2, 20)), rng.uniform(8920, 9080, 20), np.full(20, 2.0))
        columns = [f"Rrs_{band}" for band in LEVEL2_BANDS.values()]
        tables.append(pd.DataFrame(remote_sensing_reflectance(water).T, columns=columns).assign(chla=water.chla))
    return pd.concat(tables)


@pytest.mark.parametrize(("low", "high"), [(0.3, 4), (4, 10), (10, 25), (25, 60), (60, 150)])
def test_clean_spectra_resemble_field_spectra_of_lakes(real_data, clean_spectra, low, high):
    gloria = pd.read_csv(real_data / "insitu" / "gloria_olci.csv")
    gloria = gloria.query("water_type == 'lake' and qc_flagged == 0")

    def summary(table):
        table = table[table["chla"].between(low, high)]
        ndci = (table["Rrs_709"] - table["Rrs_665"]) / (table["Rrs_709"] + table["Rrs_665"])
        bands = table[[f"Rrs_{band}" for band in (443, 490, 560, 620, 665, 709, 754)]]
        return bands.median(), ndci.median(), (table["Rrs_490"] / table["Rrs_560"]).median()

    ours, field = summary(clean_spectra), summary(gloria)

    assert (ours[0] / field[0]).between(0.55, 1.5).all()
    assert ours[1] == pytest.approx(field[1], abs=0.08)
    assert ours[2] == pytest.approx(field[2], abs=0.1)


def test_constants_are_band_averages_of_the_published_tables(real_data):
    def numbers(text):
        lines = (line.replace(",", " ").split() for line in text.splitlines() if line.strip()[:1].isdigit())
        return np.array(list(lines), float).T

    def read(name):
        return (real_data / "optics" / name).read_text(encoding="latin-1")

    responses = [numbers(block) for block in re.split(r";; BAND Oa\d+", read("S3A_OLCI_response.txt"))[1:]]

    def averages(table, column):
        return [
            np.average(np.interp(wavelength, table[0], table[column]), weights=response)
            for wavelength, response in (responses[number - 1] for number in LEVEL2_BANDS)
        ]

    water, bricaud = numbers(read("purewater_abs_wopp_v3.txt")), numbers(read("aph_bricaud_1998.txt"))
    assert_allclose(optics.SPECTRA["water_absorption"][:, 0], averages(water, 1), rtol=0.005)
    assert_allclose(
        2 * optics.SPECTRA["water_backscattering"][:, 0], averages(numbers(read("water_coef.txt")), 2), rtol=0.01
    )
    assert_allclose(optics.SPECTRA["bricaud_a"][:10, 0], averages(bricaud, 3)[:10], rtol=0.005)
    assert_allclose(optics.SPECTRA["bricaud_e"][:10, 0], averages(bricaud, 4)[:10], rtol=0.005)

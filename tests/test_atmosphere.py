import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from chla.atmosphere import Air

NO_GASES = {"ozone": 0.0, "water_vapour": 0.0, "pressure": 1013.25}


@pytest.mark.parametrize(
    ("angles", "band", "path", "transmittance"),
    [
        # From sasktran2, polarised, with the sky that flat water mirrors.
        ((46.15, 53.25, 96.87), 443, 0.12978, 0.7123),
        ((46.15, 53.25, 96.87), 560, 0.05052, 0.8732),
        ((36.80, 4.56, 151.14), 560, 0.03556, 0.9059),
        ((66.09, 35.04, 164.76), 560, 0.06233, 0.8531),
    ],
)
def test_clean_air_is_taken_out_as_radiative_transfer_put_it_in(angles, band, path, transmittance):
    inputs = NO_GASES | dict(zip(("sza", "vza", "raa"), angles, strict=True))
    inputs[f"rhot_{band}"] = np.array([path + transmittance * 0.02])

    assert_allclose(Air.of(inputs).rayleigh_corrected(inputs, [band])[0], 0.02, atol=0.05 * path)


def test_ozone_follows_beers_law():
    air = Air.of({"sza": 60.0, "vza": 0.0, "ozone": 0.3 * 0.021414})

    assert air.gas_transmittance(560) == pytest.approx(np.exp(-0.1058 * 0.3 * 3))


def test_numpy_and_torch_agree_and_keep_single_precision():
    inputs = {"rhot_709": np.float32([0.03, 0.05]), "sza": np.float32([30, 70]), "raa": np.float32([0, 180])}
    tensors = {name: torch.from_numpy(values) for name, values in inputs.items()}

    (from_numpy,), (from_torch,) = (Air.of(each).rayleigh_corrected(each, [709]) for each in (inputs, tensors))

    assert from_numpy.dtype == np.float32
    assert_allclose(from_torch, from_numpy, atol=1e-6)

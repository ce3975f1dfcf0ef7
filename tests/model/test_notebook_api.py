"""DataFrames and datasets go in and come out under the user's own names."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import chla
from chla.bands import rrs_names


@pytest.fixture
def frame(lake_spectra):
    return pd.DataFrame(lake_spectra[:6], index=pd.Index(list("fbdacb"), name="station"), columns=rrs_names())


@pytest.fixture(scope="module")
def scene(scene_path):
    return chla.open_scene(scene_path).isel(row=slice(30, 70), column=slice(40, 80)).load()


def test_columns_are_matched_by_name_and_the_index_is_kept(bundled, frame):
    expected = bundled.predict_spectra(frame.to_numpy()).set_axis(frame.index)

    for spelt in (frame.iloc[:, ::-1].assign(note="x"), frame.rename(columns=lambda name: int(name[4:])).iloc[:, ::-1]):
        pd.testing.assert_frame_equal(bundled.predict_spectra(spelt), expected, rtol=1e-4)


def test_a_blank_row_keeps_its_place(bundled, frame):
    frame.iloc[2] = np.nan

    result = bundled.predict_spectra(frame)

    assert result["chla_median"].isna().tolist() == [False, False, True, False, False, False]


def test_columns_that_name_no_band_are_refused_under_the_arguments_name(bundled, frame):
    with pytest.raises(chla.ChlaError, match="rrs"):
        bundled.predict_spectra(frame.set_axis(list("abcdefghijklm"), axis=1))


def test_a_frames_own_processor_and_lake_are_used(model, frame):
    told = model.predict_spectra(frame.to_numpy(), "simulated", lake="Simulated Lake A")

    own = model.predict_spectra(frame.assign(processor="Simulated", lake="Simulated Lake A"))

    assert_allclose(own, told, rtol=1e-4)
    assert not np.allclose(own["chla_median"], model.predict_spectra(frame, "simulated")["chla_median"], rtol=0.01)


def test_a_cube_keeps_its_dimensions_and_coordinates(bundled, scene):
    later = scene.assign(Rrs=scene["Rrs"] * 0.5).assign_coords(time=scene["time"] + np.timedelta64(3, "D"))
    cube = xr.concat([scene, later], "time", data_vars=["Rrs", "flag"], coords="minimal", compat="override")
    cube = cube.rename(row="y", column="x").assign_coords(y=np.arange(40) * 10.0, campaign=("time", ["a", "b"]))

    result = bundled.predict(cube)

    assert result["chla_median"].dims == ("time", "y", "x") and result["chla_median"].chunks
    for name in ("time", "y", "x", "campaign", "latitude"):
        assert_array_equal(result[name], cube[name])
    assert_allclose(result["chla_median"], [bundled.predict(each)["chla_median"] for each in (scene, later)], rtol=1e-4)


def test_a_transposed_scene_gives_the_same_estimates(bundled, scene):
    result = bundled.predict(scene.transpose("column", "row", ...))

    assert_allclose(result["chla_median"].transpose("row", "column"), bundled.predict(scene)["chla_median"], rtol=1e-4)


def test_a_blank_band_gets_the_same_estimate_in_a_scene_as_in_a_table(bundled, scene):
    gappy = scene.assign(Rrs=scene["Rrs"].where(scene["band"] != 412))
    clear = scene["flag"].values < 128

    in_scene = bundled.predict(gappy)["chla_median"].values[clear]

    in_table = bundled.predict_spectra(gappy["Rrs"].values[:13, clear].T)["chla_median"]
    assert np.isfinite(in_scene).all() and clear.sum() > 50
    assert_allclose(in_scene, in_table, rtol=1e-4)


def test_several_quantiles_at_once_are_the_layers(bundled, frame):
    result = bundled.predict_spectra(frame)

    bounds = chla.distribution_of(result).quantile([0.05, 0.95])

    assert_allclose(bounds, result[["chla_lower", "chla_upper"]].T, rtol=1e-5)

"""DataFrames and datasets go in and come out under the user's own names."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import chla
from chla.bands import MODEL_BANDS, rhot_names, rrs_names
from chla.model.estimator import Estimator
from chla.parallel import one_blas_thread


@pytest.fixture
def frame(lake_spectra):
    return pd.DataFrame(lake_spectra[:6].copy(), index=pd.Index(list("fbdacb"), name="station"), columns=rrs_names())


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


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("code", [9999, -9999, 3e38, 1e300, np.inf, np.ma.masked])
def test_a_code_for_a_missing_value_in_an_array_is_a_blank(bundled, frame, code):
    coded = np.ma.array(frame.to_numpy(float), copy=True)
    blank = frame.to_numpy(float, copy=True)
    coded[::2, 10:12] = code  # At 709 and 754 nm, where a high value would be a bloom.
    blank[::2, 10:12] = np.nan
    coded[1] = 0
    blank[1] = np.nan

    pd.testing.assert_frame_equal(bundled.predict_spectra(coded), bundled.predict_spectra(blank))


def test_an_array_gives_its_bands_by_their_true_centres_or_among_many(bundled, frame):
    expected = bundled.predict_spectra(frame.to_numpy())
    centres = [400, 412.5, 442.5, 490, 510, 560, 620, 665, 673.75, 681.25, 708.75, 753.75, 778.75]
    every_nm = np.full((len(frame), 400), np.nan)
    every_nm[:, np.subtract(MODEL_BANDS, 400)] = frame

    assert_allclose(bundled.predict_spectra(frame.to_numpy()[:, ::-1], bands=centres[::-1]), expected, rtol=1e-4)
    assert_allclose(bundled.predict_spectra(every_nm, bands=range(400, 800)), expected, rtol=1e-4)


def test_no_rows_give_no_rows(bundled, frame):
    for nothing in (frame[:0], frame.to_numpy()[:0]):
        assert bundled.predict_spectra(nothing).shape == (0, 10)


def test_a_position_that_is_not_in_degrees_is_refused(model, frame):
    with pytest.raises(ValueError, match="`latitude` within 90"):
        model.predict_spectra(frame, longitude=-38.1, latitude=176.3)


SCUM = [0.2, 0.19, 0.15, 0.11, 0.1, 0.11, 0.06, 0.045, 0.043, 0.042, 0.12, 0.13, 0.13, 0.1, 0.09, 0.06, 0.05]


@pytest.mark.filterwarnings("error")
def test_a_sun_on_the_horizon_gives_a_flagged_number(bundled):
    table = pd.DataFrame([SCUM], columns=rhot_names()).assign(sza=89.9, vza=20, ozone=0.02)

    result = bundled.predict_spectra(table)

    assert np.isfinite(result).all(axis=None) and result["flag"][0] & chla.Flag.UNFAMILIAR_SPECTRUM.value


def test_a_blank_angle_does_not_hide_a_bloom(bundled):
    table = pd.DataFrame([SCUM, SCUM], columns=rhot_names()).assign(sza=[40, np.nan], vza=20)

    assert (bundled.predict_spectra(table)["flag"] & chla.Flag.POSSIBLE_SURFACE_BLOOM.value).all()


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if "numpy" in library["filepath"]}


@pytest.fixture
def two_blas_threads():
    """Set by a thread that ends, as threadpoolctl lets no other change a limit while that one lives."""

    def limit(count):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(threadpool_limits, count, "blas").result()

    before = max(blas_threads(), default=1)
    limit(2)
    if blas_threads() != {2}:
        pytest.skip("needs a BLAS with one limit for the whole process")
    yield
    limit(before)


def test_dasks_threads_start_none_of_their_own(bundled, scene, monkeypatch, two_blas_threads):
    seen = set()
    of_batch = Estimator._of_batch
    monkeypatch.setattr(Estimator, "_of_batch", lambda *given: seen.update(blas_threads()) or of_batch(*given))

    bundled.predict(scene).load()

    assert seen == {1} and blas_threads() == {2}


def test_the_users_limit_returns_though_the_earlier_of_two_threads_ends_first(two_blas_threads):
    first, second = one_blas_thread(), one_blas_thread()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        other.submit(second.__exit__, None, None, None).result()

    assert blas_threads() == {2}


def test_tables_are_predicted_without_the_libraries_of_scenes():
    code = "import sys, chla.workflows.prediction; print({'xarray', 'dask', 'rasterio', 'torch'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_table_given_to_predict_is_sent_to_predict_spectra(bundled, frame):
    with pytest.raises(TypeError, match="predict_spectra"):
        bundled.predict(frame)

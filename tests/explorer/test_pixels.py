"""The computation behind the page of a scene."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import chla
from chla import Flag
from chla.explorer.page import figures, fragment
from chla.explorer.scene import FlatSwath, PixelDetails, SceneEstimates, typed_position


def swath_of(shape, north_step, east_step):
    """A grid across 180 degrees, with steps in degrees and three tie points each way."""
    steps, ties = np.arange(0, 30, 10), ("tie_row", "tie_column")
    longitude, latitude = np.meshgrid((360 + east_step * (steps - 5)) % 360 - 180, 60 + north_step * steps)
    coordinates = dict.fromkeys(ties, steps) | {"row": np.arange(shape[0]), "column": np.arange(shape[1])}
    return FlatSwath(xr.Dataset({"tie_longitude": (ties, longitude), "tie_latitude": (ties, latitude)}, coordinates))


FRAME = swath_of((4091, 4865), -0.00264, 0.00484)  # Pixels of 294 by 270 m.


@given(st.floats(-1e6, 2e6), st.floats(-2e6, 1e6), st.floats(100, 5e6))
def test_any_view_of_a_frame_draws_few_pixels_and_covers_the_one_in_its_middle(x, y, reach):
    rows, columns = FRAME.visible((x - reach, x + reach), (y - reach, y + reach), 1000)

    assert max(len(rows), len(columns)) <= 1001 and (rows.step == 1 or reach > 490 * 270)
    for index, drawn in zip(FRAME.pixel(x, y) or (), (rows, columns), strict=False):
        assert drawn[0] <= index < drawn[-1] + drawn.step


@pytest.mark.parametrize(("north", "east"), [(1, 1), (-1, 1), (1, -1), (-1, -1)])
def test_a_grid_in_degrees_across_180_is_upright_and_to_scale(north, east):
    swath = swath_of((21, 21), north * 0.01, east * 0.01)

    assert (swath.dx, swath.dy) == pytest.approx((east * 558, north * 1114), rel=0.01) and abs(swath.north) < 0.1


def test_the_north_arrow_points_to_higher_latitudes(scene_path):
    scene = chla.open_scene(scene_path)
    swath = FlatSwath(scene)

    south, north = (np.array(swath.place(*swath.pixel_at(latitude, 20))) for latitude in (45.9, 46.1))

    assert np.degrees(np.arctan2(*(north - south))) == pytest.approx(swath.north, abs=1.5)
    assert np.hypot(*(north - south)) == pytest.approx(22_230, rel=0.02)


def test_the_real_north_sea_scene_gives_the_apis_values(north_sea):
    scene, model = chla.open_scene(north_sea), chla.load_model()
    estimates = SceneEstimates(scene, model, chla.LayerSettings())

    pixel = PixelDetails(estimates, *estimates.example)

    expected = model.predict(scene).isel(row=pixel.row, column=pixel.column).compute()
    assert pixel.layers == {name: expected[name].item() for name in pixel.layers} and not pixel.is_blank
    assert estimates.swath.pixel_at(pixel.latitude, pixel.longitude) == (pixel.row, pixel.column)


def test_a_scene_with_no_clear_pixel_still_explains_itself(scene_path, model_with_spectra):
    scene = chla.open_scene(scene_path)
    estimates = SceneEstimates(
        scene.assign(flag=scene["flag"] | Flag.ICE.bits), model_with_spectra, chla.LayerSettings()
    )

    pixel = PixelDetails(estimates, *estimates.example)

    assert estimates.clear_count == 0 and "Snow or ice" in fragment("summary", pixel, estimates)
    assert "not compared" in fragment("samples", pixel, estimates)


def test_a_level_1_pixel_is_shown_beside_the_matchups_that_are_like_it():
    scene = chla.open_scene(min((Path(__file__).parents[2] / "sample_scenes/level_1").glob("*.zip")))
    model = chla.load_model()
    estimates = SceneEstimates(scene, model, chla.LayerSettings())
    at = estimates.example
    rhot = scene["rhot"].isel(row=at[0], column=at[1]).to_series()

    def pixel_beside(factors):
        matchups = pd.DataFrame([rhot * factor for factor in factors]).add_prefix("rhot_").assign(chla=[7.0, 70.0])
        estimates.model = model.with_samples(matchups)
        return PixelDetails(estimates, *at)

    pixel = pixel_beside([1.02, 2.0])

    assert_allclose(pixel.spectrum, rhot)
    assert pixel.similar["chla"].tolist() == [7.0] and not pixel.is_blank
    assert "No sample is like this pixel" in fragment("samples", pixel_beside([1.5, 2.0]), estimates)


@pytest.mark.parametrize(
    ("marks", "is_model_simulated", "sentence"),
    [
        ({"processor": "simulated"}, False, "These samples are simulated"),
        ({"simulated": [True, None]}, False, "Some of the samples are simulated"),
        ({"processor": "c2rcc"}, True, ""),
    ],
)
def test_samples_are_called_simulated_by_their_own_table(marks, is_model_simulated, sentence, scene_path, model):
    scene = chla.open_scene(scene_path)
    matchups = pd.DataFrame(0.01, range(2), scene["band"].values).add_prefix("Rrs_").assign(chla=[7, 70], **marks)
    model = replace(model, card=model.card.model_copy(update={"simulated": is_model_simulated}))
    estimates = SceneEstimates(scene, model.with_samples(matchups), chla.LayerSettings())

    shown = fragment("samples", PixelDetails(estimates, *estimates.example), estimates)

    assert sentence in shown and ("simulated" in shown) == bool(sentence)


@pytest.mark.parametrize("text", ["-38.8, -75.9", "38.8S 75.9W", " 38.8° s; 75.9° w", "\N{MINUS SIGN}38.8 -75.9"])
def test_a_position_may_have_signs_or_letters(text):
    assert typed_position(text) == (-38.8, -75.9)


@pytest.mark.parametrize("text", ["-38.8S, 75.9W", "75.9W, 38.8S", "38,8 75,9", "nan, nan"])
def test_a_doubtful_position_is_refused(text):
    with pytest.raises(chla.ChlaError, match="not a position"):
        typed_position(text)


def test_layers_give_back_their_distribution(scene_path, model):
    result = model.predict(chla.open_scene(scene_path), chla.LayerSettings(interval=0.5)).compute()

    upper = chla.distribution_of(result).quantile(0.75)

    assert_allclose(upper, result["chla_upper"].values.ravel(), rtol=1e-4)


def test_every_flag_has_a_sentence_and_reasons_come_before_cautions():
    assert len({sentence for bit in Flag for sentence in bit.sentences}) == len(Flag) and Flag(0).sentences == []
    assert [sentence[:5] for sentence in Flag(4096 + 4).sentences] == ["Cloud", "Possi"]


@pytest.mark.parametrize(("value", "text"), [(0.54, "0.540"), (9.996, "10.0"), (123.4, "123"), (12345, "12,300")])
def test_three_significant_figures(value, text):
    assert figures(value) == text

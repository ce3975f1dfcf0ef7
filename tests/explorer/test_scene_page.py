"""The page of a scene, in a real browser."""

import io
import re
import signal
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import chla
from chla.explorer.scene import SceneEstimates, SceneView
from tests.explorer.painting import painted
from tests.machine import PATIENCE

#: Whether the uppermost picture has cells of one pixel. The words below the map change before it arrives.
SHOWS_EVERY_PIXEL = """() => {
    const pictures = Bokeh.documents[0].get_model_by_name('map').renderers.filter((each) => each.glyph.type == 'Image')
    const {image, dw} = pictures.at(-1).data_source.data
    return dw[0] / image[0].shape[1] < 300
}"""


def click(page, right, down):
    """At these shares of the map. Gives the row and column that the page then names, and the colours around there."""
    heading = page.locator("#summary h2")
    before = heading.inner_text().split("latitude")[0]
    painted(page)
    box = page.locator("#map").bounding_box()
    x, y = round(box["x"] + right * box["width"]), round(box["y"] + down * box["height"])
    spot = Image.open(io.BytesIO(page.screenshot(clip={"x": x - 1, "y": y - 1, "width": 3, "height": 3})))
    page.mouse.click(x, y)
    heading.filter(has_not_text=before).wait_for()
    painted(page)
    row, column = map(int, re.match(r"Row (\d+), column (\d+)", heading.inner_text()).groups())
    return {"row": row, "column": column}, {
        f"#{colour}" for colour in spot.convert("RGB").tobytes().hex(" ", 3).split()
    }


def shown(page):
    return [
        float(value) for text in page.locator("#summary dd").all_inner_texts() for value in re.findall(r"[\d.]+", text)
    ]


def colour_of(pixel):
    colours = chla.MapColours()
    return colours.palette[int(colours.indices(pixel["chla_median"].values, pixel["flag"].values))]


def test_the_command_shows_a_clicked_pixel_as_the_api_gives_it(
    opened, drawn, scene_path, model_path, model_with_spectra
):
    path, scene = model_path.with_name("model_format_1_with_spectra.safetensors"), chla.open_scene(scene_path)
    options = ["--model", path, "--threshold", "7.5", "--interval", "0.8", "--port", "0", "--no-browser"]
    line, pipes = [sys.executable, "-m", "chla", "explore", scene_path, *options], {"stdout": -1, "stderr": -2}
    result = model_with_spectra.predict(scene, chla.LayerSettings(threshold=7.5, interval=0.8)).compute()
    # A test runner in the background ignores Ctrl-C, and so would its children.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(line, text=True, preexec_fn=heed, **pipes) as server:
        try:
            page = opened(next(found[0] for text in server.stdout if (found := re.search(r"http\S+", text))))
            at, colours = click(page, 0.28, 0.33)

            pixel, rrs = result.isel(at), scene["Rrs"].isel(at).values
            similar = model_with_spectra.similar_spectra(rrs, scene["band"].values.tolist())
            page.wait_for_function("getComputedStyle(document.querySelector('#summary .bk-Div')).opacity == 1")
            assert colour_of(pixel) in colours and page.get_by_text("Simulated scene").is_visible()
            assert_allclose(shown(page)[:3], pixel[["chla_median", "chla_lower", "chla_upper"]].to_array(), rtol=5e-3)
            assert shown(page)[3] == pytest.approx(100 * pixel["p_above_7_5"].item(), abs=0.5)
            assert_allclose(drawn(page, "spectrum", "y"), rrs)
            assert_allclose(drawn(page, "similar_spectra", "ys"), similar.filter(like="Rrs_"))
            measured = page.locator("#samples tbody th").all_inner_texts()
            assert_allclose(np.array(measured, float), similar["chla"], rtol=5e-3)
            below = np.cumsum(drawn(page, "bars", "height"))
            quantiles = np.interp([0.1, 0.5, 0.9], below / below[-1], drawn(page, "bars", "right"))
            assert_allclose(quantiles, pixel[["chla_lower", "chla_median", "chla_upper"]].to_array(), rtol=0.01)

            at, colours = click(page, 0.2, 0.46)
            assert result["flag"].isel(at) & chla.Flag.CLOUD and chla.MapColours().blanks["cloud or ice"] in colours
            assert "Cloud" in page.locator("#summary li").first.inner_text()
            assert shown(page) == [] and page.locator("#distribution").get_by_text("has no estimate").is_visible()
            assert page.locator("#distribution canvas:visible").count() == 0
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.communicate(timeout=PATIENCE)[0].strip(), server.returncode) == ("Stopped.", 0)


def test_a_thinned_map_of_a_flipped_file_leads_to_true_pixels(opened, drawn, scene_path, model, monkeypatch):
    monkeypatch.setattr("chla.explorer.scene._MOST_PIXELS", 50)
    original, name = chla.open_scene(scene_path), "<img src=x> {{ 1 }} $$a$$"
    scene = original.load().isel({dim: slice(None, None, -1) for dim in ("row", "column", "tie_row", "tie_column")})
    for axis in "row", "column":
        last = scene.sizes[axis] - 1
        scene = scene.assign_coords({dim: last - scene[dim].values for dim in (axis, f"tie_{axis}")})
    model = replace(model, card=model.card.model_copy(update={"origin": "adapted"}))
    result = model.predict(scene).compute()
    page = opened(partial(SceneView, SceneEstimates(scene.assign_attrs(product=name), model, chla.LayerSettings())))

    page.get_by_text("One pixel in 3 each way").wait_for()
    page.get_by_text("adapted to scenes with no samples").wait_for()
    page.get_by_text("To see your samples here").wait_for()
    assert page.locator("#product").inner_text() == name
    for step in "One pixel in 2", "Click a pixel":
        page.get_by_role("button", name="+").click()
        page.get_by_text(step).wait_for()
    page.get_by_text("One pixel in").wait_for(state="detached")
    page.wait_for_function(SHOWS_EVERY_PIXEL)
    (north_west, colours), (south_east, _) = click(page, 0.3, 0.2), click(page, 0.9, 0.9)
    assert colour_of(result.isel(north_west)) in colours and result["flag"].isel(north_west) < 128
    assert scene["latitude"].isel(north_west) > scene["latitude"].isel(south_east)
    assert scene["longitude"].isel(north_west) < scene["longitude"].isel(south_east)

    place, wanted = page.get_by_placeholder("Go to"), scene.isel(row=31, column=97)
    height = "() => Bokeh.documents[0].get_model_by_name('map').y_range.span"
    zoomed_in = page.evaluate(height)
    for text, answer in [
        ("Lake <b>", "“Lake <b>” is not a position"),
        ("-46, 20", "is outside this scene"),
        (f"{wanted['latitude']:.4f}N, {wanted['longitude']:.4f}E", "Row 31, column 97"),
    ]:
        place.fill(text)
        place.press("Enter")
        page.get_by_text(answer).wait_for()
    assert page.evaluate(height) == pytest.approx(zoomed_in)

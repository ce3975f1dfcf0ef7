import numpy as np
import pytest
import xarray as xr

import chla


def scene_of(value, clear):
    """A scene in memory whose first `clear` pixels are clear, and hold `value` plus a little of their index."""
    index = np.arange(1000).reshape(20, 50)
    return xr.Dataset(
        {
            "Rrs": (("band", "row", "column"), (value + index / 1e4)[None]),
            "flag": (("row", "column"), (index >= clear) * np.uint16(4096)),
        },
        {"band": [560], "latitude": (("row", "column"), index / 1e3), "longitude": (("row", "column"), index / 1e3)},
    )


def test_scenes_give_equal_shares_or_all_they_have():
    pixels = chla.pixel_matrix(
        [scene_of(0, 1000), scene_of(1, 10), scene_of(2, 500), scene_of(3, 0)], [560], max_pixels=210
    )

    assert np.bincount(pixels[:, 0].astype(int)).tolist() == [100, 10, 100]
    assert len(np.unique(pixels)) == 210
    assert np.ptp(pixels[pixels < 1]) > 0.08  # From all over the scene.
    assert (np.diff(pixels[:, 0]) > 0).all()  # In the scenes' own order, and so the same on every CPU.


def test_outlines_keep_only_their_own_pixels(simulated, scene_path):
    scene, lake = chla.open_scene(scene_path), chla.read_lakes(simulated / "lakes.geojson")[1]
    truth = xr.load_dataset(simulated / "truth" / f"{scene_path.stem}.nc")
    expected = scene["Rrs"].sel(band=560).values[(truth["lake"].values == 2) & (scene["flag"].values < 128)]

    pixels = chla.pixel_matrix([scene], [560], [lake])[:, 0]

    assert len(expected) > 100 and abs(len(pixels) / len(expected) - 1) < 0.03
    assert np.isin(pixels, expected).mean() > 0.97


def test_a_scene_with_steps_of_time_gives_the_pixels_of_each(scene_path):
    scene = chla.open_scene(scene_path).load()
    later = scene.assign_coords(time=scene["time"] + np.timedelta64(1, "D")).assign(Rrs=scene["Rrs"] + 1)
    stack = xr.concat([scene, later], "time", data_vars=["Rrs", "flag"], coords="minimal", compat="override")

    pixels = chla.pixel_matrix(stack, [560], max_pixels=200)

    assert np.bincount(pixels[:, 0].round().astype(int)).tolist() == [100, 100]
    with pytest.raises(chla.ChlaError, match=r"no Rrs at \[555\] nm.*400, 412"):
        chla.pixel_matrix([scene], [555])
    with pytest.raises(chla.ChlaError, match="open_scene"):
        chla.pixel_matrix(scene.rename(row="y"))

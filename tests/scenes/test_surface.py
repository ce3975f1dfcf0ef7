import numpy as np
import xarray as xr

import chla
from chla import Flag
from chla.flags import has
from chla.scenes.screen import mark_blooms, with_neighbours

#: Letter -> the scene's flag, and Rrs at 665, 709 and 754 nm.
PIXELS = {
    "w": (0, [0.004, 0.003, 0.001]),
    "t": (0, [0.030, 0.028, 0.012]),  # Turbid.
    "b": (0, [0.008, 0.030, 0.020]),  # A dense bloom.
    "v": (0, [0.008, 0.030, 0.060]),  # Scum, or leaves.
    "c": (Flag.CLOUD, [np.nan] * 3),
    "L": (Flag.LAND, [0.008, 0.030, 0.060]),
}


def spectra(row):
    rrs = np.array([PIXELS[letter][1] for letter in row]).T[:, None]
    return dict(zip(["Rrs_665", "Rrs_709", "Rrs_754"], rrs, strict=True))


def marked(row, wanted):
    flag = np.array([[PIXELS[letter][0] for letter in row]], np.uint32)
    mark_blooms(flag, spectra(row))
    return "".join("x" if found else "." for found in has(with_neighbours(flag), wanted)[0])


def test_blooms_reach_into_cloud_and_to_the_shore_but_leaves_alone_are_none():
    assert marked("Lvwtwcwvw", Flag.POSSIBLE_SURFACE_BLOOM) == ".......x."
    assert marked("Lvbbccccc", Flag.POSSIBLE_SURFACE_BLOOM) == ".xxxxxx.."
    assert marked("wwwbccccc", Flag.POSSIBLE_SURFACE_BLOOM) == "...x....."  # One pixel is no patch.
    assert marked("Lvwwcccwww", Flag.NEAR_SHORE) == ".x........"


def test_simulated_scum_does_not_read_as_cloud_or_clean_water(model, simulated, scene_path):
    truth = xr.load_dataset(simulated / "truth" / f"{scene_path.stem}.nc")

    flag = model.predict(chla.open_scene(scene_path))["flag"].values

    bloom, scum = has(flag, Flag.POSSIBLE_SURFACE_BLOOM), truth["scum"].values > 0.3
    assert (scum & has(flag, Flag.CLOUD)).sum() > 5
    assert bloom[scum].mean() > 0.9 and bloom[truth["chla"].values < 10].mean() < 0.01


def test_a_shore_that_the_reader_marked_explains_a_leaf_like_spectrum():
    flag = np.array([[Flag.NEAR_SHORE, 0, 0]], np.uint32)
    mark_blooms(flag, spectra("vww"))

    assert with_neighbours(flag).tolist() == [[Flag.NEAR_SHORE, 0, 0]]

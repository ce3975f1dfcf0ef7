"""The screen of Level-1 pixels, on real pixels and on small made-up pictures."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from chla import Flag
from chla.atmosphere import Air
from chla.bands import LEVEL1_BANDS
from chla.flags import has, is_clear
from chla.scenes.screen import SCREEN_INPUTS, SCREEN_REACH, bloom_like, screen

BANDS = [412, 490, 560, 665, 709, 754, 865, 1020]
#: Letter -> Rayleigh-corrected reflectance at BANDS.
COVERS = {
    "w": [0.025, 0.030, 0.035, 0.018, 0.016, 0.011, 0.008, 0.006],
    "t": [0.060, 0.110, 0.190, 0.200, 0.190, 0.130, 0.090, 0.020],  # Very turbid.
    "m": [0.130, 0.220, 0.240, 0.100, 0.070, 0.030, 0.020, 0.010],  # Milky with glacial flour.
    "s": [0.040, 0.060, 0.170, 0.060, 0.280, 0.420, 0.400, 0.220],  # Thick scum.
    "d": [0.008, 0.012, 0.015, 0.007, 0.006, 0.004, 0.003, 0.002],  # Water in shadow.
    "h": [0.120, 0.115, 0.115, 0.100, 0.100, 0.098, 0.095, 0.088],  # Thin cloud, or glint.
    "C": [0.600, 0.600, 0.600, 0.600, 0.600, 0.600, 0.600, 0.540],
    "i": [0.260, 0.250, 0.230, 0.200, 0.190, 0.170, 0.130, 0.050],  # Grey lake ice.
    "F": [0.030, 0.035, 0.070, 0.035, 0.120, 0.300, 0.340, 0.340],  # Forest.
    "x": [0.028, 0.032, 0.052, 0.026, 0.070, 0.155, 0.175, 0.175],  # Half forest.
    "S": [0.160, 0.220, 0.300, 0.400, 0.420, 0.450, 0.480, 0.500],  # Sand.
}
MORNING = {"sza": 45.0, "vza": 20.0, "raa": 60.0}


def at_the_top(corrected, conditions):
    """Inputs whose Rayleigh-corrected reflectance is the given one, by band. The correction is linear."""
    air = Air.of(conditions)
    inputs = {}
    for band, values in corrected.items():
        black, white = (air.rayleigh_corrected({f"rhot_{band}": rhot}, [band])[0] for rhot in (0.0, 1.0))
        inputs[f"rhot_{band}"] = ((values - black) / (white - black)).astype(np.float32)
    return inputs | {name: np.full(values.shape, value, np.float32) for name, value in conditions.items()}


def picture(rows, conditions=MORNING):
    spectra = np.array([[COVERS[letter] for letter in row] for row in rows])
    return at_the_top(dict(zip(BANDS, np.moveaxis(spectra, 2, 0), strict=True)), conditions)


def screened(inputs):
    return screen(inputs, np.zeros(inputs["rhot_490"].shape, np.uint32))


def each_alone(spectra):
    """Flags of the rows of a table, none of which is another's neighbour."""
    step = SCREEN_REACH + 1
    inputs = {name: np.repeat(np.asarray(values, np.float32), step)[None] for name, values in spectra.items()}
    for values in inputs.values():
        values[0, np.arange(values.size) % step > 0] = np.nan
    return screened(inputs)[0, ::step]


@pytest.mark.parametrize(
    ("letter", "expected"),
    [
        *((letter, 0) for letter in "wtmd"),
        ("s", Flag.POSSIBLE_SURFACE_BLOOM),
        ("h", Flag.CLOUD),
        ("C", Flag.CLOUD),
        ("i", Flag.ICE),
        ("F", Flag.LAND),
        ("S", Flag.LAND),
        ("x", Flag.LAND | Flag.MIXED_PIXEL),
    ],
)
def test_each_cover_gets_its_flag_with_or_without_angles(letter, expected):
    inputs = picture([letter])

    assert screened(inputs).tolist() == [[expected]]
    assert screened({name: inputs[name] for name in SCREEN_INPUTS}).tolist() == [[expected]]
    assert bloom_like(inputs).item() == (letter == "s")


def test_cloud_has_an_edge_and_a_shadow_but_scum_ice_and_sand_have_none():
    flag = screened(picture(["CCwwwwddwwwwwwwwddwwhwwwswwiwwSww"]))[0]

    assert np.flatnonzero(has(flag, Flag.CLOUD_EDGE)).tolist() == [2, 3, 19, 21]
    assert np.flatnonzero(has(flag, Flag.CLOUD_SHADOW)).tolist() == [6, 7]
    assert has(flag, Flag.CLOUD)[has(flag, Flag.CLOUD_EDGE | Flag.CLOUD_SHADOW)].all()


def test_cloud_over_the_shore_spoils_the_water_beside_it_and_land_stays_land():
    flag = screen(picture(["Cwww"]), np.array([[Flag.LAND, 0, 0, 0]], np.uint32))

    assert flag.tolist() == [[Flag.LAND, *[Flag.CLOUD | Flag.CLOUD_EDGE] * 2, 0]]


def test_white_water_is_glint_only_where_the_satellite_faces_the_suns_image():
    facing = {"sza": 30.0, "vza": 20.0, "raa": 165.0}

    assert screened(picture(["hw"], facing)).tolist() == [[Flag.GLINT, 0]]


def test_a_missing_value_is_a_bad_measurement():
    inputs = picture(["www"])
    inputs["rhot_709"][0, 1] = np.nan

    assert screened(inputs).tolist() == [[0, Flag.BAD_MEASUREMENT, 0]]


def test_a_window_with_its_halo_gives_the_flags_of_the_whole():
    random = np.random.default_rng(0)
    shares = np.array([{"w": 150, "d": 30, "s": 30}.get(letter, 1) for letter in COVERS])
    inputs = picture(random.choice(list(COVERS), (70, 70), p=shares / shares.sum()))
    inputs["rhot_412"] += random.normal(0, 0.004, (70, 70)).astype(np.float32)
    whole = screened(inputs)
    inner = (slice(SCREEN_REACH, -SCREEN_REACH),) * 2

    part = screened({name: values[7:60, 12:] for name, values in inputs.items()})

    assert has(part[inner], Flag.CLOUD_SHADOW).any()
    assert (part[inner] == whole[7:60, 12:][inner]).all()


def test_the_north_sea_agrees_with_idepix(real_data):
    kept, rejected = [], []
    for path in (real_data / "scenes/c2rcc_northsea").glob("*.nc"):
        with xr.open_dataset(path) as file:
            inputs = {f"rhot_{band}": file[f"rtoa_{number}"].values for number, band in LEVEL1_BANDS.items()}
            idepix = file["pixel_classif_flags"].values.astype(int)
        clear = is_clear(screened(inputs))
        kept.extend(clear[idepix & (1 | 2 | 16 | 32 | 64 | 1024) == 0])
        cloud = idepix & 2 != 0
        rejected.append(1 - clear[cloud].mean())

    assert len(kept) == 2641 and np.mean(kept) > 0.9
    assert len(rejected) == 3 and min(rejected) > 0.98


def test_real_blooms_are_kept_and_their_scum_is_marked(real_data):
    table = pd.read_csv(real_data / "level_1/us_blooms_rhos/olci_spectra.csv", index_col=0) * np.pi
    table["1020"] = table["884"]  # The file ends at 884 nm. Water is darker at 1020 nm, so this is the harder case.

    flag = each_alone(at_the_top({band: table[str(band)].to_numpy() for band in BANDS}, MORNING))

    assert len(flag) == 21 and is_clear(flag).all()
    assert flag[table.index.get_loc("WLE13")] == Flag.POSSIBLE_SURFACE_BLOOM


def test_greenland_is_rejected_and_its_bare_ice_is_called_ice(real_data):
    table = pd.read_csv(real_data / "level_1/greenland_snow_cloud/pixels.csv")
    spectra = {f"rhot_{band}": table[f"Oa{number:02d}_reflectance"] for number, band in LEVEL1_BANDS.items()}
    azimuth = abs((table["saa"] - table["vaa"] + 180) % 360 - 180)

    flag = each_alone(spectra | {"sza": table["sza"], "vza": table["vza"], "raa": azimuth})

    bare_ice = (table["PROMICE_cloud_index"] < 0.3) & (table["albedo_PROMICE"] < 0.5)
    assert is_clear(flag).mean() < 0.01
    assert has(flag[bare_ice], Flag.ICE).mean() > 0.9


def test_most_water_of_small_and_green_lakes_passes(real_data):
    table = pd.read_csv(real_data / "insitu/nz_olci_toa_matchups.csv", usecols=[*SCREEN_INPUTS, "area_km2"])

    clear = is_clear(each_alone(table[list(SCREEN_INPUTS)]))

    assert clear[table["area_km2"] >= 1].mean() > 0.95
    assert clear[table["area_km2"] < 1].mean() > 0.5


@pytest.mark.parametrize("day", ["20160605", "20160624"])
def test_a_narrow_reservoir_is_told_from_its_shores_without_a_mask_even_in_haze(real_data, day):
    table = pd.read_csv(real_data / "level_1/roodeplaat_efr/pixels.csv")
    table = table[table["scene"].str.contains(f"____{day}")]
    sun = np.cos(np.radians(table["SZA"])) / np.pi
    spectra = {
        f"rhot_{band}": table[f"Oa{number:02d}_radiance"] / table[f"solar_flux_band_{number}"] / sun
        for number, band in LEVEL1_BANDS.items()
    }
    angles = {"sza": table["SZA"], "vza": table["OZA"], "raa": abs(table["SAA"] - table["OAA"])}

    clear = is_clear(each_alone(spectra | angles))

    assert clear[spectra["rhot_865"] < 0.1].all()
    assert clear[spectra["rhot_865"] > 0.2].mean() < 0.02


def test_an_estuary_is_told_from_its_bank_without_a_mask(real_data):
    with xr.open_dataset(real_data / "level_1/rio_de_la_plata_efr/ppetest2.nc") as file:
        sun = np.cos(np.radians(file["SZA"].values.mean())) / np.pi
        inputs = {
            f"rhot_{band}": (file[f"Oa{number:02d}_radiance"] / file[f"solar_flux_band_{number}"]).values / sun
            for number, band in LEVEL1_BANDS.items()
        }
        land = file["quality_flags"].values.astype(np.uint32) >> 31 == 1

    flag = screened(inputs)

    assert (flag[~land] == 0).mean() > 0.95
    assert has(flag[land], Flag.LAND).mean() > 0.95

"""The cyanobacteria index and the true-colour picture."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import chla
from chla import Flag
from chla.atmosphere import Air
from chla.flags import has
from chla.maps.stored import find_maps
from tests.scenes import formats as f
from tests.scenes.granules import ROW_TIME

STORED = Path(__file__).parents[1] / "stored/job_format_1"
BANDS = [443, 490, 560, 620, 665, 681, 709, 754, 865, 885]
CONDITIONS = {"sza": 35.0, "vza": 40.0, "raa": 60.0, "pressure": 950.0}
BLOOM = [0.02, 0.03, 0.06, 0.03, 0.025, 0.02, 0.05, 0.03, 0.02, 0.018]


def predicted_index(rhos):
    """Of Rayleigh-corrected spectra, which are put under the air first."""
    table = pd.DataFrame(CONDITIONS, range(len(rhos)))
    for band, surface in zip(BANDS, np.transpose(rhos), strict=True):
        black, white = Air.of(CONDITIONS).rayleigh_corrected({f"rhot_{band}": np.array([0.0, 1.0])}, [band])[0]
        table[f"rhot_{band}"] = (surface - black) / (white - black)
    return chla.load_model().predict_spectra(table)["cyanobacteria_index"].to_numpy()


def published_index(spectrum):
    """For one spectrum of a bloom, where neither the clear-water test nor the shore's applies."""
    rho = dict(zip(BANDS, spectrum, strict=True))
    rho[681] *= 0.99

    def shape(*bands):
        return rho[bands[1]] - np.interp(bands[1], bands[::2], [rho[band] for band in bands[::2]])

    is_cyanobacteria = shape(560, 620, 665) <= 0 <= shape(620, 665, 681)
    return max(-1.052 * shape(665, 681, 709), 0) if is_cyanobacteria else 0


def test_the_index_of_real_blooms_is_the_published_one(real_data):
    table = pd.read_csv(real_data / "level_1/us_blooms_rhos/olci_spectra.csv", index_col=0) * np.pi
    rhos = table.rename(columns={"884": "885"})[list(map(str, BANDS))].to_numpy()

    index = predicted_index(rhos)

    assert_allclose(index, [published_index(spectrum) for spectrum in rhos], atol=1e-6)
    assert len(index) == 21 and (index > 1e-4).sum() >= 19


def test_a_trough_at_681_nm_counts_only_in_a_bloom_of_cyanobacteria():
    others = {
        "clear": [0.040, 0.035, 0.022, 0.0125, 0.012, 0.0105, 0.0115, 0.009, 0.008, 0.008],
        "muddy": [0.05, 0.07, 0.12, 0.125, 0.12, 0.113, 0.12, 0.07, 0.04, 0.035],
        "other algae": [0.02, 0.03, 0.06, 0.035, 0.022, 0.022, 0.04, 0.02, 0.01, 0.01],
        "by a forest": [0.02, 0.02, 0.025, 0.015, 0.014, 0.013, 0.022, 0.05, 0.055, 0.055],
    }

    index = predicted_index([BLOOM, *others.values()])

    assert index[0] == pytest.approx(1.052 * (0.025 + 0.025 * 16 / 44 - 0.0198), abs=1e-6)
    assert index[1:].tolist() == [0, 0, 0, 0]
    assert published_index(others["clear"]) > 0 and published_index(others["by a forest"]) > 0


@pytest.fixture(scope="module")
def level_1(simulated):
    return next((simulated / "level_1").glob("*____20240725*.zip"))


def test_maps_scenes_and_tables_agree_and_masked_scum_keeps_its_index(level_1, tmp_path):
    scene = chla.open_scene(level_1).load()
    scum = dict(zip(BANDS, [0.17, 0.15, 0.2, 0.12, 0.1, 0.09, 0.3, 0.34, 0.3, 0.29], strict=True))
    row, column = np.argwhere(scene["flag"].values == 0)[200]
    for band, value in (scum | {1020: 0.1}).items():
        scene["rhot"].loc[{"toa_band": band}][row, column] = value
    scene["rhot"][:, row, column + 1] = 0.7  # A cloud, whose edge masks the scum.
    model = chla.load_model()

    result = model.predict(scene).compute()

    index, flag = result["cyanobacteria_index"].values, result["flag"].values
    assert flag[row, column] >= 128 and index[row, column] > 0.05 and np.isnan(result["chla_median"][row, column])
    assert np.isfinite(index[flag < 128]).all() and np.isnan(index[(flag >= 128) & ~has(flag, Flag(4))]).all()
    table = pd.DataFrame({f"rhot_{band}": scene["rhot"].sel(toa_band=band).values[flag < 128] for band in BANDS})
    table = table.assign(**{name: scene[name].values[flag < 128] for name in chla.bands.CONDITIONS})
    assert_allclose(model.predict_spectra(table)["cyanobacteria_index"], index[flag < 128], atol=1e-6)
    with rasterio.open(chla.map_scenes(scene, tmp_path, settings=chla.MapSettings(resolution=150)).files[0]) as raster:
        band = raster.descriptions.index("cyanobacteria_index") + 1
        assert "cannot show toxin" in raster.tags(band)["long_name"]
        assert np.nanmax(raster.read(band)) == pytest.approx(index[row, column], rel=1e-3)


@pytest.mark.parametrize("level", [1, 2])
def test_the_picture_lies_on_the_maps_grid_with_white_cloud_and_dark_water(level, level_1, scene_path, tmp_path):
    tif = chla.map_scenes(level_1 if level == 1 else scene_path, tmp_path).files[0]
    with rasterio.open(tif) as raster:
        flag = raster.read(raster.count)

    picture = Image.open(tif.with_suffix(".jpg"))
    picture = np.asarray(picture.reduce(picture.height // len(flag)), int)

    assert picture.shape == (*flag.shape, 3)
    assert np.mean(picture[flag == Flag.OUTSIDE_SWATH].max(-1) < 12) > 0.99
    assert np.median(picture[flag == Flag.CLOUD].min(-1)) > 170
    red, green, _ = np.median(picture[flag == 0], axis=0)
    assert 5 < red < green < 130


def test_maps_with_and_without_the_index_stack_and_composite(level_1, simulated, tmp_path):
    maps = shutil.copytree(STORED / "maps", tmp_path / "maps")
    old = find_maps([maps])[0][0]
    scenes = [path for path in sorted(level_1.parent.glob("*.zip")) if f"{old.time:%Y%m%d}T" not in path.name[:31]]
    chla.map_scenes(scenes[0], maps, lakes=STORED / "lake.geojson")

    cube = chla.open_maps(maps).compute()

    assert not old.path.with_suffix(".jpg").exists()
    is_new = cube["processor"] == "level-1"
    assert_array_equal(cube["cyanobacteria_index"].notnull().any(["y", "x"]), is_new)
    assert is_new.sum() == 1 and cube["chla_median"].notnull().any(["y", "x"]).all()
    chla.composite(maps, tmp_path / "year", chla.CompositeSettings(period="year"))
    assert find_maps([tmp_path / "year"], with_composites=True)[0][0]["source"] == "2 overpasses"


def test_a_guessed_time_is_not_in_the_title(scene_path, tmp_path):
    frame = f.Frame.of(scene_path).cut(slice(40, 70), slice(40, 70)).on_grid("EPSG:32634", 300)
    path = f.write_geotiff(tmp_path / "a.tif", frame.rho_w, frame, [f"Rw{nm}" for nm in f.POLYMER_NM])

    chla.map_scenes(path, tmp_path / "maps", reading=chla.SceneSettings(scene_time="2024-07-25"))

    assert find_maps([tmp_path / "maps"])[0][0]["title"] == "Chlorophyll-a, 2024-07-25"


def test_level_1_and_level_2_maps_of_an_overpass_count_once_and_keep_the_index(level_1, scene_path, tmp_path):
    lake = STORED / "lake.geojson"
    chla.map_scenes([level_1, scene_path], tmp_path / "maps", lakes=lake)
    level_1_map, _ = sorted(find_maps([tmp_path / "maps"])[0], key=lambda stored: stored["processor"])

    cube = chla.open_maps(tmp_path / "maps")
    chla.series(tmp_path / "maps", out=tmp_path / "series.csv", lakes=lake)

    assert cube["processor"].values.tolist() == ["level-1"]
    assert len(pd.read_csv(tmp_path / "series.csv")) == 1
    with rasterio.open(level_1_map.path) as raster:
        expected = raster.read(raster.descriptions.index("cyanobacteria_index") + 1)
    assert_array_equal(cube["cyanobacteria_index"][0], expected)
    assert np.isfinite(expected).any()


def test_granules_of_which_only_one_kept_the_top_of_the_atmosphere_make_one_map(scene_path, tmp_path):
    frame = f.Frame.of(scene_path)
    north = f.c2rcc(frame.cut(slice(60)))
    south = f.c2rcc(frame.cut(slice(60, None), time=frame.time + 60 * ROW_TIME))
    north = north.assign({f"rtoa_{number}": 0.05 + north["rhow_6"] for number in range(1, 22)})

    (alone,), (joined,) = (
        find_maps(chla.map_scenes(scenes, tmp_path / name).files[:1])[0]
        for name, scenes in {"alone": [north], "joined": [north, south]}.items()
    )

    assert "cyanobacteria_index" in alone.layers and "cyanobacteria_index" not in joined.layers
    assert joined.grid.shape[0] > alone.grid.shape[0] + 50

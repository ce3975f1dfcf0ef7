"""Large chunks, which chla unpacks itself, and the tiles of a scene."""

import netCDF4
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import chla
from chla import ChlaError
from chla.scenes.netcdf import NetcdfFile
from chla.scenes.windows import Window, in_tiles, input_names, read_patch
from tests.scenes import formats as f
from tests.scenes import level1

STORAGE = {
    "shuffled": {"datatype": "u2", "zlib": True},
    "wide": {"datatype": "u8", "zlib": True},
    "big_endian": {"datatype": ">f4", "zlib": True, "endian": "big"},
    "unshuffled": {"datatype": "i4", "zlib": True, "shuffle": False},
    "checksummed": {"datatype": "u2", "zlib": True, "fletcher32": True},
    "plain": {"datatype": "u2"},
    "half_written": {"datatype": "u2", "zlib": True},
}


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr("chla.scenes.netcdf._LARGE_CHUNK", 100)
    values = np.random.default_rng(0).integers(2**62, size=(50, 70))
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        group = file.createGroup("group")
        group.createDimension("y", 50)
        group.createDimension("x", 70)
        for name, options in STORAGE.items():
            variable = group.createVariable(name, dimensions=("y", "x"), chunksizes=(20, 32), **options)
            rows = slice(20 if name == "half_written" else None)
            variable[rows] = values[rows].astype(variable.dtype)
    return tmp_path / "a.nc"


@pytest.mark.parametrize("in_memory", [False, True])
def test_any_window_of_any_storage_is_what_netcdf4_reads(path, in_memory):
    dataset = NetcdfFile(path, path.read_bytes if in_memory else None).dataset
    with netCDF4.Dataset(path) as file:
        file.set_auto_mask(False)
        expected = {name: file["group"][name][:] for name in STORAGE}

    for name in STORAGE:
        for window in (np.s_[0:50, 0:70], np.s_[19:41, 31:65], np.s_[49:50, 69:70]):
            assert_array_equal(dataset.array(name).read(Window(*window)), expected[name][window])


def test_a_damaged_chunk_is_named(path):
    content = bytearray(path.read_bytes())
    start = content.index(b"\x78\x5e")  # The first compressed stream.
    content[start + 200] ^= 0xFF
    path.write_bytes(content)

    with pytest.raises(ChlaError, match=r"a\.nc: cannot be read as NetCDF.*damaged"):
        [array.packed() for array in NetcdfFile(path).dataset.arrays.values()]


@pytest.mark.parametrize("kind", ["cut Level 1", "thinned Level 1", "interleaved without flags"])
def test_tiles_give_what_a_read_of_each_gives(kind, gridded, tmp_path, monkeypatch):
    monkeypatch.setattr("chla.scenes.windows._BLOCK_PIXELS", 1500)
    monkeypatch.setattr("chla.scenes.windows._TILE_SIDE", 70)
    if "Level 1" in kind:
        whole = chla.open_scene(level1.write_product(tmp_path))
        part = whole.isel(row=slice(7, None), column=slice(3, None, 2 if "thinned" in kind else 1))
        (scene,) = chla.scenes.find.steps_of(part)
    else:
        stack = f.write_geotiff(tmp_path / "a.tif", f.masked(gridded), gridded, f.B_NAMES, interleave="pixel")
        scene = chla.open_scene(stack, chla.SceneSettings(scene_quantity="rho_w", scene_time="2024-07-25"))
    names = input_names(scene)

    patches = list(in_tiles(scene, names, lambda *both: both))

    assert len(patches) > 1 and sum(patch.flag.size for _, patch in patches) == scene["flag"].size
    for tile, patch in patches:
        expected = read_patch(scene, names, tile)
        assert_array_equal(patch.flag, expected.flag)
        assert_array_equal(list(patch.inputs.values()), list(expected.inputs.values()))

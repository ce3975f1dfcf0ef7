"""Large chunks, which chla unpacks itself, and the tiles of a scene."""

import zlib

import h5py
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
def test_any_window_of_any_storage_is_what_netcdf4_reads(path, in_memory, monkeypatch):
    dataset = NetcdfFile(path, path.read_bytes if in_memory else None).dataset
    with netCDF4.Dataset(path) as file:
        file.set_auto_mask(False)
        expected = {name: file["group"][name][:] for name in STORAGE}
    by_library = set()
    read = NetcdfFile._read
    monkeypatch.setattr(NetcdfFile, "_read", lambda *given: by_library.add(given[1]) or read(*given))

    for name in STORAGE:
        for window in (np.s_[0:50, 0:70], np.s_[19:41, 31:65], np.s_[49:50, 69:70]):
            assert_array_equal(dataset.array(name).read(Window(*window)), expected[name][window])
    assert by_library == {"group/checksummed", "group/plain", "group/half_written"}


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

    patches = list(in_tiles(scene, lambda tile: (tile, read_patch(scene, names, tile))))

    assert len(patches) > 1 and sum(patch.flag.size for _, patch in patches) == scene["flag"].size
    for tile, patch in patches:
        expected = read_patch(scene, names, tile)
        assert_array_equal(patch.flag, expected.flag)
        assert_array_equal(list(patch.inputs.values()), list(expected.inputs.values()))


def write_with_h5py(path, values, filters):
    """A variable whose filters run in the given order."""
    options = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    options.set_chunk((20, 32))
    for name in filters:
        getattr(options, f"set_{name}")()
    with h5py.File(path, "w") as file:
        file.create_dataset("band", data=values, dcpl=options)


@pytest.mark.parametrize(
    ("filters", "skipped"),
    [("shuffle deflate", "shuffle"), ("shuffle deflate", "deflate"), ("deflate shuffle", ""), ("deflate deflate", "")],
)
def test_skipped_and_reordered_filters_are_undone(filters, skipped, tmp_path, monkeypatch):
    monkeypatch.setattr("chla.scenes.netcdf._LARGE_CHUNK", 100)
    values = np.random.default_rng(0).integers(1000, size=(50, 70), dtype="u2")
    write_with_h5py(tmp_path / "a.nc", values, filters.split())
    if skipped:
        chunk = values[:20, :32].copy()
        stored = zlib.compress(chunk) if skipped == "shuffle" else chunk.view("u1").reshape(-1, 2).T.tobytes()
        with h5py.File(tmp_path / "a.nc", "r+") as file:
            file["band"].id.write_direct_chunk((0, 0), stored, filter_mask=1 << filters.split().index(skipped))

    assert_array_equal(NetcdfFile(tmp_path / "a.nc").dataset.array("band").packed(), values)

"""The GPU path: on a GPU where there is one."""

import re
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
import torch

import chla
from chla import gpu
from chla.archive import job

on_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


# 'cpu:0' takes a GPU's route, in torch tensors, on any machine.
IN_TORCH = ["cpu:0", pytest.param("cuda", marks=on_cuda)]


@pytest.mark.parametrize("device", ["cpu", *IN_TORCH])
def test_arrays_of_any_layout_come_back_the_same(device):
    array = np.arange(24, dtype=np.float32).reshape(4, 6)

    for given in (array, array.T, array[::-1], array.astype(">f8"), np.broadcast_to(array[0], (3, 6))):
        with gpu.turn_with(given, device) as sent:
            np.testing.assert_array_equal(gpu.fetch(sent * 2), given * 2)


@pytest.mark.parametrize("device", IN_TORCH)
def test_torch_gives_numpys_values_for_rrs_gaps_lakes_and_far_places(device, model, scene_path, monkeypatch):
    monkeypatch.setattr(gpu, "_GPU_ROWS", 100)
    rrs = chla.pixel_matrix([chla.open_scene(scene_path)])
    rrs[::50, 3] = np.nan
    rrs[::77] = np.nan
    lakes = np.resize(["", "Simulated Lake A"], len(rrs))

    ours, theirs = (
        each.predict_spectra(rrs, "simulated", lake=lakes) for each in (model, replace(model, device=device))
    )

    assert np.isclose(theirs, ours, rtol=1e-3, atol=1e-4, equal_nan=True).all(1).mean() > 0.999


@pytest.mark.parametrize("device", IN_TORCH)
def test_torch_gives_numpys_layers_at_level_1(device, tmp_path):
    chla.simulate(tmp_path, chla.SimulationSettings(scenes=1, samples=0, level=1))
    scene = chla.open_scene(next((tmp_path / "scenes").iterdir()))
    model = chla.load_model(device="cpu")

    ours, theirs = (each.predict(scene).to_dataarray().values for each in (model, replace(model, device=device)))

    assert np.isfinite(ours[0]).sum() > 100
    assert np.isclose(theirs, ours, rtol=1e-3, atol=1e-4, equal_nan=True).mean() > 0.9999


def test_a_cpu_maps_without_loading_torch(scene_path, tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "chla",
        "map",
        scene_path,
        "--out",
        tmp_path,
        "--device",
        "cpu",
    ]

    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert "| numpy" in re.sub(" +", " ", log) and "| torch" not in re.sub(" +", " ", log)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("count", [0, 1, 100, 400, 401, 1234, 70_000])
def test_batches_hold_every_row_once_and_fit_the_card(device, count, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(total_memory=100 * 16_384))

    parts = [range(count)[rows] for rows in gpu.batches(count, device)]

    assert [row for part in parts for row in part] == list(range(count))
    assert all(0 < len(part) <= (100 if device == "cuda" else 32_768) for part in parts)


def test_a_full_gpu_is_left_for_the_cpu_unless_it_was_asked_for(model_path, scene_path, tmp_path, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 MiB.")

    expected = chla.map_scenes(scene_path, tmp_path / "cpu", model_path, device="cpu").files[0]
    monkeypatch.setattr(job, "device_named", lambda name: "cuda:0")
    monkeypatch.setattr(torch.cuda, "get_device_properties", full)

    assert chla.map_scenes(scene_path, tmp_path / "auto", model_path).files[0].read_bytes() == expected.read_bytes()
    with pytest.raises(chla.ChlaError, match=r"^The GPU failed \(CUDA out of memory\).* `device` cpu"):
        chla.map_scenes(scene_path, tmp_path / "cuda", model_path, device="cuda")


@on_cuda
def test_a_gpu_maps_what_the_cpu_does(model_path, scene_path, tmp_path):
    paths = [chla.map_scenes(scene_path, tmp_path / name, model_path, device=name).files[0] for name in ("cpu", "cuda")]

    with rasterio.open(paths[0]) as cpu, rasterio.open(paths[1]) as gpu:
        assert np.isclose(gpu.read(), cpu.read(), rtol=2e-3, atol=1e-4, equal_nan=True).mean() > 0.999

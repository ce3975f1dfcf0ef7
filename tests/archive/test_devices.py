"""The GPU path: on a GPU where there is one."""

from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
import torch

import chla
from chla.archive import job as kit
from chla.model import gpu as transfer
from chla.model.gpu import fetch, send

on_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=on_cuda)])
def test_arrays_of_any_layout_come_back_the_same(device):
    array = np.arange(24, dtype=np.float32).reshape(4, 6)

    for given in (array, array.T, array[::-1], array.astype(">f8"), np.broadcast_to(array[0], (3, 6))):
        np.testing.assert_array_equal(fetch(send(given, torch.float32, torch.device(device)) * 2)[0], given * 2)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("count", [0, 1, 100, 400, 401, 1234, 70_000])
def test_batches_hold_every_row_once_and_fit_the_card(device, count, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(total_memory=100 * 16_384))

    parts = [range(count)[rows] for rows in transfer.batches(count, torch.device(device))]

    assert [row for part in parts for row in part] == list(range(count))
    assert all(0 < len(part) <= (100 if device == "cuda" else 32_768) for part in parts)


def test_a_full_gpu_is_left_for_the_cpu_unless_it_was_asked_for(model_path, scene_path, tmp_path, monkeypatch):
    def move(model, device):
        if device.type == "cuda":
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 MiB.")
        return model

    expected = chla.map_scenes(scene_path, tmp_path / "cpu", model_path, device="cpu").files[0]
    monkeypatch.setattr(kit, "resolve_device", lambda name: torch.device("cuda:0"))
    monkeypatch.setattr(chla.Model, "to", move)

    assert chla.map_scenes(scene_path, tmp_path / "auto", model_path).files[0].read_bytes() == expected.read_bytes()
    with pytest.raises(chla.ChlaError, match=r"^The GPU failed \(CUDA out of memory\).* `device` cpu"):
        chla.map_scenes(scene_path, tmp_path / "cuda", model_path, device="cuda")


@on_cuda
def test_overlapping_batches_on_a_gpu_are_within_a_thousandth_of_the_cpus(model, model_path, scene_path, monkeypatch):
    monkeypatch.setattr(transfer, "_GPU_ROWS", 100)
    rrs = chla.pixel_matrix([chla.open_scene(scene_path)])
    rrs[::50, 3] = np.nan
    lakes = np.resize(["", "Simulated Lake A"], len(rrs))

    cpu, gpu = (each.predict_spectra(rrs, "simulated", lake=lakes) for each in (model, chla.load_model(model_path)))

    assert np.isclose(gpu, cpu, rtol=1e-3, atol=1e-4).all(1).mean() > 0.999


@on_cuda
def test_a_gpu_maps_what_the_cpu_does(model_path, scene_path, tmp_path):
    paths = [chla.map_scenes(scene_path, tmp_path / name, model_path, device=name).files[0] for name in ("cpu", "cuda")]

    with rasterio.open(paths[0]) as cpu, rasterio.open(paths[1]) as gpu:
        assert np.isclose(gpu.read(), cpu.read(), rtol=2e-3, atol=1e-4, equal_nan=True).mean() > 0.999

"""Estimates for a scene as dask arrays, for `Model.predict`. Nothing is read until values are wanted."""

from pathlib import Path
from uuid import uuid4

import dask.array
import numpy as np
import xarray as xr

from chla.errors import ChlaError
from chla.flags import flag_attributes, is_clear_or_scum
from chla.gpu import explaining_gpu_faults
from chla.layers import CYANOBACTERIA_INDEX
from chla.model.estimator import Estimator
from chla.model.model import Model
from chla.scenes.datasets import in_own_dimensions
from chla.scenes.find import open_scene, steps_of
from chla.scenes.scene import PIXELS, is_scene, source_of
from chla.scenes.screen import REACH, with_neighbours
from chla.scenes.windows import Window, blocks, input_names, read_patch
from chla.settings import LayerSettings


def predict_scene(model: Model, scene: xr.Dataset | str | Path, settings: LayerSettings | None) -> xr.Dataset:
    if not isinstance(scene, xr.Dataset):
        scene = open_scene(scene)
    if is_scene(scene) and (scene["flag"].ndim < 2 or not scene["flag"].size or scene["flag"].dtype.kind == "f"):
        raise ChlaError(
            f"{source_of(scene)}: is no longer a raster of rows and columns with integer flags. "
            "Predict on the scene as it was opened, and select from the result."
        )
    results = []
    for step in steps_of(scene):
        model.check_inputs(input_names(step), source_of(step), step.attrs.get("processor", ""))
        results.append(_of_one_time(step, model.estimator(step.attrs, settings)))
    return in_own_dimensions(scene, results).assign_attrs(model=model.fingerprint)


def _of_one_time(scene: xr.Dataset, estimator: Estimator) -> xr.Dataset:
    names = estimator.inputs_to_read(input_names(scene))
    layers = estimator.layers(names)

    def estimate(ready: Estimator, block_info: dict) -> np.ndarray:
        """A block's layers, then its flags."""
        _, rows, columns = block_info[None]["array-location"]
        with explaining_gpu_faults():
            window = Window(slice(*rows), slice(*columns))
            patch = read_patch(scene, names, window, device=ready.device, with_positions=ready.tells_lakes_apart)
            values, pixels, flag = ready.of_patch(patch)
        stack = np.full((len(values) + 1, *flag.shape), np.nan, np.float32)
        stack.reshape(len(stack), -1)[:-1, pixels] = values
        stack[-1] = flag
        return stack

    windows = blocks(scene)
    heights = tuple(window.shape[0] for window in windows if window.columns.start == 0)
    widths = tuple(window.shape[1] for window in windows if window.rows.start == 0)
    chunks = ((len(layers) + 1,), heights, widths)
    ready = dask.delayed(lambda: estimator.in_scene(scene), pure=False)()
    name = f"estimate-{uuid4().hex}"  # Or dask would name the task by pickling the scene.
    stack = dask.array.map_blocks(estimate, ready, chunks=chunks, meta=np.empty((0, 0, 0), np.float32), name=name)
    depth = tuple(min(REACH, size) for size in scene["flag"].shape)
    flag = stack[-1].astype(np.uint32).map_overlap(with_neighbours, depth, "none", meta=np.empty((0, 0), np.uint32))
    flag = flag.rechunk(chunks[1:])
    arrays = dict(zip(layers, stack, strict=False))
    if CYANOBACTERIA_INDEX in arrays:
        arrays[CYANOBACTERIA_INDEX] = dask.array.where(is_clear_or_scum(flag), arrays[CYANOBACTERIA_INDEX], np.nan)
    variables = {name: (PIXELS, arrays[name], attrs) for name, attrs in layers.items()}
    variables["flag"] = (PIXELS, flag, flag_attributes())
    return xr.Dataset(variables, scene["flag"].coords, scene.attrs)

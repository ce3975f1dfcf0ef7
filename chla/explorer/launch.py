"""Starting the explorer. Bokeh is optional and torch is slow to load, so each is imported only when it is needed."""

import time
import webbrowser
from contextlib import ExitStack, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import xarray as xr

from chla import ChlaError, LayerSettings, Model, SceneSettings, load_model, open_scene


def explore(
    scene: str | Path | xr.Dataset | None = None,
    model: Model | str | Path | None = None,
    settings: LayerSettings | None = None,
    reading: SceneSettings | None = None,
    device: str = "auto",
    port: int = 5006,
    browser: bool = True,
    matchups: str | Path | pd.DataFrame | None = None,
) -> None:
    """Serve the dashboard to this computer alone, until interrupted. It needs the `explore` extra.

    Args:
        scene: One scene, whose map is shown. Without one, the page trains estimators on simulated data.
        model: For the scene. By default, the bundled global model.
        port: 0 takes any free one. The page's address is printed.
        browser: Whether to open the page.
        matchups: A table from `chla match`. Its most similar samples are shown beside each pixel.
    """
    if not find_spec("bokeh"):
        raise ChlaError("The explorer needs Bokeh. In chla's folder, run: pip install '.[explore]'")
    from chla.explorer.page import View, listening, serving
    from chla.explorer.scene import SceneEstimates, SceneView

    if scene is None and (model is not None or matchups is not None):
        raise ChlaError("A model and matchups are explored on a scene. Give a scene too, or neither.")
    with listening(port) as socket, ExitStack() as while_serving:
        if scene is None:
            from chla.density import resolve_device, torch_on_one_thread  # A scene needs no torch.
            from chla.explorer.experiment import ExperimentView

            resolve_device(device)
            while_serving.enter_context(torch_on_one_thread())
            view: View = partial(ExperimentView, device)
        else:
            opened = open_scene(scene, reading)
            loaded = model if isinstance(model, Model) else load_model(model, device)
            if matchups is not None:
                loaded = loaded.with_samples(matchups)
            print(f"Estimating {opened.sizes['row']:,} x {opened.sizes['column']:,} pixels.", flush=True)
            view = partial(SceneView, SceneEstimates(opened, loaded, settings or LayerSettings()))
        with serving(view, socket) as address, suppress(KeyboardInterrupt):
            print(f"The explorer is at {address} until you press Ctrl-C.", flush=True)
            if browser:
                webbrowser.open(address)
            while True:
                time.sleep(60)

"""Chlorophyll-a maps with honest uncertainty, from Sentinel-3 OLCI scenes and water samples.

Names load on first use, so that `chla --help` is quick and `chla.density` needs no geospatial library.
"""

from importlib import import_module
from types import FunctionType
from typing import Any

from chla.version import __version__

_NAMES_BY_MODULE = {
    "errors": ["ChlaError", "IncompleteError"],
    "explorer.launch": ["explore"],
    "flags": ["Flag"],
    "lakes": ["read_lakes"],
    "maps.colours": ["MapColours"],
    "lognormal": ["PiecewiseLognormal", "distribution_of"],
    "model.model": ["Model", "load_model"],
    "samples.sheet": ["read_samples"],
    "scenes.find": ["open_scene"],
    "scenes.windows": ["pixel_matrix"],
    "settings": [
        "BenchmarkSettings",
        "CalibrationSettings",
        "CompositeSettings",
        "FetchSettings",
        "FileSettings",
        "LayerSettings",
        "MapSettings",
        "MatchSettings",
        "PageSettings",
        "SceneSettings",
        "SeriesSettings",
        "SheetSettings",
        "SimulationSettings",
        "SiteSettings",
        "SourceSettings",
        "TableSettings",
        "ValidationSettings",
    ],
    "workflows.benchmarking": ["run_benchmark"],
    "workflows.calibration": ["calibrate"],
    "workflows.fetching": ["fetch"],
    "workflows.inspection": ["inspect"],
    "workflows.job": ["run"],
    "workflows.mapping": ["map_scenes"],
    "workflows.matching": ["match"],
    "workflows.prediction": ["predict_table"],
    "workflows.summaries": ["composite", "make_catalogue", "make_page", "open_maps", "series", "trends"],
    "workflows.simulation": ["simulate"],
    "workflows.validation": ["validate"],
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

__all__ = ["__version__", "density", *_MODULE_OF]


def __getattr__(name: str) -> Any:
    if name == "density":
        return import_module("chla.density")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'chla' has no attribute '{name}'")
    value = getattr(import_module(f"chla.{_MODULE_OF[name]}"), name)
    if isinstance(value, FunctionType):
        value = import_module("chla.settings").naming_arguments(value)
        value.__module__ = __name__  # Pickle finds a function by its module and name.
    return globals().setdefault(name, value)


def __dir__() -> list[str]:
    return sorted(__all__)

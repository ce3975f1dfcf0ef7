"""Handing a dataset to the reader that knows what it holds."""

import re

import xarray as xr

from chla.scenes.readers.acolite import acolite_layout
from chla.scenes.readers.assembly import assemble
from chla.scenes.readers.c2rcc import c2rcc_layout
from chla.scenes.readers.eumetsat import eumetsat_layout
from chla.scenes.readers.identity import says_olci
from chla.scenes.readers.l2gen import l2gen_layout
from chla.scenes.readers.level1 import level1_layout, reflectance_layout
from chla.scenes.readers.polymer import polymer_layout
from chla.scenes.readers.unnamed import saved_scene_layout, unnamed_layout
from chla.scenes.scene import NotASceneError, UnusableSceneError, source_of
from chla.settings import SceneSettings

# In order: a processor's output may carry its input's bands along.
_READERS = (
    saved_scene_layout,
    c2rcc_layout,
    polymer_layout,
    acolite_layout,
    l2gen_layout,
    eumetsat_layout,
    unnamed_layout,
    level1_layout,
)
_SPECTRAL = re.compile(r"(rrs|rho[a-z_]*|rw|rtoa|lt|rbrr|radiance|reflec[a-z]*)_?B?\d+\w*|Oa\d\d\w*|B\d\d?", re.I)


def read_dataset(dataset: xr.Dataset, reading: SceneSettings) -> xr.Dataset:
    """The Scene that a dataset of plain rasters holds. Raises with what it is instead, if it holds none."""
    says_olci(dataset)
    for layout_of in _READERS:
        if layout := layout_of(dataset):
            if layout.bands and not layout.quantity and reading.scene_quantity == "rhot":
                layout = reflectance_layout(dataset, layout.bands, layout.is_olci)
            return assemble(dataset, layout, reading)
    for name in map(str, dataset.variables):
        if _SPECTRAL.fullmatch(name):
            raise UnusableSceneError(source_of(dataset), f"has bands such as {name}, but none that chla can use")
    raise NotASceneError(source_of(dataset))

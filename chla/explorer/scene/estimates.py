"""A model's estimates for a whole scene, and all that is known of one pixel."""

from dataclasses import dataclass

import dask.array
import numpy as np
import pandas as pd
import xarray as xr

from chla import Flag, LayerSettings, Model, distribution_of
from chla.explorer.scene.plane import Plane

_BLOCKS_AT_ONCE = 2  # Each takes some 400 MB, and more would mostly wait to read the file.
_BINS = 90
_TAIL = 0.001  # Of the distribution, left undrawn at each end.


@dataclass(frozen=True)
class Pixel:
    """One pixel of the swath.

    Attributes:
        layers: The values that `Model.predict` gives, by name. NaN if it is blank.
        rrs: In 1/sr, by band in nm.
        similar: What `Model.similar_spectra` gives. None if it is blank, or the model has no training spectra.
    """

    row: int
    column: int
    latitude: float
    longitude: float
    flag: Flag
    layers: dict[str, float]
    rrs: pd.Series
    similar: pd.DataFrame | None

    @property
    def is_blank(self) -> bool:
        return self.flag >= Flag.MASKED_BY_USER

    def histogram(self) -> pd.DataFrame:
        """Bins of equal width in ln(chl): `left` and `right` in mg m^-3, their `probability`, and that `above` left."""
        distribution = distribution_of(self.layers)
        edges = np.geomspace(distribution.quantile(_TAIL).item(), distribution.quantile(1 - _TAIL).item(), _BINS + 1)
        above = distribution.exceedance(edges)[:, 0]
        return pd.DataFrame(
            {"left": edges[:-1], "right": edges[1:], "probability": -np.diff(above), "above": above[:-1]}
        )


class Estimates:
    """Every layer of `Model.predict`, in memory and shared by all tabs. Spectra stay in the file until asked for."""

    def __init__(self, scene: xr.Dataset, model: Model, settings: LayerSettings) -> None:
        self.scene, self.model, self.settings, self.plane = scene, model, settings, Plane.of(scene)
        lazy = model.predict(scene, settings)
        self.layers = {str(name): np.empty(layer.shape, layer.dtype) for name, layer in lazy.items()}
        # `compute` would hold every block and then join them, which doubles a frame's memory.
        sources = [layer.data for layer in lazy.values()]
        dask.array.store(sources, list(self.layers.values()), scheduler="threads", num_workers=_BLOCKS_AT_ONCE)
        self.flag = self.layers.pop("flag")
        self.clear_count = int((self.flag < int(Flag.MASKED_BY_USER)).sum())

    @property
    def thresholds(self) -> dict[str, float]:
        """In mg m^-3, by the name of the layer that holds the probability of more."""
        names = [name for name in self.layers if name.startswith("p_above_")]
        return dict(zip(names, dict.fromkeys(self.settings.threshold), strict=True))

    def pixel(self, row: int, column: int) -> Pixel:
        """This reads the file."""
        here, flag = self.scene.isel(row=row, column=column), Flag(int(self.flag[row, column]))
        rrs, similar = here["Rrs"].variable.values, None
        if self.model.training_spectra and flag < Flag.MASKED_BY_USER:
            similar = self.model.similar_spectra(rrs, here["band"].values.tolist())
        layers = {name: float(layer[row, column]) for name, layer in self.layers.items()}
        position = float(here["latitude"]), float(here["longitude"])
        return Pixel(row, column, *position, flag, layers, pd.Series(rrs, here["band"].values), similar)

    def example(self) -> tuple[int, int]:
        """A pixel to begin with: the middle one of those with the mildest flag."""
        mildest = self.flag == self.flag.min()
        counts = mildest.sum(1).cumsum()
        row = int(np.searchsorted(counts, counts[-1] / 2))
        columns = np.flatnonzero(mildest[row])
        return row, int(columns[len(columns) // 2])

"""A model, as the Python API hands it out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import xarray as xr
from numpy.typing import ArrayLike

from chla.bands import describe_bands
from chla.density.device import resolve_device
from chla.errors import ChlaError
from chla.model.card import IN_SITU, ModelCard
from chla.model.correction import NEW_LAKE, Region
from chla.model.estimator import Estimator
from chla.model.io import checksum, pack, read_model, unpack, write_model
from chla.model.lake_index import Atlas
from chla.model.network import SpectralNetwork
from chla.model.swath import lazy_estimates
from chla.model.training_spectra import TrainingSpectra
from chla.scenes.find import open_scene
from chla.scenes.scene import source_of
from chla.settings import LayerSettings
from chla.spectra import UNNAMED, usable_bands

#: The global model that comes with chla.
BUNDLED = Path(__file__).with_name("global.safetensors")


@dataclass(frozen=True)
class Model:
    """Gives a distribution of chlorophyll-a for each spectrum. `card` says how it was made and how it scored.

    A calibrated model keeps the global networks, one for each kind of spectrum, to fall back on. It also keeps its
    `training_spectra`, which are None in the global model and in files that were saved without them.
    """

    satellite: SpectralNetwork
    field: SpectralNetwork
    region: Region
    card: ModelCard
    training_spectra: TrainingSpectra | None = None

    @cached_property
    def fingerprint(self) -> str:
        """Twelve hexadecimal digits that tell this model from any other, training spectra aside. Maps record them."""
        return checksum(self._tensors(), self.card.model_dump(mode="json"))[:12]

    def predict(self, scene: xr.Dataset, settings: LayerSettings | None = None) -> xr.Dataset:
        """Every layer and `flag` for a Scene: lazy, and still on the swath.

        Select pixels from the result, not from the scene: shore and bloom flags need their neighbours.
        """
        scene = open_scene(scene)
        self.check_bands(scene["band"].values.tolist(), source_of(scene), scene.attrs.get("processor"))
        result = lazy_estimates(scene, self.estimator(scene.attrs, settings))
        return result.assign_attrs(model=self.fingerprint)

    def predict_spectra(
        self,
        rrs: ArrayLike,
        processor: str = "",
        settings: LayerSettings | None = None,
        *,
        bands: Sequence[int] | None = None,
        lake: ArrayLike = "",
        longitude: ArrayLike = np.nan,
        latitude: ArrayLike = np.nan,
    ) -> pd.DataFrame:
        """A row of layers and `flag` for each spectrum.

        Args:
            rrs: In 1/sr, shape (rows, bands). A row with NaNs is estimated from its other bands, if it has three.
            processor: The atmospheric correction behind the spectra, or 'in-situ' for field spectra. A calibration
                applies only to its own.
            bands: In nm. By default `card.bands`.
            lake: A name for all rows, or for each. This or a position gives a sampled lake its own correction.
            longitude: In degrees, likewise.
            latitude: In degrees, likewise.
        """
        rrs, bands = np.asarray(rrs), tuple(self.card.bands if bands is None else bands)
        if rrs.ndim != 2 or rrs.shape[1] != len(bands):
            raise ValueError(f"Expected shape (rows, {len(bands)}), at {bands} nm, not {rrs.shape}.")
        self.check_bands(bands, "The array of spectra", processor)
        estimator, lakes = self.estimator({"processor": processor}, settings), np.array([NEW_LAKE])
        if estimator.tells_lakes_apart:
            names = pd.Series(np.atleast_1d(np.asarray(lake, object))).fillna("").to_numpy(str)
            lakes = self._atlas.of_rows(
                *np.broadcast_arrays(names, np.asarray(longitude, float), np.asarray(latitude, float))
            )
        values, flag = estimator.spectra(rrs, bands, np.broadcast_to(lakes, len(rrs)))
        return pd.DataFrame(dict(zip(estimator.layers, values, strict=True), flag=flag), copy=False)

    def similar_spectra(self, rrs: ArrayLike, bands: Sequence[int] | None = None, count: int = 5) -> pd.DataFrame:
        """The training spectra that are most like one spectrum, nearest first.

        Args:
            rrs: In 1/sr, shape (bands,). Blank bands are left out, and with fewer than three left no row is given.
            bands: In nm. By default `card.bands`.

        Returns:
            Columns `chla` (measured, in mg m^-3), `below_limit`, `difference` and `Rrs_<nm>`. `difference` is the root
            mean square over bands of the difference in ln Rrs, softened near zero: 0.1 is about 10% in each band.
        """
        if self.training_spectra is None:
            raise ChlaError(f"Model {self.fingerprint} holds no training spectra. Make one with `chla calibrate`.")
        rrs, bands = np.asarray(rrs, float), tuple(self.card.bands if bands is None else bands)
        if rrs.shape != (len(bands),) or count < 1:
            raise ValueError(f"Expected one spectrum at {bands} nm and a count of 1 or more, not {rrs.shape}, {count}.")
        return self.training_spectra.nearest(rrs, bands, count)

    def check_bands(self, available: Sequence[int], source: object, processor: str | None = None) -> None:
        """Raise unless the model can work from these bands, in nm.

        Another processor's spectra get the global model, which needs fewer. An unnamed one may well be the model's own.
        """
        is_other = processor and processor.lower() != self.card.processor and not processor.startswith(UNNAMED)
        if (
            self.region.corrects
            and not is_other
            and (missing := [band for band in self.card.bands if band not in available])
        ):
            raise ChlaError(
                f"{source}: lacks the band at {describe_bands(missing)}, which the model was calibrated with. Get "
                "those bands, calibrate without them, or leave out --model to use the global one."
            )
        usable_bands(available, source)

    def network_for(self, processor: str) -> SpectralNetwork:
        """The global network for a processor's spectra."""
        return self.field if processor == IN_SITU else self.satellite

    def estimator(self, attrs: Mapping[str, str], settings: LayerSettings | None = None) -> Estimator:
        """The model on plain arrays, for the `processor` and `product` in a Scene's attributes."""
        processor = attrs.get("processor", "").lower()
        region = self.region.in_sampled_scene() if attrs.get("product") in self.card.sampled_scenes else self.region
        return Estimator(
            self.network_for(processor), region, self.card, self._atlas, processor, settings or LayerSettings()
        )

    def save(self, path: str | Path) -> None:
        """Write the model as one safetensors file."""
        write_model(Path(path), self._tensors() | pack(self.training_spectra, "training_spectra"), self.card)

    @cached_property
    def _atlas(self) -> Atlas:
        return Atlas(self.card.lakes)

    def _tensors(self) -> dict[str, torch.Tensor]:
        return pack({"satellite": self.satellite, "field": self.field, "region": self.region})


def load_model(path: str | Path | None = None, device: str = "auto") -> Model:
    """Open a model file, or the bundled global model, on 'cpu', 'cuda', 'cuda:N', or 'auto' for CUDA if present."""
    (tensors, card), place = read_model(BUNDLED if path is None else Path(path)), resolve_device(device)
    satellite, field = (unpack(SpectralNetwork, tensors, name, place) for name in ("satellite", "field"))
    spectra = unpack(TrainingSpectra | None, tensors, "training_spectra", torch.device("cpu"))
    return Model(satellite, field, unpack(Region, tensors, "region", place), card, spectra)

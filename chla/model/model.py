"""A model, as the Python API hands it out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from chla.bands import CONDITIONS, LEVEL_1, MIN_BANDS, MODEL_BANDS, bands_in, describe_bands, nearest_bands, rrs_names
from chla.errors import ChlaError
from chla.gpu import has_nvidia_driver
from chla.model.card import ModelCard, TrainingSpectra
from chla.model.correction import NEW_LAKE, Region
from chla.model.estimator import Estimator
from chla.model.io import checksum, pack, read_model, stored_card, unpack, write_model
from chla.model.lake_index import LakeIndex
from chla.model.network import GlobalNetworks
from chla.samples.chlorophyll import chlorophyll
from chla.samples.positions import positions
from chla.settings import LayerSettings, SourceSettings, naming_arguments
from chla.spectra import IN_SITU, UNNAMED, Spectra, lake_names, processors_of, read_spectra

if TYPE_CHECKING:
    import xarray as xr

#: The global model that comes with chla.
BUNDLED = Path(__file__).with_name("global.safetensors")
#: Lake names, longitudes and latitudes, each for all rows or for every row.
Places = Sequence[ArrayLike]


@dataclass(frozen=True)
class Model:
    """Gives a distribution of chlorophyll-a for each spectrum. `card` says how it was made and how it scored.

    A calibrated model keeps the global `networks` to fall back on. Its `training_spectra` are None unless it was asked
    to keep them.
    """

    networks: GlobalNetworks
    region: Region
    card: ModelCard
    training_spectra: TrainingSpectra | None = None
    device: str = "cpu"

    @cached_property
    def fingerprint(self) -> str:
        """Twelve hexadecimal digits that tell this model from any other, training spectra aside. Maps record them."""
        return checksum(self._tensors(), stored_card(self.card))[:12]

    @naming_arguments
    def predict(self, scene: "xr.Dataset | str | Path", settings: LayerSettings | None = None) -> "xr.Dataset":
        """Every layer and `flag` for a scene: lazy, and under the dataset's own dimensions and coordinates, time too.

        Select pixels from the result, not from the scene: shore and bloom flags need their neighbours.
        """
        from chla.model.lazy import predict_scene  # Tables do without xarray, dask and the readers of scenes.

        if isinstance(scene, pd.DataFrame | np.ndarray):
            raise TypeError("`predict` takes a scene. Give a table or an array of spectra to `predict_spectra`.")
        return predict_scene(self, scene, settings)

    @naming_arguments
    def predict_spectra(
        self,
        rrs: ArrayLike | pd.DataFrame,
        processor: str = "",
        settings: LayerSettings | None = None,
        *,
        bands: Sequence[float] | None = None,
        lake: ArrayLike = "",
        longitude: ArrayLike = np.nan,
        latitude: ArrayLike = np.nan,
    ) -> pd.DataFrame:
        """A row of layers and `flag` for each spectrum. A row with NaNs is estimated from its other bands.

        Args:
            rrs: A DataFrame with columns such as `Rrs_560` or `rhot_560`, whose index the result keeps. Its own
                processor, lake and position are used too. Or an array of Rrs in 1/sr, shape (rows, bands).
            processor: The atmospheric correction behind the Rrs, or 'in-situ' for field spectra. A calibration
                applies only to its own.
            bands: Of an array, in nm. By default `card.bands`.
            lake: A name for all rows, or for each. This or a position gives a sampled lake its own correction.
            longitude: In degrees, likewise.
            latitude: In degrees, likewise.
        """
        longitude = np.asarray(longitude, float)
        latitude = np.asarray(latitude, float)
        if (abs(longitude) > 360).any() or (abs(latitude) > 90).any():
            raise ValueError("`longitude` must be in degrees within 360 of zero, and `latitude` within 90.")
        places = (lake, longitude, latitude)
        if not isinstance(rrs, pd.DataFrame) or isinstance(rrs.columns, pd.RangeIndex):
            inputs = self._named(rrs, bands)
            self.check_inputs(inputs.columns, "`rrs`", processor)
            return self._of_inputs(inputs, processor, settings, places)
        named = rrs if any(isinstance(name, str) for name in rrs.columns) else rrs.add_prefix("Rrs_")
        spectra = read_spectra(named, argument="rrs")
        processors = processors_of(spectra, SourceSettings(processor=processor or None))
        is_placed = np.any(np.asarray(lake, object) != "") or np.isfinite(longitude).any()
        results = self.predict_rows(spectra, processors, settings, places if is_placed else None)
        return results.set_axis(spectra.table.index)

    def predict_rows(
        self, spectra: Spectra, processors: pd.Series, settings: LayerSettings | None, places: Places | None = None
    ) -> pd.DataFrame:
        """The same of a table that has been read. `places` stand in for its own lakes and positions."""
        inputs = spectra.inputs(spectra.input_names)
        if places is None and (self.card.lakes or self.card.region_cells):
            places = (lake_names(spectra.table), *positions(spectra.table))
        rows_by_processor = processors.groupby(processors).indices or {"": np.arange(0)}
        parts = []
        for processor, rows in rows_by_processor.items():
            self.check_inputs(spectra.input_names, spectra.table.source, str(processor))
            own_places = places and [np.broadcast_to(values, len(inputs))[rows] for values in places]
            own_inputs = inputs if len(rows) == len(inputs) else inputs.iloc[rows]
            parts.append(self._of_inputs(own_inputs, str(processor), settings, own_places))
        return pd.concat(parts).sort_index()

    @naming_arguments
    def similar_spectra(
        self, rrs: ArrayLike | Mapping[str, float], bands: Sequence[float] | None = None, count: int = 5
    ) -> pd.DataFrame:
        """The training spectra that are most like one spectrum, nearest first.

        Args:
            rrs: In 1/sr, shape (bands,); or values by name, such as `Rrs_560` or `rhot_560`. Blank bands are left out,
                and with fewer than three left no row is given.
            bands: Of an array, in nm. By default `card.bands`.

        Returns:
            Columns `chla` (measured, in mg m^-3), `below_limit`, `difference`, and the bands. `difference` is the root
            mean square over bands of the difference in ln Rrs, softened near zero: 0.1 is about 10% in each band.
        """
        if self.training_spectra is None:
            raise ChlaError(
                f"Model {self.fingerprint} holds no training spectra. Give it the matchups with `with_samples`, or "
                "calibrate with --keep-spectra."
            )
        if count < 1:
            raise ValueError(f"`count` must be 1 or more, not {count}.")
        is_named = isinstance(rrs, Mapping | pd.Series)
        spectrum = pd.Series(rrs) if is_named else self._named(np.asanyarray(rrs, float)[None], bands).iloc[0]
        return self.training_spectra.nearest(spectrum, count)

    @naming_arguments
    def with_samples(self, table: str | Path | pd.DataFrame) -> "Model":
        """The same model, with a table of matchups as its `training_spectra`. Saving it saves them too."""
        spectra = read_spectra(table, argument="table")
        chla = chlorophyll(spectra.table)
        rows = spectra.inputs(spectra.input_names).assign(**chla[["chla", "chla_below_limit"]])
        rows["simulated"] = spectra.is_simulated
        return replace(self, training_spectra=TrainingSpectra.of(rows[chla["reason"] == ""], spectra.input_names))

    def check_inputs(self, available: Collection[str], source: object, processor: str = "") -> None:
        """Raise unless the model can work from these inputs.

        Another processor's spectra get the global model, which needs fewer. An unnamed one may well be the model's own.
        """
        rrs_bands = bands_in(available, "Rrs")
        if self.networks.toa is None and not rrs_bands and bands_in(available, "rhot"):
            raise ChlaError(
                f"{source}: is top-of-atmosphere reflectance, and the model was made before chla could use that. "
                "Match and calibrate again, or leave out --model to use the global one."
            )
        card = self.card
        is_unnamed = not processor or processor.startswith(UNNAMED)
        estimator = self.estimator({"processor": processor})
        is_own = estimator.is_own_kind(available) or (is_unnamed and card.processor != LEVEL_1)
        missing = [name for name in card.calibrated_inputs if name not in available and name not in CONDITIONS]
        if self.region.corrects and is_own and missing and not estimator.calibration_for(available):
            quantity = "Rrs" if (rrs_bands and bands_in(missing, "Rrs")) or not bands_in(missing, "rhot") else "rhot"
            raise ChlaError(
                f"{source}: lacks the band at {describe_bands(bands_in(missing, quantity))}, whose {quantity} the "
                "model was calibrated with. Get those bands, calibrate without them, or leave out --model to use the "
                "global one."
            )
        if not estimator.inputs_among(available):
            rhot_bands = [] if processor == IN_SITU else bands_in(available, "rhot")
            count = len({*rrs_bands, *rhot_bands} & set(MODEL_BANDS))
            raise ChlaError(
                f"{source}: has {count} of OLCI's bands from 400 to 779 nm, and an estimate needs {MIN_BANDS}. "
                "Export it again with more of them."
            )

    def estimator(self, attrs: Mapping[str, str], settings: LayerSettings | None = None) -> Estimator:
        """The model on plain arrays, for the `processor` and `product` in a Scene's attributes."""
        processor = attrs.get("processor", "").lower()
        region = self.region.in_sampled_scene() if attrs.get("product") in self.card.sampled_scenes else self.region
        settings = settings or LayerSettings()
        return Estimator(self.networks, region, self.card, self._lake_index, processor, settings, self.device)

    def save(self, path: str | Path) -> None:
        """Write the model as one safetensors file."""
        write_model(Path(path), self._tensors() | pack(self.training_spectra, "training_spectra"), self.card)

    @cached_property
    def _lake_index(self) -> LakeIndex:
        return LakeIndex(self.card.lakes, self.card.region_cells)

    def _tensors(self) -> dict[str, np.ndarray]:
        return pack(self.networks) | pack(self.region, "region")

    def _of_inputs(
        self, inputs: pd.DataFrame, processor: str, settings: LayerSettings | None, places: Places | None
    ) -> pd.DataFrame:
        estimator = self.estimator({"processor": processor}, settings)
        lakes = np.array([NEW_LAKE])
        if estimator.tells_lakes_apart and places:
            lake, longitude, latitude = places
            names = pd.Series(np.atleast_1d(np.asarray(lake, object))).fillna("").to_numpy(str)
            lakes = self._lake_index.of_rows(*np.broadcast_arrays(names, longitude, latitude))
        values, flag = estimator.of_rows(inputs.to_numpy().T, list(inputs), np.broadcast_to(lakes, len(inputs)))
        layers = dict(zip(estimator.layers(list(inputs)), values, strict=True))
        return pd.DataFrame(layers | {"flag": flag}, inputs.index, copy=False)

    def _named(self, rrs: ArrayLike | pd.DataFrame, bands: Sequence[float] | None) -> pd.DataFrame:
        """An array of Rrs as a table with a column for each of OLCI's bands that it has. Masked values are NaN."""
        values = np.asanyarray(rrs)
        bands = tuple(self.card.bands if bands is None else bands)
        if values.ndim != 2 or values.shape[1] != len(bands):
            raise ValueError(f"`rrs` must have shape (rows, {len(bands)}), at {bands} nm, not {values.shape}.")
        column_of_band = nearest_bands({nm: column for column, nm in enumerate(bands)})
        if len(column_of_band) < len(bands):
            values = values[:, sorted(column_of_band.values())]
        names = rrs_names(sorted(column_of_band, key=column_of_band.__getitem__))
        index = rrs.index if isinstance(rrs, pd.DataFrame) else None
        return pd.DataFrame(values, index, names, copy=False)


def load_model(path: str | Path | None = None, device: str = "auto") -> Model:
    """Open a model file, or the bundled global model, on 'cpu', 'cuda', 'cuda:N', or 'auto' for CUDA if present."""
    tensors, card = read_model(BUNDLED if path is None else Path(path))
    networks = unpack(GlobalNetworks, tensors, "")
    spectra = unpack(TrainingSpectra | None, tensors, "training_spectra")
    return Model(networks, unpack(Region, tensors, "region"), card, spectra, device_named(device))


def device_named(name: str) -> str:
    """'cpu', 'cuda' or 'cuda:N', from those or 'auto'."""
    if name == "cpu" or (name == "auto" and not has_nvidia_driver()):
        return "cpu"
    from chla.density import resolve_device

    return str(resolve_device(name))

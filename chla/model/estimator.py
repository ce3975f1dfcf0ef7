"""Arrays of spectra to arrays of layers: the one path that tables, lazy scenes and maps all take."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from chla.bands import MODEL_BANDS
from chla.density.device import explaining_gpu_faults, torch_on_one_thread
from chla.flags import Flag, is_clear
from chla.layers import describe_layers
from chla.model.card import ModelCard
from chla.model.correction import NEW_LAKE, Region
from chla.model.gpu import batches, fetch, send, turn
from chla.model.lake_index import Atlas
from chla.model.network import Retriever, SpectralNetwork
from chla.parallel import in_threads
from chla.scenes.surface import BLOOM_BANDS, bloom_like, mark_blooms
from chla.settings import LayerSettings
from chla.spectra import MAX_RRS, MIN_BANDS


@dataclass(frozen=True)
class Estimator:
    """A model, made ready for one processor's reflectance and one choice of layers.

    Attributes:
        network: The global model's, for spectra of this kind.
    """

    network: SpectralNetwork
    region: Region
    card: ModelCard
    atlas: Atlas
    processor: str
    settings: LayerSettings
    _retrievers: dict[tuple[int, ...], Retriever] = field(default_factory=dict)

    @property
    def layers(self) -> dict[str, dict[str, str]]:
        return describe_layers(self.settings)

    @property
    def is_other_processor(self) -> bool:
        return self.card.origin != "global" and self.processor != self.card.processor

    @property
    def tells_lakes_apart(self) -> bool:
        return self.region.known_lakes is not None and not self.is_other_processor

    def bands_to_read(self, available: Sequence[int]) -> list[int]:
        """The bands that the model uses, then any others that the bloom test can."""
        return list(dict.fromkeys([*self._used(available), *(band for band in BLOOM_BANDS if band in available)]))

    def spectra(self, rrs: np.ndarray, bands: Sequence[int], lakes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Layers (layers, rows) and flags (rows,), from Rrs (rows, bands) and lake numbers, on all cores.

        A row with blank bands is estimated from the rest.
        """
        values, flag = np.empty((len(self.layers), len(rrs)), np.float32), np.empty(len(rrs), np.uint32)
        used = self._used(bands)
        columns = [list(bands).index(band) for band in used]

        def fill(rows: slice) -> np.ndarray:
            batch = send(rrs[rows], torch.float32, self._device)
            with turn(self._device):
                batch = batch.T.contiguous()
                layers, cautions = self._batch(batch if used == tuple(bands) else batch[columns], used, lakes[rows])
                if set(BLOOM_BANDS) <= set(bands):
                    cautions |= _bits(bloom_like(cast(Any, batch), bands), Flag.POSSIBLE_SURFACE_BLOOM)
            values[:, rows], flag[rows] = fetch(layers, cautions)
            return rows.start + np.flatnonzero(~is_clear(flag[rows]))

        with torch_on_one_thread(), explaining_gpu_faults():
            blank = np.concatenate([np.empty(0, int), *in_threads(fill, batches(len(rrs), self._device))])
        patterns, which = np.unique(np.abs(rrs[blank]) <= MAX_RRS, axis=0, return_inverse=True)
        for number, present in enumerate(patterns):
            if present[columns].sum() >= MIN_BANDS:
                rows, rest = blank[which.ravel() == number], np.array(bands)[present].tolist()
                values[:, rows], flag[rows] = self.spectra(rrs[rows][:, present], rest, lakes[rows])
        return values, flag

    def raster(
        self,
        rrs: np.ndarray,
        bands: Sequence[int],
        flag: np.ndarray,
        lakes: np.ndarray | int = NEW_LAKE,
        dtype: torch.dtype = torch.float32,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Run the network on the clear pixels of a raster.

        Args:
            rrs: Shape (bands, rows, columns), at `bands_to_read`.
            flag: The scene's flags, shape (rows, columns).
            lakes: The lake number of each clear pixel, in order, or of them all.

        Returns:
            Layers (layers, pixels) of the pixels that are still clear, in order, and flags (rows, columns) that
            `with_neighbours` must finish.
        """
        flag, used = flag.copy(), self._used(bands)
        mark_blooms(flag, rrs, bands)
        pixels, clear = rrs.reshape(len(rrs), -1)[: len(used)], np.flatnonzero(is_clear(flag))
        values = torch.empty(len(self.layers), len(clear), dtype=dtype).numpy()
        cautions, numbers = np.empty(len(clear), np.uint32), np.broadcast_to(lakes, clear.shape)
        for rows in batches(len(clear), self._device):
            batch = send(pixels.take(clear[rows], axis=1), torch.float32, self._device)
            with turn(self._device):
                layers, own = self._batch(batch, used, numbers[rows])
            values[:, rows], cautions[rows] = fetch(layers.to(dtype), own)
        flag.reshape(-1)[clear] |= cautions
        kept = is_clear(cautions)
        return (values if kept.all() else values[:, kept]), flag

    def lakes_at(self, longitude: np.ndarray, latitude: np.ndarray, flag: np.ndarray) -> np.ndarray | int:
        """The `lakes` that `raster` takes, from rasters of positions and flags."""
        if not self.tells_lakes_apart:
            return NEW_LAKE
        clear = is_clear(flag)
        return self.atlas.at(longitude[clear], latitude[clear])

    def _used(self, available: Sequence[int]) -> tuple[int, ...]:
        wanted = self.card.bands if self.region.corrects and not self.is_other_processor else MODEL_BANDS
        return tuple(band for band in wanted if band in available)

    @property
    def _device(self) -> torch.device:
        return self.network.features.mean.device

    @torch.no_grad()
    def _batch(self, rrs: Tensor, bands: tuple[int, ...], lakes: np.ndarray) -> tuple[Tensor, Tensor]:
        """Layers and int32 flags, from Rrs of shape (bands, rows). All stay on the network's device."""
        if has_gaps := not torch.stack(rrs.aminmax()).abs().max() <= MAX_RRS:
            missing = ~(rrs.abs().amax(0) <= MAX_RRS)
            rrs = rrs.masked_fill(missing, 0)
        if bands not in self._retrievers:
            self._retrievers[bands] = self.network.at(bands)
        reading, always = self._retrievers[bands](rrs), Flag.OTHER_PROCESSOR.value * self.is_other_processor
        if self.is_other_processor or not self.region.corrects:
            reading = self.region.uncorrected(reading)
        elif bands == self.card.bands:
            reading = self.region(rrs, reading, send(lakes, torch.int64, rrs.device))
        else:  # The correction was validated with all its bands only.
            reading, always = self.region.uncorrected(reading), Flag.UNFAMILIAR_SPECTRUM.value
        layers = torch.stack([*reading.distribution.figures(self.settings).values(), *reading.distribution.spreads])
        # Richer water than any label looks like the richest label, so an estimate near that may be far too low.
        beyond = reading.distribution.quantile(0.75) > self.card.chla_range[1]
        flag = _bits(reading.strangeness > 0, Flag.UNFAMILIAR_SPECTRUM) | _bits(beyond, Flag.BEYOND_CALIBRATED_RANGE)
        flag |= always
        if has_gaps:
            layers.masked_fill_(missing, torch.nan)
            flag.masked_fill_(missing, Flag.NO_REFLECTANCE.value)
        return layers, flag


def _bits(where: Any, flag: Flag) -> Tensor:
    return where.to(torch.int32).mul_(flag.value)

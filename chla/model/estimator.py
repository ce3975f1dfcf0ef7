"""Inputs to layers: the one path that tables, lazy scenes and maps all take."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from chla.bands import CONDITIONS, LEVEL_1, bands_in
from chla.density.device import constant, explaining_gpu_faults, torch_on_one_thread
from chla.flags import Flag, has, is_clear
from chla.indicators import cyanobacteria_index, index_inputs
from chla.layers import CYANOBACTERIA_INDEX, INDEX_ATTRIBUTES, MAX_CHLA, describe_layers
from chla.model.card import ModelCard
from chla.model.correction import FAR_AWAY, NEW_LAKE, Region
from chla.model.gpu import batches, fetch, send, turn
from chla.model.lake_index import LakeIndex
from chla.model.network import GlobalNetworks, Reading, Retriever, RetrieverPair
from chla.parallel import in_threads
from chla.scenes.screen import BLOOM_INPUTS, bloom_like, mark_blooms
from chla.scenes.windows import Patch
from chla.settings import LayerSettings
from chla.spectra import IN_SITU, MAX_RHOT, MAX_RRS

_MAX_RETRIEVERS = 256  # One for each pattern of blank bands. They are quick to make again.


@dataclass(frozen=True)
class Estimator:
    """A model, made ready for one processor's reflectance and one choice of layers."""

    networks: GlobalNetworks
    region: Region
    card: ModelCard
    lake_index: LakeIndex
    processor: str
    settings: LayerSettings
    _retrievers: dict[tuple[int, tuple[str, ...]], Retriever | RetrieverPair] = field(default_factory=dict)

    def layers(self, available: Collection[str]) -> dict[str, dict[str, str]]:
        """The names and attributes of the layers that these inputs give."""
        index = {CYANOBACTERIA_INDEX: INDEX_ATTRIBUTES} if index_inputs(available) else {}
        return describe_layers(self.settings) | index

    @property
    def tells_lakes_apart(self) -> bool:
        """Whether estimates depend on where a pixel is."""
        return bool(self.card.region_cells) or (self._may_be_own and self.region.knows_lakes)

    @property
    def _may_be_own(self) -> bool:
        """The top of the atmosphere is the same for every processor. Field spectra have none."""
        return self.processor == self.card.processor or (self.card.takes_rhot and self.processor != IN_SITU)

    def calibration_for(self, available: Collection[str]) -> tuple[Region, list[str]] | None:
        """The part of the calibration that applies to these inputs, and those that it takes. It needs all its bands."""
        inputs = self.card.calibrated_inputs
        options = [(self.region, inputs)] if self.card.processor in (self.processor, LEVEL_1) else []
        if self.region.level_1:
            options.append((self.region.level_1, [name for name in inputs if not name.startswith("Rrs_")]))
        for region, names in options if self.region.corrects and self._may_be_own else []:
            if all(name in available or name in CONDITIONS for name in names):
                return region, [name for name in names if name in available]
        return None

    def is_own_kind(self, available: Collection[str]) -> bool:
        """Whether such spectra are what the model was made for, though some of their bands may be absent."""
        if self.card.origin == "global" or self.processor == self.card.processor:
            return True
        lacks_own_rrs = self.card.processor != LEVEL_1 and bands_in(available, "Rrs") and self.region.corrects
        return self._may_be_own and bool(bands_in(available, "rhot")) and not lacks_own_rrs

    def inputs_among(self, available: Collection[str]) -> list[str]:
        """The inputs that the model takes, of those that a scene, table or row has. Empty if they are too few."""
        calibration = self.calibration_for(available)
        return calibration[1] if calibration else self.networks.inputs_among(available, self.processor)

    def inputs_to_read(self, available: Collection[str]) -> list[str]:
        """Those, and any others for the bloom test, the cyanobacteria index, or the global model far from samples."""
        for_blooms = [name for name in BLOOM_INPUTS if name in available]
        far_away = self._global.inputs_among(available) if self.card.region_cells else []
        return list(dict.fromkeys([*self.inputs_among(available), *far_away, *for_blooms, *index_inputs(available)]))

    def of_rows(self, values: np.ndarray, names: Sequence[str], lakes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Layers (layers, rows) and flags (rows,), from inputs (inputs, rows) and lake numbers, on all cores."""
        layers = np.empty((len(self.layers(names)), len(lakes)), np.float32)
        flag = np.empty(len(lakes), np.uint32)

        def fill(rows: slice) -> None:
            estimates, flag[rows] = self._estimate(values[:, rows], names, lakes[rows], torch.float32)
            layers[: len(estimates), rows] = estimates
            inputs = dict(zip(names, values[:, rows], strict=True))
            if index_inputs(names):
                layers[-1, rows] = cyanobacteria_index(inputs)
            flag[rows] |= bloom_like(inputs) * Flag.POSSIBLE_SURFACE_BLOOM.bits

        with torch_on_one_thread(), explaining_gpu_faults():
            list(in_threads(fill, batches(len(lakes), self.networks.device)))
        return layers, flag

    def of_patch(
        self, patch: Patch, lake: int | None = None, dtype: torch.dtype = torch.float32
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Estimate the clear pixels of a window that holds the `inputs_to_read`.

        Args:
            lake: The lake number of them all. By default each pixel's position decides.

        Returns:
            Layers (layers, pixels), the flat indices of those pixels, and flags (rows, columns) that
            `with_neighbours` must finish. Masked pixels that may then prove to be scum have the cyanobacteria index.
        """
        flag = patch.flag.copy()
        mark_blooms(flag, patch.inputs)
        clear = is_clear(flag)
        if lake is None and self.tells_lakes_apart:
            lakes = self.lake_index.at(patch.longitude[clear], patch.latitude[clear])
        else:
            lakes = np.broadcast_to(NEW_LAKE if lake is None else lake, int(clear.sum()))
        names = self.inputs_to_read(patch.inputs) if (lakes == FAR_AWAY).any() else self.inputs_among(patch.inputs)
        for_index = index_inputs(patch.inputs)
        pixels = np.flatnonzero(clear)
        if for_index:
            has_red_edge = patch.inputs["rhot_709"] > patch.inputs["rhot_665"]
            may_be_scum = has_red_edge & ~clear & ~has(flag, Flag.LAND | Flag.MASKED_BY_USER)
            pixels = np.concatenate([pixels, np.flatnonzero(may_be_scum)])
        inputs = {name: patch.inputs[name].take(pixels) for name in dict.fromkeys([*names, *for_index])}
        layers = torch.empty(len(self.layers(patch.inputs)), len(pixels), dtype=dtype).numpy()
        layers[:, len(lakes) :] = np.nan
        own_flag = np.empty(len(lakes), np.uint32)
        for rows in batches(len(lakes), self.networks.device):
            values = np.stack([inputs[name][rows] for name in names])
            estimates, own_flag[rows] = self._estimate(values, names, lakes[rows], dtype)
            layers[: len(estimates), rows] = estimates
        for rows in batches(len(pixels), torch.device("cpu")) if for_index else []:
            layers[-1, rows] = cyanobacteria_index({name: inputs[name][rows] for name in for_index})
        flag[clear] |= own_flag
        return layers, pixels, flag

    def _estimate(
        self, values: np.ndarray, names: Sequence[str], lakes: np.ndarray, dtype: torch.dtype
    ) -> tuple[np.ndarray, np.ndarray]:
        """Layers and flags of one batch, of shape (inputs, rows). A row with blanks is estimated from the rest."""
        is_far = lakes == FAR_AWAY
        if is_far.any():
            layers, flag = self._global._estimate(values, names, np.full(len(lakes), NEW_LAKE), dtype)
            flag[is_far & is_clear(flag)] |= Flag.FAR_FROM_SAMPLES.bits
            if not is_far.all():
                layers[:, ~is_far], flag[~is_far] = self._estimate(values[:, ~is_far], names, lakes[~is_far], dtype)
            return layers, flag
        used = self.inputs_among(names)
        taken = values if used == list(names) else values[[names.index(name) for name in used]]
        batch = send(taken, torch.float32, self.networks.device)
        with turn(self.networks.device):
            on_device = self._on_device(batch, used, lakes)
        layers, flag = fetch(on_device[0].to(dtype), on_device[1])
        flag = flag.view(np.uint32)
        gappy = np.flatnonzero(~is_clear(flag))
        if not len(gappy):
            return layers, flag
        is_present = np.abs(taken[:, gappy].T) <= _limits(used)
        patterns, pattern_of_row = np.unique(np.packbits(is_present, axis=1), axis=0, return_inverse=True)
        for number, pattern in enumerate(np.unpackbits(patterns, axis=1, count=len(used)).astype(bool)):
            rest = list(compress(used, pattern))
            if len(rest) < len(used) and self.inputs_among(rest):
                rows = gappy[pattern_of_row.ravel() == number]
                layers[:, rows], flag[rows] = self._estimate(taken[:, rows][pattern], rest, lakes[rows], dtype)
        return layers, flag

    @torch.no_grad()
    def _on_device(self, values: Tensor, names: list[str], lakes: np.ndarray) -> tuple[Tensor, Tensor]:
        """Layers and int32 flags, from the inputs that the model takes. A row with a blank gets no estimate."""
        limits = constant(_limits(names), values)
        has_gaps = not (torch.maximum(values.amax(1), -values.amin(1)) <= limits).all()
        if has_gaps:
            blank = ~(values.abs() <= limits[:, None]).all(0)
            values = values.masked_fill(blank, 0)
        reading, cautions = self._reading(values, names, lakes)
        distribution = reading.distribution
        layers = torch.stack([*distribution.figures(self.settings).values(), *distribution.spreads])
        # Richer water than any label looks like the richest label, so an estimate near that may be far too low.
        beyond = distribution.quantile(0.75) > self.card.chla_range[1]
        flag = _bits(reading.strangeness > 0, Flag.UNFAMILIAR_SPECTRUM)
        flag |= _bits(beyond, Flag.BEYOND_CALIBRATED_RANGE)
        flag |= cautions
        if has_gaps:
            layers.masked_fill_(blank, torch.nan)
            flag.masked_fill_(blank, Flag.NO_REFLECTANCE.value)
        return layers, flag

    def _reading(self, values: Tensor, names: list[str], lakes: np.ndarray) -> tuple[Reading, Tensor | int]:
        """The global reading, corrected where the calibration applies, and the flags that say where it does not."""
        if calibration := self.calibration_for(names):
            region = calibration[0]
            reading = self._retriever(region.networks or self.networks, names)(values)
            return region(values, names, reading, send(lakes, torch.int64, values.device)), 0
        reading = self.region.uncorrected(self._retriever(self._uncorrected_networks, names)(values))
        if not self.is_own_kind(names):
            return reading, Flag.OTHER_PROCESSOR.value
        # A correction was validated with all its bands only.
        return reading, Flag.UNFAMILIAR_SPECTRUM.value * self.region.corrects

    @cached_property
    def _uncorrected_networks(self) -> GlobalNetworks:
        """Adapted networks with no correction take any bands, but the one for Rrs knows only its own processor."""
        adapted = self.region.networks
        if adapted is None or self.region.corrects:
            return self.networks
        return adapted if self.processor == self.card.processor else replace(adapted, satellite=self.networks.satellite)

    def _retriever(self, networks: GlobalNetworks, names: list[str]) -> Retriever | RetrieverPair:
        key = (id(networks), tuple(names))
        retriever = self._retrievers.get(key) or networks.at(names, self.processor)
        if len(self._retrievers) < _MAX_RETRIEVERS:
            self._retrievers[key] = retriever
        return retriever

    @cached_property
    def _global(self) -> "Estimator":
        """Without the calibration."""
        card = self.card.model_copy(update={"origin": "global", "chla_range": (0.0, MAX_CHLA)})
        return replace(self, region=Region(), card=card)


def _limits(names: Sequence[str]) -> tuple[float, ...]:
    """The size beyond which each input is a code for a missing value. No condition reaches 2000."""
    by_quantity = {"Rrs": MAX_RRS, "rhot": MAX_RHOT}
    return tuple(by_quantity.get(name.partition("_")[0], 2000.0) for name in names)


def _bits(where: Tensor, flag: Flag) -> Tensor:
    return where.to(torch.int32).mul_(flag.value)

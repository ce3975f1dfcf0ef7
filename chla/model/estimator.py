"""Inputs to layers: the one path that tables, lazy scenes and maps all take."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from chla.arrays import Array, beside, library_of
from chla.bands import CONDITIONS, LEVEL_1, bands_in
from chla.flags import Flag, has, is_clear
from chla.gpu import batches, explaining_gpu_faults, fetch, send, turn_with
from chla.indicators import cyanobacteria_index, index_inputs
from chla.layers import CYANOBACTERIA_INDEX, INDEX_ATTRIBUTES, MAX_CHLA, describe_layers
from chla.model.card import ModelCard
from chla.model.correction import FAR_AWAY, NEW_LAKE, Region
from chla.model.lake_index import LakeIndex
from chla.model.network import GlobalNetworks, Reading, Retriever, RetrieverPair
from chla.parallel import in_threads, one_blas_thread
from chla.scenes.screen import BLOOM_INPUTS, bloom_like, mark_blooms
from chla.settings import LayerSettings
from chla.spectra import IN_SITU, MAX_RHOT, MAX_RRS

if TYPE_CHECKING:
    import xarray as xr

    from chla.scenes.windows import Patch

_MAX_CONDITION = 2000.0  # No angle or pressure reaches this.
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
    device: str
    _retrievers: dict[tuple[int, tuple[str, ...]], Retriever | RetrieverPair] = field(default_factory=dict)

    def layers(self, available: Collection[str]) -> dict[str, dict[str, str]]:
        """The names and attributes of the layers that these inputs give."""
        index = {CYANOBACTERIA_INDEX: INDEX_ATTRIBUTES} if index_inputs(available) else {}
        return describe_layers(self.settings) | index

    @property
    def tells_lakes_apart(self) -> bool:
        """Whether estimates depend on where a pixel is."""
        return bool(self.card.region_cells) or (self._may_be_own and self.region.knows_lakes)

    def in_scene(self, scene: "xr.Dataset") -> "Estimator":
        """Knowing which of a scene's water belongs to the sampled lakes."""
        return replace(self, lake_index=self.lake_index.in_scene(scene)) if self.tells_lakes_apart else self

    @property
    def _may_be_own(self) -> bool:
        """The top of the atmosphere is the same for every processor. Field spectra have none."""
        return self.processor == self.card.processor or (self.card.takes_rhot and self.processor != IN_SITU)

    def calibration_for(self, available: Collection[str]) -> tuple[Region, list[str]] | None:
        """The part of the calibration that applies to these inputs, and those that it takes. It needs all its bands."""
        if not (self.region.corrects and self._may_be_own):
            return None
        inputs = self.card.calibrated_inputs
        options = [(self.region, inputs)] if self.card.processor in (self.processor, LEVEL_1) else []
        if self.region.level_1:
            options.append((self.region.level_1, [name for name in inputs if not name.startswith("Rrs_")]))
        for region, names in options:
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
            with turn_with(values[:, rows], self.device) as sent:
                batch = _without_codes(sent, names)
                own_layers, own_flag = self._of_batch(batch, list(names), lakes[rows])
                is_bloom = bloom_like(dict(zip(names, batch, strict=True)))
            layers[:, rows] = fetch(own_layers)
            flag[rows] = fetch(own_flag) | fetch(is_bloom) * Flag.POSSIBLE_SURFACE_BLOOM.value

        with one_blas_thread(), explaining_gpu_faults():
            list(in_threads(fill, batches(len(lakes), self.device)))
        return layers, flag

    def of_patch(self, patch: "Patch", lake: int | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Estimate the clear pixels of a window that holds the `inputs_to_read`.

        Args:
            lake: The lake number of them all. By default each pixel's position decides.

        Returns:
            Layers (layers, pixels), the flat indices of those pixels, and flags (rows, columns) that
            `with_neighbours` must finish. Masked pixels that may then prove to be scum have the cyanobacteria index.
        """
        flag = patch.flag.copy()
        mark_blooms(flag, patch.inputs)
        is_estimated = is_clear(flag)
        clear = np.flatnonzero(is_estimated)
        if lake is None and self.tells_lakes_apart:
            lakes = self.lake_index.at(patch.longitude[is_estimated], patch.latitude[is_estimated])
        else:
            lakes = np.broadcast_to(NEW_LAKE if lake is None else lake, len(clear))
        names = self.inputs_to_read(patch.inputs)
        inputs = [patch.inputs[name][is_estimated] for name in names]
        scum = clear[:0]
        if index_inputs(names):
            has_red_edge = patch.inputs["rhot_709"] > patch.inputs["rhot_665"]
            scum = np.flatnonzero(has_red_edge & ~is_estimated & ~has(flag, Flag.LAND | Flag.MASKED_BY_USER))
        layers = np.full((len(self.layers(names)), len(clear) + len(scum)), np.nan, np.float32)
        for rows in batches(len(clear), self.device):
            batch = np.stack([values[rows] for values in inputs])
            # For each batch, so that another of dask's threads soon takes over the limit from one that has ended.
            with one_blas_thread(), turn_with(batch, self.device) as sent:
                own_layers, own_flag = self._of_batch(_without_codes(sent, names), names, lakes[rows])
            layers[:, rows] = fetch(own_layers)
            flag.ravel()[clear[rows]] |= fetch(own_flag).view(np.uint32)
        if len(scum):
            where = np.unravel_index(scum, flag.shape)
            layers[-1, len(clear) :] = cyanobacteria_index({name: patch.inputs[name][where] for name in names})
        return layers, np.concatenate([clear, scum]), flag

    def _of_batch(self, values: Array, names: list[str], lakes: np.ndarray) -> tuple[Array, Array]:
        """Layers and int32 flags, from inputs (inputs, rows) on the device, whose blanks are NaN."""
        library = library_of(values)
        layers = library.empty((len(self.layers(names)), len(lakes)), dtype=library.float32, device=values.device)
        flag = library.empty(len(lakes), dtype=library.int32, device=values.device)
        count = len(describe_layers(self.settings))
        for rows, is_far, used in self._groups(values, names, lakes):
            if used:
                taken = values if used == names else values[[names.index(name) for name in used]]
                estimator = self._global if is_far else self
                layers[:count, rows], own_flag = estimator._estimate(taken[:, rows], used, lakes[rows])
                flag[rows] = own_flag | is_far * Flag.FAR_FROM_SAMPLES.value
            else:
                layers[:, rows] = np.nan
                flag[rows] = Flag.NO_REFLECTANCE.value
        if index_inputs(names):
            layers[-1] = cyanobacteria_index(dict(zip(names, values, strict=True)))
        return layers, flag

    def _groups(self, values: Array, names: list[str], lakes: np.ndarray) -> Iterator[tuple[Any, bool, list[str]]]:
        """Rows that are alike in being far from the samples and in their blanks, and the inputs that they can use."""
        is_blank = library_of(values).isnan(values)
        is_far = lakes == FAR_AWAY
        if not is_blank.any() and not is_far.any():
            yield slice(None), False, self.inputs_among(names)
            return
        is_blank = fetch(is_blank)
        kinds = is_far + (2 << np.arange(len(names))) @ is_blank  # One bit for each.
        order = np.argsort(kinds, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
            first = rows[0]
            estimator = self._global if is_far[first] else self
            present = [name for name in estimator.inputs_among(names) if not is_blank[names.index(name), first]]
            yield rows, bool(is_far[first]), estimator.inputs_among(present)

    def _estimate(self, values: Array, names: list[str], lakes: np.ndarray) -> tuple[Array, Array]:
        """From the inputs that the model takes, with no blanks."""
        library = library_of(values)
        reading, cautions = self._reading(values, names, lakes)
        distribution = reading.distribution
        layers = library.stack([*distribution.figures(self.settings).values(), *distribution.spreads])
        # Richer water than any label looks like the richest label, so an estimate near that may be far too low.
        is_beyond = distribution.quantile(0.75) > self.card.chla_range[1]
        flag = (reading.strangeness > 0) * Flag.UNFAMILIAR_SPECTRUM.value
        flag |= is_beyond * Flag.BEYOND_CALIBRATED_RANGE.value
        return layers, library.asarray(flag | cautions, dtype=library.int32)

    def _reading(self, values: Array, names: list[str], lakes: np.ndarray) -> tuple[Reading, int]:
        """The global reading, corrected where the calibration applies, and the flags that say where it does not."""
        if calibration := self.calibration_for(names):
            region = calibration[0]
            reading = self._retriever(region.networks or self.networks, names)(values)
            return region(values, names, reading, send(lakes, np.int64, self.device)), 0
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


def _without_codes(values: Array, names: Sequence[str]) -> Array:
    """Inputs (inputs, rows), with NaN for the codes of a missing value: a huge number, or 0 in every band."""
    by_quantity = {"Rrs": MAX_RRS, "rhot": MAX_RHOT}
    limits = np.array([[by_quantity.get(name.partition("_")[0], _MAX_CONDITION)] for name in names], np.float32)
    size = abs(values)
    is_usable = size < beside(values, limits)
    is_usable &= (is_usable & (size > 0)).any(0)
    return values if is_usable.all() else library_of(values).where(is_usable, values, np.nan)

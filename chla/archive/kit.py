"""What all the jobs of a batch share. It travels to each worker once."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from chla.archive.ledger import Ledger
from chla.density.device import resolve_device
from chla.errors import ChlaError, MachineError
from chla.files import file_stem
from chla.lakes import Lake
from chla.maps.clip import Clip
from chla.maps.grid import Grid
from chla.model.io import pack, unpack
from chla.model.model import Model
from chla.settings import MapSettings


@dataclass(frozen=True)
class Kit:
    """A model on the CPU, the device that each worker is to move it to, and the lakes with their grids.

    Attributes:
        out: The output folder, for messages.
        work: Where jobs leave their files.
    """

    model: Model
    device: str
    settings: MapSettings
    clips: Mapping[Lake, tuple[Clip, Grid]]
    out: Path
    work: Path

    @classmethod
    def of(
        cls,
        model: Model,
        device: str,
        keeps_device: bool,
        settings: MapSettings,
        clips: Mapping[Lake, tuple[Clip, Grid]],
        ledger: Ledger,
    ) -> "Kit":
        """`keeps_device` says that 'auto' means wherever the model is already."""
        device = str(_device_of(model)) if keeps_device and device == "auto" else device
        return cls(moved(model, torch.device("cpu")), device, settings, clips, ledger.folder, ledger.work)

    @cached_property
    def lakes(self) -> dict[str, Lake]:
        """By the names of their folders."""
        return {file_stem(lake.name): lake for lake in self.clips}

    @cached_property
    def ready_model(self) -> Model:
        """The model on this worker's device."""
        return moved(self.model, self.check_device())

    def leave_gpu(self) -> bool:
        """Keep this worker to the CPU from now on, unless a GPU was asked for. A small card has no room for all."""
        if self.device != "auto" or vars(self).get("ready_model") is self.model:
            return False
        vars(self)["ready_model"] = self.model
        return True

    def check_device(self) -> torch.device:
        try:
            device = resolve_device(self.device)
        except ChlaError as error:
            raise MachineError(str(error)) from error
        if device.type == "cuda" and device.index is None:  # Workers that start together take the cards in turn.
            return torch.device("cuda", os.getpid() % torch.cuda.device_count())
        return device

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "ready_model"}


def moved(model: Model, device: torch.device) -> Model:
    """A model with its tensors on a device."""
    if _device_of(model) == device:
        return model
    parts = {name: getattr(model, name) for name in ("satellite", "field", "region")}
    return replace(model, **{name: unpack(type(part), pack(part, name), name, device) for name, part in parts.items()})


def _device_of(model: Model) -> torch.device:
    return model.satellite.features.mean.device

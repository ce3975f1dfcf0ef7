"""The model file: safetensors, with JSON metadata. Nothing is unpickled."""

import hashlib
import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import NoneType
from typing import Any, get_args, get_origin, get_type_hints

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from chla.errors import ChlaError
from chla.files import MODEL
from chla.model.card import ModelCard

FORMAT_VERSION = 1


def checksum(tensors: dict[str, Tensor], card: dict) -> str:
    """SHA-256 of a model's content. safetensors has none, and a flipped bit would give quietly wrong maps."""
    digest = hashlib.sha256(json.dumps(card, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {list(tensor.shape)}".encode() + tensor.cpu().numpy().tobytes())
    return digest.hexdigest()


def write_model(path: Path, tensors: dict[str, Tensor], card: ModelCard) -> None:
    stored = card.model_dump(mode="json")
    metadata = {"format_version": FORMAT_VERSION, "sha256": checksum(tensors, stored), "card": stored}
    # safetensors refuses tensors that share memory, as two corrections of one network do.
    dense = {name: tensor.cpu().contiguous().clone() for name, tensor in tensors.items()}
    with MODEL.writing(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(dense, {"chla": json.dumps(metadata)}))


def read_model(path: Path) -> tuple[dict[str, Tensor], ModelCard]:
    remedy = "Copy it again, or make a new one with `chla calibrate`."
    if not path.is_file():
        raise ChlaError(f"{path}: no such model file. Check the path, or make a model with `chla calibrate`.")
    try:
        with safetensors.safe_open(path, "pt") as file:
            if "chla" not in (file.metadata() or {}):
                raise ChlaError(f"{path}: is a safetensors file, but not a chla model. Make one with `chla calibrate`.")
            metadata = json.loads(file.metadata()["chla"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if metadata["format_version"] > FORMAT_VERSION:
            raise ChlaError(f"{path}: was written by a newer chla (format {metadata['format_version']}). Upgrade chla.")
        if checksum(tensors, metadata["card"]) != metadata["sha256"]:
            raise ChlaError(f"{path}: is damaged: its content does not match its checksum. {remedy}")
        return tensors, ModelCard.model_validate(metadata["card"])
    except (safetensors.SafetensorError, OSError, ValueError, KeyError, TypeError) as error:
        raise ChlaError(f"{path}: is damaged or not a model ({str(error).splitlines()[0]}). {remedy}") from error


def pack(value: Any, name: str = "") -> dict[str, Tensor]:
    """Every number in a value, under a dotted name. None leaves no trace."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        return {key: t for part, item in value.items() for key, t in pack(item, f"{name}.{part}".lstrip(".")).items()}
    if value is None:
        return {}
    return {name: value.detach() if isinstance(value, Tensor) else torch.tensor(value, dtype=torch.float64)}


def unpack(kind: Any, tensors: dict[str, Tensor], name: str, device: torch.device) -> Any:
    """The inverse of `pack`, for a value of this type annotation, with its tensors on a device."""
    below = [key.removeprefix(f"{name}.") for key in tensors if key.startswith(f"{name}.")]
    if NoneType in get_args(kind):
        return unpack(get_args(kind)[0], tensors, name, device) if below else None
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(*(unpack(hints[field.name], tensors, f"{name}.{field.name}", device) for field in fields(kind)))
    if get_origin(kind) is dict:
        return {key: tensors[f"{name}.{key}"].to(device) for key in below}
    if get_origin(kind) is tuple:
        return tuple(map(get_args(kind)[0], tensors[name].tolist()))
    return tensors[name].to(device) if kind is Tensor else tensors[name].item()

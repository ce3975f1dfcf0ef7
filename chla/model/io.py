"""The model file: safetensors, with JSON metadata. Nothing is unpickled."""

import hashlib
import json
from dataclasses import fields
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
import safetensors.numpy

from chla.errors import ChlaError
from chla.files import MODEL, starts_like
from chla.model.card import ModelCard, TrainingSpectra
from chla.model.correction import Basis, Correction, Posterior, Region
from chla.model.features import RrsFeatures, ToaFeatures
from chla.model.network import GlobalNetworks, SpectralNetwork

FORMAT_VERSION = 2
#: The file's key for each field of a class, in the fields' order. Stored files depend on these, so they never change.
#: A key that an older file lacks leaves its field at its default.
_KEYS: dict[type, tuple[str, ...]] = {
    GlobalNetworks: ("satellite", "field", "toa", "error_correlation"),
    SpectralNetwork: (
        "features", "tensors", "min_scale", "log_chla_mean", "log_chla_deviation",
        "added_error", "spread_factor", "familiar_radius",
    ),
    RrsFeatures: ("bands", "mean", "covariance"),
    ToaFeatures: ("toa_bands", "band_mean", "band_covariance", "mean", "covariance"),
    Region: ("known_lakes", "new_lakes", "widening", "sampled_stretch", "networks", "level_1"),
    Correction: ("bands", "network", "basis", "posterior", "share", "stretch", "unmeasured", "familiar_distance"),
    Basis: ("matrix", "offset", "prototypes", "reach"),
    Posterior: ("weights", "quadratic", "noise", "lake_offsets", "lake_noise", "lake_terms"),
    TrainingSpectra: ("bands", "rrs", "chla", "below_limit", "toa_bands", "rhot", "simulated"),
}  # fmt: skip


def checksum(tensors: dict[str, np.ndarray], card: dict) -> str:
    """SHA-256 of a model's content. safetensors has none, and a flipped bit would give quietly wrong maps."""
    digest = hashlib.sha256(json.dumps(card, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {list(tensor.shape)}".encode() + tensor.tobytes())
    return digest.hexdigest()


def stored_card(card: ModelCard) -> dict:
    """Only what was set, so that an older model keeps its fingerprint when cards gain a field."""
    return card.model_dump(mode="json", exclude_unset=True)


def write_model(path: Path, tensors: dict[str, np.ndarray], card: ModelCard) -> None:
    stored = stored_card(card)
    metadata = {"format_version": FORMAT_VERSION, "sha256": checksum(tensors, stored), "card": stored}
    dense = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
    with MODEL.writing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(dense, {"chla": json.dumps(metadata)}))


def read_model(path: Path) -> tuple[dict[str, np.ndarray], ModelCard]:
    remedy = "Copy it again, or make a new one with `chla calibrate`."
    if not path.is_file():
        raise ChlaError(f"{path}: no such model file. Check the path, or make a model with `chla calibrate`.")
    if path.suffix != ".safetensors" and not starts_like(path, rb"(?s)\A.{8}\{"):
        beside = path.with_name(f"{path.name.partition('.')[0]}.safetensors")
        wanted = beside if beside.is_file() else "the .safetensors file that `chla calibrate` wrote"
        raise ChlaError(f"{path}: is not a model file. Give {wanted}.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            if "chla" not in (file.metadata() or {}):
                raise ChlaError(f"{path}: is a safetensors file, but not a chla model. Make one with `chla calibrate`.")
            metadata = json.loads(file.metadata()["chla"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if metadata["format_version"] > FORMAT_VERSION:
            raise ChlaError(f"{path}: was written by a newer chla (format {metadata['format_version']}). Upgrade chla.")
        if checksum(tensors, metadata["card"]) != metadata["sha256"]:
            raise ChlaError(f"{path}: is damaged: its content does not match its checksum. {remedy}")
        return tensors, ModelCard.model_validate(metadata["card"])
    except (safetensors.SafetensorError, OSError, ValueError, KeyError, TypeError) as error:
        raise ChlaError(f"{path}: is damaged or not a model ({str(error).splitlines()[0]}). {remedy}") from error


def pack(value: Any, key: str = "") -> dict[str, np.ndarray]:
    """Every number in a part of a model, under a dotted key. None leaves no trace."""
    if value is None:
        return {}
    if type(value) in _KEYS:
        items = [getattr(value, field.name) for field in fields(value)]
        value = dict(zip(_KEYS[type(value)], items, strict=True))
    if not isinstance(value, dict):
        return {key: value if isinstance(value, np.ndarray) else np.array(value, float)}
    tensors: dict[str, np.ndarray] = {}
    for part, item in value.items():
        tensors |= pack(item, f"{key}.{part}" if key else part)
    return tensors


def unpack(kind: Any, tensors: dict[str, np.ndarray], key: str = "") -> Any:
    """The inverse of `pack`, for a value of this type annotation."""
    own = _under(key, tensors) if key else tensors
    if isinstance(kind, UnionType):
        # Classes that may stand in one place are told apart by their first key.
        options = get_args(kind)
        stored = [option for option in options if option in _KEYS and _under(_KEYS[option][0], own)]
        return unpack((stored or options)[0], own) if own else None
    if kind in _KEYS:
        values = {}
        for (name, hint), part in zip(get_type_hints(kind).items(), _KEYS[kind], strict=True):
            if isinstance(hint, UnionType) or _under(part, own):
                values[name] = unpack(hint, own, part)
        return kind(**values)
    if get_origin(kind) is dict:
        return own
    if get_origin(kind) is tuple:
        return tuple(map(get_args(kind)[0], own[""].tolist()))
    return own[""] if kind is np.ndarray else own[""].item()


def _under(key: str, tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The tensors under a key, by the rest of their names."""
    return {name[len(key) + 1 :]: tensor for name, tensor in tensors.items() if name.partition(".")[0] == key}

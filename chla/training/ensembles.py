"""A model keeps its networks as NumPy arrays, and `chla.density` trains them as torch modules."""

import numpy as np
import torch

from chla.density import Ensemble


def as_ensemble(tensors: dict[str, np.ndarray]) -> Ensemble:
    return Ensemble({name: torch.tensor(tensor) for name, tensor in tensors.items()})


def as_arrays(ensemble: Ensemble) -> dict[str, np.ndarray]:
    return {name: tensor.to("cpu", torch.float32).numpy() for name, tensor in ensemble.state_dict().items()}

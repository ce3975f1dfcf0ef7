"""Writing a formula once: for NumPy arrays, or for torch tensors on a GPU. Only a GPU makes chla load torch."""

import sys
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import scipy

#: A NumPy array or a torch tensor.
Array: TypeAlias = Any


def library_of(array: Array) -> Any:
    """NumPy or torch, whichever made the array. They share the names of most functions."""
    return np if isinstance(array, (np.ndarray, np.generic, float, int)) else sys.modules["torch"]


def beside(array: Array, constant: np.ndarray) -> Array:
    """A small constant, in the library and on the device of an array. It must not be changed."""
    if library_of(array) is np:
        return constant
    return _on_device(constant.tobytes(), constant.dtype, constant.shape, array.device)


@lru_cache(maxsize=1024)  # A new copy to a GPU would wait for all the work before it.
def _on_device(data: bytes, dtype: np.dtype, shape: tuple[int, ...], device: object) -> Array:
    return sys.modules["torch"].tensor(np.frombuffer(data, dtype).reshape(shape), device=device)


def product(matrix: np.ndarray, array: Array) -> Array:
    """A constant matrix times an array."""
    return beside(array, matrix) @ array


def columns(array: Array, numbers: Array) -> Array:
    """`array[:, numbers]`, but with each row along memory, as all later steps need it."""
    return array.take(numbers, 1) if library_of(array) is np else array[:, numbers]


def erfc(array: Array) -> Array:
    return scipy.special.erfc(array) if library_of(array) is np else array.erfc()


def six_hardswish(array: Array) -> Array:
    """x * clip(x + 3, 0, 6), in place. It is the networks' activation, but for a sixth that their weights take in."""
    if library_of(array) is not np:
        return sys.modules["torch"].nn.functional.hardswish(array, inplace=True).mul_(6)
    gate = array.clip(-3, 3)
    gate += 3
    array *= gate
    return array


def in_cached_parts(array: Array, rows: int) -> list[slice]:
    """Slices of the last dimension, short enough to stay in a CPU's cache. A GPU takes all at once."""
    count = max(array.shape[-1], 1)
    step = rows if library_of(array) is np else count
    return [slice(start, start + step) for start in range(0, count, step)]

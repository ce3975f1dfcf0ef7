"""Writing a formula once: for NumPy arrays, or for torch tensors on a GPU. Only a GPU makes chla load torch."""

import sys
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

#: A NumPy array or a torch tensor.
Array: TypeAlias = Any
# erfc(x) exp(x^2) as a polynomial in 2 / (x + 2), highest power first.
_ERFC_FIT = (0.098903066, -0.39712674, 0.451424828, -0.012500167, 0.304578703, 0.271634872, 0.283128256, -4.2818e-05)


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
    """Within 0.0005% of its value, down to 1e-36. `benchmarks.map_libraries` times it against SciPy's."""
    if library_of(array) is not np:
        return array.erfc()
    size = np.minimum(abs(array), 9)  # Further out, float32 has only slow subnormal numbers.
    nearness = 2 / (size + 2)
    tail = nearness * _ERFC_FIT[0] + _ERFC_FIT[1]
    for coefficient in _ERFC_FIT[2:]:
        tail *= nearness
        tail += coefficient
    tail *= np.exp(-size * size)
    return tail + (array < 0) * (2 - 2 * tail)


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


def grouped_folds(groups: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """A fold number for each row, such that no group is split and folds are of similar size.

    Rows of one group share errors, so splitting them would flatter any score. With fewer groups than
    `folds`, each group is a fold.
    """
    _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    filled = np.zeros(min(folds, len(sizes)), np.int64)
    fold_of_group = np.empty(len(sizes), np.int64)
    # Large groups go first, in a jittered order so that another seed gives other folds.
    for group in np.argsort(-sizes * rng.uniform(0.5, 1.5, len(sizes))):
        fold = filled.argmin()
        fold_of_group[group] = fold
        filled[fold] += sizes[group]
    return fold_of_group[group_of_row]

"""Writing a formula once, for NumPy arrays and torch tensors alike, without importing torch."""

import sys
from typing import Any, TypeAlias

import numpy as np
import scipy

#: A NumPy array or a torch tensor.
Array: TypeAlias = Any


def library_of(array: Array) -> Any:
    """NumPy or torch, whichever made the array. They share the names of most functions."""
    return np if isinstance(array, np.ndarray | np.generic | float | int) else sys.modules["torch"]


def erfc(array: Array) -> Array:
    return scipy.special.erfc(array) if library_of(array) is np else array.erfc()

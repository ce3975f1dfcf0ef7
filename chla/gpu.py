"""Moving batches to and from a GPU. On the 'cpu' they stay NumPy arrays, and are not copied.

All arithmetic goes to one CUDA stream, so threads can share a model and one pool of memory. Copies have a stream for
each direction, and overlap with that arithmetic. They do so only from and to pinned memory, which torch reuses.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from chla.arrays import Array, library_of
from chla.errors import MachineError

_CPU_ROWS = 32_768
_GPU_ROWS = 3 << 20
# While one batch waits for a value from the card, others keep it busy. More would only take memory.
_turns = threading.Semaphore(3)
# The card idles while the first batch is staged and the last is stored, so those are small. Edges, in whole batches.
_RAMP = (0, 0.125, 0.375, 0.75, 1.25, 2)
_CARD_BYTES_PER_ROW = 16_384  # Batches in flight then take about a quarter of the card.


class GpuError(MachineError):
    """A GPU is full, or cannot run this build of torch."""


def has_nvidia_driver() -> bool:
    """Known at once, whereas torch takes seconds to load."""
    try:
        return bool(ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"))
    except OSError:
        return False


def one_of_the_cards() -> str:
    """Workers that start together take the cards in turn."""
    return f"cuda:{os.getpid() % sys.modules['torch'].cuda.device_count()}"


def batches(count: int, device: str) -> list[slice]:
    """The rows to work on at a time, of so many spectra."""
    step = _CPU_ROWS
    ramp = [0]
    if device.startswith("cuda"):
        import torch

        step = min(_GPU_ROWS, torch.cuda.get_device_properties(device).total_memory // _CARD_BYTES_PER_ROW)
        if count > 2 * _RAMP[-1] * step:
            ramp = [int(share * step) for share in _RAMP]
    edges = {*ramp, *range(ramp[-1], count - ramp[-1], step), *(count - edge for edge in ramp)}
    return [slice(*pair) for pair in pairwise(sorted(edges))]


@contextmanager
def explaining_gpu_faults() -> Iterator[None]:
    """Turn CUDA's errors, which have no class in common, into a `GpuError`."""
    try:
        yield
    except RuntimeError as error:
        if not str(error).startswith("CUDA"):
            raise
        cause = str(error).splitlines()[0].split(". ")[0]
        raise GpuError(f"The GPU failed ({cause}). Close other programs that use it, or give --device cpu.") from error


@contextmanager
def turn_with(values: np.ndarray, device: str) -> Iterator[Array]:
    """Values as a contiguous float32 array on the device, for the arithmetic of one batch. It must not be changed."""
    if device == "cpu":
        yield send(values, np.float32, device)
        return
    is_transposed = values.T.flags.c_contiguous  # A GPU transposes far faster than NumPy.
    sent = send(values.T if is_transposed else values, np.float32, device)
    with _turns:
        yield sent.T.contiguous() if is_transposed else sent


@np.errstate(over="ignore")  # A code for a missing value may be beyond float32, and is still one when infinite.
def send(array: np.ndarray, dtype: type, device: str) -> Array:
    """A contiguous array of this type on the device."""
    if device == "cpu":
        return np.ascontiguousarray(array, dtype)
    import torch

    is_cuda = device.startswith("cuda")
    staged = torch.empty(array.shape, dtype=getattr(torch, dtype.__name__), pin_memory=is_cuda)
    np.copyto(staged.numpy(), array, casting="unsafe")
    if not is_cuda:
        return staged
    with torch.cuda.stream(_stream(device, "in")):
        sent = staged.to(device)  # This waits for its own stream alone.
    sent.record_stream(torch.cuda.current_stream(device))  # Or the next copy could reuse it while it is being read.
    return sent


def fetch(array: Array) -> np.ndarray:
    """An array's values on the host."""
    torch = library_of(array)
    if torch is np or not array.is_cuda:
        return np.asarray(array)
    torch.cuda.current_stream(array.device).synchronize()
    with torch.cuda.stream(_stream(str(array.device), "out")):
        return torch.empty(array.shape, dtype=array.dtype, pin_memory=True).copy_(array).numpy()


@cache
def _stream(device: str, direction: str) -> Any:
    return sys.modules["torch"].cuda.Stream(device)

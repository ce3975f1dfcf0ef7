"""Moving batches to and from a GPU. On the CPU nothing is copied.

All arithmetic goes to one CUDA stream, so threads can share a model's tensors and one pool of memory. Copies have a
stream for each direction, and overlap with that arithmetic and with reading. They are asynchronous only from and to
pinned memory, whose blocks torch keeps and reuses.
"""

import threading
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

_CPU_ROWS, _GPU_ROWS = 32_768, 3 << 20
# While one batch waits for a value from the card, others keep it busy. More would only take memory.
_turns = threading.Semaphore(3)
# The card idles while the first batch is staged and the last is stored, so those are small. Edges, in whole batches.
_RAMP = (0, 0.125, 0.375, 0.75, 1.25, 2)
_CARD_BYTES_PER_ROW = 16_384  # Batches in flight then take about a quarter of the card.


def batches(count: int, device: torch.device) -> list[slice]:
    """The rows to work on at a time, of so many spectra."""
    step, ramp = _CPU_ROWS, [0]
    if device.type == "cuda":
        step = min(_GPU_ROWS, torch.cuda.get_device_properties(device).total_memory // _CARD_BYTES_PER_ROW)
        if count > 2 * _RAMP[-1] * step:
            ramp = [int(share * step) for share in _RAMP]
    edges = {*ramp, *range(ramp[-1], count - ramp[-1], step), *(count - edge for edge in ramp)}
    return [slice(*pair) for pair in pairwise(sorted(edges))]


def turn(device: torch.device) -> AbstractContextManager:
    """To be held for the arithmetic on a batch, but not for its copies."""
    return _turns if device.type == "cuda" else nullcontext()


def send(array: np.ndarray, dtype: torch.dtype, device: torch.device) -> Tensor:
    """A contiguous tensor on the device. On the CPU it may share the array's memory, so it must not be changed."""
    if array.ndim == 2 and array.T.flags.c_contiguous and not array.flags.c_contiguous:
        return send(array.T, dtype, device).T.contiguous()  # torch transposes faster than NumPy, and a GPU far faster.
    if device.type == "cpu" and array.flags.c_contiguous and array.flags.writeable and array.dtype == np.float32:
        return torch.from_numpy(array).to(dtype)
    staged = torch.empty(array.shape, dtype=dtype, pin_memory=device.type == "cuda")
    np.copyto(staged.numpy(), array, casting="unsafe")
    if device.type != "cuda":
        return staged.to(device)
    with torch.cuda.stream(_stream(device, "in")):
        sent = staged.to(device)  # This waits for its own stream alone.
    sent.record_stream(torch.cuda.current_stream(device))  # Or the next copy could reuse it while it is being read.
    return sent


def fetch(*tensors: Tensor) -> list[np.ndarray]:
    """The tensors' values on the host."""
    if tensors[0].is_cuda:
        device = tensors[0].device
        torch.cuda.current_stream(device).synchronize()
        with torch.cuda.stream(_stream(device, "out")):
            tensors = tuple(torch.empty(each.shape, dtype=each.dtype, pin_memory=True).copy_(each) for each in tensors)
    return [each.numpy() for each in tensors]


@cache
def _stream(device: torch.device, direction: str) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)

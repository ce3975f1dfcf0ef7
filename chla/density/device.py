"""Choosing where tensors live, and on how many threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from chla.errors import ChlaError


def resolve_device(name: str | torch.device = "auto") -> torch.device:
    """The device called `name`: 'cpu', 'cuda', 'cuda:N', or 'auto' for CUDA where there is one."""
    available = ["cpu"] + [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    has_cuda = torch.cuda.is_available()
    if name == "auto":
        return torch.device("cuda" if has_cuda else "cpu")
    if str(name) in available or (str(name) == "cuda" and has_cuda):
        return torch.device(name)
    raise ChlaError(f"Device '{name}' is not available. Use one of: {', '.join(['auto', *available])}.")


@contextmanager
def torch_on_one_thread() -> Iterator[None]:
    """Keep torch from starting threads of its own, which small tensors cannot use, beside ours."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)

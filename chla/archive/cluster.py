"""The workers of a dask.distributed cluster."""

import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import uuid4

from chla.archive.workers import R, S, T, Workers
from chla.errors import ChlaError, MachineError
from chla.parallel import at_most_threads
from chla.progress import without_bars
from chla.version import __version__

_CONNECT_SECONDS = 10
_own = threading.local()  # Outlines are not safe to share between a worker's threads, so each unpacks its own.


class ClusterWorkers(Workers):
    """`scheduler` is an address, a cluster or a client. Dask gives a lost worker's items to the others."""

    def __init__(self, scheduler: Any, work: Path) -> None:
        self._scheduler, self._work, self._opened = scheduler, work, ExitStack()

    def start(self, items: int) -> None:
        """They are running already."""

    def run(self, function: Callable[[S, T], R], shared: S, items: Sequence[T]) -> Iterator[tuple[T, R | None]]:
        from distributed import KilledWorker, as_completed

        if not items:
            return
        client, name, waiting = self._client, f"chla-{uuid4().hex}", {}
        try:
            # A task's result, unlike scattered data, is made again if every worker that had it is lost.
            setup = client.submit(bytes, pickle.dumps((function, shared)), key=f"{name}-setup")
            fixed = {"setup": setup, "name": name, "work": str(self._work), "version": __version__}
            futures = client.map(_call, [pickle.dumps(item) for item in items], key=name, **fixed)
            waiting = dict(zip(futures, items, strict=True))
            for future in as_completed(waiting, loop=client.loop):
                try:
                    result = future.result()
                except KilledWorker:
                    self.crashed, result = True, None
                future.release()
                yield waiting.pop(future), result
        except ChlaError:
            raise
        except Exception as error:
            raise MachineError(
                f"{self._scheduler}: the cluster failed ({error!r}). Check that its scheduler is running, and that "
                "it and the workers have this version of chla. A rerun continues where this one stopped."
            ) from error
        finally:
            for future in waiting:
                future.release()

    def close(self) -> None:
        self._opened.close()

    @cached_property
    def _client(self) -> Any:
        from distributed import Client

        if isinstance(self._scheduler, Client):
            return self._scheduler
        try:
            return self._opened.enter_context(Client(self._scheduler, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise MachineError(
                f"{self._scheduler}: no dask scheduler answers there ({error}). "
                "Give the address that `dask scheduler` prints, such as tcp://10.0.0.5:8786."
            ) from error


def _call(item: bytes, setup: bytes, name: str, work: str, version: str) -> object:
    if version != __version__:
        raise MachineError(f"A worker has chla {__version__}, and this machine {version}. Install the same on all.")
    if not Path(work).is_dir():
        raise MachineError(
            f"{Path(work).parents[2]}: a worker cannot see this folder. Put the scenes and --out on storage that "
            "every worker has at the same path."
        )
    if getattr(_own, "name", None) != name:
        (_own.function, _own.shared), _own.name = pickle.loads(setup), name
    with at_most_threads(1), without_bars():  # Dask starts a thread for each core that the worker was given.
        return _own.function(_own.shared, pickle.loads(item))

"""Who does a batch's work: this process, loky's processes beside it, or a dask cluster. Both are plain executors."""

import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack, closing
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from chla.errors import ChlaError, MachineError
from chla.files import checksum, writing_to
from chla.parallel import at_most_threads, core_count, rare_collections
from chla.progress import without_bars
from chla.scenes.search import StuckError
from chla.version import __version__

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

_CONNECT_SECONDS = 10
_CLUSTER_QUEUE = 1024  # Items that are sent ahead.
_BYTES_FOR_FRAMES = 3 << 30  # Of the machine's memory, for each process.
_BYTES_FOR_LAKES = 3 << 29
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_unpacked = threading.local()  # Outlines are not safe to share between a worker's threads, so each has its own.


class WorkerDiedError(Exception):
    """An item took its process down with it."""


#: What stands in place of the result of an item whose worker died, or got stuck.
Loss = WorkerDiedError | StuckError


class Workers:
    """Runs a function on many items: in this process or, once `start` was called, in others.

    Processes times threads is at most `cores`.

    Args:
        work: A folder that every worker can see.
        is_whole: Whether maps are of whole scenes, which take more memory.
        preload: A module that each process imports while it waits for work.
    """

    is_local = True

    def __init__(
        self, work: Path, cores: int | None = None, is_whole: bool = False, preload: str = "chla.archive.job"
    ) -> None:
        self._work = work
        self._preload = preload
        self._cores = min(cores or core_count(), core_count())
        self._room = cores or max(1, _memory() // (_BYTES_FOR_FRAMES if is_whole else _BYTES_FOR_LAKES))
        self._processes = 0
        self._executor: Any = None

    def start(self, items: int) -> None:
        """Use other processes from now on, for about this many items."""
        wanted = min(items, self._cores, self._room)
        if wanted > self._processes:
            self.close()
            self._processes = wanted
            self._ready_executor().submit(int)  # They then import while this process does.

    def run(self, function: Callable[[S, T], R], shared: S, items: Sequence[T]) -> Iterator[tuple[T, R | Loss]]:
        """Each item and its `function(shared, item)`, in any order. `shared` travels to each worker once."""
        waiting = deque(items)
        while waiting and not self._processes:
            item = waiting.popleft()
            yield item, self.run_here(function, shared, item)
        if waiting:
            threads = self._cores // min(self._processes, len(waiting))
            yield from self._results(self._sender(function, shared, threads), waiting, 2 * self._processes)

    def run_here(self, function: Callable[[S, T], R], shared: S, item: T) -> R | Loss:
        try:
            with at_most_threads(self._cores):
                return function(shared, item)
        except StuckError as error:
            self.start(self._cores)  # This process can read no more.
            return error

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)
        self._executor = None

    def _ready_executor(self) -> Executor:
        import loky  # Unlike multiprocessing, it does not run the caller's script again in each process.

        self._executor = self._executor or loky.ProcessPoolExecutor(
            self._processes, initializer=_prepare_process, initargs=(os.getpid(), self._preload), env=_ONE_THREAD
        )
        return self._executor

    def _sender(self, function: Callable[[S, T], R], shared: S, threads: int) -> Callable[[T], Future]:
        """A function that submits an item. What the items share is left in a file for the workers."""
        path = self._work / f"{uuid4().hex}.shared"
        with writing_to(self._work.parents[2]):
            path.write_bytes(pickle.dumps((function, shared, threads)))
        setup = (__version__, str(path), checksum(path))
        return lambda item: self._ready_executor().submit(_call, *setup, pickle.dumps(item))

    def _results(self, send: Callable[[T], Future], waiting: deque[T], at_once: int) -> Iterator[tuple[T, Any]]:
        running: dict[Future, T] = {}
        while waiting or running:
            try:
                while waiting and len(running) < at_once:
                    future = send(waiting[0])
                    running[future] = waiting.popleft()
                for future in wait(running, 0.5, FIRST_COMPLETED).done:  # A long wait can miss Ctrl-C.
                    result = self._result_of(future)
                    yield running.pop(future), result
                    if isinstance(result, StuckError):
                        self.close()
                        waiting.extendleft(running.values())
                        running.clear()
                        break
            except BrokenExecutor:
                # A death fails all that was running. Trying each item alone tells which, if any, is to blame.
                self.close()
                for item in running.values():
                    if at_once == 1:
                        yield item, WorkerDiedError()
                    else:
                        yield from self._results(send, deque([item]), at_once=1)
                running.clear()

    def _result_of(self, future: Future) -> Any:
        try:
            return future.result()
        except StuckError as error:
            return error


class ClusterWorkers(Workers):
    """`scheduler` is an address, a cluster or a client. Dask itself gives a lost worker's items to the others."""

    is_local = False

    def __init__(self, work: Path, scheduler: Any) -> None:
        super().__init__(work)
        self._scheduler = scheduler
        self._opened = ExitStack()

    def start(self, items: int) -> None:
        """They are running already."""

    def run(self, function: Callable[[S, T], R], shared: S, items: Sequence[T]) -> Iterator[tuple[T, R | Loss]]:
        try:
            # Dask starts a thread for each core that a worker was given.
            yield from self._results(self._sender(function, shared, threads=1), deque(items), _CLUSTER_QUEUE)
        except ChlaError:
            raise
        except Exception as error:
            raise MachineError(
                f"{self._scheduler}: the cluster failed ({error!r}). Check that its scheduler is running, and that "
                "it and the workers have this version of chla. A rerun continues where this one stopped."
            ) from error

    def close(self) -> None:
        self._opened.close()

    def _ready_executor(self) -> Executor:
        if not self._executor:
            self._executor = self._client().get_executor(pure=False)
            self._opened.callback(self._executor.shutdown, wait=False)
        return self._executor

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

    def _result_of(self, future: Future) -> Any:
        from distributed import KilledWorker

        try:
            return future.result()
        except KilledWorker:
            return WorkerDiedError()
        except StuckError as error:
            raise MachineError(f"{error} Then restart the cluster's workers, as one is stuck on it.") from error


def workers_for(scheduler: Any, cores: int | None, work: Path, is_whole: bool) -> closing[Workers]:
    if cores is not None and (cores < 1 or scheduler):
        raise ChlaError("--workers is a number of local cores, from 1. With --scheduler, leave it out.")
    return closing(ClusterWorkers(work, scheduler) if scheduler else Workers(work, cores, is_whole))


def _memory() -> int:
    """The machine's, in bytes. Windows does not say, and is taken for a laptop."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 16 << 30


def _prepare_process(parent: int, preload: str) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent or os.name == "nt":
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent deals with Ctrl-C.
    threading.Thread(target=end_with_parent, daemon=True).start()  # loky's workers would outlive a killed parent.
    with rare_collections():
        import_module(preload)


def _call(version: str, path: str, expected_checksum: str, item: bytes) -> object:
    """What a worker does with an item."""
    if version != __version__:
        raise MachineError(f"A worker has chla {__version__}, and this machine {version}. Install the same on all.")
    if getattr(_unpacked, "path", None) != path:
        if checksum(Path(path)) != expected_checksum:
            raise MachineError(
                f"{Path(path).parents[3]}: a worker cannot see this folder. Put the scenes and --out on storage that "
                "every worker has at the same path."
            )
        _unpacked.setup = pickle.loads(Path(path).read_bytes())
        _unpacked.path = path
    function, shared, threads = _unpacked.setup
    with at_most_threads(threads), without_bars():
        return function(shared, pickle.loads(item))

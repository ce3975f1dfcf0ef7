"""Who does a batch's work: this process, loky's processes beside it, or a dask cluster. Both are plain executors."""

import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from chla.errors import ChlaError, MachineError
from chla.files import checksum, writing_to
from chla.parallel import at_most_threads, core_count, tune_own_process
from chla.scenes.search import StuckError
from chla.version import __version__

T = TypeVar("T")

_CONNECT_SECONDS = 10
_CLUSTER_QUEUE = 1024  # Items that are sent ahead.
_BYTES_FOR_A_PROCESS = 3 << 29  # A whole frame takes about 1 GiB.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_unpacked = threading.local()  # Outlines are not safe to share between a worker's threads, so each has its own.


class Workers(ExitStack):
    """Runs a function on many items: in this process or, once `start` was called, in others, until it is closed.

    Processes times threads is at most `cores`. `work` is a folder that every worker can see.
    """

    def __init__(self, work: Path, cores: int | None = None) -> None:
        super().__init__()
        self._work = work
        self._asked = cores
        self._cores = min(cores or core_count(), core_count())
        self._processes = 0
        self._executor: Executor | None = None

    def expect(self, scenes: int, maps: int = 0, pixels: int = 0) -> None:
        """Start processes if they were asked for, or if this much work would repay the seconds that it takes."""
        seconds = 0.15 * scenes + 0.015 * maps + pixels / 3e6
        if scenes > 1 and self._asked != 1 and (self._asked or seconds > 5):
            self.start(scenes)

    def start(self, items: int) -> None:
        # Windows does not tell its memory, and is taken for a laptop.
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 16 << 30
        wanted = min(items, self._cores, self._asked or max(1, memory // _BYTES_FOR_A_PROCESS))
        if wanted > self._processes:
            self.close()
            self._processes = wanted
            for _ in range(wanted):
                self._submit(_load_libraries)

    def run(self, function: Callable[[Any, T], Any], shared: object, items: Sequence[T]) -> Iterator[tuple[T, Any]]:
        """Each item and its `function(shared, item)`, in any order. `shared` travels to each worker once.

        An item that kills its worker gives None, and one that blocks it for good gives a `StuckError`.
        """
        waiting = deque(items)
        while waiting and not self._processes:
            item = waiting.popleft()
            yield item, self.run_here(function, shared, item)
        if waiting:
            threads = self._cores // min(self._processes, len(waiting))
            yield from self._results(self._share(function, shared, threads), waiting, at_once=2 * self._processes)

    def run_here(self, function: Callable[[Any, T], Any], shared: object, item: T) -> Any:
        try:
            with at_most_threads(self._cores):
                return function(shared, item)
        except StuckError as error:
            self.start(self._cores)  # This process can read no more.
            return error

    def _submit(self, function: Callable, *arguments: object) -> Future:
        if not self._executor:
            self._executor = self._new_executor()
            self.callback(setattr, self, "_executor", None)
        return self._executor.submit(function, *arguments)

    def _new_executor(self) -> Executor:
        import loky  # Unlike multiprocessing, it does not run the caller's script again in each process.

        pool = loky.ProcessPoolExecutor(self._processes, initializer=_prepare, initargs=[os.getpid()], env=_ONE_THREAD)
        self.callback(pool.shutdown, kill_workers=True)
        return pool

    def _share(self, function: Callable, shared: object, threads: int) -> tuple[str, str, str]:
        """Leave what all items need in a file. Returns the first arguments of `_call`."""
        path = self._work / f"{uuid4().hex}.shared"
        with writing_to(self._work.parents[2]):
            path.write_bytes(pickle.dumps((function, shared, threads)))
        return __version__, str(path), checksum(path)

    def _results(self, shared: tuple, waiting: deque[T], at_once: int) -> Iterator[tuple[T, Any]]:
        running: dict[Future, T] = {}
        while waiting or running:
            try:
                while waiting and len(running) < at_once:
                    future = self._submit(_call, *shared, pickle.dumps(waiting[0]))
                    running[future] = waiting.popleft()
                for future in wait(running, 0.5, FIRST_COMPLETED).done:  # A long wait can miss Ctrl-C.
                    result = self._result_of(future)
                    yield running.pop(future), result
                    if isinstance(result, StuckError):  # New processes take over.
                        self.close()
                        waiting.extendleft(running.values())
                        running.clear()
                        break
            except BrokenExecutor:
                # A death fails all that was running. Trying each item alone tells which, if any, is to blame.
                self.close()
                for item in running.values():
                    if at_once == 1:
                        yield item, None
                    else:
                        yield from self._results(shared, deque([item]), at_once=1)
                running.clear()

    def _result_of(self, future: Future) -> Any:
        return future.exception() if isinstance(future.exception(), StuckError) else future.result()


class ClusterWorkers(Workers):
    """`scheduler` is an address, a cluster or a client. Dask itself gives a lost worker's items to the others."""

    def __init__(self, work: Path, scheduler: Any) -> None:
        super().__init__(work)
        self._scheduler = scheduler

    def start(self, items: int) -> None:
        """They are running already."""

    def run(self, function: Callable[[Any, T], Any], shared: object, items: Sequence[T]) -> Iterator[tuple[T, Any]]:
        try:
            # Dask starts a thread for each core that a worker was given.
            yield from self._results(self._share(function, shared, threads=1), deque(items), _CLUSTER_QUEUE)
        except StuckError as error:
            raise MachineError(f"{error} Then restart the cluster's workers, as one is stuck on it.") from error
        except ChlaError:
            raise
        except Exception as error:
            raise MachineError(
                f"{self._scheduler}: the cluster failed ({error!r}). Check that its scheduler is running, and that "
                "it and the workers have this version of chla. A rerun continues where this one stopped."
            ) from error

    def _new_executor(self) -> Executor:
        from distributed import Client

        client = self._scheduler
        try:
            if not isinstance(client, Client):
                client = self.enter_context(Client(client, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise MachineError(
                f"{self._scheduler}: no dask scheduler answers there ({error}). "
                "Give the address that `dask scheduler` prints, such as tcp://10.0.0.5:8786."
            ) from error
        executor = client.get_executor(pure=False)
        self.callback(executor.shutdown, wait=False)
        return executor

    def _result_of(self, future: Future) -> Any:
        from distributed import KilledWorker

        return None if isinstance(future.exception(), KilledWorker) else future.result()


def _prepare(parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent or os.name == "nt":
            time.sleep(0.2)
        os._exit(1)

    tune_own_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent deals with Ctrl-C.
    threading.Thread(target=end_with_parent, daemon=True).start()  # loky's workers would outlive a killed parent.


def _load_libraries() -> None:
    import_module("chla.archive.job")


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
    with at_most_threads(threads):
        return function(shared, pickle.loads(item))

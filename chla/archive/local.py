"""Workers on this machine. They are started only when the work is worth it, and listen on no port.

`multiprocessing`, and so dask's local cluster, would run the caller's script again in each process unless it
has a main guard. These are plain child processes that get their calls through a pipe, and end when it closes.
"""

import os
import pickle
import signal
import statistics
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from importlib import import_module
from typing import Any

import psutil

from chla.archive.workers import R, S, T, Workers
from chla.errors import ChlaError
from chla.parallel import at_most_threads, core_count, rare_collections
from chla.progress import without_bars

_WORTH_SECONDS = 12  # Of work left. A worker needs some three to start.
_BYTES_FOR_FRAMES, _BYTES_FOR_LAKES = 2 << 30, 1 << 30
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


class LocalWorkers(Workers):
    """Processes times threads is at most `cores`, and there are no more processes than free memory allows.

    Args:
        is_whole: Whether maps are of whole scenes, which take more memory.
        preload: A module that each process imports while it waits for work.
    """

    def __init__(self, cores: int | None, is_whole: bool, preload: str) -> None:
        self._preload, self._changing, self._is_closed = preload, threading.Lock(), False
        self._cores = min(cores or core_count(), core_count())
        room = psutil.virtual_memory().available // (_BYTES_FOR_FRAMES if is_whole else _BYTES_FOR_LAKES)
        self._limit, self._children = max(1, min(self._cores, room)), list[_Child]()

    def start(self, items: int) -> None:
        self._children += [_Child(self._preload) for _ in range(len(self._children), min(self._limit, items))]

    def run(self, function: Callable[[S, T], R], shared: S, items: Sequence[T]) -> Iterator[tuple[T, R | None]]:
        waiting, costs = deque(items), list[float]()
        while waiting and not self._children:
            item, before = waiting.popleft(), time.process_time()
            with at_most_threads(self._cores):
                result = function(shared, item)
            costs.append(time.process_time() - before)
            yield item, result
            is_long = sum(costs) > 1 and statistics.median_low(costs[-9:]) * len(waiting) > _WORTH_SECONDS
            if is_long and min(self._limit, len(waiting)) > 1:
                self.start(len(waiting))
        if waiting:
            self.start(len(waiting))
            threads = self._cores // min(len(self._children), len(waiting))
            yield from self._in_children(pickle.dumps((function, shared, threads)), waiting)

    def close(self) -> None:
        with self._changing:
            self._is_closed = True
            for child in self._children:
                child.stop()

    def _in_children(self, setup: bytes, waiting: deque) -> Iterator[tuple[Any, Any]]:
        pool, idle = ThreadPoolExecutor(len(self._children)), deque(range(len(self._children)))

        def call(item: object) -> object:  # A child never waits for the caller to deal with its last result.
            number = idle.popleft()
            try:
                return self._call(number, setup, item)
            finally:
                idle.append(number)

        try:
            items = {pool.submit(call, item): item for item in waiting}
            for future in as_completed(items):
                if isinstance(result := future.result(), ChlaError):
                    raise result
                self.crashed |= result is None
                yield items.pop(future), result
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _call(self, number: int, setup: bytes, item: object) -> object:
        for _ in range(2):  # The first death may have had nothing to do with the item.
            if (result := self._children[number].call(setup, item)) is not None:
                return result
            with self._changing:
                if self._is_closed:
                    break
                self._children[number].stop()
                self._children[number] = _Child(self._preload)
        return None


class _Child:
    def __init__(self, preload: str) -> None:
        code = f"import sys; sys.path[:] = {[*map(str, sys.path)]!a}; from {__name__} import serve; serve({preload!a})"
        self._process: Any = subprocess.Popen(
            [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | _ONE_THREAD
        )
        self._setup: bytes | None = None

    def call(self, setup: bytes, item: object) -> object:
        """The result, or the `ChlaError` that was raised, or None if the process died."""
        try:
            pickle.dump((None if setup is self._setup else setup, item), self._process.stdin)
            self._process.stdin.flush()
            self._setup = setup
            return pickle.load(self._process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            return None

    def stop(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError), self._process:  # Closes the pipes, and waits.
            pass


def serve(preload: str) -> None:
    """The life of a child process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent deals with Ctrl-C.
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What libraries print must stay out of the pipe.
    with rare_collections():
        import_module(preload)
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            setup, item = pickle.load(sys.stdin.buffer)
            if setup:
                function, shared, threads = pickle.loads(setup)
            try:
                with at_most_threads(threads), without_bars():
                    result = function(shared, item)
            except ChlaError as error:
                result = error
            pickle.dump(result, results)
            results.flush()
    os._exit(0)

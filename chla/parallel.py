"""Threads for array work, which releases the interpreter's lock, and a time limit for reads that never end."""

import ctypes
import gc
import os
import platform
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_WORTH_THREADS = 750_000  # Pixels.
_MAX_THREADS = 8  # Each thread holds a block of a scene, and more would only queue for the NetCDF library.
_SECONDS_TO_STOP = 5
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
# Options of glibc's mallopt.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8
_limit = ContextVar("limit", default=_MAX_THREADS)
_timed = threading.local()
_blas_lock = threading.Lock()


class TimeLimitError(Exception):
    """A call did not end in time. Python's TimeoutError is an OSError, and would pass for a fault of the disk."""


def core_count() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count() -> int:
    """The number of threads worth using."""
    return min(core_count(), _MAX_THREADS, _limit.get())


@contextmanager
def at_most_threads(count: int) -> Iterator[None]:
    """Limit the threads that this one starts, because other workers have the other cores."""
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep matrix products from starting threads of their own, which small ones cannot use, beside ours.

    The limit is the whole process's, so one thread holds it at a time. A second would take 1 for the user's own
    limit, and leave that behind.
    """
    if not _blas_lock.acquire(blocking=False):
        yield
        return
    try:
        with _libraries().limit(limits=1, user_api="blas"):
            yield
    finally:
        _blas_lock.release()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


class DaemonPool:
    """Like ThreadPoolExecutor, but Python can exit while one of its threads is stuck on a file."""

    def __init__(self, count: int) -> None:
        self._calls: SimpleQueue = SimpleQueue()
        self.threads = [threading.Thread(target=self._serve, daemon=True) for _ in range(count)]
        for thread in self.threads:
            thread.start()

    def submit(self, function: Callable[..., R], *arguments: Any) -> Future[R]:
        future: Future[R] = Future()
        self._calls.put((future, partial(copy_context().run, function, *arguments)))
        return future

    def close(self) -> None:
        for _ in self.threads:
            self._calls.put(None)

    def _serve(self) -> None:
        for future, call in iter(self._calls.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)
            del future, call  # An idle thread must not hold a block in memory.


def in_threads(function: Callable[[T], R], items: Sequence[T]) -> Generator[R, None, None]:
    """Like `map`, in order, on several threads. Only a few results wait in memory at a time."""
    threads = min(thread_count(), len(items))
    if threads <= 1:
        yield from map(function, items)
        return
    pool = DaemonPool(threads)
    waiting: deque[Future[R]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.close()
        wait([future for future in waiting if not future.cancel()])


def in_threads_if_large(function: Callable[[T], R], items: Sequence[T], pixels: int) -> list[R]:
    """Every result. For as few pixels as a lake has, threads would cost more than they save."""
    return list((in_threads if pixels > _WORTH_THREADS else map)(function, items))


def within_time(seconds: float, call: Callable[[], R]) -> R:
    """The result of a call, or else `TimeLimitError`. The call runs on another thread, so Ctrl-C always works."""
    # The thread is kept for the next call, as PROJ sets itself up anew in each.
    if not (getattr(_timed, "pool", None) and _timed.pool.threads[0].is_alive()):
        _timed.pool = DaemonPool(1)
    pool = _timed.pool
    deadline = time.monotonic() + seconds
    try:
        future = pool.submit(call)
        # A long wait can miss Ctrl-C, and on Windows always does.
        while not wait([future], min(seconds, 0.2)).done:
            if time.monotonic() > deadline:
                raise TimeLimitError
    except BaseException:
        _timed.pool = None
        pool.close()
        _stop(pool.threads[0], min(seconds, _SECONDS_TO_STOP))
        raise
    return future.result()


def _stop(thread: threading.Thread, seconds: float) -> None:
    """End a thread that is merely slow. One that is stuck in the system is left behind after these seconds."""
    deadline = time.monotonic() + seconds
    ident = thread.ident or 0
    while thread.is_alive() and time.monotonic() < deadline:
        frame = sys._current_frames().get(ident)
        # A thread that is stopped as it takes or gives back a lock would leave it taken for good.
        if frame and frame.f_code.co_name not in ("__enter__", "__exit__", "acquire", "release"):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(ident), ctypes.py_object(SystemExit))
            break
        time.sleep(0.01)
    thread.join(deadline - time.monotonic())


def tune_own_process() -> None:
    """For commands and workers, and never for a program that merely imports chla."""
    gc.set_threshold(50_000)  # The garbage collector's usual pace adds a fifth to the time of imports.
    if _GLIBC:
        # By default each thread hoards what it frees, 250 MB for a frame, and yet keeps asking the system for pages.
        # With fewer heaps than busy threads, though, memory would keep moving between the cores' caches.
        options = {_M_ARENA_MAX: thread_count(), _M_MMAP_THRESHOLD: 32 << 20, _M_TRIM_THRESHOLD: 256 << 20}
        for option, value in options.items():
            _GLIBC.mallopt(option, value)


def release_freed_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)

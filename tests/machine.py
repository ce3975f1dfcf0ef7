"""Waits and faults that end the same way on a quick machine and on a busy one."""

import sys
import threading
import time
from contextlib import contextmanager
from unittest import mock

import pytest

#: Seconds after which a test that would hang fails instead. No test that passes comes near it.
PATIENCE = 180


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def main_thread_waits():
    """Ctrl-C at any other moment may fall into a finaliser, where Python ignores it."""
    return sys._current_frames()[threading.main_thread().ident].f_code is threading.Condition.wait.__code__


@contextmanager
def nearly_full_disk(room):
    """No file can grow past so many bytes."""
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Python 3.11 would keep the cut-off bytecode of a module that is first imported here, and never import it again.
    with mock.patch.object(sys, "dont_write_bytecode", True):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)

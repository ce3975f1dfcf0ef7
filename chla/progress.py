"""Progress bars on standard error. They show only on a terminal, and vanish when done."""

from collections.abc import Iterable, Iterator
from multiprocessing import current_process
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

T = TypeVar("T")

_console = Console(stderr=True)
_columns: list = ["{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left"]
_bars = Progress(*_columns, console=_console, transient=True, speed_estimate_period=600)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items` while a bar advances and shows the time left. Bars of nested loops stack."""
    if not _console.is_terminal or current_process().name != "MainProcess":  # Workers share their parent's terminal.
        yield from items
        return
    _bars.start()
    task = _bars.add_task(escape(description))
    try:
        yield from _bars.track(items, total=total, task_id=task)
    finally:
        _bars.remove_task(task)
        if not _bars.tasks:
            _bars.stop()

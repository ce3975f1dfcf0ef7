"""A scene that never answers, as on a dead network drive, fails after a stated time and costs only itself."""

import stat
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from chla.errors import ChlaError, MachineError
from chla.parallel import TimeLimitError, within_time

R = TypeVar("R")

_SECONDS_TO_OPEN = 60
_PRODUCT_MEMBERS = (".nc", ".xml", ".img", ".hdr")


class StuckError(MachineError):
    """A read that never ended holds the NetCDF library, so this process can read no other scene."""


def read_in_time(subject: object, seconds: float, read: Callable[[], R]) -> R:
    """The result of `read`. If it takes longer than `seconds`, a `ChlaError` names `subject`."""
    try:
        return within_time(seconds, read)
    except TimeLimitError:
        message = _no_answer(subject, seconds)
    try:
        within_time(1, _take_netcdf_library)
    except TimeLimitError:
        raise StuckError(message) from None
    raise ChlaError(message)


def check_answers(product: Path, seconds: float) -> None:
    """Raise unless a product's files open. Trying that first keeps a dead file out of the NetCDF library."""
    seconds = min(seconds, _SECONDS_TO_OPEN)
    try:
        within_time(seconds, partial(_open_files, product))
    except TimeLimitError:
        raise ChlaError(_no_answer(product, seconds)) from None


def _open_files(product: Path) -> None:
    folder = product.with_suffix(".data") if product.suffix == ".dim" else product
    with suppress(OSError):  # The reader says what is wrong with a file that is missing or locked.
        files = [product]
        if folder.is_dir():
            files = [file for file in folder.iterdir() if file.suffix in _PRODUCT_MEMBERS and file.exists()]
        for file in files:
            mode = file.stat().st_mode
            if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
                raise ChlaError(f"{file}: is a pipe or a device, not a file. Copy or download the scene again.")
            file.open("rb").close()


def _take_netcdf_library() -> None:
    from chla.locks import NETCDF_LOCK  # It imports xarray, which a rerun with nothing new does without.

    with NETCDF_LOCK:
        pass


def _no_answer(subject: object, seconds: float) -> str:
    return (
        f"{subject}: gave no answer within {seconds:g} s. Check the drive that it is on. "
        "If that is only slow, raise --scene-timeout."
    )

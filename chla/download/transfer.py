"""Requests that outlast a service's faults, and files of which only the bytes that are read come over.

One request runs at a time, which is within every service's quota. No message quotes a request or an answer, as either
may hold a credential.
"""

import gc
import hashlib
import io
import logging
import re
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import h5py
import numpy as np
import requests

from chla.errors import ChlaError, MachineError
from chla.version import __version__

T = TypeVar("T")

FIRST_WAIT_S = 1.0  # It doubles with each attempt. Nominatim allows one request a second.
BLOCK_BYTES = 1 << 15
WHOLE_FILE_BYTES = 1 << 18  # A smaller file costs less in one request than in several.
_ATTEMPTS = 8
_LONGEST_WAIT_S = 3600
_SILENCE_S = 60
_CHUNK_CACHE_BYTES = 1 << 27  # Holds a band of a whole frame, so lakes that share a chunk unpack it once.


class Offer(NamedTuple):
    """A product in a catalogue. A file's address is `address` followed by its name. `size` is in bytes."""

    name: str
    address: str
    size: int


class UnansweredError(ChlaError):
    """A service failed every attempt."""


class RejectedError(ChlaError):
    """A service does not accept a request, and would not if it were made again."""


class TransientError(Exception):
    """A fault that may be over after `wait` seconds."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class Service:
    """A web service. `account_steps` tell a user how to get an account, if it needs one."""

    name: str
    account_steps: str
    sign: Callable[[requests.PreparedRequest], requests.PreparedRequest]

    def __init__(self) -> None:
        self.bytes_received = 0
        self._session = requests.Session()  # It drops credentials when it is redirected to another host.
        self._session.headers["User-Agent"] = f"chla/{__version__}"

    def get(self, address: str, **parameters: Any) -> requests.Response:
        """The answer to a request that needs no account."""
        return self.retrying(lambda: self._answer(address, params=parameters))

    def download(self, address: str, span: range | None = None) -> bytes:
        """The bytes of a file in `span`, or all of them if there is none or the server ignores it."""
        headers = {"Range": f"bytes={span.start}-{span.stop - 1}", "Accept-Encoding": "identity"} if span else {}
        content = self.retrying(lambda: self._answer(address, headers=headers, auth=self.sign)).content
        self.bytes_received += len(content)
        return content

    def refused(self, status: int) -> Exception:
        """The error for a signed request that was answered with 401 or 403."""
        return MachineError(f"{self.name} refuses the account (HTTP {status}). {self.account_steps}")

    def seconds_to_wait(self, response: requests.Response) -> float:
        """How long an answer asks to be left alone."""
        stated = response.headers.get("Retry-After", "")
        return int(stated) if stated.isdecimal() else 0

    def usable_keys(self, *keys: str) -> list[str]:
        if not all(re.fullmatch(r"\s*[!-~]+\s*", key) for key in keys):
            raise MachineError(f"{self.name} needs a free account, and chla found no usable keys. {self.account_steps}")
        return [key.strip() for key in keys]

    def retrying(self, call: Callable[[], T]) -> T:
        """The result of a call, which is made again after each passing fault."""
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                return call()
            except TransientError as error:
                fault, asked = str(error), error.wait
            except requests.RequestException as error:
                fault, asked = type(error).__name__, 0
            wait = max(asked, FIRST_WAIT_S * 2 ** (attempt - 1))
            if wait > _LONGEST_WAIT_S:
                raise MachineError(f"{self.name}: the quota is used up. Run again in {wait / 3600:.1f} hours.")
            if attempt < _ATTEMPTS:
                if wait > 10:
                    logging.getLogger("chla").warning("%s: %s. Trying again in %.0f s.", self.name, fault, wait)
                time.sleep(wait)
        raise UnansweredError(f"{self.name} failed {_ATTEMPTS} times ({fault}). Check the network, or run again later.")

    def _answer(self, address: str, **options: Any) -> requests.Response:
        response = self._session.get(address, timeout=_SILENCE_S, **options)
        status = response.status_code
        if status in (401, 403) and "auth" in options:
            raise self.refused(status)
        if status in (408, 429) or status >= 500:
            raise TransientError(f"HTTP {status}", self.seconds_to_wait(response))
        if not response.ok:
            raise RejectedError(f"{self.name} answered HTTP {status}. If that lasts, try a newer chla.")
        return response


class RemoteFile(io.RawIOBase):
    """A NetCDF file on a server. Each block of it is downloaded when it is first read, and then kept.

    A file that comes whole is checked against its MD5. Otherwise each compressed chunk has a checksum of its own.
    """

    def __init__(self, service: Service, address: str, size: int, md5: str) -> None:
        self._service = service
        self._address = address
        self._md5 = md5
        self._content = np.zeros(size, np.uint8)  # Memory is taken only where it is written to.
        self._has_block = np.zeros(-(-size // BLOCK_BYTES), bool)
        self._position = 0

    def extract(self, read: Callable[[h5py.File], T]) -> T:
        """What `read` takes from the open file. If the file proves damaged, it is downloaded anew."""

        def attempt() -> T:
            try:
                with h5py.File(self, rdcc_nbytes=_CHUNK_CACHE_BYTES) as file:
                    return read(file)
            except (OSError, KeyError, RuntimeError):  # All that HDF5 raises for a damaged file.
                self._has_block[:] = False
                raise TransientError("a file arrived damaged") from None

        # h5py holds its lock while we download. A thread that collected one of its objects would wait for that lock,
        # and we may be waiting for that thread.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return self._service.retrying(attempt)
        finally:
            if was_collecting:
                gc.enable()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, len(self._content))[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        size = len(self._content)
        wanted = range(size)[self._position : self._position + len(buffer)]
        first, last = (0, size) if size <= WHOLE_FILE_BYTES else (wanted.start, wanted.stop)
        blocks = np.arange(first // BLOCK_BYTES, -(-last // BLOCK_BYTES))
        missing = blocks[~self._has_block[blocks]]
        if len(missing):
            self._load(missing[0], missing[-1] + 1)
        memoryview(buffer).cast("B")[: len(wanted)] = self._content[wanted.start : wanted.stop].data
        self._position += len(wanted)
        return len(wanted)

    def _load(self, first_block: int, end_block: int) -> None:
        span = range(len(self._content))[first_block * BLOCK_BYTES : end_block * BLOCK_BYTES]
        content = self._service.download(self._address, span)
        if len(content) == len(self._content) and hashlib.md5(content, usedforsecurity=False).hexdigest() == self._md5:
            self._content[:] = memoryview(content)
            self._has_block[:] = True
        elif len(content) == len(span) < len(self._content):
            self._content[span.start : span.stop] = memoryview(content)
            self._has_block[first_block:end_block] = True
        else:
            raise OSError("wrong length or checksum")

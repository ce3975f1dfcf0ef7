"""Opening NetCDF files, on disk or in memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr
from xarray.backends import CachingFileManager, NetCDF4DataStore

from chla.errors import ChlaError
from chla.locks import NETCDF_LOCK
from chla.scenes.datasets import dataset_of
from chla.scenes.rasters import files_kept_open, lazy_variable
from chla.scenes.scene import NotASceneError

# Blocks follow the chunks, so that none is wanted twice. By default each variable would keep up to 64 MiB of them.
_CHUNK_CACHE_BYTES = 1 << 20


class NetcdfFile:
    """xarray's view of a file, which is closed between reads and names itself when one fails. Any thread may read.

    Args:
        path: Where the file is or, with `fetch`, what to call it.
        fetch: Gives the file's bytes, from a zip or a server. It is called once, when they are first needed.
    """

    def __init__(self, path: Path, fetch: Callable[[], bytes | memoryview] | None = None) -> None:
        self.path = path
        self._fetch = fetch
        self._content: bytes | memoryview | None = None
        self._store: Any = None
        self._stored: dict[str, xr.Variable] = {}

    def __reduce__(self) -> tuple:
        return NetcdfFile, (self.path, self._fetch)

    def dataset(self) -> xr.Dataset:
        """The variables of all groups, not decoded."""
        with self._opened():
            attrs = dict(self._store.get_attrs())
        variables = {name: self._lazy(name) for name in self._stored}
        try:
            return dataset_of(variables, attrs, source=str(self.path))
        except ValueError as error:
            raise NotASceneError(self.path, "has groups whose dimensions disagree") from error

    def variable(self, name: str, shape: tuple[int, ...] | None = None) -> xr.Variable:
        """One variable, not decoded. It must exist and, if `shape` is given, have that shape."""
        if not self._stored:
            with self._opened():
                pass
        if name not in self._stored:
            raise ChlaError(f"{self.path}: has no variable {name}. Download the whole product again.")
        if shape and self._stored[name].shape != shape:
            raise ChlaError(
                f"{self.path}: {name} has shape {self._stored[name].shape}, but the scene is {shape}. "
                "Files of different products may be mixed: download the product again."
            )
        return self._lazy(name)

    def _lazy(self, name: str) -> xr.Variable:
        stored = self._stored[name]
        attrs = stored.attrs
        if stored.dtype.kind == "f":  # Without a fill value of its own, one that was never written holds the library's.
            attrs = {"_FillValue": netCDF4.default_fillvals["f4"]} | attrs
        # An array may have one dimension twice, which xarray cannot index.
        names = [f"{axis}{'_' * stored.dims[:place].count(axis)}" for place, axis in enumerate(stored.dims)]
        sizes = dict(zip(names, stored.shape, strict=True))
        encoding = {"source": str(self.path), "preferred_chunks": stored.encoding.get("preferred_chunks", {})}
        return lazy_variable(partial(self._read, name), sizes, stored.dtype, attrs, encoding)

    def _read(self, name: str, *window: slice) -> np.ndarray:
        with self._opened():
            return self._stored[name][window].values

    @contextmanager
    def _opened(self) -> Iterator[None]:
        if not self._fetch:
            regular_file(self.path)
        elif self._content is None:
            self._content = self._fetch()
        try:
            with files_kept_open() as closers, NETCDF_LOCK, _small_chunk_cache():
                closers.callback(self._close)
                if not self._stored:
                    self._read_header()
                yield
        except (OSError, RuntimeError, AttributeError, ValueError) as error:
            raise ChlaError(
                f"{self.path}: cannot be read as NetCDF ({getattr(error, 'strerror', None) or error}). "
                "It may be cut off or damaged: download or export it again."
            ) from error

    def _read_header(self) -> None:
        opener = partial(netCDF4.Dataset, self.path.name if self._fetch else self.path, memory=self._content)
        # xarray's own locking does not cover reading a header, so `_opened` holds the lock instead.
        self._store = NetCDF4DataStore(CachingFileManager(opener), lock=False)
        groups = [self._store.get_child_store(name) for name in self._store.ds.groups]
        stored = {}
        for group in [*groups, self._store]:
            stored.update(group.get_variables())
        self._stored = stored

    def _close(self) -> None:
        if self._store:
            with NETCDF_LOCK:
                self._store.close()


def regular_file(path: Path) -> Path:
    """`path`, unless it is missing, or is something that might never answer, such as a pipe."""
    if not path.is_file():
        cause = "is not a regular file" if path.exists() else "is missing"
        raise ChlaError(f"{path}: {cause}. Download or unpack the product again.")
    return path


@contextmanager
def _small_chunk_cache() -> Iterator[None]:
    usual = netCDF4.get_chunk_cache()
    netCDF4.set_chunk_cache(_CHUNK_CACHE_BYTES)
    try:
        yield
    finally:
        netCDF4.set_chunk_cache(*usual)

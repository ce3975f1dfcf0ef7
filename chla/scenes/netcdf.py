"""Opening NetCDF files, on disk or in memory, as lazy xarray variables.

`xarray.open_dataset` keeps files open, and takes half as long again over the many files of a small scene
(`benchmarks.readers`).
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

import netCDF4
import numpy as np
import xarray as xr
from xarray.backends.netCDF4_ import NETCDF4_PYTHON_LOCK

from chla.errors import ChlaError
from chla.scenes.datasets import dataset_of
from chla.scenes.rasters import files_kept_open, lazy_variable
from chla.scenes.scene import NotASceneError

NETCDF_LOCK = NETCDF4_PYTHON_LOCK


class NetcdfFile:
    """A file that is closed between reads, and names itself when one fails. Any thread may read from it.

    Args:
        path: Where the file is or, with `fetch`, what to call it.
        fetch: Gives the file's bytes, from a zip or a server. They are kept; a view of mapped memory is not.
    """

    def __init__(self, path: Path, fetch: Callable[[], bytes | memoryview] | None = None) -> None:
        self.path = path
        self._fetch = fetch
        self._content: bytes | None = None
        self._handle: netCDF4.Dataset | None = None

    def __reduce__(self) -> tuple:
        return NetcdfFile, (self.path, self._fetch)

    @cached_property
    def dataset(self) -> xr.Dataset:
        """The variables of all groups, not decoded."""
        with self._opened() as file:
            attrs = vars(file)
            groups = [*file.groups.values(), file]
            arrays = [stored for group in groups for stored in group.variables.values()]
            variables = {stored.name: self._lazy(stored) for stored in arrays if isinstance(stored.dtype, np.dtype)}
        try:
            return dataset_of(variables, attrs, source=str(self.path))
        except ValueError as error:
            raise NotASceneError(self.path, "has groups whose dimensions disagree") from error

    def _lazy(self, stored: netCDF4.Variable) -> xr.Variable:
        attrs = vars(stored)
        if stored.dtype.kind == "f":  # Without a fill value of its own, one that was never written holds the library's.
            attrs.setdefault("_FillValue", netCDF4.default_fillvals["f4"])
        # An array may have one dimension twice, which xarray cannot index.
        stated = stored.dimensions
        dimensions = [name + "_" * stated[:place].count(name) for place, name in enumerate(stated)]
        chunking = stored.chunking()
        chunks = dict(zip(dimensions, chunking, strict=True)) if isinstance(chunking, list) else {}
        read = partial(self._read, f"{stored.group().path}/{stored.name}".lstrip("/"))
        sizes = dict(zip(dimensions, stored.shape, strict=True))
        return lazy_variable(read, sizes, stored.dtype, attrs, {"source": str(self.path), "preferred_chunks": chunks})

    def _read(self, address: str, *window: slice) -> np.ndarray:
        with self._opened() as file:
            stored = file[address]
            stored.set_auto_maskandscale(False)
            if isinstance(stored.chunking(), list):  # Blocks follow the chunks, so keeping any would only take memory.
                stored.set_var_chunk_cache(size=1)
            return stored[window or ...]

    @contextmanager
    def _opened(self) -> Iterator[netCDF4.Dataset]:
        content = self._content or (self._fetch() if self._fetch else None)
        if isinstance(content, bytes):
            self._content = content
        try:
            with files_kept_open() as closers, NETCDF_LOCK:
                if self._handle is None:
                    name = self.path.name if self._fetch else regular_file(self.path)
                    self._handle = netCDF4.Dataset(name, memory=content)
                    closers.callback(self._close)
                yield self._handle
        except (OSError, RuntimeError, AttributeError, UnicodeError) as error:
            raise ChlaError(
                f"{self.path}: cannot be read as NetCDF ({getattr(error, 'strerror', None) or error}). "
                "It may be cut off or damaged: download or export it again."
            ) from error

    def _close(self) -> None:
        with NETCDF_LOCK:
            if self._handle is not None:
                self._handle.close()
            self._handle = None


def regular_file(path: Path) -> Path:
    """`path`, unless it is missing, or is something that might never answer, such as a pipe."""
    if not path.is_file():
        cause = "is not a regular file" if path.exists() else "is missing"
        raise ChlaError(f"{path}: {cause}. Download or unpack the product again.")
    return path


# xarray's own lock, so that a user's `to_netcdf` of a lazy scene waits for chla's reads too.

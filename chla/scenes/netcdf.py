"""Opening NetCDF files, on disk or in memory, as lazy arrays.

`xarray.open_dataset` keeps files open, and takes half as long again over the many files of a small scene. Large chunks
are unpacked here, on any core, and faster than by the NetCDF library. `benchmarks.readers` shows both.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO, Literal

import deflate
import netCDF4
import numpy as np
from xarray.backends.netCDF4_ import NETCDF4_PYTHON_LOCK

from chla.errors import ChlaError
from chla.parallel import in_threads_if_large
from chla.scenes.datasets import RawDataset
from chla.scenes.rasters import RawArray, Window, files_kept_open, tiles
from chla.scenes.search import regular_file

#: NetCDF and HDF5 crash when two threads are inside. The lock is xarray's, so that a user's `to_netcdf` waits too.
NETCDF_LOCK = NETCDF4_PYTHON_LOCK
_LARGE_CHUNK = 1 << 17  # Values.
_READ_ERRORS = (OSError, RuntimeError, AttributeError, KeyError, ValueError)


class NetcdfFile:
    """A file that is closed between reads, and names itself when one fails. Any thread may read from it.

    Args:
        path: Where the file is or, with `fetch`, what to call it.
        fetch: Gives the file's bytes from a zip. They are kept; a view of mapped memory is not.
    """

    def __init__(self, path: Path, fetch: Callable[[], bytes | memoryview] | None = None) -> None:
        self.path = path
        self._fetch = fetch
        self._kept: bytes | None = None
        self._handle: netCDF4.Dataset | None = None

    def __reduce__(self) -> tuple:
        return NetcdfFile, (self.path, self._fetch)

    @cached_property
    def dataset(self) -> RawDataset:
        """The variables of all groups."""
        with self._opened() as file:
            variables = [each for group in [*file.groups.values(), file] for each in group.variables.values()]
            arrays = {each.name: self._raw(each) for each in variables if isinstance(each.dtype, np.dtype)}
            return RawDataset(self.path, arrays, vars(file))

    def _raw(self, variable: netCDF4.Variable) -> RawArray:
        attrs = vars(variable)
        if variable.dtype.kind == "f":  # Without a fill value of its own, what was never written holds the library's.
            attrs.setdefault("_FillValue", netCDF4.default_fillvals["f4"])
        chunking = variable.chunking()
        chunks = tuple(chunking) if isinstance(chunking, list) else ()
        address = f"{variable.group().path}/{variable.name}".lstrip("/")
        has_large_chunks = len(chunks) == 2 and math.prod(chunks) >= _LARGE_CHUNK
        read = partial(self._inflate, address, variable.shape) if has_large_chunks else partial(self._read, address)
        return RawArray(read, variable.shape, variable.dtype, attrs, variable.dimensions, chunks)

    def _read(self, address: str, window: tuple[slice, ...]) -> np.ndarray:
        with self._opened() as file:
            variable = file[address]
            variable.set_auto_maskandscale(False)
            if variable.size > _LARGE_CHUNK and isinstance(variable.chunking(), list):
                variable.set_var_chunk_cache(size=1)  # Blocks follow the chunks, so keeping any would only take memory.
            return variable[tuple(window) or ...]

    def _inflate(self, address: str, shape: tuple[int, ...], window: Window) -> np.ndarray:
        """Like `_read`, only faster. The NetCDF library has the last word on all that is unusual, or fails here."""
        import pyarrow  # Small scenes do without it.

        content = self._content()
        source = memoryview(content) if content else regular_file(self.path)
        with suppress(*_READ_ERRORS, deflate.DeflateError):
            # Given a stream, h5py takes no lock on a file that the NetCDF library may have open.
            with pyarrow.input_stream(source, compression=None) as stream, NETCDF_LOCK:
                chunks = _DeflatedChunks(stream, address, shape, window.grown(0, shape))
            return chunks.inflated()
        return self._read(address, window)

    def _content(self) -> bytes | memoryview | None:
        content = self._kept or (self._fetch() if self._fetch else None)
        if isinstance(content, bytes):
            self._kept = content
        return content

    @contextmanager
    def _opened(self) -> Iterator[netCDF4.Dataset]:
        content = self._content()
        try:
            with files_kept_open() as closers, NETCDF_LOCK:
                if self._handle is None:
                    name = self.path.name if self._fetch else regular_file(self.path)
                    self._handle = netCDF4.Dataset(name, memory=content)
                    closers.callback(self._close)
                yield self._handle
        except _READ_ERRORS as error:
            raise ChlaError(
                f"{self.path}: cannot be read as NetCDF ({getattr(error, 'strerror', None) or error}). "
                "It may be cut off or damaged: download or export it again."
            ) from error

    def _close(self) -> None:
        with NETCDF_LOCK:
            if self._handle is not None:
                self._handle.close()
            self._handle = None


class _DeflatedChunks:
    """The chunks under a window of a raster, as they are stored. Raises unless all are there and plainly deflated."""

    def __init__(self, stream: BinaryIO, address: str, shape: tuple[int, ...], window: Window) -> None:
        import h5py  # It may share its HDF5 library with NetCDF, so even this needs the lock.

        with h5py.File(stream) as file:
            array = file[address]
            storage = array.id.get_create_plist()
            filters = [storage.get_filter(index)[0] for index in range(storage.get_nfilters())]
            self._is_shuffled = filters == [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]
            if array.shape != shape or not (self._is_shuffled or filters == [h5py.h5z.FILTER_DEFLATE]):
                raise ValueError("stored in another way")
            self._window = window
            self._dtype = array.dtype
            self._chunk_shape = array.chunks
            self._chunks = []
            for place in filter(window.overlap, tiles(shape, array.chunks)):
                skipped_filters, compressed = array.id.read_direct_chunk((place.rows.start, place.columns.start))
                if skipped_filters:
                    raise ValueError("a chunk is stored in another way")
                self._chunks.append((place, compressed))

    def inflated(self) -> np.ndarray:
        """The values in the window. It needs no lock."""
        window = self._window
        values = np.empty(window.shape, self._dtype)
        by_byte = values.view(np.uint8).reshape(*window.shape, values.itemsize)
        # A shuffled chunk has the first bytes of all its values, then all their second bytes, and so on.
        order: Literal["C", "F"] = "C" if self._is_shuffled else "F"

        def inflate(chunk: tuple[Window, bytes]) -> None:
            place, compressed = chunk
            shared = window.overlap(place) or window
            content = deflate.zlib_decompress(compressed, math.prod(self._chunk_shape) * values.itemsize)
            planes = np.frombuffer(content, np.uint8).reshape((values.itemsize, -1), order=order)
            for byte, plane in enumerate(planes):
                by_byte[*shared.within(window), byte] = plane.reshape(self._chunk_shape)[shared.within(place)]

        in_threads_if_large(inflate, self._chunks, values.size)
        return values

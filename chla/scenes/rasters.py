"""Lazy xarray variables that read only the window that is asked for, and their physical values."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike
from xarray.backends import BackendArray
from xarray.core import indexing

from chla.parallel import in_threads_if_large

#: Gives the values at a slice of rows and a slice of columns.
Raster = Callable[[slice, slice], np.ndarray]
#: Fills an array of shape (bands, rows, columns) with some bands, at a slice of rows and a slice of columns.
Stack = Callable[[Sequence[int], slice, slice, np.ndarray], None]

_STRIP_VALUES = 1 << 16  # Decoding makes several passes, which are far quicker over what the CPU's cache holds.
_MAX_MARGINS = 32
_this_thread = threading.local()


def lazy_variable(
    read: Callable[..., np.ndarray],
    sizes: Mapping[str, int],
    dtype: DTypeLike,
    attrs: Mapping[str, Any] | None = None,
    encoding: Mapping[str, Any] | None = None,
    bands: Sequence[int] = (),
) -> xr.Variable:
    """A variable whose values come from `read`, which takes a slice for each dimension.

    Args:
        bands: Labels of the first dimension. If there are any, `read` takes those that are wanted instead of a slice.
    """
    array = _LazyArray(read, tuple(sizes.values()), np.dtype(dtype), bands)
    return xr.Variable(tuple(sizes), indexing.LazilyIndexedArray(array), attrs, encoding)


class _LazyArray(BackendArray):
    def __init__(self, read: Callable[..., np.ndarray], shape: tuple[int, ...], dtype: np.dtype, bands: Sequence[int]):
        self.read = read
        self.shape = shape
        self.dtype = dtype
        self.bands = bands

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._select)

    def _select(self, key: tuple) -> np.ndarray:
        if not self.bands and all(isinstance(part, slice) and part.step in (None, 1) for part in key):
            window = [slice(*part.indices(size)[:2]) for part, size in zip(key, self.shape, strict=True)]
            if all(part.start < part.stop for part in window):  # The usual case, which needs no indices.
                return np.asarray(self.read(*window), self.dtype)
        places = [np.atleast_1d(np.arange(size)[part]) for size, part in zip(self.shape, key, strict=True)]
        shape = [len(along) for along, part in zip(places, key, strict=True) if not isinstance(part, int | np.integer)]
        if 0 in shape:
            return np.empty(shape, self.dtype)
        spans: list[Any] = [slice(int(along.min()), int(along.max()) + 1) for along in places]
        if self.bands:
            spans[0] = [self.bands[place] for place in places[0]]
        values = np.asarray(self.read(*spans), self.dtype)
        for axis, along in enumerate(places):
            if isinstance(spans[axis], slice) and (along[1:] - along[:-1] != 1).any():
                values = values.take(along - spans[axis].start, axis)
        return values.reshape(shape)


class StackReader:
    """Reads windows of a stack, and spares neighbouring windows from reading what they share.

    Blocks that are screened overlap a little. Without the margins that are kept here, each would have to unpack all the
    file's chunks around its own.

    Args:
        overlap: The rows, or columns, that one block shares with the next. With 0 nothing is kept.
    """

    def __init__(self, stack: Stack, dtype: DTypeLike, overlap: int) -> None:
        self._stack = stack
        self._dtype = dtype
        self._overlap = overlap
        self._margins: dict[tuple, np.ndarray] = {}

    def __call__(self, bands: Sequence[int], rows: slice, columns: slice) -> np.ndarray:
        values = np.empty((len(bands), rows.stop - rows.start, columns.stop - columns.start), self._dtype)
        overlap = self._overlap
        if not 0 < overlap < min(values.shape[1:]):
            self._stack(bands, rows, columns, values)
            return values

        top = left = 0
        across = ("rows", *bands, columns.start, columns.stop)
        down = ("columns", *bands, rows.start, rows.stop)
        if (margin := self._margins.pop((across, rows.start), None)) is not None:
            values[:, :overlap] = margin
            top = overlap
        if (margin := self._margins.pop((down, columns.start), None)) is not None:
            values[:, :, :overlap] = margin
            left = overlap
        new_rows = slice(rows.start + top, rows.stop)
        new_columns = slice(columns.start + left, columns.stop)
        self._stack(bands, new_rows, new_columns, values[:, top:, left:])

        if len(self._margins) > _MAX_MARGINS:
            self._margins.clear()
        self._margins[across, rows.stop - overlap] = values[:, -overlap:].copy()
        self._margins[down, columns.stop - overlap] = values[:, :, -overlap:].copy()
        return values

    @classmethod
    def of_raster(cls, raster: Raster, dtype: DTypeLike, overlap: int) -> Raster:
        return cls(partial(_fill_with, raster), dtype, overlap)._only_layer if overlap else raster

    def _only_layer(self, rows: slice, columns: slice) -> np.ndarray:
        return self([0], rows, columns)[0]


def _fill_with(raster: Raster, _: Sequence[int], rows: slice, columns: slice, out: np.ndarray) -> None:
    out[0] = raster(rows, columns)


class Interleaved:
    """Layers that are stored together, so that reading one costs as much as all. Each thread keeps its last window.

    Args:
        read: Gives all layers, shape (layers, rows, columns).
    """

    def __init__(self, read: Raster) -> None:
        self._read = read
        self._last = threading.local()

    def __reduce__(self) -> tuple:
        return Interleaved, (self._read,)

    def layer(self, index: int, rows: slice, columns: slice) -> np.ndarray:
        window = (rows, columns)
        held = getattr(self._last, "window", None)
        if not held or any(new.start < old.start or new.stop > old.stop for new, old in zip(window, held, strict=True)):
            self._last.values = self._read(rows, columns)
            self._last.window = held = window
        inside = [slice(new.start - old.start, new.stop - old.start) for new, old in zip(window, held, strict=True)]
        return self._last.values[index, *inside]


@contextmanager
def files_kept_open() -> Iterator[ExitStack]:
    """Files that this thread opens stay open until the outermost such block ends. No handle outlives it."""
    if closers := getattr(_this_thread, "closers", None):
        yield closers
        return
    with ExitStack() as closers:
        _this_thread.closers = closers
        try:
            yield closers
        finally:
            _this_thread.closers = None


def number(variable: xr.Variable, *names: str) -> float | None:
    """The first of these attributes that is a number."""
    for name in names:
        try:
            return float(np.asarray(variable.attrs[name]).item())
        except (KeyError, TypeError, ValueError):
            continue
    return None


def chunk_shape(variable: xr.Variable) -> tuple[int, ...]:
    """What is unpacked at once. A variable that does not say is taken to be stored row by row."""
    if variable.chunks:
        return tuple(max(sizes) for sizes in variable.chunks)
    stated = variable.encoding.get("preferred_chunks", {})
    by_row = (1, *variable.shape[1:])
    return tuple(stated.get(name, size) for name, size in zip(variable.dims, by_row, strict=True))


def decoded(variable: xr.Variable, *window: Any, factor: float = 1.0, out: np.ndarray | None = None) -> np.ndarray:
    """Physical values times `factor`, as float32 with NaN for fill. No window means all of them.

    Unlike xarray's decoding it makes no float64 copies, which `benchmarks.readers` shows to matter.
    """
    with files_kept_open():
        if open_stored := variable.encoding.get("open_stored"):  # Its file is not opened until it is read.
            variable = open_stored()
        stored = variable[window].values
    if out is None:
        out = np.empty(stored.shape, np.float32)
    scale = (number(variable, "scale_factor") or 1) * factor
    offset = (number(variable, "add_offset") or 0) * factor
    stated_fills = [number(variable, "_FillValue"), number(variable, "missing_value")]
    fills = {fill for fill in stated_fills if fill is not None and not math.isnan(fill)}
    native = stored.dtype.newbyteorder("=")
    is_unsigned = native.kind == "i" and str(variable.attrs.get("_Unsigned")).lower() == "true"
    meant = np.dtype(f"u{native.itemsize}") if is_unsigned else native
    # float32 holds a 16-bit integer exactly, but would round a 32-bit one before it is scaled.
    working = np.promote_types(native, np.float32)
    height = max(1, _STRIP_VALUES // max(1, math.prod(stored.shape[1:])))
    with np.errstate(over="ignore"):  # A fill value may lie beyond float32.
        for top in range(0, len(stored), height):
            strip = stored[top : top + height]
            result = out[top : top + height]
            if native == np.float32:  # Swapping bytes straight into the result saves a copy.
                result[...] = strip
                strip = result
            strip = strip.astype(native, copy=False)
            gaps = [_is_fill(strip, fill) for fill in fills]
            if scale != 1 or strip is not result:
                np.multiply(strip.view(meant), scale, out=result, dtype=working)
            if offset:
                result += offset
            for where in gaps:
                np.copyto(result, np.nan, where=where)
    return out


def _is_fill(stored: np.ndarray, fill: float) -> np.ndarray:
    if stored.dtype.kind != "f":
        return stored == (int(fill) if fill.is_integer() else fill)
    # A nodata value at the end of float32's range is often written with too few digits to equal the pixels.
    return stored < -1e38 if fill < -1e38 else stored == fill


def decode_bands(
    variables: Mapping[int, xr.Variable], factor: float, bands: Sequence[int], rows: slice, columns: slice, out: Any
) -> None:
    """A `Stack` of the physical values of some variables, times `factor`."""

    def decode_layer(layer: int) -> None:
        decoded(variables[bands[layer]], rows, columns, factor=factor, out=out[layer])

    # With a file for each band, one thread unzips or scales while another has the NetCDF library.
    files = {variables[band].encoding.get("source") for band in bands}
    with files_kept_open():
        in_threads_if_large(decode_layer, range(len(bands)), out[0].size if len(files) > 1 else 0)

"""Windows of rasters, lazy xarray variables that read only the window that is asked for, and their physical values."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike
from xarray.backends import BackendArray
from xarray.core import indexing

from chla.parallel import in_threads_if_large


class Window(NamedTuple):
    """A rectangle of a raster. It indexes an array of shape (rows, columns) directly."""

    rows: slice
    columns: slice

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.stop - self.rows.start, self.columns.stop - self.columns.start

    def grown(self, pixels: int, shape: tuple[int, ...]) -> "Window":
        """With a margin on every side, as far as a raster of this shape reaches."""
        rows = slice(max(self.rows.start - pixels, 0), min(self.rows.stop + pixels, shape[0]))
        columns = slice(max(self.columns.start - pixels, 0), min(self.columns.stop + pixels, shape[1]))
        return Window(rows, columns)

    def moved(self, down: int, right: int) -> "Window":
        rows, columns = self
        return Window(slice(rows.start + down, rows.stop + down), slice(columns.start + right, columns.stop + right))

    def within(self, outer: "Window") -> "Window":
        """The same pixels, counted from the corner of a window around them."""
        return self.moved(-outer.rows.start, -outer.columns.start)

    def overlap(self, other: "Window") -> "Window | None":
        rows = slice(max(self.rows.start, other.rows.start), min(self.rows.stop, other.rows.stop))
        columns = slice(max(self.columns.start, other.columns.start), min(self.columns.stop, other.columns.stop))
        return Window(rows, columns) if rows.start < rows.stop and columns.start < columns.stop else None


#: Gives the values in a window.
Raster = Callable[[Window], np.ndarray]


def tiles(shape: tuple[int, ...], tile: tuple[int, ...], shift: int = 0) -> list[Window]:
    """Windows that cover a raster, row by row. With `shift`, the edges between them come so many pixels sooner."""
    spans = []
    for size, step in zip(shape, tile, strict=True):
        inner_edges = [edge - shift for edge in range(step, size, step) if edge > shift]
        spans.append([slice(start, stop) for start, stop in pairwise([0, *inner_edges, size]) if stop])
    return [Window(rows, columns) for rows in spans[0] for columns in spans[1]]


def lazy_variable(
    read: Callable[..., np.ndarray],
    sizes: Mapping[Any, int],
    dtype: DTypeLike,
    attrs: Mapping[Any, Any] | None = None,
    bands: Sequence[int] = (),
    **encoding: Any,
) -> xr.Variable:
    """A variable whose values come from `read`, which takes a `Window`, or else a tuple of a slice for each dimension.

    Args:
        bands: Labels of the first dimension. If there are any, `read` takes those that are wanted, and then a `Window`.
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
        wanted = [np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)]
        shape = [indices.size for indices in wanted if indices.ndim]
        if 0 in shape:
            return np.empty(shape, self.dtype)
        spans = tuple(slice(int(indices.min()), int(indices.max()) + 1) for indices in wanted)
        if self.bands:
            values = self.read([self.bands[index] for index in wanted[0].flat], Window(*spans[1:]))
        else:
            values = self.read(Window(*spans) if len(spans) == 2 else spans)
        for axis in range(1 if self.bands else 0, len(spans)):
            indices = wanted[axis].ravel()
            if (indices[1:] - indices[:-1] != 1).any():
                values = values.take(indices - spans[axis].start, axis)
        return np.asarray(values, self.dtype).reshape(shape)


class BlockCache:
    """The stored values of one block of a scene's files, unpacked once for all the threads that read tiles of it.

    Args:
        overlap: How far tiles reach back into earlier blocks. So many of their last rows and columns are kept too.
    """

    def __init__(self, overlap: int) -> None:
        self._overlap = overlap
        self._block = Window(slice(0, 0), slice(0, 0))
        self._values: dict[int, np.ndarray] = {}  # By the `id` of what they were read from, as are the next two.
        self._edges: dict[int, list[tuple[Window, np.ndarray]]] = defaultdict(list)
        self._locks: dict[int, threading.Lock] = defaultdict(threading.Lock)

    def move_to(self, block: Window) -> None:
        rows, columns = self._block
        last_rows = slice(max(rows.stop - self._overlap, rows.start), rows.stop)
        last_columns = slice(max(columns.stop - self._overlap, columns.start), columns.stop)
        for edge in (Window(last_rows, columns), Window(slice(rows.start, last_rows.start), last_columns)):
            for key, values in self._values.items():
                self._edges[key].append((edge, values[..., *edge.within(self._block)].copy()))
        self._block = block
        self._values = {}

    def unpack(self, owner: object, raster: Raster, wait: bool = True) -> None:
        """Without `wait`, what another thread is unpacking is left to it."""
        lock = self._locks[id(owner)]
        if wait or not lock.locked():
            with lock:
                if id(owner) not in self._values:
                    self._values[id(owner)] = raster(self._block)

    def read(self, owner: object, raster: Raster, window: Window) -> np.ndarray:
        self.unpack(owner, raster)
        whole = self._values[id(owner)]
        if window == self._block:
            return whole
        values = np.empty((*whole.shape[:-2], *window.shape), whole.dtype)
        missing = math.prod(window.shape)
        for place, held in [(self._block, whole), *self._edges[id(owner)]]:
            if shared := window.overlap(place):
                values[..., *shared.within(window)] = held[..., *shared.within(place)]
                missing -= math.prod(shared.shape)
        return raster(window) if missing else values


#: The cache through which this thread reads stored values, if any.
block_cache: ContextVar[BlockCache | None] = ContextVar("block_cache", default=None)
_open_files: ContextVar[ExitStack | None] = ContextVar("open_files", default=None)


@contextmanager
def files_kept_open() -> Iterator[ExitStack]:
    """Files that are opened inside stay open until the outermost such block ends. No handle outlives it."""
    with ExitStack() as stack:
        if _open_files.get() is None:
            stack.callback(_open_files.reset, _open_files.set(stack))
        yield _open_files.get() or stack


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

    def layer(self, index: int, window: Window) -> np.ndarray:
        if cache := block_cache.get():
            return cache.read(self, self._read, window)[index]
        last = self._last
        if not hasattr(last, "window") or window.overlap(last.window) != window:
            last.values = self._read(window)
            last.window = window
        return last.values[index, *window.within(last.window)]


def number(variable: xr.Variable, *names: str) -> float | None:
    """The first of these attributes that is a number."""
    for name in filter(variable.attrs.__contains__, names):
        try:
            return float(np.asarray(variable.attrs[name]).item())
        except (TypeError, ValueError):
            continue
    return None


def _opened(variable: xr.Variable) -> xr.Variable:
    """A band with a file of its own is only a stand-in, so that the file is not opened until it is needed."""
    return variable.encoding["open"]() if "open" in variable.encoding else variable


def chunk_shape(variable: xr.Variable) -> tuple[int, ...]:
    """What is unpacked at once. A variable that does not say is taken to be stored row by row."""
    if variable.chunks:
        return tuple(max(sizes) for sizes in variable.chunks)
    variable = _opened(variable)
    stated = variable.encoding.get("preferred_chunks", {})
    by_row = (1, *variable.shape[1:])
    return tuple(stated.get(name, size) for name, size in zip(variable.dims, by_row, strict=True))


def _from_file(variable: xr.Variable, window: Window) -> np.ndarray:
    return _opened(variable)[tuple(window)].values


def stored(variable: xr.Variable, window: Window) -> np.ndarray:
    """A window's values as the file has them. They must not be changed."""
    cache = block_cache.get()
    return cache.read(variable, partial(_from_file, variable), window) if cache else _from_file(variable, window)


def decoded(
    variable: xr.Variable, window: Window | None = None, factor: float = 1.0, out: np.ndarray | None = None
) -> np.ndarray:
    """Physical values times `factor`, as float32 with NaN for fill. No window means all of them.

    Unlike xarray's decoding it makes no float64 copies, which `benchmarks.readers` shows to matter.
    """
    with files_kept_open():
        described = _opened(variable)
        packed = stored(variable, window) if window else described.values
    packed = packed.astype(packed.dtype.newbyteorder("="), copy=False)
    is_unsigned = packed.dtype.kind == "i" and str(described.attrs.get("_Unsigned")).lower() == "true"
    meant = packed.view(f"u{packed.itemsize}") if is_unsigned else packed
    scale = (number(described, "scale_factor") or 1) * factor
    values = np.empty(packed.shape, np.float32) if out is None else out
    with np.errstate(over="ignore"):  # A fill value may lie beyond float32.
        # float32 holds a 16-bit integer exactly, but would round a 32-bit one before it is scaled.
        np.multiply(meant, scale, out=values, dtype=np.promote_types(packed.dtype, np.float32))
        if offset := number(described, "add_offset"):
            values += offset * factor
        for fill in {number(described, "_FillValue"), number(described, "missing_value")}:
            if fill is not None and not math.isnan(fill):
                np.copyto(values, np.nan, where=_is_fill(packed, fill))
    return values


def _is_fill(packed: np.ndarray, fill: float) -> np.ndarray:
    if packed.dtype.kind != "f":
        return packed == (int(fill) if fill.is_integer() else fill)
    # A nodata value at the end of float32's range is often written with too few digits to equal the pixels.
    return packed < -1e38 if fill < -1e38 else packed == fill


def decoded_bands(
    variables: Mapping[int, xr.Variable], bands: Sequence[int], window: Window, factor: float = 1.0
) -> np.ndarray:
    """`decoded` for some bands, shape (bands, rows, columns)."""
    values = np.empty((len(bands), *window.shape), np.float32)
    wanted = [variables[band] for band in bands]
    has_own_files = len({variable.encoding.get("source") for variable in wanted}) > 1

    def decode(layer: int) -> None:
        decoded(wanted[layer], window, factor, out=values[layer])

    with files_kept_open():
        if cache := block_cache.get():  # The threads that come to a new block share its bands out among them.
            for variable in wanted:
                cache.unpack(variable, partial(_from_file, variable), wait=False)
        in_threads_if_large(decode, range(len(bands)), values[0].size if has_own_files else 0)
    return values

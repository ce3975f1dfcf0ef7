"""Windows of rasters, arrays that read only the window that is asked for, and their physical values."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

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


class BlockCache:
    """The packed values of one block of a scene's files, read once for all the threads that work on tiles of it.

    Args:
        overlap: How far tiles reach back into earlier blocks. So many of their last rows and columns are kept too.
    """

    def __init__(self, overlap: int) -> None:
        self._overlap = overlap
        self._block = Window(slice(0, 0), slice(0, 0))
        self._values: dict[Raster, np.ndarray] = {}
        self._edges: dict[Raster, list[tuple[Window, np.ndarray]]] = defaultdict(list)
        self._locks: dict[Raster, threading.Lock] = {}

    def move_to(self, block: Window) -> None:
        """Only while no thread is reading."""
        rows, columns = self._block
        last_rows = slice(max(rows.stop - self._overlap, rows.start), rows.stop)
        last_columns = slice(max(columns.stop - self._overlap, columns.start), columns.stop)
        for edge in (Window(last_rows, columns), Window(slice(rows.start, last_rows.start), last_columns)):
            for raster, values in self._values.items():
                self._edges[raster].append((edge, values[..., *edge.within(self._block)].copy()))
        self._block = block
        self._values = {}

    def expect(self, rasters: Iterable[Raster]) -> None:
        """Name rasters that will be read, so that the threads can share them out."""
        for raster in rasters:
            self._locks.setdefault(raster, threading.Lock())

    def _load(self, wanted: Raster) -> None:
        """While another thread loads this raster, load the others instead of waiting."""
        self.expect([wanted])
        for raster in [wanted, *self._locks]:
            if wanted in self._values:
                return
            if raster not in self._values and not self._locks[raster].locked():
                self._load_once(raster)
        self._load_once(wanted)

    def _load_once(self, raster: Raster) -> None:
        with self._locks[raster]:
            if raster not in self._values:
                self._values[raster] = raster(self._block)

    def read(self, raster: Raster, window: Window) -> np.ndarray:
        self._load(raster)
        whole = self._values[raster]
        if window == self._block:
            return whole
        values = np.empty((*whole.shape[:-2], *window.shape), whole.dtype)
        missing = math.prod(window.shape)
        for place, held in [(self._block, whole), *self._edges[raster]]:
            if shared := window.overlap(place):
                values[..., *shared.within(window)] = held[..., *shared.within(place)]
                missing -= math.prod(shared.shape)
        return raster(window) if missing else values


#: The cache through which this thread reads, if any.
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
            return cache.read(self._read, window)[index]
        last = self._last
        if not hasattr(last, "window") or window.overlap(last.window) != window:
            last.values = self._read(window)
            last.window = window
        return last.values[index, *window.within(last.window)]


@dataclass(eq=False)
class RawArray:
    """An array as its file has it: packed, with CF attributes, and not read until it is needed.

    Building and indexing an `xarray.Variable` for each would add a third to the time that a small scene takes.
    """

    read: Callable[[Any], np.ndarray]  # Takes a `Window` or, for other than rasters, a slice for each dimension.
    shape: tuple[int, ...]
    dtype: np.dtype
    attrs: dict[str, Any] = field(default_factory=dict)
    dims: tuple[str, ...] = ()
    chunks: tuple[int, ...] = ()  # What is unpacked at once, if that is not a row.
    is_interleaved: bool = False
    open: Callable[[], "RawArray"] | None = None  # For a stand-in, whose file has the real attributes and chunks.

    def chunk_shape(self) -> tuple[int, ...]:
        return self.open().chunk_shape() if self.open else self.chunks or (1, *self.shape[1:])

    def number(self, *names: str) -> float | None:
        return _number(self.attrs, *names)

    def packed(self, window: Window | None = None) -> np.ndarray:
        """Values that must not be changed. No window means all of them."""
        if not window:
            everything = tuple(slice(0, size) for size in self.shape)
            return self.read(Window(*everything) if len(everything) == 2 else everything)
        cache = block_cache.get()
        return cache.read(self.read, window) if cache else self.read(window)

    def decoded(self, window: Window | None = None, factor: float = 1.0, out: np.ndarray | None = None) -> np.ndarray:
        return unpacked(self.packed(window), (self.open() if self.open else self).attrs, factor, out)


def _number(attrs: Mapping[str, Any], *names: str) -> float | None:
    """The first of these attributes that is a number."""
    for name in filter(attrs.__contains__, names):
        with suppress(TypeError, ValueError):
            return float(np.asarray(attrs[name]).item())
    return None


def unpacked(packed: np.ndarray, attrs: Mapping, factor: float = 1.0, out: np.ndarray | None = None) -> np.ndarray:
    """Physical values times `factor`, as float32 with NaN for fill.

    Unlike xarray's decoding it makes no float64 copies, which `benchmarks.readers` shows to matter.
    """
    values = np.empty(packed.shape, np.float32) if out is None else out
    native = packed.dtype.newbyteorder("=")
    if native == np.float32:  # Swapping bytes straight into the result saves a copy.
        values[...] = packed
        packed = values
    packed = packed.astype(native, copy=False)
    is_unsigned = native.kind == "i" and str(attrs.get("_Unsigned")).lower() == "true"
    meant = packed.view(f"u{native.itemsize}") if is_unsigned else packed
    scale = (_number(attrs, "scale_factor") or 1) * factor
    fills = {_number(attrs, name) for name in ("_FillValue", "missing_value", "unprocessed_value")}
    with np.errstate(over="ignore"):  # A fill value may lie beyond float32.
        gaps = [_is_fill(packed, fill) for fill in fills if fill is not None and not math.isnan(fill)]
        if scale != 1 or packed is not values:
            # float32 holds a 16-bit integer exactly, but would round a 32-bit one before it is scaled.
            np.multiply(meant, scale, out=values, dtype=np.promote_types(native, np.float32))
    if offset := _number(attrs, "add_offset"):
        values += offset * factor
    for where in gaps:
        np.copyto(values, np.nan, where=where)
    return values


def _is_fill(packed: np.ndarray, fill: float) -> np.ndarray:
    if fill < -1e38:  # At the end of float32's range, it is often written with too few digits to equal the pixels.
        return packed < -1e38
    return packed == (int(fill) if fill.is_integer() else fill)


def decoded_bands(
    arrays: Mapping[int, RawArray], bands: Sequence[int], window: Window, factor: float = 1
) -> np.ndarray:
    """Physical values of some bands, times `factor`, shape (bands, rows, columns)."""
    wanted = [arrays[band] for band in bands]
    values = np.empty((len(bands), *window.shape), np.float32)
    pixels = 0 if wanted[0].is_interleaved else values[0].size  # Each thread would read all interleaved bands.
    with files_kept_open():
        if cache := block_cache.get():
            cache.expect(array.read for array in wanted)
        in_threads_if_large(lambda each: wanted[each].decoded(window, factor, values[each]), range(len(bands)), pixels)
    return values

"""A Cloud Optimised GeoTIFF from tiles that come in any order, each block compressed once and on any core.

GDAL makes a COG only by copying a finished raster, which took over a third of a frame's time and memory. So GDAL only
words the georeferencing, and tifffile writes the directories. benchmarks/map_libraries.py times this against GDAL.
"""

import io
import math
import threading
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
import rasterio
import tifffile
from isal import isal_zlib

from chla.errors import MachineError
from chla.flags import Flag, flag_attributes
from chla.maps.colours import DISPLAY, display_layer
from chla.maps.grid import TILE, MapDescription, Tile, TileSink
from chla.parallel import thread_count

# GDAL calls a file a COG if it says this before its first directory. The layout is in the manual of GDAL's COG driver.
_LAYOUT = (
    b"LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n"
    b"BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n "
)
_BYTES_IN_MEMORY = 16 << 20  # Of compressed blocks. More than that wait in a file.
_ASCII = 2
_FIRST_GEO_TAG = 33550
_CRS_TAG = 34735
_NODATA_TAG = 42113
#: A block's level (0 is the full size, and each next one is halved), row and column.
_Place = tuple[int, int, int]


@contextmanager
def geotiff_writer(path: Path, description: MapDescription) -> Iterator[TileSink]:
    """One float32 band for each layer, then `DISPLAY` and `flag`. NaN is nodata."""
    geo_tags = _geo_tags(description)
    waiting: deque[Future] = deque()

    def write(tile: Tile) -> None:
        waiting.append(pool.submit(pyramid.add, tile))
        if len(waiting) > thread_count():
            waiting.popleft().result()

    with (
        SpooledTemporaryFile(_BYTES_IN_MEMORY, dir=str(path.parent)) as spool,
        ThreadPoolExecutor(thread_count()) as pool,
    ):
        pyramid = _Pyramid(description.grid.shape, len(description.layers) + 2, spool)
        yield write
        for future in waiting:
            future.result()
        pyramid.save(path, geo_tags)


class _Pyramid:
    """A raster and its overviews, as compressed blocks in a `spool`. Threads may add tiles at once.

    An overview takes every other cell, as a mean of flags or of quantiles would be neither.
    """

    def __init__(self, shape: tuple[int, int], bands: int, spool: IO[bytes]) -> None:
        halvings = max(0, math.ceil(math.log2(max(shape) / TILE)))
        self._shapes = [[math.ceil(size / 2**level) for size in shape] for level in range(halvings + 1)]
        self._side = TILE // 2 if halvings else 16 * math.ceil(max(shape) / 16)
        self._bands = bands
        self._spool = spool
        self._lock = threading.Lock()
        self._spans: dict[_Place, tuple[int, int]] = {}
        self._unfinished: dict[_Place, np.ndarray] = {}
        places = (place for level in range(halvings) for place in self._places(level))
        self._quarters_to_come = Counter((level + 1, row // 2, column // 2) for level, row, column in places)

    def add(self, tile: Tile) -> None:
        display = display_layer(tile.values[0], tile.flag)
        side = self._side
        for top in range(0, tile.flag.shape[0], side):
            for left in range(0, tile.flag.shape[1], side):
                part = np.s_[top : top + side, left : left + side]
                height, width = tile.flag[part].shape
                block = self._blank()
                cells = block[:height, :width]
                cells[..., :-2] = np.moveaxis(tile.values, 0, -1)[part]
                cells[..., -2] = display[part]
                cells[..., -1] = tile.flag[part]
                place = (0, (tile.window.rows.start + top) // side, (tile.window.columns.start + left) // side)
                self._store(place, block)

    def save(self, path: Path, geo_tags: list[tuple]) -> None:
        """The directories, then the blocks from the smallest overview up, each between its size and its last bytes."""
        levels = [[self._spans[place] for place in self._places(level)] for level in range(len(self._shapes))]
        header = self._directories(geo_tags)
        position = header.tell()
        header.seek(0)
        with tifffile.TiffFile(header) as tiff:
            for page, spans in reversed(list(zip(tiff.pages, levels, strict=True))):
                sizes = np.array(spans)[:, 1]
                ends = position + np.cumsum(4 + sizes + 4)
                page.aspage().tags["TileOffsets"].overwrite((ends - sizes - 4).tolist())
                page.aspage().tags["TileByteCounts"].overwrite(sizes.tolist())
                position = ends[-1]
        with path.open("wb") as file:
            file.write(header.getvalue())
            for start, size in (span for spans in reversed(levels) for span in spans):
                self._spool.seek(start)
                data = self._spool.read(size)
                file.writelines([size.to_bytes(4, "little"), data, data[-4:]])

    def _directories(self, geo_tags: list[tuple]) -> io.BytesIO:
        header = io.BytesIO()
        with tifffile.TiffWriter(header, bigtiff=self._spool.tell() > 4e9, byteorder="<") as tiff:
            tiff.filehandle.write(b"GDAL_STRUCTURAL_METADATA_SIZE=%06d bytes\n%s" % (len(_LAYOUT), _LAYOUT))
            for level, shape in enumerate(self._shapes):
                tiff.write(
                    (b"" for _ in self._places(level)),
                    shape=(*shape, self._bands),
                    dtype=np.float32,
                    photometric="minisblack",
                    planarconfig="contig",
                    tile=(self._side, self._side),
                    compression="zlib",
                    subfiletype=1 if level else 0,
                    software=False,
                    metadata=None,
                    extratags=[tag for tag in geo_tags if not level or tag[0] == _NODATA_TAG],
                )
        header.seek(0, io.SEEK_END)
        return header

    def _store(self, place: _Place, block: np.ndarray) -> None:
        """Keep a block of shape (rows, columns, bands), and any block of an overview that it completes."""
        data = isal_zlib.compress(block.data, 1)  # Several times as fast as GDAL's deflate, and a twentieth larger.
        level, row, column = place
        above = (level + 1, row // 2, column // 2)
        with self._lock:
            self._spans[place] = self._spool.tell(), len(data)
            self._spool.write(data)
            if above not in self._quarters_to_come:
                return
            if above not in self._unfinished:
                self._unfinished[above] = self._blank()
            half = self._side // 2
            self._unfinished[above].reshape(2, half, 2, half, -1)[row % 2, :, column % 2] = block[::2, ::2]
            self._quarters_to_come[above] -= 1
            is_complete = not self._quarters_to_come[above]
        if is_complete:
            self._store(above, self._unfinished.pop(above))

    def _places(self, level: int) -> list[_Place]:
        rows, columns = (math.ceil(size / self._side) for size in self._shapes[level])
        return [(level, row, column) for row in range(rows) for column in range(columns)]

    def _blank(self) -> np.ndarray:
        return np.full((self._side, self._side, self._bands), np.nan, "<f4")


def _geo_tags(description: MapDescription) -> list[tuple]:
    """The TIFF tags in which GDAL gives the grid, the attributes and the bands' names, from a raster of one cell."""
    flag_masks = " ".join(str(bit.value) for bit in Flag)
    layers = description.layers | DISPLAY | {"flag": flag_attributes() | {"flag_masks": flag_masks}}
    grid = description.grid
    with rasterio.Env(GDAL_PAM_ENABLED=False), rasterio.MemoryFile() as file:
        with file.open("GTiff", 1, 1, len(layers), grid.crs, grid.transform, "float32", np.nan) as raster:
            raster.update_tags(**description.attributes)
            for band, (name, attributes) in enumerate(layers.items(), 1):
                raster.set_band_description(band, name)
                raster.set_band_unit(band, attributes.get("units", ""))
                raster.update_tags(band, **attributes)
        with tifffile.TiffFile(io.BytesIO(file.read())) as tiff:
            tags = [tag.astuple() for tag in tiff.pages.first.tags if tag.code >= _FIRST_GEO_TAG]
    if all(code != _CRS_TAG for code, *_ in tags):
        raise MachineError(f"A GeoTIFF cannot hold the CRS '{grid.crs}'. Give another --crs, or --format netcdf.")
    # tifffile ends a text with a null of its own.
    return [(code, kind, count, data[:-1] if kind == _ASCII else data) for code, kind, count, data, _ in tags]

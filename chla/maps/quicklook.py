"""A PNG of a map's median and bounds.

Pillow draws it, as a matplotlib figure would cost more than a lake's map: see benchmarks/map_libraries.py.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from chla.flags import Flag, has
from chla.maps.colours import BLOOM, INK, LEGEND, PAPER, SHADES, TICKS, along_scale, colour_indices, palette
from chla.maps.grid import MapDescription, Tile, TileSink

_PANEL = 640  # Pixels.
_MARGIN = 20
_HEAD = 92
_FOOT = 104
_DOUBTED = Flag.NEAR_SHORE | Flag.UNFAMILIAR_SPECTRUM | Flag.BEYOND_CALIBRATED_RANGE


@contextmanager
def quicklook_writer(path: Path, description: MapDescription) -> Iterator[TileSink]:
    """The median beside its lower and upper bounds, on a log scale. Large maps show every nth cell."""
    step = math.ceil(max(description.grid.shape) / _PANEL)
    shape = [math.ceil(size / step) for size in description.grid.shape]
    values = np.empty((3, *shape), np.float32)
    flag = np.empty(shape, np.uint32)

    def write(tile: Tile) -> None:
        source = tuple(slice(-axis.start % step, None, step) for axis in tile.window)
        target = tuple(slice(math.ceil(axis.start / step), math.ceil(axis.stop / step)) for axis in tile.window)
        values[:, *target] = tile.values[:3, *source]
        flag[target] = tile.flag[source]

    yield write
    text = PngInfo()
    text.add_text("history", description.attributes["history"])
    _draw(values, flag, description, step).save(path, "PNG", compress_level=1, pnginfo=text)


def _draw(values: np.ndarray, flag: np.ndarray, description: MapDescription, step: int) -> Image.Image:
    zoom = _PANEL / max(flag.shape)
    height = max(round(flag.shape[0] * zoom), 160)
    half = _PANEL // 2 - _MARGIN
    image = Image.new("P", (_PANEL + half + 3 * _MARGIN, _HEAD + height + _FOOT), PAPER)
    image.putpalette(palette())
    draw = ImageDraw.Draw(image)
    attributes = description.attributes
    _text(draw, _MARGIN, 12, attributes["title"], 20)
    _text(draw, _MARGIN, 40, f"{attributes['platform']} OLCI, {attributes['processor']}; model {attributes['model']}")

    interval = f"{float(attributes['interval']):.0%} interval"
    right = _PANEL + 2 * _MARGIN
    small = (height - 24) // 2
    panels = [
        ("Median", _MARGIN, _HEAD, _PANEL, height),
        (f"Lower bound, {interval}", right, _HEAD, half, small),
        (f"Upper bound, {interval}", right, _HEAD + small + 24, half, small),
    ]
    for layer, (label, left, top, *box) in zip(values, panels, strict=True):
        _text(draw, left, top - 20, label)
        image.paste(_panel(layer, flag, min(box[0] / flag.shape[1], box[1] / flag.shape[0])), (left, top))
    _draw_key(image, _HEAD + height + 14, zoom * 1000 / (description.grid.cell_metres * step))
    return image


def _panel(layer: np.ndarray, flag: np.ndarray, zoom: float) -> Image.Image:
    colours = colour_indices(layer, flag)
    rows = _cells_under_pixels(flag.shape[0], zoom)
    columns = _cells_under_pixels(flag.shape[1], zoom)
    pixels = colours.take(columns, 1).take(rows, 0)
    doubted = (has(flag, _DOUBTED) & (colours < SHADES))[rows[::4]][:, columns[::4]]
    pixels[::4, ::4][doubted] = PAPER
    bloom = has(flag, Flag.POSSIBLE_SURFACE_BLOOM)
    if bloom.any():
        stripes = np.add.outer(np.arange(len(rows)), np.arange(len(columns))) % 7 < 3  # The estimate shows between.
        pixels[stripes & bloom[rows][:, columns]] = BLOOM
    return Image.frombytes("P", pixels.shape[::-1], pixels.tobytes())


def _cells_under_pixels(cells: int, zoom: float) -> np.ndarray:
    pixel_centres = np.arange(max(int(cells * zoom), 1)) + 0.5
    return (pixel_centres / zoom).astype(int).clip(max=cells - 1)


def _draw_key(image: Image.Image, top: int, pixels_per_km: float) -> None:
    draw = ImageDraw.Draw(image)
    length = 2 * SHADES
    shades = np.arange(SHADES, dtype=np.uint8).repeat(2)
    image.paste(Image.frombytes("P", (length, 14), shades.tobytes() * 14), (_MARGIN, top))
    for tick in TICKS:
        x = _MARGIN + round(float(along_scale(np.array(tick))) * (length - 1))
        draw.line([(x, top + 14), (x, top + 18)], INK)
        _text(draw, x - 4 * len(f"{tick:g}"), top + 19, f"{tick:g}")
    _text(draw, _MARGIN + length + 14, top - 2, "chlorophyll-a, mg m⁻³")
    round_lengths = [digit * 10.0**power for power in range(-2, 4) for digit in (1, 2, 5)]
    km = max(length for length in round_lengths if length * pixels_per_km <= 180)
    left = _PANEL + 4 * _MARGIN
    draw.rectangle([left, top + 5, left + km * pixels_per_km, top + 8], INK)
    _text(draw, left + round(km * pixels_per_km) + 8, top - 2, f"{km:g} km")
    x = _MARGIN
    for label, colour in LEGEND.items():
        draw.rectangle([x, top + 54, x + 14, top + 68], colour, INK)
        x += 44 + _text(draw, x + 20, top + 52, label)
    _text(draw, x, top + 52, "dotted: near shore, or unlike the samples")


def _text(draw: ImageDraw.ImageDraw, x: int, y: int, text: str, size: int = 14) -> int:
    """Draw one line, and return its width."""
    mask = _lettering(" ".join(text.split())[:120], size)
    draw.bitmap((x, y), mask, INK)
    return mask.width


@lru_cache(maxsize=256)  # Most lines are the same on every map, and setting them would be half of the work.
def _lettering(line: str, size: int) -> Image.Image:
    mask = Image.new("1", (round(_font(size).getlength(line)) + 1, 2 * size))
    ImageDraw.Draw(mask).text((0, 0), line, 1, _font(size))
    return mask


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), size)

"""The pictures beside a map: a PNG of its estimates, and a JPEG in true colour.

Pillow draws them, as a matplotlib figure would cost more than a lake's map: see benchmarks/map_libraries.py.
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

from chla.flags import Flag, has, is_clear
from chla.indicators import rgb_of
from chla.maps.colours import (
    BLOOM,
    HIGHEST,
    INK,
    LAND,
    LEGEND,
    PAPER,
    SHADES,
    TICKS,
    along_scale,
    colour_indices,
    palette,
)
from chla.maps.grid import Grid, MapDescription, Tile, TileSink
from chla.scenes.windows import every_nth

# In pixels.
_PANEL = 560
_SIDE_PANEL = 280
_LEFT = 84
_TOP = 92
_GAP = 24
_KEY = 136
_SMALLEST_PICTURE = 256
_LARGEST_PICTURE = 2048
_DOUBTED = Flag.NEAR_SHORE | Flag.UNFAMILIAR_SPECTRUM | Flag.BEYOND_CALIBRATED_RANGE
_TENTHS = np.arange(246, 256, dtype=np.uint8)  # The palette's last entries, for probabilities.


@contextmanager
def true_colour_writer(path: Path, description: MapDescription) -> Iterator[TileSink]:
    """Exactly the map's grid. A small one is enlarged by a whole factor, and a large one shows every nth cell."""
    step = math.ceil(max(description.grid.shape) / _LARGEST_PICTURE)
    rows, columns = (math.ceil(size / step) for size in description.grid.shape)
    colour = np.empty((rows, columns), np.uint32)

    def write(tile: Tile) -> None:
        source, target = every_nth(tile.window, step)
        colour[target] = 0 if tile.colour is None else tile.colour[source]

    yield write
    zoom = math.ceil(_SMALLEST_PICTURE / max(rows, columns))
    picture = Image.fromarray(rgb_of(colour)).resize((zoom * columns, zoom * rows), Image.Resampling.NEAREST)
    picture.save(path, "JPEG", quality=92, subsampling=0, comment=description.attributes["title"])


@contextmanager
def quicklook_writer(path: Path, description: MapDescription) -> Iterator[TileSink]:
    """The median beside its bounds and the first probability. Large maps show every nth cell."""
    step = math.ceil(max(description.grid.shape) / _PANEL)
    shape = [math.ceil(size / step) for size in description.grid.shape]
    count = 3 + any(name.startswith("p_above_") for name in description.layers)
    values = np.empty((count, *shape), np.float32)
    flag = np.empty(shape, np.uint32)

    def write(tile: Tile) -> None:
        source, target = every_nth(tile.window, step)
        values[:, *target] = tile.values[:count, *source]
        flag[target] = tile.flag[source]

    yield write
    text = PngInfo()
    text.add_text("history", description.attributes["history"])
    _draw(values, flag, description).save(path, "PNG", compress_level=1, pnginfo=text)


def _draw(values: np.ndarray, flag: np.ndarray, description: MapDescription) -> Image.Image:
    attributes = description.attributes
    interval = f"{100 * float(attributes['interval']):g}% interval"
    median, lower, upper = (colour_indices(layer, flag) for layer in values[:3])
    side_panels = {f"Lower bound, {interval}": lower, f"Upper bound, {interval}": upper}
    for name, probability in zip(list(description.layers)[3:], values[3:], strict=False):
        threshold = name.removeprefix("p_above_").replace("_", ".")
        tenths = _TENTHS.take((10 * np.nan_to_num(probability)).astype(int), mode="clip")
        side_panels[f"Probability above {threshold} mg m⁻³"] = np.where(is_clear(flag), tenths, median)

    main = _panel(median, flag, _PANEL, _PANEL)
    height = max(main.height, 360)
    right = _LEFT + _PANEL + _GAP
    image = Image.new("P", (right + _SIDE_PANEL + _GAP, _TOP + height + _KEY), PAPER)
    image.putpalette(_palette())
    draw = ImageDraw.Draw(image)
    draw.text((_GAP, 12), " ".join(attributes["title"].split())[:120], INK, _font(20))
    _text(draw, _GAP, 40, f"{attributes['platform']} OLCI, {attributes['processor']}; {_model(attributes, flag)}")
    _text(draw, _LEFT, _TOP - 20, "Median")
    image.paste(main, (_LEFT, _TOP))
    pitch = (height + _GAP) // len(side_panels)
    for number, (label, colours) in enumerate(side_panels.items()):
        _text(draw, right, _TOP + number * pitch - 20, label)
        image.paste(_panel(colours, flag, _SIDE_PANEL, pitch - _GAP), (right, _TOP + number * pitch))
    _draw_axes(draw, description.grid, main.size)
    width_km = description.grid.shape[1] * description.grid.cell_metres / 1000
    _draw_key(image, _TOP + height + 34, main.width / width_km)
    return image


def _model(attributes: dict[str, str], flag: np.ndarray) -> str:
    is_global = has(flag[is_clear(flag)], Flag.OTHER_PROCESSOR | Flag.FAR_FROM_SAMPLES)
    if attributes.get("model_origin") == "global" or (is_global.size and is_global.all()):
        return "uncalibrated"
    return f"{attributes.get('model_origin', '')} model {attributes['model']}"


def _panel(colours: np.ndarray, flag: np.ndarray, width: int, height: int) -> Image.Image:
    """The cells' palette indices, as large as fits, with the shoreline and cautions drawn over them."""
    zoom = min(width / flag.shape[1], height / flag.shape[0])
    pixel_centres = (np.arange(max(int(size * zoom), 1)) + 0.5 for size in flag.shape)
    rows, columns = ((centres / zoom).astype(int) for centres in pixel_centres)

    def enlarged(cells: np.ndarray) -> np.ndarray:
        return cells.take(columns, 1, mode="clip").take(rows, 0, mode="clip")

    pixels = enlarged(colours)
    is_doubted = enlarged(has(flag, _DOUBTED) & is_clear(flag))
    pixels[::4, ::4][is_doubted[::4, ::4]] = PAPER
    bloom = has(flag, Flag.POSSIBLE_SURFACE_BLOOM)
    if bloom.any():
        stripes = np.add.outer(np.arange(len(rows)), np.arange(len(columns))) % 7 < 3  # The estimate shows between.
        pixels[stripes & enlarged(bloom)] = BLOOM
    # A lake's shore is its outline. The line lies on the land, so that it hides no estimate.
    land = enlarged(has(flag, Flag.OUTSIDE_LAKE) if has(flag, Flag.OUTSIDE_LAKE).any() else colours == LAND)
    water = np.pad(~land & enlarged(~has(flag, Flag.OUTSIDE_SWATH | Flag.BAD_MEASUREMENT)), 1)
    pixels[land & (water[2:, 1:-1] | water[:-2, 1:-1] | water[1:-1, 2:] | water[1:-1, :-2])] = INK
    return Image.frombytes("P", pixels.shape[::-1], pixels.tobytes())


def _draw_axes(draw: ImageDraw.ImageDraw, grid: Grid, size: tuple[int, int]) -> None:
    """Latitudes on the main panel's western edge, and longitudes on its southern one."""
    width, height = size
    decimals = 3 if max(grid.shape) * grid.cell_metres < 30_000 else 2
    shares = np.array([0.1, 0.5, 0.9])
    rows, columns = grid.shape
    longitudes, _ = grid.degrees(np.array([rows - 0.5]), shares * columns - 0.5)
    _, latitudes = grid.degrees(shares * rows - 0.5, np.array([-0.5]))
    for share, longitude, latitude in zip(shares, longitudes.flat, latitudes.flat, strict=True):
        x = _LEFT + round(share * width)
        y = _TOP + round(share * height)
        if share == 0.5 or height > 50:
            draw.line([(_LEFT - 5, y), (_LEFT - 1, y)], INK)
            _text(draw, _LEFT - 72, y - 8, f"{abs(latitude):.{decimals}f}°{'S' if latitude < 0 else 'N'}", 13)
        if share == 0.5 or width > 200:
            draw.line([(x, _TOP + height), (x, _TOP + height + 4)], INK)
            _text(draw, x - 30, _TOP + height + 6, f"{abs(longitude):.{decimals}f}°{'W' if longitude < 0 else 'E'}", 13)


def _draw_key(image: Image.Image, top: int, pixels_per_km: float) -> None:
    draw = ImageDraw.Draw(image)

    def scale(left: int, colours: np.ndarray, ticks: dict[str, float], label: str) -> None:
        image.paste(Image.frombytes("P", (len(colours), 14), colours.tobytes() * 14), (left, top))
        for text, share in ticks.items():
            x = left + round(share * (len(colours) - 1))
            draw.line([(x, top + 14), (x, top + 18)], INK)
            _text(draw, x - 4 * len(text.split()[0]), top + 19, text)
        _text(draw, left + len(colours) + 10, top - 2, label)

    ticks = {f"{tick:g}": float(along_scale(np.array(tick))) for tick in TICKS[:-1]}
    ticks[f"{HIGHEST:g} or more"] = 1
    scale(_GAP, np.linspace(0, SHADES - 1, 300).astype(np.uint8), ticks, "chlorophyll-a, mg m⁻³")
    scale(_LEFT + _PANEL + _GAP, _TENTHS.repeat(18), {"0": 0, "50%": 0.5, "100%": 1}, "probability")
    round_lengths = [digit * 10.0**power for power in range(-3, 4) for digit in (1, 2, 5)]
    km = max(length for length in round_lengths if length * pixels_per_km <= 120)
    draw.rectangle([520, top + 5, 520 + km * pixels_per_km, top + 8], INK)
    _text(draw, 520, top + 19, f"{km:g} km")
    x = _GAP
    for label, colour in LEGEND.items():
        draw.rectangle([x, top + 54, x + 14, top + 68], colour, INK)
        x += 44 + _text(draw, x + 20, top + 52, label)
    _text(draw, _GAP, top + 76, f"dotted: {' or '.join(flag.label.replace('_', ' ') for flag in _DOUBTED)}")


def _text(draw: ImageDraw.ImageDraw, x: int, y: int, text: str, size: int = 14) -> int:
    """Draw one line, and return its width."""
    mask = _lettering(text, size)
    draw.bitmap((x, y), mask, INK)
    return mask.width


@lru_cache(maxsize=4096)  # These lines are the same on all of a lake's maps, and setting them is half of the work.
def _lettering(line: str, size: int) -> Image.Image:
    mask = Image.new("1", (round(_font(size).getlength(line)) + 1, 2 * size))
    ImageDraw.Draw(mask).text((0, 0), line, 1, _font(size))
    return mask


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), size)


@cache
def _palette() -> bytes:
    tenths = matplotlib.colormaps["Oranges"](np.linspace(0.2, 1, len(_TENTHS)), bytes=True)[:, :3]
    return palette() + tenths.tobytes()

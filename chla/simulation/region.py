"""The simulated region, which stays put while the swath moves: its shores and its water. Lengths are in km.

Scenes, samples and the truth all read the same smooth random patterns, so they agree without sharing a grid.
"""

from functools import cache
from string import ascii_uppercase

import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from scipy.special import expit
from shapely import affinity

from chla.errors import ChlaError
from chla.settings import SimulationSettings
from chla.simulation.optics import Water
from chla.simulation.orbit import Plane, SimulatedSwath, midsummer

#: Surface codes. Lakes count from 1.
SEA = -1
LAND = 0
# In a full frame or a whole pass, lakes stay this close to the centre and so share its season.
_LAKE_DISTRICT_KM = 600.0
_TILE_CELLS = 512
_CELLS_PER_PATCH = 24
# Size and weight of a pattern's two layers. The squared weights sum to 1, and the sizes' uneven ratio
# hides the tile's period.
_LAYERS = ((1.0, 0.92), (0.37, 0.392))


@cache
def _tile() -> np.ndarray:
    """A periodic Gaussian field with mean 0, variance 1 and a power-law spectrum."""
    white = np.random.default_rng(0).standard_normal((_TILE_CELLS, _TILE_CELLS))
    frequency = np.hypot(np.fft.fftfreq(_TILE_CELLS)[:, None], np.fft.rfftfreq(_TILE_CELLS))
    amplitude = (1 + (2 * _CELLS_PER_PATCH * frequency) ** 2) ** -1.25 * np.exp(-((4 * frequency) ** 2))
    tile = np.fft.irfft2(np.fft.rfft2(white) * amplitude)
    return ((tile - tile.mean()) / tile.std()).astype(np.float32)


class Pattern:
    """A standard normal field with patches about `patch_km` wide. Its two layers drift apart, so it changes shape."""

    def __init__(self, rng: np.random.Generator, patch_km: float, drift_km_per_day: float = 0.0) -> None:
        self.patch_km = patch_km
        self.drift_km_per_day = drift_km_per_day
        self.origins = rng.uniform(0, _TILE_CELLS, (len(_LAYERS), 2))
        self.angles = rng.uniform(0, 2 * np.pi, len(_LAYERS))

    def __call__(self, x: ArrayLike, y: ArrayLike, day: ArrayLike = 0.0) -> np.ndarray:
        """Values at places in km and times in days, broadcast together; at least one-dimensional."""
        x, y, day = np.atleast_1d(x, y, day)
        total = np.zeros(np.broadcast_shapes(x.shape, y.shape, day.shape), np.float32)
        travel = self.drift_km_per_day * day
        for (size, weight), origin, angle in zip(_LAYERS, self.origins, self.angles, strict=True):
            cells = _CELLS_PER_PATCH / (size * self.patch_km)
            cos = cells * np.cos(angle)
            sin = cells * np.sin(angle)
            # Drifting askew to the tile's axes keeps a pattern from coming back.
            u = cos * x + (sin * y + (origin[0] + 0.851 * cells * travel))
            v = cos * y - (sin * x - (origin[1] + 0.526 * cells * travel))
            total += weight * map_coordinates(_tile(), [u, v], order=1, mode="grid-wrap")
        return total


class Ecology:
    """The contents, at any place and time, of a lake or sea whose typical chlorophyll-a is `chla` mg/m3."""

    def __init__(self, rng: np.random.Generator, chla: float, patch_km: float, midsummer: float, sea: bool) -> None:
        # Each is lognormal: its typical value, then the spread of its logarithm by lake, by date and by place.
        quantities = {
            "chla": (chla, 0, 0.3, float(np.interp(np.log10(chla), [0, 2], [0.3, 0.55]))),
            "cyanobacteria": (1, 0.3, 0.3, 0),
            "cdom": (0.06 if sea else 0.25 * chla**0.35, 0.35, 0.25, 0.15),
            "cdom_slope": (0.016, 0.08, 0.04, 0),
            "minerals": (0.9 if sea else 1.1 * chla**0.33, 0.3, 0.4, 0.3),
            "absorption": (1, 0.1, 0.18, 0.14),
            "backscattering": (1, 0.15, 0.25, 0),
            "fluorescence": (1, 0.2, 0.35, 0),
        }
        self._quantities = {}
        for name, (typical, by_lake, by_date, by_place) in quantities.items():
            level = typical * float(np.exp(by_lake * rng.uniform(-1.7, 1.7)))
            patches = Pattern(rng, patch_km, drift_km_per_day=1.2)
            spells = Pattern(rng, 14, drift_km_per_day=1.0)  # Read at one place, it has spells of 14 days.
            self._quantities[name] = level, by_date, spells, by_place, patches
        self._streaks = Pattern(rng, patch_km / 2, drift_km_per_day=2.0)
        self._peak_day = midsummer + rng.uniform(0, 30)  # Of the summer bloom.
        self._calm = Pattern(rng, 3, drift_km_per_day=1.0)

    def water(self, x: np.ndarray, y: np.ndarray, day: np.ndarray, offshore_km: np.ndarray) -> Water:
        """The water at places in km, shape (places,), on days since the epoch, shape (places,) or (1,)."""
        value = {}
        for name, (level, by_date, spells, by_place, patches) in self._quantities.items():
            local = by_place * patches(x, y, day) if by_place else 0
            value[name] = level * np.exp(by_date * spells(0, 0, day) + local)
        season = np.cos(2 * np.pi * (day - self._peak_day) / 365.25).astype(np.float32)
        shallows = np.exp(-offshore_km).astype(np.float32)
        chla = value.pop("chla") * np.exp(0.9 * (season - 0.7) + 0.2 * shallows)
        value["minerals"] *= 1 + 0.5 * shallows
        # Cyanobacteria take over in rich water. They carry phycocyanin, hardly fluoresce, and float in calm weather.
        dominance = chla / (chla + 40)
        phycocyanin = 0.8 * chla * dominance * value.pop("cyanobacteria")
        value["fluorescence"] = value["fluorescence"] * (1 - dominance)
        scum = np.clip(np.log(chla / 90), 0, 1) * np.clip(2 * self._calm(0, 0, day) + 0.5, 0, 1)
        if scum.any():
            scum = np.minimum(1.6 * scum * expit(2.5 * self._streaks(x, y, day) - 1), 1)
        return Water(chla=chla * (1 + 2 * scum), phycocyanin=phycocyanin, scum=scum, **value)


class Coast:
    """A ragged coast that puts `share` of the frames in a sea to its west. x and y are (frames, rows, columns)."""

    def __init__(self, rng: np.random.Generator, x: np.ndarray, y: np.ndarray, share: float) -> None:
        width = float(np.hypot(np.ptp(x, axis=2), np.ptp(y, axis=2)).min())
        self.bays = Pattern(rng, patch_km=min(width, np.ptp(y)) / 5)
        # The coast follows the frame's midline, south to north, so that a long pass has land all along.
        self.midline_x = x[0, ::-1].mean(axis=1)
        self.midline_y = y[0, ::-1].mean(axis=1)
        self.position_km = 0.0
        self.position_km -= float(np.quantile(self.offshore_km(x, y), 1 - share))

    def offshore_km(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Rough distance out to sea; negative on land."""
        midline = np.interp(y, self.midline_y, self.midline_x)
        return midline + self.position_km - x + 0.2 * self.bays.patch_km * self.bays(x, y)


class SimulatedLake:
    def __init__(self, name: str, polygon: shapely.Polygon, ecology: Ecology) -> None:
        self.name = name
        self.polygon = polygon
        self.ecology = ecology
        self._shore = KDTree(shapely.get_coordinates(polygon.segmentize(max(0.02, polygon.length / 20_000))))

    def contains(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        west, south, east, north = self.polygon.bounds
        inside = (x > west) & (x < east) & (y > south) & (y < north)
        inside[inside] = shapely.contains_xy(self.polygon, x[inside], y[inside])
        return inside

    def offshore_km(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Distance to the nearest shore, islands included, for places of shape (places,)."""
        return np.asarray(self._shore.query(np.column_stack([x, y]))[0])


def _draw_shores(
    settings: SimulationSettings, frame: shapely.Polygon, coast: Coast | None, pixel_km: float, rng: np.random.Generator
) -> list[shapely.Polygon]:
    """Separate lakes on the land in `frame`, largest first. The first has an island."""
    room = frame.buffer(-1.5 * pixel_km) & shapely.Point(0, 0).buffer(_LAKE_DISTRICT_KM)
    roomy_km = np.sqrt(room.area * (1 - settings.sea) / max(settings.lakes, 2)) * 1.05
    largest = settings.lake_size_km or min(roomy_km, 30.0)
    lakes: list[shapely.Polygon] = []
    for index, length in enumerate(largest * np.geomspace(1, 0.6, settings.lakes)):
        fixed = index == 0 and settings.lake_size_km is not None
        shape = _draw_shape(rng, island=index == 0)
        lengths = np.full(10, length) if fixed else length * 0.9 ** np.arange(40)
        # Smaller lakes give way until they fit, but never outgrow the first.
        if lakes:
            lengths = lengths * min(1.0, _length(lakes[0]) / largest)
        tries = (_place(shape, size, room, coast, rng) for size in lengths if fixed or size > pixel_km / 2)
        lake = next((lake for lake in tries if lake is not None), None)
        if lake is None:
            wanted = f"A lake of {length:g} km" if fixed else f"Lake {index + 1} of {settings.lakes}"
            raise ChlaError(
                f"{wanted} does not fit on the land of a {settings.rows} x {settings.columns} pixel frame. "
                "Ask for more rows and columns, less sea, or fewer or smaller lakes."
            )
        lakes.append(lake)
        room = room - lake.buffer(2 * pixel_km)
    return lakes


def _length(polygon: shapely.Polygon) -> float:
    return float(pdist(shapely.get_coordinates(polygon.exterior)).max())


def _draw_shape(rng: np.random.Generator, island: bool) -> shapely.Polygon:
    """A lake of length 1 around the origin."""
    shape = _blob(rng, 160)
    if island:
        radius = shapely.maximum_inscribed_circle(shape)  # A line from the middle of the lake to its shore.
        x, y = radius.coords[0]
        rock = _with_length(_blob(rng, 40), 0.55 * radius.length)
        shape = shape - affinity.translate(rock, x + 0.35 * radius.length, y)
    return _with_length(affinity.scale(shape, 1, rng.uniform(0.55, 0.85), origin=(0, 0)), 1)


def _with_length(polygon: shapely.Polygon, length: float) -> shapely.Polygon:
    factor = length / _length(polygon)
    return affinity.scale(polygon, factor, factor, origin=(0, 0))


def _blob(rng: np.random.Generator, corners: int) -> shapely.Polygon:
    """A ring with one radius per direction, so that it cannot cross itself."""
    angle = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    lobes = np.arange(2, corners // 6)[:, None]
    waves = rng.uniform(0.15, 0.45, lobes.shape) * lobes**-1.15
    radius = np.exp((waves * np.cos(lobes * angle + rng.uniform(0, 2 * np.pi, lobes.shape))).sum(axis=0))
    return shapely.Polygon(np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]))


def _place(
    shape: shapely.Polygon, length: float, room: shapely.Polygon, coast: Coast | None, rng: np.random.Generator
) -> shapely.Polygon | None:
    """The shape at a random spot where it fits, or None if none is found."""
    if room.is_empty:
        return None
    shapely.prepare(room)
    spots = rng.uniform(room.bounds[:2], room.bounds[2:], (400, 2))
    for spot in spots[shapely.contains_xy(room, spots)]:
        turn = length * np.exp(2j * np.pi * rng.random())
        lake = affinity.affine_transform(shape, [turn.real, -turn.imag, turn.imag, turn.real, *spot])
        is_inland = coast is None or coast.offshore_km(*shapely.get_coordinates(lake).T).max() < -0.1 * length
        if is_inland and room.contains(lake):
            return lake
    return None


class SimulatedRegion:
    """Everything on the ground. Its lakes lie inside every overpass."""

    def __init__(self, settings: SimulationSettings, swaths: list[SimulatedSwath], rng: np.random.Generator) -> None:
        self.plane = Plane(settings.latitude, settings.longitude)
        rims = [np.column_stack(self.plane.project(swath.rim())) for swath in swaths]
        frame = shapely.intersection_all(shapely.polygons(rims))
        self.coast = None
        if settings.sea:
            x, y = self.plane.project(np.stack([swath.lattice(100) for swath in swaths[:24]]))
            self.coast = Coast(rng, x, y, settings.sea)
        shores = _draw_shores(settings, frame, self.coast, swaths[0].pixel_km, rng)
        # Typical chlorophyll-a in mg/m3. The largest lake comes first, and is the one nearest to eutrophic.
        levels = np.geomspace(1.1, 110, len(shores)).tolist() if len(shores) > 1 else [35.0]
        levels.sort(key=lambda level: abs(np.log(level / 30)))
        summer = midsummer(settings.latitude)
        self.lakes = []
        for letter, shore, chla in zip(ascii_uppercase, shores, levels, strict=False):
            ecology = Ecology(rng, chla, max(2.0, float(np.sqrt(shore.area)) / 2), summer, sea=False)
            self.lakes.append(SimulatedLake(f"Simulated Lake {letter}", shore, ecology))
        self.sea = Ecology(rng, 1.0, 40.0, summer, sea=True)

    def surface(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """SEA, LAND or a lake's number, at places in km."""
        surface = np.full(x.shape, LAND, np.int8)
        if self.coast:
            surface[self.coast.offshore_km(x, y) > 0] = SEA
        for number, lake in enumerate(self.lakes, start=1):
            surface[lake.contains(x, y)] = number
        return surface

    def water(self, surface: int, x: np.ndarray, y: np.ndarray, day: np.ndarray) -> tuple[np.ndarray, Water]:
        """The distance from the shore, and the water, at places in the sea or in one lake."""
        if surface == SEA and self.coast:
            offshore_km = self.coast.offshore_km(x, y)
            return offshore_km, self.sea.water(x, y, day, offshore_km)
        lake = self.lakes[surface - 1]
        offshore_km = lake.offshore_km(x, y)
        return offshore_km, lake.ecology.water(x, y, day, offshore_km)

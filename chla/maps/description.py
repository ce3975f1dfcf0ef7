"""What a map says about itself, in every format."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from chla.maps.grid import Grid
from chla.maps.tiles import Tile

FORMAT_VERSION = 1
#: How the `history` attribute of every map starts.
MADE_BY = "Made by chla"
#: What a writer yields. The file is finished when the writer's block ends.
TileSink = Callable[[Tile], None]


@dataclass(frozen=True)
class MapDescription:
    """A map's grid, UTC time, the attributes of each layer but `flag`, and the attributes of the whole.

    A map of a period, which starts at `time`, has an `end`.
    """

    grid: Grid
    time: np.datetime64
    layers: dict[str, dict[str, str]]
    attributes: dict[str, str]
    end: np.datetime64 | None = None

"""Maps with chosen values, of square lakes in UTM zone 34."""

from dataclasses import dataclass
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import chla
from chla.layers import describe_layers
from chla.maps.grid import Grid, MapDescription, Tile, tile_windows
from chla.maps.write import write_files


@dataclass
class Archive:
    """Each lake is 10 x 10 cells, of which 8 x 8 are offshore. Lake n lies n x 6 km east of the first."""

    root: Path
    crs: str = "EPSG:32634"
    west: float = 450_000
    north: float = 5_100_000

    def __post_init__(self):
        self.maps, self.lakes, self.names = self.root / "maps", self.root / "lakes.gpkg", []

    def outlines(self, *names):
        self.names = list(names)
        wests = self.west + 6000 * np.arange(len(names))
        boxes = shapely.box(wests, self.north - 3000, wests + 3000, self.north)
        self.lakes.unlink(missing_ok=True)
        geopandas.GeoDataFrame({"name": self.names}, geometry=boxes, crs=self.crs).to_file(self.lakes)
        return self

    def degrees(self, row, column):
        """Of a cell's centre in the first lake."""
        point = shapely.Point(self.west + 300 * column + 150, self.north - 300 * row - 150)
        return geopandas.GeoSeries([point], crs=self.crs).to_crs(4326)[0].coords[0]

    def add(
        self, time, median, flag=0, spread=0.5, lake=0, ending="", suffix=".tif", whole=None, index=None, **attributes
    ):
        """A map of one lake, or with `whole`, a (rows, columns), of a scene that has it in its north-west corner.

        With a cyanobacteria `index` it is as maps are today, with a true-colour picture in which water is green.
        """
        rows, columns = whole or (12, 12)
        grid = Grid(self.crs, self.west + 6000 * lake - 300, self.north + 300, 300, (rows, columns))
        flags = np.full(grid.shape, (chla.Flag.LAND if whole else chla.Flag.OUTSIDE_LAKE).bits)
        flags[1:11, 1:11] = flag
        layers = describe_layers(chla.LayerSettings()) | ({} if index is None else {"cyanobacteria_index": {}})
        values = np.full((len(layers), *grid.shape), spread, np.float32)
        values[0, 1:11, 1:11] = median
        if index is not None:
            values[-1, 1:11, 1:11] = index
        values[:, flags >= 128] = np.nan
        time = np.datetime64(time, "s") + np.timedelta64(9 * (len(time) == 10), "h")
        attributes = {
            **{"title": "Chlorophyll-a", "time_coverage_start": f"{time}Z", "platform": "S3A", "processor": "eumetsat"},
            **({} if whole else {"lake": self.names[lake]}),
            **{"model": "m1", "interval": "0.9", "history": "Made by chla 1.0", "chla_format_version": "1"},
            **attributes,
        }
        name = f"{lake}_{str(time).replace('-', '').replace(':', '')}Z_{attributes['platform']}{ending}{suffix}"
        self.maps.mkdir(exist_ok=True)
        colour = (flags < 128) * np.uint32(0x00C800)
        tiles = [Tile(window, values[:, *window], flags[window], colour[window]) for window in tile_windows(grid)]
        paths = {each: (self.maps / name).with_suffix(each) for each in [suffix] + [".jpg"] * (index is not None)}
        write_files(paths, MapDescription(grid, time, layers, attributes), tiles)
        return self.maps / name

    def series(self, sites=None, **settings):
        self.outcome = chla.series(self.maps, self.root / "s.csv", self.lakes, sites, chla.SeriesSettings(**settings))
        return pd.read_csv(self.root / "s.csv")


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path).outlines("Lake")


@pytest.fixture
def patch():
    """A lake's cells with one value in its first rows, and another in the rest."""
    return lambda rows, value, rest=0: np.where(np.arange(10)[:, None] < rows, value, rest) * np.ones((1, 10), int)

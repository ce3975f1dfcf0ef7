import numpy as np
import pytest
import shapely
from pyproj import Geod, Transformer
from scipy.spatial import KDTree

from chla import ChlaError, MapSettings
from chla.archive.layout import Lattices
from chla.geography import utm_zone
from chla.maps.grid import Grid
from chla.maps.resample import NearestPixels
from chla.scenes.windows import tiles


def swath(longitude, latitude, terrain=0.0, duplicates=False):
    """Positions of 90 x 110 pixels on a slanted track. Terrain shifts them across it by up to that many m."""
    rows, columns = np.mgrid[:90, :110].astype(float)
    columns = np.floor(columns / 1.7) * 1.7 if duplicates else columns
    geod, ones = Geod(ellps="WGS84"), np.ones(rows.shape)
    lon, lat, back = geod.fwd(longitude * ones, latitude * ones, 194 * ones, 294 * (rows - 45))
    lon, lat, _ = geod.fwd(lon, lat, back + 90, 270 * (columns - 55) + terrain * np.sin(rows / 6) * np.sin(columns / 7))
    return lon.astype(np.float32), lat.astype(np.float32)


@pytest.mark.parametrize("metres", [100, 300, 2000])
@pytest.mark.parametrize(
    ("centre", "roughness"),
    [((8, 47), {}), ((180, -17), {}), ((-70, 80), {}), ((86, 28), {"terrain": 1000}), ((20, 0), {"duplicates": True})],
)
def test_cells_get_the_pixel_that_a_search_tree_finds(centre, roughness, metres):
    lon, lat = swath(*centre, **roughness)
    nearest, crs = NearestPixels(lon, lat), utm_zone(*centre)
    grid = Grid.covering(nearest.footprint.bounds(crs), crs, metres, "swath")
    index = np.empty(grid.shape, int)

    for window in tiles(grid.shape, (97, 128)):
        index[window] = nearest.find(grid, window)

    pixels = np.stack(
        Transformer.from_crs(4326, crs, always_xy=True).transform(lon.astype(float), lat.astype(float)), -1
    )
    cells = np.stack(grid.transform @ (np.indices(grid.shape)[::-1] + 0.5), -1)
    outline = shapely.Polygon(np.concatenate([pixels[0], pixels[:, -1], pixels[-1, ::-1], pixels[::-1, 0]]))
    found = index >= 0
    assert found[shapely.contains_xy(outline, cells[..., 0], cells[..., 1])].all(), "holes"
    assert shapely.contains_xy(outline.buffer(300), *cells[found].T).all(), "smeared beyond the swath"
    excess = (
        np.linalg.norm(pixels.reshape(-1, 2)[index[found]] - cells[found], axis=1)
        - KDTree(pixels.reshape(-1, 2)).query(cells[found])[0]
    )
    assert excess.max() < (150 if roughness else 10)
    assert max(grid.shape) * metres < 45_000


def test_pixels_without_a_position_leave_a_gap_and_no_more():
    lon, lat = swath(8, 47)
    lon[40:50] = lat[40:50] = np.nan
    nearest = NearestPixels(lon, lat)
    grid = Grid.covering(nearest.footprint.bounds("EPSG:32632"), "EPSG:32632", 300, "swath")

    index = nearest.find(grid, tiles(grid.shape, grid.shape)[0])

    assert np.isfinite(lon.ravel()[index[index >= 0]]).all()
    assert (index >= 0).sum() == pytest.approx(80 * 110 * 294 * 270 / 300**2, rel=0.02)


def test_grids_snap_and_absurd_ones_are_refused():
    grid = Grid.covering((300_005, 5_000_010, 300_900, 5_000_400), "EPSG:32632", 300, "lake")

    assert (grid.west % 300, grid.north % 300) == (0, 0)
    assert grid.x(np.array([0])) == grid.west + 150
    with pytest.raises(ChlaError, match="coarser --resolution"):
        Grid.covering((0, 0, 1e6, 1e6), "EPSG:32632", 10, "frame")
    with pytest.raises(ChlaError, match="torn apart"):
        Grid.covering((-2.003e7, 0, 2.003e7, 1e4), "EPSG:3857", 300, "lake")


def test_a_folder_remembers_one_lattice_for_each_region(tmp_path):
    first = Lattices.of(tmp_path)
    first.choose([(11.9, 47)], False, MapSettings(resolution=500))
    first.save(tmp_path, tmp_path)

    later = Lattices.of(tmp_path)
    near, far = (later.choose([centre], False, MapSettings()) for centre in [(14, 46), (176, -38)])

    assert [near, far] == [("EPSG:32632", 500), ("EPSG:32760", 300)]

"""What chla's speed is measured against."""

import math
import time
from itertools import pairwise
from pathlib import Path

import netCDF4
import numpy as np
import rasterio
import torch
from torch import nn

from chla.bands import LEVEL1_BANDS, LEVEL2_BANDS, MODEL_BANDS, TOA_BANDS
from chla.maps.geotiff import geotiff_writer
from chla.maps.grid import Grid, MapDescription, Tile, tile_windows
from chla.parallel import thread_count


class TenNetworks:
    """Ten 5 x 100 mixture networks in plain torch, the shape of NASA's MDN. Weights do not affect the cost."""

    def __init__(self, bands: int, components: int = 5) -> None:
        def network() -> nn.Module:
            layers = [part for sizes in pairwise([bands] + [100] * 5) for part in (nn.Linear(*sizes), nn.ReLU())]
            return nn.Sequential(*layers, nn.Linear(100, 3 * components))

        self.networks = [network() for _ in range(10)]

    @torch.inference_mode()
    def quantiles(self, rrs: np.ndarray, batch: int) -> np.ndarray:
        """The 5, 50 and 95% quantiles of the pooled mixture, by four Newton steps: few, to favour the rival."""
        levels, results = torch.tensor([0.05, 0.5, 0.95])[:, None], []
        for x in torch.from_numpy(rrs).split(batch):
            logit, loc, log_scale = torch.stack([network(x) for network in self.networks], 1).chunk(3, -1)
            weight, loc, scale = logit.softmax(-1).flatten(1) / 10, loc.flatten(1), log_scale.exp().flatten(1)
            y = (weight * loc).sum(1) + torch.special.ndtri(levels) * (weight * scale).sum(1)
            for _ in range(4):
                z = (y[..., None] - loc) / scale
                cdf = (weight * torch.special.ndtr(z)).sum(-1)
                y -= (cdf - levels) / ((weight / scale * torch.exp(-0.5 * z * z)).sum(-1) / math.sqrt(2 * math.pi))
            results.append(y.exp())
        return torch.cat(results, 1).numpy()


def cog_options() -> dict[str, object]:
    """For GDAL's COG driver: the compression, blocks, overviews and threads that chla's maps are written with."""
    compression = {"compress": "deflate", "level": 1, "blocksize": 256}
    return {"driver": "COG", **compression, "overview_resampling": "nearest", "num_threads": thread_count()}


def bare_read_and_write(product: Path, finished_map: Path, out: Path) -> tuple[float, float]:
    """Seconds for netCDF4 to read what a map needs, and for rasterio to write its layers in the same format."""
    names = [f"Oa{number:02d}_reflectance" for number, band in LEVEL2_BANDS.items() if band in MODEL_BANDS]
    needed = {"wqsf": ["WQSF"], "geo_coordinates": ["latitude", "longitude"]}
    if "_OL_1_" in product.name:
        names = [f"Oa{number:02d}_radiance" for number, band in LEVEL1_BANDS.items() if band in TOA_BANDS]
        needed = {
            "qualityFlags": ["quality_flags"],
            "geo_coordinates": ["latitude", "longitude", "altitude"],
            "instrument_data": ["detector_index", "solar_flux", "lambda0"],
            "tie_geometries": ["SZA", "SAA", "OZA", "OAA"],
        }
    needed |= {name: [name] for name in names}
    start = time.perf_counter()
    for file, variables in needed.items():
        with netCDF4.Dataset(product / f"{file}.nc") as dataset:
            dataset.set_auto_maskandscale(False)
            for variable in variables:
                dataset[variable][:]
    reading = time.perf_counter() - start

    with rasterio.open(finished_map) as source:
        layers = source.read()
        profile = source.meta | cog_options() | {"overview_count": len(source.overviews(1))}
    start = time.perf_counter()
    with rasterio.open(out, "w", **profile) as target:
        target.write(layers)
    return reading, time.perf_counter() - start


def bare_write_by_chla(finished_map: Path, out: Path) -> float:
    """Seconds for chla's own writer, which compresses faster than GDAL can, to write a map's layers from memory."""
    with rasterio.open(finished_map) as source:
        *values, _, flag = source.read()
        grid = Grid(source.crs.to_string(), source.transform.c, source.transform.f, source.res[0], source.shape)
        layers = {name: {} for name in source.descriptions[:-2]}
    by_cell = np.stack(values, -1)
    tiles = [Tile(part, np.moveaxis(by_cell[part], -1, 0), flag[part].astype(np.uint32)) for part in tile_windows(grid)]
    start = time.perf_counter()
    with geotiff_writer(out, MapDescription(grid, np.datetime64("2024"), layers, {})) as write:
        for tile in tiles:
            write(tile)
    return time.perf_counter() - start

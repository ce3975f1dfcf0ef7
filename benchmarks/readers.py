"""Each reader against a bare read of the same variables, in CPU time. Takes about three minutes.

The bare read is the format's own library giving 13 bands, the flags and the positions as physical values. chla's
time also covers recognising the product, dividing by pi and working out its flags. For NetCDF the same bare read
through `xarray.open_dataset` is timed too: that is why chla opens and decodes NetCDF itself. Try `--side 150`.
"""

import shutil
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import click
import netCDF4
import numpy as np
import rasterio
import xarray as xr
from rasterio.warp import transform as project

import chla
from chla.bands import MODEL_BANDS
from tests.scenes import formats as f

SAID = chla.SceneSettings(scene_quantity="rho_w", scene_time="2024-07-25")
NUMBERS, NM = f.NUMBERS[:13], f.POLYMER_NM[:13]
SAFE = [
    *((f"Oa{number:02d}_reflectance.nc", [f"Oa{number:02d}_reflectance"]) for number in NUMBERS),
    ("wqsf.nc", ["WQSF"]),
    ("geo_coordinates.nc", ["latitude", "longitude"]),
]
C2RCC = [*(f"rhow_{number}" for number in NUMBERS), "c2rcc_flags", "pixel_classif_flags", "lat", "lon"]
SUBSET = [*(f"Oa{number:02d}_reflectance" for number in NUMBERS), "WQSF_lsb", "WQSF_msb", "latitude", "longitude"]
L2GEN = [
    *(f"geophysical_data/{name}" for name in [*(f"Rrs_{nm}" for nm in NM), "l2_flags"]),
    *(f"navigation_data/{name}" for name in ("latitude", "longitude")),
]


def with_chla(path: Path) -> list[np.ndarray]:
    scene = chla.open_scene(path, SAID)
    return [
        scene["Rrs"].sel(band=list(MODEL_BANDS)).values,
        *(scene[name].values for name in ("flag", "latitude", "longitude")),
    ]


def bare_netcdf(path: Path, names: list[str], memory: bytes | None = None) -> list[np.ndarray]:
    with netCDF4.Dataset(path, memory=memory) as file:
        return [file[name][:] for name in names]


def with_xarray(path: Path, names: list[str]) -> list[np.ndarray]:
    with xr.open_datatree(path) if "/" in names[0] else xr.open_dataset(path) as file:
        return [file[name].values for name in names]


def bare_folder(path: Path, read: Callable = bare_netcdf) -> list:
    return [read(path / file, names) for file, names in SAFE]


def bare_zip(path: Path) -> list:
    with zipfile.ZipFile(path) as archive:
        return [bare_netcdf(Path(file), names, archive.read(file)) for file, names in SAFE]


def bare_dimap(path: Path) -> list[np.ndarray]:
    types = {"c2rcc_flags": "i4", "pixel_classif_flags": "i2"}
    files = ((path.with_suffix(".data") / f"{name}.img", types.get(name, "f4")) for name in C2RCC)
    return [np.fromfile(file, f">{kind}").astype(kind) for file, kind in files]


def bare_geotiffs(files: list[Path]) -> list[np.ndarray]:
    """A grid's positions are not stored, so only its corners are worked out."""
    bands = []
    for file in files:
        with rasterio.open(file) as raster:
            bands.append(raster.read(range(1, min(raster.count, 13) + 1)))
            crs, bounds = raster.crs, raster.bounds
    return [*bands, project(crs, "EPSG:4326", bounds[::2], bounds[1::2])]


def cases(product: Path, work: Path) -> Iterator[tuple[str, Path, list[Callable[[Path], object]]]]:
    """Each format's name, a product written in it as its processor compresses it, and its bare reads."""
    frame = f.Frame.of(product)
    yield "WFR folder", product, [bare_folder, partial(bare_folder, read=with_xarray)]
    with zipfile.ZipFile(work / "a.zip", "w") as archive:
        for member in product.iterdir():
            archive.write(member, member.name)
    yield "WFR zip", work / "a.zip", [bare_zip]
    for name, dataset, variables in [
        ("WFR subset", f.wfr_subset, SUBSET),
        ("C2RCC NetCDF", f.c2rcc, C2RCC),
        ("POLYMER", f.polymer, [*(f"Rw{nm}" for nm in NM), "bitmask", "latitude", "longitude"]),
        ("ACOLITE", f.acolite, [*(f"Rrs_{nm}" for nm in f.ACOLITE_NM[:13]), "l2_flags", "lat", "lon"]),
        ("l2gen", f.l2gen, L2GEN),
    ]:
        path = f.write_netcdf(work / "a.nc", dataset(frame), compress=True)
        yield name, path, [partial(read, names=variables) for read in (bare_netcdf, with_xarray)]
    yield "C2RCC BEAM-DIMAP", f.write_dimap(work / "a.dim", f.c2rcc(frame), frame), [bare_dimap]
    shutil.rmtree(work / "a.data")
    frame = frame.on_grid("EPSG:32634", 300)
    folder = f.write_band_files(work / "bands", frame, compress="deflate", zlevel=1)
    yield "GeoTIFF bands", folder, [lambda folder: bare_geotiffs(sorted(folder.iterdir())[:13])]
    stack = f.write_geotiff(work / "a.tif", f.masked(frame), frame, f.B_NAMES, compress="deflate", zlevel=1)
    yield "GeoTIFF stack", stack, [lambda stack: bare_geotiffs([stack])]


def cpu_seconds(job: Callable[[Path], object], path: Path) -> float:
    start = time.process_time()
    job(path)
    return time.process_time() - start


@click.command(help=__doc__)
@click.option("--side", default=2000, show_default=True, help="Rows and columns of the simulated scene.")
@click.option("--product", type=click.Path(path_type=Path), help="Use this .SEN3 folder of collection 003 instead.")
def main(side: int, product: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        if not product:
            chla.simulate(work / "s", chla.SimulationSettings(scenes=1, rows=side, columns=side, sea=0.44, samples=0))
            product = next((work / "s/scenes").iterdir())
        print("Format, bare read, chla, their ratio (target: at most 1.5), and xarray's ratio")
        for name, path, bare_reads in cases(product, work):
            # In turns, so that a busy spell of the machine hits all.
            rounds = [[cpu_seconds(read, path) for read in (with_chla, *bare_reads)] for _ in range(3)]
            ours, bare, *of_xarray = np.min(rounds, axis=0)
            ratios = "".join(f"{seconds / bare:7.2f}" for seconds in (ours, *of_xarray))
            print(f"  {name:18}{bare:7.3f} s{ours:7.3f} s{ratios}", flush=True)


if __name__ == "__main__":
    main()

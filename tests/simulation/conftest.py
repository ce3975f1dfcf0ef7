"""Simulated runs, read back with plain netCDF4 so that no chla reader takes part."""

from dataclasses import dataclass
from pathlib import Path

import netCDF4
import numpy as np
import pytest

from chla import SimulationSettings, simulate


@dataclass
class Product:
    folder: Path

    def read(self, file, variable=None):
        """A decoded variable, with NaN for fill."""
        return self._read(self.folder / f"{file}.nc", variable or file)

    def truth(self, variable):
        return self._read(self.folder.parents[1] / "truth" / f"{self.folder.stem}.nc", variable)

    def band(self, number):
        return self.read(f"Oa{number:02d}_reflectance")

    def rhot(self, number):
        """Reflectance at the top of the atmosphere, by the formula of the product's handbook."""
        detector = np.nan_to_num(self.read("instrument_data", "detector_index")).astype(int)
        flux = self.read("instrument_data", "solar_flux")[number - 1, detector]
        return np.pi * self.read(f"Oa{number:02d}_radiance") / flux / np.cos(np.radians(self.between_ties("SZA")))

    def between_ties(self, name, file="tie_geometries"):
        columns = np.arange(self.truth("lake").shape[1])
        return np.array([np.interp(columns, 64 * np.arange(len(row)), row) for row in self.read(file, name)])

    def position(self):
        return self.read("geo_coordinates", "longitude"), self.read("geo_coordinates", "latitude")

    def time(self):
        stamp = np.timedelta64(int(self.read("time_coordinates", "time_stamp").mean()), "us")
        return np.datetime64("2000-01-01") + stamp

    def flag(self, *names):
        """Where any of the named flags is raised."""
        name, variable = ("qualityFlags", "quality_flags") if "_OL_1_" in self.folder.name else ("wqsf", "WQSF")
        with netCDF4.Dataset(self.folder / f"{name}.nc") as file:
            words = file[variable]
            masks = dict(zip(words.flag_meanings.split(), words.flag_masks, strict=True))
            return words[:].data & np.bitwise_or.reduce([masks[name] for name in names]) > 0

    @staticmethod
    def _read(path, variable):
        with netCDF4.Dataset(path) as file:
            return file[variable][:].astype(float).filled(np.nan)


@dataclass
class Run:
    folder: Path

    @property
    def products(self):
        return [Product(path) for path in sorted(self.folder.glob("scenes/*.SEN3"))]


@pytest.fixture(scope="session")
def default_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("default")
    simulate(folder)
    return Run(folder)


@pytest.fixture(scope="session")
def level_1_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("level_1")
    simulate(folder, SimulationSettings(level=1, scenes=4, samples=0))
    return Run(folder)


@pytest.fixture
def small_run(tmp_path_factory):
    """A function that simulates one small clear scene, with some settings changed."""

    def run(**changes):
        settings = {"scenes": 1, "rows": 40, "columns": 48, "lakes": 2, "samples": 8, "cloud": 0} | changes
        folder = tmp_path_factory.mktemp("small")
        simulate(folder, SimulationSettings(**settings))
        return Run(folder)

    return run

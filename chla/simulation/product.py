"""What .SEN3 products of both levels share: their name, packed NetCDF files, tie points and manifest."""

import hashlib
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import jinja2
import netCDF4
import numpy as np

from chla.bands import LEVEL1_BANDS, LEVEL2_BANDS
from chla.settings import SimulationSettings
from chla.simulation import orbit
from chla.simulation.optics import OLCI_BANDS
from chla.simulation.orbit import ORBIT_DAYS, Directions, Overpass, to_day, to_degrees, to_time

_TYPES = {(1, "WFR"): "EFR", (1, "WRR"): "ERR", (2, "WFR"): "WFR", (2, "WRR"): "WRR"}
_TITLES = {1: "Level 1b Product", 2: "Level 2 WATER Product"}
# The start, cycle and relative orbit of one real orbit of each satellite, from which others are counted.
_KNOWN_ORBIT = {
    "A": (datetime(2021, 6, 3, 23, 46, 16, tzinfo=UTC), 72, 273),
    "B": (datetime(2026, 3, 1, 23, 3, 56, tzinfo=UTC), 117, 187),
}


class Product:
    """One overpass's product, to be written in the folder `scenes`."""

    def __init__(self, scenes: Path, overpass: Overpass, settings: SimulationSettings) -> None:
        self.settings = settings
        self.satellite = overpass.satellite
        self.swath = overpass.swath
        self.start = to_time(float(self.swath.day(0)))
        self.stop = to_time(float(self.swath.day(settings.rows - 1)))
        self.created = self.stop + timedelta(hours=30)
        self.product_type = f"OL_{settings.level}_{_TYPES[settings.level, settings.product]}___"
        self.folder = scenes / f"{self._stem()}.SEN3"
        self.image_sizes = {"rows": settings.rows, "columns": settings.columns}
        self.tie_sizes = {"tie_rows": settings.rows, "tie_columns": len(self.swath.tie_columns)}

    def _stem(self) -> str:
        known_start, known_cycle, known_orbit = _KNOWN_ORBIT[self.satellite]
        orbits_since = round((self.swath.node_day - to_day(known_start)) / ORBIT_DAYS)
        cycles_since, orbits_in_cycle = divmod(known_orbit - 1 + orbits_since, orbit.ORBITS_PER_CYCLE)
        # A frame is numbered by the seconds since the orbit began. Reduced resolution is not cut into frames.
        frame = round((to_day(self.start) - self.swath.node_day) % ORBIT_DAYS * 86400)
        fields = [
            f"S3{self.satellite}",
            self.product_type,
            *(f"{time:%Y%m%dT%H%M%S}" for time in (self.start, self.stop, self.created)),
            f"{int((self.stop - self.start).total_seconds()):04d}",
            f"{known_cycle + cycles_since:03d}_{orbits_in_cycle + 1:03d}",
            f"{frame:04d}" if self.swath.binning == 1 else "____",
            # SIM stands where real products name their centre, so that a simulated one is known by its name.
            f"SIM_O_NT_{self.settings.collection}",
        ]
        return "_".join(fields)

    def attributes(self, title: str) -> dict[str, Any]:
        """What every NetCDF file says about itself."""
        return {
            "product_name": self.folder.name,
            "title": f"Simulated OLCI {_TITLES[self.settings.level]}, {title}",
            "source": "chla simulate (simulated data)",
            "start_time": f"{self.start:%Y-%m-%dT%H:%M:%S.%fZ}",
            "stop_time": f"{self.stop:%Y-%m-%dT%H:%M:%S.%fZ}",
        }

    def create(
        self, name: str, title: str, sizes: Mapping[str, int] | None = None
    ) -> AbstractContextManager[netCDF4.Dataset]:
        """A new NetCDF file of the product. Its dimensions are the image's, unless others are given."""
        attributes = self.attributes(f"{title} Data Set")
        attributes["ac_subsampling_factor"] = np.uint16(self.swath.tie_step)
        attributes["al_subsampling_factor"] = np.uint16(1)
        return create_netcdf(self.folder / f"{name}.nc", sizes or self.image_sizes, attributes)

    def complete(self) -> None:
        """Add the tie points, times and manifest to the images, and zip the whole if the settings ask."""
        self._write_annotations()
        self._write_manifest()
        if self.settings.zipped:
            self._zip()

    def _write_annotations(self) -> None:
        row = np.arange(self.swath.rows)
        directions = Directions.at_ties(self.swath, row)
        with self.create("tie_geo_coordinates", "Tie-Point Geo Coordinates", self.tie_sizes) as file:
            PositionVariables(file)[:] = directions.up
        with self.create("tie_geometries", "Tie-Point Geometries", self.tie_sizes) as file:
            for letter, direction in (("S", directions.sun), ("O", directions.sensor)):
                degrees: dict[str, Any] = {"scale_factor": 1e-6, "units": "degrees"}
                PackedVariable(file, f"{letter}ZA", "u4", **degrees)[:] = directions.zenith(direction)
                PackedVariable(file, f"{letter}AA", "i4", **degrees)[:] = directions.azimuth(direction)
        with self.create("time_coordinates", "Time Stamps", {"rows": len(row)}) as file:
            stamps = PackedVariable(file, "time_stamp", "i8", -1, units="microseconds since 2000-01-01 00:00:00")
            stamps[:] = np.rint(self.swath.day(row) * 86400e6)

    def _write_manifest(self) -> None:
        text = Path(__file__).with_name("manifest.xml").read_text(encoding="utf-8")
        corners = zip(*to_degrees(self.swath.rim()), strict=True)
        numbers = LEVEL1_BANDS if self.settings.level == 1 else LEVEL2_BANDS
        manifest = jinja2.Template(text, trim_blocks=True, autoescape=True).render(
            self.attributes(""),
            product=self,
            footprint=" ".join(f"{north:.4f} {east:.4f}" for north, east in corners),
            sampling={
                "alTimeSampling": orbit.ROW_MICROSECONDS,
                "alSpatialSampling": orbit.ALONG_M,
                "acSpatialSampling": orbit.ACROSS_M,
            },
            bands={number: OLCI_BANDS[number - 1] for number in numbers},
            files=[_manifest_entry(path) for path in sorted(self.folder.glob("*.nc"), key=lambda path: path.name)],
        )
        (self.folder / "xfdumanifest.xml").write_bytes(manifest.encode())

    def _zip(self) -> None:
        """Replace the folder by a zip that holds it. NetCDF is compressed already, so members are stored."""
        with zipfile.ZipFile(f"{self.folder}.zip", "w") as archive:
            for path in sorted(self.folder.iterdir()):
                # The clock's time would make two equal runs differ.
                member = zipfile.ZipInfo(f"{self.folder.name}/{path.name}", self.created.timetuple()[:6])
                member.external_attr = 0o644 << 16
                archive.writestr(member, path.read_bytes())
        shutil.rmtree(self.folder)


def _manifest_entry(path: Path) -> dict[str, object]:
    # Identifiers are file names in camel case, except those of the bands.
    first, *rest = [path.stem] if path.stem.startswith("Oa") else path.stem.split("_")
    identifier = first + "".join(word.title() for word in rest)
    content = path.read_bytes()
    checksum = hashlib.md5(content, usedforsecurity=False).hexdigest()
    return {"identifier": identifier, "name": path.name, "size": len(content), "md5": checksum}


@contextmanager
def create_netcdf(path: Path, sizes: Mapping[str, int], attributes: dict[str, Any]) -> Iterator[netCDF4.Dataset]:
    """A new file with its dimensions and global attributes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with netCDF4.Dataset(path, "w") as file:
            file.setncatts(attributes)
            for name, size in sizes.items():
                file.createDimension(name, size)
            yield file
    except RuntimeError as error:  # How netCDF4 reports a full disk.
        raise OSError(str(error)) from error


class PackedVariable:
    """A compressed variable that is written a few rows at a time. It packs values if it has a `scale_factor`."""

    def __init__(
        self,
        file: netCDF4.Dataset,
        name: str,
        dtype: str,
        fill: float | None = None,
        dimensions: tuple[str, ...] = (),
        **attributes: Any,
    ) -> None:
        dimensions = dimensions or tuple(file.dimensions)[:2]
        variable = file.createVariable(name, dtype, dimensions, zlib=True, shuffle=True, fill_value=fill)
        variable.setncatts(attributes)
        variable.set_auto_maskandscale(False)
        # Unless a whole row of chunks stays cached, each strip would recompress all of them.
        chunk_rows = int(variable.chunking()[0])
        row_bytes = np.dtype(dtype).itemsize * int(np.prod(variable.shape[1:]))
        variable.set_var_chunk_cache(size=int(1.1 * chunk_rows * row_bytes) + 4096, preemption=1.0)
        self._variable = variable
        self._fill = fill
        self._scale = attributes.get("scale_factor")
        self._offset = attributes.get("add_offset", 0)

    def __setitem__(self, rows: slice, values: np.ndarray) -> None:
        dtype = self._variable.dtype
        if self._scale is not None:
            # The fill value takes one end of the type's range.
            limits = np.iinfo(dtype)
            steps = np.rint((values - self._offset) / self._scale)
            np.clip(steps, limits.min + (self._fill == limits.min), limits.max - 1, out=steps)
            values = np.where(np.isnan(steps), self._fill or 0, steps)
        self._variable[rows] = values.astype(dtype, copy=False)


class PositionVariables:
    """Latitude and longitude in microdegrees, written from unit vectors of shape (rows, columns, 3)."""

    def __init__(self, file: netCDF4.Dataset) -> None:
        self._variables = [
            PackedVariable(file, name, "i4", -(2**31), scale_factor=1e-6, standard_name=name, units=units)
            for name, units in (("latitude", "degrees_north"), ("longitude", "degrees_east"))
        ]

    def __setitem__(self, rows: slice, ground: np.ndarray) -> None:
        for variable, degrees in zip(self._variables, to_degrees(ground), strict=True):
            variable[rows] = degrees


class FlagVariable:
    """Words of flags, written from boolean arrays by name. `bits` gives each name's position."""

    def __init__(self, file: netCDF4.Dataset, name: str, dtype: str, bits: Mapping[str, int]) -> None:
        self._masks = np.array([1 << bit for bit in bits.values()], dtype)
        self._names = list(bits)
        self._variable = PackedVariable(file, name, dtype, flag_masks=self._masks, flag_meanings=" ".join(bits))

    def __setitem__(self, rows: slice, flags: Mapping[str, np.ndarray]) -> None:
        words = sum(raised * self._masks[self._names.index(name)] for name, raised in flags.items())
        self._variable[rows] = np.asarray(words)

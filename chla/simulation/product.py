"""What .SEN3 products of both levels share: their name, packed NetCDF files, tie points and manifest."""

import hashlib
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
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
from chla.simulation.orbit import ORBIT_DAYS, Directions, PlannedOverpass, to_day, to_degrees, to_time

_TYPES = {(1, "WFR"): "EFR", (1, "WRR"): "ERR", (2, "WFR"): "WFR", (2, "WRR"): "WRR"}
_TITLES = {1: "Level 1b Product", 2: "Level 2 WATER Product"}
# The start, cycle and relative orbit of one real orbit of each satellite, from which others are counted.
_KNOWN_ORBIT = {
    "A": (datetime(2021, 6, 3, 23, 46, 16, tzinfo=UTC), 72, 273),
    "B": (datetime(2026, 3, 1, 23, 3, 56, tzinfo=UTC), 117, 187),
}


class SimulatedProduct:
    """One overpass's product, to be written in the folder `scenes`. Its files stay open until `closers` ends."""

    def __init__(
        self, scenes: Path, overpass: PlannedOverpass, settings: SimulationSettings, closers: ExitStack
    ) -> None:
        self._closers = closers
        self._files: dict[Path, netCDF4.Dataset] = {}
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

    def file(self, name: str, title: str, sizes: Mapping[str, int] | None = None) -> netCDF4.Dataset:
        """One of the product's NetCDF files. Its dimensions are the image's, unless others are given."""
        steps = {"ac_subsampling_factor": np.uint16(self.swath.tie_step), "al_subsampling_factor": np.uint16(1)}
        return self.file_at(self.folder / f"{name}.nc", f"{title} Data Set", sizes or self.image_sizes, steps)

    def file_at(self, path: Path, title: str, sizes: Mapping[str, int], more: Mapping[str, Any]) -> netCDF4.Dataset:
        """A file that is made when it is first asked for. `more` are attributes beside those of the product."""
        if path not in self._files:
            self._files[path] = self._closers.enter_context(_created(path, sizes, {**self._attributes(title), **more}))
        return self._files[path]

    def _attributes(self, title: str) -> dict[str, str]:
        return {
            "product_name": self.folder.name,
            "title": f"Simulated OLCI {_TITLES[self.settings.level]}, {title}",
            "source": "chla simulate (simulated data)",
            "start_time": f"{self.start:%Y-%m-%dT%H:%M:%S.%fZ}",
            "stop_time": f"{self.stop:%Y-%m-%dT%H:%M:%S.%fZ}",
        }

    def complete(self) -> None:
        """Add the tie points, times and manifest to the images, and zip the whole if the settings ask."""
        row = np.arange(self.swath.rows)
        directions = Directions(self.swath, row)
        file = self.file("tie_geo_coordinates", "Tie-Point Geo Coordinates", self.tie_sizes)
        write_positions(file, slice(None), directions.up)
        file = self.file("tie_geometries", "Tie-Point Geometries", self.tie_sizes)
        for letter, direction in (("S", directions.sun), ("O", directions.sensor)):
            degrees: dict[str, Any] = {"scale_factor": 1e-6, "units": "degrees"}
            PackedVariable(file, f"{letter}ZA", "u4", **degrees)[:] = directions.zenith(direction)
            PackedVariable(file, f"{letter}AA", "i4", **degrees)[:] = directions.azimuth(direction)
        file = self.file("time_coordinates", "Time Stamps", {"rows": len(row)})
        stamps = PackedVariable(file, "time_stamp", "i8", -1, units="microseconds since 2000-01-01 00:00:00")
        stamps[:] = np.rint(self.swath.day(row) * 86400e6)
        self._closers.close()
        self._write_manifest()
        if self.settings.zipped:
            self._zip()

    def _write_manifest(self) -> None:
        text = Path(__file__).with_name("manifest.xml").read_text(encoding="utf-8")
        corners = zip(*to_degrees(self.swath.rim()), strict=True)
        numbers = LEVEL1_BANDS if self.settings.level == 1 else LEVEL2_BANDS
        manifest = jinja2.Template(text, trim_blocks=True, autoescape=True).render(
            self._attributes(""),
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
def _created(path: Path, sizes: Mapping[str, int], attributes: dict[str, Any]) -> Iterator[netCDF4.Dataset]:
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
    """A compressed variable, made unless the file has it, to write rows of. A `scale_factor` packs the values."""

    def __init__(
        self, file: netCDF4.Dataset, name: str, dtype: str, fill: float | None = None, dims: tuple = (), **attrs: Any
    ) -> None:
        if name not in file.variables:
            dims = dims or tuple(file.dimensions)[:2]
            variable = file.createVariable(name, dtype, dims, zlib=True, shuffle=True, fill_value=fill)
            variable.setncatts(attrs)
            variable.set_auto_maskandscale(False)
            # Unless a whole row of chunks stays cached, each strip would recompress all of them.
            row_bytes = np.dtype(dtype).itemsize * int(np.prod(variable.shape[1:]))
            variable.set_var_chunk_cache(size=int(1.1 * int(variable.chunking()[0]) * row_bytes) + 4096, preemption=1.0)
        self._variable = file.variables[name]
        self._fill = fill
        self._scale = attrs.get("scale_factor")
        self._offset = attrs.get("add_offset", 0)

    def __setitem__(self, rows: slice, values: np.ndarray) -> None:
        dtype = self._variable.dtype
        if self._scale is not None:
            # The fill value takes one end of the type's range.
            limits = np.iinfo(dtype)
            steps = np.rint((values - self._offset) / self._scale)
            np.clip(steps, limits.min + (self._fill == limits.min), limits.max - 1, out=steps)
            values = np.where(np.isnan(steps), self._fill or 0, steps)
        self._variable[rows] = values.astype(dtype, copy=False)


def write_positions(file: netCDF4.Dataset, rows: slice, ground: np.ndarray) -> None:
    """Latitude and longitude in microdegrees, from unit vectors of shape (rows, columns, 3)."""
    latitude, longitude = (
        PackedVariable(file, name, "i4", -(2**31), scale_factor=1e-6, standard_name=name, units=units)
        for name, units in (("latitude", "degrees_north"), ("longitude", "degrees_east"))
    )
    latitude[rows], longitude[rows] = to_degrees(ground)


def write_flags(
    file: netCDF4.Dataset, name: str, dtype: str, bits: Mapping[str, int], rows: slice, flags: Mapping[str, np.ndarray]
) -> None:
    """Words of flags, from boolean arrays by name. `bits` gives each name's position."""
    masks = np.array([1 << bit for bit in bits.values()], dtype)
    words = sum(raised * masks[list(bits).index(meaning)] for meaning, raised in flags.items())
    PackedVariable(file, name, dtype, flag_masks=masks, flag_meanings=" ".join(bits))[rows] = np.asarray(words)

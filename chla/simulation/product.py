"""A scene as a .SEN3 product of either level: its name, packed NetCDF files and manifest, and its true field."""

import hashlib
import shutil
import tomllib
import zipfile
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import netCDF4
import numpy as np

from chla.bands import LEVEL1_BANDS, LEVEL2_BANDS
from chla.progress import track
from chla.settings import SimulationSettings
from chla.simulation import orbit
from chla.simulation.level_1 import Level1
from chla.simulation.level_2 import level_2_files
from chla.simulation.optics import OLCI_BANDS
from chla.simulation.orbit import ORBIT_DAYS, to_day, to_degrees, to_time
from chla.simulation.region import SEA
from chla.simulation.scene import SimulatedScene, Strip

_FORMATS = tomllib.loads(Path(__file__).with_name("formats.toml").read_text(encoding="utf-8"))
_STRIP_PIXELS = 250_000  # Bounds memory, whatever the frame's size.
# The start, cycle and relative orbit of one real orbit of each satellite, from which others are counted.
_KNOWN_ORBIT = {
    "A": (datetime(2021, 6, 3, 23, 46, 16, tzinfo=UTC), 72, 273),
    "B": (datetime(2026, 3, 1, 23, 3, 56, tzinfo=UTC), 117, 187),
}


class SimulatedProduct:
    """One scene's product. Its public attributes fill the manifest."""

    def __init__(self, scene: SimulatedScene, settings: SimulationSettings) -> None:
        self._scene = scene
        self.settings = settings
        self.satellite = scene.overpass.satellite
        self.swath = scene.swath
        self.start = to_time(float(self.swath.day(0)))
        self.stop = to_time(float(self.swath.day(settings.rows - 1)))
        self.created = self.stop + timedelta(hours=30)
        self.product_type = f"OL_{settings.level}_{'E' if settings.level == 1 else 'W'}{settings.product[1:]}___"
        self.bands = LEVEL1_BANDS if settings.level == 1 else LEVEL2_BANDS
        self._attributes = {
            "product_name": self._name(),
            "title": f"Simulated OLCI Level-{settings.level} product",
            "source": "chla simulate (simulated data)",
            "start_time": f"{self.start:%Y-%m-%dT%H:%M:%S.%fZ}",
            "stop_time": f"{self.stop:%Y-%m-%dT%H:%M:%S.%fZ}",
        }

    def _name(self) -> str:
        known_start, known_cycle, known_orbit = _KNOWN_ORBIT[self.satellite]
        orbits_since = round((self.swath.node_day - to_day(known_start)) / ORBIT_DAYS)
        cycles_since, orbits_in_cycle = divmod(known_orbit - 1 + orbits_since, orbit.ORBITS_PER_CYCLE)
        # A frame is numbered by the seconds since the orbit began. Reduced resolution is not cut into frames.
        frame = round((to_day(self.start) - self.swath.node_day) % ORBIT_DAYS * 86400)
        times = "_".join(f"{time:%Y%m%dT%H%M%S}" for time in (self.start, self.stop, self.created))
        place = f"{known_cycle + cycles_since:03d}_{orbits_in_cycle + 1:03d}_"
        place += f"{frame:04d}" if self.swath.binning == 1 else "____"
        # SIM stands where real products name their centre, so that a simulated one is known by its name.
        origin = f"SIM_O_NT_{self.settings.collection}"
        seconds = (self.stop - self.start).seconds
        return f"S3{self.satellite}_{self.product_type}_{times}_{seconds:04d}_{place}_{origin}.SEN3"

    def write(self, out: Path) -> None:
        """Into the folders `scenes` and `truth` of `out`."""
        folder = out / "scenes" / self._attributes["product_name"]
        folder.mkdir(parents=True)
        (out / "truth").mkdir(exist_ok=True)
        is_level_1 = self.settings.level == 1
        images = Level1(self._scene).files if is_level_1 else partial(level_2_files, self.settings.collection)
        height = _STRIP_PIXELS // self.swath.columns
        steps = {"ac_subsampling_factor": np.uint16(self.swath.tie_step), "al_subsampling_factor": np.uint16(1)}
        files: dict[str, netCDF4.Dataset] = {}
        with ExitStack() as closers:
            for top in track(range(0, self.swath.rows, height), f"{self.start:%Y-%m-%d}"):
                strip = Strip(self._scene, np.arange(top, min(top + height, self.swath.rows)))
                for name, variables in _with_annotations(images(strip), strip).items():
                    if name not in files:
                        path = out / "truth" / f"{folder.stem}.nc" if name == "truth" else folder / f"{name}.nc"
                        files[name] = closers.enter_context(netCDF4.Dataset(path, "w"))
                        files[name].setncatts(self._attributes | steps)
                    for variable, values in variables.items():
                        if variable not in files[name].variables:
                            self._create(files[name], variable, name.startswith("tie_"))
                        _put(files[name][variable], strip, values)
        self._write_manifest(folder)
        if self.settings.zipped:  # NetCDF is compressed already, so members are stored.
            with zipfile.ZipFile(f"{folder}.zip", "w") as archive:
                for path in sorted(folder.iterdir()):
                    # The clock's time would make two equal runs differ.
                    member = zipfile.ZipInfo(f"{folder.name}/{path.name}", self.created.timetuple()[:6])
                    member.external_attr = 0o644 << 16
                    archive.writestr(member, path.read_bytes())
            shutil.rmtree(folder)

    def _format(self, name: str) -> dict[str, Any]:
        """What formats.toml says of a variable, with what depends on the band, the collection or the lakes."""
        band, _, quantity = name.partition("_")
        if quantity == "reflectance":
            return dict(_FORMATS[quantity][self.settings.collection])
        if quantity == "radiance":
            return _FORMATS["variables"][quantity] | {"scale_factor": OLCI_BANDS["radiance_step"][int(band[2:]) - 1, 0]}
        stated = dict(_FORMATS["variables"][name])
        if name in ("quality_flags", "WQSF"):
            flags = _FORMATS["flags"][self.settings.collection if name == "WQSF" else "level_1"].split()
            stated["flag_masks"] = np.array([1 << bit for bit, flag in enumerate(flags) if flag != "-"], stated["type"])
            stated["flag_meanings"] = " ".join(flag for flag in flags if flag != "-")
        if name == "lake":
            names = ["sea", "land", *(lake.name.replace(" ", "_") for lake in self._scene.region.lakes)]
            stated |= {"flag_values": SEA + np.arange(len(names), dtype=np.int8), "flag_meanings": " ".join(names)}
        return stated

    def _create(self, file: netCDF4.Dataset, name: str, is_on_tie_points: bool) -> None:
        attributes = self._format(name)
        dtype = np.dtype(attributes.pop("type"))
        fill = attributes.pop("fill", None)
        of_raster = ["tie_rows", "tie_columns"] if is_on_tie_points else ["rows", "columns"]
        dimensions = attributes.pop("dimensions", of_raster)
        if "add_offset" in attributes:  # Bands unpack to single precision.
            attributes |= {key: np.float32(attributes[key]) for key in ("scale_factor", "add_offset")}
        sizes = {"rows": self.swath.rows, "columns": self.swath.columns, "bands": len(self.bands), "wind_vectors": 2}
        sizes |= {"tie_rows": self.swath.rows, "tie_columns": len(self.swath.tie_columns), "detectors": orbit.DETECTORS}
        for dimension in dimensions:
            if dimension not in file.dimensions:
                file.createDimension(dimension, sizes[dimension])
        variable = file.createVariable(name, dtype, dimensions, zlib=True, shuffle=True, fill_value=fill)
        variable.setncatts(attributes)
        variable.set_auto_maskandscale(False)
        # Unless a whole row of chunks stays cached, each strip would recompress all of them.
        row_bytes = dtype.itemsize * int(np.prod(variable.shape[1:]))
        variable.set_var_chunk_cache(size=int(1.1 * int(variable.chunking()[0]) * row_bytes) + 4096, preemption=1.0)

    def _write_manifest(self, folder: Path) -> None:
        files = []
        for path in sorted(folder.iterdir(), key=lambda path: path.name):
            # Identifiers are file names in camel case, except those of the bands.
            first, *rest = [path.stem] if path.stem.startswith("Oa") else path.stem.split("_")
            identifier = first + "".join(word.title() for word in rest)
            md5 = hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()
            files.append({"identifier": identifier, "name": path.name, "size": path.stat().st_size, "md5": md5})
        corners = zip(*to_degrees(self.swath.rim()), strict=True)
        footprint = " ".join(f"{north:.4f} {east:.4f}" for north, east in corners)
        text = Path(__file__).with_name("manifest.xml").read_text(encoding="utf-8")
        facts = {"product": self, "orbit": orbit, "olci": OLCI_BANDS, "footprint": footprint, "files": files}
        manifest = jinja2.Template(text, trim_blocks=True, autoescape=True).render(self._attributes | facts)
        (folder / "xfdumanifest.xml").write_bytes(manifest.encode())


def _with_annotations(files: dict[str, dict], strip: Strip) -> dict[str, dict]:
    """A level's own variables, by file, with the positions, angles, times and true field that both levels have."""
    positions = dict(zip(("latitude", "longitude"), to_degrees(strip.ground), strict=True))
    angles = {"SZA": strip.zenith(strip.sun), "SAA": strip.azimuth(strip.sun)}
    angles |= {"OZA": strip.zenith(strip.sensor), "OAA": strip.azimuth(strip.sensor)}
    truth = {"chla": strip.chla, "scum": strip.scum, **files.get("truth", {})}
    for name, values in truth.items():  # Rounding to within 0.05% clears the bits that do not compress.
        mantissa, exponent = np.frexp(values)
        truth[name] = np.ldexp(np.rint(mantissa * 2048) / 2048, exponent)
    return files | {
        "geo_coordinates": positions | files.get("geo_coordinates", {}),
        "tie_geo_coordinates": dict(zip(positions, to_degrees(strip.up), strict=True)),
        "tie_geometries": angles,
        "time_coordinates": {"time_stamp": np.rint(strip.scene.swath.day(strip.rows) * 86400e6)},
        "truth": truth | {"lake": strip.surface} | positions,
    }


def _put(variable: netCDF4.Variable, strip: Strip, values: Any) -> None:
    """Pack and write a strip's rows. Flags are given as boolean arrays by name."""
    attributes = variable.__dict__
    if "flag_masks" in attributes:
        masks = dict(zip(variable.flag_meanings.split(), variable.flag_masks, strict=True))
        seen = sum(is_raised * masks[flag] for flag, is_raised in values.items())
        values = np.where(strip.is_unseen, masks.get("invalid") or masks["INVALID"], seen)
    if "scale_factor" in attributes:
        fill = attributes.get("_FillValue", 0)
        limits = np.iinfo(variable.dtype)
        steps = np.rint((values - attributes.get("add_offset", 0)) / variable.scale_factor)
        steps = np.clip(steps, limits.min + 1 if fill < 0 else limits.min, limits.max - 1)  # One end is the fill value.
        values = np.where(np.isnan(steps), int(fill), steps)
    rows = slice(None) if variable.dimensions[0] == "bands" else slice(strip.rows[0], strip.rows[-1] + 1)
    variable[rows] = np.asarray(values, variable.dtype)

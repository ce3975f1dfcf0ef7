"""The images of a Level-2 product: water reflectance with a processor's errors, its flags and its chlorophyll."""

from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter

from chla.bands import LEVEL2_BANDS
from chla.simulation.product import FlagVariable, PackedVariable, PositionVariables, Product
from chla.simulation.region import LAND, SEA
from chla.simulation.scene import Scene, Strip, cloud_veil

_CLOUD_MARGIN_PIXELS = 2
_SCUM_FAILS = 0.4  # The cover from which the correction fails.
_SCUM_AS_CLOUD = 0.65  # The cover that is bright enough to pass for cloud.
_ERROR_AT_SEA = 0.35  # The correction was made for the sea, and does better there.


class _Collection(NamedTuple):
    """How one of EUMETSAT's baseline collections stores reflectance and flags."""

    per_rho_w: float  # The stored quantity when rho_w is 1.
    units: str
    scale: float
    offset: float
    bits: dict[str, int]


def _bits_from(first: int, names: str) -> dict[str, int]:
    return {name: bit for bit, name in enumerate(names.split(), start=first)}


_QUALITY = "TIDAL COSMETIC SUSPECT HISOLZEN SATURATED MEGLINT HIGHGLINT WHITECAPS ADJAC WV_FAIL PAR_FAIL AC_FAIL"
_COMMON = (
    _bits_from(0, "INVALID WATER LAND CLOUD SNOW_ICE INLAND_WATER")
    | _bits_from(23, "CLOUD_AMBIGUOUS CLOUD_MARGIN")
    | _bits_from(40, " ".join(f"RWNEG_O{number}" for number in LEVEL2_BANDS))
)
_BITS_002 = _COMMON | _bits_from(6, f"{_QUALITY} OC4ME_FAIL OCNN_FAIL")
_BITS_003 = _COMMON | _bits_from(6, f"COASTLINE {_QUALITY} OC4ME_FAIL OCNN_FAIL") | {"TURBID_ATM": 22}
_NEW_IN_004 = {"TURBID_ATM": 22, "BRDF_OOR": 30, "CLOUD_SHADOW": 31, "UNCORR_GLINT": 34}
_BITS_004 = _COMMON | _bits_from(6, f"COASTLINE {_QUALITY} CHLOR_A_FAIL OCNN_FAIL") | _NEW_IN_004
_COLLECTIONS = {
    "002": _Collection(1.0, "dl", 1.83111e-5, -0.2, _BITS_002),
    "003": _Collection(1.0, "dl", 1.83111e-5, -0.2, _BITS_003),
    "004": _Collection(1 / np.pi, "sr-1", 6.86656e-6, -0.1, _BITS_004),
}


class Level2Writer:
    """Writes a scene's strips into files that `files` closes."""

    def __init__(self, product: Product, scene: Scene, files: ExitStack) -> None:
        self._scene = scene
        self._collection = collection = _COLLECTIONS[product.settings.collection]
        self._bands = [
            PackedVariable(
                files.enter_context(product.create(f"{band}_reflectance", f"Reflectance {band}")),
                f"{band}_reflectance",
                "u2",
                65535,
                scale_factor=np.float32(collection.scale),
                add_offset=np.float32(collection.offset),
                units=collection.units,
                long_name=f"Reflectance for OLCI acquisition band {band}",
            )
            for band in (f"Oa{number:02d}" for number in LEVEL2_BANDS)
        ]
        file = files.enter_context(product.create("wqsf", "Classification, Quality and Science Flags"))
        self._flags = FlagVariable(file, "WQSF", "u8", dict(sorted(collection.bits.items(), key=lambda bit: bit[1])))
        file = files.enter_context(product.create("chl_nn", "Neural Net Chlorophyll"))
        self._chla = PackedVariable(
            file,
            "CHL_NN",
            "u1",
            255,
            scale_factor=np.float32(4 / 254),
            add_offset=np.float32(-2),
            units="lg(re mg.m-3)",
        )
        self._positions = PositionVariables(files.enter_context(product.create("geo_coordinates", "Geo Coordinates")))

    def write(self, strip: Strip) -> None:
        scene = self._scene
        errors = scene.correction_errors
        depth, is_near_cloud = self._clouds(strip)
        veil = cloud_veil(depth)
        glint = strip.directions.glint(errors.wind_m_s)
        # Thin cloud and the glint that the processor misses are both white.
        white = 12 * veil**2 + 60 * glint
        adjacency = errors.adjacency(strip.offshore_km)
        aerosol_error = np.full_like(strip.chla, np.nan)
        reflectance = np.full_like(strip.reflectance, np.nan)
        for code in (*range(1, strip.surface.max() + 1), SEA):
            inside = strip.surface == code
            size = _ERROR_AT_SEA if code == SEA else 1.0
            places = (strip.x[inside], strip.y[inside])
            aerosol_error[inside] = size * errors.aerosol_error(*places)
            flat_error = size * errors.flat_error(*places) + white[inside]
            reflectance[:, inside] = errors.added_to(
                strip.reflectance[:, inside], aerosol_error[inside], flat_error, adjacency[inside], scene.rng
            )

        cloud = (depth > 0) | (strip.scum > _SCUM_AS_CLOUD)
        seen = (strip.surface != LAND) & ~cloud & ~strip.is_unseen
        reflectance[:, ~seen] = np.nan
        flags = {
            "WATER": strip.surface == SEA,
            "LAND": strip.surface != SEA,
            "INLAND_WATER": strip.surface > LAND,
            "CLOUD": cloud,
            "CLOUD_MARGIN": is_near_cloud & ~cloud,
            "CLOUD_AMBIGUOUS": (veil > 0.6) & ~cloud,
            "HISOLZEN": strip.directions.at_pixels(strip.directions.zenith(strip.directions.sun)) > 70,
            "MEGLINT": seen & (glint > 0.005),
            "HIGHGLINT": seen & (glint > 0.1),
            "ADJAC": seen & (adjacency > 0.012),
            "AC_FAIL": seen & ((strip.scum > _SCUM_FAILS) | (np.abs(aerosol_error) > 2.8)),
        }
        if "UNCORR_GLINT" in self._collection.bits:
            flags["UNCORR_GLINT"] = flags["HIGHGLINT"]
        for number, variable, values in zip(LEVEL2_BANDS, self._bands, reflectance, strict=True):
            variable[strip.rows] = values * self._collection.per_rho_w
            flags[f"RWNEG_O{number}"] = values < 0
        flags = {name: raised & ~strip.is_unseen for name, raised in flags.items()}
        self._flags[strip.rows] = flags | {"INVALID": strip.is_unseen}

        # A stand-in for the processor's neural network: noisy, and saturating in blooms.
        chla = strip.chla[seen]
        estimate = np.full_like(strip.chla, np.nan)
        estimate[seen] = 1.3 * chla / (1 + chla / 45) * scene.rng.lognormal(0, 0.3, len(chla))
        self._chla[strip.rows] = np.log10(estimate)
        self._positions[strip.rows] = strip.ground

    def _clouds(self, strip: Strip) -> tuple[np.ndarray, np.ndarray]:
        """The clouds' depth, and where a cloud is close. It may lie just outside the strip."""
        scene = self._scene
        margin = _CLOUD_MARGIN_PIXELS
        row = np.arange(strip.rows.start - margin, strip.rows.stop + margin)
        ground = scene.swath.ground(row, np.arange(scene.swath.columns))
        depth = scene.clouds.depth(*scene.region.plane.project(ground))
        is_near = maximum_filter(depth > 0, size=2 * margin + 1)
        return depth[margin:-margin], is_near[margin:-margin]

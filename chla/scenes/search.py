"""Finding the products by their first bytes, and refusing what is none or gives no answer.

Nothing large is imported, so that a rerun starts quickly.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

from chla.errors import ChlaError, MachineError
from chla.parallel import TimeLimitError, within_time

R = TypeVar("R")

MANIFEST = "xfdumanifest.xml"
#: The files of a SAFE product that chla reads. A folder that has them is a product, even if its manifest is lost.
MEMBER = re.compile(r"(Oa\d\d_(reflectance|radiance)|wqsf|(tie_)?geo_coordinates)\.nc")
Format = Literal["SAFE", "NetCDF", "DIMAP", "GeoTIFF", "HDF4", "Sentinel-2"]

_SIGNATURES: dict[Format, tuple[bytes, ...]] = {
    "SAFE": (b"PK\x03\x04",),
    "NetCDF": (b"\x89HDF", b"CDF\x01", b"CDF\x02", b"CDF\x05"),
    "GeoTIFF": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "HDF4": (b"\x0e\x03\x13\x01",),
}
# A file with such a name and no signature is damaged, and its own reader says so.
_SUFFIXES: dict[str, Format] = {
    ".zip": "SAFE", ".nc": "NetCDF", ".nc4": "NetCDF", ".dim": "DIMAP", ".tif": "GeoTIFF", ".tiff": "GeoTIFF",
}  # fmt: skip
# GDAL's overviews and masks are TIFFs, and office files are zips.
_NEVER_SCENES = (".ovr", ".msk", ".xlsx", ".ods", ".docx", ".pptx", ".qgz", ".img")
_PARTS = (".nc", ".xml", ".img", ".hdr")
_SECONDS_TO_OPEN = 60
NEEDED = (
    "chla needs OLCI's bands: a Level-1 EFR or ERR product, a Level-2 WFR or WRR product, the output of C2RCC, "
    "POLYMER, ACOLITE or l2gen, or reflectance as GeoTIFF."
)
_SATELLITES = {"MSI": "Sentinel-2", "OLI": "Landsat", "MERIS": "Envisat", "OCI": "PACE"}
_MAX_PIXELS = 200_000_000  # Ten full frames.


class StuckError(MachineError):
    """A read that never ended holds the NetCDF library, so this process can read no other scene."""


class NotASceneError(ChlaError):
    """A sound file of another kind, such as a map. A search through a folder passes over it, with a note."""

    def __init__(self, path: Path | str, cause: str = "holds no reflectance", remedy: str = NEEDED) -> None:
        super().__init__(f"{path}: {cause}. {remedy}")
        self.path = Path(path)
        self.cause = cause
        self.remedy = remedy

    def __reduce__(self) -> tuple[type, tuple[Path, str, str]]:
        return type(self), (self.path, self.cause, self.remedy)


class UnusableSceneError(NotASceneError):
    """An image that chla cannot use, such as another sensor's."""


def other_sensor(path: Path | str, sensor: str) -> ChlaError:
    satellite = next((f" ({name})" for short, name in _SATELLITES.items() if short in sensor.upper()), "")
    return UnusableSceneError(path, f"is from the sensor {sensor}{satellite}, not OLCI")


def check_shape(source: Path | str, shape: tuple[int, ...]) -> None:
    """Refuse a raster too small to locate pixels in, or too large to be OLCI."""
    if len(shape) != 2:
        raise UnusableSceneError(source, "has a band that is not a raster of rows and columns")
    if min(shape) < 2 or shape[0] * shape[1] > _MAX_PIXELS:
        raise ChlaError(
            f"{source}: has {shape[0]} x {shape[1]} pixels. Give a scene of at least 2 x 2 and at most "
            f"{_MAX_PIXELS:,} pixels."
        )


def listed_scenes(scenes: Any) -> list[Any]:
    """One path or `xarray.Dataset`, or several, as a list."""
    return [scenes] if isinstance(scenes, str | Path) or hasattr(scenes, "data_vars") else list(scenes)


def existing(scenes: Any) -> list[Any]:
    """Raises if a path leads nowhere, so that a mistyped command does not replace a result by a wrong one."""
    given = listed_scenes(scenes)
    for path in given:
        if isinstance(path, str | Path) and not Path(path).exists():
            raise ChlaError(f"{path}: no such file or folder. Check the path of the scenes.")
    return given


def candidates(
    path: Path, is_ignored: Callable[[Path], bool] = lambda _: False, above: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """`path` if it is not a plain folder, or else whatever is stored like a product at any depth below it.

    Args:
        is_ignored: Gets each entry, in its folder's real path.
        above: The real paths of the folders that led here, so that links cannot lead in circles.
    """
    with suppress(PermissionError):
        path = whole_product(path)
    if _may_be_product(path) or not path.is_dir():
        yield path
        return
    real = path.resolve()
    if real in above:
        return
    for entry in sorted(path.iterdir()):
        is_hidden = entry.name.startswith(".") or entry.suffix.lower() in _NEVER_SCENES
        if not (is_hidden or is_ignored(real / entry.name)) and (entry.is_dir() or _may_be_product(entry)):
            yield from candidates(entry, is_ignored, (*above, real))


def regular_file(path: Path) -> Path:
    """`path`, unless it is missing, or is something that might never answer, such as a pipe."""
    if not path.is_file():
        cause = "is a pipe or a device, not a regular file" if path.exists() else "is missing"
        raise ChlaError(f"{path}: {cause}. Download or unpack the product again.")
    return path


def _may_be_product(path: Path) -> bool:
    try:
        return format_of(path) is not None
    except ChlaError:  # It cannot be read. Opening it will say so.
        return True


def whole_product(path: Path) -> Path:
    """The product that `path` is a part or a wrapping of, or else `path`."""
    if (path.name == MANIFEST or MEMBER.fullmatch(path.name)) and (path.parent / MANIFEST).exists():
        return path.parent
    if path.suffix == ".data" and path.with_suffix(".dim").exists():
        return path.with_suffix(".dim")
    # Some unzip tools put the product's folder inside another of the same name.
    return path / path.name if path.name and (path / path.name / MANIFEST).exists() else path


def format_of(path: Path) -> Format | None:
    """The format of a product. None for any other file, and for a folder that is no product itself."""
    try:
        if path.is_dir():
            names = [entry.name for entry in path.iterdir()]
            if path.suffix.upper() == ".SEN3" or MANIFEST in names or any(map(MEMBER.fullmatch, names)):
                return "SAFE"
            return "Sentinel-2" if any(name.startswith("MTD_MSI") for name in names) else None
        if not path.is_file():
            return None
        with path.open("rb") as file:
            head = file.read(512)
    except OSError as error:
        raise ChlaError(f"{path}: cannot be read ({error.strerror}). Check its permissions.") from error
    for kind, signatures in _SIGNATURES.items():
        if head.startswith(signatures):
            return kind
    return "DIMAP" if b"<Dimap_Document" in head else _SUFFIXES.get(path.suffix.lower())


def read_in_time(subject: object, seconds: float, read: Callable[[], R]) -> R:
    """The result of `read`. If it takes longer than `seconds`, as on a dead drive, a `ChlaError` names `subject`."""
    with suppress(TimeLimitError):
        return within_time(seconds, read)
    message = (
        f"{subject}: gave no answer within {seconds:g} s. Check the drive that it is on. "
        "If that is only slow, raise --scene-timeout."
    )
    from chla.scenes.netcdf import NETCDF_LOCK  # It imports xarray, which a rerun with nothing new does without.

    def take_lock() -> None:
        with NETCDF_LOCK:
            pass

    try:
        within_time(1, take_lock)
    except TimeLimitError:
        raise StuckError(message) from None
    raise ChlaError(message)


def check_answers(product: Path, seconds: float) -> None:
    """Raise unless a product's files open. Trying that first keeps a dead file out of the NetCDF library."""

    def open_files() -> None:
        folder = product.with_suffix(".data") if product.suffix == ".dim" else product
        with suppress(OSError):  # The reader says what is wrong with a file that is missing or locked.
            inside = [file for file in folder.iterdir() if file.suffix in _PARTS] if folder.is_dir() else [product]
            for file in inside:
                if file.exists() and not file.is_dir():
                    regular_file(file).open("rb").close()

    read_in_time(product, min(seconds, _SECONDS_TO_OPEN), open_files)

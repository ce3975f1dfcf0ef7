"""Tables of spectra: `Rrs_<nm>` in 1/sr, `rhot_<nm>` at the top of the atmosphere, or both."""

import hashlib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from chla.atmosphere import BAND_CONSTANTS
from chla.bands import LEVEL2_BANDS, TOA_BANDS, band_at, bands_in, describe_bands, green_of, nearest_bands
from chla.errors import ChlaError
from chla.geography import wrapped
from chla.settings import SourceSettings, TableSettings
from chla.tables.reading import TableSource, read_table
from chla.tables.table import Table, each, numbers

#: A white surface has an Rrs of 1/pi. A value beyond this is a missing-value code, or in other units.
MAX_RRS = 1.0
#: Likewise at the top of the atmosphere, where cloud and glint reach a little over 1.
MAX_RHOT = 2.0
UNNAMED = "unnamed"

#: The processor of spectra that were measured at the water, with no atmosphere to correct.
IN_SITU = "in-situ"
#: That of a scene that names none. It differs from every processor, itself included.
UNKNOWN_PROCESSOR = "unknown"
_SATELLITE_PROCESSORS = ("acolite", "c2rcc", "eumetsat", "l2gen", "polymer", "simulated")
_OTHER_NAMES = {"wfr": "eumetsat", "wrr": "eumetsat", "seadas": "l2gen"}

_WAVELENGTH = r"[\s_.(\[-]*(\d{3,4}(?:[._,]\d+)?)[\s_]*(?:nm)?[)\]]?"
_PER_STERADIAN = r"(?:[\s_,(\[]*(?:1?/sr|per[ _]sr|sr[\^*_ ]*[-\u2212\u207b]?[1\u00b9]?)[)\]]?)?"
_NO_UNIT = r"(?:\s*[(\[](?:-|1|dl|unitless|dimensionless)[)\]])?\s*"
_RRS = re.compile(rf"r_?rs{_WAVELENGTH}{_PER_STERADIAN}\s*", re.IGNORECASE)
_WATER_REFLECTANCE = re.compile(rf"(?:rho_?w|rw){_WAVELENGTH}{_NO_UNIT}", re.IGNORECASE)
_RHOT = re.compile(rf"(?:rho_?t|rho_?toa|r_?toa){_WAVELENGTH}{_NO_UNIT}", re.IGNORECASE)
_ANY_REFLECTANCE = re.compile(rf"(?:r_?rs|rho_?[wst]|r(?:ho)?_?toa|rw|n?lwn?){_WAVELENGTH}.*", re.IGNORECASE)

_FILL_VALUES = (-99, -999, -9999, -32767, -32768, 999, 9999, 32767, 65535)
_BRIGHTEST_WATER = 0.12  # 1/sr. GLORIA's green runs from 0.001 to 0.1, so in per cent it lies above this.
_DARKEST_AIR = 0.17  # Reflectance per Rayleigh thickness. Air over the highest lakes reflects more.


#: For each of `chla.bands.CONDITIONS`, the least and most that OLCI can meet, and what it is.
_CONDITIONS = {
    "sza": (5, 89.9, "the sun's zenith angle in degrees"),
    "vza": (0, 75, "the view's zenith angle in degrees"),
    "raa": (-360, 360, "the relative azimuth in degrees"),
    "pressure": (400, 1100, "the air's pressure in hPa"),
    "ozone": (0.001, 0.02, "ozone in kg m-2, which is Dobson units times 0.0000214"),
    "water_vapour": (0, 120, "water vapour in kg m-2"),
}


class NotRrsError(ChlaError):
    """A table whose reflectance is some other quantity."""


@dataclass(frozen=True)
class Spectra:
    """A table, the header of each input that it has, and the factor from its water's reflectance to Rrs."""

    table: Table
    headers: dict[str, str]
    rrs_factor: float = 1.0

    @property
    def input_names(self) -> list[str]:
        """The inputs that the table can give to a model, named as in `chla.bands`."""
        return list(self.headers)

    @property
    def is_simulated(self) -> pd.Series:
        """Whether each row is marked as coming from a simulated scene."""
        processor = self.table.text(self.table.find("processor")).str.lower()
        mark = self.table.text(self.table.find("simulated")).str.lower()
        return (processor == "simulated") | (mark == "true")

    def rows(self, kept: pd.Series | np.ndarray) -> "Spectra":
        """The same spectra with only the rows where `kept` is true."""
        return replace(self, table=self.table.rows(kept))

    def inputs(self, names: Sequence[str]) -> pd.DataFrame:
        """A float column for each name, indexed as the table's cells, and NaN where a cell has no usable value."""
        if missing := [name for name in names if name not in self.headers]:
            bands = sorted({*bands_in(missing, "Rrs"), *bands_in(missing, "rhot")})
            lacking = f"the band at {describe_bands(bands)}" if bands else "an input"
            raise ChlaError(
                f"{self.table.source}: lacks {lacking}. Add {', '.join(missing)}, or calibrate a model without."
            )
        inputs = {name: self._input(name) for name in names}
        # Processors write 0 in every band where they did not run.
        water = [values for name, values in inputs.items() if name.startswith("Rrs_")]
        was_processed = np.any([np.abs(values) > 0 for values in water], axis=0)
        for values in water:
            values[~was_processed] = np.nan
        return pd.DataFrame(inputs, index=self.table.cells.index, copy=False)

    def _input(self, name: str) -> np.ndarray:
        values = numbers(self.table, self.headers[name]).to_numpy()
        if name.startswith("Rrs_"):
            return np.where(np.abs(values) < MAX_RRS, values * self.rrs_factor, np.nan)
        if name.startswith("rhot_"):
            return np.where((values > 0) & (values < MAX_RHOT), values, np.nan)
        least, most, _ = _CONDITIONS[name]
        values = np.where((values >= least) & (values <= most), values, np.nan)
        return np.abs((values + 180) % 360 - 180) if name == "raa" else values


def processors_of(spectra: Spectra, source: SourceSettings) -> pd.Series:
    """Each row's processor in lower case: its own, else the settings', else an unnamed one. Without Rrs, 'level-1'.

    An unnamed processor is known only by the table's `Rrs_` headers. It therefore differs from every other, except in
    another part of the same export. Spectra count as satellite ones unless the user says otherwise.
    """
    table = spectra.table
    headers = sorted(_wavelengths(table, _RRS) or _wavelengths(table, _WATER_REFLECTANCE))
    checksum = hashlib.sha256(" ".join(headers).encode()).hexdigest()[:4]
    stated = (source.processor or "").strip().lower()
    defaults = {"": stated or f"{UNNAMED}-{checksum}", UNKNOWN_PROCESSOR: stated or UNKNOWN_PROCESSOR}
    processors = table.text(None) + "level-1"
    if bands_in(spectra.headers, "Rrs"):
        processors = each(table.text(table.find("processor")), str.lower).replace(defaults).replace(_OTHER_NAMES)
    if not source.in_situ:
        return processors
    if named := sorted(set(processors) & set(_SATELLITE_PROCESSORS)):
        raise ChlaError(
            f"{table.path}: its processor column says {named[0]}, so its spectra are from a satellite. "
            "Leave out --in-situ, which would make the intervals too narrow."
        )
    return pd.Series(IN_SITU, index=processors.index)


def read_spectra(source: TableSource, settings: TableSettings | None = None, argument: str = "spectra") -> Spectra:
    """Read a table of spectra. Columns at wavelengths that models never take are not used.

    Args:
        argument: What errors call a DataFrame.
    """
    table = read_table(source, _names_reflectance, "columns such as Rrs_560 or rhot_560", settings, argument)
    water, rrs_factor = _water_columns(table)
    top = _wavelengths(table, _RHOT)
    if not water and not top:
        other = next(column for column in table.cells.columns if _ANY_REFLECTANCE.fullmatch(column))
        raise NotRrsError(
            f'{table.source}: has columns such as "{other}", but none such as Rrs_560 or rhot_560. Give Rrs in 1/sr, '
            "which is water reflectance divided by pi, or reflectance at the top of the atmosphere, with no unit."
        )
    water_by_band = _by_band(table, water, LEVEL2_BANDS.values())
    top_by_band = _by_band(table, top, TOA_BANDS)
    headers = {f"Rrs_{band}": column for band, column in water_by_band.items()}
    headers |= {f"rhot_{band}": column for band, column in top_by_band.items()}
    if water_by_band:
        _check_rrs_scale(table, water_by_band, rrs_factor)
    if top_by_band:
        _check_rhot_scale(table, top_by_band)
        headers |= _condition_columns(table)
    return Spectra(table, headers, rrs_factor)


def positions(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Longitude and latitude in degrees, NaN where a row has none."""
    columns = [table.find("lon"), table.find("lat")]
    blank = np.full(len(table.cells), np.nan)
    lon, lat = (numbers(table, column).to_numpy() if column else blank for column in columns)
    valid = (np.abs(lon) <= 360) & (np.abs(lat) <= 90) & ((lon != 0) | (lat != 0))
    return np.where(valid, wrapped(lon), np.nan), np.where(valid, lat, np.nan)


def lake_column(table: Table) -> str | None:
    """None too for the blank column that matching writes when it knows no lakes."""
    column = table.find("lake")
    return column if (table.text(column) != "").any() else None


def lake_names(table: Table) -> np.ndarray:
    """Each row's lake, or its site in a table that names no lakes."""
    return table.text(lake_column(table) or table.find("site")).to_numpy(str)


def _names_reflectance(row: list[str]) -> bool:
    return any(_ANY_REFLECTANCE.fullmatch(name.strip()) for name in row)


def _wavelengths(table: Table, pattern: re.Pattern[str]) -> dict[str, str]:
    """The wavelength, as it is written, of each header that fits a pattern."""
    matches = map(pattern.fullmatch, table.cells.columns)
    return {match[0]: match[1] for match in matches if match}


def _water_columns(table: Table) -> tuple[dict[str, str], float]:
    """The wavelengths of the water's own reflectance, by header, and the factor that makes it Rrs."""
    if rrs := _wavelengths(table, _RRS):
        # Beside Rrs, ACOLITE's rrs is below the surface.
        below_surface = {"r" + column[1:] for column in rrs if column.startswith("Rrs")}
        return {column: text for column, text in rrs.items() if column not in below_surface}, 1.0
    reflectance = _wavelengths(table, _WATER_REFLECTANCE)
    if reflectance:
        example = next(iter(reflectance))
        table.notes.append(f'Columns such as "{example}" are water reflectance, and were divided by pi.')
    return reflectance, 1 / np.pi


def _by_band(table: Table, wavelengths: dict[str, str], bands: Collection[int]) -> dict[int, str]:
    """The header for each of some bands, in nm."""
    by_wavelength: dict[float, str] = {}
    for column, text in wavelengths.items():
        wavelength = float(re.sub("[_,]", ".", text))
        if wavelength in by_wavelength and band_at(wavelength, bands):
            raise ChlaError(f"{table.source}: has two columns for {text} nm. Remove or rename one.")
        by_wavelength[wavelength] = column
    return dict(sorted(nearest_bands(by_wavelength, bands).items()))


def _positive_values(table: Table, column: str) -> pd.Series:
    values = numbers(table, column)
    return values[(values > 0) & ~values.isin(_FILL_VALUES)]


def _check_rrs_scale(table: Table, columns: dict[int, str], factor: float) -> None:
    """Refuse per cent and scaled integers, whose dark bands would otherwise pass for Rrs."""
    column = columns[green_of(columns)]
    green = _positive_values(table, column)
    if len(green) >= 5 and green.median() * factor > _BRIGHTEST_WATER:
        raise ChlaError(
            f'{table.source}, column "{column}": its median of {green.median():g} is brighter than any water. '
            "Give Rrs in 1/sr, not in per cent or as scaled integers."
        )


def _check_rhot_scale(table: Table, columns: dict[int, str]) -> None:
    """Refuse what is too bright for reflectance, or too dark to have the atmosphere in it."""
    bluest = min(columns)
    median = _positive_values(table, columns[bluest]).median()
    problem = f'{table.source}, column "{columns[bluest]}": its median of {median:g} is'
    remedy = "Give reflectance at the top of the atmosphere, pi L / (F0 cos sza), which is about 0.15 at 443 nm"
    if median >= MAX_RHOT:
        raise ChlaError(f"{problem} brighter than snow. {remedy}: not radiance, per cent or scaled integers.")
    if median < _DARKEST_AIR * BAND_CONSTANTS[bluest].rayleigh:
        raise ChlaError(f"{problem} darker than clean air. {remedy}: not radiance or corrected reflectance.")


def _condition_columns(table: Table) -> dict[str, str]:
    """The header of each condition that has values. Raises at a value that is impossible and no fill value."""
    headers = {}
    for name, (least, most, quantity) in _CONDITIONS.items():
        if column := table.find(name):
            values = numbers(table, column).replace(_FILL_VALUES, np.nan).dropna()
            impossible = ~values.between(least, most)
            if impossible.any():
                problem = f"is not between {least:g} and {most:g}. Give {quantity}, or a blank."
                raise table.error(column, impossible.idxmax(), problem)
            if len(values):
                headers[name] = column
    return headers

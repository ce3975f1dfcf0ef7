"""Tables of spectra: `Rrs_<nm>` in 1/sr, `rhot_<nm>` at the top of the atmosphere, or both."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from chla.atmosphere import BAND_CONSTANTS
from chla.bands import LEVEL2_BANDS, LEVEL_1, TOA_BANDS, band_at, bands_in, describe_bands, green_of, nearest_bands
from chla.errors import ChlaError
from chla.geography import wrapped
from chla.settings import SourceSettings, TableSettings
from chla.tables.reading import TableSource, read_table
from chla.tables.table import Table, each, numbers, says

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
        processor = self.table.text(self.table.find("processor")).str.lower()
        return (processor == "simulated") | says("yes", self.table.text(self.table.find("simulated")))

    def rows(self, kept: pd.Series | np.ndarray) -> "Spectra":
        return replace(self, table=self.table.rows(kept))

    def inputs(self, names: Sequence[str]) -> pd.DataFrame:
        """A float column for each name, indexed as the table's cells, and NaN where a cell has no usable value."""
        if missing := [name for name in names if name not in self.headers]:
            bands = sorted({*bands_in(missing, "Rrs"), *bands_in(missing, "rhot")})
            lacking = f"the band at {describe_bands(bands)}" if bands else "an input"
            raise self.table.refusal(f"lacks {lacking}. Add {', '.join(missing)}, or calibrate a model without.")
        inputs = np.empty((len(names), len(self.table.cells)))
        was_processed = np.zeros(inputs.shape[1], bool)  # Processors write 0 in every band where they did not run.
        for name, values in zip(names, inputs, strict=True):
            values[:] = numbers(self.table, self.headers[name])
            if name.startswith("Rrs_"):
                values[np.abs(values) >= MAX_RRS] = np.nan
                values *= self.rrs_factor
                was_processed |= np.abs(values) > 0
            elif name.startswith("rhot_"):
                values[(values <= 0) | (values >= MAX_RHOT)] = np.nan
            else:
                least, most, _ = _CONDITIONS[name]
                values[(values < least) | (values > most)] = np.nan
                values[:] = np.abs(wrapped(values)) if name == "raa" else values
        is_water = np.array([name.startswith("Rrs_") for name in names], bool)
        inputs[np.ix_(is_water, ~was_processed)] = np.nan
        return pd.DataFrame(inputs.T, self.table.cells.index, list(names), copy=False)


def read_spectra(source: TableSource, settings: TableSettings | None = None, argument: str = "spectra") -> Spectra:
    """Read a table of spectra, at the wavelengths that models take. `argument` is what errors call a DataFrame."""

    def is_header(row: list[str]) -> bool:
        return any(_ANY_REFLECTANCE.fullmatch(name.strip()) for name in row)

    table = read_table(source, is_header, "columns such as Rrs_560 or rhot_560", settings, argument)
    rrs = _wavelengths(table, _RRS)
    # Beside Rrs, ACOLITE's rrs is below the surface.
    rrs = {column: nm for column, nm in rrs.items() if column[0] != "r" or "R" + column[1:] not in rrs}
    water = rrs or _wavelengths(table, _WATER_REFLECTANCE)
    top = _wavelengths(table, _RHOT)
    if not water and not top:
        other = next(filter(_ANY_REFLECTANCE.fullmatch, table.cells))
        raise NotRrsError(
            f'{table.source}: has columns such as "{other}", but none such as Rrs_560 or rhot_560. Give Rrs in 1/sr, '
            "which is water reflectance divided by pi, or reflectance at the top of the atmosphere, with no unit."
        )
    if water and not rrs:
        table.notes.append(f'Columns such as "{next(iter(water))}" are water reflectance, and were divided by pi.')
    headers: dict[str, str] = {}
    for quantity, wavelengths, bands in (("Rrs", water, LEVEL2_BANDS.values()), ("rhot", top, TOA_BANDS)):
        if repeated := [nm for nm, count in Counter(wavelengths.values()).items() if count > 1 and band_at(nm, bands)]:
            raise table.refusal(f"has two columns for {repeated[0]:g} nm. Remove or rename one.")
        by_band = nearest_bands({nm: column for column, nm in wavelengths.items()}, bands)
        headers |= {f"{quantity}_{band}": by_band[band] for band in sorted(by_band)}
    rrs_factor = 1.0 if rrs else 1 / np.pi
    _check_scale(table, headers, rrs_factor)
    return Spectra(table, headers | (_condition_columns(table) if bands_in(headers, "rhot") else {}), rrs_factor)


def _wavelengths(table: Table, pattern: re.Pattern[str]) -> dict[str, float]:
    """The wavelength in nm of each header that fits a pattern."""
    matches = filter(None, map(pattern.fullmatch, table.cells))
    return {match[0]: float(re.sub("[_,]", ".", match[1])) for match in matches}


def _measured(table: Table, column: str, above: float = -np.inf) -> pd.Series:
    values = numbers(table, column)
    return values[(values > above) & ~np.isin(values, _FILL_VALUES)]


def _check_scale(table: Table, headers: dict[str, str], rrs_factor: float) -> None:
    """Refuse per cent and scaled integers, whose dark bands would pass for reflectance, and a sky without air."""
    if bands := bands_in(headers, "Rrs"):
        column = headers[f"Rrs_{green_of(bands)}"]
        green = _measured(table, column, above=0)
        median = green.median()
        if len(green) >= 5 and median * rrs_factor > _BRIGHTEST_WATER:
            remedy = "Give Rrs in 1/sr, not in per cent or as scaled integers."
            raise table.refusal(f'the median of "{column}", {median:g}, is brighter than any water. {remedy}')
    if bands := bands_in(headers, "rhot"):
        column = headers[f"rhot_{bands[0]}"]
        median = _measured(table, column, above=0).median()
        problem = f'the median of "{column}", {median:g}, is'
        remedy = "Give reflectance at the top of the atmosphere, pi L / (F0 cos sza), which is about 0.15 at 443 nm"
        if median >= MAX_RHOT:
            raise table.refusal(f"{problem} brighter than snow. {remedy}: not radiance, per cent or scaled integers.")
        if median < _DARKEST_AIR * BAND_CONSTANTS[bands[0]].rayleigh:
            raise table.refusal(f"{problem} darker than clean air. {remedy}: not radiance or corrected reflectance.")


def _condition_columns(table: Table) -> dict[str, str]:
    """The header of each condition that has values. Raises at a value that is impossible and no fill value."""
    headers = {}
    for name, (least, most, quantity) in _CONDITIONS.items():
        column = table.find(name)
        if column and len(is_possible := _measured(table, column).between(least, most)):
            if not is_possible.all():
                problem = f"is not between {least:g} and {most:g}. Give {quantity}, or a blank."
                raise table.error(column, is_possible.idxmin(), problem)
            headers[name] = column
    return headers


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

    def processor_in(cell: str) -> str:
        name = defaults.get(cell.lower(), cell.lower()) if bands_in(spectra.headers, "Rrs") else LEVEL_1
        name = _OTHER_NAMES.get(name, name)
        if source.in_situ and name in _SATELLITE_PROCESSORS:
            remedy = "Leave out --in-situ, which would make the intervals too narrow."
            raise table.refusal(f"its processor column says {name}, so its spectra are from a satellite. {remedy}")
        return IN_SITU if source.in_situ else name

    return each(table.text(table.find("processor")), processor_in)


def lake_column(table: Table) -> str | None:
    """None too for the blank column that matching writes when it knows no lakes."""
    column = table.find("lake")
    return column if any(table.text(column)) else None


def lake_names(table: Table) -> np.ndarray:
    """Each row's lake, or its site in a table that names no lakes."""
    return table.text(lake_column(table) or table.find("site")).to_numpy(str)

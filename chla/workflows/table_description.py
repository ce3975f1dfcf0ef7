"""How each column of a sample sheet or a table of spectra was read, and what was left out."""

from collections.abc import Container
from pathlib import Path

import pandas as pd

from chla.errors import ChlaError
from chla.samples.chlorophyll import chlorophyll, has_chlorophyll
from chla.samples.sheet import Sheet, read_sheet
from chla.settings import SheetSettings
from chla.spectra import NotRrsError, Spectra, read_spectra
from chla.tables.reading import NoHeaderError
from chla.tables.table import Table, left_out_notes, listed


def describe_table(path: Path, settings: SheetSettings) -> list[str]:
    """Lines on a table: as spectra if it has columns of reflectance, else as samples."""
    try:
        return _spectra(read_spectra(path, settings))
    except NoHeaderError:
        return _samples(read_sheet(path, settings))
    except NotRrsError as error:
        try:
            return [*_samples(read_sheet(path, settings)), str(error)]
        except ChlaError:
            raise error from None


def _spectra(spectra: Spectra) -> list[str]:
    table = spectra.table
    lines = [f"Table of {len(table.cells):,} spectra."]
    for name, values in spectra.inputs(spectra.input_names).items():
        known = values.dropna()
        median = f", median {known.median():.3g}" if len(known) else ""
        counts = f"{len(known):,} values, {(known < 0).sum():,} negative"
        lines.append(f"{name} from {spectra.headers[name]}: {counts}{median}")
    for role in ("lake", "site", "sample_id", "processor"):
        table.use(table.find(role), role)
    labels = []
    if has_chlorophyll(table):
        chla = chlorophyll(table)
        labels = [*_chlorophyll(chla.values.dropna(), chla.below_limit), *table.notes, *left_out_notes(chla.reason)]
    return [*lines, *_columns(table, set(spectra.headers.values())), *labels]


def _samples(sheet: Sheet) -> list[str]:
    rows = sheet.usable
    lines = [f"Sample sheet: {len(rows):,} usable samples from {len(sheet.rows):,} rows.", *_columns(sheet.table)]
    if len(rows):
        lines += [
            f"Times: {rows['time'].min():%Y-%m-%d %H:%M} to {rows['time'].max():%Y-%m-%d %H:%M} UTC; "
            f"{rows['date_only'].sum():,} are dates alone.",
            f"Latitude {rows['lat'].min():.4f} to {rows['lat'].max():.4f}, "
            f"longitude {rows['lon'].min():.4f} to {rows['lon'].max():.4f}.",
            *_chlorophyll(rows["chla"], rows["chla_below_limit"]),
            f"Named lakes: {len(set(rows['lake']) - {''})}. Named sites: {len(set(rows['site']) - {''})}.",
        ]
    if rows["depth"].notna().any():
        lines.append(f"Depths: {rows['depth'].min():g} to {rows['depth'].max():g} m.")
    return [*lines, *sheet.notes, *left_out_notes(sheet.rows["reason"])]


def _chlorophyll(values: pd.Series, below_limit: pd.Series) -> list[str]:
    if values.empty:
        return []
    return [
        f"Chlorophyll-a: {len(values):,} values from {values.min():g} to {values.max():g} mg m^-3, "
        f"median {values.median():g}; {below_limit.sum():,} are detection limits."
    ]


def _columns(table: Table, described: Container[str] = ()) -> list[str]:
    lines = [f'Worksheet or layer: "{table.name}".'] if table.name else []
    for column in table.cells.columns:
        if column in table.uses:
            examples = listed(filter(None, table.text(column).unique()), 2)
            lines.append(f"Column {listed([column])}: {table.uses[column]} ({examples or 'blank'})")
    unused = [column for column in table.cells.columns if column not in table.uses and column not in described]
    return lines + ([f"Other columns: {listed(unused, 30)}."] if unused else [])

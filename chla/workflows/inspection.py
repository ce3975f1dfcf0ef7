"""Saying what was understood of a file."""

import json
import os
from collections import Counter
from collections.abc import Container
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from chla.bands import CONDITIONS, MODEL_BANDS, TOA_BANDS, rrs_names
from chla.errors import ChlaError
from chla.files import MODEL_SIGNATURE, starts_like
from chla.flags import Flag, count_values, has, is_clear, tally
from chla.lakes import LAYER, outline_file, read_lakes
from chla.maps.stored import find_maps, listed_attribute
from chla.outcome import Outcome, Paths, as_paths, counted, counts_in_words
from chla.samples.chlorophyll import chlorophyll, has_chlorophyll
from chla.samples.sheet import Sheet, read_sheet
from chla.scenes.find import find_products
from chla.scenes.product import Product
from chla.scenes.scene import bands_of
from chla.scenes.windows import Patch, Window, in_tiles, read, read_patch
from chla.settings import SceneSettings, SheetSettings
from chla.spectra import NotRrsError, Spectra, read_spectra
from chla.summaries.places import describe_lakes
from chla.tables.formats import has_outlines, is_table, is_vector
from chla.tables.reading import NoHeaderError
from chla.tables.table import Table, left_out_notes, listed
from chla.workflows.job import read_config

_CONDITION_FORMATS = {
    "sza": "sun zenith {:.0f} to {:.0f}°",
    "vza": "view zenith {:.0f} to {:.0f}°",
    "raa": "relative azimuth {:.0f} to {:.0f}°",
    "pressure": "pressure {:.0f} to {:.0f} hPa",
    "ozone": "ozone {:.4f} to {:.4f} kg/m²",
    "water_vapour": "water vapour {:.0f} to {:.0f} kg/m²",
}


def inspect(
    paths: Paths | None = None,
    settings: SheetSettings | None = None,
    reading: SceneSettings | None = None,
    lake_names: str | None = None,
) -> Outcome:
    """Describe scenes, maps, folders of either, sample sheets, tables of spectra, outlines, models and config files.

    With no `paths`, describe the bundled global model.

    Raises:
        IncompleteError: If some could not be read, once the others are described.
    """
    if paths is None:
        return Outcome([], _under("The bundled global model", _model(None)))
    messages: list[str] = []
    failures: list[str] = []
    for path in as_paths(paths):
        try:
            if lines := _file(path, settings or SheetSettings(), lake_names):
                messages += _under(path, lines)
            else:
                described, failed = _rasters(path, reading)
                messages += described
                failures += failed
        except ChlaError as error:
            failures.append(str(error))
    return Outcome([], messages).unless(failures)


def _under(subject: object, lines: list[str]) -> list[str]:
    return [str(subject), *(f"  {line}" for line in lines)]


def _file(path: Path, settings: SheetSettings, lake_names: str | None) -> list[str]:
    """Lines on a model, a config file, outlines or a table, and none on anything else."""
    if not os.path.exists(outline_file(path)):  # noqa: PTH110
        raise ChlaError(f"{path}: no such file or folder. Check the path.")
    if path.suffix.lower() == ".safetensors" or (path.is_file() and starts_like(path, MODEL_SIGNATURE)):
        return _model(path)
    if path.suffix.lower() == ".toml":
        return _config(path)
    if LAYER in path.name or (is_vector(path) and has_outlines(path)):
        return describe_lakes(read_lakes(path, lake_names))
    return _table(path, settings) if is_table(path) or is_vector(path) else []


def _maps(path: Path) -> list[str]:
    """Lines on the maps and composites at or below a path. Raises if there are none."""
    found, notes = find_maps([path], with_composites=True)
    maps = [stored for stored in found if not stored.is_composite]
    composites = [stored for stored in found if stored.is_composite]
    lines = []
    if maps:
        lines.append(f"{counted(len(maps), 'map file')}, from {maps[0].time:%Y-%m-%d} to {maps[-1].time:%Y-%m-%d} UTC.")
    if composites:
        lines.append(f"{counted(len(composites), 'composite file')}, by {listed_attribute(composites, 'period')}.")
    lakes = sorted({stored["lake"] for stored in found} - {""})
    if lakes:
        lines.append(f"Lakes: {listed(lakes)}.")
    lines.append(f"Processor: {listed_attribute(found, 'processor')}. Model: {listed_attribute(found, 'model')}.")
    lines.append(f"Layers: {', '.join(dict.fromkeys(name for stored in found for name in stored.layers))}.")
    if any(stored.is_simulated for stored in found):
        lines.append("They come from simulated data.")
    return lines + notes


def _rasters(path: Path, reading: SceneSettings | None) -> tuple[list[str], list[str]]:
    """Lines on the scenes at or below a path or, where there are none, on the maps; and failures."""
    described: dict[Product, list[str]] = {}

    def describe(product: Product, scene: xr.Dataset) -> None:
        described[product] = _under(product.path, _scene(product, scene))

    products, notes, failures = find_products(path, reading, describe)
    if not (products or notes) and len(failures) == 1:
        with suppress(ChlaError):
            return _under(path, _maps(path)), []
    return [*notes, *(line for product in products for line in described[product])], failures


def _model(path: Path | None) -> list[str]:
    from chla.model.model import load_model
    from chla.model.notes import what_it_reveals

    model = load_model(path, "cpu")
    card = model.card
    return [f"Model {model.fingerprint}, by {card.software}.", *card.summary(), what_it_reveals(model), card.credits]


def _config(path: Path) -> list[str]:
    stated = read_config(path).model_dump(mode="json", exclude_unset=True)
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in stated.items())
    return ["A valid config file. With paths as seen from here, it states:", *lines]


def _scene(product: Product, scene: xr.Dataset) -> list[str]:
    """Lines on what a scene is, on its bands, and on how many of its pixels are clear."""
    attrs = product.attrs
    level = "Level 1" if product.is_level_1 else f"processor {attrs['processor']}"
    if product.is_level_1 and product.is_simulated:
        level = "simulated Level 1"
    version = f", collection {attrs['collection']}, {attrs['timeliness']}" if attrs["collection"] else ""
    time = np.datetime_as_string(product.time, "s").replace("T", " ")
    return [
        f"{attrs['platform']} {attrs['sensor']}, {level}{version}, {time} UTC.",
        f"{product.shape[0]} x {product.shape[1]} pixels of about {product.pixel_size:.0f} m, around "
        f"latitude {product.centre[1]:.3f}, longitude {product.centre[0]:.3f}.",
        *_bands("Bands", bands_of(scene, "Rrs"), MODEL_BANDS),
        *_bands("Bands at the top of the atmosphere", bands_of(scene, "rhot"), TOA_BANDS),
        *_pixels(product, scene),
    ]


def _bands(title: str, bands: list[int], usual: tuple[int, ...]) -> list[str]:
    if not bands:
        return []
    line = f"{title}: {', '.join(map(str, bands))} nm."
    absent = [str(band) for band in usual if band not in bands]
    return [f"{line} Absent: {', '.join(absent)} nm." if absent else line]


def _pixels(product: Product, scene: xr.Dataset) -> list[str]:
    water_bands = [name for name in rrs_names() if name in product.inputs]
    conditions = [name for name in CONDITIONS if name in product.inputs]
    by_value = Counter[int]()
    by_product_flag = Counter[str]()
    extremes: dict[str, list[float]] = {name: [] for name in conditions}
    negative = 0
    for patch, product_flags in in_tiles(scene, partial(_with_product_flags, scene, water_bands + conditions)):
        lowest_rrs = np.min([patch.inputs[name] for name in water_bands], axis=0, initial=0)
        flag = np.where(is_clear(patch.flag) & np.isnan(lowest_rrs), Flag.NO_REFLECTANCE.bits, patch.flag)
        by_value += count_values(flag)
        by_product_flag.update(product_flags)
        negative += int((is_clear(flag) & (lowest_rrs < 0)).sum())
        for name in conditions:
            known = patch.inputs[name][~has(flag, Flag.LAND) & np.isfinite(patch.inputs[name])]
            extremes[name] += [known.min(), known.max()] if known.size else []

    ranges = [_CONDITION_FORMATS[name].format(min(seen), max(seen)) for name, seen in extremes.items() if seen]
    negatives = f" Clear with a negative band up to 779 nm: {negative:,}." if water_bands else ""
    flag_counts = ", ".join(f"{name} {count:,}" for name, count in by_product_flag.items() if count)
    return [
        *([f"Angles and air off land: {', '.join(ranges) or 'not given'}."] if "rhot" in scene else []),
        f"Pixels: {counts_in_words(tally(by_value))}.{negatives}",
        f"Product flags off land (* blanks a pixel): {flag_counts or 'none'}.",
    ]


def _with_product_flags(scene: xr.Dataset, names: list[str], tile: Window) -> tuple[Patch, Counter[str]]:
    """A tile's patch, and how many of its pixels off land have each of the product's own flags."""
    patch = read_patch(scene, names, tile, with_positions=False)
    counts = Counter[str]()
    for name, variable in scene.variables.items():
        attrs = variable.attrs
        if "rejected" in attrs:
            values, pixels = np.unique(read(scene, str(name), tile)[~has(patch.flag, Flag.LAND)], return_counts=True)
            for meaning, bits in zip(attrs["flag_meanings"].split(), attrs["flag_masks"], strict=True):
                label = f"{meaning}*" if meaning in attrs["rejected"].split() else meaning
                counts[label] += int(pixels[(values & bits) != 0].sum())
    return patch, counts


def _table(path: Path, settings: SheetSettings) -> list[str]:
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
        labels = [*_chlorophyll_range(chla[chla["reason"] == ""]), *table.notes, *left_out_notes(chla["reason"])]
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
            *_chlorophyll_range(rows),
            f"Named lakes: {len(set(rows['lake']) - {''})}. Named sites: {len(set(rows['site']) - {''})}.",
        ]
    if rows["depth"].notna().any():
        lines.append(f"Depths: {rows['depth'].min():g} to {rows['depth'].max():g} m.")
    return [*lines, *sheet.notes, *left_out_notes(sheet.rows["reason"])]


def _chlorophyll_range(rows: pd.DataFrame) -> list[str]:
    values = rows["chla"]
    if values.empty:
        return []
    return [
        f"Chlorophyll-a: {len(values):,} values from {values.min():g} to {values.max():g} mg m^-3, "
        f"median {values.median():g}; {rows['chla_below_limit'].sum():,} are detection limits."
    ]


def _columns(table: Table, described: Container[str] = ()) -> list[str]:
    lines = [f'Worksheet or layer: "{table.name}".'] if table.name else []
    for column in table.cells.columns:
        if column in table.uses:
            examples = listed(filter(None, table.text(column).unique()), 2)
            lines.append(f"Column {listed([column])}: {table.uses[column]} ({examples or 'blank'})")
    unused = [column for column in table.cells.columns if column not in table.uses and column not in described]
    return lines + ([f"Other columns: {listed(unused, 30)}."] if unused else [])

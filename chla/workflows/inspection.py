"""Saying what was understood of a file."""

import json
import os
from contextlib import suppress
from pathlib import Path

import xarray as xr

from chla.config import read_config
from chla.errors import ChlaError
from chla.files import MODEL_SIGNATURE, starts_like
from chla.lakes import LAYER, outline_file, read_lakes
from chla.outcome import Outcome, Paths, as_paths
from chla.scenes.find import Product, find_products
from chla.settings import SceneSettings, SheetSettings
from chla.summaries.places import describe_lakes
from chla.tables.reading import has_outlines, is_table, is_vector
from chla.workflows.scene_description import describe_scene
from chla.workflows.table_description import describe_table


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
    return describe_table(path, settings) if is_table(path) or is_vector(path) else []


def _rasters(path: Path, reading: SceneSettings | None) -> tuple[list[str], list[str]]:
    """Lines on the scenes at or below a path or, where there are none, on the maps; and failures."""
    described: dict[Product, list[str]] = {}

    def describe(product: Product, scene: xr.Dataset) -> None:
        described[product] = _under(product.path, describe_scene(product, scene))

    products, notes, failures = find_products(path, reading, describe)
    if not (products or notes) and len(failures) == 1:
        from chla.workflows.map_description import describe_maps

        with suppress(ChlaError):
            return _under(path, describe_maps(path)), []
    return [*notes, *(line for product in products for line in described[product])], failures


def _model(path: Path | None) -> list[str]:
    from chla.model.model import load_model  # Only models need torch, which is slow to import.

    model = load_model(path, "cpu")
    spectra = model.training_spectra
    held = f"{len(spectra.chla):,} training spectra with their chlorophyll-a" if spectra else "no training spectra"
    card = model.card
    return [f"Model {model.fingerprint}, by {card.software}.", *card.summary(), f"It holds {held}.", card.credits]


def _config(path: Path) -> list[str]:
    stated = read_config(path).model_dump(mode="json", exclude_unset=True)
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in stated.items())
    return ["A valid config file. With paths as seen from here, it states:", *lines]

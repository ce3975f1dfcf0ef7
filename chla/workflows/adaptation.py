"""Scenes and tables of spectra without labels, to their pixels, and to a model that is adapted to them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from chla.bands import LEVEL_1, MODEL_BANDS, rrs_names
from chla.errors import ChlaError, IncompleteError, explained
from chla.lakes import Lake
from chla.model.correction import Region
from chla.model.lake_index import region_cells
from chla.model.model import Model
from chla.model.network import GlobalNetworks
from chla.outcome import Outcome, counted
from chla.progress import track
from chla.scenes.find import find_products
from chla.scenes.product import Product
from chla.scenes.search import existing, read_in_time
from chla.settings import CalibrationSettings, SceneSettings, TableSettings
from chla.spectra import IN_SITU, UNKNOWN_PROCESSOR, UNNAMED, processors_of, read_spectra
from chla.tables.formats import is_table
from chla.training.adapt import adapt
from chla.training.calibrate import derived_card
from chla.training.unlabelled import scene_pixels, table_pixels


@dataclass(frozen=True)
class UnlabelledPixels:
    """Rows as `chla.training.unlabelled` gives them, each with its `processor`; notes; and the scenes that failed."""

    rows: pd.DataFrame
    is_simulated: bool
    notes: list[str]
    failures: list[str]

    @property
    def processor(self) -> str:
        """The commonest of those that gave Rrs."""
        processors = self.rows["processor"]
        return processors[~processors.isin([LEVEL_1, UNKNOWN_PROCESSOR])].mode().get(0, LEVEL_1)

    def of_processor(self, processor: str) -> pd.DataFrame:
        """The rows, without the Rrs of any other processor. That of a table that names none is trusted."""
        own = self.rows["processor"]
        is_other = (own != processor) & ~own.str.startswith(UNNAMED)
        return self.rows.assign(**{name: self.rows[name].mask(is_other) for name in rrs_names() if name in self.rows})


def read_pixels(
    sources: Sequence[Path | pd.DataFrame],
    networks: GlobalNetworks,
    lakes: Sequence[Lake],
    settings: CalibrationSettings,
    reading: SceneSettings | None,
    sheet: TableSettings | None,
) -> UnlabelledPixels:
    """An even sample of the sources' clear pixels. Raises if every scene fails."""
    tables = [source for source in sources if isinstance(source, pd.DataFrame) or is_table(source)]
    paths = [source for source in sources if isinstance(source, Path) and not is_table(source)]
    spelling = sheet and TableSettings(encoding=sheet.encoding, missing=sheet.missing)
    parts = [pd.DataFrame({"processor": pd.Series(dtype=str)})]
    for table in tables:
        spectra = read_spectra(table, spelling, "unlabelled")
        rows = table_pixels(spectra, settings.max_pixels // len(tables))
        parts.append(rows.assign(processor=processors_of(spectra, settings)))
    products, notes, failures = find_products(existing(paths), reading)
    count = math.ceil(settings.max_pixels / max(len(products), 1))

    def pixels_of(product: Product) -> pd.DataFrame:
        pixels = scene_pixels(product.open(), networks.inputs_among(product.inputs), lakes, count, settings.seed)
        return pixels.assign(processor=product.attrs["processor"])

    for product in track(products, "Sampling pixels"):
        try:
            parts.append(read_in_time(product.path, product.reading.scene_timeout, partial(pixels_of, product)))
        except Exception as error:
            failures.append(explained(error, product.path))
    if failures and len(parts) == 1:
        raise IncompleteError(failures, Outcome())
    if failures:
        notes.append(f"Left out {len(failures):,} of the unlabelled scenes, which could not be read.")
    rows = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    if sources and rows.empty:
        notes.append("The unlabelled sources have no clear pixel.")
    return UnlabelledPixels(rows, any(product.is_simulated for product in products), notes, failures)


def adapted_model(start: Model, pixels: UnlabelledPixels, seed: int, device: str) -> Model:
    """The global model, adapted to the pixels as far as they allow."""
    processor = pixels.processor
    if processor == IN_SITU:
        raise ChlaError("Field spectra have no sky to learn from. Give their chlorophyll-a in a table, or give scenes.")
    rows = pixels.of_processor(processor)
    adaptation = adapt(start.networks, rows, seed, device)
    if not adaptation.networks:
        kept = f"The {counted(len(rows), 'pixel')} did not change the model, so it is the global one."
        card = start.card.model_copy(update={"statements": (kept, *adaptation.statements, *start.card.statements)})
        return Model(start.networks, Region(), card)
    card = derived_card(
        start,
        origin="adapted",
        bands=MODEL_BANDS,
        inputs=adaptation.inputs,
        processor=processor,
        simulated=pixels.is_simulated,
        labelled_rows=0,
        unlabelled_rows=adaptation.used,
        chla_range=start.card.chla_range,
        statements=(
            "The global model, adapted to unlabelled pixels. No sample has checked it: `chla validate` does that.",
            *adaptation.statements,
        ),
        scores={},
        region_cells=region_cells(rows["lon"], rows["lat"]),
        seed=seed,
    )
    return Model(start.networks, Region(networks=adaptation.networks), card)

"""Field spectra and satellite matchups to a global model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from chla.errors import ChlaError
from chla.files import MODEL
from chla.outcome import Outcome
from chla.settings import SourceSettings
from chla.spectra import Spectra, read_spectra
from chla.training.labels import Labels, labels_of
from chla.training.pretrain import train_global_model


def train_global(
    field_spectra: str | Path,
    matchups: str | Path,
    out: str | Path,
    only: str | None = None,
    processor: str | None = None,
    credits: str = "",
    seed: int = 0,
    without: Sequence[str] = (),
) -> Outcome:
    """Train a global model on a table of field spectra, size its error on a table of matchups, and write it.

    Args:
        only: 'COLUMN=VALUE'. Train on those field spectra alone, such as the ones under an open licence.
        without: Each 'COLUMN=VALUE'. Leave those field spectra out.
        processor: The atmospheric correction behind matchups that name none.
        credits: For the data, to be kept in the model's card.
    """
    MODEL.check(Path(out), field_spectra, matchups)
    field = field_labels(field_spectra, only, without)
    satellite = labels_of([read_spectra(matchups)], SourceSettings(processor=processor))
    model = train_global_model(field, satellite, credits, seed)
    model.save(out)
    return Outcome([Path(out)], [*field.notes, *model.card.summary(), f"Model {model.fingerprint}: {out}"])


def field_labels(path: str | Path, only: str | None = None, without: Sequence[str] = ()) -> Labels:
    """The labelled field spectra of a table, blank bands and all."""
    spectra = read_spectra(path)
    if only:
        spectra = spectra.rows(_rows_where(spectra, only))
    for condition in without:
        spectra = spectra.rows(~_rows_where(spectra, condition))
    return labels_of([spectra], SourceSettings(in_situ=True), to_fit=False)


def _rows_where(spectra: Spectra, condition: str) -> np.ndarray:
    column, _, value = condition.partition("=")
    table = spectra.table
    if column not in table.cells or not (table.text(column) == value).any():
        raise ChlaError(f"{table.source}: has no row with {condition}. Write it as COLUMN=VALUE.")
    return (table.text(column) == value).to_numpy()

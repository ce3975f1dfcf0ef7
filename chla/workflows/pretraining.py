"""Field spectra and satellite matchups to a global model."""

from pathlib import Path

from chla.errors import ChlaError
from chla.files import MODEL
from chla.outcome import Outcome
from chla.settings import SourceSettings
from chla.spectra import read_spectra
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
) -> Outcome:
    """Train a global model on a table of field spectra, size its error on a table of matchups, and write it.

    Args:
        only: 'COLUMN=VALUE'. Train on those field spectra alone, such as the ones under an open licence.
        processor: The atmospheric correction behind matchups that name none.
        credits: For the data, to be kept in the model's card.
    """
    MODEL.check(Path(out), field_spectra, matchups)
    field, satellite = field_labels(field_spectra, only), read_spectra(matchups)
    model = train_global_model(field, labels_of([satellite], SourceSettings(processor=processor)), credits, seed)
    model.save(out)
    return Outcome([Path(out)], [*field.notes, *model.card.summary(), f"Model {model.fingerprint}: {out}"])


def field_labels(path: str | Path, only: str | None = None) -> Labels:
    """The labelled field spectra of a table, or those of them whose COLUMN=VALUE."""
    spectra = read_spectra(path)
    if only:
        column, _, value = only.partition("=")
        if column not in spectra.table.cells or not (chosen := spectra.table.text(column) == value).any():
            raise ChlaError(f"{path}: has no row with {only}. Write --only as COLUMN=VALUE.")
        spectra = spectra.rows(chosen.to_numpy())
    return labels_of([spectra], SourceSettings(in_situ=True))

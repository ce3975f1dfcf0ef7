"""Taking up a model for a job."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from chla.bands import MODEL_BANDS
from chla.model.card import LEVEL_1
from chla.model.model import Model, load_model
from chla.settings import LayerSettings
from chla.spectra import UNNAMED


def resolve_model(model: Model | str | Path | None, device: str) -> Model:
    """None is the bundled global model."""
    return model if isinstance(model, Model) else load_model(model, device)


def model_notes(model: Model, processors: set[str], settings: LayerSettings) -> list[str]:
    """What a user should know before trusting this model on these processors' reflectance."""
    card = model.card
    if card.origin == "global":
        return [
            "This is the global model, which no local sample has corrected. `chla inspect` gives its scores, and "
            "`chla calibrate` improves on it."
        ]
    notes = [f"The model was {card.origin} on simulated data."] if card.is_simulated else []
    if card.origin == "adapted":
        notes.append("This model was adapted to unlabelled pixels, and no local sample has corrected it.")
    richest = card.chla_range[1]
    if processors & {card.processor, LEVEL_1} and max(settings.threshold, default=0) > richest:
        notes.append(
            f"The calibration has few samples or none above {richest:g} mg m^-3, so its probabilities of exceeding "
            "more than that are untested. Add samples from richer water."
        )
    if card.processor == LEVEL_1 or model.region.level_1:
        if processors - {card.processor, LEVEL_1}:
            notes.append(
                "The calibration applies to these results if they come with top-of-atmosphere bands. If not, they are "
                "the global model's, and are flagged."
            )
        return notes
    others = sorted(name for name in processors - {card.processor} if not name.startswith(UNNAMED))
    if processors - {card.processor, *others}:
        remedy = (
            "Its Rrs columns differ from those of the model's table, which named none either. If both were measured "
            "alike, give the same --processor when calibrating and predicting."
            if card.processor.startswith(UNNAMED)
            else f"If they are {card.processor} reflectance, as the model's were, give --processor {card.processor}."
        )
        notes.append(f"Rows that name no processor get the global model's results, and are flagged. {remedy}")
    if others:
        notes.append(
            f"The model was calibrated on {card.processor} reflectance, not {' or '.join(others)}, so those results "
            "are the global model's, and are flagged. Calibrate on matchups from the same processor."
        )
    if card.processor in processors and card.processor.startswith(UNNAMED):
        notes.append(
            "The table names no processor, and has the same bands as the model's own, so it is taken as measured "
            "alike. If it was not, name its processor with --processor."
        )
    return notes


def band_notes(model: Model, bands_by_source: Mapping[Path, Sequence[int]]) -> list[str]:
    """Say which bands the global model will do without, of sources that have passed `Model.check_inputs`."""
    lacking: dict[tuple[int, ...], list[Path]] = {}
    for source, bands in bands_by_source.items():
        has_calibrated_bands = model.region.changes_estimates and set(model.card.bands) <= set(bands)
        if bands and not has_calibrated_bands and (absent := tuple(band for band in MODEL_BANDS if band not in bands)):
            lacking.setdefault(absent, []).append(source)
    return [
        f"{sources[0]}{f' and {len(sources) - 1:,} more' * (len(sources) > 1)}: estimated without the bands at "
        f"{', '.join(map(str, absent))} nm, which widens the intervals."
        for absent, sources in lacking.items()
    ]

"""What a user should know before trusting a model on some spectra, or sharing it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from chla.bands import LEVEL_1, MODEL_BANDS, bands_in
from chla.model.card import MIN_SAMPLES, ModelCard
from chla.model.estimator import Estimator
from chla.model.model import Model
from chla.settings import LayerSettings
from chla.spectra import UNNAMED


def what_it_reveals(model: Model) -> str:
    """What someone who has the file could learn of the samples behind it."""
    card = model.card
    if model.training_spectra:
        held = f"{len(model.training_spectra.chla):,} training spectra with their chlorophyll-a"
        return f"It holds {held}, from which someone with the scenes could find each sample's place and date."
    if not card.processor or not card.labelled_rows:
        return "It holds no training spectra."
    if not card.inputs:
        risk = "but was made before chla 0.3, and may give single samples away. Calibrate again before you share it"
    elif model.region.holds_trained_network:
        risk = "but its network was trained on the samples, and may tell something of single ones"
    else:
        risk = f"and no value that stands for fewer than {MIN_SAMPLES} samples"
    return f"It holds no training spectra, {risk}. It names the tables, and may name and place the sampled lakes."


def model_notes(
    model: Model, sources: Iterable[tuple[object, str, Iterable[str]]], settings: LayerSettings
) -> list[str]:
    """`sources` give the name, processor and inputs of scenes or tables that have passed `Model.check_inputs`."""
    card = model.card
    notes = []
    if card.origin == "global":
        notes.append(
            "This is the global model, which no local sample has corrected. `chla inspect` gives its scores, and "
            "`chla calibrate` improves on it."
        )
    elif card.is_simulated:
        notes.append(f"The model was {card.origin} on simulated data.")
    if card.origin == "adapted":
        notes.append("This model was adapted to unlabelled pixels, and no local sample has corrected it.")
    alike = defaultdict(list)
    for name, processor, inputs in sources:
        alike[processor, tuple(inputs)].append(name)
    for (processor, inputs), names in alike.items():
        subject = f"{names[0]} and {len(names) - 1:,} more" if len(names) > 1 else str(names[0])
        notes += _on_inputs(model.estimator({"processor": processor}, settings), inputs, subject)
    return list(dict.fromkeys(notes))


def _on_inputs(estimator: Estimator, inputs: Sequence[str], subject: str) -> Iterator[str]:
    """The estimator itself is asked what it will do, so that no note can say otherwise."""
    card = estimator.card
    richest = card.chla_range[1]
    if estimator.calibration_for(inputs):
        if max(estimator.settings.threshold, default=0) > richest:
            yield (
                f"The calibration has few samples or none above {richest:g} mg m^-3, so its probabilities of exceeding "
                "more than that are untested. Add samples from richer water."
            )
        if estimator.processor == card.processor and card.processor.startswith(UNNAMED):
            yield (
                "The table names no processor, and has the same bands as the model's own, so it is taken as measured "
                "alike. If it was not, name its processor with --processor."
            )
        return
    used = [bands_in(estimator.inputs_among(inputs), quantity) for quantity in ("Rrs", "rhot")]
    absent = [str(band) for band in MODEL_BANDS if any(bands and band not in bands for bands in used)]
    if absent:
        yield f"{subject}: estimated without the bands at {', '.join(absent)} nm, which widens the intervals."
    if not estimator.is_own_kind(inputs):
        yield _on_another_kind(card, estimator.processor)


def _on_another_kind(card: ModelCard, processor: str) -> str:
    outcome = "the global model's results, and are flagged."
    if card.processor == LEVEL_1:
        return f"The model was {card.origin} on the top of the atmosphere. Spectra without it get {outcome}"
    if not processor.startswith(UNNAMED):
        or_top = ", or export all the top-of-atmosphere bands too" if card.takes_rhot else ""
        return (
            f"The model was {card.origin} on {card.processor} reflectance, not {processor}, so those spectra get "
            f"{outcome} Calibrate on matchups from the same processor{or_top}."
        )
    remedy = f"If they are {card.processor} reflectance, as the model's were, give --processor {card.processor}."
    if card.processor.startswith(UNNAMED):
        remedy = (
            "Its Rrs columns differ from those of the model's table, which named none either. If both were measured "
            "alike, give the same --processor when calibrating and predicting."
        )
    return f"Rows that name no processor get {outcome} {remedy}"

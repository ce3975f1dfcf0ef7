"""The labelled rows of some tables of spectra."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from chla.atmosphere import USUAL_CONDITIONS
from chla.bands import CONDITIONS, LEVEL_1, MIN_BANDS, MODEL_BANDS, bands_in, green_of, rhot_names, rrs_names
from chla.errors import ChlaError
from chla.lakes import Lake
from chla.model.card import MIN_SAMPLES, KnownLake
from chla.samples.chlorophyll import chlorophyll
from chla.samples.positions import positions
from chla.samples.times import parse_dates
from chla.settings import SourceSettings
from chla.spectra import IN_SITU, Spectra, lake_column, lake_names, processors_of
from chla.tables.table import Table, each, left_out_notes, numbers
from chla.training.groups import find_lakes, linked, sample_numbers

MIN_INPUT_SHARE = 0.8  # An input that more than a fifth of the rows lack costs more rows than it is worth.
_TIME_OF_DAY = r"[T ]\d+(:|[.h]\d\d\b).*"
_PROCESSOR_CHLA = ("processorchla", "c2rccchla", "concchl", "chlnn", "chloc4me")


@dataclass(frozen=True)
class Observations:
    """Spectra with measured chlorophyll-a. Every attribute has a value for each row."""

    positions: np.ndarray  # The row's place among all the labels.
    inputs: np.ndarray  # Shape (rows, inputs).
    log_chla: np.ndarray  # ln of mg m^-3.
    censored: np.ndarray  # Whether that is a detection limit, which the true value lies under.
    samples: np.ndarray  # Rows with one number are one observation.
    lakes: np.ndarray
    lake_groups: np.ndarray  # Rows with one number stay together when lakes are held out.
    date_groups: np.ndarray  # Likewise for dates.

    def __len__(self) -> int:
        return len(self.log_chla)

    def take(self, rows: np.ndarray) -> "Observations":
        return Observations(*(values[rows] for values in vars(self).values()))

    @property
    def sample_count(self) -> int:
        return len(np.unique(self.samples))

    @property
    def measured_count(self) -> int:
        """Of the samples above their detection limit."""
        return len(np.unique(self.samples[~self.censored]))

    @property
    def shares(self) -> np.ndarray:
        """Each row's share of its sample, so that one sample under three scenes counts once."""
        return 1 / np.bincount(self.samples)[self.samples]

    @property
    def typical_chla(self) -> float:
        return float(np.exp(np.median(self.log_chla)))

    def by_sample(self, values: np.ndarray) -> np.ndarray:
        """The mean over each sample's rows, of values of shape (rows,) or (rows, any)."""
        means = pd.DataFrame(values).groupby(self.samples).mean().to_numpy()
        return means.reshape(-1, *values.shape[1:])


@dataclass(frozen=True)
class Labels:
    """The usable rows of some tables."""

    matchups: pd.DataFrame  # What `_typed` read of them, in the order of `rows`.
    inputs: tuple[str, ...]  # The names of the columns of `rows.inputs`, as in `chla.bands`.
    processor: str  # That of the Rrs among them, else 'level-1'.
    rows: Observations
    lakes: tuple[KnownLake, ...]  # What lake numbers stand for.
    reasons: pd.Series  # Why each other row was left out.
    notes: list[str]  # That, and the bands that were left out, in sentences.

    @property
    def source(self) -> str:
        """The tables, as a message starts."""
        return ", ".join(self.matchups["source"].unique())

    @property
    def title(self) -> str:
        """Their names, without folders."""
        return ", ".join(self.matchups["table"].unique())

    @property
    def is_dated(self) -> bool:
        return bool((self.matchups["scene_date"] != "").mean() > 0.5)

    @cached_property
    def has_own_offset(self) -> np.ndarray:
        """Whether each lake has enough samples for a model to say anything of it alone, and can be found again."""
        counts = pd.Series(self.rows.samples).groupby(self.rows.lakes).nunique().to_numpy()
        can_be_found = [bool(lake.name or lake.sites) or len(self.lakes) == 1 for lake in self.lakes]
        return (counts >= MIN_SAMPLES) & can_be_found

    @property
    def green_inputs(self) -> list[str]:
        """The name of the green band of each kind of reflectance."""
        bands = {quantity: bands_in(self.inputs, quantity) for quantity in ("Rrs", "rhot")}
        return [f"{quantity}_{green_of(own)}" for quantity, own in bands.items() if own]

    def lake_name(self, number: int) -> str:
        unnamed = "the sampled water" if len(self.lakes) == 1 else f"unnamed lake {number + 1}"
        return self.lakes[number].name or unnamed

    def without_rrs(self) -> "Labels":
        """The same rows as Level 1 shows them."""
        rrs_count = len(bands_in(self.inputs, "Rrs"))
        rows = replace(self.rows, inputs=self.rows.inputs[:, rrs_count:])
        return replace(self, inputs=self.inputs[rrs_count:], processor=LEVEL_1, rows=rows)

    def digests(self) -> np.ndarray:
        """A checksum of each row, by which public data is recognised. It would give private samples away.

        It is of the value, day and place, which any export has. A row that lacks those has its green band instead.
        """
        rows = self.matchups
        visit = rows["date"] + rows["lon"].map(" {:.2f}".format) + rows["lat"].map(" {:.2f}".format)
        green = rows[self.green_inputs[0]].map("{:.5e}".format)
        has_visit = (rows["date"] != "") & rows["lon"].notna()
        keys = rows["chla"].map("{:.4g} ".format) + visit.where(has_visit, green)
        return np.array([zlib.crc32(key.encode()) for key in keys])


def labels_of(
    tables: Sequence[Spectra], source: SourceSettings, outlines: Sequence[Lake] = (), to_fit: bool = True
) -> Labels:
    """`to_fit` keeps only the commonest processor, the inputs that most rows have, and the rows that have them all."""
    matchups = pd.concat([_typed(spectra, source) for spectra in tables], ignore_index=True)
    subject = ", ".join(spectra.table.source for spectra in tables)
    is_labelled = matchups["reason"] == ""
    processors = matchups.loc[is_labelled & (matchups["processor"] != LEVEL_1), "processor"]
    processor = processors.mode().get(0, LEVEL_1)
    inputs = [name for name in (*rrs_names(), *rhot_names(), *CONDITIONS) if name in matchups]
    if processor == IN_SITU:
        inputs = rrs_names(bands_in(inputs, "Rrs"))
    notes = [note for spectra in tables for note in spectra.table.notes]
    if to_fit:
        inputs = _shared_inputs(matchups[is_labelled], inputs, processor, subject)
        processor = processor if bands_in(inputs, "Rrs") else LEVEL_1
        notes += _band_notes(tables, inputs)
        matchups = matchups.fillna({name: usual for name, usual in USUAL_CONDITIONS.items() if name in inputs})
        matchups.loc[is_labelled & matchups[inputs].isna().any(axis=1), "reason"] = "a band is blank or out of range"
        is_other = is_labelled & (matchups["processor"] != processor) & (processor != LEVEL_1)
        matchups.loc[is_other, "reason"] = f"the processor is not {processor}"
    else:
        has_too_few = matchups[[name for name in inputs if name not in CONDITIONS]].count(axis=1) < MIN_BANDS
        matchups.loc[is_labelled & has_too_few, "reason"] = f"fewer than {MIN_BANDS} bands have a value"
    for name, part in matchups.groupby("table", sort=False):
        prefix = f"{name}: " if len(tables) > 1 else ""
        notes += [prefix + note for note in left_out_notes(part.set_index("line")["reason"])]
    reasons = matchups.loc[matchups["reason"] != "", "reason"]
    matchups = matchups.drop(reasons.index).reset_index(drop=True)

    censored = matchups["chla_below_limit"].to_numpy(bool)
    samples = sample_numbers(matchups, inputs)
    count = len(set(samples[~censored]))
    if count < (MIN_SAMPLES if to_fit else 1):
        need = f"calibration needs {MIN_SAMPLES}" if to_fit else "a check needs some"
        problem = f"{subject}: has {count} distinct usable samples above the detection limit, and {need}."
        raise ChlaError(" ".join([problem, *notes, "Add samples or scenes, or map with the global model."]))
    date_groups = linked(matchups["scene_date"].to_numpy(str), samples)
    lakes, lake_groups, known = find_lakes(matchups, outlines, date_groups)
    rows = Observations(
        positions=np.arange(len(matchups)),
        inputs=matchups[inputs].to_numpy(float),
        log_chla=np.log(matchups["chla"].to_numpy(float)),
        censored=censored,
        samples=samples,
        lakes=lakes,
        lake_groups=linked(lake_groups, samples),
        date_groups=date_groups,
    )
    return Labels(matchups, tuple(inputs), processor, rows, known, reasons, notes)


def _typed(spectra: Spectra, source: SourceSettings) -> pd.DataFrame:
    """A table under chla's own column names and types, whatever it was written in. `reason` is '' for a usable row."""
    table = spectra.table
    chla = chlorophyll(table)
    longitude, latitude = positions(table)
    dates = _days(table, date_column(table))
    scene_dates = _days(table, scene_date_column(table))
    processors = processors_of(spectra, source)
    columns = {
        "source": table.source,
        "table": Path(table.path).name,
        "line": table.cells.index,
        "sample_id": table.text(table.find("sample_id")),
        "lake": lake_names(table),
        "is_site": lake_column(table) is None,
        "date": dates,
        "scene": table.text(table.find("scene")),
        "scene_date": scene_dates.mask(scene_dates == "", dates),
        "has_scene_date": scene_dates != "",
        "month": dates.mask(dates == "", scene_dates).str.extract(r"^(\d{4}-\d\d)-", expand=False),  # As 2024-07.
        "lat": latitude,
        "lon": longitude,
        "chla": chla["chla"],
        "chla_below_limit": chla["chla_below_limit"],
        "processor": processors,
        "processor_chla": numbers(table, table.find("processor's chlorophyll", _PROCESSOR_CHLA, first_will_do=True)),
        "shore_distance": numbers(table, table.find("shoredistance", first_will_do=True)),
        "simulated": (processors == "simulated") | spectra.is_simulated,
        "reason": chla["reason"],
    }
    return pd.DataFrame(columns, table.cells.index).join(spectra.inputs(spectra.input_names))


def _days(table: Table, column: str | None) -> pd.Series:
    """A column's dates as 2024-07-31. Those that cannot be read stay as written, which still tells days apart."""
    text = table.text(column).str.replace(_TIME_OF_DAY, "", regex=True)
    try:
        parsed = parse_dates(table, column or "", text, order=None, excel_dates=None)
    except ChlaError:  # Either the day or the month could come first.
        parsed = {}
    days = {cell: day.isoformat() for cell, (day, _) in parsed.items() if day}
    return each(text, lambda cell: days.get(cell, cell))


def date_column(table: Table) -> str | None:
    """Matching, like many programs, writes date and time under the one header 'time'."""
    time = table.find("time", ["time"])
    has_dates = table.text(time).str.match(r"\d+[-/.] ?\w+[-/.] ?\d").any()
    return table.find("date", first_will_do=True) or (time if has_dates else None)


def scene_date_column(table: Table) -> str | None:
    return table.find("scene date", ("scenetime", "scenedate"), first_will_do=True)


def _shared_inputs(matchups: pd.DataFrame, offered: list[str], processor: str, subject: str) -> list[str]:
    """The inputs that most rows have. Rrs counts only in the rows of one processor."""
    water = [name for name in offered if name.startswith("Rrs_")]
    counts = matchups[offered].count()
    counts[water] = matchups.loc[matchups["processor"] == processor, water].count()
    most = max(counts.drop(list(CONDITIONS), errors="ignore"), default=0)
    common = [name for name in offered if counts[name] >= MIN_INPUT_SHARE * most]
    rrs = [name for name in common if name in water]
    top = [name for name in common if name not in water]
    top_bands = set(bands_in(top, "rhot")) & set(MODEL_BANDS)
    if max(len(rrs), len(top_bands)) < MIN_BANDS:
        raise ChlaError(
            f"{subject}: has values for only {max(len(rrs), len(top_bands))} of OLCI's bands from 400 to 779 nm. "
            f"Give at least {MIN_BANDS} columns such as Rrs_560, in 1/sr, or rhot_560."
        )
    return (rrs if len(rrs) >= MIN_BANDS else []) + (top if len(top_bands) >= MIN_BANDS else [])


def _band_notes(tables: Sequence[Spectra], inputs: Sequence[str]) -> list[str]:
    offered = {name for spectra in tables for name in spectra.input_names}
    notes = []
    for quantity, usual in (("Rrs", rrs_names()), ("rhot", rhot_names())):
        unused = sorted(bands_in({*offered, *usual} - set(inputs), quantity))
        if unused and bands_in(offered, quantity):
            listing = ", ".join(map(str, unused))
            notes.append(f"Left out {quantity} at {listing} nm: absent, often blank, or not used by models.")
    return notes

"""The labelled rows of a table of spectra, and which of them belong together."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from chla.bands import MODEL_BANDS, green_of
from chla.errors import ChlaError
from chla.lakes import Lake
from chla.model.card import KnownLake
from chla.samples.chlorophyll import chlorophyll
from chla.spectra import MIN_BANDS, Spectra
from chla.tables import roles
from chla.tables.table import Table, left_out_notes
from chla.training.places import find_lakes, linked

MIN_SAMPLES = 5
_SCENE_DATE = ("scenetime", "scenedate")
_MIN_BAND_SHARE = 0.8  # A band that more than a fifth of the rows lack costs more rows than it is worth.


@dataclass(frozen=True)
class Observations:
    """Spectra with measured chlorophyll-a. Every attribute has a value for each row.

    Attributes:
        rrs: In 1/sr, shape (rows, bands).
        log_chla: ln of mg m^-3.
        censored: Whether that is a detection limit, which the true value lies under.
        samples: Rows with one number are one observation.
        lakes: Lake numbers.
        lake_groups: Rows with one number stay together when lakes are held out.
        date_groups: Likewise for dates.
    """

    rrs: np.ndarray
    log_chla: np.ndarray
    censored: np.ndarray
    samples: np.ndarray
    lakes: np.ndarray
    lake_groups: np.ndarray
    date_groups: np.ndarray

    def __len__(self) -> int:
        return len(self.rrs)

    def take(self, rows: np.ndarray) -> "Observations":
        return Observations(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def sample_count(self) -> int:
        return len(np.unique(self.samples))

    @property
    def shares(self) -> np.ndarray:
        """Each row's share of its sample, so that one sample under three scenes counts once."""
        return 1 / np.bincount(self.samples)[self.samples]


@dataclass(frozen=True)
class Labels:
    """A table's usable rows.

    Attributes:
        table: Their cells.
        lakes: What lake numbers stand for.
        is_dated: Whether most rows give a date.
        reasons: Why each other row was left out, by line number.
        notes: That, and the bands that were left out, in sentences.
    """

    table: Table
    bands: tuple[int, ...]
    processor: str
    rows: Observations
    lakes: tuple[KnownLake, ...]
    is_dated: bool
    reasons: pd.Series
    notes: list[str]

    def digests(self) -> list[int]:
        """A checksum of each row's chlorophyll-a and green reflectance, by which the row can be recognised."""
        green = self.rows.rrs[:, self.bands.index(green_of(self.bands))]
        return [zlib.crc32(b"%.4f %.5e" % pair) for pair in zip(self.rows.log_chla, green, strict=True)]


def labels_of(spectra: Spectra, processors: pd.Series, outlines: Sequence[Lake] = ()) -> Labels:
    """Choose the usable bands and rows. A calibration is of one processor: the commonest of `processors`."""
    table = spectra.table
    chla = chlorophyll(table)
    processor = next(iter(processors[chla.reason == ""].mode()), "")
    reason = chla.reason.mask((chla.reason == "") & (processors != processor), f"the processor is not {processor}")
    offered = [band for band in MODEL_BANDS if band in spectra.columns]
    rrs = spectra.rrs(offered) if offered else np.empty((len(reason), 0))
    counts = np.isfinite(rrs[reason == ""]).sum(0)
    used = counts >= _MIN_BAND_SHARE * counts.max(initial=0)
    bands = tuple(band for band, is_used in zip(offered, used, strict=True) if is_used)
    if len(bands) < MIN_BANDS:
        raise ChlaError(
            f"{table.path}: has values for only {len(bands)} of OLCI's bands from 400 to 779 nm. "
            f"Give at least {MIN_BANDS} columns such as Rrs_560, in 1/sr."
        )
    rrs = rrs[:, used]
    reason = reason.mask((reason == "") & ~np.isfinite(rrs).all(1), "a band is blank or beyond 1/sr")
    kept = (reason == "").to_numpy()
    notes = [*table.notes, *left_out_notes(reason)]
    if unused := sorted({*spectra.columns, *MODEL_BANDS} - set(bands)):
        notes.append(f"Left out the bands at {', '.join(map(str, unused))} nm: beyond 779 nm, absent or often blank.")
    table, rrs, censored = table.rows(kept), rrs[kept], chla.below_limit.to_numpy(bool)[kept]
    log_chla = np.log(chla.values.to_numpy(float)[kept])
    samples = _samples(table, rrs, log_chla)
    if (count := len(set(samples[~censored]))) < MIN_SAMPLES:
        raise ChlaError(
            f"{table.path}: has {count} distinct usable samples above the detection limit, and calibration needs "
            + " ".join([f"{MIN_SAMPLES}.", *notes, "Add samples or scenes, or map with the global model."])
        )
    lakes, lake_groups, known = find_lakes(table, outlines)
    dates = _days(table, table.find(_SCENE_DATE) or _date_column(table)).to_numpy(str)
    rows = Observations(rrs, log_chla, censored, samples, lakes, linked(lake_groups, samples), linked(dates, samples))
    visits = pd.Series(rows.date_groups).groupby(lakes).nunique().tolist()
    known = tuple(lake.model_copy(update={"dates": count}) for lake, count in zip(known, visits, strict=True))
    return Labels(table, bands, processor, rows, known, (dates != "").mean() > 0.5, reason[~kept], notes)


def _samples(table: Table, rrs: np.ndarray, log_chla: np.ndarray) -> np.ndarray:
    """Replicates and depths of one visit match the same pixels, so equal spectra are one observation too."""
    ids = table.text(table.find(roles.SAMPLE_ID))
    # Laboratories often number each lake's or each day's samples from 1.
    in_lake = table.text(table.find(roles.LAKE)).str.casefold() + "|" + ids + "|"
    marks = [_days(table, _date_column(table))]
    if not table.find(_SCENE_DATE):  # The only date may be the scene's, and one sample may lie under several.
        marks.append(pd.Series(log_chla, ids.index).astype(str))
    keys = ((in_lake + mark).where(ids != "", "").to_numpy(str) for mark in marks)
    return linked(*keys, np.unique(rrs, axis=0, return_inverse=True)[1].ravel())


def _date_column(table: Table) -> str | None:
    """Matching, like many programs, writes date and time under the one header 'time'."""
    time = table.find(["time"])
    has_dates = table.text(time).str.match(r"\d+[-/.]\w+[-/.]\d").any()
    return table.find(replace(roles.DATE, any_will_do=True)) or (time if has_dates else None)


def _days(table: Table, column: str | None) -> pd.Series:
    return table.text(column).str.replace(r"[T ]\d+:.*", "", regex=True)

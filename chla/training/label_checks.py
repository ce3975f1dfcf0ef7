"""Doubting the labels. The global model never saw them, so it is a witness of their units and of their order."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtr

from chla.errors import ChlaError
from chla.lognormal import PiecewiseLognormal
from chla.training.labels import Labels
from chla.training.scores import HeldOut

#: Whether richer samples have richer estimates. It is unsure if they are too few, or too much alike.
Agreement = Literal["clear", "unsure", "none"]
#: A standard deviation of ln(chl). Samples that vary less leave little to explain, and their order hardly matters.
ALIKE = 0.6

_UNIT = np.log(1000)  # From mg m^-3 to mg/L, or to ng/L.
# The most that the global model is ever off by, in ln(chl): in the median of many lakes, of one lake, and in one row.
_REGION_LIMIT = np.log(8)
_LAKE_LIMIT = np.log(40)
_ROW_LIMIT = np.log(100)
_MANY_LAKES = 8
_WILD_SCORE = 3.0  # A row is not wild if the model is that unsure of it.
_MAX_SCATTER = 1.15  # Median size of an error. Labels in random order scatter by about 1.5, and clean ones by 0.6.
_STRAY_SHARE = 0.03  # Fewer wild rows than this may be samples of scum, and the fit's heavy tails cope with them.
_LEAST_CORRELATION = 0.3
_USUAL_CORRELATION = 0.5
_CHANCE = 0.002  # A model of shuffled labels is ruinous, so chance must be ruled out firmly.
_MAX_NAMED = 30
_REMEDY = "Check the unit: chla expects mg m^-3, which is µg/L. If the values are right, give --trust-labels."


def check_units(labels: Labels, witness: PiecewiseLognormal, is_familiar: np.ndarray) -> list[str]:
    """Raise if all labels, a lake's or some scattered ones are off by a unit's factor. Else give notes on strays.

    `witness` is the global model's distribution for each row. It counts only where the spectrum `is_familiar` to it.
    """
    rows = labels.rows
    positions = np.flatnonzero(~rows.censored & is_familiar & np.isfinite(witness.log_median))
    if not len(positions):
        return []
    excess = (rows.log_chla - witness.log_median)[positions]
    by_lake = pd.Series(excess).groupby(rows.lakes[positions])
    lake_excess = by_lake.median()

    limit = _REGION_LIMIT if len(lake_excess) >= _MANY_LAKES else _LAKE_LIMIT
    middle = np.median(excess)
    is_in_most_lakes = (lake_excess * np.sign(middle) > limit / 2).mean() >= 0.75
    if abs(middle) > limit and is_in_most_lakes:
        raise ChlaError(f"{labels.source}: its values are {_times(middle)} than the spectra show. {_REMEDY}")

    # Whatever units are mixed, the errors are small once whole factors of 1000 are taken out, unless the spectra and
    # labels are unrelated. Then any row may be wild, and units are not the fault.
    remainder = excess - _UNIT * np.rint(excess / _UNIT)
    bias = np.median(remainder)
    if np.median(np.abs(remainder - bias)) > _MAX_SCATTER:
        return []
    normal_scores = witness.score(rows.log_chla - bias)[positions]
    is_wild = (np.abs(excess - bias) > _ROW_LIMIT) & (np.abs(normal_scores) > _WILD_SCORE)
    lines = _lines(labels, positions[is_wild])
    # A lake with one row counts as a row.
    lake_limits = np.select([by_lake.size() > 2, by_lake.size() > 1], [_LAKE_LIMIT, _ROW_LIMIT], np.inf)
    wrong_lakes = lake_excess[(lake_excess - bias).abs() > lake_limits]
    if len(wrong_lakes):
        names = _first([f"{labels.lake_name(lake)} ({_times(own)})" for lake, own in wrong_lakes.items()])
        where = f" See {lines}." if lines else ""
        raise ChlaError(f"{labels.source}: the spectra contradict the values of {names}.{where} {_REMEDY}")
    problem = f"{is_wild.sum():,} of the values are over 100 times higher or lower than the spectra show ({lines})."
    if is_wild.mean() > _STRAY_SHARE:
        raise ChlaError(f"{labels.source}: {problem} {_REMEDY}")
    return [f"{problem} They count for little in the fit, but check them."] if is_wild.any() else []


def _times(excess: float) -> str:
    factor = float(f"{np.exp(abs(excess)):.1g}")
    return f"about {factor:,.0f} times {'higher' if excess > 0 else 'lower'}"


def _lines(labels: Labels, positions: np.ndarray) -> str:
    """'line 4, 17', with the tables' names if there are several."""
    has_several = labels.matchups["table"].nunique() > 1
    tables = labels.matchups.iloc[positions].groupby("table")["line"]
    return "; ".join(f"{name}, " * has_several + f"line {_first(list(lines))}" for name, lines in tables)


def _first(items: list) -> str:
    return ", ".join(map(str, items[:_MAX_NAMED])) + ", ..." * (len(items) > _MAX_NAMED)


def agreement_of(held_out: HeldOut) -> Agreement:
    """By the rank correlation between the samples and their estimates."""
    rows = held_out.rows
    samples = pd.DataFrame({"measured": rows.log_chla, "estimated": held_out.knots[2]}).groupby(rows.samples).mean()
    count = len(samples)
    if count < 4 or samples.nunique().min() < 2:
        return "unsure"
    correlation = np.clip(samples.corr("spearman").iloc[0, 1], -0.999, 0.999)
    t = correlation * np.sqrt((count - 2) / (1 - correlation**2))
    if stdtr(count - 2, -t) < _CHANCE and correlation > _LEAST_CORRELATION:
        return "clear"
    upper_bound = np.tanh(np.arctanh(correlation) + 1.645 / np.sqrt(count - 3))  # At 95%, by Fisher's transformation.
    return "none" if upper_bound < _USUAL_CORRELATION and rows.log_chla.std() >= ALIKE else "unsure"

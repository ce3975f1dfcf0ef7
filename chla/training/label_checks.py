"""Doubting the labels. The global model never saw them, so it is a witness of their units and of their order."""

from collections.abc import Iterable
from enum import Enum, auto

import numpy as np
from scipy import stats

from chla.errors import ChlaError
from chla.training.labels import Labels, Observations

_UNIT = np.log(1000)  # From mg m^-3 to mg/L, or to ng/L.
# The most that the global model is ever off by, in ln(chl): in the median of many lakes, of one lake, and in one row.
_REGION_LIMIT = np.log(8)
_LAKE_LIMIT = np.log(40)
_ROW_LIMIT = np.log(100)
_MANY_LAKES = 8
_MAX_SCATTER = 1.15  # Median size of an error. Labels in random order scatter by about 1.5, and clean ones by 0.6.
_STRAY_SHARE = 0.03  # Fewer wild rows than this may be samples of scum, and the fit's heavy tails cope with them.
_REMEDY = (
    "Check the unit: chla expects mg m^-3, which is µg/L. If the values are right, give --trust-labels "
    "(in Python or a config, trust_labels)."
)


def check_units(labels: Labels, witness: np.ndarray) -> list[str]:
    """Raise if all labels, a lake's or some scattered ones are off by a unit's factor. Else give notes on strays.

    Args:
        witness: The global model's ln(chl) of each row, NaN where the spectrum is too strange for it to tell.
    """
    rows = labels.rows
    positions = np.flatnonzero(~rows.censored & np.isfinite(witness))
    if not len(positions):
        return []
    excess = (rows.log_chla - witness)[positions]
    lakes = rows.lakes[positions]
    lake_excess = {lake: np.median(excess[lakes == lake]) for lake in np.unique(lakes)}

    limit = _REGION_LIMIT if len(lake_excess) >= _MANY_LAKES else _LAKE_LIMIT
    least_excess = np.quantile(list(lake_excess.values()), [0.25, 0.75])
    middle = np.median(excess)
    if abs(middle) > limit and (least_excess * np.sign(middle) > limit / 2).all():
        raise ChlaError(f"{labels.source}: its values are {_times(middle)} than the spectra show. {_REMEDY}")

    # Whatever units are mixed, the errors are small once whole factors of 1000 are taken out, unless the spectra and
    # labels are unrelated. Then any row may be wild, and units are not the fault.
    remainder = excess - _UNIT * np.rint(excess / _UNIT)
    bias = np.median(remainder)
    if np.median(np.abs(remainder - bias)) > _MAX_SCATTER:
        return []
    is_wild = np.abs(excess - bias) > _ROW_LIMIT
    wrong_lakes = [
        f"{labels.lake_name(lake)} ({_times(own)})"
        for lake, own in lake_excess.items()
        if abs(own - bias) > (_LAKE_LIMIT if (lakes == lake).sum() >= 3 else _ROW_LIMIT)
    ]
    lines = _lines(labels, positions[is_wild])
    if wrong_lakes:
        where = f" See {lines}." if lines else ""
        raise ChlaError(
            f"{labels.source}: the spectra contradict the values of {', '.join(wrong_lakes)}.{where} {_REMEDY}"
        )
    problem = f"{is_wild.sum():,} of the values are over 100 times higher or lower than the spectra show ({lines})."
    if is_wild.mean() > _STRAY_SHARE:
        raise ChlaError(f"{labels.source}: {problem} {_REMEDY}")
    return [f"{problem} They count for little in the fit, but check them."] if is_wild.any() else []


def _times(excess: float) -> str:
    return f"about {float(f'{np.exp(abs(excess)):.1g}'):,.0f} times {'higher' if excess > 0 else 'lower'}"


def _lines(labels: Labels, positions: np.ndarray, most: int = 30) -> str:
    """'line 4, 17', with the tables' names if there are several."""
    has_several = labels.matchups["table"].nunique() > 1
    parts = []
    for name, lines in labels.matchups.iloc[positions[:most]].groupby("table")["line"]:
        parts.append(f"{name}, " * has_several + "line " + ", ".join(map(str, lines)))
    return "; ".join(parts) + ", ..." * (len(positions) > most)


class Agreement(Enum):
    """Whether richer samples have richer estimates."""

    CLEAR = auto()
    UNSURE = auto()  # Too few samples to tell, or samples too much alike.
    NONE = auto()


_LEAST_CORRELATION = 0.3
_CHANCE = 0.002  # A model of shuffled labels is ruinous, so chance must be ruled out firmly.
_USUAL_CORRELATION = 0.5
_ALIKE = 0.6  # Standard deviation of ln(chl). Samples that vary less than this leave little to explain.


def agreement_of(trials: Iterable[tuple[Observations, np.ndarray]]) -> Agreement:
    """The best agreement of any estimates of ln(chl) with the labels of their rows, which they must not have seen."""
    outcomes = [_agreement(rows, estimates) for rows, estimates in trials]
    return Agreement.CLEAR if Agreement.CLEAR in outcomes else outcomes[0]


def are_alike(rows: Observations) -> bool:
    """Whether the samples are of so like water that their order hardly matters."""
    return bool(rows.log_chla.std() < _ALIKE)


def _agreement(rows: Observations, estimates: np.ndarray) -> Agreement:
    measured = rows.by_sample(rows.log_chla)
    estimated = rows.by_sample(estimates)
    if len(measured) < 4 or not np.ptp(measured) or not np.ptp(estimated):
        return Agreement.UNSURE
    result = stats.pearsonr(stats.rankdata(measured), stats.rankdata(estimated), alternative="greater")
    if result.pvalue < _CHANCE and result.statistic > _LEAST_CORRELATION:
        return Agreement.CLEAR
    most = np.tanh(np.arctanh(np.clip(result.statistic, -0.999, 0.999)) + 1.645 / np.sqrt(len(measured) - 3))
    return Agreement.NONE if most < _USUAL_CORRELATION and not are_alike(rows) else Agreement.UNSURE

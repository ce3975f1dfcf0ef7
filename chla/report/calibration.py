"""The page that says where a model can be trusted: after `chla calibrate`, and after `chla validate`."""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle, product
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from chla.files import REPORT, Output
from chla.geography import middle_of, on_sphere, wrapped
from chla.lakes import Lake
from chla.model.card import KnownLake
from chla.model.notes import what_it_reveals
from chla.report import verdict
from chla.report.html import drawn, write_page
from chla.training.groups import shore_distances
from chla.training.labels import Labels
from chla.training.scores import Evidence, HeldOut

_SHORE_LIMITS = (0, 300, 600, 1000, 2000, np.inf)
_SHORE_NAMES = ("Under 300 m", "300 to 600 m", "600 m to 1 km", "1 to 2 km", "2 km or more")
_ALARM_CHANCES = (0.5, 0.2)
_GREY = "#77808a"
_MAX_POINTS = 1500
_MAX_BARS = 300
_MAX_NAMES = 25


def write_report(
    path: Path,
    kind: Output,
    findings: Sequence[str],
    verdicts: Sequence[verdict.Verdict],
    thresholds: Sequence[float],
    outlines: Sequence[Lake],
    notes: Sequence[str],
    unmatched: Sequence[str] = (),
) -> None:
    """`findings` open the page. `verdicts` are of the same labels, the best first.

    `unmatched` has the reason for each sample that was lost.
    """
    labels = verdicts[0].labels
    thresholds = sorted(set(thresholds))
    shore = pd.cut(shore_distances(labels.matchups, outlines), _SHORE_LIMITS, right=False, labels=_SHORE_NAMES)
    sites = labels.matchups[["lon", "lat"]].assign(error=np.nan)
    for evidence in reversed(verdicts[0].evidence):
        sites.loc[evidence.held_out.rows.positions, "error"] = evidence.held_out.errors
    write_page(
        path,
        kind,
        "calibration.html",
        heading=f"{'Calibration of' if kind is REPORT else 'Check on'} {labels.title}",
        opening=findings,
        parts=[(each, [_section(labels, part, thresholds, shore) for part in each.evidence]) for each in verdicts],
        is_simulated=labels.matchups["simulated"].any() or any(each.model.card.is_simulated for each in verdicts),
        map=_map(labels.lakes, sites.dropna(subset="lon")) if sites["lon"].count() else None,
        losses={"Matching": Counter(unmatched), "Reading the table": Counter(labels.reasons)},
        notes=notes,
        judge=verdict,
        what_it_reveals=what_it_reveals,
    )


def _section(labels: Labels, evidence: Evidence, thresholds: Sequence[float], shore: pd.Categorical) -> dict:
    held_out = evidence.held_out
    positions = held_out.rows.positions
    forecasts = {limit: held_out.forecasts(limit) for limit in thresholds if len(held_out.forecasts(limit))}
    alarms = {}
    for limit, chance in product(forecasts, _ALARM_CHANCES):
        sounded = forecasts[limit]["chance"] >= chance
        alarms[limit, chance] = Counter(zip(sounded, forecasts[limit]["exceeded"], strict=True))
    by_lake = _split(held_out, held_out.rows.lakes, least=1) if evidence.held_out_by == "lakes" else []
    return {
        "evidence": evidence,
        "rivals": verdict.comparisons(evidence),
        "alarms": alarms,
        "scatter": _scatter(held_out),
        "reliability": _reliability(held_out, forecasts),
        "breakdowns": {
            "measured value": _richer_rows(held_out, thresholds),
            "year": _split(held_out, labels.matchups["month"].str[:4].to_numpy()[positions]),
            "distance from shore": _split(held_out, shore[positions]),
            "lake": [(labels.lake_name(number), part) for number, part in by_lake],
        },
    }


def _split(held_out: HeldOut, keys: Any, least: int = 5) -> list[tuple[Any, HeldOut]]:
    """The rows of each key that has `least` measured ones. Nothing, if that would only repeat the whole."""
    is_measured = ~held_out.rows.censored
    positions = pd.Series(is_measured).groupby(keys, observed=True).indices
    parts = [(key, held_out.take(rows)) for key, rows in positions.items() if is_measured[rows].sum() >= least]
    return parts if len(parts) > 1 else []


def _richer_rows(held_out: HeldOut, thresholds: Sequence[float]) -> list[tuple[str, HeldOut]]:
    """The measured rows above each threshold, and then the richest tenth, if there are enough to tell of."""
    chla = np.where(held_out.rows.censored, 0, np.exp(held_out.rows.log_chla))
    richest_tenth = float(f"{np.quantile(chla, 0.9):.1g}")
    limits = [*thresholds, richest_tenth] if richest_tenth > 1.5 * max(thresholds, default=0) else thresholds
    above = {f"above {limit:g} mg m⁻³": np.flatnonzero(chla > limit * (1 + 1e-9)) for limit in limits}
    return [(name, held_out.take(rows)) for name, rows in above.items() if len(rows) >= 3]


def _axes(width: float = 4.6, height: float = 4.3) -> tuple[Figure, Axes]:
    figure = Figure((width, height))
    # Fixed margins: working them out would draw each figure twice.
    return figure, figure.subplots(gridspec_kw={"left": 0.16, "right": 0.96, "bottom": 0.12, "top": 0.98})


@drawn
def _scatter(held_out: HeldOut) -> Figure:
    figure, axes = _axes()
    shown = np.random.default_rng(0).permutation(len(held_out.rows))[:_MAX_POINTS]
    measured = np.exp(held_out.rows.log_chla[shown])
    lower, _, median, _, upper = np.exp(held_out.knots[:, shown])
    censored = held_out.rows.censored[shown]
    inside = (lower <= measured) & (measured <= upper)
    span = (min(measured.min(), median.min()) / 2, max(measured.max(), median.max()) * 2)
    axes.plot(span, span, color="black", linewidth=0.8, label="1:1")
    axes.vlines(measured[:_MAX_BARS], lower[:_MAX_BARS], upper[:_MAX_BARS], color=_GREY, alpha=0.25, linewidth=0.7)
    for rows, colour, marker, label in (
        (inside & ~censored, "#1f6699", "o", "Inside its 90% interval"),
        (~inside & ~censored, "#c8501e", "x", "Outside it"),
        (censored, _GREY, "<", "Below the detection limit"),
    ):
        if rows.any():
            axes.plot(measured[rows], median[rows], marker, color=colour, markersize=3.5, alpha=0.8, label=label)
    axes.set(xscale="log", yscale="log", xlim=span, ylim=span, xlabel="Measured, mg m⁻³", ylabel="Estimated, mg m⁻³")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if span[1] < 100 * span[0] else (1,)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_locator(NullLocator())
    axes.legend(loc="upper left")
    return figure


@drawn
def _reliability(held_out: HeldOut, forecasts: dict[float, pd.DataFrame]) -> Figure:
    """How often what was given each chance came about: exceeding each threshold, and lying inside an interval."""
    figure, axes = _axes()
    axes.plot([0, 100], [0, 100], color="black", linewidth=0.8)
    levels = np.linspace(0.02, 0.98, 49)
    coverages = np.array([held_out.coverage(level) for level in levels])
    axes.plot(100 * levels, 100 * coverages, "--", color=_GREY, label="Inside an interval")
    for (threshold, rows), marker in zip(forecasts.items(), cycle("os^D")):
        bins = rows.groupby(np.digitize(rows["chance"], [0.1, 0.3, 0.5, 0.7, 0.9]))
        forecast, observed = 100 * bins.mean().to_numpy().T
        (line,) = axes.plot(forecast, observed, linewidth=1)
        sizes = 12 + 200 * bins.size() / len(rows)
        label = f"Over {threshold:g} mg m⁻³"
        axes.scatter(forecast, observed, sizes, color=line.get_color(), marker=marker, label=label)
    axes.set(xlim=(-4, 104), ylim=(-4, 104), xlabel="Forecast chance, %", ylabel="Observed frequency, %")
    axes.legend(loc="best")
    return figure


@drawn
def _map(lakes: Sequence[KnownLake], rows: pd.DataFrame) -> Figure:
    """Sites by `lon` and `lat`, sized by their rows and coloured by their mean `error` in ln(chl), which may be NaN."""
    figure, axes = _axes(5.2, 4.4)
    middle, latitude = middle_of(on_sphere(rows["lon"], rows["lat"]))

    def unbroken(longitude: Any) -> Any:
        return middle + wrapped(longitude - middle)

    for outline in shapely.from_wkt([lake.outline for lake in lakes if lake.outline]):
        for ring in shapely.get_rings(shapely.get_parts(outline)):
            x, y = shapely.get_coordinates(ring).T
            axes.plot(unbroken(x), y, color=_GREY, linewidth=0.7, zorder=0)
    rows = rows.assign(lon=unbroken(rows["lon"]))
    cell = max(np.ptp(rows["lon"]) / 40, np.ptp(rows["lat"]) / 40, 0.002)  # Sites closer than a dot's width share one.
    by_cell = rows.groupby([np.rint(rows[name].to_numpy() / cell) for name in ("lon", "lat")])
    lon, lat, error = by_cell.mean().to_numpy().T
    sizes = 20 + 100 * (by_cell.size() - 1) / max(by_cell.size().max() - 1, 10)
    colours = matplotlib.colormaps["RdBu_r"].with_extremes(bad="#b9bec4")
    dots = axes.scatter(lon, lat, sizes, error, cmap=colours, plotnonfinite=True)
    dots.set(clim=(-1.5, 1.5), edgecolor="#333", linewidth=0.5)
    bar = figure.colorbar(dots, shrink=0.7, extend="both", label="Estimate ÷ measured")
    bar.set_ticks(np.log([0.25, 0.5, 1, 2, 4]).tolist(), labels=["¼", "½", "1", "2", "4"])
    axes.margins(0.08)
    axes.set_aspect(1 / max(np.cos(np.radians(latitude)), 0.1), "datalim")
    axes.apply_aspect()
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(wrapped(value), 4) + 0:g}"))
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.set(xlabel="Longitude, °E", ylabel="Latitude, °N")
    taken: list = []
    for lake in [lake for lake in lakes if lake.sites and len(lakes) <= _MAX_NAMES]:
        x, y = np.transpose(lake.sites)
        name = "".join(filter(str.isprintable, lake.name))[:30]  # SVG cannot hold control characters.
        north_shore = (unbroken(x).mean(), y.max())
        text = axes.annotate(name, north_shore, (0, 8), textcoords="offset points", ha="center", size=8)
        if text.get_window_extent().count_overlaps(taken):
            text.remove()
        else:
            taken.append(text.get_window_extent())
    return figure

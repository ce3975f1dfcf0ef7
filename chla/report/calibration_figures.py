"""The calibration report's figures, as SVG in data addresses."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from chla.geography import wrapped
from chla.model.card import KnownLake
from chla.report.html import drawn
from chla.training.scores import HeldOut

_BLUE = "#1f6699"
_ORANGE = "#c8501e"
_GREY = "#77808a"
_MAX_POINTS = 1500
_MAX_BARS = 300
_MAX_NAMES = 25
_CHANCE_EDGES = (0.1, 0.3, 0.5, 0.7, 0.9)


def _axes(width: float = 4.6, height: float = 4.3) -> tuple[Figure, Axes]:
    figure = Figure((width, height))
    # Fixed margins: working them out would draw each figure twice.
    return figure, figure.subplots(gridspec_kw={"left": 0.16, "right": 0.96, "bottom": 0.12, "top": 0.98})


@drawn
def predicted_against_measured(held_out: HeldOut) -> Figure:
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
        (inside & ~censored, _BLUE, "o", "Inside its 90% interval"),
        (~inside & ~censored, _ORANGE, "x", "Outside it"),
        (censored, _GREY, "<", "Below the detection limit"),
    ):
        if rows.any():
            axes.plot(measured[rows], median[rows], marker, color=colour, markersize=3.5, alpha=0.8, label=label)
    axes.set(xscale="log", yscale="log", xlim=span, ylim=span, xlabel="Measured, mg m⁻³", ylabel="Estimated, mg m⁻³")
    plain = FuncFormatter(lambda value, _: f"{value:g}")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(plain)
        axis.set_minor_formatter(plain)
        axis.set_minor_locator(LogLocator(subs=(2, 5)) if span[1] < 100 * span[0] else NullLocator())
    axes.legend(loc="upper left")
    return figure


@drawn
def reliability(held_out: HeldOut, thresholds: Sequence[float]) -> Figure:
    """How often what was given each chance came about: exceeding each threshold, and lying inside an interval."""
    figure, axes = _axes()
    axes.plot([0, 100], [0, 100], color="black", linewidth=0.8)
    levels = np.linspace(0.02, 0.98, 49)
    coverages = np.array([held_out.coverage(level) for level in levels])
    axes.plot(100 * levels, 100 * coverages, "--", color=_GREY, label="Inside an interval")
    for threshold, marker in zip(thresholds, cycle("os^D")):
        forecast, exceeded = held_out.forecasts(threshold)
        bins = pd.DataFrame({"forecast": forecast, "observed": exceeded}).groupby(np.digitize(forecast, _CHANCE_EDGES))
        means = 100 * bins.mean()
        (line,) = axes.plot(means["forecast"], means["observed"], linewidth=1)
        sizes = 12 + 200 * bins.size() / len(forecast)
        label = f"Over {threshold:g} mg m⁻³"
        axes.scatter(means["forecast"], means["observed"], sizes, color=line.get_color(), marker=marker, label=label)
    axes.set(xlim=(-4, 104), ylim=(-4, 104), xlabel="Forecast chance, %", ylabel="Observed frequency, %")
    axes.legend(loc="best")
    return figure


@drawn
def matchup_map(lakes: Sequence[KnownLake], rows: pd.DataFrame) -> Figure:
    """Sites by `lon` and `lat`, sized by their rows and coloured by their mean `error` in ln(chl), which may be NaN."""
    figure, axes = _axes(5.2, 4.4)
    middle = np.degrees(np.angle(np.exp(1j * np.radians(rows["lon"])).mean()))

    def unbroken(degrees: Any) -> Any:
        return middle + wrapped(degrees - middle)

    for outline in (shapely.from_wkt(lake.outline) for lake in lakes if lake.outline):
        for x, y in (ring.xy for ring in shapely.get_rings(shapely.get_parts(outline))):
            axes.plot(unbroken(np.array(x)), y, color=_GREY, linewidth=0.7, zorder=0)
    rows = rows[["lon", "lat", "error"]].assign(lon=unbroken(rows["lon"]))
    # Sites closer than a dot's width share one.
    cell = max(np.ptp(rows[["lon", "lat"]].to_numpy(), axis=0).max() / 40, 0.002)
    by_cell = rows.groupby([np.rint(rows[name].to_numpy() / cell) for name in ("lon", "lat")])
    sites = by_cell.mean()
    counts = by_cell.size()
    dots = axes.scatter(
        sites["lon"],
        sites["lat"],
        20 + 100 * (counts - 1) / max(counts.max() - 1, 10),
        sites["error"],
        cmap=matplotlib.colormaps["RdBu_r"].with_extremes(bad="#b9bec4"),
        vmin=-1.5,
        vmax=1.5,
        plotnonfinite=True,
        edgecolors="#333",
        linewidths=0.5,
    )
    bar = figure.colorbar(dots, shrink=0.7, extend="both", label="Estimate ÷ measured")
    bar.set_ticks(np.log([0.25, 0.5, 1, 2, 4]).tolist(), labels=["¼", "½", "1", "2", "4"])
    axes.margins(0.08)
    axes.set_aspect(1 / max(np.cos(np.radians(rows["lat"].mean())), 0.1), "datalim")
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(wrapped(value), 4) + 0:g}"))
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.set(xlabel="Longitude, °E", ylabel="Latitude, °N")
    if len(lakes) <= _MAX_NAMES:
        placed = [(lake.name, np.array(lake.sites).T) for lake in lakes if lake.sites]
        _name_lakes(axes, [(name, unbroken(x).mean(), y.max()) for name, (x, y) in placed])
    return figure


def _name_lakes(axes: Axes, places: list[tuple[str, float, float]]) -> None:
    """Write each name above its place, unless it would cover another."""
    texts = [
        axes.annotate(_printable(name), (x, y), (0, 8), textcoords="offset points", ha="center", size=8)
        for name, x, y in places
    ]
    axes.apply_aspect()
    taken: list = []
    for text in texts:
        box = text.get_window_extent()
        if box.count_overlaps(taken):
            text.remove()
        else:
            taken.append(box)


def _printable(name: str) -> str:
    """SVG cannot hold control characters."""
    return "".join(filter(str.isprintable, name))[:30]

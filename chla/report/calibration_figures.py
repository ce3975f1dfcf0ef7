"""The calibration report's figures, as SVG in data addresses."""

from collections.abc import Sequence

import matplotlib
import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from chla.geography import wrapped
from chla.model.card import KnownLake
from chla.report.html import drawn
from chla.training.calibrate import Answer

_BLUE, _ORANGE, _GREY = "#1f6699", "#c8501e", "#77808a"
_MAX_POINTS, _MAX_BARS, _MAX_NAMES = 1500, 300, 25


def _axes(width: float = 4.6, height: float = 4.3) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots()


@drawn
def predicted_against_measured(answer: Answer) -> Figure:
    held_out, (figure, axes) = answer.held_out, _axes()
    shown = np.random.default_rng(0).permutation(len(held_out.rows))[:_MAX_POINTS]
    measured, (lower, _, median, _, upper) = np.exp(held_out.rows.log_chla[shown]), np.exp(held_out.knots[:, shown])
    censored, inside = held_out.rows.censored[shown], (lower <= measured) & (measured <= upper)
    span = min(measured.min(), median.min()) / 2, max(measured.max(), median.max()) * 2
    axes.plot(span, span, color="black", linewidth=0.8, label="1:1")
    axes.vlines(measured[:_MAX_BARS], lower[:_MAX_BARS], upper[:_MAX_BARS], color=_GREY, alpha=0.25, linewidth=0.7)
    for rows, colour, marker, label in (
        (inside & ~censored, _BLUE, "o", "Inside its 90% interval"),
        (~inside & ~censored, _ORANGE, "x", "Outside it"),
        (censored, _GREY, "<", "Below the detection limit"),
    ):
        if rows.any():
            axes.plot(measured[rows], median[rows], marker, color=colour, markersize=3.5, alpha=0.8, label=label)
    axes.set(xscale="log", yscale="log", xlim=span, ylim=span, xlabel="Measured, mg m⁻³", ylabel="Predicted, mg m⁻³")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(plain := FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(plain if span[1] < 12 * span[0] else NullFormatter())
    axes.legend(loc="upper left")
    return figure


@drawn
def coverage(answer: Answer) -> Figure:
    levels, (figure, axes) = np.linspace(0.02, 0.98, 49), _axes()
    chance = 1.645 * np.sqrt(levels * (1 - levels) / answer.held_out.independent_rows)
    axes.fill_between(
        100 * levels,
        100 * (levels - chance),
        100 * (levels + chance),
        color=_GREY,
        alpha=0.2,
        linewidth=0,
        label="Right, within chance",
    )
    for held_out, colour, line, label in (
        (answer.unchanged, _ORANGE, "--", "The global model"),
        (answer.held_out, _BLUE, "-", "This model"),
    ):
        axes.plot(100 * levels, [100 * held_out.coverage(level) for level in levels], line, color=colour, label=label)
    axes.text(97, 4, "Below the band, intervals are too narrow", ha="right", color=_GREY, size=9)
    axes.set(xlim=(0, 100), ylim=(0, 100), xlabel="Interval, %", ylabel="Held-out rows inside it, %")
    axes.legend(loc="upper left")
    return figure


@drawn
def matchup_map(lakes: Sequence[KnownLake], longitude: np.ndarray, latitude: np.ndarray, errors: np.ndarray) -> Figure:
    """Sites, sized by their rows and coloured by their mean of ln(estimate / measured), which may be NaN."""
    figure, axes = _axes(8.5, 5.5)
    middle = np.degrees(np.angle(np.exp(1j * np.radians(longitude)).mean()))

    def unbroken(degrees: np.ndarray) -> np.ndarray:
        return middle + wrapped(degrees - middle)

    for outline in (shapely.from_wkt(lake.outline) for lake in lakes if lake.outline):
        for x, y in (ring.xy for ring in shapely.get_rings(shapely.get_parts(outline))):
            axes.plot(unbroken(np.array(x)), y, color=_GREY, linewidth=0.7, zorder=0)
    places = np.column_stack([unbroken(longitude), latitude])
    # Sites closer than a dot's width share one.
    cell = max(np.ptp(places, axis=0).max() / 60, 0.002)
    which, counts = np.unique(np.rint(places / cell), axis=0, return_inverse=True, return_counts=True)[1:]
    sites = np.column_stack([np.bincount(which.ravel(), axis) / counts for axis in places.T])
    scored = np.bincount(which.ravel(), np.isfinite(errors))
    bias = np.bincount(which.ravel(), np.nan_to_num(errors)) / np.where(scored, scored, np.nan)
    colours = matplotlib.colormaps["RdBu_r"].with_extremes(bad="#b9bec4")
    sizes = 20 + 130 * (counts - 1) / max(counts.max() - 1, 10)
    dots = axes.scatter(
        sites[:, 0],
        sites[:, 1],
        sizes,
        bias,
        cmap=colours,
        vmin=-1.5,
        vmax=1.5,
        plotnonfinite=True,
        edgecolors="#333",
        linewidths=0.5,
    )
    bar = figure.colorbar(dots, shrink=0.7, extend="both", label="Predicted over measured")
    bar.set_ticks(np.log([0.25, 0.5, 1, 2, 4]).tolist(), labels=["¼", "½", "1", "2", "4"])
    axes.margins(0.08)
    axes.set_aspect(1 / max(np.cos(np.radians(latitude.mean())), 0.1), "datalim")
    axes.xaxis.set_major_locator(MaxNLocator(7))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(wrapped(value), 4) + 0:g}"))
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.set(xlabel="Longitude, °E", ylabel="Latitude, °N")
    if len(lakes) <= _MAX_NAMES:
        placed = [(lake.name, np.array(lake.sites).T) for lake in lakes if lake.sites]
        _name_lakes(figure, axes, [(name, unbroken(x).mean(), y.max()) for name, (x, y) in placed])
    return figure


def _name_lakes(figure: Figure, axes: Axes, places: list[tuple[str, float, float]]) -> None:
    """Write each name above its place, unless it would cover another."""
    texts = [
        axes.annotate(
            _printable(name), (x, y), (0, 8), textcoords="offset points", ha="center", size=8, in_layout=False
        )
        for name, x, y in places
    ]
    figure.draw_without_rendering()
    taken: list = []
    for text in texts:
        if (box := text.get_window_extent()).count_overlaps(taken):
            text.remove()
        else:
            taken.append(box)


def _printable(name: str) -> str:
    """SVG cannot hold control characters."""
    return "".join(filter(str.isprintable, name))[:30]

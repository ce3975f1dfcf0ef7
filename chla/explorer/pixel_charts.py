"""The charts of one pixel. Each is built once and given new data, as building one for each click is far slower."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from bokeh import models
from bokeh.models import Column, ColumnDataSource, Div
from bokeh.plotting import figure

from chla import distribution_of
from chla.explorer.page import BLUE, INK, MUTED, ORANGE, chance, figures


class _Chart:
    """A plot, and the sentence that stands in its place when there is nothing to draw."""

    def __init__(self, plot: figure, sentence: str) -> None:
        self._plot = plot
        self._sentence = Div(text=sentence, visible=False)
        self.part = Column(plot, self._sentence)

    def _reveal(self, has_data: bool) -> None:
        self._plot.visible = has_data
        self._sentence.visible = not has_data


class DistributionChart(_Chart):
    """Chlorophyll-a on a log axis, with its interval, the thresholds, and the measurements of similar samples."""

    def __init__(self, thresholds: Sequence[float]) -> None:
        plot = figure(x_axis_type="log", x_range=(1, 100), y_range=(0, 1.2), y_axis_type=None, tools=[])
        super().__init__(plot, "This pixel has no estimate.")
        self._bars = ColumnDataSource({name: [] for name in ("left", "right", "height", "colour", "tip")}, name="bars")
        self._measured = ColumnDataSource({"x": []})
        self._ticker = models.FixedTicker(ticks=[])
        plain = models.CustomJSTickFormatter(code="return String(tick)")
        plot.xaxis.update(axis_label="chlorophyll-a (mg m⁻³)", ticker=self._ticker, formatter=plain)
        plot.grid.visible = False
        bars = plot.quad("left", "right", "height", 0, source=self._bars, color="colour")
        plot.add_tools(models.HoverTool(renderers=[bars], mode="vline", tooltips="@tip", attachment="above"))
        limits = list(thresholds)
        plot.segment(limits, 0, limits, 1.08, color=INK, line_dash="dashed")
        plot.text(limits, 1.08, [f"{limit:g}" for limit in limits], text_align="center", text_color=INK)
        plot.scatter("x", 0.05, source=self._measured, size=10, fill_color=ORANGE, line_color="white")

    def show(self, layers: Mapping[str, float] | None, measured: Sequence[float]) -> None:
        self._reveal(layers is not None)
        if layers is None:
            return
        distribution = distribution_of(layers)
        edges = np.geomspace(distribution.quantile(0.001).item(), distribution.quantile(0.999).item(), 91)
        above = distribution.exceedance(edges)[:, 0]
        shares = -np.diff(above)
        middles = np.sqrt(edges[:-1] * edges[1:])
        is_inside = (middles >= layers["chla_lower"]) & (middles <= layers["chla_upper"])
        self._bars.data = {
            "left": edges[:-1].tolist(),
            "right": edges[1:].tolist(),
            "height": (shares / shares.max()).tolist(),
            "colour": np.where(is_inside, BLUE, "#b4d0e5").tolist(),
            "tip": [f"Chance of more than {figures(edges[bar])}: {chance(above[bar])}" for bar in range(len(shares))],
        }
        self._measured.data = {"x": measured}
        low = min(*edges, *measured) / 1.5
        high = max(*edges, *measured) * 1.5
        self._plot.x_range.update(start=low, end=high)
        steps = (1, 2, 5) if high / low < 3000 else (1,)
        self._ticker.ticks = [float(f"{step}e{power}") for power in range(-6, 7) for step in steps]


class SpectrumChart(_Chart):
    """Rrs or rhot by wavelength, over the spectra of the nearest samples."""

    def __init__(self, quantity: str, has_samples: bool) -> None:
        label = "Rrs (sr⁻¹)" if quantity == "Rrs" else "top-of-atmosphere reflectance"
        plot = figure(x_axis_label="wavelength (nm)", y_axis_label=label, tools=[])
        super().__init__(plot, "The scene has no reflectance here.")
        self._prefix = f"{quantity}_"
        self._own = ColumnDataSource({"x": [], "y": []}, name="spectrum")
        self._others = ColumnDataSource({"xs": [], "ys": []}, name="similar_spectra")
        plot.yaxis.formatter.use_scientific = False
        plot.hspan(0, line_color=MUTED, line_alpha=0.5)
        if has_samples:
            plot.multi_line(source=self._others, color=ORANGE, alpha=0.55, legend_label="nearest samples")
        plot.line(source=self._own, color=BLUE, line_width=2.5, legend_label="this pixel")
        dots = plot.scatter(source=self._own, color=BLUE, size=6)
        plot.add_tools(models.HoverTool(renderers=[dots], tooltips="@x nm: @y{0.00000}"))

    def show(self, spectrum: pd.Series, nearest: pd.DataFrame) -> None:
        self._reveal(not spectrum.empty)
        self._own.data = {"x": spectrum.index.tolist(), "y": spectrum.tolist()}
        spectra = nearest.filter(like=self._prefix)
        bands = [int(name.removeprefix(self._prefix)) for name in spectra]
        self._others.data = {"xs": [bands] * len(spectra), "ys": list(spectra.to_numpy())}

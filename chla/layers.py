"""The names and attributes of results. They are the same in tables, GeoTIFFs and NetCDF."""

import numpy as np

from chla.settings import LayerSettings

MAX_CHLA = 60_000.0  # mg m^-3: far beyond any water, and within what half precision holds.
SPREADS = {
    "spread_far_below": "below the 16% quantile",
    "spread_below": "between the 16% quantile and the median",
    "spread_above": "between the median and the 84% quantile",
    "spread_far_above": "above the 84% quantile",
}
#: The last layer, wherever the input has the top-of-atmosphere bands.
CYANOBACTERIA_INDEX = "cyanobacteria_index"
INDEX_ATTRIBUTES = {
    "long_name": "cyanobacteria index CIcyano, 0 if undetected; it cannot show toxin",
    "units": "1",
}
#: Each layer's CF attributes by its name, in the order in which maps hold them.
Layers = dict[str, dict[str, str]]


def describe_layers(settings: LayerSettings) -> Layers:
    interval = f"bound of the central {100 * settings.interval:g}% interval of lake chlorophyll-a"
    layers = {
        "chla_median": {
            "standard_name": "mass_concentration_of_chlorophyll_a_in_sea_water",
            "long_name": "median estimate of lake chlorophyll-a",
            "units": "mg m-3",
        },
        "chla_lower": {"long_name": f"lower {interval}", "units": "mg m-3"},
        "chla_upper": {"long_name": f"upper {interval}", "units": "mg m-3"},
    }
    for name, threshold in named_thresholds(settings).items():
        layers[f"p_{name}"] = {
            "long_name": f"probability that chlorophyll-a exceeds {threshold:.12g} mg m-3",
            "units": "1",
        }
    for name, piece in SPREADS.items():
        layers[name] = {"long_name": f"standard deviation of ln chlorophyll-a {piece}", "units": "1"}
    return layers


def named_thresholds(settings: LayerSettings) -> dict[str, float]:
    """Each distinct threshold under a name such as 'above_7_5'. CF names have no full stops."""
    return {
        f"above_{np.format_float_positional(threshold, trim='-').replace('.', '_')}": threshold
        for threshold in settings.threshold
    }

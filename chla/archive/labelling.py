"""What a map is called, and what it says of its origin."""

import json

import numpy as np

from chla.geography import WGS84, transformer
from chla.lakes import Lake
from chla.maps.description import FORMAT_VERSION, MADE_BY
from chla.maps.grid import Grid
from chla.model.card import ModelCard
from chla.model.estimator import Estimator
from chla.model.model import Model
from chla.scenes.overpasses import Overpass
from chla.version import __version__


def map_name(seen: Overpass) -> str:
    """The name, without a suffix, of the map made from these granules."""
    first, (lon, lat) = seen.first, seen.first.centre
    time = str(first.time.astype("datetime64[s]")).replace("-", "").replace(":", "")
    name = f"{time}Z_{first.attrs['platform']}_{first.attrs['processor']}" + "_RR" * first.is_coarse
    if first.attrs["extent"] == "subset":  # Subsets of one overpass must not overwrite each other.
        name += f"_{'NS'[lat < 0]}{abs(lat) * 100:04.0f}{'EW'[lon < 0]}{abs(lon) * 100:05.0f}"
    # A provisional map must not replace a final one.
    return name + "_NR" * any(granule.is_provisional for granule in seen.granules)


def map_attributes(seen: Overpass, lake: Lake | None, grid: Grid, model: Model, estimator: Estimator) -> dict[str, str]:
    """The attributes of the map made from these granules."""

    def listed(name: str, separator: str = " ") -> str:
        return separator.join(dict.fromkeys(filter(None, (granule.attrs[name] for granule in seen.granules))))

    card, reading, time = model.card, seen.first.reading, np.datetime_as_string(seen.first.time, "s")
    simulated = (
        "Simulated data. " if listed("processor") == "simulated" else "Model of simulated data. " * card.is_simulated
    )
    attributes = {
        "title": f"{simulated}Chlorophyll-a, {f'{lake.name}, ' if lake else ''}{time[:16].replace('T', ' ')} UTC",
        "time_coverage_start": f"{time}Z",
        "lake": lake.name if lake else "",
        "source": listed("product", ", "),
        **{name: listed(name) for name in ("platform", "sensor", "processor", "collection", "timeliness")},
        "comment": listed("caution", "; ") and f"The scene has {listed('caution', '; ')}.",
        "model": model.fingerprint,
        "model_origin": card.origin,
        "model_processor": card.processor,
        "model_summary": " ".join(card.summary()),
        "sampled_sites": _sampled_sites(card, grid) if estimator.tells_lakes_apart else "",
        "interval": str(estimator.settings.interval),
        "rejected_flags": " ".join(reading.reject_flag),
        "kept_flags": " ".join(reading.keep_flag),
        "history": f"{MADE_BY} {__version__}",
        "chla_format_version": str(FORMAT_VERSION),
    }
    return {name: value for name, value in attributes.items() if value}


def _sampled_sites(card: ModelCard, grid: Grid) -> str:
    """JSON rows of longitude, latitude and the lake's number of sampled dates, for a few sites of each lake in view."""
    sites = [(*site, lake.dates) for lake in card.lakes for site in lake.sites[:5]]
    x, y = transformer(WGS84, grid.crs).transform(*np.reshape(sites, (-1, 3)).T[:2])
    rows, columns = (grid.north - y) / grid.cell, (x - grid.west) / grid.cell
    inside = (rows >= 0) & (rows < grid.shape[0]) & (columns >= 0) & (columns < grid.shape[1])
    return json.dumps([sites[index] for index in np.flatnonzero(inside)])

"""Saying what a map, or a folder of them, holds."""

from pathlib import Path

from chla.maps.stored import find_maps, listed_attribute
from chla.outcome import counted
from chla.tables.table import listed


def describe_maps(path: Path) -> list[str]:
    """Lines on the maps and composites at or below a path. Raises if there are none."""
    found, notes = find_maps([path], with_composites=True)
    maps, composites = ([stored for stored in found if stored.is_composite == kind] for kind in (False, True))
    lines = []
    if maps:
        lines.append(f"{counted(len(maps), 'map file')}, from {maps[0].time:%Y-%m-%d} to {maps[-1].time:%Y-%m-%d} UTC.")
    if composites:
        lines.append(f"{counted(len(composites), 'composite file')}, by {listed_attribute(composites, 'period')}.")
    lakes = sorted({stored["lake"] for stored in found} - {""})
    return [
        *lines,
        *[f"Lakes: {listed(lakes)}."] * bool(lakes),
        f"Processor: {listed_attribute(found, 'processor')}. Model: {listed_attribute(found, 'model')}.",
        f"Layers: {', '.join(dict.fromkeys(name for stored in found for name in stored.layers))}.",
        *["They come from simulated data."] * any(stored.is_simulated for stored in found),
        *notes,
    ]

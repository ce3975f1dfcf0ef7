"""Saying what a map, or a folder of them, holds."""

from pathlib import Path

from chla.maps.stored import find_maps, listed_attribute
from chla.outcome import counted
from chla.tables.table import listed


def describe_maps(path: Path) -> list[str]:
    """Lines on the maps and composites at or below a path. Raises if there are none."""
    found, notes = find_maps([path], with_composites=True)
    maps = [stored for stored in found if not stored.is_composite]
    composites = [stored for stored in found if stored.is_composite]
    lines = []
    if maps:
        lines.append(f"{counted(len(maps), 'map file')}, from {maps[0].time:%Y-%m-%d} to {maps[-1].time:%Y-%m-%d} UTC.")
    if composites:
        lines.append(f"{counted(len(composites), 'composite file')}, by {listed_attribute(composites, 'period')}.")
    lakes = sorted({stored["lake"] for stored in found} - {""})
    if lakes:
        lines.append(f"Lakes: {listed(lakes)}.")
    lines.append(f"Processor: {listed_attribute(found, 'processor')}. Model: {listed_attribute(found, 'model')}.")
    lines.append(f"Layers: {', '.join(dict.fromkeys(name for stored in found for name in stored.layers))}.")
    if any(stored.is_simulated for stored in found):
        lines.append("They come from simulated data.")
    return lines + notes

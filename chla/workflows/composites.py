"""Maps to composites, and to a time cube."""

from pathlib import Path
from typing import TYPE_CHECKING

from chla.errors import ChlaError
from chla.maps import suffixes_of
from chla.maps.stacks import Repeats, stacks_of
from chla.maps.stored import find_maps, gdal_settings, header_of
from chla.maps.write import write_map
from chla.outcome import Outcome, Paths, as_paths, counted
from chla.progress import track
from chla.settings import CompositeSettings
from chla.summaries.composites import Composite, composites_of
from chla.tables.table import listed
from chla.workflows.summarising import version_notes

if TYPE_CHECKING:
    import xarray


def composite(maps: Paths, out: str | Path, settings: CompositeSettings | None = None) -> Outcome:
    """Write a composite of each period into a subfolder of `out` for each lake, or for each lattice of whole scenes.

    A composite whose maps and settings have not changed is left as it is.
    """
    out, settings = Path(out), settings or CompositeSettings()
    found, notes = find_maps(as_paths(maps))
    repeats = Repeats(found)
    composites = [one for stack in stacks_of(found) for one in composites_of(stack, repeats, settings)]
    outcome = Outcome([], notes + version_notes([group[0] for one in composites for group in one.overpasses]))
    with gdal_settings():
        due = [one for one in composites if not _is_current(one, out)]
    for one in track(due, "Compositing"):
        outcome.files += write_map(out / one.stack.name / one.name, settings.format, one.description, one.tiles())[0]
    kept = f"; {len(composites) - len(due):,} up to date" if len(due) < len(composites) else ""
    outcome.messages.append(f"{out}: wrote {counted(len(due), 'composite')} by {settings.period}{kept}.")
    return outcome


def open_maps(maps: Paths, lake: str | None = None) -> "xarray.Dataset":
    """The maps of one lake, or whole scenes on one lattice, as a lazy dataset with dimensions (time, y, x).

    Each overpass is there once. `lake` chooses among several lakes.
    """
    from chla.maps.stacks import time_cube  # dask is slow to import.

    paths = as_paths(maps)
    stacks = {stack.lake or stack.name: stack for stack in stacks_of(find_maps(paths)[0])}
    if (lake not in stacks) if lake else (len(stacks) > 1):
        raise ChlaError(f"{paths[0]}: holds maps of {listed(stacks)}. Name one of these as `lake`.")
    return time_cube(stacks[lake] if lake else stacks.popitem()[1])


def _is_current(one: Composite, out: Path) -> bool:
    """Whether its files exist, from the same maps and settings. Raises if something else has their names."""
    *paths, picture = (out / one.stack.name / (one.name + suffix) for suffix in suffixes_of(one.settings.format))
    current = []
    for path in paths:
        old = header_of(path) if path.exists() else None
        if path.exists() and not (old and old.is_composite):
            raise ChlaError(
                f"{path}: exists, and is not a composite that chla can read. Move it, or choose another --out."
            )
        current.append(old and old["made_from"] == one.description.attributes["made_from"])
    return all(current) and picture.exists()

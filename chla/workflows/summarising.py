"""What the jobs that summarise maps share: reading their places, and notes on what they found."""

from collections.abc import Sequence
from pathlib import Path

from chla.errors import ChlaError
from chla.lakes import read_lakes
from chla.maps.stored import StoredMap
from chla.outcome import counted
from chla.settings import SheetSettings
from chla.summaries.observations import Observation
from chla.summaries.places import Place
from chla.summaries.sites import read_sites
from chla.tables.table import listed


def read_places(
    lakes: str | Path | None, lake_names: str | None, sites: str | Path | None, radius: float, sheet: SheetSettings
) -> tuple[list[Place], list[str]]:
    """The lakes, then the sites; and notes on reading them."""
    if not (lakes or sites):
        raise ChlaError("There is nothing to summarise. Give outlines with --lakes, points with --sites, or both.")
    outlines = [Place.of_lake(lake) for lake in read_lakes(lakes, lake_names)] if lakes else []
    points, notes = read_sites(Path(sites), outlines, radius, sheet) if sites else ([], [])
    if outlines and (astray := [place.name for place in points if not place.lake]):
        notes.append(f"No outline is within {radius:g} m of: {listed(astray)}.")
    return outlines + points, notes


def observation_notes(observations: Sequence[Observation], places: Sequence[Place], source: object) -> list[str]:
    """What a reader of the results should know. Raises if there are none."""
    if not observations:
        raise ChlaError(f"{source}: no map covers any of these places. Give the maps of their region.")
    covered, notes = {one.place for one in observations}, []
    if uncovered := [place.name for place in places if place not in covered]:
        notes.append(f"No map covers: {listed(uncovered)}.")
    if repeated := [one for one in observations if one.repeats]:
        notes.append(
            f"Maps of the same overpass count once, in {counted(len(repeated), 'observation')}. The first is taken "
            f"from {repeated[0].maps[0].path}."
        )
    return notes + version_notes([one.maps[0] for one in observations])


def version_notes(maps: Sequence[StoredMap]) -> list[str]:
    notes = ["These results come from simulated data."] * any(stored.is_simulated for stored in maps)
    for name in "processor", "model":
        if len(versions := sorted({stored[name] for stored in maps})) > 1:
            notes.append(
                f"The maps have more than one {name} ({listed(versions)}). A change of it can look like a trend."
            )
    return notes

"""What a batch tells its caller."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from chla.outcome import Outcome

_MAX_LISTED = 12  # Beyond this many new maps, a line for each would bury the notes.


@dataclass
class Summary:
    """The result of a run.

    Attributes:
        maps: The names of all maps of its scenes, new or not.
        notes: These stay true on a rerun.
        written: What each new map holds, by its name.
    """

    maps: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    written: dict[str, str] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def outcome(self, folder: Path, suffixes: Sequence[str]) -> Outcome:
        new = [name for name in self.maps if name in self.written]
        lines = [f"{folder / name}{suffixes[0]}: {self.written[name]}" for name in new if len(new) <= _MAX_LISTED]
        total = f"{folder}: {len(new):,} {'map' if len(new) == 1 else 'maps'} written"
        if old := len(self.maps) - len(new):
            total += f", {old:,} up to date"
        files = [folder / (name + suffix) for name in self.maps for suffix in suffixes]
        return Outcome(files, [*lines, *self.notes, f"{total}."])

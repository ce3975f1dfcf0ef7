"""What a job tells its caller."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from chla.errors import IncompleteError

#: One path, or several.
Paths = str | Path | Iterable[str | Path]


@dataclass
class Outcome:
    """The files that a job wrote, and sentences on what it did and left out."""

    files: list[Path] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)

    def __add__(self, other: "Outcome") -> "Outcome":
        """Both in turn. A note that they share is given once."""
        said = set(self.messages)
        return Outcome(self.files + other.files, self.messages + [each for each in other.messages if each not in said])

    def __str__(self) -> str:
        return "\n".join(self.messages)

    def unless(self, failures: Iterable[str]) -> "Outcome":
        """This outcome or, if part of the job failed, an `IncompleteError` that holds it."""
        if failures := list(dict.fromkeys(failures)):
            raise IncompleteError(failures, self)
        return self


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]


def counted(count: int, noun: str) -> str:
    """'1 scene', '2,500 scenes'."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def counts_in_words(counts: Mapping[str, int]) -> str:
    """'2,641 clear, 5,959 cloud', from `chla.flags.tally`."""
    return ", ".join(
        f"{count:,} {name.replace('_', ' ')}" if count else "no clear pixel" for name, count in counts.items()
    )

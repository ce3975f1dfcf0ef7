"""The errors that users are meant to read."""

import re
from collections.abc import Mapping, Sequence
from typing import Any


class ChlaError(Exception):
    """Bad input or an unusable environment. The message names the file, the cause and the remedy."""

    #: What to call the command line's options, for a caller from Python.
    option_names: Mapping[str, str] = {}

    def __str__(self) -> str:
        return with_options_renamed(super().__str__(), self.option_names)


class MachineError(ChlaError):
    """A fault that would hit every scene alike, such as a full disk. It stops a batch."""


class IncompleteError(ChlaError):
    """Raised at the end of a batch, if part of it failed.

    Attributes:
        failures: A sentence for each.
        outcome: The `Outcome` of the rest.
    """

    def __init__(self, failures: Sequence[str], outcome: Any) -> None:
        super().__init__(failures, outcome)
        self.failures = list(failures)
        self.outcome = outcome

    def __str__(self) -> str:
        heading = [f"{len(self.failures):,} failures:"] if len(self.failures) > 1 else []
        return with_options_renamed("\n".join(heading + self.failures), self.option_names)


def with_options_renamed(message: str, names: Mapping[str, str]) -> str:
    """A whole command in backticks is for the reader to type, and so stays as it is."""
    return re.sub(r"`chla [^`]*`|(?<![^\s(])--[a-z-]+", lambda option: names.get(option[0], option[0]), message)


def explained(error: Exception, subject: object) -> str:
    """A sentence for whatever went wrong with one part of a batch."""
    if isinstance(error, ChlaError):
        return str(error)
    return f"{subject}: gave an unexpected error ({error!r}). If the file is sound, this is a bug in chla."

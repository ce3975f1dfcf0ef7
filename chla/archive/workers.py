"""Who does a batch's work: this process, processes beside it, or a dask cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from chla.errors import ChlaError

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")


class Workers(ABC):
    """Runs a function on many items."""

    #: Whether any item has taken its process down with it.
    crashed = False

    @abstractmethod
    def run(self, function: Callable[[S, T], R], shared: S, items: Sequence[T]) -> Iterator[tuple[T, R | None]]:
        """Each item and its `function(shared, item)`, in any order. None if its process died.

        `shared` travels to each worker once.
        """

    @abstractmethod
    def start(self, items: int) -> None:
        """Get ready for about this many items."""

    @abstractmethod
    def close(self) -> None: ...


def workers_for(scheduler: Any, cores: int | None, work: Path, is_whole: bool) -> closing[Workers]:
    """A cluster's workers, who must see the folder `work`, or else local ones. `is_whole` says that maps are large."""
    from chla.archive import cluster, local

    if cores is not None and (cores < 1 or scheduler):
        raise ChlaError("--workers is a number of local cores, from 1. With --scheduler, leave it out.")
    if scheduler:
        return closing(cluster.ClusterWorkers(scheduler, work))
    return closing(local.LocalWorkers(cores, is_whole, preload="chla.archive.job"))

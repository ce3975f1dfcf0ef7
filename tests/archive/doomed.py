"""A call for worker processes, which must be able to import it."""

import os

from chla.parallel import thread_count
from chla.scenes.search import StuckError

is_stuck = []


def threads_or_death(_, item):
    if item == "fatal":
        os._exit(1)
    if item == "stuck" or is_stuck:
        is_stuck.append(True)
        raise StuckError("a.nc: gave no answer within 0.1 s.")
    return thread_count(), os.environ["OPENBLAS_NUM_THREADS"]

"""A call for worker processes, which must be able to import it."""

import os

from chla.parallel import thread_count


def threads_or_death(_, item):
    return os._exit(1) if item == "fatal" else (thread_count(), os.environ["OPENBLAS_NUM_THREADS"])

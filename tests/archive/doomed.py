"""Calls for worker processes, which must be able to import them."""

import os
import time
from contextlib import suppress

from chla.parallel import thread_count
from chla.scenes.search import StuckError

is_stuck = []


def threads_or_death(_, item):
    if item == "fatal":
        os._exit(1)
    if is_stuck:
        time.sleep(180)  # As with the NetCDF library's lock taken. Only another process can do this item.
        return "blocked"
    if item == "stuck":
        is_stuck.append(True)
        raise StuckError("a.nc: gave no answer within 0.1 s.")
    return thread_count(), os.environ["OPENBLAS_NUM_THREADS"]


def die_while_mapping(scene, death_note):
    """The first worker to map this scene dies before it can hand the map over."""
    from chla.archive import job

    def drafts(setup, map_job, original=job._drafts):
        done = original(setup, map_job)
        if map_job.overpass.first.path == scene:
            with suppress(FileExistsError):
                death_note.touch(exist_ok=False)
                os._exit(1)
        return done

    job._drafts = drafts

"""Simulated data to try chla on."""

from pathlib import Path

from chla import simulation
from chla.outcome import Outcome
from chla.settings import SimulationSettings


def simulate(out: str | Path, settings: SimulationSettings | None = None) -> Outcome:
    """Write simulated scenes, samples, lake outlines and the true field into the new or empty folder `out`."""
    out = Path(out)
    simulation.simulate(out, settings)
    files = sorted(path for path in out.rglob("*") if path.is_file())
    return Outcome(files, [f"Simulated scenes, samples, outlines and true field: {out}"])

"""`chla predict` on a million rows, against pyarrow's read and write of the same files: python -m benchmarks.prediction

Both run as fresh processes, so start-up counts. The spectra are the simulated matchups, each scaled at random.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.timing import command

MATCHUPS = Path(__file__).parents[1] / "tests/stored/job_format_1/matchups.csv"
#: Each format's module, reader and writer in pyarrow.
FORMATS = {"csv": (pyarrow.csv, "read_csv", "write_csv"), "parquet": (pyarrow.parquet, "read_table", "write_table")}
# The table to write is mapped from a file in Arrow's own layout, which costs next to nothing.
BARE = """
import sys, pyarrow as pa, {module} as format
format.{read}(sys.argv[1])
format.{write}(pa.ipc.open_file(pa.memory_map(sys.argv[2])).read_all(), sys.argv[3])
"""


def spectra(rows: int) -> pa.Table:
    """A site, a position and 13 bands of float32, as an export of pixels has them."""
    rng = np.random.default_rng(0)
    matchups = pd.read_csv(MATCHUPS).sample(rows, replace=True, random_state=rng, ignore_index=True)
    rrs = matchups.filter(like="Rrs_")
    rrs = (rrs * rng.lognormal(0, 0.03, rrs.shape)).astype(np.float32)
    return pa.Table.from_pandas(matchups[["site", "lat", "lon"]].join(rrs))


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compare(suffix: str, rows: int, folder: Path) -> str:
    module, read, write = FORMATS[suffix]
    given = folder / f"spectra.{suffix}"
    predicted = folder / f"predicted.{suffix}"
    getattr(module, write)(spectra(rows), given)
    before = cpu_of_children()
    seconds, gib = command("predict", given, "--out", predicted, "--device", "cpu")
    cpu = cpu_of_children() - before

    result = getattr(module, read)(predicted)
    with pa.ipc.new_file(folder / "result.arrow", result.schema) as file:
        file.write(result)
    program = BARE.format(module=module.__name__, read=read, write=write)
    before = cpu_of_children()
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", program, given, folder / "result.arrow", folder / "bare"], check=True)
    bare_seconds = time.perf_counter() - start
    bare_cpu = cpu_of_children() - before
    return (
        f"{suffix}: chla {seconds:.1f} s in {gib:.2f} GiB, pyarrow {bare_seconds:.1f} s: "
        f"{seconds / bare_seconds:.1f} times. Of CPU, {cpu:.1f} s and {bare_cpu:.1f} s: {cpu / bare_cpu:.1f} times."
    )


@click.command(help=__doc__)
@click.option("--rows", default=1_000_000)
def main(rows: int) -> None:
    for suffix in FORMATS:
        with tempfile.TemporaryDirectory() as folder:
            print(compare(suffix, rows, Path(folder)), flush=True)


if __name__ == "__main__":
    main()

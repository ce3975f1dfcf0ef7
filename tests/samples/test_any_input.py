"""Whatever a file holds, the answer is samples with reasons for the rest, or one message."""

import os
import subprocess
import sys
import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import chla
from chla import ChlaError

shares_a_folder = settings(
    max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
)

CLEAN = {
    "date": "2021-04-03", "time": "10:00", "lat": "47.5", "lon": "8.5", "chla": "2.5", "depth": "1", "unit": "ug/L",
    "tz": "UTC", "site": "A", "MDL": "0.1", "flag": "", "year": "2021", "month": "4", "day": "3", "epsg": "4326",
    "x": "8.5", "y": "47.5", "parameter": "Chl a", "value": "3", "Chl 2": "4", "layer": "S", "doy": "9", "hour": "9",
}  # fmt: skip
PIECES = [*"0123456789 ./-:+,<>°'TZNWe²٣%", "2021", "999", "May", "pm", "UTC", "mg/L", "ft", "nan", "inf", "1e999"]
cells = st.lists(st.sampled_from(PIECES), max_size=8).map("".join) | st.text(max_size=6)


@shares_a_folder
@given(st.lists(st.sampled_from(list(CLEAN)), max_size=6), st.data())
def test_any_cells_under_any_headers(read, more, data):
    headers = data.draw(st.sampled_from([["date", "lat", "lon", "chla"], ["year", "month", "day", "x", "y", "chla"]]))
    headers = headers + more
    odd = [data.draw(st.just(CLEAN[header]) | cells) for header in headers]
    rows = [headers, [CLEAN[header] for header in headers], odd]

    with suppress(ChlaError):
        samples = read("\n".join(";".join('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows))

        assert len(samples) + len(samples.attrs["left_out"]) == 1 + bool("".join(odd).strip())
        assert np.isfinite(samples[["lat", "lon", "chla"]]).all(axis=None)
        assert (samples["chla"] > 0).all()
        assert samples["time"].notna().all()


STARTS = [
    *(b"", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"date,lat,lon,chla\n", b"Rrs_560,chla\n"),
    b"<table><tr><td>date<td rowspan=2>chla<tr><td",
    b"/begin_header\n/fields=date,chl\n/units=yyyymmdd,mg/m^3\n/end_header\n",
]


@shares_a_folder
@given(st.sampled_from(STARTS), st.binary(max_size=40) | st.text(',"\n\r <>/=01a', max_size=30).map(str.encode))
def test_any_bytes(tmp_path, start, rest):
    (tmp_path / "s.csv").write_bytes(start + rest)

    with suppress(ChlaError):
        assert chla.inspect(tmp_path / "s.csv").messages


UNDER_A_CAP = """
import geopandas, resource, sys
from chla import ChlaError, read_samples
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + (100 << 20),) * 2)
for path in sys.argv[1:]:
    try:
        read_samples(path)
    except ChlaError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_files_over_the_limits_are_refused_within_100_mib(tmp_path):
    (tmp_path / "long.csv").write_text("date,chla\n" + "1,2\n" * 2_000_001)
    (tmp_path / "wide.csv").write_text("date,chla" + "," * 5000 + "\n1" * 20_000)
    (tmp_path / "large.csv").touch()
    os.truncate(tmp_path / "large.csv", 513 << 20)
    with (
        zipfile.ZipFile(tmp_path / "swelling.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/sharedStrings.xml", "w") as member,
    ):
        for _ in range(513):
            member.write(bytes(1 << 20))
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "date"
    book.save(tmp_path / "stray.xlsx")
    limits = {
        "long.csv": "rows",
        "wide.csv": "cells",
        "large.csv": "MiB",
        "swelling.xlsx": "MiB",
        "stray.xlsx": "cells",
    }

    done = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, *(tmp_path / name for name in limits)], capture_output=True
    )

    assert done.returncode == 0, done.stderr
    for line, limit in zip(done.stdout.decode().splitlines(), limits.values(), strict=True):
        assert "over the limit" in line
        assert limit in line

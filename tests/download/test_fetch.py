"""`chla fetch`, against services on loopback."""

import _thread
import json
import logging
import signal
import sys
import threading
import traceback
from collections import Counter
from itertools import combinations

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from compliance_checker.runner import CheckSuite, ComplianceChecker
from hypothesis import given
from hypothesis import strategies as st

import chla
from chla.download.services import Copernicus
from chla.download.subset import Cutout, merged
from tests.download.services import CREDENTIALS, FAULTS, KEY, SECRET, Services, files_of, redirect
from tests.machine import PATIENCE, main_thread_waits, until

each_source = pytest.mark.parametrize("source", ["eumetsat", "copernicus"])


@pytest.fixture(autouse=True)
def services(monkeypatch, tmp_path_factory):
    server = Services()
    server.home = tmp_path_factory.mktemp("home")
    redirect(monkeypatch, server.address, server.home)
    yield server
    server.stop()


@pytest.fixture(scope="module")
def level_1(simulated):
    """A simulated product with cloud and scum."""
    return next(simulated.glob("level_1/*_EFR____20240725T*"))


@pytest.fixture(scope="module")
def lakes(simulated):
    return gpd.read_file(simulated / "lakes.geojson")


@pytest.fixture
def fetch(services, level_1, lakes, tmp_path):
    """Fetch the smallest lake from services that have one product."""
    services.add(level_1)

    def call(source="eumetsat", out="scenes", product="EFR", **options):
        options = {"lakes": lakes.tail(1), "start": "2024-01-01", "end": "2024-12-31"} | options
        return chla.fetch(tmp_path / out, settings=chla.FetchSettings(source=source, product=product), **options)

    return call


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@each_source
def test_a_config_file_leads_from_a_lakes_name_to_its_pages(source, services, level_1, lakes, cli, tmp_path):
    services.add(level_1)
    services.add_place("Lac Étoile", shapely.geometry.mapping(lakes.geometry[0]))
    text = (level_1.parents[2] / "configs/lake_by_name.toml").read_text("utf-8")
    for old, new in {"Lake Rotorua": "Lac Étoile", "eumetsat": source, "../": "", "2025-01-01": "2024-07-01"}.items():
        text = text.replace(old, new)
    (job := tmp_path / "job.toml").write_text(text, "utf-8")
    out = tmp_path / "output/lake_by_name"

    assert "1 product fetched" in cli("run", job)

    assert len(list(out.glob("maps/Lac_Étoile/*.tif"))) == 1
    assert pd.read_csv(out / "series.csv")["lake"].tolist() == ["Lac Étoile"]
    assert "Lac Étoile" in (out / "page/index.html").read_text("utf-8")
    assert "OpenStreetMap contributors" in gpd.read_file(out / "scenes/Lac_Étoile.geojson")["credit"][0]

    services.fault = lambda path: "cut"
    (out / "series.csv").unlink()
    assert "failed 8 times" in cli("run", job, status=1) and (out / "series.csv").exists()
    assert sum("nominatim" in path for path, _ in services.requests) == 1


@pytest.mark.parametrize("product", ["EFR", "WFR"])
def test_subsets_give_the_maps_and_matchups_of_the_whole_product(
    product, fetch, services, level_1, scene_path, simulated, lakes, tmp_path
):
    services.add(scene_path)
    chosen = lakes.tail(2)
    subsets = fetch(product=product, lakes=chosen).files
    whole = level_1 if product == "EFR" else scene_path

    results = []
    for name, scenes in {"whole": whole, "cut": tmp_path / "scenes"}.items():
        chla.map_scenes(scenes, tmp_path / name, lakes=chosen, settings=chla.MapSettings(format="netcdf"))
        maps = [xr.load_dataset(path) for path in sorted(tmp_path.glob(f"{name}/*/*.nc"))]
        chla.match(simulated / "samples.csv", scenes, tmp_path / f"{name}.csv", lakes=chosen)
        matchups = pd.read_csv(tmp_path / f"{name}.csv").drop(columns="scene")
        results.append((maps, matchups[matchups["lake"].isin(chosen["name"])].reset_index(drop=True)))

    (whole_maps, whole_matchups), (cut_maps, cut_matchups) = results
    assert sum(chla.open_scene(path)["flag"].size for path in subsets) < 0.6 * chla.open_scene(whole)["flag"].size
    assert len(whole_maps) == 2 and len(whole_matchups) and whole_maps[0]["chla_median"].count()
    for expected, found in zip(whole_maps, cut_maps, strict=True):
        xr.testing.assert_equal(found, expected)
        assert found.attrs["simulated"] == "true"
    pd.testing.assert_frame_equal(cut_matchups, whole_matchups, check_exact=True)


def test_a_subset_is_cf(fetch, tmp_path):
    (subset,) = fetch().files

    CheckSuite.load_all_available_checkers()
    report = tmp_path / "report.txt"
    is_cf, _ = ComplianceChecker.run_checker(str(subset), ["cf:1.11"], 0, "lenient", output_filename=str(report))
    assert is_cf, report.read_text()


@pytest.mark.parametrize("serves_ranges", [True, False])
def test_no_byte_comes_twice_whether_or_not_ranges_are_served(serves_ranges, fetch, services, lakes, monkeypatch):
    expected = fetch(lakes=lakes, out="whole files").files
    services.sent.clear()
    services.serves_ranges = serves_ranges
    monkeypatch.setattr("chla.download.subset.WHOLE_FILE_BYTES", 0)
    monkeypatch.setattr("chla.download.subset.BLOCK_BYTES", 4096)

    found = fetch(lakes=lakes).files

    assert [path.read_bytes() for path in found] == [path.read_bytes() for path in expected]
    blocks = Counter((name, block) for _, name, start, stop in services.sent for block in range(start, stop, 4096))
    assert set(blocks.values()) == {1}
    assert any(start for *_, start, _ in services.sent) == serves_ranges
    assert "Oa13_radiance.nc" not in {name for name, _ in blocks}


@each_source
def test_faults_change_nothing_and_show_no_credential(source, fetch, services, tmp_path, caplog, capfd, monkeypatch):
    # A token that expires under one download costs the other an attempt too.
    monkeypatch.setattr("chla.download.services.ATTEMPTS", 20)
    services.add_on("20240726")
    fetch(source, "clean")
    services.fail(0.3)
    caplog.set_level(logging.DEBUG)

    outcome = fetch(source)

    assert all(services.faults[fault] for fault in FAULTS)
    assert len(outcome.files) == 2 and contents(tmp_path / "scenes") == contents(tmp_path / "clean")
    shown = f"{outcome} {caplog.text} {capfd.readouterr()} {contents(tmp_path / 'scenes')}"
    assert "GET /" in shown and not any(secret in shown for secret in CREDENTIALS)
    for path, headers in services.requests:
        assert ("authorization" in map(str.lower, headers)) == any(
            part in path for part in ("/token", "/entry", "/eodata")
        )


@each_source
def test_a_redirect_takes_no_credential_to_another_server(source, fetch, services):
    services.mirror = mirror = Services()
    mirror.products = services.products
    mirror.needs_account = False

    files = fetch(source).files

    mirror.stop()
    assert len(files) == 1 and mirror.sent
    assert not any(secret in str(mirror.requests) for secret in CREDENTIALS)


@each_source
@pytest.mark.parametrize("secret", ["wrong6c1", "", "wrong6c1ś"])
def test_a_wrong_or_missing_account_gets_the_steps(source, secret, fetch, monkeypatch, tmp_path):
    for name in "EUMETSAT_CONSUMER_SECRET", "CDSE_S3_SECRET_KEY":
        monkeypatch.setenv(name, secret)

    with pytest.raises(chla.ChlaError, match="Register at") as caught:
        fetch(source)

    shown = "".join(traceback.format_exception(caught.value))
    assert KEY not in shown and "wrong6c1" not in shown and not (tmp_path / "scenes").exists()


@each_source
def test_keys_are_read_from_the_clients_files_but_never_amazons(source, fetch, services, monkeypatch):
    for name in "EUMETSAT_CONSUMER_KEY", "CDSE_S3_ACCESS_KEY":
        monkeypatch.delenv(name)
    profile = f"aws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}\n"
    (services.home / "aws").write_text(f"[default]\n{profile}")
    with pytest.raises(chla.ChlaError, match="needs a free account"):
        fetch(source)
    assert not services.requests

    (services.home / "aws").write_text(f"[cdse]\n{profile}")
    (services.home / "credentials").write_text(f"{KEY},{SECRET}\n")

    assert len(fetch(source).files) == 1


@each_source
def test_a_dry_run_counts_every_page_without_an_account(source, fetch, services, cli, simulated, monkeypatch, tmp_path):
    monkeypatch.delenv("EUMETSAT_CONSUMER_KEY")
    monkeypatch.delenv("CDSE_S3_ACCESS_KEY")
    for day in pd.date_range("2023-06-01", "2024-01-31").strftime("%Y%m%d"):
        services.add_on(day)
    services.add_again("_SIM_O_NT_003", "_SIM_O_NR_003")
    services.add_again("_SIM_O_NT_003", "_NT_/../../xyz")
    options = ["--lakes", simulated / "lakes.geojson", "--out", tmp_path / "o", "--source", source, "--dry-run"]

    shown = cli("fetch", *options, "--start", "2023-06-02", "--end", "2024-07-25")

    assert f"245 products to fetch, of about {'0.2' if source == 'eumetsat' else '171.5'} GB" in shown
    assert not services.sent and not (tmp_path / "o").exists()


@each_source
def test_a_rerun_fetches_only_what_is_new_and_a_final_product_replaces(source, fetch, services, lakes, tmp_path):
    early = services.add_again("_NT_", "_NR_")
    final = {name: services.products.pop(name) for name in list(services.products) if name != early}
    (provisional,) = fetch(source).files
    services.sent.clear()
    assert fetch(source).files == [provisional] and not services.sent
    chla.map_scenes(tmp_path / "scenes", tmp_path / "maps", lakes=lakes.tail(1))

    services.products |= final
    outcome = fetch(source)

    chla.map_scenes(tmp_path / "scenes", tmp_path / "maps", lakes=lakes.tail(1))
    assert ["_NR" in path.name for path in tmp_path.glob("maps/*/*.tif")] == [False]
    assert [path.name for path in outcome.files] == [provisional.name.replace("_NR_", "_NT_")]
    assert "1 product replaced" in str(outcome) and not list(tmp_path.glob("scenes/*_NR_*"))
    outcome.files[0].unlink()
    assert fetch(source).files == outcome.files


def test_a_final_product_of_another_frame_replaces_nothing(fetch, services):
    name = services.add_again("T085825_20240725T085830", "T085830_20240725T085835")
    services.products[name.replace("_NT_", "_NR_")] = services.products.pop(name)

    assert len(fetch().files) == 2


def test_lakes_added_later_end_as_if_fetched_together(fetch, lakes, tmp_path):
    fetch(lakes=lakes, out="together")
    fetch(lakes=lakes.tail(2))

    fetch(lakes=lakes.head(3))

    assert contents(tmp_path / "scenes") == contents(tmp_path / "together")


def test_a_product_that_misses_the_lakes_is_looked_at_once(fetch, services):
    either_side = gpd.GeoDataFrame(geometry=[shapely.box(19, north, 21, north + 0.1) for north in (44, 48)], crs=4326)

    assert fetch(lakes=either_side).files == []
    assert [name for _, name, *_ in services.sent] == ["xfdumanifest.xml", "tie_geo_coordinates.nc"]
    fetch(lakes=either_side)
    assert len(services.sent) == 2


def test_a_lake_across_180_degrees_is_searched_on_both_sides(fetch, services):
    lake = gpd.GeoDataFrame(geometry=[shapely.box(179.9, -16.9, 180.1, -16.8)], crs=4326)

    fetch("copernicus", lakes=lake)

    boxes = [path.partition("bbox=")[2].partition("&")[0].split("%2C") for path, _ in services.requests]
    np.testing.assert_allclose(np.array(boxes, float)[:, ::2], [[-180, -179.9], [179.9, 180]], atol=0.01)


def test_a_damaged_product_fails_alone_and_leaves_nothing(fetch, services, level_1):
    name = services.add_on("20240726")
    services.products[name] = files_of(level_1) | {"Oa06_radiance.nc": services.products[name]["Oa07_radiance.nc"]}

    with pytest.raises(chla.IncompleteError, match=f"{name}: .* arrived damaged") as caught:
        fetch()

    (subset,) = caught.value.outcome.files
    assert not list(subset.parent.glob(f"*{name}*"))


@each_source
def test_a_long_wait_for_the_quota_ends_the_run(source, fetch, services):
    services.fault = lambda path: "quota" if "Oa06" in path else None

    with pytest.raises(chla.IncompleteError, match=r"Run again in 2\.0 hours"):
        fetch(source)

    assert services.faults["quota"] == 1


def test_a_service_that_is_down_is_left_after_ever_longer_waits(fetch, services, monkeypatch):
    for day in range(10, 20):
        services.add_on(f"202407{day}")
    services.fault = lambda path: "503" if "xfdumanifest" in path else None
    waits = []
    source = Copernicus()
    source.connections = 1  # So that the waits come in order.
    source.stopped.wait = waits.append
    monkeypatch.setattr("chla.download.services.Copernicus", lambda: source)
    monkeypatch.setattr("chla.download.services.FIRST_WAIT_S", 1)

    with pytest.raises(chla.IncompleteError, match="seems to be down"):
        fetch("copernicus")

    assert waits == [1, 2, 4, 8, 16, 32, 64] * 3


@pytest.mark.parametrize(("source", "allowed"), [("eumetsat", 3), ("copernicus", 4)])
def test_as_many_products_come_at_once_as_the_service_allows(source, allowed, fetch, services, tmp_path):
    for day in range(11, 11 + allowed):
        services.add_on(f"202407{day}")
    all_waiting = threading.Barrier(allowed, timeout=PATIENCE)
    written_before = []

    def delay(path):
        if "xfdumanifest" in path:
            written_before.append(len(list(tmp_path.glob("scenes/*.nc"))))
        if "Oa06" in path and "20240711T" not in path:  # All but the oldest must be asked for together.
            all_waiting.wait()

    services.delay = delay

    assert len(fetch(source).files) == allowed + 1
    assert [count > 0 for count in written_before] == [False] * allowed + [True]
    assert sum(path.endswith("/token") for path, _ in services.requests) == (source == "eumetsat")


def test_the_end_of_a_run_ends_the_waits_of_its_other_downloads(fetch, services, monkeypatch):
    services.add_on("20240710")
    monkeypatch.setattr("chla.download.services.FIRST_WAIT_S", 3000)
    has_failed = threading.Event()
    services.delay = lambda path: "Oa06" in path and has_failed.wait(PATIENCE)
    services.fault = lambda path: has_failed.set() or "503" if "20240710T" in path else "quota" * ("Oa06" in path)

    with pytest.raises(chla.IncompleteError, match="quota is used up"):
        fetch("copernicus")

    assert services.faults["503"] == 1


@pytest.mark.parametrize(("source", "silent"), [("copernicus", "____20240726T"), ("eumetsat", "/token")])
def test_ctrl_c_waits_for_no_silent_server_and_keeps_what_has_come(source, silent, fetch, services, tmp_path):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A run in the background starts with Ctrl-C ignored.
    services.add_on("20240726")  # The newest, which is asked for first.
    complete = 1 if source == "copernicus" else 0
    has_ended = threading.Event()
    has_answered = threading.Event()

    def delay(path):
        if silent in path and "/search" not in path:
            until(lambda: len(list(tmp_path.glob("scenes/.*.fetched"))) == complete and main_thread_waits())
            _thread.interrupt_main()
            has_ended.wait(PATIENCE)
            has_answered.set()

    services.delay = delay
    with pytest.raises(KeyboardInterrupt):
        fetch(source)
    waited_for_the_answer = has_answered.is_set()
    services.delay = lambda path: None
    has_ended.set()

    assert not waited_for_the_answer and len(list(tmp_path.glob("scenes/*.nc"))) == complete
    assert f"{2 - complete} product" in str(fetch(source, dry_run=True))


def test_real_manifests_lead_to_the_tie_points(real_data, fetch, services):
    products = [*real_data.glob("scenes/wfr_headers_only/*.SEN3"), *real_data.glob("level_1/*/*_EFR_*.SEN3")]
    services.products.clear()
    services.add(*products)
    services.found = lambda part, *_: [name for name in services.products if part in name]

    for kind in "EFR", "WFR":
        with pytest.raises(chla.IncompleteError):  # Their files have been emptied.
            fetch(product=kind)

    assert len({path for path, _ in services.requests if path.endswith("tie_geo_coordinates.nc")}) == 4


def test_namesakes_are_listed_and_one_is_chosen_by_its_id(fetch, services, lakes, tmp_path):
    shapes = [shapely.geometry.mapping(shape) for shape in lakes.geometry]
    services.add_place("Mud Lake", shapes[0], region="North")
    services.add_place("Mud Lake", shapes[1], "natural", "water", region="South")
    services.add_place("Mud Lake", shapes[2], "boundary", "administrative")
    services.add_place("Mud Lake", {"type": "Point", "coordinates": [20, 46]})

    with pytest.raises(chla.ChlaError, match=r"2 lakes .*\n  R100: Mud Lake, North\n  R101: Mud Lake, South$"):
        fetch(lakes=None, lake="Mud Lake")
    with pytest.raises(chla.ChlaError, match="no outline of a lake called 'Mist'"):
        fetch(lakes=None, lake="Mist")
    fetch(lakes=None, lake="R101", dry_run=True)

    (saved,) = json.loads((tmp_path / "scenes/R101.geojson").read_text())["features"]
    assert saved["properties"]["name"] == "Mud Lake" and shapely.geometry.shape(saved["geometry"]) == lakes.geometry[1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"lake": "Balaton"}, "either"),
        ({"lakes": None}, "either"),
        ({"start": "25/07/2024"}, "as dates"),
        ({"start": "2025-01-01"}, "in order"),
        ({"start": "2010-01-01", "end": "2012-01-01"}, "April 2016"),
        ({"lakes": "absent.gpkg"}, "no such file"),
        ({"out": "file/scenes"}, "where a folder is needed"),
    ],
)
def test_bad_input_is_refused_before_any_request(options, cause, fetch, services, tmp_path):
    (tmp_path / "file").write_text("Notes")

    with pytest.raises(chla.ChlaError, match=cause):
        fetch(**options)

    assert not services.requests


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "'scenes' is missing"),
        ("[fetch]\nstart = 2024-05-01", "needs either 'lakes'"),
        ("[fetch]\nlake = 'Mist'", "'fetch.start' is missing"),
    ],
)
def test_a_job_that_cannot_fetch_says_why(text, cause, cli, tmp_path):
    (tmp_path / "job.toml").write_text(f"out = 'o'\n{text}")

    assert cause in cli("run", tmp_path / "job.toml", status=1)


def test_without_the_extra_the_message_says_how_to_install_it(fetch, monkeypatch):
    monkeypatch.delitem(sys.modules, "chla.download.services")
    monkeypatch.setitem(sys.modules, "eumdac", None)

    with pytest.raises(chla.ChlaError, match=r"needs eumdac.*\[fetch\]"):
        fetch()


@given(st.lists(st.tuples(*[st.integers(0, 40)] * 2, *[st.integers(1, 15)] * 2), max_size=8))
def test_merged_cutouts_hold_each_one_whole_and_never_overlap(corners):
    cutouts = [Cutout(top, left, top + height, left + width) for top, left, height, width in corners]

    boxes = [shapely.box(*cutout) for cutout in merged(cutouts)]

    assert all(any(box.covers(shapely.box(*cutout)) for box in boxes) for cutout in cutouts)
    assert not any((one & other).area for one, other in combinations(boxes, 2))

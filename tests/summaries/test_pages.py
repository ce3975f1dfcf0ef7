"""The pages in a real browser, and the catalogue against the specification's own schemas."""

import json
import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pystac
import pytest
import shapely
import xarray as xr
from jsonschema import Draft7Validator
from pystac.validation import JsonSchemaSTACValidator

import chla
from chla import ChlaError, Flag

NAMES = [
    "</script><script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "../{{ 7*7 }} #1?%",
    "Ōkāreka",
    "index",
]


@pytest.fixture
def show(browser):
    """Open a page with no network. Nothing may be fetched, fail or pop up."""
    context, events = browser.new_context(offline=True), []

    def page_of(path, today="2024-07-31", width=1200):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.clock.set_fixed_time(datetime.fromisoformat(f"{today}T12:00Z"))
        page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
        for name in "console", "pageerror", "dialog":
            page.on(name, lambda event: events.append(event))
        page.goto(path.as_uri())
        return page

    yield page_of
    context.close()
    assert not events


def make_page(archive, **arguments):
    return chla.make_page(archive.maps, archive.root / "page", archive.lakes, **arguments).files[0]


def names(page, table):
    return page.locator(f"#{table} tbody tr:visible th a").all_inner_texts()


def test_blooms_rank_first_and_stale_or_barely_seen_lakes_do_not_rank(archive, patch, show):
    archive.outlines("Clean", "Green", "Greener", "Scum", "Cleared", "Stale", "Glimpsed", "Unmapped", "Pond", "Vague")
    archive.add("2024-07-30", 90, Flag.NEAR_SHORE, lake=8)
    archive.add("2024-07-30", 90, spread=2.5, lake=9)
    for lake, median in enumerate([2, 14, 40]):
        archive.add("2024-07-30", median, lake=lake)
    for lake in 3, 4:
        archive.add("2024-07-25", 3, patch(1, Flag.POSSIBLE_SURFACE_BLOOM | Flag.CLOUD), lake=lake)
    archive.add("2024-07-30", 1, patch(5, Flag.CLOUD), lake=3)
    archive.add("2024-07-30", 6, lake=4)
    archive.add("2024-07-01", 200, lake=5)
    archive.add("2024-07-30", 1, Flag.CLOUD, lake=5)
    archive.add("2024-07-30", 1, patch(8, Flag.CLOUD), lake=6)

    page = show(index := make_page(archive))

    assert names(page, "ranked-lakes") == ["Scum", "Greener", "Green", "Cleared", "Clean"]
    assert names(page, "stale-lakes") == ["Stale", "Glimpsed", "Pond", "Unmapped", "Vague"]
    assert "2024-07-25, 0.9 km²" in page.locator("tr", has_text="Cleared").inner_text()
    assert not page.locator("#age").is_visible()
    page.fill("#search", "GREEN")
    assert names(page, "ranked-lakes") == ["Greener", "Green"] and not names(page, "stale-lakes")
    assert "32 days old" in show(index, today="2024-08-31").locator("#age").inner_text()
    verdicts = {"Stale": "Not seen lately", "Glimpsed": "Never seen", "Unmapped": "No map covers"}
    for lake, words in (verdicts | {"Pond": "Too near the shore", "Vague": "too doubtful for a class"}).items():
        assert words in (index.parent / f"lakes/{lake}.html").read_text(encoding="utf-8")


def test_a_lakes_page_has_its_band_samples_and_maps_by_date(archive, show, cli):
    for day, median in ("2023-07-01", 10), ("2024-07-01", 5), ("2024-07-10", 20), ("2024-07-20", 10):
        archive.add(day, median)
    archive.add("2024-07-25", 1, Flag.CLOUD)
    here, elsewhere = ("{},{}".format(*archive.degrees(5, column)) for column in (5, 50))
    samples = archive.root / "samples.csv"
    samples.write_text(
        f"site,date,lon,lat,chla\nA,2024-07-10,{here},20\nA,2024-07-12,{here},<2\nB,2024-07-10,{elsewhere},9"
    )
    out = archive.root / "page"

    cli("page", archive.maps, "--lakes", archive.lakes, "--samples", samples, "--sites", samples, "--out", out)

    page = show(out / "index.html")
    assert names(page, "ranked-sites") == ["A"]
    page.locator("#ranked-lakes a").click()
    latest = page.locator("#latest")
    assert "Last water sample: under 2 mg m⁻³ on 2024-07-12, at A" in latest.inner_text()
    assert latest.locator("img").get_attribute("alt") == "Map of 2024-07-20"
    chart = page.locator("svg").first
    assert [chart.locator(mark).count() for mark in (".band", ".estimate", ".sample", ".unseen")] == [2, 4, 2, 1]
    middles = [
        (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        for box in (mark.bounding_box() for mark in chart.locator(".estimate, .sample").all())
    ]
    assert np.allclose(middles[2], middles[4], atol=3) and middles[1][1] > middles[3][1] > middles[2][1]
    chart.locator(".estimate").first.click()
    assert "2023-07-01" in page.locator("figure:target").inner_text()  # Its year was folded away.
    page.locator("figure img").first.click()
    page.keyboard.press("ArrowRight")
    assert "2024-07-10" in page.locator("figure:target").inner_text()
    assert page.evaluate("[...document.images].map(image => image.naturalWidth / image.naturalHeight)") == [3] * 5
    href = page.locator("figure:target a", has_text="file").evaluate("link => link.href")
    assert href == next(archive.maps.glob("*20240710*.tif")).as_uri()


def test_a_guess_and_an_uncalibrated_model_are_explained(archive, show):
    archive.outlines("Hidden", "Sampled")
    archive.add("2024-07-30", 3, Flag.POSSIBLE_SURFACE_BLOOM | Flag.CLOUD)
    archive.add("2024-07-30", 3, lake=1, model="m2", model_origin="calibrated")

    page = show(make_page(archive))

    assert page.locator("#cautions dt").all_inner_texts() == ["scum guessed"]
    assert page.locator("#global").inner_text().startswith("Some estimates come from the global model")
    page.get_by_role("link", name="Hidden").click()
    assert "it is a guess" in page.locator("#latest").inner_text() and "uncorrected" in page.inner_text("body")


def test_names_stay_text_on_a_phone_too(archive, show):
    archive.outlines(*NAMES)
    for lake in range(len(NAMES)):
        archive.add("2024-07-30", 20 - lake, lake=lake)

    page = show(make_page(archive), width=375)

    assert names(page, "ranked-lakes") == NAMES and page.locator("script").count() == 1
    for name in NAMES:
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.get_by_role("link", name=name, exact=True).click()
        assert page.title() == name and page.evaluate("document.documentElement.scrollWidth") <= 375
        page.get_by_text("All lakes").click()
    page.fill("#search", "okar")
    assert names(page, "ranked-lakes") == ["Ōkāreka"]


def test_a_rerun_removes_its_own_outdated_files_and_spares_a_users(archive):
    archive.outlines("Lake", "Gone").add("2024-07-01", 5)
    gone = archive.add("2024-07-01", 5, lake=1)
    folder = make_page(archive).parent
    copy = shutil.copy(folder / "lakes/Gone.html", folder / "lakes/Kept.html")
    gone.unlink()

    make_page(archive.outlines("Lake"))

    assert copy.exists() and not list(folder.rglob("Gone.html")) and not list(folder.glob("stac/Gone*/*"))
    for name in "index.html", "series.csv", "lakes/Lake.html", "stac/catalog.json":
        (folder / name).write_text("mine")
        with pytest.raises(ChlaError, match=name):
            make_page(archive)
        assert (folder / name).read_text() == "mine"
        (folder / name).unlink()


@pytest.mark.parametrize(("crs", "west"), [("EPSG:32634", 450_000), ("EPSG:32660", 729_900)])
def test_the_catalogue_is_valid_and_lists_every_output_once(archive, cli, crs, west):
    archive = replace(archive, crs=crs, west=west).outlines(*NAMES[1:4])
    archive.maps = archive.root / "my maps #1"
    for lake in range(3):
        archive.add("2024-07-01", 5, lake=lake)
    archive.add("2024-07-01", 5, suffix=".nc")
    archive.add("2024-07-02", 5, whole=(20, 40))
    chla.composite(archive.maps, archive.root / "composites")

    cli("catalogue", archive.maps, archive.root / "composites", "--out", archive.root / "stac")

    root, validator = pystac.Catalog.from_file(archive.root / "stac/catalog.json"), JsonSchemaSTACValidator()
    items = list(root.get_items(recursive=True))
    schemas = Path(pystac.__path__[0], "extensions/json-schema")
    projection = json.loads((schemas / "projection/v2.0.0.json").read_text())
    for thing in root, *root.get_children(), *items:
        document = json.loads(Path(thing.self_href).read_text())
        validator.validate_core(document, thing.STAC_OBJECT_TYPE, "1.1.0")
        if thing in items:
            Draft7Validator(projection).validate(document)
    files = {Path(i.self_href, "..", unquote(a.href)).resolve() for i in items for a in i.assets.values()}
    assert files == {path for path in archive.root.rglob("*") if path.suffix in (".tif", ".nc", ".png", ".jpg")}
    assert len(items) == 8 and {item.properties.get("chla:lake") for item in items} == {None, *NAMES[1:4]}
    scene = next(item for item in items if item.id.startswith("0_20240702"))
    shape, crosses = shapely.geometry.shape(scene.geometry), crs == "EPSG:32660"
    assert shape.contains(shapely.Point(archive.degrees(5, 5))) and shape.area < 0.02
    assert (scene.bbox[0] > scene.bbox[2]) == crosses == (shape.geom_type == "MultiPolygon")


def test_no_outdated_composite_is_left_or_listed(archive):
    out = archive.root / "composites"

    def listed(*folders):
        outcome = chla.make_catalogue(folders, archive.root / "stac")
        items = pystac.Catalog.from_file(outcome.files[0]).get_items(recursive=True)
        return {item.id: len(item.assets) for item in items if "chla:period" in item.properties}

    archive.add("2024-07-01", 5)
    chla.composite(archive.maps, out, chla.CompositeSettings(format=["geotiff", "netcdf"]))
    chla.composite(archive.maps, out, chla.CompositeSettings(period="year"))
    copied = shutil.copytree(archive.maps, archive.root / "copy", copy_function=shutil.copy)
    assert listed(copied, out) == {"Lake_month_2024-07": 3, "Lake_year_2024": 2}

    archive.add("2024-07-01", 5, rejected_flags="ADJAC")
    assert listed(archive.maps, out) == {}
    archive.add("2024-07-01", 50, model="m2")
    chla.composite(archive.maps, out)

    assert listed(archive.maps, out) == listed(out) == {"Lake_month_2024-07": 3}
    assert xr.load_dataset(out / "Lake/Lake_month_2024-07.nc")["chla_peak"].max() == 50

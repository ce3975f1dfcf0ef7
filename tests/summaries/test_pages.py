"""The pages in a real browser, and the catalogue against the specification's own schemas."""

import json
import re
import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

import geopandas
import lxml.html
import matplotlib
import numpy as np
import pandas as pd
import pystac
import pytest
import shapely
import xarray as xr
from jsonschema import Draft7Validator
from PIL import Image
from pystac.validation import JsonSchemaSTACValidator

import chla
from chla import ChlaError, Flag
from chla.maps import stored
from chla.maps.colours import MapColours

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
        page.on("request", lambda request: request.url.startswith("file:") or events.append(request.url))
        for name in "console", "pageerror", "dialog":
            page.on(name, lambda event: events.append(event))
        page.goto(path.as_uri())
        return page

    yield page_of
    context.close()
    assert not events


def make_page(archive, **arguments):
    return chla.make_page(archive.maps, archive.root / "page", archive.lakes, **arguments).files[0]


def names(page):
    return page.locator("#week tbody tr:visible th a").all_inner_texts()


def test_each_lake_gets_the_action_that_its_evidence_supports(archive, patch, show):
    actions = {"Greener": "warn", "Cleared": "sample", "Scum": "sample", "Green": "sample", "Stale": "unknown"}
    actions |= dict.fromkeys(["Glimpsed", "Pond", "Unmapped", "Vague"], "unknown") | {"Clean": "none"}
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

    week = pd.read_csv(index.with_name("this_week.csv"), index_col="lake")
    assert list(week["action"].items()) == list(actions.items()) and names(page) == list(actions)
    assert page.locator("#week .action").all_inner_texts() == list(actions.values())
    assert week["chla_median"].isna().tolist() == [action == "unknown" for action in actions.values()]
    assert "not found on a later day" in week["reason"]["Cleared"] and "later" not in week["reason"]["Scum"]
    assert week["reason"][4:9].tolist() == [
        *("not seen since 2024-07-01", "never seen well enough", "too near the shore", "no map covers it"),
        "the estimate is too doubtful",
    ]
    lefts = [page.locator(f"#overview [title^='{name}:']").bounding_box()["x"] for name in archive.names]
    assert lefts == sorted(lefts) and not page.locator("#age").is_visible()
    page.fill("#search", "GREEN")
    assert names(page) == ["Greener", "Green"]
    assert "32 days old" in show(index, today="2024-08-31").locator("#age").inner_text()

    make_page(archive, settings=chla.PageSettings(warn_at=0.99, sample_at=0.9))

    week = pd.read_csv(index.with_name("this_week.csv"), index_col="lake")
    assert week["action"][["Greener", "Green", "Scum"]].tolist() == ["sample", "none", "sample"]


def test_only_a_clear_view_lifts_a_warning_and_masked_scum_counts_as_seen(archive, patch):
    archive.outlines("Glimpsed", "Vague", "Cleared", "Scum", "Speck", "Disputed")
    scum = Flag.POSSIBLE_SURFACE_BLOOM | Flag.CLOUD
    for lake in range(3):
        archive.add("2024-07-29", 60, lake=lake)
    archive.add("2024-07-30", 2, patch(6, Flag.CLOUD), lake=0)
    archive.add("2024-07-30", 300, spread=2.5, lake=1)
    archive.add("2024-07-30", 2, lake=2)
    archive.add("2024-07-30T09:00", 3, patch(7, scum), lake=3)
    archive.add("2024-07-30T09:40", 3, patch(5, Flag.CLOUD), lake=3, platform="S3B")
    archive.add("2024-07-29", 2, patch(1, scum), lake=4)
    archive.add("2024-07-30", 2, np.pad([[scum]], [(5, 4), (5, 4)]), lake=4)
    archive.add("2024-07-30T09:00", 2, lake=5)
    archive.add("2024-07-30T09:40", 60, lake=5, platform="S3B")

    index = make_page(archive)

    week = pd.read_csv(index.with_name("this_week.csv"), index_col="lake").loc[archive.names]
    assert week["action"].tolist() == ["sample", "sample", "none", "warn", "sample", "warn"]
    assert index.read_text(encoding="utf-8").count("a warning on 2024-07-29, and no clear view since") == 2
    assert "not found" not in week["reason"]["Speck"]
    assert "25% seen, the rest mostly possible scum" in (index.parent / "lakes/Scum.html").read_text(encoding="utf-8")


def test_a_week_is_compared_with_the_last_and_with_earlier_years_of_the_same_model(archive):
    archive.outlines("Rising", "Remodelled")
    for year in 2021, 2022, 2023:
        for day, median in ("01-10", 90), ("07-18", 4), ("07-25", 5), ("08-01", 6), ("08-08", 7):
            archive.add(f"{year}-{day}", median)
    archive.add("2024-07-23", 5)
    archive.add("2024-07-23", 5, lake=1, model="m0")
    for lake in 0, 1:
        archive.add("2024-07-30", 20, lake=lake)

    def week():
        rows = pd.read_csv(make_page(archive).with_name("this_week.csv"), index_col="lake")
        assert rows.loc["Remodelled", "change":"season_percentile"].isna().all()
        assert rows.loc["Rising", "compared_with"] == "2024-07-23"
        return rows.loc["Rising", "change":"season_percentile"].tolist()

    assert week() == ["up", 300, "unusually high", 100]
    archive.add("2024-07-30", 5.5)
    assert week() == ["no clear change", 10, "usual", 50]


def test_the_season_is_that_of_the_model_whose_estimate_is_listed(archive, patch):
    for year in 2021, 2022, 2023:
        for day in "07-18", "07-25", "08-01", "08-08":
            archive.add(f"{year}-{day}", 5)
    archive.add("2024-07-30T09:00", 50, model="m2")
    archive.add("2024-07-30T09:40", 5, patch(5, Flag.CLOUD), platform="S3B")

    (row,) = pd.read_csv(make_page(archive).with_name("this_week.csv")).to_dict("records")

    assert row["chla_median"] > 40 and pd.isna(row["season"])


def test_a_lakes_pages_have_its_band_samples_and_maps_and_stand_alone(archive, show, cli):
    for day, median in ("2023-07-01", 10), ("2024-07-01", 5), ("2024-07-10", 20), ("2024-07-20", 10):
        archive.add(day, median, index=0.002)
    archive.add("2024-07-25", 1, Flag.CLOUD)
    chla.composite(archive.maps, archive.root / "composites", chla.CompositeSettings(format=["geotiff", "netcdf"]))
    here, elsewhere = ("{},{}".format(*archive.degrees(5, column)) for column in (5, 50))
    near = "{},{}".format(*archive.degrees(8, 8))
    rows = [
        f"A,2024-07-10,{here},20",
        f"A,2024-07-12,{here},<2",
        f"C,2024-07-12,{near},7",
        f"B,2024-07-10,{elsewhere},9",
    ]
    (samples := archive.root / "samples.csv").write_text("\n".join(["site,date,lon,lat,chla", *rows]))
    (sites := archive.root / "sites.csv").write_text(f"site,lon,lat\nBuoy,{here}")

    maps = archive.maps, archive.root / "composites"
    said = cli("page", *maps, "--samples", samples, "--sites", sites, "--out", archive.root / "page")

    out = shutil.copytree(archive.root / "page", archive.root / "server/www")
    for path in out.rglob("*.html"):
        for link in lxml.html.parse(path).xpath("//a/@href | //@src"):
            target = (path.parent / unquote(link.partition("#")[0] or path.name)).resolve()
            assert target.is_file() and target.is_relative_to(out)
    assert '1 sample in no lake or site, and so left out: "B"' in said
    assert pd.read_csv(out / "sites/Buoy.csv")["site"].tolist() == ["Buoy"] * 5
    page = show(out / "index.html")
    page.locator("#week").get_by_role("link", name="Lake").click()
    latest = page.locator("#latest").inner_text()
    assert "under 2 at A" in latest and "7 at C" in latest and "index: 0.002. It cannot show toxin" in latest
    assert page.locator("nav").get_by_role("link", name="Buoy").is_visible()
    chart = page.locator(".chart").first
    assert [chart.locator(mark).count() for mark in (".band", ".estimate", ".measured", ".unseen")] == [1, 3, 3, 1]
    boxes = [mark.bounding_box() for mark in chart.locator(".measured, .estimate").all()]
    sample, _, _, low, high, middling = ((box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) for box in boxes)
    assert np.allclose(sample, high, atol=1) and low[1] > middling[1] > high[1]
    chart.locator(".estimate").nth(1).click()  # The one under a sample.
    page.wait_for_url("**/Lake.2024.html#*")
    page.keyboard.press("ArrowRight")
    opened = page.locator("figure:target").inner_text()
    assert all(words in opened for words in ("2024-07-20", "mg m⁻³", "km wide", "True colour"))
    figures = page.locator("#figures").inner_text()
    assert "3 of 4 overpasses" in figures and "3, with a mean of 9.3" in figures
    assert page.get_by_role("link", name="2024-07-01", exact=True).get_attribute("href").endswith(".png")


def test_true_colour_is_cut_to_the_place_in_a_whole_scene(archive):
    archive.add("2024-07-01", 5, whole=(40, 60), index=0)
    half = shapely.box(archive.west + 1510, archive.north - 2990, archive.west + 4490, archive.north - 10)
    archive.lakes = geopandas.GeoDataFrame({"name": ["Half"]}, geometry=[half], crs=archive.crs)

    folder = make_page(archive).parent

    (picture,) = lxml.html.parse(folder / "lakes/Half.html").xpath("//img[starts-with(@alt, 'True')]/@src")
    is_green = np.asarray(Image.open(folder / "lakes" / picture))[..., 1] > 100
    np.testing.assert_array_equal(is_green, np.pad(np.ones((10, 6), bool), [(1, 1), (0, 6)]))


CUT_OFF = """() => {
    const width = document.documentElement.clientWidth;
    const isOutside = (element) => {
        const box = element.getBoundingClientRect();
        const overflows = element.clientWidth && element.scrollWidth > element.clientWidth + 1;
        const isClipped = overflows && !element.matches("svg, svg *, .scale");
        return box.width && (box.left < 0 || box.right > width || isClipped);
    };
    const isTiny = (text) => text.getBoundingClientRect().height > 0 && text.getBoundingClientRect().height < 11;
    const labels = [...document.querySelectorAll(".chart text[text-anchor=middle]:not(.scum)")];
    const overlaps = (text) => labels.some((other) => {
        const [one, two] = [text, other].map((each) => each.getBoundingClientRect());
        return other !== text && one.top === two.top && one.left < two.right && two.left < one.right;
    });
    return [
        ...[...document.body.querySelectorAll("*")].filter(isOutside),
        ...[...document.querySelectorAll(".chart text")].filter(isTiny),
        ...labels.filter(overlaps),
    ].map((element) => element.outerHTML.slice(0, 100));
}"""


def test_nothing_is_cut_off_on_a_phone_a_desk_or_paper(archive, patch, show):
    archive.outlines("Lake Chargoggagoggmanchauggagoggchaubunagungamaugg", "Pond")
    for year in range(2015, 2025):
        for day in "06-25", "07-01", "07-08", "07-15":
            archive.add(
                f"{year}-{day}", 300 * 1.1 ** (year - 2015), patch(2, Flag.POSSIBLE_SURFACE_BLOOM | 2), index=0.01
            )
    folder = make_page(archive).parent
    lake, year = (next(folder.glob(f"lakes/Lake*{ending}.html")) for ending in ("[!.]????", ".2024"))

    for path in folder / "index.html", lake, year:
        page = show(path)
        for media, width in ("screen", 390), ("screen", 1280), ("print", 700):  # That of A4 between its margins.
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(CUT_OFF) == []
    for paper in "A4", "Letter":
        pdf = page.pdf(format=paper, margin=dict.fromkeys(["top", "right", "bottom", "left"], "0.5in"))
        assert len(re.findall(rb"/Type /Page\b", pdf)) == 1
    assert page.locator(".normal").count() == 1
    figures = page.locator("#figures").inner_text()
    assert "the other 10 widen its interval" in figures and "needs estimates in 6 months, and the year has 2" in figures
    page.add_style_tag(content=".chart { width: 800px }")
    assert page.evaluate(CUT_OFF)
    assert "rising, +10.0% a year" in show(lake).locator("#trend").inner_text()


def test_an_added_day_reads_only_its_own_maps_and_gives_what_a_first_run_does(archive, monkeypatch):
    for day in "2023-07-01", "2024-07-01", "2024-07-09":
        archive.add(day, 5, index=0)
    folder = make_page(archive).parent
    archive.series()
    last_year = (folder / "lakes/Lake.2023.html").stat().st_mtime_ns
    changed = {archive.add("2024-07-09", 50), archive.add("2024-07-20", 9)}
    opened = set()
    open_raster = stored._GeoTiffMap
    monkeypatch.setattr(stored, "_GeoTiffMap", lambda path: opened.add(path) or open_raster(path))

    def contents():
        archive.series(period="year")
        make_page(archive)
        files = [archive.root / "s.csv", *(path for path in folder.rglob("[!.]*") if path.is_file())]
        return {path: path.read_bytes() for path in files}

    updated = contents()

    assert opened == changed and (folder / "lakes/Lake.2023.html").stat().st_mtime_ns == last_year
    for cache in archive.root.rglob("*.cache"):
        cache.write_bytes(cache.read_bytes()[:-20])
    assert contents() == updated and len(opened) == 4
    for path in *folder.glob("pictures/*/*"), *folder.glob("stac/*/*.json"), folder / "lakes/Lake.2023.html":
        path.unlink()
    assert contents() == updated and len(list(folder.glob("pictures/*/*.png"))) == 4
    for photo in archive.maps.glob("*.jpg"):
        photo.unlink()
    assert not any(b".jpg" in content for content in contents().values())


def test_the_catalogue_follows_maps_that_have_moved_under_the_same_relative_name(archive, tmp_path, monkeypatch):
    archive.add("2024-07-01", 5)
    (tmp_path / "first").mkdir()
    archive.maps.rename(tmp_path / "first/maps")
    monkeypatch.chdir(tmp_path / "first")
    chla.make_page("maps", tmp_path / "page")
    monkeypatch.chdir(tmp_path)
    monkeypatch.chdir((tmp_path / "first").rename(tmp_path / "second"))

    catalogue = chla.make_page("maps", tmp_path / "page").files[-1]

    (item,) = pystac.Catalog.from_file(catalogue).get_items(recursive=True)
    assert Path(item.assets["geotiff"].get_absolute_href()).is_file()


def test_the_scale_is_viridis():
    shades = matplotlib.colormaps["viridis"](np.linspace(0, 1, 240), bytes=True)
    assert MapColours().scale == [f"#{bytes(shade[:3]).hex()}" for shade in shades]


def test_a_guess_and_an_uncalibrated_model_are_explained(archive, show):
    archive.outlines("Hidden", "Sampled")
    archive.add("2024-07-30", 3, Flag.POSSIBLE_SURFACE_BLOOM | Flag.CLOUD)
    archive.add("2024-07-30", 3, lake=1, model="m2", model_origin="calibrated")

    page = show(make_page(archive))

    assert page.locator("#cautions dt").all_inner_texts() == ["scum guessed"]
    assert page.locator("#global").inner_text().startswith("Some estimates come from the global model")
    page.locator("#week").get_by_role("link", name="Hidden").click()
    assert "it is a guess" in page.locator("#latest").inner_text() and "uncorrected" in page.inner_text("body")


def test_names_stay_text_on_a_phone_too(archive, show):
    archive.outlines(*NAMES)
    for lake in range(len(NAMES)):
        archive.add("2024-07-30", 20 - lake, lake=lake)

    page = show(make_page(archive), width=375)

    assert names(page) == NAMES and page.locator("script").count() == 1
    for name in NAMES:
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.get_by_role("link", name=name, exact=True).click()
        assert page.title() == name and page.evaluate("document.documentElement.scrollWidth") <= 375
        page.get_by_text("All lakes").click()
    page.fill("#search", "okar")
    assert names(page) == ["Ōkāreka"]


def test_a_site_alone_in_a_southern_year_with_no_threshold_is_still_watched_for_scum(archive):
    archive.add("2024-06-20", 5, Flag.CLOUD, whole=(20, 20))
    archive.add("2024-07-01", 5, np.pad([[Flag.POSSIBLE_SURFACE_BLOOM]], [(5, 4), (5, 4)]), whole=(20, 20))
    archive.lakes = None
    sites = pd.DataFrame(
        [("Buoy", *archive.degrees(5, 5)), ("Inlet", *archive.degrees(1, 1))], columns=["site", "lon", "lat"]
    )

    folder = make_page(archive, sites=sites, settings=chla.PageSettings(threshold=[], year_start=7)).parent

    assert pd.read_csv(folder / "this_week.csv")["action"].tolist() == ["sample", "unknown"]
    assert "0 of 1 overpasses" in (folder / "sites/Buoy.2023-07_2024-06.html").read_text(encoding="utf-8")


def test_a_rerun_removes_its_own_outdated_files_and_spares_a_users(archive):
    archive.outlines("Lake", "Gone").add("2024-07-01", 5)
    gone = archive.add("2024-07-01", 5, lake=1)
    folder = make_page(archive).parent
    copy = shutil.copy(folder / "lakes/Gone.html", folder / "lakes/Kept.html")
    gone.unlink()

    make_page(archive.outlines("Lake"))

    assert (
        copy.exists()
        and not list(folder.rglob("Gone.*.html"))
        and not list(folder.rglob("Gone.csv"))
        and not list(folder.glob("stac/Gone*/*"))
    )
    for name in "index.html", "series.csv", "this_week.csv", "lakes/Lake.html", "lakes/Lake.csv", "stac/catalog.json":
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

    replace(archive, west=archive.west + 300).outlines("Lake").add("2024-07-01", 5)
    assert listed(archive.maps, out) == {}
    archive.add("2024-07-01", 5, rejected_flags="ADJAC")
    assert listed(archive.maps, out) == {}
    archive.add("2024-07-01", 50, model="m2")
    chla.composite(archive.maps, out)

    assert listed(archive.maps, out) == listed(out) == {"Lake_month_2024-07": 3}
    assert xr.load_dataset(out / "Lake/Lake_month_2024-07.nc")["chla_peak"].max() == 50

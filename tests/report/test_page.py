"""The calibration report, as a real browser shows it."""

import numpy as np
import pandas as pd
import pytest

import chla

HOSTILE = ["<script>alert(1)</script>", '"><img src=x onerror=alert(1)>', "Ōkāreka $\\frac{$ & {{ 7*7 }}", "琵琶湖\x07"]


@pytest.fixture
def show(browser):
    """Open a report. It must load nothing else, run nothing, and draw every image."""

    def page_of(path, width=1000):
        page, events = browser.new_page(viewport={"width": width, "height": 800}), []
        page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
        for name in ("console", "pageerror", "dialog"):
            page.on(name, lambda event: events.append(event))
        page.goto(path.as_uri())
        assert not events and page.evaluate("[...document.images].every(image => image.naturalWidth > 100)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    return page_of


def test_the_quickstarts_report_opens_with_advice_that_its_tables_bear_out(show, quickstart):
    page = show(quickstart / "model.report.html")
    card = chla.load_model(quickstart / "model.safetensors").card
    held_out = pd.read_csv(quickstart / "model.held_out.csv").query("held_out == 'dates'")

    advice = page.locator(".advice")
    assert advice.bounding_box()["y"] < 300 and "simulated" in page.locator(".simulated").inner_text()
    assert advice.inner_text() == card.advice[0] and card.advice[0].startswith("Use this model")
    for scores, box in zip(card.scores.values(), page.locator(".verdict").all_inner_texts(), strict=False):
        assert f"off by {scores.mdsa:.0f}%" in box and f"contain {scores.coverage:.0%}" in box and "It beats" in box
    rivals = page.locator("#held-out-dates .rivals").inner_text()
    assert all(name in rivals for name in ("global model", "lake's median", "NDCI"))
    alarms = pd.crosstab(held_out["p_above_24"] >= 0.5, held_out["chla"] > 24)
    counts = [alarms[True][True], alarms[True][False], alarms[False][True], alarms[False][False]]
    row = page.locator("#held-out-dates .alarms tr", has_text="over 24 mg m⁻³ reaches 50%")
    assert row.locator("td").all_inner_texts() == list(map(str, counts))
    lost = pd.read_csv(quickstart / "matchups.unmatched.csv")["reason"].value_counts()
    assert f"{lost.index[0]}\tMatching\t{lost.iloc[0]}".lower() in page.locator("#lost").inner_text().lower()


def test_a_lake_that_the_model_cannot_read_is_named_and_names_stay_text_on_a_phone(show, region, tmp_path):
    table = region(80, shift=0.5, lakes=4)
    table.loc[table["lake"] == "Lake 0", "chla"] = np.random.default_rng(0).lognormal(2, 0.05, 20)
    table = table.replace({"lake": {f"Lake {number}": name for number, name in enumerate(HOSTILE)}})
    table.assign(processor_chla=table["chla"] * 1.01).to_csv(tmp_path / "<b>.csv", index=False)

    page = show(chla.calibrate(tmp_path / "<b>.csv", tmp_path / "m.safetensors").files[1], width=375)

    advice = page.locator(".advice").inner_text()
    assert advice.startswith("Use this model at") and HOSTILE[0] not in advice and HOSTILE[2] in advice
    assert "poor: it is typically off by" in page.locator("#lakes tr", has_text=HOSTILE[0]).inner_text()
    assert page.title() == "Calibration of <b>.csv" and not page.locator("script, b").count()
    assert "It is worse than the processor's own chlorophyll" in page.locator("#verdict").inner_text()


@pytest.mark.parametrize(
    ("rows", "shuffled", "advice"),
    [(8, False, "8 measured samples are too few"), (60, True, "the spectra explain nothing of these samples")],
)
def test_few_or_shuffled_samples_get_no_praise_and_no_empty_section(show, region, tmp_path, rows, shuffled, advice):
    table = region(rows)
    if shuffled:
        table["chla"] = np.random.default_rng(0).permutation(table["chla"])

    page = show(chla.calibrate(table, tmp_path / "m.safetensors").files[1])

    first = page.locator(".advice").inner_text()
    text = page.locator("body").inner_text()
    assert first.startswith("Do not use") and advice in first and not page.locator(".good").count()
    assert "Where the samples are" not in text and "shore" not in text and "nan" not in text.lower().split()

"""The page of simulated data, in a real browser."""

import re
from functools import partial

import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

from chla.density import MDN, WMDN, HeteroscedasticSimulator
from chla.explorer import experiment
from chla.explorer.experiment import ExperimentView
from tests.explorer.painting import painted
from tests.machine import until


def numbers(page, part):
    rows = page.locator(f"#{part} tbody tr").all_inner_texts()
    return {row.split()[0]: [float(value) for value in re.findall(r"-?\d+\.\d+", row)] for row in rows}


def type_in(page, **settings):
    for name, value in settings.items():
        page.locator(f"#{name} input").fill(str(value))
        page.locator(f"#{name} input").press("Tab")


def distance(prediction, x):
    """SciPy's W1 between quantiles of an estimate and of the wave's closed form, at each x."""
    levels = (np.arange(200)[:, None] + 0.5) / 200
    pairs = zip(
        prediction.quantile(levels).T, stats.norm(np.sin(1.5 * x), 0.3 * np.exp(x / 3)).ppf(levels).T, strict=True
    )
    return [stats.wasserstein_distance(*pair) for pair in pairs]


def test_trains_and_shows_what_the_api_gives_at_a_moved_x(opened, drawn):
    page = opened(partial(ExperimentView, "cpu"))
    page.locator("#simulator select").select_option("A wave with growing noise")
    type_in(page, labels=40, unlabelled=60, seed=2, gamma=100_000, width=8, max_steps=60, l2=0.001)
    page.get_by_role("button", name="Train").click()
    page.locator("#scores").get_by_text("40 labels, at seed 2").wait_for()

    page.locator("#slider").get_by_role("slider").drag_to(page.locator("#slider"), target_position={"x": 300, "y": 25})
    page.locator("#at_x").get_by_text("At x = -1.").wait_for()

    x = float(page.locator("#at_x h2").inner_text().split()[-1])
    simulator, y = HeteroscedasticSimulator(), np.array(drawn(page, "slice", "y"))
    labelled, (unlabelled, _), fresh = (simulator.sample(rows, seed) for rows, seed in ((40, 6), (60, 7), (1000, 8)))
    shared = {"hidden": (8, 8), "max_steps": 60, "l2": 0.001, "weight_decay": 0.1, "input_noise": 0.05, "seed": 2}
    at_x, scores = numbers(page, "at_x"), numbers(page, "scores")
    assert_allclose(drawn(page, "slice", "truth"), stats.norm(np.sin(1.5 * x), 0.3 * np.exp(x / 3)).pdf(y), atol=1e-5)
    for number, (name, curve, model) in enumerate(
        [
            ("MDN", "first", MDN.preset("single", **shared)),
            ("WMDN", "second", WMDN.preset("single", gamma=100_000, relevance_graph=False, **shared)),
        ]
    ):
        checks = []
        here = model.fit(*labelled, unlabelled, on_check=checks.append).predict_distribution([[x]])
        mean_distance = np.mean(distance(model.predict_distribution(fresh[0]), fresh[0][:, 0]))
        assert_allclose(drawn(page, "slice", curve), np.exp(here.log_prob(y)), atol=1e-4)
        assert_allclose(drawn(page, f"loss_{number}", "y"), [check.validation_nll for check in checks], atol=1e-4)
        assert_allclose(at_x[name], [*here.mean(), *here.quantile([0.05, 0.95])[:, 0], *distance(here, x)], atol=0.0051)
        assert_allclose(scores[name], [mean_distance, -model.score(*fresh)], atol=0.002)
    closer, further = sorted(["MDN", "WMDN"], key=scores.get)
    assert re.match(rf"{closer} is \d+% closer to the truth than {further}", page.locator(".verdict").inner_text())

    page.locator("#joint_truth").click(position={"x": 300, "y": 100})
    page.locator("#at_x").get_by_text("At x = 2.").wait_for()

    def is_table_clear_of_chart():
        table, chart = (page.locator(part).bounding_box() for part in ("#at_x table", "#conditional_first"))
        return table["y"] + table["height"] <= chart["y"] or table["x"] + table["width"] <= chart["x"]

    page.set_viewport_size({"width": 1024, "height": 768})
    painted(page)
    until(is_table_clear_of_chart)


def test_answers_while_it_trains_and_stops_at_the_button_a_lost_connection_or_a_closed_tab(opened, monkeypatch):
    running = set()

    class Endless(MDN):
        def fit(self, *rows, on_check):
            running.add(self)
            try:
                while True:
                    super().fit(*rows, on_check=on_check)
            finally:
                running.remove(self)

    def wait_for_fits(seeds):
        until(lambda: [each.seed for each in list(running)] == seeds)

    monkeypatch.setitem(experiment.NETWORKS, experiment.MIXTURES, (Endless, ("MDN", "WMDN")))
    page = opened(partial(ExperimentView, "cpu"))
    wait_for_fits([0])

    type_in(page, labels="<b>9</b>")
    page.get_by_role("button", name="Train").click()
    assert page.get_by_role("alert").inner_text() == "Labels must be a whole number from 10 to 2000, not “<b>9</b>”."
    page.get_by_role("button", name="Stop").click()
    page.get_by_text("Stopped.").wait_for()
    wait_for_fits([])
    assert page.get_by_role("alert").is_visible()
    for seed in 1, 2:
        type_in(page, labels=20, seed=seed)
        page.get_by_role("button", name="Train").click()
        wait_for_fits([seed])

    page.route("**/static/**", lambda route: route.abort())
    page.evaluate("socket.close()")
    page.get_by_text("connection to chla was lost").wait_for()
    wait_for_fits([])
    page.get_by_text("Training MDN").wait_for(state="hidden")
    page.unroute("**/static/**")
    wait_for_fits([2])
    page.get_by_text("Training MDN").wait_for()
    assert page.locator("#labels input").input_value() == "20"
    page.locator("#lost").wait_for(state="hidden")

    page.close()
    wait_for_fits([])

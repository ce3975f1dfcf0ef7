"""Advice from made-up estimates, whose errors are known."""

import re

import numpy as np
import pytest

import chla
from chla.lognormal import PiecewiseLognormal
from chla.report.verdict import Verdict
from chla.training.scores import LAKE_MEDIAN, REGION_MEDIAN, Evidence, HeldOut


@pytest.fixture
def advice(region, labelled):
    def of(lakes, spread_at_sampled_lakes, error_of_lake_medians):
        labels = labelled(region(120, lakes=lakes))
        rows = labels.rows
        errors = 0.3 * np.random.default_rng(0).standard_normal(120)
        rivals = {REGION_MEDIAN: 5 * errors, LAKE_MEDIAN: error_of_lake_medians * errors / 0.3}
        evidence = []
        for held_out_by, spread in (("dates", spread_at_sampled_lakes), ("lakes", 0.4)):
            distribution = PiecewiseLognormal(rows.log_chla + errors, np.full((4, 120), spread))
            evidence.append(Evidence("", held_out_by, HeldOut(rows, rows.samples, distribution), {}, rivals))
        return " ".join(Verdict("it", None, labels, evidence, "clear").advice())

    return of


def test_intervals_that_fail_over_all_lakes_get_no_approval_though_no_one_lake_shows_it(advice):
    assert advice(120, 0.4, 1.0).startswith("Use it. ")
    assert advice(120, 0.2, 1.0).startswith("Do not use it")


def test_every_lake_that_the_advice_only_counts_is_in_the_report(region, tmp_path):
    table = region(320, lakes=320).assign(processor="simulated")

    outcome = chla.validate(table, tmp_path / "check.html")

    assert "lakes that the report lists" in str(outcome)
    listed = re.findall(r'<th scope="row">(Lake \d+)<', outcome.files[0].read_text("utf-8"))
    assert set(listed) == set(table["lake"])


def test_a_model_that_is_not_to_be_used_is_not_called_a_guide(advice):
    said = advice(4, 0.4, 0.1)

    assert said.startswith("Do not use it") and "own median" in said and "guide" not in said

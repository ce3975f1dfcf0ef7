"""The computation behind the page of simulated data."""

from itertools import cycle
from types import SimpleNamespace

import numpy as np
import pytest

from chla import ChlaError
from chla.density import LinearGaussian
from chla.explorer.experiment import (
    CHOICES,
    CLASSICAL,
    SETTINGS,
    Assessment,
    SimulatedDraw,
    estimator_pair,
    typed_settings,
    wasserstein,
)
from chla.explorer.page import fragment

DEFAULTS = {name: CHOICES[name][0] if name in CHOICES else each["default"] for name, each in SETTINGS.items()}


def typed(**changes):
    return typed_settings({name: str(value) for name, value in (DEFAULTS | changes).items()})


@pytest.mark.parametrize(("estimators", "simulator"), list(zip(CHOICES["estimators"], cycle(CHOICES["simulator"]))))
def test_every_pair_and_simulator_gives_densities_that_the_truth_beats(estimators, simulator):
    settings = typed(estimators=estimators, simulator=simulator, labels=10, unlabelled=0, width=2, max_steps=10)
    draw = SimulatedDraw(settings)

    answer = Assessment(draw, list(estimator_pair(settings, "cpu").values())[1].fit(*draw.labelled, draw.unlabelled))

    assert answer.nll > Assessment(draw, draw.truth).nll and 0 < answer.distance < 2
    assert np.trapezoid(answer.conditional, draw.y, axis=0) == pytest.approx(1, abs=0.25)


def test_the_two_networks_differ_in_gamma_alone():
    plain, smoothed = (each.get_params() for each in estimator_pair(typed(gamma=5), "cpu").values())

    assert (plain["gamma"], plain | {"gamma": 5}) == (0, smoothed)


def test_the_distance_between_shifted_distributions_is_the_shift():
    x, y = SimulatedDraw(typed()).labelled

    first, second = (LinearGaussian().fit(x, y + shift).predict_distribution(x) for shift in (0, 0.7))

    assert wasserstein(first, second) == pytest.approx(0.7, rel=1e-3)


@pytest.mark.parametrize(
    ("distance", "nll", "verdict"),
    [
        (0.1, 1.0, "WMDN is 50% closer to the truth than MDN."),
        (0.25, 1.0, "<b>MDN is 20% closer to the truth than WMDN."),
        (0.201, 1.0, "about equally close"),
        (0.1, 1.2, "But MDN has the lower loss."),
    ],
)
def test_the_verdict_follows_the_numbers(distance, nll, verdict):
    scores = {"Truth": (0, 0.5), "MDN": (0.2, 1.0), "WMDN": (distance, nll)}
    answers = {
        name: SimpleNamespace(distance=pair[0], nll=pair[1], has_diverged=False) for name, pair in scores.items()
    }

    assert verdict in fragment("scores", answers, typed(), 1000)


def test_a_fit_that_diverged_is_not_ranked():
    settings = typed(learning_rate=0.1, width=128, layers=4, max_steps=20)
    draw = SimulatedDraw(settings)
    models = {"Truth": draw.truth, "MDN": estimator_pair(settings, "cpu")["MDN"].fit(*draw.labelled)}
    models["Line"] = LinearGaussian().fit(*draw.labelled)

    scores = fragment("scores", {name: Assessment(draw, model) for name, model in models.items()}, settings, 1000)

    assert scores.count("Diverged") == 1 and "closer" not in scores


@pytest.mark.parametrize("text", ["", "many", "nan", "inf", "-1", "1e9", "0,5"])
def test_every_number_refuses_what_is_beyond_its_limits(text):
    for name in set(SETTINGS) - set(CHOICES):
        with pytest.raises(ChlaError, match=rf"^{SETTINGS[name]['title']} must be .* from \d"):
            typed(**{name: text})


def test_a_setting_that_is_switched_off_cannot_block_training():
    assert typed(estimators=CLASSICAL, width="wide", labels=" 30 ")["labels"] == 30

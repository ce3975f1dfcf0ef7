"""The computation behind the page of simulated data."""

from itertools import cycle
from types import SimpleNamespace

import numpy as np
import pytest

from chla import ChlaError
from chla.density import LinearGaussian
from chla.explorer.experiment import CHOICES, CLASSICAL, GROUPS, Experiment, SimulatedDraw, wasserstein
from chla.explorer.page import fragment

TYPED = {name: str(value) for name, value in Experiment().model_dump().items()}


@pytest.mark.parametrize(("estimators", "simulator"), list(zip(CHOICES["estimators"], cycle(CHOICES["simulator"]))))
def test_every_pair_and_simulator_gives_densities_that_the_truth_beats(estimators, simulator):
    experiment = Experiment(estimators=estimators, simulator=simulator, labels=10, unlabelled=0, width=2, max_steps=10)
    draw = SimulatedDraw(experiment)

    answer = draw.assess(list(experiment.pair("cpu").values())[1].fit(*draw.labelled, draw.unlabelled))

    assert answer.nll > draw.assess(draw.truth).nll and 0 < answer.distance < 2
    assert np.trapezoid(answer.conditional, draw.y, axis=0) == pytest.approx(1, abs=0.25)


def test_the_two_networks_differ_in_gamma_alone():
    plain, smoothed = (each.get_params() for each in Experiment(gamma=5).pair("cpu").values())

    assert (plain["gamma"], plain | {"gamma": 5}) == (0, smoothed)


def test_the_distance_between_shifted_distributions_is_the_shift():
    x, y = SimulatedDraw(Experiment()).labelled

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

    assert verdict in fragment("scores", answers, Experiment(), 1000)


def test_a_fit_that_diverged_is_not_ranked():
    experiment = Experiment(learning_rate=0.1, width=128, layers=4, max_steps=20)
    draw = SimulatedDraw(experiment)
    models = {"Truth": draw.truth, "MDN": experiment.pair("cpu")["MDN"].fit(*draw.labelled)}
    models["Line"] = LinearGaussian().fit(*draw.labelled)

    scores = fragment("scores", {name: draw.assess(model) for name, model in models.items()}, experiment, 1000)

    assert scores.count("Diverged") == 1 and "closer" not in scores


@pytest.mark.parametrize("text", ["", "many", "nan", "inf", "-1", "1e9", "0,5"])
def test_every_number_refuses_what_is_beyond_its_limits(text):
    for name in {name for names in GROUPS.values() for name in names} - set(CHOICES):
        with pytest.raises(ChlaError, match=rf"^{Experiment.model_fields[name].title} must be .* from \d"):
            Experiment.typed(TYPED | {name: text})


def test_a_setting_that_is_switched_off_cannot_block_training():
    assert Experiment.typed(TYPED | {"estimators": CLASSICAL, "width": "wide", "labels": " 30 "}).labels == 30

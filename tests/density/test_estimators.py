import subprocess
import sys
import warnings

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from chla import ChlaError
from chla.density import MDN, UMAL, WMDN, Flow, Histogram, MeanTeacher, fit_together, neighbour_graph
from chla.density.base import FitArguments
from chla.density.batch import Batch, BatchedNetworks
from chla.density.committee import Committee, TrainedCandidate, Warp, Whitening
from chla.density.neural import NeuralFit

SMALL = {"members": 3, "hidden": (16, 16), "device": "cpu"}


def heteroscedastic(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (rows, 1))
    truth = stats.norm(1000 + 50 * np.sin(x[:, 0]), 10 + 4 * x[:, 0])
    return x, truth.rvs(random_state=rng), truth


def test_learns_a_known_density_in_the_units_of_y():
    x, y, _ = heteroscedastic(1500, 0)
    x_new, y_new, truth = heteroscedastic(3000, 1)

    p = WMDN(max_steps=200, device="cpu").fit(x, y, validation=heteroscedastic(500, 2)[:2]).predict_distribution(x_new)

    assert truth.logpdf(y_new).mean() - p.log_prob(y_new).mean() == pytest.approx(0, abs=0.08)
    assert np.abs(p.mean() - truth.mean()).mean() < 2
    assert np.mean((p.quantile(0.05) < y_new) & (y_new < p.quantile(0.95))) == pytest.approx(0.91, abs=0.04)
    assert_allclose(p.cdf(p.quantile([[0.01], [0.6]])), np.repeat([[0.01], [0.6]], 3000, 1), atol=1e-9)


@pytest.mark.parametrize(("row", "factor"), [(7, 1000), (7, 0.001), (250, 1000)])
def test_one_label_that_is_wrong_by_a_thousand_times_does_not_widen_intervals(row, factor):
    """A thousandth of the label is within the range of the others. Row 250 is among the validation rows."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, (300, 1))
    x[row] = 9
    y = x[:, 0] + rng.normal(0, 0.3, 300)
    model = MDN.preset("single", **SMALL, max_steps=100)

    def width(labels):
        model.fit(x[:100], labels[:100], validation=(x[100:], labels[100:]))
        return np.ptp(model.predict_distribution(x).quantile([0.05, 0.95]), axis=0).mean()

    with pytest.warns(UserWarning, match=rf"y\[{row if row < 100 else row - 100}\] = .* is left out"):
        with_slip = width(np.where(np.arange(300) == row, factor * y, y))

    assert with_slip == pytest.approx(width(y), rel=0.1)


def test_the_largest_of_skewed_labels_is_kept():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 3))
    y = np.exp(x[:, 0] + rng.normal(size=100))
    y[y.argmax()] = 5 * np.sort(y)[-2]

    assert len(FitArguments(MDN(), x, y).y) == 100


def test_a_few_skewed_labels_seldom_lose_one():
    rng = np.random.default_rng(0)
    draws = [(rng.normal(size=(20, 3)), rng.lognormal(0, 1.5, 20)) for _ in range(300)]

    with warnings.catch_warnings(action="ignore"):
        kept = [len(FitArguments(MDN(), x, y).y) for x, y in draws]

    assert kept.count(20) >= 0.98 * len(draws)


def test_intervals_widen_only_where_unlabelled_rows_show_that_labels_are_absent():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 0, (300, 1))
    y = rng.normal(size=300)
    model = MDN.preset("single", hidden=(2,), members=1, max_steps=30, blend=True, processes=False, scaling="none")

    def widths(unlabelled):
        p = model.fit(x, y, unlabelled).predict_distribution([[-0.8], [-0.4], [0.6]])
        return np.ptp(p.quantile([0.025, 0.975]), axis=0)

    alone = widths(None)

    assert_allclose(widths(rng.uniform(-1, 1, (1000, 1))) / alone, [1, 1, 5], rtol=0.15)
    assert_allclose(widths(rng.uniform(-1, 0, (1000, 1)))[:2], alone[:2])


@pytest.mark.parametrize("limit", [0.0, 0.5])
def test_validation_gives_one_gaussian_the_skew_of_the_labels(limit):
    y = np.random.default_rng(0).gamma(2, size=3000)
    x = np.zeros((3000, 1))
    levels = [0.15, 0.5, 0.85]
    model = MDN.preset("single", hidden=(2,), components=1, max_steps=100, blend=True, processes=False)

    p = model.fit(x, y.clip(min=limit), censored=y < limit).predict_distribution(x[:1])

    assert_allclose(p.quantile(levels)[:, 0], stats.gamma(2).ppf(levels), atol=0.1)


def test_the_default_learns_an_exact_offset_for_each_site_from_a_few_labels():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(25, size=700), rng.normal(size=(700, 5))])
    y = rng.normal(size=25)[x[:, 0].astype(int)] + x[:, 1] + rng.normal(0, 0.02, 700)

    model = MDN(max_steps=20).fit(x[:100], y[:100], validation=(x[100:400], y[100:400]))

    assert np.median(np.abs(model.predict(x[400:]) - y[400:])) < 0.05


def test_keeps_two_modes_apart():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(600, 2)), rng.choice([-3, 3], 600) + rng.normal(0, 0.3, 600)

    p = MDN.preset("single", **SMALL).fit(x, y).predict_distribution(x[:1])

    assert (p.cdf(1.5) - p.cdf(-1.5)).item() < 0.03
    assert p.cdf(0).item() == pytest.approx(0.5, abs=0.12)


def test_at_a_default_strength_unlabelled_rows_show_which_feature_misleads():
    """The last feature follows y in the labelled rows alone. Each unlabelled site is seen six times, as it varies."""
    rng = np.random.default_rng(0)
    water = rng.normal(size=(100, 6))
    x, y = np.column_stack([water, water[:, 0]]), water[:, 0] + rng.normal(0, 0.1, 100)
    visits = np.column_stack([rng.normal(size=(100, 6)).repeat(6, 0), rng.normal(size=600)])
    settings = SMALL | {"max_steps": 150, "relevance_graph": False}

    def error(model, unlabelled):
        return np.std(model.fit(x, y, unlabelled).predict(visits) - visits[:, 0])

    with_rows = error(WMDN.preset("single", gamma=max(WMDN().gamma), **settings), visits)

    assert with_rows < 0.6 * error(WMDN.preset("single", gamma=0, **settings), visits)
    assert with_rows < 0.6 * error(WMDN.preset("single", gamma=max(WMDN().gamma), **settings), None)


def test_validation_refuses_a_gamma_that_flattens_the_signal():
    x, y, _ = heteroscedastic(60, 0)

    model = WMDN.preset("single", **SMALL, gamma=(1e6, 0), max_steps=100).fit(
        x, y, validation=heteroscedastic(200, 1)[:2]
    )

    nll = {each.recipe.gamma: each.validation_nll for each in model.candidates_}
    assert model.gamma_ == 0 and nll[0] < nll[1e6]


def test_a_seed_repeats_and_leaves_global_state_alone():
    x, y, _ = heteroscedastic(80, 0)
    state = torch.get_rng_state()

    first, again, other = (
        WMDN.preset("single", **SMALL, max_steps=40, seed=seed).fit(x, y).predict(x) for seed in (1, 1, 2)
    )

    assert_array_equal(first, again)
    assert not np.array_equal(first, other) and torch.equal(state, torch.get_rng_state())


def test_a_million_unlabelled_rows_make_one_graph_of_a_sample(monkeypatch):
    sizes = []
    monkeypatch.setattr(
        "chla.density.neural.neighbour_graph",
        lambda x, *rest: sizes.append(len(x)) or neighbour_graph(x, *rest),
    )
    x, y, _ = heteroscedastic(100, 0)

    WMDN.preset("single", **SMALL, max_steps=30).fit(x, y, np.random.default_rng(0).uniform(-2, 2, (1_000_000, 1)))

    assert sizes == [20_000]


def test_repeated_labels_and_constant_features_still_give_an_interval():
    p = WMDN(max_steps=100).fit(np.ones((20, 3)), np.full(20, 7.0)).predict_distribution(np.ones((1, 3)))

    assert p.quantile(0.05) < 7 - 0.003 and 7 + 0.003 < p.quantile(0.95) < 8


@pytest.mark.parametrize("family", [UMAL, Histogram, Flow])
def test_every_family_learns_a_known_density_with_wlr(family):
    x, y, _ = heteroscedastic(600, 0)
    x_new, y_new, truth = heteroscedastic(1000, 1)
    settings = {"members": 1, "gamma": 1, "max_steps": 250, "input_noise": 0.02, "relevance_graph": False}

    model = family.preset("single", **SMALL | settings).fit(x, y, x_new, validation=heteroscedastic(200, 2)[:2])

    assert model.gamma_ == 1 and truth.logpdf(y_new).mean() - model.score(x_new, y_new) < 0.25


def test_mean_teacher_is_a_gaussian_as_wide_as_its_validation_error():
    x, y, _ = heteroscedastic(100, 0)
    x_new, y_new, truth = heteroscedastic(300, 1)

    p = (
        MeanTeacher(members=1, max_steps=1500, learning_rate=0.01)
        .fit(x, y, x_new, validation=(x_new, y_new))
        .predict_distribution(x_new)
    )

    assert np.abs(p.mean() - truth.mean()).mean() < 5
    assert_allclose(p.quantile(stats.norm.cdf(1)) - p.mean(), np.sqrt(np.mean((p.mean() - y_new) ** 2)), rtol=1e-3)


def test_censored_labels_recover_the_hidden_lower_half():
    x, y = np.zeros((1000, 1)), np.random.default_rng(0).normal(size=1000)
    model = MDN.preset("single", **SMALL, components=1, max_steps=400)

    p = model.fit(x, y.clip(min=0), censored=y < 0).predict_distribution(x[:1])

    assert_allclose(p.quantile([[0.16], [0.5], [0.84]]).ravel(), [-1, 0, 1], atol=0.15)


@pytest.mark.parametrize("regulariser", ["l1", "l2", "weight_decay", "input_noise"])
def test_a_strong_regulariser_flattens_the_fit(regulariser):
    x, y, truth = heteroscedastic(100, 0)

    model = MDN.preset("single", **SMALL, max_steps=100, **{regulariser: 30}).fit(x, y)

    assert model.predict(x).std() < 0.3 * truth.mean().std()


def test_sparsity_cuts_off_a_useless_feature():
    x = np.random.default_rng(0).normal(size=(500, 2))

    model = MDN.preset("single", **SMALL, sparsity=0.2, max_steps=300).fit(x, np.abs(x[:, 0]))

    useful, useless = model.committee_.ensemble.weights[0].norm(dim=(0, 1))
    assert useless < 0.1 * useful


@pytest.mark.parametrize(("setting", "value"), [("target_noise", 1.0), ("dropout", 0.9)])
def test_noise_and_dropout_widen_the_fit(setting, value):
    x = np.linspace(-2, 2, 200)[:, None]
    y = np.abs(x[:, 0])

    plain, noisy = (MDN.preset("single", **SMALL, max_steps=200, **extra) for extra in ({}, {setting: value}))

    assert plain.fit(x, y).score(x, y) > noisy.fit(x, y).score(x, y) + 0.5


def test_the_default_finds_one_relevant_feature_among_forty():
    x = np.random.default_rng(0).normal(size=(900, 40))
    y = np.abs(x[:, 7]) + np.random.default_rng(1).normal(0, 0.1, 900)

    model = MDN(max_steps=300).fit(x[:100], y[:100], validation=(x[100:400], y[100:400]))

    assert np.std(model.predict(x[400:]) - y[400:]) < 0.2


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_fits_made_together_equal_those_made_alone(preset):
    data = [dict(zip("Xy", heteroscedastic(50 + 20 * (seed // 2), seed), strict=False)) for seed in range(3)]

    def estimators():
        return [WMDN.preset(preset, seed=seed, gamma=1 + seed, max_steps=20, hidden=(8,)) for seed in range(3)]

    fit_together(together := estimators(), data)

    for one, alone, rows in zip(together, estimators(), data, strict=True):
        assert_allclose(one.predict(rows["X"]), alone.fit(**rows).predict(rows["X"]), atol=0.05)


def test_a_warm_start_goes_on_from_its_networks():
    x, y, truth = heteroscedastic(300, 0)
    first = MDN.preset("single", **SMALL, max_steps=200).fit(x, y)

    second = MDN.preset("single", start=first.committee_.ensemble, max_steps=1, learning_rate=1e-5).fit(x, y)

    assert np.abs(second.predict(x) - truth.mean()).mean() < 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"l1": (0, 1)}, "l1 has 2 values"),
        ({"dropout": 1}, "below 1"),
        ({"gamma": -1}, "gamma must be 0 or more"),
        ({"gamma": (0, np.nan)}, "gamma must be 0 or more"),
        ({"min_scale": -0.1}, "min_scale must be 0 or more"),
        ({"bins": 1}, "bins must be 2 or more"),
        ({"components": 0}, "components must be 1 or more"),
        ({"hidden": ()}, "hidden must be 1 or more"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        MDN(**settings).fit([[0.0], [1.0]], [0, 1])


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [([[0.0], [np.nan]], [1, 2], "NaN"), ([[0.0], [1.0]], [1], "one for each row"), ([0.0, 1.0], [1, 2], "shape")],
)
def test_bad_arrays_are_named(x, y, message):
    with pytest.raises(ValueError, match=message):
        MDN().fit(x, y)


def test_a_missing_device_is_named():
    with pytest.raises(ChlaError, match="'cuda:99' is not available"):
        MDN(device="cuda:99").fit([[0.0], [1.0]], [0, 1])


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("family", [MDN, UMAL, Histogram, Flow, MeanTeacher])
def test_no_tensor_is_left_on_the_cpu(family, preset, monkeypatch):
    """The meta device refuses arithmetic with CPU tensors, as CUDA does."""
    monkeypatch.setattr("chla.density.neural.resolve_device", torch.device)
    x, y, _ = heteroscedastic(20, 0)
    model = family.preset(preset, device="meta", gamma=1, relevance_graph=False, max_steps=1, hidden=(4,), l1=0.1)
    fit = NeuralFit(model, FitArguments(model, x, y, censored=y < 990))
    networks = BatchedNetworks(Batch(fit.wlr_candidates(), fit.trainer.device), fit.trainer.head)

    fit.trainer.run_round(networks, 0)

    assert fit.trainer.validation_nll(networks).is_meta
    recipe, warp = model._recipes()[-1], Warp.normalising(y)
    ensemble = networks.ensemble(0, averaged=True)
    candidate = TrainedCandidate(recipe, fit.trainer.head, ensemble, Whitening(np.eye(1), 6), warp, [])
    z = torch.empty(1, 5, device="meta").double()
    distribution = Committee([candidate], np.ones(1), np.ones(1), np.array([0.4, 0.6]), z.T, z.T)(z)
    assert distribution.mean().is_meta
    assert distribution.quantile(torch.empty(2, 1, device="meta"), max_steps=1).shape == (2, 5)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu():
    x, y, _ = heteroscedastic(200, 0)

    cpu, cuda = (WMDN(max_steps=50, gamma=1, device=name).fit(x, y).predict_distribution(x) for name in ("cpu", "cuda"))

    assert_allclose(cuda.quantile(0.95), cpu.quantile(0.95), atol=1)


def test_imports_no_geospatial_library():
    code = "import sys, chla.density; sys.exit(any(name in sys.modules for name in ('xarray', 'pandas', 'rasterio')))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

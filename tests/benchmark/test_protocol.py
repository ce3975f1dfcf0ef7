from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern, WhiteKernel
from sklearn.utils import shuffle

from chla.benchmark.datasets import Dataset, read_arrays
from chla.benchmark.protocol import METHODS, BenchmarkTrial, GaussianProcess, NGBoost, label_counts, scores
from chla.density import Prediction
from chla.report.benchmark import published
from chla.settings import BenchmarkSettings, MethodName


def split(dataset, labels, seed, study="main"):
    return SimpleNamespace(**BenchmarkTrial(study, dataset, labels, "mdn").split(seed))


def numbered(rows):
    return Dataset("rows", np.arange(rows, dtype=float)[:, None], np.arange(rows, dtype=float))


@pytest.mark.parametrize(("rows", "test_rows"), [(5875, 1875), (20_000, 10_000)])
def test_the_split_is_scikit_learns_two_shuffles(rows, test_rows):
    order = shuffle(np.arange(rows), random_state=0)
    pool = shuffle(order[test_rows : test_rows + 4000], random_state=7)

    found = split(numbered(rows), 300, 7)

    for part, expected in zip(vars(found).values(), [*np.split(pool, [300, 3000]), order[:test_rows]], strict=True):
        assert_array_equal(part, expected)


@given(st.integers(80, 6000), st.integers(10, 3000), st.integers(0, 50), st.sampled_from(["main", "shift"]))
def test_no_label_is_in_two_parts_and_no_test_row_is_seen(rows, labels, seed, protocol):
    dataset = numbered(rows)

    found = split(dataset, *label_counts(dataset, BenchmarkSettings(labels=labels)), seed, protocol)

    with_labels = np.concatenate([found.labelled, found.validation, found.test])
    assert len(set(with_labels)) == len(with_labels) and min(map(len, (found.validation, found.test))) >= 15
    assert not set(found.unlabelled) & {*found.test, *found.labelled}


@pytest.mark.parametrize("seed", [0, 1])
def test_shift_labels_one_half_and_leaves_the_rest_whole(seed):
    found = split(numbered(14_000), 100, seed, "shift")

    assert np.mean((np.r_[found.labelled, found.validation] > 7000) == seed) > 0.97
    assert [np.mean(part > 7000) for part in (found.unlabelled, found.test)] == pytest.approx([0.5, 0.5], abs=0.04)


def test_no_validation_gives_only_the_labels():
    arguments = BenchmarkTrial("no-validation", numbered(14_000), 100, "wmdn").fit_arguments(0)

    assert arguments["validation"] is None and len(arguments["y"]) == 100


def test_scores_of_a_gaussian_are_in_the_papers_units():
    y = stats.norm.ppf((np.arange(4000) + 0.5) / 4000)

    found = scores(Prediction.gaussian(np.zeros(4000), 1.0), y, unit=5.0, deviation=10.0)

    expected = {"nll": stats.norm(0, 0.5).entropy(), "rmse": 5, "coverage": 95, "width": 19.6, "crps": 5 / np.pi**0.5}
    assert found == pytest.approx(expected, rel=1e-3)
    assert scores(Prediction.gaussian(np.zeros(1), 1.0), np.array([1e3]), 1, 1)["nll"] == 20


def test_the_gaussian_process_is_scikit_learns_at_the_same_optimum():
    X = np.random.default_rng(0).normal(size=(40, 1))
    y = np.random.default_rng(1).normal(X[:, 0] + np.sin(4 * X[:, 0]), 0.2)
    kernel = 1.0 * Matern(nu=2.5) + 1.0 * DotProduct(0, "fixed") + WhiteKernel(0.1)
    mean, deviation = GaussianProcessRegressor(kernel, normalize_y=True).fit(X, y).predict(X + 0.1, return_std=True)

    p = GaussianProcess(steps=200).fit(X, y).predict_distribution(X + 0.1)

    assert_allclose(p.quantile([[0.5], [stats.norm.cdf(1)]]), [mean, mean + deviation], atol=0.01)


def test_ngboost_repeats_and_learns():
    pytest.importorskip("ngboost", reason="needs the benchmark extra")
    x = np.linspace(-2, 2, 100)[:, None]
    y = np.abs(x[:, 0]) + np.random.default_rng(0).normal(0, 0.2, 100)

    first, again = (NGBoost().fit(x[::2], y[::2], validation=(x[1::2], y[1::2])).predict(x) for _ in range(2))

    assert_array_equal(first, again)
    assert np.std(first - np.abs(x[:, 0])) < 0.25


def test_every_method_can_be_asked_for():
    assert set(MethodName.__args__) == set(METHODS)


def test_only_the_papers_own_files_are_compared_with_it(real_data):
    sets = [read_arrays(path) for path in (real_data / "benchmark").glob("*.npz")]

    assert [dataset.name for dataset in sets if not dataset.is_published] == ["electric"]


def test_the_published_figures_are_whole(real_data):
    theirs = pd.read_csv(real_data / "benchmark/published.csv").query("dataset != 'chlorophyll_real'")
    ours = published().assign(method=lambda frame: frame["method"].str.removesuffix("-paper"))

    both = theirs.assign(metric=theirs["metric"].str.removesuffix("95")).merge(ours)

    assert len(both) == len(theirs) == len(ours)
    assert_array_equal(both[["mean", "se"]], both[["published", "published_se"]])

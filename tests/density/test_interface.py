"""Every estimator in scikit-learn's tools, and those without a network against independent answers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KernelDensity, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from chla import density
from chla.density.estimators import _NearestNeighbours

SIMULATOR = density.MixtureSimulator(2)
X, Y = SIMULATOR.sample(200)
NETWORKS = [density.MDN, density.WMDN, density.UMAL, density.Histogram, density.Flow, density.MeanTeacher]


TINY = {"max_steps": 1, "hidden": (2,), "members": 1}
EXCEPTIONS = {
    "check_estimators_unfitted": "It raises ValueError. NotFittedError would need scikit-learn to be installed.",
}


@pytest.mark.filterwarnings("ignore:.*does not inherit from", "ignore:Skipping check")
@pytest.mark.parametrize(
    "estimator",
    [family.preset("single", gamma=0, **TINY) for family in NETWORKS]
    + [density.CoREG(), density.LinearGaussian(), density.ConditionalKDE()],
    ids=lambda estimator: type(estimator).__name__,
)
def test_passes_scikit_learns_checks(estimator):
    results = check_estimator(estimator, expected_failed_checks=EXCEPTIONS, on_fail=None)

    assert [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"] == []
    assert sum(each["status"] == "passed" for each in results) > 35
    with pytest.raises(ValueError, match="not fitted"):
        estimator.predict(X)


@pytest.mark.parametrize("estimator", [density.WMDN.preset("single", gamma=8, **TINY), density.CoREG(rounds=3)])
def test_a_dataframes_columns_are_taken_by_name(estimator):
    frame = pd.DataFrame(X, columns=["a", "b"])
    swapped = frame[["b", "a"]].assign(site="pond")
    expected = estimator.fit(X[:50], Y[:50], X[100:], (X[50:100], Y[50:100])).predict_distribution(X).log_prob(Y)
    assert not hasattr(estimator, "feature_names_in_")

    estimator.fit(frame[:50], Y[:50], swapped[100:], (swapped[50:100], Y[50:100]))

    assert list(estimator.feature_names_in_) == ["a", "b"]
    assert_allclose(estimator.predict_distribution(swapped).log_prob(Y), expected, atol=1e-5)
    with pytest.raises(ValueError, match=r"X lacks the columns \['b'\]"):
        estimator.predict(frame.rename(columns={"b": "c"}))
    with pytest.raises(ValueError, match="X_unlabelled lacks"):
        estimator.fit(frame, Y, frame.rename(columns=str.upper))


@pytest.mark.parametrize("rows", [0, 1, 2, 5])
def test_a_list_of_levels_gives_each_at_every_row(rows):
    mean = np.arange(rows, dtype=float)
    p = density.Prediction.gaussian(mean, 2.0)

    assert_allclose(p.quantile([0.05, 0.95]), stats.norm(mean, 2).ppf([[0.05], [0.95]]), strict=True)
    assert_allclose(p.quantile(p.cdf(1.5 * mean)), 1.5 * mean, atol=1e-9, strict=True)


def test_grid_search_prefers_the_trained_network():
    pipeline = make_pipeline(StandardScaler(), density.MDN.preset("single", hidden=(16,), members=2))

    search = GridSearchCV(pipeline, {"mdn__max_steps": [1, 100]}, cv=2).fit(X, Y)

    assert search.best_params_ == {"mdn__max_steps": 100}


def test_linear_gaussian_is_least_squares():
    mean = LinearRegression().fit(X, Y).predict(X)

    p = density.LinearGaussian().fit(X, Y).predict_distribution(X)

    assert_allclose(p.log_prob(Y), stats.norm(mean, np.std(Y - mean)).logpdf(Y))


def test_conditional_kde_is_the_joint_estimate_over_the_marginal():
    joint = StandardScaler().fit_transform(np.column_stack([X, Y]))
    top = KernelDensity(bandwidth="silverman").fit(joint)
    bottom = KernelDensity(bandwidth=top.bandwidth_).fit(joint[:, :2])

    p = density.ConditionalKDE(bandwidth="silverman").fit(X, Y).predict_distribution(X)

    assert_allclose(p.log_prob(Y), top.score_samples(joint) - bottom.score_samples(joint[:, :2]) - np.log(Y.std()))


def test_cross_validated_bandwidths_beat_the_rule_of_thumb_on_a_sharp_curve():
    x = np.random.default_rng(0).uniform(-3, 3, (600, 1))
    y = np.sin(3 * x[:, 0]) + np.random.default_rng(1).normal(0, 0.1, 600)

    cv, rule = (density.ConditionalKDE(bandwidth=name).fit(x[:300], y[:300]) for name in ("cv", "silverman"))

    assert cv.score(x[300:], y[300:]) > rule.score(x[300:], y[300:]) + 0.5


def test_coreg_gains_are_those_of_refitting_scikit_learns_neighbours():
    def fitted(x, y):
        return KNeighborsRegressor(3, p=5).fit(x, y)

    labels, gains = _NearestNeighbours(X[:30], Y[:30], 3, 5).gains(X[30:40])

    before = fitted(X[:30], Y[:30])
    for row, label, gain in zip(X[30:40], labels, gains, strict=True):
        near = before.kneighbors([row])[1][0]
        after = fitted(np.vstack([X[:30], row]), np.append(Y[:30], before.predict([row])))
        errors = [np.sum((Y[near] - model.predict(X[near])) ** 2) for model in (before, after)]
        assert (label, gain) == pytest.approx((before.predict([row])[0], errors[0] - errors[1]))


def test_coreg_labels_one_row_for_each_regressor_in_a_round():
    model = density.CoREG(rounds=7).fit(X[:30], Y[:30], X[30:])

    assert [len(each.y) for each in model.regressors_] == [37, 37]


def test_the_simulators_truth_is_bayes_rule_and_calibrated_on_its_samples():
    x, y = SIMULATOR.sample(5000, seed=1)
    each = stats.norm(SIMULATOR.means, SIMULATOR.scales).pdf(np.column_stack([x, y])[:, None])

    truth = SIMULATOR.predict_distribution(x)

    assert_allclose(np.exp(truth.log_prob(y)), each.prod(2).sum(1) / each[..., :-1].prod(2).sum(1))
    assert stats.kstest(truth.cdf(y), "uniform").pvalue > 0.01

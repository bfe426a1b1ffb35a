import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import recall_score

from pyomo_drlr import Problem
from pyomo_drlr.core.decision import Decision
from pyomo_drlr.workflows.performance import BoundCheck, Estimate, Performance


def test_recall_and_baseline_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    x, y, weights = rng.normal(size=200), rng.random(200) < 0.3, rng.integers(0, 4, 200)
    problem = Problem(x[:, None], y, sample_weight=weights)
    found = Performance.of(problem, problem.margins(np.ones(1), -1.5), Decision())
    expected = recall_score(y, x > 1.5, average=None, sample_weight=weights)
    assert [one.recall for one in found.classes] == pytest.approx(expected)
    assert found.baseline == pytest.approx(np.average(y, weights=weights))
    assert [one.label for one in found.missed_classes] == [True]


@pytest.mark.parametrize("hits", [0, 7, 40])
def test_unweighted_limits_are_the_exact_binomial_ones(hits):
    found = Estimate.of_rate(np.arange(40) < hits, np.full(40, 1 / 40))
    assert (found.low, found.high) == pytest.approx(stats.binomtest(hits, 40).proportion_ci(0.98))


def test_unweighted_limits_of_a_mean_are_students():
    values = np.random.default_rng(0).exponential(size=30)
    found = Estimate.of_mean(values, np.full(30, 1 / 30))
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval(0.98))


def test_a_true_bound_is_rarely_called_broken_where_the_errors_fall_on_heavy_rows():
    rng, alarms = np.random.default_rng(0), 0
    rate = 0.05 * 10 * 0.8 / (0.05 * 10 + 0.95)
    for _ in range(2000):
        heavy = rng.random(400) < 0.05
        weights = np.where(heavy, 10.0, 1.0)
        test = Estimate.of_rate(heavy & (rng.random(400) < 0.8), weights / weights.sum())
        alarms += BoundCheck.of("guarantee", "error", 0.0, rate, test).verdict == "broken"
    assert alarms < 0.015 * 2000


@pytest.mark.parametrize(
    ("hits", "rows", "design_effect", "verdict"),
    [
        (8, 100, 1, "holds"),
        (3, 20, 1, "within_noise"),
        (150, 1000, 1, "broken"),
        (150, 1000, 10, "within_noise"),
        (10, 1000, 1, "broken"),
    ],
)
def test_a_bound_is_broken_only_beyond_the_noise(hits, rows, design_effect, verdict):
    test = Estimate.of_rate(np.arange(rows) < hits, np.full(rows, 1 / rows), design_effect)
    assert BoundCheck.of("ball", "error", 0.05, 0.1, test).verdict == verdict

import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

from pyomo_drlr import DRLogisticRegressionCV, InputError, Problem, compare, solve
from pyomo_drlr.experiments.datasets.synthetic import logistic_sample
from pyomo_drlr.learning.evaluation import cvar, scores

BETA = np.array([2.0, -1.0, 0.0])
X, y = logistic_sample(80, BETA, np.random.default_rng(0))
X_TEST, Y_TEST = logistic_sample(200, BETA, np.random.default_rng(1))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6))
def test_scores_match_scikit_learn_with_ties_and_weights(seed):
    rng = np.random.default_rng(seed)
    decisions, signs, weights = rng.integers(-3, 4, 40) / 2, rng.choice([-1, 1], 40), rng.random(40)
    found, weighted = scores(decisions * signs, weights, y=signs), {"sample_weight": weights}
    assert found.ccr == pytest.approx(metrics.accuracy_score(signs > 0, decisions > 0, **weighted))
    assert found.log_loss == pytest.approx(metrics.log_loss(signs, expit(decisions), **weighted))
    assert found.hinge == pytest.approx(metrics.hinge_loss(signs, decisions, **weighted))
    assert found.auc == pytest.approx(metrics.roc_auc_score(signs, decisions, **weighted))


def test_cvar_is_the_minimum_of_rockafellar_and_uryasev():
    rng = np.random.default_rng(0)
    losses, weights, levels = rng.exponential(size=37), rng.dirichlet(np.ones(37)), [0.001, 0.05, 0.4, 1]
    expected = [min(t + weights @ np.maximum(losses - t, 0) / level for t in losses) for level in levels]
    np.testing.assert_allclose(cvar(losses, levels, weights), expected)


def test_auc_needs_both_classes():
    assert scores([1.0, -1.0]).auc is None
    assert scores([1.0, -1.0], y=[1, 1]).auc is None


def test_the_comparison_scores_three_models():
    comparison = compare(Problem(X, y, 0.02, 1), X_TEST, Y_TEST, tol=1e-9)
    plain = LogisticRegression(C=1e12, tol=1e-9).fit(X, y)
    expected = metrics.log_loss(Y_TEST, plain.predict_proba(X_TEST))
    assert comparison.scores["LR"].log_loss == pytest.approx(expected, abs=1e-4)
    assert [fit.equation for fit in comparison.solutions.values()] == ["(2)", "(3)", "(7)"]
    assert comparison.scores["DRLR"].cvar < comparison.scores["LR"].cvar
    assert comparison.notes == ()


def test_lr_on_separable_rows_is_explained():
    comparison = compare(Problem(X, X[:, 0] > 0), X_TEST, X_TEST[:, 0] > 0, rlr_radius=0.01)
    report = json.loads(json.dumps(comparison.to_dict(), allow_nan=False))
    assert report["models"]["LR"]["status"] == "optimal"
    assert 0 < report["models"]["LR"]["radius"] < 1e-3
    assert "no optimum" in report["notes"][0]
    assert report["models"]["LR"]["ccr"] > 0.9


@pytest.mark.parametrize("rlr_radius", [0, 0.01])
def test_lr_on_columns_collinear_up_to_rounding_is_explained(rlr_radius):
    rows, labels = make_classification(300, random_state=0)
    comparison = compare(Problem(rows, labels, 0.01), rows, labels, rlr_radius=rlr_radius)
    assert all(fit.optimal for fit in comparison.solutions.values())
    assert "combination of others" in comparison.notes[0]
    plain = LogisticRegression(C=1e9).fit(rows, labels).predict_proba(rows)
    assert comparison.scores["LR"].log_loss == pytest.approx(metrics.log_loss(labels, plain), abs=1e-3)


def test_a_chosen_radius_of_0_that_cannot_be_proved_gets_the_stand_in():
    rows, labels = make_classification(300, random_state=0)
    with pytest.warns(UserWarning, match="chose radius 0"):
        model = DRLogisticRegressionCV(radii=[0, 0.5]).fit(rows, labels)
    assert 0 < model.radius_ == model.problem(rows, labels).radius < 1e-3
    assert model.solution_.optimal


def test_with_one_positive_row_rlr_takes_the_radius_of_drlr():
    comparison = compare(Problem(X, np.arange(len(X)) < 1, 0.02), X_TEST, Y_TEST > 0)
    assert comparison.solutions["RLR"].radius == 0.02


def test_one_ball_gets_one_score():
    problem = Problem(X, y, 0.02, math.inf)
    comparison = compare(problem, X_TEST, Y_TEST, solution=solve(problem, "native", 0.01), rlr_radius=0.02)
    assert comparison.scores["RLR"] == comparison.scores["DRLR"]


def test_test_rows_that_do_not_fit_are_refused():
    problem = Problem(pd.DataFrame(X, columns=list("abc")), y)
    with pytest.raises(InputError, match="2 features"):
        compare(problem, X_TEST[:, :2], Y_TEST)
    with pytest.raises(InputError, match="another order"):
        compare(problem, pd.DataFrame(X_TEST, columns=list("cba")), Y_TEST)
    with pytest.raises(InputError, match="'z' where the training rows have 'c'"):
        compare(problem, pd.DataFrame(X_TEST, columns=list("abz")), Y_TEST)
    with pytest.raises(InputError, match="labels"):
        compare(problem, X_TEST, Y_TEST + 5)
    with pytest.raises(InputError, match="finite"):
        scores([math.nan])

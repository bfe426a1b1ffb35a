"""More than two classes, against scikit-learn's multinomial model and its metrics."""

import json
import math

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from pyomo_drlr import (
    DRLogisticRegression,
    DRLogisticRegressionCV,
    InputError,
    Problem,
    compare,
    cross_validate,
    guarantee,
    reliable_radius,
    validate,
)
from pyomo_drlr.learning.adaptation import least_distance
from pyomo_drlr.learning.folds import Blocks, stratified

NAMES = np.array(["ash", "birch", "cedar", "elm"])


def sample(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    scores = X @ [[2, -1, 0, 0], [0, 1, -2, 0.5], [0, 0, 0, 0]] + [0.5, 0, 0, -0.5]
    return X, NAMES[(scores + rng.gumbel(size=scores.shape)).argmax(axis=1)]


(X, y), (X_new, y_new) = sample(150, 0), sample(4000, 1)


@pytest.mark.parametrize("class_weight", [None, "balanced", {"elm": 3}])
def test_radius_0_is_multinomial_regression(class_weight):
    weights = 1 + np.arange(150) % 3
    ours = DRLogisticRegression(0, class_weight=class_weight, tol=1e-9).fit(X, y, weights)
    theirs = LogisticRegression(C=1e12, tol=1e-10, class_weight=class_weight).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=3e-3)
    assert ours.coef_.shape == (4, 3)
    assert (ours.predict(X) == theirs.predict(X)).all()


@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy", "f1_macro"])
def test_scores_are_those_of_a_grid_search(scoring):
    grid, cv = {"kappa": [math.inf, 2], "radius": [0.1, 0.01]}, StratifiedKFold(3)
    ours = cross_validate(X, y, radii=grid["radius"], kappas=grid["kappa"], cv=cv, scoring=scoring, tol=1e-8)
    theirs = GridSearchCV(DRLogisticRegression(tol=1e-8), grid, cv=cv, scoring=scoring, refit=False).fit(X, y)
    np.testing.assert_allclose(ours.scores.ravel(), theirs.cv_results_["mean_test_score"], atol=1e-3)


def test_the_default_fit_is_near_the_truth_despite_an_extreme_cell():
    spoiled = X.copy()
    spoiled[3, 0] = 9999
    with pytest.warns(UserWarning, match="9,?999"):
        fit = DRLogisticRegressionCV().fit(spoiled, y)
    best = metrics.log_loss(y_new, LogisticRegression().fit(X, y).predict_proba(X_new))
    assert metrics.log_loss(y_new, fit.predict_proba(X_new)) < 1.02 * best


def test_equal_rows_of_different_classes_are_no_copies():
    labels = np.random.default_rng(0).choice(3, 300, p=[0.2, 0.1, 0.7])
    selection = cross_validate(np.ones((300, 1)), labels, radii=[0.1], kappas=[math.inf])
    shares = np.bincount(labels) / 300
    assert selection.score == pytest.approx(shares @ np.log(shares), abs=0.01)


def test_folds_and_thinning_keep_a_rare_class():
    labels, rng = np.repeat([0, 1, 2], [900, 5, 300]), np.random.default_rng(0)
    problem = Problem(rng.normal(size=(1205, 2)), labels)
    blocks = Blocks.of(problem, np.ones(1205)).thinned(205, rng)
    np.testing.assert_allclose(np.bincount(blocks.label), [100, 5, 100], rtol=0.25)
    assert all((labels[fold.test] == 1).sum() == 1 for fold in stratified(blocks, problem.y, 5, rng))
    with pytest.raises(InputError, match="each class in at least 2"):
        cross_validate(X, np.r_[["oak"], y[1:]])


def test_a_comparison_has_scikit_learns_figures():
    comparison = compare(Problem(X, y, 0.02, 3), X_new, y_new)
    fit, scored = DRLogisticRegression(0.02, 3).fit(X, y), comparison.scores["DRLR"]
    chances = fit.predict_proba(X_new)
    assert scored.ccr == pytest.approx(fit.score(X_new, y_new))
    assert scored.log_loss == pytest.approx(metrics.log_loss(y_new, chances))
    assert scored.hinge == pytest.approx(metrics.hinge_loss(y_new, fit.decision_function(X_new)))
    assert scored.auc == pytest.approx(metrics.roc_auc_score(y_new, chances, multi_class="ovr"))


def test_a_validation_has_scikit_learns_figures():
    fit = DRLogisticRegression().fit(X, y)
    predicted, chances = fit.predict(X_new), fit.predict_proba(X_new)
    tested = validate(fit.problem(X_new, y_new), fit.decision_function(X_new))
    np.testing.assert_allclose(tested.confusion, metrics.confusion_matrix(y_new, predicted))
    recalls = metrics.recall_score(y_new, predicted, average=None)
    np.testing.assert_allclose([share.value for share in tested.recall], recalls)
    assert tested.log_loss == pytest.approx(metrics.log_loss(y_new, chances))
    assert tested.brier == pytest.approx(metrics.brier_score_loss(y_new, chances))
    held_out = validate(fit.problem(X, y))
    assert held_out.log_loss == pytest.approx(tested.log_loss, rel=0.15)
    assert json.loads(json.dumps(held_out.to_dict()))["classes"] == NAMES.tolist()
    with pytest.raises(InputError, match="need two classes"):
        validate(fit.problem(X, y), threshold=0.2)


def test_a_guarantee_holds_on_new_rows():
    fit = DRLogisticRegression().fit(X, y)
    bounds, loss = guarantee(fit.problem(X, y)), metrics.log_loss(y_new, fit.predict_proba(X_new))
    assert loss < bounds.max_loss < 1.4 * loss
    assert bounds.min_risk < 1 - fit.score(X_new, y_new) < bounds.max_risk
    assert fit.risk_bounds(X, y, radius=bounds.max_risk_radius).worst == pytest.approx(bounds.max_risk)
    reliable = DRLogisticRegression(reliable_radius(fit.problem(X, y))).fit(X, y)
    assert metrics.log_loss(y_new, reliable.predict_proba(X_new)) < reliable.solution_.objective
    with pytest.raises(InputError, match="threshold needs two classes"):
        guarantee(fit.problem(X, y), threshold=0.2)


def test_a_fit_adapts_to_a_shift_and_measures_it():
    shifted = X + np.array([3.0, 0, 0])
    plain, fit = DRLogisticRegression().fit(X, y), DRLogisticRegression().fit(X, y, adapt_to=shifted)
    assert np.ptp(fit.coef_[:, 0]) < np.ptp(plain.coef_[:, 0]) / 2
    assert least_distance(plain.problem(X, y), shifted, plain.coef_) == pytest.approx(3)

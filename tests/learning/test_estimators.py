import math
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from sklearn.base import clone
from sklearn.datasets import load_iris, make_circles
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, hinge_loss, log_loss
from sklearn.model_selection import GroupKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from pyomo_drlr import (
    DRLinearSVC,
    DRLogisticRegression,
    DRLogisticRegressionCV,
    InputError,
    Problem,
    audit,
    guarantee,
    risk_bounds,
    solve,
)
from pyomo_drlr.experiments.datasets.synthetic import logistic_sample

X, y = logistic_sample(80, np.array([2.0, -1.0, 0.0, 0.5]), np.random.default_rng(0))
SMALL = {"radii": 4, "kappas": [2, math.inf], "cv": 3}


@parametrize_with_checks([DRLogisticRegression(), DRLogisticRegressionCV(radii=3, cv=2), DRLinearSVC()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 3}])
def test_radius_0_is_logistic_regression(class_weight):
    weights = 1 + np.arange(80) % 3
    ours = DRLogisticRegression(0, class_weight=class_weight, tol=1e-10).fit(X, y, weights)
    theirs = LogisticRegression(C=1e12, tol=1e-10, class_weight=class_weight).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)
    np.testing.assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-3)


def test_a_frame_with_text_labels_survives_pickling():
    frame, labels = pd.DataFrame(X, columns=list("abcd")), pd.Series(np.where(y > 0, "yes", "no"))
    model = pickle.loads(pickle.dumps(DRLogisticRegressionCV(**SMALL).fit(frame, labels)))
    assert model.solution_.optimal
    assert model.solution_.objective == pytest.approx(
        solve(Problem(X, y, model.radius_, model.kappa_)).objective, abs=2e-6
    )
    assert (model.predict(frame) == labels).mean() > 0.7
    assert model.problem(frame, labels).feature_names == tuple("abcd")
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[list("dcba")])


@pytest.mark.parametrize("features", [X, np.sign(X[:, :2])], ids=["measured", "coarse"])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_integer_weights_equal_repeated_rows_under_default_folds(features, class_weight):
    counts = np.random.default_rng(1).integers(0, 4, 80)
    model = DRLogisticRegressionCV(class_weight=class_weight)
    weighted = clone(model).fit(features, y, counts)
    repeated = clone(model).fit(features.repeat(counts, axis=0), y.repeat(counts))
    assert (weighted.radius_, weighted.kappa_) == (repeated.radius_, repeated.kappa_)
    np.testing.assert_allclose(weighted.selection_.scores, repeated.selection_.scores, atol=1e-9)
    np.testing.assert_allclose(weighted.coef_, repeated.coef_, atol=1e-7)


@pytest.mark.parametrize("rows", [100, 5000])
def test_the_untuned_fit_keeps_up_with_scikit_learns(rows):
    rng, beta = np.random.default_rng(0), np.r_[3.0, -2.0, np.zeros(28)]
    train, (points, labels) = logistic_sample(rows, beta, rng), logistic_sample(5000, beta, rng)
    ours, theirs = (
        log_loss(labels, model.fit(*train).predict_proba(points))
        for model in (DRLogisticRegression(), LogisticRegression())
    )
    assert ours < 1.005 * theirs


@pytest.mark.parametrize(("weight", "radius"), [(1, 5 / 240), (2, 5 / 480), (1e-3, 5 / 240)])
def test_the_default_radius_counts_weights_as_rows_unless_they_are_shares(weight, radius):
    model = DRLogisticRegression().fit(np.tile(X, (3, 1)), np.tile(y, 3), np.full(240, weight))
    assert model.radius_ == pytest.approx(radius)


def test_the_default_learns_from_four_rows():
    assert DRLogisticRegression().fit([[0], [1], [2], [3]], list("aabb")).predict(
        [[1], [2]]
    ).tolist() == list("ab")


def test_risk_bounds_match_the_linear_programs():
    model = DRLogisticRegression(0.02, 0.5).fit(X, y)
    for radius in (None, 0.1):
        expected = risk_bounds(Problem(X, y, radius or 0.02, 0.5), model.coef_, model.intercept_[0], "highs")
        found = model.risk_bounds(X, y, radius=radius)
        assert (found.best, found.worst) == pytest.approx((expected.best, expected.worst))
    assert found.empirical == pytest.approx(1 - model.score(X, y))


@pytest.mark.parametrize(
    "features", [PolynomialFeatures(2), Nystroem(gamma=2, n_components=20, random_state=0)]
)
def test_a_feature_map_separates_circles(features):
    points, ring = make_circles(200, noise=0.1, factor=0.4, random_state=0)
    pipeline = make_pipeline(features, StandardScaler(), DRLogisticRegressionCV(**SMALL))
    assert pipeline.fit(points[:100], ring[:100]).score(points[100:], ring[100:]) > 0.9


def test_three_classes_need_one_against_the_rest_with_the_hinge():
    flowers, species = load_iris(return_X_y=True)
    with pytest.raises(InputError, match="OneVsRestClassifier"):
        DRLinearSVC().fit(flowers, species)
    assert OneVsRestClassifier(DRLinearSVC()).fit(flowers, species).score(flowers, species) > 0.9


def test_groups_are_routed_through_a_pipeline():
    model, groups = DRLogisticRegressionCV(radii=3, cv=GroupKFold(4)), np.arange(80) // 20
    with sklearn.config_context(enable_metadata_routing=True):
        make_pipeline(StandardScaler(), model).fit(X, y, groups=groups)
    assert model.selection_.n_folds == 4


def test_a_scorer_can_decline_routed_weights():
    scores = []
    with sklearn.config_context(enable_metadata_routing=True):
        for request in (False, True):
            scorer = get_scorer("accuracy").set_score_request(sample_weight=request)
            model = DRLogisticRegressionCV([100], [math.inf], GroupKFold(2), scorer)
            model.fit(X, y, np.where(y > 0, 9, 1), groups=np.arange(80) // 40)
            scores.append(model.selection_.fold_scores.mean())
    assert scores == pytest.approx([np.mean(y > 0), 0.9], abs=0.03)


def test_class_weights_shape_the_fit_and_not_the_figures():
    model = DRLogisticRegression(0.02, class_weight={1: 5}).fit(X, y)
    for weights in (None, 1 + np.arange(80) % 3):
        error = model.risk_bounds(X, y, weights).empirical
        assert error == pytest.approx(1 - model.score(X, y, weights))
        assert error == pytest.approx(1 - audit(model, X, y, sample_weight=weights).scores.ccr)
    assert solve(model.problem(X, y), "native").coef == pytest.approx(model.coef_[0], abs=1e-6)


def test_the_final_fit_has_the_solver_and_tol_asked_for():
    fit = DRLogisticRegressionCV(**SMALL, solver="ipopt", tol=1e-7).fit(X, y).solution_
    assert fit.solver == "ipopt"
    assert fit.gap <= 1e-7


def test_risk_bounds_and_guarantees_use_a_threshold():
    model = DRLogisticRegression(0.02, 2).fit(X, y)
    flagged = model.predict_proba(X)[:, 1] > 0.05
    missed, alarms = np.mean(~flagged & (y > 0)), np.mean(flagged & (y < 0))
    assert model.risk_bounds(X, y, threshold=0.05).empirical == pytest.approx(missed + alarms)
    found = model.risk_bounds(X, y, threshold=0.05, error_costs=(2, 5))
    assert found.empirical == pytest.approx(2 * alarms + 5 * missed)
    usual, bound = guarantee(model.problem(X, y)), guarantee(model.problem(X, y), threshold=0.05)
    assert bound.max_loss == usual.max_loss
    assert usual.held_out_risk + 0.1 < bound.held_out_risk == pytest.approx(missed + alarms, abs=0.05)
    reached = model.risk_bounds(X, y, radius=bound.max_risk_radius, threshold=0.05)
    assert reached.worst == pytest.approx(bound.max_risk)


def test_without_flips_the_robust_svm_is_scikit_learns_at_the_matching_penalty():
    theirs = SVC(kernel="linear", C=0.1, tol=1e-9).fit(X, y)
    ours = DRLinearSVC(np.linalg.norm(theirs.coef_) / (0.1 * 80), math.inf, tol=1e-9).fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)
    assert not hasattr(ours, "predict_proba")


def test_a_guarantee_for_the_svm_bounds_the_hinge_loss():
    model = DRLinearSVC().fit(X, y)
    bound = guarantee(model.problem(X, y))
    points, labels = logistic_sample(20_000, np.array([2.0, -1.0, 0.0, 0.5]), np.random.default_rng(1))
    assert hinge_loss(labels, model.decision_function(points)) < bound.max_loss
    worst = model.problem(X, y).replace(radius=bound.loss_radius).objective(model.coef_, model.intercept_)
    assert worst == pytest.approx(bound.max_loss)
    with pytest.raises(InputError, match="hinge"):
        guarantee(model.problem(X, y), threshold=0.2)
    with pytest.raises(InputError, match="hinge"):
        model.risk_bounds(X, y, threshold=0.2)


@pytest.mark.parametrize("model", [DRLogisticRegression(), DRLogisticRegressionCV(**SMALL), DRLinearSVC()])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_adapting_lowers_the_cost_of_the_drifted_feature_alone(model, form):
    model = clone(model).set_params(costs=[2, 3, math.inf, 1])
    plain, same = clone(model).fit(form(X), y), clone(model).fit(form(X), y, adapt_to=form(X[::2]))
    np.testing.assert_array_equal(same.coef_, plain.coef_)
    model.fit(form(X), y, adapt_to=form(X + np.array([4, 0, 4, 0])))
    assert model.costs_[0] < 1
    assert model.costs_[1:].tolist() == [3, math.inf, 1]
    assert abs(model.coef_[0, 0]) < 0.8 * abs(plain.coef_[0, 0])
    assert solve(model.problem(form(X), y), "native").objective == pytest.approx(model.solution_.objective)


def test_a_pipeline_transforms_the_rows_to_adapt_to():
    raw, new = 100 * X + 500, 100 * X + [800, 500, 500, 500]
    scaler, groups = StandardScaler().fit(raw), np.arange(80) // 2
    expected = DRLogisticRegressionCV(**SMALL).fit(
        scaler.transform(raw), y, None, groups, scaler.transform(new)
    )
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(
            StandardScaler(), DRLogisticRegressionCV(**SMALL), transform_input=["adapt_to"]
        )
        pipeline.fit(raw, y, adapt_to=new, groups=groups)
    np.testing.assert_allclose(pipeline[-1].costs_, expected.costs_)
    assert expected.costs_[0] < 1 == expected.costs_[1]


def test_rows_to_adapt_to_must_have_the_same_columns():
    frame = pd.DataFrame(X, columns=list("abcd"))
    for new in (frame[list("dcba")], frame.assign(label=y), frame[:0], frame * np.nan):
        with pytest.raises(InputError, match="adapt_to"):
            DRLogisticRegression().fit(frame, y, adapt_to=new)

import json
import math

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from pyomo_drlr import DRLogisticRegression, InputError, Problem, SolveError, cross_validate, solve
from pyomo_drlr.experiments.datasets.synthetic import logistic_sample
from pyomo_drlr.learning.resampling import fit_path

X, y = logistic_sample(90, np.array([2.0, -1.0, 0.0, 0.0]), np.random.default_rng(0))
GRID = {"radii": [0.1, 0.01], "kappas": [math.inf, 1.0]}


@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy", "roc_auc", "balanced_accuracy"])
def test_scores_match_a_grid_search(scoring):
    cv, labels = StratifiedKFold(3), np.where(y > 0, "yes", "no")
    selection = cross_validate(X, labels, **GRID, cv=cv, scoring=scoring, tol=1e-9)
    grid = {"radius": GRID["radii"], "kappa": GRID["kappas"]}
    search = GridSearchCV(DRLogisticRegression(tol=1e-9), grid, cv=cv, scoring=scoring).fit(X, labels)
    np.testing.assert_allclose(selection.scores.ravel(), search.cv_results_["mean_test_score"], atol=1e-4)
    assert selection.score == pytest.approx(search.best_score_, abs=1e-4)
    chosen = DRLogisticRegression(selection.radius, selection.kappa, tol=1e-9)
    assert selection.error == pytest.approx(1 - cross_val_score(chosen, X, labels, cv=cv).mean())


def test_radius_0_scores_as_plain_logistic_regression():
    plain = cross_val_score(LogisticRegression(C=1e12, tol=1e-9), X, y, cv=KFold(3), scoring="neg_log_loss")
    selection = cross_validate(X, y, radii=[0], kappas=[1], cv=KFold(3), tol=1e-9)
    np.testing.assert_allclose(selection.fold_scores.ravel(), plain, atol=1e-4)


def test_a_path_survives_radius_0_on_separable_rows():
    fits = fit_path(Problem(X, X[:, 0] > 0), [0, 0.01], [1, 2])
    assert [fit.status for fit in fits] == ["no_optimum", "optimal"] * 2
    assert [fit.kappa for fit in fits[1::2]] == [1, 2]


@pytest.mark.parametrize("norm", [1, 2, math.inf])
def test_the_grid_follows_the_scale_and_starts_where_beta_vanishes(norm):
    base, scaled = (cross_validate(rows, y, radii=12, norm=norm, cv=2) for rows in (X, 1000 * X + 5000))
    np.testing.assert_allclose(scaled.radii, 1000 * base.radii)
    np.testing.assert_allclose(scaled.kappas, 1000 * base.kappas)
    np.testing.assert_allclose(scaled.scores, base.scores, atol=5e-3)
    assert base.kappas[0] == math.inf
    top = Problem(X, y, base.radii[0], math.inf, norm)
    assert np.abs(solve(top, "native").coef).max() < 0.02
    assert solve(top.replace(radius=base.radii[1]), "native").coef.any()


def test_the_grid_reaches_a_signal_in_small_units():
    mixed = X * [1e-3, 1e-3, 1e3, 1e3]
    assert cross_validate(mixed, y, kappas=[math.inf]).score > cross_validate(X, y).score - 0.05


def test_the_seed_fixes_the_folds_and_sparse_input_changes_nothing():
    first = cross_validate(X, y, radii=3, random_state=1)
    np.testing.assert_array_equal(cross_validate(X, y, radii=3, random_state=1).scores, first.scores)
    sparse = cross_validate(sp.csr_array(X), y, radii=3, random_state=1)
    np.testing.assert_allclose(sparse.scores, first.scores, atol=2e-3)
    assert not np.allclose(cross_validate(X, y, radii=3, random_state=2).scores, first.scores)
    assert json.loads(json.dumps(first.to_dict(), allow_nan=False))["kappas"][0] == "inf"


def test_large_weights_do_not_leak_noise_into_the_choice():
    noise = np.random.default_rng(1).normal(size=(90, 40))
    selection = cross_validate(noise, y, kappas=[math.inf], sample_weight=np.full(90, 500))
    assert selection.score < -0.6


def test_a_few_categories_are_learnt():
    level = np.arange(200) % 8
    assert cross_validate(np.eye(8)[level], level < 4, kappas=[math.inf]).score > -0.1


def test_a_preprocessor_is_fitted_inside_each_fold():
    frame = pd.DataFrame(
        {"size": 50 * X[:, 0], "kind": np.where(X[:, 1] > 0, "a", "b")}, index=range(90, 0, -1)
    )
    encoder = make_column_transformer((StandardScaler(), ["size"]), (OneHotEncoder(), ["kind"]))
    selection = cross_validate(
        frame, y, radii=[0.05], kappas=[2], preprocessor=encoder, cv=KFold(3), tol=1e-9
    )
    pipeline = make_pipeline(encoder, DRLogisticRegression(0.05, 2, tol=1e-9))
    expected = cross_val_score(pipeline, frame, y, cv=KFold(3), scoring="neg_log_loss")
    np.testing.assert_allclose(selection.fold_scores.ravel(), expected, atol=1e-4)
    assert not hasattr(encoder, "transformers_")


def test_a_preprocessor_gets_the_weights_if_it_takes_them():
    counts = np.arange(90) % 4
    rows = np.repeat(np.arange(90), counts)
    weighted = cross_validate(X, y, **GRID, sample_weight=counts, preprocessor=StandardScaler(), tol=1e-9)
    repeated = cross_validate(X[rows], y[rows], **GRID, preprocessor=StandardScaler(), tol=1e-9)
    np.testing.assert_allclose(weighted.scores, repeated.scores, atol=1e-4)


def test_a_splitter_gets_the_groups():
    selection = cross_validate(X, y, **GRID, cv=GroupKFold(3), groups=np.arange(90) // 30)
    expected = cross_validate(X, y, **GRID, cv=KFold(3))
    np.testing.assert_allclose(selection.scores, expected.scores)


def test_the_positive_class_reaches_the_scorer():
    settings = {**GRID, "cv": KFold(3), "scoring": "recall"}
    named = cross_validate(X, np.where(y > 0, "ill", "well"), positive="ill", **settings)
    np.testing.assert_allclose(named.scores, cross_validate(X, y, **settings).scores)


def test_a_default_grid_gives_near_ties_to_the_larger_ball_parameters():
    noise = np.random.default_rng(3).normal(size=(90, 4))
    for features in (X, noise):
        default = cross_validate(features, y)
        listed = cross_validate(features, y, radii=default.radii, kappas=default.kappas)
        assert listed.score == pytest.approx(default.scores.max(), abs=1e-3)
        assert default.score >= listed.score - 3 / 90
        assert default.kappa == math.inf
        assert default.radius == default.best_radius(math.inf) >= listed.best_radius(math.inf)


def test_tall_data_is_thinned_and_its_radius_suits_all_the_rows():
    tall, labels = logistic_sample(320_000, np.array([1.0, 0.0]), np.random.default_rng(0))
    selection = cross_validate(tall, labels, radii=4, kappas=[math.inf], cv=2)
    assert selection.rows == pytest.approx(20_000, rel=0.03)
    grouped = cross_validate(
        tall, labels, radii=[0.01], kappas=[math.inf], cv=2, groups=np.arange(320_000) // 10
    )
    assert grouped.rows == pytest.approx(20_000, rel=0.1)
    assert solve(Problem(tall, labels, selection.radius, math.inf), "native").coef == pytest.approx(
        [1, 0], abs=0.02
    )
    assert selection.radii[0] == pytest.approx(abs(labels @ tall[:, 0]) / 640_000 / 4, rel=0.03)


def test_a_scorer_that_takes_no_weights_works_on_tall_data():
    tall, labels = logistic_sample(21_000, np.array([1.0]), np.random.default_rng(0))
    settings = {"radii": [0.01], "kappas": [math.inf], "cv": 2}
    selection = cross_validate(tall, labels, **settings, scoring=lambda model, X, y: model.score(X, y))
    assert selection.score == pytest.approx(np.mean(np.sign(tall[:, 0]) == labels), abs=0.005)


def test_a_candidate_without_proof_is_scored_and_ends_nothing(monkeypatch):
    proved = cross_validate(X, y, **GRID)
    monkeypatch.setattr("pyomo_drlr.solvers.native.driver.MAX_ITER", 6)
    with pytest.raises(SolveError):
        fit_path(Problem(X, y), GRID["radii"], GRID["kappas"], tol=1e-12)
    np.testing.assert_allclose(cross_validate(X, y, **GRID, tol=1e-12).scores, proved.scores, atol=0.02)


def test_constant_features_leave_nothing_to_choose():
    assert cross_validate(np.ones((20, 2)), np.arange(20) % 2).score == pytest.approx(-math.log(2), abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cv": 1}, "at least 2 folds"),
        ({"cv": 2.5}, "at least 2 folds"),
        ({"cv": "five"}, "cv cannot split"),
        ({"cv": GroupKFold(3)}, "groups"),
        ({"cv": [(np.flatnonzero(y > 0), np.flatnonzero(y < 0))]}, "without one of the classes"),
        ({"groups": [1, 2]}, "groups has shape"),
        ({"groups": np.r_[np.nan, np.arange(89)]}, "missing values"),
        ({"radii": []}, "empty"),
        ({"radii": [-1, 1]}, "radius must be"),
        ({"radii": [math.nan, 1]}, "radius must be"),
        ({"radii": 1}, "that many radii"),
        ({"kappas": [0]}, "kappa must be"),
        ({"scoring": "best"}, "scoring"),
        ({"scoring": ["f1"]}, "scoring"),
        ({"scoring": lambda *_: math.nan, **GRID}, "undefined"),
        ({"class_weight": {"a": 2}}, "class_weight names"),
        ({"class_weight": {1: -2}}, "positive and finite"),
        ({"random_state": -1}, "seed"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        cross_validate(X, y, **settings)


@pytest.mark.filterwarnings("ignore:One group")
@pytest.mark.parametrize("sizes", [(300, 300), (200, 200, 200), (470, 130), (585, 15)])
def test_a_few_groups_cost_little(sizes):
    rng, beta = np.random.default_rng(0), np.r_[np.ones(5), np.zeros(15)]
    train, test = logistic_sample(600, beta, rng), Problem(*logistic_sample(5000, beta, rng))
    losses = []
    for groups in (None, np.repeat(np.arange(len(sizes)), sizes)):
        choice = cross_validate(*train, groups=groups)
        fit = solve(Problem(*train, choice.radius, choice.kappa), "native")
        losses.append(test.loss(test.margins(fit.coef, fit.intercept)).mean())
    assert losses[1] < 1.03 * losses[0]


def test_a_fold_that_trains_on_few_rows_gets_larger_default_radii():
    settings = {"groups": np.arange(90) % 2, "kappas": [math.inf], "tol": 1e-9}
    default = cross_validate(X, y, radii=4, **settings)
    listed = cross_validate(X, y, radii=default.radii * 0.8 / 0.5, **settings)
    np.testing.assert_allclose(default.scores, listed.scores, atol=1e-4)


def test_a_group_with_nearly_all_rows_stays_in_one_fold():
    def held_out(model, rows, labels):
        return len(labels)

    with pytest.warns(UserWarning, match="One group holds 90.0%"):
        choice = cross_validate(X, y, kappas=[1], groups=np.arange(90) < 9, scoring=held_out)
    assert sorted(choice.fold_scores.ravel()) == [9, 81]


def hits(truth, predicted, sample_weight=None):
    return np.sum((truth == predicted) * (1 if sample_weight is None else sample_weight))


@pytest.mark.filterwarnings("ignore:The scor")
@pytest.mark.parametrize("weights", [None, np.full(90, 2.0), np.r_[7.5, np.ones(89)]])
@pytest.mark.parametrize(
    "scoring",
    [
        "neg_log_loss",
        make_scorer(hits),
        make_scorer(lambda truth, predicted: hits(truth, predicted)),
        lambda model, X, y: model.score(X, y),
    ],
)
def test_scorers_get_the_weights_that_a_grid_search_gives_them(scoring, weights):
    cv, class_weight = StratifiedKFold(3), {1: 3}
    settings = {"cv": cv, "scoring": scoring}
    search = GridSearchCV(DRLogisticRegression(0.01, class_weight=class_weight, tol=1e-9), {}, **settings)
    results = search.fit(X, y, sample_weight=weights).cv_results_
    found = cross_validate(
        X, y, radii=[0.01], kappas=[5], sample_weight=weights, class_weight=class_weight, tol=1e-9, **settings
    )
    expected = [results[f"split{k}_test_score"][0] for k in range(3)]
    np.testing.assert_allclose(found.fold_scores.ravel(), expected, atol=1e-4)


def test_a_scorer_that_cannot_take_the_weights_is_pointed_out():
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        cross_validate(X, y, **GRID, sample_weight=np.ones(90), scoring=lambda model, X, y: model.score(X, y))


def test_a_few_groups_of_tall_data_all_take_part(monkeypatch):
    monkeypatch.setattr("pyomo_drlr.learning.cross_validation.TALL_ROWS", 20)
    monkeypatch.setattr("pyomo_drlr.learning.cross_validation.TALL_ROWS_PER_FEATURE", 1)
    assert cross_validate(X, y, **GRID, groups=np.arange(90) % 6).rows == 90


def test_a_near_tie_goes_to_the_larger_default_radius():
    choice = cross_validate(X, y, radii=24, kappas=[math.inf])
    assert choice.radius > choice.radii[choice.scores.argmax()]
    assert choice.score >= choice.scores.max() - 0.5 / len(y)

import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from pyomo_drlr import DRLogisticRegression, InputError, Problem, TableEncoder, analyse, audit, solve

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(120, 3)) * [1, 3, 0.5] + [0, 2, 1], columns=["a", "b", "c"])
Y = np.where(X["a"] - X["c"] + 1 + 0.5 * rng.logistic(size=120) > 0, "well", "ill")
MODEL = LogisticRegression().fit(X, Y)


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        LogisticRegression(fit_intercept=False),
        LinearSVC(),
        SVC(kernel="linear"),
        RidgeClassifier(),
        SGDClassifier(random_state=0),
        LinearDiscriminantAnalysis(),
        DRLogisticRegression(),
        GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2),
        make_pipeline(StandardScaler(), LogisticRegression()),
        make_pipeline(TableEncoder(), LogisticRegression()),
        make_pipeline(make_pipeline(StandardScaler(), "passthrough"), make_pipeline(LogisticRegression())),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_model_itself_errs_as_the_audit_says(model):
    result = audit(model.fit(X, Y), X, Y, radius=0.05, kappa=0.4)
    assert result.risk.empirical == pytest.approx(1 - model.score(X, Y))
    frame = result.worst_error.to_frame()
    attacked = 1 - np.average(model.predict(frame[X.columns]) == frame["label"], weights=frame["weight"])
    assert attacked == pytest.approx(result.risk.worst)
    assert attacked > result.risk.empirical + 0.1
    assert bool(result.notes) == (not hasattr(model, "predict_proba"))


def test_the_log_loss_is_scikit_learns():
    weights = rng.random(120)
    result = audit(MODEL, X, Y, radius=0.05, sample_weight=weights)
    assert result.scores.log_loss == pytest.approx(log_loss(Y, MODEL.predict_proba(X), sample_weight=weights))
    case = result.worst_loss
    chances = MODEL.predict_proba(pd.DataFrame(case.X, columns=X.columns))
    assert case.value == pytest.approx(log_loss(case.y, chances, sample_weight=case.weights))


def test_the_models_own_order_of_classes_and_columns_holds():
    expected = audit(MODEL, X, Y).risk
    assert audit(MODEL, X[["c", "a", "b"]].assign(extra="text"), Y).risk.worst == pytest.approx(
        expected.worst
    )
    assert audit(MODEL, X.to_numpy(), Y).problem.feature_names == ("a", "b", "c")
    reverse = pickle.loads(pickle.dumps(MODEL))
    reverse.classes_, reverse.coef_, reverse.intercept_ = (
        MODEL.classes_[::-1],
        -MODEL.coef_,
        -MODEL.intercept_,
    )
    assert audit(reverse, X, Y).risk.worst == pytest.approx(expected.worst)


def test_bare_coefficients_in_order_or_by_name():
    coef, intercept = MODEL.coef_[0], MODEL.intercept_[0]
    named = dict(zip("cba", coef[::-1], strict=True))
    expected = audit(MODEL, X, Y).risk
    for bare in (coef, coef.tolist(), MODEL.coef_, pd.Series(coef), named, pd.Series(named)):
        assert audit(bare, X, Y, intercept=intercept).risk.worst == pytest.approx(expected.worst)
    assert audit(-coef, X, Y, intercept=-intercept, positive="ill").risk.worst == pytest.approx(
        expected.worst
    )


def test_a_robust_fit_brings_its_own_ball():
    ball = {"radius": 0.02, "kappa": 3.0, "norm": 1}
    solution = solve(Problem(X, Y, **ball), "native")
    for model in (solution, DRLogisticRegression(**ball).fit(X, Y)):
        assert audit(model, X, Y).worst_loss.supremum == pytest.approx(solution.objective, abs=1e-6)
    changed = audit(solution, X, Y, radius=0, kappa="inf").problem
    assert (changed.radius, changed.kappa, changed.norm) == (0, math.inf, 1)


def test_sparse_rows_and_coefficients():
    matrix = sp.csr_array(X.to_numpy())
    model = LogisticRegression().fit(matrix, Y).sparsify()
    result = audit(model, matrix, Y)
    assert sp.issparse(result.worst_error.X)
    assert result.risk.worst == pytest.approx(audit(MODEL, X, Y).risk.worst, abs=1e-6)


def test_a_feature_map_is_attacked_in_its_own_features():
    model = make_pipeline(PolynomialFeatures(include_bias=False), LogisticRegression(max_iter=500)).fit(X, Y)
    result = audit(model, X, Y)
    assert "a b" in result.worst_error.to_frame()
    assert result.risk.empirical == pytest.approx(1 - model.score(X, Y))


def test_rows_of_one_class_are_enough():
    ill = Y == "ill"
    result = audit(MODEL, X[ill], Y[ill])
    assert result.risk.empirical == pytest.approx(1 - MODEL.score(X[ill], Y[ill]))
    assert (result.scores.auc, result.baseline) == (None, 0)


def test_tipping_points_are_where_the_worst_case_arrives():
    result = audit(MODEL, X, Y, errors=[0.01, 0.4])
    assert result.tipping_points[0.01] == 0
    assert audit(MODEL, X, Y, radius=result.tipping_points[0.4]).risk.worst == pytest.approx(0.4)
    assert min(audit(MODEL, X, Y).tipping_points) > result.risk.empirical


def test_a_saved_model_takes_a_file_a_frame_or_rows_and_labels(tmp_path):
    frame = X.assign(town=rng.choice(["x", "y", "z"], 120), state=Y)
    fit = analyse(frame, positive="ill", radius=0.03, kappa=2, solver="native", risk_solver="native")
    fit.model.save(tmp_path / "model.json")
    frame.iloc[:, ::-1].to_csv(tmp_path / "rows.csv", index=False, sep=";")
    for result in (
        audit(tmp_path / "model.json", tmp_path / "rows.csv", separator=";"),
        audit(fit.model, frame),
        audit(fit.model, frame.drop(columns="state"), np.char.upper(Y)),
    ):
        assert result.risk.worst == pytest.approx(fit.audit.risk.worst)
        assert result.worst_loss.supremum == pytest.approx(fit.audit.worst_loss.supremum)
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["classes"] == ["well", "ill"]
    own = audit(fit.model, frame, exact_categories=False)
    assert own.risk.worst == pytest.approx(fit.risk.worst)
    assert own.worst_loss.supremum == pytest.approx(fit.solution.objective)
    assert pickle.loads(pickle.dumps(result)).risk == result.risk


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: audit(MODEL, X.rename(columns={"b": "B2"}), Y), "lacks 1 column .* 'b'"),
        (lambda: audit(MODEL, X.to_numpy()[:, :2], Y), "3 feature"),
        (lambda: audit(MODEL, X, (Y == "ill").astype(int)), "model's classes are 'ill', 'well'"),
        (lambda: audit(MODEL, X), "needs the labels"),
        (lambda: audit(MODEL, X, Y, intercept=1), "bare coefficients"),
        (lambda: audit(MODEL, X, Y, raduis=1), "raduis"),
        (lambda: audit(MODEL, X, Y, radius=-1), "radius must be"),
        (lambda: audit(MODEL, X, Y, errors=[30]), "from 0 to 1"),
        (lambda: audit(LogisticRegression(), X, Y), "fitted linear"),
        (lambda: audit(make_pipeline(StandardScaler(), LogisticRegression()), X, Y), "cannot transform"),
        (lambda: audit(DecisionTreeClassifier().fit(X, Y), X, Y), "linear classifier"),
        (lambda: audit(LinearRegression().fit(X, Y == "ill"), X, Y), "linear classifier"),
        (lambda: audit(LogisticRegression().fit(X, np.arange(120) % 3), X, Y), "classes are 0, 1, 2"),
        (lambda: audit([1, 2], X, Y), "there are 3 features"),
        (lambda: audit({"a": 1, "const": 2}, X, Y), "'const'"),
        (lambda: audit("absent.json", X, Y), "Cannot read the model"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()

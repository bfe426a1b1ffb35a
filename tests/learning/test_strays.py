import math

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pyomo_drlr import DRLogisticRegressionCV, analyse, audit, cross_validate, guarantee
from pyomo_drlr.experiments.datasets.synthetic import logistic_sample

BETA = np.ones(4)
X, y = logistic_sample(300, BETA, np.random.default_rng(0))
X_TEST, Y_TEST = logistic_sample(5000, BETA, np.random.default_rng(1))
ROW = int(np.argmin(y))
NATIVE = {"solver": "native", "risk_solver": "native"}


def spoilt(value):
    changed = X.copy()
    changed[ROW, 0] = value
    return changed


@pytest.mark.parametrize("value", [15, 9999, -1e9])
@pytest.mark.parametrize(
    ("kind", "scaler"),
    [
        (np.asarray, None),
        (sp.csr_array, None),
        (np.asarray, StandardScaler()),
        (sp.csr_array, StandardScaler(with_mean=False)),
    ],
)
def test_a_stray_cell_costs_the_estimator_little(value, kind, scaler):
    clean = DRLogisticRegressionCV().fit(X, y)
    with pytest.warns(UserWarning, match=f"in 'x0' at row {ROW}"):
        model = make_pipeline(scaler, DRLogisticRegressionCV()).fit(kind(spoilt(value)), y)
    got, wanted = (log_loss(Y_TEST, fit.predict_proba(X_TEST)) for fit in (model, clean))
    assert got < 1.01 * wanted


@pytest.mark.parametrize("scaled", [False, True])
def test_the_problem_the_solution_and_the_predictions_agree(scaled):
    rows = StandardScaler().fit_transform(spoilt(9999)) if scaled else spoilt(9999)
    with pytest.warns(UserWarning, match="Extreme cells"):
        model = DRLogisticRegressionCV().fit(rows, y)
    fit = model.solution_
    assert guarantee(model.problem(rows, y), solution=fit).max_loss < 0.7
    for some in (slice(None), slice(ROW + 5)):  # a few rows are too few to find the cell in
        problem = model.problem(rows[some], y[some])
        decisions = problem.margins(fit.coef, fit.intercept) * problem.y
        np.testing.assert_allclose(decisions, model.decision_function(rows[some]), atol=1e-9)
    assert audit(model, rows, y).worst_loss.supremum == pytest.approx(fit.objective)


def test_heavy_tails_are_fitted_as_they_are():
    rows = np.random.default_rng(0).standard_t(3, X.shape)
    np.testing.assert_array_equal(DRLogisticRegressionCV().fit(rows, y).problem(rows, y).X, rows)


@pytest.mark.parametrize("value", [15, 30, 9999])
def test_a_stray_cell_costs_an_analysis_little_and_is_named(value):
    clean, found = (
        analyse(pd.DataFrame(m, columns=list("abcd")).assign(y=y), **NATIVE) for m in (X, spoilt(value))
    )
    test = pd.DataFrame(X_TEST, columns=list("abcd"))
    got, wanted = (log_loss(Y_TEST, fit.model.predict_proba(test)) for fit in (found, clean))
    assert got < 1.03 * wanted
    assert f"in 'a' at index {ROW}" in " ".join(found.notes)


@pytest.mark.parametrize("column", ["a", 1])
def test_a_column_declared_numeric_keeps_its_values(column):
    found = analyse(pd.DataFrame(spoilt(15), columns=list("abcd")).assign(y=y), numeric=[column], **NATIVE)
    assert found.sample.X["a"].max() == 15
    assert found.problem.X[:, 0].max() > 9


@pytest.mark.parametrize("preprocessor", [None, StandardScaler()])
def test_a_stray_row_sets_neither_the_grid_nor_the_choice(preprocessor):
    with pytest.warns(UserWarning, match="no say in the choice"):
        found = cross_validate(spoilt(9999), y, preprocessor=preprocessor)
    without = cross_validate(np.delete(X, ROW, axis=0), np.delete(y, ROW), preprocessor=preprocessor)
    assert (found.radii.tolist(), found.kappas.tolist()) == (without.radii.tolist(), without.kappas.tolist())
    assert found.best == without.best
    assert [(stray.row, stray.column) for stray in found.strays] == [(ROW, 0)]


def test_a_wild_held_out_row_does_not_decide_the_choice(monkeypatch):
    monkeypatch.setattr("pyomo_drlr.learning.strays.ordinary_intervals", lambda _: {})
    rows = np.arange(300)
    split = {"cv": [(rows[100:], rows[:100])], "kappas": [math.inf], "preprocessor": StandardScaler()}
    assert cross_validate(spoilt(300), y, **split).radius < 3 * cross_validate(X, y, **split).radius


def test_codes_in_many_columns_do_not_empty_the_sample():
    assert cross_validate(np.where(np.arange(300)[:, None] % 4 == np.arange(4), 9999, X), y).rows == 300


def test_a_class_that_consists_of_extreme_rows_is_kept():
    marked = X.copy()
    marked[:3, 0] = 1000, 1100, 1200
    assert cross_validate(marked, np.arange(300) < 3).error == 0
    assert DRLogisticRegressionCV().fit(marked, np.arange(300) < 3).predict(marked)[:3].all()

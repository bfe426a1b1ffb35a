import math

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

from pyomo_drlr import DRLogisticRegressionCV, analyse, cross_validate, solve
from pyomo_drlr.experiments.datasets.synthetic import logistic_sample
from pyomo_drlr.learning.strays import Stray, find_strays

BETA = np.ones(4)
X, y = logistic_sample(300, BETA, np.random.default_rng(0))
X_TEST, Y_TEST = logistic_sample(5000, BETA, np.random.default_rng(1))
ROW = int(np.argmin(y))
NATIVE = {"solver": "native", "risk_solver": "native"}


def spoilt(value):
    changed = X.copy()
    changed[ROW, 0] = value
    return changed


def strays_of(matrix):
    return find_strays(matrix, np.ones(matrix.shape[0]))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([-1e6, -1e-6, 1.0]), st.booleans())
def test_planted_cells_are_found_in_any_units(seed, unit, sparse):
    rng = np.random.default_rng(seed)
    matrix, (high, higher, low) = rng.normal(5, 1, (300, 3)), rng.permutation(300)[:3].tolist()
    matrix[[high, higher, low], 1] = 99, 1e9, -999
    found = strays_of((sp.csr_array if sparse else np.asarray)(matrix * unit))
    assert {(stray.row, stray.column) for stray in found} == {(high, 1), (higher, 1), (low, 1)}
    rest = np.delete(matrix[:, 1], [high, higher, low]) * unit
    assert {stray.nearest for stray in found} == {rest.min(), rest.max()}


def test_long_tails_rare_flags_and_common_codes_are_no_strays():
    rng = np.random.default_rng(0)
    flag, code = np.arange(1000) < 2, np.where(np.arange(1000) < 30, 9999, rng.normal(size=1000))
    assert strays_of(np.c_[rng.lognormal(size=(1000, 20)), flag, code]) == ()
    assert strays_of(np.c_[[0.0, 1, 2, 100]]) == ()


def test_a_stray_is_found_among_flags():
    assert strays_of(np.c_[np.r_[99.0, np.arange(99) < 10]]) == (Stray(0, 0, 99.0, 1.0),)


@pytest.mark.parametrize("value", [12, 9999, -1e9])
@pytest.mark.parametrize("kind", [np.asarray, sp.csr_array])
def test_a_stray_cell_costs_the_estimator_little(value, kind):
    clean = DRLogisticRegressionCV().fit(X, y)
    with pytest.warns(UserWarning, match=f"in 'x0' at row {ROW}"):
        model = DRLogisticRegressionCV().fit(kind(spoilt(value)), y)
    got, wanted = (log_loss(Y_TEST, fit.predict_proba(X_TEST)) for fit in (model, clean))
    assert got < 1.03 * wanted
    assert solve(model.problem(spoilt(value), y), "native").coef == pytest.approx(model.coef_[0], abs=0.01)


@pytest.mark.parametrize("value", [12, 20, 9999])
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
    found = analyse(pd.DataFrame(spoilt(12), columns=list("abcd")).assign(y=y), numeric=[column], **NATIVE)
    assert found.sample.X["a"].max() == 12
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
    monkeypatch.setattr("pyomo_drlr.learning.selection.find_strays", lambda *_: ())
    rows = np.arange(300)
    split = {"cv": [(rows[100:], rows[:100])], "kappas": [math.inf], "preprocessor": StandardScaler()}
    assert cross_validate(spoilt(300), y, **split).radius < 3 * cross_validate(X, y, **split).radius


def test_a_class_that_consists_of_extreme_rows_is_kept():
    marked = X.copy()
    marked[:3, 0] = 1000, 1100, 1200
    assert cross_validate(marked, np.arange(300) < 3).error == 0

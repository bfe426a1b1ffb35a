import math

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from pyomo_drlr import InputError, Problem, solve

X = np.array([[0, 1], [2, 3], [5, 1], [1, 1], [4, 4]])
Y = [0, 1, 1, 1, 0]


def spoilt(value):
    matrix = X.astype(float)
    matrix[2, 1] = value
    return matrix


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.integers(0, 10_000),
    st.floats(1e-4, 3),
    st.floats(0.01, 10),
    st.sampled_from([(1, math.inf), (2, 2), (math.inf, 1)]),
    st.booleans(),
)
def test_the_objective_is_7_at_its_best_lambda(seed, radius, kappa, norms, weighted):
    rng = np.random.default_rng(seed)
    features, y = rng.integers(-3, 4, (12, 3)), np.resize([-1, 1], 12)
    weights = rng.integers(0, 4, 12) + (np.arange(12) < 2) if weighted else np.ones(12)
    coef, intercept = rng.standard_normal(3), rng.standard_normal()
    margins, least = y * (features @ coef + intercept), np.linalg.norm(coef, norms[1])

    def value(price):
        slacks = np.maximum(np.logaddexp(0, -margins), np.logaddexp(0, margins) - price * kappa)
        return price * radius + np.average(slacks, weights=weights)

    expected = min(value(max(least, corner)) for corner in [least, *margins / kappa])
    problem = Problem(features, y, radius, kappa, norms[0], sample_weight=weights)
    assert problem.objective(coef, intercept) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"X": spoilt(math.nan)}, "NaN in row 2, column 1"),
        ({"X": sp.csc_array(spoilt(-math.inf))}, "infinite value in row 2, column 1"),
        ({"X": spoilt(1e300)}, "1e.300 in row 2, column 1.*the limit"),
        ({"X": X[:0], "y": []}, "no rows"),
        ({"X": X[:, :0]}, "no feature"),
        ({"X": X[:, 0]}, "two dimensions"),
        ({"X": [["a", "b"]] * 5}, "real numbers"),
        ({"X": X * 1j}, "real numbers"),
        ({"y": [1] * 5}, "one class"),
        ({"y": [0.5, 1.5, 2.5, 0.5, 1.5]}, "looks like an amount"),
        ({"y": [0, 1]}, "5 rows but y has 2"),
        ({"y": [0, 1, math.nan, 1, 0]}, "missing labels"),
        ({"y": ["a", "b", None, "a", "b"]}, "missing labels"),
        ({"y": pd.array([True, False, None, True, False])}, "missing labels"),
        ({"positive": 7}, "positive class 7"),
        ({"radius": -1}, "radius"),
        ({"radius": math.nan}, "radius"),
        ({"radius": "wide"}, "radius must be a number"),
        ({"kappa": 0}, "kappa"),
        ({"norm": 3}, "norm"),
        ({"sample_weight": [1, 1, -1, 1, 1]}, "negative in row 2"),
        ({"sample_weight": [0] * 5}, "zero"),
        ({"sample_weight": [0, 1, 1, 1, 0]}, "one class"),
        ({"sample_weight": [1, 1]}, "shape"),
        ({"feature_names": ["a"]}, "1 feature names"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        Problem(**{"X": X, "y": Y, **change})


@pytest.mark.parametrize("form", [np.int8, np.float32, np.ndarray.tolist, pd.DataFrame, sp.coo_matrix])
def test_any_storage_gives_the_answer_of_float64(form):
    expected = solve(Problem(X.astype(float), Y, 0.01), "native", tol=1e-9)
    np.testing.assert_allclose(solve(Problem(form(X), Y, 0.01), "native", tol=1e-9).coef, expected.coef, 1e-4)


def test_the_label_that_sorts_last_is_positive_unless_another_is_named():
    labels = ["yes", "no", "no", "yes", "no"]
    assert Problem(X, labels).y.tolist() == [1, -1, -1, 1, -1]
    named = Problem(X, labels, positive="no")
    assert (named.classes, named.y.tolist()) == (("yes", "no"), [-1, 1, 1, -1, 1])


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_solving_leaves_the_callers_data_alone(form):
    given = form(X.astype(float))
    solve(Problem(given, Y), "native")
    given[0, 1] = 1.0  # still writable
    assert (sp.csr_array(given).toarray() == X).all()


@pytest.mark.parametrize(("coef", "intercept"), [([1], 0), ([1, math.nan], 0), ([1, 1], [0, 0])])
def test_coefficients_are_checked(coef, intercept):
    with pytest.raises(InputError):
        Problem(X, Y).objective(coef, intercept)

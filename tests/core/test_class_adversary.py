"""Risk bounds and worst cases with more than two classes, against LPs that know nothing of knapsacks."""

import json
import math

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import linprog
from scipy.special import logsumexp

from pyomo_drlr import InputError, Problem, RiskCurve, risk_bounds, worst_case
from pyomo_drlr.solvers import risk


def example(seed):
    rng = np.random.default_rng(seed)
    count, X = rng.choice([3, 4]), rng.standard_normal((9, 3))
    coef, intercept = rng.standard_normal((count, 3)), rng.standard_normal(count)
    y = (X @ coef.T + intercept + rng.gumbel(size=(9, count))).argmax(axis=1)
    kappa = [0.4, math.inf, np.where(np.eye(count), 0, rng.choice([0.05, 0.5, 2, math.inf], (count, count)))]
    problem = Problem(
        sp.csr_array(X) if seed % 5 == 0 else X,
        np.array(list("abcd"))[y],
        rng.choice([0, 0.02, 0.2, 0.6], p=[0.1, 0.3, 0.3, 0.3]),
        kappa[seed % 3],
        [1, math.inf, 1, 2][seed % 4],
        sample_weight=rng.choice([0, 1, 2, 3], 9),
        classes=list("abcd")[:count],
        costs=rng.choice([0.5, 2, math.inf], 3) if rng.random() < 0.5 else None,
    )
    return problem, X, coef, intercept


def transport(problem, gains, costs):
    """The most that is gained by sharing each row's (lines) weight among its options, within the radius."""
    usable = np.isfinite(costs).ravel()
    shares = np.kron(np.eye(len(costs)), np.ones(costs.shape[1]))[:, usable]
    gains, costs = gains.ravel()[usable], costs.ravel()[None, usable]
    return -linprog(-gains, costs, [problem.radius], shares, problem.weights).fun


def distance(problem, A, b):
    """The least cost of a move d with A d <= b, in the 1- or inf-norm."""
    costs = np.ones(3) if problem.costs is None else problem.costs
    sizes = np.eye(3) if problem.norm == 1 else np.ones((3, 1))
    A = np.pad(A / costs, ((0, 0), (0, sizes.shape[1])))
    A = np.vstack([A, np.hstack([np.eye(3), -sizes]), np.hstack([-np.eye(3), -sizes])])
    found = linprog(np.r_[np.zeros(3), np.ones(sizes.shape[1])], A, np.pad(b, (0, 6)), bounds=(None, None))
    return found.fun if found.success else math.inf


@pytest.mark.parametrize("seed", [seed for seed in range(12) if seed % 4 != 3])
def test_the_worst_error_is_exact_and_the_best_is_safe(seed):
    problem, X, coef, intercept = example(seed)
    count, scores = problem.n_classes, X @ coef.T + intercept
    wrong, right = np.zeros((2, 9, count))
    for i, k in np.ndindex(9, count):
        A, b = np.delete(coef - coef[k], k, axis=0), np.delete(scores[i, k] - scores[i], k)
        right[i, k] = distance(problem, A, b)
        if b.min() > 0:
            wrong[i, k] = min(distance(problem, -A[[j]], -b[[j]]) for j in range(count - 1))
    kappas = problem.ball.flip_matrix(count)[problem.y.astype(int)]
    worst, correct = (
        transport(
            problem, np.pad(np.ones((9, count)), ((0, 0), (0, 1))), np.pad(d + kappas, ((0, 0), (0, 1)))
        )
        for d in (wrong, right)
    )
    bounds = risk_bounds(problem, coef, intercept, "native")
    assert bounds.worst == pytest.approx(worst, abs=1e-7)
    assert bounds.best <= 1 - correct + 1e-7
    assert bounds.empirical == pytest.approx(problem.weights @ (scores.argmax(axis=1) != problem.y))
    assert not bounds.exact
    assert bounds.false_positives is None


@pytest.mark.parametrize("seed", range(16))
def test_the_pyomo_lp_agrees_with_the_closed_form(seed, monkeypatch):
    monkeypatch.setattr(risk, "WARM_START_ROWS", 1 if seed % 2 else 100)
    problem, _, coef, intercept = example(seed)
    lp, closed = (risk_bounds(problem, coef, intercept, solver) for solver in ("highs", "native"))
    assert (lp.best, lp.worst) == pytest.approx((closed.best, closed.worst), abs=1e-8)


@pytest.mark.parametrize("loss", ["log_loss", "misclassification"])
@pytest.mark.parametrize("seed", range(40))
def test_the_worst_case_is_in_the_ball_and_reaches_the_supremum(seed, loss):
    problem, X, coef, intercept = example(seed)
    case = worst_case(problem, coef, intercept, loss)
    points, labels = (
        case.X.toarray() if problem.is_sparse else case.X,
        np.searchsorted(problem.classes, case.y),
    )
    steps, costs = points - X[case.rows], np.ones(3) if problem.costs is None else problem.costs
    paid = np.linalg.norm(steps * np.where(steps == 0, 0, costs), problem.norm, axis=1)
    paid += problem.ball.flip_matrix(problem.n_classes)[problem.y[case.rows].astype(int), labels]
    assert case.weights @ paid == pytest.approx(case.cost)
    assert case.cost <= problem.radius * (1 + 1e-12)
    assert np.bincount(case.rows, case.weights) == pytest.approx(problem.weights)
    scores = points @ coef.T + intercept
    own = scores[np.arange(len(labels)), labels]
    losses = logsumexp(scores, axis=1) - own if loss == "log_loss" else scores.argmax(axis=1) != labels
    assert case.weights @ losses == pytest.approx(case.value)
    assert case.supremum - 1e-4 <= case.value <= case.supremum + 1e-9
    assert (case.margins < 0).tolist() == (scores.argmax(axis=1) != labels).tolist()

    assert case.to_frame().iloc[:, :3].to_numpy(float) == pytest.approx(points)
    assert case.trace(case.main_feature, case.attacked)[1] == pytest.approx(
        points[case.attacked, case.main_feature]
    )
    changes = case.changes()
    assert (changes["towards"].notna() == (changes["distance"] > 0)).all()
    assert case.steps()["share"].sum() == pytest.approx(min(case.n_moved, 1))
    assert len(json.loads(json.dumps(case.to_dict(), allow_nan=False))["rows"]) == len(changes)
    assert "adversary" in case.describe()
    assert "adversary" in case._repr_html_()


def test_the_best_case_may_change_a_label_and_move_the_row():
    kappa = [[0, 0.1, 9], [9, 0, 9], [9, 9, 0]]
    problem = Problem([[2.5]], [0], kappa=kappa, classes=[0, 1, 2])
    curve = RiskCurve(problem, [[0], [1], [2]], [0, 0, -2])  # the classes meet at 0 and at 2
    assert curve.radius_for(0, "best") == pytest.approx(0.1 + 0.5)


def test_a_long_move_changes_its_label_if_no_row_has_one_of_the_steepest_pair():
    case = worst_case(Problem([[0.0]], [0], 0.1, 5.0, classes=[0, 1, 2]), [[0], [1], [-1]])
    assert case.value == pytest.approx(math.log(3) + 0.2, abs=1e-4)
    assert (case.n_flipped, case.cost) == (1, pytest.approx(0.1))


def test_ties_are_wrong_in_the_worst_case_and_right_in_the_best():
    problem = Problem([[0.0], [0.0], [0.0]], [0, 1, 2], 0.01)
    for coef in [[0], [1], [2]], np.zeros((3, 1)):
        bounds = risk_bounds(problem, coef)
        assert (bounds.best, bounds.empirical, bounds.worst) == pytest.approx((0, 2 / 3, 1))
        assert worst_case(problem, coef, loss="misclassification").value == pytest.approx(1)


@pytest.mark.parametrize("function", [RiskCurve, risk_bounds, worst_case])
@pytest.mark.parametrize("setting", [{"threshold": 0.3}, {"error_costs": (1, 2)}])
def test_a_threshold_and_error_costs_are_refused_by_name(function, setting):
    problem, _, coef, intercept = example(1)
    with pytest.raises(InputError, match=f"{next(iter(setting))}.* needs two classes"):
        function(problem, coef, intercept, **setting)

import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from pyomo_drlr import Problem, RiskCurve, SolveError, analyse, load_ionosphere, solve
from pyomo_drlr.workflows import phrases
from pyomo_drlr.workflows.analysis import fitting

NATIVE = {"solver": "native", "risk_solver": "native"}


def ionosphere():
    X, y = load_ionosphere()
    return X.assign(label=y)


@pytest.mark.parametrize("seed", range(9))
def test_the_finite_kappa_leaves_the_optimum_and_the_risk_curve_as_they_are(seed):
    rng = np.random.default_rng(seed)
    X, unit = rng.standard_t(3, size=(60, 3)), 10.0 ** rng.integers(-3, 4)
    y, norm = X[:, 0] + rng.logistic(size=60) > 0.5, (1, 2, math.inf)[seed % 3]
    problem = Problem(unit * X, y, 0.02 * unit, math.inf, norm, fit_intercept=bool(seed % 2))
    finite = problem.replace(kappa=fitting.kappa_without_flips(problem))
    assert f"{finite.kappa:e}"[:8] in ("1.000000", "2.000000", "5.000000")
    first, second = (solve(case, "native", 1e-9) for case in (problem, finite))
    assert second.objective == pytest.approx(first.objective, abs=2e-9)
    radii = unit * np.geomspace(1e-3, 10, 20)
    without, within = (RiskCurve(case, second.coef, second.intercept) for case in (problem, finite))
    assert within.worst(radii) == pytest.approx(without.worst(radii))
    assert within.best(radii) == pytest.approx(without.best(radii))


def test_no_finite_kappa_rules_out_flips_when_every_coefficient_is_zero():
    assert fitting.kappa_without_flips(Problem([[0], [1], [2]], [0, 1, 1], radius=100)) == math.inf


def test_a_fit_at_which_no_flip_pays_is_scored_as_rlr():
    table = ionosphere()
    result = analyse(table, test=table[::3], **NATIVE)
    assert result.selection.kappa == math.inf > result.problem.kappa == result.model.kappa
    fits, scores = result.comparison.solutions, result.comparison.scores
    assert (fits["RLR"].kappa, fits["DRLR"].kappa) == (math.inf, result.problem.kappa)
    assert scores["RLR"] == scores["DRLR"]


@pytest.mark.parametrize(
    ("n_classes", "radius", "tried", "reason"),
    [
        (2, "cv", False, "were not tried, since nothing suggested"),
        (3, "cv", False, "were not tried, which is the default"),
        (2, 0.02, True, "did not help"),
    ],
)
def test_flips_are_said_not_to_help_only_if_they_were_tried(n_classes, radius, tried, reason):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(120, 3)), columns=["a", "b", "c"])
    table["label"] = (2 * table.to_numpy() + rng.gumbel(size=(120, 3)))[:, :n_classes].argmax(axis=1)
    result = analyse(table, radius=radius, **NATIVE)
    assert np.isfinite(result.selection.kappas).any() == tried
    assert phrases.kappa_remark(result).startswith(f"Label flips {reason}")


def test_the_printed_digits_of_a_native_fit_are_ipopts():
    ball = {"radius": 0.02, "kappa": 5, "risk_solver": "native"}
    native = analyse(ionosphere(), solver="native", **ball)
    exact = analyse(ionosphere(), solver="ipopt", tol=1e-9, **ball).model.coefficients["coefficient"]
    for name, printed, *_ in native.coefficient_table(33)[1]:
        last_place = 10.0 ** Decimal(printed).as_tuple().exponent
        assert abs(float(printed) - exact[name]) < 0.7 * last_place, name
    assert native.solution.tol == 1e-6


def test_a_polished_sparse_fit_keeps_its_zeros():
    result = analyse(ionosphere(), radius=0.03, kappa=10, norm="inf", **NATIVE)
    assert result.solution.gap <= 1e-10
    assert (result.solution.coef == 0).tolist() == (solve(result.problem, "native").coef == 0).tolist()


def test_a_rare_levels_odds_ratio_is_that_of_its_counts():
    # One categorical column is a saturated model, so plain regression gives each level its own odds.
    counts = {("common", 0): 200_000, ("common", 1): 100_000, ("rare", 0): 3, ("rare", 1): 9}
    table = pd.DataFrame([(*key, count) for key, count in counts.items()], columns=["g", "y", "n"])
    model = analyse(table, target="y", weights="n", radius=0, **NATIVE).model
    common, rare = model.decision_function(pd.DataFrame({"g": ["common", "rare"]}))
    assert math.exp(rare - common) == pytest.approx(6, abs=1e-4)  # 5.989 without the polish


def test_a_polish_that_cannot_be_proved_keeps_the_first_fit(monkeypatch):
    def only_first(*arguments, start=None, **options):
        if start is not None:
            raise SolveError("no proof")
        return solve(*arguments, **options)

    monkeypatch.setattr(fitting, "solve", only_first)
    result = analyse(ionosphere(), radius=0.02, kappa=5, **NATIVE)
    assert "polish" in result.timing
    assert result.solution.objective == solve(result.problem, "native").objective

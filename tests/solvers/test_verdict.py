"""Lambda, and whether the norm constraint binds."""

import pytest

from pyomo_drlr import Problem, build_model, solve
from pyomo_drlr.solvers.verdict import FLIPS_ALONE
from tests.pyomo_support import noisy
from tests.references import sample


@pytest.mark.parametrize("norm", [1, 2, "inf"])
@pytest.mark.parametrize("kappa", [0.3, 1, 2, 2.5, "inf"])
def test_lambda_and_the_norm_constraint_agree_with_ipopts_own_variables(norm, kappa):
    problem = noisy(radius=0.05, kappa=kappa, norm=norm)
    model, found = build_model(problem), solve(problem, "native")
    solve(problem, model=model)
    assert found.lam == pytest.approx(model.lam.value, rel=2e-3)
    rows = model.magnitude if norm == 1 else model.dual_norm
    assert found.norm_binds == (sum(-model.dual[row] for row in rows.values()) > 1e-6)
    assert (FLIPS_ALONE in found.notes) != found.norm_binds


@pytest.mark.parametrize(
    "ball", [{"radius": 0.02}, {"radius": 0}, {"radius": 0, "kappa": "inf"}, {"radius": 3}]
)
def test_lambda_is_the_slope_of_the_optimum_in_the_radius(ball):
    problem = noisy(**ball)
    here, there = (solve(problem.replace(radius=problem.radius + step), tol=1e-8) for step in (0, 1e-5))
    assert here.lam == pytest.approx((there.objective - here.objective) / 1e-5, rel=2e-3, abs=1e-6)


def test_the_papers_fit_guards_against_flips_alone():
    found = solve(Problem(*sample("ionosphere"), 0.003, 1, 1, fit_intercept=False), "native").to_dict()
    assert (found["equation"], found["norm_binds"], found["notes"]) == ("(7)", False, [FLIPS_ALONE])
    assert found["lam"] > max(map(abs, found["coef"]))

import math

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import LinearConstraint

from pyomo_drlr import InputError, Problem, solve
from pyomo_drlr.experiments.benchmark import methods, samples
from pyomo_drlr.experiments.benchmark.cases import PRESETS, Case
from pyomo_drlr.experiments.benchmark.contenders import Contender

SLOW_BARRIER = {"mu_linear_decrease_factor": 0.8, "mu_superlinear_decrease_power": 1.01}


def answer(name, problem, **options):
    contender = Contender(name, options)
    try:
        contender.version()
    except InputError as error:
        pytest.skip(str(error))
    return contender.prepare(problem)(1e-7)


def assert_optimal(found, problem):
    optimum = solve(problem, "native").objective
    assert problem.objective(found.coef, found.intercept) == pytest.approx(optimum, abs=1e-6)


@pytest.mark.parametrize("name", ["clarabel", "ecos"])
@pytest.mark.parametrize(
    ("kappa", "norm", "form"), [(1, 1, np.array), (5, 2, sp.csr_array), (math.inf, math.inf, np.array)]
)
def test_the_conic_peers_solve_our_problem(name, kappa, norm, form):
    X, y = samples.generate(60, 4, correlated=False)
    problem = Problem(form(X), y, 0.02, kappa, norm)
    assert_optimal(answer(name, problem), problem)


@pytest.mark.parametrize("name", ["native", "ipopt", "clarabel", "literal"])
@pytest.mark.parametrize("variant", ["no-intercept", "balanced"])
def test_a_variant_reaches_the_solver(name, variant):
    problem = samples.load(Case("61x4", 0.02, 1, 1, variant))
    found = answer(name, problem)
    assert_optimal(found, problem)
    assert bool(found.intercept) == (variant != "no-intercept")
    assert (problem.weights @ problem.y == pytest.approx(0)) == (variant == "balanced")
    assert min(found.iterations, found.build_seconds, found.solve_seconds) > 0


@pytest.mark.parametrize("name", ["clarabel", "ecos"])
@pytest.mark.parametrize(
    ("variant", "settings"),
    [
        ("costs", {"norm": 2, "kappa": {0: 0.5, 1: math.inf}}),
        ("frozen", {"norm": math.inf}),
        ("bounds", {"constraints": LinearConstraint([[1, 1, 1, 1]], ub=0.5)}),
        ("hinge", {}),
        ("hinge", {"norm": 2, "kappa": math.inf, "costs": [0, 1, 2, math.inf]}),
        ("", {"costs": np.triu(np.ones((4, 4)))}),
    ],
)
def test_the_conic_peers_take_costs_bounds_and_the_hinge(name, variant, settings):
    plain = samples.load(Case("61x4", 0.02, 5, 1))
    problem = samples.load(Case("61x4", 0.02, 5, 1, variant)).replace(**settings)
    assert_optimal(answer(name, problem), problem)
    assert abs(solve(problem, "native").objective - solve(plain, "native").objective) > 1e-4


@pytest.mark.parametrize("name", ["native", "clarabel", "ecos"])
@pytest.mark.parametrize(
    "settings",
    [
        {"norm": 1, "kappa": 1},
        {"norm": 2, "kappa": math.inf, "fit_intercept": False},
        {"norm": math.inf, "kappa": [[0, 1, 2], [math.inf, 0, 1], [3, 1, 0]], "costs": [1, 2, math.inf]},
    ],
)
def test_three_classes(name, settings):
    wine = samples.load(Case("wine", 0.01, 1, 1))
    problem = Problem(wine.X[::3, :3], wine.y[::3], 0.02, **settings)
    assert_optimal(answer(name, problem), problem)


@pytest.mark.parametrize("data", ["200x5", "wine"])
def test_scikit_learn_is_judged_by_its_own_objective(data):
    call = Contender("sklearn", {"solver": "lbfgs"}).prepare(samples.load(Case(data, 0.01, 1, 2)))
    assert call(0.03).own_gap() > 1e-5
    assert abs(call(1e-7).own_gap()) < 1e-9


@pytest.mark.parametrize("kappa", [2, math.inf])
def test_rounds_reach_the_optimum_for_whole_categories(kappa, tmp_path):
    rng = np.random.default_rng(0)
    rows = [f"{'abc'[i % 3]},{i % 2},{rng.normal()},{'xxyz'[i % 3 + (i % 7 == 0)]}" for i in range(24)]
    (tmp_path / "spect.csv").write_text("\n".join(["a,b,c,label", *rows]))
    problem = samples.load(Case("spect", 0.05, kappa, 1, "categories"), tmp_path)
    assert [category.columns for category in problem.ball.categories] == [(0, 1, 2), (3,)]
    assert problem.n_features == 5
    single, several = answer("rounds", problem), answer("rounds", problem, per_round=24)
    assert_optimal(single, problem)
    assert_optimal(several, problem)
    assert single.iterations > several.iterations


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ipopt", SLOW_BARRIER),
        ("ipopt:cold", SLOW_BARRIER),
        ("ipopt:path", SLOW_BARRIER),
        ("literal", SLOW_BARRIER),
        ("clarabel", {"max_step_fraction": 0.5}),
        ("sklearn", {"solver": "lbfgs"}),
    ],
)
def test_options_reach_the_solver(name, options, monkeypatch):
    monkeypatch.setattr(methods, "PATH_RADII", 2)
    problem = samples.load(Case("40x3", 0.02, 1, 1))
    assert answer(name, problem, **options).iterations > answer(name, problem).iterations


@pytest.mark.parametrize("name", ["native:path", "native:cold"])
def test_a_sweep_ends_at_the_cases_radius_and_counts_every_fit(name):
    problem = samples.load(Case("60x4", 0.002, 5, 2))
    found = answer(name, problem)
    assert_optimal(found, problem)
    assert found.iterations > answer("native", problem).iterations


def test_a_risk_solver_is_judged_against_the_closed_form():
    problem = samples.load(Case("60x4", 0.01, 1, 1))
    found = answer("highs:risk", problem)
    assert found.error < 1e-9
    assert min(found.build_seconds, found.solve_seconds) > 0
    assert answer("ipopt:risk", problem, tol=1e-6, compl_inf_tol=1e-7).error > found.error


def test_a_peer_skips_what_it_cannot_hold_or_model():
    case, wide = Case("wide", 0.01, 1, 2), Problem(sp.eye_array(2, 60_000), [0, 1])
    balanced = Case("wide", 0.01, 1, 2, "balanced")
    assert "do not fit" in Contender("sklearn").obstacle(case, wide, 16e9)
    assert "variant balanced" in Contender("sklearn").obstacle(balanced, wide, math.inf)
    assert "variant categories" in Contender("rounds").obstacle(case, wide, 16e9)
    assert "two classes" in Contender("literal").obstacle(case, Problem(np.eye(3), [0, 1, 2]), 16e9)
    assert Contender("native").obstacle(balanced, wide, 16e9) is None


@pytest.mark.parametrize("name", ["nosuch", "native:warm", "clarabel:risk"])
def test_unknown_names_are_refused(name):
    with pytest.raises(InputError, match=name):
        Contender(name).version()


def test_correlated_columns_are_correlated_and_badly_scaled():
    X, y = samples.generate(2000, 20, correlated=True)
    assert np.corrcoef(X[:, 10], X[:, 11])[0, 1] == pytest.approx(0.9, abs=0.03)
    assert X.std(axis=0).max() > 1000 * X.std(axis=0).min()
    assert 0.4 < (y > 0).mean() < 0.6


def test_mnist_pairs_are_found_under_the_data_folder(tmp_path):
    (tmp_path / "digits").mkdir()
    np.savez(tmp_path / "digits/mnist_train.npz", X=np.full((30, 4), 255, np.uint8), y=np.arange(30) % 10)
    assert samples.load(Case("mnist-4v9", 0.01, 1, 1), tmp_path).X.shape == (6, 4)
    assert samples.load(Case("mnist-4v9-4", 0.01, 1, 1), tmp_path).X.shape == (4, 4)


def test_the_full_preset_spreads_over_the_balls():
    cases = PRESETS["full"].cases
    assert {(case.norm, case.kappa) for case in cases} == {
        (n, k) for n in (1, 2, math.inf) for k in (1, 5, math.inf)
    }
    assert len({(case.data, case.norm) for case in cases}) == 3 * len({case.data for case in cases})

import math

import numpy as np
import pytest
import scipy.sparse as sp

from pyomo_drlr import InputError, Problem, solve
from pyomo_drlr.experiments.benchmark import methods, samples
from pyomo_drlr.experiments.benchmark.cases import PRESETS, VARIANTS, Case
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
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_reaches_the_solver(name, variant):
    problem = samples.load(Case("61x4", 0.02, 1, 1, variant))
    found = answer(name, problem)
    assert_optimal(found, problem)
    assert bool(found.intercept) == (variant != "no-intercept")
    assert (problem.weights @ problem.y == pytest.approx(0)) == (variant == "balanced")
    assert min(found.iterations, found.build_seconds, found.solve_seconds) > 0


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ipopt", SLOW_BARRIER),
        ("ipopt:cold", SLOW_BARRIER),
        ("ipopt:path", SLOW_BARRIER),
        ("literal", SLOW_BARRIER),
        ("clarabel", {"max_step_fraction": 0.5}),
        ("sklearn", {"tol": 1e-12}),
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

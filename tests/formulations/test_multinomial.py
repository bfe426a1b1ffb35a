"""The Pyomo model for more than two classes."""

import math

import numpy as np
import pandas as pd
import pyomo.core as pyo
import pytest
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression

from pyomo_drlr import (
    InputError,
    Problem,
    build_model,
    build_ridge_model,
    export_models,
    model_text,
    read_solution,
    solve,
    solve_path,
)
from pyomo_drlr.formulations.size import training_bytes
from pyomo_drlr.solvers import verdict
from pyomo_drlr.solvers.defaults import default_solvers
from tests.pyomo_support import needs_ipopt
from tests.random_problems import multinomial_problem
from tests.references import EXTENSIONS
from tests.solvers.test_sol_file import answer

KAPPAS = [[0, 0.5, math.inf], [1, 0, 2], [0.3, 1, 0]]


def three(rows=40, seed=0, radius=0.02, **settings):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 3))
    return Problem(X, (2 * X + rng.gumbel(size=X.shape)).argmax(axis=1), radius, **settings)


@pytest.mark.parametrize("case", [case for case in EXTENSIONS if case.kind == "multinomial"][::2], ids=str)
def test_the_models_own_multipliers_prove_the_reference_optimum(case, monkeypatch):
    monkeypatch.delattr(verdict, "witness")
    found = solve(case.problem, model=build_model(case.problem))
    assert found.status == "optimal"
    assert found.objective == pytest.approx(case.objective, abs=1e-6)
    assert found.coef.sum(axis=0) == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize(
    "settings",
    [
        {"costs": [0, 2, math.inf]},
        {"costs": [[1, 0.5, 0], [0, 2, 0], [0.3, 0, 1]], "norm": "inf"},
        {"costs": [math.inf] * 3, "kappa": KAPPAS},
        {"radius": 0, "fit_intercept": False},
        {"radius": 5, "sample_weight": [0, 1, 2, 3] * 10},
    ],
    ids=str,
)
def test_ipopt_agrees_with_the_native_solver(settings):
    problem = three(**settings)
    found, expected = solve(problem), solve(problem, "native")
    assert (found.status, found.objective) == ("optimal", pytest.approx(expected.objective, abs=1e-6))


def test_ipopt_stays_near_the_cones_when_every_coefficient_vanishes():
    problem = multinomial_problem(13).take(np.arange(60)).take_columns(np.arange(6))
    assert not solve(problem, options={"max_iter": 40}).coef.any()


def test_the_logsumexp_does_not_overflow():
    model = build_model(three())
    for scores in [1e4, -1e4, 0], [-900, -901, -2000], [0, 0, 0]:
        for k, score in enumerate(scores):
            model.score[0, k] = score
        assert pyo.value(model.logsumexp[0]) == pytest.approx(logsumexp(scores), rel=1e-14)


def test_a_sweep_is_certified_and_an_edit_is_seen():
    problem = three(kappa=KAPPAS)
    model = build_model(problem)
    assert len(model.label_flipped) == 2 * 40 - np.count_nonzero(problem.y == 0)
    model.radius, model.kappa[1, 2] = 0.05, 0.2
    found = solve(problem, model=model)
    expected = solve(problem.replace(radius=0.05, kappa=[KAPPAS[0], [1, 0, 0.2], KAPPAS[2]]), "native")
    assert (found.status, found.objective) == ("optimal", pytest.approx(expected.objective, abs=1e-6))
    with pytest.raises(InputError, match="without label flips"):
        model.kappa[0, 2] = 1
    model.pair[1, 2].dual_norm.deactivate()
    assert solve(problem, model=model).status == "edited"
    model.pair[1, 2].dual_norm.activate()
    model.beta[1, 0].fix(0.25)
    edited = solve(problem, model=model)
    assert (edited.status, edited.coef[1, 0]) == ("edited", 0.25)
    assert edited.model_objective == pytest.approx(edited.objective, abs=1e-6)
    assert {fit.status for fit in solve_path(problem, [0.1, 0.01, 0], solver="ipopt")} == {"optimal"}


def test_a_model_for_other_classes_is_refused():
    problem = three()
    with pytest.raises(InputError, match="3 features for each of 3 classes"):
        solve(problem, model=build_model(Problem(np.tile(problem.X, 3), problem.y > 0)))


def test_the_ridge_baseline_is_scikit_learns():
    problem = three()
    expected = LogisticRegression(C=1 / (2 * 0.01 * 40), tol=1e-10).fit(problem.X, problem.y)
    assert solve(problem, model=build_ridge_model(problem, 0.01)).coef == pytest.approx(
        expected.coef_, abs=1e-5
    )


def test_the_listing_shows_one_pair_of_classes():
    text = model_text(build_model(three()))
    assert "pair[0,1].dual_norm" in text
    assert "pair[0,2]" not in text


def test_an_export_names_each_coefficient_by_class_and_feature(tmp_path):
    paths = export_models(three(feature_names=["a", "b", "c"]), tmp_path, np.eye(3), [0, 1, 2])
    names = pd.read_csv(tmp_path / "drlr_scaling.csv")["variable"].tolist()
    assert names == [f"beta[{k},{name!r}]" for k in range(3) for name in "abc"]
    assert set(names) < set((tmp_path / "drlr.col").read_text().splitlines())
    assert all(path.stat().st_size for path in paths)


@needs_ipopt
@pytest.mark.parametrize("settings", [{"kappa": KAPPAS}, {"norm": 1, "costs": [0, 2, math.inf]}], ids=str)
def test_an_export_comes_back_certified(settings, tmp_path):
    problem = three(**settings)
    path = answer(problem, tmp_path)
    assert read_solution(problem, path).coef == pytest.approx(solve(problem, "native", 1e-9).coef, abs=2e-3)
    with pytest.raises(InputError, match="not those of these rows"):
        read_solution(problem.with_sample(problem.X[::-1], problem.labels), path)


def test_sizes_count_the_classes():
    X = np.ones((2000, 10))
    two, many = (Problem(X, np.arange(2000) % count) for count in (2, 40))
    assert (default_solvers(two), default_solvers(many)) == (("ipopt", "highs"), ("native", "native"))
    assert training_bytes(many) > 40 * training_bytes(two)

"""A tall model is solved with only its likely flips, to the same optimum."""

import math

import numpy as np
import pytest

from pyomo_drlr import SolveError, build_model, solve
from pyomo_drlr.solvers import pyomo_runner, rounds, verdict
from pyomo_drlr.solvers.backend import Backend
from tests.pyomo_support import noisy


@pytest.fixture
def runs(monkeypatch):
    """The rows and the active flips of each run, where 500 rows count as tall."""
    seen, run = [], Backend.solve

    def record(backend, model, *arguments):
        seen.append((len(model.rows), sum(flip.active for flip in model.label_flipped.values())))
        return run(backend, model, *arguments)

    monkeypatch.setattr(rounds, "TALL", 500)
    monkeypatch.setattr(Backend, "solve", record)
    monkeypatch.setattr(verdict, "witness", None)
    return seen


@pytest.mark.parametrize(
    "settings",
    [{}, {"kappa": {False: math.inf, True: 0.7}}, {"sample_weight": np.arange(800) % 5, "norm": 1}],
    ids=["plain", "one class", "weights"],
)
def test_few_flips_give_the_optimum_and_the_model_is_left_whole(settings, runs):
    problem = noisy(800, **settings)
    model = build_model(problem)
    assert solve(problem, model=model).objective == pytest.approx(
        solve(problem, "native").objective, abs=1e-6
    )
    rows, flips = runs[-1]
    assert rows == len(model.rows)
    assert flips < 0.15 * rows
    assert all(flip.active and flip in model.dual for flip in model.label_flipped.values())


def test_the_flips_that_a_bad_pilot_misses_are_added(runs, monkeypatch):
    problem = noisy(800, kappa=0.3)
    monkeypatch.setattr(pyomo_runner._Job, "_pilot_margins", lambda *_: problem.X[:, 0])
    assert solve(problem).objective == pytest.approx(solve(problem, "native").objective, abs=1e-6)
    assert runs[-1][1] > runs[0][1]


def test_an_edited_model_keeps_every_flip(runs):
    model = build_model(noisy(800))
    model.beta[0].setlb(0)
    assert solve(noisy(800), model=model).status == "edited"
    assert runs == [(800, 800)]


def test_a_time_limit_leaves_the_model_whole(monkeypatch):
    monkeypatch.setattr(rounds, "TALL", 500)
    model = build_model(noisy(800))
    with pytest.raises(SolveError):
        solve(noisy(800), model=model, time_limit=1e-9)
    assert all(flip.active for flip in model.label_flipped.values())

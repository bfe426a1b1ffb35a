"""Each safeguard of the native solver, on a problem that fails or takes far longer without it."""

import importlib
import math

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit
from sklearn.datasets import make_moons
from sklearn.kernel_approximation import Nystroem
from sklearn.preprocessing import scale

from pyomo_drlr import NoOptimumError, Problem, SolveError, solve
from pyomo_drlr.experiments.benchmark.samples import generate
from pyomo_drlr.solvers.native import starts
from pyomo_drlr.solvers.native.design import Design
from pyomo_drlr.solvers.native.margins import _spending
from pyomo_drlr.solvers.native.newton import NewtonSolver
from tests.random_problems import FAMILIES

# The module, the constant, the value that switches it off, and problems that need it.
SAFEGUARDS = [
    ("interior", "DECREMENT_FLOOR", 0.0, "awkward", [1, 31]),
    ("interior", "UPHILL", math.inf, "uneven", [62, 68]),
    ("interior", "CURVATURE_ALLOWED", 1e30, "uneven", [1, 18, 25]),
    ("interior", "GAP_ALLOWED", 0.0, "combined", [12]),
    ("interior", "OBJECTIVE_ROUNDING", 0.0, "awkward", [56, 136]),
    ("envelope", "EXEMPT_ROWS", 0.0, "uneven", [6, 12]),
    ("inequalities", "RESET_PRODUCT", 0.0, "uneven", [0, 3]),
    ("region", "INFEASIBILITY_PRICE", 0.0, "hard", [7, 198]),
    ("direct", "LARGE_KERNEL", math.inf, "hard", [134]),
    ("strategy", "CONDITIONING_WORK", 0.0, "awkward", [35, 40]),
    ("strategy", "FAST_STEPS", 1000, "hinge", [41]),
    ("class_program", "REFINEMENTS", 1, "multinomial", [1300]),
    ("level_program", "DUAL_DAMPING", (1.0,), "combined", [1775, 1903]),
    ("run", "PATIENCE", 1000, "awkward", [40, 45]),
    ("run", "CAUTIOUS_PATIENCE", 4, "awkward", [26, 41]),
]


def steps(problem, most=1000):
    """The steps to a proof, or inf if these are not enough."""
    try:
        return solve(problem, "native", options={"max_iter": most}).iterations
    except NoOptimumError as error:
        return error.solution.iterations
    except SolveError:
        return math.inf


def is_needed(monkeypatch, module, name, off, problems):
    """Whether some problem takes over half as long again without it. All must be solved with it."""
    usual = [steps(problem) for problem in problems]
    assert max(usual) < math.inf
    monkeypatch.setattr(importlib.import_module(f"pyomo_drlr.solvers.native.{module}"), name, off)
    return any(
        steps(problem, 3 * count // 2) == math.inf for problem, count in zip(problems, usual, strict=True)
    )


@pytest.mark.parametrize(
    ("module", "name", "off", "family", "seeds"), SAFEGUARDS, ids=[s[1] for s in SAFEGUARDS]
)
def test_a_safeguard_is_needed(monkeypatch, module, name, off, family, seeds):
    assert is_needed(monkeypatch, module, name, off, [FAMILIES[family](seed) for seed in seeds])


def test_a_tall_hinge_problem_needs_fewer_exempt_rows_as_it_nears_its_vertex(monkeypatch):
    problem = Problem(*generate(5000, 10, False), 0.003, 1, 1, loss="hinge")
    assert is_needed(monkeypatch, "envelope", "EXEMPT_PER_MU", math.inf, [problem])


def test_slow_but_steady_progress_is_no_stall():
    points, y = make_moons(800, noise=0.3, random_state=8)
    X = scale(Nystroem(gamma=3, n_components=100, random_state=0).fit_transform(points))
    assert solve(Problem(X, y, 1e-8, 1, 1), "native", tol=1e-5).optimal


def documents(seed, rows=500, words=12000):
    """Which words occur in texts on 40 topics. Most words are rare, so their faces have tiny multipliers."""
    rng = np.random.default_rng(seed)
    frequencies = np.minimum(12 / np.arange(1, words + 1) ** 0.95, 0.5)
    by_topic, topics = np.where(rng.random((40, words)) < 0.05, 15.0, 0.3), rng.integers(40, size=rows)
    occurs = rng.random((rows, words)) < frequencies * by_topic[topics] * rng.lognormal(0, 1.2, (rows, 1))
    return Problem(sp.csr_array(occurs, dtype=float), topics % 2, 0.01, math.inf, 1)


@pytest.mark.parametrize(
    ("module", "name", "off"),
    [
        ("interior", "MOST_INFEASIBILITY", math.inf),
        ("iterative", "HELD", math.inf),
        ("inequalities", "EXEMPT_FACES", 0),
    ],
)
def test_a_box_with_thousands_of_faces_needs_a_safeguard(monkeypatch, module, name, off):
    monkeypatch.setattr(NewtonSolver, "_affordable_products", lambda _: 1000)
    assert is_needed(monkeypatch, module, name, off, [documents(seed) for seed in (1, 3)])


@pytest.mark.parametrize("factor", [0.5, 0.99, 1.7])
def test_flipped_weights_stay_in_range_when_they_are_scaled_to_a_budget(factor):
    weights, kappas = np.full(1000, 1e-3), np.ones((1, 1000))
    flipped = weights * expit(np.linspace(-60, 10, 1000))[None]
    scaled = _spending(factor * flipped.sum(), kappas, flipped, weights)
    assert scaled.sum() == pytest.approx(factor * flipped.sum(), rel=1e-12)
    assert ((scaled >= 0) & (scaled <= weights)).all()


def test_a_heavy_row_is_always_in_the_sample_that_gives_the_start():
    rng = np.random.default_rng(0)
    X, weights = np.arange(9000.0)[:, None], np.where(np.arange(9000) < 20, 500.0, 1.0)
    problem = Problem(X, rng.random(9000) < 0.5, sample_weight=weights)
    sample = starts.subsample(Design(problem), problem)
    assert sample.X[:20, 0].tolist() == list(range(20))
    assert sample.weights[:20].sum() == pytest.approx(problem.weights[:20].sum(), rel=0.1)

"""Each way of finding a Newton step against a dense solve of the full KKT system, with nothing eliminated."""

import math

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.linalg import block_diag
from scipy.special import expit

from pyomo_drlr import Problem
from pyomo_drlr.solvers.native import iterative
from pyomo_drlr.solvers.native.design import ConditionedDesign, Design
from pyomo_drlr.solvers.native.interior import PredictorCorrector
from pyomo_drlr.solvers.native.margins import MarginRows
from pyomo_drlr.solvers.native.newton import NewtonSolver
from pyomo_drlr.solvers.native.program import Start, TrainingProgram

pytestmark = pytest.mark.filterwarnings("ignore:divide by zero")  # which the solver's driver silences
MU = 0.003


def newton_solver(way, problem, monkeypatch):
    solver = NewtonSolver(ConditionedDesign(problem) if way == "conditioned" else Design(problem))
    solver.wide, solver.products = way == "rows", 5000 * (way == "products")
    for name in ("FINE", "ROUGH"):
        monkeypatch.setattr(iterative, name, 1e-22)
    return solver


def arrow(vector):
    """The matrix of the second-order cone's Jordan product with this vector."""
    matrix = vector[0] * np.eye(len(vector))
    matrix[0], matrix[:, 0] = vector, vector
    return matrix


def nesterov_todd(slack, dual):
    """The symmetric W with W dual = W^-1 slack, from the quadratic representation's closed form."""
    J = np.diag([1.0] + [-1.0] * (len(slack) - 1))
    s, z = slack / math.sqrt(slack @ J @ slack), dual / math.sqrt(dual @ J @ dual)
    w = (s + J @ z) / math.sqrt(2 + 2 * s @ z)
    values, vectors = np.linalg.eigh(
        (2 * np.outer(w, w) - J) * math.sqrt((slack @ J @ slack) / (dual @ J @ dual))
    )
    return vectors * np.sqrt(values) @ vectors.T


def kkt_step(program, norm):
    """The steps of (theta, lam) and of all multipliers, in the variables (theta, lam, t, u)."""
    design, cone, flips, w = (
        program.design,
        program.region.norm.cone,
        program.rows.envelope,
        program.rows.weights,
    )
    N, n, k = design.n_rows, design.n, design.width
    Z = design.data.matrix.toarray() if design.data.sparse else design.data.matrix
    theta, lam, t, u = np.split(np.eye(k + 1 + N + n), [k, k + 1, k + 1 + N])
    beta = theta[:n] if design.basis is None else design.basis @ theta[:n]
    faces = {1: [lam - beta, lam + beta], 2: [lam, beta], math.inf: [lam - u.sum(axis=0), u - beta, u + beta]}
    G = np.vstack([t, t - Z @ theta + program.rows.kappas.T * lam, *faces[norm]])
    p = expit(-program.rows.margins)
    hessian = theta.T @ (Z.T * (w * p * (1 - p)) @ Z) @ theta + (norm != math.inf) * u.T @ u
    gradient = -(w * p) @ Z @ theta + program.problem.radius * lam[0] + w @ t
    slack, dual = flips.slack.ravel(), flips.dual.ravel()
    if norm == 2:
        W = nesterov_todd(cone.slack, cone.dual)
        point = W @ cone.dual
        by_slack, by_dual = arrow(point) @ np.linalg.inv(W), arrow(point) @ W
        target = 2 * MU * np.eye(n + 1)[0] - arrow(point) @ point
    else:
        by_slack, by_dual = np.diag(cone.dual), np.diag(cone.slack)
        target = MU * cone.share - cone.slack * cone.dual + cone.dual * cone.residual
    matrix = np.block(
        [[hessian, -G.T], [block_diag(np.diag(dual), by_slack) @ G, block_diag(np.diag(slack), by_dual)]]
    )
    right = np.r_[G.T @ np.r_[dual, cone.dual] - gradient, MU * np.tile(w, 2) - slack * dual, target]
    step = np.linalg.solve(matrix, right)
    return step[: k + 1], step[len(hessian) :]


@pytest.mark.parametrize("way", ["columns", "conditioned", "rows", "products"])
@pytest.mark.parametrize("norm", [1, 2, math.inf])
@pytest.mark.parametrize("intercept", [False, True])
def test_a_step_solves_the_kkt_system(way, norm, intercept, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((9, 12))
    problem = Problem(sp.csr_array(X), X[:, 0] > 0, 0.05, 0.7, norm, intercept, rng.uniform(1, 2, 9))
    solver = newton_solver(way, problem, monkeypatch)
    program = TrainingProgram(
        MarginRows(solver, problem), problem, Start(np.zeros(solver.design.width)), cautious=False
    )
    for _ in range(2):  # to a point off the central path
        PredictorCorrector(program, 1e-6).advance()

    program.factor()
    for block in program.blocks:
        block.set_target(MU, second_order=False)
    program.direction()

    cone, flips = program.region.norm.cone, program.rows.envelope
    cone_step = cone._inverse_scaling(cone.scaled_dual_step) if norm == 2 else cone.dual * cone.dual_rate
    step, multipliers = kkt_step(program, norm)
    np.testing.assert_allclose(program.step, step, rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(
        program.rows.margin_step, solver.design.data.times(step[:-1]), rtol=1e-6, atol=1e-8
    )
    np.testing.assert_allclose(
        np.r_[(flips.dual * flips.dual_rate).ravel(), cone_step], multipliers, atol=1e-8
    )

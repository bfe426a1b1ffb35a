"""Where the native method starts."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Vector
from ...core.null_model import may_vanish, null_model
from ...core.problem import Problem
from .design import Design
from .program import COLD_MU, Start

THINNING = 12  # a tall sample starts from the solution on one row in this many
FEWEST_THINNED, FEWEST_PER_COLUMN = 8000, 8  # rows of the sample, and of the part for each column
CARRIED_ERROR = 0.05  # a start's error, as a share of what the change of ball costs it
LEAST_ERROR = 1e-6  # a start nearer to the boundary would jam there


def cold(design: Design, problem: Problem) -> Start:
    """At beta = 0, or where that breaks a constraint, at a point that meets them."""
    if problem.n_classes > 2:
        return Start(design.theta(np.zeros(problem.coef_shape), null_model(problem)[0]))
    beta = design.constraints.feasible_point() if design.constraints else np.zeros(design.n)
    theta = design.theta(design.all_columns(beta), 0.0)
    theta[design.n :] = null_model(problem)[0]
    return Start(theta)


def subsample(design: Design, problem: Problem) -> Problem | None:
    """A part of a tall sample whose solution saves more steps on all rows than it costs, if there is one."""
    if design.n_rows < max(
        FEWEST_THINNED, FEWEST_PER_COLUMN * THINNING * design.width * (problem.n_classes - 1) ** 0.5
    ):
        return None
    # Each class is thinned apart, so that a rare one keeps enough rows. Within a class, a row's chance
    # follows its weight: one that stands for thousands of copies would spoil the start if it were left to
    # luck.
    labels = np.fmax(problem.y, 0).astype(np.intp)
    counts = np.bincount(labels)
    wanted = np.maximum(design.n_rows / (2 * len(counts)), counts) / THINNING
    per_weight = wanted / np.fmax(np.bincount(labels, problem.weights), 1e-300)
    chance = np.fmin(per_weight[labels] * problem.weights, 1.0)
    rows = np.flatnonzero(np.random.default_rng(0).random(problem.n_rows) < chance)
    return problem.take(rows, problem.weights[rows] / chance[rows]) if len(rows) else None


@dataclass(frozen=True, eq=False)
class Waypoint:
    """A solution on a path, and by how much its start missed it."""

    problem: Problem
    coef: Vector
    intercept: Any
    objective: float
    miss: float = COLD_MU

    @cached_property
    def margins(self) -> Vector:
        return self.problem.margins(self.coef, self.intercept)


@dataclass(frozen=True, eq=False)
class Guess:
    coef: Vector
    intercept: Any
    objective: float
    error: float


def carried(problem: Problem, point: Waypoint) -> Guess:
    """A solution from another ball as it is."""
    value = problem.evaluate(point.coef, point.intercept).objective
    return Guess(point.coef, point.intercept, value, CARRIED_ERROR * abs(value - point.objective))


def along(problem: Problem, trail: list[Waypoint]) -> Guess:
    """Continue a path in a straight line through its last two points, where they have this kappa."""
    before, last = trail[0], trail[-1]
    balls = before.problem, last.problem, problem
    radii = [ball.radius for ball in balls]
    if any(np.any(ball.kappa != problem.kappa) for ball in balls) or len(set(radii)) < 3 or min(radii) == 0:
        return carried(problem, last)

    def ahead(length: float) -> Guess:
        coef = last.coef + length * (last.coef - before.coef)
        margins = last.margins + length * (last.margins - before.margins)
        value = problem.worst_loss(coef, margins)
        return Guess(coef, last.intercept + length * (last.intercept - before.intercept), value, last.miss)

    # The solution is straight in the log of the radius where the classes are separable, else in the radius.
    in_logs = math.log(radii[2] / radii[1]) / math.log(radii[1] / radii[0])
    return min(
        map(ahead, (in_logs, (radii[2] - radii[1]) / (radii[1] - radii[0]))), key=lambda g: g.objective
    )


def warm(design: Design, problem: Problem, guess: Guess) -> Start | None:
    """A start at the guess, unless beta = 0 is as good."""
    theta = design.theta(guess.coef, guess.intercept)
    if not (
        theta[..., : design.n].any() and (guess.objective < null_model(problem)[1] or not may_vanish(problem))
    ):
        return None
    return Start(theta, min(max(guess.error, LEAST_ERROR), COLD_MU))

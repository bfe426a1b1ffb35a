"""A stress test of any fitted linear classifier on labelled rows."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.adversary import worst_case
from ..core.arrays import Vector
from ..core.problem import Problem
from ..core.results import STRESS_TEST, RiskBounds, Stopwatch, Timing
from ..core.risk_curve import RiskCurve
from ..core.scenario import WorstCase
from ..learning.evaluation import Scores, scores
from ..support.display import Displayed, html_paragraph, html_table
from ..support.errors import InputError
from ..support.wording import UP, counted, json_value, names, number
from ..tables.sample import Sample
from . import phrases
from .performance import Performance
from .saved_model import SavedModel, load_model
from .subjects import of_coefficients, of_estimator, of_saved


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Displayed):
    """How a classifier does on some rows, and on the worst distributions near them.

    Attributes:
        problem: The rows as the classifier sees them, in the ball that was tried.
        coef, intercept: The classifier, on those features.
        scores: Its scores on the rows as they are.
        risk, curve: Its best and worst error rate at the problem's radius, and at every radius.
        tipping_points: For some error rates, the smallest radius at which the worst case reaches each.
        worst_error, worst_loss: The distributions that raise the error rate and the log-loss most.
        model, sample: The saved model and what it read, if a saved model was audited.
    """

    problem: Problem
    coef: Vector
    intercept: float
    scores: Scores
    risk: RiskBounds
    curve: RiskCurve
    tipping_points: dict[float, float]
    worst_error: WorstCase
    worst_loss: WorstCase
    timing: Timing
    notes: tuple[str, ...] = ()
    model: SavedModel | None = None
    sample: Sample | None = None

    def __repr__(self) -> str:
        return (
            f"Audit({counted(self.problem.n_rows, 'row')}, radius={self.problem.radius:g}, "
            f"error={self.risk.empirical:.4g}, worst_error={number(self.risk.worst, 4, UP)}, "
            f"log_loss={self.scores.log_loss:.4g}, worst_log_loss={number(self.worst_loss.supremum, 4, UP)})"
        )

    @cached_property
    def performance(self) -> Performance:
        """The error rate on the rows as they are, with its baseline and each class's recall."""
        return Performance.of(self.problem, self.problem.margins(self.coef, self.intercept))

    @property
    def warnings(self) -> list[str]:
        """What the headline figures hide: a class that the classifier misses."""
        return phrases.class_warnings(self.performance)

    @property
    def baseline(self) -> float:
        """The error rate of always answering the commoner class of these rows."""
        return self.performance.baseline

    def to_dict(self, limit: int | None = 100) -> dict[str, Any]:
        """The audit as strict JSON values, with at most ``limit`` rows and features listed per worst case."""
        problem = self.problem
        cases = {case.loss: case.to_dict(limit) for case in (self.worst_error, self.worst_loss)}
        if self.sample is not None and self.sample.lines.name in ("line", "row"):
            for row in (row for case in cases.values() for row in case["rows"]):
                row["line"] = int(self.sample.lines[row["row"]])
        return {
            "rows": problem.n_rows,
            "features": problem.n_features,
            "classes": np.array(problem.classes).tolist(),
            **{name: json_value(getattr(problem, name)) for name in ("radius", "kappa", "norm")},
            "data": self.sample and self.sample.to_dict(),
            "scores": self.scores.to_dict(),
            "performance": self.performance.to_dict(),
            "risk": {name: getattr(self.risk, name) for name in ("best", "empirical", "worst", "solver")},
            "tipping_points": [
                {"error": error, "radius": json_value(radius)}
                for error, radius in self.tipping_points.items()
            ],
            "worst_case": cases,
            "notes": [*self.notes, *self.warnings],
            "timing": dict(self.timing),
        }

    def _html(self) -> str:
        headings, rows = phrases.tipping_table(self)
        return (
            html_paragraph(phrases.performance(self.performance), *self.warnings)
            + html_paragraph(phrases.budget(self.problem), phrases.bounds(self), STRESS_TEST)
            + html_paragraph(phrases.attack(self.worst_error), self.worst_error.describe_moves())
            + html_table(rows, headings)
            + html_paragraph(*self.notes)
        )


def examine(
    problem: Problem,
    coef: ArrayLike,
    intercept: Any,
    encoder: Any = None,
    errors: Sequence[float] | None = None,
    tol: float = 1e-4,
) -> Audit:
    """The audit of coefficients on a problem's rows, in its ball."""
    stopwatch = Stopwatch()
    beta, offset = problem.classifier(coef, intercept)
    with stopwatch.phase("risk curve"):
        curve = RiskCurve(problem, beta, offset)
        radius = problem.radius
        risk = RiskBounds(curve.best(radius), curve.empirical, curve.worst(radius), radius, "native")
        tipping_points = curve.tipping_points(errors)
    with stopwatch.phase("worst cases"):
        worst_error = worst_case(problem, beta, offset, "misclassification", tol, encoder=encoder)
        worst_loss = worst_case(problem, beta, offset, "log_loss", tol, encoder=encoder)
    with stopwatch.phase("scores"):
        scored = scores(worst_loss.margins_before[: problem.n_rows], problem.weights, y=problem.y)
    cases = worst_error, worst_loss
    return Audit(
        problem, worst_loss.coef, offset, scored, risk, curve, tipping_points, *cases, stopwatch.timing()
    )


def audit(
    model: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    radius: float | None = None,
    kappa: float | str | None = None,
    norm: float | str | None = None,
    sample_weight: ArrayLike | str | None = None,
    intercept: float | None = None,
    positive: Any = None,
    errors: Sequence[float] | None = None,
    tol: float = 1e-4,
    **options: Any,
) -> Audit:
    """Stress-test a fitted linear classifier on labelled rows.

    Args:
        model: A scikit-learn linear classifier, or a pipeline or search that ends in one; a ``Solution``;
            bare coefficients, in order or by name; or a ``SavedModel`` or its path.
        X, y: The rows. Named columns are matched by name. A saved model also takes a path or a data frame
            with the label column as ``X``, and then ``options`` are the keywords of ``read_table``.
        radius, kappa, norm: The ball, in the units of the features that the coefficients multiply. By default
            they are those of a robust fit, and for any other model those of ``Problem``.
        sample_weight: The rows' weights or, where ``X`` holds the labels, the name of a column of them.
            A saved model uses the weight column of its training by default.
        intercept, positive: For bare coefficients: the intercept, and the class of the positive scores.
        errors: The error rates whose tipping points are wanted.
        tol: The largest shortfall of the worst cases.
    """
    stopwatch = Stopwatch()
    with stopwatch.phase("read"):
        model = load_model(model) if isinstance(model, str | os.PathLike) else model
        saved = isinstance(model, SavedModel)
        if options and not (saved and isinstance(X, str | os.PathLike)):
            raise InputError(f"audit does not know {names(options)}, unless a saved model reads a file.")
        if (saved or hasattr(model, "fit")) and not (intercept is None and positive is None):
            raise InputError("intercept and positive are for bare coefficients; this model has its own.")
        if saved:
            subject = of_saved(model, X, y, sample_weight, options)
        elif y is None:
            raise InputError("An audit needs the labels of the rows. Give them as y.")
        else:
            subject = (
                of_estimator(model, X, y)
                if hasattr(model, "fit")
                else of_coefficients(model, X, y, intercept)
            )
        problem = Problem(
            subject.X,
            subject.y,
            sample_weight=subject.weights if saved else sample_weight,
            positive=positive,
            classes=subject.classes,
            feature_names=subject.feature_names,
        )
        ball = (subject.fit or problem).ball
        problem = problem.with_ball(ball.replace(radius=radius, kappa=kappa, norm=norm))
    result = examine(problem, subject.coef, subject.intercept, subject.encoder, errors, tol)
    return replace(
        result,
        timing=Timing({**stopwatch.timing(), **result.timing}),
        notes=tuple(subject.notes),
        model=model if saved else None,
        sample=subject.sample,
    )

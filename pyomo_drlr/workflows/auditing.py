"""A stress test of any fitted linear classifier on labelled rows."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core import keywords
from ..core.adversary import worst_case, worst_errors
from ..core.arrays import Vector
from ..core.decision import Decision
from ..core.problem import Problem
from ..core.results import STRESS_TEST, RiskBounds, Stopwatch, Timing
from ..core.risk_curve import RiskCurve
from ..core.scenario import WorstCase
from ..learning.evaluation import Scores, scores
from ..learning.validation import ClassValidation, Validation, validate
from ..support import checks
from ..support.display import Displayed, html_paragraph, html_table
from ..support.errors import InputError
from ..support.wording import UP, counted, json_value, names, number, option
from ..tables.encoding.mapping import Encoding
from ..tables.encoding.profile import Profile
from ..tables.sample import Sample
from . import attack_table, ball_phrases, phrases, segments, validation_phrases
from .by_column import Columns, ball_facts, column_costs, kappa_by_class, stress_ball
from .drift_advice import reference_of
from .performance import Performance, accuracy, class_scores, is_weighted
from .predictions import changed_decision, require_two_classes
from .saved_model import SavedModel, load_model
from .shift import Drift, reach
from .subjects import Subject, of_coefficients, of_estimator, of_saved

_STATED_ONCE = ("radius", "threshold", "error_costs", "timing")  # at the top of the JSON


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Displayed):
    """How a classifier does on some rows, and on the worst distributions near them.

    Attributes:
        problem: The rows as the classifier sees them, in the ball that was tried.
        coef, intercept: The classifier, on those features.
        decision: Its threshold, at which all errors are counted, and their costs.
        encoding: The way from the features back to the table's columns, as far as it is known.
        scores: Its scores on the rows as they are.
        risk, curve: Its best and worst error rate at the problem's radius, and at every radius.
        tipping_points: For some error rates, the smallest radius at which the worst case reaches each.
        worst_error, worst_loss: The distributions that raise the error rate (or, if errors have costs, the
            cost) and the log-loss most.
        aim: The curve of what ``worst_error`` raises.
        model, sample: The saved model and what it read, if a saved model was audited.
        drift: How the rows differ from a saved model's training rows, unless they are those.
        by: The scores of each segment of the rows, if they were asked for.
        on_training_rows: Whether the rows are known to be those that the model was fitted to.
    """

    problem: Problem
    coef: Vector
    intercept: Any
    decision: Decision
    encoding: Encoding
    scores: Scores
    risk: RiskBounds
    curve: RiskCurve
    aim: RiskCurve
    tipping_points: dict[float, float]
    worst_error: WorstCase
    worst_loss: WorstCase
    timing: Timing
    notes: tuple[str, ...] = ()
    model: SavedModel | None = None
    sample: Sample | None = None
    drift: Drift | None = None
    by: pd.DataFrame | None = None
    on_training_rows: bool = False

    def __repr__(self) -> str:
        return (
            f"Audit({counted(self.problem.n_rows, 'row')}, radius={self.problem.radius:g}, "
            f"error={self.risk.empirical:.4g}, worst_error={number(self.risk.worst, 4, UP)}, "
            f"log_loss={self.scores.log_loss:.4g}, worst_log_loss={number(self.worst_loss.supremum, 4, UP)})"
        )

    @cached_property
    def performance(self) -> Performance:
        """The error rate on the rows as they are, with its baseline and each class's recall."""
        return Performance.of(self.problem, self.problem.margins(self.coef, self.intercept), self.decision)

    @cached_property
    def validation(self) -> Validation | ClassValidation:
        """The confusion matrix, AUC, curves and calibration on the rows as they are."""
        scored = class_scores(self.problem, self.curve.boundary.margins)
        source = "training" if self.on_training_rows else "test"
        return validate(self.problem, scored, source=source, **self.decision.to_dict())

    @property
    def rows_name(self) -> str:
        return "the training rows" if self.on_training_rows else "these rows"

    @property
    def validation_basis(self) -> str:
        if self.on_training_rows:
            return validation_phrases.basis(self.validation)
        return "If the model was fitted to some of the audited rows, the figures flatter it."

    @property
    def drifts(self) -> list[Drift]:
        return [self.drift] if self.drift else []

    @cached_property
    def cost(self) -> RiskBounds | None:
        """The bounds of the expected cost per row, if errors have costs."""
        return None if self.decision.counts_errors else self.aim.bounds(self.problem.radius)

    @property
    def ball_text(self) -> str:
        return ball_phrases.described(self.problem, self.encoding, self.coef)

    @property
    def warnings(self) -> list[str]:
        """What the headline figures hide: a class that the classifier misses."""
        return phrases.class_warnings(self.performance)

    @property
    def baseline(self) -> float:
        """The error rate of always answering the commonest class of these rows."""
        return self.performance.baseline

    def to_dict(self, limit: int | None = 100) -> dict[str, Any]:
        """The audit as strict JSON values, with at most ``limit`` rows and features listed per worst case."""
        problem = self.problem
        cases = {case.loss: case.to_dict(limit) for case in (self.worst_error, self.worst_loss)}
        for case in (self.worst_error, self.worst_loss):
            changes = attack_table.level_changes(case, self.encoding, limit)
            for row, changed in zip(cases[case.loss]["rows"], changes, strict=True):
                row["levels"] = [change._asdict() for change in changed]
        if self.sample is not None and self.sample.lines.name in ("line", "row"):
            for row in (row for case in cases.values() for row in case["rows"]):
                row["line"] = int(self.sample.lines[row["row"]])
        return {
            "rows": problem.n_rows,
            "features": problem.n_features,
            "classes": np.array(problem.classes).tolist(),
            **{name: json_value(getattr(problem, name)) for name in ("radius", "kappa", "norm")},
            **ball_facts(problem, self.encoding),
            **self.decision.to_dict(),
            "data": self.sample and self.sample.to_dict(),
            "scores": self.scores.to_dict(),
            "performance": self.performance.to_dict(),
            "validation": self.validation.to_dict(),
            "drift": self.drift and self.drift.to_dict(),
            "by": None if self.by is None else segments.to_dict(self.by),
            "risk": {name: value for name, value in vars(self.risk).items() if name not in _STATED_ONCE},
            "expected_cost": self.cost and self.cost.to_dict(),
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
            html_paragraph(
                phrases.decision(self.decision, self.problem.classes[1]),
                phrases.performance(self.performance),
                *self.warnings,
            )
            + html_paragraph(self.ball_text, phrases.bounds(self), STRESS_TEST)
            + html_paragraph(self.worst_error.describe(), self.worst_error.describe_moves())
            + html_table(rows, headings)
            + html_paragraph(*(one.summary() for one in self.drifts), reach(self.drifts, self.problem.radius))
            + ("" if self.by is None else html_table(*segments.table(self.by, len(self.by))[::-1]))
            + html_paragraph(*self.notes)
        )


def examine(
    problem: Problem,
    coef: ArrayLike,
    intercept: Any,
    decision: Decision,
    encoder: Any = None,
    errors: Sequence[float] | None = None,
    tol: float = 1e-4,
) -> Audit:
    """The audit of coefficients on a problem's rows, in its ball."""
    stopwatch = Stopwatch()
    beta, offset = problem.classifier(coef, intercept)
    with stopwatch.phase("risk curve"):
        curve = RiskCurve(problem, beta, offset, threshold=decision.threshold)
        aim = curve if decision.counts_errors else RiskCurve(problem, beta, offset, **decision.to_dict())
        risk, tipping_points = curve.bounds(problem.radius), curve.tipping_points(errors)
    with stopwatch.phase("worst cases"):
        worst_error = worst_errors(aim, checks.positive("tol", tol), encoder)
        worst_loss = worst_case(problem, beta, offset, "log_loss", tol, encoder=encoder, **decision.to_dict())
    with stopwatch.phase("scores"):
        scored = scores(curve.boundary.margins, problem.weights, y=problem.y)
    units = worst_loss.units
    encoding = _encoding_of(encoder) or Encoding(
        problem.feature_names, {}, units.offset, units.offset, units.scale
    )
    results = (
        replace(scored, ccr=accuracy(problem, curve.boundary.margins, decision)),
        risk,
        curve,
        aim,
        tipping_points,
        worst_error,
        worst_loss,
    )
    return Audit(problem, worst_loss.coef, offset, decision, encoding, *results, stopwatch.timing())


def _encoding_of(encoder: Any) -> Encoding | None:
    encoding = getattr(encoder, "encoding_", encoder)
    return encoding if isinstance(encoding, Encoding) else None


def _beside_training(result: Audit, model: SavedModel, features: Any) -> Audit:
    """The audit with what the model's summary of its training rows says of these."""
    if (reference := reference_of(model)) is None:
        return result
    problem, old = result.problem, reference.profile
    same = reference.rows == problem.n_rows
    if same:
        new = Profile.of(features, model.encoding)
        pairs = [(old.quantiles, new.quantiles), *((old.shares[key], new.shares[key]) for key in old.shares)]
        same = all(
            np.shape(one) == np.shape(other) and np.allclose(one, other, atol=0) for one, other in pairs
        )
    if same:
        return replace(result, on_training_rows=True)
    distance = reference.least_distance(features, problem.ball)
    weighted = model.schema.weights is not None or is_weighted(problem)
    drift = Drift("audit", problem.n_rows, reference.drift(features), distance, weighted)
    return replace(result, drift=drift)


def _with_costs(
    problem: Problem, subject: Subject, costs: Any, frozen: Columns, whole: bool | None, norm: Any
) -> Problem:
    """The problem with some costs changed: by the table's columns if those are known, else by feature."""
    encoding, by_name = _encoding_of(subject.encoder), costs is None or hasattr(costs, "items")
    if encoding and by_name:
        given = column_costs(costs, frozen, encoding, getattr(subject.fit, "schema", None))
        return problem.with_ball(stress_ball(problem, encoding, given, whole, norm))
    if whole is not None:
        raise InputError(
            f"{option('exact_categories')} needs a saved model or a pipeline with a TableEncoder. "
            "Give its costs by name. For other models, list the one-hot columns in categories."
        )
    if not by_name:
        problem, costs = problem.replace(costs=costs), None
    changes = {
        **dict({} if costs is None else costs),
        **dict.fromkeys([frozen] if isinstance(frozen, str) else frozen, math.inf),
    }
    if changes and problem.costs is not None:
        if problem.costs.ndim == 2:
            raise InputError("This model has a matrix of costs. To change its ball, give a whole new matrix.")
        named = keywords.positions("costs", changes, problem.feature_names)
        changes = dict(enumerate(problem.costs)) | dict(zip(named, changes.values(), strict=True))
    return problem.replace(costs=changes or None, norm=norm)


def audit(
    model: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    radius: float | None = None,
    kappa: Any = None,
    norm: float | str | None = None,
    costs: Any = None,
    frozen: Columns = (),
    categories: Any = None,
    exact_categories: bool | None = None,
    threshold: float | None = None,
    error_costs: Any = None,
    by: ArrayLike | str | int | None = None,
    sample_weight: ArrayLike | str | None = None,
    intercept: Any = None,
    positive: Any = None,
    errors: Sequence[float] | None = None,
    tol: float = 1e-4,
    **options: Any,
) -> Audit:
    """Stress-test a fitted linear classifier on labelled rows.

    Args:
        model: A scikit-learn linear classifier, or a pipeline, search or threshold classifier around one;
            a ``Solution``; bare coefficients, in order or by name; or a ``SavedModel`` or its path.
        X, y: The rows. Named columns are matched by name. A saved model also takes a path or a data frame
            with the label column as ``X``, and then ``options`` are the keywords of ``read_table``.
        radius, kappa, norm: The ball, in the units of the features that the coefficients multiply. By default
            they are those of a robust fit, and for any other model those of ``Problem``.
        costs, frozen, categories: As in ``Problem``; a frozen feature costs ``inf``. Costs by name change the
            model's own. For a saved model or a pipeline with a ``TableEncoder``, names are of columns.
        exact_categories: For those two kinds of model, whether categories change level whole, as they do by
            default. False gives the ball of a default fit, in which they move by fractions.
        threshold, error_costs: The probability above which a row is positive; or the costs of a false
            positive and of a false negative, which set it. By default they are the model's own.
        by: A column of ``X``, or a value for each row, such as its site. Each value is scored apart.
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
        require_two_classes(problem.n_classes, threshold=threshold, error_costs=error_costs)
        coef, offset = problem.classifier(subject.coef, subject.intercept)
        kappa = kappa_by_class(kappa, model.schema.label) if saved else kappa
        problem = problem.with_ball((subject.fit or problem).ball).replace(radius=radius, kappa=kappa)
        if (
            categories is not None
            and _encoding_of(subject.encoder)
            and (costs is None or hasattr(costs, "items"))
        ):
            exact_categories = False  # the caller's list takes the place of the encoder's
        problem = _with_costs(problem, subject, costs, frozen, exact_categories, norm).replace(
            categories=categories
        )
        table = subject.table if saved else X
        cells = None if by is None else segments.segment_cells(by, table, subject.labelled, problem.n_rows)
    decision = changed_decision(subject.decision, threshold, error_costs)
    result = examine(problem, coef, offset, decision, subject.encoder, errors, tol)
    if saved:
        with stopwatch.phase("drift"):
            result = _beside_training(result, model, subject.features)
    return replace(
        result,
        by=None if cells is None else segments.segment_scores(result, cells),
        timing=Timing({**stopwatch.timing(), **result.timing}),
        notes=tuple(subject.notes),
        model=model if saved else None,
        sample=subject.sample,
    )

"""The frozen result of an analysis, which the terminal, JSON and HTML reports render."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from ...core.problem import Problem
from ...core.results import RiskBounds, Solution, Timing
from ...learning.evaluation import Comparison
from ...learning.guarantees import Guarantee
from ...learning.intervals import Intervals
from ...learning.selection import Selection
from ...learning.validation import ClassValidation, Validation
from ...support.display import LISTED, Displayed, html_paragraph, html_table
from ...support.wording import UP, json_value, number
from ...tables.sample import Sample
from .. import ball_phrases, coefficients, phrases, validation_phrases
from ..auditing import Audit, examine
from ..by_column import ball_facts, signed_features, stress_ball
from ..performance import BoundCheck, Estimate, Performance, decided_rightly, effective_rows
from ..saved_model import SavedModel
from ..shift import Drift, reach
from .fitting import SolveTime
from .settings import Settings


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Displayed):
    """A classifier fitted to a table, with the evidence for it.

    Attributes:
        source: The name of the training file, or "data frame".
        sample: What was read.
        model: The encoding and the coefficients, which can predict and be saved.
        problem: The encoded sample, in the ball that was used. ``solution`` is in its units.
        risk, cost: The bounds in that ball of the error rate and, if errors have costs, of the cost per row.
        selection: The cross-validation, if it chose the radius or kappa.
        guarantee, intervals: With a confidence: the bounds for new data, and the intervals of the
            coefficients of ``solution``.
        validation: On the test rows if there are any, and else out of fold. Its ``source`` says which.
        drift: How the rows to adapt to, or else the test rows, differ from the training rows.
        test_drift: How the test rows do.
        test, comparison: The encoded test rows, and the scores of LR, RLR and DRLR on them, if there are any.
        path: Fits at other radii and the same kappa, if they were asked for and are cheap.
        solve_times: The seconds of each of the paper's problems that was solved.
        timing: Seconds per phase of the whole analysis.
        notes: What the user should know about the data and the result.
    """

    source: str
    settings: Settings
    sample: Sample
    model: SavedModel
    problem: Problem
    solution: Solution
    risk: RiskBounds
    cost: RiskBounds | None
    selection: Selection | None
    guarantee: Guarantee | None
    intervals: Intervals | None
    validation: Validation | ClassValidation
    drift: Drift | None
    test_drift: Drift | None
    test: Problem | None
    comparison: Comparison | None
    path: tuple[Solution, ...]
    solve_times: tuple[SolveTime, ...]
    timing: Timing
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        objective = number(self.solution.objective, 6, UP)
        return f"Analysis({self.source!r}, {self.problem!r}, objective={objective})"

    @property
    def beside_paper(self) -> bool:
        """Whether the times compare with the paper's: they were asked for, or Pyomo solved its model."""
        alike = self.solution.solver != "native" and self.problem.n_classes == 2
        return self.settings.solution is None and (self.settings.paper or alike)

    @property
    def radius_estimated(self) -> bool:
        """Whether the radius was left to cross-validation, which had only one candidate to score."""
        return self.settings.radius == "cv" and self.selection is not None and len(self.selection.radii) == 1

    @cached_property
    def audit(self) -> Audit:
        """The stress test of the fit on its training rows, with whole categories. Computed on first use."""
        model = self.model
        problem = self.problem.with_ball(stress_ball(self.problem, model.encoding, {}))
        result = examine(problem, model.coef, model.intercept, model.decision, model.encoding)
        return replace(result, model=model, sample=self.sample, on_training_rows=True)

    @property
    def drifts(self) -> list[Drift]:
        """One for each table of new rows. The test rows may be those that the fit was adapted to."""
        found = filter(None, [self.test_drift, self.drift])
        return list({(one.rows, one.distance): one for one in found}.values())

    @property
    def validation_basis(self) -> str:
        unseen = self.drift and self.drift.unadapted and self.test is None
        return validation_phrases.basis(self.validation, self.selection is not None) + (
            " They are not for the new rows, which have drifted." * bool(unseen)
        )

    def coefficient_table(self, limit: int) -> tuple[list[str], list[list[str]]]:
        digits, model = coefficients.digits_for(self.solution.gap), self.model
        return coefficients.table(self.problem, model.encoding, model.coef, limit, digits, self.intervals)

    @property
    def ball_text(self) -> str:
        return ball_phrases.described(self.problem, self.model.encoding, self.model.coef)

    @cached_property
    def performance(self) -> Performance:
        """The error rate on the training rows, with its baseline and each class's recall."""
        return Performance.of(
            self.problem,
            self.problem.margins(self.solution.coef, self.solution.intercept),
            self.model.decision,
        )

    @cached_property
    def test_performance(self) -> Performance | None:
        """The same on the test rows, if there are any."""
        if self.test is None or self.comparison is None:
            return None
        return Performance.of(self.test, self.comparison.margins["DRLR"], self.model.decision)

    @cached_property
    def bound_checks(self) -> tuple[BoundCheck, ...]:
        """The test rows' error rate and log-loss against the ball's bounds and the calibrated ones."""
        test, bounds = self.test, self.guarantee
        if test is None or self.comparison is None:
            return ()
        # Test rows from the training rows' source depend on each other as much as the training rows do.
        dependence = max(effective_rows(self.problem.weights) / bounds.effective_rows, 1) if bounds else 1
        margins = self.comparison.margins["DRLR"]
        error = Estimate.of_rate(
            ~decided_rightly(test, margins, self.model.decision), test.weights, dependence
        )
        loss = Estimate.of_mean(test.loss(margins), test.weights, dependence)
        checks = [
            BoundCheck.of("ball", "error", self.risk.best, self.risk.worst, error),
            BoundCheck.of("ball", "log_loss", 0.0, self.solution.objective, loss),
        ]
        if bounds:
            checks += [
                BoundCheck.of("guarantee", "error", bounds.min_risk, bounds.max_risk, error),
                BoundCheck.of("guarantee", "log_loss", 0.0, bounds.max_loss, loss),
            ]
        return tuple(checks)

    def remarks(self, bound: str, measure: str | None = None) -> list[str]:
        """A remark on each bound of the "ball" or the "guarantee" that the test rows are outside of."""
        return [
            phrases.bound_remark(check, self)
            for check in self.bound_checks
            if check.bound == bound and measure in (None, check.measure) and check.verdict != "holds"
        ]

    @property
    def training_warnings(self) -> list[str]:
        return phrases.class_warnings(self.performance, "training row")

    @property
    def test_warnings(self) -> list[str]:
        return phrases.class_warnings(self.test_performance, "test row") if self.test_performance else []

    @property
    def warnings(self) -> list[str]:
        """What the headline figures hide: missed classes, and bounds that the test rows break."""
        broken = (
            phrases.bound_remark(check, self) for check in self.bound_checks if check.verdict == "broken"
        )
        return [*self.training_warnings, *self.test_warnings, *broken]

    def to_dict(self) -> dict[str, Any]:
        """The analysis as strict JSON values, as the solve command prints it."""
        fit = self.solution.to_dict()
        del fit["coef"], fit["model_objective"], fit["model_bound"]
        slopes, intercept = self.model.encoding.in_file_units(self.model.coef, self.model.intercept)
        odds = self.model.coefficients["odds_ratio"].to_numpy().reshape(self.model.coef.shape).T
        contrasts = coefficients.Contrasts.of(self.problem, self.model.encoding)
        optional = {
            "validation": self.validation,
            "drift": self.drift,
            "test_drift": self.test_drift,
            "expected_cost": self.cost,
            "performance": self.performance,
            "selection": self.selection,
            "guarantee": self.guarantee,
            "test": self.comparison,
            "test_performance": self.test_performance,
        }
        return {
            "rows": self.problem.n_rows,
            "features": self.problem.n_features,
            "classes": list(self.sample.classes),
            "data": {"source": self.source, **self.sample.to_dict()},
            "scale": self.settings.scale,
            "fit_intercept": self.problem.fit_intercept,
            "seed": self.settings.seed,
            **fit,
            **ball_facts(self.problem, self.model.encoding),
            **signed_features(self.problem),
            **self.model.decision.to_dict(),
            "intercept": intercept,
            "coefficients": slopes,
            "odds_ratios": dict(zip(slopes, map(json_value, odds), strict=True)),
            "contrasts": contrasts.to_dict(self.model.coef),
            "intervals": self.intervals and contrasts.with_intervals(self.intervals),
            "risk": self.risk.to_dict(),
            **{name: part and part.to_dict() for name, part in optional.items()},
            "bound_checks": [asdict(check) for check in self.bound_checks],
            "solve_times": [
                asdict(timed) | {"paper_seconds": timed.paper_seconds if self.beside_paper else None}
                for timed in self.solve_times
            ],
            "timing": dict(self.timing),
            "notes": [*self.notes, *self.warnings],
        }

    def _html(self) -> str:
        model, problem, rest = self.model, self.problem, self.model.coef.size - LISTED
        headings, largest = self.coefficient_table(LISTED)
        training = [phrases.performance(self.performance, "the training rows"), *self.training_warnings]
        test = [phrases.performance(self.test_performance, "the test rows")] if self.test_performance else []
        parts = [
            (self.validation, self.test or problem, [self.validation_basis]),
            (self.solution, problem, self.remarks("ball", "log_loss")),
            (self.risk, problem, [*training, *self.remarks("ball", "error")]),
            (self.cost, problem, [phrases.constant_cost(self.performance)]),
            (self.guarantee, problem, self.remarks("guarantee")),
            (self.comparison, self.test, [*test, *self.test_warnings]),
        ]
        return (
            html_paragraph(f"Read {self.sample.summary()}.", *self.notes, phrases.kappa_remark(self))
            + html_paragraph(self.ball_text, phrases.decision(model.decision, model.classes[1]))
            + html_paragraph(*(one.summary() for one in self.drifts), reach(self.drifts, problem.radius))
            + html_table(largest, headings)
            + html_paragraph(f"And {rest:,} more, in model.coefficients." if rest > 0 else "")
            + "".join(
                part._repr_html_() + html_paragraph(phrases.weights_remark(rows), *remarks)
                for part, rows, remarks in parts
                if part is not None and rows is not None
            )
        )

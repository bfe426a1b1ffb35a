"""The frozen result of an analysis, which the terminal, JSON and HTML reports render."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...core.problem import Problem
from ...core.results import RiskBounds, Solution, Timing, json_number
from ...learning.evaluation import Comparison
from ...learning.guarantees import Guarantee
from ...learning.selection import Selection
from ...support.display import LISTED, Displayed, html_paragraph, html_table
from ...tables.sample import Sample
from ..coefficients import HEADINGS, coefficient_rows, effects
from ..saved_model import SavedModel
from .settings import Settings


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Displayed):
    """A classifier fitted to a table, with the evidence for it.

    Attributes:
        source: The name of the training file, or "data frame".
        sample: What was read.
        model: The encoding and the coefficients, which can predict and be saved.
        problem: The encoded sample, in the ball that was used. ``solution`` is in its units.
        selection: The cross-validation, if it chose the radius or kappa.
        guarantee: The calibrated bounds, if a confidence was given.
        test, comparison: The encoded test rows, and the scores of LR, RLR and DRLR on them, if there are any.
        path: Fits at other radii and the same kappa, if they were asked for and are cheap.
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
    selection: Selection | None
    guarantee: Guarantee | None
    test: Problem | None
    comparison: Comparison | None
    path: tuple[Solution, ...]
    timing: Timing
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Analysis({self.source!r}, {self.problem!r}, objective={self.solution.objective:.6g})"

    def to_dict(self) -> dict[str, Any]:
        """The analysis as strict JSON values, as ``solve --json`` prints it."""
        fit = self.solution.to_dict()
        del fit["coef"], fit["model_objective"]
        coefficients, intercept = self.model.encoding.in_file_units(self.model.coef, self.model.intercept)
        odds = self.model.coefficients["odds_ratio"].tolist()
        optional = {"selection": self.selection, "guarantee": self.guarantee, "test": self.comparison}
        return {
            "rows": self.problem.n_rows,
            "features": self.problem.n_features,
            "classes": list(self.sample.classes),
            "data": {"source": self.source, **self.sample.to_dict()},
            "scale": self.settings.scale,
            "fit_intercept": self.problem.fit_intercept,
            "seed": self.settings.seed,
            **fit,
            "intercept": intercept,
            "coefficients": coefficients,
            "odds_ratios": dict(zip(coefficients, map(json_number, odds), strict=True)),
            "risk": self.risk.to_dict(),
            **{name: part and part.to_dict() for name, part in optional.items()},
            "timing": dict(self.timing),
            "notes": list(self.notes),
        }

    def _html(self) -> str:
        model, rest = self.model, self.problem.n_features - LISTED
        largest = coefficient_rows(model.encoding, model.coef, effects(self.problem, model.coef), LISTED)
        parts = self.solution, self.risk, self.guarantee, self.comparison
        return (
            html_paragraph(f"Read {self.sample.summary()}.", *self.notes)
            + html_table(largest, HEADINGS)
            + html_paragraph(f"And {rest:,} more, in model.coefficients." if rest > 0 else "")
            + "".join(part._repr_html_() for part in parts if part is not None)
        )

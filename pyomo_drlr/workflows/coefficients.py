"""The table of coefficients that the terminal, the HTML report and the notebook share."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import Indices, Vector
from ..core.problem import Problem
from ..learning.candidates import column_spreads
from ..support.wording import DOWN, UP, json_value, number, rounded
from ..tables.encoding.mapping import Encoding, is_sparse
from .phrases import weighted

if TYPE_CHECKING:
    from ..learning.intervals import Intervals

DIGITS = 4
# Even at a gap of 1e-10, a coefficient times its standard deviation can be 1e-5 off.
FINEST_PLACE = 4
KEY = (
    "A coefficient is per unit. An odds ratio is for the step beside it, or against another category, "
    "whose own coefficient is taken off first."
)
_ROWS_SEEN = 200  # enough to tell a column of whole numbers
CLASS_KEY = (
    "A coefficient is per unit, and an odds ratio is for the change beside it. Only differences between "
    "classes count: the odds of one class against another are multiplied by the ratio of their odds ratios."
)
_LARGEST_EXPONENT = 700  # exp overflows soon after


@dataclass(frozen=True, eq=False)
class Contrasts:
    """The change that each feature's odds ratio is for.

    Attributes:
        steps: In the file's units: a round number near the standard deviation, or 1 for a category.
        references: For a category, the level that it is compared with; else None.
        against: The feature of that level, or -1 if it has none.
    """

    encoding: Encoding
    steps: Vector
    references: list[str | None]
    against: Indices

    @classmethod
    def of(cls, problem: Problem, encoding: Encoding) -> Contrasts:
        """A category of several levels is compared with its commonest."""
        spreads = column_spreads(problem, centred=True) * encoding.scale
        spreads = np.where(spreads > 0, spreads, 1.0)
        decades, rounds = 10.0 ** np.floor(np.log10(spreads)), np.array([1, 2, 5, 10])
        steps = decades * rounds[np.searchsorted(np.sqrt(rounds[1:] * rounds[:-1]), spreads / decades)]
        steps[_whole_numbers(problem, encoding) & (steps < 1)] = 1.0
        references: list[str | None] = [None] * len(steps)
        against = np.full(len(steps), -1)
        for name, span in encoding.one_hot_blocks.items():
            groups, commonest = encoding.levels[name].groups if name in encoding.levels else ["a value"], 0
            if len(span) > 1:
                commonest = int(np.argmax(encoding.fill[span]))
                against[span] = span[commonest]
            steps[span], references[span.start : span.stop] = 1.0, [groups[commonest]] * len(span)
        return cls(encoding, steps, references, against)

    def _differences(self, coef: Any) -> Any:
        slopes = coef / self.encoding.scale
        return slopes - np.where(self.against >= 0, slopes[..., self.against], 0.0)

    def log_odds(self, coef: Vector) -> Vector:
        return self._differences(coef) * self.steps

    def effects(self, problem: Problem, coef: Vector) -> Vector:
        """As ``effects``, but a level counts from its reference level."""
        return effects(problem, self._differences(coef) * self.encoding.scale)

    def ends(self, intervals: Intervals) -> Any:
        """The low and the high end of each ``log_odds``."""
        apart = intervals.ends(self._differences)
        alone = np.array([intervals.low, intervals.high]) / self.encoding.scale
        return np.where(self.against >= 0, apart, alone) * self.steps

    def text(self, j: int) -> str:
        if self.references[j] is None:
            return f"+{number(self.steps[j])}"
        return "reference" if self.against[j] == j else f"vs {self.references[j]}"

    def to_dict(self, coef: Vector) -> dict[str, Any]:
        """By feature, as strict JSON values."""
        found = zip(_exp(self.log_odds(coef).T), self.steps.tolist(), self.references, strict=True)
        return {
            name: {"odds_ratio": ratio, "step": rounded(step, 1), "reference": reference}
            for name, (ratio, step, reference) in zip(self.encoding.feature_names, found, strict=True)
        }

    def with_intervals(self, intervals: Intervals) -> dict[str, Any]:
        """The intervals in the file's units, each with that of its odds ratio, as strict JSON values."""
        facts, contrasts = intervals.to_dict(), self.to_dict(intervals.coef).values()
        parts = facts["coefficients"], self.encoding.scale.tolist(), contrasts, _exp(self.ends(intervals).T)
        for line, scale, contrast, (low, high) in zip(*parts, strict=True):
            line |= {key: line[key] / scale for key in ("coef", "low", "high")}
            line |= contrast | {"odds_ratio_low": low, "odds_ratio_high": high}
        return facts


def _exp(log_odds: Any) -> Any:
    with np.errstate(over="ignore"):
        return json_value(np.exp(log_odds))


def _whole_numbers(problem: Problem, encoding: Encoding) -> Any:
    """Which features hold only whole numbers in the file, judged by rows spread over the table."""
    rows = problem.X[:: max(problem.n_rows // _ROWS_SEEN, 1)]
    if is_sparse(rows):  # its zeros are whole
        cells = rows.tocoo()
        columns, values = cells.col, cells.data
    else:
        columns, values = np.tile(np.arange(rows.shape[1]), len(rows)), rows.ravel()
    values = values * encoding.scale[columns] + encoding.center[columns]
    nearest = values.round()
    whole = np.abs(values - nearest) <= 1e-9 * encoding.scale[columns]
    whole |= np.isclose(values, encoding.fill[columns], atol=0)  # a gap
    return np.bincount(columns, ~whole, problem.n_features) == 0


def digits_for(gap: float | None) -> int:
    """The significant digits to print of a fit with this gap: all at 1e-6, and one fewer per factor of 10.

    The relative error of the larger coefficients is typically up to a few hundred times the gap.
    """
    return min(max(math.floor(-math.log10(gap)) - 2, 1), DIGITS) if gap and gap > 0 else DIGITS


def significant(value: float, digits: int = DIGITS) -> str:
    """A number that shows no more than these digits, however large it is."""
    return number(rounded(value, digits), digits)


def odds_ratio(coefficient: float, digits: int = DIGITS) -> str:
    """exp(coefficient), as precise as the coefficient: more digits near 1, and fewer far from it."""
    size = abs(coefficient)
    if size > _LARGEST_EXPONENT:
        return f"e^{significant(coefficient, digits)}"
    magnitude = math.floor(math.log10(size)) if size > 1e-9 else 0
    return significant(math.exp(coefficient), max(digits - magnitude - (magnitude < 0), 1))


def effects(problem: Problem, coef: Vector) -> Vector:
    """Each coefficient times its feature's standard deviation. These compare, whatever the units."""
    return coef * column_spreads(problem, centred=True)


def influences(effect: Vector) -> Vector:
    """For each feature, the most that its ``effects`` change the log-odds between two classes."""
    return np.abs(effect) if effect.ndim == 1 else np.ptp(effect, axis=0)


def intercepts(encoding: Encoding, coef: Vector, intercept: Any, digits: int) -> list[str]:
    """The intercept in the file's units, or that of each of more than two classes."""
    values = np.ravel(encoding.in_file_units(coef, intercept)[1]).tolist()
    return [significant(value, digits) for value in values]


def _odds_range(low: float, high: float) -> str:
    ends = np.exp(np.clip([low, high], -_LARGEST_EXPONENT, _LARGEST_EXPONENT))
    return f"{number(ends[0], 3, DOWN)} to {number(ends[1], 3, UP)}"


def table(
    problem: Problem,
    encoding: Encoding,
    coef: Vector,
    limit: int,
    digits: int = DIGITS,
    intervals: Intervals | None = None,
) -> tuple[list[str], list[list[str]]]:
    """The headings and rows of the most influential features, in the file's units. Those at 0 come last.

    With more than two classes, a row is for one feature and one class, which has the second column.
    """
    contrasts = Contrasts.of(problem, encoding)
    effect, own = contrasts.effects(problem, coef), effects(problem, coef)
    log_odds, ends = contrasts.log_odds(coef), contrasts.ends(intervals) if intervals else None
    rows = []
    for rank in np.lexsort((coef.ravel() == 0, -np.abs(effect).ravel()))[:limit]:
        at: Any = np.unravel_index(rank, coef.shape)
        j, label = int(at[-1]), [str(problem.classes[k]) for k in at[:-1]]
        known = min(digits, max(math.floor(math.log10(abs(own[at]) or 1)) + 1 + FINEST_PLACE, 1))
        ratio = [odds_ratio(log_odds[at], min(known, 3)), contrasts.text(j)]
        if ends is not None:
            ratio.append("" if contrasts.against[j] == j else _odds_range(*ends[:, j]))
        slope, size = significant(coef[at] / encoding.scale[j], known), significant(effect[at], min(known, 3))
        rows.append([encoding.feature_names[j], *label, slope, *ratio, size])
    interval = [f"{100 * intervals.confidence:g}% interval"] if intervals else []
    per_spread = f"Per {weighted('std. dev.', problem)}"
    return [
        "Feature",
        *["Class"] * (coef.ndim - 1),
        "Coefficient",
        "Odds ratio",
        "For",
        *interval,
        per_spread,
    ], rows

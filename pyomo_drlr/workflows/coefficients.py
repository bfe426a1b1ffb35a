"""The table of coefficients that the terminal, the HTML report and the notebook share."""

from __future__ import annotations

import math

import numpy as np

from ..core.arrays import Vector
from ..core.problem import Problem
from ..learning.candidates import column_spreads
from ..support.wording import number, rounded
from ..tables.encoding.mapping import Encoding
from .phrases import weighted

DIGITS = 4
# Even at a gap of 1e-10, a coefficient times its standard deviation can be 1e-5 off.
FINEST_PLACE = 4
CATEGORY_REMARK = (
    "For a column with more than two categories, divide one category's odds ratio by another's to compare "
    "the two."
)
_LARGEST_EXPONENT = 700  # exp overflows soon after


def headings(problem: Problem) -> list[str]:
    return ["Feature", "Coefficient", "Odds ratio", f"Per {weighted('std. dev.', problem)}"]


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


def coefficient_rows(
    encoding: Encoding, coef: Vector, effect: Vector, limit: int, digits: int = DIGITS
) -> list[list[str]]:
    """The most influential features, in the file's units. Coefficients of 0 come last."""
    ranks = np.lexsort((coef == 0, -np.abs(effect)))[:limit]
    slopes = encoding.coefficient_table(coef)["coefficient"].iloc[ranks]
    rows = []
    for (name, slope), size in zip(slopes.items(), effect[ranks], strict=True):
        known = min(digits, max(math.floor(math.log10(abs(size) or 1)) + 1 + FINEST_PLACE, 1))
        rows.append(
            [str(name), significant(slope, known), odds_ratio(slope, known), significant(size, min(known, 3))]
        )
    return rows

"""The table of coefficients that the terminal, the page and the notebook share."""

from __future__ import annotations

import numpy as np

from ..core.arrays import Vector
from ..core.problem import Problem
from ..learning.candidates import column_spreads
from ..support.wording import number
from ..tables.encoding.mapping import Encoding
from .phrases import odds_ratio

HEADINGS = ["Feature", "Coefficient", "Odds ratio", "Per std. dev."]


def effects(problem: Problem, coef: Vector) -> Vector:
    """Each coefficient times its feature's standard deviation. These compare, whatever the units."""
    return coef * column_spreads(problem, centred=True)


def coefficient_rows(encoding: Encoding, coef: Vector, effect: Vector, limit: int) -> list[list[str]]:
    """The most influential features, in the file's units. Coefficients of 0 come last."""
    ranks = np.lexsort((coef == 0, -np.abs(effect)))[:limit]
    slopes = encoding.coefficient_table(coef)["coefficient"].iloc[ranks]
    return [
        [str(name), number(slope, 4), odds_ratio(slope), number(size)]
        for (name, slope), size in zip(slopes.items(), effect[ranks], strict=True)
    ]

"""The Wasserstein ball: what the adversary may change, and at what cost."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..support import checks
from .arrays import Vector

_DUAL_ORDER = {1: math.inf, 2: 2, math.inf: 1}


def vector_norm(vector: Vector, order: float) -> float:
    """The 1-, 2- or inf-norm. Unlike ``np.linalg.norm`` it neither overflows nor underflows in squares."""
    sizes = np.abs(vector)
    if order == 1:
        return float(sizes.sum())
    largest = float(sizes.max(initial=0.0))
    if order == 2 and 0.0 < largest < math.inf:
        sizes /= largest
        return largest * math.sqrt(sizes @ sizes)
    return largest


@dataclass(frozen=True, init=False)
class Ball:
    """The distributions that a sample can be turned into at a mean cost of at most ``radius``.

    Moving a row's features costs the ``norm`` of the move, and flipping its label costs ``kappa``.
    """

    radius: float
    kappa: float
    norm: float

    def __init__(self, radius: Any, kappa: Any, norm: Any) -> None:
        radius = checks.non_negative("radius", radius)
        kappa = checks.in_range("kappa", kappa, lambda cost: cost > 0, "positive (inf forbids label flips)")
        norm = checks.in_range("norm", norm, _DUAL_ORDER.__contains__, "1, 2 or inf")
        vars(self).update(radius=radius, kappa=kappa, norm=norm if norm == math.inf else int(norm))

    def replace(self, **changes: Any) -> Ball:
        """The same ball with other values for some fields. None keeps a field as it is."""
        given = {name: value for name, value in changes.items() if value is not None}
        return dataclasses.replace(self, **given) if given else self

    @property
    def allows_flips(self) -> bool:
        return self.radius > 0 and self.kappa < math.inf

    @property
    def equation(self) -> str:
        """The paper's number for the training problem in this ball."""
        return "(7)" if self.allows_flips else "(3)" if self.radius > 0 else "(2)"

    @property
    def dual_order(self) -> float:
        """The order of the norm that bounds the coefficients."""
        return _DUAL_ORDER[self.norm]

    def length(self, move: Vector) -> float:
        """What it costs to move a row's features by this vector."""
        return vector_norm(move, self.norm)

    def dual_norm(self, coef: Vector) -> float:
        """The most that a score can change per unit of distance that its row moves."""
        return vector_norm(coef, self.dual_order)

    def steepest_direction(self, coef: Vector) -> Vector:
        """The move of length 1 that raises the score by the dual norm of the coefficients."""
        if self.norm == math.inf or not coef.any():
            return np.sign(coef)
        if self.norm == 2:
            return coef / self.dual_norm(coef)
        direction, largest = np.zeros_like(coef), int(np.abs(coef).argmax())
        direction[largest] = np.sign(coef[largest])
        return direction


class InBall:
    """Gives the fields of ``self.ball`` as attributes of a problem or a result."""

    ball: Ball

    @property
    def radius(self) -> float:
        return self.ball.radius

    @property
    def kappa(self) -> float:
        return self.ball.kappa

    @property
    def norm(self) -> float:
        return self.ball.norm

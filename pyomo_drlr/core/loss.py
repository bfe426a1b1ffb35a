"""The loss of a row as a function of its margin m = y (<beta, x> + b)."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arrays import Vector

_SMALLEST = float(np.finfo(np.float64).tiny)


class LogLoss:
    """l(m) = log(1 + exp(-m)). Its dual variable p = -l'(m) is the probability given to the wrong label.

    Attributes:
        smooth: Whether the loss has a smooth part, which is then the loss itself.
        pieces: The worst loss of a row is that part plus the largest of 0 and these linear pieces. Each is
            (offset, slope in the margin, whether it pays lambda kappa for a flipped label).
        flip_value: What a unit of q adds to the dual's value.
    """

    name = "log"
    smooth = True
    pieces = ((0.0, 1.0, True),)
    flip_value = 0.0

    def __call__(self, margins: Vector) -> Vector:
        """Free of overflow, and several times faster than ``np.logaddexp``."""
        return np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0.0)

    def flip_gain(self, margins: Any) -> Any:
        """l(-m) - l(m), what flipping the label adds to the loss. It takes arrays and Pyomo variables."""
        return margins

    def multiplier(self, losses: Vector) -> Vector:
        """p = -l'(m) = 1 / (1 + exp(m)), from the values l(m), which a caller has at hand."""
        return -np.expm1(-losses)

    def curvature(self, p: Vector) -> Vector:
        """l''(m), from the multipliers."""
        return p * (1.0 - p)

    def dual_value(self, p: Vector, q: Vector | float = 0.0) -> Vector:
        """The binary entropy H(p), which is the conjugate -l*(-p): l(m) >= H(p) - p m for p in [0, 1]."""
        return -(p * np.log(np.maximum(p, _SMALLEST)) + (1.0 - p) * np.log1p(-np.minimum(p, 1.0 - 2.0**-53)))

    def largest_share(self, p: Vector, q: Vector) -> float:
        """The number that must be at most 1 for these to be dual variables."""
        return float(max(p.max(), q.max()))

    def stationarity(self, p: Vector, q: Vector, margins: Vector, losses: Vector) -> Vector:
        """How far each p is from the loss's slope."""
        return np.abs(p - self.multiplier(losses))

    def best_constant(self, share: float) -> float:
        """The score with the least mean loss when this share of the labels, at least half, is positive."""
        return float(np.log(share) - np.log1p(-share))

    def constant_multipliers(
        self, share: float, flipped: float
    ) -> tuple[tuple[float, float], tuple[float, float]]:
        """(p, q) at that score for a positive row, with this share ``flipped``, and for a negative one."""
        return (1 - share, flipped), (share, 0.0)

    def expression(self, margin: Any, functions: Any) -> Any:
        """l(m) for a modelling language, whose ``sqrt``, ``exp`` and ``log`` are in ``functions``.

        The plain formula overflows on raw data. Any shift is exact; this one is smooth, and above 0 and -m.
        """
        shift = (functions.sqrt(margin**2 + 1) - margin) / 2
        return shift + functions.log(functions.exp(-shift) + functions.exp(-margin - shift))


class HingeLoss:
    """l(m) = max(0, 1 - m), the loss of the support vector machine. The methods are those of ``LogLoss``."""

    name = "hinge"
    smooth = False
    pieces = ((1.0, -1.0, False), (1.0, 1.0, True))
    flip_value = 1.0

    def __call__(self, margins: Vector) -> Vector:
        return np.maximum(1.0 - margins, 0.0)

    def flip_gain(self, margins: Vector) -> Vector:
        return margins + np.clip(margins, -1.0, 1.0)

    def dual_value(self, p: Vector, q: Vector | float = 0.0) -> Vector:
        return p + q

    def largest_share(self, p: Vector, q: Vector) -> float:
        return float((p + q).max())

    def stationarity(self, p: Vector, q: Vector, margins: Vector, losses: Vector) -> Vector:
        return p * np.maximum(margins - 1.0, 0.0) + np.abs(1.0 - p - q) * losses

    def best_constant(self, share: float) -> float:
        return float(share > 0.5)

    def constant_multipliers(
        self, share: float, flipped: float
    ) -> tuple[tuple[float, float], tuple[float, float]]:
        return ((1 - flipped) * (1 - share) / share, flipped), (1.0, 0.0)


Loss = LogLoss | HingeLoss
log_loss = LogLoss()
LOSSES: dict[str, Loss] = {loss.name: loss for loss in (log_loss, HingeLoss())}

"""The loss of a row as a function of its margin m = y (<beta, x> + b)."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arrays import Vector

_SMALLEST = float(np.finfo(np.float64).tiny)


class LogLoss:
    """l(m) = log(1 + exp(-m)). Its dual variable p = -l'(m) is the probability given to the wrong label."""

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

    def dual_value(self, p: Vector) -> Vector:
        """The binary entropy H(p), which is the conjugate -l*(-p): l(m) >= H(p) - p m for p in [0, 1]."""
        return -(p * np.log(np.maximum(p, _SMALLEST)) + (1.0 - p) * np.log1p(-np.minimum(p, 1.0 - 2.0**-53)))

    def best_constant(self, share: float) -> float:
        """The score with the least mean loss when this share of the labels is positive."""
        return float(np.log(share) - np.log1p(-share))

    def expression(self, margin: Any, functions: Any) -> Any:
        """l(m) for a modelling language, whose ``sqrt``, ``exp`` and ``log`` are in ``functions``.

        The plain formula overflows on raw data. Any shift is exact; this one is smooth, and above 0 and -m.
        """
        shift = (functions.sqrt(margin**2 + 1) - margin) / 2
        return shift + functions.log(functions.exp(-shift) + functions.exp(-margin - shift))


log_loss = LogLoss()

"""The loss of a row as a function of its margin m = y (<beta, x> + b)."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from .arrays import Vector

_SMALLEST = float(np.finfo(np.float64).tiny)
_LARGEST_SHARE = 1.0 - 2.0**-53


class Loss(ABC):
    """A convex loss that falls with the margin, at a slope of at most 1.

    A row's worst loss under a flip of its label is a smooth part plus the largest of 0 and some linear
    pieces. In the dual, p belongs to the row's own label and q to the flipped one.

    Attributes:
        smooth: Whether there is a smooth part, which is then the loss itself.
        pieces: Each is (offset, slope in the margin, whether it pays lambda kappa for a flipped label).
        flip_value: What a unit of q adds to the dual's value.
    """

    name: ClassVar[str]
    smooth: ClassVar[bool]
    pieces: ClassVar[tuple[tuple[float, float, bool], ...]]
    flip_value: ClassVar[float]

    @abstractmethod
    def __call__(self, margins: Vector) -> Vector:
        """l(m)."""

    @abstractmethod
    def flip_gain(self, margins: Any) -> Any:
        """l(-m) - l(m), what flipping the label adds to the loss."""

    @abstractmethod
    def dual_value(self, p: Vector, q: Vector | float = 0.0) -> Vector:
        """A row's term of the dual's objective, from the loss's conjugate."""

    @abstractmethod
    def largest_share(self, p: Vector, q: Vector) -> float:
        """The number that must be at most 1 for these to be dual variables."""

    @abstractmethod
    def stationarity(self, p: Vector, q: Vector, margins: Vector, losses: Vector) -> Vector:
        """How far each p is from minus the loss's slope."""

    @abstractmethod
    def best_constant(self, share: float) -> float:
        """The score with the least mean loss when this share of the labels, at least half, is positive."""

    @abstractmethod
    def constant_multipliers(self, share: float, flipped: float) -> list[tuple[float, float]]:
        """(p, q) at that score for a positive row, with this share ``flipped``, and for a negative one."""

    def multiplier(self, losses: Vector) -> Vector:
        """Minus the slope of the smooth part, from the values l(m), which a caller has at hand."""
        return np.zeros_like(losses)

    def curvature(self, p: Vector) -> Vector:
        """The second derivative of the smooth part, from the multipliers."""
        return np.zeros_like(p)

    def expression(self, margin: Any, functions: Any) -> Any:
        """The smooth part for a modelling language, whose ``functions`` are sqrt, exp and log."""
        return 0.0


class LogLoss(Loss):
    """l(m) = log(1 + exp(-m)). Here p = 1 / (1 + exp(m)) is the probability given to the wrong label."""

    name, smooth, pieces, flip_value = "log", True, ((0.0, 1.0, True),), 0.0

    def __call__(self, margins: Vector) -> Vector:
        """Free of overflow, and several times faster than ``np.logaddexp``."""
        return np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0.0)

    def flip_gain(self, margins: Any) -> Any:
        return margins

    def dual_value(self, p: Vector, q: Vector | float = 0.0) -> Vector:
        """The binary entropy H(p): l(m) >= H(p) - p m for p in [0, 1]."""
        return -(p * np.log(np.maximum(p, _SMALLEST)) + (1.0 - p) * np.log1p(-np.minimum(p, _LARGEST_SHARE)))

    def largest_share(self, p: Vector, q: Vector) -> float:
        return float(max(p.max(), q.max()))

    def stationarity(self, p: Vector, q: Vector, margins: Vector, losses: Vector) -> Vector:
        return np.abs(p - self.multiplier(losses))

    def best_constant(self, share: float) -> float:
        return float(np.log(share) - np.log1p(-share))

    def constant_multipliers(self, share: float, flipped: float) -> list[tuple[float, float]]:
        return [(1 - share, flipped), (share, 0.0)]

    def multiplier(self, losses: Vector) -> Vector:
        return -np.expm1(-losses)

    def curvature(self, p: Vector) -> Vector:
        return p * (1.0 - p)

    def expression(self, margin: Any, functions: Any) -> Any:
        """The plain formula overflows on raw data. Any shift is exact; this one is above 0 and -m."""
        shift = (functions.sqrt(margin**2 + 1) - margin) / 2
        return shift + functions.log(functions.exp(-shift) + functions.exp(-margin - shift))


class HingeLoss(Loss):
    """l(m) = max(0, 1 - m), the loss of the support vector machine."""

    name, smooth, pieces, flip_value = "hinge", False, ((1.0, -1.0, False), (1.0, 1.0, True)), 1.0

    def __call__(self, margins: Vector) -> Vector:
        return np.maximum(1.0 - margins, 0.0)

    def flip_gain(self, margins: Any) -> Any:
        return margins + np.clip(margins, -1.0, 1.0)

    def dual_value(self, p: Vector, q: Vector | float = 0.0) -> Vector:
        return p + q

    def largest_share(self, p: Vector, q: Vector) -> float:
        return float((p + q).max())

    def stationarity(self, p: Vector, q: Vector, margins: Vector, losses: Vector) -> Vector:
        return p * np.maximum(margins - 1.0, 0.0) + np.abs(1.0 - p - q) * losses

    def best_constant(self, share: float) -> float:
        return float(share > 0.5)

    def constant_multipliers(self, share: float, flipped: float) -> list[tuple[float, float]]:
        return [((1 - flipped) * (1 - share) / share, flipped), (1.0, 0.0)]


class SoftmaxLoss(LogLoss):
    """The log-loss for K > 2 classes. A row has a margin z_y - z_k against each class, 0 for its own.

    Margins, p and q have the classes along their last axis. The entries of p and q for the own class are 0.
    """

    def __call__(self, margins: Vector) -> Vector:
        lowest = margins.min(axis=-1, keepdims=True)
        return np.log(np.exp(lowest - margins).sum(axis=-1)) - lowest[..., 0]

    def dual_value(self, p: Vector, q: Vector | float = 0.0) -> Vector:
        own = np.maximum(1.0 - p.sum(axis=-1), _SMALLEST)
        return -(p * np.log(np.maximum(p, _SMALLEST))).sum(axis=-1) - own * np.log(own)

    def largest_share(self, p: Vector, q: Vector) -> float:
        return float(max(p.sum(axis=-1).max(), q.sum(axis=-1).max())) * (1 + p.shape[-1] * 2.0**-52)

    def stationarity(self, p: Vector, q: Vector, margins: Vector, losses: Vector) -> Vector:
        differences = np.abs(p - np.exp(-margins - losses[:, None]))
        return np.abs(differences.sum(axis=-1) - np.exp(-losses))  # without the own class's entry


log_loss, softmax_loss = LogLoss(), SoftmaxLoss()
LOSSES: dict[str, Loss] = {loss.name: loss for loss in (log_loss, HingeLoss())}

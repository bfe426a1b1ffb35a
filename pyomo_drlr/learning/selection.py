"""The result of cross-validation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Vector
from ..core.ball import Ball
from ..support.display import Displayed, html_table
from ..support.wording import json_value
from .strays import Stray


@dataclass(frozen=True, eq=False)
class Selection(Displayed):
    """The choice of cross-validation, and the scores behind it. A higher score is better.

    Attributes:
        radii, kappas: The candidates that were tried, largest first. If a kappa differs by class, each is a
            matrix from class to class. ``kappa_texts`` has them in words.
        fold_scores: Shape (folds, kappas, radii).
        scores: Shape (kappas, radii): the mean over the folds, each counting by the weight that it holds out.
        best: The choice's position in ``scores``.
        best_radii: The radius that would be chosen at each kappa.
        error: The choice's error rate on the rows held out. Having been chosen on them, it is a little low.
        rows: How many rows took part, which on tall data is fewer than were given.
        strays: The extreme cells, each with ``row``, ``column`` and ``value``. They had no say in the choice.
    """

    radii: Vector
    kappas: Vector
    norm: float
    scoring: str
    fold_scores: Vector
    scores: Vector
    best: tuple[int, int]
    best_radii: Vector
    error: float
    rows: int
    strays: tuple[Stray, ...] = ()

    @property
    def radius(self) -> float:
        return float(self.radii[self.best[1]])

    @property
    def kappa(self) -> Any:
        return self._balls[self.best[0]].kappa

    @property
    def kappa_texts(self) -> list[str]:
        return [ball.kappa_text for ball in self._balls]

    @property
    def _balls(self) -> list[Ball]:
        return [Ball(self.radius, kappa, self.norm) for kappa in self.kappas]

    @property
    def score(self) -> float:
        return float(self.scores[self.best])

    @property
    def n_folds(self) -> int:
        return len(self.fold_scores)

    def best_radius(self, kappa: Any) -> float:
        """The radius chosen at one kappa of the grid. At ``inf`` it is the radius of RLR."""
        return float(self.best_radii[self._balls.index(Ball(self.radius, kappa, self.norm))])

    def to_dict(self) -> dict[str, Any]:
        """The selection as strict JSON values."""
        return {
            "radius": self.radius,
            "kappa": json_value(self.kappa),
            "scoring": self.scoring,
            "score": self.score,
            "error": self.error,
            "folds": self.n_folds,
            "rows": self.rows,
            "radii": self.radii.tolist(),
            "kappas": json_value(self.kappas),
            "scores": np.where(np.isfinite(self.scores), self.scores, None).tolist(),  # type: ignore[call-overload]
        }

    def _html(self) -> str:
        texts = {"kappa": self.kappa_texts[self.best[0]], "kappas": ", ".join(self.kappa_texts)}
        names = ("radius", "kappa", "score", "error", "scoring", "n_folds", "rows", "radii", "kappas")
        return html_table((name, texts.get(name, getattr(self, name))) for name in names)

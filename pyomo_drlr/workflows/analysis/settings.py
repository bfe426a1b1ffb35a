"""What can be asked of an analysis."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...core.ball import Ball
from ...learning.guarantees import check_confidence
from ...support.errors import InputError
from ...support.files import StrPath
from ...support.wording import option

# The paper's setting for Ionosphere, and the solvers that stand in for its own.
PAPER = {
    "radius": 0.003,
    "kappa": 1,
    "norm": 1,
    "scale": "none",
    "fit_intercept": False,
    "solver": "ipopt",
    "risk_solver": "highs",
}


@dataclass(frozen=True)
class Settings:
    """The keywords of ``analyse``. They mean what the solve command's flags of the same names mean.

    Attributes:
        read: Keywords of ``read_table``, for the training and the test file.
        target, positive, drop, numeric, categorical: As in ``label_table``.
        weights: A column of row weights. It is no feature.
        groups: A column whose equal values mark dependent rows, which resampling keeps together.
        radius: A number; "cv"; or "reliable", the smallest whose objective bounds the loss on new data.
        kappa: A number, "inf" or "cv".
        solver, risk_solver: None is IPOPT and HiGHS, or native where the problem is large.
        solver_options, tee, tol, time_limit: For the final fit. Resampling uses the native solver.
        paper: Take the paper's setting wherever no other is given, and time (2) and (3) as well.
        solution: Another solver's .sol file for the export of this same analysis, in place of the final fit.
        confidence: The probability at which to calibrate bounds for new data.
        with_path: Whether to fit the coefficient path as well, which the HTML report draws.
        with_model: Whether a Pyomo model will be built later. If none fits in memory, that is said at once.
    """

    read: Mapping[str, Any] = field(default_factory=dict)
    target: str | int | None = None
    positive: Any = None
    drop: Sequence[str | int] = ()
    numeric: Sequence[str | int] = ()
    categorical: Sequence[str | int] = ()
    weights: str | int | None = None
    groups: str | int | None = None
    scale: str = "standard"
    radius: float | str = "cv"
    kappa: float | str = "cv"
    norm: float | str = 2
    fit_intercept: bool = True
    solver: Any = None
    risk_solver: Any = None
    solver_options: Mapping[str, Any] | None = None
    tee: bool = False
    tol: float = 1e-6
    time_limit: float | None = None
    paper: bool = False
    solution: StrPath | None = None
    confidence: float | None = None
    folds: int = 5
    seed: int = 0
    n_jobs: int | None = None
    progress: bool = False
    with_path: bool = False
    with_model: bool = False

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Settings:
        """The settings for these keywords, with the paper's as the defaults if they ask for that."""
        if options.get("solution") is not None and (options.get("solver") or options.get("solver_options")):
            raise InputError(
                f"{option('solution')} takes the place of the final fit, so leave out {option('solver')} "
                f"and {option('solver_options')}."
            )
        return cls(**{**(PAPER if options.get("paper") else {}), **options})

    def __post_init__(self) -> None:
        chosen = {"radius": self.radius in ("cv", "reliable"), "kappa": self.kappa == "cv"}
        ball = Ball(1 if chosen["radius"] else self.radius, 1 if chosen["kappa"] else self.kappa, self.norm)
        vars(self).update(
            {name: getattr(ball, name) for name in ("radius", "kappa", "norm") if not chosen.get(name)}
        )
        if self.radius == 0 and self.kappa == "cv":
            vars(self)["kappa"] = math.inf  # with no budget, the price of a flip makes no difference
        if self.confidence is not None:
            check_confidence(self.confidence)
        elif self.radius == "reliable":
            raise InputError(f"A reliable radius needs a confidence, such as {option('confidence', 0.95)}.")

    @property
    def cross_validated(self) -> list[str]:
        """Which of the radius and kappa cross-validation chooses."""
        return [name for name in ("radius", "kappa") if getattr(self, name) == "cv"]

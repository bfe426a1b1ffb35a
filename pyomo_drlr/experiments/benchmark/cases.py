"""What is measured: data, a ball around it, and the named lists of such cases."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf
from typing import Any

GENERATED = re.compile(r"([1-9]\d*)x([1-9]\d*)(-correlated)?")
# UCI tables, each in a file NAME.csv with a header and the label last.
CATEGORICAL = ("lymphography", "spect", "monks-3", "credit-approval", "tic-tac-toe", "splice", "kr-vs-kp")
MULTICLASS = ("glass", "vehicle", "vowel", "letter")


def _balanced(X: Any, y: Any) -> dict[str, Any]:
    import numpy as np

    return {"sample_weight": 1 / np.bincount(y)[y]}


def _categories(X: Any, y: Any) -> dict[str, Any]:
    from .samples import with_categories

    return with_categories(X, y)


# What a case can add to its ball. Each takes the features and the labels (0, 1, ...), and gives keywords of
# ``Problem``. The keywords may include X and y.
VARIANTS: dict[str, Callable[[Any, Any], dict[str, Any]]] = {
    "no-intercept": lambda X, y: {"fit_intercept": False},
    "balanced": _balanced,
    "costs": lambda X, y: {"costs": [2.0 ** (j % 3 - 1) for j in range(X.shape[1])]},
    "frozen": lambda X, y: {"costs": {0: inf}},
    "bounds": lambda X, y: {"bounds": (0, None)},
    "hinge": lambda X, y: {"loss": "hinge"},
    "categories": _categories,
}


@dataclass(frozen=True)
class Case:
    """``data`` is a size such as 1000x10, a named set, or a file: see ``samples.load``.

    ``variant`` is a key of ``VARIANTS``, or empty.
    """

    data: str
    radius: float
    kappa: float
    norm: float
    variant: str = ""

    @property
    def settings(self) -> str:
        ball = f"radius {self.radius:g}, kappa {self.kappa:g}, norm {self.norm:g}"
        return f"{ball}, {self.variant}" if self.variant else ball

    def __str__(self) -> str:
        return f"{self.data} ({self.settings})"


@dataclass(frozen=True)
class Preset:
    cases: tuple[Case, ...]
    solvers: tuple[str, ...] = ("native", "clarabel", "ecos", "sklearn")


_SIZES = (
    Case("100x10", 0.01, 1, 1),
    Case("1000x10", 0.003, 1, 1),
    Case("1000x10-correlated", 0.1, 5, 2),
    Case("1000x100", 0.01, 1, inf),
    Case("1000x100-correlated", 0.03, inf, inf),
    Case("10000x50", 0.01, 1, 1),
    Case("10000x50-correlated", 0.001, 5, inf),
    Case("100000x50", 0.003, 1, 2),
    Case("100000x50-correlated", 0.03, inf, 1),
    Case("1000000x50", 0.01, 1, 2),
    Case("1000000x50-correlated", 0.001, 5, 1),
)
_REAL = (
    Case("wdbc", 0.003, 1, 1),
    Case("mnist-4v9-1000", 0.01, 1, 1),
    Case("mnist-4v9", 0.003, 5, 2),
    Case("a9a.gz", 0.01, 1, 1),
    Case("w8a.gz", 0.001, 5, inf),
    Case("Skin_NonSkin.txt.gz", 0.03, 1, 2),
    Case("leukemia_golub.csv.gz", 0.1, 5, inf),
    Case("farm-ads.svm.gz", 0.01, inf, 2),
)
PRESETS = {
    "quick": Preset((_SIZES[0], _SIZES[1], Case("ionosphere", 0.003, 1, 1)), ("native", "ipopt", "sklearn")),
    "generated": Preset(_SIZES),
    "real": Preset(_REAL),
    "full": Preset(tuple(replace(case, norm=norm) for case in _SIZES + _REAL for norm in (1, 2, inf))),
    "costs": Preset(
        tuple(
            replace(case, variant=variant)
            for case in (*_SIZES[1:8], Case("ionosphere", 0.003, 1, 2), _REAL[0])
            for variant in ("", "costs", "frozen", "bounds")
        ),
        ("native",),
    ),
    "categories": Preset(
        tuple(Case(data, 0.01, kappa, 1, "categories") for data in CATEGORICAL for kappa in (1, 5)),
        ("native", "rounds"),
    ),
    "classes": Preset(
        (
            Case("wine", 0.01, 1, 1),
            Case("glass", 0.01, 5, inf),
            Case("vehicle", 0.003, 1, 2),
            Case("vowel", 0.003, inf, 2),
            Case("digits", 0.003, 5, 2),
            Case("letter", 0.001, inf, 2),
        ),
        ("native", "clarabel", "ecos", "sklearn", "lbfgs=sklearn,solver=lbfgs"),
    ),
    "hinge": Preset(
        tuple(replace(case, variant="hinge") for case in (*_SIZES[1:7], _REAL[1], _REAL[3])),
        ("native", "clarabel", "ecos"),
    ),
    "pyomo": Preset(
        tuple(Case(data, 0.003, 1, 1) for data in ("1000x10", "ionosphere", "1000x200", "10000x50")),
        ("ipopt", "literal"),
    ),
    "risk": Preset(
        tuple(Case(data, 0.003, 1, 1) for data in ("1000x10", "ionosphere", "wdbc", "10000x50")),
        ("highs:risk", "ipopt:risk", "native:risk"),
    ),
    "rows": Preset(
        tuple(
            Case(f"{10**power}x50", *ball) for ball in ((0.01, 1, 1), (0.001, 5, 2)) for power in range(3, 7)
        ),
        ("native", "sklearn"),
    ),
    "path": Preset(
        (
            Case("ionosphere", 0.001, 1, 1),
            Case("wdbc", 0.001, 5, 2),
            Case("1000x100", 0.001, inf, inf),
            Case("10000x50-correlated", 0.001, 1, 1),
            Case("100000x50", 0.001, 5, 2),
        ),
        ("native:path", "native:cold"),
    ),
}

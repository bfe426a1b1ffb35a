"""Optimal values of (7) on raw Ionosphere and raw WDBC, on which Clarabel and ECOS agree to 2e-8."""

import csv
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.optimize import LinearConstraint

from pyomo_drlr import Problem, load_ionosphere


@cache
def sample(name):
    """X and y of "ionosphere" or "wdbc"."""
    if name == "ionosphere":
        return load_ionosphere()
    from sklearn.datasets import load_breast_cancer

    return load_breast_cancer(return_X_y=True)


@dataclass(frozen=True)
class Reference:
    data: str
    norm: float
    kappa: float
    radius: float
    intercept: bool
    objective: float

    def __str__(self):
        return (
            f"{self.data}-norm{self.norm:g}-kappa{self.kappa:g}-radius{self.radius:g}" + "-b" * self.intercept
        )

    @property
    def problem(self):
        return Problem(*sample(self.data), self.radius, self.kappa, self.norm, self.intercept)


with Path(__file__).with_name("reference_optima.csv").open(newline="") as file:
    REFERENCES = [
        Reference(
            data=row["data"],
            intercept=row["intercept"] == "True",
            **{name: float(row[name]) for name in ("norm", "kappa", "radius", "objective")},
        )
        for row in csv.DictReader(file)
    ]


@dataclass(frozen=True)
class Extension:
    """A reference optimum with costs, constraints, categories, the hinge or many classes."""

    index: int
    kind: str
    objective: float

    def __str__(self):
        return f"{self.index}-{self.kind}"

    @property
    def problem(self):
        case = dict(_EXTENSIONS["cases"][self.index])
        data = _EXTENSIONS["data"][case.pop("data")]
        del case["kind"], case["objective"]
        if np.ndim(case["kappa"]) == 1:
            case["kappa"] = dict(enumerate(case["kappa"]))
        if "constraints" in case:
            case["constraints"] = LinearConstraint(
                *(np.array(case["constraints"][key], float) for key in ("A", "lb", "ub"))
            )
        return Problem(data["X"], data["y"], **case)


_EXTENSIONS = json.loads(Path(__file__).with_name("reference_extensions.json").read_text())
EXTENSIONS = [Extension(i, case["kind"], case["objective"]) for i, case in enumerate(_EXTENSIONS["cases"])]

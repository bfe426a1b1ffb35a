"""Whether a model still states its problem."""

from __future__ import annotations

from typing import Any

import pyomo.core as pyo
from pyomo.contrib.solver.common.util import IncompatibleModelError

from ..core.problem import Problem
from .program import translate
from .training import Model, build_model


def is_edited(problem: Problem, model: Model) -> bool:
    """Whether the model differs from ``build_model(problem)`` in anything but its starting values.

    Both are compared as a solver would see them. No mark on the model is trusted, so that any edit counts, by
    whatever means it was made, and an edit that was undone does not.
    """
    try:
        return _content(model) != _content(build_model(problem))
    except IncompatibleModelError:
        return True


def _content(model: Model) -> list[Any]:
    program = translate(model)
    matrices = [program.linear, *(group.uses for group in program.groups)]
    arrays: list[Any] = [program.constants, program.row_bounds]
    arrays += [part for matrix in matrices for part in (matrix.indptr, matrix.indices, matrix.data)]
    arrays += [part for group in program.groups for part in (group.columns, group.numbers)]
    return [
        program.sense,
        [group.shape for group in program.groups],
        [part.tobytes() for part in arrays],
        [_name(part) for part in (*program.variables, *program.constraints, *program.violated)],
        [(_name(v), v.bounds, v.fixed, v.is_continuous()) for v in model.component_data_objects(pyo.Var)],
    ]


def _name(part: Any) -> tuple[str, Any]:
    component = part.parent_component()  # None once the component has been deleted
    return ("", None) if component is None else (component.local_name, part.index())

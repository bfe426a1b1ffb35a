"""Whether a model still states its problem, and edits that would not do what they seem to."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyomo.core as pyo
from pyomo.contrib.solver.common.util import IncompatibleModelError
from pyomo.core.expr.compare import compare_expressions

from ..core.arrays import Vector
from ..core.loss import log_loss
from ..core.problem import Problem
from ..support.errors import InputError
from .attacks import add_attacks, digest, has_attacks
from .feasibility import evaluate
from .parameters import set_ball
from .program import translate
from .training import Model, build_model, flipped_row

_TRIAL_MARGINS = np.array([-2.7, -0.3, 0.3, 2.7])  # on each side of 1, where hinge losses change form


def is_edited(problem: Problem, model: Model) -> bool:
    """Whether the model differs from ``build_model(problem)`` in anything but starting values and attacks.

    Both are compared as a solver would see them. No mark on the model is trusted, so that any edit counts, by
    whatever means it was made, and an edit that was undone does not.
    """
    # A model whose radius was lowered to 0 keeps its lambda, and still states (2).
    lowered = problem.radius == 0 and model.component("lam") is not None
    reference = build_model(problem.replace(radius=1.0) if lowered else problem)
    set_ball(reference, problem)
    if has_attacks(model) and has_attacks(reference):
        add_attacks(reference, model.attacks)
    try:
        return _content(model) != _content(reference)
    except IncompatibleModelError:
        return True


def check_edits(model: Model) -> None:
    """Refuse an edit that leaves the model stating something other than what was meant."""
    for component in model.component_objects((pyo.Constraint, pyo.Objective), active=True):
        entry = next((entry for entry in component.values() if entry.active), None)
        if entry is not None and any(map(_was_removed, _named_parts(entry.expr))):
            raise InputError(
                f"{entry.name} still uses a parameter or expression that was deleted from the model, or "
                "replaced by a new component. Assign values instead, as in model.radius = 0.1 or "
                "model.loss[i] = ..."
            )
    if any(model.component(name) is None for name in ("loss", "margin", "kappa", "lam", "s")):
        return
    for i in model.loss if has_attacks(model) else ():
        if not np.allclose(_trial_losses(model, i), log_loss(_TRIAL_MARGINS), rtol=1e-9, atol=0):
            raise InputError(f"loss[{i}] was replaced, but the attacks on categories use the log-loss.")
    for i, constraint in (model.component("label_flipped") or {}).items():
        suspect = constraint.active and i in model.loss and not _flip_identity_holds(model, i)
        if suspect and any(
            compare_expressions(constraint.expr, flipped_row(log_loss, model, i, y)) for y in (-1, 1)
        ):
            raise InputError(
                f"loss[{i}] was replaced, but label_flipped[{i}] still takes l(-m) to be l(m) + m, as it is "
                "for the log-loss. Set label_flipped[i] too: your loss at -margin[i], minus kappa * lam, "
                "is at most s[i]."
            )


def _named_parts(node: Any) -> Iterator[Any]:
    """The mutable parameters and named expressions that an expression uses directly."""
    pending = [node]
    while pending:
        node = pending.pop()
        if hasattr(node, "parent_component"):
            if not node.is_variable_type():
                yield node
        else:
            pending.extend(getattr(node, "args", ()))


def _was_removed(part: Any) -> bool:
    return part.parent_component() is None or part.parent_block() is None


def _flip_identity_holds(model: Model, i: int) -> bool:
    """Whether ``loss[i]`` has the log-loss's l(-m) - l(m)."""
    losses, gains = _trial_losses(model, i), log_loss.flip_gain(_TRIAL_MARGINS)
    return all(map(math.isclose, losses[::-1] - losses, gains))


def _trial_losses(model: Model, i: int) -> Vector:
    """``loss[i]`` as a function of ``margin[i]``, at the trial margins."""
    margin, kept = model.margin[i], model.margin[i].value

    def loss(value: float) -> float:
        margin.set_value(value, skip_validation=True)
        return evaluate(model.loss[i])

    try:
        return np.array([loss(value) for value in _TRIAL_MARGINS.tolist()])
    finally:
        margin.set_value(kept, skip_validation=True)


def fingerprint(model: Model) -> bytes:
    """A value that changes with any edit. Of a model that is not smooth it sees the parameters and sizes."""
    try:
        return digest(_content(model))
    except IncompatibleModelError:
        values = [part.extract_values() for part in model.component_objects(pyo.Param)]
        return digest([model.nvariables(), model.nconstraints(), values])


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

"""A change of variables for huge columns of data, such as time stamps. IPOPT scales only constraints."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from ...core.arrays import Vector
from ...formulations.program import Group, Program, Shape

_HUGE = 13  # as a power of 2


def choose_units(program: Program) -> Vector:
    """1, or for a variable whose coefficients in the equalities are huge, a unit that brings them near 1.

    The geometric mean is not swayed by an outlier, and a power of 2 rounds nothing.
    """
    rows = program.linear[1:][np.equal(*program.row_bounds)]
    counts = np.bincount(rows.indices, minlength=rows.shape[1])
    powers = np.bincount(rows.indices, np.log2(abs(rows.data)), len(counts)) / counts.clip(1)
    return np.where(powers > _HUGE, 2.0 ** -powers.round().clip(0), 1.0)


def in_units(program: Program, units: Vector) -> Program:
    """The same program in the variables ``x / units``."""
    if (units == 1).all():
        return program
    return replace(
        program,
        linear=program.linear @ sp.diags_array(units),
        groups=[_group_in_units(group, units[group.columns]) for group in program.groups],
        variable_bounds=program.variable_bounds / units,
        damping=program.damping * units**2,
    )


def _group_in_units(group: Group, units: Vector) -> Group:
    """Multiply each variable of the shape by a new number, which is its unit."""

    def scaled(shape: Shape) -> Shape:
        operation, *arguments = shape
        if operation == "variable":
            return "times", ("number", group.numbers.shape[1] + arguments[0]), shape
        return shape if operation in ("number", "literal") else (operation, *map(scaled, arguments))

    if (units == 1).all():
        return group
    return replace(group, shape=scaled(group.shape), numbers=np.hstack([group.numbers, units]))

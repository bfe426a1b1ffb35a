"""The values and exact derivatives that IPOPT asks for, as CasADi functions of a program.

CasADi differentiates each shape once, on its own few variables. Constant sparse matrices then add the results
into place, which spares CasADi from discovering the sparsity of the whole model.
"""

from __future__ import annotations

import operator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import casadi as ca
import numpy as np
import scipy.sparse as sp

from ...core.arrays import Vector
from ...formulations.program import Group, Program, Shape

_RUN = 32  # rows that are eliminated together


@dataclass(frozen=True)
class Derivatives:
    """Functions of x and an empty parameter vector, in the form that ``casadi.nlpsol`` takes."""

    nlp: ca.Function  # objective, constraints
    grad_f: ca.Function  # objective, its gradient
    jac_g: ca.Function  # a place for the constraints, which IPOPT does not read here, and their Jacobian
    hess_lag: ca.Function  # with the multipliers of both: the upper triangle of the Lagrangian's Hessian

    def undefined_row(self, x: Vector) -> int | None:
        """The first row of the program that has no finite value or no finite slope at x."""
        point = ca.DM(x.tolist())
        (f, gradient), g, jacobian = self.grad_f(point, []), self.nlp(point, [])[1], self.jac_g(point, [])[1]
        if not (f.is_regular() and gradient.is_regular()):
            return 0
        if g.is_regular() and jacobian.is_regular():
            return None
        return 1 + int(np.isfinite((g + ca.sum2(jacobian)).full()).argmin())


def differentiate(program: Program) -> Derivatives:
    n_rows, n = program.linear.shape
    x, p = ca.MX.sym("x", n), ca.MX.sym("p", 0)
    lam_f, lam_g = ca.MX.sym("lam_f"), ca.MX.sym("lam_g", n_rows - 1)
    f, g = ca.MX(program.constants[0]), ca.MX(ca.DM(program.constants[1:]))
    gradient, jacobian = _Sum(program.linear[:1]), _Sum(program.linear[1:])
    hessian = _Sum(_links(program.linear[1:]))
    damped = np.flatnonzero(program.damping)
    hessian.add(damped, damped, program.damping[damped], 0, lam_f)
    f += _times(program.linear[:1], x)
    g += _times(program.linear[1:], x)

    for group in program.groups:
        count, width = group.columns.shape
        value, slope, curvature = _term_functions(group)
        inputs = ca.reshape(x[group.columns.ravel().tolist()], width, count), ca.DM(group.numbers.T)
        values, slopes = ca.vec(value.map(count)(*inputs)), ca.vec(slope.map(count)(*inputs))
        f += _times(group.uses[:1], values)
        g += _times(group.uses[1:], values)
        for total, uses in ((gradient, group.uses[:1].tocoo()), (jacobian, group.uses[1:].tocoo())):
            sources = uses.col[:, None].astype(np.int64) * width + np.arange(width)
            total.add(uses.row[:, None], group.columns[uses.col], uses.data[:, None], sources, slopes)

        multipliers = _times(group.uses.T, ca.vertcat(lam_f, lam_g))
        mapped = curvature.map(count)
        # CasADi drops the entries of a call that it can see are 0, which would shift those after them.
        curvatures = ca.project(mapped(*inputs, multipliers.T), mapped.sparsity_out(0))
        first, second = (group.columns[:, slots] for slots in curvature.sparsity_out(0).get_triplet())
        sources = np.arange(first.size).reshape(first.shape)
        hessian.add(np.minimum(first, second), np.maximum(first, second), 1.0, sources, curvatures.nz[:])

    return Derivatives(
        nlp=ca.Function("nlp", [x, p], [f, g], ["x", "p"], ["f", "g"]),
        grad_f=ca.Function("nlp_grad_f", [x, p], [f, ca.densify(gradient.matrix().T)]),
        jac_g=ca.Function("nlp_jac_g", [x, p], [ca.MX(n_rows - 1, 1), jacobian.matrix()]),
        hess_lag=ca.Function("nlp_hess_l", [x, p, lam_f, lam_g], [hessian.matrix()]),
    )


def _links(rows: sp.csr_array) -> sp.coo_array:
    """Explicit zeros for the Hessian, which chain runs of linear rows that share most of their variables.

    MUMPS would eliminate each row of data alone, and keep an n x n update for each. Rows whose own variables
    are linked are eliminated together, with one update, in a third of the time and a fraction of the memory.
    """
    n, lengths, pattern = rows.shape[1], np.diff(rows.indptr), rows.astype(bool)
    shared = np.diff(pattern[:-1].multiply(pattern[1:]).indptr) if len(lengths) else lengths
    alike = np.flatnonzero((shared >= 4) & (2 * shared >= np.maximum(lengths[:-1], lengths[1:])))
    alike = alike[alike % _RUN > 0]
    # A row's own variable is the one that the fewest rows use. Minimising uses * n + column finds it.
    ranks = np.bincount(rows.indices)[rows.indices] * n + rows.indices
    own = np.minimum.reduceat(np.append(ranks, np.iinfo(np.int64).max), rows.indptr[:-1]) % n
    ends = np.sort([own[alike], own[alike + 1]], axis=0)
    return sp.coo_array((np.zeros(len(alike)), tuple(ends)), shape=(n, n))


def _term_functions(group: Group) -> tuple[ca.Function, ca.Function, ca.Function]:
    """One term's value, its dense gradient, and the upper triangle of its Hessian times a multiplier."""
    variables, numbers = ca.SX.sym("v", group.columns.shape[1]), ca.SX.sym("c", group.numbers.shape[1])
    built: dict[int, ca.SX] = {}

    def build(shape: Shape) -> ca.SX:
        operation, *arguments = shape
        if operation == "literal":
            return ca.SX(arguments[0])
        if operation in ("variable", "number"):
            return (variables if operation == "variable" else numbers)[arguments[0]]
        if id(shape) not in built:
            parts = [build(argument) for argument in arguments]
            if operation == "sum":
                built[id(shape)] = reduce(operator.add, parts, ca.SX(0))
            else:
                built[id(shape)] = -parts[0] if operation == "negative" else getattr(ca, operation)(*parts)
        return built[id(shape)]

    term, multiplier = build(group.shape), ca.SX.sym("multiplier")
    hessian, gradient = ca.hessian(term, variables)
    return (
        ca.Function("value", [variables, numbers], [term]),
        ca.Function("slope", [variables, numbers], [ca.densify(gradient)]),
        ca.Function("curvature", [variables, numbers, multiplier], [multiplier * ca.triu(hessian)]),
    )


def _sparsity(matrix: sp.csc_array) -> ca.Sparsity:
    return ca.Sparsity(matrix.shape[0], matrix.shape[1], matrix.indptr.tolist(), matrix.indices.tolist())


def _times(matrix: sp.sparray, vector: ca.MX) -> ca.MX:
    """A constant sparse matrix times a vector."""
    columns = sp.csc_array(matrix)
    columns.sum_duplicates()
    return ca.densify(ca.mtimes(ca.DM(_sparsity(columns), columns.data.tolist()), vector))


class _Sum:
    """A sparse matrix that is a constant plus entries picked from vectors."""

    def __init__(self, constant: sp.sparray) -> None:
        self._constant = constant.tocoo()
        self._parts: list[tuple[Any, Any, Any, ca.MX]] = []

    def _keys(self, rows: Any, columns: Any) -> Any:
        """Positions in column-major order, which is CasADi's."""
        return columns.astype(np.int64) * self._constant.shape[0] + rows

    def add(self, rows: Any, columns: Any, factors: Any, sources: Any, vector: ca.MX) -> None:
        """Add ``factors * vector[sources]`` at ``(rows, columns)``, all broadcast together."""
        keys, factors, sources = map(
            np.ravel, np.broadcast_arrays(self._keys(rows, columns), factors, sources)
        )
        if keys.size:
            self._parts.append((keys, factors, sources, ca.vec(vector)))

    def matrix(self) -> ca.MX:
        height, width = self._constant.shape
        fixed = self._keys(self._constant.row, self._constant.col)
        keys = np.sort(np.concatenate([fixed, *(part[0] for part in self._parts)]))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        constant = np.zeros(len(keys))
        constant[np.searchsorted(keys, fixed)] = self._constant.data
        entries = ca.MX(ca.DM(constant.tolist()))
        for places, factors, sources, vector in self._parts:
            scatter = (factors, (np.searchsorted(keys, places), sources))
            entries += _times(sp.coo_array(scatter, shape=(len(keys), vector.numel())), vector)
        starts = np.searchsorted(keys, np.arange(width + 1) * height)
        sparsity = ca.Sparsity(height, width, starts.tolist(), (keys % max(height, 1)).tolist())
        return ca.sparsity_cast(entries, sparsity) if len(keys) else ca.MX(sparsity)

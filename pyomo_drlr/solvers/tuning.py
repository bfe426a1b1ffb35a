"""The options that each family of solvers gets for our models. A user's own options override them."""

from __future__ import annotations

from typing import Any

from ..core.problem import Problem
from .backend import Backend
from .plugins.ipopt import SAFE_OPTIONS

# These skip safeguards in IPOPT's linear algebra. If they miss the optimum, the certificate shows it.
_IPOPT_SHORT_CUTS = {
    "fast_step_computation": "yes",
    "mumps_scaling": 0,
    "max_soc": 0,
    "constr_mult_init_max": 0.0,
    "alpha_for_y": "bound-mult",
    "max_iter": 500,
}
_WIDE = 1000  # past this many features, pivots that MUMPS delays gather into too large a dense block
_IPOPT_CARE = {
    "kappa_d": 0.0,  # this damping term and IPOPT's own scaling each hide errors where the features are large
    "nlp_scaling_method": "none",
    "constr_mult_init_max": 1e9,  # multipliers reset to 0 would leave the cone without curvature
    "tiny_step_tol": 0.0,  # steps of 1e-16 are progress where beta is 0, or the features are large
}

_HIGHS = {
    "presolve": "off",  # on these LPs it takes far longer than the simplex method
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
}


def training_options(backend: Backend, problem: Problem, tol: float, edited: bool) -> list[dict[str, Any]]:
    """Sets of options for (7), to try in turn until the gap closes.

    An edited model has no certificate to catch a short cut that went wrong, and may not be convex.
    """
    if backend.is_a("ipopt"):
        quick = {**_ipopt(problem, tol / 1e3), **_IPOPT_SHORT_CUTS}
        careful = {**_ipopt(problem, tol / 1e4), **_IPOPT_CARE}
        if problem.n_features > _WIDE:
            return [{**careful, "mumps_pivtol": 1e-14, "mumps_pivtolmax": 1e-14}]
        return [careful] if edited else [quick, {**careful, **_ipopt(problem, tol / 1e6)}]
    if backend.is_a("highs") and not edited:  # the simplex method's time grows with the square of the rows
        return [{"solver": "ipm"}, dict(_HIGHS)]
    if (
        backend.is_a("scip") and not edited
    ):  # SCIP cannot see that (7) is convex, and would branch without end
        return [{"constraints/nonlinear/assumeconvex": True, "limits/absgap": tol / 10}]
    if backend.is_a("mindtpy") and backend.options.get("nlp_solver", "ipopt") == "ipopt":
        # MindtPy cuts only at constraints whose slack is below 1e-8. With its default tolerance IPOPT stops
        # further inside, so that no cut is added, and MindtPy gives up when it meets the same integers again.
        return [{"nlp_solver_args": {"options": _ipopt(problem, 1e-10)}}]
    return [{}]


def risk_options(backend: Backend, problem: Problem) -> dict[str, Any]:
    """The options for (10a) and (10b)."""
    if backend.is_a("ipopt"):
        return _ipopt(problem, 1e-10)
    return dict(_HIGHS) if backend.is_a("highs") else {}


def _ipopt(problem: Problem, tol: float) -> dict[str, Any]:
    # IPOPT's tolerance is per constraint. Scaling the objective by N keeps its error from growing with N.
    return {**SAFE_OPTIONS, "obj_scaling_factor": float(problem.n_rows), "tol": min(max(tol, 1e-13), 1e-8)}

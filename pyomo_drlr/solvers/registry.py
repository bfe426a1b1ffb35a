"""From a solver's name or object to a Pyomo solver that is there to be used."""

from __future__ import annotations

import difflib
import importlib
import os
import shutil
from pathlib import Path
from typing import Any

from ..formulations.exclusive import quiet_pyomo
from ..support.errors import InputError

# Ours load without pyomo.environ, which takes longer to import than a small problem takes to solve.
_OURS = {"ipopt": ("ipopt", "Ipopt"), "cyipopt": ("ipopt", "Cyipopt"), "highs": ("highs", "Highs")}
# Asking every solver that Pyomo knows takes seconds, and some of them contact a licence server.
_COMMON = ("ipopt_v2", "scip_direct", "scip", "glpk", "cbc", "bonmin", "couenne", "baron")
_INSTALL = {
    "cyipopt": "Install IPOPT's library, then run: pip install cyipopt.",
    "ipopt_v2": "Put an ipopt executable on the PATH (conda-forge has one).",
    "scip_direct": "Run: pip install pyscipopt.",
    "scip": "Put a scip executable on the PATH, or run pip install pyscipopt and use scip_direct.",
    "glpk": "Put glpsol on the PATH (Debian's glpk-utils).",
    "cbc": "Put cbc on the PATH (Debian's coinor-cbc).",
}


def find_solver(solver: Any) -> tuple[str, Any]:
    """The name to report, and the solver object. One that was asked for is never replaced by another."""
    if isinstance(solver, str | os.PathLike):
        name = os.fspath(solver)
        found = _create(name)
    elif callable(getattr(solver, "solve", None)) and not isinstance(solver, type):
        name, found = str(getattr(solver, "name", type(solver).__name__)), solver
    else:
        raise InputError(f"solver must be a name or a Pyomo solver object, not {solver!r}.")
    if found is not None and _is_available(found):
        return name, found
    usable = available_solvers()
    if found is not None:
        cause = f"The solver {name!r} is not installed. {_INSTALL.get(name, '')}".rstrip()
    else:
        close = difflib.get_close_matches(name.lower(), usable, n=1)
        cause = f"Unknown solver {name!r}." + "".join(f" Did you mean {match!r}?" for match in close)
    raise InputError(f"{cause} Available here: {', '.join(usable)}.")


def available_solvers() -> list[str]:
    """Our solvers and the common free ones that can run on this machine. Pyomo may know more."""
    return ["native", *(name for name in (*_OURS, *_COMMON) if _is_available(_create(name)))]


def _create(name: str) -> Any:
    if name in _OURS:
        module, solver = _OURS[name]
        return getattr(importlib.import_module(f"{__package__}.plugins.{module}"), solver)()
    from pyomo.environ import SolverFactory

    from .plugins import ipopt  # noqa: F401 - registers its names

    with quiet_pyomo():
        if name.partition(":")[0] in SolverFactory:
            return SolverFactory(name)
        # Pyomo takes any other name for an executable that reads .nl files.
        if executable := shutil.which(name):
            return SolverFactory("ipopt" if Path(name).stem == "ipopt" else name, executable=executable)
    return None


def _is_available(solver: Any) -> bool:
    with quiet_pyomo():
        try:
            return bool(solver.available())
        except Exception:  # the older interfaces say no by raising, each its own error
            return False

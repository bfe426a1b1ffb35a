"""From a solver's name or object to an available Pyomo solver."""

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
        found = _create(name) if isinstance(solver, str) else _executable(Path(name).expanduser().absolute())
    elif callable(getattr(solver, "solve", None)) and not isinstance(solver, type):
        name, found = str(getattr(solver, "name", type(solver).__name__)), _wrap_appsi(solver)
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
    return _executable(os.path.expanduser(name))  # noqa: PTH111 - a Path would drop the ./ of ./ipopt


def _executable(name: str | Path) -> Any:
    """A solver for a program that reads .nl files, given by its path or found on the PATH."""
    from pyomo.environ import SolverFactory

    found = shutil.which(name)
    if found is None:
        return None
    program = Path(found).stem
    with quiet_pyomo():  # Pyomo would look for a relative path along the PATH
        return SolverFactory(
            "ipopt" if program == "ipopt" else f"asl:{program}", executable=str(Path(found).absolute())
        )


def _wrap_appsi(solver: Any) -> Any:
    """An APPSI solver behind the wrapper that ``SolverFactory`` gives it, with the object's settings."""
    if not any(kind.__module__ == "pyomo.contrib.appsi.base" for kind in type(solver).__mro__):
        return solver
    from pyomo.contrib.appsi.base import LegacySolverInterface

    if isinstance(solver, LegacySolverInterface):
        return solver
    wrapped = type(type(solver).__name__, (LegacySolverInterface, type(solver)), {})()
    wrapped.config, wrapped.options = solver.config, LegacySolverInterface.options.fget(solver)
    return wrapped


def _is_available(solver: Any) -> bool:
    with quiet_pyomo():
        try:
            return bool(solver.available())
        except Exception:  # the older interfaces say no by raising, each its own error
            return False

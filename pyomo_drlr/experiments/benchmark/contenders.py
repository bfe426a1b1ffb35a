"""A solver as it is entered in a benchmark: its name, its options and its label."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any

from ...core.problem import Problem
from ...support.errors import InputError
from ...support.version import VERSION
from .cases import Case
from .methods import MODES, Method, TimedCall
from .peers import PEERS


def _pyomo_solver_version(solver: str) -> str:
    from ...solvers.backend import Backend

    try:
        return Backend(solver).version
    except InputError as error:
        raise InputError(f"{error} The benchmark also knows {', '.join(PEERS)}.") from None


@dataclass(frozen=True)
class Contender:
    """``name`` is a key of ``PEERS``, or a solver with a suffix from ``MODES``, as in ipopt:path."""

    name: str
    options: dict[str, Any] = field(default_factory=dict)
    alias: str = ""

    @property
    def setting(self) -> str:
        """The name and the options, which together decide what is measured."""
        return ",".join([self.name, *(f"{key}={value}" for key, value in self.options.items())])

    @property
    def label(self) -> str:
        return self.alias or self.setting

    @property
    def solver(self) -> str:
        return self.name.partition(":")[0]

    @property
    def method(self) -> Method:
        if found := PEERS.get(self.name) or (self.solver not in PEERS and MODES.get(self.mode)):
            return found
        suffixes = ", ".join(f":{mode}" for mode in MODES if mode)
        raise InputError(
            f"Unknown solver {self.name!r}. Only {suffixes} may follow a name, and not that of a peer."
        )

    @property
    def mode(self) -> str:
        return self.name.partition(":")[2]

    def version(self) -> str:
        """The version of what is timed. Raises ``InputError`` if that is unknown or not installed."""
        if packages := self.method.packages:
            try:
                return ", ".join(f"{package} {metadata.version(package)}" for package in packages)
            except metadata.PackageNotFoundError:
                raise InputError(
                    f"{self.name} is not installed. Run: pip install {' '.join(packages)}"
                ) from None
        if self.name == "literal":
            if not (executable := shutil.which("ipopt")):
                raise InputError("literal needs an ipopt executable on the PATH; conda-forge has one.")
            return f"ipopt {_pyomo_solver_version(executable)}"
        if self.solver == "native":
            return f"pyomo-drlr {VERSION}"
        return f"{self.solver} {_pyomo_solver_version(self.solver)}"

    def obstacle(self, case: Case, problem: Problem, memory_limit: float) -> str | None:
        """Why this contender skips this case, if it does."""
        method = self.method
        if case.variant and method.variants is not None and case.variant not in method.variants:
            return f"it does not model the variant {case.variant}"
        return method.obstacle(problem, memory_limit) if method.obstacle else None

    def prepare(self, problem: Problem) -> TimedCall:
        solver = () if self.name in PEERS else (self.solver,)
        return self.method.prepare(problem, self.options, *solver)

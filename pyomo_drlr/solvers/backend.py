"""One way to call every Pyomo solver, whichever of Pyomo's interfaces it has."""

from __future__ import annotations

import re
from collections.abc import Mapping
from subprocess import TimeoutExpired
from typing import Any

import pyomo.core as pyo
from pyomo.contrib.solver.common.util import IncompatibleModelError

from ..core.results import Stopwatch
from ..formulations.exclusive import exclusive, one_line, quiet_pyomo
from ..formulations.training import Model
from ..support.errors import DRLRError, InputError, SolveError
from . import interfaces
from .interfaces import Stop
from .registry import find_solver

# GLPK counts milliseconds in 32 bits, and SCIP refuses inf. A limit beyond these 24 days is taken as none.
_LONGEST_LIMIT = 2**31 // 1000


class Backend:
    """A Pyomo solver that is known to be available, with the user's options for it."""

    def __init__(self, solver: Any, options: Mapping[str, Any] | None = None, tee: bool = False) -> None:
        if options is not None and not isinstance(options, Mapping):
            raise InputError(f"options must be a dict of the solver's own options, not {options!r}.")
        with exclusive():
            self.name, self._solver = find_solver(solver)
            numbers = self._solver.version() if hasattr(self._solver, "version") else None
        self.version = ".".join(map(str, (numbers or ())[:3])) or "unknown"
        self.options = {**interfaces.own_options(self._solver), **(options or {})}
        self._tee = tee

    def is_a(self, family: str) -> bool:
        """Whether it is some interface to this program, such as "ipopt"."""
        return interfaces.is_a(self._solver, family)

    def solve(
        self, model: Model, defaults: Mapping[str, Any], time_limit: float | None, stopwatch: Stopwatch
    ) -> Stop:
        """Solve, and load the last point with its duals. The user's options override the ``defaults``."""
        options = {**defaults, **self.options}
        if time_limit is not None and time_limit > _LONGEST_LIMIT:
            time_limit = None
        if isinstance(duals := model.component("dual"), pyo.Suffix) and duals.import_enabled():
            duals.clear()  # a solver without duals must not leave those of the last one
        with exclusive(), stopwatch.phase("solve"), quiet_pyomo():
            try:
                stop = interfaces.call(self._solver, model, options, self._tee, time_limit)
            except (DRLRError, BrokenPipeError, MemoryError):
                raise
            except IncompatibleModelError as error:
                raise self._refusal(one_line(error)) from None
            except TimeoutExpired:
                raise self._no_point("maxTimeLimit") from None
            except Exception as error:  # each interface has errors of its own
                if re.search("nonlinear (term|expression)", str(error), re.IGNORECASE):
                    raise self._refusal("it is nonlinear") from error
                raise SolveError(
                    f"{self.name} failed: {one_line(error)}. Check its options and its log."
                ) from error
        if stop.translate_time:
            stopwatch.add("translate", stop.translate_time)
            stopwatch.add("solve", -stop.translate_time)
        if not stop.has_point:
            raise self._no_point(stop.termination)
        return stop

    def _refusal(self, reason: str) -> InputError:
        remedy = "Restate it, or use scip_direct for integers" if self.is_a("ipopt") else "Use ipopt"
        return InputError(f"{self.name} cannot solve this model: {reason}. {remedy}.")

    def _no_point(self, termination: str) -> SolveError:
        return SolveError(
            f"{self.name} found no solution ({termination}). Check the model, options and limits."
        )

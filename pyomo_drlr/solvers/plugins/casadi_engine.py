"""Running a program on the IPOPT inside the casadi wheel."""

from __future__ import annotations

import re
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any, TextIO

import casadi as ca

from ...core.arrays import Vector
from ...formulations.program import Program
from .base import Point, deferred_interrupt, refused_option
from .derivatives import Derivatives


@cache
def version() -> tuple[int, ...]:
    """CasADi has no call for IPOPT's version, but its wheel has IPOPT's headers."""
    for header in Path(ca.__file__).parent.glob("include/coin*/IpoptConfig.h"):
        if found := re.search(r'IPOPT_VERSION "(\d+)\.(\d+)\.(\d+)', header.read_text(encoding="utf-8")):
            return tuple(map(int, found.groups()))
    return ()


def run(
    program: Program, derivatives: Derivatives, start: Vector, options: Mapping[str, Any], config: Any
) -> tuple[str, int, Point]:
    """IPOPT's status, its iteration count and its last point."""
    settings: dict[str, Any] = {
        "grad_f": derivatives.grad_f,
        "jac_g": derivatives.jac_g,
        "hess_lag": derivatives.hess_lag,
        "ipopt": {**options, "max_wall_time": config.time_limit} if config.time_limit else dict(options),
        "print_time": False,
        "show_eval_warnings": False,  # IPOPT answers a NaN with a shorter step
        "no_nlp_grad": True,
        "calc_lam_p": False,
    }
    (lbx, ubx), (lbg, ubg) = program.variable_bounds.tolist(), program.row_bounds.tolist()
    with deferred_interrupt() as signals, redirect_stdout(_Diverted(sys.stdout, config.tee)):
        callback = _StopOnSignal(signals)
        try:
            solver = ca.nlpsol(
                "ipopt", "ipopt", derivatives.nlp, {**settings, "iteration_callback": callback}
            )
        except (RuntimeError, NotImplementedError):
            _check_each(options)
            raise
        found = solver(x0=start.tolist(), lbx=lbx, ubx=ubx, lbg=lbg, ubg=ubg)
    stats = solver.stats()
    x, rows, bounds = (found[name].full().ravel() for name in ("x", "lam_g", "lam_x"))
    iterations = stats["iter_count"] if "iterations" in stats else 0  # not set unless IPOPT started
    return stats["return_status"], iterations, Point(x, float(found["f"]), -rows, -bounds)


def _check_each(options: Mapping[str, Any]) -> None:
    """Find the option at fault, which CasADi's error seldom names."""
    x = ca.SX.sym("x")
    for name, value in options.items():
        try:
            ca.nlpsol("probe", "ipopt", {"x": x, "f": x}, {"ipopt": {name: value}})
        except (RuntimeError, NotImplementedError):
            raise refused_option("IPOPT", name, value) from None


class _StopOnSignal(ca.Callback):
    """Called after each iteration, with no data. It stops IPOPT once there is a signal."""

    def __init__(self, signals: list[int]) -> None:
        super().__init__()
        self._signals = signals
        self.construct("stop_on_signal")

    def get_n_in(self) -> int:
        return int(ca.nlpsol_n_out())

    def get_sparsity_in(self, index: int) -> ca.Sparsity:
        return ca.Sparsity(0, 0)

    def eval(self, arguments: Any) -> list[int]:
        return [len(self._signals)]


class _Diverted:
    """A stream that sends this thread's text elsewhere, and lets that of other threads through."""

    def __init__(self, stream: TextIO, targets: Sequence[TextIO]) -> None:
        self._stream, self._targets, self._thread = stream, targets, threading.get_ident()

    def write(self, text: str) -> int:
        for target in self._targets if threading.get_ident() == self._thread else [self._stream]:
            target.write(text)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

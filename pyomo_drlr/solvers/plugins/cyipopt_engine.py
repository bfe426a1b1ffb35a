"""Running a program on the IPOPT that cyipopt was linked to."""

from __future__ import annotations

import math
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO

import casadi as ca
import cyipopt
import numpy as np
from pyomo.common.tee import redirect_fd

from ...core.arrays import Vector
from ...formulations.program import Program
from .base import Point, refused_option
from .derivatives import Derivatives


def version() -> tuple[int, ...]:
    return tuple(cyipopt.IPOPT_VERSION)


def run(
    program: Program, derivatives: Derivatives, start: Vector, options: Mapping[str, Any], config: Any
) -> tuple[int | str, int, Point]:
    """IPOPT's status, its iteration count and its last point."""
    deadline = time.perf_counter() + (config.time_limit or math.inf)  # IPOPT before 3.14 has no max_wall_time
    iterations, late = 0, False

    def keep_going(_mode: int, count: int, *_: Any) -> bool:
        nonlocal iterations, late
        iterations, late = count, time.perf_counter() > deadline
        show_log()
        return not late

    objective, hessian = _evaluator(derivatives.nlp, 0), _evaluator(derivatives.hess_lag, 0)
    callbacks = SimpleNamespace(
        objective=lambda x: objective(x)[0],
        constraints=_evaluator(derivatives.nlp, 1),
        gradient=_evaluator(derivatives.grad_f, 1),
        jacobian=_evaluator(derivatives.jac_g, 1),
        jacobianstructure=derivatives.jac_g.sparsity_out(1).get_triplet,
        hessian=lambda x, multipliers, factor: hessian(x, [], factor, multipliers),
        hessianstructure=lambda: derivatives.hess_lag.sparsity_out(0).get_triplet()[::-1],  # lower triangle
        intermediate=keep_going,
    )
    sizes = len(start), len(program.constraints)
    nlp = cyipopt.Problem(*sizes, callbacks, *program.variable_bounds, *program.row_bounds)
    with _log(config.tee, options) as (log_options, show_log):
        with redirect_fd(1):  # IPOPT prints a page about each option that it refuses
            for name, value in {**options, **log_options}.items():
                _set_option(nlp, name, value)
        try:
            x, info = nlp.solve(start)
        finally:
            nlp.close()
    point = Point(x, info["obj_val"], -info["mult_g"], info["mult_x_L"] - info["mult_x_U"])
    return "Maximum_WallTime_Exceeded" if late else info["status"], iterations, point


@contextmanager
def _log(streams: Sequence[TextIO], options: Mapping[str, Any]) -> Iterator[tuple[dict[str, Any], Any]]:
    """Options that send IPOPT's log to a file, and a function that copies what is new in it to the streams.

    A pipe would fill and block, as cyipopt lets no other thread run while IPOPT prints.
    """
    if not streams or "output_file" in options:
        yield {}, lambda: None
        return
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+", encoding="utf-8") as file:

        def show() -> None:
            text = file.read()
            for stream in streams:
                stream.write(text)

        yield {"print_level": 0, "file_print_level": options["print_level"], "output_file": file.name}, show
        show()


def _set_option(nlp: Any, name: str, value: Any) -> None:
    try:
        nlp.add_option(name, value)
    except TypeError:
        if type(value) is not int:
            raise refused_option("IPOPT", name, value) from None
        _set_option(nlp, name, float(value))  # cyipopt takes no 5 where IPOPT wants 5.0


def _evaluator(function: ca.Function, output: int) -> Callable[..., Vector]:
    """One output's nonzeros, computed straight into an array."""
    buffer: Any  # CasADi's stubs list a size argument that the methods do not have
    buffer, call = function.buffer()

    def evaluate(*arguments: Any) -> Vector:
        held = [np.array(argument, dtype=float).ravel() for argument in arguments]
        result = np.empty(function.nnz_out(output))
        for index, argument in enumerate(held):
            buffer.set_arg(index, argument.data)
        buffer.set_res(output, result.data)
        call()
        return result

    return evaluate

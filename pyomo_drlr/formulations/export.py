"""Models as files for other programs."""

from __future__ import annotations

import csv
import os
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any, TextIO

import pyomo.core as pyo
from pyomo.common.errors import PyomoException
from pyomo.repn.plugins.lp_writer import LPWriter
from pyomo.repn.plugins.mps import ProblemWriter_mps
from pyomo.repn.plugins.nl_writer import NLWriter

from ..core.scenario import Units
from ..support.errors import InputError
from ..support.files import StrPath, atomic_path, check_outputs
from .attacks import has_attacks
from .edits import check_edits, fingerprint
from .exclusive import exclusive, one_line, quiet_pyomo
from .risk_lp import BOUNDS
from .training import Model

_FORMATS = ".nl", ".lp", ".mps"


def export_paths(directory: StrPath, with_risk: bool = True, linear: bool = False) -> list[Path]:
    """The files that ``export_models`` writes, so that they can be checked before any work."""
    names = ["drlr.nl", "drlr.row", "drlr.col", "drlr_scaling.csv", *["drlr.lp", "drlr.mps"] * linear]
    names += [f"risk_{bound}{suffix}" for bound in BOUNDS for suffix in (".lp", ".mps")] if with_risk else []
    return [Path(directory, name) for name in names]


def write_files(
    paths: Sequence[Path], models: Mapping[str, Model], feature_names: Sequence[str], units: Units
) -> None:
    """Write ``export_paths`` from the models of the same stems. All appear at once, or none."""
    with atomic_path(paths[0]) as scratch:
        for path in (scratch.with_name(path.name) for path in paths):
            if path.suffix in _FORMATS:
                _write(models[path.stem], path, feature_names)
            elif path.suffix == ".csv":
                _write_units(path, _coefficient_labels(models["drlr"], feature_names), units)


def write_model(model: Model, path: StrPath, feature_names: Sequence[str] = ()) -> list[Path]:
    """Write any model, edited or not, in the format of the path's suffix: .nl, .lp or .mps.

    An .nl file has its names beside it, in .row and .col. There ``feature_names`` index beta.
    """
    if not isinstance(model, pyo.Block):
        raise InputError("model must be a Pyomo model, such as build_model(problem).")
    check_edits(model)
    if has_attacks(model) and getattr(model, "complete_as", None) != fingerprint(model):
        raise InputError(
            "This model may lack attacks on its categories, so its optimum may be too low. Call "
            "solve(problem, model=model) after the last change, which adds them, and then write it."
        )
    target = Path(path)
    suffix = target.suffix.lower()
    if suffix not in _FORMATS:
        raise InputError(f"Cannot tell a format from the name {target.name}. End it in .nl, .lp or .mps.")
    if suffix != ".nl":
        for part in model.component_data_objects((pyo.Constraint, pyo.Objective), active=True):
            if part.expr.polynomial_degree() not in (0, 1, 2):
                raise InputError(
                    f"{suffix} cannot hold this model, as {part.name} is nonlinear. Write it as .nl."
                )
    paths = [target, target.with_suffix(".row"), target.with_suffix(".col")] if suffix == ".nl" else [target]
    check_outputs(paths)
    with atomic_path(target) as scratch:
        try:
            _write(model, scratch, feature_names)
        except (PyomoException, ValueError, RuntimeError) as error:  # each writer has errors of its own
            raise InputError(f"{suffix} cannot hold this model: {one_line(error)}.") from error
    return paths


def nl_layout(model: Model) -> Any:
    """The ``variables`` and ``constraints`` of a model, in the order of its .nl file."""
    with exclusive(), quiet_pyomo(), Path(os.devnull).open("w", encoding="utf-8") as nowhere:
        return _write_nl(model, nowhere)


def _write_nl(model: Model, file: TextIO) -> Any:
    return NLWriter().write(
        model, file, symbolic_solver_labels=True, linear_presolve=False, scale_model=False
    )


def _coefficient_labels(model: Model, feature_names: Sequence[str]) -> dict[str, str]:
    """From beta[0] to beta['age'], unless two features share a name. repr keeps a name on its line, as text.

    With more than two classes, the class's position comes first: beta[2,'age'].
    """
    by_class = all(model.component(name) is not None for name in ("classes", "score"))
    distinct = len(set(feature_names)) == len(feature_names)
    return {
        f"beta[{k}{j}]": f"beta[{k}{name if distinct else j!r}]"
        for k in ([f"{k}," for k in model.classes] if by_class else [""])
        for j, name in enumerate(feature_names)
    }


def _write_units(path: Path, labels: Mapping[str, str], units: Units) -> None:
    """Each label is quoted and starts with "beta", so a spreadsheet takes none for a formula."""
    rows = zip(labels.values(), cycle(units.offset.tolist()), cycle(units.scale.tolist()))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerows([("variable", "mean", "scale"), *rows])


def _write(model: Model, path: Path, feature_names: Sequence[str] = ()) -> None:
    with exclusive(), quiet_pyomo():
        if path.suffix.lower() == ".mps":
            # Minimising is the default, and GLPK refuses a file that states its sense.
            minimises = all(
                part.is_minimizing() for part in model.component_data_objects(pyo.Objective, True)
            )
            options = {"symbolic_solver_labels": True, "skip_objective_sense": minimises}
            ProblemWriter_mps()(model, str(path), lambda _: True, options)
            return
        with path.open("w", encoding="utf-8", newline="") as file:
            if path.suffix.lower() == ".lp":
                LPWriter().write(model, file, symbolic_solver_labels=True)
                return
            written = _write_nl(model, file)
    named = _coefficient_labels(model, feature_names)
    columns = [named.get(label, label) for label in written.column_labels]
    for suffix, labels in ((".row", written.row_labels), (".col", columns)):
        path.with_suffix(suffix).write_text("".join(f"{x}\n" for x in labels), encoding="utf-8", newline="")

"""A problem's models as files, ready for a solver elsewhere."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from ..core.problem import Problem
from ..core.scenario import Units
from ..formulations.export import export_paths, write_files
from ..formulations.risk_lp import BOUNDS, build_risk_model
from ..formulations.training import build_model, start_afresh
from ..support.files import StrPath, check_outputs
from .defaults import is_linear
from .dispatch import solve


def export_models(
    problem: Problem,
    directory: StrPath,
    coef: ArrayLike | None = None,
    intercept: Any = 0.0,
    *,
    encoder: Any = None,
    threshold: float = 0.5,
    error_costs: Any = (1, 1),
) -> list[Path]:
    """Write (7) as drlr.nl with its names and, given coefficients, (10a) and (10b) as .lp and .mps.

    A linear (7) is also written as .lp and .mps. One with categories is solved first, to find the attacks
    that matter.

    Args:
        encoder: The fitted ``TableEncoder`` or scaler that made the problem's features. Its means and scales
            go into drlr_scaling.csv. Without one they are 0 and 1.
        threshold, error_costs: For the risk LPs, as in ``build_risk_model``.
    """
    units = Units.of(encoder, problem.n_features)
    paths = export_paths(directory, coef is not None, is_linear(problem))
    check_outputs(paths)
    models = {
        f"risk_{bound}": build_risk_model(
            problem, coef, intercept, bound, threshold=threshold, error_costs=error_costs
        )
        for bound in BOUNDS
        if coef is not None
    }
    models["drlr"] = model = build_model(problem)
    if problem.ball.changes_levels:
        solve(problem, model=model)
        start_afresh(model)
    write_files(paths, models, problem.feature_names, units)
    return paths

"""The files under models/."""

import json
import os
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pyomo.environ as pyo
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from pyomo_drlr import Problem, load_ionosphere, risk_bounds, solve

ROOT = Path(__file__).parents[1]
EXPORTS = ROOT / "models" / "exports"
# One process for all the files, as starting Pyomo takes longer than solving them.
PYOMO_SOLVE = """
import sys
from pyomo.scripting.pyomo_main import main
for name in sys.argv[2:]:
    linear = name in ("risk_worst", "risk_best", "paper_10")
    solver = ["--solver=highs"] if linear else ["--solver=ipopt_casadi", "--solver-options=tol=1e-10"]
    results = ["--results-format=json", f"--save-results={name}.json"]
    main(["solve", *solver, *results, f"{sys.argv[1]}/{name}.py"])
"""


def test_every_model_runs_under_pyomo_solve(tmp_path):
    X, y = load_ionosphere()
    problem = Problem(X, y, radius=0.003, kappa=1, norm=1, fit_intercept=False)
    robust = solve(problem, "native")
    risk = risk_bounds(problem, robust.coef, solver="native")
    ridge = LogisticRegression(C=1 / (2 * 0.003 * len(y)), fit_intercept=False, tol=1e-10).fit(X, y)
    expected = {
        "drlr": robust.objective,
        "regularised": solve(problem.replace(kappa="inf"), "native").objective,
        "logistic": solve(problem.replace(radius=0), "native").objective,
        "ridge": log_loss(y, ridge.predict_proba(X)) + 0.003 * (ridge.coef_**2).sum(),
        "paper_7": robust.objective,
        "paper_10": risk.worst,
        "risk_worst": risk.worst,
        "risk_best": risk.best,
    }
    assert expected.keys() == {path.stem for path in (ROOT / "models").glob("*.py")}

    # The entry point of pyproject.toml, as pip would install it, so that a bare clone passes too.
    points = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]["pyomo.command"]
    (info := tmp_path / "plugin-0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: plugin\nVersion: 0\n")
    (info / "entry_points.txt").write_text(
        "[pyomo.command]\n" + "".join(f"{k} = {v}\n" for k, v in points.items())
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, (tmp_path, ROOT)))}
    command = [sys.executable, "-c", PYOMO_SOLVE, ROOT / "models", *expected]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)

    for name, optimum in expected.items():
        results = json.loads((tmp_path / f"{name}.json").read_text())
        assert results["Solver"][0]["Termination condition"] == "optimal"
        found = results["Problem"][0]["Lower bound" if name == "risk_best" else "Upper bound"]
        assert found == pytest.approx(optimum, abs=1e-6)
    reported = json.loads((tmp_path / "drlr.json").read_text())["Solution"][1]["Variable"]
    assert reported["beta[0]"]["Value"] == pytest.approx(robust.coef[0], abs=1e-2)


@pytest.mark.parametrize("bound", ["worst", "best"])
def test_the_papers_linear_programs_follow_their_ball(bound):
    names = runpy.run_path(str(ROOT / "models" / "paper_10.py"))
    model = names["risk_model"](bound == "worst", radius=0.01, kappa=0.2)
    pyo.SolverFactory("highs").solve(model)
    exact = risk_bounds(names["problem"].replace(radius=0.01, kappa=0.2), names["beta"], solver="native")
    assert model.objective() == pytest.approx(getattr(exact, bound), abs=1e-7)


def test_the_exports_are_up_to_date(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["regenerate.py", str(tmp_path)])
    runpy.run_path(str(EXPORTS / "regenerate.py"))
    kept = {path.name: path.read_text() for path in EXPORTS.glob("*.*") if path.suffix != ".py"}
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == kept

import json
import math
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pyomo_drlr import Problem, load_ionosphere, load_model, solve
from pyomo_drlr.cli.main import main
from pyomo_drlr.workflows.analysis import tuning

QUICK = "--radius 0.02 --kappa 2 --solver native --risk-solver native"


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.normal(50, 10, 80), "dose": rng.normal(0.3, 0.01, 80)})
    frame["ill"] = np.where(frame["age"] + rng.normal(0, 8, 80) > 50, "yes", "no")
    frame.to_csv("a.csv", index=False)
    return frame


@pytest.fixture
def run(capfd):
    def run(flags, status=0):
        found = main(["solve", *flags.split()])
        out, err = capfd.readouterr()
        assert found == status, err
        return out, err

    return run


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_the_default_command_proves_its_answer_with_ipopt_and_highs(run):
    out, err = run("--data ionosphere.csv")
    assert "bundled" in err
    for part in (
        "Cross-validation chose the radius and kappa",
        "solver ipopt",
        "solver highs",
        "Fit: optimal",
    ):
        assert part in out
    assert float(re.search(r"^  gap +(\S+)", out, re.MULTILINE)[1]) <= 1e-6


def test_the_papers_setting_is_the_problem_on_the_raw_data(run):
    result = strict(
        run("--data ionosphere.csv --radius 0.003 --kappa 1 --norm 1 --scale none --no-intercept --json")[0]
    )
    problem = Problem(*load_ionosphere(), 0.003, 1, 1, fit_intercept=False)
    assert result["objective"] == pytest.approx(solve(problem, "native").objective, abs=1e-6)
    assert result["objective"] == pytest.approx(problem.objective(list(result["coefficients"].values())))
    assert result["gap"] == result["objective"] - result["lower_bound"] <= 1e-6
    wanted = {
        "rows": 351,
        "features": 34,
        "classes": ["b", "g"],
        "solver": "ipopt",
        "intercept": 0,
        "norm": 1,
    }
    assert {key: result[key] for key in wanted} == wanted
    assert result["risk"]["best"] < result["risk"]["empirical"] < result["risk"]["worst"]
    assert {"build", "translate", "solve", "certify", "risk"} <= set(result["timing"])


def test_the_users_own_ionosphere_file_is_the_one_read(run):
    Path("a.csv").rename("ionosphere.csv")
    out, err = run(f"--data ionosphere.csv {QUICK} --json")
    assert strict(out)["rows"] == 80
    assert "bundled" not in err


@pytest.mark.parametrize("solver", ["ipopt", "cyipopt"])
def test_json_is_alone_on_standard_output_whatever_else_is_printed(solver):
    if solver == "cyipopt" and not find_spec("cyipopt"):
        pytest.skip("cyipopt is not installed")
    flags = f"solve --data a.csv --radius 0.02 --kappa inf --norm inf --solver {solver}"
    flags += " --tee --print-model --json"
    done = subprocess.run(
        [sys.executable, "-m", "pyomo_drlr", *flags.split()], capture_output=True, text=True
    )
    result = strict(done.stdout)
    assert (result["solver"], result["kappa"], result["norm"]) == (solver, "inf", "inf")
    assert "label_kept" in done.stderr
    assert "HiGHS" in done.stderr


def test_printed_coefficients_and_the_saved_model_predict_alike(run, frame):
    result = strict(run(f"--data a.csv {QUICK} --save out/m.json --export out --report out/r.html --json")[0])
    scores = frame[["age", "dose"]] @ pd.Series(result["coefficients"]) + result["intercept"]
    assert load_model("out/m.json").decision_function("a.csv") == pytest.approx(scores.to_numpy(), abs=1e-10)
    assert result["odds_ratios"]["age"] == pytest.approx(math.exp(result["coefficients"]["age"]))
    written = {path.name for path in Path("out").iterdir()}
    assert written >= {"drlr.nl", "drlr.row", "drlr.col", "risk_worst.lp", "risk_best.lp", "r.html"}


def test_a_test_file_and_a_confidence_add_their_sections(run):
    out, _ = run(f"--data a.csv {QUICK} --test a.csv --confidence 0.9")
    assert "with 90% confidence" in out
    assert re.findall(r"^  (\w*LR) +\d", out, re.MULTILINE) == ["LR", "RLR", "DRLR"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--data none.csv", "none.csv"),
        ("--radius -1", "at least 0"),
        ("--radius 0,01", "with a point"),
        ("--radius nan", "finite"),
        ("--kappa 0", "above 0"),
        ("--rad 1", "unrecognized"),
        ("--norm 3", "1, 2 or inf"),
        ("--confidence 95", "such as 0.95"),
        ("--radius reliable", "--confidence"),
        ("--solver ipotp", "Did you mean 'ipopt'"),
        ("--solver highs", "cannot solve"),
        ("--risk-solver nosuch", "Unknown solver"),
        ("--solver-option max_iter", "KEY=VALUE"),
        ("--solver-option no_such=1", "no_such"),
        ("--save a.csv", "is an input"),
        ("--save x --report x", "two outputs"),
        ("--export a.csv", "Cannot write"),
        ("--report a.csv/r.html", "Cannot write"),
        ("--test none.csv", "none.csv"),
        ("--weights nosuch", "no column"),
        ("--jobs 2 --scheduler unused", "one of them"),
    ],
)
def test_bad_input_is_refused_before_any_long_work(flags, message, run, monkeypatch):
    monkeypatch.setattr(tuning, "select", lambda *_, **__: pytest.fail("the work began"))
    before = Path("a.csv").read_bytes()
    out, err = run(f"--data a.csv {flags}", status=2)
    assert not out
    assert message in err
    assert len(err.splitlines()) == 1
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_a_solver_that_stops_early_fails_and_writes_nothing(run):
    out, err = run(
        "--data a.csv --radius 0.02 --kappa 2 --solver-option max_iter=1 --save m.json --json", status=1
    )
    assert not out
    assert "ipopt" in err
    assert not Path("m.json").exists()


def test_radius_zero_on_separable_rows_has_no_optimum(run):
    Path("s.csv").write_text("x,y\n1.5,a\n2.5,a\n3.5,b\n4.2,b\n")
    assert "No optimum exists" in run("--data s.csv --radius 0", status=1)[1]


def test_a_dask_cluster_gives_the_same_choice(run):
    distributed = pytest.importorskip("distributed")
    flags = "--data a.csv --kappa 2 --solver native --risk-solver native --json"
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
    ) as cluster:
        remote = strict(run(f"{flags} --scheduler {cluster.scheduler_address}")[0])
        assert cluster.scheduler.n_tasks > 0
    assert remote["selection"] == strict(run(flags)[0])["selection"]


def test_an_export_has_the_scaling_of_its_features(tmp_path):
    frame = pd.DataFrame({"x": [10.0, 30.0, 20.0, 60.0], "y": [0, 0, 1, 1]})
    frame.to_csv(data := tmp_path / "scaled.csv", index=False)
    assert main(["solve", "--data", str(data), *QUICK.split(), "--export", str(tmp_path / "out")]) == 0
    row = pd.read_csv(tmp_path / "out" / "drlr_scaling.csv").iloc[0]
    assert [row["mean"], row["scale"]] == pytest.approx([30, frame["x"].std(ddof=0)])

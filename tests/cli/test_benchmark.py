from importlib import metadata
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest

from pyomo_drlr import Problem, solve
from pyomo_drlr.cli.main import main
from pyomo_drlr.experiments.benchmark import runner
from pyomo_drlr.experiments.benchmark.samples import generate


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_file_is_benchmarked_and_its_results_are_reused(capsys, monkeypatch):
    X, y = generate(60, 3, correlated=False)
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv("$x^$.csv", index=False)
    flags = ["benchmark", "--data", "$x^$.csv", "--solvers", "native", "sklearn", "--repeats", "2"]
    assert main(flags) == 0
    text = capsys.readouterr().out
    native, plain = pd.read_csv("results/benchmark.csv").itertuples()
    assert native.objective == pytest.approx(solve(Problem(X, y, 0.01, 1, 2), "ipopt").objective, abs=1e-6)
    assert 0 <= native.gap <= 1e-6 < plain.objective - native.objective
    assert abs(plain.gap) <= 1e-6  # in its own objective
    assert (native.status, native.repeats) == ("ok", 2)
    assert "not robust" in text
    assert Path("results/benchmark.txt").read_text() == text
    assert Path("results/benchmark.png").read_bytes().startswith(b"\x89PNG")
    assert r"\$x\textasciicircum{}\$.csv" in Path("results/benchmark.tex").read_text()
    vector = Path("results/benchmark_profile.pdf").read_bytes()
    assert vector.startswith(b"%PDF")
    assert b"/Subtype /Image" not in vector
    assert b"/Type3" not in vector

    monkeypatch.setattr(runner, "isolated", lambda *_: pytest.fail("measured again"))
    assert main([*flags, "--reuse"]) == 0
    assert capsys.readouterr().out == text


def test_two_settings_of_one_solver_stand_side_by_side(capsys):
    solvers = [
        "ipopt",
        "slow=ipopt,mu_linear_decrease_factor=0.8,mu_superlinear_decrease_power=1.01",
        "highs:risk",
    ]
    assert main(["benchmark", "--data", "40x3", "--repeats", "1", "--solvers", *solvers]) == 0
    table = pd.read_csv("results/benchmark.csv", index_col="solver")
    assert table["status"].to_dict() == {"ipopt": "ok", "slow": "ok", "highs:risk": "ok"}
    assert table["iterations"]["slow"] > table["iterations"]["ipopt"]
    assert (table["build_seconds"] + table["solve_seconds"] < table["seconds"]).all()
    assert table["version"]["highs:risk"] == f"highs {metadata.version('highspy')}"
    assert (
        "(ipopt,mu_linear_decrease_factor=0.8,mu_superlinear_decrease_power=1.01)" in capsys.readouterr().out
    )


def test_a_result_is_reused_only_for_the_same_options_gap_and_variant(monkeypatch):
    measure = Mock(return_value={"status": "failed", "reason": "none"})
    monkeypatch.setattr(runner, "_measure", measure)
    monkeypatch.setattr(runner, "_lower_bound", Mock())

    def measured(flags):
        measure.reset_mock()
        assert main(["benchmark", "--data", "30x2", "--solvers", *flags.split()]) == 0
        return [call.args[1].label for call in measure.call_args_list]

    assert measured("a=native b=native,max_iter=50") == ["a", "b"]
    assert measured("a=native b=native,max_iter=60 --reuse") == ["b"]
    assert measured("a=native b=native,max_iter=60 --reuse b") == ["a"]
    assert measured("a=native --reuse --variant no-intercept") == ["a"]
    assert measured("a=native --reuse --tol 1e-7") == ["a"]


@pytest.mark.parametrize("gap", [0.1, -0.1])
def test_a_wrong_answer_is_left_out_and_an_interrupted_run_keeps_what_it_finished(monkeypatch, gap):
    answers = iter([0.5, {"seconds": 0.1, "repeats": 1, "objective": 0.6, "gap": gap}])

    def isolated(*_):
        for answer in answers:
            return answer
        raise KeyboardInterrupt

    monkeypatch.setattr(runner, "isolated", isolated)
    assert main(["benchmark", "--data", "30x2", "--solvers", "native", "sklearn"]) == 130
    assert pd.read_csv("results/benchmark.csv")["status"].tolist() == ["inaccurate"]


@pytest.mark.parametrize(
    "flags",
    [
        "--solvers nosuch",
        "--solvers native,ipopt",
        "--solvers a=native a=ipopt",
        "--solvers a=",
        "--variant nosuch",
        "--data none.csv",
        "--data 9999999x99999",
        "--repeats 0",
        "--reuse",
        "--preset real --data 5x5",
    ],
)
def test_bad_input_is_refused_before_any_work(flags, capsys):
    assert main(["benchmark", *flags.split()]) == 2
    assert capsys.readouterr().err.startswith("error: ")
    assert not Path("results").exists()

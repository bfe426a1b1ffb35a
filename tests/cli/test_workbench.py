"""The solve command as a researcher uses it: (7) by default, the paper's setting, and the way back."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from pyomo_drlr.cli.main import main

NATIVE = "--solver native --risk-solver native"


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(flags, status=0):
        found = main(["solve", *flags.split()])
        out, err = capfd.readouterr()
        assert found == status, err
        return json.loads(out) if "--json" in flags else " ".join(f"{out} {err}".split())

    return run


@pytest.mark.parametrize(("flags", "equation"), [("", "(7)"), ("--kappa inf", "(3)")])
def test_every_output_names_the_problem_that_was_solved(run, flags, equation):
    text = run(f"--data ionosphere.csv {flags} --print-model --export out --report r.html")
    for label in ("Logistic regression", "problem in the paper", "fit", "Exported problems"):
        assert f"{label} {equation}" in text
    assert equation in Path("out/drlr.nl").read_text().partition("\n")[0]
    page = Path("r.html").read_text(encoding="utf-8")
    assert f"fit {equation}" in page
    for part in ("label_flipped" in text, "no flip pays" in text, "no flip pays" in page):
        assert part == (equation == "(7)")


def test_the_papers_setting_has_its_four_times(run):
    result = run("--paper --json")
    setting = [result[key] for key in ("rows", "radius", "kappa", "norm", "scale", "fit_intercept")]
    assert setting == [351, 0.003, 1, 1, "none", False]
    assert [(row["equation"], row["solver"], row["paper_seconds"]) for row in result["solve_times"]] == [
        ("(2)", "ipopt", 2.1),
        ("(3)", "ipopt", 4.2),
        ("(7)", "ipopt", 9.2),
        ("(10)", "highs", 0.05),
    ]
    assert not result["norm_binds"]
    assert result["lam"] > max(map(abs, result["coefficients"].values()))


def test_other_flags_override_the_papers_setting(run):
    result = run(f"--paper --kappa inf --intercept {NATIVE} --json")
    assert (result["radius"], result["equation"], result["fit_intercept"]) == (0.003, "(3)", True)
    assert [row["equation"] for row in result["solve_times"]] == ["(2)", "(3)", "(10)"]


def test_separable_rows_cost_only_the_time_of_plain_regression(run):
    Path("s.csv").write_text("x,y\n-1.5,a\n-2.5,a\n3.5,b\n4.2,b\n")
    assert "fit (2) ipopt (no optimum)" in run("--paper --data s.csv")


def test_a_native_fit_is_not_set_beside_the_papers_times(run):
    text = run(f"--data ionosphere.csv --radius 0.003 --kappa 1 --norm 1 {NATIVE} --report r.html")
    assert "Xeon" not in text + Path("r.html").read_text(encoding="utf-8")
    assert "the norm constraint does not bind" in text


def test_the_printed_model_is_brief_unless_it_is_asked_for_in_full(run):
    brief, full = (run(f"--paper {NATIVE} --print-model {how}") for how in ("", "full"))
    assert "margin[350]" in full
    assert len(brief) < 8000


@pytest.mark.skipif(not shutil.which("ipopt"), reason="needs an ipopt executable")
@pytest.mark.parametrize("flags", ["--data ionosphere.csv", "--paper"])
def test_an_outside_answer_comes_back_with_the_commands_own_coefficients(run, flags):
    own = run(f"{flags} --export out --json")
    subprocess.run(["ipopt", "out/drlr.nl", "-AMPL", "tol=1e-10"], check=True, capture_output=True)
    back = run(f"{flags} --solution out/drlr.sol --json")
    assert (back["status"], back["solver"]) == ("optimal", "Ipopt")
    assert back["coefficients"] == pytest.approx(own["coefficients"], abs=1e-4)
    assert np.isclose(back["intercept"], own["intercept"], atol=1e-4)
    assert [row["paper_seconds"] for row in back["solve_times"]] == [None]
    assert "another radius or kappa" in run(f"{flags} --radius 0.1 --kappa 2 --solution out/drlr.sol", 1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "--data is required"),
        ("--paper --solution none.sol", "none.sol"),
        ("--paper --solution a.sol", "not a .sol file"),
        ("--paper --solution a.sol --solver native", "leave out --solver"),
        ("--paper --solution a.sol --save a.sol", "is an input"),
    ],
)
def test_flags_that_cannot_work_are_refused(run, flags, message):
    Path("a.sol").write_text("words\n")
    assert message in run(flags, 2)

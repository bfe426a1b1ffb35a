import numpy as np
import pandas as pd
import pytest

from pyomo_drlr import analyse
from pyomo_drlr.report.terminal import render


def report(names, top=12, **options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, len(names)))
    labels = X[:, -1] + 0.5 * rng.normal(size=120) > 0
    X[:, -1] *= 1000
    frame = pd.DataFrame(X, columns=names).assign(y=labels)
    return render(
        analyse(
            frame, **{"radius": 0.05, "kappa": 5, "solver": "native", "risk_solver": "native", **options}
        ),
        top,
    )


def test_a_long_list_is_cut_after_the_most_influential_whatever_their_units():
    for scale in ("standard", "none"):
        lines = (
            report([f"c{j}" for j in range(30)], top=3, scale=scale)
            .partition("per std. dev.\n")[2]
            .splitlines()
        )
        assert lines[0].split()[0] == "c29"
        assert lines[3].split()[0] == "(intercept)"
        assert "27 more" in lines[4]


def test_names_cannot_steer_the_terminal_or_stretch_the_table():
    text = report(["a\x1b[2Jb", "x" * 500 + "end"])
    assert "\x1b" not in text
    assert "xxxend" in text
    assert max(map(len, text.splitlines())) <= 100


def test_bounds_are_called_confident_only_when_calibrated():
    plain = " ".join(report(["a"]).split())
    assert "not a confidence interval" in plain
    assert "% confidence" not in plain
    assert "with 95% confidence" in report(["a"], confidence=0.95)


def test_a_radius_that_leaves_nothing_says_so():
    text = " ".join(report(["a", "b"], radius=10).split())
    assert "too large to learn anything" in text
    assert "2 coefficients are exactly 0" in text


def test_the_papers_time_is_that_of_the_problem_solved():
    for options, row in (
        ({}, "fit (7) 9.2"),
        ({"kappa": "inf"}, "fit (3) 4.2"),
        ({"radius": 0}, "fit (2) 2.1"),
    ):
        (cells,) = (
            line.split()
            for line in report(["a"], solver="ipopt", **options).splitlines()
            if line.startswith("  fit (")
        )
        assert " ".join([*cells[:2], cells[-1]]) == row


def test_an_odds_ratio_is_for_a_round_step():
    _, slope, odds, step, _ = report(["a"]).partition("per std. dev.\n")[2].splitlines()[0].split()
    step = float(step.replace(",", ""))
    assert f"{step:e}"[:4] in ("1.00", "2.00", "5.00")
    assert 0 < float(slope) < 0.01
    assert np.log(float(odds)) == pytest.approx(step * float(slope), rel=0.01)

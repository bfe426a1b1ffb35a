import math
import re
import shutil
import subprocess
from dataclasses import asdict, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyomo_drlr import InputError
from pyomo_drlr.experiments.benchmark.latex import escape, latex_table
from pyomo_drlr.experiments.benchmark.methods import FIT, PLAIN, RISK
from pyomo_drlr.experiments.benchmark.performance_profile import draw_profile
from pyomo_drlr.experiments.benchmark.records import Record, read_records, write_records
from pyomo_drlr.experiments.benchmark.summary import summarise

AWKWARD = r"""[*a_b & 5% $x^2$ #1 {c} ~ \input{d} <|> "e" `f --g"""


def record(data, solver, seconds=math.nan, status="ok", **fields):
    ball = {"radius": 1e-5, "kappa": math.inf, "norm": 2.0}
    usual = {
        "rows": 100,
        "features": 5,
        "data_mb": 0.1,
        "task": FIT,
        "version": "1",
        "tol": 1e-6,
        "gap": 3e-8,
    }
    return Record(
        data=data, solver=solver, setting=solver, seconds=seconds, status=status, **ball | usual | fields
    )


RECORDS = [
    record("a", "native", 1.0),
    record("a", "clarabel", 8.0),
    record("a", "ecos", 2.0),
    record("b", "native", 0.5),
    record("b", "clarabel", 16.0),
    record("b", "ecos", 0.1, "inaccurate", reason="gap 3e-2"),
    record("c", "native", 1.0),
    record("c", "clarabel", status="time-out", reason="over 60 s"),
    record("c", "ecos", status="failed", reason="SolverError"),
]


def test_means_leave_out_and_list_what_did_not_succeed():
    text = summarise(RECORDS)
    assert "clarabel / native: 16 over 2 cases, from 8 (a) to 32 (b)" in text
    assert "ecos / native: 2 on one case" in text
    assert "fastest robust peer / native: 8 over 2 cases" in text
    left_out = text.partition("Left out")[2]
    assert all(reason in left_out for reason in ("gap 3e-2", "over 60 s", "SolverError"))


def test_a_path_is_counted_in_cold_fits():
    records = [record("a", "native:path", 1.0), record("a", "native:cold", 4.0)]
    assert "norm 2): 5.0" in summarise(records)


def test_growth_compares_samples_that_differ_in_rows_alone():
    records = [
        record("100x5", "native", 1.0),
        record("1000x5", "native", 7.0, rows=1000),
        record("500x6", "native", 2.0, rows=500),
    ]
    text = summarise(records)
    assert text.count("times the rows") == 1
    assert "10 times the rows, 7.0 times the time" in text


def test_records_survive_their_file(tmp_path):
    records = [*RECORDS, record("NA", "1", 0.1, variant="balanced", iterations=7), record(AWKWARD, "a,b=1")]
    write_records(records, tmp_path / "b.csv")
    for read, written in zip(read_records(tmp_path / "b.csv"), records, strict=True):
        assert asdict(read) == pytest.approx(asdict(written), nan_ok=True)
    (tmp_path / "b.csv").write_text("some,other\n1,2\n")
    with pytest.raises(InputError, match="Cannot reuse"):
        read_records(tmp_path / "b.csv")


def test_risk_solvers_are_compared_with_each_other_only():
    risk = [record("a", "highs:risk", 2.0, task=RISK), record("a", "glpk:risk", 6.0, task=RISK)]
    means = summarise([record("a", "native", 1.0), *risk]).partition("Geometric")[2]
    assert means.splitlines()[1:] == ["  glpk:risk / highs:risk: 3 on one case (a)"]


def test_the_profile_counts_a_failure_as_never_solved_and_leaves_out_the_plain_fit():
    (ax,) = draw_profile([*RECORDS, record("a", "sklearn", 0.01, task=PLAIN)]).axes
    native, clarabel, ecos = (dict(line.get_xydata()) for line in ax.lines)
    assert native == {1: 1, 64: 1}
    assert clarabel == {1: 0, 8: 1 / 3, 32: 2 / 3, 64: 2 / 3}
    assert ecos == {1: 0, 2: 1 / 3, 64: 1 / 3}


def test_the_latex_table_marks_the_fastest_right_answer():
    timed = replace(RECORDS[3], iterations=7, build_seconds=0.1, solve_seconds=0.3)
    lines = latex_table([timed, *RECORDS[4:6]], []).splitlines()
    assert r"\varepsilon = 1\cdot 10^{-5}$, $\kappa = \infty$" in lines[-6]
    assert lines[-5:-2] == [
        r"\quad native & 7 & 0.1000 & 0.3000 & \textbf{0.5000} & $3\cdot 10^{-8}$ \\",
        r"\quad clarabel &  &  &  & 16.0000 & $3\cdot 10^{-8}$ \\",
        r"\quad ecos & \multicolumn{5}{r}{inaccurate} \\",
    ]


@settings(derandomize=True)
@given(st.text(AWKWARD + "\n"))
def test_no_name_leaves_a_special_character_unescaped(name):
    commands = r"\\text[a-z]+\{(\\char34)?\}|\\[&%$#_{}]|(?<=-)\{\}"
    assert not set(re.sub(commands, "", escape(name))) & set("\\&%$#_{}~^\n")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
def test_the_latex_table_compiles(tmp_path):
    records = [*RECORDS, record(AWKWARD, AWKWARD, 1.0), record(AWKWARD, "sklearn", 1.0, task=PLAIN)]
    (tmp_path / "table.tex").write_text(latex_table(records, ["a note\n\\undefined"]))
    page = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    (tmp_path / "page.tex").write_text(page)
    subprocess.run(["pdflatex", "-interaction=batchmode", "page"], cwd=tmp_path, check=True)
    assert (tmp_path / "page.pdf").exists()

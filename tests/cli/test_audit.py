import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pyomo_drlr import analyse
from pyomo_drlr.cli.main import main

AUDIT = ["audit", "--model", "model.json", "--data", "new.csv"]


def table(seed, rows):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": rng.normal(50, 10, rows).round(1), "town": rng.choice(list("xyz"), rows)})
    return frame.assign(ill=np.where(frame["age"] + rng.normal(0, 6, rows) > 50, "yes", "no"))


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = analyse(table(0, 80), radius=0.02, kappa=2, solver="native", risk_solver="native").model
    model.save("model.json")
    table(1, 60).to_csv("new.csv", index=False)
    return model


@pytest.fixture
def run(capfd):
    def run(flags="", status=0):
        assert main([*AUDIT, *flags.split()]) == status
        return capfd.readouterr()

    return run


def test_json_is_strict_and_agrees_with_predict(run, model):
    result, new = json.loads(run("--json").out, parse_constant=pytest.fail), table(1, 60)
    assert (result["rows"], result["radius"], result["kappa"], result["classes"]) == (
        60,
        0.02,
        2,
        ["no", "yes"],
    )
    assert result["risk"]["empirical"] == pytest.approx((model.predict(new) != new["ill"]).mean())
    attack = result["worst_case"]["misclassification"]
    assert attack["value"] == pytest.approx(result["risk"]["worst"])
    assert sum(row["cost"] for row in attack["rows"]) == pytest.approx(0.02)


def test_attacked_rows_are_named_by_their_line_past_rows_without_a_label(run, model):
    new = table(1, 60)
    new.loc[:9, "ill"] = ""
    new.to_csv("new.csv", index=False)
    out, err = run("--json")
    assert "10 rows without a label" in err
    for row in json.loads(out)["worst_case"]["misclassification"]["rows"]:
        found = new.iloc[[row["line"] - 2]]
        assert found["ill"].item() == row["label_before"]
        assert abs(model.decision_function(found)[0]) == pytest.approx(row["margin_before"])


def test_the_radius_for_an_error_brings_that_error(run):
    (point,) = json.loads(run("--json --kappa inf --norm 1 --error 0.45").out)["tipping_points"]
    result = json.loads(run(f"--json --kappa inf --norm 1 --radius {point['radius']}").out)
    assert (result["kappa"], result["norm"], result["risk"]["worst"]) == ("inf", 1, pytest.approx(0.45))


def test_whole_weights_equal_repeated_rows(run):
    new = table(1, 60).assign(Count=np.arange(60) % 4)
    new.to_csv("new.csv", index=False)
    new.loc[new.index.repeat(new["Count"])].to_csv("repeated.csv", index=False)
    weighted, repeated = (
        json.loads(run(f"--json {x}").out) for x in ("--weights count", "--data repeated.csv")
    )
    assert weighted["risk"] == pytest.approx(repeated["risk"])
    assert weighted["scores"] == pytest.approx(repeated["scores"])


def test_a_libsvm_file_gives_the_risk_of_its_own_fit(run):
    rows = table(1, 60).itertuples()
    lines = (f"{1 if row.ill == 'yes' else -1} 1:{row.age} {2 + 'xyz'.index(row.town)}:1\n" for row in rows)
    Path("rows.svm").write_text("".join(lines))
    fit = analyse("rows.svm", radius=0.02, kappa=2, solver="native", risk_solver="native")
    fit.model.save("model.json")
    own = json.loads(run("--data rows.svm --json --no-exact-categories").out)
    whole = json.loads(run("--data rows.svm --json").out)
    assert whole["risk"]["worst"] < own["risk"]["worst"] == pytest.approx(fit.risk.worst)


def test_text_gives_the_bounds_and_says_what_they_are(run):
    risk = json.loads(run("--json").out)["risk"]
    text = " ".join(run().out.split())
    best, worst = np.floor(1000 * risk["best"]) / 10, np.ceil(1000 * risk["worst"]) / 10
    assert f"Error rate {best}% {risk['empirical']:.1%} {worst}%" in text
    assert "not a confidence interval" in text
    assert "can change nothing" in " ".join(run("--radius 0").out.split())


def test_report_and_plot_beside_json(run):
    out, _ = run("--json --report out/page.html --plot out/risk.png")
    assert Path("out/risk.png").read_bytes().startswith(b"\x89PNG")
    assert f"{json.loads(out)['risk']['worst']:.1%}" in Path("out/page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--report new.csv", "is an input"),
        ("--report model.json", "is an input"),
        ("--plot risk.txt", "picture format"),
        ("--weights size", "no column 'size'"),
        ("--weights town", "'town'"),
        ("--model new.csv", "new.csv"),
        ("--data absent.csv", "absent.csv"),
        ("--data unlabelled.csv", "label column 'ill'"),
        ("--radius -1", "at least 0"),
        ("--error 30", "from 0 to 1"),
    ],
)
def test_bad_input(run, flags, message):
    table(1, 60).drop(columns="ill").to_csv("unlabelled.csv", index=False)
    out, err = run(flags, status=2)
    assert not out
    assert message in err
    assert len(err.splitlines()) == 1


def test_an_audit_loads_no_modelling_or_plotting_library():
    code = (
        f"import sys; from pyomo_drlr.cli.main import main; assert main({AUDIT}) == 0; "
        "assert not {'pyomo', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_a_picture_format_is_checked_before_the_rows_are_read(run):
    Path("new.csv").write_text("")
    assert "picture format" in run("--plot risk.txt", status=2).err


def test_a_tilde_is_the_home_folder(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    assert "is an input" in run("--model=~/model.json --report=model.json", status=2).err
    assert "is an input" in run("--report=~/new.csv", status=2).err

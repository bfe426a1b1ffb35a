import csv
import json
import re
import shlex
from pathlib import Path

import highspy
import pytest

from pyomo_drlr import load_model
from pyomo_drlr.cli.main import main
from tests.workflows.tables import TABLE, fitted

SOLVE = "solve --data rows.csv --radius 0.02 --kappa 3 --solver native --risk-solver native"
SAVED = "--model model.json --data rows.csv"
IDS = ["007", "=1+1", "1e5", 'a,"b"', "", "12345678901234567890", "1.50"]


@pytest.fixture(autouse=True)
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("rows.csv", index=False)
    fitted(threshold=0.3).model.save("model.json")

    def run(command, status=0):
        assert main(shlex.split(command)) == status
        return capfd.readouterr()

    return run


def test_the_flags_are_the_keywords(run):
    flags = "--cost balance=2 --cost 3=0.5 --frozen student --increasing age --decreasing owner"
    flags += " --kappa Yes=1 No=inf --exact-categories --error-costs 1 4 --json --export out"
    result = json.loads(run(f"{SOLVE} {flags}").out)
    rules = {"costs": {"balance": 2, "plan": 0.5}, "frozen": ["student"], "exact_categories": True}
    rules |= {"increasing": ["age"], "decreasing": ["owner"], "error_costs": [1, 4]}
    assert {name: result[name] for name in rules} == rules
    assert (result["threshold"], result["kappa"]) == (0.2, [[0, "inf"], [1, 0]])
    assert result["objective"] == pytest.approx(
        fitted(kappa={"Yes": 1, "No": "inf"}, **rules).solution.objective
    )
    solver = highspy.Highs()
    solver.readModel("out/risk_worst.lp")
    solver.run()
    assert solver.getObjectiveValue() == pytest.approx(result["risk"]["worst"], abs=1e-6)


def test_an_audit_changes_the_models_ball_and_decision(run):
    own = json.loads(run(f"audit {SAVED} --json").out)
    assert (own["threshold"], own["exact_categories"], own["expected_cost"]) == (0.3, True, None)
    flags = "--cost age=4 --frozen balance --kappa no=1 yes=2 --error-costs 1 1.5 --no-exact-categories"
    other = json.loads(run(f"audit {SAVED} --json {flags}").out)
    assert (other["costs"], other["frozen"], other["threshold"]) == ({"age": 4}, ["balance"], 0.4)
    assert not other["exact_categories"]
    assert "balance" not in [step["feature"] for step in other["worst_case"]["misclassification"]["features"]]
    assert re.search(r"Cost per row +0\.\d+ +0\.\d+", run(f"audit {SAVED} {flags}").out)


def test_predict_keeps_columns_as_they_are_and_uses_the_threshold(run):
    TABLE[: len(IDS)].assign(id=IDS, prediction="old").to_csv("rows.csv", index=False)
    header, *rows = csv.reader(run(f"predict {SAVED} --keep id prediction").out.splitlines())
    assert header == ["id", "prediction (2)", "prediction", "probability"]
    assert [row[0] for row in rows] == ["007", "'=1+1", *IDS[2:]]
    TABLE.to_csv("rows.csv", index=False)
    for flag, threshold in (("", 0.3), ("--threshold 0.7", 0.7)):
        rows = list(csv.reader(run(f"predict {SAVED} {flag}").out.splitlines()))[1:]
        assert [label == "Yes" for label, _ in rows] == [float(chance) > threshold for _, chance in rows]


def test_the_manuals_commands_run(run):
    TABLE.to_csv("customers.csv", index=False)
    page = (Path(__file__).parents[2] / "docs/ball.md").read_text(encoding="utf-8").replace("\\\n", "")
    for command in re.findall(r"^pyomo-drlr (.*)", page, re.MULTILINE):
        run(command)
    assert len(load_model("model.json").ball.frozen) == 1


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{SOLVE} --cost age", "must be COLUMN=COST"),
        (f"{SOLVE} --cost age=-1", "at least 0"),
        (f"{SOLVE} --cost age=nan", "at least 0"),
        (f"{SOLVE} --cost age=1 age=2", "'age' is given two values"),
        (f"{SOLVE} --cost size=2", "--cost: there is no column 'size'"),
        (f"{SOLVE} --kappa 1 2", "one value, or CLASS=K"),
        (f"{SOLVE} --kappa Yes=1 Maybe=2", "--kappa needs one cost for each"),
        (f"{SOLVE} --threshold 20", "between 0 and 1"),
        (f"{SOLVE} --error-costs -1 5", "above 0"),
        (f"{SOLVE} --threshold 0.2 --error-costs 1 5", "--threshold or --error-costs, not both"),
        (f"audit {SAVED} --threshold 0.2 --error-costs 1 5", "not both"),
        (f"audit {SAVED} --frozen size", "--frozen: there is no column 'size'"),
        (f"audit {SAVED} --cost balance=0", "cost of 0"),
        (f"predict {SAVED} --keep id", "--keep: there is no column 'id'"),
        (f"predict {SAVED} --threshold 0", "between 0 and 1"),
    ],
)
def test_bad_input(run, command, message):
    out, err = run(command, status=2)
    assert not out
    assert message in err.splitlines()[-1]

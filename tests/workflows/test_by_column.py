import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from pyomo_drlr import InputError, NoOptimumError, TableEncoder, audit, load_model
from pyomo_drlr.report import html, terminal
from pyomo_drlr.report.audit_text import audit_text
from pyomo_drlr.workflows import by_column
from tests.workflows.tables import TABLE, customers, fitted

RULES = {"costs": {"balance": 2, "plan": 0.5}, "frozen": ["student"], "increasing": ["age"]}
FIT = fitted()


def words(text):
    return " ".join(text.split())


def test_a_cost_is_a_change_of_units():
    costly = fitted(scale="none", costs={"balance": 0.01, "2": 0.1})
    scaled = fitted(TABLE.assign(balance=TABLE.balance / 100), scale="none", costs={"age": 0.1})
    assert costly.solution.objective == pytest.approx(scaled.solution.objective, abs=1e-6)


def test_with_every_column_frozen_the_fit_is_plain_regression():
    frozen = fitted(frozen=list(TABLE.columns[:-1]), kappa="inf")
    assert frozen.solution.objective == pytest.approx(fitted(radius=0).solution.objective, abs=1e-6)
    assert frozen.risk.worst == frozen.risk.empirical


@pytest.mark.parametrize("norm", [1, 2, math.inf])
@pytest.mark.parametrize("scale", ["standard", "none"])
def test_a_change_of_level_costs_what_it_does_by_fractions(norm, scale):
    whole = fitted(norm=norm, scale=scale, exact_categories=True, costs={"plan": 3, "owner": 0.5})
    loose = fitted(norm=norm, scale=scale, costs={"plan": 3, "owner": 0.5})
    encode, row = whole.model.encoding.transform, TABLE[:1].assign(age=np.nan)
    mean_age = whole.model.encoding.fill[1]
    pairs = {
        "age": [np.nan, mean_age],
        "plan": ["monthly", "one year"],
        "student": ["no", "yes"],
        "owner": [0, 1],
    }
    moves = [np.subtract(*(encode(row.assign(**{name: x}))[0] for x in pair)) for name, pair in pairs.items()]
    assert whole.problem.ball.category_costs == pytest.approx(
        [loose.problem.ball.length(move) for move in moves]
    )
    assert whole.solution.objective <= loose.solution.objective + 1e-6
    assert audit(whole.model, TABLE, exact_categories=False).problem.ball == loose.problem.ball
    assert loose.audit.problem.ball == whole.problem.ball


def test_a_stress_test_shows_rows_that_can_exist():
    result = audit(FIT.model, TABLE, radius=0.6, kappa="inf", costs={"balance": 3})
    frame = result.worst_error.to_frame()
    levels = frame.filter(regex="=|owner").round(9)
    assert levels.isin([0, 1]).all(axis=None)
    assert (levels.filter(like="plan=").sum(axis=1) == 1).all()

    # The changes as they are named, applied to the table, give the attack's own margins.
    rows = result.to_dict(None)["worst_case"]["misclassification"]["rows"]
    assert {change["column"] for row in rows for change in row["levels"]} == {
        "age",
        "plan",
        "student",
        "owner",
    }
    plain = [
        row for row in rows if row["action"] == "change" and all(c["column"] != "age" for c in row["levels"])
    ]
    assert len(plain) > 5
    for row in plain:
        cells = TABLE.iloc[[row["row"]]]
        assert [str(cells[c["column"]].item()) for c in row["levels"]] == [c["before"] for c in row["levels"]]
        score = FIT.model.decision_function(cells.assign(**{c["column"]: c["after"] for c in row["levels"]}))
        assert score[0] * (1 if row["label"] == "Yes" else -1) == pytest.approx(row["margin"])
    assert "plan: monthly to " in html.render(result)


def test_each_output_says_which_ball_it_uses():
    assert FIT.audit.risk.worst < FIT.risk.worst
    own = audit(FIT.model, TABLE, exact_categories=False)
    assert own.risk.worst == pytest.approx(FIT.risk.worst)
    assert "move by fractions" in words(terminal.render(FIT))
    assert "move by fractions" in words(audit_text(own))
    assert "Categories change whole" in words(audit_text(FIT.audit))
    assert "If categories may only change whole" in html.render(FIT)
    assert (FIT.to_dict()["exact_categories"], FIT.audit.to_dict()["exact_categories"]) == (False, True)


def test_too_many_categories_move_by_fractions_unless_asked(monkeypatch):
    monkeypatch.setattr(by_column, "MOST_LEVEL_CHOICES", 4 * len(TABLE) - 1)
    assert not audit(FIT.model, TABLE).problem.ball.categories
    assert audit(FIT.model, TABLE, exact_categories=True).problem.ball.categories


def test_the_radius_is_given_in_the_files_units():
    fit = fitted(costs={"balance": 2}, frozen="age")
    assert f"moving every 'balance' by {0.02 / 2 * TABLE.balance.std(ddof=0):.2g}" in fit.ball_text
    assert "cannot change 'age'" in fit.ball_text


def test_a_sign_against_the_data_leaves_the_column_out():
    held = fitted(decreasing=["balance"], increasing=["student"])
    assert held.model.coefficients["coefficient"]["balance"] == 0
    assert held.solution.objective == pytest.approx(fitted(drop=["balance"]).solution.objective, abs=1e-6)
    assert (held.to_dict()["increasing"], held.to_dict()["decreasing"]) == (["student=yes"], ["balance"])


def test_the_rules_reach_every_fold():
    table = TABLE.assign(plan=TABLE.plan.mask(TABLE.index < 2, "trial"))  # a level that some folds lack
    asked = {"decreasing": "balance"}, {"costs": {"balance": 0}}, {}
    held, costless, free = (
        fitted(table, kappa="cv", folds=3, frozen="owner", **rules).selection for rules in asked
    )
    assert held.scores[0] == pytest.approx(costless.scores[0], abs=1e-3)  # the first kappa is inf
    assert held.scores[0] != pytest.approx(free.scores[0], abs=5e-3)


def test_everything_at_once_is_solved_tested_saved_and_reported(tmp_path):
    options = {**RULES, "exact_categories": True, "kappa": {"yes": 1, "NO": "inf"}, "error_costs": (1, 3)}
    table = TABLE[:120]
    fit = fitted(table, **options, radius="cv", folds=2, confidence=0.8, test=customers(80, 1))
    on_pyomo = fitted(table, **options, radius=fit.problem.radius, solver="ipopt", risk_solver="highs")
    assert on_pyomo.solution.objective == pytest.approx(fit.solution.objective, abs=2e-6)
    assert on_pyomo.cost.worst == pytest.approx(fit.cost.worst, abs=1e-3)
    assert (fit.problem.ball.kappas, fit.guarantee.threshold) == ((math.inf, 1), 0.25)
    assert "kappa inf for 'No' and 1 for 'Yes'" in terminal.render(fit)
    assert "may only rise with" in html.render(fit)
    assert "cost per row" in html.render(fit)
    summary = json.loads(json.dumps(fit.to_dict(), allow_nan=False))
    assert (summary["costs"], summary["frozen"]) == (RULES["costs"], RULES["frozen"])

    fit.model.save(tmp_path / "model.json")
    model = load_model(tmp_path / "model.json")
    assert (model.ball, model.decision) == (fit.problem.ball, fit.model.decision)
    assert model.constraints.lower.tolist() == fit.problem.constraints.lower.tolist()
    again = audit(model, table)
    assert again.worst_loss.supremum == pytest.approx(fit.solution.objective)
    assert "As in the model" in html.render(again)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"costs": [1, 2]}, "costs has shape"),
        ({"costs": [-1] * 8}, "at least 0"),
        ({"costs": [[1] * 8] * 8}, "singular"),
        ({"costs": [1, [1]]}, "damaged"),
        ({"kappa": [[0, 1, 1]] * 3}, "2 classes"),
        ({"kappa": [[0, -1], [1, 0]]}, "kappa must be"),
        ({"categories": [{"columns": [99], "off": 0, "on": 1}]}, "no feature"),
        ({"categories": [{"columns": [2], "off": 0, "on": 1}]}, "needs costs"),
        ({"categories": [{"columns": [2], "off": 1, "on": 1}]}, "are equal"),
        ({"bounds": {"size": [0, "inf"]}}, "no feature"),
        ({"bounds": {"balance": ["-inf", 0]}}, "break the bounds of 'balance'"),
        ({"constraints": [{"coef": [1] * 8, "lower": 50, "upper": "inf"}]}, "break constraint 0"),
        ({"threshold": 1}, "threshold must be"),
        ({"error_costs": [-1, 1]}, "error cost must be"),
    ],
)
def test_the_settings_of_a_model_file_are_checked(tmp_path, change, message):
    FIT.model.save(path := tmp_path / "model.json")
    content = json.loads(path.read_text())
    assert set(content["settings"]) == {"radius", "kappa", "norm", "fit_intercept"}
    content["settings"] |= change
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        load_model(path)


def test_frozen_columns_that_separate_the_classes_are_named_with_the_remedy():
    table = TABLE.assign(student=TABLE.left)
    with pytest.raises(NoOptimumError, match=r"frozen columns \('student=Yes'\).*finite cost"):
        fitted(table, frozen="student", kappa="inf")
    table = TABLE.assign(student=TABLE.left.where(TABLE.index < 60, "No"))
    assert "finite cost" in " ".join(fitted(table, frozen="student", kappa="inf").notes)
    with pytest.raises(InputError, match=r"needs an optimum.*finite cost"):
        fitted(table, frozen="student", kappa="inf", confidence=0.9)


def test_an_audit_of_any_model_takes_costs_and_categories():
    X, y = pd.get_dummies(TABLE[["balance", "plan"]], dtype=float), TABLE.left
    model, plans = LogisticRegression(max_iter=500).fit(X, y), list(X.columns[1:])
    case = audit(model, X, y, radius=0.02, kappa="inf", frozen=["balance"], categories=[plans]).worst_error
    assert (case.n_moved, case.weights @ case.changed[:, 0]) == (0, pytest.approx(0.02))
    by_name, in_order = (audit(model, X, y, costs=c).risk for c in ({"balance": 0.001}, [0.001, 1, 1, 1]))
    assert by_name == in_order != audit(model, X, y).risk
    pipeline = make_pipeline(TableEncoder(), LogisticRegression()).fit(TABLE.iloc[:, :-1], y)
    assert len(audit(pipeline, TABLE, y, frozen="plan").problem.ball.categories) == 3
    with pytest.raises(InputError, match="list the one-hot columns"):
        audit(model, X, y, exact_categories=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"costs": {"size": 2}}, "no column 'size'"),
        ({"costs": {"age": -1}}, "cost of 'age' must be at least 0"),
        ({"costs": {"age": math.nan}}, "cost of 'age' must be at least 0"),
        ({"costs": [1, 2]}, "must be a dict"),
        ({"costs": {"age": 2}, "frozen": ["AGE"]}, "'age' is given two costs"),
        ({"frozen": ["left"]}, "does not use 'left'"),
        ({"frozen": ["age"], "drop": ["age"]}, "does not use 'age'"),
        ({"increasing": ["plan"]}, "have no order"),
        ({"increasing": ["age"], "decreasing": [2]}, "'age' cannot be both"),
        ({"kappa": {"Yes": 1}}, "each of the classes 'No', 'Yes'"),
        ({"kappa": {"Yes": 1, "No": 0}}, "kappa must be positive"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        fitted(**options)


def test_beside_a_dominant_group_cross_validation_is_not_said_to_choose_the_radius():
    table = TABLE.assign(site=np.where(TABLE.index < 170, 0, TABLE.index % 6 + 1))
    fit = fitted(table, target="left", groups="site", radius="cv", kappa="cv")
    assert sum("One group holds 85.0%" in note for note in fit.notes) == 1
    text = words(terminal.render(fit))
    assert "Cross-validation chose kappa (" in text
    assert "without cross-validation" in text
    assert "without cross-validation" in html.render(fit)


def test_a_fit_with_signs_and_whole_categories_is_polished():
    fit = fitted(customers(1000), radius=0.001, exact_categories=True, increasing="balance")
    assert fit.solution.gap <= 1e-10


def test_a_bound_that_is_only_on_the_safe_side_is_labelled():
    loose = replace(FIT.audit, risk=replace(FIT.audit.risk, exact=False))
    for render in (audit_text, html.render):
        assert "on the safe side" in words(render(loose))
        assert "on the safe side" not in words(render(FIT.audit))

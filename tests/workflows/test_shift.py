import json
import math
from dataclasses import replace

import numpy as np
import pytest

from pyomo_drlr import InputError, audit, load_model
from pyomo_drlr.cli.main import main
from pyomo_drlr.report import html, terminal
from pyomo_drlr.workflows.analysis import tuning
from pyomo_drlr.workflows.drift_advice import drift_advice
from tests.workflows.tables import TABLE, customers, fitted

NEW = customers(300, seed=1)
MOVED = NEW.assign(balance=NEW.balance + 1500)


def test_adapting_is_advised_only_for_drifted_rows():
    model = fitted().model
    assert "'balance'" in drift_advice(model, model.features(MOVED))
    assert not drift_advice(model, model.features(NEW))
    assert not drift_advice(replace(model, profile=None), model.features(MOVED))


@pytest.mark.parametrize("whole", [False, True])
def test_the_fit_leans_less_on_what_moved_and_says_so(whole):
    plain, result = fitted(exact_categories=whole), fitted(adapt_to=MOVED, exact_categories=whole)
    assert result.solution.optimal
    assert abs(result.model.coef[0]) < abs(plain.model.coef[0]) / 2
    facts = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert facts["drift"]["drifted"] == ["balance"]
    assert facts["drift"]["columns"][0]["cost"] == facts["costs"]["balance"] < 0.2
    assert facts["drift"]["columns"][0]["influence_before"] == pytest.approx(plain.model.coef[0], abs=0.01)
    assert facts["validation"]["source"] == "out_of_fold"
    assert "The new rows lie at least" in terminal.render(result)
    assert "What the fit did about them" in html.render(result)


def test_labels_are_not_read_and_rows_from_the_same_source_change_nothing():
    coef = fitted(adapt_to=MOVED.drop(columns="left")).model.coef
    assert np.array_equal(coef, fitted(adapt_to=MOVED.assign(left="unknown")).model.coef)
    same = fitted(adapt_to=NEW)
    assert np.array_equal(same.model.coef, fitted().model.coef)
    assert "left the fit as it was" in same.drift.summary()


def test_the_users_costs_are_respected():
    usual, dear = (fitted(adapt_to=MOVED, costs=costs).problem.costs[0] for costs in (None, {"balance": 3}))
    assert dear == pytest.approx(3 * usual)
    assert fitted(adapt_to=MOVED, frozen=["balance"]).problem.costs[0] == math.inf


def test_a_chosen_kappa_still_rules_out_flips_after_adapting(monkeypatch):
    select = tuning.select
    monkeypatch.setattr(
        tuning, "select", lambda *given, **more: select(*given, **more | {"kappas": [math.inf]})
    )
    result = fitted(adapt_to=MOVED, kappa="cv")
    assert result.problem.kappa < math.inf
    assert result.model.coef == pytest.approx(fitted(adapt_to=MOVED, kappa="inf").model.coef, abs=1e-3)


def test_the_distance_of_a_plain_shift_is_its_length():
    moved, length = TABLE.assign(balance=TABLE.balance + 800), 800 / TABLE.balance.std(ddof=0)
    result = fitted(test=moved)
    for drift in (result.drift, audit(result.model, moved).drift):
        assert 0.95 * length < drift.distance <= length


@pytest.mark.parametrize(("rows", "cause"), [(MOVED.drop(columns="age"), "'age'"), (MOVED[:0], "no rows")])
def test_bad_rows_to_adapt_to(rows, cause):
    with pytest.raises(InputError, match=f"rows to adapt to.*{cause}"):
        fitted(adapt_to=rows)


def test_the_command_saves_the_costs_and_keeps_its_input(tmp_path, capsys):
    old, new, model = (str(tmp_path / name) for name in ("old.csv", "new.csv", "model.json"))
    TABLE.to_csv(old, index=False)
    MOVED.drop(columns="left").to_csv(new, index=False)
    command = ["solve", "--data", old, "--adapt-to", new, "--radius", "0.02", "--solver", "native", "--json"]
    assert main([*command, "--save", model]) == 0
    assert load_model(model).ball.costs[0] == json.loads(capsys.readouterr().out)["costs"]["balance"] < 0.2
    assert main([*command, "--save", new]) == 2

"""Validation, scores by segment, and odds ratios with their intervals."""

import json

import numpy as np
import pytest
from scipy.special import logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from pyomo_drlr import InputError, audit
from pyomo_drlr.report import html, terminal
from pyomo_drlr.report.audit_text import audit_text
from pyomo_drlr.workflows.analysis import tuning
from tests.workflows.tables import TABLE, customers, fitted

NEW = customers(300, seed=1)


def test_validation_on_test_rows_is_scikit_learns():
    result = fitted(test=NEW, threshold=0.3)
    truth, chances = NEW.left == "Yes", result.model.predict_proba(NEW)[:, 1]
    for found in (result.validation, audit(result.model, NEW).validation):
        assert found.source == "test"
        assert found.confusion == pytest.approx(metrics.confusion_matrix(truth, chances > 0.3))
        assert found.auc.value == pytest.approx(metrics.roc_auc_score(truth, chances))
    assert f"Truly 'Yes' {(truth & (chances > 0.3)).sum()} " in " ".join(terminal.render(result).split())


def test_training_rows_are_never_passed_off_as_new_ones():
    noise = np.random.default_rng(0).normal(size=(len(TABLE), 60))
    table = TABLE[["left"]].assign(**{f"x{j}": column for j, column in enumerate(noise.T)})
    held_out, own = (fitted(table, target="left", radius=0.002, out_of_fold=flag) for flag in (True, False))
    assert held_out.validation.auc.value < 0.65 < 0.75 < own.validation.auc.value
    assert "Validation on the training rows" in terminal.render(own)
    assert audit(own.model, table[::-1]).validation.source == own.audit.validation.source == "training"


def test_too_few_groups_leave_the_fit_standing():
    result = fitted(TABLE.assign(site=TABLE.left), target="left", groups="site")
    assert result.validation.source == "training"
    assert any("too few groups" in note for note in result.notes)


def test_ample_rows_take_two_folds(monkeypatch):
    assert fitted().validation.folds == 5
    monkeypatch.setattr(tuning, "AMPLE_ROWS", 100)
    monkeypatch.setattr(tuning, "AMPLE_ROWS_PER_FEATURE", 10)
    assert fitted().validation.folds == 2


def test_groups_of_test_rows_widen_the_intervals():
    training, test = TABLE.assign(site=TABLE.index // 4), NEW.assign(site=NEW.index // 30)
    assert fitted(training, test=test, target="left", groups="site").validation.effective_rows < 11


@pytest.mark.parametrize(("positives", "headline"), [(20, "recall of 'Yes'"), (150, "error rate")])
def test_the_headline_suits_the_share_of_positives(positives, headline):
    rows = customers(600).groupby("left").head(150)
    rows = rows[(rows.left == "No") | (rows.groupby("left").cumcount() < positives)]
    assert headline in terminal.render(fitted(rows)).split("Validation")[1].splitlines()[0]


def test_each_segment_is_scored_as_an_audit_of_its_rows():
    model = fitted().model
    rows = NEW.assign(site=np.resize(["b", "a", None], len(NEW)), left=NEW.left.mask(NEW.index < 5))
    result = audit(model, rows, by="site")
    assert result.by.index.tolist() == ["b", "a", "(missing)"]
    alone = audit(model, rows[rows.site == "a"])
    expected = alone.problem.n_rows, alone.scores.auc, alone.validation.recall.value, alone.risk.worst
    assert result.by.loc["a", ["rows", "auc", "recall", "worst_error"]].tolist() == pytest.approx(expected)
    assert "(missing)" in audit_text(result)
    assert "By site" in html.render(result)
    one_class = json.loads(json.dumps(audit(model, rows, by="left").to_dict()["by"], allow_nan=False))
    assert [segment["auc"] for segment in one_class["segments"]] == [None, None]


def test_segments_of_any_classifier_and_bad_ones():
    X, y = customers(1100)[["balance", "owner"]], customers(1100).left
    model = LogisticRegression().fit(X, y)
    assert audit(model, X, y, by=np.resize([10, 9], len(X))).by.index.tolist() == ["9", "10"]
    for by, cause in [("site", "site"), ([1, 2], "each of the 1,100 rows"), (X.index, "at most 1,000")]:
        with pytest.raises(InputError, match=cause):
            audit(model, X, y, by=by)


def test_odds_ratios_are_the_change_in_the_predicted_odds():
    result = fitted(confidence=0.9)
    facts, row = result.to_dict(), TABLE.dropna()[:1]
    commonest = TABLE.plan.mode()[0]
    other = next(level for level in TABLE.plan if level != commonest)
    changes = {
        "balance": ({"balance": 0}, {"balance": 500}),
        "owner": ({"owner": 0}, {"owner": 1}),
        "student=yes": ({"student": "no"}, {"student": "yes"}),
        f"plan={other}": ({"plan": commonest}, {"plan": other}),
    }
    lines = {line["feature"]: line for line in facts["intervals"]["coefficients"]}
    for name, cells in changes.items():
        before, after = (logit(result.model.predict_proba(row.assign(**of))[0, 1]) for of in cells)
        line = lines[name]
        assert line["odds_ratio"] == facts["contrasts"][name]["odds_ratio"]
        assert line["odds_ratio_low"] < line["odds_ratio"] == pytest.approx(np.exp(after - before))
        assert line["low"] < line["coef"] == pytest.approx(facts["coefficients"][name])
    ends = np.exp(result.intervals.contrast({f"plan={other}": 1, f"plan={commonest}": -1})[1:])
    assert [lines[f"plan={other}"][f"odds_ratio_{end}"] for end in ("low", "high")] == pytest.approx(ends)
    assert "90% interval" in terminal.render(result).split("Coefficients")[1]

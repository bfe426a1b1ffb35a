"""The terminal, the HTML report, the notebook and JSON qualify a figure in the same way."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest

from pyomo_drlr import analyse, audit
from pyomo_drlr.report import html as page
from pyomo_drlr.report import terminal
from pyomo_drlr.report.audit_text import audit_text

FIT = {"radius": 0.01, "kappa": 5, "solver": "native", "risk_solver": "native", "target": "y"}


def table(seed, rows=400, slope=4.0, offset=0.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    return pd.DataFrame(
        {"x": x, "y": np.where(slope * x + offset + rng.logistic(size=rows) > 0, "yes", "no")}
    )


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr(page, "svg", lambda *_: b"")


def texts(result):
    markup = [
        html.unescape(re.sub("<[^>]*>", " ", text)) for text in (page.render(result), result._repr_html_())
    ]
    plain = terminal.render(result) if hasattr(result, "solution") else audit_text(result)
    return [" ".join(text.split()) for text in (plain, *markup)]


def notes(result):
    return " ".join(json.loads(json.dumps(result.to_dict(), allow_nan=False))["notes"])


def test_shifted_test_rows_break_the_bounds():
    result = analyse(table(0), table(1, slope=0.7), confidence=0.95, **FIT)
    assert [check["verdict"] for check in result.to_dict()["bound_checks"]] == ["broken"] * 4
    for text in (*texts(result), notes(result)):
        assert text.count("the test rows break a bound") == 4
        assert "another source" in text
    assert texts(result)[1].count("The test rows break this bound.") == 2


def test_rows_from_the_same_source_raise_no_warning():
    result = analyse(table(0), table(1, 60), confidence=0.95, **FIT)
    for text in (*texts(result), notes(result)):
        assert "Warning" not in text
        assert "weighted" not in text.lower()
    assert "--" not in texts(result)[0]  # a Python caller is told of keywords


def test_a_missed_class_is_named_beside_the_baseline_of_the_same_rows():
    train, test = table(0, slope=0.3, offset=-3), table(1, 500, slope=0.3, offset=-2)
    result, positives = analyse(train, test, **FIT), (test["y"] == "yes").sum()
    for outcome in (result, audit(result.model, test)):
        for text in (*texts(outcome), notes(outcome)):
            assert f"catches none of the class 'yes': 0 of {positives} " in text
        for text in texts(outcome):
            assert f"commoner class would get {positives / 500:.1%} of them wrong" in text


def test_weighted_figures_say_so_and_unweighted_ones_do_not():
    train = table(0).assign(w=lambda frame: np.where(frame["y"] == "yes", 10, 1))
    result = analyse(train, table(1), weights="w", **FIT)
    plain, *others = texts(result)
    assert "Weighted error rate" in plain
    for text in (*others, *texts(audit(result.model, train, sample_weight="w"))):
        assert re.search(
            rf"gets {result.risk.empirical:.1%} of the\w*( training)? rows \(weighted\) wrong", text
        )
    for text in (plain, *others):
        assert "test rows wrong" in text
    facts = result.to_dict()
    assert (facts["performance"]["weighted"], facts["test_performance"]["weighted"]) == (True, False)


@pytest.mark.parametrize("seed", range(3))
def test_printed_bounds_are_on_their_safe_side(seed):
    result = analyse(table(seed, 70), confidence=0.9, **FIT)
    fit, risk, bounds = result.solution, result.risk, result.guarantee
    plain, report, _ = texts(result)
    for text, pattern, bound, side in [
        (plain, "worst-case log-loss", fit.objective, 1),
        (plain, "lower bound", fit.lower_bound, -1),
        (plain, "do better gap", fit.gap, 1),
        (plain, "best case in the ball", 100 * risk.best, -1),
        (plain, "worst case in the ball", 100 * risk.worst, 1),
        (plain, "at most", bounds.max_loss, 1),
        (plain.partition("On new data")[2], "% to", 100 * bounds.max_risk, 1),
        (report, "≤", 100 * bounds.max_risk, 1),
        (report, "to be between", 100 * bounds.min_risk, -1),
        (report, "log-loss of at most", bounds.max_loss, 1),
        (report, "at or below", fit.objective, 1),
        (report, "Lower bound", fit.lower_bound, -1),
    ]:
        printed = float(re.search(rf"{pattern} (-?\d+(\.\d+)?(e-\d+)?)", text)[1])
        assert 0 <= side * (printed - bound) <= 0.1, pattern

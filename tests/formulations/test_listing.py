import pyomo.environ as pyo

from pyomo_drlr import build_model, build_risk_model, model_text
from tests.pyomo_support import best_subset, noisy


def test_each_component_is_shown_once_with_its_size():
    model = build_model(noisy(1000, 60))
    text = model_text(model)
    assert len(text) < 2500
    assert "2,062 variables, 3,001 constraints" in text
    assert "label_flipped (1,000 entries)" in text
    assert "[0] loss[0] + margin[0] - kappa*lam <= s[0]" in text
    assert "label_flipped" not in model_text(build_risk_model(noisy(kappa="inf"), [1, 1, 1]))


def test_edits_are_shown():
    model = best_subset(noisy())
    model.label_kept[0].deactivate()
    model.dual_norm.deactivate()
    model.intercept.fix(2)
    model.one = pyo.SOSConstraint(var=model.beta, sos=1)
    model.limits = pyo.Param([1, 2], initialize=7)
    model.block = pyo.Block()
    model.block.sign = pyo.Constraint(expr=(0, model.beta[1], 3))
    text = model_text(model)
    shown = [
        "label_kept (39 entries)",
        "fixed at 2",
        "Binary",
        "type 1: beta[0]",
        "[1] 7",
        "0 <= beta[1] <= 3",
    ]
    assert [part for part in shown if part not in text] == []
    assert "dual_norm" not in text


def test_the_full_listing_has_every_row():
    assert "s[17]" not in model_text(build_model(noisy()))
    assert "s[17]" in model_text(build_model(noisy()), full=True)

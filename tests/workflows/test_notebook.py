from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from pyomo_drlr import analyse, audit, certify

NAME = "<script>alert(1)</script>"


def shown(result):
    """The text of the display, which must be well formed and hold none of the user's markup."""
    root = ElementTree.fromstring(result._repr_html_())
    assert root.find(".//script") is None
    return " ".join(root.itertext())


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(80, 12))).rename(columns={0: NAME})
    return frame.assign(y=np.where(3 * frame[NAME] + rng.logistic(size=80) > 0, "<b>", "&"))


@pytest.fixture(scope="module")
def fit(frame):
    return analyse(frame[:60], frame[60:], confidence=0.9, solver="native", risk_solver="native", n_jobs=1)


def test_each_result_shows_its_main_figure(fit):
    certificate = certify(fit.problem, fit.solution.coef, fit.solution.intercept)
    scores = fit.comparison.scores["LR"]
    for result, name, value in [
        (fit.solution, "objective", fit.solution.objective),
        (certificate, "lower_bound", certificate.lower_bound),
        (fit.risk, "worst", fit.risk.worst),
        (fit.selection, "radius", fit.selection.radius),
        (fit.guarantee, "max_loss", fit.guarantee.max_loss),
        (scores, "hinge", scores.hinge),
        (fit, "objective", fit.solution.objective),
    ]:
        printed = float(shown(result).partition(f" {name} ")[2].split()[0])
        assert printed == pytest.approx(value, rel=1e-5)
        if name not in ("radius", "hinge"):
            assert printed <= value if name == "lower_bound" else printed >= value
    assert "(12 in all)" in shown(fit.solution)
    assert f"{scores.log_loss:.6g}" in shown(fit.comparison)
    assert "cross-validate" in shown(fit.timing)
    assert NAME in shown(fit)


def test_an_audit_and_its_parts(fit, frame):
    result = audit(fit.model, frame, radius=0.1)
    assert f"{np.ceil(1000 * result.risk.worst) / 10}%" in shown(result)
    assert NAME in shown(result.worst_error)
    assert f"And {len(result.worst_error.attacked) - 8} more" in shown(result.worst_error)
    assert f"50.0% {result.curve.radius_for(0.5):.6g}" in shown(result.curve)
    assert "can do nothing" in shown(audit(fit.model, frame, radius=0).worst_loss)

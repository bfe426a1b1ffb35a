import math

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from pyomo_drlr import InputError, SolveError, TableEncoder, analyse
from pyomo_drlr.workflows.analysis import fitting, solvers, steps, tuning

NATIVE = {"solver": "native", "risk_solver": "native"}
BALL = {"radius": 0.02, "kappa": 2, **NATIVE}


def table(rows=90, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": rng.normal(50, 10, rows), "dose": rng.normal(3, 0.1, rows)})
    return frame.assign(ill=np.where(frame["age"] + rng.normal(0, 8, rows) > 50, "yes", "no"))


def test_radius_zero_is_scikit_learns_fit_in_the_files_units():
    frame = table()
    result = analyse(frame, radius=0, tol=1e-10, **NATIVE)
    plain = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-10).fit(
        frame[["age", "dose"]], frame["ill"]
    )
    assert result.selection is None
    assert list(result.to_dict()["coefficients"].values()) == pytest.approx(plain.coef_[0], rel=1e-3)


def test_standardising_makes_the_units_irrelevant():
    frame = table()
    first, second = (analyse(data, **NATIVE) for data in (frame, frame.assign(age=frame["age"] * 365 + 7)))
    assert (first.problem.radius, first.problem.kappa) == (second.problem.radius, second.problem.kappa)
    assert first.to_dict()["coefficients"]["age"] == pytest.approx(
        365 * second.to_dict()["coefficients"]["age"], rel=1e-4
    )


def test_the_encoder_is_fitted_inside_each_fold(monkeypatch):
    sizes, fit = [], TableEncoder.fit
    monkeypatch.setattr(TableEncoder, "fit", lambda self, X, *_, **__: sizes.append(len(X)) or fit(self, X))
    analyse(table(), folds=3, kappa=2, **NATIVE)
    assert sum(55 <= size <= 65 for size in sizes) == 3 + 3  # to choose the radius, and to validate


def test_a_given_setting_is_kept_while_the_other_is_chosen():
    assert analyse(table(), radius=0.0123, **NATIVE).selection.radii.tolist() == [0.0123]
    assert analyse(table(), kappa="inf", **NATIVE).selection.kappas.tolist() == [math.inf]


def test_the_positive_class_only_turns_the_signs():
    yes, no = (analyse(table(), positive=label, **BALL).solution.coef for label in ("yes", "no"))
    assert yes[0] > 0
    assert no == pytest.approx(-yes, abs=1e-3)


@pytest.mark.parametrize("scale", ["standard", "none"])
def test_weights_are_repeated_rows_even_among_unlabelled_ones(scale):
    frame = table().assign(w=np.arange(90) % 3)
    frame.loc[4, "ill"] = None
    weighted = analyse(frame.set_axis(frame.index // 2), weights="w", scale=scale, **BALL)
    repeated = analyse(frame.loc[frame.index.repeat(frame["w"])], drop=["w"], scale=scale, **BALL)
    assert weighted.problem.feature_names == ("age", "dose")
    assert weighted.solution.objective == pytest.approx(repeated.solution.objective, abs=1e-6)


def test_groups_reach_the_resampling_and_are_no_feature():
    result = analyse(table().assign(patient=np.arange(90) // 3), groups="patient", confidence=0.9, **BALL)
    assert result.guarantee.effective_rows == pytest.approx(30)
    assert result.sample.left_out == {"patient": "groups"}


@pytest.mark.parametrize(("role", "value"), [("weights", -1), ("weights", np.nan), ("groups", np.nan)])
def test_a_bad_weight_or_group_is_named_by_its_line(role, value, tmp_path):
    frame = table().assign(extra=1.0)
    frame.loc[5, "extra"] = value
    frame.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match="line 7"):
        analyse(tmp_path / "a.csv", **{role: "extra"}, **BALL)


def test_test_rows_are_matched_by_name_and_weighted():
    test = table(40, seed=1).assign(w=np.arange(40.0))
    result = analyse(table().assign(w=1.0), test[test.columns[::-1]], weights="w", **BALL)
    expected = log_loss(test["ill"], result.model.predict_proba(test), sample_weight=test["w"])
    assert result.comparison.scores["DRLR"].log_loss == pytest.approx(expected)


def test_a_reliable_radius_makes_the_objective_a_bound():
    result = analyse(table(), radius="reliable", kappa=2, confidence=0.9, **NATIVE)
    assert result.solution.objective >= result.guarantee.max_loss - 1e-4


def test_large_data_switches_only_the_solvers_that_were_not_named():
    result = analyse(table(30_000), radius=0.01, kappa=1)
    assert (result.solution.solver, result.risk.solver) == ("native", "native")
    named = steps.Settings(solver="ipopt", risk_solver="highs")
    assert solvers.choose_solvers(result.problem, named) == ("ipopt", "highs")


@pytest.mark.parametrize("options", [{"solver": "ipopt"}, {"with_model": True, **NATIVE}])
def test_a_model_too_large_for_memory_is_refused_before_cross_validation(options, monkeypatch):
    monkeypatch.setattr(solvers, "training_bytes", lambda problem: 1e15)
    monkeypatch.setattr(tuning, "select", lambda *_, **__: pytest.fail("the work began"))
    with pytest.raises(InputError, match="GB"):
        analyse(table(), **options)


def test_one_positive_row_says_how_to_go_on():
    frame = table().assign(ill=["yes"] + ["no"] * 89)
    with pytest.raises(InputError, match="radius and kappa"):
        analyse(frame, **NATIVE)
    result = analyse(frame, table(), **BALL)
    assert result.solution.optimal
    assert result.comparison.solutions["RLR"].radius == BALL["radius"]


def test_only_a_solver_that_nobody_asked_for_gives_way(monkeypatch):
    def solve(problem, solver, tol, options=None, tee=False, time_limit=None, start=None):
        return real(problem, solver, tol, {"max_iter": 1} if solver == "ipopt" else None)

    real = fitting.solve
    monkeypatch.setattr(fitting, "solve", solve)
    result = analyse(table(), radius=0.02, kappa=2)
    assert result.solution.solver == "native"
    assert any("takes over" in note for note in result.notes)
    with pytest.raises(SolveError, match="ipopt"):
        analyse(table(), radius=0.02, kappa=2, solver="ipopt")


def test_a_fault_in_the_test_rows_is_said_to_be_there():
    with pytest.raises(InputError, match=r"^In the test data: .*'age'"):
        analyse(table(), table().assign(age=1e300), **BALL)


def test_features_without_signal_are_blamed_rather_than_the_radius():
    frame = pd.DataFrame({"x": np.tile([1.5, 1.5, 2.5, 2.5], 20), "y": np.tile([0, 1], 40)})
    assert any("ignores the features" in note for note in analyse(frame, **NATIVE).notes)
    assert not any("ignores the features" in note for note in analyse(frame, **BALL).notes)

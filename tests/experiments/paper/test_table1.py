import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_rel
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pyomo_drlr import DRLogisticRegressionCV, Problem
from pyomo_drlr.experiments.datasets.synthetic import logistic_sample
from pyomo_drlr.experiments.paper import real_data, table1
from pyomo_drlr.experiments.paper.trials import Runner


def noisy(rows, seed):
    X, y = logistic_sample(rows, np.array([1.5, -1, 0]), np.random.default_rng(seed))
    return Problem(X * [1, 10, 1] + 3, y, norm=1)


WITH_TEST_SET = real_data.RealData("mnist-1v7", noisy(400, 0), 60, noisy(200, 1))


def test_a_split_is_sixty_percent_against_the_rest():
    sample = real_data.load("breast-cancer", None)
    train, test = sample.split(np.random.default_rng(0))
    assert (train.n_rows, test.n_rows, train.norm) == (341, 228, 1)
    assert len(np.unique(np.vstack([train.X, test.X]), axis=0)) == 569


def test_lr_the_default_and_the_majority_are_what_a_user_would_fit():
    lr, near, rlr, drlr, default = table1.Comparison(WITH_TEST_SET, "neg_log_loss").fits(
        np.random.default_rng(0)
    )
    rng = np.random.default_rng(0)
    train, test = WITH_TEST_SET.split(rng)
    peers = [
        LogisticRegression(C=1e9, solver="newton-cholesky", tol=1e-10),
        make_pipeline(StandardScaler(), DRLogisticRegressionCV(random_state=int(rng.integers(2**32)))),
    ]
    for fit, peer in zip((lr, near, default), peers[:1] + peers, strict=True):
        margins = test.y * peer.fit(train.X, train.y).decision_function(test.X)
        assert fit.test_margins() == pytest.approx(margins, abs=0.02)
        assert fit.record()["ccr"] == pytest.approx(100 * peer.score(test.X, test.y))
        assert fit.record()["cvar"] == pytest.approx(
            np.sort(np.logaddexp(0, -margins))[-10:].mean(), abs=0.02
        )
    assert lr.extra["majority_ccr"] == pytest.approx(100 * np.mean(test.y == np.sign(np.median(train.y))))
    assert [(fit.solution.kappa, fit.solution.norm) for fit in (rlr, drlr)] == [(math.inf, 1), (1, 1)]


@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy"])
def test_the_test_rows_have_no_say_in_any_fit(scoring):
    other = replace(WITH_TEST_SET, test=Problem(100 * WITH_TEST_SET.test.X, -WITH_TEST_SET.test.y))
    first, second = (
        table1.Comparison(sample, scoring).fits(np.random.default_rng(0)) for sample in (WITH_TEST_SET, other)
    )
    assert [fit.solution.coef.tolist() for fit in first] == [fit.solution.coef.tolist() for fit in second]


def test_radii_are_shared_between_trials_only_where_the_test_set_is_apart(tmp_path):
    resplit = replace(WITH_TEST_SET, name="thoracic", test=None)
    trials = table1.run(Runner(tmp_path, 5), [WITH_TEST_SET, resplit], "neg_log_loss", 3).tables["_trials"]
    radii = trials.pivot(index=["dataset", "trial"], columns="model", values="radius")
    assert radii.loc["mnist-1v7"].duplicated().tolist() == [False, True, True, False, True]
    assert not radii.loc["thoracic"].duplicated().any()
    assert trials.query("model == 'LR'")["log_loss"].is_unique


def test_ionosphere_beside_the_paper(tmp_path):
    runner = Runner(tmp_path, 3)
    outcome = table1.run(runner, [real_data.load("ionosphere", None)], "neg_log_loss", 10)
    summary, trials = outcome.tables[""].set_index("model"), outcome.tables["_trials"]
    assert summary["paper_ccr_mean"].dropna().to_dict() == {"LR": 84.8, "RLR": 86.1, "DRLR": 87.0}
    assert (summary["ccr_mean"].drop("majority") > summary["ccr_mean"]["majority"] + 10).all()
    assert (trials["cvar"] > trials["log_loss"]).all()
    # Every row with a 0 in the first column is bad, so LR never has an optimum.
    assert summary["no_optimum_share"].dropna().tolist() == [1, 0, 0, 0, 0]
    assert any("LR has no optimum: ionosphere 100%" in line for line in outcome.summary)
    assert "within tol of the infimum" in " ".join(outcome.summary)

    paired = outcome.tables["_differences"].set_index(["model", "minus"]).loc["DRLR", "RLR"]
    cvar = trials.pivot(index="trial", columns="model", values="cvar")
    assert paired["cvar_difference"] / paired["cvar_se"] == pytest.approx(
        ttest_rel(cvar["DRLR"], cvar["RLR"])[0]
    )
    assert paired["paper_ccr_difference"] == pytest.approx(0.9)
    assert len(runner.checked) == 6
    assert all(fit["ipopt_agrees"] for fit in runner.checked)


def test_standardising_uses_the_training_rows_alone_and_keeps_the_split_and_settings():
    raw, scaled = (
        real_data.load("breast-cancer", None, 3, 2, False, scale).split(np.random.default_rng(0))
        for scale in ("none", "standard")
    )
    for before, after in zip(raw, scaled, strict=True):
        np.testing.assert_allclose(after.X, (before.X - raw[0].X.mean(0)) / raw[0].X.std(0), atol=1e-9)
        assert (after.y == before.y).all()
        assert (after.kappa, after.norm, after.fit_intercept) == (3, 2, False)

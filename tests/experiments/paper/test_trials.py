from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from pyomo_drlr.experiments.paper import fits, trials
from pyomo_drlr.experiments.paper.experiment1 import Reliability, simulate
from pyomo_drlr.experiments.paper.trials import Runner, Study


@dataclass(frozen=True, eq=False)
class Small(Study):
    beta: np.ndarray
    checked: int = 0
    name = "small"

    def to_check(self, trial, solved):
        return solved[: self.checked]

    def fits(self, rng):
        train, test = (simulate(30, self.beta, 2, rng) for _ in range(2))
        return fits.fit_radii("DRLR", train, test, [0.01, 0.05])


STUDY = Small(np.ones(2))


def test_a_rerun_reuses_finished_trials_exactly_and_adds_the_rest(tmp_path):
    Runner(tmp_path / "a", 2).run(STUDY)
    resumed = Runner(tmp_path / "a", 5)
    found = resumed.run(STUDY)
    assert (resumed.trials_reused, resumed.trials_run) == (2, 3)
    pd.testing.assert_frame_equal(found, Runner(tmp_path / "b", 5).run(STUDY), check_exact=True)
    assert found["objective"].is_unique
    assert Runner(tmp_path / "a", 3).run(STUDY)["trial"].unique().tolist() == [0, 1, 2]


def test_other_data_another_seed_or_other_code_reuse_nothing(tmp_path, monkeypatch):
    Runner(tmp_path, 2).run(STUDY)
    runners = [Runner(tmp_path, 2), Runner(tmp_path, 2, seed=1), Runner(tmp_path, 2)]
    runners[0].run(Small(np.array([1, 1 + 1e-12])))
    runners[1].run(STUDY)
    monkeypatch.setattr(trials, "_source_digest", lambda: "edited")
    runners[2].run(STUDY)
    assert [runner.trials_reused for runner in runners] == [0, 0, 0]


def test_an_interrupted_run_keeps_what_it_finished(tmp_path, monkeypatch):
    def interrupted(study, seed, trial, original=trials._trial):
        if trial == 3:
            raise KeyboardInterrupt
        return original(study, seed, trial)

    with monkeypatch.context() as patch:
        patch.setattr(trials, "_trial", interrupted)
        with pytest.raises(KeyboardInterrupt):
            Runner(tmp_path, 5).run(STUDY)
    resumed = Runner(tmp_path, 5)
    resumed.run(STUDY)
    assert resumed.trials_reused == 3


@pytest.mark.parametrize("damage", [b"", b'{"fits": [{"mo', b"\xff\xfe\x00", b"[1]", b'{"other": 1}'])
def test_a_damaged_trial_runs_again(tmp_path, damage):
    first = Runner(tmp_path, 2).run(STUDY)
    next(tmp_path.rglob("1.json")).write_bytes(damage)
    again = Runner(tmp_path, 2)
    pd.testing.assert_frame_equal(again.run(STUDY), first, check_exact=True)
    assert again.trials_run == 1


def test_the_number_of_workers_changes_nothing(tmp_path):
    one, two = (
        Runner(tmp_path / str(jobs), 0, n_jobs=jobs).run(Reliability(100), range(10, 14)) for jobs in (1, 2)
    )
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_ipopt_confirms_a_right_fit_and_disputes_a_wrong_one(tmp_path):
    runner = Runner(tmp_path, 1)
    runner.run(replace(STUDY, checked=2))
    assert [fit["ipopt_agrees"] for fit in runner.checked] == [True, True]

    fit = STUDY.fits(np.random.default_rng(0))[0]
    coef = 1.05 * fit.solution.coef
    wrong = replace(fit.solution, coef=coef, objective=fit.train.replace(radius=0.01).objective(coef))
    assert replace(fit, solution=wrong).ipopt_check()["ipopt_agrees"] is False

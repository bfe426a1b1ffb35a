import json
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from pyomo_drlr import SolveError
from pyomo_drlr.cli.main import main
from pyomo_drlr.experiments.paper import fits, timings


@pytest.fixture
def reproduce(tmp_path):
    """The command with a data folder, which is empty at first, so that nothing is downloaded."""

    def run(*args):
        common = [
            "--trials",
            "1",
            "--jobs",
            "1",
            "--data-dir",
            str(tmp_path),
            "--output",
            str(tmp_path / "out"),
        ]
        return main(["reproduce", args[0], *common, *args[1:]])

    return run


def write_digits(folder, rows):
    rng = np.random.default_rng(0)
    for part in ("train", "test"):
        y = rng.choice([4, 9], rows)
        np.savez(folder / f"mnist_{part}.npz", X=rng.integers(0, 150, (rows, 4)) + 10 * y[:, None], y=y)


def test_all_writes_every_table_and_figure_and_reports_the_data_it_lacks(
    reproduce, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(timings, "available_solvers", lambda: ["native"])
    write_digits(tmp_path, 1200)
    assert reproduce("all") == 0
    printed = capsys.readouterr()
    for name in ("thoracic", "mnist-1v7", "mnist-5v6"):
        assert f"Leaving out {name}." in printed.err
    assert printed.out.count("IPOPT confirms") == 4
    for name in ("experiment1", "experiment2", "experiment3", "table1", "timings"):
        assert len(pd.read_csv(tmp_path / "out" / f"{name}.csv")) > 3
        assert (tmp_path / "out" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    table = pd.read_csv(tmp_path / "out" / "table1.csv")
    assert list(table)[:6] == ["dataset", "model", "ccr_mean", "ccr_std", "cvar_mean", "cvar_std"]
    assert table["dataset"].unique().tolist() == ["ionosphere", "breast-cancer", "mnist-4v9"]
    assert table.query("model != 'majority'")["ccr_mean"].between(75, 100).all()
    assert (table["trials"] == 1).all()


def test_a_rerun_reuses_trials_unless_a_setting_differs(reproduce, tmp_path):
    def reused(*args):
        assert reproduce("experiment3", *args) == 0
        return json.loads((tmp_path / "out" / "experiment3.json").read_text())["trials_reused"]

    assert [reused(), reused("--trials", "2")] == [0, 1]
    for setting in (
        "--no-intercept",
        "--seed 1",
        "--kappa inf",
        "--norm 2",
        "--scale standard",
        "--radius 0.004",
    ):
        assert reused(*setting.split()) == 0


def test_radius_and_kappa_reach_the_fits(reproduce, tmp_path):
    assert reproduce("table1", "--datasets", "ionosphere", "--radius", "0.004") == 0
    radii = pd.read_csv(tmp_path / "out" / "table1_trials.csv", index_col="model")["radius"]
    assert radii[["LR", "RLR", "DRLR"]].tolist() == [0, 0.004, 0.004]
    for name in ("experiment1", "experiment2"):
        assert reproduce(name, "--kappa", "2") == 0
        assert set(pd.read_csv(tmp_path / "out" / f"{name}_ipopt.csv")["kappa"]) == {2}


def test_a_fit_that_ipopt_does_not_confirm_fails_the_run_after_its_files(
    reproduce, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(fits, "solve", Mock(side_effect=SolveError("It stalled.")))
    assert reproduce("experiment2") == 1
    assert "experiment2_ipopt.csv" in capsys.readouterr().err
    assert (
        pd.read_csv(tmp_path / "out" / "experiment2_ipopt.csv")["ipopt_error"].tolist() == ["It stalled."] * 2
    )


def test_a_failed_fit_names_its_trial_and_the_other_experiments_still_run(
    reproduce, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(fits, "fit_path", Mock(side_effect=SolveError("It stalled.")))
    monkeypatch.setattr(timings, "available_solvers", lambda: ["native"])
    assert reproduce("all", "--datasets", "thoracic") == 1
    assert "Trial 0 of experiment2, seed 0: It stalled." in capsys.readouterr().err
    assert [path.name for path in (tmp_path / "out").glob("*.csv")] == ["timings.csv"]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["table1", "--datasets", "thoracic"], "nothing to run"),
        (["table1", "--datasets", "mnist-4v9"], "at least 1000 training images"),
        (["table1", "--datasets", "iris"], "invalid choice"),
        (["table1", "--data-dir", "{}/absent"], "is not a folder"),
        (["table1", "--radius", "inf"], "must be finite"),
        (["experiment1", "--scale", "standard"], "table1 and experiment3 only"),
        (["experiment2", "--trials", "0"], "above 0"),
        (["experiment2", "--trials", "1000000"], "limited to 10,000"),
        (["experiment2", "--output", "{}/mnist_test.npz"], "not a writable folder"),
    ],
)
def test_bad_input_is_refused_before_any_work(reproduce, tmp_path, capsys, args, cause):
    write_digits(tmp_path, 50)
    assert reproduce(*(arg.format(tmp_path) for arg in args)) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "pyomo_drlr", "reproduce", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "mnist-4v9" in done.stdout
    assert "numpy" not in done.stderr

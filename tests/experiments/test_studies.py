import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from pyomo_drlr import InputError, label_table
from pyomo_drlr.cli.main import main
from pyomo_drlr.experiments.datasets.synthetic import logistic_sample
from pyomo_drlr.experiments.studies import accuracy, cost, coverage, shift


@pytest.fixture(scope="module")
def frame():
    X, y = logistic_sample(600, np.array([4.0, -2.0, 0.0]), np.random.default_rng(0))
    return pd.DataFrame({"label": np.where(y > 0, "yes", "no"), "a": X[:, 0], "b": X[:, 1], "c": X[:, 2]})


def test_hedging_pays_on_noisy_rows(frame):
    clean, summary, lead = accuracy.study({"t": label_table(frame, "label")}, [100, 590], 2, 1, None)
    assert clean.index.tolist() == [(100, "t")]
    assert clean["default"].item() == pytest.approx(clean["baseline"].item(), rel=0.15)
    assert summary.loc[("clean", "default"), "mean"] == pytest.approx(clean["percent"].item())
    hedged = summary["mean"].xs("radius x 3", level="model")
    assert hedged["test features noisy"] < min(hedged["clean"], 0) - 10
    default, control = (
        100 + summary.loc[("test features noisy", model), "mean"] for model in accuracy.MODELS[:2]
    )
    assert control < 100
    assert lead.loc["test features noisy", "default_vs_control"] == pytest.approx(
        100 * default / control - 100
    )


def test_the_command_reads_a_file_and_its_target(frame, tmp_path, capsys):
    frame.to_csv(tmp_path / "t.csv", index=False)
    main(["study", "accuracy", f"{tmp_path / 't.csv'}=label", "--sizes", "40", "--splits", "1"])
    assert "t.csv" in capsys.readouterr().out


def test_the_module_launches_the_same_command():
    command = [sys.executable, "-m", "pyomo_drlr.experiments.studies", "coverage", "--sources", "uniform"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "no source 'uniform'" in done.stderr


@pytest.mark.parametrize("name", ["heavy-tailed", "weighted"])
def test_the_truth_matches_drawn_labels(name):
    source, rng, coef = coverage.SOURCES[name], np.random.default_rng(1), np.linspace(1, 0, 10)
    X, chance, weights = source.draw(200_000, rng)
    margins = np.where(rng.random(len(X)) < chance, 1, -1) * (X @ coef + 0.3)
    expected = np.average([-np.log(expit(np.maximum(margins, -700))), margins < 0], axis=1, weights=weights)
    assert coverage._truth(source, coef, 0.3) == pytest.approx(expected, rel=0.03)


def test_a_guarantee_is_narrower_than_a_hold_out_and_tiny_samples_are_refused():
    table = coverage.study(["gaussian"], [10, 100], 2, 1, None)
    assert table.xs(10, level="rows")["refused"].tolist() == [2] * len(coverage.BALLS)
    large = table.xs(100, level="rows")
    assert (large["width"] < large["hold_out_width"]).all()
    assert (large["true_loss"] < large["max_loss"]).all()
    assert large["other_coefs_hold"].mean() > 85


def test_the_cost_is_over_that_of_the_faster_baseline(monkeypatch):
    times = iter([1.0, 4.0, 2.0] * 5 + [32.0, 1.0, 3.0])
    monkeypatch.setattr(cost, "_seconds", lambda fit, repeats: next(times))
    assert cost.study(1000, 1, 1)["ratio"].tolist() == pytest.approx([0.5] * 5 + [32, 1])


def test_the_shift_study_finds_a_drifting_sensor(frame, tmp_path, capsys):
    late = frame.index >= 300
    noise = np.random.default_rng(0).normal(0, 0.5, (2, 600))
    table = frame.assign(a=frame.a + noise[0] + 3 * late, c=frame.a + noise[1], domain=late * 1)
    table.to_csv(tmp_path / "sensor_time.csv", index=False)
    tables = shift.read_domains([tmp_path])
    training, test = tables["sensor_time"].split(1, 200, np.random.default_rng(0))
    assert training.max() < 300 <= test.min()
    by_table, summary, unshifted = shift.study(tables, [200], 1, 1, None)
    row = by_table.loc["sensor_time"]
    assert max(row["adapted"], row["recentred"]) < -40 < row["default"]
    assert summary.loc["adapted", "mean"] == row["adapted"]
    assert (unshifted == 0).all(axis=None)
    main(["study", "shift", "--data", str(tmp_path), "--sizes", "60", "--draws", "1"])
    assert "sensor_time" in capsys.readouterr().out
    with pytest.raises(InputError, match="'domain'"):
        shift.Domains.of("t", frame, False)


def test_importance_weights_recover_a_shifted_mean():
    rng = np.random.default_rng(0)
    X, X_new = rng.normal(size=(5000, 1)), rng.normal(0.5, size=(2000, 1))
    assert np.mean(shift.importance_weights(X, X_new) * X[:, 0]) == pytest.approx(0.5, abs=0.07)

import csv
import io
import subprocess
import sys

import pytest

from pyomo_drlr import label_table
from pyomo_drlr.cli.main import main
from tests.tables.helpers import fitted, patients, written

FRAME = patients()


def command(folder, training=FRAME, new=None):
    model = fitted(label_table(training))[0]
    model.save(folder / "model.json")
    data = written(folder, training.to_csv(index=False) if new is None else new)
    return model, ["predict", "--model", str(folder / "model.json"), "--data", str(data)]


def test_one_row_per_input_row_in_order(tmp_path, capsys):
    new = FRAME.astype(object)
    new.loc[2, "city"], new.loc[5], new.loc[7, "ill"] = "Oslo", None, None
    model, arguments = command(tmp_path, new=new.to_csv(index=False))
    assert main(arguments) == 0
    out, err = capsys.readouterr()
    rows = list(csv.DictReader(io.StringIO(out)))
    assert [row["prediction"] for row in rows] == model.predict(new).tolist()
    assert [float(row["probability"]) for row in rows] == model.predict_proba(new)[:, 1].tolist()
    assert "1 cell with an unseen category" in err


@pytest.mark.parametrize(
    ("labels", "cells"),
    [(("=1+1", "@a,b"), {"'=1+1", "'@a,b"}), (("-1", "+1"), {"-1", "+1"}), (("-x", "né"), {"'-x", "né"})],
)
def test_labels_stay_as_spelled_and_never_become_formulas(tmp_path, labels, cells):
    _, arguments = command(
        tmp_path, FRAME.assign(ill=FRAME.ill.map(dict(zip(["no", "yes"], labels, strict=True))))
    )
    assert main([*arguments, "--output", str(tmp_path / "out.csv")]) == 0
    with (tmp_path / "out.csv").open(encoding="utf-8") as file:
        assert {row["prediction"] for row in csv.DictReader(file)} == cells


@pytest.mark.parametrize("name", ["data.csv", "model.json"])
def test_an_input_is_never_overwritten(tmp_path, name):
    _, arguments = command(tmp_path)
    before = (tmp_path / name).read_bytes()
    assert main([*arguments, "--output", str(tmp_path / name)]) == 2
    assert (tmp_path / name).read_bytes() == before


def test_a_home_folder_in_a_path_hides_no_input(tmp_path, monkeypatch):
    _, arguments = command(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert main([*arguments, "--model=~/model.json", "--output", str(tmp_path / "model.json")]) == 2
    assert main([*arguments, "--output=~/out.csv"]) == 0
    assert (tmp_path / "out.csv").exists()


def test_a_bad_cell_leaves_no_output_and_a_flag_mends_it(tmp_path, capsys):
    _, arguments = command(tmp_path, new=FRAME.assign(age="old").to_csv(index=False))
    arguments += ["--output", str(tmp_path / "out.csv")]
    assert main(arguments) == 2
    assert "'old' at line 2" in capsys.readouterr().err
    assert not (tmp_path / "out.csv").exists()
    assert main([*arguments, "--missing", "old"]) == 0


def test_redirected_output_is_utf_8_whatever_the_locale(tmp_path, monkeypatch):
    _, arguments = command(tmp_path, FRAME.assign(ill=FRAME.ill.map({"yes": "是", "no": "否"})))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(raw := io.BytesIO(), encoding="cp1252"))
    assert main(arguments) == 0
    assert "是," in raw.getvalue().decode("utf-8")


def test_a_column_in_other_units_is_named(tmp_path, capsys):
    _, arguments = command(tmp_path, new=FRAME.assign(rate=100 * FRAME.rate).to_csv(index=False))
    assert main(arguments) == 0
    assert "far outside the training range in 1 column: 'rate'" in capsys.readouterr().err


def test_neither_pyomo_nor_scikit_learn_is_imported(tmp_path):
    _, arguments = command(tmp_path)
    script = (
        "import sys; from pyomo_drlr.cli.main import main; status = main(sys.argv[1:]);"
        "sys.exit(status or sorted({'pyomo', 'sklearn', 'casadi', 'matplotlib'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

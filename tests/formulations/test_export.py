import re
import subprocess

import highspy
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

from pyomo_drlr import InputError, Problem, build_model, export_models, risk_bounds, solve, write_model
from tests.pyomo_support import IPOPT, needs_glpk, needs_ipopt, noisy
from tests.references import sample

COEF = [-1.0, 0.5, 2.0]


@pytest.mark.parametrize("suffix", [".lp", ".mps"])
@pytest.mark.parametrize("kappa", [1, "inf"])
def test_highspy_reads_the_same_bounds(tmp_path, suffix, kappa):
    problem = noisy(kappa=kappa)
    paths = export_models(problem, tmp_path / "new", COEF, 0.2)
    assert sorted(paths) == sorted((tmp_path / "new").iterdir())
    exact = risk_bounds(problem, COEF, 0.2, "native")
    for bound in ("worst", "best"):
        highs = highspy.Highs()
        highs.silent()
        highs.readModel(str(tmp_path / "new" / f"risk_{bound}{suffix}"))
        highs.run()
        assert highs.getObjectiveValue() == pytest.approx(getattr(exact, bound), abs=1e-9)
        assert "lam" in highs.getLp().col_names_


@needs_glpk
@pytest.mark.parametrize(("bound", "suffix"), [("worst", "lp"), ("best", "lp"), ("worst", "mps")])
def test_glpk_reads_the_same_bounds(tmp_path, bound, suffix):
    export_models(noisy(), tmp_path, COEF)
    reader = "--lp" if suffix == "lp" else "--freemps"
    subprocess.run(["glpsol", reader, f"risk_{bound}.{suffix}", "-o", "found"], cwd=tmp_path, check=True)
    found = float(re.search(r"objective = (\S+)", (tmp_path / "found").read_text())[1])
    assert found == pytest.approx(getattr(risk_bounds(noisy(), COEF, solver="native"), bound), abs=1e-8)


@needs_ipopt
@pytest.mark.parametrize("radius", [0.003, 0.6])
@pytest.mark.parametrize("norm", [1, 2, "inf"])
def test_an_ipopt_executable_reads_the_same_optimum_with_no_options(tmp_path, norm, radius):
    problem = Problem(*sample("ionosphere"), radius, 1, norm)
    export_models(problem, tmp_path)
    log = subprocess.run([IPOPT, "drlr.nl"], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "Optimal Solution Found" in log
    found = float(re.search(r"Objective\.+: +\S+ +(\S+)", log)[1])
    assert found == pytest.approx(solve(problem, "native").objective, abs=5e-6)


def test_hostile_feature_names_stay_on_their_lines(tmp_path):
    base = noisy()
    names = ["a\nb\r\x1b[2J", "x'] >= 0 \\", "größe\u2028"]
    export_models(Problem(base.X, base.y, feature_names=names), tmp_path / "named")
    export_models(Problem(base.X, base.y), tmp_path / "plain")
    columns = (tmp_path / "named/drlr.col").read_text(encoding="utf-8").splitlines()
    assert len(columns) == 3 + 2 + 2 * 40
    assert {line for line in columns if line.startswith("beta")} == {f"beta[{name!r}]" for name in names}
    model = (tmp_path / "named/drlr.nl").read_text()
    assert model == (tmp_path / "plain/drlr.nl").read_text()
    assert "np." not in model
    assert "label_flipped[39]" in (tmp_path / "named/drlr.row").read_text().splitlines()


@pytest.mark.parametrize(
    ("name", "words"), [("a.lp", "nonlinear"), ("a.mps", "nonlinear"), ("a.txt", "format")]
)
def test_a_format_that_cannot_hold_the_model_is_refused_before_writing(tmp_path, name, words):
    with pytest.raises(InputError, match=words):
        write_model(build_model(noisy()), tmp_path / "new" / name)
    assert not list(tmp_path.iterdir())


def test_a_model_that_a_writer_refuses_gets_one_line(tmp_path, capfd):
    model = build_model(noisy())
    model.beta[0].fix(None)
    with pytest.raises(InputError, match=r"^.nl cannot hold.*beta\[0\]"):
        write_model(model, tmp_path / "a.nl")
    with pytest.raises(InputError, match="Pyomo model"):
        write_model(noisy(), tmp_path / "a.nl")
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


def test_bad_coefficients_or_a_bad_folder_leave_nothing(tmp_path):
    with pytest.raises(InputError, match="coef"):
        export_models(noisy(), tmp_path, [1.0])
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"):
        export_models(noisy(), tmp_path / "file")


def test_the_means_and_scales_stand_beside_the_model_as_text(tmp_path):
    raw = noisy().X * [1e-3, 1, 50] + [0, -4, 1.7e9]
    scaler, names = StandardScaler().fit(raw), ["=1+1", 'a;=2,"b"\n@c', "größe"]
    export_models(Problem(scaler.transform(raw), noisy().y, feature_names=names), tmp_path, encoder=scaler)
    table = pd.read_csv(tmp_path / "drlr_scaling.csv")
    assert table["variable"].tolist() == [f"beta[{name!r}]" for name in names]
    assert table["mean"].tolist() == pytest.approx(raw.mean(axis=0), rel=1e-12)
    assert table["scale"].tolist() == pytest.approx(raw.std(axis=0), rel=1e-9)
    export_models(noisy(), tmp_path)
    assert pd.read_csv(tmp_path / "drlr_scaling.csv")[["mean", "scale"]].to_numpy().tolist() == [[0, 1]] * 3
    with pytest.raises(InputError, match="encoder"):
        export_models(noisy(features=4), tmp_path / "new", encoder=scaler)
    assert not (tmp_path / "new").exists()

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from pyomo_drlr import InputError, Problem, TableEncoder, drift
from pyomo_drlr.learning.adaptation import least_distance
from pyomo_drlr.tables.drift import Reference
from pyomo_drlr.tables.encoding.profile import Profile


def patients(seed, rows=1000):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.normal(50, 10, rows),
            "dose": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(size=rows)),
            "ward": rng.choice(["a", "b", "c"], rows),
            "smoker": rng.choice(["yes", "no"], rows),
            "town": rng.integers(200, size=rows).astype(str).astype(object) + "ton",
            "weight": rng.normal(70, 5, rows),
        }
    )


OLD, SAME = patients(0), patients(1)
NEW = SAME.assign(age=SAME.age + 20, dose=SAME.dose.mask(SAME.index < 400), ward=SAME.ward.replace("c", "z"))
ENCODING = TableEncoder().fit(OLD).encoding_
SAVED = Reference(ENCODING, Profile.of(OLD, ENCODING), len(OLD))


@pytest.mark.parametrize("measure", [lambda rows: drift(OLD, rows), SAVED.drift], ids=["rows", "profile"])
def test_values_gaps_and_levels_are_told_apart(measure):
    table = measure(NEW.assign(label=1).iloc[:, ::-1])
    assert table.change[table.drifted].to_dict() == {"age": "values", "dose": "gaps", "ward": "levels"}
    assert table.index[0] == "age"
    assert table.drifted.tolist() == [True] * 3 + [False] * 3
    age = table.loc["age", ["distance", "distance_sd", "mean", "new_mean"]].tolist()
    assert age == pytest.approx([20, 2, 50, 70], rel=0.05)
    gaps = [OLD.dose.isna().mean(), NEW.dose.isna().mean()]
    assert table.loc["dose", ["gaps", "new_gaps"]].tolist() == pytest.approx(gaps)
    assert table.loc["ward", "level"] in ("c", "(other)")
    assert table.loc["ward", "distance"] == pytest.approx(1 / 3, abs=0.04)
    for rows in (SAME, SAME[:30], NEW[:3], SAME.assign(age=SAME.age.mask(SAME.index == 0, 1e9))):
        assert not measure(rows).drifted.any()


def test_columns_that_are_now_empty_have_changed_in_their_gaps():
    table = drift(OLD, SAME.assign(age=np.nan, ward=None))[:2]
    assert table.change.to_dict() == {"age": "gaps", "ward": "gaps"}
    assert table.new_gaps.tolist() == [1, 1]
    assert table.new_mean.isna().all()


def test_constant_and_empty_columns_can_drift():
    table = drift(OLD.assign(site="x", test=np.nan, on=True), SAME.assign(site="y", test=1.5, on=True))
    assert table.change[table.drifted].to_dict() == {"site": "levels", "test": "gaps"}
    assert table.loc["on", "distance"] == 0


def test_arrays_and_sparse_matrices_go_by_position():
    old, new = (rows[["weight", "age", "dose"]] for rows in (OLD, NEW))
    expected = drift(old, new).reset_index(drop=True)
    for first, second in ((np.asarray, pd.DataFrame), (pd.DataFrame, np.asarray), (sp.csr_array,) * 2):
        found = drift(first(old), second(new))
        assert found.index[0] in ("x1", "age")
        pd.testing.assert_frame_equal(found.reset_index(drop=True), expected)


def test_bad_rows_are_refused():
    for rows, cause in (
        (NEW[:0], "no new rows"),
        (NEW.drop(columns="age"), "age"),
        (NEW.assign(age=np.inf), "age"),
        (np.ones((5, 2)), "6 columns"),
    ):
        with pytest.raises(InputError, match=cause):
            drift(OLD, rows)


def test_adapting_is_advised_where_the_fit_leans_on_a_drifted_column():
    coef = np.ones(len(ENCODING.scale))
    assert SAVED.worth_adapting(NEW, coef) == ["age"]
    assert SAVED.worth_adapting(NEW, coef / 10) == []
    assert SAVED.worth_adapting(SAME, 10 * coef) == SAVED.worth_adapting(NEW[:0], coef) == []


@pytest.mark.parametrize("norm", [1, 2, np.inf])
def test_the_profile_bounds_the_distance_nearly_as_well_as_the_rows(norm):
    problem = Problem(ENCODING.transform(OLD), OLD.age > 50, norm=norm)
    from_rows = least_distance(problem, ENCODING.transform(NEW))
    assert 0.85 * from_rows < SAVED.least_distance(NEW, problem.ball) <= from_rows
    assert SAVED.least_distance(OLD, problem.ball) == 0

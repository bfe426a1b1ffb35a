import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.stats import wasserstein_distance

from pyomo_drlr import TableEncoder, analyse, audit
from pyomo_drlr.tables.encoding import profile
from pyomo_drlr.tables.encoding.profile import Profile
from tests.tables.helpers import patients

FRAME = patients(400)
X = FRAME.drop(columns="ill")


def profile_of(rows):
    return Profile.of(rows, TableEncoder().fit(rows).encoding_)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_agrees_with_numpy(form):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(331, 5)) * (rng.random((331, 5)) < [0, 0.1, 0.5, 1, 1]) + [0, 0, 0, 0, 9]
    values[::10, 2] = np.nan
    found = profile_of(form(values))
    expected = np.nanquantile(values, (np.arange(100) + 0.5) / 100, axis=0, method="inverted_cdf")
    np.testing.assert_array_equal(found.quantiles, expected.T)
    np.testing.assert_array_equal([found.low, found.high], [np.nanmin(values, 0), np.nanmax(values, 0)])
    np.testing.assert_allclose(found.gaps, np.isnan(values).mean(axis=0))


def test_quantiles_give_the_wasserstein_distance():
    old, new = np.random.default_rng(0).gamma([[2], [3]], size=(2, 5000))
    distance = np.abs(profile_of(old[:, None]).quantiles - profile_of(new[:, None]).quantiles).mean()
    assert distance == pytest.approx(wasserstein_distance(old, new), rel=0.01)


def test_shares_of_levels():
    assert profile_of(pd.DataFrame({"c": ["a", "b", "b", None]})).shares["c"].tolist() == [0.25, 0.25, 0.5]


def test_a_wide_table_gets_fewer_quantiles(monkeypatch):
    monkeypatch.setattr(profile, "ALL_QUANTILES", 50)
    assert profile_of(X).quantiles.shape == (3, 10)


@pytest.mark.parametrize("form", [pd.DataFrame, sp.csr_array])
@pytest.mark.parametrize(
    ("factor", "named"), [(1, False), (1.1, False), (100, True), (0.01, True), (-1, True)]
)
def test_new_values_in_other_units_are_named(form, factor, named):
    old, new = (patients(400, seed)[["rate", "age"]].to_numpy() for seed in (0, 1))
    encoding = TableEncoder().fit(form(old)).encoding_
    notes = Profile.of(form(old), encoding).notes(form(new * [1, factor]), encoding)
    assert [f"1 column: {encoding.columns[1]!r}" in note for note in notes] == [True] * named


def test_the_test_rows_and_an_audit_get_the_note():
    new = FRAME.assign(age=FRAME.age.mask(FRAME.index == 3, 400))
    fit = analyse(FRAME, new, radius=0.02, kappa=2, solver="native", risk_solver="native")
    for notes in (fit.notes, audit(fit.model, new).notes, audit(fit.model, new, new.ill).notes):
        assert any("'age' (18 to 400, in training 18 to 79)" in note for note in notes)


@pytest.mark.parametrize(
    ("income", "flag", "named"), [(45, 1, "'income'"), (5000, 2, "'flag'"), (0, 0, ""), (500, 1, "")]
)
def test_one_row_shows_a_smaller_unit_or_another_coding(income, flag, named):
    rows = pd.DataFrame({"income": np.linspace(900, 90_000, 40), "flag": [0, 1] * 20})
    encoding = TableEncoder().fit(rows).encoding_
    notes = Profile.of(rows, encoding).notes(pd.DataFrame({"income": [income], "flag": [flag]}), encoding)
    assert [named in note for note in notes] == [True] * bool(named)

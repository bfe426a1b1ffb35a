import numpy as np
import pandas as pd
import pytest

from pyomo_drlr import TableEncoder, analyse, label_table
from pyomo_drlr.tables.columns.extreme import find_limits
from tests.tables.helpers import patients

FRAME = patients(300)
X = FRAME.drop(columns="ill")


def with_ages(*cells):
    return FRAME.assign(age=np.concatenate([FRAME.age[:7], cells, FRAME.age[7 + len(cells) :]]))


@pytest.mark.parametrize("cells", [[999], [-9999], [1e9], [999, -999, 1e9], [9999] * 12, [-999] * 60, [4500]])
def test_extreme_cells_are_named_and_encoded_as_missing_ones(cells):
    frame, blanked = (with_ages(*of).drop(columns="ill") for of in (cells, [np.nan] * len(cells)))
    fit = TableEncoder().fit(frame)
    np.testing.assert_allclose(fit.transform(frame), TableEncoder().fit_transform(blanked), atol=1e-12)
    assert f"{cells[0]:.0f} in 'age' at index 7" in fit.notes_[0]


def test_an_analysis_is_that_of_the_table_without_the_cell():
    options = {"solver": "native", "risk_solver": "native", "kappa": "inf"}
    stray, blank = (analyse(with_ages(cell), **options) for cell in (9999, np.nan))
    assert stray.solution.radius == pytest.approx(blank.solution.radius)
    np.testing.assert_allclose(stray.model.predict_proba(X), blank.model.predict_proba(X), atol=1e-6)


def test_an_extreme_cell_can_be_kept():
    frame = with_ages(9999)
    assert label_table(frame, numeric=["age"]).limits == {}
    assert TableEncoder(numeric=["age"]).fit_transform(frame)[7, 0] > 17
    unscaled = TableEncoder("none").fit(frame)
    assert unscaled.transform(frame)[7, 0] == 9999
    assert "9999 in 'age'" in unscaled.notes_[0]


def test_honest_columns_are_left_alone():
    rng = np.random.default_rng(0)
    shape = 1000, 40
    blocks = [
        rng.lognormal(10, 1.5, shape),
        rng.standard_t(3, shape),
        rng.exponential(size=shape) * (rng.random(shape) < 0.02),
        rng.random(shape) < 0.002,
        rng.normal(size=shape) + 1000 * (rng.random(shape) < 0.08),  # a second cluster
        np.where(np.arange(1000)[:, None] < 30, 1000, 0) + rng.normal(size=shape),  # and a small, varied one
    ]
    assert find_limits(pd.DataFrame(np.hstack(blocks))) == {}


def test_a_heavy_tail_does_not_hide_every_slip():
    incomes = np.append(np.random.default_rng(0).lognormal(10, 2, 1000), 1e10)
    assert list(find_limits(pd.DataFrame({"income": incomes}))) == ["income"]


def test_small_samples_keep_their_honest_tails():
    rng = np.random.default_rng(0)
    assert len(find_limits(pd.DataFrame(rng.lognormal(0, 2, (30, 500))))) <= 5
    mostly_zero = [0] * 190 + [0.1, 0.2, 0.2, 0.3, 0.3, 0.4, 0.4, 0.5, 0.5, 20]
    assert find_limits(pd.DataFrame({"frequency": mostly_zero, "rare": [0] * 198 + [0.1, 40]})) == {}


def test_a_code_is_found_in_a_few_rows():
    assert list(find_limits(pd.DataFrame({"age": [*FRAME.age[:12], 9999]}))) == ["age"]

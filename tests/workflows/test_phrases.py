import math

import pytest

from pyomo_drlr import Problem, audit
from pyomo_drlr.support import wording
from pyomo_drlr.workflows import attack_table, ball_phrases, phrases


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (1e-9, "<0.001%"), (4e-4, "0.040%"), (0.1234, "12.3%"), (0.99999, ">99.9%"), (1, "100%")],
)
def test_a_share_is_never_rounded_to_none_or_all(share, text):
    assert wording.percent(share) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [(-0.0, "0"), (0.012345, "0.0123"), (-54321.9, "-54,322"), (3e20, "3e+20"), (math.inf, "inf")],
)
def test_numbers(value, text):
    assert wording.number(value) == text


def test_a_gap_is_rounded_up():
    assert [phrases.gap(value) for value in (1.01e-7, 9.91e-7, 0.0)] == ["1.1e-07", "1.0e-06", "0"]


def test_the_budget_in_flips():
    assert "labels of 25.0% of them" in ball_phrases.budget(Problem([[0], [1]], [0, 1], radius=0.5, kappa=2))


def test_the_table_of_an_attack_by_hand():
    result = audit([1.0], [[5], [-3], [4], [1]], ["b", "a", "b", "b"], radius=0.5, kappa=2)
    headings, rows, _ = attack_table.change_table(result, result.worst_error, 5)
    assert headings[:5] == ["Row (from 0)", "Label", "Attack", "Distance", "x0"]
    assert rows == [
        ["3", "b", "move", "1", "1 to 0", "73.1% to 50.0%", "50.0%"],
        ["1", "a", "flip to b, 50.0% of the row", "", "", "95.3% to 4.7%", "50.0%"],
    ]

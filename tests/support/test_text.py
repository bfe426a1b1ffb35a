import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from pyomo_drlr.support.text import printable, table


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_categories=())))
def test_any_text_becomes_one_line_without_controls(text):
    shown = printable(text)
    assert len(shown.splitlines()) <= 1
    assert not any(unicodedata.category(character) == "Cc" for character in shown)
    assert shown.encode().decode() == shown


def test_only_what_steers_a_terminal_is_escaped():
    assert printable("Größe 年齢 $x^$") == "Größe 年齢 $x^$"
    assert printable("a\x1b[2Jb\u202e") == r"a\x1b[2Jb\u202e"


def test_text_aligns_left_and_numbers_right():
    assert table([["name", "n"], ["a", "100"]]) == ["name    n", "a     100"]


def test_cells_that_look_like_numbers_stay_as_they_are():
    rows = [["007", "1.50"], ["1e5", "1,000"], ["nan", "True"]]
    assert [line.split() for line in table(rows)] == rows

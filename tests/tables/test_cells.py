import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyomo_drlr import InputError, read_table
from pyomo_drlr.tables.reading.cells import as_text, folded, is_date, tidy
from pyomo_drlr.tables.reading.numerals import read_numeral
from pyomo_drlr.tables.reading.options import Known
from pyomo_drlr.tables.reading.table import match_names
from tests.tables.helpers import sample_of, written

NUMBERS = {"1,234.5": 1234.5, "1.234,5": 1234.5, "1 234,5": 1234.5, "1'234.5": 1234.5, "1,23,456": 123456}
NUMBERS |= {"(12.5)": -12.5, "12.5-": -12.5, "-$3": -3, "3,5 €": 3.5, "12%": 0.12, "\uff11\uff12": 12}
NUMBERS |= {"0,123": 0.123, "1,5e-3": 0.0015, ".5": 0.5}


@pytest.mark.parametrize("cell", NUMBERS)
def test_spellings_of_numbers(cell):
    assert read_numeral(cell).value(None) == NUMBERS[cell]


@pytest.mark.parametrize(
    "cell", ["14.6 9", "1,2,3", "10²", "--1", "(-1)", "1_0", "0x1f", "1.2.2020", "3+", "e5", ","]
)
def test_near_misses_are_not_numbers(cell):
    assert read_numeral(cell) is None


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.floats(allow_nan=False), st.sampled_from([".", ",", None]))
def test_a_typed_number_survives_as_text_under_any_decimal_mark(number, mark):
    assert read_numeral(as_text(number)).value(mark) == number


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("01 '\"a\t\0é\u0301\u200b", max_size=8))
def test_tidying_twice_changes_nothing(cell):
    assert tidy(tidy(cell)) == tidy(cell)


@pytest.mark.parametrize("pair", ["hayır HAYIR", "İzmir izmir", "όχι ΟΧΙ", "Straße STRASSE"])  # noqa: RUF001
def test_letter_case_is_ignored_in_any_language(pair):
    one, other = pair.split()
    assert folded(one) == folded(other)
    assert match_names([one], ["x", other]) == [1]


def cells_of(folder, cells, **options):
    table = read_table(
        written(folder, "x,a\n" + "".join(f"1,{cell}\n" for cell in cells)), header=True, **options
    )
    return table.frame.a.astype(object).fillna("-").tolist(), " ".join(table.notes)


@pytest.mark.parametrize(
    ("cells", "options", "expected", "note"),
    [
        ("EU,NA,,AS", {}, "EU,NA,-,AS", "taken as a value"),
        ("EU,NA,EU", {}, "EU,NA,EU", "taken as a value"),
        ("EU,NA,AS", {}, "EU,-,AS", "not_missing='NA'"),
        ("SI,NA,,NO", {}, "SI,-,-,NO", "not_missing='NA'"),
        ("EU,NA,,AS", {"missing": "NA"}, "EU,-,-,AS", ""),
        ("north,NA,,south", {}, "north,-,-,south", ""),
        ("north,NA,?,south", {"not_missing": "NA"}, "north,NA,-,south", ""),
        ("NA", {"known": Known(levels={"a": ["EU", "NA"]})}, "NA", ""),
        ("01,1", {"known": Known(levels={"a": ["01", "1"]})}, "01,1", ""),
    ],
)
def test_na_is_a_value_among_codes_or_on_request(tmp_path, cells, options, expected, note):
    found, notes = cells_of(tmp_path, cells.split(","), **options)
    assert found == expected.split(",")
    assert note in notes if note else not notes


def test_na_among_numbers_is_always_missing(tmp_path):
    assert cells_of(tmp_path, ["$1", "NA", "$2"], not_missing="NA")[0] == [1, "-", 2]


def test_dates():
    assert all(
        map(is_date, ["2024-01-31", "31.01.2024", "1/31/24 9:05 PM", "31 Jan 2024", "2024-01-31T10:00Z"])
    )
    assert not any(map(is_date, ["1.5", "10-19", "may", "1.234.567"]))


def test_an_ambiguous_number_follows_its_column_then_its_file_and_is_never_guessed(tmp_path):
    assert sample_of(tmp_path, "a;y\n7,225;0\n211,3375;1\n").X.a.tolist() == [7.225, 211.3375]
    assert sample_of(tmp_path, "a;b;y\n7,225;0.5;0\n900;1;1\n").X.a.tolist() == [7225, 900]
    assert sample_of(tmp_path, "a;b;y\n7.225;0,5;0\n900;1;1\n").X.a.tolist() == [7225, 900]
    with pytest.raises(InputError, match=r"'7,225' at line 2, which could be 7225 or 7\.225. Pass decimal="):
        sample_of(tmp_path, "a;y\n7,225;0\n900;1\n")
    assert read_table(written(tmp_path, "a;y\n7,225;0\n900;1\n"), decimal=".").frame.a.tolist() == [7225, 900]


@pytest.mark.parametrize("copies", [3, 200])
def test_points_that_may_group_thousands_are_not_guessed(tmp_path, copies):
    for content in ("a,y\n" + "3.935,0\n870,1\n1.200,1\n" * copies, "a;y\n" + "3.935;0\n1.200;1\n" * copies):
        with pytest.raises(InputError, match=r"'3\.935' at line 2, which could be 3\.935 or 3935"):
            read_table(written(tmp_path, content))
        assert read_table(tmp_path / "data.csv", decimal=",").frame.a.iloc[0] == 3935
    assert sample_of(tmp_path, "a,y\n" + "3.935,0\n1.200,1\n" * copies).X.a.iloc[0] == 3.935
    assert sample_of(tmp_path, "a;b;y\n" + "3.935;0.5;0\n1.200;1;1\n" * copies).X.a.iloc[0] == 3.935


def test_a_long_file_is_as_doubtful_about_a_late_point_as_a_short_one(tmp_path):
    with pytest.raises(InputError, match=r"'1\.500' at line 402"):
        read_table(written(tmp_path, "a;y\n" + "870;0\n12;1\n" * 200 + "1.500;1\n"))


def test_a_list_in_quotes_does_not_turn_points_into_thousands(tmp_path):
    with pytest.raises(InputError, match=r"could be 1\.234 or 1234"):
        read_table(written(tmp_path, 'a,options,y\n1.234,"1,2",0\n2.345,"1,3",1\n'))


@pytest.mark.parametrize("cells", [("5%", "6%", "7"), ("$5", "$6", "€7")])
def test_mixed_units_are_strays(tmp_path, cells):
    with pytest.raises(InputError, match="7' at line 4"):
        sample_of(tmp_path, "a,y\n{},0\n{},1\n{},1\n".format(*cells))

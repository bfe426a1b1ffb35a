import numpy as np
import pandas as pd
import pytest

from pyomo_drlr import InputError, label_table, load_model
from tests.tables.helpers import fitted, sample_of


def table(rows):
    """A table whose label has these numbers of rows by value."""
    cells = [value for value, count in rows.items() for _ in range(count)]
    return pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(cells)), "y": cells})


@pytest.mark.parametrize(
    ("rows", "classes", "note"),
    [
        ({"van": 5, "bus": 6, "car": 7}, ("bus", "car", "van"), "3 classes"),
        ({10: 5, 9: 5, 3: 5}, (3, 9, 10), "3 classes"),
        (dict.fromkeys(range(1, 27), 5), tuple(range(1, 27)), "26 classes"),
        ({"van": 9, "VAN": 2, "bus": 6, "car": 7}, ("bus", "car", "van"), "3 classes"),
        ({"van": 9, "Van": 8, "bus": 6, "car": 7}, ("bus", "car", "van"), "joins 'Van' and 'van'"),
        ({"Y": 30, "y": 6, "N": 9, "U": 7}, ("N", "U", "Y"), "joins 'Y' and 'y'"),
        ({"A": 7, "a": 6, "B": 9, "C": 7}, ("A", "a", "B", "C"), "apart: 'A' and 'a'"),
        (dict.fromkeys(["hid", "hId", "hed", "hEd"], 5), ("hEd", "hed", "hId", "hid"), "'hId' and 'hid'"),
        ({"yes": 300, "no": 300, "yse": 6}, ("no", "yes", "yse"), "If it means 'yes'"),
    ],
)
def test_a_few_values_are_classes(rows, classes, note):
    frame = table(rows)
    sample = label_table(frame)
    assert sample.classes == classes
    assert [str(label).lower() for label in sample.y] == [str(cell).lower() for cell in frame.y]
    assert all(sample.class_rows)
    assert note in " ".join(sample.notes)


@pytest.mark.parametrize(
    "rows", [{"Y": 9, "y": 8, "N": 9, "n": 8}, {"NotSpam": 9, "notspam": 8, "Spam": 9, "spam": 8}]
)
def test_two_classes_in_careless_case_stay_two(rows):
    assert label_table(table(rows)).class_rows == [17, 17]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({1.5: 9, 2.0: 9, 2.5: 9}, "an amount, with 3 numbers from '1.5' to '2.5'"),
        ({"$1": 9, "$2": 9, "$3": 9}, "an amount"),
        (dict.fromkeys(range(18, 60), 6), "an amount"),
        ({**dict.fromkeys(range(30), 6), 30: 1}, "an amount"),
        ({120: 1, 95: 1, 300: 2}, "an amount"),
        ({f"town {k}": 5 for k in range(101)}, "101 values.*limit is 100"),
        ({"yes": 9, "no": 9, "ye": 1}, r"too rare.*'ye' \(index 18; did you mean 'yes'\?\)"),
        ({"yes": 9, "no": 9, "N": 4}, r"'N' \(4 rows, from index 18; did you mean 'no'\?\)"),
        ({0: 9, 1: 9, 11: 1}, r"'11' \(index 18\)"),
    ],
)
def test_other_values_are_refused_with_the_cause(rows, message):
    with pytest.raises(InputError, match=f"{message}.*positive=.*target|{message}.*No other column"):
        label_table(table(rows))
    assert label_table(table(rows), positive=next(iter(rows))).class_rows[1] == next(iter(rows.values()))


@pytest.mark.parametrize(
    "rows", [{1.5: 9, 2.0: 9, 2.5: 9}, {"a": 9, "b": 9, "c": 2}, {"Van": 8, "bus": 6, "car": 7, "van": 9}]
)
def test_a_label_that_is_called_categorical_is_taken_as_it_is(rows):
    sample = label_table(table(rows), categorical=["y"])
    assert sorted(sample.class_rows) == sorted(rows.values())
    assert fitted(sample)[2].optimal


def test_one_against_the_rest_keeps_letter_case_apart(tmp_path):
    frame = table(dict.fromkeys(["hid", "hId", "had"], 6))
    sample = label_table(frame, positive="hid")
    assert (sample.y == "hid").tolist() == (frame.y == "hid").tolist()
    fitted(sample)[0].save(tmp_path / "model.json")
    assert load_model(tmp_path / "model.json").read(frame).y.tolist() == sample.y.tolist()


def test_libsvm_classes(tmp_path):
    assert sample_of(tmp_path, "".join(f"{k % 3} 1:{k} 2:1\n" for k in range(15))).classes == (0, 1, 2)


def test_a_class_without_weight_is_named():
    frame = table(dict.fromkeys("abc", 5))
    with pytest.raises(InputError, match="whole class, 'b'"):
        label_table(frame.assign(w=1.0 * (frame.y != "b")), weights="w")


def test_a_leak_gives_away_every_class():
    frame = table(dict.fromkeys("abc", 20))
    code = frame.y.map({"a": 5, "b": 1, "c": 9})
    frame = frame.assign(score=code + frame.x / 10, name=frame.y * 2, only_a=(code == 5) + frame.x / 10)
    assert "leak of the label: 'score', 'name'. " in label_table(frame, "y").notes[-1]

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pyomo_drlr import InputError, label_table, read_table
from pyomo_drlr.tables.reading.table import as_table
from tests.tables.helpers import patients, sample_of, written

FRAME = patients(100)
RNG = np.random.default_rng(1)


def with_column(name, values, **labelling):
    frame = FRAME.copy()
    frame.insert(0, name, values)
    return label_table(frame, **labelling)


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["10", "9"], (9, 10)),
        (["'1'", "'-1'"], (-1, 1)),
        (["+1", "-1"], ("-1", "+1")),
        (["1.0", "0.0"], (0.0, 1.0)),
        (["02", "01"], ("01", "02")),
        (["True", "False"], (False, True)),
        (["Yes ", " no"], ("no", "Yes")),
        (["a", "A"], ("A", "a")),
        (["-", "+"], ("+", "-")),
    ],
)
def test_classes_keep_their_spelling_and_the_last_is_positive(tmp_path, cells, classes):
    sample = sample_of(tmp_path, "x,y\n0.5,{0}\n0.7,{1}\n0.1,{0}\n".format(*cells))
    assert list(map(repr, sample.classes)) == list(map(repr, classes))
    assert sample.y.tolist() == [classes[1], classes[0], classes[1]]


@pytest.mark.parametrize("target", ["smoker", " SMOKER", 4, "4", "-3"])
def test_target_by_name_or_position(target):
    assert label_table(FRAME, target).y.tolist() == FRAME.smoker.tolist()


def test_an_amount_is_refused_with_the_columns_that_could_be_the_label():
    with pytest.raises(InputError, match=r"an amount.*positive=.*target=: 'smoker', 'ill'"):
        label_table(FRAME, "income")


def test_one_value_stands_against_the_rest():
    sample = label_table(FRAME, "city", positive="zürich")
    assert sample.classes == ("not Zürich", "Zürich")
    assert (sample.y == "Zürich").tolist() == (FRAME.city == "Zürich").tolist()


@pytest.mark.parametrize(
    ("labelling", "message"),
    [
        ({"target": "sick"}, "no column 'sick'.*'age'"),
        ({"target": 0}, "position from 1 to 6"),
        ({"positive": "maybe"}, "'maybe' is not a value"),
        ({"target": "ill", "drop": ["ill"]}, "cannot be dropped"),
        ({"drop": "1,2,3,4,5"}, "Drop fewer"),
        ({"numeric": ["city"]}, "'city' holds"),
        ({"numeric": ["age"], "categorical": ["age"]}, "both"),
    ],
)
def test_bad_choices_are_explained(labelling, message):
    with pytest.raises(InputError, match=message):
        label_table(FRAME, **labelling)


def test_a_slip_in_the_label_is_located(tmp_path):
    with pytest.raises(InputError, match=r"'ye' \(line 6"):
        sample_of(tmp_path, "x,y\n1,yes\n2,no\n1,yes\n2,no\n3,ye")


def test_rows_without_a_label_are_counted(tmp_path):
    sample = sample_of(tmp_path, "x,y\n1,a\n2,\n,\n3,?\nbad,NA\n4,b\n")
    assert (sample.X.x.tolist(), sample.lines.tolist(), sample.unlabelled) == ([1, 4], [2, 7], 3)
    assert "3 rows without a label (line 3, 5, 6)" in sample.notes[0]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("Unnamed: 0", np.arange(100), "row numbers"),
        ("n", np.arange(100) + 1, "row numbers"),
        ("PassengerId", RNG.permutation(100) + 892, "ids"),
        ("customerid", RNG.permutation(5000)[:100] + 9, "ids"),
        ("column1", RNG.integers(10**6, 10**7, 95).tolist() + [10**6] * 5, "ids"),
        ("name", [f"Person {i}" for i in range(100)], "ids or free text"),
        ("seen", pd.date_range("2020-01-01", periods=100), "dates"),
        ("seen", ["31/01/2024", "01/02/2024"] * 50, "dates"),
        ("start_date", RNG.integers(44_000, 45_000, 100), "dates"),
        ("EmployeeNumber", 3 * np.arange(100) + 3, "ids"),
        ("badge_number", np.cumsum(RNG.integers(1, 90, 100)) + 9, "ids"),
        ("Invoice No.", RNG.permutation(150)[:100] + 700, "ids"),
        ("Unnamed: 0", RNG.permutation(150)[:100] + 9, "ids"),
        ("reynolds_number", RNG.permutation(10**5)[:100], None),
        ("order_date", 20240100 + RNG.integers(1, 29, 100), "dates"),
        ("Timestamp", RNG.integers(16 * 10**11, 17 * 10**11, 100), "dates"),
        ("valid_to_date", RNG.integers(44_000, 45_000, 100), "dates"),
        ("sales_to_date", RNG.integers(20_000, 50_000, 100), None),
        ("balance_at_due_date", RNG.integers(20_000, 900_000, 100), None),
        ("site", ["A"] * 100, "one value"),
        ("gap", np.full(100, np.nan), "empty"),
        ("paid", RNG.permutation(5000)[:100] + 9, None),
        ("year", np.arange(100) + 1900, None),
        ("price", RNG.integers(10**6, 10**7, 100), None),
    ],
)
def test_what_is_no_feature_is_left_out_with_a_note(name, values, reason):
    sample = with_column(name, values)
    assert sample.left_out.get(name) == reason
    assert (name in sample.X) == (reason is None) != any(repr(name) in note for note in sample.notes)


def test_a_long_column_of_ids_is_left_out(tmp_path):
    content = "who,x,y\n" + "".join(f"C{i},{i % 7},{i % 2}\n" for i in range(60_000))
    assert sample_of(tmp_path, content).left_out == {"who": "ids or free text"}


def test_kinds_can_be_forced():
    assert with_column("id", np.arange(100), numeric=["id"]).X.id.tolist() == list(range(100))
    assert label_table(FRAME, categorical=["age"]).X.age.dtype == "category"
    assert with_column("store_id", np.arange(100) % 4).X.store_id.dtype == "category"


@pytest.mark.parametrize("strays", [1, 8, 70])
def test_strays_in_a_number_column_are_named(tmp_path, strays):
    frame = FRAME.astype({"rate": object})
    frame.loc[10 : 9 + strays, "rate"] = "unknown"
    path = written(tmp_path, frame.to_csv(index=False))
    with pytest.raises(InputError, match="'rate' holds 'unknown' at line 12"):
        label_table(read_table(path))
    assert label_table(read_table(path, missing=["Unknown"])).X.rate.isna().sum() == strays
    assert "rate" not in label_table(read_table(path), drop=["rate"]).X


@pytest.mark.parametrize(
    ("values", "cell"),
    [(["0", "1", "2", "3+"] * 25, "'3+' at index 3"), ([f"{i} kg" for i in range(100)], "'0 kg'")],
)
def test_numbers_that_are_not_read_as_such_get_a_note(values, cell):
    assert any(cell in note for note in with_column("size", values).notes)


def test_case_is_ignored_in_words_but_not_in_short_codes():
    assert with_column("sex", ["Male", "male", "Male.", "Female"] * 25).X.sex.nunique() == 2
    assert with_column("gene", ["AA", "Aa", "aa", "Aa"] * 25).X.gene.nunique() == 3


@pytest.mark.parametrize("value", [1e300, -np.inf])
def test_a_huge_value_is_located(value):
    with pytest.raises(InputError, match=r"'big' holds .* at index 7, beyond the limit"):
        with_column("big", np.where(np.arange(100) == 7, value, 0.5))


ILL = (FRAME.ill == "yes").to_numpy()


@pytest.mark.parametrize(
    "values",
    [
        np.where(ILL, "sick", "well"),
        (ILL ^ (np.arange(100) == 3)).astype(int),
        ILL + RNG.uniform(0, 0.9, 100),
        np.where(ILL, RNG.normal(size=100), np.nan),
    ],
)
def test_a_column_that_gives_the_label_away_is_pointed_out(values):
    assert "leak of the label: 'outcome'." in with_column("outcome", values).notes[-1]


@pytest.mark.parametrize(
    ("pair", "noted"),
    [
        (("default", "not default"), True),
        (("Fraud", "NON-FRAUD"), True),
        (("paid", "unpaid"), True),
        (("ja", "nein"), True),
        (("no", "yes"), False),
        (("benign", "notable"), False),
    ],
)
def test_a_positive_class_that_reads_as_a_negation_is_pointed_out(pair, noted):
    frame = FRAME.assign(ill=np.where(ILL, *pair))
    assert label_table(frame).classes == pair
    assert any(f"positive={pair[0]!r}" in note for note in label_table(frame).notes) == noted
    assert label_table(frame, positive=pair[1]).notes == ()


def test_the_note_names_the_option_that_keeps_the_column():
    days = np.arange(100) + 44_000
    assert "numeric= keeps" in with_column("start_date", days).notes[0]
    assert "start_date" in with_column("start_date", days, numeric=["start_date"]).X


def test_what_the_file_declares_is_believed():
    frame = FRAME.assign(code=pd.Categorical(["1", "01", "3"] * 33 + ["x"]))
    table = replace(as_table(frame), declared=frozenset({"code"}), row_names="age")
    sample = label_table(table, "ill")
    assert (sample.X.code.nunique(), sample.left_out) == (4, {"age": "row names"})
    assert len(sample.encoder().fit(sample.X).encoding_.levels["code"].groups) == 4
    assert "age" in label_table(table, "ill", numeric=["age"]).X


VISITS, WHO = patients(600), np.arange(600) // 5


@pytest.mark.parametrize("drop", [False, True])
@pytest.mark.parametrize(
    ("name", "values"),
    [("patient_id", WHO), ("Patient", [f"P{i:03}" for i in WHO]), ("customer_no", WHO + 1)],
)
def test_an_id_with_a_few_rows_each_groups_them_and_is_no_feature(name, values, drop):
    sample = label_table(VISITS.assign(**{name: values}), "ill", drop=[name] * drop)
    assert name not in sample.X
    assert sample.groups.tolist() == WHO.tolist()
    assert "stay in one fold (120 groups). groups=" in sample.notes[-1]


@pytest.mark.parametrize(
    ("name", "values", "labelling"),
    [
        ("store_id", WHO % 25, {}),
        ("zip_code", WHO, {}),
        ("patient_id", WHO, {"categorical": ["patient_id"]}),
    ],
)
def test_other_codes_stay_categories(name, values, labelling):
    frame = VISITS.assign(**{name: values})
    sample = label_table(frame, "ill", **labelling)
    assert (sample.X[name].dtype, sample.groups) == ("category", None)


def test_several_ids_are_joined_unless_that_leaves_too_few_groups():
    def groups(**ids):
        return label_table(VISITS.assign(**ids), "ill").groups.tolist()

    assert groups(patient_id=WHO, family_id=WHO // 2) == (WHO // 2).tolist()
    assert groups(patient_id=WHO, doctor_id=np.arange(600) % 59) == WHO.tolist()
    assert len(set(groups(patient_id=np.where(WHO < 2, np.nan, WHO)))) == 118 + 10


def test_given_weights_and_groups_follow_the_labelled_rows():
    frame = VISITS.assign(patient_id=WHO, w=WHO + 1.0, ill=VISITS.ill.mask(WHO == 0)).set_axis(WHO)
    sample = label_table(frame, "ill", weights="w", groups="city")
    assert sample.weights.tolist() == (WHO[5:] + 1).tolist()
    assert len(set(sample.groups)) == 3
    assert sample.left_out == {"w": "weights", "city": "groups", "patient_id": "ids"}


def test_a_clean_table_has_no_notes():
    sample = label_table(FRAME)
    assert sample.notes == ()
    assert "100 rows" in sample.summary()
    assert (
        f"3 numeric, 2 categorical; label 'ill', positive class 'yes' ({ILL.sum()} rows)" in sample.summary()
    )


SHUFFLED, SERIAL = np.random.default_rng(0).permutation(120), np.repeat(np.arange(30), 4)


@pytest.mark.parametrize(
    ("name", "cells", "used", "groups"),
    [
        ("ticket", SHUFFLED + 1001, False, None),
        ("X", SHUFFLED * 3, False, None),
        ("rank", SHUFFLED + 1, True, None),
        ("price", SHUFFLED * 37, True, None),
        ("PATID", SERIAL[SHUFFLED] * 7, False, 30),
        ("mouse", SERIAL + 101, False, 30),
        ("mouse", [f"M-{at:03}" for at in SERIAL[SHUFFLED]], False, 30),
        ("week", SERIAL + 1, True, None),
        ("height", SERIAL + 150, True, None),
        ("diagnosis", [f"{'EIK'[at % 3]}{at:03}" for at in SERIAL], True, None),
    ],
)
def test_an_id_shows_by_its_values_under_any_name(name, cells, used, groups):
    frame = pd.concat([pd.Series(cells, name=name), patients(120)], axis=1)
    assert (name in label_table(frame).X) == used
    for sample in (label_table(frame), label_table(frame, drop=[name])):
        assert (None if sample.groups is None else len(set(sample.groups))) == groups


def test_a_last_column_of_a_few_remarks_is_not_taken_for_the_label():
    frame = patients().assign(comment=["check", "called", *[None] * 58])
    with pytest.raises(InputError, match=r"only 2 of 60 rows.*'ill'"):
        label_table(frame)
    assert len(label_table(frame, "comment").y) == 2

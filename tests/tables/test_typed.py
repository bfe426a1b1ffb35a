"""Files that declare the types of their columns."""

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from pyomo_drlr import InputError, label_table, read_table
from tests.tables.helpers import binary, patients, written

WRITERS = {
    "parquet": pd.DataFrame.to_parquet,
    "feather": pd.DataFrame.to_feather,
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "old stata": lambda frame, path: frame.to_stata(path, write_index=False, version=114),
    "stata": pyreadstat.write_dta,
    "spss": pyreadstat.write_sav,
    "xport": pyreadstat.write_xport,
}


@pytest.mark.parametrize("kind", WRITERS)
def test_declared_text_stays_text_and_numbers_stay_numbers(tmp_path, kind):
    frame = pd.DataFrame({"code": ["01", "1", "NA"], "size": ["1,5", "2,5", ""], "x": [1.234, np.nan, -9]})
    WRITERS[kind](frame, tmp_path / "data")
    table = read_table(tmp_path / "data", missing=[-9])
    assert table.declared == {"code", "size", "x"}
    assert table.frame.code.dtype == "category"
    assert table.frame.code.tolist() == ["01", "1", "NA"]
    assert label_table(table, "size", drop=["x"]).X.code.tolist() == ["01", "1"]
    assert table.frame["size"].dropna().tolist() == ["1,5", "2,5"]
    np.testing.assert_array_equal(table.frame.x, [1.234, np.nan, np.nan])


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_durations_are_seconds(tmp_path, unit):
    frame = pd.DataFrame({"wait": pd.to_timedelta([90, None, 172_800], unit="s").as_unit(unit)})
    wait = read_table(written(tmp_path, binary(frame.to_parquet))).frame.wait
    np.testing.assert_array_equal(wait, [90, np.nan, 172_800])


def test_durations_in_a_sheet_are_seconds(tmp_path):
    book = openpyxl.Workbook()
    for row in (["wait", "y"], [pd.Timedelta(days=2), "a"], [pd.Timedelta(seconds=90), "b"]):
        book.active.append(row)
    assert read_table(written(tmp_path, binary(book.save))).frame.wait.tolist() == [172_800, 90]


def test_dates_and_periods_are_no_features_and_numbered_categories_are_categories(tmp_path):
    days = pd.date_range("2020-01-01", periods=60, freq="5D")
    frame = patients().assign(day=days, zoned=days.tz_localize("CET"), month=days.to_period("M"))
    frame["ward"] = pd.Categorical([3, 1, 2] * 20)
    sample = label_table(read_table(written(tmp_path, binary(frame.to_parquet))), "ill")
    assert sample.left_out == dict.fromkeys(["day", "zoned", "month"], "dates")
    assert sample.X.ward.tolist() == ["3", "1", "2"] * 20


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_value_labels_make_categories_if_every_value_has_one(tmp_path, write):
    labels = {"site": {1: "north", 2: "south"}, "age": {99: "refused"}}
    frame = pd.DataFrame({"site": [1, 2, None], "age": [30, 99, 41]})
    write(frame, tmp_path / "data", variable_value_labels=labels)
    table = read_table(tmp_path / "data")
    assert table.frame.site.dropna().tolist() == ["north", "south"]
    assert table.frame.age.tolist() == [30, 99, 41]
    assert "missing='99'" in table.notes[0]


def test_a_folder_of_parts_is_one_table(tmp_path):
    for year, part in {2023: {"x": [1], "y": ["a"]}, 2024: {"x": [2.5], "y": ["b"], "z": [7]}}.items():
        (tmp_path / f"year={year}").mkdir()
        pd.DataFrame(part).to_parquet(tmp_path / f"year={year}" / "part-0.parquet")
    (tmp_path / "_SUCCESS").touch()
    frame = read_table(tmp_path).frame
    assert frame.columns.tolist() == ["year", "x", "y", "z"]
    assert frame.iloc[1].tolist() == [2024, 2.5, "b", 7]
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="plain Parquet parts"):
        read_table(tmp_path)


def test_json_records_may_be_nested_or_lack_values(tmp_path):
    content = '{"a": {"b": NaN}, "y": true}\n\n{"a": {"b": 1}, "site": "x", "y": false}\n'
    frame = read_table(written(tmp_path, content)).frame
    assert (frame.columns.tolist(), frame.y.tolist()) == (["a.b", "site", "y"], ["True", "False"])
    np.testing.assert_array_equal(frame["a.b"], [np.nan, 1])


def test_a_few_numbers_declared_as_text_get_a_note_on_reading_them_as_numbers(tmp_path):
    frame = pd.DataFrame({"cost": list(map(str, range(100, 800, 100))), "x": 1.5, "y": [0, 1] * 3 + [0]})
    notes = label_table(read_table(written(tmp_path, binary(frame.to_parquet)))).notes
    assert any("numeric=['cost']" in note for note in notes)

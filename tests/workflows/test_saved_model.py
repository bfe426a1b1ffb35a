import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import expit

from pyomo_drlr import InputError, audit, label_table, load_model, read_table
from pyomo_drlr.tables.reading.table import as_table, match_names
from tests.tables.helpers import fitted, patients, sample_of, written

FRAME = patients()
FORMAT_1 = Path(__file__).with_name("format_1.json")


@pytest.fixture(scope="module")
def model():
    return fitted(label_table(FRAME))[0]


def test_a_saved_model_predicts_as_the_fit_did(tmp_path):
    sample = sample_of(tmp_path, FRAME.assign(rate=FRAME.rate.mask(FRAME.age < 25)).to_csv())
    model, problem, solution = fitted(sample)
    model.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    expected = expit(problem.X @ solution.coef + solution.intercept)
    np.testing.assert_allclose(
        loaded.predict_proba(tmp_path / "data.csv")[:, 1], expected, rtol=0, atol=1e-14
    )
    assert loaded.predict(sample.X).tolist() == np.where(expected > 0.5, "yes", "no").tolist()
    assert (loaded.certificate["gap"], loaded.radius) == (solution.gap, 0.02)


def test_format_1_stays_readable():
    model = load_model(FORMAT_1)
    rows = pd.DataFrame({"colour": ["red", "teal", None], "dose": [14, np.nan, 6]})
    assert model.decision_function(rows).tolist() == [-4.5 + 7 + 1, -4.5 + 5 + 0.25, -4.5 + 3 + 0.3125]
    assert model.predict(rows).tolist() == ["yes", "yes", "no"]
    assert model.kappa == math.inf


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_format_1_counts_a_duration_in_its_stored_unit(tmp_path, unit):
    rows = pd.DataFrame({"colour": ["red", "red"], "dose": np.array([14, 6], f"timedelta64[{unit}]")})
    rows.to_parquet(path := tmp_path / "rows.parquet")
    load_model(FORMAT_1).save(tmp_path / "again.json")
    for model in map(load_model, (FORMAT_1, tmp_path / "again.json")):
        for source in (path, rows, model.schema.read(path, model.encoding)):
            assert model.decision_function(source).tolist() == [-4.5 + 7 + 1, -4.5 + 3 + 1]


def test_format_1_migrates_whole_and_without_its_unknown_keys(tmp_path):
    old = json.loads(FORMAT_1.read_text())
    annotated = old | {"owner": "lab", "encoding": old["encoding"] | {"indicators": ["dose"]}}
    load_model(written(tmp_path, json.dumps(annotated))).save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == old | {"format_version": 2}


MESSY = FRAME.assign(
    rate=FRAME.rate.mask(FRAME.age < 35), age=FRAME.age.mask(FRAME.index == 4, 9999), w=1.0 + FRAME.smoker
)


@pytest.fixture(scope="module")
def messy(tmp_path_factory):
    """A model with every optional field, and its file."""
    model = fitted(label_table(MESSY, "ill", weights="w"))[0]
    model.save(path := tmp_path_factory.mktemp("messy") / "model.json")
    return model, path


def test_a_row_is_scored_by_hand_as_the_manual_says(messy):
    model, path = messy
    document = json.loads(path.read_text(encoding="utf-8"))
    limits = document["encoding"]["limits"]
    assert (list(limits), document["encoding"]["indicators"]) == (["age"], ["rate"])
    fill = dict(zip(document["coefficients"], document["encoding"]["fill"], strict=True))
    scores = []
    for row in MESSY.to_dict("records"):
        values = {f"city={row['city']}": 1, f"smoker={row['smoker']}": 1}
        for name in ("age", "income", "rate"):
            low, high = limits.get(name, (-math.inf, math.inf))
            missing = not low <= row[name] <= high
            values |= {name: fill[name] if missing else row[name], f"{name}=(missing)": missing}
        terms = [slope * values.get(name, 0) for name, slope in document["coefficients"].items()]
        scores.append(document["intercept"] + sum(terms))
    np.testing.assert_allclose(model.decision_function(MESSY), scores, atol=1e-12)
    assert load_model(path).decision_function(MESSY).tolist() == model.decision_function(MESSY).tolist()
    assert load_model(path).profile.quantiles.tolist() == model.profile.quantiles.tolist()


def test_an_audit_uses_the_weight_column_of_training(messy):
    model, path = messy
    wrong = model.predict(MESSY) != MESSY.ill
    weighted = np.average(wrong, weights=MESSY.w)
    assert abs(weighted - wrong.mean()) > 0.001
    assert audit(path, MESSY).risk.empirical == pytest.approx(weighted)
    assert audit(path, MESSY.drop(columns="ill"), MESSY.ill).risk.empirical == pytest.approx(weighted)
    assert audit(path, MESSY, sample_weight=np.ones(60)).risk.empirical == pytest.approx(wrong.mean())
    without = audit(path, MESSY.drop(columns="w"))
    assert without.risk.empirical == pytest.approx(wrong.mean())
    assert any("no column 'w'" in note for note in without.notes)


@pytest.mark.parametrize("part", ["label", "settings", "encoded", "encoding", "source", None])
def test_an_unknown_field_that_may_change_the_results_is_refused(tmp_path, messy, part):
    document = json.loads(messy[1].read_text(encoding="utf-8"))
    document["training"]["later"] = document["certificate"]["later"] = 1
    assert load_model(written(tmp_path, json.dumps(document))).radius == 0.02
    document.get(part, document)["later"] = 1
    with pytest.raises(InputError, match=r"later release.*`later`"):
        load_model(written(tmp_path, json.dumps(document)))


@pytest.mark.parametrize("rows", [1, 2, 60])
@pytest.mark.parametrize(
    "write",
    [
        lambda frame: frame.iloc[:, ::-1].assign(extra="x").to_csv(),
        lambda frame: frame.rename(columns=str.upper).drop(columns="ILL").to_csv(index=False, sep=";"),
        lambda frame: frame.to_csv(index=False, header=False),
        lambda frame: frame.drop(columns="ill").to_csv(index=False, header=False, sep="\t"),
        lambda frame: "New patients\n\n" + frame.to_csv(index=False, sep=";", decimal=","),
    ],
)
def test_new_files_of_any_layout_and_length(tmp_path, model, write, rows):
    scores = model.decision_function(written(tmp_path, write(FRAME[:rows])))
    np.testing.assert_allclose(scores, model.decision_function(FRAME[:rows]), rtol=1e-14)


@pytest.mark.parametrize(
    ("training", "new", "rows"),
    [
        ("0,1,y\n.5,2,a\n.1,1,b\n.7,4,a\n", "1,0\n2,.5\n", [[0.5, 2]]),
        (".5,2,a\n.1,1,b\n.7,4,a\n", "u,v\n.5,2\n", [[0.5, 2]]),
        (".5,2,a\n.1,1,b\n.7,4,a\n", "?,?\n,\n.5,2\n", [[np.nan, np.nan]] * 2 + [[0.5, 2]]),
        ("u,v,y\np,q,a\nr,s,b\np,s,a\nr,q,b\n", "p,s\n", [["p", "s"]]),
        ("u;y\n1,5;a\n2,25;b\n1,75;b\n", "u\n1,234\n\n2\n", [[1.234], [np.nan], [2]]),
        ("u,y\n1,a\n2,b\nx,a\nz,b\n", "u\n2.0\n01\n", [["2"], ["1"]]),
        ("u,y\n5%,a\nnone,b\n$2,a\nlow,b\n", "u\n5%\n", [["5%"]]),
        ("u,y\n5%,a\nnone,b\n$2,a\nlow,b\n", "u\n$2\n", [["$2"]]),
        ("u,y\nTRUE,a\nFALSE,b\nTRUE,b\n", "u\n1\n0\n", [["TRUE"], ["FALSE"]]),
        ("u,v,y\np,2,a\nq,1,b\np,4,b\n", "u,v\np,2\nTotal,2\n", [["p", 2]]),
        ("u,v,y\nsum,2,a\nq,1,b\nsum,4,b\n", "u,v\nq,2\nsum,2\n", [["q", 2], ["sum", 2]]),
        ("u,v,y\n.5,2,a\n.1,1,b\n.7,4,a\n", "u,v\nkg,cm\n.5,2\n", [[0.5, 2]]),
    ],
)
def test_short_files_lean_on_the_training_file(tmp_path, training, new, rows):
    model = fitted(sample_of(tmp_path, training))[0]
    expected = model.decision_function(np.array(rows, dtype=object))
    assert model.decision_function(written(tmp_path, new)).tolist() == expected.tolist()


POINTS, COMMAS = "u,v,y\n.5,2,a\n.1,1,b\n.7,4,a\n", "u;v;y\n0,5;2;a\n0,1;1;b\n0,7;4;a\n"


@pytest.mark.parametrize(
    ("training", "new", "value"),
    [
        (POINTS, "u,v\n1.234,2\n", 1.234),
        (POINTS, 'u,v\n"1,234",2\n', 1234),
        (POINTS, "u;v\n1,234;2\n", None),
        (POINTS, "u;v\n1.234;2\n", None),
        (POINTS, "u;v\n1,234;0,5\n", 1.234),
        (POINTS.replace(",", ";"), "u;v\n1.234;2\n", 1.234),
        (COMMAS, "u;v\n1,234;2\n", 1.234),
        (COMMAS, "u;v\n1.234;2\n", 1234),
        (COMMAS, "u,v\n1.234,2\n", 1.234),
        (COMMAS, 'u,v\n"1,234",2\n', None),
    ],
)
def test_the_training_locale_settles_a_number_only_in_a_file_like_it(tmp_path, training, new, value):
    fitted(sample_of(tmp_path, training))[0].save(tmp_path / "model.json")
    model, path = load_model(tmp_path / "model.json"), written(tmp_path, new)
    if value is None:
        with pytest.raises(InputError, match="decimal="):
            model.predict(path)
    else:
        assert model.features(path).u.tolist() == [value]


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8", "utf-16"])
def test_the_training_code_page_is_remembered_but_not_forced(tmp_path, encoding):
    training = written(tmp_path, "город,y\nМосква,1\nКазань,0\nКазань,1\n".encode("cp1251"))  # noqa: RUF001
    fitted(label_table(read_table(training, encoding="cp1251")))[0].save(tmp_path / "model.json")
    new = written(tmp_path, "n,город\n1,Казань\n".encode(encoding))
    assert load_model(tmp_path / "model.json").features(new).to_numpy().tolist() == [["Казань"]]


def test_markers_of_missing_cells_apply_to_data_frames_too(tmp_path):
    marked = FRAME.assign(
        age=FRAME.age.mask(FRAME.index < 3, -999), city=FRAME.city.mask(FRAME.age > 70, "Unknown")
    )
    path = written(tmp_path, marked.to_csv(index=False))
    model = fitted(label_table(read_table(path, missing=[-999, "unknown"])))[0]
    expected = model.decision_function(path)
    for rows in (marked, read_table(path), model.read(marked).X):
        np.testing.assert_allclose(model.decision_function(rows), expected, rtol=1e-13)


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.iloc[0],
        lambda frame: frame.to_dict("records")[0],
        lambda frame: frame.to_dict("records"),
        lambda frame: frame.to_dict("list"),
        pa.Table.from_pandas,
    ],
)
def test_anything_with_named_columns_is_matched_by_name(model, convert):
    scores = model.decision_function(convert(FRAME.iloc[:1, -2::-1]))
    assert scores.tolist() == model.decision_function(FRAME[:1]).tolist()


def test_a_level_or_class_named_na_is_known_in_a_short_file(tmp_path):
    rows = "region,y\n" + "NA,NA\nEU,EU\nAS,EU\n,EU\n" * 3
    model = fitted(sample_of(tmp_path, rows))[0]
    assert model.encoding.levels["region"].groups == ["(missing)", "AS", "EU", "NA"]
    later = model.read(written(tmp_path, "region,y\nNA,NA\n"))
    assert (later.y.tolist(), model.encoding.transform(later.X).tolist()) == (["NA"], [[0, 0, 0, 1]])


def test_a_column_whose_values_are_not_stored_is_never_filled_in(model):
    table = replace(as_table(FRAME.assign(rate=np.nan)), unusable={"rate": "formulas"})
    assert label_table(table).left_out == {"rate": "formulas"}
    with pytest.raises(InputError, match="'rate' holds formulas"):
        model.predict(table)


def test_a_model_of_categories_alone_is_saved(tmp_path):
    fitted(label_table(FRAME[["city", "ill"]]))[0].save(tmp_path / "model.json")
    assert load_model(tmp_path / "model.json").notes(FRAME) == []


def test_names_match_across_spacing_but_not_across_digits():
    assert match_names(["chest_pain", "x11", "-1"], ["x1_1", "1", "Chest Pain"]) == [2, None, None]


def test_columns_that_cannot_be_matched_are_named(tmp_path, model):
    with pytest.raises(InputError, match="lacks 2 columns that the model needs: 'age', 'rate'"):
        model.predict(written(tmp_path, FRAME.drop(columns=["age", "rate"]).to_csv(index=False)))
    with pytest.raises(InputError, match="needs 6 or 5 columns"):
        model.predict(written(tmp_path, "1,2\n3,4\n"))
    with pytest.raises(InputError, match="lacks the label column 'ill'"):
        model.read(FRAME.drop(columns="ill"))
    with_ids = fitted(label_table(FRAME.reset_index()))[0]
    with pytest.raises(InputError, match="could be the label or 'index'"):
        with_ids.predict(written(tmp_path, FRAME.to_csv(index=False, header=False)))


def test_a_second_labelled_file_may_hold_one_class_but_no_third(tmp_path, model):
    rows = FRAME[:3].assign(ill=["NO", "", " no"])
    sample = model.read(written(tmp_path, rows.to_csv(index=False)))
    assert (sample.y.tolist(), sample.classes, sample.lines.tolist()) == (["no"] * 2, ("no", "yes"), [2, 4])
    with pytest.raises(InputError, match="'maybe' at line 2 is neither"):
        model.read(written(tmp_path, rows.assign(ill="maybe").to_csv(index=False)))


def test_libsvm_files_with_fewer_or_more_indices(tmp_path):
    model = fitted(sample_of(tmp_path, "1 1:2 3:1\n-1 2:1\n1 1:1\n-1 2:2 3:1\n"))[0]
    assert model.read(written(tmp_path, "+1 2:5\n")).X.toarray().tolist() == [[0, 5, 0]]
    once = model.schema.read(written(tmp_path, "+1 2:5\n"), model.encoding)
    assert model.read(once).X.toarray().tolist() == [[0, 5, 0]]
    longer = model.read(written(tmp_path, "-1 1:1 9:4\n"))
    assert longer.X.toarray().tolist() == [[1, 0, 0]]
    assert "Ignored 1 value past index 3" in longer.notes[0]
    assert model.predict(written(tmp_path, "1:3\n2:3\n")).tolist() == [1, -1]
    with pytest.raises(InputError, match="index 0"):
        model.predict(written(tmp_path, "1 0:1\n"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 3', "newer"),
        ("pyomo-drlr model", "other", "not a pyomo-drlr model"),
        ("}\n", "", "not valid JSON"),
        ('"dose": 0.5', '"dose": 0.6', "do not agree"),
        ("-4.5", "NaN", "damaged.*intercept"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load_model(written(tmp_path, FORMAT_1.read_text().replace(old, new)))


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


@pytest.mark.parametrize("junk", [[[]], {"a": {}}, math.nan, 10**400])
def test_junk_in_any_field_is_refused(tmp_path, messy, junk):
    document = json.loads(messy[1].read_text(encoding="utf-8"))
    document["training"]["quantiles"] = [of[:2] for of in document["training"]["quantiles"]]
    for node, key in places(document):
        kept, node[key] = node[key], junk
        with pytest.raises(InputError):
            load_model(written(tmp_path, json.dumps(document)))
        node[key] = kept

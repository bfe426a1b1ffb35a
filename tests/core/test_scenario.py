import json
import math

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.decomposition import PCA
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from pyomo_drlr import InputError, Problem, TableEncoder, worst_case

RAW = pd.DataFrame({"age": [20.0, 30, 50, 60], "dose": [0.0, 0.4, 0.0, 0.1]})
Y = ["no", "no", "yes", "yes"]


def attack(encoder, raw=RAW, coef=(2.0, 1.0), intercept=0.0, **options):
    problem = Problem(
        encoder.fit_transform(raw), Y, 0.3, math.inf, feature_names=encoder.get_feature_names_out()
    )
    return worst_case(problem, coef, intercept, "misclassification", encoder=encoder, **options)


@pytest.mark.parametrize(
    "encoder", [TableEncoder(), StandardScaler(), StandardScaler(with_mean=False), MinMaxScaler()]
)
def test_the_frame_is_in_the_files_units(encoder):
    case = attack(encoder)
    frame = case.to_frame()
    still = (frame["action"] == "none").to_numpy()
    assert list(frame.columns) == ["age", "dose", "label", "weight", "action", "distance", "cost"]
    assert 0 < still.sum() < len(frame)
    assert frame[RAW.columns][still].to_numpy() == pytest.approx(RAW.to_numpy()[frame.index[still]])
    assert encoder.transform(frame[RAW.columns]) == pytest.approx(case.X)
    assert frame["cost"].sum() == pytest.approx(0.3)
    assert case.to_frame(attacked_only=True).equals(frame.iloc[case.attacked])


def test_steps_and_traces_agree_with_the_frame():
    case = attack(TableEncoder())
    moved, steps = case.to_frame(attacked_only=True), case.steps()
    towards = np.where(moved["label"] == "no", 1, -1) * moved["distance"].to_numpy()
    change = moved[RAW.columns].to_numpy() - RAW.to_numpy()[moved.index]
    assert change == pytest.approx(np.outer(towards, steps["step"]))
    assert steps["share"].to_dict() == pytest.approx({"age": 0.8, "dose": 0.2})
    before, after = case.trace(0, case.attacked)
    assert np.c_[before, after] == pytest.approx(np.c_[RAW["age"][moved.index], moved["age"]])


def test_a_category_stays_as_its_features():
    raw = RAW.assign(town=["a", "b", "c", "a"])
    frame = attack(TableEncoder(), raw, coef=[2, 1, 0, 0, 0]).to_frame()
    assert frame[["town=a", "town=b", "town=c"]][:4].to_numpy().tolist() == np.eye(3)[[0, 1, 2, 0]].tolist()


def test_a_sparse_frame_has_zeros_and_equals_the_dense_one():
    dense = attack(StandardScaler(with_mean=False), RAW.to_numpy(), intercept=-5)
    sparse = attack(StandardScaler(with_mean=False), sp.csr_array(RAW.to_numpy()), intercept=-5)
    features = sparse.to_frame()[["x0", "x1"]]
    assert features.sparse.density < 1
    assert features.sparse.to_dense().to_numpy() == pytest.approx(dense.to_frame()[["x0", "x1"]].to_numpy())
    assert np.array(sparse.trace(1, sparse.attacked)) == pytest.approx(
        np.array(dense.trace(1, dense.attacked))
    )


def test_a_feature_keeps_its_name_when_it_is_one_of_ours():
    frame = attack(StandardScaler(), RAW.set_axis(["weight", "weight_"], axis=1)).to_frame()
    assert frame["weight"].max() == pytest.approx(60)
    assert frame["weight__"].sum() == pytest.approx(1)


def test_changes_and_json_by_hand():
    problem = Problem([[5], [-3], [4], [1]], ["b", "a", "b", "b"], radius=0.5, kappa=2)
    case = worst_case(problem, [1.0], loss="misclassification")
    changes = case.changes()
    assert changes.index.tolist() == [3, 1]
    assert changes[["label_before", "label", "action"]].to_numpy().tolist() == [
        ["b", "b", "move"],
        ["a", "b", "flip"],
    ]
    numbers = changes[["weight", "distance", "cost", "margin_before", "margin"]].to_numpy()
    assert numbers == pytest.approx(np.array([[0.25, 1, 0.25, 1, 0], [0.125, 0, 0.25, 3, -3]]), abs=1e-8)
    document = json.loads(json.dumps(case.to_dict(limit=1), allow_nan=False))
    assert [row["row"] for row in document["rows"]] == [3]
    assert document["features"] == [{"feature": "x0", "step": 1, "share": 1}]


@pytest.mark.filterwarnings("error")
def test_an_empty_attack_has_empty_frames():
    case = worst_case(Problem(RAW, Y, radius=0), [0, 0])
    assert (len(case.changes()), len(case.steps()), len(case.to_frame(True))) == (0, 0, 0)
    assert case.to_dict()["rows"] == []


@pytest.mark.parametrize("encoder", [PCA().fit(RAW), StandardScaler(), StandardScaler().fit(np.eye(3)), "x"])
def test_an_encoder_that_cannot_be_undone_by_column_is_refused(encoder):
    with pytest.raises(InputError, match="encoder must be"):
        worst_case(Problem(RAW, Y), [1, 1], encoder=encoder)


def test_the_dearest_attacks_are_listed_first():
    problem = Problem([[1], [3], [2], [-9]], [1, 1, 1, 0], radius=1.6, kappa=float("inf"))
    assert worst_case(problem, [1.0], loss="misclassification").changes().index.tolist() == [1, 2, 0, 3]

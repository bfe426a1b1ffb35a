from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import check_estimator

from pyomo_drlr import InputError, TableEncoder, audit, label_table
from pyomo_drlr.tables.encoding import transformer as encoder
from tests.tables.helpers import fitted, patients, sample_of

FRAME = patients(300)
X, Y = FRAME.drop(columns="ill"), FRAME.ill


def test_passes_the_checks_of_scikit_learn():
    results = check_estimator(TableEncoder(), on_fail=None, on_skip=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


@pytest.mark.parametrize(
    "check",
    [
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_dataframe_column_names_consistency",
    ],
)
def test_passes_the_checks_of_feature_names(check):
    getattr(estimator_checks, check)("TableEncoder", TableEncoder())


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
def test_takes_its_names_from_a_column_transformer(wrap):
    rows = wrap(X[["age", "rate", "city"]].to_numpy())
    fit = make_column_transformer((TableEncoder(), [2, 1]), verbose_feature_names_out=False).fit(rows)
    assert fit.get_feature_names_out().tolist() == ["x2=New York", "x2=São Paulo", "x2=Zürich", "x1"]


@pytest.mark.parametrize(
    ("rows", "gaps", "marked"), [(300, 9, False), (300, 10, True), (300, 295, False), (20_000, 15, False)]
)
def test_gaps_get_an_indicator_where_they_are_common(rows, gaps, marked):
    frame = pd.DataFrame({"x": np.where(np.arange(rows) < gaps, np.nan, np.arange(rows) / 7)})
    encoded = TableEncoder().fit_transform(frame)
    assert encoded[:, 1:].ravel().tolist() == (frame.x.isna().tolist() if marked else [])


def test_na_is_a_level_where_the_type_says_so():
    fit = TableEncoder("none").fit(pd.DataFrame({"region": pd.Categorical(["NA", "EU", "AS"])}))
    assert fit.transform(pd.DataFrame({"region": ["NA", "EU"]})).tolist() == [[0, 0, 1], [0, 1, 0]]


def test_a_duration_is_a_number_of_seconds():
    frame = pd.DataFrame({"wait": pd.to_timedelta([1, 2.5, None, 7], unit="min")})
    assert TableEncoder("none").fit_transform(frame).ravel().tolist() == [60, 150, 210, 420]


def test_a_samples_encoder_is_sparse_where_that_is_faster():
    sample = label_table(pd.DataFrame({"shop": [f"s{i % 150}" for i in range(900)], "y": [0, 1, 1] * 300}))
    assert sp.issparse(sample.encoder().fit_transform(sample.X))
    assert not sp.issparse(TableEncoder().fit_transform(sample.X))


def test_weights_that_count_give_the_encoding_of_repeated_rows():
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    gappy = X.assign(rate=X.rate.mask(X.age < 25), city=X.city.mask(X.age > 70))
    repeated = TableEncoder().fit(gappy.loc[gappy.index.repeat(counts)]).transform(gappy)
    np.testing.assert_allclose(
        TableEncoder().fit_transform(gappy, sample_weight=counts), repeated, atol=1e-12
    )


def test_agrees_with_scikit_learn():
    columns = ["age", "income", "city"]
    reference = make_column_transformer((StandardScaler(), columns[:2]), (OneHotEncoder(), ["city"]))
    ours = TableEncoder().fit(X[columns][:200]).transform(X[columns][200:])
    np.testing.assert_allclose(ours, reference.fit(X[:200]).transform(X[200:]), atol=1e-12)


def test_works_in_a_pipeline_on_a_raw_frame():
    raw = X.assign(customer_id=np.arange(300), rate=X.rate.astype(str).mask(X.age < 20, "?"))
    pipeline = make_pipeline(TableEncoder().set_output(transform="pandas"), LogisticRegression())
    assert cross_val_score(pipeline, raw, Y, cv=3).mean() > 0.7
    cities = ["city=New York", "city=São Paulo", "city=Zürich"]
    assert pipeline.fit(raw, Y)[-1].feature_names_in_.tolist() == [
        "age",
        "income",
        *cities,
        "smoker=True",
        "rate",
        "rate=(missing)",
    ]


def test_gaps_rare_levels_and_unseen_levels():
    frame = pd.DataFrame(
        {"x": [1.0, 3.0, np.nan] * 100, "c": ["red"] * 200 + ["blue"] * 88 + [None] * 10 + ["teal", "pink"]}
    )
    encoding = TableEncoder("none").fit(frame).encoding_
    assert encoding.feature_names == ("x", "x=(missing)", "c=(missing)", "c=blue", "c=red", "c=(other)")
    new = pd.DataFrame({"c": ["RED", None, "teal", "gold"], "x": pd.array([None, 5, 0, 0], dtype="Int64")})
    expected = [[2, 1, 0, 0, 1, 0], [5, 0, 1, 0, 0, 0], [0, 0, 0, 0, 0, 1], [0, 0, 0, 0, 0, 1]]
    assert encoding.transform(new).tolist() == expected
    assert encoding.one_hot_blocks == {"x": range(1, 2), "c": range(2, 6)}
    assert "1 missing cell" in encoding.notes(new)[0]
    assert "1 cell with an unseen category" in encoding.notes(new)[1]


def test_without_a_pool_an_unseen_level_is_the_average_one():
    fit = TableEncoder().fit(pd.DataFrame({"c": list("aabc"), "d": list("uuuv")}))
    assert fit.transform(pd.DataFrame({"c": ["z"], "d": ["z"]})).tolist() == [[0.5, 0.25, 0.25, 0]]


@pytest.mark.parametrize("scale", ["standard", "none"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_coefficients_in_the_files_units_give_the_same_scores(scale, fit_intercept):
    model, problem, solution = fitted(label_table(FRAME.assign(income=X.income / 1e4)), scale, fit_intercept)
    slopes, intercept = model.encoding.in_file_units(solution.coef, solution.intercept)
    raw = pd.get_dummies(X.assign(income=X.income / 1e4), columns=["city", "smoker"], prefix_sep="=")
    raw = raw[list(slopes)].to_numpy(dtype=float)
    scores = problem.X @ solution.coef + solution.intercept
    np.testing.assert_allclose(raw @ list(slopes.values()) + intercept, scores, atol=1e-10)
    np.testing.assert_allclose(model.encoding.decode(problem.X), raw, atol=1e-10)
    np.testing.assert_allclose(model.coefficients.odds_ratio, np.exp(list(slopes.values())))
    assert (intercept == 0) == (not fit_intercept)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_libsvm_stays_sparse_and_gives_the_objective_of_the_csv(tmp_path, fit_intercept):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(80, 4)) * (rng.random((80, 4)) < 0.4) * [1, 100, 0, 0.01]
    labels = (values[:, 0] + rng.normal(size=80) > 0).astype(int)
    pairs = [" ".join(f"{j}:{v!r}" for j, v in enumerate(row, 1) if v) for row in values.tolist()]
    sparse = sample_of(tmp_path, "\n".join(f"{y} {row}" for y, row in zip(labels, pairs, strict=True)))
    dense = sample_of(tmp_path, pd.DataFrame(values).assign(y=labels).to_csv(index=False))
    (_, problem, one), (_, _, other) = (fitted(s, fit_intercept=fit_intercept) for s in (sparse, dense))
    assert problem.is_sparse
    assert problem.X.nnz == np.count_nonzero(values)
    assert one.objective == pytest.approx(other.objective, abs=2e-6)


def test_very_many_levels_give_the_same_matrix_as_a_sparse_one(monkeypatch):
    frame = X.assign(shop=[f"s{i % 40}" for i in range(300)])[["age", "shop", "smoker", "rate"]]
    frame = frame.assign(age=frame.age.mask(frame.rate > 1))
    dense = TableEncoder().fit_transform(frame)
    monkeypatch.setattr(encoder, "_DENSE_CELLS", 100)
    sparse = TableEncoder().fit_transform(frame)
    assert sp.issparse(sparse)
    np.testing.assert_array_equal(sparse.toarray(), dense)


def test_a_fold_keeps_the_kinds_of_the_whole_table():
    sample = label_table(FRAME, categorical=["age"])
    fold = clone(sample.encoder()).fit(sample.X[:5])
    assert list(fold.encoding_.levels) == ["age", "city", "smoker"]
    assert np.isfinite(fold.transform(sample.X)).all()


def test_a_category_per_row_is_one_pooled_feature():
    frame = pd.DataFrame({"who": [f"p{i}" for i in range(300)], "x": X.rate})
    assert TableEncoder(categorical=["who"]).fit(frame).encoding_.feature_names == ("who=(other)", "x")


@pytest.mark.parametrize("unit", [1e-250, 1e90])
def test_standardising_removes_any_unit(unit):
    values = np.column_stack([X.rate, np.full(300, 0.1)])
    expected = np.column_stack([StandardScaler().fit_transform(X[["rate"]]), np.zeros(300)])
    np.testing.assert_allclose(TableEncoder().fit_transform(values * unit), expected, atol=1e-12)


def test_bad_input_is_explained():
    fit = TableEncoder().fit(X)
    for call, message in [
        (lambda: fit.encoding_.transform(X.drop(columns="age")), "lacks 1 column.*'age'"),
        (lambda: fit.transform(X.drop(columns="age")), "now missing:\n- age"),
        (lambda: fit.transform(X.assign(age="old")), "'age' holds 'old'"),
        (lambda: fit.transform(X.assign(age=1e300)), "beyond the limit"),
        (lambda: fit.transform(np.ones((2, 2))), "expecting 5"),
        (lambda: TableEncoder("minmax").fit(X), "scale must be"),
        (lambda: TableEncoder().fit(X[:0]), "needs rows"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_a_filled_row_of_levels_adds_up_to_exactly_one():
    frame = pd.DataFrame({"c": [*np.random.default_rng(0).choice(list("abcdefg"), 299), None]})
    filled = TableEncoder().fit_transform(frame)[-1]
    assert sum(map(Fraction, filled)) == 1
    assert not (filled * 2**20 % 1).any()
    np.testing.assert_allclose(filled, frame.c.value_counts(normalize=True).sort_index(), atol=2**-20)


def test_an_audit_matches_a_pipelines_columns_by_name():
    pipeline = make_pipeline(TableEncoder(), LogisticRegression()).fit(X, Y)
    expected = audit(pipeline, X, Y).scores.log_loss
    assert audit(pipeline, FRAME.iloc[:, ::-1], Y).scores.log_loss == pytest.approx(expected)

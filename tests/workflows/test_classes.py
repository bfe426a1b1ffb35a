"""More than two classes, from the table to every output."""

import io
import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import confusion_matrix, log_loss
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from pyomo_drlr import (
    DRLogisticRegression,
    InputError,
    RiskCurve,
    SavedModel,
    TableEncoder,
    audit,
    load_model,
    solve,
)
from pyomo_drlr.cli.main import main
from pyomo_drlr.report import html, terminal
from pyomo_drlr.workflows.analysis.fitting import kappa_without_flips
from tests.workflows.tables import customers, fitted

CLASSES = ["<b>stay", "=1+1", "pause; a,b"]


def three(rows=150, seed=0):
    frame = customers(rows, seed).drop(columns="left")
    scores = np.column_stack(
        [frame.balance / 250 - 3, 2 * (frame.plan == "monthly") - 1, 2 * frame.owner - 1]
    )
    noisy = scores + np.random.default_rng(seed + 9).gumbel(size=scores.shape)
    return frame.assign(fate=np.array(CLASSES)[noisy.argmax(axis=1)])


TABLE = three()
NUMBERS = TABLE[["balance", "owner"]] / [400, 1]


@pytest.fixture(scope="module")
def analysis():
    return fitted(TABLE, test=three(80, 1))


@pytest.fixture
def folder(tmp_path, monkeypatch, analysis):
    monkeypatch.chdir(tmp_path)
    TABLE.assign(w=1 + np.arange(150) % 3, home=np.arange(150) // 3).to_csv("data.csv", index=False)
    three(80, 1).assign(w=1).to_csv("new.csv", index=False)
    analysis.model.save("model.json")
    return tmp_path


def test_at_radius_0_the_probabilities_are_scikit_learns():
    model = fitted(NUMBERS.assign(fate=TABLE.fate), radius=0).model
    plain = LogisticRegression(C=1e12, tol=1e-10).fit(NUMBERS, TABLE.fate)
    assert model.predict_proba(NUMBERS) == pytest.approx(plain.predict_proba(NUMBERS), abs=1e-5)
    assert model.predict(NUMBERS).tolist() == plain.predict(NUMBERS).tolist()
    assert model.coefficients.loc["=1+1", "coefficient"].tolist() == pytest.approx(plain.coef_[1], abs=1e-4)


def test_the_file_scores_a_row_as_the_manual_says(tmp_path):
    model = fitted(
        NUMBERS.assign(fate=TABLE.fate), kappa=dict(zip(CLASSES, [1, 2, math.inf], strict=True))
    ).model
    model.save(tmp_path / "model.json")
    content, loaded = json.loads((tmp_path / "model.json").read_text()), load_model(tmp_path / "model.json")
    scores = content["intercept"] + sum(
        np.outer(NUMBERS[name], of) for name, of in content["coefficients"].items()
    )
    assert content["label"]["classes"] == CLASSES
    assert softmax(scores, axis=1) == pytest.approx(model.predict_proba(NUMBERS))
    assert (loaded.predict_proba(NUMBERS) == model.predict_proba(NUMBERS)).all()
    assert loaded.ball == model.ball


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file["label"]["classes"].pop(),
        lambda file: file["label"]["classes"].append("more"),
        lambda file: file["label"].update(classes=["a", "a", "b"]),
        lambda file: file["label"].update(positive="a"),
        lambda file: file["encoded"]["coef"][1].pop(),
        lambda file: file["encoded"].update(intercept=0.0),
        lambda file: file["coefficients"]["balance"].reverse(),
        lambda file: file["coefficients"].update(balance=1.0),
        lambda file: file["settings"].update(threshold=0.3),
        lambda file: file["settings"].update(kappa=[[0, 1], [2, 0]]),
        lambda file: file["settings"].update(bounds={"balance": [0, 1]}),
    ],
)
def test_a_damaged_file_is_refused(folder, damage):
    content = json.loads((folder / "model.json").read_text())
    damage(content)
    (folder / "model.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match="is damaged"):
        load_model("model.json")


def test_a_pipeline_is_saved():
    X, y = TABLE.drop(columns="fate"), TABLE.fate
    pipeline = make_pipeline(TableEncoder(), DRLogisticRegression(radius=0.02)).fit(X, y)
    model = SavedModel.from_pipeline(pipeline, X, y)
    assert model.predict_proba(X) == pytest.approx(pipeline.predict_proba(X))
    assert audit(model, X, y).risk.worst == pytest.approx(audit(pipeline, X, y).risk.worst)


def test_predict_writes_a_probability_for_each_class(folder, analysis, capsys):
    assert main(["predict", "--model", "model.json", "--data", "data.csv", "--keep", "home"]) == 0
    written = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert list(written) == ["home", "prediction", *(f"probability_{name}" for name in CLASSES)]
    assert written.iloc[:, 2:].to_numpy() == pytest.approx(analysis.model.predict_proba(TABLE))
    assert written.prediction.tolist() == [name.replace("=", "'=") for name in analysis.model.predict(TABLE)]


def test_the_figures_are_those_of_the_predictions(analysis):
    facts, model, test = (
        json.loads(json.dumps(analysis.to_dict(), allow_nan=False)),
        analysis.model,
        three(80, 1),
    )
    assert facts["validation"]["confusion"] == confusion_matrix(test.fate, model.predict(test)).tolist()
    assert facts["performance"]["baseline"] == pytest.approx(1 - TABLE.fate.value_counts().max() / 150)
    assert facts["risk"]["empirical"] == pytest.approx((model.predict(TABLE) != TABLE.fate).mean())
    assert facts["odds_ratios"]["owner"] == pytest.approx(np.exp(facts["coefficients"]["owner"]))
    assert analysis.comparison.scores["DRLR"].log_loss == pytest.approx(
        log_loss(test.fate, model.predict_proba(test))
    )
    assert analysis.audit.worst_loss.supremum == pytest.approx(facts["objective"])
    by_hand = audit(
        facts["coefficients"],
        pd.DataFrame(model.encoding.decode(analysis.problem.X), columns=model.encoding.feature_names),
        TABLE.fate,
        intercept=facts["intercept"],
    )
    assert by_hand.scores.log_loss == pytest.approx(analysis.audit.scores.log_loss)


def test_every_output_speaks_of_classes_and_keeps_them_as_text(analysis):
    pages = [html.render(analysis), analysis._repr_html_(), analysis.audit._repr_html_()]
    for text in [*pages, terminal.render(analysis)]:
        assert "whole changes need two classes" in text
        assert not any(
            word in text.lower() for word in ("positive class", "false alarm", "commoner", "intervals for")
        )
    assert "Most often taken for" in pages[0]
    assert not any("<b>stay" in page for page in pages)


def test_the_kappa_that_stands_for_inf_changes_nothing():
    # Two classes that are nearly alike have a face that is far from their rows.
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=90) + 3 * (np.arange(90) % 3 == 0), "y": np.arange(90) % 3})
    problem = fitted(frame[(frame.y < 2) | (frame.index < 45)], kappa="inf").problem
    finite = problem.replace(kappa=kappa_without_flips(problem))
    fit, radii = solve(problem, "native"), np.geomspace(0.01, 100, 30)
    assert finite.kappa < math.inf
    assert solve(finite, "native").objective == pytest.approx(fit.objective, abs=1e-6)
    first, second = (RiskCurve(one, fit.coef, fit.intercept) for one in (problem, finite))
    assert first.worst(radii) == pytest.approx(second.worst(radii))
    assert first.best(radii) == pytest.approx(second.best(radii))


@pytest.mark.parametrize(
    ("model", "note"),
    [
        (LogisticRegression(), ""),
        (LinearSVC(), "no probabilities"),
        (SGDClassifier("log_loss", alpha=0.1, random_state=0), "not the softmax"),
    ],
)
def test_scikit_learns_classifiers_are_audited(model, note):
    result = audit(model.fit(NUMBERS, TABLE.fate), NUMBERS, TABLE.fate, radius=0.05)
    case = result.worst_error
    assert result.risk.empirical == pytest.approx(1 - model.score(NUMBERS, TABLE.fate))
    attacked = model.score(pd.DataFrame(case.X, columns=NUMBERS.columns), case.y, case.weights)
    assert 1 - attacked == pytest.approx(result.risk.worst, abs=1e-4)
    assert note in "".join(result.notes)
    assert len(result.notes) == bool(note)


def test_only_a_small_fit_is_polished(analysis):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 30))).add_prefix("x")
    large = fitted(wide.assign(y=np.arange(300) % 20), out_of_fold=False)
    assert large.solution.optimal
    assert "polish" not in large.timing
    assert analysis.solution.gap < 1e-9


def test_a_vote_among_pairs_is_refused():
    with pytest.raises(InputError, match="vote among pairs"):
        audit(SVC(kernel="linear").fit(NUMBERS, TABLE.fate), NUMBERS, TABLE.fate)


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("solve --target fate", "--threshold 0.5"),
        ("solve --target fate", "--error-costs 1 3"),
        ("solve --target fate", "--exact-categories"),
        ("solve --target fate", "--increasing age"),
        ("solve --target fate", "--decreasing age"),
        ("audit --model model.json", "--threshold 0.3"),
        ("audit --model model.json", "--error-costs 1 3"),
        ("audit --model model.json", "--exact-categories"),
        ("predict --model model.json", "--threshold 0.3"),
    ],
)
def test_what_needs_two_classes_is_refused_by_name(folder, capsys, command, flag):
    assert main(f"{command} --data new.csv {flag}".split()) == 2
    assert f"{flag.split()[0]} can only be used with two classes" in capsys.readouterr().err


def test_the_flags_work_together(folder, capsys):
    solving = (
        "solve --data data.csv --target fate --test new.csv --adapt-to new.csv --weights w --groups home "
        "--cost age=2 --frozen plan --confidence 0.9 --folds 3 --export models --save saved.json --json"
    )
    assert main([*solving.split(), "--kappa", *(f"{name}={k + 2}" for k, name in enumerate(CLASSES))]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["status"], facts["frozen"], facts["kappa"][2]) == ("optimal", ["plan"], [4, 4, 0])
    assert facts["guarantee"]["max_risk"] > facts["risk"]["empirical"]
    assert list((folder / "models").glob("*.nl"))
    assert (
        main(
            [
                "audit",
                "--model",
                "saved.json",
                "--data",
                "data.csv",
                "--by",
                "student",
                "--report",
                "a.html",
                "--plot",
                "a.png",
            ]
        )
        == 0
    )
    assert "3 for '=1+1' and 4 for" in " ".join(capsys.readouterr().out.split())

import numpy as np
import pytest
from scipy.optimize import LinearConstraint
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from pyomo_drlr import DRLogisticRegression, InputError, SavedModel, TableEncoder, audit, load_model
from pyomo_drlr.report import html
from pyomo_drlr.report.figures import new_figure
from pyomo_drlr.report.plots import plot_worst_case
from tests.workflows.tables import TABLE, customers, fitted

X, Y = TABLE.drop(columns="left"), TABLE.left


def test_every_error_is_counted_at_the_threshold_that_the_costs_set():
    test = customers(100, 1)
    fit, plain = fitted(error_costs=(1, 4), test=test), fitted()
    assert fit.model.predict_proba(X) == pytest.approx(plain.model.predict_proba(X))
    said = fit.model.predict(X) == "Yes"
    assert (said == (fit.model.predict_proba(X)[:, 1] > 0.2)).all()
    alarms, misses = (said & (Y == "No")).mean(), (~said & (Y == "Yes")).mean()
    for result in (fit, fit.audit, audit(fit.model, TABLE), audit(plain.model, TABLE, error_costs=(1, 4))):
        assert (result.risk.false_positives, result.risk.false_negatives) == pytest.approx((alarms, misses))
        assert [result.risk.empirical, result.performance.error] == pytest.approx([alarms + misses] * 2)
        assert [result.cost.empirical, result.performance.cost] == pytest.approx([alarms + 4 * misses] * 2)
        assert result.performance.baseline_cost == pytest.approx((Y == "No").mean())
    assert fit.audit.worst_error.value == pytest.approx(fit.audit.cost.worst, abs=1e-4)
    wrong = (fit.model.predict(test) != test.left).mean()
    counted = fit.test_performance.error, 1 - fit.comparison.scores["DRLR"].ccr, fit.bound_checks[0].observed
    assert counted == pytest.approx([wrong] * 3)
    assert 1 - fit.audit.scores.ccr == pytest.approx(alarms + misses)
    assert audit(fit.model, TABLE, threshold=0.5).performance.error == plain.performance.error


def pipeline(last):
    return make_pipeline(TableEncoder(), last)


@pytest.mark.parametrize(
    "model",
    [
        FixedThresholdClassifier(pipeline(LogisticRegression()), threshold=0.2),
        FixedThresholdClassifier(pipeline(LogisticRegression()), threshold=0.2, pos_label="No"),
        pipeline(FixedThresholdClassifier(LogisticRegression())),
        pipeline(FixedThresholdClassifier(LinearSVC(), threshold=-0.5)),
        pipeline(TunedThresholdClassifierCV(LogisticRegression(), cv=2)),
        pipeline(
            TunedThresholdClassifierCV(LogisticRegression(), scoring=make_scorer(f1_score, pos_label="No"))
        ),
    ],
)
def test_a_threshold_classifier_errs_as_its_audit_says(model):
    result = audit(model.fit(X, Y), X, Y)
    assert result.risk.empirical == pytest.approx(1 - model.score(X, Y))
    assert result.risk.false_positives == pytest.approx(np.mean((model.predict(X) == "Yes") & (Y == "No")))


def test_a_threshold_on_other_probabilities_is_refused():
    inner = SGDClassifier(loss="modified_huber", alpha=0.1, random_state=0)
    with pytest.raises(InputError, match="not the logistic function"):
        audit(pipeline(FixedThresholdClassifier(inner, threshold=0.2)).fit(X, Y), X, Y)


@pytest.mark.parametrize(
    ("model", "rows", "labels"),
    [
        (pipeline(DRLogisticRegression(costs=np.eye(8) + 0.1, kappa={"No": 2, "Yes": 4})), X, Y),
        (pipeline(DRLogisticRegression(constraints=LinearConstraint(np.ones(8), 0, 0))), X, Y == "Yes"),
        (FixedThresholdClassifier(pipeline(DRLogisticRegression()), threshold=0.3), X, Y),
        (pipeline(FixedThresholdClassifier(DRLogisticRegression(), threshold=0.3)), X, Y),
        (pipeline(DRLogisticRegression()), X[["balance", "age"]].to_numpy(), (Y == "Yes").to_numpy(int)),
    ],
)
def test_a_saved_pipeline_predicts_as_the_pipeline_does(model, rows, labels, tmp_path):
    SavedModel.from_pipeline(model.fit(rows, labels), rows, labels).save(tmp_path / "model.json")
    saved = load_model(tmp_path / "model.json")
    assert saved.predict(rows).tolist() == model.predict(rows).tolist()
    assert saved.predict_proba(rows) == pytest.approx(model.predict_proba(rows))
    assert audit(saved, rows, labels).risk.worst == pytest.approx(audit(model, rows, labels).risk.worst)


def test_a_saved_pipeline_reads_files_and_is_reported_on(tmp_path):
    saved = SavedModel.from_pipeline(pipeline(DRLogisticRegression()).fit(X, Y), X, Y)
    TABLE.to_csv(tmp_path / "rows.csv", index=False)
    page = html.render(audit(saved, tmp_path / "rows.csv"))
    assert "Predicting left = Yes" in page
    assert "The gap is within the tolerance" in page


@pytest.mark.parametrize(
    "model",
    [
        pipeline(LogisticRegression()).fit(X, Y),
        pipeline(DRLogisticRegression()),
        make_pipeline(TableEncoder(), StandardScaler(), DRLogisticRegression()).fit(X, Y),
    ],
)
def test_other_pipelines_are_refused(model):
    with pytest.raises(InputError, match="holds a fitted TableEncoder"):
        SavedModel.from_pipeline(model, X, Y)


def test_the_plot_of_an_attack_counts_from_the_threshold_and_shows_changed_categories():
    result = audit(fitted(threshold=0.2).model, TABLE, radius=0.3, kappa="inf", costs={"plan": 0.2})
    case, ax = result.worst_error, plot_worst_case(result.worst_error, new_figure()[1])
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    shares = {label: sum(bars.datavalues) for label, bars in zip(labels, ax.containers, strict=True)}
    assert shares["wrong already"] == pytest.approx(result.performance.error)
    assert shares["category changed"] == pytest.approx(case.weights @ case.changed.any(axis=1))

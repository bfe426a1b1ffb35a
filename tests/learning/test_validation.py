import json
import math

import numpy as np
import pytest
from scipy.special import expit, logit, ndtr
from scipy.stats import binomtest, mannwhitneyu
from sklearn.preprocessing import StandardScaler

from pyomo_drlr import InputError, Problem, cross_validate, validate
from pyomo_drlr.learning.validation import CURVE_POINTS


def sample(rows, offset=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 2))
    scores = 1.5 * X[:, 0] + offset
    return X, rng.random(rows) < expit(scores), scores


X, y, SCORES = sample(400)


def test_the_figures_of_a_small_table_worked_by_hand():
    chances = np.array([0.1, 0.2, 0.4, 0.35, 0.8])
    rows = Problem(np.arange(5)[:, None], [*"nnnyy"])
    found = validate(rows, logit(chances), error_costs=(1, 3), sample_weight=[1, 2, 3, 4, 5])
    assert (found.source, found.folds, found.threshold) == ("test", None, 0.25)
    assert found.confusion.tolist() == [[3, 3], [0, 9]]
    assert (found.recall.value, found.precision.value, found.specificity.value) == pytest.approx(
        (1, 0.75, 0.5)
    )
    assert found.auc.value == pytest.approx(1 - 3 * 4 / (6 * 9))
    assert found.brier == pytest.approx((0.01 + 2 * 0.04 + 3 * 0.16 + 4 * 0.65**2 + 5 * 0.04) / 15)
    np.testing.assert_allclose(
        found.precision_recall[:3], [[5 / 9, 1, 0.8], [5 / 9, 5 / 8, 0.4], [1, 0.75, 0.35]]
    )
    strict = validate(rows, logit(chances), threshold=0.9, error_costs=(1, 3))
    assert (strict.precision, strict.cost, strict.error) == (None, pytest.approx(1.2), pytest.approx(0.4))


def test_independent_rows_get_wilsons_interval_and_the_mann_whitney_auc():
    found = validate(Problem(X, y), SCORES)
    expected = binomtest(int((SCORES[y] > 0).sum()), int(y.sum())).proportion_ci(method="wilson")
    assert found.recall[1:] == pytest.approx(tuple(expected), abs=1e-3)
    assert found.auc.value == pytest.approx(
        mannwhitneyu(SCORES[y], SCORES[~y]).statistic / y.sum() / (~y).sum()
    )


@pytest.mark.parametrize(("positives", "shift", "group"), [(100, 1, 1), (9, 2.3, 1), (100, 1, 5)])
def test_the_interval_of_the_auc_keeps_its_level(positives, shift, group):
    rng, labels, groups = np.random.default_rng(0), np.arange(300) < positives, np.arange(300) // group
    problem, held = Problem(np.arange(300)[:, None], labels), []
    for _ in range(120):
        scores = shift * labels + 0.8 * rng.normal(size=300)[groups] + 0.6 * rng.normal(size=300)
        auc = validate(problem, scores, groups=groups).auc
        held.append(auc.low <= ndtr(shift / math.sqrt(2)) <= auc.high)
    assert np.mean(held) >= 0.92


def test_copies_and_groups_are_no_new_evidence():
    once, rows = validate(Problem(X, y), SCORES), np.tile(np.arange(400), 3)
    copied = validate(Problem(X[rows], y[rows]), SCORES[rows])
    grouped = validate(Problem(np.arange(1200)[:, None], y[rows]), SCORES[rows], groups=rows)
    for found in (copied, grouped):
        assert found.effective_rows == pytest.approx(400)
        np.testing.assert_allclose([found.auc, found.recall], [once.auc, once.recall])
    assert validate(Problem(X, y), SCORES, groups=np.zeros(400)).auc[1:] == (0, 1)


def test_calibration_is_readable_at_a_base_rate_of_three_percent():
    features, labels, scores = sample(10_000, -4.5)
    found = validate(Problem(features, labels), scores)
    assert found.base_rate == pytest.approx(0.03, abs=0.005)
    assert sum(part.rows for part in found.calibration) == 10_000
    assert sum(part.predicted > found.base_rate for part in found.calibration) >= 5  # of deciles, 2 or 3 are
    assert sum(part.observed.low <= part.predicted <= part.observed.high for part in found.calibration) >= 9
    assert len(found.roc) <= CURVE_POINTS
    assert np.trapezoid(found.roc[:, 1], found.roc[:, 0]) == pytest.approx(found.auc.value, abs=2e-3)
    assert len(validate(Problem(features[:300], labels[:300]), scores[:300]).calibration) == 2


def test_no_calibration_bin_spans_probabilities_that_no_row_has():
    chances = np.r_[np.linspace(0.02, 0.15, 277), np.linspace(0.85, 0.98, 123)]
    bins = validate(Problem(X, np.random.default_rng(0).random(400) < chances), logit(chances)).calibration
    assert all(abs(part.predicted - 0.5) > 0.34 for part in bins)


def test_out_of_fold_scores_are_those_of_cross_validation():
    raw, scaler = X * [1e3, 1e-3], StandardScaler()
    found = validate(Problem(scaler.fit_transform(raw), y, 0.05, 2), preprocessor=scaler, raw=raw)
    expected = cross_validate(raw, y, radii=[0.05], kappas=[2], preprocessor=scaler)
    assert (found.source, found.folds) == ("out_of_fold", 5)
    assert (found.log_loss, found.error) == pytest.approx((-expected.score, expected.error))


def test_a_group_does_not_give_itself_away_out_of_fold():
    rng, groups = np.random.default_rng(0), np.arange(200) // 4
    features = rng.normal(size=(50, 60))[groups] + 0.01 * rng.normal(size=(200, 60))
    problem = Problem(features, groups % 2, 0.02, math.inf)
    assert validate(problem).auc.low > 0.8
    auc = validate(problem, groups=groups).auc
    assert auc.low < 0.5 < auc.high


@pytest.mark.parametrize("scores", [np.zeros(400), 1e4 * (y - 0.5), SCORES])
@pytest.mark.parametrize("rows", [slice(None), y, ~y, [0]])
def test_degenerate_rows_give_strict_json(scores, rows):
    found = validate(Problem(X, y).take(rows), scores[rows], source="training")
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["source"] == "training"
    assert (found.auc is None) == (len(set(y[rows])) == 1)
    assert "training" in found._repr_html_()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scores": SCORES[1:]}, "each of the 400 rows"),
        ({"scores": SCORES * np.nan}, "finite"),
        ({"scores": expit(SCORES)[:, None] * [1, 1]}, "log-odds"),
        ({"threshold": 1}, "threshold"),
        ({"source": "other"}, "source"),
        ({"sample_weight": [1]}, "weight"),
    ],
)
def test_bad_input_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        validate(Problem(X, y), **settings)


def test_the_hinge_loss_is_refused():
    with pytest.raises(InputError, match="hinge"):
        validate(Problem(X, y, loss="hinge"))

import dataclasses
import json
import math

import numpy as np
import pytest
from scipy.stats import binom, binomtest

from pyomo_drlr import InputError, Problem, a_priori_radius, guarantee, reliable_radius, risk_bounds, solve
from pyomo_drlr.experiments.datasets.synthetic import axis_beta, logistic_sample
from pyomo_drlr.learning.evaluation import scores

BETA = np.array([2.0, -1.0, 0.0, 0.0])
X, y = logistic_sample(150, BETA, np.random.default_rng(0))


@pytest.mark.parametrize(("kappa", "norm"), [(math.inf, 2), (0.3, 2), (1.5, 1), (1.0, math.inf)])
def test_the_radii_give_the_bounds(kappa, norm):
    problem = Problem(X, y, 0.005, kappa, norm)
    found = guarantee(problem)
    fit = (found.solution.coef, found.solution.intercept)
    assert problem.replace(radius=found.loss_radius).objective(*fit) == pytest.approx(found.max_loss)
    assert risk_bounds(problem.replace(radius=found.max_risk_radius), *fit).worst == pytest.approx(
        found.max_risk
    )
    assert risk_bounds(problem.replace(radius=found.min_risk_radius), *fit).best == pytest.approx(
        found.min_risk
    )


def test_the_bounds_hold_in_simulation_and_are_not_vacuous():
    rng = np.random.default_rng(1)
    test = Problem(*logistic_sample(50_000, BETA, rng))
    held, widths = [], []
    for _ in range(30):
        found = guarantee(Problem(*logistic_sample(100, BETA, rng), 0.02, math.inf))
        true = scores(test.margins(found.solution.coef, found.solution.intercept))
        held.append([true.log_loss <= found.max_loss, found.min_risk <= 1 - true.ccr <= found.max_risk])
        widths.append([found.max_loss - true.log_loss, found.max_risk - found.min_risk])
    assert (np.sum(held, axis=0) >= 28).all()
    assert (np.mean(widths, axis=0) < 0.23).all()


def test_an_overfitted_classifier_is_not_flattered():
    noise = np.random.default_rng(2).normal(size=(60, 80))
    found = guarantee(Problem(noise, y[:60], 0.01, math.inf))
    assert found.max_risk > 0.5
    assert found.max_loss > math.log(2) > found.solution.objective


def test_a_constant_classifier_gets_the_clopper_pearson_interval():
    found = guarantee(Problem(X, np.arange(150) < 15, 100.0, math.inf))
    interval = binomtest(10, 100).proportion_ci()  # 15 of 150, at two thirds of their worth
    assert (found.min_risk, found.max_risk) == pytest.approx((interval.low, interval.high))
    assert found.loss_radius == found.max_risk_radius == math.inf
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["loss_radius"] == "inf"


@pytest.mark.parametrize("share", [0.05, 0.15, 0.45])
def test_the_exact_coverage_of_a_constant_classifier(share):
    missed = 0.0
    counts = np.arange(3, 28)
    for count in counts[binom.pmf(counts, 30, share) > 2e-3]:
        found = guarantee(Problem(X[:30], np.arange(30) < count, 100.0, math.inf))
        positive, negative = np.logaddexp(0, np.array([-1, 1]) * found.solution.intercept)
        risk = 1 - share if found.solution.intercept > 0 else share
        holds = share * positive + (1 - share) * negative <= found.max_loss + 1e-12
        missed += binom.pmf(count, 30, share) * (not (holds and found.min_risk <= risk <= found.max_risk))
    assert missed < 0.05


def test_more_confidence_and_uneven_weights_cost_width():
    problem = Problem(X, y, 0.01)
    low, high = guarantee(problem, 0.8), guarantee(problem, 0.99)
    assert high.min_risk < low.min_risk < low.held_out_risk < low.max_risk < high.max_risk
    assert high.max_loss > low.max_loss > low.held_out_loss
    weights = np.where(np.arange(150) < 20, 10.0, 1.0)
    uneven = guarantee(Problem(X, y, 0.01, sample_weight=weights), 0.8)
    assert uneven.effective_rows == pytest.approx(weights.sum() ** 2 / (weights @ weights))
    assert uneven.max_risk - uneven.min_risk > 1.3 * (low.max_risk - low.min_risk)


def test_copies_and_groups_are_not_new_evidence():
    once = guarantee(Problem(X, y, 0.01))
    rows = np.repeat(np.arange(150), 3)
    jittered = X[rows] + 1e-9 * np.arange(450)[:, None]
    for again in (
        guarantee(Problem(X[rows], y[rows], 0.01)),
        guarantee(Problem(jittered, y[rows], 0.01), groups=rows),
    ):
        assert again.effective_rows == pytest.approx(150)
        assert (again.max_loss, again.max_risk) == pytest.approx((once.max_loss, once.max_risk), abs=0.01)


def test_one_clump_of_copies_does_not_make_the_bound_vacuous():
    points, labels = logistic_sample(900, BETA, np.random.default_rng(3))
    rows = np.r_[np.arange(900), np.full(12, np.argmin(np.abs(points @ BETA)))]
    plain, clumped = (guarantee(Problem(points[part], labels[part], 0.01)) for part in (rows[:900], rows))
    assert clumped.effective_rows < 800
    assert clumped.max_loss == pytest.approx(plain.max_loss, abs=0.02)


def test_what_the_sample_cannot_support_is_refused():
    problem = Problem(X, y)
    refusals = [
        (Problem(X[:15], y[:15]), {}, "at least 20"),
        (solve(problem, "native"), {}, "needs a Problem"),
        (problem, {"confidence": 0.999}, "at least 1000"),
        (problem, {"confidence": 95}, "such as 0.95"),
        (problem, {"groups": np.arange(150) % 5}, "20 independent groups"),
        (Problem(X, np.arange(150) < 2), {}, "only 2"),
        (Problem(X, y, sample_weight=np.where(np.arange(150) < 3, 1e3, 1)), {}, "worth 3"),
        (problem, {"solution": solve(problem.replace(radius=0.1), "native")}, "not this problem's"),
        (problem, {"solution": dataclasses.replace(solve(problem, "native"), status="edited")}, "edited"),
    ]
    for refused, settings, message in refusals:
        with pytest.raises(InputError, match=message):
            guarantee(refused, **settings)


def test_the_reliable_radius_is_the_first_whose_optimum_is_a_bound():
    rng, radii = np.random.default_rng(0), [0.001, 0.003, 0.01, 0.03, 0.1]
    problem = Problem(*logistic_sample(200, axis_beta(), rng), kappa=1, norm=math.inf, fit_intercept=False)
    radius = reliable_radius(problem, radii=radii)
    at, below = (guarantee(problem.replace(radius=r)) for r in (radius, radii[radii.index(radius) - 1]))
    assert at.solution.objective >= at.max_loss
    assert below.solution.objective < below.max_loss
    test = Problem(*logistic_sample(20_000, axis_beta(), rng))
    assert scores(test.margins(at.solution.coef)).log_loss < at.solution.objective
    with pytest.raises(InputError, match="At no radius"):
        reliable_radius(problem, radii=[1e-4])


@pytest.mark.parametrize("positives", [15, 70])
def test_noise_has_a_reliable_radius_where_labels_can_flip(positives):
    problem = Problem(X[:, :1], np.arange(150) < positives, kappa=1)
    fit = solve(problem.replace(radius=reliable_radius(problem)), "native")
    share = positives / 150
    assert -share * math.log(share) - (1 - share) * math.log(1 - share) < fit.objective < math.log(2) + 1e-6


def test_formula_8_has_two_regimes():
    constants = {"a": 2, "c1": math.exp(4) * 0.05, "c2": 0.5, "c3": 1}  # log(c1 / eta) / c2 = 8
    assert a_priori_radius(2, 3, **constants) == pytest.approx(2)
    assert a_priori_radius(64, 3, **constants) == pytest.approx(0.5)
    with pytest.raises(InputError, match="a must be finite and above 1"):
        a_priori_radius(64, 3, **constants | {"a": 1})

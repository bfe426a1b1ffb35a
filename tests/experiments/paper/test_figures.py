"""The three experiments with a few trials, held to what theory requires of any sample."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyomo_drlr import risk_bounds
from pyomo_drlr.experiments.datasets.synthetic import axis_beta
from pyomo_drlr.experiments.paper import experiment1, experiment2, experiment3, real_data
from pyomo_drlr.experiments.paper.trials import Runner

LOG2 = math.log(2)


def rises(values, slack=2e-6):
    return bool((np.diff(values) >= -slack).all())


@pytest.fixture
def runner(tmp_path):
    runner = Runner(tmp_path, 4)
    yield runner
    assert runner.checked
    assert all(fit["ipopt_agrees"] for fit in runner.checked)


def test_reliability_rises_with_the_radius_and_sooner_with_more_rows(runner):
    outcome = experiment1.run(runner)
    tables = outcome.tables
    for ax in outcome.figure.axes:  # the radii fall by equal factors, and so are drawn evenly spaced
        steps = np.diff(ax.transData.transform(ax.lines[0].get_xydata())[:, 0])
        assert steps == pytest.approx(steps.mean())
    for _, curve in tables[""].groupby("rows"):
        assert rises(curve["reliability"])
        assert rises(curve["objective_mean"])
        assert curve["reliability"].iloc[0] < 1
        last = curve.iloc[-1]  # at radius 1 every label can be flipped
        assert last["reliability"] == 1
        assert (last["objective_mean"], last["log_loss_mean"]) == pytest.approx((LOG2, LOG2))
    radii = tables["_radii"].set_index("rows")
    assert radii["radius"][10] > radii["radius"][100] > radii["radius"][1000]
    # Nothing beats the true coefficients, whose CCR is 1 - E[1 / (1 + exp(10 |x|))] = 94.5%.
    assert 93 < radii["best_ccr"][1000] < 94.9


def test_a_dip_in_the_ccr_is_drawn_whole_and_the_final_fall_is_cut_off():
    curve = pd.DataFrame(
        {"radius": np.logspace(-5, 0, 6), "reliability": 1, "ccr_mean": [91, 92, 88, 91, 70, 50]}
    )
    figure = experiment1._draw(pd.concat(curve.assign(rows=rows) for rows in (10, 100, 1000)))
    assert 70 < figure.axes[-1].get_ylim()[0] < 88


def test_ten_rows_of_one_class_are_fitted():
    def draws_one_class(seed):
        return np.ptp(experiment1.simulate(10, axis_beta(), 2, np.random.default_rng(seed)).y) == 0

    seed = next(filter(draws_one_class, range(10_000)))
    fits = experiment1.Reliability(10).fits(np.random.default_rng(seed))
    assert np.ptp(fits[0].train.y) == 0
    assert all(fit.solution.optimal for fit in fits)


@pytest.mark.parametrize(
    ("slack", "radius"),
    [([-3, -1, 1], 10**1.5), ([1, -1, 3], 10**1.25), ([0, 1, 2], 1), ([1, 1, -1], math.inf)],
)
def test_a_trial_is_reliable_from_its_last_crossing(slack, radius):
    assert experiment1.reliable_from(np.array([1.0, 10, 100]), np.array(slack)) == pytest.approx(radius)


def test_the_interval_covers_the_true_quantile():
    draws = np.random.default_rng(0).random((2000, 100))
    _, low, high = np.array([experiment1.quantile_interval(values, 0.95) for values in draws]).T
    assert np.mean((low <= 0.95) & (high >= 0.95)) >= 0.95
    assert np.mean(high - low) < 0.11


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(1e-5, 1) | st.just(math.inf), min_size=1, max_size=150))
def test_the_radius_is_the_smallest_that_serves_95_percent_of_the_trials(thresholds):
    values = np.array(thresholds)
    radius, low, high = experiment1.quantile_interval(values, 0.95)
    assert low <= radius <= high
    assert np.mean(values < radius) < 0.95 <= np.mean(values <= radius)


def test_a_larger_radius_thins_the_tail_until_the_loss_is_log_2(runner):
    tables = experiment2.run(runner).tables
    cvar = tables[""].pivot(index="percent", columns="radius", values="cvar")
    cdf = tables["_cdf"].pivot(index="log_loss", columns="radius", values="cdf")
    assert list(cvar) == [0, 0.005, 0.01, 0.05, 0.1, 0.5]
    assert all(rises(-cvar[radius]) and rises(cdf[radius]) for radius in cvar)
    assert rises(-cvar.loc[5])
    assert rises(-tables["_means"]["coef_norm_mean"])
    assert cvar.loc[100].to_numpy() == pytest.approx(tables["_means"]["log_loss_mean"].to_numpy())
    # The mean is also the area above the CDF.
    assert np.trapezoid(1 - cdf[0.01], cdf.index) == pytest.approx(cvar[0.01][100], abs=0.003)
    assert cvar[0.5].to_numpy() == pytest.approx(LOG2)
    assert (cdf[0.5] == (cdf.index > LOG2)).all()


def test_the_risk_bounds_widen_from_the_training_error_until_they_cover_the_risk(runner):
    tables = experiment3.run(runner, real_data.load("ionosphere", None)).tables
    bounds, curves = tables["_risk"], tables[""]
    assert rises(bounds["worst"])
    assert rises(-bounds["best"])
    assert rises(bounds["confidence"])
    first, last = bounds.iloc[0], bounds.iloc[-1]
    assert first["best"] == first["worst"] < first["test_risk"]
    assert (last["best"], last["worst"], last["confidence"]) == pytest.approx((0, 1, 1))
    # Flipping labels alone, at a cost of 1 each, already spoils that share of the rows.
    assert (bounds["worst"] >= np.minimum(first["worst"] + bounds["radius"], 1) - 1e-9).all()
    assert curves["ccr_difference"].to_numpy() == pytest.approx(curves["drlr_ccr"] - curves["rlr_ccr"])
    assert curves["log_loss_difference"].iloc[0] < 0


@pytest.mark.parametrize(("scale", "radius"), [("none", 0.003), ("standard", 0.004)])
def test_the_plotted_bounds_are_those_of_the_linear_programs(scale, radius):
    fits = experiment3.Sweep(real_data.load("ionosphere", None, scale=scale), radius).fits(
        np.random.default_rng(0)
    )
    (fixed,) = (fit for fit in fits if fit.extra)
    assert (fixed.solution.radius, fixed.solution.kappa) == (radius, 1)
    for index in (40, 70):
        ball = fixed.train.replace(radius=experiment3.BOUND_RADII[index])
        bounds = risk_bounds(ball, fixed.solution.coef, fixed.solution.intercept, "highs")
        plotted = fixed.extra["best"][index], fixed.extra["worst"][index]
        assert plotted == pytest.approx((bounds.best, bounds.worst), abs=1e-7)

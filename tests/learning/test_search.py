"""The shortcuts through a default grid, against the whole grid fitted by the native solver."""

import math

import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

from pyomo_drlr import Problem, cross_validate, reliable_radius
from pyomo_drlr.experiments.datasets.synthetic import logistic_sample
from pyomo_drlr.learning.candidates import default_radii
from pyomo_drlr.learning.evidence import Refits


def sample(seed, n_rows=200, n_features=8, signal=2.0):
    rng = np.random.default_rng(seed)
    return logistic_sample(n_rows, signal * rng.normal(size=n_features) / n_features**0.5, rng)


def whole_grid(X, y, **settings):
    count = len(default_radii(Problem(X, y), len(y)))
    return cross_validate(X, y, radii=count, kappas=[math.inf], tol=1e-7, **settings)


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((200, 8, 0.0), {}),
        ((200, 8, 2.0), {"preprocessor": StandardScaler()}),
        ((200, 8, 2.0), {"class_weight": {1: 3}, "fit_intercept": False}),
        ((200, 8, 2.0), {"groups": np.arange(200) % 3}),
        ((100, 5, 12.0), {}),
        ((60, 250, 8.0), {}),
        ((4000, 3, 2.0), {}),
    ],
)
def test_a_part_of_the_grid_gives_the_choice_and_scores_of_the_whole(shape, settings):
    X, y = sample(0, *shape)
    part, whole = cross_validate(X, y, **settings), whole_grid(X, y, **settings)
    assert part.radius == whole.radius
    assert len(part.radii) <= 0.65 * len(whole.radii)
    np.testing.assert_allclose(part.scores, whole.scores[:, np.isin(whole.radii, part.radii)], atol=3e-3)


def test_the_path_goes_past_a_turn_to_a_signal_in_small_units():
    X, y = logistic_sample(200, np.r_[3.0, np.zeros(15)], np.random.default_rng(0))
    X[:, 0] /= 100
    assert cross_validate(X, y).radius == whole_grid(X, y).radius < 0.01


@pytest.mark.parametrize("norm", [2, math.inf])
def test_finite_kappas_are_tried_on_noisy_labels_alone(norm):
    X, y = sample(0, 1000, 4, signal=15.0)
    assert cross_validate(X, y, norm=norm).kappas.tolist() == [math.inf]
    flipped = np.where(np.arange(1000) % 20 == 0, -y, y)
    noisy = cross_validate(X, flipped, norm=norm)
    listed = cross_validate(X, flipped, norm=norm, radii=noisy.radii, kappas=noisy.kappas)
    assert noisy.kappas[1] < math.inf
    assert noisy.best_radii[1] > noisy.radii[-1]
    np.testing.assert_allclose(noisy.scores, listed.scores, atol=1e-3)


def test_many_classes_are_searched_without_flips(monkeypatch):
    monkeypatch.setattr("pyomo_drlr.learning.search.labels_look_noisy", lambda *_: True)
    X, y = sample(0)
    labels = np.where(X[:, 0] > 1, 0, y)
    part, whole = cross_validate(X, labels), whole_grid(X, labels)
    assert part.kappas.tolist() == [math.inf]
    assert part.score == pytest.approx(whole.score, rel=0.02)


def test_listed_candidates_are_all_tried():
    X, y = sample(0)
    assert cross_validate(X, y, radii=9, cv=2).scores.shape == (3, 9)
    assert cross_validate(X, y, kappas=[math.inf, 2], cv=2).scores.shape == (2, len(whole_grid(X, y).radii))


def test_the_native_solver_takes_over_if_the_quick_fits_do_not_converge(monkeypatch):
    X, y = sample(0)
    monkeypatch.setattr("pyomo_drlr.solvers.ridge.MOST_STEPS", 1)
    np.testing.assert_allclose(cross_validate(X, y).scores, whole_grid(X, y).scores, atol=1e-3)


@pytest.mark.parametrize("kappa", [1, math.inf])
def test_a_reliable_radius_is_that_of_a_full_scan_from_few_refits(kappa, monkeypatch):
    problem, tried = Problem(*sample(0, 500, 20), kappa=kappa), []
    scanned = reliable_radius(problem, radii=default_radii(problem, 500, 30))
    held_out = Refits.held_out
    monkeypatch.setattr(
        Refits,
        "held_out",
        lambda self, radii, *rest: tried.extend(radii) or held_out(self, radii, *rest),
    )
    assert reliable_radius(problem) == scanned
    assert len(tried) <= 3

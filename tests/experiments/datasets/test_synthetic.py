import numpy as np
import pytest
from scipy.stats import kstest
from sklearn.linear_model import LogisticRegression

from pyomo_drlr.experiments.datasets.synthetic import axis_beta, logistic_sample, sphere_beta


def test_maximum_likelihood_recovers_the_true_coefficients():
    rng = np.random.default_rng(0)
    for beta in (axis_beta(), sphere_beta(rng)):
        X, y = logistic_sample(40_000, beta, rng)
        assert set(y) == {-1, 1}
        assert np.cov(X.T) == pytest.approx(np.eye(10), abs=0.03)
        fitted = LogisticRegression(C=1e9, fit_intercept=False).fit(X, y).coef_[0]
        assert fitted == pytest.approx(beta, abs=0.08, rel=0.05)


def test_the_sphere_is_sampled_uniformly():
    rng = np.random.default_rng(0)
    points = np.array([sphere_beta(rng, 3) for _ in range(3000)])
    assert np.linalg.norm(points, axis=1) == pytest.approx(1)
    # Archimedes: in three dimensions each coordinate of a uniform point is uniform.
    assert kstest(points[:, 0], "uniform", (-1, 2)).pvalue > 0.01

import numpy as np
import pytest
import scipy.sparse as sp

from pyomo_drlr import Problem
from pyomo_drlr.workflows.coefficients import effects


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
def test_effects_count_weights_as_repeats_across_blocks_and_far_from_zero(layout):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200_000, 3)) * [1, 50, 0.01] + [1.7e9, 0, 0]
    counts, coef = rng.integers(0, 3, len(X)), np.array([1, -2, 3])
    counts[:120_000] = 0
    problem = Problem(layout(X), np.arange(len(X)) % 2, sample_weight=counts)
    assert effects(problem, coef) == pytest.approx(coef * X.repeat(counts, axis=0).std(axis=0), rel=1e-4)

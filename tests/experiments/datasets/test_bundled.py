from pathlib import Path

import pytest

from pyomo_drlr import Problem, load_ionosphere, solve
from pyomo_drlr.experiments.datasets.bundled import IONOSPHERE, locate


def test_ionosphere_is_the_published_table():
    X, y = load_ionosphere()
    assert X.shape == (351, 34)
    assert y.value_counts().to_dict() == {"g": 225, "b": 126}
    # The optimum on the UCI file, on which Clarabel and ECOS agree.
    problem = Problem(X, y, radius=1e-4, kappa=0.1, norm=1)
    assert solve(problem, "native").objective == pytest.approx(0.197317042, abs=1e-6)


def test_the_users_file_comes_before_the_bundled_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path, note = locate("ionosphere.csv")
    assert path == IONOSPHERE
    assert "bundled" in note
    assert locate("elsewhere/ionosphere.csv") == (Path("elsewhere/ionosphere.csv"), None)
    Path("ionosphere.csv").touch()
    assert locate("ionosphere.csv") == (Path("ionosphere.csv"), None)

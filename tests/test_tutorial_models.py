"""The manual's recipes that need an optional solver, which test_docs.py therefore leaves out."""

import os
from itertools import combinations
from pathlib import Path

import pytest

from pyomo_drlr import solve
from tests.pyomo_support import IPOPT, needs_ipopt, needs_scip
from tests.test_docs import ROOT, tokens


def run(page, *cues):
    """Run the first example that holds each cue, and return the names that they define."""
    examples, names = [token.content for token in tokens(ROOT / "docs" / page) if token.info == "python"], {}
    for cue in cues:
        exec(next(example for example in examples if cue in example), names)
    return names


@pytest.fixture(autouse=True)
def _ipopt_on_the_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(Path(IPOPT or ".").absolute().parent), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "solver", [pytest.param("scip_direct", marks=needs_scip), pytest.param("mindtpy", marks=needs_ipopt)]
)
def test_the_best_subset_is_the_best_of_all_pairs(solver):
    names = run("tutorial-models.md", "import", "def best_two", solver)
    small, chosen = names["small"], names["chosen"]
    losses = {
        pair: solve(small.take_columns(list(pair)), "native").objective for pair in combinations(range(5), 2)
    }
    best = min(losses, key=losses.get)
    assert chosen.status == "edited"
    assert tuple(j for j, used in names["subset"].used.items() if used.value) == best
    assert chosen.objective == pytest.approx(losses[best], abs=1e-4)


@needs_ipopt
def test_the_round_trip_gives_the_coefficients_in_the_units_of_the_data():
    names = run("models.md", "import", "export_models(", "read_solution(")
    assert names["outside"].optimal
    scores = names["scaled"].X @ names["fit"].coef + names["fit"].intercept
    assert names["X"].to_numpy() @ names["coef"] + names["intercept"] == pytest.approx(scores, abs=1e-3)

import math
import subprocess

import pytest

from pyomo_drlr import InputError, NoOptimumError, Problem, SolveError, export_models, read_solution, solve
from tests.pyomo_support import IPOPT, needs_ipopt, noisy, with_categories
from tests.references import sample


def answer(problem, folder, *options):
    export_models(problem, folder)
    subprocess.run([IPOPT, "drlr.nl", "-AMPL", *options], cwd=folder, capture_output=True, check=True)
    return folder / "drlr.sol"


@needs_ipopt
@pytest.mark.parametrize(
    "problem",
    [
        Problem(*sample("ionosphere"), 0.003, 1, 1, fit_intercept=False),
        noisy(norm=2),
        noisy(norm="inf", kappa="inf", sample_weight=[0, 1, 2, 3] * 10),
        noisy(radius=0),
        noisy(costs=[0, 2, math.inf], kappa={False: 1, True: 2}, bounds=(-1, 0.5)),
        noisy(loss="hinge"),
        with_categories(bounds={"x2": (0, 0)}),
    ],
    ids=repr,
)
def test_an_export_solved_with_no_options_comes_back_certified(problem, tmp_path):
    found, expected = read_solution(problem, answer(problem, tmp_path)), solve(problem, "native", 1e-9)
    assert (found.status, found.solver, found.termination) == ("optimal", "Ipopt", "Optimal Solution Found")
    assert found.solver_version.startswith("3.")
    assert found.coef == pytest.approx(expected.coef, abs=2e-3)


@needs_ipopt
@pytest.mark.parametrize(
    ("other", "error", "words"),
    [
        (noisy(rows=41), InputError, "85 variables, and this problem's model has 87"),
        (noisy(kappa="inf"), InputError, "121 constraints"),
        (noisy(seed=1), InputError, "margins"),
        (Problem(2 * noisy().X, noisy().y, 0.01), InputError, "margins"),
        (noisy(radius=0.05), SolveError, "another radius or kappa"),
    ],
)
def test_the_answer_to_another_problem_is_refused(other, error, words, tmp_path):
    with pytest.raises(error, match=words):
        read_solution(other, answer(noisy(), tmp_path))


@needs_ipopt
def test_the_manuals_options_reach_the_tip_of_the_cone(tmp_path):
    found = read_solution(
        noisy(radius=0.7), answer(noisy(radius=0.7), tmp_path, "tol=1e-10", "bound_relax_factor=0")
    )
    assert found.optimal
    assert not found.coef.any()


@needs_ipopt
def test_a_solver_that_stopped_early_or_had_no_optimum_is_not_certified(tmp_path):
    with pytest.raises(SolveError, match="Maximum Number of Iterations") as failure:
        read_solution(noisy(), answer(noisy(), tmp_path, "max_iter=2"))
    assert failure.value.solution.gap > 1e-6
    separable = Problem([[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1], radius=0)
    with pytest.raises(NoOptimumError):
        read_solution(separable, answer(separable, tmp_path))


def by_hand(problem, folder):
    """The text of a .sol file with no duals, from the native solver's coefficients and the exported names."""
    export_models(problem, folder)
    fit = solve(problem, "native")
    values = {f"beta[{name!r}]": value for name, value in zip(problem.feature_names, fit.coef, strict=True)}
    values |= {f"margin[{i}]": value for i, value in enumerate(problem.margins(fit.coef, fit.intercept))}
    values["intercept"] = fit.intercept
    primals = [values.get(name, 9.0) for name in (folder / "drlr.col").read_text().splitlines()]
    return "\n".join(map(str, ["done", "", "Options", 3, 1, 1, 0, 121, 0, 85, 85, *primals, "objno 0 0", ""]))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_without_duals_is_certified(tmp_path, newline):
    (path := tmp_path / "a.sol").write_text(by_hand(noisy(), tmp_path), newline=newline)
    assert read_solution(noisy(), path).optimal


def test_a_cut_file_or_another_kind_of_file_is_refused(tmp_path):
    text, path = by_hand(noisy(), tmp_path).encode(), tmp_path / "a.sol"
    for content in [
        *(text[:end] for end in range(0, len(text) - 2, 7)),
        b"\xff\x00",
        (tmp_path / "drlr.nl").read_bytes(),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match="cut short, or is not"):
            read_solution(noisy(), path)
    with pytest.raises(InputError, match="Cannot read"):
        read_solution(noisy(), tmp_path / "absent.sol")
    path.write_text("Ipopt 3.14: Invalid number\n\nOptions\n3\n1\n1\n0\n121\n0\n85\n0\nobjno 0 550\n")
    with pytest.raises(SolveError, match=r"holds no values.*Invalid number"):
        read_solution(noisy(), path)

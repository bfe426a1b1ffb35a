"""Costs, categories, a kappa per class, thresholds and costs of errors, against enumeration and transport."""

import itertools
import json
import math

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import linprog
from scipy.special import logit

from pyomo_drlr import InputError, Problem, RiskCurve, risk_bounds, worst_case
from pyomo_drlr.core import adversary, cover
from pyomo_drlr.core.arrays import dense
from pyomo_drlr.core.categories import Category

INF = math.inf
DUAL = {1: INF, 2: 2, INF: 1}


class Example:
    """Ten rows of three numbers and up to three categories, with a ball that is worked out from scratch."""

    def __init__(self, seed, loss="log"):
        rng = np.random.default_rng(seed)
        sizes = [1, 2, 3][: rng.integers(4)] if loss == "log" else []
        self.blocks = [list(range(*ends)) for ends in itertools.pairwise(3 + np.cumsum([0, *sizes]))]
        self.levels = [np.eye(max(size, 2))[:, :size] for size in sizes]
        X = np.hstack([rng.normal(size=(10, 3)), *(rng.choice(levels, 10) for levels in self.levels)])
        self.coef = rng.normal(size=X.shape[1]) * np.where(np.arange(X.shape[1]) < 3, 1, 3)
        self.intercept = -np.mean(X @ self.coef)
        y = np.r_[-1, 1, np.sign(X @ self.coef + self.intercept + 2 * rng.logistic(size=10))[2:]]
        own = rng.choice([0.4, 1, 2.5, INF], 3 + len(sizes))
        own[:3] = INF if seed % 5 == 0 else own[:3]
        costs, self.level_costs = np.diag(np.repeat(own, [1, 1, 1, *sizes])), own[3:]
        self.moving = np.flatnonzero(own[:3] < INF)
        inner = np.ix_(self.moving, self.moving)
        costs[inner] += 0.1 * rng.normal(size=costs[inner].shape) * (seed % 2)
        self.C, self.norm = costs[inner], rng.choice([1, 2, INF])
        self.kappa = dict(zip([-1, 1], rng.choice([0.3, 1, 4, INF], 2), strict=True))
        self.decision = {
            "threshold": rng.choice([0.5, 0.2, 0.9]),
            "error_costs": [(1, 1), (1, 5), (30, 20), (0, 2)][rng.integers(4)],
        }
        self.X, weights = X, np.r_[1, 1, rng.choice([0, 1, 3], 8)] if seed % 3 else None
        self.problem = Problem(
            sp.csr_array(X) if seed % 4 == 0 else X,
            y,
            *(rng.choice([0, 0.01, 0.2, 0.7, 6]), self.kappa, self.norm, True, weights),
            costs=costs,
            categories=self.blocks,
            loss=loss,
        )

    def distance(self, x, y, new_x, new_y):
        move = new_x - x
        if np.delete(move[:3], self.moving).any():
            return INF
        changes = [
            cost for block, cost in zip(self.blocks, self.level_costs, strict=True) if move[block].any()
        ]
        length = np.linalg.norm(self.C @ move[self.moving], self.norm) if len(self.moving) else 0
        return length + sum(changes) + (self.kappa[y] if y != new_y else 0)

    def variants(self, x):
        return (np.concatenate([x[:3], *levels]) for levels in itertools.product(*self.levels))

    def expected_cost(self, sign, error_costs):
        """The worst (+1) or best (-1) cost, as an LP over every level, label and decision of every row."""
        scaled = np.linalg.solve(self.C.T, self.coef[self.moving])
        slope = np.linalg.norm(scaled, DUAL[self.norm]) if len(scaled) else 0
        options = []
        for row, (x, y) in enumerate(zip(self.X, self.problem.y, strict=True)):
            for new, label, predicted in itertools.product(self.variants(x), (-1, 1), (-1, 1)):
                gap = -predicted * (new @ self.coef + self.intercept - logit(self.decision["threshold"]))
                price = self.distance(x, y, new, label) + (0 if gap <= 0 else gap / slope if slope else INF)
                if price < INF:
                    options.append((row, price, error_costs[int(label > 0)] * (label != predicted)))
        rows, prices, values = np.array(options).T
        mass = rows == np.arange(10)[:, None]
        return -sign * linprog(-sign * values, [prices], self.problem.radius, mass, self.problem.weights).fun

    def transport(self, case):
        """The Wasserstein distance from the sample to the case."""
        sources, targets = (
            zip(self.X, self.problem.y, strict=True),
            list(zip(dense(case.X), case.y, strict=True)),
        )
        cost = np.array([[self.distance(*source, *target) for target in targets] for source in sources])
        source, target = np.nonzero(cost < INF)
        mass = np.vstack([source == np.arange(10)[:, None], target == np.arange(len(targets))[:, None]])
        weights = 1e4 * np.r_[self.problem.weights, case.weights]  # far above the solver's tolerance
        return linprog(cost[source, target], A_eq=mass, b_eq=weights).fun / 1e4

    def check(self, case):
        """That a case lies in the ball and is made of rows that can exist. Returns its margins."""
        assert self.transport(case) <= case.cost + 1e-9
        assert case.cost <= self.problem.radius * (1 + 1e-12)
        X, lines = dense(case.X), case.level_changes()
        assert all(any((x == variant).all() for variant in self.variants(x)) for x in X)
        differing = {
            (point, variable)
            for variable, block in enumerate(self.blocks)
            for point in np.flatnonzero((self.X[case.rows] != X)[:, block].any(axis=1))
        }
        assert set(zip(lines.point, lines.variable, strict=True)) == differing
        margins = case.y * (X @ self.coef + self.intercept)
        assert case.margins == pytest.approx(margins, abs=1e-9)
        return margins


@pytest.mark.parametrize("seed", range(80))
def test_risk_bounds_and_the_worst_errors_match_enumeration(seed):
    example = Example(seed)
    classifier, costs = (example.problem, example.coef, example.intercept), example.decision["error_costs"]
    worst, best = example.expected_cost(1, costs), example.expected_cost(-1, costs)
    for solver in ("native", "highs"):
        bounds = risk_bounds(*classifier, solver, **example.decision)
        assert (bounds.worst, bounds.best) == pytest.approx((worst, best), abs=1e-8)
        assert bounds.exact
    assert bounds.worst_false_positives == pytest.approx(example.expected_cost(1, (1, 0)))
    assert bounds.worst_false_negatives == pytest.approx(example.expected_cost(1, (0, 1)))
    assert np.dot(costs, (bounds.false_positives, bounds.false_negatives)) == pytest.approx(bounds.empirical)

    case = worst_case(*classifier, "misclassification", **example.decision)
    wrong = example.check(case) < case.y * logit(example.decision["threshold"])
    assert case.weights @ (wrong * np.where(case.y > 0, *costs[::-1])) == pytest.approx(worst, abs=1e-6)
    assert case.value == pytest.approx(worst, abs=1e-6)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("loss", ["log", "hinge"])
def test_the_worst_loss_reaches_the_objective(seed, loss):
    example = Example(seed, loss)
    case = worst_case(example.problem, example.coef, example.intercept)
    margins = example.check(case)
    value = case.weights @ (np.logaddexp(0, -margins) if loss == "log" else np.maximum(1 - margins, 0))
    objective = example.problem.objective(example.coef, example.intercept)
    assert (case.value, case.supremum) == pytest.approx((value, objective))
    assert -1e-12 <= objective - value <= (1e-4 if loss == "log" else 1e-12)


@pytest.mark.parametrize("width", [cover.WIDEST_SEARCH, 1])
@pytest.mark.parametrize("slope", [0, 0.3, 1])
@pytest.mark.parametrize("spread", [0, 0.2, 1])
def test_the_cover_brackets_the_cheapest_of_all_subsets(width, slope, spread, monkeypatch):
    monkeypatch.setattr(cover, "WIDEST_SEARCH", width)
    rng = np.random.default_rng(0)
    costs, gaps = np.exp(spread * rng.normal(size=10)), rng.uniform(0, 9, 400)
    drops = rng.exponential(size=(400, 10)) * (rng.random((400, 10)) < 0.8)
    subsets = np.array(list(itertools.product([0, 1], repeat=10))).T
    truth = (costs @ subsets + cover.move_costs(gaps[:, None] - drops @ subsets, slope)).min(axis=1)
    lower, upper, changed = cover.cheapest_cover(gaps, drops, costs, slope)
    assert upper == pytest.approx(changed @ costs + cover.move_costs(gaps - (drops * changed).sum(1), slope))
    assert (lower <= truth + 1e-12).all()
    assert (upper >= truth - 1e-12).all()
    if width > 1 or spread == 0:
        assert lower == pytest.approx(upper)


def many_categories(rows=300, radius=1.0):
    """Drops nearly in proportion to costs, which makes the cover as hard as subset sum."""
    rng = np.random.default_rng(0)
    X, costs = rng.integers(0, 2, (rows, 12)), rng.uniform(1, 2, 12)
    coef = costs * rng.uniform(1, 1.05, 12)
    y = X @ coef > coef.sum() / 2
    return Problem(X, y, radius, INF, costs=costs, categories=[[j] for j in range(12)]), coef, -coef.sum() / 2


def test_a_search_that_is_cut_short_says_so_and_stays_on_the_safe_side(monkeypatch):
    classifier = many_categories(radius=1.5)
    monkeypatch.setattr(cover, "WIDEST_SEARCH", 4096)
    truth = risk_bounds(*classifier, "native")
    monkeypatch.setattr(cover, "WIDEST_SEARCH", 2)
    bounds, case = risk_bounds(*classifier), worst_case(*classifier, "misclassification")
    assert (truth.exact, bounds.exact, RiskCurve(*classifier).exact) == (True, False, False)
    assert case.value < truth.worst < bounds.worst
    assert case.shortfall == pytest.approx(bounds.worst - case.value)


def test_blocks_of_rows_give_the_same_worst_loss(monkeypatch):
    problem, *classifier = many_categories()
    monkeypatch.setattr(
        adversary, "row_blocks", lambda count, *_: [slice(a, a + 37) for a in range(0, count, 37)]
    )
    case = worst_case(problem, *classifier)
    assert (case.value, case.cost) == pytest.approx((problem.objective(*classifier), problem.radius))


def test_changes_that_just_reach_the_boundary_count():
    problem = Problem([[1, 1], [0, 0]], [1, 0], 1, {0: INF, 1: 9}, categories=[[0], [1]])
    # In floats, 0.1 + 0.2 - 0.2 is more than 0.1.
    assert RiskCurve(problem, [0.1, 0.2], -0.2).boundary.distances.tolist() == [1, 1]


def test_the_changes_are_named():
    X = [[0, 0, 1, 2], [1, 0, 0, -0.5], [0.3, 0.3, 0.4, -0.5]]
    names, categories = (
        ["month", "year", "two years", "student"],
        [Category((0, 1, 2)), Category((3,), -0.5, 2)],
    )
    problem = Problem(
        X, [1, 0, 1], 9, INF, sample_weight=[2, 1, 1], feature_names=names, categories=categories
    )
    case = worst_case(problem, [-1, 0, 2, 1], 0.5, "misclassification")
    lines = case.level_changes().sort_values(["row", "variable"])
    assert list(zip(lines.index, lines.before, lines.after, lines.feature_after, strict=True)) == [
        (0, "two years", "month", 0),
        (0, "student", "not student", 3),
        (1, "month", "two years", 2),
        (2, "no level", "month", 0),
    ]
    assert case.to_frame().loc[0, [*names, "action"]].tolist() == [1, 0, 0, -0.5, "change"]
    assert case.describe() == (
        "To raise the weighted error rate to 100%, the adversary changes up to 2 categories in 3 rows "
        "(100% of the weighted data)."
    )
    assert len(json.loads(json.dumps(case.to_dict(), allow_nan=False))["level_changes"]) == 4


def test_a_rate_at_which_the_curve_ends_is_reached():
    y = np.repeat([1, -1], 10)  # ten times 0.05 is less than 0.5 in floats
    curve = RiskCurve(Problem(y[:, None], y, kappa={-1: INF, 1: 1}, costs=[INF]), [1])
    assert curve.radius_for([0.5, 0.51]) == pytest.approx([0.5, INF])


def test_printed_bounds_are_rounded_to_their_safe_side():
    problem = Problem([[0.1], [-1.2341]], [1, 0], 1, INF)
    assert worst_case(problem, [1], loss="misclassification").describe().endswith("by at most 1.24.")
    assert ">0.166666<" in RiskCurve(Problem([[1 / 3], [-1]], [1, 0]), [1])._repr_html_()


def test_a_feature_that_moves_for_nothing_is_named():
    with pytest.raises(InputError, match="'x1', which can be moved at a cost of 0"):
        RiskCurve(Problem(np.eye(2), [0, 1], costs=[1, 0]), [1, 1])

"""The cheapest way to close a gap in a score by changing categories and moving numbers.

Each variable closes its own part of a row's gap at a fixed cost, and a move closes the rest at ``slope`` per
unit of cost. That is a covering knapsack, which is solved by branch and bound for many rows at once.
"""

from __future__ import annotations

import numpy as np

from .arrays import Indices, Mask, Matrix, Vector

# The most sets of changes that stay open for one row. It bounds time and memory, as the problem is NP-hard.
# A row that needs more gets a lower bound and a feasible cost, which may differ.
WIDEST_SEARCH = 64


def move_costs(gaps: Vector, slope: float) -> Vector:
    """What it costs to close gaps by moving numbers alone; inf where nothing can."""
    with np.errstate(divide="ignore", over="ignore"):
        return np.divide(gaps, slope, out=np.zeros_like(gaps), where=gaps > 0)


def cheapest_cover(gaps: Vector, drops: Matrix, costs: Vector, slope: float) -> tuple[Vector, Vector, Mask]:
    """For each row, a lower bound on the cost, the lowest cost found, and the variables that it changes.

    Args:
        drops: How much of each row's (lines) gap each variable (columns) can close.
        costs: Of changing each variable.
    """
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        # A change is of no use if a move does as much for less, or closes the whole gap for less.
        drops = np.where((drops / costs > slope) & (costs < move_costs(gaps, slope)[:, None]), drops, 0.0)
        changed = drops > 0
        upper = changed @ np.where(costs < np.inf, costs, 0.0) + move_costs(gaps - drops.sum(axis=1), slope)
        lower = upper.copy()
        if len(rows := np.flatnonzero(drops.sum(axis=1) > gaps.clip(0))):  # the others need every change
            lower[rows], upper[rows], changed[rows] = _search(gaps[rows], drops[rows], costs, slope)
    return lower, upper, changed


def _greedy(gaps: Vector, drops: Matrix, costs: Vector, slope: float) -> tuple[Vector, Vector, Mask]:
    """The relaxation's multiplier, in cost per drop, and the cost and changes of its rounded solution."""
    lines, prices = np.arange(len(gaps)), costs / drops
    order = np.argsort(prices, axis=1)
    short = np.cumsum(np.take_along_axis(drops, order, axis=1), axis=1) < gaps[:, None]
    last = order[lines, np.minimum(short.sum(axis=1), np.count_nonzero(drops, axis=1) - 1)]
    changed = np.zeros(drops.shape, dtype=bool)
    np.put_along_axis(changed, order, short, axis=1)
    changed &= drops > 0
    changed[lines, last] = False
    rest = gaps - np.einsum("ij,ij->i", drops, changed)
    endings = move_costs(rest, slope), costs[last] + move_costs(rest - drops[lines, last], slope)
    total = np.where(changed, costs, 0.0).sum(axis=1) + np.minimum(*endings)
    changed[lines, last] = endings[1] < endings[0]
    return prices[lines, last], total, changed


def _search(gaps: Vector, drops: Matrix, costs: Vector, slope: float) -> tuple[Vector, Vector, Mask]:
    """Decide on one variable at a time, the largest drop first. A node is one row's open set of changes."""
    multiplier, upper, changed = _greedy(gaps, drops, costs, slope)
    order = np.argsort(-drops, axis=1)[:, : np.count_nonzero(drops, axis=1).max()]
    drop = np.take_along_axis(drops, order, axis=1).T.copy()  # a line for each level of the search
    cost = np.where(drop > 0, costs[order.T], np.inf)
    cheapest = np.minimum.accumulate(cost[::-1])[::-1]
    savings = np.cumsum(np.maximum(multiplier * drop - cost, 0.0)[::-1], axis=0)[::-1]

    lower, row, rest, spent = np.full(len(gaps), np.inf), np.arange(len(gaps)), gaps, np.zeros(len(gaps))
    # A set that skips a variable need take no later one that costs as much, since that also drops less.
    skipped, taken = np.full(len(gaps), np.inf), np.zeros(drops.shape, dtype=bool)
    for level in range(len(drop)):
        # Two bounds on what is still to pay: k more changes cost at least k times the cheapest and drop at
        # most k times the largest; and the Lagrangian relaxation.
        least, largest = cheapest[level][row], drop[level][row]
        count = np.maximum(np.floor(rest / largest), 1.0)
        by_count = count * least + np.minimum(move_costs(rest - count * largest, slope), least)
        bound = spent + np.fmax(by_count, multiplier[row] * rest - savings[level][row])
        live = np.flatnonzero((bound < upper[row]) & (least < skipped) & (rest > 0))
        if not len(live):
            break
        if np.bincount(row[live]).max() > WIDEST_SEARCH:
            live, dropped = _most_promising(live, row, bound)
            np.minimum.at(lower, row[dropped], bound[dropped])
        price = cost[level][row[live]]
        takes = price < skipped[live]
        nodes, new = np.append(live, live[takes]), slice(len(live), None)
        row, rest, spent, skipped = row[nodes], rest[nodes], spent[nodes], skipped[nodes]
        taken = taken.take(nodes, axis=0)
        np.minimum(skipped[: len(live)], price, out=skipped[: len(live)])
        rest[new] -= largest[live[takes]]
        spent[new] += price[takes]
        taken[np.arange(len(live), len(nodes)), order[row[new], level]] = True

        total = spent[new] + move_costs(rest[new], slope)
        better = np.flatnonzero(total < upper[row[new]])
        owners = row[new][better]
        np.minimum.at(upper, owners, total[better])
        best = total[better] == upper[owners]
        changed[owners[best]] = taken[new][better[best]]
    return np.minimum(lower, upper), upper, changed


def _most_promising(nodes: Indices, row: Indices, bound: Vector) -> tuple[Indices, Indices]:
    """The ``WIDEST_SEARCH`` nodes of each row that have the lowest bounds, and the others."""
    crowded = np.bincount(row[nodes])[row[nodes]] > WIDEST_SEARCH
    ranked = nodes[crowded][np.lexsort((bound[nodes[crowded]], row[nodes[crowded]]))]
    kept = np.arange(len(ranked)) - np.searchsorted(row[ranked], row[ranked]) < WIDEST_SEARCH
    return np.append(nodes[~crowded], ranked[kept]), ranked[~kept]

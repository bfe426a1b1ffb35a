"""Which rows train and which validate, such that a weight of k acts as k copies of its row.

Rows are dealt to folds in *blocks*, which count as independent draws: a group, or a row with its copies.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Indices, Vector
from ..core.duplicates import distinct_rows
from ..core.problem import Problem
from ..support.errors import InputError
from .repeats import independent_draws
from .weights import class_positions

_MOST_COPIES = 2_000_000  # larger counts are dealt in bundles


class TooFewRowsError(InputError):
    """A class has too few rows or groups to be on the training side of every fold."""


@dataclass(frozen=True, eq=False)
class Fold:
    """The rows on each side of a split, with their weights there, and a factor on the radii fitted in it."""

    train: Indices
    train_weights: Vector
    test: Indices
    test_weights: Vector
    radius_factor: float = 1.0


def generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise InputError(f"The seed must be a whole number, at least 0, not {random_state!r}.") from None


@dataclass(frozen=True, eq=False)
class Blocks:
    """A sample cut into the blocks that count as independent draws.

    ``rows``, ``weights`` and ``block`` have an entry per piece of a row, and ``label`` one per block: the
    position of the class that it is dealt with.
    """

    rows: Indices
    weights: Vector
    block: Indices
    label: Indices

    @classmethod
    def of(cls, problem: Problem, weights: Vector, groups: Any = None, cautious: bool = False) -> Blocks:
        """Cut a sample whose ``weights`` are as the user gave them. Rows of one group form one block.

        ``cautious`` is as in ``independent_draws``.
        """
        rows = np.flatnonzero(weights)
        if groups is None:
            rows, pieces, block = _blocks_of_copies(problem, rows, weights[rows], cautious)
        else:
            pieces, block = weights[rows], _group_numbers(groups, problem.n_rows, rows)
        # A group with several labels is dealt with the rarest, which is the one that needs spreading.
        labels, count = class_positions(problem.y[rows]), problem.n_classes
        rarest_last = np.argsort(-np.bincount(labels, pieces, count), kind="stable")
        rank = np.zeros(block.max() + 1, dtype=np.intp)
        np.maximum.at(rank, block, np.argsort(rarest_last)[labels])
        return cls(rows, pieces, block, rarest_last[rank])

    def __len__(self) -> int:
        return len(self.label)

    @property
    def totals(self) -> Vector:
        return np.asarray(np.bincount(self.block, self.weights), dtype=np.float64)

    @property
    def noise(self) -> float:
        """The standard error of the differences between the class means, in standard deviations."""
        return math.sqrt(np.sum(1 / np.fmax(np.bincount(self.label, minlength=2), 1)))

    def rarer_count(self, y: Vector) -> int:
        """The number of blocks that hold the class that is in fewest of them."""
        labels = class_positions(y[self.rows])
        count = max(int(class_positions(y).max()) + 1, 2)
        return min(int(np.count_nonzero(np.bincount(self.block[labels == k]))) for k in range(count))

    def thinned(self, limit: int, rng: np.random.Generator) -> Blocks:
        """About ``limit`` blocks, reweighted to stand for all. A rare class and heavy blocks all stay."""
        if len(self) <= limit:
            return self
        totals, chance = self.totals, np.empty(len(self))
        counts = np.bincount(self.label)
        for done, label in enumerate(np.argsort(counts)):  # what a small class leaves goes to the others
            members, quota = self.label == label, min(limit // (len(counts) - done), counts[label])
            share = totals[members] / totals[members].sum()
            chance[members] = 1.0 if quota == counts[label] else np.minimum(quota * share, 1.0)
            limit -= quota
        kept = rng.random(len(self)) < chance
        pieces = kept[self.block]
        weights = (self.weights / chance[self.block])[pieces]
        return Blocks(self.rows[pieces], weights, (np.cumsum(kept) - 1)[self.block[pieces]], self.label[kept])

    def deal(self, n_folds: int, rng: np.random.Generator) -> list[Fold]:
        """Shuffle the blocks of each class, and deal them round the folds."""
        order = rng.permutation(len(self))
        order = order[np.argsort(self.label[order], kind="stable")]
        fold = (np.argsort(order) % n_folds)[self.block]
        return [Fold(*self._side(fold != k), *self._side(fold == k)) for k in range(n_folds)]

    def _side(self, pieces: NDArray[np.bool_]) -> tuple[Indices, Vector]:
        weights = np.asarray(np.bincount(self.rows[pieces], self.weights[pieces]), dtype=np.float64)
        rows = np.flatnonzero(weights)
        return rows, weights[rows]


def _blocks_of_copies(
    problem: Problem, rows: Indices, weights: Vector, cautious: bool
) -> tuple[Indices, Vector, Indices]:
    """The row, weight and block of each piece. Equal rows form as many blocks as they are worth draws."""
    number, distinct = distinct_rows(problem.X, problem.y, rows)
    are_counts = bool((weights == np.round(weights)).all())  # other weights leave their rows in one piece
    counts = np.bincount(number, weights if are_counts else np.ones(len(rows))).astype(np.float64)
    if counts.max() == 1:
        return rows, weights, number
    draws = independent_draws(problem, distinct, counts, cautious)
    if draws.max() == 1:
        return rows, weights, number
    order = np.lexsort((weights, number))  # a row's copies have its weight, and so come next to it
    rows, weights, number = rows[order], weights[order], number[order]
    if are_counts:
        units = np.where(draws[number] > 1, weights, 1.0)
        units = np.ceil(units * min(1.0, _MOST_COPIES / units.sum())).astype(np.intp)
        rows, weights, number = (np.repeat(values, units) for values in (rows, weights / units, number))
    sizes = np.bincount(number)
    blocks = np.minimum(draws, sizes).astype(np.intp)
    position = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[number]
    return rows, weights, (np.cumsum(blocks) - blocks)[number] + position * blocks[number] // sizes[number]


def _group_numbers(groups: Any, n_rows: int, rows: Indices) -> Indices:
    values = np.asarray(groups)
    if values.shape != (n_rows,):
        raise InputError(f"groups has shape {values.shape}, but there are {n_rows} rows.")
    with suppress(TypeError):
        if (values == values).all():  # NaN is not
            return np.unique(values[rows], return_inverse=True)[1]
    raise InputError("groups has missing values, or mixes text and numbers.")


def stratified(blocks: Blocks, y: Vector, n_folds: Any, rng: np.random.Generator) -> list[Fold]:
    """``n_folds`` folds that each hold every class, or fewer folds where the rarest class requires that."""
    if not isinstance(n_folds, Integral) or int(n_folds) < 2:
        raise InputError(f"cv must be at least 2 folds, or a scikit-learn splitter, not {n_folds!r}.")
    rarer = blocks.rarer_count(y)
    if rarer < 2:
        raise TooFewRowsError(
            "Cross-validation needs each class in at least 2 distinct rows or groups, but one class has "
            "only 1. Add rows of that class (in other groups, if any), or fix the radius and kappa."
        )
    return blocks.deal(min(int(n_folds), rarer), rng)


def from_splitter(cv: Any, X: Any, y: Any, weights: Vector, groups: Any) -> list[Fold]:
    """The folds of a scikit-learn splitter or of a list of (train, test) pairs, without weightless rows."""
    from sklearn.model_selection import check_cv

    def side(selected: Any) -> tuple[Indices, Vector]:
        rows = np.arange(len(weights))[selected]
        rows = rows[weights[rows] > 0]
        return rows, weights[rows]

    try:
        folds = [Fold(*side(train), *side(test)) for train, test in check_cv(cv).split(X, y, groups)]
    except (ValueError, IndexError) as error:
        raise InputError(f"cv cannot split these rows: {error}") from None
    folds = [fold for fold in folds if len(fold.test)]
    if not folds:
        raise InputError("cv gives no split with rows to validate on.")
    return folds

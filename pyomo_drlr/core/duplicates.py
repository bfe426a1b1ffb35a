"""Finding the rows of a sample that are copies of each other."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .arrays import Indices, Matrix, Vector, row_blocks
from .problem import Problem

_PROBE = 2000  # rows that are drawn to see whether copies abound


def _bits(values: Vector) -> NDArray[np.uint64]:
    bits = (values + 0.0).view(np.uint64)  # the sum turns -0.0 into 0.0
    return bits ^ (bits >> np.uint64(29)) ^ (bits >> np.uint64(52))


def distinct_rows(X: Matrix, y: Vector, rows: Indices) -> tuple[Indices, Indices]:
    """Number the distinct ``rows`` as they first appear. Return each row's number, and the first rows."""
    salt = np.random.default_rng(0).integers(2**64, size=X.shape[1], dtype=np.uint64) | np.uint64(1)
    if sp.issparse(X):
        hashes = sp.csr_array((_bits(X.data), X.indices, X.indptr), shape=X.shape) @ salt
    else:
        hashes = np.concatenate([_bits(X[block]) @ salt for block in row_blocks(*X.shape)])
    _, first, inverse = np.unique(
        (hashes + np.fmax(y, 0).astype(np.uint64))[rows], return_index=True, return_inverse=True
    )
    order = np.argsort(first)
    return np.argsort(order)[inverse], rows[first[order]]


def merged(problem: Problem, weights: Vector) -> Problem:
    """The same sample with each distinct row once, carrying the ``weights`` of all its copies.

    A solver stops anywhere within its tolerance, so only the same rows are sure to give the same fit.
    """
    number, first = distinct_rows(problem.X, problem.y, np.arange(problem.n_rows))
    return problem if len(first) == problem.n_rows else problem.take(first, np.bincount(number, weights))


def condensed(problem: Problem) -> tuple[Problem, Indices] | None:
    """The distinct rows of a tall, dense sample and each row's place among them, if copies abound."""
    X, y, count = problem.X, problem.y, problem.n_rows
    if problem.is_sparse or count < 10 * _PROBE:
        return None
    probe = np.random.default_rng(0).choice(count, _PROBE, replace=False)
    repeats = _PROBE - len(distinct_rows(X[probe], y[probe], np.arange(_PROBE))[1])
    if repeats < max(_PROBE**2 / count, 3):  # which is what three copies of each row would show
        return None
    number, first = distinct_rows(X, y, np.arange(count))
    if len(first) > count / 2:
        return None
    few = problem.take(first, np.bincount(number, problem.weights))
    # A proof for these rows must be one for the sample, so the hashes are not taken on trust.
    same = all(np.array_equal(few.X[number[block]], X[block]) for block in row_blocks(*X.shape))
    return (few, number) if same and np.array_equal(few.y[number], y) else None

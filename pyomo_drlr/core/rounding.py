"""Bounds on rounding errors, and matrix products that lose no digits to cancellation."""

from __future__ import annotations

import math

import numpy as np
import scipy.sparse as sp

from .arrays import Matrix, Vector, dense, row_blocks, stored_width, with_ones

UNIT = 2.0**-53  # the relative error of one operation
# The relative error of an entry of ``exact_product``: one rounding for each of at most 128 partial sums.
PRODUCT_ERROR = 130 * UNIT
_SUM_BLOCK = 2048


def sum_error(count: int) -> float:
    """The error of a sum of ``count`` products in any order, over the sum of their sizes (Higham's gamma).

    It has room for a few more operations on each term, and for the rounding of the bound itself.
    """
    return 1.01 * (count + 8) * UNIT


def weighted_sum(weights: Vector, values: Matrix) -> tuple[Matrix, float]:
    """``weights @ values``, and a bound on its error as a share of ``abs(weights) @ abs(values)``.

    Long dense sums are taken in blocks, so that the bound grows far more slowly than their length.
    """
    count = weights.shape[-1]
    if count <= 2 * _SUM_BLOCK or not isinstance(values, np.ndarray):
        return weights @ values, sum_error(count)
    blocks = [slice(start, start + _SUM_BLOCK) for start in range(0, count, _SUM_BLOCK)]
    return sum(weights[..., rows] @ values[rows] for rows in blocks), sum_error(_SUM_BLOCK + len(blocks))


def exact_product(left: Matrix, right: Matrix) -> Matrix:
    """``left @ right``, with each entry right to ``PRODUCT_ERROR`` of its own size. A 0 is exactly 0.

    Both factors are cut into slices of so few binary digits that BLAS multiplies them without rounding
    (Ozaki, Ogita, Oishi and Rump 2012). ``left`` may be sparse.
    """
    digits = (47 - math.ceil(math.log2(max(left.shape[1], 2)))) // 2  # leaves room to add 64 such products
    right_slices = _slices(right, digits)
    result = np.zeros((left.shape[0], *right.shape[1:]))
    for rows in row_blocks(left.shape[0], max(stored_width(left), result[:1].size)):
        levels: dict[int, Matrix] = {}
        for i, left_slice in _slices(left[rows], digits).items():
            for j, right_slice in right_slices.items():
                levels[i + j] = levels.get(i + j, 0.0) + dense(left_slice @ right_slice)
        # From the leading digits down, a sum is rounded only once it is far larger than all that follows.
        for level in sorted(levels):
            result[rows] += levels[level]
    return result


def exact_scores(matrix: Matrix, coef: Vector, intercept: Matrix) -> Vector:
    """``matrix @ coef + intercept``, as accurate as ``exact_product``."""
    blocks, both = (
        row_blocks(matrix.shape[0], stored_width(matrix)),
        np.concatenate([coef, [intercept + 0 * coef[0]]]),
    )
    return np.concatenate([exact_product(with_ones(matrix[rows]), both) for rows in blocks])


def _slices(matrix: Matrix, digits: int) -> dict[int, Matrix]:
    """Matrices that add up to this one. Slice k holds the k-th group of ``digits`` binary digits."""
    sparse = sp.issparse(matrix)
    rest = np.array(matrix.data if sparse else matrix, dtype=np.float64)
    top = math.frexp(float(np.abs(rest).max(initial=0.0)))[1]
    slices = {}
    while largest := float(np.abs(rest).max(initial=0.0)):
        if not math.isfinite(largest):
            raise OverflowError("A factor of an exact product is not finite.")
        level = (top - math.frexp(largest)[1]) // digits
        exponent = top - (level + 1) * digits
        part = np.ldexp(np.trunc(np.ldexp(rest, -exponent)), exponent)
        rest -= part
        slices[level] = sp.csr_array((part, matrix.indices, matrix.indptr), matrix.shape) if sparse else part
    return slices

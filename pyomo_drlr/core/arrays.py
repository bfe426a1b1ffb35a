"""The names of the array types, and the one way to cut rows into blocks."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any  # a float64 ndarray or a scipy.sparse.csr_array

BLOCK_CELLS = 1 << 17  # a temporary copy of this many numbers stays in the processor's cache


def least(values: Vector) -> float:
    """The same as ``values.min()``, and several times faster on the short arrays of a small fit."""
    return float(values.item(values.argmin()))


def total(lines: Matrix) -> Vector:
    """The sum of an array's lines, of which there are usually one or two."""
    return lines[0] if len(lines) == 1 else lines[0] + lines[1] if len(lines) == 2 else lines.sum(axis=0)


def dense(matrix: Matrix) -> Matrix:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def with_ones(matrix: Matrix) -> Matrix:
    """The matrix and a last column of ones, for the intercept."""
    ones = np.ones((matrix.shape[0], 1))
    return sp.hstack([matrix, ones], format="csr") if sp.issparse(matrix) else np.hstack([matrix, ones])


def row_blocks(count: int, width: int, fewest: int = 1) -> list[slice]:
    """Slices that cover ``count`` rows of ``width`` numbers, each small enough to copy."""
    step = max(BLOCK_CELLS // max(width, 1), fewest)
    return [slice(start, start + step) for start in range(0, max(count, 1), step)]


def stored_width(matrix: Matrix) -> int:
    """How many numbers a row of this matrix stores, on average."""
    return int(matrix.shape[1] if isinstance(matrix, np.ndarray) else matrix.nnz // matrix.shape[0] + 1)

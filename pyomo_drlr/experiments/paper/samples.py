"""The data sets of Table 1 and Experiment 3, and how a trial splits them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.problem import Problem
from ...support.errors import InputError
from ...support.files import StrPath
from ..datasets.bundled import load_ionosphere
from ..datasets.mnist import load_mnist_pair
from ..datasets.uci import load_thoracic, load_wdbc

TRAINING_SHARE = 0.6
MNIST_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows to draw training sets from. Without a ``test`` set of its own, a trial tests on the rows left."""

    name: str
    pool: Problem
    training_rows: int
    test: Problem | None = None

    def split(self, rng: np.random.Generator) -> tuple[Problem, Problem]:
        train, rest = np.split(rng.permutation(self.pool.n_rows), [self.training_rows])
        return self.pool.take(train), self.test or self.pool.take(rest)


def load(
    name: str, data_dir: StrPath | None, kappa: float = 1.0, norm: float = 1, fit_intercept: bool = True
) -> Sample:
    """One of the data sets of ``published.TABLE1``, with DRLR's kappa and norm, by default the paper's."""

    def problem(X: Any, y: Any) -> Problem:
        return Problem(X, y, kappa=kappa, norm=norm, fit_intercept=fit_intercept)

    if name.startswith("mnist"):
        digits = int(name[-3]), int(name[-1])
        pool = problem(*load_mnist_pair(digits, data_dir, "train"))
        test = problem(*load_mnist_pair(digits, data_dir, "test"))
        if pool.n_rows < MNIST_ROWS or pool.n_features != test.n_features:
            raise InputError(
                f"MNIST needs at least {MNIST_ROWS} training images of the two digits, as large as the "
                f"test images, but they are {pool.X.shape} and {test.X.shape}."
            )
        return Sample(name, pool, MNIST_ROWS, test)
    X, y = (
        load_thoracic(data_dir)
        if name == "thoracic"
        else (load_ionosphere if name == "ionosphere" else load_wdbc)()
    )
    return Sample(name, problem(X, y), round(TRAINING_SHARE * len(y)))

"""The data sets of Table 1 and Experiment 3, and how a trial splits them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.preprocessing import StandardScaler

from ...core.problem import Problem
from ...support.errors import InputError
from ...support.files import StrPath
from ..datasets.bundled import load_ionosphere
from ..datasets.mnist import load_mnist_pair
from ..datasets.uci import load_thoracic, load_wdbc

TRAINING_SHARE = 0.6
MNIST_ROWS = 1000


def standardise(train: Problem, test: Problem) -> tuple[Problem, Problem]:
    """Both parts, centred and scaled by the means and standard deviations of the training rows."""
    transform = StandardScaler().fit(train.X).transform
    return train.with_sample(transform(train.X), train.labels), test.with_sample(
        transform(test.X), test.labels
    )


@dataclass(frozen=True, eq=False)
class RealData:
    """Rows to draw training sets from. Without a ``test`` set of its own, a trial tests on the rows left."""

    name: str
    pool: Problem
    training_rows: int
    test: Problem | None = None
    scale: str = "none"

    def split(self, rng: np.random.Generator) -> tuple[Problem, Problem]:
        """One trial's training and test rows. The scaling has no effect on which rows are drawn."""
        train, rest = np.split(rng.permutation(self.pool.n_rows), [self.training_rows])
        parts = self.pool.take(train), self.test or self.pool.take(rest)
        return standardise(*parts) if self.scale == "standard" else parts


def load(
    name: str,
    data_dir: StrPath | None,
    kappa: float = 1.0,
    norm: float = 1,
    fit_intercept: bool = True,
    scale: str = "none",
) -> RealData:
    """One of the data sets of ``published.TABLE1``, with DRLR's kappa and norm, by default the paper's."""
    problem = partial(Problem, kappa=kappa, norm=norm, fit_intercept=fit_intercept)
    if name.startswith("mnist"):
        digits = int(name[-3]), int(name[-1])
        pool = problem(*load_mnist_pair(digits, data_dir, "train"))
        test = pool.with_sample(*load_mnist_pair(digits, data_dir, "test"))
        if pool.n_rows < MNIST_ROWS or pool.n_features != test.n_features:
            raise InputError(
                f"MNIST needs at least {MNIST_ROWS} training images of the two digits, as large as the "
                f"test images, but they are {pool.X.shape} and {test.X.shape}."
            )
        return RealData(name, pool, MNIST_ROWS, test, scale)
    if name == "thoracic":
        pool = problem(*load_thoracic(data_dir))
    else:
        pool = problem(*(load_ionosphere() if name == "ionosphere" else load_wdbc()))
    return RealData(name, pool, round(TRAINING_SHARE * pool.n_rows), scale=scale)

"""Test log-loss at a new site or in a later period: the adapted fit beside ridge and the usual remedies."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from ...core.arrays import Indices, Matrix, Vector, dense
from ...core.loss import log_loss
from ...learning.estimators import DRLogisticRegressionCV
from ...support import parallel
from ...support.errors import InputError
from ...support.files import StrPath
from ...support.wording import listed, quoted
from ...tables.encoding.transformer import TableEncoder
from ...tables.reading.dispatch import read_table
from .baseline import fit_baseline

MOST_TEST_ROWS = 2000
TIME_SUFFIXES = ("_time", "_drift")  # of the names of files whose domains follow each other in time
FOLDS = 5
PENALTIES = 17  # two per decade, from 1e-4 to 1e4
LARGEST_WEIGHT = 10  # times the mean; importance weights are usually clipped, or a few rows decide the fit
NEW_ROW_COUNTS = (30, 300)
_RIDGE: dict[str, Any] = {"solver": "newton-cholesky", "max_iter": 200}


@dataclass(frozen=True, eq=False)
class Domains:
    """A table's features, its labels as -1 and +1, and the rows of each site or period.

    If they are ``ordered`` in time, a domain is predicted from the earlier ones only.
    """

    X: pd.DataFrame
    y: Vector
    rows: list[Indices]
    ordered: bool

    @classmethod
    def of(cls, name: str, table: pd.DataFrame, ordered: bool) -> Domains:
        """From a table with the columns ``domain`` and ``label``. Domains keep the order of the rows."""
        if not {"domain", "label"} <= set(table.columns):
            raise InputError(f"{quoted(name)} needs the columns 'domain' and 'label'.")
        (domains, names), (labels, classes) = (pd.factorize(table[of]) for of in ("domain", "label"))
        if len(names) < 2 or len(classes) != 2 or min(domains.min(), labels.min()) < 0:
            raise InputError(f"{quoted(name)} needs two labels, at least two domains, and no gaps in either.")
        rows = [np.flatnonzero(domains == domain) for domain in range(len(names))]
        return cls(table.drop(columns=["domain", "label"]), 2.0 * labels - 1, rows, ordered)

    def split(self, new: int, size: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
        """At most ``size`` shuffled training rows, with equal room for each domain, and the test rows."""
        known = self.rows[:new] + ([] if self.ordered else self.rows[new + 1 :])
        training = np.concatenate([rng.permutation(rows)[: size // len(known)] for rows in known])
        return rng.permutation(training), rng.permutation(self.rows[new])[:MOST_TEST_ROWS]

    def encoded(self, training: Indices, *others: Indices) -> list[Matrix]:
        if min((self.y[training] == sign).sum() for sign in (-1, 1)) < FOLDS:
            raise InputError(f"A draw of {len(training)} training rows has under {FOLDS} of one class.")
        encoding = TableEncoder().fit(self.X.iloc[training]).encoding_
        return [dense(encoding.transform(self.X.iloc[rows])) for rows in (training, *others)]


def read_domains(paths: Sequence[StrPath]) -> dict[str, Domains]:
    """The tables in these files, and the CSV files in these folders, by name."""
    tables = {}
    for path in map(Path, paths):
        for file in sorted(path.glob("*.csv*")) if path.is_dir() else [path]:
            name = file.name.partition(".")[0]
            table = Domains.of(str(file), read_table(file).frame, name.endswith(TIME_SUFFIXES))
            tables[str(file) if name in tables else name] = table
    if not tables:
        raise InputError(f"There is no CSV file in {listed([str(path) for path in paths])}.")
    return tables


def importance_weights(X: Matrix, X_new: Matrix) -> Vector:
    """Each training row's odds of being new, by a logistic regression that tells the two samples apart."""
    is_new = np.arange(len(X) + len(X_new)) >= len(X)
    log_odds = LogisticRegression(**_RIDGE).fit(np.vstack([X, X_new]), is_new).decision_function(X)
    odds = np.exp(log_odds - log_odds.max())
    weights: Vector = np.minimum(odds, LARGEST_WEIGHT * odds.mean())
    return weights / weights.mean()


def _ridge_scores(X: Matrix, y: Vector, X_new: Matrix) -> dict[str, Vector]:
    tuned = fit_baseline(X, y, Cs=PENALTIES, cv=FOLDS, **_RIDGE)

    def refitted(factor: float, weights: Vector | None = None) -> Any:
        model = LogisticRegression(C=np.ravel(tuned.C_)[0] / factor, **_RIDGE)
        return model.fit(X, y, weights).decision_function(X_new)

    return {
        "ridge": tuned.decision_function(X_new),
        "ridge x 2": refitted(2),
        "ridge x 5": refitted(5),
        "weighted": refitted(1, importance_weights(X, X_new)),
        "recentred": tuned.decision_function(X_new - X_new.mean(axis=0) + X.mean(axis=0)),
    }


def _robust_scores(X: Matrix, y: Vector, X_test: Matrix, adapt_to: Matrix = None) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Extreme cells")
        return DRLogisticRegressionCV().fit(X, y, adapt_to=adapt_to).decision_function(X_test)


def _shifted(seed: int, task: tuple[str, Domains, int, int, int]) -> dict[str, Any]:
    name, table, new, size, draw = task
    training, test = table.split(new, size, np.random.default_rng([seed, new, size, draw]))
    (X, X_new), y = table.encoded(training, test), table.y[training]
    scores = _ridge_scores(X, y, X_new)
    scores |= {"default": _robust_scores(X, y, X_new), "adapted": _robust_scores(X, y, X_new, X_new)}
    losses = {model: log_loss(table.y[test] * score).mean() for model, score in scores.items()}
    return {"table": name, "draw": draw} | losses


def _unshifted(seed: int, task: tuple[str, Domains, int, int]) -> dict[str, Any]:
    """The same with the domains mixed, so that all rows come from one source."""
    name, table, size, draw = task
    rows = np.random.default_rng([seed, draw]).permutation(len(table.y))
    training, rest = np.split(rows, [min(size, len(rows) // 2)])
    test, y = rest[:MOST_TEST_ROWS], table.y[training]
    X, X_test = table.encoded(training, test)
    batches = {"default": None} | {f"{count} new rows": X_test[:count] for count in NEW_ROW_COUNTS}
    return {"table": name} | {
        model: log_loss(table.y[test] * _robust_scores(X, y, X_test, batch)).mean()
        for model, batch in batches.items()
    }


def _changes(losses: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """The change of each table's mean loss from the baseline's, in percent."""
    means = losses.groupby("table", sort=False).mean()
    return 100 * means.drop(columns=baseline).div(means[baseline], axis=0) - 100


def study(
    tables: Mapping[str, Domains], sizes: Sequence[int], draws: int, seed: int, n_jobs: int | None
) -> Iterator[pd.DataFrame]:
    """Yield the changes from ridge, by table and in all, and then what adapting costs without a shift."""
    tasks = [
        (name, table, new, size, draw)
        for name, table in tables.items()
        for new in range(table.ordered, len(table.rows))
        for size in sizes
        for draw in range(draws)
    ]
    losses = pd.DataFrame(parallel.run(partial(_shifted, seed), tasks, n_jobs, "New domains"))
    by_draw = pd.DataFrame(
        [_changes(of.drop(columns="draw"), "ridge").mean() for _, of in losses.groupby("draw")]
    )
    losses = losses.drop(columns="draw")
    changes = _changes(losses, "ridge").assign(adapted_vs_default=_changes(losses, "default")["adapted"])
    yield losses.groupby("table", sort=False)[["ridge"]].mean().join(changes)
    summary = {
        "mean": changes.mean(),
        "error": by_draw.sem(),
        "median": changes.median(),
        "worst": changes.max(),
    }
    yield pd.DataFrame(summary).loc[by_draw.columns].rename_axis("model")

    mixed = [(name, table, min(sizes), draw) for name, table in tables.items() for draw in range(draws)]
    yield _changes(
        pd.DataFrame(parallel.run(partial(_unshifted, seed), mixed, n_jobs, "One source")), "default"
    )

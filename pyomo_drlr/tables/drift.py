"""How far the columns of a table have moved from the training rows, or from a saved profile of them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.ball import Ball
from ..core.metric import vector_norm
from ..learning.drift import Columns, Movement, least_distances, movement
from ..support.errors import InputError
from .columns.values import checked_ends, chosen
from .encoding.mapping import Encoding, Levels, is_sparse
from .encoding.profile import Profile
from .reading.table import as_frame
from .reading.text import Floats, Text

# Adapting is advised if the overshoots change the log-odds by this much. docs/drift.md has the evidence.
WORTHWHILE = 0.2
_ADVICE_ROWS = 5000  # enough to advise on, so that the advice adds little to the time of a large prediction
_RARE_ROWS = 5  # the encoder pools the levels that have fewer


@dataclass(frozen=True, eq=False)
class Reference:
    """The training rows, as far as a comparison with new rows needs them.

    Attributes:
        rows: How many there were.
        numbers: The number columns themselves, if they are at hand. Otherwise the profile's quantiles serve.
    """

    encoding: Encoding
    profile: Profile
    rows: int
    numbers: Columns | None = None

    @classmethod
    def of(cls, X: Any, encoding: Encoding) -> Reference:
        X = encoding.select(X)
        return cls(encoding, Profile.of(X, encoding), X.shape[0], Columns.of(_numbers(X, encoding)))

    @property
    def _quantiles(self) -> Columns:
        values = self.profile.quantiles.T
        present = self.rows * (1 - self.profile.gaps)
        return Columns(values, np.ones(len(values)), present, 0.5 / len(values))

    def _levels(self, name: str, column: pd.Series) -> tuple[list[str], Columns, Columns]:
        """A category's levels, and their old and new shares among the cells present."""
        levels = self.encoding.levels[name]
        text, kept = Text.of(column, known=levels.kept + levels.pooled), len(levels.kept)
        places = np.array(levels.group_of(text.values)[0][:-1], dtype=np.intp) - levels.missing
        new = np.bincount(np.where(places < 0, kept, places), text.counts, kept + 1)
        old = np.append(self.profile.shares[name][levels.missing :], 0.0)[: kept + 1] * self.rows
        # Levels were pooled for being rare in these very rows, so their share is too small: by Good and
        # Turing's estimate, by that of the rarest levels that were kept.
        bias = np.append(np.zeros(kept), old[:kept] @ (old[:kept] < _RARE_ROWS + 0.5) / max(old.sum(), 1))
        old_shares, new_shares = (Columns.of_shares(of / max(of.sum(), 1), of.sum()) for of in (old, new))
        return [*levels.kept, "(other)"], replace(old_shares, resolution=bias), new_shares

    def drift(self, X_new: Any) -> pd.DataFrame:
        """The table that ``drift`` describes."""
        encoding, X = self.encoding, self.encoding.select(X_new)
        if not X.shape[0]:
            raise InputError("There are no new rows to compare.")
        count, numeric = len(encoding.columns), encoding.numeric
        tests = 2 * count + sum(len(levels.kept) for levels in encoding.levels.values())
        found, gaps = np.zeros((len(Movement._fields), count)), np.zeros((2, count))
        means, level = np.zeros((2, count)), np.full(count, "", dtype=object)

        sides = self.numbers or self._quantiles, Columns.of(_numbers(X, encoding))
        found[:, numeric] = movement(*sides, tests)
        means[0, numeric], (means[1, numeric], gaps[1, numeric]) = sides[0].means()[0], sides[1].means()
        gaps[0, numeric] = self.profile.gaps
        for at, column in chosen(X, ~numeric) if encoding.levels else ():
            labels, old, new = self._levels(encoding.columns[at], column)
            each = movement(old, new, tests)
            furthest = np.lexsort((new.weights[1], each.distance.round(9), each.drift > 0))[-1]
            found[:, at], level[at] = np.array(each)[:, furthest], labels[furthest]
            means[:, at] = old.weights[1, furthest], new.weights[1, furthest]
            gaps[:, at] = 1 - old.rows / self.rows, 1 - new.rows / X.shape[0]
        gaps = gaps.round(12).clip(0, 1)
        means[gaps == 1] = np.nan

        values = Movement(*found)
        holes = movement(Columns.of_shares(gaps[0], self.rows), Columns.of_shares(gaps[1], X.shape[0]), tests)
        kinds = np.where(values.drift > 0, np.where(numeric, "values", "levels"), "")
        table = {
            "drifted": (values.drift > 0) | (holes.drift > 0),
            "change": np.strings.lstrip(kinds + np.where(holes.drift > 0, ", gaps", ""), ", "),
            "distance": values.distance,
            "sampling": values.sampling,
            "distance_sd": values.in_spreads(values.distance),
            "sampling_sd": values.in_spreads(values.sampling),
            "level": level,
            "mean": means[0],
            "new_mean": means[1],
            "gaps": gaps[0],
            "new_gaps": gaps[1],
        }
        size = np.maximum(table["distance_sd"], holes.in_spreads(holes.distance) * (holes.drift > 0))
        frame = pd.DataFrame(table, index=pd.Index(encoding.columns, name="column"))
        return frame.iloc[np.lexsort((-size, ~table["drifted"]))]

    def _features(self) -> Columns:
        """The distribution of each encoded feature, by the profile. The last value is that of a gap."""
        encoding, profile, quantiles = self.encoding, self.profile, self._quantiles
        at, count = encoding.number_features, len(quantiles.values)
        values, masses = np.zeros((2, count + 2, len(encoding.scale)))
        values[:count, at], masses[:count, at] = quantiles.values, (1 - profile.gaps) / count
        masses[-1, at], resolution = profile.gaps, np.zeros(len(encoding.scale))
        resolution[at] = quantiles.resolution
        for name, span in encoding.one_hot_blocks.items():
            if name in encoding.levels:
                shares = profile.shares[name]
            else:
                gap = profile.gaps[encoding.number_columns.get_loc(name)]
                shares = np.array([1 - gap, gap])
            on = shares[-len(span) :]
            values[1, span], masses[0, span], masses[1, span] = 1.0, shares.sum() - on, on
            masses[-1, span] = max(round(1 - shares.sum(), 14), 0)
        values[-1] = encoding.fill
        return Columns((values - encoding.center) / encoding.scale, masses, self.rows, resolution)

    def worth_adapting(self, X_new: Any, coef: Floats) -> list[str]:
        """The columns that make adapting these coefficients worthwhile, the weightiest first, if any do."""
        X = self.encoding.select(X_new)
        if not X.shape[0]:
            return []
        some = np.random.default_rng(0).permutation(X.shape[0])[:_ADVICE_ROWS]
        rows = self.encoding.transform(X.tocsr()[some] if is_sparse(X) else X.iloc[some])
        moved = movement(self._features(), Columns.of(rows))
        effects = np.abs(coef) * moved.overshoot * (moved.drift > 0)
        if vector_norm(effects, 2) < WORTHWHILE:
            return []
        by_column = np.maximum.reduceat(effects, [span[0] for span in self.encoding.spans.values()])
        order = np.argsort(-by_column, kind="stable")
        return [self.encoding.columns[at] for at in order if by_column[at] >= by_column.max() / 4]

    def least_distance(self, X_new: Any, ball: Ball) -> float:
        """A lower bound on the distance, in the ball's units, from the training rows, each counted once.

        It says nothing of a ball around weighted rows.
        """
        from ..learning.adaptation import least_cost

        rows = self.encoding.transform(X_new)
        return least_cost(ball, least_distances(self._features(), Columns.of(rows))) if rows.shape[0] else 0.0


def _numbers(X: Any, encoding: Encoding) -> Any:
    if is_sparse(X):
        if np.isinf(X.tocsr().data).any():
            raise InputError("The sparse matrix holds an infinite value. Correct it.")
        return X
    block = encoding.numbers(X)
    checked_ends(block, X.iloc[:, encoding.numeric])
    return block


def _with_constant_columns(encoding: Encoding, X: Any) -> Encoding:
    """No fit needs an empty or constant column, but it can drift. The result serves to read columns only."""
    if is_sparse(X):
        return encoding
    left_out = chosen(X, ~X.columns.map(str).isin(encoding.columns))
    texts = {str(column.name): Text.of(column) for _, column in left_out}
    levels = {name: Levels(tuple(text.values)) for name, text in texts.items() if len(text.values) < 2}
    return replace(encoding, columns=(*encoding.columns, *levels), levels={**encoding.levels, **levels})


def drift(X: Any, X_new: Any) -> pd.DataFrame:
    """How far each column has moved from the rows ``X`` to the rows ``X_new``. No labels are needed.

    Args:
        X, X_new: Data frames, whose columns are matched by name and may hold text and gaps, or arrays, or
            sparse matrices. Ids, dates and free text are left out.

    Returns:
        One row for each column. Those that ``drifted`` beyond what sampling explains come first, and then the
        furthest moved. ``change`` says whether the values, the levels or the gaps did. ``distance`` is the
        Wasserstein distance, and ``sampling`` what two samples from one source would give, in the column's
        units and, with ``_sd``, in standard deviations of ``X``. For a category, these and the two means
        describe the share of the ``level`` that moved most. ``gaps`` are shares of missing cells.
    """
    from .encoding.transformer import TableEncoder

    X, X_new = as_frame(X), as_frame(X_new)
    encoding = TableEncoder(limits={}).fit(X).encoding_
    if not (isinstance(X, pd.DataFrame) and isinstance(X_new, pd.DataFrame)):  # then columns go by position
        if np.shape(X_new)[1:] != np.shape(X)[1:]:
            raise InputError(f"X_new has shape {np.shape(X_new)}, but X has {np.shape(X)[1]} columns.")
        names = X.columns if isinstance(X, pd.DataFrame) else [f"x{j}" for j in range(np.shape(X)[1])]
        X, X_new = (of if is_sparse(of) else pd.DataFrame(of).set_axis(names, axis=1) for of in (X, X_new))
    return Reference.of(X, _with_constant_columns(encoding, X)).drift(X_new)

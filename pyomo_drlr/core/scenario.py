"""A worst-case distribution as arrays and data frames. It is held as the changes to the sample."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from ..support.display import LISTED, Displayed, html_attributes, html_paragraph, html_table
from ..support.errors import InputError
from ..support.wording import UP, counted, number, percent, quoted
from .arrays import Indices, Mask, Matrix, Vector, dense, row_blocks
from .decision import Decision
from .levels import change_costs, level_table, with_worst_levels
from .problem import Problem

if TYPE_CHECKING:
    import pandas as pd

Target: TypeAlias = Literal["log_loss", "hinge", "misclassification"]

ACTIONS = ["none", "flip", "move", "flip and move"]
ACTIONS += ["change", "flip and change", "change and move", "flip, change and move"]
_NOUNS = {"log_loss": "mean log-loss", "hinge": "mean hinge loss", "misclassification": "expected cost"}


@dataclass(frozen=True, eq=False)
class Units:
    """The way back from a problem's features to the file's own values: ``feature * scale + offset``."""

    scale: Vector
    offset: Vector

    @classmethod
    def of(cls, encoder: Any, n_features: int) -> Units:
        """The units of a ``TableEncoder``, an ``Encoding`` or a scaler. None keeps the problem's own."""
        if encoder is None:
            return cls(np.ones(n_features), np.zeros(n_features))
        far = 2.0**30  # the slope of a long step loses no digits to a large offset
        probes = np.array([np.zeros(n_features), np.full(n_features, far), np.linspace(-3, 7, n_features)])
        try:
            encoder = getattr(encoder, "encoding_", encoder)
            decode = getattr(encoder, "decode", None) or encoder.inverse_transform
            offset, end, check = np.asarray(decode(probes.copy()), dtype=np.float64)
            scale = (end - offset) / far
            if np.allclose(probes[2] * scale + offset, check, rtol=1e-9, atol=1e-6 * np.abs(scale)):
                return cls(scale, offset)
        except (AttributeError, TypeError, ValueError):
            pass
        raise InputError(
            f"encoder must be a fitted TableEncoder, or a scaler that shifts and scales each of the "
            f"{n_features} features. This {type(encoder).__name__} is neither."
        )


@dataclass(frozen=True, eq=False, repr=False)
class WorstCase(Displayed):
    """A weighted sample inside the ball: the points ``X``, their labels ``y`` and their ``weights``.

    Point i comes from row i of the problem. If only a part of some row's weight is attacked, that part is one
    more point, at the end.

    Attributes:
        loss: What the adversary maximised: "log_loss", "hinge" or "misclassification".
        decision: The threshold and the costs by which errors are counted.
        value: That loss's mean under this distribution.
        supremum: Its least upper bound over the ball: the objective of (7), or R_max of (10a).
        rows: The row of the problem that each point comes from, counting from 0.
        flipped: Whether each point's label is flipped.
        changed: Whether each point (lines) has each category (columns) changed to its worst level.
        distances: How far each point's numeric features moved, as a cost.
        direction: The step of cost 1 that raises the score most. A point labelled positive moves against
            it, and a point labelled negative along it.
        margins_before, margins: The classifier's margin at each point, before and after the attack.
    """

    problem: Problem
    coef: Vector
    loss: Target
    decision: Decision
    value: float
    supremum: float
    rows: Indices
    weights: Vector
    flipped: Mask
    changed: Mask
    distances: Vector
    direction: Vector
    margins_before: Vector
    margins: Vector
    units: Units

    def __repr__(self) -> str:
        return (
            f"WorstCase({self.loss}={self.value:.6g}, shortfall={self.shortfall:.2g}, cost={self.cost:.6g}, "
            f"n_flipped={self.n_flipped}, n_moved={self.n_moved}"
            + (f", n_changed={self.n_changed})" if self.changed.size else ")")
        )

    @property
    def shortfall(self) -> float:
        """How much worse than this one any distribution in the ball can be."""
        return max(self.supremum - self.value, 0.0)

    @property
    def n_flipped(self) -> int:
        """The number of rows whose label is flipped, for all or a part of their weight."""
        return len(np.unique(self.rows[self.flipped]))

    @property
    def n_moved(self) -> int:
        return len(np.unique(self.rows[self.distances > 0]))

    @property
    def n_changed(self) -> int:
        """The number of rows in which some category changes level."""
        return len(np.unique(self.rows[self._is_changed]))

    @cached_property
    def _is_changed(self) -> Mask:
        return np.asarray(self.changed.any(axis=1))

    @cached_property
    def costs(self) -> Vector:
        """What each point takes of the radius: its weight times the cost of what is done to it."""
        changes = change_costs(self.changed, self.problem.ball.category_costs)
        return self.weights * (self.distances + self._flip_costs() + changes)

    def _flip_costs(self) -> Vector:
        return np.where(self.flipped, self.problem.ball.flip_costs(self.problem.y[self.rows]), 0.0)

    @property
    def cost(self) -> float:
        """The cost of carrying the sample to this distribution, which is at most the radius."""
        return float(self.costs.sum())

    @cached_property
    def attacked(self) -> Indices:
        """The points that are attacked, sorted by cost, highest first, and then by their new margin."""
        points = np.flatnonzero(self.flipped | (self.distances > 0) | self._is_changed)
        return points[np.lexsort((self.margins[points], -self.costs[points]))]

    def _signs(self, points: Any) -> Vector:
        """The points' labels, coded as the problem's ``y``."""
        signs = self.problem.y[self.rows[points]]
        return np.where(self.flipped[points], -signs, signs)

    def _features(self, points: Any) -> Matrix:
        X, signs = self.problem.X[self.rows[points]], self._signs(points)
        X = with_worst_levels(self.problem.ball.categories, self.coef, X, signs, self.changed[points])
        steps = -signs * self.distances[points]
        if self.problem.is_sparse:
            return X + sp.csr_array(steps[:, None]) @ sp.csr_array(self.direction[None, :])
        moved = np.flatnonzero(steps)
        for block in (moved[part] for part in row_blocks(len(moved), X.shape[1])):
            X[block] += steps[block, None] * self.direction
        return X

    @cached_property
    def X(self) -> Matrix:
        """The points, in the problem's units, and sparse if its rows are. They are built on first use."""
        return self._features(slice(None))

    @cached_property
    def y(self) -> NDArray[Any]:
        """The points' labels, as the problem was given them."""
        return self.problem.labels_of(self._signs(slice(None)))

    def trace(self, feature: int, points: Indices) -> tuple[Vector, Vector]:
        """One feature of some points in the file's own units, before and after the attack."""
        column = self.problem.X[self.rows[points], np.full(len(points), feature)]
        after = dense(self._features(points)[:, [feature]]).ravel()
        scale, offset = self.units.scale[feature], self.units.offset[feature]
        return column * scale + offset, after * scale + offset

    def _record(self, points: Any) -> pd.DataFrame:
        import pandas as pd

        actions = self.flipped[points] + 2 * (self.distances[points] > 0) + 4 * self._is_changed[points]
        columns = {
            "label": self.problem.labels_of(self._signs(points)),
            "weight": self.weights[points],
            "action": pd.Categorical.from_codes(actions, pd.Index(ACTIONS[: 8 if self.changed.size else 4])),
            "distance": self.distances[points],
            "cost": self.costs[points],
        }
        return pd.DataFrame(columns, index=pd.Index(self.rows[points], name="row"))

    def changes(self, limit: int | None = None) -> pd.DataFrame:
        """The first ``limit`` attacked points, or all, without their features. The index is the row."""
        points = self.attacked[:limit]
        frame = self._record(points)
        frame.insert(0, "label_before", self.problem.labels_of(self.problem.y[self.rows[points]]))
        return frame.assign(margin_before=self.margins_before[points], margin=self.margins[points])

    def level_changes(self, limit: int | None = None) -> pd.DataFrame:
        """A line for each category that changes in the first ``limit`` attacked points. The index is the row.

        ``variable`` is its position in the ball's categories. ``level_before`` and ``level_after`` count its
        columns, or are 0 and 1 for a single column, and -1 is no level. ``feature_before`` and
        ``feature_after`` are those columns' positions, and ``before`` and ``after`` name the levels.
        """
        import pandas as pd

        points = self.attacked[:limit]
        lines, variables = np.nonzero(self.changed[points])
        points, rows = points[lines], self.rows[points[lines]]
        table = level_table(self.problem, self.coef, rows, self._signs(points), variables)
        return pd.DataFrame({"point": points, "variable": variables} | table, pd.Index(rows, name="row"))

    def steps(self) -> pd.DataFrame:
        """The features along which points move, by their ``share`` of the change in the score.

        ``step`` is the change, in the file's own units, per unit of distance towards the positive class.
        """
        import pandas as pd

        direction, effects = self._step_and_effects()
        used = np.argsort(-effects, kind="stable")[: np.count_nonzero(direction)]
        names = self.problem.feature_names
        return pd.DataFrame(
            {"step": (direction * self.units.scale)[used], "share": effects[used] / effects.sum()},
            index=pd.Index([names[j] for j in used], name="feature"),
        )

    def _step_and_effects(self) -> tuple[Vector, Vector]:
        return self.direction, self.direction * self.coef

    @property
    def main_feature(self) -> int:
        """The position of the feature that comes first in ``steps()``."""
        return int(self._step_and_effects()[1].argmax())

    def to_frame(self, attacked_only: bool = False) -> pd.DataFrame:
        """The points in the file's own units, then their label, weight, action, distance and cost.

        The index is the row. Where a feature has one of those five names, ours gains an underscore.
        """
        import pandas as pd

        points = self.attacked if attacked_only else slice(None)
        X, record, names = self._features(points), self._record(points), list(self.problem.feature_names)
        if self.problem.is_sparse:
            columns = sp.csc_array(X * self.units.scale)
            values = {j: _sparse_column(columns, j, self.units.offset[j]) for j in range(len(names))}
            features = pd.DataFrame(values, copy=False).set_axis(record.index).set_axis(names, axis=1)
        else:
            X *= self.units.scale
            X += self.units.offset
            features = pd.DataFrame(X, record.index, names, copy=False)
        while taken := set(record.columns) & set(names):
            record = record.rename(columns={name: f"{name}_" for name in taken})
        return pd.concat([features, record], axis=1)

    def to_dict(self, limit: int | None = None) -> dict[str, Any]:
        """The attack as strict JSON values, with at most ``limit`` rows and features listed."""
        names = "loss", "value", "supremum", "shortfall", "cost", "n_flipped", "n_moved", "n_changed"
        steps = self.steps()[: limit if self.n_moved else 0]
        return {name: getattr(self, name) for name in names} | {
            "features": steps.reset_index().to_dict("records"),
            "rows": self.changes(limit).reset_index().to_dict("records"),
            "level_changes": self.level_changes(limit).reset_index().to_dict("records"),
        }

    def describe(self) -> str:
        """What the adversary does, and what that achieves."""
        weighted, deeds = "weighted " if np.ptp(self.problem.weights) > 0 else "", []

        def rows(count: int, points: Mask) -> str:
            share = percent(min(float(self.weights @ points), 1.0))
            return f"{counted(count, 'row')} ({share} of the {weighted}data)"

        if self.n_flipped:
            deeds.append(f"flips the label of {rows(self.n_flipped, self.flipped)}")
        if self.n_changed:
            most = int(self.changed.sum(axis=1).max())
            what = "one category" if most == 1 else f"up to {most} categories"
            deeds.append(f"changes {what} in {rows(self.n_changed, self._is_changed)}")
        if self.n_moved:
            furthest = float(self.distances.max())
            far = number(furthest) if self.n_moved == 1 else f"at most {number(furthest, rounding=UP)}"
            deeds.append(f"moves {rows(self.n_moved, self.distances > 0)} by {far}")
        name, value = _NOUNS[self.loss], number(self.value, 4)
        if self.loss == "misclassification" and self.decision.counts_errors:
            name, value = "error rate", percent(self.value)
        if not deeds:
            return f"The adversary can do nothing that raises the {weighted}{name} above {value}."
        actions = " and ".join(filter(None, [", ".join(deeds[:-1]), deeds[-1]]))
        return f"To raise the {weighted}{name} to {value}, the adversary {actions}."

    def describe_moves(self) -> str:
        """The features along which rows move, if any do."""
        if not self.n_moved:
            return ""
        steps = self.steps()
        if len(steps) == 1:
            return f"Rows move along {quoted(steps.index[0])} alone."
        leading = [f"{quoted(name)} ({percent(share)})" for name, share in steps["share"].iloc[:3].items()]
        return f"Rows move along {len(steps):,} features. Most effective: {', '.join(leading)}."

    def _html(self) -> str:
        changes = self.changes(LISTED).reset_index()
        rest = len(self.attacked) - len(changes)
        return (
            html_paragraph(self.describe(), self.describe_moves())
            + html_attributes(self, "value supremum shortfall cost")
            + (html_table(changes.itertuples(index=False), list(changes.columns)) if len(changes) else "")
            + html_paragraph(f"And {rest:,} more, in changes()." if rest else "")
        )


@dataclass(frozen=True, eq=False, repr=False)
class ClassWorstCase(WorstCase):
    """A worst case for K > 2 classes. A margin is the label's score less the highest of the other scores.

    Points move in several directions, so the ``step`` of ``steps()`` is the mean size of a feature's change.

    Attributes:
        labels: The position in ``classes`` of each point's label.
        pairs: The positions of two classes, for each line of ``direction``. That is the step of cost 1
            that raises the second's score most against the first's.
        routes: The line along which each point moves, or -1.
    """

    labels: Indices
    pairs: Indices
    routes: Indices

    def _signs(self, points: Any) -> Any:
        return self.labels[points]

    def _flip_costs(self) -> Vector:
        kappas = self.problem.ball.flip_matrix(self.problem.n_classes)
        return np.asarray(kappas[self.problem.y[self.rows].astype(np.intp), self.labels])

    def _travel(self, points: Any) -> sp.csr_array:
        """How far each point (lines) moves in each direction (columns)."""
        routes, distances = self.routes[points], self.distances[points]
        moved = np.flatnonzero(routes >= 0)
        return sp.csr_array((distances[moved], (moved, routes[moved])), (len(routes), len(self.pairs)))

    def _features(self, points: Any) -> Matrix:
        direction = sp.csr_array(self.direction) if self.problem.is_sparse else self.direction
        return self.problem.X[self.rows[points]] + self._travel(points) @ direction

    def _step_and_effects(self) -> tuple[Vector, Vector]:
        spent = self.weights @ self._travel(slice(None))
        shares, differences = spent / spent.sum(), self.coef[self.pairs[:, 1]] - self.coef[self.pairs[:, 0]]
        return shares @ np.abs(self.direction), shares @ (self.direction * differences)

    def changes(self, limit: int | None = None) -> pd.DataFrame:
        """As for two classes, with the class ``towards`` which each point moves, or None."""
        import pandas as pd

        frame = super().changes(limit)
        rivals = self.problem.labels_of(self.pairs[:, 1].astype(float)).tolist()
        towards = np.array([*rivals, None], dtype="O")
        return frame.assign(
            towards=pd.Series(towards[self.routes[self.attacked[:limit]]], frame.index, object)
        )


def _sparse_column(matrix: Matrix, column: int, offset: float) -> Any:
    """One column plus its offset. pandas 3.0's own conversion would turn the zeros into missing values."""
    from pandas.arrays import SparseArray

    values, span = np.full(matrix.shape[0], offset), slice(*matrix.indptr[column : column + 2])
    values[matrix.indices[span]] += matrix.data[span]
    return SparseArray(values, fill_value=float(offset))

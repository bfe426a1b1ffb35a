"""The scores of a classifier in each site, period or other segment of the audited rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import expit

from ..core.risk_curve import RiskCurve
from ..learning.evaluation import scores
from ..support.errors import InputError
from ..support.wording import UP, number, option, percent
from ..tables.reading.table import find_columns
from ..tables.reading.text import Text
from .performance import Performance

if TYPE_CHECKING:
    from .auditing import Audit

MOST_SEGMENTS = 1000  # a column with more values is an id or a measurement
_SHOWN: dict[str, tuple[str, Any]] = {
    "rows": ("Rows", "{:,.0f}".format),
    "base_rate": ("Positive", percent),
    "predicted": ("Predicted", percent),
    "auc": ("AUC", "{:.3f}".format),
    "recall": ("Recall", percent),
    "log_loss": ("Log-loss", number),
    "error": ("Error", percent),
    "worst_error": ("Worst case", lambda share: percent(share, UP)),
}


def key(segments: pd.DataFrame) -> str:
    """What the table's figures mean."""
    shares = "Positive is the share of the positive class, and Predicted its mean probability. "
    return shares * ("base_rate" in segments) + (
        "The worst case is that of the error rate, with the whole radius spent on those rows."
    )


def segment_cells(by: Any, table: Any, labelled: Any, n_rows: int) -> pd.Series:
    """Each audited row's segment, from a column of the ``table`` or from one value per row of it.

    ``labelled`` indexes the table's rows that have a label.
    """
    if isinstance(by, str | int):
        if not isinstance(table, pd.DataFrame):
            raise InputError(f"The rows have no named columns. Give {option('by')} one value per row.")
        columns = list(map(str, table.columns))
        cells = table.iloc[:, columns.index(find_columns(by, columns, option("by"))[0])]
    else:
        wanted = len(table) if isinstance(table, pd.DataFrame) else n_rows
        if np.ndim(by) != 1 or len(by) != wanted:
            raise InputError(f"{option('by')} must be a column, or a value for each of the {wanted:,} rows.")
        cells = pd.Series(by)
    if (count := (cells := cells.iloc[labelled]).nunique()) > MOST_SEGMENTS:
        raise InputError(
            f"{option('by')} takes a column with at most {MOST_SEGMENTS:,} values, such as a site or a "
            f"month, but this one has {count:,}."
        )
    return cells


def _scored(audit: Audit, rows: Any) -> dict[str, Any]:
    part, coef, intercept = audit.problem.take(rows), audit.coef, audit.intercept
    margins, positive = part.margins(coef, intercept), part.y > 0
    scored, counts = scores(margins, part.weights, y=part.y), Performance.of(part, margins, audit.decision)
    curve = RiskCurve(part, coef, intercept, threshold=audit.decision.threshold)
    figures = {
        "rows": part.n_rows,
        "auc": scored.auc,
        "log_loss": scored.log_loss,
        "error": counts.error,
        "worst_error": float(curve.worst(part.radius)),
    }
    if part.n_classes == 2:
        figures |= {
            "base_rate": float(np.average(positive, weights=part.weights)),
            "predicted": float(part.weights @ expit(margins * part.y)),
            "recall": counts.classes[-1].recall if part.weights @ positive else None,
        }
    return {name: figures[name] for name in _SHOWN if name in figures}


def segment_scores(audit: Audit, cells: pd.Series) -> pd.DataFrame:
    """A row for each segment that has weight: numbers and dates in order, and text as it first appears."""
    text = Text.of(cells)
    labels, live = [*text.values, "(missing)"], np.flatnonzero(audit.problem.weights > 0)
    members = [live[at] for at in pd.Series(live).groupby(text.codes[live]).indices.values()]
    ordered = cells.dtype.kind in "biufmM"
    members.sort(key=lambda rows: (text.codes[rows[0]] < 0, cells.iloc[rows[0]] if ordered else rows[0]))
    name = "segment" if cells.name is None else str(cells.name)
    index = pd.Index([labels[text.codes[rows[0]]] for rows in members], name=name)
    frame = pd.DataFrame([_scored(audit, rows) for rows in members], index)
    return frame.astype({name: float for name in ("auc", "recall") if name in frame})


def to_dict(segments: pd.DataFrame) -> dict[str, Any]:
    """The scores as strict JSON values."""
    rows = segments.astype(object).where(segments.notna(), None).to_dict("index")
    return {"column": segments.index.name, "segments": [{"value": name, **row} for name, row in rows.items()]}


def table(segments: pd.DataFrame, limit: int) -> tuple[list[str], list[list[str]]]:
    """The headings and rows of a table. A figure that needs both classes can be empty."""
    shown = {name: _SHOWN[name] for name in segments.columns}
    return [str(segments.index.name), *(heading for heading, _ in shown.values())], [
        [str(name), *("" if pd.isna(row[key]) else write(row[key]) for key, (_, write) in shown.items())]
        for name, row in segments.iloc[:limit].iterrows()
    ]

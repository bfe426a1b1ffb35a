"""New rows beside the training rows: which columns moved, how far the rows lie, and what the fit did."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.problem import Problem
from ..core.results import Solution
from ..learning.candidates import column_spreads
from ..support.wording import DOWN, counted, json_value, names, number, percent
from ..tables.encoding.mapping import Encoding
from .by_column import feature_costs
from .coefficients import influences

LISTED_COLUMNS = 100  # in JSON, beside all those that drifted
NOUNS = {"adapt_to": "new rows", "test": "test rows", "audit": "audited rows"}
LIMITS = (
    "Adapting cannot correct a change in the classes' shares, or a changed link between columns and label."
)


@dataclass(frozen=True, eq=False)
class Drift:
    """How some rows differ from the training rows. Their labels play no part.

    Attributes:
        source: Which rows they are: "adapt_to", "test" or "audit".
        columns: The table of ``drift``. After adapting, it also has those of ``adaptation_table``.
        distance: A lower bound on the Wasserstein distance, in the ball's units.
        ignores_weights: Whether there are row weights that the distance leaves out.
        unadapted: The fit with the costs as they were, if adapting changed them.
    """

    source: str
    rows: int
    columns: pd.DataFrame
    distance: float
    ignores_weights: bool = False
    unadapted: Solution | None = None

    @property
    def noun(self) -> str:
        return NOUNS[self.source]

    @property
    def drifted(self) -> list[str]:
        return self.notable.index.tolist()

    @property
    def notable(self) -> pd.DataFrame:
        """The columns that drifted, the furthest first."""
        return self.columns[self.columns["drifted"]]

    def to_dict(self) -> dict[str, Any]:
        """The comparison as strict JSON values."""
        listed = self.columns.iloc[: len(self.drifted) + LISTED_COLUMNS].reset_index()
        columns = [
            {key: None if pd.isna(value) else json_value(value) for key, value in row.items()}
            for row in listed.to_dict("records")
        ]
        return {
            "source": self.source,
            "rows": self.rows,
            "least_distance": json_value(self.distance),
            "drifted": self.drifted,
            "adapted": self.unadapted is not None,
            "columns": columns,
        }

    def summary(self) -> str:
        """Which columns moved and, if adapting was asked for, what came of it."""
        count, rows = len(self.drifted), f"In the {self.noun} ({self.rows:,})"
        if count:
            found = (
                f"{rows}, {count:,} of {counted(len(self.columns), 'column')} moved more than sampling "
                f"explains: {names(self.drifted, 4)}."
            )
        else:
            found = f"{rows}, no column moved more than sampling explains."
        if self.unadapted is not None:
            return f"{found} The fit was adapted, so that it leans less on what moved."
        return found + " Adapting left the fit as it was." * (self.source == "adapt_to")

    def table(self, limit: int) -> tuple[list[str], list[list[str]]]:
        """The headings and rows of a table of the columns that drifted. Two columns of text come first."""
        headings = ["Column", "What moved", "Training", self.noun.capitalize(), "Std. devs."]
        rows = [[str(name), *_movement(row)] for name, row in self.notable.iloc[:limit].iterrows()]
        if self.unadapted is None:
            return headings, rows
        for cells, (_, row) in zip(rows, self.notable.iterrows(), strict=False):
            cells += [_price(row.cost), f"{row.influence_before:.2f} to {row.influence:.2f}"]
        return [*headings, "Cost", "Influence"], rows

    @property
    def key(self) -> str:
        """What the table's figures mean."""
        return "Std. devs. is how far the values moved, in standard deviations of the training rows." + (
            " Cost is what the adversary now pays to move the column, where 1 is usual. Influence is the "
            "change in the log-odds per standard deviation, without adapting and with it."
        ) * (self.unadapted is not None)


def reach(drifts: Sequence[Drift], radius: float) -> str:
    """How far each table's rows lie from the training rows, beside the radius."""
    sentences = [
        f"The {one.noun}{' (without weights)' * one.ignores_weights} lie at least "
        f"{number(one.distance, 2, DOWN)} from the training rows, against a radius of {radius:g}."
        for one in drifts
        if one.distance
    ]
    if any(one.distance > radius for one in drifts):
        sentences.append(
            "So the worst case around the training rows does not cover them. "
            "That alone is no drift: two samples from one source also lie some way apart."
        )
    return " ".join(sentences)


def _price(cost: float) -> str:
    return "frozen" if cost == np.inf else number(cost, 2)


def _movement(row: pd.Series) -> list[str]:
    """What moved in a column, its figure in the training and in the new rows, and the distance."""
    if row["change"] == "gaps":
        return ["empty cells", percent(row["gaps"]), percent(row["new_gaps"]), ""]
    what, write = (f"share of {row['level']}", percent) if row["level"] else ("values (mean)", number)
    means = ("" if pd.isna(mean) else write(mean) for mean in (row["mean"], row["new_mean"]))
    return [what, *means, number(row["distance_sd"], 2)]


def adaptation_table(
    before: Problem, after: Problem, unadapted: Solution, adapted: Solution, encoding: Encoding
) -> pd.DataFrame:
    """By column, without adapting and with it: its features' lowest cost, and their effect per std. dev."""
    starts, spreads = [span[0] for span in encoding.spans.values()], column_spreads(after, centred=True)
    table = {}
    for suffix, problem, fit in (("_before", before, unadapted), ("", after, adapted)):
        table[f"cost{suffix}"] = np.minimum.reduceat(feature_costs(problem.ball, problem.n_features), starts)
        table[f"influence{suffix}"] = np.sqrt(np.add.reduceat(influences(fit.coef * spreads) ** 2, starts))
    return pd.DataFrame(table, index=list(encoding.spans))

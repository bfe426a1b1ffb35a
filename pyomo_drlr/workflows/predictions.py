"""Scores as probabilities, and as a CSV file that is safe to open in a spreadsheet."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, TextIO

import numpy as np

from ..core.decision import Decision
from ..tables.columns.labels import Label
from ..tables.reading.cells import distinct_names
from ..tables.reading.numerals import is_plain
from ..tables.reading.text import Floats


def probability(scores: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-scores))


def changed_decision(own: Decision, threshold: float | None, error_costs: Any) -> Decision:
    """A model's decision with what the caller gives. A new threshold keeps the model's costs of errors."""
    if error_costs is not None:
        return Decision.chosen(threshold, error_costs)
    return own if threshold is None else Decision(threshold, own.error_costs)


def csv_cell(text: str) -> str:
    """A cell that a spreadsheet shows as text. Numbers such as -1, and a lone sign, are no formulas."""
    if re.match(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]", text) and text not in "+-" and not is_plain(text):
        text = "'" + text
    # A spreadsheet may split at semicolons or tabs too, and start a formula after one.
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text


def write_predictions(
    file: TextIO, label: Label, positive: Any, scores: Floats, kept: Mapping[str, Sequence[str]]
) -> None:
    """The ``kept`` columns, then each row's class and probability. A kept name that is ours gets a number."""
    cells = csv_cell(label.negative), csv_cell(label.positive)
    prediction, chance, *own = distinct_names(["prediction", "probability", *kept])
    file.write(",".join(map(csv_cell, [*own, prediction, chance])) + "\n")
    columns = [map(csv_cell, column) for column in kept.values()]
    columns += [map(cells.__getitem__, positive.tolist()), map(repr, probability(scores).tolist())]
    file.writelines(",".join(row) + "\n" for row in zip(*columns, strict=True))

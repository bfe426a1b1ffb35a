"""Scores as probabilities, and as a CSV file that is safe to open in a spreadsheet."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, TextIO

import numpy as np

from ..core.decision import Decision
from ..support.errors import InputError
from ..support.wording import option
from ..tables.columns.labels import Label
from ..tables.reading.cells import distinct_names
from ..tables.reading.numerals import is_plain
from ..tables.reading.text import Codes, Floats


def probabilities(scores: Floats) -> Floats:
    """A column for each class, from the log-odds of the second of two, or from a score for each class."""
    with np.errstate(over="ignore"):
        if scores.ndim == 1:
            return 1 / (1 + np.exp(np.column_stack([scores, -scores])))
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def decided(scores: Floats, decision: Decision) -> Codes:
    """The position of each row's class: of two by the threshold, and of more the likeliest."""
    return (scores > decision.cutoff).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)


def require_two_classes(count: int, **settings: Any) -> None:
    """Refuse, by name, those of these settings that are given, if there are more than two classes."""
    given = [option(name) for name, value in settings.items() if value is not None]
    if count > 2 and given:
        raise InputError(
            f"{' and '.join(given)} can only be used with two classes, but there are {count}. "
            f"To set one class against the rest, fit with {option('positive', 'VALUE')}."
        )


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
    file: TextIO, label: Label, codes: Codes, scores: Floats, kept: Mapping[str, Sequence[str]]
) -> None:
    """The ``kept`` columns, then each row's class and probabilities. A kept name like ours gets a number."""
    cells, chances = list(map(csv_cell, label.spellings)), probabilities(scores)
    ours = ["prediction", *(f"probability_{name}" for name in label.spellings)]
    if len(cells) == 2:
        ours, chances = ["prediction", "probability"], chances[:, 1:]
    headings = distinct_names([*ours, *kept])
    file.write(",".join(map(csv_cell, headings[len(ours) :] + ours)) + "\n")
    columns = [*(map(csv_cell, column) for column in kept.values()), map(cells.__getitem__, codes.tolist())]
    columns += [map(repr, map(float, column)) for column in chances.T]
    file.writelines(",".join(row) + "\n" for row in zip(*columns, strict=True))

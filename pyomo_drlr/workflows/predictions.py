"""Scores as probabilities, and as a CSV file that is safe to open in a spreadsheet."""

from __future__ import annotations

import re
from typing import TextIO

import numpy as np

from ..tables.columns.labels import Label
from ..tables.reading.numerals import is_plain
from ..tables.reading.text import Floats


def probability(scores: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-scores))


def csv_cell(text: str) -> str:
    """A cell that a spreadsheet shows as text. Numbers such as -1, and a lone sign, are no formulas."""
    if re.match(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]", text) and text not in "+-" and not is_plain(text):
        text = "'" + text
    # A spreadsheet may split at semicolons or tabs too, and start a formula after one.
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text


def write_predictions(file: TextIO, label: Label, scores: Floats) -> None:
    cells = csv_cell(label.negative), csv_cell(label.positive)
    file.write("prediction,probability\n")
    rows = zip(scores > 0, map(float, probability(scores)), strict=True)
    file.writelines(f"{cells[bool(positive)]},{chance!r}\n" for positive, chance in rows)

"""Results as the small HTML tables that a notebook shows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from numbers import Integral, Real
from typing import Any

import numpy as np

from .text import printable
from .wording import DOWN, UP, number

LISTED = 8  # entries of an array, or rows of a long table
DIGITS = 6
# The attributes of results that are bounds, and how each is rounded so that it still holds.
_ROUNDING = {
    **dict.fromkeys(["lower_bound", "best", "min_risk"], DOWN),
    **dict.fromkeys(["objective", "gap", "worst", "supremum", "shortfall", "max_loss", "max_risk"], UP),
    **dict.fromkeys(["worst_false_positives", "worst_false_negatives"], UP),
}


class Displayed:
    """A result that a notebook shows under the name of its class."""

    def _html(self) -> str:
        """The content, built from the functions of this module. By default, the plain attributes."""
        return html_table(item for item in vars(self).items() if isinstance(item[1], str | Real))

    def _repr_html_(self) -> str:
        # The classes keep MathJax, in its versions 2 and 3, from reading dollar signs in names as formulas.
        return f"<div class='tex2jax_ignore mathjax_ignore'><b>{type(self).__name__}</b>{self._html()}</div>"


def _text(value: Any) -> str:
    if isinstance(value, np.ndarray):
        more = f", … ({value.size:,} in all)" if value.size > LISTED else ""
        return ", ".join(map(number, value.ravel()[:LISTED])) + more
    if isinstance(value, Real) and not isinstance(value, Integral):
        return number(float(value), DIGITS)
    return escape(printable(value))


def html_table(rows: Iterable[Sequence[Any]], headings: Sequence[str] = ()) -> str:
    def line(tag: str, cells: Sequence[Any]) -> str:
        row = "".join(f'<{tag} style="text-align: left">{_text(cell)}</{tag}>' for cell in cells)
        return f"<tr>{row}</tr>"

    head = f"<thead>{line('th', headings)}</thead>" if headings else ""
    return f"<table>{head}<tbody>{''.join(line('td', row) for row in rows)}</tbody></table>"


def html_attributes(result: object, names: str) -> str:
    """A table of those of the named attributes that are not None."""
    values = ((name, getattr(result, name)) for name in names.split())
    return html_table(
        (name, number(value, DIGITS, _ROUNDING[name]) if name in _ROUNDING else value)
        for name, value in values
        if value is not None
    )


def html_paragraph(*sentences: str) -> str:
    return (
        f'<p style="max-width: 48em">{_text(" ".join(filter(None, sentences)))}</p>' if any(sentences) else ""
    )

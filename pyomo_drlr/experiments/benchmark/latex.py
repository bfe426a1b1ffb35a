"""The benchmark's results as a LaTeX table. It needs the booktabs package."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from itertools import groupby

from ...support.text import printable
from .methods import PLAIN
from .records import Record, fastest
from .summary import measurements

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
    }
)
_HEADER = ("Solver", "Iterations", "Build (s)", "Solve (s)", "Total (s)", "Gap")


def escape(text: str) -> str:
    """LaTeX that prints this text as it stands."""
    return re.sub("-(?=-)", "-{}", printable(text).translate(_ESCAPES))  # -- would become a dash


def _symbol(value: float, style: str = "g") -> str:
    return (
        r"\infty"
        if value == math.inf
        else re.sub(r"e\+?(-?)0*(\d+)", r"\\cdot 10^{\1\2}", format(value, style))
    )


def _title(record: Record) -> str:
    parts = [
        escape(record.data),
        f"$N = {record.rows}$, $n = {record.features}$",
        rf"$\varepsilon = {_symbol(record.radius)}$, $\kappa = {_symbol(record.kappa)}$",
        rf"$\ell_{{{_symbol(record.norm)}}}$",
        escape(record.variant),
    ]
    return rf"\multicolumn{{{len(_HEADER)}}}{{l}}{{{', '.join(filter(None, parts))}}}"


def _row(record: Record, others: Sequence[Record]) -> str:
    label = rf"\quad {escape(record.solver)}"
    if not record.ok:
        return rf"{label} & \multicolumn{{{len(_HEADER) - 1}}}{{r}}{{{escape(record.status)}}}"
    iterations, build, solve, total, gap = measurements(record)
    rivals = [other for other in others if other.task == record.task != PLAIN]
    if len(rivals) > 1 and record.seconds == fastest(rivals)[record.case]:
        total = rf"\textbf{{{total}}}"
    if record.task != PLAIN:
        gap = f"${_symbol(record.gap, '.0e')}$" if record.gap else "$0$"
    return " & ".join([label, iterations, build, solve, total, gap])


def latex_table(records: Sequence[Record], notes: Sequence[str]) -> str:
    """A block per case and a row per contender, the fastest at each task in bold. ``notes`` are comments."""
    lines = [f"% {printable(note)}" for note in (r"Needs \usepackage{booktabs}.", *notes)]
    lines += [rf"\begin{{tabular}}{{l{'r' * (len(_HEADER) - 1)}}}", r"\toprule", " & ".join(_HEADER) + r" \\"]
    for _, group in groupby(records, lambda record: record.case):
        block = list(group)
        rows = [_title(block[0]), *(_row(record, block) for record in block)]
        lines += [r"\midrule", *(rf"{row} \\" for row in rows)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])

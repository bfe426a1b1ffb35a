"""Dolan and More's performance profile: the share of cases solved within a factor of the best time."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from ...report.figures import COLOURS, legend, new_figure, prepare
from ...support.wording import counted
from .methods import PLAIN
from .records import Record, fastest

LINE_STYLES = ("-", "--", "-.", ":")  # so that lines differ in print, and where they overlap


def performance_ratios(records: Sequence[Record]) -> dict[str, list[float]]:
    """Each contender's times over the best on the same case, sorted. A case that it failed has no ratio."""
    best = fastest(records)
    return {
        label: sorted(r.seconds / best[r.case] for r in records if r.solver == label and r.ok)
        for label in dict.fromkeys(record.solver for record in records)
    }


def draw_profile(records: Sequence[Record]) -> Figure:
    """A panel per task. A fit that is not robust solves an easier problem, and is shown only on its own."""
    tasks = list(dict.fromkeys(record.task for record in records if record.task != PLAIN)) or [PLAIN]
    figure, _ = new_figure(1, len(tasks))
    for ax, task in zip(figure.axes, tasks, strict=True):
        entered = [record for record in records if record.task == task]
        ratios, cases = performance_ratios(entered), len({record.case for record in entered})
        end = 2 * max((found[-1] for found in ratios.values() if found), default=1)
        prepare(ax, "time over the best time, τ", "share solved within τ")
        handles = []
        for found, style, colour in zip(ratios.values(), cycle(LINE_STYLES), cycle(COLOURS)):
            shares = [solved / cases for solved in (*range(len(found) + 1), len(found))]
            handles += ax.step([1, *found, end], shares, style, where="post", color=colour)
        ax.set(xscale="log", xlim=(0.95, end), ylim=(-0.03, 1.03))
        ax.xaxis.set_major_formatter("{x:,g}")
        ax.xaxis.set_minor_formatter("{x:g}" if end < 10 else NullFormatter())
        ax.set_title(f"{task}, {counted(cases, 'case')}", fontsize=10)
        legend(ax, handles, list(ratios), loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2)
    return figure

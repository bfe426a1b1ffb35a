"""The benchmark's times as a picture: a line per case, and a mark per solver."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle

from matplotlib.figure import Figure

from ...report.figures import COLOURS, LITERAL, PALE, legend, new_figure, prepare, shorten
from .records import Record

MARKERS = "osD^vP"
SPREAD = 0.5  # of a line's height, so that equal times do not hide each other


def draw_times(records: Sequence[Record], time_limit: float) -> Figure:
    solvers = list(dict.fromkeys(record.solver for record in records))
    lines = {case: line for line, case in enumerate(dict.fromkeys(record.case for record in records))}
    figure, ax = new_figure(panel=(8.5, min(1.5 + 0.42 * len(lines), 100)))
    prepare(ax, "Seconds (hollow: gap not reached; arrow: time limit; no mark: failed or skipped)")
    handles = []
    for index, (name, colour, marker) in enumerate(zip(solvers, cycle(COLOURS), cycle(MARKERS))):
        shift = SPREAD * ((index + 0.5) / len(solvers) - 0.5)
        handles += ax.plot([], [], marker, color=colour)
        for record in (record for record in records if record.solver == name):
            height = lines[record.case] + shift
            if record.status == "time-out":
                ax.plot(time_limit, height, marker=r"$\rightarrow$", markersize=11, color=colour)
            elif record.repeats:
                ax.plot(
                    record.seconds, height, marker, color=colour, fillstyle="full" if record.ok else "none"
                )
    if any(record.repeats for record in records):
        ax.set_xscale("log")
    ax.set_yticks(range(len(lines)), [f"{shorten(case.data)}\n{case.settings}" for case in lines], **LITERAL)
    ax.tick_params(axis="y", labelsize=8)
    ax.grid(False, axis="y")
    for line in range(0, len(lines), 2):
        ax.axhspan(line - 0.5, line + 0.5, color=PALE, alpha=0.4, linewidth=0, zorder=0)
    ax.set_ylim(len(lines) - 0.5, -0.5)
    legend(ax, handles, solvers, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=min(len(solvers), 3))
    return figure

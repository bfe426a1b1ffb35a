"""The benchmark's records as text: every time, the ratios between solvers, and what was left out."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import geometric_mean

from ...support.text import printable, table
from .cases import GENERATED, Case
from .contenders import NOT_ROBUST, PATH_RADII, PEERS
from .records import Record


def _number(value: float, style: str) -> str:
    return "" if math.isnan(value) else format(value, style)


def _ratio(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _times(records: Sequence[Record], solvers: Sequence[str]) -> dict[Case, float]:
    """For each case, the best time among those of the solvers that succeeded."""
    times: dict[Case, float] = {}
    for record in records:
        if record.ok and record.solver in solvers:
            times[record.case] = min(record.seconds, times.get(record.case, math.inf))
    return times


def ratios(records: Sequence[Record], solvers: Sequence[str], baseline: str) -> dict[Case, float]:
    """The fastest of ``solvers`` over ``baseline``, on the cases where both sides succeeded."""
    base = _times(records, [baseline])
    return {case: seconds / base[case] for case, seconds in _times(records, solvers).items() if case in base}


def _results(records: Sequence[Record], baseline: str) -> list[str]:
    base = _times(records, [baseline])
    rows = [["data", "size", "radius", "kappa", "norm", "solver", "seconds", "ratio", "MB", "gap", ""]]
    previous = None
    for record in records:
        case = record.case
        size = f"{record.rows:,} x {record.features:,}"
        head = [case.data, size, *(f"{value:g}" for value in (case.radius, case.kappa, case.norm))]
        rows.append(
            [
                *(head if case != previous else [""] * len(head)),
                record.solver,
                _number(record.seconds, ".4f"),
                _ratio(record.seconds / base[case]) if record.ok and case in base else "",
                _number(record.memory_mb, ",.0f"),
                "not robust" if record.ok and record.solver == NOT_ROBUST else _number(record.gap, ".0e"),
                "" if record.ok else record.status,
            ]
        )
        previous = case
    return table(rows, left=6)


def _means(records: Sequence[Record], solvers: Sequence[str]) -> Iterator[str]:
    baseline, *others = solvers
    rivals = {name: [name] for name in others}
    if len(robust := [name for name in others if name in PEERS and name != NOT_ROBUST]) > 1:
        rivals["fastest robust peer"] = robust
    for title, names in rivals.items():
        if found := ratios(records, names, baseline):
            low, high = (end(found, key=found.__getitem__) for end in (min, max))
            span = f"from {_ratio(found[low])} ({low.data}) to {_ratio(found[high])} ({high.data})"
            line = f"{title} / {baseline}: {_ratio(geometric_mean(found.values()))}"
            yield line + (
                f" over {len(found)} cases, {span}" if len(found) > 1 else f" on one case ({low.data})"
            )


def _paths(records: Sequence[Record], solvers: Sequence[str]) -> Iterator[str]:
    for name in solvers:
        if name.endswith(":path"):
            solver = name.removesuffix(":path")
            for case, share in ratios(records, [name], f"{solver}:cold").items():
                yield f"{solver}, {case}: {PATH_RADII * share:.1f}"


def _growth(records: Sequence[Record]) -> Iterator[str]:
    series: dict[tuple[str, Case], list[Record]] = {}
    for record in records:
        if record.ok and GENERATED.fullmatch(record.data):
            columns = replace(record.case, data=record.data.partition("x")[2])
            series.setdefault((record.solver, columns), []).append(record)
    for members in series.values():
        for small, large in pairwise(sorted(members, key=lambda record: record.rows)):
            yield (
                f"{large.solver}, {small.data} to {large.case}: "
                f"{large.rows / small.rows:g} times the rows, "
                f"{large.seconds / small.seconds:.1f} times the time"
            )


def summarise(records: Sequence[Record], solvers: Sequence[str]) -> str:
    """The whole report. Ratios are to the first of ``solvers``."""
    sections = {
        "Geometric mean of the ratios": _means(records, solvers),
        f"Cost of a path of {PATH_RADII} radii, in cold fits": _paths(records, solvers),
        "Growth with the rows": _growth(records),
        "Left out of the ratios": (
            f"{r.solver}, {r.case}: {r.status}, {r.reason}" for r in records if not r.ok
        ),
    }
    lines = _results(records, solvers[0])
    lines += ["", "Seconds are the fastest repeat of the whole call. MB is peak memory beyond the data."]
    for title, section in sections.items():
        if body := [f"  {printable(line)}" for line in section]:
            lines += ["", title, *body]
    return "\n".join(lines)

"""The benchmark's records as text: every time, the ratios between solvers, and what was left out."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise, zip_longest
from statistics import geometric_mean

from ...support.text import printable, table
from .cases import GENERATED, Case
from .methods import FIT, PATH_RADII, PLAIN, RISK
from .peers import PEERS
from .records import Record, fastest


def _number(value: float, style: str) -> str:
    return "" if math.isnan(value) else format(value, style)


def _ratio(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def measurements(record: Record) -> list[str]:
    """A table's cells for the iterations, the seconds to build, to solve and in all, and the gap."""
    seconds = record.build_seconds or math.nan, record.solve_seconds, record.seconds
    gap = PLAIN if record.ok and record.task == PLAIN else _number(record.gap, ".0e")
    return [_number(record.iterations, ".0f"), *(_number(value, ".4f") for value in seconds), gap]


def ratios(records: Sequence[Record], labels: Sequence[str], baseline: str) -> dict[Case, float]:
    """The fastest of ``labels`` over ``baseline``, on the cases where both sides succeeded."""
    times, base = (fastest([r for r in records if r.solver in side]) for side in (labels, [baseline]))
    return {case: seconds / base[case] for case, seconds in times.items() if case in base}


def _baselines(records: Sequence[Record]) -> dict[str, str]:
    """Each label's baseline: the first of the contenders that fit, or the first of those that bound risk."""
    first: dict[bool, str] = {}
    return {record.solver: first.setdefault(record.task == RISK, record.solver) for record in records}


def _results(records: Sequence[Record]) -> list[str]:
    relative = {label: ratios(records, [label], base) for label, base in _baselines(records).items()}
    rows = [["case", "solver", "iterations", "build", "solve", "total", "gap", "ratio", "MB", ""]]
    for case, group in groupby(records, lambda record: record.case):
        block = list(group)
        title = [f"{case.data} ({block[0].rows:,} x {block[0].features:,})", case.settings]
        for line, record in zip_longest(title, block):
            cells = [""] * (len(rows[0]) - 1)
            if record:
                ratio = relative[record.solver].get(case)
                cells = [record.solver, *measurements(record), _ratio(ratio) if ratio else ""]
                cells += [_number(record.memory_mb, ",.0f"), "" if record.ok else record.status]
            rows.append([line or "", *cells])
    return table(rows, left=2)


def _means(records: Sequence[Record]) -> Iterator[str]:
    baselines = _baselines(records)
    pairs = [(label, [label], base) for label, base in baselines.items() if label != base]
    peers = {r.solver for r in records if r.task == FIT and r.setting.partition(",")[0] in PEERS}
    if len(rivals := [label for label in peers if label != baselines[label]]) > 1:
        pairs.append(("fastest robust peer", rivals, baselines[rivals[0]]))
    for title, labels, baseline in pairs:
        if found := ratios(records, labels, baseline):
            low, high = (end(found, key=found.__getitem__) for end in (min, max))
            span = f"from {_ratio(found[low])} ({low.data}) to {_ratio(found[high])} ({high.data})"
            line = f"{title} / {baseline}: {_ratio(geometric_mean(found.values()))}"
            yield line + (
                f" over {len(found)} cases, {span}" if len(found) > 1 else f" on one case ({low.data})"
            )


def _paths(records: Sequence[Record]) -> Iterator[str]:
    labels = {record.setting: record.solver for record in records}
    for setting, label in labels.items():
        if ":path" in setting and (cold := labels.get(setting.replace(":path", ":cold"))):
            for case, share in ratios(records, [label], cold).items():
                yield f"{label}, {case}: {PATH_RADII * share:.1f}"


def _variants(records: Sequence[Record]) -> Iterator[str]:
    times = {(r.solver, r.case): r.seconds for r in records if r.ok}
    found: dict[str, list[float]] = {}
    for (solver, case), seconds in times.items():
        if case.variant and (plain := times.get((solver, replace(case, variant="")))):
            found.setdefault(f"{solver}, {case.variant}", []).append(seconds / plain)
    for title, shares in found.items():
        mean, low, high = (_ratio(of(shares)) for of in (geometric_mean, min, max))
        yield f"{title}: {mean}, from {low} to {high}"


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


def summarise(records: Sequence[Record]) -> str:
    """The whole report, from records in the order of the cases and, within each, of the contenders."""
    sections = {
        "Geometric mean of the ratios": _means(records),
        f"Cost of a path of {PATH_RADII} radii, in cold fits": _paths(records),
        "Time of a variant over the plain case, in geometric mean": _variants(records),
        "Growth with the rows": _growth(records),
        "Left out of the ratios": (
            f"{r.solver}, {r.case}: {r.status}, {r.reason}" for r in records if not r.ok
        ),
    }
    lines = _results(records)
    lines += [
        "",
        "Seconds are of the fastest repeat; total is the whole call. MB is peak memory beyond the data.",
    ]
    for title, section in sections.items():
        if body := [f"  {printable(line)}" for line in section]:
            lines += ["", title, *body]
    return "\n".join(lines)

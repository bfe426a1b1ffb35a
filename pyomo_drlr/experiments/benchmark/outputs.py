"""The files that a benchmark writes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import matplotlib

from ...report.figures import save_figure
from ...support.files import atomic_path
from ...support.text import printable
from ..machine import describe, library_versions
from .chart import draw_times
from .latex import latex_table
from .performance_profile import draw_profile
from .records import Record
from .summary import summarise
from .worker import Protocol

RECORDS = "benchmark.csv"
TEXT, LATEX, TIMES = "benchmark.txt", "benchmark.tex", "benchmark.png"
PROFILES = ("benchmark_profile.png", "benchmark_profile.pdf")
FILES = (TEXT, RECORDS, LATEX, TIMES, *PROFILES)


def _setup(records: Sequence[Record], protocol: Protocol) -> list[str]:
    """What a reader needs to repeat the run."""
    threads = f", BLAS threads {protocol.threads}" if protocol.threads else ""
    contenders = (
        f"{r.solver}: {r.version}" + (f" ({r.setting})" if r.setting != r.solver else "") for r in records
    )
    return [
        f"{describe()}; gap {protocol.tol:g}, time limit {protocol.time_limit:g} s{threads}",
        library_versions(),
        *map(printable, dict.fromkeys(contenders)),
    ]


def write_outputs(records: Sequence[Record], protocol: Protocol, folder: Path) -> str:
    """Write all of ``FILES`` but the records, which are saved as they arrive. Returns the text to print."""
    setup = _setup(records, protocol)
    text = "\n".join([*setup, "", summarise(records)])
    for name, content in ((TEXT, text), (LATEX, latex_table(records, setup))):
        with atomic_path(folder / name) as scratch:
            scratch.write_text(f"{content}\n", encoding="utf-8")
    save_figure(draw_times(records, protocol.time_limit), folder / TIMES)
    profile = draw_profile(records)
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # TrueType: many publishers refuse the default, Type 3
        for name in PROFILES:
            save_figure(profile, folder / name)
    return text

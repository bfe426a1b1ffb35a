"""The benchmark's options and results, and the CSV file that keeps them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from ...support.errors import InputError
from ...support.files import atomic_path
from ...workflows.predictions import csv_cell
from .cases import Case


@dataclass(frozen=True)
class Options:
    """Limits are per solve, in seconds and bytes. ``threads`` of None leaves BLAS as it is."""

    tol: float
    repeats: int
    time_limit: float
    memory_limit: float
    threads: int | None = None


@dataclass(frozen=True)
class Record:
    """One solver on one case.

    ``status`` is "ok"; "inaccurate" or "unproved", when the gap is too large or unknown; or "time-out",
    "memory", "failed" or "skipped". ``seconds`` is the fastest repeat, and ``memory_mb`` is beyond the data.
    """

    data: str
    radius: float
    kappa: float
    norm: float
    rows: int
    features: int
    data_mb: float
    solver: str
    status: str
    seconds: float = math.nan
    median_seconds: float = math.nan
    repeats: int = 0
    memory_mb: float = math.nan
    objective: float = math.nan
    gap: float = math.nan
    reason: str = ""

    @property
    def case(self) -> Case:
        return Case(self.data, self.radius, self.kappa, self.norm)

    @property
    def ok(self) -> bool:
        return self.status == "ok"


def write_records(records: Sequence[Record], path: Path) -> None:
    rows = [Record.__annotations__, *(asdict(record).values() for record in records)]
    cells = (("" if value != value else csv_cell(str(value)) for value in row) for row in rows)
    with atomic_path(path) as scratch:
        scratch.write_text("".join(",".join(row) + "\n" for row in cells), encoding="utf-8")


def read_records(path: Path) -> list[Record]:
    try:
        frame = pd.read_csv(
            path, dtype={"data": str, "reason": str}, converters={"radius": float, "kappa": float}
        )
        return [
            Record(*row)
            for row in frame.fillna({"reason": ""})[list(Record.__annotations__)].to_numpy(object)
        ]
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"Cannot reuse {path}: {error}. Run without --reuse first.") from None

"""The benchmark's results, and the CSV file that keeps them."""

from __future__ import annotations

import csv
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import msgspec

from ...support.errors import InputError
from ...support.files import atomic_path
from ...support.wording import option
from ...workflows.predictions import csv_cell
from .cases import Case


@dataclass(frozen=True, kw_only=True)
class Record:
    """One contender on one case. docs/benchmark.md explains the fields."""

    data: str
    radius: float
    kappa: float
    norm: float
    variant: str = ""
    rows: int
    features: int
    data_mb: float
    solver: str  # the contender's label
    setting: str
    task: str
    version: str
    tol: float
    status: str  # "ok", "inaccurate", "unproved", "time-out", "memory", "failed" or "skipped"
    seconds: float = math.nan
    build_seconds: float = math.nan
    solve_seconds: float = math.nan
    iterations: float = math.nan
    median_seconds: float = math.nan
    repeats: int = 0
    memory_mb: float = math.nan
    objective: float = math.nan
    gap: float = math.nan
    reason: str = ""

    @property
    def case(self) -> Case:
        return Case(**{field.name: getattr(self, field.name) for field in fields(Case)})

    @property
    def ok(self) -> bool:
        return self.status == "ok"


def fastest(records: Sequence[Record]) -> dict[Case, float]:
    """For each case, the best time among the records that succeeded."""
    times: dict[Case, float] = {}
    for record in records:
        if record.ok:
            times[record.case] = min(record.seconds, times.get(record.case, math.inf))
    return times


def write_records(records: Sequence[Record], path: Path) -> None:
    rows = [Record.__annotations__, *(asdict(record).values() for record in records)]
    cells = (("" if value != value else csv_cell(str(value)) for value in row) for row in rows)
    with atomic_path(path) as scratch:
        scratch.write_text("".join(",".join(row) + "\n" for row in cells), encoding="utf-8")


def read_records(path: Path) -> list[Record]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [{name: cell for name, cell in row.items() if cell} for row in csv.DictReader(file)]
        return msgspec.convert(rows, list[Record], strict=False)
    except (OSError, ValueError, csv.Error, msgspec.ValidationError) as error:
        raise InputError(f"Cannot reuse {path}: {error}. Run without {option('reuse')} first.") from None
